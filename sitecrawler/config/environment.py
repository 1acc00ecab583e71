"""The SITECRAWLER_ settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from sitecrawler.errors import ConfigError
from sitecrawler.folder import DataFolder
from sitecrawler.images.picture import Level

Choice = TypeVar("Choice")

# Ignoring one would be a silent fault: a crawl that was meant to use proxies would go direct.
_NOT_SUPPORTED = ("DATABASE", "ELASTICSEARCH", "PROXIES", "REDIS", "WEBHOOK")
_IN_USE = ("DATA", "DUPLICATES", "ALLOW_PRIVATE")
_KNOWN = {f"SITECRAWLER_{name}" for name in (*_IN_USE, "INDEX", "LEASE_SECONDS", *_NOT_SUPPORTED)}


def data_folder(settings: Mapping[Any, Any]) -> DataFolder:
    """Every command asks for it before it does anything, so here bad settings are refused."""
    _check(settings)
    return DataFolder(Path(settings.get("SITECRAWLER_DATA") or "data").expanduser())


def _check(settings: Mapping[Any, Any]) -> None:
    for name in settings:
        if name.startswith("SITECRAWLER_") and name not in _KNOWN:
            raise ConfigError(f"Unknown setting {name}. Those in use are SITECRAWLER_{', SITECRAWLER_'.join(_IN_USE)}.")
    for name in (f"SITECRAWLER_{each}" for each in _NOT_SUPPORTED):
        if _setting(settings, name):
            raise ConfigError(f"{name} is set, but this version of sitecrawler does not support it. Unset it.")
    for read in (image_level, allows_private_hosts):
        read(settings)


def image_level(settings: Mapping[Any, Any]) -> Level:
    return _choice(settings, "SITECRAWLER_DUPLICATES", {level.value: level for level in Level}, Level.SIMILAR)


def allows_private_hosts(settings: Mapping[Any, Any]) -> bool:
    return _choice(settings, "SITECRAWLER_ALLOW_PRIVATE", {"1": True, "0": False, "true": True, "false": False}, False)


def _choice(settings: Mapping[Any, Any], name: str, choices: Mapping[str, Choice], default: Choice) -> Choice:
    if (value := _setting(settings, name)) in (None, ""):
        return default
    if (word := str(value).strip().lower()) not in choices:
        raise ConfigError(f'Bad {name} "{value}": expected one of {", ".join(choices)}.')
    return choices[word]


def _setting(settings: Mapping[Any, Any], name: str) -> object:
    return settings.get(name, os.environ.get(name))
