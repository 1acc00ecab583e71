"""Judges how nearly a title or a heading is what a query asks for, and whether it defines that name."""

import re
from dataclasses import dataclass

from sitecrawler.extract.markup.outline import TERM_LEVEL, Heading
from sitecrawler.search.folding import fold
from sitecrawler.search.highlighter import Highlighter
from sitecrawler.search.query import SearchQuery

_NUMBERING = re.compile(
    r"^(?:(?:chapter|appendix|part) \w+\.|第\s*\w{1,3}\s*[章节条]|(?:[a-z]\.)?[\d.]+\s|\w{1,2}、|（\w{1,2}）)\s*"
)
# A name may be followed by its arguments, its type or a description.
_AFTER_NAME = re.compile(r"\s*[(（]|\s+[-–—|]+\s|:\s|：")
_NOT_LETTERS = re.compile(r"[\W_]+")
# A heading names less surely if only its last part is the query, or if it has another form of the query's words.
_LAST_PART, _OTHER_FORM = 0.85, 0.7
# These are added for a defined term's anchor: `print` is the thing itself, and `traceback.Exception.print` is not.
_OWN_ANCHOR, _MEMBER_ANCHOR, _EACH_DOT = 2.4, 0.4, -0.15


@dataclass(frozen=True, slots=True)
class HeadingMatch:
    """Says how well a title or a heading matches."""

    # The numbers of the query's terms that it has.
    terms: frozenset[int] = frozenset()
    has_all: bool = False
    # The share of its letters that match.
    precision: float = 0
    # This is about 1 if it names just what the query does, and 0 if it names something else.
    naming: float = 0


class HeadingMatcher:
    """Matches titles and headings for one query. With `needs_each_term`, one term does not satisfy an OR group."""

    def __init__(self, query: SearchQuery, highlighter: Highlighter, *, needs_each_term: bool) -> None:
        terms = query.terms
        groups = [(term,) for term in terms] if needs_each_term else query.required
        self._groups = [frozenset(map(terms.index, group)) for group in groups]
        self._finders = highlighter.finders
        typed = [fold(term.text) for term in terms]
        self._typed_names = {" ".join(typed), "".join(typed), *typed}

    def match_title(self, title: str) -> HeadingMatch:
        return self._match(title, anchor=None)

    def match_heading(self, heading: Heading) -> HeadingMatch:
        return self._match(heading.title, fold(heading.fragment or "") if heading.level == TERM_LEVEL else None)

    def _match(self, heading: str, anchor: str | None) -> HeadingMatch:
        """Match a heading, which is a defined term if it has an `anchor`. Its number counts only if it is sought."""
        text = fold(heading)
        found = [(number, *span) for number, finder in enumerate(self._finders) for span in finder.find(text)]
        if not found:
            return HeadingMatch()
        first = min(start for _, start, _ in found)
        unmatched = list(text)
        for _, start, end in found:
            unmatched[start:end] = " " * (end - start)
        rest = "".join(unmatched)
        name_start = min(numbering.end(), first) if (numbering := _NUMBERING.match(text)) else 0
        name_end = after.start() if (after := _AFTER_NAME.search(text, name_start + 1)) else len(text)
        precision = 1 - _count_letters(rest[name_start:]) / max(_count_letters(text[name_start:]), 1)

        naming = 0.0
        if self._has_all({number for number, _, end in found if end <= name_end}):
            # A definition may start with the kind of thing that it defines, as in "class Path".
            if anchor is not None and text.count(" ", name_start, first) == 1:
                name_start = text.index(" ", name_start) + 1
            naming = self._rate_name(text, rest, name_start, name_end)
            if anchor is not None:
                naming = naming or _LAST_PART * self._rate_name(text, rest, text.rfind(".", 0, first) + 1, name_end)
                naming *= 1 + self._rate_anchor(anchor)
        terms = frozenset(number for number, _, _ in found)
        return HeadingMatch(terms, self._has_all(terms), precision, naming)

    def _rate_name(self, text: str, rest: str, start: int, end: int) -> float:
        """Return how surely `text[start:end]` is the query. `rest` is `text` with its matches blanked."""
        if _count_letters(rest[start:end]):
            return 0
        return 1 if text[start:end].strip() in self._typed_names else _OTHER_FORM

    def _rate_anchor(self, anchor: str) -> float:
        if anchor in self._typed_names:
            return _OWN_ANCHOR
        is_member = any(anchor.endswith(f".{name}") for name in self._typed_names)
        return max(_MEMBER_ANCHOR + _EACH_DOT * anchor.count("."), 2 * _EACH_DOT) if is_member else 0

    def _has_all(self, terms: set[int] | frozenset[int]) -> bool:
        return all(group & terms for group in self._groups)


def _count_letters(text: str) -> int:
    return len(_NOT_LETTERS.sub("", text))


def repeats_title(heading: Heading, title: str) -> bool:
    """Return whether a page's first heading is its title, which may also have the site's name."""
    return heading.level < TERM_LEVEL and _NOT_LETTERS.sub("", heading.title) in _NOT_LETTERS.sub("", title)
