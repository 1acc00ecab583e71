"""Finds what `render` needs."""

import shutil
from importlib.util import find_spec

from sitecrawler.errors import ConfigError, needs_extra

_NAMES = ("chromium", "chromium-browser", "google-chrome")


def find_chromium() -> str:
    """Its path. Raises ConfigError if it or the extra is missing."""
    path, missing = next(filter(None, map(shutil.which, _NAMES)), ""), []
    if not find_spec("scrapy_playwright"):
        missing.append(needs_extra("render", "render"))
    if not path:
        missing.append(
            f"render needs Chromium, and none of these is on PATH: {', '.join(_NAMES)}.\n"
            "Install it, as on Debian with: sudo apt install chromium"
        )
    if missing:
        raise ConfigError("\n".join(missing))
    return path
