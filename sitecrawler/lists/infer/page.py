"""A page as inference sees it: its links, what they say, and which boxes hold them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from lxml import etree

from sitecrawler.extract.nodes import MarkupNode
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.anchors import base_of, links_in

Box: TypeAlias = etree._Element

_ADDRESS_ATTRIBUTES = ("data-href", "data-url", "data-link")
_LINK_ATTRIBUTES = frozenset({"onclick", *_ADDRESS_ATTRIBUTES})
_ROUTE = re.compile(r"#[/!]\S+")
_CALL_WITH_ARGUMENTS = re.compile(r"(?<!void)(?<!alert)\(\s*(?:this\s*,\s*)?[\"'\d]")


@dataclass(frozen=True, slots=True, eq=False)
class PageLink:
    box: Box
    text: str
    # Its address as written, or else the script that it calls.
    target: str
    is_scripted: bool = False
    # Where the address is, if a browser would not look there.
    attribute: str | None = None


class HtmlPage:
    def __init__(self, document: PageSource, markup: MarkupNode) -> None:
        """`markup` is the whole document, or what is unwrapped from it. Its tree is changed."""
        self.document = document
        self.markup = markup
        self.root: Box = markup.tree.root
        if "<tr" in markup.source and self.root.find(".//tr") is None:
            self.root = markup.literal_tree.root  # rows with no table, which a browser's parser drops
        self.base = base_of(markup, document)
        self.scripts = "\n".join(script.text or "" for script in self.root.iter("script"))
        for unseen in self.root.iter("script", "style", "textarea", "svg"):
            unseen.clear(keep_tail=True)
        self._texts: dict[Box, str] = {}

        # While they are held, lxml need not make an object of each box every time that it is met.
        self._boxes = list(self.root.iter(etree.Element))

        addresses = dict(links_in(self.root))
        boxes = (box for box in self._boxes if box.tag == "a" or not _LINK_ATTRIBUTES.isdisjoint(box.keys()))
        links = [link for box in boxes if box.tag != "body" and (link := self._link(box, addresses.get(box)))]
        # A script on a box around a real link only counts its clicks.
        self.links = [each for each in links if not each.is_scripted or addresses.keys().isdisjoint(each.box.iter("a"))]

    def text(self, box: Box) -> str:
        """With a space between its boxes, over which a date may be split."""
        if (text := self._texts.get(box)) is None:
            pieces = " ".join(map(str, box.itertext())) if len(box) else box.text or ""
            text = self._texts[box] = " ".join(pieces.split())
        return text

    def address(self, href: str) -> str:
        """Empty if it is no web address. Of fragments, only a script's route is kept."""
        url, route = join_url(self.base, href, self.document.encoding), _ROUTE.search(href)
        return url + route[0] if url and route else url or ""

    @cached_property
    def title(self) -> str:
        return " ".join((self.root.findtext("head/title") or "").split())

    def _link(self, box: Box, address: str | None) -> PageLink | None:
        if address and not re.match("#[^/!]", address):
            return PageLink(box, self.text(box), address)
        for name in _ADDRESS_ATTRIBUTES:
            if address := box.get(name):
                return PageLink(box, self.text(box), address, attribute=name)
        for code in (box.get("onclick"), box.get("href")):
            if code and _CALL_WITH_ARGUMENTS.search(code):
                return PageLink(box, self.text(box), code, is_scripted=True)
        return None


def width(text: str) -> int:
    """A Chinese character says as much as three letters."""
    return len(text.encode(errors="replace"))


def lineage(box: Box, top: Box | None = None) -> list[Box]:
    """From `box` outwards, to just below `top`."""
    if box is top:
        return []
    boxes = [box]
    for ancestor in box.iterancestors():
        if ancestor is top:
            break
        boxes.append(ancestor)
    return boxes


def common_ancestors(boxes: Iterable[Box]) -> list[Box]:
    """Innermost first."""
    first, *others = dict.fromkeys(parent for box in boxes if (parent := box.getparent()) is not None)
    shared = set(lineage(first)).intersection(*map(lineage, others))
    return [box for box in lineage(first) if box in shared]


def share(marks: Iterable[object]) -> float:
    """Of those that are true."""
    truths = list(map(bool, marks))
    return sum(truths) / len(truths) if truths else 0
