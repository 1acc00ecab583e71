"""Implements `sitecrawler export`, which writes the store's records as JSON Lines, CSV or a workbook."""

import argparse
import csv
import sys
from typing import Any

from sitecrawler.commands import search_notes
from sitecrawler.commands.options import (
    add_date_options,
    add_filter_options,
    check_list_name,
    create_parser,
    describe_unknown_site,
    load_data_folder,
    load_settings,
)
from sitecrawler.commands.queries import parse_typed_query
from sitecrawler.exceptions import StorageError
from sitecrawler.export import selection, tables
from sitecrawler.export.tables import ExportTable
from sitecrawler.export.workbook import MAX_LINKS
from sitecrawler.formatting import BYTE_ORDER_MARK, format_csv_cell, format_json_line, pluralize, print_message
from sitecrawler.i18n import LANGUAGES, Translator, get_locale_language
from sitecrawler.search.backends import open_for_searching
from sitecrawler.search.pictures import PictureQuery
from sitecrawler.search.query import SearchFilters, SearchQuery
from sitecrawler.store.database import Database

# These options apply only to some kinds of record.
_KINDS_BY_OPTION = {
    "markdown": ["pages"],
    "query": ["pages", "images"],
    "until": ["pages"],
    "since": ["pages", "changes"],
}


def run(arguments: list[str]) -> None:
    parser = create_parser("export")
    parser.add_argument("what", choices=["pages", "changes", "images", "links", "failures"])
    parser.add_argument("--format", choices=["jsonl", "csv", "xlsx"], default="jsonl", help="default: jsonl")
    parser.add_argument("--language", choices=LANGUAGES, help="of a workbook's headings (default: the locale's)")
    parser.add_argument("--markdown", action="store_true", help="add each page's main content as Markdown")
    add_filter_options(parser)
    add_date_options(parser)
    parser.add_argument(
        "--query", help="only pages that match this query, which is never relaxed, or images by caption"
    )
    options = parser.parse_args(arguments)
    for name, kinds in _KINDS_BY_OPTION.items():
        if getattr(options, name) not in (None, False) and options.what not in kinds:
            parser.error(f"--{name} applies only to {' and '.join(kinds)}")
    if options.format == "xlsx" and sys.stdout.isatty():
        parser.error(f"a workbook cannot be shown in a terminal, so add: > {options.what}.xlsx")
    filters = SearchFilters(options.site, options.list, options.since, options.until)
    query, picture_query = None, None
    if options.query is not None and options.what == "images":
        picture_query = PictureQuery.parse(options.query)
    elif options.query is not None:
        query = parse_typed_query(options, options.query, filters)
    if options.query is not None and not (query or (picture_query and picture_query.required)):
        parser.error("--query needs at least one word that is not excluded")

    folder = load_data_folder(options)
    if options.list:
        check_list_name(folder, options.list)
    # Failures and images may well be on a host that has no stored page.
    if options.what not in ("failures", "images") and (note := describe_unknown_site(folder, options.site)):
        print_message(note)
    found_ids = _search(options, query) if query else None
    with Database(folder) as database, database.reading() as connection:
        table: ExportTable[Any]
        match options.what:
            case "pages":
                page_ids = selection.find_page_ids(connection, filters) if found_ids is None else found_ids
                table = tables.build_pages_table(connection, page_ids, with_markdown=options.markdown)
            case "changes":
                table = tables.build_changes_table(connection, filters)
            case "images":
                best_ids = picture_query.find_best_ids(connection) if picture_query else None
                table = tables.build_images_table(connection, filters, best_ids)
            case "links":
                table = tables.build_links_table(connection, filters)
            case "failures":
                table = tables.build_failures_table(connection, filters)
        match options.format:
            case "jsonl":
                _write_jsonl(table)
            case "csv":
                _write_csv(table)
            case "xlsx":
                _write_xlsx(table, Translator(options.language or get_locale_language()))


def _search(options: argparse.Namespace, query: SearchQuery) -> list[int]:
    """Return the ids of the pages that match. Raise StorageError if the index is out of sync, and would miss some."""
    index, folder = open_for_searching(load_settings(options), print_message), load_data_folder(options)
    if problem := search_notes.describe_stale_index(index, folder):
        raise StorageError(problem)
    if warning := search_notes.describe_pending_pages(folder):
        print_message(warning)
    return sorted(index.find_ids(query))


def _write_jsonl(table: ExportTable[Any]) -> None:
    for record in table.read_records():
        print(format_json_line(table.get_values(record)))


def _write_csv(table: ExportTable[Any]) -> None:
    """Write the values of JSON Lines, and after them a column for each field and fact, such as `facts.budget`."""
    names = table.find_names()
    parts = [*(("fields", name) for name in names.fields), *(("facts", name) for name in names.facts)]
    sys.stdout.write(BYTE_ORDER_MARK)
    writer = csv.writer(sys.stdout)
    writer.writerow([*table.getters, *(f"{key}.{name}" for key, name in parts)])
    for values in map(table.get_values, table.read_records()):
        writer.writerow(map(format_csv_cell, [*values.values(), *(values[key].get(name) for key, name in parts)]))


def _write_xlsx(table: ExportTable[Any], translator: Translator) -> None:
    if unlinked := table.write_workbook(sys.stdout.buffer, translator):
        print_message(
            f"Excel allows {MAX_LINKS:,} links in a sheet, so the last {pluralize(unlinked, 'row')} have none."
        )
