"""Writes and reads unified diffs of a page's text, and finds the words that differ within them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitecrawler.extract.lazy_regex import lazy_regex

# Aligning two sequences takes time and memory in proportion to the product of their lengths.
_MAX_ALIGNED_CELLS = 25_000_000
# A diff keeps this many characters of removed lines, and as many of added ones.
MAX_SIDE_LENGTH = 200_000
_MAX_CONTEXT_LENGTH = 200
_CUT_MARK = "\\ The rest of this diff is left out"
# A word is a number with its separators, a run of letters of a script with spaces, or any other single character.
_WORD = lazy_regex(r"\d+(?:[.,]\d+)*|[^\W\d\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff]+|.", re.DOTALL)


class Hunk(NamedTuple):
    """Holds the positions of a run of old elements, and those of the new ones that replace it."""

    old: range
    new: range


class DiffBlock(NamedTuple):
    """Holds one hunk of a unified diff: the removed and the added text, and the unchanged lines around them."""

    before: str
    removed: str
    added: str
    after: str


class Segment(NamedTuple):
    """Holds a stretch of text in which `old` has become `new`. They are equal if it is unchanged."""

    old: str
    new: str


def find_hunks(old: Sequence[str], new: Sequence[str], old_start: int = 0, new_start: int = 0) -> list[Hunk]:
    """Return where two sequences differ, with positions that count from `old_start` and `new_start`.

    Long ones are first split at an element that each has once. If there is none, all between their equal ends differs.
    """
    from rapidfuzz.distance import Indel  # Only a run that finds a changed page needs it.

    head, tail = count_equal_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_start, new_start = old_start + head, new_start + head
    if len(old) * len(new) <= _MAX_ALIGNED_CELLS:
        hunks, old_end, new_end = [], 0, 0
        for block in Indel.editops(old, new).as_matching_blocks():  # The last block is empty, and is at the ends.
            if (block.a, block.b) != (old_end, new_end):
                old_range = range(old_start + old_end, old_start + block.a)
                hunks.append(Hunk(old_range, range(new_start + new_end, new_start + block.b)))
            old_end, new_end = block.a + block.size, block.b + block.size
        return hunks
    old_counts, new_counts = Counter(old), Counter(new)
    if not (anchors := [index for index, each in enumerate(old) if old_counts[each] == new_counts[each] == 1]):
        return [Hunk(range(old_start, old_start + len(old)), range(new_start, new_start + len(new)))]
    old_cut = anchors[len(anchors) // 2]
    new_cut = new.index(old[old_cut])
    return [
        *find_hunks(old[:old_cut], new[:new_cut], old_start, new_start),
        *find_hunks(old[old_cut + 1 :], new[new_cut + 1 :], old_start + old_cut + 1, new_start + new_cut + 1),
    ]


def count_equal_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Return how many elements two sequences share at their start, and how many more at their end."""
    limit = min(len(old), len(new))
    head = next((index for index in range(limit) if old[index] != new[index]), limit)
    return head, next((index for index in range(limit - head) if old[-1 - index] != new[-1 - index]), limit - head)


def format_diff(old: Sequence[str], new: Sequence[str], hunks: Sequence[Hunk]) -> str:
    """Return the hunks as a unified diff without file names. Each has the short unchanged lines next to it."""
    output: list[str] = []
    room = {"-": MAX_SIDE_LENGTH, "+": MAX_SIDE_LENGTH}
    shown_through = 0
    for hunk in hunks:
        before = (
            _get_context(old, new, hunk.old.start - 1, hunk.new.start - 1) if hunk.old.start > shown_through else []
        )
        after = _get_context(old, new, hunk.old.stop, hunk.new.stop)
        shown_through = hunk.old.stop + len(after)
        old_span, new_span = (_format_span(side, len(before), len(after)) for side in hunk)
        output += [f"@@ -{old_span} +{new_span} @@", *before]
        for sign, lines, positions in (("-", old, hunk.old), ("+", new, hunk.new)):
            for position in positions:
                if room[sign] > 0:
                    output.append(sign + lines[position])
                room[sign] -= len(lines[position]) + 1
        output += after
        if min(room.values()) <= 0 and (hunk is not hunks[-1] or max(map(len, hunk)) > 1):
            return "\n".join([*output, _CUT_MARK])
    return "\n".join(output)


def read_diff(diff: str) -> Iterator[DiffBlock]:
    """Yield the hunks of a diff that `format_diff` has written."""
    for hunk in re.split(r"^@@ .*\n", diff, flags=re.MULTILINE)[1:]:
        lines = hunk.rstrip("\n").split("\n")
        removed, added = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "-+")
        before, after = (line[1:] if line.startswith(" ") else "" for line in (lines[0], lines[-1]))
        yield DiffBlock(before, removed, added, after)


def is_cut_short(diff: str) -> bool:
    return diff.endswith(f"\n{_CUT_MARK}")


def compare_words(old: str, new: str, limit: int = MAX_SIDE_LENGTH) -> list[Segment]:
    """Split two texts into what they share and what differs, by words, and in Chinese by characters.

    A single shared character between two differences joins them, which reads better. The texts are cut off `limit`
    characters after their first difference.
    """
    end = count_equal_ends(old, new)[0] + limit
    old_words, new_words = _WORD.findall(old[:end]), _WORD.findall(new[:end])
    segments: list[Segment] = []
    position = 0
    for hunk in find_hunks(old_words, new_words):
        shared = "".join(old_words[position : hunk.old.start])
        removed = "".join(old_words[hunk.old.start : hunk.old.stop])
        added = "".join(new_words[hunk.new.start : hunk.new.stop])
        if segments and len(shared) == 1 and len(segments[-1].old) < _MAX_CONTEXT_LENGTH:
            segments[-1] = Segment(segments[-1].old + shared + removed, segments[-1].new + shared + added)
        else:
            segments += [Segment(shared, shared), Segment(removed, added)]
        position = hunk.old.stop
    rest = "".join(old_words[position:])
    return [segment for segment in (*segments, Segment(rest, rest)) if any(segment)]


def _get_context(old: Sequence[str], new: Sequence[str], old_index: int, new_index: int) -> list[str]:
    is_inside = 0 <= old_index < len(old) and 0 <= new_index < len(new)
    is_shown = is_inside and old[old_index] == new[new_index] and len(old[old_index]) <= _MAX_CONTEXT_LENGTH
    return [f" {old[old_index]}"] if is_shown else []


def _format_span(positions: range, before: int, after: int) -> str:
    length = before + len(positions) + after
    return f"{positions.start - before + bool(length)},{length}"
