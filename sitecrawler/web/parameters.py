"""Reads the query string. An empty parameter is as good as none, since that is what a form sends."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import TypeVar
from urllib.parse import parse_qs

from flask import request

from sitecrawler.config import filters
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder, parse_query

Value = TypeVar("Value")

_SORTS = {"relevance": SortOrder.RELEVANCE, "newest": SortOrder.NEWEST}


@dataclass(slots=True)
class BadParameterError(Exception):
    name: str
    # A key of the languages' section "expected".
    expected: str
    most: int = 0


def typed_query() -> str:
    return _text("q")


def read_query(order: SortOrder | None = None) -> SearchQuery | None:
    """With nothing typed, it is for the newest pages. None if what is typed has no word to look for."""
    order = order or _read("sort", lambda text: _SORTS[text], "sort")
    if text := typed_query():
        return parse_query(text, read_filters(), order or SortOrder.RELEVANCE)
    return SearchQuery(
        filters=read_filters(), order=SortOrder.ARRIVAL if order is SortOrder.ARRIVAL else SortOrder.NEWEST
    )


def read_filters() -> SearchFilters:
    return SearchFilters(
        site=_read("site", filters.parse_site, "site"),
        on_list=_read("list", filters.parse_list_name, "list"),
        since=_read("since", filters.parse_day, "day"),
        until=_read("until", filters.parse_day, "day"),
    )


def read_number(name: str, *, default: int, most: int) -> int:
    number = _read(name, filters.parse_count, "number", most) or default
    if number > most:
        raise BadParameterError(name, "number", most)
    return number


def _read(name: str, parse: Callable[[str], Value], expected: str, most: int = 0) -> Value | None:
    try:
        return parse(text) if (text := _text(name)) else None
    except (ArgumentTypeError, KeyError):
        raise BadParameterError(name, expected, most) from None


def _text(name: str) -> str:
    """Not from `request.args`, where the GBK that an old site's form sends passes for words such as %B7%C0."""
    sent = parse_qs(request.query_string.decode("latin-1"), encoding="latin-1").get(name, [""])[0]
    try:
        return sent.encode("latin-1").decode().strip()
    except UnicodeDecodeError:
        raise BadParameterError(name, "utf8") from None


# MERGED web.paging: One page of many.


_NEIGHBOURS = 2


@dataclass(frozen=True, slots=True)
class ResultPage:
    number: int
    size: int
    most: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def last(self, total: int) -> int:
        return min(max(ceil(total / self.size), 1), self.most)

    def nearby(self, total: int) -> range:
        last = self.last(total)
        first = max(min(self.number - _NEIGHBOURS, last - 2 * _NEIGHBOURS), 1)
        return range(first, min(first + 2 * _NEIGHBOURS, last) + 1)


def read_paging(size: int, deepest: int = 10**9) -> ResultPage:
    most = deepest // size
    return ResultPage(read_number("page", default=1, most=most), size, most)
