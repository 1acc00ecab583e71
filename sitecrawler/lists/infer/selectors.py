"""Writes the plainest selector that matches given boxes and no others."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import cast

import parsel
from lxml import etree

from sitecrawler.lists.anchors import HEADINGS
from sitecrawler.lists.infer.names import (
    classes_of,
    is_steady,
    is_styling,
    is_telling,
    quotable,
    shared_classes,
    tag_of,
)
from sitecrawler.lists.infer.page import Box, HtmlPage, common_ancestors, lineage

_BOXES_OUT = 6
_MOST_TRIES = 150
_LAYOUT_ATTRIBUTES = ("width", "height", "align", "cellpadding", "bgcolor")


def finder(selector: str) -> "etree.XPath":
    return etree.XPath(selector[6:] if selector.startswith("xpath:") else parsel.css2xpath(selector))


def matches(find: "etree.XPath", box: Box) -> list[Box]:
    return cast(list[Box], find(box))


def select_rows(page: HtmlPage, rows: Sequence[Box], links: Sequence[Box]) -> tuple[str, int]:
    """The selector, and how many other boxes with a link it matches. One with none, such as a heading, is no harm."""
    wanted, linked = set(rows), {box for link in page.links for box in lineage(link.box)}
    best = tag_of(rows[0]), len(linked)
    for selector in islice(_selectors_of_rows(page, rows, links), _MOST_TRIES):
        found = set(matches(finder(selector), page.root))
        if found >= wanted and (strays := len((found - wanted) & linked)) < best[1]:
            best = selector, strays
            if not strays:
                break
    return best


def select_in_rows(page: HtmlPage, wanted: Mapping[Box, Sequence[Box]], *, needs_text: bool = True) -> str | None:
    """A selector whose first match in each row is one that is `wanted` there, or that does so in the most rows."""

    def misses(selector: str) -> list[Box]:
        find = finder(selector)
        firsts = (next((box for box in matches(find, row) if page.text(box) or not needs_text), None) for row in wanted)
        return [row for row, first in zip(wanted, firsts, strict=True) if first not in wanted[row]]

    best, missed = None, list(wanted)
    # Rows in other markup need a second selector beside the first.
    for _ in range(3):
        row, earlier = missed[len(missed) // 2], f"{best}, " if best else ""
        for selector in (earlier + each for each in _selectors_within(row, wanted[row][0])):
            if len(left := misses(selector)) < len(missed):
                best, missed = selector, left
                if not missed:
                    return best
    return best


def handles_of(box: Box) -> list[str]:
    """The ways to name it by itself, the most telling first."""
    tag, name = tag_of(box), box.get("id", "")
    classes = [f"{tag}.{each}" for each in classes_of(box) if not is_styling(each)]
    return classes[:2] + [f"#{name}"] * is_steady(name)


def _selectors_of_rows(page: HtmlPage, rows: Sequence[Box], links: Sequence[Box]) -> Iterator[str]:
    tag, shared = tag_of(rows[0]), shared_classes(rows)
    named = [f"{tag}.{name}" for name in shared if not is_styling(name)][:2]
    is_plain = tag in ("li", "tr", "article", "dd", "dt", "dl")
    steps = [*named, tag] if not is_plain or (shared and is_telling(shared[0])) else [tag, *named]
    if tag == "article" or (shared and is_telling(shared[0]) and shared[0] not in ("item", "card", "list", "title")):
        yield steps[0] if tag != "article" else (named or steps)[0]

    anchors = _anchors(rows)
    scoped = [selector for anchor, path in anchors for step in steps for selector in _joined(anchor, path, step)]
    yield from scoped[:40]
    yield from named
    # Two names around the rows tell one box from its twins in other columns.
    for near, path in anchors[:2]:
        yield from (f"{far} {_joined(near, path, steps[0])[-1]}" for far, longer in anchors if len(longer) > len(path))
    yield from _by_heading(page, rows, steps[0])

    nearest = [_joined(*anchor, steps[0])[-1] for anchor in anchors[:1]]
    tests = [*(f".{name}" for name in shared[:3]), *_layout(rows), *_contents(rows, links)]
    yield from (f"{start}{test}" for start in (*nearest, tag) for test in tests)
    yield from _by_position(rows, steps[0])


def _anchors(rows: Sequence[Box]) -> list[tuple[str, list[str]]]:
    """Each way to name a box around the rows, with the tags that lead down from it. Names come before looks."""
    named: list[tuple[str, list[str]]] = []
    styled: list[tuple[str, list[str]]] = []
    path: list[str] = []
    level = list(rows)
    for depth in range(20):
        level = list(dict.fromkeys(parent for box in level if (parent := box.getparent()) is not None))
        if not level or len({box.tag for box in level}) > 1 or level[0].tag in ("body", "html"):
            break
        tag, shared = tag_of(level[0]), shared_classes(level)
        handles = handles_of(level[0]) if len(level) == 1 else [f"{tag}.{n}" for n in shared if not is_styling(n)][:2]
        named += [(handle, path) for handle in handles + [tag] * (tag == "main")]
        if depth < _BOXES_OUT:
            looks = [f".{name}" for name in (*_template_names(level), *filter(is_styling, shared))] + _layout(level)
            styled += [(f"{tag}{look}", path) for look in looks[:2]]
        path = [tag, *path]
    return named[:_BOXES_OUT] + styled + named[_BOXES_OUT:]


def _joined(anchor: str, path: list[str], step: str) -> list[str]:
    """The loose way and the strict. Loose, a bare <div> would match the boxes inside a row too."""
    strict = [" > ".join((anchor, *path, step))] * (len(path) <= 2)
    loose = [" ".join((anchor, *path[-1:] * (step in ("div", "a", "p", "span")), step))]
    return loose + strict if step not in ("div", "a") else strict or loose


def _by_heading(page: HtmlPage, rows: Sequence[Box], step: str) -> Iterator[str]:
    """Lists side by side differ in their headings alone."""
    around = common_ancestors(rows)[:4]
    for inner in around:
        for before in islice(inner.itersiblings("*", preceding=True), 2):
            head = next(before.iter(*HEADINGS), before)
            words = next(filter(None, (str(text).strip() for text in head.itertext())), "")
            if quotable(words) and (outer := inner.getparent()) is not None:
                label = f"{(handles_of(head) or [tag_of(head)])[0]}:contains('{words}')"
                if head is before:
                    yield f"{label} + {tag_of(inner)} {step}"
                yield f"{(handles_of(outer) or [tag_of(outer)])[0]}:has({label}) {step}"


def _by_position(rows: Sequence[Box], step: str) -> Iterator[str]:
    """The last resort, on a page with no names. The shortest path comes first."""
    around = [box for box in common_ancestors(rows) if box.tag not in ("html", "body")][: 2 * _BOXES_OUT]
    for box in around:
        parent, place = lineage(box)[1], sum(1 for _ in box.itersiblings(box.tag, preceding=True)) + 1
        start = f"{(handles_of(parent) or [tag_of(parent)])[0]} > {tag_of(box)}:nth-of-type({place})"
        yield f"{start} {step}"
        yield " > ".join([start, *map(tag_of, reversed(lineage(rows[0], box)[1:])), step])
    tags = [tag_of(box) for box in reversed(lineage(rows[0])[1:-1])]
    yield " > ".join([*tags, step])
    for at, box in enumerate(reversed(lineage(rows[0])[1:-1])):
        place = sum(1 for _ in box.itersiblings(box.tag, preceding=True)) + 1
        yield " > ".join([*tags[:at], f"{tags[at]}:nth-of-type({place})", *tags[at + 1 :], step])


def _template_names(boxes: Sequence[Box]) -> list[str]:
    """Such as VSB's winstyle51234, whose number is that of a template and not of a page."""
    name, *others = {box.get("class", "") for box in boxes}
    return [name] * bool(re.fullmatch(r"[a-z]+style\d+", name) and not others)


def _layout(boxes: Sequence[Box]) -> list[str]:
    """Old pages have no classes."""
    values = {name: {box.get(name, "") for box in boxes} for name in _LAYOUT_ATTRIBUTES}
    return [f"[{name}='{value}']" for name, (value, *others) in values.items() if quotable(value) and not others]


def _contents(rows: Sequence[Box], links: Sequence[Box]) -> Iterator[str]:
    """What all the rows hold. A box that has rows nested in it would pass too, so its children are named."""
    path = " > ".join(map(tag_of, reversed(lineage(links[0], rows[0]))))
    hrefs = [link.get("href", "") for link in links]
    named = (part for box in rows[0].iterdescendants("*") for part in handles_of(box)[:1] if "." in part)
    marked = (str(box.tag) for box in rows[0].iterdescendants(*HEADINGS, "time"))
    yield from (f":has({part})" for part in list(dict.fromkeys((*marked, *named)))[:8])
    if cells := min(len(row.findall("td")) for row in rows):
        yield f":has(> td:nth-child({cells})):not(:has(table))"
    words = "".join(char if char.isalpha() else " " for char in hrefs[0]).split()
    for word in sorted(
        (word for word in words if len(word) > 2 and all(word in href for href in hrefs)), key=len, reverse=True
    )[:2]:
        yield f":has(> {path}[href*='{word}'])" if path else f"[href*='{word}']"


def _selectors_within(row: Box, box: Box) -> Iterator[str]:
    if box is row:
        yield tag_of(row)
        return
    tag, outer = tag_of(box), lineage(box, row)[1:]
    named = [handle for handle in handles_of(box) if "." in handle]
    if tag in (*HEADINGS, "time"):
        yield tag
    yield from (f"{each.tag} {tag}" for each in outer if each.tag in HEADINGS)
    yield from (f"{tag}:has({each.tag})" for each in box.iterdescendants(*HEADINGS) if tag == "a")
    yield from named
    yield from (f"{handle} {tag}" for each in outer[:3] for handle in handles_of(each)[:1] if "." in handle)
    cell = lineage(box, row)[-1]
    if cell.tag == "td":
        yield f"td:nth-child({len(list(cell.itersiblings('*', preceding=True))) + 1})" + f" {tag}" * (cell is not box)
    yield tag
    yield from (f"{tag_of(each)} {tag}" for each in outer[:1])
    yield from (f"{tag}.{name}" for name in classes_of(box)[:6] if is_styling(name))
    yield from (f"{tag}[{name}]" for name in ("title", "target") if box.get(name))
    for step in (box, *outer[:2]):
        start = f"{tag_of(outer[0])} > " if step is box and outer else ""
        place = len(list(step.itersiblings(step.tag, preceding=True))) + 1
        inside = f" {tag}" * (step is not box)
        yield from (f"{start}{tag_of(step)}:{test}{inside}" for test in ("last-of-type", f"nth-of-type({place})"))
