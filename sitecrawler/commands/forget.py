"""Implements `sitecrawler forget`, which removes one site or one list with all its records and files."""

import shlex
from argparse import ArgumentTypeError

from sitecrawler.commands.options import create_parser, load_data_folder, load_settings
from sitecrawler.config import filters
from sitecrawler.config.environment import DATA_LOCATION_SETTINGS
from sitecrawler.credentials import redact_urls
from sitecrawler.extract.urls import parse_typed_url, strip_origin
from sitecrawler.formatting import pluralize, print_message, sanitize
from sitecrawler.runs.purge import purge, resolve_list
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.search.backends import open_index
from sitecrawler.store.database import Database
from sitecrawler.store.redis_connection import RedisConnection, uses_redis


def run(arguments: list[str]) -> None:
    parser = create_parser("forget")
    parser.usage = "%(prog)s --site HOST\n       %(prog)s --list NAME [--site HOST]"
    parser.add_argument(
        "--site", action="append", metavar="HOST", type=_parse_whole_site, help="without a port, on any port"
    )
    parser.add_argument(
        "--list",
        action="append",
        metavar="NAME",
        type=filters.parse_list_name,
        help="only this list. If several sites have one of that name, --site says which",
    )
    options = parser.parse_args(arguments)
    site, *more_sites = options.site or [None]
    name, *more_names = options.list or [None]
    if more_sites or more_names or not (site or name):
        parser.error("name one site or one list at a time, with --site or --list")
    target = PurgeTarget(list_name=name, list_site=site) if name else PurgeTarget(site=site)
    settings = load_settings(options)

    with Database(load_data_folder(options)) as database:
        if name:
            # A suggested command must repeat these, or it would remove the list from another collection.
            names = (*DATA_LOCATION_SETTINGS, "SITECRAWLER_REDIS", "REDIS_URL")
            location = (setting for setting in options.set if setting[0] in names)
            set_options = "".join(f" -s {shlex.quote(redact_urls('='.join(setting)))}" for setting in location)
            target = database.read(resolve_list, target, set_options)
        redis = RedisConnection(settings) if uses_redis(settings) else None
        removed = purge(database, open_index(settings), redis, target, print_message)
    kept = removed.pop("kept", 0)
    counts = ", ".join(pluralize(count, kind) for kind, count in removed.most_common() if count)
    print(sanitize(f"Removed {target}: {counts or 'what an earlier try had left'}."))
    if kept:
        print(f"Kept {pluralize(kept, 'page')} that another list or a crawl has too.")


def _parse_whole_site(text: str) -> str:
    """Parse a `--site` value. A URL with a path is refused, as the user probably meant less than the whole site."""
    if (url := parse_typed_url(text)) and strip_origin(url):
        raise ArgumentTypeError(f"only a whole site can be removed. To do that, give {filters.parse_site(text)}")
    return filters.parse_site(text)
