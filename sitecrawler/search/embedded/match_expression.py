"""Writes a query as an FTS5 expression. All typed text is quoted, so none of it can act as an operator."""

import math
import sqlite3
from collections.abc import Iterable
from itertools import product

from sitecrawler.search.embedded.vocabulary import find_forms
from sitecrawler.search.folding import drop_marks, fold, simplify
from sitecrawler.search.indexed_page import EXCLUDING_FIELDS
from sitecrawler.search.query import SearchQuery, Term, TermGroup
from sitecrawler.search.tokens import add_separators, is_unspaced, split_words

# A term of several words becomes a phrase for each combination of their forms.
_MAX_PHRASES = 48
# FTS5 needs much memory for each word of an expression. Past this many in such phrases, they are sought only as typed.
_MAX_WORDS = 300


def prepare_text(text: str) -> str:
    """Return `text` as it is given to FTS5, whether it is a page's or a query's."""
    text = drop_marks(text)
    separated = add_separators(text)
    return text if separated is text else simplify(separated)


class ExpressionBuilder:
    """Builds the expressions of one search, and looks each word's forms up in the index's vocabulary."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._phrases: dict[str, list[str]] = {}
        self._words_left = _MAX_WORDS

    def match_query(self, query: SearchQuery) -> str:
        required = self.match_all(query.required)
        if not query.excluded:
            return required
        return f"({required}) NOT ({self.match_excluded(query.excluded)})"

    def match_excluded(self, terms: Iterable[Term]) -> str:
        return f"{{{' '.join(EXCLUDING_FIELDS)}}}: ({self.match_any(terms)})"

    def match_all(self, groups: Iterable[TermGroup]) -> str:
        return " AND ".join(f"({self.match_any(group)})" for group in groups)

    def match_any(self, terms: Iterable[Term]) -> str:
        return " OR ".join(map(self.match_term, terms))

    def match_term(self, term: Term) -> str:
        if term.is_prefix:
            phrases = f"{_quote(term.text)} *"
        else:
            phrases = " OR ".join(map(_quote, [term.text] if term.is_exact else self._inflect(term.text)))
        return f"title: ({phrases})" if term.in_title else phrases

    def _inflect(self, text: str) -> list[str]:
        """Return `text`, and then each other way to write it with forms of its words. The last words vary first."""
        if text not in self._phrases:
            words = split_words(fold(text))
            cost = len(words) if len(words) > 1 else 0
            limit = min(_MAX_PHRASES, 1 + self._words_left // cost) if cost else _MAX_PHRASES
            choices: list[list[str]] = []
            for gap, word in reversed(words):
                forms = [word] if is_unspaced(word) else find_forms(self._database, word)
                choices.insert(0, [gap + form for form in forms[: limit // math.prod(map(len, choices))]])
            _, *others = map("".join, product(*choices))
            self._phrases[text] = [text, *others]
            self._words_left -= cost * len(others)
        return self._phrases[text]


def _quote(text: str) -> str:
    return '"' + prepare_text(text).replace('"', '""') + '"'
