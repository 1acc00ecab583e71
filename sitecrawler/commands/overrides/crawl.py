"""Overrides `scrapy crawl`, so that a failed run exits with a non-zero status and errors have no traceback."""

import argparse
import gc
import importlib
import logging
from typing import Any

from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.utils.conf import arglist_to_dict

from sitecrawler.commands import tune_garbage_collector
from sitecrawler.commands.scrapy_settings import check_settings
from sitecrawler.exceptions import ConfigError, SitecrawlerError
from sitecrawler.formatting import print_message


class Command(crawl.Command):
    """Runs a spider as Scrapy's `crawl` command does, but exits with a non-zero status if the run has failed."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Validate options and settings, turn repeated `-a` arguments into lists, and default LOG_LEVEL to ERROR."""
        tune_garbage_collector()
        # Importing this inspects the stack against every loaded module, so it is cheapest before the spiders load.
        importlib.import_module("scrapy.core.downloader.contextfactory")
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
            raise UsageError(str(error), print_help=False) from None
        # The progress line and the summary replace Scrapy's log, unless the user has set a log level.
        if not self.settings.getpriority("LOG_LEVEL"):
            self.settings.set("LOG_LEVEL", "ERROR", "command")
            if not self.settings["EXTENSIONS"]:  # Only a user's extension would read these stats.
                self.settings.set("DOWNLOADER_STATS", False, "command")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError
        try:
            self.exitcode = self._crawl(args[0], opts.spargs)
        except SitecrawlerError as error:
            print_message(str(error))
            self.exitcode = error.exit_status

    def _crawl(self, name: str, arguments: dict[str, Any]) -> int:
        """Run the named spider and return the exit status. Raise SitecrawlerError if it is unknown or cut short."""
        # The import is late because Scrapy imports this module for every command.
        from sitecrawler.compat import create_crawler

        process = self.crawler_process
        assert isinstance(process, AsyncCrawlerProcess)
        if name not in (names := process.spider_loader.list()):
            raise ConfigError(f'There is no spider "{name}". The spiders are: {", ".join(names)}.')
        # Scrapy makes a log record of every request and item, even when no handler will take it.
        logging.getLogger("scrapy").setLevel(process.settings["LOG_LEVEL"])
        crawler = create_crawler(self, name)
        task = process.crawl(crawler, **arguments)
        process.start()
        gc.freeze()  # The exit would otherwise spend time on freeing memory that the system reclaims anyway.
        if not task.done():
            raise SitecrawlerError("Interrupted. Run the same command again to carry on.")
        task.result()
        job = vars(crawler.spider).get("job")
        if job is None:  # A user's own spider has no job.
            return 0
        return int(job.exit_status)
