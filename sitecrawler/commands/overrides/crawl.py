"""Overrides `scrapy crawl`, so that a failed run exits with a non-zero status and errors have no traceback."""

import argparse

from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.utils.project import get_project_settings

from sitecrawler.commands import spider_command


class Command(spider_command.SpiderCommand, crawl.Command):
    """Runs a spider by its name, as Scrapy's `crawl` command does."""

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Process the options, and have Scrapy import only the spider that is to run, unless the user has others."""
        super().process_options(args, opts)
        assert self.settings is not None
        # The list in `sitecrawler.settings` is no guide, since a user's settings may import it and append to it.
        if args in (["generic"], ["listcfg"]) and self.settings["SPIDER_MODULES"] == ["sitecrawler.spiders"]:
            self.settings.set("SPIDER_MODULES", [f"sitecrawler.spiders.{args[0]}"], "project")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args:
            raise UsageError
        assert self.crawler_process is not None
        loader = self.crawler_process.spider_loader
        if args[0] not in (names := loader.list()):
            raise UsageError(f'There is no spider "{args[0]}". The spiders are: {", ".join(names)}.', print_help=False)
        self.run_spider(loader.load(args[0]), opts.spargs)


def execute(arguments: list[str]) -> int:
    """Run `scrapy crawl` with these arguments in this process, and return its exit status.

    Scrapy's own `execute` would first import every command, with those of each plugin that is installed.
    """
    command = Command()
    command.settings = get_project_settings()
    parser = argparse.ArgumentParser(usage=argparse.SUPPRESS)
    command.add_options(parser)
    options, names = parser.parse_known_args(arguments)
    try:
        command.process_options(names, options)
        command.crawler_process = AsyncCrawlerProcess(command.settings)
        command.run(names, options)
    except UsageError as error:
        parser.error(str(error))
    return command.exitcode
