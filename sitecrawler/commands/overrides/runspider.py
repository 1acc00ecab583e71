"""Overrides `scrapy runspider`, so that it runs a spider as our `scrapy crawl` does."""

import argparse
import importlib
import sys
from pathlib import Path

from scrapy.commands import runspider
from scrapy.exceptions import UsageError
from scrapy.utils.spider import iter_spider_classes

from sitecrawler.commands import spider_command


class Command(spider_command.SpiderCommand, runspider.Command):
    """Runs the spider that a Python file defines, as Scrapy's `runspider` command does."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError
        path = Path(args[0]).resolve()
        if path.suffix not in (".py", ".pyw") or not path.is_file():
            raise UsageError(f"Not a Python file: {args[0]}", print_help=False)
        sys.path.insert(0, str(path.parent))
        if not (spider_classes := list(iter_spider_classes(importlib.import_module(path.stem)))):
            raise UsageError(f"No spider found in file: {args[0]}", print_help=False)
        self.run_spider(spider_classes[-1], opts.spargs)
