"""Marks a query's matches in the HTML of a stored copy, and chooses the one to which the browser scrolls."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.main_text.layout import BLOCK_TAGS
from sitecrawler.extract.text import unwrap_chinese
from sitecrawler.search.highlighter import Highlighter, Span
from sitecrawler.search.query import Term

# The search page links to this id.
_TARGET_ID = "first-match"
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6", "dt")


@dataclass(frozen=True, slots=True)
class _Run:
    """Holds a text node with its text, or else the line break between two blocks."""

    text: str
    node: LexborNode | None = None


def mark_matches(html: Markup, terms: Sequence[Term], section: str) -> Markup:
    """Wrap each match within the elements of the class `searched` in <mark>. The first of those is the page's title.

    One mark becomes the target: the first in `section`, which is an anchor's id or a heading's text. With no section it
    is the first for a term that the title lacks, or else the very first.
    """
    if not terms:
        return html
    tree = LexborHTMLParser(f"<!doctype html><body>{html}")
    assert tree.body is not None
    for namesake in tree.css(f"#{_TARGET_ID}"):
        del namesake.attrs["id"]
    title, *others = tree.css(".searched")
    runs, section_run = _read_runs([title, *others], section)
    # The runs are searched as one text, since a match may span several, as in <b>pg</b>_dump.
    text, starts = "".join(run.text for run in runs), [0, *accumulate(len(run.text) for run in runs)]
    if not (marks := Highlighter(terms).find_marks(text)):
        return html
    if section_run is not None:
        candidates = [mark for mark in marks if mark[0] >= starts[section_run]]
    else:
        candidates = Highlighter(term for term in terms if not Highlighter([term]).find_marks(title.text())).find_marks(
            text
        )
    target = (candidates or marks)[0][0]
    for number, spans in _group_by_run(marks, starts).items():
        _wrap_spans(tree, runs[number], spans, target - starts[number])
    return Markup(tree.body.inner_html)


def _read_runs(roots: Sequence[LexborNode], section: str) -> tuple[list[_Run], int | None]:
    """Return the text of `roots` as runs, and the number of the run at which `section` starts, if it is found."""
    runs: list[_Run] = []
    by_id = by_heading = None
    for node in (node for root in roots for node in root.traverse(include_text=True)):
        if node.tag in BLOCK_TAGS or node.tag in ("br", "td", "th") or (node.prev and node.prev.tag in BLOCK_TAGS):
            runs.append(_Run("\n"))
        if node.is_text_node:
            text = node.text_content or ""
            runs.append(_Run(text if text.isascii() or _is_in_code(node) else unwrap_chinese(text), node))
        elif section and node.is_element_node:
            if by_id is None and node.id == section:
                by_id = len(runs)
            if by_heading is None and node.tag in _HEADING_TAGS and node.text().split() == section.split():
                by_heading = len(runs)
    return runs, by_heading if by_id is None else by_id


def _is_in_code(node: LexborNode | None) -> bool:
    while node and node.tag != "pre":
        node = node.parent
    return node is not None


def _group_by_run(marks: Sequence[Span], starts: Sequence[int]) -> dict[int, list[Span]]:
    """Map the number of each run that has a part of a mark to those parts, as offsets into the run."""
    spans: dict[int, list[Span]] = {}
    for start, end in marks:
        for number in range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1)):
            offset = starts[number]
            spans.setdefault(number, []).append((max(start - offset, 0), min(end, starts[number + 1]) - offset))
    return spans


def _wrap_spans(tree: LexborHTMLParser, run: _Run, spans: Sequence[Span], target: int) -> None:
    """Replace a run's node with its text and marks. The mark that has the offset `target`, if any, is scrolled to."""
    if not (run.node and run.text.strip()):
        return
    position = 0
    for start, end in spans:
        mark = tree.create_node("mark")
        mark.insert_child(run.text[start:end])
        if start <= target < end:
            # The focus scrolls to the mark even if the page's URL has no fragment.
            for name, value in {"id": _TARGET_ID, "tabindex": "-1", "autofocus": ""}.items():
                mark.attrs[name] = value
        run.node.insert_before(run.text[position:start])
        run.node.insert_before(mark)
        position = end
    run.node.replace_with(run.text[position:])
