"""Reads and validates the SITECRAWLER_* settings.

A setting comes from the Scrapy settings if they have it, and otherwise from the environment. A bad value raises
ConfigError.
"""

import os
import re
import ssl
from base64 import b64encode
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from w3lib.encoding import html_to_unicode

from sitecrawler.config.folder import DataFolder
from sitecrawler.config.receivers import parse_receiver_url
from sitecrawler.config.services import Endpoint, parse_database_url, parse_endpoint
from sitecrawler.exceptions import ConfigError

T = TypeVar("T")

_KNOWN_SETTINGS = [
    f"SITECRAWLER_{name}"
    for name in """DATA PASSWORD DUPLICATES ALLOW_PRIVATE ELASTICSEARCH ELASTICSEARCH_API_KEY ELASTICSEARCH_CA INDEX
    DATABASE PROXIES REDIS LEASE_SECONDS WEBHOOK""".split()
]
_PROXIES = "SITECRAWLER_PROXIES"
# A comment starts at a # that follows white space, because a password may contain # but no space.
_PROXY_COMMENT = re.compile(r"(?:^|\s)#.*")

# A suggested command repeats these settings, so that it finds the same data.
DATA_LOCATION_SETTINGS = [
    f"SITECRAWLER_{name}" for name in ("DATA", "DATABASE", "ELASTICSEARCH", "ELASTICSEARCH_CA", "INDEX")
]


class DuplicateLevel(StrEnum):
    """Enumerates what duplicate images must share: the same bytes, the same pixels, or only a similar look."""

    BYTES = "bytes"
    PIXELS = "pixels"
    SIMILAR = "similar"


def get_setting(settings: Mapping[Any, Any], name: str) -> str:
    """Return a Scrapy setting as stripped text, even if empty. If it is absent, return the environment's, or ""."""
    return str(settings.get(name, os.environ.get(name)) or "").strip()


def validate_settings(settings: Mapping[Any, Any]) -> None:
    """Raise ConfigError for an unknown SITECRAWLER_* setting or a bad value. Proxies and Redis are not checked."""
    for name in settings:
        if name.startswith("SITECRAWLER_") and name not in _KNOWN_SETTINGS:
            raise ConfigError(f"Unknown setting {name}. Those in use are {', '.join(_KNOWN_SETTINGS)}.")
    if url := get_setting(settings, "SITECRAWLER_DATABASE"):
        parse_database_url(url)
    get_duplicate_level(settings)
    get_minimum_size(settings)
    allows_private_hosts(settings)
    get_search_server(settings)
    get_index_alias(settings)
    get_lease_seconds(settings)
    get_webhook_url(settings)


def get_data_folder(settings: Mapping[Any, Any]) -> DataFolder:
    """Validate the settings, and return the data folder. Everything that touches the data calls this first."""
    validate_settings(settings)
    path = Path(settings.get("SITECRAWLER_DATA") or os.environ.get("SITECRAWLER_DATA") or "data").expanduser()
    return DataFolder(path, get_setting(settings, "SITECRAWLER_DATABASE"))


def get_duplicate_level(settings: Mapping[Any, Any]) -> DuplicateLevel:
    levels = {level.value: level for level in DuplicateLevel}
    return _get_choice(settings, "SITECRAWLER_DUPLICATES", levels, DuplicateLevel.SIMILAR)


class MinimumSize(NamedTuple):
    """Holds the width and the height below either of which an image is not kept."""

    width: int = 0
    height: int = 0

    def rejects(self, width: int | None, height: int | None) -> bool:
        return width is not None and height is not None and (width < self.width or height < self.height)


def get_minimum_size(settings: Mapping[Any, Any]) -> MinimumSize:
    """Return the size that Scrapy's IMAGES_MIN_WIDTH and IMAGES_MIN_HEIGHT give."""
    sides = []
    for name in ("IMAGES_MIN_WIDTH", "IMAGES_MIN_HEIGHT"):
        text = str(settings.get(name) or 0).strip()
        if not re.fullmatch("[0-9]{1,9}", text):
            raise ConfigError(f'Bad {name} "{text}": expected a whole number of pixels.')
        sides.append(int(text))
    return MinimumSize(*sides)


def allows_private_hosts(settings: Mapping[Any, Any]) -> bool:
    choices = {"1": True, "0": False, "true": True, "false": False}
    return _get_choice(settings, "SITECRAWLER_ALLOW_PRIVATE", choices, False)


def get_lease_seconds(settings: Mapping[Any, Any]) -> float:
    """Return how long a worker may be silent before other workers take over its leases."""
    name = "SITECRAWLER_LEASE_SECONDS"
    text = get_setting(settings, name) or "60"
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) or not float(text):
        raise ConfigError(f'Bad {name} "{text}": expected a number of seconds above 0.')
    return float(text)


def get_redis_setting(settings: Mapping[Any, Any]) -> tuple[str, str]:
    """Return the name of the setting that gives the URL of Redis, and that URL, which is empty for a local queue.

    scrapy-redis's REDIS_URL counts only as a Scrapy setting, because hosting platforms put it in the environment for
    other uses. SITECRAWLER_REDIS comes first, and turns Redis off if it is an empty Scrapy setting.
    """
    name = "SITECRAWLER_REDIS"
    if (url := get_setting(settings, name)) or name in settings:
        return name, url
    return "REDIS_URL", str(settings.get("REDIS_URL") or "").strip()


def get_webhook_url(settings: Mapping[Any, Any]) -> str:
    """Return the URL of the built-in alert's receiver, or "". One of Apprise's is checked only when it is used."""
    name = "SITECRAWLER_WEBHOOK"
    if url := get_setting(settings, name):
        parse_receiver_url(url, name)
    return url


def get_search_server(settings: Mapping[Any, Any]) -> Endpoint | None:
    """Return the Elasticsearch or OpenSearch server, or None if the embedded index is used."""
    name = "SITECRAWLER_ELASTICSEARCH"
    if not (url := get_setting(settings, name)):
        return None
    return parse_endpoint(url, name, authorization=_get_api_key_header(settings), ca_file=_get_ca_file(settings))


def get_kibana_endpoint(settings: Mapping[Any, Any], url: str) -> Endpoint:
    """Return the Kibana at `url`. Its login defaults to the search server's, since the two share their users."""
    server = get_search_server(settings)
    authorization = server.authorization if server else _get_api_key_header(settings)
    return parse_endpoint(url, "address of Kibana", authorization=authorization, ca_file=_get_ca_file(settings))


def get_index_alias(settings: Mapping[Any, Any]) -> str:
    """Return the name under which the index is found on the search server."""
    alias = get_setting(settings, "SITECRAWLER_INDEX") or "sitecrawler"
    # The server would take a comma or a star to name other indices too.
    if not re.fullmatch(r"[^\W_][\w.-]*", alias) or alias != alias.lower() or len(alias.encode()) > 200:
        raise ConfigError(
            f'Bad SITECRAWLER_INDEX "{alias}": expected up to 200 lower-case letters, digits, "-", "_" or ".", '
            "starting with a letter or digit."
        )
    return alias


def get_proxies(settings: Mapping[Any, Any]) -> list[Endpoint]:
    """Return the distinct proxies in SITECRAWLER_PROXIES, which holds URLs or names a file of them.

    The result is empty only if the setting is not set. Raises ConfigError for a bad URL or an empty or unreadable file.
    """
    value = settings.get(_PROXIES)
    text = " ".join(value) if isinstance(value, list | tuple) else get_setting(settings, _PROXIES)
    if not text:
        return []
    # Path.exists() raises if the name is too long for a file, as a list of URLs may be.
    if os.path.exists(text) or not re.search("[:@]", text):  # noqa: PTH110
        entries = _read_proxy_file(Path(text).expanduser())
    else:
        entries = [(url, f"Proxy {number} of {_PROXIES}") for number, url in enumerate(text.split(), 1)]
    return list(dict.fromkeys(_parse_proxy(url, location) for url, location in entries))


def check_ca_file(text: str, setting: str) -> Path:
    """Return the path that a setting names, or raise ConfigError if it is not a file of PEM certificates."""
    path = Path(text).expanduser()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise ConfigError(f'Bad {setting} "{text}": the file holds no certificate in PEM format.') from None
    except OSError as error:
        raise ConfigError(f'Bad {setting} "{text}": {error.strerror}.') from None
    return path


def _get_choice(settings: Mapping[Any, Any], name: str, choices: Mapping[str, T], default: T) -> T:
    value = settings.get(name, os.environ.get(name))
    if value in (None, ""):
        return default
    if (word := str(value).strip().lower()) not in choices:
        raise ConfigError(f'Bad {name} "{value}": expected one of {", ".join(choices)}.')
    return choices[word]


def _get_api_key_header(settings: Mapping[Any, Any]) -> str | None:
    """Return the Authorization value for the Elasticsearch API key, given in base64 or as ID:KEY. None if unset."""
    name = "SITECRAWLER_ELASTICSEARCH_API_KEY"
    if not (key := get_setting(settings, name)):
        return None
    if not re.fullmatch(r"[!-~]+", key):
        raise ConfigError(f"Bad {name}: expected the key alone, either encoded or as ID:KEY.")
    return f"ApiKey {b64encode(key.encode()).decode() if ':' in key else key}"


def _get_ca_file(settings: Mapping[Any, Any]) -> Path | None:
    name = "SITECRAWLER_ELASTICSEARCH_CA"
    path = get_setting(settings, name)
    return check_ca_file(path, name) if path else None


def _read_proxy_file(path: Path) -> list[tuple[str, str]]:
    """Return each proxy URL in the file with its "path:line". Raise ConfigError if it is unreadable or has none."""
    try:
        _, text = html_to_unicode(None, path.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {path}, the file that {_PROXIES} names: {error.strerror}.") from None
    lines = enumerate(text.splitlines(), 1)
    entries = [(url, f"{path}:{number}") for number, line in lines for url in _PROXY_COMMENT.sub("", line).split()]
    if not entries:
        raise ConfigError(f"{path}, the file that {_PROXIES} names, lists no proxy. To use none, unset {_PROXIES}.")
    return entries


def _parse_proxy(url: str, location: str) -> Endpoint:
    """Parse the URL of one http:// proxy, or raise ConfigError.

    The error gives `location` and never quotes the URL, since it may hold a password.
    """
    scheme = re.match(r"(\w+)://", url)
    if scheme and scheme[1].lower() != "http":
        raise ConfigError(
            f"{location}: {scheme[1]}:// proxies are not supported. Give an http:// one, which serves https sites too."
        )
    error = ConfigError(f"{location}: expected a proxy such as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT.")
    try:
        proxy = parse_endpoint(url if scheme else f"http://{url}", _PROXIES)
    except ConfigError:
        raise error from None
    has_path = proxy.url.count("/") != 2
    has_port = re.search(r":\d+/?$", url)
    # If a comma joins two URLs, the first would be read as the login of the second.
    is_several = re.search("[,;]https?://", url)
    if has_path or is_several or not (scheme or has_port):
        raise error
    return proxy
