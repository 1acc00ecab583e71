"""SITECRAWLER_PROXIES: URLs, or a file of them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from w3lib.encoding import html_to_unicode

from sitecrawler.config.environment import text_of
from sitecrawler.config.server import Address, read_address
from sitecrawler.errors import ConfigError

_NAME = "SITECRAWLER_PROXIES"
# A password may hold a #, but no space.
_COMMENT = re.compile(r"(?:^|\s)#.*")


def read_proxies(settings: Mapping[Any, Any]) -> list[Address]:
    """None at all only if the setting is not given."""
    given = settings.get(_NAME)
    if not (text := " ".join(given) if isinstance(given, list | tuple) else text_of(settings, _NAME)):
        return []
    # Path.exists() raises if the name is too long for a file, as a list of URLs may be.
    if os.path.exists(text) or not re.search("[:@]", text):  # noqa: PTH110
        placed = _words_in(Path(text).expanduser())
    else:
        placed = [(word, f"Proxy {number} of {_NAME}") for number, word in enumerate(text.split(), 1)]
    return list(dict.fromkeys(_proxy(word, place) for word, place in placed))


def _words_in(path: Path) -> list[tuple[str, str]]:
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}, the file that {_NAME} names: {error.strerror}.") from None
    lines = enumerate(text.splitlines(), 1)
    placed = [(word, f"{path}:{number}") for number, line in lines for word in _COMMENT.sub("", line).split()]
    if not placed:
        raise ConfigError(f"{path}, the file that {_NAME} names, lists no proxy. To use none, unset {_NAME}.")
    return placed


def _proxy(word: str, place: str) -> Address:
    """No error quotes it: a password may stand anywhere in what cannot be parsed."""
    if (scheme := re.match(r"(\w+)://", word)) and scheme[1].lower() != "http":
        raise ConfigError(
            f"{place}: {scheme[1]}:// proxies are not supported. Give an http:// one, which serves https sites too."
        )
    expected = ConfigError(f"{place}: expected a proxy such as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT.")
    try:
        proxy = read_address(word if scheme else f"http://{word}", _NAME)
    except ConfigError:
        raise expected from None
    has_a_port = re.search(r":\d+/?$", word)
    # A comma before a second URL would make a password of the first.
    if proxy.url.count("/") != 2 or not (scheme or has_a_port) or re.search("[,;]https?://", word):
        raise expected
    return proxy
