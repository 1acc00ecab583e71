"""`sitecrawler demo`: serves the bundled site."""

import argparse
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from sitecrawler.commands import COMMANDS
from sitecrawler.errors import ConfigError

PORT = 8765
_SITE = Path(__file__).parent.parent / "demo_site"


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="sitecrawler demo", description=f"{COMMANDS['demo']}.")
    parser.add_argument("--port", type=int, default=PORT, metavar="N", help=f"0 for any free one (default: {PORT})")
    port = parser.parse_args(arguments).port
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(_QuietHandler, directory=_SITE))
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from error
    url = f"http://127.0.0.1:{server.server_port}/"
    print(f"Serving the demo site at {url}\nIn another terminal: sitecrawler crawl {url}", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
