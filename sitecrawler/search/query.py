"""Defines a search query, and parses one from typed text. There are no syntax errors: only its length is limited."""

import re
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

from sitecrawler.exceptions import ConfigError
from sitecrawler.search.tokens import estimate_word_count, has_words, split_at_chinese_breaks

MAX_QUERY_LENGTH = 1000
# Each term becomes several clauses, and a search server allows 1,024. Each word of a phrase counts, as it is as slow.
MAX_TERMS = 128

_QUOTES = '"“”＂'
_CHINESE_PUNCTUATION = "，、；。"
_MINUS = "[-－−]"
# Chinese has no space after its punctuation, so an exclusion may follow that directly.
_AFTER_PUNCTUATION = f"(?:(?<=[{_CHINESE_PUNCTUATION}])|(?<=[^ -~][,;]))"
_TOKEN = re.compile(
    rf"""
    (?P<either> [|｜] | (?<![^\s{_QUOTES}]) OR (?![^\s{_QUOTES}]) )
    | (?P<minus> (?:(?<!\S)|{_AFTER_PUNCTUATION}) {_MINUS} (?!{_MINUS}) )?
      (?P<title> (?i:title)[:：] (?=[^\s|｜]) )?
      (?: [{_QUOTES}] (?P<phrase>[^{_QUOTES}]*) [{_QUOTES}]?
        | (?P<word> [^\s|｜{_QUOTES}] (?: (?!{_AFTER_PUNCTUATION}{_MINUS}) [^\s|｜{_QUOTES}] )* ) )
    """,
    re.VERBOSE,
)
_UNUSABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
_PUNCTUATION = re.compile(f"[{_CHINESE_PUNCTUATION}]")


class QueryTooLongError(ConfigError):
    """Raised for a query with more than MAX_QUERY_LENGTH characters, or more than MAX_TERMS words."""

    def __init__(self) -> None:
        super().__init__(
            f"The query is too long. It may have up to {MAX_QUERY_LENGTH:,} characters and {MAX_TERMS} words."
        )


@dataclass(frozen=True, slots=True)
class Term:
    """Holds one or more words that must stand together, in this order. Case, accents and punctuation do not count."""

    text: str
    # The words must be as written. Otherwise any form with the same English stem will do.
    is_exact: bool = False
    in_title: bool = False
    # The text is the start of one word, as written. Only a relaxed query has such a term.
    is_prefix: bool = False

    @property
    def has_signs(self) -> bool:
        """Return whether the text has punctuation that is part of a name, as in --force, C++, __init__ and .bashrc."""
        return self.text.startswith(tuple("-_.$@#\\")) or self.text.endswith(tuple("+#_"))

    def __str__(self) -> str:
        """Return the term as it would be typed."""
        return ("title:" if self.in_title else "") + (f'"{self.text}"' if self.is_exact else self.text)


# A page must have at least one term of a group.
TermGroup = tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class SearchFilters:
    """Restricts a search to a site, a list, or a range of days that includes both `since` and `until`."""

    site: str | None = None
    on_list: str | None = None
    since: str | None = None
    until: str | None = None


class SortOrder(StrEnum):
    """Enumerates the orders of hits: best match first, or latest publication first."""

    RELEVANCE = "relevance"
    NEWEST = "newest"


@dataclass(frozen=True, slots=True)
class SearchQuery:
    """Describes a search for pages with a term of each `required` group and no `excluded` term.

    An empty query matches all pages.
    """

    required: tuple[TermGroup, ...] = ()
    excluded: tuple[Term, ...] = ()
    filters: SearchFilters = SearchFilters()
    order: SortOrder = SortOrder.RELEVANCE
    # Only the pages with these ids can match, so an empty set matches nothing. A search server takes up to 65,536.
    page_ids: frozenset[int] | None = None
    # Only the pages up to this id can match. Ids rise in the order in which pages are first stored.
    max_page_id: int | None = None

    @property
    def terms(self) -> tuple[Term, ...]:
        """Return each term of the required groups once."""
        return tuple(dict.fromkeys(term for group in self.required for term in group))


def parse_query(text: str, filters: SearchFilters, order: SortOrder = SortOrder.RELEVANCE) -> SearchQuery | None:
    """Parse words, "exact phrases", OR, title: and -exclusions into a query. Return None if it requires no word.

    Raise QueryTooLongError, since a query that was cut short would silently find other pages.
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise QueryTooLongError
    groups: list[list[Term]] = []
    excluded: list[Term] = []
    # This is the list that an OR would continue.
    last: list[Term] | None = None
    follows_or = False
    for token in _TOKEN.finditer(_UNUSABLE.sub(" ", text)):
        if token["either"] and (last is not None or token["either"] != "OR"):
            follows_or = last is not None
        elif terms := _read_terms(token):
            if token["minus"] or (follows_or and last is excluded):
                last = excluded
                excluded += terms
            else:
                if follows_or and last is not None:
                    last.append(terms.pop(0))
                groups += ([term] for term in terms)
                last = groups[-1]
            follows_or = False
    required = tuple(dict.fromkeys(tuple(dict.fromkeys(group)) for group in groups))
    query = SearchQuery(required, tuple(dict.fromkeys(excluded)), filters, order)
    if sum(max(estimate_word_count(term.text), 1) for term in (*chain(*required), *query.excluded)) > MAX_TERMS:
        raise QueryTooLongError
    return query if required else None


def _read_terms(token: re.Match[str]) -> list[Term]:
    """Return the terms of one phrase, or of one run of text, which Chinese punctuation may part into several."""
    is_exact = token["phrase"] is not None
    if is_exact:
        texts = [token["phrase"]]
    else:
        parts = _PUNCTUATION.split(token["word"] or token["either"])
        texts = [text.rstrip(",;") for part in parts for text in split_at_chinese_breaks(part)]
    return [Term(text, is_exact, in_title=bool(token["title"])) for text in texts if has_words(text)]
