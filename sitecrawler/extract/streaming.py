"""Puts the parts of a page that React has streamed where its script would put them.

The server first sends a placeholder such as "Loading...", and later the content, in a <div hidden> at the end.
"""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.tree import iter_ancestors


def place_streamed_content(tree: LexborHTMLParser) -> None:
    """Exchange each streamed part with its placeholder, which is then hidden in its turn."""
    markers = {marker.id: marker for marker in tree.css("template[id]")}
    for part in tree.css('div[hidden][id*="S:"]'):
        prefix, _, number = (part.id or "").rpartition("S:")
        marker = markers.pop(f"{prefix}B:{number}", None) or markers.pop(f"{prefix}P:{number}", None)
        if marker is None or _is_inside(marker, part):
            continue
        placeholder = _find_placeholder(marker) if marker.id == f"{prefix}B:{number}" else []
        for child in list(part.iter(include_text=True)):
            marker.insert_before(child, move=True)
        for node in placeholder:
            if not _is_inside(part, node):
                part.insert_child(node, move=True)


def _find_placeholder(marker: LexborNode) -> list[LexborNode]:
    """Return the siblings from `marker` up to the comment that ends its Suspense boundary, or none if none does."""
    nodes: list[LexborNode] = []
    depth, node = 1, marker.next
    while node is not None:
        comment = node.comment_content or ""
        depth += comment.startswith("$") - (comment == "/$")
        if not depth:
            return nodes
        nodes.append(node)
        node = node.next
    return []


def _is_inside(node: LexborNode, ancestor: LexborNode) -> bool:
    return any(each.mem_id == ancestor.mem_id for each in (node, *iter_ancestors(node)))
