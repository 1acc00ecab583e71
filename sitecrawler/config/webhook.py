"""The address that hears of new list items."""

from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

import can_ada

from sitecrawler.errors import ConfigError


@dataclass(frozen=True, slots=True)
class Webhook:
    # All that may be printed: a path or a query often is the secret.
    origin: str
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)


def read_webhook(text: str, name: str) -> Webhook:
    if not (text.isprintable() and text.lower().startswith(("http://", "https://")) and can_ada.can_parse(text)):
        raise ConfigError(
            f"Bad {name}: expected a URL such as https://HOST/PATH, with any USER:PASSWORD@ before HOST. "
            'In a password, write "/", "?" and "#" as %2F, %3F and %23.'
        )
    url = can_ada.parse(text)
    headers = {"Content-Type": "application/json"}
    if url.username or url.password:
        headers["Authorization"] = f"Basic {b64encode(unquote_to_bytes(f'{url.username}:{url.password}')).decode()}"
    return Webhook(url.origin, url.origin + url.pathname + url.search, headers)
