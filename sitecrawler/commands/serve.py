"""Implements `sitecrawler serve`, which serves the search page, the API, feeds, images and status over HTTP."""

import logging
import re
import socket
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from typing import Any

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server

from sitecrawler.commands.options import create_parser, load_settings
from sitecrawler.config.environment import get_setting
from sitecrawler.exceptions import ConfigError
from sitecrawler.formatting import print_message
from sitecrawler.runs.status import describe_lag
from sitecrawler.search.collection import Collection
from sitecrawler.search.sync import get_index_lag
from sitecrawler.web.access import AccessPolicy, raise_if_private_pages
from sitecrawler.web.app import create_app
from sitecrawler.web.iri import to_iri

DEFAULT_PORT = 8000
# The two together stay below the 256 open files that some systems allow a process.
_MAX_IDLE_CONNECTIONS, _MAX_BUSY_CONNECTIONS = 100, 100


def run(arguments: list[str]) -> None:
    parser = create_parser("serve")
    add_server_options(parser)
    options = parser.parse_args(arguments)

    settings = load_settings(options)
    access = get_access_policy(options, settings)
    collection = Collection(settings, is_public=access.is_public)
    check_collection(collection, is_public=access.is_public)
    with listen(access.address, options.port) as listener:
        url = get_url(access, listener)
        print(f"Serving {collection.folder.path} at {url}\n{_describe_access(access, url)}", flush=True)
        create_http_server(create_app(collection, access, options.public_url), listener, max_body_bytes=1024).run()


def add_server_options(parser: ArgumentParser) -> None:
    """Add the options that `serve` and `watch` share."""
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, metavar="N", help=f"0 for any free one (default: {DEFAULT_PORT})"
    )
    parser.add_argument(
        "--public-url",
        type=_parse_public_url,
        metavar="URL",
        help="the front page's address behind a proxy. Visitors then count as remote, and feeds link to it",
    )


def get_access_policy(options: Namespace, settings: Mapping[str, object]) -> AccessPolicy:
    password = get_setting(settings, "SITECRAWLER_PASSWORD")
    return AccessPolicy(options.host, _resolve_host(options.host), password, is_behind_proxy=bool(options.public_url))


def get_url(access: AccessPolicy, listener: socket.socket) -> str:
    host = f"[{access.host}]" if ":" in access.host else access.host
    return f"http://{host}:{listener.getsockname()[1]}/"


def create_http_server(app: Flask, listener: socket.socket, *, max_body_bytes: int) -> BaseWSGIServer:
    # Waitress would log a warning for every request that has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # The console reads X-Forwarded-Proto, only to make its cookie stricter. Nothing reads another header of a proxy.
    server = create_server(
        app,
        sockets=[listener],
        threads=8,
        connection_limit=_MAX_IDLE_CONNECTIONS + _MAX_BUSY_CONNECTIONS,
        max_request_body_size=max_body_bytes,
        clear_untrusted_proxy_headers=False,
    )
    assert isinstance(server, BaseWSGIServer)
    server.channel_class = _Connection
    return server


class _Connection(HTTPChannel):
    """Serves a visitor's connection, and closes the one that has been idle longest if too many are idle.

    Waitress alone accepts no connection past its limit, and leaves an idle one open for two minutes.
    """

    def __init__(self, server: Any, *arguments: Any, **options: Any) -> None:
        idle = [each for each in server.active_channels.values() if not (each.requests or each.writable())]
        if len(idle) >= _MAX_IDLE_CONNECTIONS:
            min(idle, key=lambda each: each.last_activity).will_close = True
        super().__init__(server, *arguments, **options)


def check_collection(collection: Collection, *, is_public: bool) -> None:
    """Report a missing store or a lagging index. Raise ConfigError if a public server would show private pages."""
    if not (database := collection.open_store()):
        return
    with database:
        if is_public:
            raise_if_private_pages(database)
        collection.upgrade_index(database)
        lag, problem = get_index_lag(database, collection.index)
    if problem or lag:
        print_message(problem or describe_lag(lag))


def _parse_public_url(text: str) -> str:
    """Return the value of --public-url as an IRI that ends in a slash, so that a route can be appended to it."""
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^?#]*)?", text):
        raise ArgumentTypeError("expected a URL such as https://example.org/search/, with no login, query or fragment")
    return f"{to_iri(text.rstrip('/'))}/"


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


def listen(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(error).rstrip(".")
        raise ConfigError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another --host or --port."
        ) from error
