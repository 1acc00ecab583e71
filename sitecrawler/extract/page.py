"""Parses an HTML page once, and extracts everything that a crawl needs from it. This runs in the sandbox."""

from collections.abc import Iterable
from dataclasses import dataclass

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from sitecrawler.extract.dates.finder import find_publication_date
from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.headlines.finder import find_headline
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.links.finder import find_base_url, find_canonical, find_links, preserve_frames
from sitecrawler.extract.links.images import NO_IMAGES, find_images
from sitecrawler.extract.links.references import find_file_attributes, find_references
from sitecrawler.extract.main_text.edges import trim_edges
from sitecrawler.extract.main_text.finder import find_main_lines
from sitecrawler.extract.main_text.layout import TextLayout, build_layout
from sitecrawler.extract.main_text.manuals import find_manual_lines, remove_line_numbers
from sitecrawler.extract.main_text.news import is_declared_article, remove_inserts
from sitecrawler.extract.main_text.tables import find_tables, join_rows
from sitecrawler.extract.markup.serializer import find_content_element, remove_other_lines, resolve_links, serialize
from sitecrawler.extract.sessions.ids import LabelledLink
from sitecrawler.extract.streaming import place_streamed_content
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.tree import iter_ancestors
from sitecrawler.extract.urls import resolve_url
from sitecrawler.items import Outlinks, PageImages

# A page with less visible text than this is a stub. If its script sets `location`, that counts as a redirect.
STUB_CHARACTERS = 200

_SELF_CLOSED = lazy_regex(r"<(script|style|title|textarea|iframe|a)(\s[^<>]*)?/>")
_AGENT_PREFIX = lazy_regex(r"(?!unavailable_after|max-)([\w-]+)\s*:")


# These classes have no slots, because slots make pickling several times slower.
@dataclass(frozen=True)
class HtmlSource:
    """Holds the input of `parse_page`: a decoded page, its relevant headers, and the user's CSS selectors."""

    url: str
    html: str
    encoding: str = "utf-8"
    is_xhtml: bool = False
    refresh_header: str = ""
    link_header: str = ""
    robots_headers: tuple[str, ...] = ()
    content_selector: str | None = None
    links_selector: str | None = None
    images_selector: str = NO_IMAGES
    # True if the markup will be stored under another URL than `url`, so that its links must be made absolute.
    needs_absolute_links: bool = False
    referrer_policy: str = ""  # This is the Referrer-Policy header.


@dataclass(frozen=True)
class ParsedPage:
    """Holds the text, metadata, links and images that were extracted from one page or document."""

    title: str
    text: str
    # The visible text outside the main text, such as menus and footers.
    other_text: str
    published: str | None
    canonical: str | None
    links: Outlinks
    # None if images were not looked for.
    images: PageImages | None
    # True if the page has almost no visible text.
    is_stub: bool
    noindex: bool
    # True if the user's content selector, or links selector, matched nothing.
    content_missed: bool
    links_missed: bool
    # Set only for a document: its detected media type, and the reason why part of its text is missing.
    content_type: str | None = None
    loss_reason: str | None = None
    # All its links and images, regardless of the user's selectors. Near-duplicate detection compares them.
    references: tuple[str, ...] = ()
    # The main content as HTML, or None if there is only its text. A relative link in it is relative to the page's URL.
    markup: str | None = None


def parse_page(source: HtmlSource) -> ParsedPage:
    """Extract the title, main text, date, links and images of an HTML page.

    Of its robots directives, nofollow drops the links, noimageindex drops the images, and noindex only sets a flag.
    """
    url, encoding = source.url, source.encoding
    tree = _parse_html(source)
    assert tree.root is not None
    file_attributes = find_file_attributes(source.html)
    page = ElementIndex(tree.root, file_attributes)
    in_metas = (meta.get("content") for meta in page.find_metas("name", "robots", "sitecrawler"))
    robots = parse_robots_directives((*source.robots_headers, *in_metas))

    selected = tree.css(source.content_selector) if source.content_selector else []
    selected_ids = frozenset(node.mem_id for node in selected)
    layout = build_layout(tree.root, selected_ids)
    if remove_line_numbers(layout):
        layout = build_layout(tree.root, selected_ids)
    selected_lines = _find_selected_lines(layout, selected_ids)
    text_lines = main_lines = selected_lines or find_manual_lines(layout)
    tables = find_tables(layout, around=main_lines)
    if not main_lines:
        # The headline and the date are sought around `main_lines`, which still has the byline.
        main_lines = find_main_lines(layout, tables)
        text_lines = trim_edges(layout, tables, main_lines)
        if is_declared_article(page):
            text_lines = remove_inserts(layout, tables, text_lines, url)
    is_stub = sum(map(len, layout.lines[:STUB_CHARACTERS])) < STUB_CHARACTERS

    base = find_base_url(page, url, encoding)
    regions = list(map(ElementIndex, tree.css(source.links_selector))) if source.links_selector else [page]
    links = find_links(
        page, url, encoding, base=base, regions=regions, refresh_header=source.refresh_header, is_stub=is_stub
    )
    all_links = _find_all_links(page, source, base) if source.links_selector else links
    if robots & {"nofollow", "none"}:
        links = Outlinks(redirects=links.redirects)

    selector = source.images_selector
    if selector == NO_IMAGES:
        images = None
    elif "noimageindex" in robots:
        images = PageImages(selector, ())
    else:
        images = find_images(page, tree.raw_html, url, base, encoding, selector, links.hrefs, source.referrer_policy)

    content = next(layout.iter_blocks_around(main_lines[0], main_lines[-1])).node if main_lines else None
    title = find_headline(page, layout, main_lines, url)
    return ParsedPage(
        title=title,
        text="\n".join(join_rows(layout, tables, text_lines)),
        other_text="\n".join(_get_other_lines(layout, text_lines)),
        published=find_publication_date(page, layout, main_lines, title, url),
        canonical=find_canonical(tree, source.link_header, url, base, encoding),
        links=links,
        images=images,
        is_stub=is_stub,
        noindex=bool(robots & {"noindex", "none"}),
        content_missed=bool(source.content_selector) and not selected,
        links_missed=not regions,
        references=find_references(page, file_attributes, content, all_links.hrefs, base, encoding),
        # This comes last, because it alters the tree.
        markup=_cut_markup(source, base, layout, text_lines, selected if selected_lines else []),
    )


def parse_labelled_links(source: HtmlSource) -> list[LabelledLink]:
    """Return (URL, "") for every link and redirect of a page, and then (URL, anchor text) for each <a href>."""
    tree = _parse_html(source)
    page = ElementIndex(tree)
    base = find_base_url(page, source.url, source.encoding)
    links = _find_all_links(page, source, base)
    labelled = [(target, "") for target in (*links.hrefs, *links.redirects)]
    for anchor in tree.css("a[href]"):
        if target := resolve_url(base, anchor.attrs.sget("href"), source.encoding):
            labelled.append((target, normalize_space(anchor.text())))
    return labelled


def parse_robots_directives(values: Iterable[str]) -> set[str]:
    """Return the directives, such as "noindex", that robots <meta> tags or X-Robots-Tag headers give this crawler."""
    directives: set[str] = set()
    for value in values:
        applies = True
        for part in map(str.strip, value.lower().split(",")):
            if agent := _AGENT_PREFIX.match(part):
                applies, part = agent[1] == "sitecrawler", part[agent.end() :]
            # A directive with a value is skipped, or "max-image-preview: none" would be read as "none".
            if applies and ":" not in part:
                directives.update(part.replace(";", " ").split())
    return directives


def expand_self_closing_tags(xhtml: str) -> str:
    """Rewrite `<script/>` and similar tags as pairs. An HTML parser would put the rest of the page inside them."""
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)


def _parse_html(source: HtmlSource) -> LexborHTMLParser:
    html = expand_self_closing_tags(source.html) if source.is_xhtml else source.html
    encoded = html.encode(errors="ignore")
    tree = LexborHTMLParser(preserve_frames(encoded), options=LexborDocumentOptions.WO_EVENTS)
    if b"$" in encoded and b"<!--$?-->" in encoded:  # One byte is found many times faster than several.
        place_streamed_content(tree)
    return tree


def _find_all_links(page: ElementIndex, source: HtmlSource, base: str) -> Outlinks:
    """Return the links and refresh redirects of the whole page, ignoring the user's links selector."""
    url, encoding, refresh = source.url, source.encoding, source.refresh_header
    return find_links(page, url, encoding, base=base, regions=[page], refresh_header=refresh, is_stub=False)


def _find_selected_lines(layout: TextLayout, selected_ids: frozenset[int]) -> list[int]:
    """Return the indexes of the lines inside the elements that the user's content selector matched."""
    blocks = [block for block in layout.blocks if block.node.mem_id in selected_ids] if selected_ids else []
    return sorted({index for block in blocks for index in range(block.start, block.end)})


def _get_other_lines(layout: TextLayout, indexes: list[int]) -> list[str]:
    """Return the lines that are not at these indexes."""
    return [layout.lines[index] for index in sorted(set(range(len(layout.lines))).difference(indexes))]


def _cut_markup(
    source: HtmlSource, base: str, layout: TextLayout, text_lines: list[int], selected: list[LexborNode]
) -> str | None:
    """Return the HTML of the elements that the user `selected`, or else of `text_lines`. This alters the tree."""
    if not text_lines:
        return None
    if selected:
        elements = _drop_nested(selected)
    else:
        block = find_content_element(layout, text_lines)
        remove_other_lines(layout, block, text_lines)
        body = block.node.parser.body
        elements = [body if block.node.tag == "html" and body else block.node]
    if source.needs_absolute_links or base != source.url or not source.encoding.startswith("utf"):
        for element in elements:
            resolve_links(element, base, source.encoding)
    return serialize(layout, elements)


def _drop_nested(selected: list[LexborNode]) -> list[LexborNode]:
    """Return each of the `selected` elements once, without those that are inside another of them."""
    selected_ids = {node.mem_id for node in selected}
    outermost = (node for node in selected if selected_ids.isdisjoint(each.mem_id for each in iter_ancestors(node)))
    return list({node.mem_id: node for node in outermost}.values())
