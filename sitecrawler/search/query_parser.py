"""Parses typed text into a search query. Only its length and a filter's value can be wrong."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from itertools import chain

from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.facts.model import PROCUREMENT_TYPES, FactType
from sitecrawler.search.fact_filters import FactFilter, parse_filter
from sitecrawler.search.folding import drop_marks
from sitecrawler.search.query import FilterGroup, SearchFilters, SearchQuery, SortOrder, Term, TermGroup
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
_OPERATORS = "<>＜＞≤≥《》"
# A name follows a space, punctuation or Chinese. One that is itself Chinese may be the end of a word, and then is none.
_BEFORE_NAME = rf"(?<![^\s|｜{_QUOTES}{_CHINESE_PUNCTUATION}])|(?<=[^ -~][,;])|(?<=[\u3400-\u9fff])(?=[a-z])"
# It is followed by a colon and a value. Before < or >, a space may stand after the colon, or in its place nothing.
_AFTER_NAME = rf"[:：](?=[^\s|｜])|[:：]\s+(?=[{_OPERATORS}])|(?=[<>＜＞≤≥])"
_FILTER = rf"""
    (?P<minus> (?:(?<!\S)|{_AFTER_PUNCTUATION}) {_MINUS} | {_BEFORE_NAME} ) (?P<name> NAMES ) (?:{_AFTER_NAME})
    (?: (?P<operator> [{_OPERATORS}=＝]+ ) \s* )?
    (?: [{_QUOTES}] (?P<phrase>[^{_QUOTES}]*) [{_QUOTES}]?
      | (?P<word> (?: (?! (?:(?<=[,;\u3400-\u9fff])(?=[a-z])) (?:NAMES) [:：] )
                      (?: [^\s|｜{_QUOTES}{_CHINESE_PUNCTUATION}] | (?<=\d)[，。](?=\d) ) )*
                  # A unit or a time of day belongs to the value, even after a space.
                  (?: (?<=\d) \s+ (?: [十百千]?[万亿]元? | 元 | thousand | [mb]illion | \d\d?[:：]\d\d[-+:\dz]* )
                      (?![^\s|｜{_CHINESE_PUNCTUATION}]) )? ) )
"""
_UNUSABLE = re.compile("[\x00-\x1f\ud800-\udfff]")
_PUNCTUATION = re.compile(f"[{_CHINESE_PUNCTUATION}]")


class QueryTooLongError(ConfigError):
    """Raised for a query with more than MAX_QUERY_LENGTH characters, or more than MAX_TERMS words."""

    def __init__(self) -> None:
        super().__init__(
            f"The query is too long. It may have up to {MAX_QUERY_LENGTH:,} characters and {MAX_TERMS} words."
        )


def parse_query(
    text: str,
    filters: SearchFilters,
    order: SortOrder = SortOrder.RELEVANCE,
    fact_types: Mapping[str, FactType] = PROCUREMENT_TYPES,
) -> SearchQuery | None:
    """Parse words, "exact phrases", OR, title:, -exclusions and filters on the facts in `fact_types` into a query.

    Return None if it requires no word and has no such filter. With no word to rank by, the newest pages come first.
    Raise QueryTooLongError or FactFilterError, since a query that lost a part would silently find other pages. A date
    such as +7d is fixed at this moment, so keep the text and not the query for later use.
    """
    if len(text) > MAX_QUERY_LENGTH:
        raise QueryTooLongError
    groups: list[list[Term | FactFilter]] = []
    excluded: list[Term | FactFilter] = []
    # This is the list that an OR would continue.
    last: list[Term | FactFilter] | None = None
    follows_or = False
    for token, parts in _read_tokens(_UNUSABLE.sub(" ", text), fact_types):
        either = token.groupdict().get("either")
        if either and (last is not None or either != "OR"):
            follows_or = last is not None
        elif parts:
            if token["minus"] or (follows_or and last is excluded):
                last = excluded
                excluded += parts
            else:
                if follows_or and last is not None:
                    last.append(parts.pop(0))
                groups += ([part] for part in parts)
                last = groups[-1]
            follows_or = False
    required = list(dict.fromkeys(tuple(dict.fromkeys(group)) for group in groups))
    excluded = list(dict.fromkeys(excluded))
    if sum(map(_count_words, chain(*required, excluded))) > MAX_TERMS:
        raise QueryTooLongError
    words = tuple(terms for group in required if (terms := _get_terms(group)) == group)
    query = SearchQuery(
        words,
        _get_terms(tuple(excluded)),
        filters,
        order if words else SortOrder.NEWEST,
        required_facts=tuple(group for group in required if group not in words),
        excluded_facts=tuple(part for part in excluded if isinstance(part, FactFilter)),
    )
    return query if query.needs_index else None


def may_have_filters(text: str) -> bool:
    """Return False if `text` parses the same whichever names are facts, so that they need not be looked up."""
    return any(sign in text for sign in f":：{_OPERATORS}")


def _get_terms(group: FilterGroup) -> TermGroup:
    return tuple(part for part in group if isinstance(part, Term))


def _count_words(part: Term | FactFilter) -> float:
    return max(estimate_word_count(part.text), 1) if isinstance(part, Term) else 1


def _read_tokens(
    text: str, fact_types: Mapping[str, FactType]
) -> Iterator[tuple[re.Match[str], list[Term | FactFilter]]]:
    """Yield each token of `text` with its terms or its filter. A filter may start inside a word, but not a phrase."""
    pattern = _compile_filter(tuple(fact_types)) if fact_types and may_have_filters(text) else None
    position, now = 0, datetime.now().astimezone()
    while token := _TOKEN.search(text, position):
        found = pattern.search(text, position) if pattern else None
        if found and found.start() <= token.start():
            token = found
            yield token, [_read_filter(token, fact_types, now)]
        else:
            if found and token["word"] and token.start("word") < found.start() < token.end():
                token = _TOKEN.match(text, token.start(), found.start()) or token
            yield token, [*_read_terms(token)]
        position = token.end()


@lru_cache(maxsize=8)
def _compile_filter(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(_FILTER.replace("NAMES", "|".join(map(_match_name, names))), re.VERBOSE | re.IGNORECASE)


def _match_name(name: str) -> str:
    """Return a pattern for a fact's name, in which a letter may also have its full-width form."""
    return "".join(
        f"[{re.escape(char)}{chr(ord(char) + 0xFEE0)}]" if " " < char <= "~" else re.escape(char) for char in name
    )


def _read_filter(token: re.Match[str], fact_types: Mapping[str, FactType], now: datetime) -> FactFilter:
    name = token["name"]
    if name not in fact_types:
        name = next(known for known in fact_types if re.fullmatch(_match_name(known), name, re.IGNORECASE))
    value = token["word"].rstrip(",;") if token["phrase"] is None else f'"{token["phrase"]}"'
    return parse_filter(name, fact_types[name], token["operator"] or "", value, now)


def _read_terms(token: re.Match[str]) -> list[Term]:
    """Return the terms of one phrase, or of one run of text, which Chinese punctuation may part into several."""
    is_exact = token["phrase"] is not None
    if is_exact:
        texts = [token["phrase"]]
    else:
        parts = _PUNCTUATION.split(drop_marks(token["word"] or token["either"]))
        texts = [text.rstrip(",;") for part in parts for text in split_at_chinese_breaks(part)]
    return [Term(text, is_exact, in_title=bool(token["title"])) for text in texts if has_words(text)]
