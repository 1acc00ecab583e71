"""Validates Scrapy's own settings, so that a bad value gives a message instead of a traceback."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from scrapy.settings import Settings, default_settings

from sitecrawler.config.environment import get_proxies
from sitecrawler.exceptions import ConfigError

_REACTOR_SETTINGS = ("TWISTED_REACTOR", "TWISTED_REACTOR_ENABLED", "FORCE_CRAWLER_PROCESS")


def check_settings(settings: Settings, overridden: Iterable[str]) -> None:
    """Raise ConfigError for a bad value in the `overridden` settings, or in those for logs, reactor and proxies."""
    for name in {*overridden, "LOG_LEVEL", "LOG_FILE", *_REACTOR_SETTINGS}:
        if expected := _describe_expected_value(settings, name):
            raise ConfigError(f'Bad {name} "{settings[name]}": expected {expected}.')
    get_proxies(settings)


def _describe_expected_value(settings: Settings, name: str) -> str | None:
    """Return a description of the setting's valid values if its value is invalid, and None if it is valid."""
    value, default = settings[name], getattr(default_settings, name, None)
    if name == "LOG_LEVEL":
        is_level = isinstance(value, int) or value in logging.getLevelNamesMapping()
        return None if is_level else "a log level, such as INFO or DEBUG"
    if name in _REACTOR_SETTINGS and str(value) != str(default):
        return "it to be left alone, since this project runs on asyncio under Twisted"
    if name == "LOG_FILE" and value:
        return None if Path(value).parent.is_dir() and not Path(value).is_dir() else "a file in a folder that exists"
    if name == "CONCURRENT_REQUESTS_PER_DOMAIN":
        return None if value.isdecimal() and int(value) else "a whole number, at least 1"
    getter: Callable[[str], object]
    if isinstance(default, bool):
        getter, expected = settings.getbool, "1 or 0"
    elif not isinstance(default, int | float) or name.endswith("_ENABLED"):
        return None
    elif isinstance(default, float) or name.endswith(("_DELAY", "_JITTER", "_TIMEOUT")):
        getter, expected = settings.getfloat, "a number"
    else:
        getter, expected = settings.getint, "a whole number"
    try:
        getter(name)
    except ValueError:
        return expected
    return None
