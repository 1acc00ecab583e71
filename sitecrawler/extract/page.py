"""Everything that a crawl wants from an HTML page, out of one parse."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from sitecrawler.extract.dates import find_publication_date
from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.images import NO_IMAGES, find_images
from sitecrawler.extract.layout import TextLayout, build_layout
from sitecrawler.extract.links import find_base_url, find_canonical, find_links, preserve_frames
from sitecrawler.extract.main_text import find_main_lines
from sitecrawler.extract.references import find_references
from sitecrawler.extract.session_ids import LabelledLink
from sitecrawler.extract.text import normalize_space
from sitecrawler.extract.urls import resolve_url
from sitecrawler.items import Outlinks, PageImages

# With less visible text than this, a page whose script sets the location exists only to do so.
STUB_CHARACTERS = 200

_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|a)(\s[^<>]*)?/>")
_AGENT_PREFIX = re.compile(r"(?!unavailable_after|max-)([\w-]+)\s*:")


# Without slots, which make pickling several times slower.
@dataclass(frozen=True)
class HtmlSource:
    """A decoded page, the headers that bear on it, and the user's CSS selectors."""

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


@dataclass(frozen=True)
class ParsedPage:
    title: str
    text: str
    other_text: str
    published: str | None
    canonical: str | None
    links: Outlinks
    images: PageImages | None
    is_stub: bool
    noindex: bool
    content_missed: bool
    links_missed: bool
    # Of a document: what it proved to be, and why some of its text is missing.
    content_type: str | None = None
    loss_reason: str | None = None
    # Its links and pictures, whatever the crawl's selectors take. They tell it from another page with the same words.
    references: tuple[str, ...] = ()


def parse_page(source: HtmlSource) -> ParsedPage:
    tree = _parse(source)
    assert tree.root is not None
    page = ElementIndex(tree.root)

    chosen = tree.css(source.content_selector) if source.content_selector else []
    marked = frozenset(node.mem_id for node in chosen)
    layout = build_layout(tree.root, marked)
    main = _lines_inside(layout, marked) or find_main_lines(layout)
    is_main = set(main)

    in_tags = (meta.get("content") for meta in page.find_metas("name", "robots", "sitecrawler"))
    robots = parse_robots_directives((*source.robots_headers, *in_tags))
    regions = list(map(ElementIndex, tree.css(source.links_selector))) if source.links_selector else [page]
    is_stub = sum(map(len, layout.lines)) < STUB_CHARACTERS
    base = find_base_url(page, source.url, source.encoding)
    links = find_links(
        page,
        source.url,
        source.encoding,
        base=base,
        regions=regions,
        refresh_header=source.refresh_header,
        is_stub=is_stub,
    )
    all_links = _all_links(page, source, base) if source.links_selector else links
    if robots & {"nofollow", "none"}:
        links = Outlinks(redirects=links.redirects)
    shows = None
    if (selector := source.images_selector) != NO_IMAGES:
        found = (
            []
            if "noimageindex" in robots
            else find_images(page, source.url, base, source.encoding, selector, links.hrefs)
        )
        shows = PageImages(selector, tuple(found))
    return ParsedPage(
        title=_title(page),
        text="\n".join([layout.lines[number] for number in main]),
        other_text="\n".join([line for number, line in enumerate(layout.lines) if number not in is_main]),
        published=find_publication_date(page, layout.lines, main[0] if main else 0, source.url),
        canonical=find_canonical(tree, source.link_header, source.url, base, source.encoding),
        links=links,
        images=shows,
        is_stub=is_stub,
        noindex=bool(robots & {"noindex", "none"}),
        content_missed=bool(source.content_selector) and not chosen,
        links_missed=not regions,
        references=find_references(page, source.html, _holder_of(layout, main), all_links.hrefs, base, source.encoding),
    )


def parse_labelled_links(source: HtmlSource) -> list[LabelledLink]:
    """Return every link of a page with its text, which is empty for a frame, a refresh or a script's link."""
    tree = _parse(source)
    page, url, encoding = ElementIndex(tree), source.url, source.encoding
    base = find_base_url(page, url, encoding)
    links = _all_links(page, source, base)
    anchors = (
        (resolve_url(base, each.attrs.sget("href"), encoding), normalize_space(each.text()))
        for each in tree.css("a[href]")
    )
    return [(target, "") for target in (*links.hrefs, *links.redirects)] + [
        (target, label) for target, label in anchors if target
    ]


def _all_links(page: ElementIndex, source: HtmlSource, base: str) -> Outlinks:
    return find_links(
        page,
        source.url,
        source.encoding,
        base=base,
        regions=[page],
        refresh_header=source.refresh_header,
        is_stub=False,
    )


def _parse(source: HtmlSource) -> LexborHTMLParser:
    html = expand_self_closing_tags(source.html) if source.is_xhtml else source.html
    return LexborHTMLParser(preserve_frames(html.encode(errors="ignore")), options=LexborDocumentOptions.WO_EVENTS)


def expand_self_closing_tags(xhtml: str) -> str:
    """Read as HTML, `<script src="a.js"/>` would swallow the rest of the page."""
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)


def _lines_inside(layout: TextLayout, marked: frozenset[int]) -> list[int]:
    boxes = [box for box in layout.blocks if box.node.mem_id in marked] if marked else []
    return sorted({number for box in boxes for number in range(box.start, box.end)})


def _holder_of(layout: TextLayout, numbers: list[int]) -> LexborNode | None:
    """Return the smallest element that holds all these lines."""
    if not numbers:
        return None
    first, last = numbers[0], numbers[-1]
    return next(box.node for box in layout.blocks if last < box.end and box.start <= first)


def _title(page: ElementIndex) -> str:
    def candidates() -> Iterator[str]:
        # Chinese government sites often give every page the same <title>, and its own in ArticleTitle.
        yield from (meta.get("content") for meta in page.find_metas("name", "articletitle")[:1])
        yield title.text() if (title := page.root.css_first("title:not(svg *)")) else ""
        yield from (meta.get("content") for meta in page.find_metas("property", "og:title")[:1])
        yield heading.text() if (heading := page.root.css_first("h1")) else ""

    return next(filter(None, map(normalize_space, candidates())), "")


def parse_robots_directives(values: Iterable[str]) -> set[str]:
    directives: set[str] = set()
    for value in values:
        is_for_us = True
        for part in map(str.strip, value.lower().split(",")):
            if agent := _AGENT_PREFIX.match(part):
                is_for_us, part = agent[1] == "sitecrawler", part[agent.end() :]
            # A part with a value, such as "max-image-preview: none", is about something else.
            if is_for_us and ":" not in part:
                directives.update(part.replace(";", " ").split())
    return directives
