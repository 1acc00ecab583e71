"""Reads the query string. An empty parameter is as good as none, since that is what a form sends."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import parse_qs

from flask import request

from sitecrawler.config import filters
from sitecrawler.search.query import Filters, Order, Query, parse_query

Value = TypeVar("Value")

_SORTS = {"relevance": Order.RELEVANCE, "newest": Order.NEWEST}


@dataclass(slots=True)
class BadParameterError(Exception):
    name: str
    # A key of the languages' section "expected".
    expected: str
    most: int = 0


def typed_query() -> str:
    return _text("q")


def read_query(order: Order | None = None) -> Query | None:
    """With nothing typed, it is for the newest pages. None if what is typed has no word to look for."""
    order = order or _read("sort", lambda text: _SORTS[text], "sort")
    if text := typed_query():
        return parse_query(text, read_filters(), order or Order.RELEVANCE)
    return Query(filters=read_filters(), order=Order.ARRIVAL if order is Order.ARRIVAL else Order.NEWEST)


def read_filters() -> Filters:
    return Filters(
        site=_read("site", filters.site_name, "site"),
        on_list=_read("list", filters.list_name, "list"),
        since=_read("since", filters.day, "day"),
        until=_read("until", filters.day, "day"),
    )


def read_number(name: str, *, default: int, most: int) -> int:
    number = _read(name, filters.count, "number", most) or default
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
