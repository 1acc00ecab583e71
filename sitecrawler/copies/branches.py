"""Splits a family that is too large to hold in memory, as when a disclaimer is the longest line of every page."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import groupby
from zlib import crc32

from sitecrawler.copies.furniture import without_furniture

LARGEST_BRANCH = 2000
_LINES = 32
_BYTES_A_LINE = 4


def outline_of(text: str) -> bytes:
    """A hash of each of its longest lines, the longest first."""
    lines = nlargest(_LINES, filter(None, map(without_furniture, text.split("\n"))), key=len)
    return b"".join(crc32(line.encode()).to_bytes(_BYTES_A_LINE) for line in lines)


def branches(pages: Sequence[tuple[bytes, int]], lines: int = 1) -> Iterator[list[int]]:
    """Takes outlines with their pages' ids, sorted. Those of a branch share as few longest lines as keeps it small."""
    for _, group in groupby(pages, lambda page: page[0][: lines * _BYTES_A_LINE]):
        if len(branch := list(group)) > LARGEST_BRANCH and lines < _LINES:
            yield from branches(branch, lines + 1)
        else:
            yield [id_ for _, id_ in branch]
