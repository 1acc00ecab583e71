"""`scrapy crawl`, with an exit status that can be trusted and errors without tracebacks."""

import argparse
import gc
import importlib
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import Settings, default_settings
from scrapy.utils.conf import arglist_to_dict

from sitecrawler.commands import collect_garbage_seldom
from sitecrawler.config.proxies import read_proxies
from sitecrawler.errors import ConfigError, SitecrawlerError
from sitecrawler.output.terminal import say

_CHOOSE_THE_LOOP = ("TWISTED_REACTOR", "TWISTED_REACTOR_ENABLED", "FORCE_CRAWLER_PROCESS")


class Command(crawl.Command):
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        collect_garbage_seldom()
        # On import it inspects the stack against every module, so it is cheapest before the spiders bring theirs.
        importlib.import_module("scrapy.core.downloader.contextfactory")
        given = [argument.partition("=") for argument in opts.spargs]
        super().process_options(args, opts)
        # Scrapy keeps only the last of `-a deny=x -a deny=y`.
        for name in opts.spargs:
            if len(values := [value for each, _, value in given if each == name]) > 1:
                opts.spargs[name] = values
        if len(args) > 1:
            raise UsageError(f'Unexpected "{args[1]}". Give each argument as: -a NAME=VALUE', print_help=False)
        assert self.settings is not None
        try:
            check_settings(self.settings, arglist_to_dict(opts.set))
        except ConfigError as error:
            raise UsageError(str(error), print_help=False) from None
        # Progress and the summary stand in for the log, unless the user asks for it.
        if not self.settings.getpriority("LOG_LEVEL"):
            self.settings.set("LOG_LEVEL", "ERROR", "command")
            if not self.settings["EXTENSIONS"]:  # then nothing would read them
                self.settings.set("DOWNLOADER_STATS", False, "command")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError
        try:
            self.exitcode = self._crawl(args[0], opts.spargs)
        except SitecrawlerError as error:
            say(str(error))
            self.exitcode = error.exit_status

    def _crawl(self, name: str, arguments: dict[str, Any]) -> int:
        process = self.crawler_process
        assert isinstance(process, AsyncCrawlerProcess)
        if name not in (names := process.spider_loader.list()):
            raise ConfigError(f'There is no spider "{name}". The spiders are: {", ".join(names)}.')
        # Scrapy makes a log record of every request and item, even when no handler will take it.
        logging.getLogger("scrapy").setLevel(process.settings["LOG_LEVEL"])
        crawler = self._create_crawler(name)
        task = process.crawl(crawler, **arguments)
        process.start()
        gc.freeze()  # or the exit spends time on freeing what the system takes back anyway
        if not task.done():
            raise SitecrawlerError("Interrupted. Run the same command again to carry on.")
        task.result()
        job = vars(crawler.spider).get("job")
        if job is None:  # a spider of the user's own
            return 0
        return int(job.exit_status)


def check_settings(settings: Settings, given: Iterable[str]) -> None:
    for name in {*given, "LOG_LEVEL", "LOG_FILE", *_CHOOSE_THE_LOOP}:
        if expected := _what_is_expected(settings, name):
            raise ConfigError(f'Bad {name} "{settings[name]}": expected {expected}.')
    read_proxies(settings)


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
