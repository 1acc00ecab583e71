"""Refuses the values of Scrapy's settings that it would meet with a traceback."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from scrapy.settings import Settings, default_settings

from sitecrawler.config.environment import get_proxies
from sitecrawler.exceptions import ConfigError

_CHOOSE_THE_LOOP = ("TWISTED_REACTOR", "TWISTED_REACTOR_ENABLED", "FORCE_CRAWLER_PROCESS")


def check_settings(settings: Settings, given: Iterable[str]) -> None:
    for name in {*given, "LOG_LEVEL", "LOG_FILE", *_CHOOSE_THE_LOOP}:
        if expected := _what_is_expected(settings, name):
            raise ConfigError(f'Bad {name} "{settings[name]}": expected {expected}.')
    get_proxies(settings)


def _what_is_expected(settings: Settings, name: str) -> str | None:
    """What a setting should have been, if Scrapy would choke on it."""
    value, default = settings[name], getattr(default_settings, name, None)
    if name == "LOG_LEVEL":
        is_level = isinstance(value, int) or value in logging.getLevelNamesMapping()
        return None if is_level else "a log level, such as INFO or DEBUG"
    if name in _CHOOSE_THE_LOOP and str(value) != str(default):
        return "it to be left alone, since this project runs on asyncio under Twisted"
    if name == "LOG_FILE" and value:
        return None if Path(value).parent.is_dir() and not Path(value).is_dir() else "a file in a folder that exists"
    if name == "CONCURRENT_REQUESTS_PER_DOMAIN":
        return None if value.isdecimal() and int(value) else "a whole number, at least 1"
    read: Callable[[str], object]
    if isinstance(default, bool):
        read, expected = settings.getbool, "1 or 0"
    elif not isinstance(default, int | float) or name.endswith("_ENABLED"):
        return None
    elif isinstance(default, float) or name.endswith(("_DELAY", "_JITTER", "_TIMEOUT")):
        read, expected = settings.getfloat, "a number"
    else:
        read, expected = settings.getint, "a whole number"
    try:
        read(name)
    except ValueError:
        return expected
    return None
