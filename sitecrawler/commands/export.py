"""Implements `sitecrawler export`, which prints stored pages, images, links or failures as JSON Lines or CSV."""

import csv
import sys
from collections.abc import Iterable

from sitecrawler.commands.options import add_filter_options, check_list_name, create_parser, load_data_folder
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

    folder = load_data_folder(options)
    if options.list:
        check_list_name(folder, options.list)
    write = _write_csv if options.format == "csv" else _write_jsonl
    with Database(folder) as database, database.reading() as connection:
        match options.what:
            case "pages":
                write(PAGE_FIELDS, (page for _, page in pages.stream(connection, options.site, options.list)))
            case "images":
                write(IMAGE_FIELDS, queries.stream_images(connection, options.site, options.list))
            case "links":
                write(LINK_FIELDS, list_queries.stream_stored_rows(connection, options.site, options.list))
            case "failures":
                write(FAILURE_FIELDS, failures.stream(connection, options.site, options.list))


def _write_jsonl(field_names: list[str], records: Iterable[object]) -> None:
    for record in records:
        print(format_json_line({name: getattr(record, name) for name in field_names}))


def _write_csv(field_names: list[str], records: Iterable[object]) -> None:
    sys.stdout.write(BYTE_ORDER_MARK)
    writer = csv.writer(sys.stdout)
    writer.writerow(field_names)
    writer.writerows([format_csv_cell(getattr(record, name)) for name in field_names] for record in records)
