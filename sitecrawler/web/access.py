"""Controls access to the server: the Host check, the password, and the protection of pages behind a login."""

import base64
import hashlib
import hmac
import threading
import time
import unicodedata
from collections.abc import Callable
from contextlib import suppress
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
from sitecrawler.web.collection import close_database, get_database

# A client may try this many wrong passwords at once, and then one a second.
_BURST = 10
# A waiting request holds one of the server's few threads, so a longer wait gets a 429 instead.
_MAX_WAIT_SECONDS = 2


@dataclass(frozen=True, slots=True)
class AccessPolicy:
    """Holds the server's address and password, which decide whether it is public and which Host headers it accepts."""

    # `host` is the value of --host, and `address` is the IP address that it resolves to.
    host: str
    address: str
    password: str = field(default="", repr=False)
    # --public-url says that a proxy brings visitors, whatever the address.
    is_behind_proxy: bool = False

    @property
    def is_exposed(self) -> bool:
        """Return whether other machines can reach the server."""
        return self.is_behind_proxy or not _is_loopback(self.address)

    @property
    def is_public(self) -> bool:
        """Return whether other machines can read the collection with no password."""
        return self.is_exposed and not self.password

    def allows_host(self, header: str) -> bool:
        """Return whether to answer a request with this Host header. Only a server on a loopback address refuses any.

        It accepts localhost, a loopback address and its own --host. Otherwise any web page could read it by pointing
        its own host name at it (DNS rebinding). Flask's TRUSTED_HOSTS is not used because it cannot list an IPv6
        address.
        """
        if not _is_loopback(self.address):
            return True
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        return name in ("localhost", self.host.encode("idna").decode().lower()) or _is_loopback(name)


def require_password(app: Flask, password: str) -> None:
    """Require `password`, with any user name, on every route except static files, and mark responses as private.

    This uses HTTP Basic authentication, which browsers, feed readers and curl all support. After many wrong passwords,
    a client is delayed or gets a 429.
    """
    expected = _hash_spellings(password)
    limiter = GuessLimiter()

    @app.before_request
    def check() -> None:
        if request.endpoint == "static":
            return
        if not (credentials := _parse_credentials(request.headers.get("Authorization", ""))):
            raise Unauthorized
        user, given = credentials
        digest = hashlib.sha256(given.strip()).digest()
        is_right = any(hmac.compare_digest(digest, spelling) for spelling in expected)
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
    """Limits the rate of wrong passwords from each IP address.

    A user name that has logged in from an address is counted separately. Behind a proxy all visitors share one
    address, so someone who is guessing would otherwise slow down the owner.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._logged_in: set[tuple[str, bytes]] = set()
        # This is a leaky bucket: it holds the time at which each client's wrong guesses will have drained.
        self._clear_at: dict[tuple[str, bytes | None], float] = {}

    def delay(self, address: str, user: bytes, now: float, *, is_right: bool) -> float:
        """Record a login attempt, and return the seconds that its response must wait.

        Raises TooManyRequests if that would be too long. Only a wrong password (`is_right` is False) adds to later
        waits. The right one waits as long as a wrong one, or the delay would reveal which is which.
        """
        with self._lock:
            client = (address, user if (address, user) in self._logged_in else None)
            clear_at = max(self._clear_at.get(client, now), now) + 1
            wait = max(clear_at - now - _BURST, 0)
            if wait > _MAX_WAIT_SECONDS:
                raise TooManyRequests(retry_after=_MAX_WAIT_SECONDS)
            if is_right:
                self._logged_in.add((address, user))
            else:
                self._clear_at = {other: until for other, until in self._clear_at.items() if until > now}
                self._clear_at[client] = clear_at
            return wait


def raise_if_private_pages(database: Database) -> None:
    """Raise ConfigError if the store holds pages, images or list rows from a site that was read with a login."""
    if sites := database.read(private_sites.find_with_content):
        raise ConfigError(_describe_private_sites(sites))


def block_private_pages(app: Flask) -> None:
    """Make every route but static files answer 503 while the store holds pages that were read with a login.

    Call this after adding the routes.
    """
    is_blocked = False

    def check() -> None:
        nonlocal is_blocked
        database = get_database()
        sites = database.read(private_sites.find_with_content)
        if sites and not is_blocked:
            print_message(f"Visitors now get a 503. {_describe_private_sites(sites)}")
        # The block lasts until a purge has finished, because files and index entries are removed after the records.
        is_blocked = bool(sites) or (is_blocked and database.read(private_sites.has_unfinished_purge))
        if is_blocked:
            raise ServiceUnavailable

    def protect(view: Callable[..., Any]) -> RouteCallable:
        def protected_view(**arguments: str) -> Any:
            check()
            response = view(**arguments)
            # While the view was reading, a run may have stored a private page, or the store may have been replaced.
            close_database()
            check()
            return response

        return protected_view

    app.view_functions |= {name: protect(view) for name, view in app.view_functions.items() if name != "static"}


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False


def _parse_credentials(header: str) -> tuple[bytes, bytes] | None:
    """Return (user, password) from a Basic Authorization header, or None. Werkzeug's parser reads only UTF-8."""
    scheme, _, encoded = header.partition(" ")
    try:
        user, _, password = base64.b64decode(encoded).partition(b":")
    except ValueError:
        return None
    return (user, password) if scheme.lower() == "basic" else None


def _hash_spellings(password: str) -> set[bytes]:
    """Return a hash of each byte string that a client may send for `password`. Comparing hashes hides its length.

    Browsers send UTF-8, and Python's requests sends Latin-1. Accents may be composed or not.
    """
    hashes = set()
    composed, decomposed = unicodedata.normalize("NFC", password), unicodedata.normalize("NFD", password)
    for text, encoding in ((composed, "utf-8"), (decomposed, "utf-8"), (composed, "latin-1")):
        with suppress(UnicodeEncodeError):
            hashes.add(hashlib.sha256(text.strip().encode(encoding, "surrogateescape")).digest())
    return hashes


def _describe_private_sites(sites: list[str]) -> str:
    return (
        f"Pages of {', '.join(sites)} were read with a login, and this server would show them to anyone.\n"
        "Set SITECRAWLER_PASSWORD, or leave out --host and --public-url to serve this machine alone, "
        f"or remove them with: sitecrawler forget --site {sites[0]}"
    )
