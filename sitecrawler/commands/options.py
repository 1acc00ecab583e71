"""Defines the command-line options that several commands share, and loads the settings that they select."""

import argparse
import importlib.util
import os
from typing import NoReturn

from sitecrawler.commands import COMMANDS
from sitecrawler.config import filters
from sitecrawler.config.environment import get_data_folder
from sitecrawler.config.folder import DataFolder
from sitecrawler.credentials import redact_urls
from sitecrawler.exceptions import ConfigError
from sitecrawler.formatting import truncate


class _RedactingParser(argparse.ArgumentParser):
    """Parses arguments, and redacts the credentials of any URL that an error message quotes."""

    def error(self, message: str) -> NoReturn:
        super().error(redact_urls(message))


def create_parser(name: str) -> argparse.ArgumentParser:
    """Return an argument parser for the named command, with the `-s NAME=VALUE` option for settings."""
    parser = _RedactingParser(prog=f"sitecrawler {name}", description=f"{COMMANDS[name]}.", allow_abbrev=False)
    parser.add_argument(
        "-s",
        "--set",
        action="append",
        default=[],
        type=_parse_setting,
        metavar="NAME=VALUE",
        help="a setting, such as SITECRAWLER_DATA=folder",
    )
    return parser


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    """Add the `--site` and `--list` options, which limit a command to one site or one list."""
    parser.add_argument(
        "--site", type=filters.parse_site, metavar="HOST", help="only this site; without a port, on any port"
    )
    parser.add_argument("--list", type=filters.parse_list_name, metavar="NAME", help="only this list")


def add_date_options(parser: argparse.ArgumentParser) -> None:
    """Add the `--since` and `--until` options, which limit a command to the pages of a range of days."""
    for flag, side in (("--since", "after"), ("--until", "before")):
        purpose = f"only pages published, or else first seen, on or {side} YYYY-MM-DD"
        parser.add_argument(flag, type=filters.parse_day, metavar="DATE", help=purpose)


def check_list_name(folder: DataFolder, name: str) -> None:
    """Raise ConfigError if no list has this name, so that a misspelt `--list` is not mistaken for an empty list."""
    # These imports would double the time of a search, which seldom needs them.
    from sitecrawler.config.values import suggest_name
    from sitecrawler.lists.list_queries import get_list_names
    from sitecrawler.store.database import Database

    with Database(folder) as database:
        names = database.read(get_list_names)
    if name not in names:
        advice = suggest_name(name, names, "lists") if names else "None has been collected yet."
        raise ConfigError(f'There is no list "{name}". {advice}')


def describe_unknown_site(folder: DataFolder, wanted: str | None) -> str | None:
    """Return a note if no stored page is on this site, so that a misspelt `--site` is not mistaken for no match."""
    if not wanted:
        return None
    # As in `check_list_name`, a search seldom needs these imports.
    from sitecrawler.config.values import suggest_name
    from sitecrawler.search.index import is_on_site
    from sitecrawler.store import pages
    from sitecrawler.store.database import Database

    with Database(folder) as database:
        sites = database.read(pages.get_sites)
    if any(is_on_site(site, wanted) for site in sites):
        return None
    advice = f" {truncate(suggest_name(wanted, sites, 'sites'), 300)}" if sites else ""
    return f'No page of "{wanted}" is stored.{advice}'


def get_settings_module() -> str:
    """Return the name of the Scrapy settings module: SCRAPY_SETTINGS_MODULE if it is set, or else sitecrawler's own.

    As Scrapy does, this also looks for the module beside the nearest scrapy.cfg. Raise ConfigError if it is not found.
    """
    name = os.environ.get("SCRAPY_SETTINGS_MODULE") or "sitecrawler.settings"
    if not _has_module(name):
        from scrapy.utils.conf import init_env

        init_env()
        if not _has_module(name):
            raise ConfigError(
                f'SCRAPY_SETTINGS_MODULE names "{name}", but there is no such module. Give a name such as '
                "myproject.settings, and run the command in that project or add its folder to PYTHONPATH."
            )
    return name


def load_settings(options: argparse.Namespace) -> dict[str, object]:
    """Return the values of the settings module, overridden by the `-s` options. This seldom imports Scrapy."""
    return vars(importlib.import_module(get_settings_module())) | dict(options.set)


def load_data_folder(options: argparse.Namespace) -> DataFolder:
    return get_data_folder(load_settings(options))


def _has_module(name: str) -> bool:
    try:
        return not name.startswith(".") and importlib.util.find_spec(name) is not None
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            return False
        raise  # The module's package is there, but one of its own imports has failed.


def _parse_setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value
