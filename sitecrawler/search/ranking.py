"""Scores a page that a back end has found, and picks its best section, in the same way for both back ends.

An index ranks whole pages, so a long page that mentions each word somewhere can beat the one that has a section about
them. The score here adds up how well the page, its best section and its best passage match, and how nearly its title
or a heading is the query. Each part is from 0 to about 1 before it is weighted. benchmarks/relevance.py measures it.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sitecrawler.extract.markup.outline import Heading
from sitecrawler.search.folding import fold
from sitecrawler.search.headings import HeadingMatch, HeadingMatcher, repeats_title
from sitecrawler.search.highlighter import Highlighter, Span
from sitecrawler.search.indexed_page import FIELD_WEIGHTS, IndexedPage
from sitecrawler.search.passages import find_best_passage
from sitecrawler.search.query import SearchQuery

# The page's BM25 has the weight 1, and these are the weights of the other parts.
_SECTION = 0.7
_PASSAGE = 0.6
_AS_TYPED = 0.3
_TITLE_WORDS, _TITLE_HAS_ALL, _TITLE_NAMES = 1.1, 0.6, 2.0
_HEADING_WORDS, _HEADING_NAMES = 0.6, 1.0
# A list of links loses this share of all but its title's score.
_LINK_LIST_PENALTY = 0.5
# These are the links per word at which a text starts to be such a list, and fully is one.
_FEW_LINKS, _MANY_LINKS = 0.05, 0.12
# An index ignores the signs in --force, C++, __init__ and .bashrc. A page that lacks them loses this share.
_SIGN_PENALTY = 0.6
# These are BM25's usual parameters, and the lengths in characters that count as average.
_K1, _B = 1.2, 0.45
_PAGE_LENGTH, _SECTION_LENGTH = 6000, 1200
# A word of the title counts this often in each section, since a section need not repeat the page's subject.
_TITLE_IN_SECTION = 0.5
_NO_MATCH = HeadingMatch()


@dataclass(frozen=True, slots=True)
class SectionMatch:
    """Describes a section from `start` to `end` in a page's text. The one before the first heading has no `heading`."""

    heading: Heading | None
    start: int
    end: int
    match: HeadingMatch
    score: float = 0


@dataclass(frozen=True, slots=True)
class ScoredPage:
    """Holds a page's score, its best section, and where each of the query's terms stands in its text."""

    page: IndexedPage
    score: float
    section: SectionMatch
    spans: list[list[Span]]


class PageScorer:
    """Scores pages for one query. `page_count` and `counts` say how many pages there are, and have each term."""

    def __init__(self, query: SearchQuery, page_count: int, counts: Sequence[int], *, is_partial: bool) -> None:
        self.highlighter = Highlighter(query.terms)
        rarities = [math.log(1 + (max(page_count - count, 0) + 0.5) / (count + 0.5)) for count in counts]
        self.weights = [rarity / sum(rarities) for rarity in rarities]
        self._headings = HeadingMatcher(query, self.highlighter, needs_each_term=is_partial)
        self._typed = [fold(term.text) for term in query.terms]
        self._with_signs = {fold(term.text) for term in query.terms if term.has_signs}

    def score(self, page: IndexedPage) -> ScoredPage:
        text, title = fold(page.text), self._headings.match_title(page.title)
        spans = [self._find(number, text) for number in range(len(self._typed))]
        link_count, outline = page.read_outline()
        if outline and repeats_title(outline[0], page.title):
            del outline[0]
        section = self._find_best_section(outline, len(text), spans, title)

        not_as_typed = self._find_not_as_typed(fold(page.title), text)
        score = self._score_page(page, spans, title) + section.score + _AS_TYPED * (1 - sum(not_as_typed.values()))
        if len(spans) > 1:
            score += _PASSAGE * find_best_passage(spans, self.weights, 0, len(text))[0]
        score *= 1 - _LINK_LIST_PENALTY * _rate_as_link_list(link_count, text)
        score += _TITLE_WORDS * self._rate(title) + _TITLE_HAS_ALL * title.has_all + _TITLE_NAMES * title.naming
        score *= 1 - _SIGN_PENALTY * sum(weight for typed, weight in not_as_typed.items() if typed in self._with_signs)
        if title.has_all and section.match.naming <= title.naming:
            section = SectionMatch(None, 0, len(text), title)
        return ScoredPage(page, score, section, spans)

    def _find(self, number: int, text: str) -> list[Span]:
        """Return where a term stands in the folded text. If it stands there with its signs, only those places count."""
        finder, typed = self.highlighter.finders[number], self._typed[number]
        spans = [] if finder.term.in_title else finder.find(text)
        if typed not in self._with_signs:
            return spans
        return [
            (start, end) for start, end in spans if typed in text[max(end - len(typed), 0) : start + len(typed)]
        ] or spans

    def _score_page(self, page: IndexedPage, spans: list[list[Span]], title: HeadingMatch) -> float:
        """Return the page's BM25F as a share of the highest possible."""
        length_factor = _get_length_factor(len(page.text), _PAGE_LENGTH)
        frequencies = {
            number: len(found) / length_factor + FIELD_WEIGHTS["title"] * (number in title.terms)
            for number, found in enumerate(spans)
        }
        if missing := [number for number, frequency in frequencies.items() if not frequency]:
            for name in ("details", "outside_text"):
                other = fold(getattr(page, name))
                for number in missing:
                    frequencies[number] += FIELD_WEIGHTS[name] * min(
                        len(self.highlighter.finders[number].find(other)), 3
                    )
        return self._saturate(frequencies)

    def _find_best_section(
        self, outline: list[Heading], length: int, spans: list[list[Span]], title: HeadingMatch
    ) -> SectionMatch:
        starts = [0, *(heading.start for heading in outline), length]
        counts: dict[int, dict[int, int]] = defaultdict(dict)
        with_match_in_heading = set()
        for number, found in enumerate(spans):
            first = 0
            while first < len(found):
                position = bisect_right(starts, found[first][0]) - 1
                if position and found[first][0] - starts[position] < len(outline[position - 1].title):
                    with_match_in_heading.add(position)
                after = bisect_left(found, (starts[position + 1], 0), first + 1)
                counts[position][number], first = after - first, after

        best = SectionMatch(None, 0, length, _NO_MATCH)
        for position in sorted(counts):
            heading = outline[position - 1] if position else None
            match = (
                self._headings.match_heading(heading) if heading and position in with_match_in_heading else _NO_MATCH
            )
            start, end = starts[position : position + 2]
            if (score := self._score_section(counts[position], end - start, match, title)) > best.score:
                best = SectionMatch(heading, start, end, match, score)
        return best

    def _score_section(self, counts: dict[int, int], length: int, heading: HeadingMatch, title: HeadingMatch) -> float:
        length_factor = _get_length_factor(length, _SECTION_LENGTH)
        frequencies = {number: count / length_factor for number, count in counts.items()}
        for terms, weight in ((heading.terms, FIELD_WEIGHTS["headings"]), (title.terms, _TITLE_IN_SECTION)):
            for number in terms:
                frequencies[number] = frequencies.get(number, 0) + weight
        heading_score = _HEADING_WORDS * self._rate(heading) + _HEADING_NAMES * heading.naming if heading.terms else 0
        return _SECTION * self._saturate(frequencies) + heading_score

    def _find_not_as_typed(self, title: str, text: str) -> dict[str, float]:
        """Return the weight of each term that the folded texts lack with the ending and punctuation that it has."""
        weighted = zip(self._typed, self.weights, strict=True)
        return {typed: weight for typed, weight in weighted if typed not in title and typed not in text}

    def _rate(self, match: HeadingMatch) -> float:
        """Return how much of the query a heading has, and less if it has much else."""
        return sum(self.weights[number] for number in match.terms) * (1 + match.precision) / 2

    def _saturate(self, frequencies: dict[int, float]) -> float:
        return sum(self.weights[number] * frequency / (frequency + _K1) for number, frequency in frequencies.items())


def _rate_as_link_list(link_count: int, text: str) -> float:
    """Return 1 for an index or a table of contents, which names everything and explains nothing, and 0 for prose."""
    # A word takes about six bytes in English and in Chinese. A few links on a very short page do not make a list.
    words = len(text.encode(errors="replace")) / 6 + 50
    return min(max((link_count / words - _FEW_LINKS) / (_MANY_LINKS - _FEW_LINKS), 0), 1)


def _get_length_factor(length: int, usual_length: int) -> float:
    return 1 - _B + _B * length / usual_length
