"""Tables and labelled lines, aligned also where they hold Chinese."""

from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width

from sitecrawler.items import Failure


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    padded = ([cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def labelled(rows: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Each label once, before the first line of its entries."""
    return [
        f"  {'' if number else label:8} {line}"
        for label, entries in rows
        for number, line in enumerate(line for entry in entries for line in entry.splitlines())
    ]


def failure_line(failure: Failure) -> str:
    return f"{failure.url[:200]}: {failure.reason}"


def duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {int(seconds % 60)} s" if minutes else f"{seconds:.1f} s"


def size_of(count: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} bytes"


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
