"""A run that is spread over several boxes is one list in parts, or several lists side by side."""

import re
from collections import defaultdict
from collections.abc import Iterator

from sitecrawler.extract.link_labels import says_more
from sitecrawler.lists.infer.page import Box, HtmlPage, common_ancestors, lineage, share
from sitecrawler.lists.infer.runs import Group, shape_of

_PERIOD = re.compile(
    r"[\W\d年月日一二三四五六七八九十]+|\b(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*", re.IGNORECASE
)


def lists_in(page: HtmlPage, run: Group, pager: Box | None, *, is_picking: bool) -> Iterator[Group]:
    """Whoever `is_picking` by an example means one section, if sections have names."""
    around = common_ancestors(entry.box for entry in run)[0]
    sections: dict[Box, Group] = defaultdict(list)
    for entry in run:
        sections[lineage(entry.box, around)[-1]].append(entry)
    if len(sections) in (1, len(run)):
        yield run
        return

    # A list's parts may be headed by their years, but by nothing else.
    heads = {box: _head_of(box, part[0].box) for box, part in sections.items()}
    names = {_PERIOD.sub("", " ".join(map(page.text, boxes))) for boxes in heads.values()}
    in_rows = {link.box for entry in run for link in entry.links}
    has_more = share(any(says_more(page.text(a)) for a in box.iter("a") if a not in in_rows) for box in sections) > 0.5
    has_own_pager = pager is not None and not sections.keys().isdisjoint(lineage(pager))
    are_columns = pager is None and share(map(_has_a_link, heads.values())) > 0.5
    if has_more or (len(names) > 1 and all(names) and (is_picking or has_own_pager or are_columns)):
        yield from sections.values()
        return

    # On a page with no classes, a menu is in the same kind of box as the rows.
    dated = [part for part in sections.values() if any(entry.is_dated for entry in part)]
    shapes = {shape_of(entry.link.target) for part in dated for entry in part}
    alike = [
        part
        for part in sections.values()
        if part in dated or not dated or (len(part) < 3 and shape_of(part[0].link.target) in shapes)
    ]
    yield [entry for part in alike for entry in part]
    yield from (part for part in sections.values() if part not in alike)


def _head_of(section: Box, first_row: Box) -> list[Box]:
    """What stands before its first row."""
    inside = [box for step in lineage(first_row, section) for box in step.itersiblings("*", preceding=True)]
    before = next(section.itersiblings("*", preceding=True), None)
    return inside or ([] if before is None or before.tag == section.tag else [before])


def _has_a_link(boxes: list[Box]) -> bool:
    return any(link.get("href", "#")[:1] != "#" for box in boxes for link in box.iter("a"))
