"""Implements `sitecrawler demo`, which serves the site of a made-up nature reserve to try the other commands on.

The example configs in configs/ collect this site's lists.
"""

import argparse
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sitecrawler.commands import COMMANDS
from sitecrawler.commands.demo.lists import DemoRequest, route_request
from sitecrawler.exceptions import ConfigError

DEFAULT_PORT = 8765


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="sitecrawler demo", description=f"{COMMANDS['demo']}.")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, metavar="N", help=f"0 for any free one (default: {DEFAULT_PORT})"
    )
    port = parser.parse_args(arguments).port
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), DemoHandler)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from error
    url = f"http://127.0.0.1:{server.server_port}/"
    print(f"Serving the demo site at {url}\nIn another terminal: sitecrawler crawl {url}", flush=True)
    if server.server_port == DEFAULT_PORT:
        print("Or, in the clone: sitecrawler collect configs", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


class DemoHandler(SimpleHTTPRequestHandler):
    """Serves the demo's generated lists, and its static files for any other path."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args, directory=Path(__file__).parent / "site")

    def do_GET(self) -> None:
        if not self._serve_generated_page(""):
            super().do_GET()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        form = self.rfile.read(int(length) if length.isdecimal() else 0).decode("latin-1")
        if not self._serve_generated_page(form):
            self.send_error(404)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve_generated_page(self, form: str) -> bool:
        """Send the generated page at the request's path. Return False, and send nothing, if there is none."""
        url = urlsplit(self.path)
        parameters = dict(parse_qsl(f"{url.query}&{form}"))
        response = route_request(DemoRequest(url.path, parameters, self.headers.get("Cookie", "")))
        if response is None:
            return False
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)
        return True
