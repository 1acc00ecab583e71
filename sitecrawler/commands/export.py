"""`sitecrawler export pages|images|links|failures`"""

import csv
import sys
from collections.abc import Iterable

from sqlalchemy import Connection

from sitecrawler.commands.options import add_filter_options, create_parser, load_data_folder
from sitecrawler.config.values import suggest_name
from sitecrawler.exceptions import ConfigError
from sitecrawler.formatting import BYTE_ORDER_MARK, format_csv_cell, format_json_line
from sitecrawler.images import queries
from sitecrawler.items import FAILURE_FIELDS, IMAGE_FIELDS, LINK_FIELDS, PAGE_FIELDS
from sitecrawler.lists import list_queries
from sitecrawler.store import failures, pages
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = create_parser("export")
    parser.add_argument("what", choices=["pages", "images", "links", "failures"])
    parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl", help="default: jsonl")
    add_filter_options(parser)
    options = parser.parse_args(arguments)

    write = _write_csv if options.format == "csv" else _write_jsonl
    with Database(load_data_folder(options)) as database, database.reading() as connection:
        if options.list:
            check_list_name(connection, options.list)
        match options.what:
            case "pages":
                write(PAGE_FIELDS, (page for _, page in pages.stream(connection, options.site, options.list)))
            case "images":
                write(IMAGE_FIELDS, queries.stream_images(connection, options.site, options.list))
            case "links":
                write(LINK_FIELDS, list_queries.stream_links(connection, options.site, options.list))
            case "failures":
                write(FAILURE_FIELDS, failures.stream(connection, options.site, options.list))


def _write_jsonl(names: list[str], records: Iterable[object]) -> None:
    for record in records:
        print(format_json_line({name: getattr(record, name) for name in names}))


def _write_csv(names: list[str], records: Iterable[object]) -> None:
    sys.stdout.write(BYTE_ORDER_MARK)
    writer = csv.writer(sys.stdout)
    writer.writerow(names)
    writer.writerows([format_csv_cell(getattr(record, name)) for name in names] for record in records)


# MERGED commands.list_names: A misspelt `--list` must not pass for a list with nothing in it.


def check_list_name(connection: Connection, name: str) -> None:
    if name not in (names := list_queries.get_list_names(connection)):
        advice = suggest_name(name, names, "lists") if names else "None has been collected yet."
        raise ConfigError(f'There is no list "{name}". {advice}')
