"""Tells the volatile tokens in a row's link, such as a time or a signature, from what identifies the row."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from sitecrawler.items import Row
from sitecrawler.lists.rows.row_urls import has_shared_link

# A URL without its origin: the path with any fragment, and the `name=value` pairs of the query.
StrippedUrl = tuple[str, frozenset[str]]

# A parameter looks like a token if it has one of these names, or a value as long as a timestamp.
_TOKEN_NAME = re.compile(r"_\w?|[prtv]|ts|rnd|pn|.*(?:time|stamp|rand|token|sign|nonce|cache|expire|page|from).*", re.I)
_MIN_TOKEN_LENGTH = 10


def strip_url(url: str, names: Container[str] = ()) -> StrippedUrl:
    """Return a URL without its origin, and without the parameters in `names`."""
    parts = urlsplit(url)
    fragment = "" if has_shared_link(url) else parts.fragment
    parameters = (parameter for parameter in parts.query.split("&") if parameter.partition("=")[0] not in names)
    return f"{parts.path}#{fragment}", frozenset(filter(None, parameters))


@lru_cache(maxsize=20_000)  # If all rows have one title, each page compares its links with all stored ones.
def strip_possible_tokens(url: str) -> StrippedUrl:
    """Return a URL without its origin, and without any parameter that looks like a token."""
    path, parameters = strip_url(url)
    return path, frozenset(each for each in parameters if not (_has_token_name(each) or _has_long_value(each)))


def find_differing_names(url: str, other_url: str) -> frozenset[str]:
    """Return the names of the parameters in which two URLs differ."""
    return frozenset(parameter.partition("=")[0] for parameter in strip_url(url)[1] ^ strip_url(other_url)[1])


class TokenJudge:
    """Decides whether parameters that look like tokens are volatile, by whether a page's `rows` need them to differ."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        self._titles_by_url: dict[frozenset[str], dict[StrippedUrl, set[str]]] = {}

    def are_volatile(self, url: str, names: frozenset[str]) -> bool:
        """Return True if `url` identifies its row without the parameters in `names`."""
        if names not in self._titles_by_url:
            self._titles_by_url[names] = self._group_titles(names)
        titles_by_url, (path, rest) = self._titles_by_url[names], strip_url(url, names)
        title_count = sum(map(len, titles_by_url.values()))
        # Most rows must have a URL of their own. All need not, since a pinned row may be there under two titles.
        if len(titles_by_url.get((path, rest), ())) > 1 or 2 * len(titles_by_url) <= title_count:
            return False
        if len(titles_by_url) > 1:
            return True
        # With no other such link to compare, the parameters themselves must leave little doubt.
        tokens = strip_url(url)[1] - rest
        has_identity_left = rest or re.search(r"\d", path) or any(map(_has_long_value, tokens))
        return bool(has_identity_left) and any(map(_TOKEN_NAME.fullmatch, names))

    def _group_titles(self, names: frozenset[str]) -> dict[StrippedUrl, set[str]]:
        """Return the titles of the rows that have any of these parameters, grouped by their URLs without them.

        If no row has one, as when a site has dropped them, all rows count.
        """
        having = [row for row in self._rows if strip_url(row.url, names) != strip_url(row.url)]
        titles = defaultdict(set)
        for row in having or self._rows:
            titles[strip_url(row.url, names)].add(row.title)
        return titles


def _has_token_name(parameter: str) -> bool:
    return bool(_TOKEN_NAME.fullmatch(parameter.partition("=")[0]))


def _has_long_value(parameter: str) -> bool:
    return len(parameter.partition("=")[2]) >= _MIN_TOKEN_LENGTH
