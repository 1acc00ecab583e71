"""Loosens a query that is a question, or that finds little, and records how.

Only plain words are changed. A phrase in quotes, an OR group, `title:`, an exclusion and a filter stay as they are.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.search.folding import fold
from sitecrawler.search.index import SearchIndex
from sitecrawler.search.query import SearchQuery, SortOrder, Term, TermGroup
from sitecrawler.search.questions import has_particle, is_question, is_stop_word, split_at_question_words
from sitecrawler.search.results import Relaxation
from sitecrawler.search.tokens import UNSPACED, estimate_word_count, is_unspaced

# A query of several words that finds fewer pages than this has found little.
ENOUGH_HITS = 3

_MAX_WORDS = 40
_MAX_CORRECTIONS = 6
_MAX_SPELLINGS = 40
_MIN_PREFIX_LENGTH = 3
# These are the shortest words in which one mistake, and two, are corrected.
_LENGTHS_FOR_EDITS = (4, 6)
_SCRIPT_RUN = lazy_regex(f"[{UNSPACED}]+|[^{UNSPACED}]+")
_WORD = re.compile(r"[^\W_]+")
_OUTER_PUNCTUATION = "?!,.;:()？！，。；：（）"


def relax_query(index: SearchIndex, query: SearchQuery, exact_total: int) -> tuple[SearchQuery, Relaxation] | None:
    """Return a looser query and how it differs, or None if `query`, which has `exact_total` hits, should stand."""
    return _Relaxer(index, query, exact_total).relax()


def get_plain_words(query: SearchQuery) -> list[str]:
    """Return the words of a query that may be relaxed."""
    return [group[0].text for group in query.required if _is_plain(group)]


def _is_plain(group: TermGroup) -> bool:
    return group == (Term(group[0].text),)


class _Relaxer:
    """Relaxes one query: it drops question words, segments Chinese, corrects unknown words, and asks for fewer."""

    def __init__(self, index: SearchIndex, query: SearchQuery, exact_total: int) -> None:
        self._index = index
        self._query = query
        self._exact_total = exact_total
        self._counts: dict[Term, int] = {}
        self._corrected: dict[str, str] = {}
        self._completed: list[str] = []
        self._ignored: list[str] = []
        self._split: dict[str, tuple[str, ...]] = {}

    def relax(self) -> tuple[SearchQuery, Relaxation] | None:
        words = get_plain_words(self._query)
        is_asking = is_question(words) and not self._count(Term(" ".join(words)))
        has_enough = self._exact_total >= (ENOUGH_HITS if sum(map(_count_keywords, words)) > 2 else 1)
        if not words or (has_enough and not is_asking) or (self._exact_total and self._query.order == SortOrder.NEWEST):
            return None
        if not (terms := self._choose_terms(words)):
            return None
        query = self._require((term,) for term in terms)
        is_partial = len(terms) > 1 and self._needs_partial_matches(query, terms, is_asking=is_asking)
        if is_partial:
            query = self._require(dict.fromkeys([self._pick_rarest(terms), tuple(terms)]))
        changes = self._corrected, tuple(self._completed), tuple(dict.fromkeys(self._ignored)), self._split, is_partial
        return (query, Relaxation(self._exact_total, *changes)) if any(changes) else None

    def _needs_partial_matches(self, query: SearchQuery, terms: Sequence[Term], *, is_asking: bool) -> bool:
        """Return whether to accept pages with only some of `terms`. A question's answer seldom has all its words."""
        if self._query.order == SortOrder.NEWEST:
            return not self._index.find(query, 0).total
        return is_asking or self._index.find(query, 0).total < (ENOUGH_HITS if len(terms) > 2 else 1)

    def _require(self, groups: Iterable[TermGroup]) -> SearchQuery:
        fixed = [group for group in self._query.required if not _is_plain(group)]
        return replace(self._query, required=(*fixed, *groups))

    def _pick_rarest(self, terms: Sequence[Term]) -> TermGroup:
        """Return the terms of which a page must have one, so that the commonest words alone do not make a hit."""
        self._count_all(terms)
        rarest = sorted(terms, key=self._count)[: max(2, len(terms) * 2 // 3)]
        return tuple(term for term in terms if term in rarest)

    def _choose_terms(self, words: Sequence[str]) -> list[Term]:
        """Return the terms to look for in place of `words`. Some page has each of them."""
        if not all(map(is_stop_word, words)):
            self._ignored += (word.strip(_OUTER_PUNCTUATION) for word in words if is_stop_word(word))
            words = [word for word in words if not is_stop_word(word)]
        self._ignored += words[_MAX_WORDS:]
        self._count_all(map(Term, words[:_MAX_WORDS]))
        terms: list[Term] = []
        for word in words[:_MAX_WORDS]:
            found = self._segment_chinese(word) if any(map(is_unspaced, word)) else self._repair(word)
            if not found or len(terms) + len(found) > _MAX_WORDS:
                self._split.pop(word, None)
                self._ignored.append(word)
            else:
                terms += found
        return list(dict.fromkeys(terms))

    def _segment_chinese(self, text: str) -> list[Term]:
        """Return the terms for a run with Chinese in it: its other words, and its likely pairs of characters."""
        parts, question_words = split_at_question_words(text[: 2 * _MAX_WORDS])
        self._ignored += question_words
        terms: list[Term] = []
        for run in (run for part in parts for run in _split_scripts(part) if _WORD.search(run)):
            terms += self._find_pairs(run) if is_unspaced(run) else self._repair(run)
        if longer := [term for term in terms if len(term.text) > 1]:
            self._ignored += (term.text for term in terms if term not in longer)
            terms = longer[:_MAX_WORDS]
        if terms and terms != [Term(text)]:
            words = tuple(word for run in _join_overlapping(terms, text) for word in self._guess_words(run))
            self._split[text] = words if words != (text,) else tuple(term.text for term in terms)
        return terms

    def _guess_words(self, run: str) -> list[str]:
        """Cut a run of Chinese at its rarest pairs into words of two or three characters, to show to the reader."""
        if len(run) < 4 or not is_unspaced(run):
            return [run]
        cut = min(range(2, len(run) - 1), key=lambda cut: self._count(Term(run[cut - 1 : cut + 1])))
        return [*self._guess_words(run[:cut]), *self._guess_words(run[cut:])]

    def _find_pairs(self, run: str) -> list[Term]:
        """Return the known pairs of characters in a run, without those that seem to span two words.

        Such a pair is much rarer than both its neighbours, or than one of them if it has a particle.
        """
        pairs = [Term(run[start : start + 2]) for start in range(max(len(run) - 1, 1))]
        counts = [0, *self._count_all(pairs), 0]
        kept, unused = [], list(run)
        for start, pair in enumerate(pairs):
            before, count, after = counts[start : start + 3]
            if count > (max(before, after) / 4 if has_particle(pair.text) else min(before, after) / 2):
                kept.append(pair)
                unused[start : start + 2] = " " * len(pair.text)
        self._ignored += "".join(unused).split()
        return kept

    def _repair(self, text: str) -> list[Term]:
        """Return a word if some page has it, or else what it may be the start, a misspelling or a compound of."""
        text = text.rstrip(_OUTER_PUNCTUATION)
        if self._count(Term(text)):
            return [Term(text)]
        *first_words, last_word = words = _WORD.findall(text)
        if not first_words and len(last_word) >= _MIN_PREFIX_LENGTH and self._count(Term(last_word, is_prefix=True)):
            self._completed.append(last_word)
            return [Term(last_word, is_prefix=True)]
        # A number that is nearly right is another project's, or another version's.
        if any(map(str.isdigit, text)) or len(words) > _MAX_CORRECTIONS:
            return []
        corrected = _WORD.sub(lambda word: self._correct(word[0]), text)
        if corrected != text and self._count(Term(corrected)):
            self._corrected[text] = corrected
            return [Term(corrected)]
        if not first_words:
            return []
        head, tail = Term(text[: text.rindex(last_word)].rstrip("._-/:")), Term(last_word, is_prefix=True)
        if len(first_words) > 1 and len(last_word) >= _MIN_PREFIX_LENGTH and all(self._count_all([head, tail])):
            self._completed.append(last_word)
            terms = [head, tail]
        else:
            terms = [term for word in words if not is_stop_word(word) for term in self._repair(word)]
        self._split[text] = tuple(term.text for term in terms)
        return terms

    def _correct(self, word: str) -> str:
        """Return the commonest of the nearest known words, or `word` itself if it is known or has none."""
        max_edits = sum(len(word) >= length for length in _LENGTHS_FOR_EDITS)
        if not max_edits or self._count(Term(word)):
            return word
        from rapidfuzz.distance import OSA

        edits = {other: OSA.distance(fold(word), other) for other in self._index.find_similar_words(fold(word))}
        nearest = sorted((other for other in edits if edits[other] <= max_edits), key=lambda other: edits[other])
        terms = [Term(other, is_exact=True) for other in nearest[:_MAX_SPELLINGS]]
        counts = zip(terms, self._count_all(terms), strict=True)
        known = [(edits[term.text], -count, term.text) for term, count in counts if count]
        return min(known)[2] if known else word

    def _count(self, term: Term) -> int:
        return self._count_all([term])[0]

    def _count_all(self, terms: Iterable[Term]) -> list[int]:
        """Return how many pages have each term. The index is asked about each only once."""
        terms = list(terms)
        if new := [term for term in dict.fromkeys(terms) if term not in self._counts]:
            self._counts.update(zip(new, self._index.count_pages(new)[1], strict=True))
        return [self._counts[term] for term in terms]


def _join_overlapping(terms: Iterable[Term], text: str) -> list[str]:
    """Return the terms' texts, with the pairs that overlap in `text` joined: 防火 and 火墙 give 防火墙."""
    runs: list[str] = []
    for term in terms:
        if runs and is_unspaced(term.text) and runs[-1][-1] == term.text[0] and runs[-1] + term.text[1:] in text:
            runs[-1] += term.text[1:]
        else:
            runs.append(term.text)
    return runs


def _count_keywords(text: str) -> float:
    """Return how many keywords were typed with no space between them. A name such as os.path.join is one."""
    return (
        1
        if text.isascii()
        else sum(estimate_word_count(run) if is_unspaced(run) else 1 for run in _split_scripts(text))
    )


def _split_scripts(text: str) -> list[str]:
    """Split text into its runs of Chinese and the runs between them."""
    return [text] if text.isascii() else _SCRIPT_RUN.findall(text)
