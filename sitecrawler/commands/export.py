"""`sitecrawler export pages|images|links|failures`"""

import csv
import sys
from collections.abc import Iterable

from sitecrawler.commands.list_names import check_list_name
from sitecrawler.commands.options import add_filters, command_parser, folder_of
from sitecrawler.items import FAILURE_FIELDS, IMAGE_FIELDS, LINK_FIELDS, PAGE_FIELDS
from sitecrawler.output.spreadsheet import BYTE_ORDER_MARK, cell
from sitecrawler.output.terminal import json_line
from sitecrawler.store import failures, images, lists, pages
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = command_parser("export")
    parser.add_argument("what", choices=["pages", "images", "links", "failures"])
    parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl", help="default: jsonl")
    add_filters(parser)
    options = parser.parse_args(arguments)

    write = _write_csv if options.format == "csv" else _write_jsonl
    with Database(folder_of(options)) as database, database.reading() as connection:
        if options.list:
            check_list_name(connection, options.list)
        match options.what:
            case "pages":
                write(PAGE_FIELDS, (page for _, page in pages.stream(connection, options.site, options.list)))
            case "images":
                write(IMAGE_FIELDS, images.stream(connection, options.site, options.list))
            case "links":
                write(LINK_FIELDS, lists.links(connection, options.site, options.list))
            case "failures":
                write(FAILURE_FIELDS, failures.stream(connection, options.site, options.list))


def _write_jsonl(names: list[str], records: Iterable[object]) -> None:
    for record in records:
        print(json_line({name: getattr(record, name) for name in names}))


def _write_csv(names: list[str], records: Iterable[object]) -> None:
    sys.stdout.write(BYTE_ORDER_MARK)
    writer = csv.writer(sys.stdout)
    writer.writerow(names)
    writer.writerows([cell(getattr(record, name)) for name in names] for record in records)
