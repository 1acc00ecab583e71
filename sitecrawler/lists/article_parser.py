"""Parses the detail page that a list's row links to into its text, date and attachments. This runs in the sandbox."""

import re
from dataclasses import dataclass, replace

from lxml import etree

from sitecrawler.config.lists import Detail, ListConfig
from sitecrawler.extract.file_types import ATTACHMENT_NAME, DOWNLOAD_SCRIPT, FILE_EXTENSIONS, get_extension
from sitecrawler.extract.keywords import ADJACENT_ARTICLE_PREFIX, PLACEHOLDER_TITLES
from sitecrawler.extract.list_dates import convert_to_zone, get_local_now, parse_list_date
from sitecrawler.extract.nodes import ElementNode, MarkupNode, Node
from sitecrawler.extract.page import HtmlSource, ParsedPage, parse_page
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.selectors import Selector
from sitecrawler.extract.soft_errors import SoftError, detect_soft_error, is_message_sized
from sitecrawler.extract.text import has_most_title_words, normalize_space
from sitecrawler.extract.urls import resolve_url, strip_origin
from sitecrawler.items import PageImages, Row
from sitecrawler.lists.anchors import ELLIPSIS, get_base_url, get_href, get_link_title, is_in_boilerplate, iter_links
from sitecrawler.lists.row_parser import extract_fields, extract_text

_MIN_TRUNCATED_LENGTH = 10
_MAX_TITLE_LENGTH = 200
_HTML_EXTENSION = re.compile(r"\.s?html?(?:\?|$)")
_WEB_PAGE_URL = re.compile(rf"{_HTML_EXTENSION.pattern}|[?&](?:page|pageno|wbtreeid|cat|catid)=", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Attachment:
    """Holds the URL of a file that an article links to, and the text of that link."""

    url: str
    label: str


@dataclass(frozen=True, slots=True)
class Article:
    """Holds what was parsed from a row's detail page, or from one page of an article that has several."""

    title: str
    text: str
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
    # `lists.guard` uses these and the number of links to tell an article from an error page.
    file_urls: tuple[str, ...] = ()
    image_urls: tuple[str, ...] = ()
    link_count: int = 0


def parse_article(config: ListConfig, source: PageSource, row: Row) -> Article:
    """Parse a row's detail page with the config's `detail` selectors, and extract automatically what they leave out."""
    detail = config.detail
    assert detail is not None
    page = MarkupNode(source.text, source.headers)
    is_xhtml = "xhtml" in source.media_type
    html = HtmlSource(source.url, source.text, source.encoding, is_xhtml, images_selector=detail.images)
    parsed = parse_page(html)
    content = _drop_nested(page.select(detail.content)) if detail.content else []
    text, other_text = _split_text(parsed, content, source)
    title = extract_text(page, detail.title) if detail.title else None
    published = _extract_date(page, detail.published, config) if detail.published else None
    fields = extract_fields(page, detail.fields, {"url": row.url, "title": row.title, **row.fields})

    results = [(detail.content, content), (detail.title, title), (detail.published, published)]
    results += [(rule, fields.get(name)) for name, rule in detail.fields.items() if isinstance(rule, Selector)]
    base_url, links = get_base_url(page, source), set(parsed.links.hrefs)
    has_row_title = _shows_title(ELLIPSIS.sub("", row.title), parsed, page, text)
    needs_attachments = detail.files or not has_row_title
    attachments = _find_attachments(page, content, base_url, source.encoding) if needs_attachments else []
    images = parsed.images
    if images and (page.is_xml or page.data):
        images = _find_embedded_images(content, html)
    image_urls = (url for url in parsed.references if url not in links and not url.startswith("digest:"))
    return Article(
        title=title or _complete_title(row.title, parsed, page),
        text=text,
        other_text=other_text,
        published=published or _choose_date(row, parsed, config),
        fields=row.fields | fields,
        next_url=_find_next_url(page, detail, base_url, source),
        attachments=attachments if detail.files else [],
        page_images=images,
        missed_selectors=[selector for selector, result in results if selector and not result],
        has_row_title=has_row_title,
        heading=(title or _find_headings(page)[0] or parsed.title) if detail.next else "",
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


def _split_text(parsed: ParsedPage, content: list[Node], source: PageSource) -> tuple[str, str]:
    """Return a page's main text and its other text. The main text is that of the `content` nodes, if there are any."""
    if not content and source.media_type == "text/plain" and "</" not in source.text:
        content = [Node(source.text)]
    if not content:
        return parsed.text, parsed.other_text
    lines = [line for node in content for line in node.lines]
    main_lines = set(lines)
    other_lines = (line for line in f"{parsed.text}\n{parsed.other_text}".splitlines() if line not in main_lines)
    return "\n".join(lines), "\n".join(other_lines) if "html" in source.media_type else ""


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


def _complete_title(row_title: str, parsed: ParsedPage, page: MarkupNode) -> str:
    """Return a list row's title, or its detail page's title if the list truncated it or showed only "Details".

    A title counts as truncated if it ends in an ellipsis, or if a heading continues it in the middle of a word.
    The row's title is preferred because a page's own <title> is often just the site's name.
    """
    stem = ELLIPSIS.sub("", row_title)
    lines = f"{parsed.text}\n{parsed.other_text}".splitlines()
    if stem == row_title and row_title in lines and row_title.lower() not in PLACEHOLDER_TITLES:
        return row_title
    headings = _find_headings(page)
    if not stem or stem.lower().strip("[]【】>» ") in PLACEHOLDER_TITLES:
        return max(headings, key=len) or parsed.title or row_title
    if stem != row_title:
        candidates = [*headings, *lines, parsed.title]
    elif len(stem) >= _MIN_TRUNCATED_LENGTH:
        # Without an ellipsis, a title counts as truncated only if a heading continues it with no break.
        candidates = [heading for heading in headings if heading[len(stem) :][:1].isalpha()]
    else:
        return row_title
    longer = (text for text in candidates if text.startswith(stem) and len(stem) < len(text) <= _MAX_TITLE_LENGTH)
    return next((text for text in longer if not ELLIPSIS.search(text)), row_title)


def _find_headings(page: MarkupNode) -> list[str]:
    """Return the texts of the <h1> elements outside the boilerplate, or [""] if there are none."""
    return [ElementNode(h1).text for h1 in page.tree.xpath("//h1") if not is_in_boilerplate(h1.root)] or [""]


def _extract_date(page: MarkupNode, selector: Selector, config: ListConfig) -> str | None:
    now = get_local_now(config.timezone)
    dates = (parse_list_date(node.text, now, config.timezone) for node in page.select(selector))
    return next(filter(None, dates), None)


def _choose_date(row: Row, parsed: ParsedPage, config: ListConfig) -> str | None:
    """Return the row's date if the config's `fields.published` gave one, or else the page's date, or else the row's.

    The page's date still wins if it is the same day of an earlier year, because a list may show only "04-15".
    """
    page_date = convert_to_zone(parsed.published, config.timezone) if parsed.published else None
    if not (page_date and row.published):
        return page_date or row.published
    is_earlier_year = page_date[4:10] == row.published[4:10] and page_date[:4] < row.published[:4]
    return page_date if is_earlier_year or "published" not in config.fields else row.published


def _find_next_url(page: MarkupNode, detail: Detail, base_url: str, source: PageSource) -> str | None:
    """Return the URL that `detail.next` selects as the next page, or None. "Next article" links are skipped."""
    links = page.select(detail.next) if detail.next else []
    hrefs = filter(None, (get_href(link) for link in links if not ADJACENT_ARTICLE_PREFIX.match(link.text)))
    return next(filter(None, (resolve_url(base_url, href, source.encoding) for href in hrefs)), None)


def _find_embedded_images(content: list[Node], html: HtmlSource) -> PageImages | None:
    """Return the images of an article whose HTML is a value in a JSON or XML response."""
    parts = (
        (node.root.text or "") if isinstance(node, ElementNode) and not len(node.root) else node.source
        for node in content
    )
    return parse_page(replace(html, html="".join(parts))).images


def _find_attachments(page: Node, content: list[Node], base_url: str, encoding: str) -> list[Attachment]:
    """Return the files that an article links to or embeds.

    The whole page is searched, because many sites put attachments below the text. Menus and footers are skipped,
    because their files belong to the site and not to the article. Links inside the `content` nodes are never skipped.
    """
    in_content = {element for node in content if isinstance(node, ElementNode) for element in node.root.iter()}
    root: etree._Element = page.tree.root
    frames = [(frame, frame.get("src") or frame.get("data") or "") for frame in root.iter("iframe", "embed", "object")]
    by_url: dict[str, Attachment] = {}
    for link, href in (*iter_links(root), *frames):
        url, label = resolve_url(base_url, href, encoding), get_link_title(link)
        if url and _is_attachment(link, url, label) and (link in in_content or not is_in_boilerplate(link)):
            by_url.setdefault(url, Attachment(url, label))
    return list(by_url.values())


def _is_attachment(link: etree._Element, url: str, label: str) -> bool:
    path = strip_origin(url)
    if link.get("download") is not None or ATTACHMENT_NAME.search(path.partition("?")[0]):
        return True
    if link.tag != "a" and link.get("onclick") is None:
        return False  # This is a frame that holds a viewer, and not the file itself.
    if (ATTACHMENT_NAME.search(label) or ATTACHMENT_NAME.search(path)) and not _HTML_EXTENSION.search(path):
        return True
    if get_extension(url) in FILE_EXTENSIONS:
        # An image or a recording is an attachment only if a text link offers it.
        return bool(label) and link.find(".//img") is None
    return bool(DOWNLOAD_SCRIPT.search(path)) and ("fileid=" in path.lower() or not _WEB_PAGE_URL.search(path))
