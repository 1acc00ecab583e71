"""`sitecrawler demo`: serves the bundled site."""

import argparse
from contextlib import suppress
from http.server import ThreadingHTTPServer

from sitecrawler.commands import COMMANDS
from sitecrawler.demo.server import DemoHandler
from sitecrawler.errors import ConfigError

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
