"""The language of SQLite's FTS5, in which nothing typed may act as an operator."""

from collections.abc import Iterable

from sitecrawler.search.tokens import mark

# SQLite takes symbols and emoji that are newer than its tables for letters.
_SYMBOLS = "".join(each for each in map(chr, (*range(0x2060, 0x2C00), *range(0x1F000, 0x1FB00))) if not each.isalnum())
TOKENIZER = f"tokenize = 'porter unicode61 remove_diacritics 2 separators {_SYMBOLS}'"


def all_of(terms: Iterable[str]) -> str:
    return " ".join(map(_phrase, terms))


def any_of(terms: Iterable[str]) -> str:
    return " OR ".join(map(_phrase, terms))


def _phrase(term: str) -> str:
    return '"' + mark(term).replace('"', '""') + '"'
