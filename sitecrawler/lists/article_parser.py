"""Everything that is wanted from the page that a row links to. It runs in the sandbox."""

import re
from dataclasses import dataclass, replace

from lxml import etree

from sitecrawler.config.lists import Detail, ListConfig
from sitecrawler.extract.file_types import ATTACHMENT_NAME, DOWNLOAD_SCRIPT, FILE_EXTENSIONS, get_extension
from sitecrawler.extract.list_dates import convert_to_zone, get_local_now, parse_list_date
from sitecrawler.extract.nodes import ElementNode, MarkupNode, Node
from sitecrawler.extract.page import HtmlSource, ParsedPage, parse_page
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.selectors import Selector
from sitecrawler.extract.soft_errors import SoftError, detect_soft_error, is_message_sized
from sitecrawler.extract.text import contains_title, normalize_space
from sitecrawler.extract.urls import resolve_url, strip_origin
from sitecrawler.items import PageImages, Row
from sitecrawler.lists.anchors import ELLIPSIS, base_of, href_of, links_in, title_of
from sitecrawler.lists.furniture import is_in_furniture
from sitecrawler.lists.row_parser import field_text, read_fields

_NO_TITLES = frozenset(
    "详情|详细|查看|查看详情|详细内容|阅读全文|更多|点击查看|more|read more|details|view|open".split("|")
)
_SHORTEST_CUT, _LONGEST_TITLE = 10, 200
_OTHER_ARTICLE = re.compile(r"[上下前后]一[篇条則则]|(?:next|previous) (?:post|article)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Attachment:
    url: str
    label: str


@dataclass(frozen=True, slots=True)
class Article:
    title: str
    text: str
    other_text: str
    published: str | None
    fields: dict[str, str]
    next_url: str | None
    attachments: list[Attachment]
    page_images: PageImages | None
    # The selectors that matched nothing. What they were for was found automatically, if it can be.
    missed_selectors: list[Selector]
    has_row_title: bool
    # Only to tell its parts from other articles. Finding it may cost a second parse.
    heading: str
    # What it reads like, if it lacks the title.
    soft_error: SoftError | None
    # What a page that lacks the title has besides its text, whether or not the config collects it. For the guard.
    file_urls: tuple[str, ...] = ()
    image_urls: tuple[str, ...] = ()
    link_count: int = 0


def parse_article(config: ListConfig, document: PageSource, row: Row) -> Article:
    detail = config.detail
    assert detail is not None
    page = MarkupNode(document.text, document.headers)
    is_xhtml = "xhtml" in document.media_type
    source = HtmlSource(document.url, document.text, document.encoding, is_xhtml, images_selector=detail.images)
    reading = parse_page(source)
    content = _outermost(page.select(detail.content)) if detail.content else []
    text, other_text = _texts(reading, content, document)
    title = detail.title and field_text(page, detail.title)
    published = detail.published and _stated_date(page, detail.published, config)
    fields = read_fields(page, detail.fields, {"url": row.url, "title": row.title, **row.fields})

    results = [(detail.content, content), (detail.title, title), (detail.published, published)]
    results += [(how, fields.get(name)) for name, how in detail.fields.items() if isinstance(how, Selector)]
    base = base_of(page, document)
    is_titled = _shows_the_title(ELLIPSIS.sub("", row.title), reading, page, text)
    attachments = find_attachments(page, content, base, document.encoding) if detail.files or not is_titled else []
    links = set(reading.links.hrefs)
    return Article(
        title=title or _full_title(row.title, reading, page),
        text=text,
        other_text=other_text,
        published=published or _likeliest_date(row, reading, config),
        fields=row.fields | fields,
        next_url=_next_part(page, detail, base, document),
        attachments=attachments if detail.files else [],
        page_images=_shown_in(content, source) if reading.images and (page.is_xml or page.data) else reading.images,
        missed_selectors=[selector for selector, result in results if selector and not result],
        has_row_title=is_titled,
        heading=(title or _headings(page)[0] or reading.title) if detail.next else "",
        soft_error=None if is_titled or title else detect_soft_error(f"{reading.title}\n{text or other_text}"),
        file_urls=() if is_titled else tuple(each.url for each in attachments),
        image_urls=()
        if is_titled
        else tuple(url for url in reading.references if url not in links and not url.startswith("digest:")),
        link_count=len(links),
    )


def _shows_the_title(title: str, reading: ParsedPage, page: MarkupNode, text: str) -> bool:
    """Return whether the page shows its row's title, other than as a link.

    An error page may have a sidebar of the latest articles. Only a short page is parsed again to rule that out.
    """
    if contains_title(title, reading.title):
        return True
    if not contains_title(title, f"{text}\n{reading.text}\n{reading.other_text}"):
        return False
    if page.is_xml or page.data or not is_message_sized(text):
        return True
    unlinked = "//text()[not(ancestor::a[@href] or ancestor::script) or ancestor::h1 or ancestor::h2]"
    return contains_title(title, normalize_space(" ".join(page.tree.xpath(unlinked).getall())))


def _outermost(nodes: list[Node]) -> list[Node]:
    roots = {node.root for node in nodes if isinstance(node, ElementNode)}
    return [node for node in nodes if not isinstance(node, ElementNode) or roots.isdisjoint(node.root.iterancestors())]


def _shown_in(content: list[Node], source: HtmlSource) -> PageImages | None:
    """In JSON and XML, an article's HTML is a value."""
    html = "".join(
        node.root.text or "" if isinstance(node, ElementNode) and not len(node.root) else node.source
        for node in content
    )
    return parse_page(replace(source, html=html)).images


def _texts(reading: ParsedPage, content: list[Node], document: PageSource) -> tuple[str, str]:
    if not content and document.media_type == "text/plain" and "</" not in document.text:
        content = [Node(document.text)]
    if not content:
        return reading.text, reading.other_text
    lines = [line for node in content for line in node.lines]
    taken = set(lines)
    rest = (line for line in f"{reading.text}\n{reading.other_text}".splitlines() if line not in taken)
    return "\n".join(lines), "\n".join(rest) if "html" in document.media_type else ""


def _full_title(listed: str, reading: ParsedPage, page: MarkupNode) -> str:
    """The row's title is the surest, since a page's own is often the site's name. But lists cut theirs short."""
    stem = ELLIPSIS.sub("", listed)
    lines = f"{reading.text}\n{reading.other_text}".splitlines()
    if stem == listed and listed in lines and listed.lower() not in _NO_TITLES:
        return listed
    headings = _headings(page)
    if not stem or stem.lower().strip("[]【】>» ") in _NO_TITLES:
        return max(headings, key=len) or reading.title or listed
    # With no ellipsis, a title was cut only if it is long and its heading goes straight on.
    uncut = [each for each in headings if len(stem) >= _SHORTEST_CUT and each[len(stem) :][:1].isalpha()]
    candidates = uncut if stem == listed else [*headings, *lines, reading.title]
    longer = (each for each in candidates if each.startswith(stem) and len(stem) < len(each) <= _LONGEST_TITLE)
    return next((each for each in longer if not ELLIPSIS.search(each)), listed)


def _headings(page: MarkupNode) -> list[str]:
    return [ElementNode(found).text for found in page.tree.xpath("//h1") if not is_in_furniture(found.root)] or [""]


def _stated_date(page: MarkupNode, selector: Selector, config: ListConfig) -> str | None:
    now = get_local_now(config.timezone)
    return next(
        filter(None, (parse_list_date(node.text, now, config.timezone) for node in page.select(selector))), None
    )


def _likeliest_date(row: Row, reading: ParsedPage, config: ListConfig) -> str | None:
    found = reading.published and convert_to_zone(reading.published, config.timezone)
    if not (found and row.published):
        return found or row.published
    # A list that shows "04-15" does not say of which year.
    is_of_an_earlier_year = found[4:10] == row.published[4:10] and found[:4] < row.published[:4]
    return found if is_of_an_earlier_year or "published" not in config.fields else row.published


def _next_part(page: MarkupNode, detail: Detail, base: str, document: PageSource) -> str | None:
    links = page.select(detail.next) if detail.next else []
    hrefs = filter(None, (href_of(link) for link in links if not _OTHER_ARTICLE.match(link.text)))
    return next(filter(None, (resolve_url(base, href, document.encoding) for href in hrefs)), None)


def is_another_article(first: Article, first_url: str, part: Article, part_url: str) -> bool:
    """On an article's last page, the link to its next page often leads to the next article."""
    ours, theirs = (re.split(r"(\d{1,9})", strip_origin(url)) for url in (first_url, part_url))
    if ours[::2] != theirs[::2] or part.heading == first.heading:
        return False
    # Of two addresses that differ only in a number, that of a first part has 0 or 1 there, beside the article's own.
    differing = [int(one) for one, other in zip(ours[1::2], theirs[1::2], strict=True) if one != other]
    return not (differing in ([0], [1]) and (len(ours) > 3 or "?" in first_url))


# MERGED lists.attachments: Which links of an article are attachments.


_PAGE_PARAMETER = re.compile(r"\.s?html?(?:\?|$)|[?&](?:page|pageno|wbtreeid|cat|catid)=", re.IGNORECASE)


def find_attachments(page: Node, content: list[Node], base: str, encoding: str) -> list[Attachment]:
    """Those in the text, and those under it, where many sites put them. Menus and footers have the site's own."""
    inside = {link for node in content if isinstance(node, ElementNode) for link in node.root.iter()}
    root: etree._Element = page.tree.root
    frames = [(each, each.get("src") or each.get("data") or "") for each in root.iter("iframe", "embed", "object")]
    found: dict[str, Attachment] = {}
    for link, href in (*links_in(root), *frames):
        url, label = resolve_url(base, href, encoding), title_of(link)
        if url and _is_attachment(link, url, label) and (link in inside or not is_in_furniture(link)):
            found.setdefault(url, Attachment(url, label))
    return list(found.values())


def _is_attachment(link: etree._Element, url: str, label: str) -> bool:
    address = strip_origin(url)
    if link.get("download") is not None or ATTACHMENT_NAME.search(address.partition("?")[0]):
        return True
    if link.tag != "a" and link.get("onclick") is None:
        return False  # a frame with a viewer in it
    is_named = ATTACHMENT_NAME.search(label) or ATTACHMENT_NAME.search(address)
    if is_named and not re.search(r"\.s?html?(?:\?|$)", address):
        return True
    if get_extension(url) in FILE_EXTENSIONS:
        return bool(label) and link.find(".//img") is None  # a picture or a recording that is offered by name
    return bool(DOWNLOAD_SCRIPT.search(address)) and (
        "fileid=" in address.lower() or not _PAGE_PARAMETER.search(address)
    )
