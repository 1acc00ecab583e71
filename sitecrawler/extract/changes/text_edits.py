"""Finds the lines that a site has edited between two versions of a page, apart from counters, clocks and the like."""

from collections.abc import Iterator, Sequence

from sitecrawler.extract.changes import volatile
from sitecrawler.extract.changes.diff import Hunk, count_equal_ends, find_hunks, format_diff
from sitecrawler.extract.changes.link_lines import find_suggested_links
from sitecrawler.extract.changes.volatile import TimedText
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import remove_spaces
from sitecrawler.items import Page

_NOT_WORD = lazy_regex(r"[\W_]+")
# Looking for each of more lines than this on the other version would take too long.
_MAX_SOUGHT_LINES = 2000
# Searching more text than this for counters and clocks would hold up the store's other writers.
MAX_SEARCHED_LENGTH = 100_000
_MIN_SIMILARITY = 60
_COMPARED_LENGTH = 2000


def diff_texts(old: Page, new: Page, all_words: tuple[str, str] | None = None) -> str:
    """Return a diff of the main texts, or "". With `all_words`, what each version shows elsewhere is left out."""
    if old.text == new.text:
        return ""
    old_lines, new_lines = (page.text.split("\n") if page.text else [] for page in (old, new))
    links = find_suggested_links(old_lines, old.markup), find_suggested_links(new_lines, new.markup)
    hunks = list(find_edits(old, new, old_lines, new_lines, links))
    if all_words:
        hunks = list(_confirm_edits(old_lines, new_lines, hunks, *all_words))
    return format_diff(old_lines, new_lines, hunks)


def find_edits(
    old: Page,
    new: Page,
    old_lines: Sequence[str],
    new_lines: Sequence[str],
    ignored: tuple[set[int], set[int]] | None = None,
) -> Iterator[Hunk]:
    """Yield where two texts differ in more than what is volatile, and than the lines at the `ignored` positions."""
    head, tail = count_equal_ends(old_lines, new_lines)
    # A line that is ignored in only one version, as when text is added below it, is no change either.
    skipped = {
        lines[index] for lines, each in zip((old_lines, new_lines), ignored or (), strict=False) for index in each
    }
    old_stable = _find_stable_lines(old_lines, new_lines, range(head, len(old_lines) - tail), skipped)
    new_stable = _find_stable_lines(new_lines, old_lines, range(head, len(new_lines) - tail), skipped)
    old_positions, new_positions = list(old_stable), list(new_stable)
    old_keys, new_keys = ([remove_spaces(text) for text in stable.values()] for stable in (old_stable, new_stable))
    for hunk in find_hunks(old_keys, new_keys):
        removed, added = old_positions[hunk.old.start : hunk.old.stop], new_positions[hunk.new.start : hunk.new.stop]
        if "".join(old_keys[index] for index in hunk.old) == "".join(new_keys[index] for index in hunk.new):
            continue
        if len(removed) != len(added) or any(
            _is_edited(old, new, old_stable[before], new_stable[after], old_lines[before - 1] if before else "")
            for before, after in zip(removed, added, strict=True)
        ):
            yield Hunk(_span(old_positions, hunk.old, head), _span(new_positions, hunk.new, head))


def differs(old: Page, new: Page, before: str, after: str, label: str = "") -> bool:
    """Return True if a text of the old version and its counterpart differ in more than spaces, counts or a clock."""
    if remove_spaces(before) == remove_spaces(after) or volatile.is_counter_tick(before, after, old, new):
        return False
    return not volatile.is_clock_tick(TimedText(before, old.fetched_at), TimedText(after, new.fetched_at), label)


def is_similar(old: str, new: str) -> bool:
    return measure_similarity(old[:_COMPARED_LENGTH], new[:_COMPARED_LENGTH]) >= _MIN_SIMILARITY


def measure_similarity(old: str, new: str) -> float:
    from rapidfuzz.fuzz import ratio  # Only a run that finds a changed page needs it.

    return ratio(old, new)


def to_letters(text: str) -> str:
    """Return the letters and digits of a text's stable parts in lower case, which any extractor reads alike."""
    if len(text) <= MAX_SEARCHED_LENGTH:
        text = "".join(volatile.remove_volatile_lines(text.split("\n")))
    return _NOT_WORD.sub("", text).casefold()


def _is_edited(old: Page, new: Page, before: str, after: str, previous_line: str) -> bool:
    """Return True if a line of the text differs in more than what `differs` ignores, and than a bare view count."""
    is_tick = volatile.is_unlabelled_counter_tick(before, after, previous_line)
    return not is_tick and differs(old, new, before, after, previous_line)


def _find_stable_lines(lines: Sequence[str], others: Sequence[str], span: range, skipped: set[str]) -> dict[int, str]:
    """Return by position what is stable of the lines in `span`.

    In a long text, only the lines that `others` lacks are searched for what is volatile, unless they are too many.
    """
    start = max(span.start - 1, 0)
    while start and "\t" in lines[start - 1]:  # A table's heading says which of its columns are counters.
        start -= 1
    searched: Sequence[int] = range(start, span.stop)
    if sum(len(lines[index]) for index in searched) > MAX_SEARCHED_LENGTH:
        shared = set(others)
        searched = [index for index in span if lines[index] not in shared]
        searched = searched if sum(len(lines[index]) for index in searched) <= MAX_SEARCHED_LENGTH else []
    stable = dict(zip(searched, volatile.remove_volatile_lines([lines[index] for index in searched]), strict=True))
    texts = {index: stable.get(index, lines[index]) for index in span if lines[index] not in skipped}
    return {index: text for index, text in texts.items() if text.strip()}


def _span(positions: Sequence[int], chosen: range, default: int) -> range:
    """Return the range from the first chosen position to the last, or else the empty one at which they would be."""
    if chosen:
        return range(positions[chosen[0]], positions[chosen[-1]] + 1)
    start = positions[chosen.start - 1] + 1 if chosen.start else default
    return range(start, start)


def _confirm_edits(
    old_lines: Sequence[str], new_lines: Sequence[str], hunks: Sequence[Hunk], old_words: str, new_words: str
) -> Iterator[Hunk]:
    """Yield the parts of the hunks whose words the other version has nowhere.

    A line that is only missing does not count, since the new config may leave it out or not read on to its page.
    """
    if sum(len(hunk.old) + len(hunk.new) for hunk in hunks) > _MAX_SOUGHT_LINES:
        return
    for hunk in hunks:
        removed = [index for index in hunk.old if _is_missing(old_lines[index], new_words)]
        added = [index for index in hunk.new if _is_missing(new_lines[index], old_words)]
        # A line that has only been extended is still on the page.
        removed = removed or [
            index for index in hunk.old if any(is_similar(old_lines[index], new_lines[other]) for other in added[:3])
        ]
        if added:
            old_range = range(removed[0], removed[-1] + 1) if removed else range(hunk.old.stop, hunk.old.stop)
            yield Hunk(old_range, range(added[0], added[-1] + 1))


def _is_missing(line: str, words: str) -> bool:
    return any(to_letters(cell) not in words for cell in line.split("\t"))
