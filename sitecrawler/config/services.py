"""The address of a search server or of Kibana, and what it takes to be let in."""

import re
import ssl
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

import can_ada

from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.urls import parse_typed_url

# Up to the last @, because people paste passwords without escaping them.
_ADDRESS = re.compile(r"(?P<scheme>\w+://)?(?:(?P<login>.*)@)?(?P<rest>.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Endpoint:
    # Without a password or a final slash, and so fit to print.
    url: str
    authorization: str | None = field(default=None, repr=False)
    ca_file: Path | None = None

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": self.authorization} if self.authorization else {}

    def create_ssl_context(self) -> ssl.SSLContext | None:
        """None for plain HTTP."""
        if not self.url.startswith("https:"):
            return None
        context = ssl.create_default_context()
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
            # The CA that Elasticsearch makes for itself lacks an extension that Python 3.13 insists on.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def parse_endpoint(text: str, name: str, *, authorization: str | None = None, ca_file: Path | None = None) -> Endpoint:
    """A user and password in `text` take the place of `authorization`. Errors call it by `name`."""
    parts = _ADDRESS.fullmatch(text.strip())
    assert parts is not None
    url = parse_typed_url((parts["scheme"] or "") + parts["rest"])
    if not url or "?" in url:
        # Not quoted: a password may stand anywhere in what cannot be parsed.
        raise ConfigError(f"Bad {name}: expected a URL such as http://HOST:PORT, with any USER:PASSWORD@ before HOST.")
    if parts["login"]:
        login = unquote_to_bytes(parts["login"].encode(errors="surrogateescape"))
        authorization = f"Basic {b64encode(login).decode()}"
    return Endpoint(url.rstrip("/"), authorization, ca_file)


def redact_login(text: str) -> str:
    """Surer than `secrets.without_passwords`, for text that is known to be one address."""
    parts = _ADDRESS.fullmatch(text.strip())
    return f"{parts['scheme'] or ''}USER:PASSWORD@{parts['rest']}" if parts and ":" in (parts["login"] or "") else text


def api_key_authorization(key: str, name: str) -> str:
    """Elasticsearch shows a key both encoded and as ID:KEY."""
    if not re.fullmatch(r"[!-~]+", key):
        raise ConfigError(f"Bad {name}: expected the key alone, either encoded or as ID:KEY.")
    return f"ApiKey {b64encode(key.encode()).decode() if ':' in key else key}"


def checked_ca_file(text: str, name: str) -> Path:
    path = Path(text).expanduser()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise ConfigError(f'Bad {name} "{text}": the file holds no certificate in PEM format.') from None
    except OSError as error:
        raise ConfigError(f'Bad {name} "{text}": {error.strerror}.') from None
    return path


# MERGED config.webhook: The address that hears of new list items.


_SHORTEST_SECRET = 4


@dataclass(frozen=True, slots=True)
class Webhook:
    # All that may be printed: a path or a query often is the secret.
    origin: str
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    # The parts of the URL that may be a token or a password, for a receiver that quotes them in its reply.
    secrets: frozenset[str] = field(repr=False)


def parse_webhook(text: str, name: str) -> Webhook:
    if not (text.isprintable() and text.lower().startswith(("http://", "https://")) and can_ada.can_parse(text)):
        raise ConfigError(
            f"Bad {name}: expected a URL such as https://HOST/PATH, with any USER:PASSWORD@ before HOST. "
            'In a password, write "/", "?" and "#" as %2F, %3F and %23.'
        )
    url = can_ada.parse(text)
    headers = {"Content-Type": "application/json"}
    if url.username or url.password:
        headers["Authorization"] = f"Basic {b64encode(unquote_to_bytes(f'{url.username}:{url.password}')).decode()}"
    # A short word in the path, such as "webhook", is no token, and a message may well use it.
    parts = [segment for segment in url.pathname.split("/") if not re.fullmatch("[a-z-]{1,11}", segment)]
    parts += [pair.split("=", 1)[-1] for pair in url.search[1:].split("&")]
    parts += [url.username, url.password]
    secrets = frozenset(each for part in parts for each in (part, unquote(part)) if len(each) >= _SHORTEST_SECRET)
    return Webhook(url.origin, url.origin + url.pathname + url.search, headers, secrets)


# MERGED databases.address: Reads the URL in SITECRAWLER_DATABASE.


_KINDS = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql"}
# The login runs to the last @, because people paste passwords without escaping them.
_URL = re.compile(r"(?P<scheme>\w+)(?:\+\w+)?://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?(?P<rest>[^@]*)")


@dataclass(frozen=True, slots=True)
class DatabaseUrl:
    # The name of its extra, and of its dialect in SQLAlchemy.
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
    if url.lower().startswith("sqlite"):
        raise database_url_error("for SQLite, unset it. The store is then a file in the folder SITECRAWLER_DATA")
    try:
        address = _parse(url)
    except ValueError:
        raise database_url_error(
            "expected postgresql://USER:PASSWORD@HOST:PORT/NAME, or the same with mysql://"
        ) from None
    # There it would not be known for one, and would be printed.
    if any("passw" in option for option in address.options):
        raise database_url_error("the password goes before the host, as in USER:PASSWORD@HOST")
    return address


def database_url_error(reason: str) -> ConfigError:
    """It does not quote the URL: a password may stand anywhere in what cannot be parsed."""
    return ConfigError(f"Bad SITECRAWLER_DATABASE: {reason}.")


def _parse(url: str) -> DatabaseUrl:
    if not unquote(url).isprintable() or not (parts := _URL.fullmatch(url)) or parts["scheme"].lower() not in _KINDS:
        raise ValueError
    rest = urlsplit(f"//{parts['rest']}")
    if not re.fullmatch("/[^/]+", rest.path) or rest.fragment:
        raise ValueError
    host, name, user, password = (
        unquote(each or "") for each in (rest.hostname, rest.path[1:], parts["user"], parts["password"])
    )
    if not host.startswith("/"):  # a folder of sockets
        host.encode("idna")
    options = dict(parse_qsl(rest.query, strict_parsing=True))
    return DatabaseUrl(_KINDS[parts["scheme"].lower()], host, rest.port, name, user, password, options)
