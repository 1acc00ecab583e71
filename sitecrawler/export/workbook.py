"""Writes rows as an XLSX workbook, in constant memory.

Each cell is written with the method for its type. XlsxWriter's own `write` would make a formula of crawled text.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from tempfile import TemporaryDirectory
from typing import IO, Any, Generic, NamedTuple, TypeVar

from w3lib.url import safe_url_string
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.formatting import cut_to_cell

Record = TypeVar("Record")

# These are Excel's limits for one sheet. The first row holds the headings.
MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_LINKS = 65_530
_MAX_URL_LENGTH = 2079
# Excel counts days from 1900, and takes that year for a leap year.
_FIRST_YEAR = 1901
# Excel keeps 15 digits, and would show the rest of a longer number as zeros.
_MAX_NUMBER = 10**15
_STYLES = {
    "money": {"num_format": "#,##0.00"},
    "day": {"num_format": "yyyy-mm-dd", "align": "left"},
    "time": {"num_format": "yyyy-mm-dd hh:mm", "align": "left"},
}
_HEADING_STYLE = {"bold": True, "bg_color": "#E8EEF4", "bottom": 1}
# XML cannot hold these characters, and the bidirectional controls would reorder a cell's text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Link(NamedTuple):
    """Holds a cell's text, and the URL that a click on it opens."""

    text: str
    url: str


class Money(NamedTuple):
    """Holds a number that is shown with thousands separators and two decimal places."""

    amount: float


Cell = str | int | float | date | Link | Money | None


@dataclass(frozen=True, slots=True)
class SheetColumn(Generic[Record]):
    """Describes one column of a workbook. Its width is in characters, of which a Chinese one takes two."""

    heading: str
    get_cell: Callable[[Record], Cell]
    width: int = 18


class WorkbookTooLargeError(SitecrawlerError):
    """Raised for more rows or columns than a sheet can hold, since leaving some out would lose them silently."""

    def __init__(self) -> None:
        super().__init__(
            f"A workbook holds up to {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. "
            "Export one site, list or range of days at a time, or use JSON Lines."
        )


def write_workbook(
    file: IO[bytes], name: str, columns: Sequence[SheetColumn[Record]], records: Iterable[Record]
) -> int:
    """Write one sheet with a row for each record, and return how many links are beyond MAX_LINKS and so are plain text.

    Nothing is written to `file` until all records are read. Raises WorkbookTooLargeError, and OSError for a full disk.
    """
    if len(columns) > MAX_COLUMNS:
        raise WorkbookTooLargeError
    with TemporaryDirectory(prefix="sitecrawler-") as folder:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = _Sheet(workbook, name, columns)
        try:
            for record in records:
                sheet.add_row(column.get_cell(record) for column in columns)
            sheet.add_filters()
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # It wraps the OSError.
    return max(sheet.link_count - MAX_LINKS, 0)


class _Sheet:
    """Adds rows to a sheet, below headings that stay in view."""

    def __init__(self, workbook: Any, name: str, columns: Sequence[SheetColumn[Any]]) -> None:
        self._sheet = workbook.add_worksheet(name)
        self._formats = {kind: workbook.add_format(style) for kind, style in _STYLES.items()}
        self._column_count = len(columns)
        self._row = 0
        self.link_count = 0
        heading_format = workbook.add_format(_HEADING_STYLE)
        # A fixed height keeps a row from growing to the many lines of a page's text.
        self._sheet.set_default_row(18)
        self._sheet.freeze_panes(1, 1)
        for index, column in enumerate(columns):
            self._sheet.set_column(index, index, column.width)
            self._sheet.write_string(0, index, _clean(column.heading), heading_format)

    def add_row(self, cells: Iterable[Cell]) -> None:
        if self._row == MAX_ROWS:
            raise WorkbookTooLargeError
        self._row += 1
        for index, cell in enumerate(cells):
            self._write(index, cell)

    def add_filters(self) -> None:
        self._sheet.autofilter(0, 0, self._row, self._column_count - 1)

    def _write(self, index: int, cell: Cell) -> None:
        match cell:
            case None | "":
                pass
            case Link():
                self._write_link(index, cell)
            case Money(amount):
                self._write_number(index, amount, self._formats["money"])
            case int() | float():
                self._write_number(index, cell, None)
            case date() if cell.year >= _FIRST_YEAR:
                kind = "time" if isinstance(cell, datetime) else "day"
                self._sheet.write_datetime(self._row, index, cell, self._formats[kind])
            case _:
                self._sheet.write_string(self._row, index, _clean(str(cell)))

    def _write_number(self, index: int, number: float, cell_format: Any) -> None:
        if abs(number) < _MAX_NUMBER:
            self._sheet.write_number(self._row, index, number, cell_format)
        else:
            self._write(index, str(number))

    def _write_link(self, index: int, link: Link) -> None:
        url = _get_target(link.url)
        self.link_count += bool(url)
        if url and self.link_count <= MAX_LINKS:
            self._sheet.write_url(self._row, index, url, string=_clean(link.text))
        else:
            self._write(index, link.text)


def _get_target(url: str) -> str | None:
    """Return `url` percent-encoded, or None if it does not lead to the web or Excel would refuse it."""
    try:
        target = safe_url_string(url)
    except ValueError:
        return None
    return target if target.startswith(("http://", "https://")) and len(target) <= _MAX_URL_LENGTH else None


def _clean(text: str) -> str:
    return cut_to_cell(_UNSAFE.sub(" ", text))
