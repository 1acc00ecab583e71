"""Defines what `scrapy crawl` and `scrapy runspider` share: checking options, running a spider, and its exit status."""

import argparse
import asyncio
import gc
import importlib
import logging
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from scrapy import Spider
from scrapy.commands import BaseRunSpiderCommand
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import UsageError
from scrapy.utils.conf import arglist_to_dict
from twisted.internet.error import ReactorNotRunning

from sitecrawler.commands import tune_garbage_collector
from sitecrawler.commands.scrapy_settings import check_settings
from sitecrawler.credentials import redact_urls
from sitecrawler.exceptions import ConfigError, SitecrawlerError


class SpiderCommand(BaseRunSpiderCommand):
    """Base class of the commands that run a spider. They exit with a non-zero status if the run has failed.

    Scrapy imports this module for every command, so the project's components are imported only to run a spider.
    """

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Validate the options and the settings, and turn repeated `-a` arguments into lists."""
        gc.disable()  # Until the crawl starts. See `_resume_garbage_collection`.
        # Importing this inspects the stack against every loaded module, so it is cheapest before the spiders load.
        importlib.import_module("scrapy.core.downloader.contextfactory")
        from sitecrawler.addon import enable_project_addon

        pairs = [argument.partition("=") for argument in opts.spargs]
        super().process_options(args, opts)
        # Scrapy keeps only the last of `-a deny=x -a deny=y`.
        for name in opts.spargs:
            if len(values := [value for key, _, value in pairs if key == name]) > 1:
                opts.spargs[name] = values
        if len(args) > 1:
            raise UsageError(f'Unexpected "{args[1]}". Give each argument as: -a NAME=VALUE', print_help=False)
        assert self.settings is not None
        try:
            check_settings(self.settings, arglist_to_dict(opts.set))
        except ConfigError as error:
            if log_file := self.settings["LOG_FILE"]:  # Scrapy has not opened it yet, and a Scrapyd job shows no more.
                with suppress(OSError), Path(log_file).open("a", encoding="utf-8") as file:
                    print(redact_urls(str(error)), file=file)
            raise UsageError(str(error), print_help=False) from None
        enable_project_addon(self.settings)
        # The progress line and the summary replace Scrapy's log on the terminal, unless the user has set a log level.
        self.settings.set("LOG_LEVEL", "INFO" if self.settings["LOG_FILE"] else "ERROR", "command")

    def run_spider(self, spider_class: type[Spider], arguments: dict[str, Any]) -> None:
        """Run a spider, or a worker that waits for its start URLs, and set the exit status."""
        from sitecrawler.component import announce

        assert self.settings is not None
        try:
            self.exitcode = self._run(spider_class, arguments)
        except SitecrawlerError as error:
            announce(self.settings, str(error), logging.ERROR)
            self.exitcode = error.exit_status
            if isinstance(error, ConfigError):
                from sitecrawler.extensions.alerts import send_without_job

                send_without_job(self.settings)
        except Exception:
            if self.settings["LOG_FILE"]:  # Python prints the traceback only to stderr.
                logging.getLogger("sitecrawler").exception("The spider could not be run.")
            raise
        gc.freeze()  # The exit would otherwise spend time on freeing memory that the system reclaims anyway.

    def _run(self, spider_class: type[Spider], arguments: dict[str, Any]) -> int:
        """Return the exit status of a run. Raise SitecrawlerError if it cannot start, or is cut short."""
        from sitecrawler.commands.worker import Worker, needs_start_urls
        from sitecrawler.extensions.closing import get_exit_status
        from sitecrawler.extensions.run_publisher import RunPublisher

        process = self.crawler_process
        assert isinstance(process, AsyncCrawlerProcess)
        create_crawler = partial(self._create_project_crawler, spider_class)
        crawler = create_crawler()
        _resume_garbage_collection()
        if needs_start_urls(spider_class, arguments, crawler.settings):
            worker = Worker(process, create_crawler, arguments)
            _run_until_stopped(process, worker.run())
            return worker.exit_status
        # A user's subclass is left out, since `watch` could not repeat its run.
        is_ours = spider_class.__module__.startswith("sitecrawler.spiders.")
        self._publisher = RunPublisher(crawler, arguments) if is_ours else None  # Signals hold it only weakly.
        task = process.crawl(crawler, **arguments)
        process.start()
        if not task.done():
            raise SitecrawlerError("Interrupted. Run the same command again to carry on.")
        task.result()
        return get_exit_status(crawler)

    def _create_project_crawler(self, spider_class: type[Spider]) -> Crawler:
        from sitecrawler.addon import enable_project_addon, has_user_code
        from sitecrawler.compat import create_crawler
        from sitecrawler.component import ProjectSpider

        assert self.settings is not None
        if not issubclass(spider_class, ProjectSpider):  # It has no progress line, so it keeps Scrapy's log.
            self.settings.set("LOG_LEVEL", "INFO", "command")
        crawler = create_crawler(self, spider_class)
        settings = crawler.settings
        enable_project_addon(settings)  # The spider's custom_settings may have replaced ADDONS again.
        if settings["LOG_LEVEL"] == "ERROR" and not has_user_code(crawler):
            # These stats cost 2% of a crawl's CPU, and nothing would show or read them.
            settings.set("DOWNLOADER_STATS", False, "command")
        # Scrapy makes a log record of every request and item, even when no handler will take it.
        logging.getLogger("scrapy").setLevel(settings["LOG_LEVEL"])
        return crawler


def _resume_garbage_collection() -> None:
    """Turn the garbage collector on again, for new objects only.

    Imports leave almost no garbage, and scanning what they create would cost a tenth of a small crawl.
    """
    gc.freeze()
    tune_garbage_collector()
    gc.enable()


def _run_until_stopped(process: AsyncCrawlerProcess, work: Coroutine[Any, Any, None]) -> None:
    """Run the process until `work` ends or a signal stops it, and raise any exception of `work`."""
    from twisted.internet import reactor

    def stop(task: asyncio.Future[None]) -> None:
        with suppress(ReactorNotRunning):
            cast(Any, reactor).stop()

    task = asyncio.get_event_loop().create_task(work)
    cast(Any, reactor).callWhenRunning(task.add_done_callback, stop)
    process.start(stop_after_crawl=False)
    if task.done():
        task.result()
    task.cancel()
