"""Decides who may see what, from the address that the server listens on and its password."""

import base64
import hashlib
import hmac
import threading
import time
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, request
from flask.typing import RouteCallable
from werkzeug.exceptions import ServiceUnavailable, TooManyRequests, Unauthorized

from sitecrawler.exceptions import ConfigError
from sitecrawler.formatting import print_message
from sitecrawler.store import private_sites
from sitecrawler.store.database import Database


@dataclass(frozen=True, slots=True)
class AccessPolicy:
    # The name or address that the user gave, and the address that it stands for.
    host: str
    address: str
    password: str = field(default="", repr=False)

    @property
    def is_public(self) -> bool:
        """Whether other machines can read the collection with no password."""
        return not self.password and not _is_loopback(self.address)

    def allows_host(self, header: str) -> bool:
        """Tell whether to answer a request with this Host header.

        Any web page could read a loopback server by pointing a name of its own at it (DNS rebinding).
        Flask's TRUSTED_HOSTS cannot list an IPv6 address.
        """
        if not _is_loopback(self.address):
            return True
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return name in ("localhost", self.host.encode("idna").decode().lower()) or _is_loopback(name)


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False


# MERGED web.password: Asks for the password by HTTP Basic authentication, which browsers, feed readers and curl all
# speak.


# A client may give this many wrong passwords at once, and then one a second.
_BURST = 10
# A waiting request holds one of the server's few threads, so a longer wait is refused.
_LONGEST_WAIT = 2


def require_password(app: Flask, password: str) -> None:
    """Make every route but the style sheet and the icon ask for `password`, with any user name."""
    expected = _digest(password.encode(errors="surrogateescape"))
    limiter = GuessLimiter()

    @app.before_request
    def check() -> None:
        if request.endpoint == "static":
            return
        if not (credentials := _credentials(request.headers.get("Authorization", ""))):
            raise Unauthorized
        user, given = credentials
        is_right = hmac.compare_digest(_digest(given), expected)
        time.sleep(limiter.delay(request.remote_addr or "", user, time.monotonic(), is_right=is_right))
        if not is_right:
            raise Unauthorized

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.cache_control.private = True
        if response.status_code == Unauthorized.code:
            response.headers["WWW-Authenticate"] = 'Basic realm="sitecrawler", charset="UTF-8"'
        return response


class GuessLimiter:
    """Limits the rate of wrong passwords from each address.

    A user name that has logged in from an address is counted apart. Behind a proxy all visitors share one address,
    and a guesser would otherwise hold up the owner.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._logged_in: set[tuple[str, bytes]] = set()
        # When each client's wrong passwords will have expired, at one a second.
        self._clear_at: dict[tuple[str, bytes | None], float] = {}

    def delay(self, address: str, user: bytes, now: float, *, is_right: bool) -> float:
        """Count an attempt, and return the seconds that its answer must wait. Raises TooManyRequests.

        The right password waits as long as a wrong one, or a guesser could tell them apart without waiting.
        """
        with self._lock:
            client = (address, user if (address, user) in self._logged_in else None)
            clear_at = max(self._clear_at.get(client, now), now) + 1
            wait = max(clear_at - now - _BURST, 0)
            if wait > _LONGEST_WAIT:
                raise TooManyRequests(retry_after=_LONGEST_WAIT)
            if is_right:
                self._logged_in.add((address, user))
            else:
                self._clear_at = {each: at for each, at in self._clear_at.items() if at > now} | {client: clear_at}
            return wait


def _credentials(header: str) -> tuple[bytes, bytes] | None:
    """Return the user name and the password in an Authorization header. Werkzeug's parser reads only UTF-8."""
    scheme, _, encoded = header.partition(" ")
    try:
        user, _, password = base64.b64decode(encoded).partition(b":")
    except ValueError:
        return None
    return (user, password) if scheme.lower() == "basic" else None


def _digest(password: bytes) -> bytes:
    """Hash a password, so that comparing it does not give away its length.

    Browsers send UTF-8, and Python's requests sends Latin-1. Spaces around it do not count, as in every setting.
    """
    try:
        text = password.decode()
    except UnicodeDecodeError:
        text = password.decode("latin-1")
    return hashlib.sha256(unicodedata.normalize("NFC", text.strip()).encode()).digest()


# MERGED web.private_pages: Keeps a public server from showing pages that were read with a login.


def check_no_private_pages(database: Database) -> None:
    """Raise ConfigError if the store holds pages from behind a login."""
    if sites := database.read(private_sites.find_with_content):
        raise ConfigError(_explain(sites))


def block_private_pages(app: Flask, database: Database) -> None:
    """Make every route answer 503 while the store holds pages from behind a login. Call it once they are all added."""
    is_closed = False

    def check() -> None:
        nonlocal is_closed
        sites = database.read(private_sites.find_with_content)
        if sites and not is_closed:
            print_message(f"Visitors now get a 503. {_explain(sites)}")
        # `forget` removes the records first, and only then the files and what the index has.
        is_closed = bool(sites) or (is_closed and database.read(private_sites.has_unfinished_purge))
        if is_closed:
            raise ServiceUnavailable

    def guarded(view: Callable[..., Any]) -> RouteCallable:
        def guarded_view(**arguments: str) -> Any:
            check()
            response = view(**arguments)
            check()  # a run may have stored its first page while the view was reading
            return response

        return guarded_view

    app.view_functions |= {name: guarded(view) for name, view in app.view_functions.items() if name != "static"}


def _explain(sites: list[str]) -> str:
    return (
        f"Pages of {', '.join(sites)} were read with a login, and this --host would show them to anyone.\n"
        "Set SITECRAWLER_PASSWORD, or leave out --host to serve this machine alone, "
        f"or remove them with: sitecrawler forget --site {sites[0]}"
    )
