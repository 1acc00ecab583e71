"""Finds the few elements that say something about a page, in one pass. Each CSS query would cost a pass of its own."""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

_LANDMARKS = (
    "meta, base, script, time, iframe, embed, img, amp-img, source, video, body, "
    "[onclick], [data-src], [data-original], [itemprop]"
)


class Landmark(NamedTuple):
    node: LexborNode
    tag: str
    attributes: dict[str, str | None]

    @classmethod
    def of(cls, node: LexborNode) -> "Landmark":
        return cls(node, node.tag or "", node.attributes)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute) or ""

    def is_inside(self, tag: str) -> bool:
        return (parent := self.node.parent) is not None and parent.tag == tag


class Landmarks:
    """Those in `root`, itself included, in the page's order."""

    def __init__(self, root: LexborHTMLParser | LexborNode) -> None:
        self.root = root
        # A node comes once for each selector that it matches.
        self.all = list(map(Landmark.of, {node.mem_id: node for node in root.css(_LANDMARKS)}.values()))
        self._by_tag: dict[str, list[Landmark]] = {}
        for each in self.all:
            self._by_tag.setdefault(each.tag, []).append(each)

    def named(self, tag: str) -> list[Landmark]:
        return self._by_tag.get(tag, [])

    def metas(self, attribute: str, *values: str) -> list[Landmark]:
        """`values` are in lower case, and match in any."""
        return [meta for meta in self.named("meta") if meta.get(attribute).lower() in values]
