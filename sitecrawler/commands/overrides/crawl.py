"""`scrapy crawl`, with an exit status that can be trusted and errors without tracebacks."""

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
    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        tune_garbage_collector()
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
            print_message(str(error))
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
