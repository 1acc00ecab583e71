"""Overrides `scrapy crawl`, so that a failed run exits with a non-zero status and errors have no traceback."""

import argparse

from scrapy.commands import crawl
from scrapy.exceptions import UsageError

from sitecrawler.commands import spider_command


class Command(spider_command.SpiderCommand, crawl.Command):
    """Runs a spider by its name, as Scrapy's `crawl` command does."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError
        assert self.crawler_process is not None
        loader = self.crawler_process.spider_loader
        if args[0] not in (names := loader.list()):
            raise UsageError(f'There is no spider "{args[0]}". The spiders are: {", ".join(names)}.', print_help=False)
        self.run_spider(loader.load(args[0]), opts.spargs)
