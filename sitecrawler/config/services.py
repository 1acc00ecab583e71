"""Parses the URLs of external services: search servers, proxies, databases, Redis and the webhook.

These URLs may hold a password. No error here quotes one, since the password may be anywhere in text that does not
parse.
"""

import hashlib
import re
import ssl
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes, urlsplit

import can_ada

from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import parse_typed_url

_SERVICE_URL = re.compile(r"(\w+(?:\+\w+)?://)?(?:(.*)@)?(.*)", re.DOTALL)
_REDIS_URL = re.compile(r"((?:rediss?|unix)://)(?:((?:(?![?&]password=).)*)@)?(.*)", re.DOTALL)
_DATABASE_KINDS = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql"}
_MIN_SECRET_LENGTH = 4


@dataclass(frozen=True, slots=True)
class ServiceUrl:
    """Holds a URL split around its USER:PASSWORD, so that the login can be escaped, sent or left out."""

    # The scheme includes its "://". Any part may be empty.
    scheme: str
    login: str = field(repr=False)
    rest: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Split a URL as the user typed it.

        The login runs to the last @, because people paste passwords without escaping them. Redis also takes a
        `password=` parameter, and an @ in that does not count.
        """
        match = _REDIS_URL.fullmatch(text.strip()) or _SERVICE_URL.fullmatch(text.strip())
        assert match is not None
        return cls(*match.groups(""))

    @property
    def without_login(self) -> str:
        return self.scheme + self.rest

    @property
    def escaped(self) -> str:
        """Return the whole URL with its login percent-encoded, for a library that parses URLs strictly."""
        if not self.login:
            return self.without_login
        return f"{self.scheme}{quote(self.login, safe=':%@', errors='replace')}@{self.rest}"


def redact_login(text: str) -> str:
    """Replace a URL's login, if it has a password, with "USER:PASSWORD". Unlike `redact_urls`, it needs no scheme."""
    url = ServiceUrl.parse(text)
    return f"{url.scheme}USER:PASSWORD@{url.rest}" if ":" in url.login else text


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Holds the URL and the credentials of an HTTP service: a search server, Kibana or a proxy."""

    # The URL has no login and no trailing slash, so it is safe to print.
    url: str
    authorization: str | None = field(default=None, repr=False)
    ca_file: Path | None = None

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": self.authorization} if self.authorization else {}

    def create_ssl_context(self) -> ssl.SSLContext | None:
        """Return a TLS context that trusts the system's authorities and `ca_file`, or None for a plain HTTP URL."""
        if not self.url.startswith("https:"):
            return None
        context = ssl.create_default_context()
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
            # The CA that Elasticsearch generates lacks an extension that Python 3.13 requires.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def parse_endpoint(text: str, name: str, *, authorization: str | None = None, ca_file: Path | None = None) -> Endpoint:
    """Parse the URL of an HTTP service, or raise a ConfigError that calls it `name`.

    A login in the URL overrides `authorization`.
    """
    parts = ServiceUrl.parse(text)
    url = parse_typed_url(parts.without_login)
    if not url or "?" in url:
        raise ConfigError(f"Bad {name}: expected a URL such as http://HOST:PORT, with any USER:PASSWORD@ before HOST.")
    return Endpoint(url.rstrip("/"), build_basic_auth(parts.login) if parts.login else authorization, ca_file)


@dataclass(frozen=True, slots=True)
class Webhook:
    """Holds the URL that is notified of new list items, and the headers to send with each request."""

    # Only the origin may be printed, because the path or the query is often the secret.
    origin: str
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    # The parts of the URL that may be a token or a password. They are redacted if the receiver's response quotes them.
    secrets: frozenset[str] = field(repr=False)

    @property
    def key(self) -> str:
        """Return a hash of the URL, under which the store keeps this receiver's progress without keeping its token."""
        return hashlib.blake2b(self.url.encode(), digest_size=16).hexdigest()


def parse_webhook(text: str, name: str) -> Webhook:
    """Parse a webhook's URL, or raise a ConfigError that calls it `name`.

    Its path and query may contain @, so it is parsed as a browser would, and the password must be escaped.
    """
    if not (text.isprintable() and text.lower().startswith(("http://", "https://")) and can_ada.can_parse(text)):
        raise ConfigError(
            f"Bad {name}: expected a URL such as https://HOST/PATH, with any USER:PASSWORD@ before HOST. "
            'In a password, write "/", "?" and "#" as %2F, %3F and %23.'
        )
    url = can_ada.parse(text)
    headers = {"Content-Type": "application/json"}
    if url.username or url.password:
        headers["Authorization"] = build_basic_auth(f"{url.username}:{url.password}")
    # A short word in the path, such as "webhook", is no token, and may well occur in an error message.
    parts = [segment for segment in url.pathname.split("/") if not re.fullmatch("[a-z-]{1,11}", segment)]
    parts += [pair.split("=", 1)[-1] for pair in url.search[1:].split("&")]
    parts += [url.username, url.password]
    secrets = frozenset(part for part in (*parts, *map(unquote, parts)) if len(part) >= _MIN_SECRET_LENGTH)
    return Webhook(url.origin, url.origin + url.pathname + url.search, headers, secrets)


@dataclass(frozen=True, slots=True)
class DatabaseUrl:
    """Holds the parts of SITECRAWLER_DATABASE. `str()` gives the URL without its login and options."""

    # "postgresql" or "mysql", which is also the name of the package extra and of the SQLAlchemy dialect.
    kind: str
    host: str
    port: int | None
    name: str
    user: str
    password: str = field(repr=False)
    options: dict[str, str] = field(repr=False)

    def __str__(self) -> str:
        return f"{self.origin}/{self.name}"

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.kind}://{host}:{self.port}" if self.port else f"{self.kind}://{host}"


def parse_database_url(url: str) -> DatabaseUrl:
    """Parse the URL of a PostgreSQL or MySQL database, or raise ConfigError."""
    if url.lower().startswith("sqlite"):
        raise database_url_error("for SQLite, unset it. The store is then a file in the folder SITECRAWLER_DATA")
    try:
        parsed = _split_database_url(url)
    except ValueError:
        raise database_url_error(
            "expected postgresql://USER:PASSWORD@HOST:PORT/NAME, or the same with mysql://"
        ) from None
    # A password among the options would not be recognized as one, and would be printed.
    if any("passw" in option for option in parsed.options):
        raise database_url_error("the password goes before the host, as in USER:PASSWORD@HOST")
    return parsed


def database_url_error(reason: str) -> ConfigError:
    """Return the error for a bad SITECRAWLER_DATABASE, which gives the reason and does not quote the URL."""
    return ConfigError(f"Bad SITECRAWLER_DATABASE: {reason}.")


def _split_database_url(text: str) -> DatabaseUrl:
    url = ServiceUrl.parse(text)
    kind = _DATABASE_KINDS.get(re.split("[+:]", url.scheme.lower())[0])
    rest = urlsplit(f"//{url.rest}")
    if not kind or not unquote(text).isprintable() or not re.fullmatch("/[^/]+", rest.path) or rest.fragment:
        raise ValueError
    host = unquote(rest.hostname or "")
    if not host.startswith("/"):  # A leading slash means a folder of Unix sockets.
        host.encode("idna")  # This raises for an invalid host name.
    user, _, password = url.login.partition(":")
    options = dict(parse_qsl(rest.query, strict_parsing=True))
    return DatabaseUrl(kind, host, rest.port, unquote(rest.path[1:]), unquote(user), unquote(password), options)


def build_basic_auth(login: str) -> str:
    """Return the Authorization header's value for a percent-encoded USER:PASSWORD."""
    return f"Basic {b64encode(unquote_to_bytes(login.encode(errors='surrogateescape'))).decode()}"
