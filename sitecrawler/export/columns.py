"""Lays out each kind of record as the columns of a workbook, with headings in the reader's language.

A workbook is for reading, so it leaves out bookkeeping such as a page's depth. JSON Lines and CSV have every value.
"""

from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import partial
from operator import attrgetter
from typing import Any

from sitecrawler.export.selection import ValueNames
from sitecrawler.export.workbook import Cell, Link, Money, SheetColumn
from sitecrawler.extract.changes.display import describe_changes
from sitecrawler.extract.facts.display import format_value, get_label
from sitecrawler.extract.facts.model import PROCUREMENT_TYPES, FactType, fits_type
from sitecrawler.i18n import Translator
from sitecrawler.items import Failure, Image, Page, StoredRow
from sitecrawler.store.changes import ChangeRecord
from sitecrawler.store.events import EventKind

_NARROW, _WIDE, _WIDEST = 12, 36, 64
_FACT_WIDTHS = {"kind": _NARROW, "currency": _NARROW, "buyer": _WIDE, "agent": _WIDE, "winners": _WIDE, "number": 26}
_DAY_LENGTH = len("2026-04-15")


def build_page_columns(
    names: ValueNames, fact_types: Mapping[str, FactType], translator: Translator
) -> list[SheetColumn[Page]]:
    """Return the columns of pages, with one for each field and fact. A typed field has one column, not two."""
    _ = translator.gettext
    facts: list[SheetColumn[Page]] = [
        SheetColumn(
            get_label(name, translator),
            partial(_get_fact_cell, name=name, fact_type=fact_types.get(name, FactType.TEXT), translator=translator),
            _FACT_WIDTHS.get(name, 18),
        )
        for name in names.facts
    ]
    # A field may share its name with a procurement fact without being that fact's source.
    untyped = [name for name in names.fields if name not in names.facts or name in PROCUREMENT_TYPES]
    return [
        SheetColumn(_("Title"), lambda page: Link(page.title or page.url, page.url), _WIDEST),
        _build_date_column(_("Published"), "published"),
        *facts,
        *(SheetColumn(name, partial(_get_field_cell, name=name), 24) for name in untyped),
        SheetColumn(_("List"), attrgetter("list")),
        SheetColumn(_("Site"), attrgetter("site"), 24),
        SheetColumn(_("URL"), attrgetter("url"), _WIDE),
        SheetColumn(_("Attachments"), lambda page: "\n".join(map(_get_file_name, page.files)), _WIDE),
        _build_time_column(_("First seen"), "first_seen"),
        _build_time_column(_("Last changed"), "changed_at"),
        _build_time_column(_("Withdrawn"), "withdrawn_at"),
        SheetColumn(_("Text"), attrgetter("text"), _WIDEST),
    ]


def build_change_columns(translator: Translator) -> list[SheetColumn[ChangeRecord]]:
    _ = translator.gettext
    kinds = {EventKind.CHANGED: _("Changed"), EventKind.WITHDRAWN: _("Withdrawn")}
    return [
        _build_url_column(translator),
        _build_time_column(_("Time"), "at"),
        SheetColumn(_("Event"), lambda record: kinds[record.kind], _NARROW),
        SheetColumn(_("Changes"), partial(_describe_changes, translator=translator), _WIDEST),
        SheetColumn(_("Changes to the text"), attrgetter("diff"), _WIDEST),
    ]


def build_link_columns(names: ValueNames, translator: Translator) -> list[SheetColumn[StoredRow]]:
    _ = translator.gettext
    return [
        SheetColumn(_("Title"), lambda row: Link(row.title or row.url, row.url), _WIDEST),
        _build_date_column(_("Published"), "published"),
        *(SheetColumn(name, partial(_get_field_cell, name=name), 24) for name in names.fields),
        SheetColumn(_("List"), attrgetter("list")),
        SheetColumn(_("URL"), attrgetter("url"), _WIDE),
        _build_time_column(_("First seen"), "first_seen"),
        SheetColumn(_("State"), attrgetter("state"), _NARROW),
        SheetColumn(_("Reason"), lambda row: translator.translate_message(row.reason or ""), _WIDE),
        SheetColumn(_("File"), attrgetter("path"), _WIDE),
    ]


def build_image_columns(translator: Translator) -> list[SheetColumn[Image]]:
    _ = translator.gettext
    return [
        _build_url_column(translator),
        SheetColumn(_("Format"), attrgetter("format"), _NARROW),
        SheetColumn(_("Width"), attrgetter("width"), _NARROW),
        SheetColumn(_("Height"), attrgetter("height"), _NARROW),
        SheetColumn(_("File"), attrgetter("path"), _WIDE),
        SheetColumn(_("Pages"), lambda image: "\n".join(image.pages), _WIDEST),
        SheetColumn(_("Similarity"), attrgetter("similarity"), _NARROW),
        SheetColumn(_("State"), lambda image: translator.pgettext("picture", "Gone") if image.gone else None, _NARROW),
        SheetColumn(_("Alt text"), attrgetter("alt"), _WIDE),
        SheetColumn(_("Caption"), attrgetter("caption"), _WIDEST),
    ]


def build_failure_columns(translator: Translator) -> list[SheetColumn[Failure]]:
    _ = translator.gettext
    return [
        _build_url_column(translator),
        SheetColumn(_("Reason"), lambda failure: translator.translate_message(failure.reason), _WIDEST),
        SheetColumn(_("HTTP status"), attrgetter("status"), _NARROW),
        SheetColumn(_("Linked from"), attrgetter("referrer"), _WIDEST),
    ]


def _build_url_column(translator: Translator) -> SheetColumn[Any]:
    return SheetColumn(translator.gettext("URL"), lambda record: Link(record.url, record.url), _WIDEST)


def _build_date_column(heading: str, attribute: str) -> SheetColumn[Any]:
    return _build_converting_column(heading, attribute, _parse_page_date)


def _build_time_column(heading: str, attribute: str) -> SheetColumn[Any]:
    """Return the column of one of the store's own times, which is shown in this machine's time zone."""
    return _build_converting_column(
        heading, attribute, lambda text: datetime.fromisoformat(text).astimezone().replace(tzinfo=None)
    )


def _build_converting_column(heading: str, attribute: str, convert: Callable[[str], Cell]) -> SheetColumn[Any]:
    return SheetColumn(heading, lambda record: convert(text) if (text := getattr(record, attribute)) else None)


def _parse_page_date(text: str) -> date:
    """Return a day, or the time on the page's own clock. A spreadsheet has no time zones."""
    return date.fromisoformat(text) if len(text) == _DAY_LENGTH else datetime.fromisoformat(text).replace(tzinfo=None)


def _get_field_cell(record: Page | StoredRow, name: str) -> Cell:
    return record.fields.get(name)


def _get_fact_cell(page: Page, name: str, fact_type: FactType, translator: Translator) -> Cell:
    """Return a fact as a cell of its type. Where a field did not fit its type, return the field's text."""
    match value := page.facts.get(name):
        case None:
            return page.fields.get(name)
        case int() | float():
            return Money(value) if fact_type is FactType.MONEY else value
        case str() if fact_type is FactType.DATE and fits_type(value, fact_type):
            return _parse_page_date(value)
    return format_value(name, value, translator)


def _get_file_name(file: Mapping[str, str]) -> str:
    return file.get("title") or file["path"].rpartition("/")[2]


def _describe_changes(record: ChangeRecord, translator: Translator) -> str:
    changes = describe_changes(record.changes, translator)
    return "\n".join(f"{change.label}: {change.old or '—'} → {change.new or '—'}" for change in changes)
