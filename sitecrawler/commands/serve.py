"""Implements `sitecrawler serve`, which serves the search page, the API, feeds, images and status over HTTP."""

import logging
import socket

from waitress.server import create_server

from sitecrawler.commands.options import create_parser, load_settings
from sitecrawler.config.environment import get_data_folder, get_setting
from sitecrawler.exceptions import ConfigError
from sitecrawler.formatting import print_message
from sitecrawler.runs.status import describe_lag
from sitecrawler.search.backends import open_for_searching
from sitecrawler.search.sync import get_index_lag
from sitecrawler.store.database import Database
from sitecrawler.web.access import AccessPolicy, raise_if_private_pages
from sitecrawler.web.app import create_app
from sitecrawler.web.views import Backends

DEFAULT_PORT = 8000


def run(arguments: list[str]) -> None:
    parser = create_parser("serve")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, metavar="N", help=f"0 for any free one (default: {DEFAULT_PORT})"
    )
    options = parser.parse_args(arguments)

    settings = load_settings(options)
    access = AccessPolicy(options.host, _resolve_host(options.host), get_setting(settings, "SITECRAWLER_PASSWORD"))
    with Database(get_data_folder(settings)) as database:
        if access.is_public:
            raise_if_private_pages(database)
        with _listen(access.address, options.port) as listener:
            index = open_for_searching(settings, print_message)
            lag, problem = get_index_lag(database, index)
            if problem or lag:
                print_message(problem or describe_lag(lag))
            host = f"[{options.host}]" if ":" in options.host else options.host
            url = f"http://{host}:{listener.getsockname()[1]}/"
            print(f"Serving {database.folder.path} at {url}\n{_describe_access(access, url)}", flush=True)
            # Waitress would log a warning for every request that has to wait for a thread.
            logging.getLogger("waitress.queue").setLevel(logging.ERROR)
            app = create_app(Backends(database, index, settings), access)
            create_server(app, sockets=[listener], threads=8, max_request_body_size=1024).run()


def _describe_access(access: AccessPolicy, url: str) -> str:
    if access.is_public:
        return "Anyone who reaches this port can read the pages. For a login and /status, set SITECRAWLER_PASSWORD."
    if access.password:
        return f"It asks for SITECRAWLER_PASSWORD, with any user name. Its status is at {url}status"
    return f"Its status is at {url}status"


def _resolve_host(host: str) -> str:
    """Return the IP address to listen on for `host`, preferring IPv4. Raise ConfigError if it is empty or unknown."""
    if not host.strip():  # An unset shell variable must not open the port on every address.
        raise ConfigError("--host is empty. To listen on every address, give 0.0.0.0.")
    try:
        candidates = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot listen on {host}: {str(error).rstrip('.')}. Choose another --host.") from error
    *_, (address, *_) = min(candidates, key=lambda candidate: candidate[0] != socket.AF_INET)
    return str(address)


def _listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(error).rstrip(".")
        raise ConfigError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another --host or --port."
        ) from error
