"""`sitecrawler serve`"""

import logging
import socket
from ipaddress import ip_address

from waitress.server import create_server

from sitecrawler.commands.options import command_parser, folder_of, settings_of
from sitecrawler.errors import ConfigError
from sitecrawler.output.status import describe_lag
from sitecrawler.output.terminal import say
from sitecrawler.search.backends import open_for_searching
from sitecrawler.search.sync import lag
from sitecrawler.store.database import Database
from sitecrawler.web.app import create_app
from sitecrawler.web.sources import Sources

PORT = 8000


def run(arguments: list[str]) -> None:
    parser = command_parser("serve")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=PORT, metavar="N", help=f"0 for any free one (default: {PORT})")
    options = parser.parse_args(arguments)

    with Database(folder_of(options)) as database, _listen(options.host, options.port) as listener:
        settings = settings_of(options)
        index = open_for_searching(settings, say)
        waiting, problem = lag(database, index)
        if problem or waiting:
            say(problem or describe_lag(waiting))
        host = f"[{options.host}]" if ":" in options.host else options.host
        address, port, *_ = listener.getsockname()
        url = f"http://{host}:{port}/"
        print(f"Serving {database.folder.path} at {url}\nIts status is at {url}status", flush=True)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits its turn
        app = create_app(Sources(database, index, settings), _trusted_hosts(host, address))
        create_server(app, sockets=[listener], threads=8, max_request_body_size=1024).run()


def _trusted_hosts(host: str, address: str) -> list[str] | None:
    """Else any web page could read a loopback server, by pointing a name of its own at it. Flask can list no IPv6."""
    listening = ip_address(address)
    return [host.lower(), address, "localhost"] if listening.is_loopback and listening.version == 4 else None


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # an unset shell variable must not open every address
        raise ConfigError("--host is empty. To listen on every address, give 0.0.0.0.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(error).rstrip(".")
        raise ConfigError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port.") from error
