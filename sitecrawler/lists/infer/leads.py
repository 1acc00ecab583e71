"""Finds the featured rows: those that stand just above the run, in markup of their own."""

import re
from collections.abc import Iterator

from sitecrawler.extract.link_labels import is_a_control
from sitecrawler.lists.anchors import HEADINGS
from sitecrawler.lists.infer.dates import looks_dated
from sitecrawler.lists.infer.names import kind_of
from sitecrawler.lists.infer.page import Box, HtmlPage, common_ancestors, lineage, width
from sitecrawler.lists.infer.ranking import BoilerplateDetector
from sitecrawler.lists.infer.runs import SHORTEST_TITLE, Group, RowCandidate, is_headed, shape_of

_BOXES_OUT = 3
_MOST_LEADS = 4


def leads_of(page: HtmlPage, run: Group, margins: BoilerplateDetector) -> Group:
    known = {link.target for entry in run for link in entry.links}
    patterns = {_pattern_of(entry.link.target) for entry in run}
    leads: Group = []
    for box in _boxes_before(page, run):
        inside = set(box.iter("*"))
        links = [link for link in page.links if link.box in inside]
        titled = [
            link
            for link in links
            if link.target not in known
            and _pattern_of(link.target) in patterns
            and page.address(link.target) != page.document.url
            and not is_a_control(link.text)
            and (width(link.text) >= SHORTEST_TITLE or (link.text and is_headed(link, box)))
        ]
        titled = [link for link in titled if is_headed(link, box)] or titled
        if len({link.target for link in titled}) == 1:
            entry = RowCandidate(box, titled[0], links, looks_dated(page.text(box).replace(titled[0].text, "")))
            is_a_post = entry.is_dated and is_headed(entry.link, box)
            # A breadcrumb or a column's heading has an address of the same kind on some sites.
            if is_a_post or (
                not margins.hold(box) and (entry.is_dated or width(page.text(box)) > 1.5 * SHORTEST_TITLE)
            ):
                leads.insert(0, entry)
                continue
        if links:
            break
    return leads if len(leads) <= _MOST_LEADS else []


def _boxes_before(page: HtmlPage, run: Group) -> Iterator[Box]:
    """The nearest first."""
    around = common_ancestors(entry.box for entry in run)
    steps = lineage(run[0].box, around[min(_BOXES_OUT, len(around) - 1)])
    near = [*lineage(run[0].box, around[0]), around[0]]
    for step in steps:
        for box in filter(page.text, step.itersiblings("*", preceding=True)):
            cards = _cards_in(page, box)
            # Further off, plain rows are a list of their own, such as a sidebar's.
            are_featured = step in near or all(next(card.iter("img", *HEADINGS), None) is not None for card in cards)
            yield from reversed(cards) if are_featured else [box]


def _cards_in(page: HtmlPage, box: Box) -> list[Box]:
    """Featured rows may stand side by side in a box with nothing else. Any other box is one card."""
    inner = [child for child in box.iterchildren("*") if page.text(child)]
    if len(inner) == 1:
        return cards if len(cards := _cards_in(page, inner[0])) > 1 else [box]
    are_cards = all(next(each.iter("a"), None) is not None and looks_dated(page.text(each)) for each in inner)
    return inner if are_cards and len(set(map(kind_of, inner))) == 1 else [box]


def _pattern_of(target: str) -> tuple[object, ...]:
    """Its shape, and its first folder."""
    folder = re.sub(r"^\w+://[^/]*|[^/]*/?$", "", target.partition("?")[0]).strip("./").partition("/")[0]
    return *shape_of(target), re.sub(r"\w*\d\w*", "0", folder)
