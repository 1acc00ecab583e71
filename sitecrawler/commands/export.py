"""`sitecrawler export pages|failures`"""

import csv
import sys
from collections.abc import Iterable

from sitecrawler.commands.options import add_site_option, command_parser, folder_of
from sitecrawler.items import FAILURE_FIELDS, PAGE_FIELDS
from sitecrawler.output.spreadsheet import BYTE_ORDER_MARK, cell
from sitecrawler.output.terminal import json_line
from sitecrawler.store import failures, pages
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = command_parser("export")
    parser.add_argument("what", choices=["pages", "failures"])
    parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl", help="default: jsonl")
    add_site_option(parser)
    options = parser.parse_args(arguments)

    write = _write_csv if options.format == "csv" else _write_jsonl
    with Database(folder_of(options)) as database, database.reading() as connection:
        if options.what == "pages":
            write(PAGE_FIELDS, (page for _, page in pages.stream(connection, options.site)))
        else:
            write(FAILURE_FIELDS, failures.stream(connection, options.site))


def _write_jsonl(names: list[str], records: Iterable[object]) -> None:
    for record in records:
        print(json_line({name: getattr(record, name) for name in names}))


def _write_csv(names: list[str], records: Iterable[object]) -> None:
    sys.stdout.write(BYTE_ORDER_MARK)
    writer = csv.writer(sys.stdout)
    writer.writerow(names)
    writer.writerows([cell(getattr(record, name)) for name in names] for record in records)
