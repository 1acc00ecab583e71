"""Parses a request's query string. An empty parameter counts as missing, since forms submit empty fields."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import TypeVar
from urllib.parse import parse_qs

from flask import request

from sitecrawler.config import filters
from sitecrawler.i18n import N_
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder
from sitecrawler.search.query_parser import MAX_QUERY_LENGTH, MAX_TERMS, parse_query
from sitecrawler.store.fact_types import get_types_in_use
from sitecrawler.web.collection import get_database
from sitecrawler.web.language import _

Value = TypeVar("Value")

EXPECTED_VALUES = {
    "site": N_("a host name such as example.org"),
    "stored_site": N_("a site that has stored pages"),
    "list": N_("the name of a list that has been collected"),
    "day": N_("a date such as 2026-04-15"),
    "sort": N_("relevance or newest"),
    "number": N_("a whole number from 1 to {maximum:,}"),
    "url": N_("the address of a stored page"),
    "words": N_("at least one word that is not excluded"),
    "utf8": N_("text in UTF-8"),
    "switch": N_("0 or 1"),
}
_SORT_ORDERS = {"relevance": SortOrder.RELEVANCE, "newest": SortOrder.NEWEST}
_SWITCH_VALUES = {"0": False, "1": True}
_PAGER_NEIGHBOURS = 2


@dataclass(slots=True)
class BadParameterError(Exception):
    """Reports an invalid query parameter. The application answers it with a translated 400 error."""

    name: str
    # This is a key of EXPECTED_VALUES, whose message may show `maximum`.
    expected: str
    maximum: int = 0


@dataclass(frozen=True, slots=True)
class ResultPage:
    """Describes which page of a paginated result was requested. Page numbers start at 1."""

    number: int
    size: int
    max_number: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def get_last_number(self, total: int) -> int:
        """Return the number of the last page that can be requested when there are `total` results."""
        return min(max(ceil(total / self.size), 1), self.max_number)

    def get_nearby_numbers(self, total: int) -> range:
        """Return the page numbers around this one that the pager links to."""
        last = self.get_last_number(total)
        first = max(min(self.number - _PAGER_NEIGHBOURS, last - 2 * _PAGER_NEIGHBOURS), 1)
        return range(first, min(first + 2 * _PAGER_NEIGHBOURS, last) + 1)


def read_query(order: SortOrder | None = None) -> SearchQuery | None:
    """Return the request's search query with its filters, or None if its `q` parameter has no searchable word.

    With no `q`, the query lists the newest pages. `order` overrides the `sort` parameter. Raises BadParameterError,
    QueryTooLongError and FactFilterError.
    """
    order = order or _parse_parameter("sort", lambda text: _SORT_ORDERS[text], "sort")
    if text := read_text("q"):
        return parse_query(text, read_filters(), order or SortOrder.RELEVANCE, get_database().read(get_types_in_use))
    return SearchQuery(filters=read_filters(), order=SortOrder.NEWEST)


def describe_long_query() -> str:
    """Return the message for a QueryTooLongError in the request's language."""
    return _(
        "The query is too long. It may have up to {characters:,} characters and {words} words.",
        characters=MAX_QUERY_LENGTH,
        words=MAX_TERMS,
    )


def read_filters() -> SearchFilters:
    """Return the filters in the request's `site`, `list`, `since` and `until` parameters. Raises BadParameterError."""
    return SearchFilters(
        site=_parse_parameter("site", filters.parse_site, "site"),
        on_list=_parse_parameter("list", filters.parse_list_name, "list"),
        since=_parse_parameter("since", filters.parse_day, "day"),
        until=_parse_parameter("until", filters.parse_day, "day"),
    )


def read_paging(size: int, max_results: int = 10**9) -> ResultPage:
    """Return the number and offset of the page of `size` results that the `page` parameter asks for.

    Raises BadParameterError if it is no number, or lies beyond the first `max_results`.
    """
    max_number = max_results // size
    return ResultPage(read_number("page", default=1, maximum=max_number), size, max_number)


def read_number(name: str, *, default: int, maximum: int) -> int:
    """Return a query parameter as a whole number, or `default`. Raises BadParameterError unless from 1 to `maximum`."""
    number = _parse_parameter(name, filters.parse_count, "number", maximum) or default
    if number > maximum:
        raise BadParameterError(name, "number", maximum)
    return number


def read_switch(name: str, *, default: bool) -> bool:
    """Return whether a parameter is 1, or `default` if it is missing. Raises BadParameterError unless it is 0 or 1."""
    value = _parse_parameter(name, lambda text: _SWITCH_VALUES[text], "switch")
    return default if value is None else value


def read_text(name: str) -> str:
    """Return a parameter's text, or "" if it is missing. Raises BadParameterError if it is not UTF-8.

    `request.args` would hide that error: it turns the GBK from an old site's form into words such as %B7%C0.
    """
    raw = parse_qs(request.query_string.decode("latin-1"), encoding="latin-1").get(name, [""])[0]
    try:
        return raw.encode("latin-1").decode().strip()
    except UnicodeDecodeError:
        raise BadParameterError(name, "utf8") from None


def _parse_parameter(name: str, parse: Callable[[str], Value], expected: str, maximum: int = 0) -> Value | None:
    try:
        return parse(text) if (text := read_text(name)) else None
    except (ArgumentTypeError, KeyError):
        raise BadParameterError(name, expected, maximum) from None
