"""Finds the few elements that say something about a page, in one pass. Each CSS query would cost a pass of its own."""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

_LANDMARKS = (
    "meta, base, script, time, iframe, embed, img, amp-img, source, video, body, "
    "[onclick], [data-src], [data-original], [itemprop]"
)


class IndexedElement(NamedTuple):
    node: LexborNode
    tag: str
    attributes: dict[str, str | None]

    @classmethod
    def from_node(cls, node: LexborNode) -> "IndexedElement":
        return cls(node, node.tag or "", node.attributes)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute) or ""

    def has_parent(self, tag: str) -> bool:
        return (parent := self.node.parent) is not None and parent.tag == tag


class ElementIndex:
    """Those in `root`, itself included, in the page's order."""

    def __init__(self, root: LexborHTMLParser | LexborNode) -> None:
        self.root = root
        # A node comes once for each selector that it matches.
        self.elements = list(
            map(IndexedElement.from_node, {node.mem_id: node for node in root.css(_LANDMARKS)}.values())
        )
        self._by_tag: dict[str, list[IndexedElement]] = {}
        for each in self.elements:
            self._by_tag.setdefault(each.tag, []).append(each)

    def find_by_tag(self, tag: str) -> list[IndexedElement]:
        return self._by_tag.get(tag, [])

    def find_metas(self, attribute: str, *values: str) -> list[IndexedElement]:
        """`values` are in lower case, and match in any."""
        return [meta for meta in self.find_by_tag("meta") if meta.get(attribute).lower() in values]
