"""Finds where a query's terms stand in any text, by the rules by which an index matches them."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise

from sitecrawler.search.folding import changes_length, fold, fold_character
from sitecrawler.search.query import Term
from sitecrawler.search.stemming import stem
from sitecrawler.search.tokens import UNSPACED, is_unspaced, split_words

Span = tuple[int, int]

# The terms of a query share this many matches in one text.
_MAX_MARKS = 20_000
# A letter or digit of a script that has spaces between its words.
_LETTER = rf"[^\W_{UNSPACED}]"
# That class takes milliseconds to compile, so this one stands in for it beside a word in Latin letters.
_LATIN_LETTER = "[0-9a-z\xdf-\xf6\xf8-\u024f]"
_STEM_ENDING = re.compile("(?<=.)(?:[eiy]|(?<=b)l)$")


class TermFinder:
    """Finds one term in folded text."""

    def __init__(self, term: Term, limit: int = _MAX_MARKS) -> None:
        self.term = term
        self._limit = limit
        # This remembers which of the texts that the pattern has matched are forms of the term.
        self._is_form: dict[str, bool] = {}
        words = split_words(fold(term.text))
        self._stems: list[str] = []
        pattern = ""
        for number, (gap, word) in enumerate(words):
            if number and is_unspaced(word) and is_unspaced(words[number - 1][1]):
                pattern += r"[\W_]++" if gap else " ?"
            elif number:
                pattern += r"[\W_]*+"
            pattern += re.escape(word) if is_unspaced(word) else self._build_word_pattern(word)
        self._pattern = re.compile(pattern or "(?!)")

    def find(self, folded: str) -> list[Span]:
        """Return the start and end of each place where the term stands, up to a limit."""
        spans: list[Span] = []
        position = 0
        while (match := self._pattern.search(folded, position)) and len(spans) < self._limit:
            if (is_form := self._is_form.get(match[0])) is None:
                is_form = self._is_form[match[0]] = list(map(stem, match.groups())) == self._stems
            if is_form:
                spans.append(match.span())
            position = match.end() if is_form else match.start() + 1
        return spans

    def _build_word_pattern(self, word: str) -> str:
        """Return the pattern of a word. It starts with plain text, which is many times quicker to look for."""
        is_stemmed = not (self.term.is_exact or self.term.is_prefix)
        start, letter = word, _LATIN_LETTER if word.isascii() else _LETTER
        if is_stemmed:
            self._stems.append(word_stem := stem(word))
            # The last letter of a stem may differ from the word's, as in "hoping" and "hope", or "copy" and "copi".
            start = _STEM_ENDING.sub("", word_stem)
            while not word.startswith(start):
                start = start[:-1]
        pattern = f"{re.escape(start)}(?<!{letter}.{{{len(start)}}})"
        if self.term.is_prefix:
            return f"{pattern}{letter}*+"
        return f"({pattern}{letter}*+)" if is_stemmed else f"{pattern}(?!{letter})"


class Highlighter:
    """Marks the terms of one query in any number of texts, such as a title or the text nodes of a stored copy."""

    def __init__(self, terms: Iterable[Term]) -> None:
        terms = tuple(terms)
        self.finders = [TermFinder(term, _MAX_MARKS // len(terms)) for term in terms]

    def find_marks(self, text: str) -> list[Span]:
        """Return the start and end of each match in `text`, in order. Matches that overlap are joined."""
        folded = fold(text)
        marks: list[Span] = []
        for start, end in sorted(span for finder in self.finders for span in finder.find(folded)):
            if marks and start < marks[-1][1]:
                marks[-1] = marks[-1][0], max(end, marks[-1][1])
            else:
                marks.append((start, end))
        return _unfold_spans(marks, text) if marks and changes_length(text) else marks

    def split(self, text: str) -> tuple[str, ...]:
        """Cut `text` into pieces, of which those at odd indexes are the matches."""
        bounds = [0, *(bound for mark in self.find_marks(text) for bound in mark), len(text)]
        return tuple(text[start:end] for start, end in pairwise(bounds))


def _unfold_spans(spans: list[Span], text: str) -> list[Span]:
    """Turn offsets into the folded text into offsets into `text`."""
    offsets = list(accumulate((len(fold_character(character)) for character in text), initial=0))
    return [(bisect_right(offsets, start) - 1, bisect_right(offsets, end) - 1) for start, end in spans]
