"""What `crawl` and `collect` share: each is `scrapy crawl` under another spelling, with Scrapy's own options."""

import argparse
import os
from collections.abc import Iterable
from typing import Any

from scrapy.cmdline import execute

from sitecrawler.commands.options import settings_module

_SCRAPY_OPTIONS = {
    ("-a",): ("NAME=VALUE", "any argument, as Scrapy spells it"),
    ("-o", "--output"): ("FILE", "also append this run's pages to a file"),
    ("-O", "--overwrite-output"): ("FILE", "the same, overwriting the file"),
    ("-L", "--loglevel"): ("LEVEL", "show Scrapy's log from this level"),
    ("--logfile",): ("FILE", "write Scrapy's log to a file"),
}


def parse_with_scrapy_options(parser: argparse.ArgumentParser, arguments: list[str]) -> dict[str, Any]:
    for flags, (metavar, purpose) in _SCRAPY_OPTIONS.items():
        parser.add_argument(*flags, dest=flags[0], action="append", metavar=metavar, help=purpose)
    parser.add_argument("--nolog", action="store_true", help="print nothing unless the run fails")
    # argparse would take the "-:jsonl" of `-o -:jsonl` for an option, unless it starts with a space.
    return vars(parser.parse_intermixed_args([f" {word}" if word[:2] == "-:" else word for word in arguments]))


def run_spider(name: str, spider_arguments: Iterable[tuple[str, object]], options: dict[str, Any]) -> None:
    """Exits with the run's status."""
    command = ["scrapy", "crawl", name, *(f"-a{key}={value}" for key, value in spider_arguments)]
    for flags in _SCRAPY_OPTIONS:
        command += (word for value in options[flags[0]] or () for word in (flags[0], value.lstrip()))
    command += (f"--set={key}={value}" for key, value in options["set"])
    command += ["--nolog"] * options["nolog"]

    os.environ["SCRAPY_SETTINGS_MODULE"] = settings_module()
    execute(command)
