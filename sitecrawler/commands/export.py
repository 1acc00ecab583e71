"""Implements `sitecrawler export`, which prints stored pages, images, links or failures as JSON Lines or CSV."""

import csv
import sys
from collections.abc import Iterable, Iterator
from types import SimpleNamespace

from sitecrawler.commands.options import add_filter_options, check_list_name, create_parser, load_data_folder
from sitecrawler.formatting import BYTE_ORDER_MARK, format_csv_cell, format_json_line
from sitecrawler.images import queries
from sitecrawler.items import FAILURE_FIELDS, IMAGE_FIELDS, LINK_FIELDS, PAGE_FIELDS, Page
from sitecrawler.lists import list_queries
from sitecrawler.store import failures, pages
from sitecrawler.store.database import Database


def run(arguments: list[str]) -> None:
    parser = create_parser("export")
    parser.add_argument("what", choices=["pages", "images", "links", "failures"])
    parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl", help="default: jsonl")
    parser.add_argument("--markdown", action="store_true", help="add each page's main content as Markdown")
    add_filter_options(parser)
    options = parser.parse_args(arguments)
    if options.markdown and options.what != "pages":
        parser.error("--markdown applies only to pages")

    folder = load_data_folder(options)
    if options.list:
        check_list_name(folder, options.list)
    write = _write_csv if options.format == "csv" else _write_jsonl
    with Database(folder) as database, database.reading() as connection:
        match options.what:
            case "pages":
                stored = (page for _, page in pages.stream(connection, options.site, options.list))
                if options.markdown:
                    write([*PAGE_FIELDS, "markdown"], _add_markdown(stored))
                else:
                    write(PAGE_FIELDS, stored)
            case "images":
                write(IMAGE_FIELDS, queries.stream_images(connection, options.site, options.list))
            case "links":
                write(LINK_FIELDS, list_queries.stream_stored_rows(connection, options.site, options.list))
            case "failures":
                write(FAILURE_FIELDS, failures.stream(connection, options.site, options.list))


def _add_markdown(stored: Iterable[Page]) -> Iterator[object]:
    """Yield a record for each page, with its exported fields and `markdown`."""
    from sitecrawler.extract.markdown import page_to_markdown  # Its libraries take a while to import.

    for page in stored:
        yield SimpleNamespace(**{name: getattr(page, name) for name in PAGE_FIELDS}, markdown=page_to_markdown(page))


def _write_jsonl(field_names: list[str], records: Iterable[object]) -> None:
    for record in records:
        print(format_json_line({name: getattr(record, name) for name in field_names}))


def _write_csv(field_names: list[str], records: Iterable[object]) -> None:
    sys.stdout.write(BYTE_ORDER_MARK)
    writer = csv.writer(sys.stdout)
    writer.writerow(field_names)
    writer.writerows([format_csv_cell(getattr(record, name)) for name in field_names] for record in records)
