"""The address of a search server or of Kibana, and what it takes to be let in."""

import re
import ssl
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote_to_bytes

from sitecrawler.errors import ConfigError
from sitecrawler.extract.urls import from_typed

# Up to the last @, because people paste passwords without escaping them.
_ADDRESS = re.compile(r"(?P<scheme>\w+://)?(?:(?P<login>.*)@)?(?P<rest>.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Address:
    # Without a password or a final slash, and so fit to print.
    url: str
    authorization: str | None = field(default=None, repr=False)
    ca_file: Path | None = None

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": self.authorization} if self.authorization else {}

    def tls(self) -> ssl.SSLContext | None:
        """None for plain HTTP."""
        if not self.url.startswith("https:"):
            return None
        context = ssl.create_default_context()
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
            # The CA that Elasticsearch makes for itself lacks an extension that Python 3.13 insists on.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def read_address(text: str, name: str, *, authorization: str | None = None, ca_file: Path | None = None) -> Address:
    """A user and password in `text` take the place of `authorization`. Errors call it by `name`."""
    parts = _ADDRESS.fullmatch(text.strip())
    assert parts is not None
    url = from_typed((parts["scheme"] or "") + parts["rest"])
    if not url or "?" in url:
        # Not quoted: a password may stand anywhere in what cannot be parsed.
        raise ConfigError(f"Bad {name}: expected a URL such as http://HOST:PORT, with any USER:PASSWORD@ before HOST.")
    if parts["login"]:
        login = unquote_to_bytes(parts["login"].encode(errors="surrogateescape"))
        authorization = f"Basic {b64encode(login).decode()}"
    return Address(url.rstrip("/"), authorization, ca_file)


def without_login(text: str) -> str:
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
