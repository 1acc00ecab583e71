"""The options that several commands share."""

import argparse
import importlib
import os
from typing import NoReturn

from sitecrawler.commands import COMMANDS
from sitecrawler.config import filters
from sitecrawler.config.environment import data_folder
from sitecrawler.config.secrets import without_passwords
from sitecrawler.folder import DataFolder


class _DiscreetParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_passwords(message))


def command_parser(name: str) -> argparse.ArgumentParser:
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


def add_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--site", type=filters.site_name, metavar="HOST", help="only this site; without a port, on any port"
    )
    parser.add_argument("--list", type=filters.list_name, metavar="NAME", help="only this list")


def settings_module() -> str:
    return os.environ.get("SCRAPY_SETTINGS_MODULE") or "sitecrawler.settings"


def settings_of(options: argparse.Namespace) -> dict[str, object]:
    return vars(importlib.import_module(settings_module())) | dict(options.set)


def folder_of(options: argparse.Namespace) -> DataFolder:
    return data_folder(settings_of(options))


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
