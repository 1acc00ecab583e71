"""The SITECRAWLER_ settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sitecrawler.errors import ConfigError
from sitecrawler.folder import DataFolder

# Ignoring one would be a silent fault: a crawl that was meant to use proxies would go direct.
_NOT_SUPPORTED = ("DATABASE", "ELASTICSEARCH", "PROXIES", "REDIS", "WEBHOOK")
_KNOWN = {f"SITECRAWLER_{name}" for name in ("DATA", "INDEX", "LEASE_SECONDS", *_NOT_SUPPORTED)}


def data_folder(settings: Mapping[Any, Any]) -> DataFolder:
    for name in settings:
        if name.startswith("SITECRAWLER_") and name not in _KNOWN:
            raise ConfigError(f"Unknown setting {name}. The data folder is set by SITECRAWLER_DATA.")
    for name in (f"SITECRAWLER_{each}" for each in _NOT_SUPPORTED):
        if settings.get(name, os.environ.get(name)):
            raise ConfigError(f"{name} is set, but this version of sitecrawler does not support it. Unset it.")
    return DataFolder(Path(settings.get("SITECRAWLER_DATA") or "data").expanduser())
