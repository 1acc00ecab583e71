"""Tells what surrounds an element of a parsed page, and which names the site has given it."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode


def get_names(element: LexborNode) -> str:
    """Return an element's classes and id, by which a site's template hints at its role."""
    return f"{element.attrs.sget('class')} {element.attrs.sget('id')}"


def iter_ancestors(node: LexborNode) -> Iterator[LexborNode]:
    """Yield a node's parent, that one's parent, and so on."""
    while (parent := node.parent) is not None:
        yield (node := parent)


def find_ancestor(node: LexborNode, *tags: str) -> LexborNode | None:
    """Return the nearest element around a node that has one of these tags, or None."""
    return next((ancestor for ancestor in iter_ancestors(node) if ancestor.tag in tags), None)
