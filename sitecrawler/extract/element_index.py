"""Collects, in one pass over a page, the elements that the link, image and date extractors need."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from selectolax.lexbor import LexborHTMLParser, LexborNode

_TAGS = frozenset("meta base script time abbr iframe embed img amp-img source video body".split())
_ATTRIBUTES = frozenset("onclick data-src data-original itemprop".split())
_OTHER_TAGS = frozenset("audio form image nav object param".split())
_QUERY = ", ".join(
    [
        # Lexbor tries each tag in turn on each element, so the commonest elements are ruled out first.
        f":not(span, a, code, p, li, div, td, em, tr, dt, dd, ul):is({', '.join(sorted(_TAGS | _OTHER_TAGS))})",
        *(f"[{name}]" for name in sorted(_ATTRIBUTES)),
        '[pdfsrc], [style*="url(" i], a:is([rel*="nofollow" i], [href^="javascript:" i])',
    ]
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
    """Indexes the elements of `root`, itself included, that state metadata, run code or refer to a file.

    The extractors share one index, because each CSS query of their own would traverse the whole tree again. Elements
    with one of the `extra_attributes` are indexed too. Every list is in document order.
    """

    def __init__(self, root: LexborHTMLParser | LexborNode, extra_attributes: Iterable[str] = ()) -> None:
        self.root = root
        # The metadata, script, frame and media elements.
        self.elements: list[IndexedElement] = []
        # The rest, such as forms, menus and nofollow links, which matter only as references or as one of the below.
        self.other_elements: list[IndexedElement] = []
        # Of both, those that may embed a document, and those whose style has a URL.
        self.embedding: list[IndexedElement] = []
        self.styled: list[IndexedElement] = []
        self._by_tag: dict[str, list[IndexedElement]] = {}
        nodes = root.css(", ".join([_QUERY, *(f"[{name}]" for name in extra_attributes)]))
        # The query returns a node once for each selector that it matches.
        for node in {node.mem_id: node for node in nodes}.values():
            _, tag, attributes = element = IndexedElement.from_node(node)
            if tag in _TAGS or not _ATTRIBUTES.isdisjoint(attributes):
                self.elements.append(element)
                self._by_tag.setdefault(tag, []).append(element)
            else:
                self.other_elements.append(element)
            if tag in ("embed", "object", "param") or "pdfsrc" in attributes:
                self.embedding.append(element)
            if "style" in attributes and "url(" in element.get("style").lower():
                self.styled.append(element)

    def find_by_tag(self, tag: str) -> list[IndexedElement]:
        return self._by_tag.get(tag, [])

    def find_metas(self, attribute: str, *values: str) -> list[IndexedElement]:
        """Return the <meta> elements whose `attribute`, in lower case, is one of `values`."""
        metas = self.find_by_tag("meta")
        return [meta for meta in metas if attribute in meta.attributes and meta.get(attribute).lower() in values]

    def iter_json_ld(self) -> Iterator[str]:
        """Yield the source of each JSON-LD script."""
        for script in self.find_by_tag("script"):
            if script.get("type").lower() == "application/ld+json":
                yield script.node.text()
