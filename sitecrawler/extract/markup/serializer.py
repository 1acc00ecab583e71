"""Cuts a page's main content out of its tree as markup, without scripts, styles, comments and boilerplate.

The markup keeps the site's attributes, because rewriting each element would cost a crawl a fifth more time. It is not
safe to show before `sanitizer.sanitize_markup` has cleaned it.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.element_index import IndexedElement
from sitecrawler.extract.links.images import get_image_hrefs
from sitecrawler.extract.main_text.layout import TextBlock, TextLayout
from sitecrawler.extract.main_text.tables import CELL_TAGS, ROW_GROUP_TAGS
from sitecrawler.extract.urls import resolve_url

_TABLE_PARTS = frozenset((*CELL_TAGS, *ROW_GROUP_TAGS, "tr", "caption"))
# Only the children of these are kept, since their own tags would be dropped or misread inside another page.
_OUTER_TAGS = frozenset((*CELL_TAGS, "html", "body", "form"))


def find_content_element(layout: TextLayout, indexes: Sequence[int]) -> TextBlock:
    """Return the outermost element around just the lines of the smallest that holds these, whose indexes are sorted.

    A wrapper may have the id by which the first section is linked. A part of a table gives the whole table.
    """
    chosen, *ancestors = layout.iter_blocks_around(indexes[0], indexes[-1])
    for block in ancestors:
        is_wrapper = (block.start, block.end) == (chosen.start, chosen.end) and block.tag not in _OUTER_TAGS
        if chosen.tag in _OUTER_TAGS or not (is_wrapper or chosen.tag in _TABLE_PARTS):
            break
        chosen = block
    return chosen


def remove_other_lines(layout: TextLayout, content: TextBlock, indexes: Sequence[int]) -> None:
    """Remove from the element `content` the lines that are not at `indexes`, and the elements that have no others."""
    others = set(range(content.start, content.end)).difference(indexes)
    if not others:
        return
    blocks = [block for block in layout.blocks if block.start in others and block.tag not in _TABLE_PARTS]
    blocks = [block for block in blocks if others.issuperset(range(block.start, block.end))]
    blocks = [block for block in blocks if not _is_captioned_image(block)]
    loose = others.difference(*(range(block.start, block.end) for block in blocks))
    texts = [node for index in loose for node in _iter_text_nodes(layout, index)]
    for node in (*texts, *(block.node for block in blocks)):
        node.decompose(recursive=False)


def serialize(layout: TextLayout, elements: Sequence[LexborNode]) -> str:
    """Return the HTML of `elements`, changed so that it reads as their text does. This alters the page's tree."""
    for node in layout.word_starts:
        node.insert_before(" ")
    for node in layout.unread_nodes:
        node.decompose(recursive=False)
    parts = []
    for is_row, group in groupby(elements, lambda node: node.tag == "tr" or node.tag in ROW_GROUP_TAGS):
        if is_row:
            parts.append(f"<table>{''.join(node.html or '' for node in group)}</table>")
        else:
            parts += (f"<div>{node.inner_html if node.tag in _OUTER_TAGS else node.html}</div>" for node in group)
    return "".join(parts)


def resolve_links(root: LexborNode | LexborHTMLParser, base: str, encoding: str = "utf-8") -> None:
    """Make the URLs of the links and images in `root` absolute. A lazy image gets the URL that a script would load."""
    for link in root.css("a[href]"):
        href = link.attrs.sget("href").strip()
        if not href.startswith("#") and (url := resolve_url(base, href, encoding)):
            _, mark, fragment = href.partition("#")
            link.attrs["href"] = url + mark + fragment
    for image in map(IndexedElement.from_node, root.css("img")):
        # A lazy image's `src` is a placeholder, so it comes last.
        hrefs = sorted(get_image_hrefs(image), key=lambda href: href == image.get("src"))
        url = next(filter(None, (resolve_url(base, href, encoding) for href in hrefs if href.strip())), None)
        plain = image.node.parser.create_node("img")
        for name, value in {"src": url, "alt": image.get("alt"), "id": image.get("id")}.items():
            if value:
                plain.attrs[name] = value
        image.node.replace_with(plain, move=True)


def _is_captioned_image(block: TextBlock) -> bool:
    """Return whether a block is an image with its caption, of which only the caption is left out."""
    is_figure = block.tag == "figure" or "caption" in block.node.attrs.sget("class")
    return is_figure and block.node.css_first("img") is not None


def _iter_text_nodes(layout: TextLayout, index: int) -> Iterator[LexborNode]:
    """Yield the text nodes from the start of the line at `index` to the start of the next one."""
    end = layout.first_nodes[index + 1].mem_id if index + 1 < len(layout.lines) else None
    node: LexborNode | None = layout.first_nodes[index]
    while node is not None and node.mem_id != end:
        if node.is_text_node:
            yield node
        if (child := node.first_child) is not None:
            node = child
            continue
        while node is not None and node.next is None:
            node = node.parent
        node = node.next if node is not None else None
