"""Finds the Chromium and the packages that rendering needs, or says how to install them."""

import shutil
from importlib.util import find_spec

from sitecrawler.exceptions import ConfigError, describe_missing_extra

_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")


def find_chromium() -> str:
    """Return the path of Chromium, or raise ConfigError if the browser or the `render` extra is missing."""
    path = next(filter(None, map(shutil.which, _CHROMIUM_NAMES)), "")
    problems = []
    if not (find_spec("scrapy_playwright") and find_spec("psutil")):
        problems.append(describe_missing_extra("render", "render"))
    if not path:
        problems.append(
            f"render needs Chromium, and none of these is on PATH: {', '.join(_CHROMIUM_NAMES)}.\n"
            "Install it, as on Debian with: sudo apt install chromium"
        )
    if problems:
        raise ConfigError("\n".join(problems))
    return path


def explain_missing_browser() -> str | None:
    """Return what must be installed before a page can be rendered, or None if nothing is missing."""
    try:
        find_chromium()
    except ConfigError as error:
        return str(error)
    return None


def has_chromium() -> bool:
    return explain_missing_browser() is None
