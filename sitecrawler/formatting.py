"""Printing that no crawled or typed text can turn into terminal commands."""

import json
import re
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width

from sitecrawler.credentials import redact_urls

# Control characters but newline, the ones that reorder text, and what a broken argument decodes to.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def sanitize(text: str) -> str:
    return _UNSAFE.sub(" ", text)


def sanitize_line(name: object) -> str:
    return sanitize(str(name)).replace("\n", " ")


def print_message(message: str) -> None:
    """Tell the user, on standard error: standard output is for results."""
    print(sanitize(redact_urls(message)), file=sys.stderr, flush=True)


def format_json_line(record: object) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(record, ensure_ascii=False))


def pluralize(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


# MERGED output.layout: Tables and labelled lines, aligned also where they hold Chinese.


def format_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    padded = ([cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def format_labelled(rows: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Each label once, before the first line of its entries."""
    return [
        f"  {'' if number else label:8} {line}"
        for label, entries in rows
        for number, line in enumerate(line for entry in entries for line in entry.splitlines())
    ]


def format_duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {int(seconds % 60)} s" if minutes else f"{seconds:.1f} s"


def format_size(count: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} bytes"


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


# MERGED output.spreadsheet: CSV cells that Excel shows as the text they are.


# Without it, Excel reads a CSV file in the system's legacy encoding.
BYTE_ORDER_MARK = "\ufeff"
# Excel spills a cell of over 32,767 UTF-16 units into the rows below, where it is no longer guarded.
LONGEST_CELL = 32_700
CUT_MARK = " [cut here; JSON Lines has the whole text]"


def format_csv_cell(value: object) -> str:
    if value is None:
        return ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    if text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")):
        text = f"'{text}"
    units = text[: LONGEST_CELL + 1].encode("utf-16-le")
    if len(units) > 2 * LONGEST_CELL:
        return units[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore") + CUT_MARK
    return text


# MERGED output.progress_line: Progress on standard error: one live line on a terminal, a plain line now and then
# elsewhere.


_ERASE_LINE = "\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self.is_live = sys.stderr.isatty()
        self.seconds_between = 0.25 if self.is_live else 10
        self._shown_at = time.monotonic()

    def show_if_due(self, line: str) -> None:
        if time.monotonic() - self._shown_at >= self.seconds_between:
            self._shown_at = time.monotonic()
            self.show(line)

    def show(self, line: str) -> None:
        if self.is_live:
            # The cursor waits at the start of the line, so that a log message overwrites it.
            width = shutil.get_terminal_size().columns - 1
            print(f"{line[:width]}{_ERASE_LINE}", end="\r", file=sys.stderr, flush=True)
        else:
            print_message(line)

    def erase(self) -> None:
        if self.is_live:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
