"""`sitecrawler demo`: serves the bundled site."""

import argparse
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sitecrawler.commands import COMMANDS
from sitecrawler.commands.demo.lists import DemoRequest, route_request
from sitecrawler.exceptions import ConfigError

PORT = 8765


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="sitecrawler demo", description=f"{COMMANDS['demo']}.")
    parser.add_argument("--port", type=int, default=PORT, metavar="N", help=f"0 for any free one (default: {PORT})")
    port = parser.parse_args(arguments).port
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), DemoHandler)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from error
    url = f"http://127.0.0.1:{server.server_port}/"
    print(f"Serving the demo site at {url}\nIn another terminal: sitecrawler crawl {url}", flush=True)
    if server.server_port == PORT:
        print("Or, in the clone: sitecrawler collect configs", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


# MERGED demo.server: Serves the site's files, and its lists.


_SITE = Path(__file__).parent / "site"


class DemoHandler(SimpleHTTPRequestHandler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args, directory=_SITE)

    def do_GET(self) -> None:
        if not self._answer_for_a_list(""):
            super().do_GET()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not self._answer_for_a_list(self.rfile.read(int(length) if length.isdecimal() else 0).decode("latin-1")):
            self.send_error(404)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer_for_a_list(self, form: str) -> bool:
        url = urlsplit(self.path)
        found = route_request(
            DemoRequest(url.path, dict(parse_qsl(f"{url.query}&{form}")), self.headers.get("Cookie", ""))
        )
        if found:
            self.send_response(found.status)
            for name, value in (*found.headers.items(), ("Content-Length", str(len(found.body)))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(found.body)
        return found is not None
