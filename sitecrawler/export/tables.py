"""Describes each kind of export as a table, which any of the formats can write."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import IO, Any, Generic

from sqlalchemy import Connection

from sitecrawler.export import columns, selection
from sitecrawler.export.selection import ValueNames
from sitecrawler.export.workbook import Record, SheetColumn, write_workbook
from sitecrawler.i18n import N_, Translator
from sitecrawler.images.queries import stream_images
from sitecrawler.items import FAILURE_FIELDS, IMAGE_FIELDS, LINK_FIELDS, PAGE_FIELDS, Failure, Image, Page, StoredRow
from sitecrawler.lists.list_queries import stream_stored_rows
from sitecrawler.search.query import SearchFilters
from sitecrawler.store import failures
from sitecrawler.store.changes import CHANGE_FIELDS, ChangeRecord, stream_changes
from sitecrawler.store.fact_types import get_fact_types


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportTable(Generic[Record]):
    """Holds the functions that read an export's records and lay them out. Nothing is read until one is called."""

    sheet_name: str
    read_records: Callable[[], Iterable[Record]]
    # These give the values of JSON Lines and CSV, by name.
    getters: Mapping[str, Callable[[Record], Any]]
    build_columns: Callable[[Translator], list[SheetColumn[Record]]]
    find_names: Callable[[], ValueNames] = ValueNames

    def get_values(self, record: Record) -> dict[str, Any]:
        return {name: get_value(record) for name, get_value in self.getters.items()}

    def write_workbook(self, file: IO[bytes], translator: Translator) -> int:
        """Write the records as XLSX, and return how many of them have no link because Excel allows no more."""
        sheet_name = translator.gettext(self.sheet_name)
        return write_workbook(file, sheet_name, self.build_columns(translator), self.read_records())


def build_pages_table(
    connection: Connection, page_ids: Sequence[int], *, with_markdown: bool = False
) -> ExportTable[Page]:
    """Return the table of the pages with these ids, in the same order."""
    find_names = partial(selection.find_value_names, connection, page_ids)
    extras = {"markdown": _to_markdown} if with_markdown else {}

    def build_columns(translator: Translator) -> list[SheetColumn[Page]]:
        page_columns = columns.build_page_columns(find_names(), get_fact_types(connection), translator)
        return [*page_columns, *(SheetColumn(name.title(), get_cell) for name, get_cell in extras.items())]

    return ExportTable(
        sheet_name=N_("Pages"),
        read_records=partial(selection.read_pages, connection, page_ids),
        getters=_build_getters(PAGE_FIELDS) | extras,
        build_columns=build_columns,
        find_names=find_names,
    )


def build_links_table(connection: Connection, filters: SearchFilters) -> ExportTable[StoredRow]:
    read_rows = partial(stream_stored_rows, connection, filters.site, filters.on_list)

    def find_names() -> ValueNames:
        return ValueNames(fields=tuple(dict.fromkeys(name for row in read_rows() for name in row.fields)))

    return ExportTable(
        sheet_name=N_("Links"),
        read_records=read_rows,
        getters=_build_getters(LINK_FIELDS),
        build_columns=lambda translator: columns.build_link_columns(find_names(), translator),
        find_names=find_names,
    )


def build_changes_table(connection: Connection, filters: SearchFilters) -> ExportTable[ChangeRecord]:
    return ExportTable(
        sheet_name=N_("Changes"),
        read_records=partial(stream_changes, connection, filters.site, filters.on_list, filters.since),
        getters=_build_getters(CHANGE_FIELDS),
        build_columns=columns.build_change_columns,
    )


def build_images_table(connection: Connection, filters: SearchFilters, best_ids: set[int] | None) -> ExportTable[Image]:
    """Return the table of image URLs. `best_ids` limits it to the duplicates of these best copies."""
    return ExportTable(
        sheet_name=N_("Images"),
        read_records=partial(stream_images, connection, filters.site, filters.on_list, best_ids),
        getters=_build_getters(IMAGE_FIELDS),
        build_columns=columns.build_image_columns,
    )


def build_failures_table(connection: Connection, filters: SearchFilters) -> ExportTable[Failure]:
    return ExportTable(
        sheet_name=N_("Failures"),
        read_records=partial(failures.stream, connection, filters.site, filters.on_list),
        getters=_build_getters(FAILURE_FIELDS),
        build_columns=columns.build_failure_columns,
    )


def _build_getters(names: Iterable[str]) -> dict[str, Callable[[Any], Any]]:
    return {name: attrgetter(name) for name in names}


def _to_markdown(page: Page) -> str:
    from sitecrawler.extract.markup.markdown import page_to_markdown  # Its libraries take a while to import.

    return page_to_markdown(page)
