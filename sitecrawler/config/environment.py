"""The SITECRAWLER_ settings."""

import os
import re
import shutil
from collections.abc import Mapping
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from w3lib.encoding import html_to_unicode

from sitecrawler.config.folder import DataFolder
from sitecrawler.config.services import (
    Endpoint,
    Webhook,
    api_key_authorization,
    checked_ca_file,
    parse_database_url,
    parse_endpoint,
    parse_webhook,
)
from sitecrawler.exceptions import ConfigError, describe_missing_extra

Choice = TypeVar("Choice")

_IN_USE = (
    "DATA",
    "PASSWORD",
    "DUPLICATES",
    "ALLOW_PRIVATE",
    "ELASTICSEARCH",
    "ELASTICSEARCH_API_KEY",
    "ELASTICSEARCH_CA",
    "INDEX",
    "DATABASE",
    "PROXIES",
    "REDIS",
    "LEASE_SECONDS",
    "WEBHOOK",
)
_KNOWN = {f"SITECRAWLER_{name}" for name in _IN_USE}


def get_data_folder(settings: Mapping[Any, Any]) -> DataFolder:
    """Whatever touches the data asks for it first, so bad settings are refused here."""
    validate_settings(settings)
    return DataFolder(
        Path(settings.get("SITECRAWLER_DATA") or "data").expanduser(), get_setting(settings, "SITECRAWLER_DATABASE")
    )


def validate_settings(settings: Mapping[Any, Any]) -> None:
    for name in settings:
        if name.startswith("SITECRAWLER_") and name not in _KNOWN:
            raise ConfigError(f"Unknown setting {name}. Those in use are SITECRAWLER_{', SITECRAWLER_'.join(_IN_USE)}.")
    if url := get_setting(settings, "SITECRAWLER_DATABASE"):
        parse_database_url(url)
    for read in (
        get_duplicate_level,
        allows_private_hosts,
        get_search_server,
        get_index_alias,
        get_lease_seconds,
        get_webhook,
    ):
        read(settings)


class DuplicateLevel(StrEnum):
    """What two files must share to be one picture."""

    BYTES = "bytes"
    PIXELS = "pixels"
    SIMILAR = "similar"


def get_duplicate_level(settings: Mapping[Any, Any]) -> DuplicateLevel:
    return _choice(
        settings, "SITECRAWLER_DUPLICATES", {level.value: level for level in DuplicateLevel}, DuplicateLevel.SIMILAR
    )


def allows_private_hosts(settings: Mapping[Any, Any]) -> bool:
    return _choice(settings, "SITECRAWLER_ALLOW_PRIVATE", {"1": True, "0": False, "true": True, "false": False}, False)


def get_lease_seconds(settings: Mapping[Any, Any]) -> float:
    name = "SITECRAWLER_LEASE_SECONDS"
    text = get_setting(settings, name) or "60"
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) or not float(text):
        raise ConfigError(f'Bad {name} "{text}": expected a number of seconds above 0.')
    return float(text)


def get_webhook(settings: Mapping[Any, Any]) -> Webhook | None:
    name = "SITECRAWLER_WEBHOOK"
    return parse_webhook(url, name) if (url := get_setting(settings, name)) else None


def get_search_server(settings: Mapping[Any, Any]) -> Endpoint | None:
    """None stands for the embedded index."""
    name = "SITECRAWLER_ELASTICSEARCH"
    if not (url := get_setting(settings, name)):
        return None
    return parse_endpoint(url, name, authorization=_api_key(settings), ca_file=_ca_file(settings))


def get_kibana_endpoint(settings: Mapping[Any, Any], url: str) -> Endpoint:
    """Kibana's users are those of Elasticsearch, so one login serves both."""
    server = get_search_server(settings)
    authorization = server.authorization if server else _api_key(settings)
    return parse_endpoint(url, "address of Kibana", authorization=authorization, ca_file=_ca_file(settings))


def get_index_alias(settings: Mapping[Any, Any]) -> str:
    alias = get_setting(settings, "SITECRAWLER_INDEX") or "sitecrawler"
    # A server would read a comma or a star as naming other indices too.
    if not re.fullmatch(r"[^\W_][\w.-]*", alias) or alias != alias.lower() or len(alias.encode()) > 200:
        raise ConfigError(
            f'Bad SITECRAWLER_INDEX "{alias}": expected up to 200 lower-case letters, digits, "-", "_" or ".", '
            "starting with a letter or digit."
        )
    return alias


def _api_key(settings: Mapping[Any, Any]) -> str | None:
    name = "SITECRAWLER_ELASTICSEARCH_API_KEY"
    return api_key_authorization(key, name) if (key := get_setting(settings, name)) else None


def _ca_file(settings: Mapping[Any, Any]) -> Path | None:
    name = "SITECRAWLER_ELASTICSEARCH_CA"
    return checked_ca_file(path, name) if (path := get_setting(settings, name)) else None


def get_setting(settings: Mapping[Any, Any], name: str) -> str:
    return str(_setting(settings, name) or "").strip()


def _choice(settings: Mapping[Any, Any], name: str, choices: Mapping[str, Choice], default: Choice) -> Choice:
    if (value := _setting(settings, name)) in (None, ""):
        return default
    if (word := str(value).strip().lower()) not in choices:
        raise ConfigError(f'Bad {name} "{value}": expected one of {", ".join(choices)}.')
    return choices[word]


def _setting(settings: Mapping[Any, Any], name: str) -> object:
    return settings.get(name, os.environ.get(name))


# MERGED config.proxies: SITECRAWLER_PROXIES: URLs, or a file of them.


_PROXIES = "SITECRAWLER_PROXIES"
# A password may hold a #, but no space.
_COMMENT = re.compile(r"(?:^|\s)#.*")


def get_proxies(settings: Mapping[Any, Any]) -> list[Endpoint]:
    """None at all only if the setting is not given."""
    given = settings.get(_PROXIES)
    if not (text := " ".join(given) if isinstance(given, list | tuple) else get_setting(settings, _PROXIES)):
        return []
    # Path.exists() raises if the name is too long for a file, as a list of URLs may be.
    if os.path.exists(text) or not re.search("[:@]", text):  # noqa: PTH110
        placed = _words_in(Path(text).expanduser())
    else:
        placed = [(word, f"Proxy {number} of {_PROXIES}") for number, word in enumerate(text.split(), 1)]
    return list(dict.fromkeys(_proxy(word, place) for word, place in placed))


def _words_in(path: Path) -> list[tuple[str, str]]:
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}, the file that {_PROXIES} names: {error.strerror}.") from None
    lines = enumerate(text.splitlines(), 1)
    placed = [(word, f"{path}:{number}") for number, line in lines for word in _COMMENT.sub("", line).split()]
    if not placed:
        raise ConfigError(f"{path}, the file that {_PROXIES} names, lists no proxy. To use none, unset {_PROXIES}.")
    return placed


def _proxy(word: str, place: str) -> Endpoint:
    """No error quotes it: a password may stand anywhere in what cannot be parsed."""
    if (scheme := re.match(r"(\w+)://", word)) and scheme[1].lower() != "http":
        raise ConfigError(
            f"{place}: {scheme[1]}:// proxies are not supported. Give an http:// one, which serves https sites too."
        )
    expected = ConfigError(f"{place}: expected a proxy such as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT.")
    try:
        proxy = parse_endpoint(word if scheme else f"http://{word}", _PROXIES)
    except ConfigError:
        raise expected from None
    has_a_port = re.search(r":\d+/?$", word)
    # A comma before a second URL would make a password of the first.
    if proxy.url.count("/") != 2 or not (scheme or has_a_port) or re.search("[,;]https?://", word):
        raise expected
    return proxy


# MERGED config.chromium: Finds what `render` needs.


_NAMES = ("chromium", "chromium-browser", "google-chrome")


def find_chromium() -> str:
    """Its path. Raises ConfigError if it or the extra is missing."""
    path, missing = next(filter(None, map(shutil.which, _NAMES)), ""), []
    if not find_spec("scrapy_playwright"):
        missing.append(describe_missing_extra("render", "render"))
    if not path:
        missing.append(
            f"render needs Chromium, and none of these is on PATH: {', '.join(_NAMES)}.\n"
            "Install it, as on Debian with: sudo apt install chromium"
        )
    if missing:
        raise ConfigError("\n".join(missing))
    return path
