"""Collects, in one pass over a page, the elements that the link, image and date extractors need."""

from typing import NamedTuple, Self

from selectolax.lexbor import LexborHTMLParser, LexborNode

_INDEXED = (
    "meta, base, script, time, abbr, iframe, embed, img, amp-img, source, video, body, "
    "[onclick], [data-src], [data-original], [itemprop]"
)


class IndexedElement(NamedTuple):
    """Holds an HTML element with its tag and attributes, so that these are fetched from the parser only once."""

    node: LexborNode
    tag: str
    attributes: dict[str, str | None]

    @classmethod
    def from_node(cls, node: LexborNode) -> Self:
        return cls(node, node.tag or "", node.attributes)

    def get(self, attribute: str) -> str:
        """Return the value of an attribute, or "" if it is missing or has no value."""
        return self.attributes.get(attribute) or ""

    def has_parent(self, tag: str) -> bool:
        """Return whether the element's direct parent has this tag."""
        parent = self.node.parent
        return parent is not None and parent.tag == tag


class ElementIndex:
    """Indexes the metadata, script, frame and media elements of `root`, itself included, in document order.

    The extractors share one index, because each CSS query of their own would traverse the whole tree again.
    """

    def __init__(self, root: LexborHTMLParser | LexborNode) -> None:
        self.root = root
        # The query returns a node once for each selector that it matches.
        nodes = {node.mem_id: node for node in root.css(_INDEXED)}
        self.elements = list(map(IndexedElement.from_node, nodes.values()))
        self._by_tag: dict[str, list[IndexedElement]] = {}
        for element in self.elements:
            self._by_tag.setdefault(element.tag, []).append(element)

    def find_by_tag(self, tag: str) -> list[IndexedElement]:
        return self._by_tag.get(tag, [])

    def find_metas(self, attribute: str, *values: str) -> list[IndexedElement]:
        """Return the <meta> elements whose `attribute`, in lower case, is one of `values`."""
        return [meta for meta in self.find_by_tag("meta") if meta.get(attribute).lower() in values]
