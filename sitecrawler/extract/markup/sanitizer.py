"""Turns a page's stored markup into HTML that is safe to show and to export."""

from collections.abc import Callable, Mapping

import nh3
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.extract.main_text.layout import BLOCK_TAGS, build_layout
from sitecrawler.extract.main_text.tables import find_tables
from sitecrawler.extract.markup.serializer import resolve_links
from sitecrawler.extract.text import CONTROL_CHARACTERS

# The class of the rows that hold data. Other rows only lay out the page.
DATA_ROW = "data-row"

_TAGS = frozenset(
    """a b blockquote br caption code dd del div dl dt em figcaption figure h1 h2 h3 h4 h5 h6 hr i img kbd li ol p pre
    s samp section strong sub sup table tbody td tfoot th thead tr u ul""".split()
)
# These are replaced by a tag of `_TAGS`. Any other tag is dropped, and its content kept.
_REPLACED_TAGS = dict.fromkeys(BLOCK_TAGS - _TAGS - {"body"}, "div")
_REPLACED_TAGS |= {"tt": "code", "listing": "pre", "xmp": "pre", "strike": "s"}
_SCHEMES = {"http", "https", "mailto", "tel", "ftp"}
_CELL_ATTRIBUTES = {"colspan", "rowspan"}
_ALIGNMENTS = {"align": {"center", "right"}}
_CLEANER = nh3.Cleaner(
    tags=set(_TAGS),
    attributes={
        "*": {"id"},
        "a": {"href"},
        "img": {"src", "alt"},
        "ol": {"start"},
        "pre": {"lang"},
        "td": _CELL_ATTRIBUTES,
        "th": _CELL_ATTRIBUTES,
    },
    tag_attribute_values={"p": _ALIGNMENTS, "div": _ALIGNMENTS},
    allowed_classes={"tr": {DATA_ROW}},
    url_schemes=_SCHEMES,
    link_rel=None,
)
_LANGUAGE_PREFIXES = ("language-", "lang-", "highlight-")

# Takes the URLs of a page's images, and returns the address at which to show each of those that it has.
ImageFinder = Callable[[list[str]], Mapping[str, str]]


def sanitize_markup(markup: str, url: str, find_images: ImageFinder | None = None) -> str:
    """Return the markup of the page at `url` with only harmless tags and attributes, and with absolute links.

    Every anchor becomes an `id`, and links to one stay relative. With `find_images`, an image that it does not have
    becomes a link, so that the result loads nothing from elsewhere.
    """
    tree = LexborHTMLParser(f"<!doctype html><body>{CONTROL_CHARACTERS.sub('', markup)}")
    assert tree.body is not None
    resolve_links(tree, url)
    _convert_anchors(tree, url)
    for block in tree.css("pre"):
        block.attrs["lang"] = _find_language(block)
    for node in tree.css("p[style*=text-align], div[style*=text-align]"):
        node.attrs["align"] = node.attrs.sget("style").partition("text-align")[2].partition(";")[0].strip(": ")
    for node in tree.css(":is(span, font)[style*=line-through]"):
        node.attrs["id"] = ""  # Its anchor stands before it by now.
        _replace_tag(tree, node, "s")
    if tree.css_first("table"):
        for table in find_tables(build_layout(tree.body)):
            for row in table.rows:
                row.node.attrs["class"] = DATA_ROW if row.is_data else ""
    for node in tree.css(", ".join(_REPLACED_TAGS)):
        _replace_tag(tree, node, _REPLACED_TAGS[node.tag or ""])
    html = _CLEANER.clean(tree.body.inner_html or "")
    # Images are converted last, because parsing turns other tags into <img>, such as an SVG's <image>.
    return _convert_images(html, find_images) if "<img" in html else html


def _convert_anchors(tree: LexborHTMLParser, url: str) -> None:
    """Give each anchor an element that is kept, and point the links to those outside the markup at the page itself."""
    for anchor in tree.css("a[name]:not([id])"):
        anchor.attrs["id"] = anchor.attrs.sget("name")
    ids = set()
    for node in tree.css("[id]"):
        ids.add(node.id)
        if node.tag not in _TAGS and node.tag not in _REPLACED_TAGS:
            anchor = tree.create_node("a")
            anchor.attrs["id"] = node.id
            node.insert_before(anchor)
    for link in tree.css("a[href]"):
        href = link.attrs.sget("href").strip()
        if href.startswith("#") and href[1:] not in ids:
            link.attrs["href"] = url.partition("#")[0] + href
        elif not href.lower().startswith(("#", *(f"{scheme}:" for scheme in _SCHEMES))) and "href" in link.attributes:
            del link.attrs["href"]


def _convert_images(html: str, find_images: ImageFinder | None) -> str:
    tree = LexborHTMLParser(f"<!doctype html><body>{html}")
    assert tree.body is not None
    images = [(image, image.attrs.sget("src")) for image in tree.css("img")]
    found = find_images([url for _, url in images if url]) if find_images else {url: url for _, url in images}
    for image, url in images:
        if not url.startswith(("http://", "https://")):
            image.decompose()
        elif url not in found:
            link = tree.create_node("a")
            link.attrs["href"] = url
            link.insert_child(f"[{image.attrs.sget('alt').strip() or url.partition('?')[0].rpartition('/')[2]}]")
            image.replace_with(link)
        elif found[url]:
            image.attrs["src"] = found[url]
        else:
            image.decompose()
    return tree.body.inner_html or ""


def _find_language(block: LexborNode) -> str:
    """Return the language that a highlighter's class gives a code block, or ""."""
    parent = block.parent
    for node in (block.first_child, block, parent, parent and parent.parent):
        for name in node.attrs.sget("class").split() if node and node.is_element_node else ():
            language = name.partition("-")[2]
            if name.startswith(_LANGUAGE_PREFIXES) and language.isalnum() and language not in ("default", "none"):
                return language
    return ""


def _replace_tag(tree: LexborHTMLParser, node: LexborNode, tag: str) -> None:
    replacement = tree.create_node(tag)
    if node.id:
        replacement.attrs["id"] = node.id
    for child in list(node.iter(include_text=True)):
        replacement.insert_child(child, move=True)
    node.replace_with(replacement, move=True)
