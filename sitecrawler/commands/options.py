"""The options that several commands share."""

import argparse
import importlib
import os
from typing import NoReturn

from sitecrawler.commands import COMMANDS
from sitecrawler.config import filters
from sitecrawler.config.environment import get_data_folder
from sitecrawler.config.folder import DataFolder
from sitecrawler.credentials import redact_urls


class _DiscreetParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(redact_urls(message))


def create_parser(name: str) -> argparse.ArgumentParser:
    parser = _DiscreetParser(prog=f"sitecrawler {name}", description=f"{COMMANDS[name]}.", allow_abbrev=False)
    parser.add_argument(
        "-s",
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="a setting, such as SITECRAWLER_DATA=folder",
    )
    return parser


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--site", type=filters.parse_site, metavar="HOST", help="only this site; without a port, on any port"
    )
    parser.add_argument("--list", type=filters.parse_list_name, metavar="NAME", help="only this list")


def get_settings_module() -> str:
    return os.environ.get("SCRAPY_SETTINGS_MODULE") or "sitecrawler.settings"


def load_settings(options: argparse.Namespace) -> dict[str, object]:
    return vars(importlib.import_module(get_settings_module())) | dict(options.set)


def load_data_folder(options: argparse.Namespace) -> DataFolder:
    return get_data_folder(load_settings(options))


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
