"""Parses the detail page that a list's row links to into its text, date and attachments. This runs in the sandbox."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from sitecrawler.config.lists import Detail, ListConfig
from sitecrawler.extract.headlines.finder import limit_title
from sitecrawler.extract.headlines.title_parts import strip_markup
from sitecrawler.extract.keywords import ADJACENT_ARTICLE_PREFIX
from sitecrawler.extract.main_text.layout import build_layout
from sitecrawler.extract.main_text.tables import find_tables, join_rows
from sitecrawler.extract.markup.serializer import resolve_links, serialize
from sitecrawler.extract.page import HtmlSource, ParsedPage, parse_page
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.responses.soft_errors import SoftError, detect_soft_error, is_message_sized
from sitecrawler.extract.selection.nodes import ElementNode, MarkupNode, Node, parse_fragment
from sitecrawler.extract.selection.selected_fields import extract_fields, extract_text
from sitecrawler.extract.selection.selectors import Selector
from sitecrawler.extract.text import has_most_title_words, normalize_space
from sitecrawler.extract.urls import resolve_url, strip_origin
from sitecrawler.items import PageImages, Row
from sitecrawler.lists.parsing.anchors import ELLIPSIS, get_base_url, get_href
from sitecrawler.lists.parsing.article_metadata import choose_date, complete_title, extract_date, find_headings
from sitecrawler.lists.parsing.attachments import Attachment, find_attachments


@dataclass(frozen=True, slots=True)
class Article:
    """Holds what was parsed from a row's detail page, or from one page of an article that has several."""

    title: str
    text: str
    markup: str | None
    other_text: str
    published: str | None
    fields: dict[str, str]
    # The URL of the article's next page.
    next_url: str | None
    attachments: list[Attachment]
    page_images: PageImages | None
    # The config's selectors that matched nothing. Their values were extracted automatically where possible.
    missed_selectors: list[Selector]
    has_row_title: bool
    # The page's heading, which tells its further pages from other articles. Finding it may cost a second parse, so
    # it is empty unless the config has `detail.next`.
    heading: str
    # The error that the text resembles. It is set only if the page lacks the row's title.
    soft_error: SoftError | None
    # The files and images of a page that lacks the row's title, even if the config does not collect them.
    # `lists.details.guard` uses these and the number of links to tell an article from an error page.
    file_urls: tuple[str, ...] = ()
    image_urls: tuple[str, ...] = ()
    link_count: int = 0


def parse_article(config: ListConfig, source: PageSource, row: Row) -> Article:
    """Parse a row's detail page with the config's `detail` selectors, and extract automatically what they leave out."""
    detail = config.detail
    assert detail is not None
    page = MarkupNode(source.text, source.headers)
    is_xhtml = "xhtml" in source.media_type
    html = HtmlSource(
        source.url,
        source.text,
        source.encoding,
        is_xhtml,
        images_selector=detail.images,
        needs_absolute_links=True,
        referrer_policy=source.headers.get("referrer-policy", ""),
    )
    parsed = parse_page(html)
    content = _drop_nested(page.select(detail.content)) if detail.content else []
    if page.is_xml:
        content_nodes = list(map(_unwrap_xml_text, content))
    elif not content and source.media_type == "text/plain" and "</" not in source.text:
        content_nodes = [Node(source.text)]
    else:
        content_nodes = content
    base_url, links = get_base_url(page, source), set(parsed.links.hrefs)
    text, markup, other_text = _split_text(parsed, content_nodes, source, base_url)
    title = limit_title(strip_markup(extract_text(page, detail.title) or "")) if detail.title else None
    published = extract_date(page, detail.published, config) if detail.published else None
    fields = extract_fields(page, detail.fields, {"url": row.url, "title": row.title, **row.fields})

    results = [(detail.content, content), (detail.title, title), (detail.published, published)]
    results += [(rule, fields.get(name)) for name, rule in detail.fields.items() if isinstance(rule, Selector)]
    has_row_title = _shows_title(ELLIPSIS.sub("", row.title), parsed, page, text)
    needs_attachments = detail.files or not has_row_title
    # In JSON, the links are in the HTML that the content's strings hold.
    linking = MarkupNode("".join(node.markup for node in content)) if page.data and content else page
    attachments = find_attachments(linking, content, base_url, source.encoding) if needs_attachments else []
    images = parsed.images
    if images and (page.is_xml or page.data):
        images = _find_embedded_images(content, html)
    image_urls = (url for url in parsed.references if url not in links and not url.startswith("digest:"))
    return Article(
        title=title or complete_title(row.title, parsed, page),
        text=text,
        markup=markup,
        other_text=other_text,
        published=published or choose_date(row, parsed, config),
        fields=row.fields | fields,
        next_url=_find_next_url(page, detail, base_url, source),
        attachments=attachments if detail.files else [],
        page_images=images,
        missed_selectors=[selector for selector, result in results if selector and not result],
        has_row_title=has_row_title,
        heading=(title or find_headings(page)[0] or parsed.title) if detail.next else "",
        soft_error=None if has_row_title or title else detect_soft_error(f"{parsed.title}\n{text or other_text}"),
        file_urls=() if has_row_title else tuple(attachment.url for attachment in attachments),
        image_urls=() if has_row_title else tuple(image_urls),
        link_count=len(links),
    )


def is_another_article(first: Article, first_url: str, part: Article, part_url: str) -> bool:
    """Return whether `part`, reached by "next page" links from `first`, is a different article and not a further page.

    On an article's last page, that link often leads to the next article. It counts as one if the headings differ, and
    the URLs differ only in a number that is no page number.
    """
    first_pieces, part_pieces = (re.split(r"(\d{1,9})", strip_origin(url)) for url in (first_url, part_url))
    if first_pieces[::2] != part_pieces[::2] or part.heading == first.heading:
        return False
    # The URLs differ only in their numbers. A page number is 0 or 1 on the first page, and is not the article's id.
    numbers = zip(first_pieces[1::2], part_pieces[1::2], strict=True)
    differing = [int(first_number) for first_number, part_number in numbers if first_number != part_number]
    return not (differing in ([0], [1]) and (len(first_pieces) > 3 or "?" in first_url))


def _drop_nested(nodes: list[Node]) -> list[Node]:
    """Return `nodes` without those that are inside another of them."""
    roots = {node.root for node in nodes if isinstance(node, ElementNode)}
    return [node for node in nodes if not isinstance(node, ElementNode) or roots.isdisjoint(node.root.iterancestors())]


def _unwrap_xml_text(node: Node) -> Node:
    """Return the text of an XML element that has no children, which is often HTML, or else `node`."""
    return Node(node.root.text or "") if isinstance(node, ElementNode) and not len(node.root) else node


def _split_text(
    parsed: ParsedPage, content: list[Node], source: PageSource, base_url: str
) -> tuple[str, str | None, str]:
    """Return a page's main text, its markup and the other text. The main text is that of any `content` nodes."""
    if not content:
        return parsed.text, parsed.markup, parsed.other_text
    fragments: list[str] = []
    for is_row, run in groupby((node.markup for node in content), lambda markup: markup[:3].lower() == "<tr"):
        parts = list(run)
        fragments += ["".join(parts)] if is_row else parts
    lines, markups, seen = [], [], set()
    for tree in map(parse_fragment, fragments):
        if tree.body is None:
            continue
        layout = build_layout(tree.body)
        lines += join_rows(layout, find_tables(layout), range(len(layout.lines)))
        seen.update(layout.lines)
        resolve_links(tree, base_url, source.encoding)
        markups.append(serialize(layout, [tree.body]))
    seen.update(lines)
    other_lines = (line for line in f"{parsed.text}\n{parsed.other_text}".splitlines() if line not in seen)
    return "\n".join(lines), "".join(markups), "\n".join(other_lines) if "html" in source.media_type else ""


def _shows_title(title: str, parsed: ParsedPage, page: MarkupNode, text: str) -> bool:
    """Return whether the page shows its row's title, other than as a link.

    An error page may have a sidebar of the latest articles. Only a short page is parsed again to rule that out.
    """
    if has_most_title_words(title, parsed.title):
        return True
    if not has_most_title_words(title, f"{text}\n{parsed.text}\n{parsed.other_text}"):
        return False
    if page.is_xml or page.data or not is_message_sized(text):
        return True
    unlinked = "//text()[not(ancestor::a[@href] or ancestor::script) or ancestor::h1 or ancestor::h2]"
    return has_most_title_words(title, normalize_space(" ".join(page.tree.xpath(unlinked).getall())))


def _find_next_url(page: MarkupNode, detail: Detail, base_url: str, source: PageSource) -> str | None:
    """Return the URL that `detail.next` selects as the next page, or None. "Next article" links are skipped."""
    links = page.select(detail.next) if detail.next else []
    hrefs = filter(None, (get_href(link) for link in links if not ADJACENT_ARTICLE_PREFIX.match(link.text)))
    return next(filter(None, (resolve_url(base_url, href, source.encoding) for href in hrefs)), None)


def _find_embedded_images(content: list[Node], html: HtmlSource) -> PageImages | None:
    """Return the images of an article whose HTML is a value in a JSON or XML response."""
    parts = (_unwrap_xml_text(node).source for node in content)
    return parse_page(replace(html, html="".join(parts))).images
