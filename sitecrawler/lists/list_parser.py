"""Everything that a walk wants from a list page. It runs in the sandbox."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from sitecrawler.config.list_values import CDATA
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.reader import is_xml
from sitecrawler.extract.file_types import is_scripted_page
from sitecrawler.extract.list_dates import get_local_now
from sitecrawler.extract.nodes import AttributeNode, JsonNode, MarkupNode, Node
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.selectors import Selector, SelectorLanguage
from sitecrawler.extract.session_ids import remove_parameter
from sitecrawler.extract.urls import join_url
from sitecrawler.items import Row
from sitecrawler.lists.anchors import base_of, href_of
from sitecrawler.lists.empty_pages import PageSignature, look_of
from sitecrawler.lists.forms import HtmlForm, find_paging_form
from sitecrawler.lists.infer.row_finder import find_rows
from sitecrawler.lists.row_parser import RowLocation, RowParser

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)|\d{1,9}")
# Which number is meant, where the text has several: 共 23 条 1/5 页
_COUNT_OF_PAGES = re.compile(r"(?:共|\d\s*页?\s*/|page \d+ of)\s*(\d{1,9})(?!\s*[\d条條个篇项,])|(\d{1,9})\s*pages")
_COUNT_OF_ROWS = re.compile(r"共\s*有?\s*([\d,]{1,11})\s*[条條个篇项]")
_SAYS_NEXT = re.compile(r"\W*(?:[下后]一?[页頁]|next)", re.IGNORECASE)
_TURNS_BY_SCRIPT = re.compile(r"""(?:^|javascript:|onclick=")[^"<>]*?\w(?<!alert)\([^()]*[12][^()]*\)""")
_SPACE = re.compile("&nbsp;?|&#160;|\xa0", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ListPage:
    url: str
    encoding: str = "utf-8"
    rows: list[Row] = field(default_factory=list)
    # Rows or not: a site counts a row that has no link, or comes twice.
    match_count: int = 0
    # The next page's address, or its token.
    next: str | int | None = None
    next_is_script: bool = False
    form: HtmlForm | None = None
    total_pages: int | None = None
    total_rows: int | None = None
    row_location: RowLocation | None = None
    signature: PageSignature = field(default_factory=PageSignature)
    no_rows_reason: str = ""
    # Each under its kind.
    notes: dict[object, str] = field(default_factory=dict)
    missed_counts: list[str] = field(default_factory=list)

    @property
    def urls(self) -> frozenset[str]:
        return frozenset(row.url for row in self.rows)

    def without_session_id(self, parameter: str) -> "ListPage":
        """Return it with this `name=value` removed from its rows' URLs. The next page's address keeps it."""
        distinct: dict[str, Row] = {}
        for row in self.rows:
            url = remove_parameter(row.url, parameter)
            distinct.setdefault(url, replace(row, url=url))
        return replace(self, rows=list(distinct.values()))


def parse_list_page(config: ListConfig, document: PageSource, row_location: RowLocation | None) -> ListPage:
    """`run` is where the rows were found on page 1, if the config does not say."""
    whole = MarkupNode(document.text, document.headers)
    page = _unwrapped(whole, config.unwrap, document) if config.unwrap else whole
    base, paging = base_of(whole, document), config.pages
    reader = RowParser(config, document, base, get_local_now(config.timezone))
    if config.items:
        nodes = page.select(config.items)
        rows, matches = reader.read(nodes), len(nodes)
    else:
        # A feed of HTML, such as Hanweb's, has its rows in CDATA.
        is_wrapped = page.is_xml and "<![CDATA[" in page.source
        html = _unwrapped(page, CDATA, document) if is_wrapped else page
        found, row_location = find_rows(html, row_location, is_region=is_wrapped or config.unwrap is not None)
        rows, matches = reader.read_found(found), len(found)

    # Hanweb has its count outside the wrapping, and jpaas its pager inside.
    pages = [page, whole] if config.unwrap else [whole]
    counts = _count(pages, paging.total, _COUNT_OF_PAGES), _count(pages, paging.total_items, _COUNT_OF_ROWS)
    links = _next_links(pages, paging.next)
    counter = paging.total or paging.total_items
    return ListPage(
        url=document.url,
        encoding=document.form_encoding,
        rows=rows,
        match_count=matches,
        next=(following := _next(links, config, base, document)),
        next_is_script=following is None and any(_TURNS_BY_SCRIPT.search(link.source) for link in links),
        form=find_paging_form(whole, document, paging.submit) if paging.submit else None,
        total_pages=counts[0],
        total_rows=counts[1],
        row_location=row_location,
        signature=replace(look_of(whole, page, config.items, has_rows=bool(rows)), has_unread_rows=reader.unlinked > 1),
        no_rows_reason="" if rows else _why_no_rows(config, page, matches, document.url),
        notes=reader.notes,
        missed_counts=[counter.describe_miss(document.url)] if counter and counts == (None, None) else [],
    )


def _unwrapped(whole: MarkupNode, selector: Selector, document: PageSource) -> MarkupNode:
    return MarkupNode("\n".join(node.source for node in whole.select(selector)), document.headers)


def _next_links(pages: list[MarkupNode], selector: Selector | None) -> list[Node]:
    """Some pagers give all their links one class. The one that says so comes first."""
    matches = next(filter(None, (page.select(selector) for page in pages)), []) if selector else []
    return sorted(matches, key=lambda node: not _SAYS_NEXT.match(_label_of(node)))


def _label_of(node: Node) -> str:
    return node.owner.text if isinstance(node, AttributeNode) else node.text


def _next(links: list[Node], config: ListConfig, base: str, document: PageSource) -> str | int | None:
    for node in links:
        if isinstance(node, JsonNode) and node.raw is False:
            return None
        if "next" in config.pages.placeholders:
            if node.value:
                return node.raw if isinstance(node, JsonNode) and isinstance(node.raw, int) else node.value
        elif config.pages.uses_templates:
            return node.value or "more"
        elif (href := _link_header(node, config.pages.next) or href_of(node)) and not href.startswith("#"):
            return join_url(base, href, document.encoding)
    return None


def _link_header(node: Node, selector: Selector | None) -> str | None:
    """`Link: <…>; rel="next"`. On the last page it names only other pages."""
    if selector and selector.language is SelectorLanguage.HEADER and node.source.startswith("<"):
        found = re.search(r'<([^<>]*)>[^<]*rel="?next', node.source)
        return found[1] if found else "#"
    return None


def _count(pages: list[MarkupNode], selector: Selector | None, wording: re.Pattern[str]) -> int | None:
    """The highest, if the selector matches the numbers of a pager: too high a count loses nothing."""
    if selector is None:
        return None
    if selector.language is SelectorLanguage.REGEX:
        pages = [MarkupNode(_SPACE.sub(" ", page.source)) for page in pages]
    counts = []
    for node in next(filter(None, (page.select(selector) for page in pages)), []):
        text = node.text.lower()
        meant = "".join(found.groups("")) if (found := wording.search(text)) else text
        counts += [int(number.replace(",", "")) for number in _NUMBER.findall(meant)]
    return max(counts, default=None)


def _why_no_rows(config: ListConfig, page: MarkupNode, matches: int, url: str) -> str:
    if config.unwrap and not page.source:
        return config.unwrap.describe_miss(url)
    if not config.items:
        return f"{config.source.path}: there is no run of repeated links on {url}"
    if matches:
        return (
            f"{config.items.label} matches {matches:,} times on {url} but no match gives a link.\n"
            "Select it with fields.url, or build it: url: {template: '/view/{id}'}"
        )
    is_json = isinstance(page.data, dict | list)
    if (config.items.language is SelectorLanguage.JSON) != is_json:
        return f"{config.items.describe_miss(url)}\nThe reply is {'JSON' if is_json else 'not JSON'}."
    if not config.render and not is_xml(Path(config.source.path)) and is_scripted_page(page.source):
        return f"{config.items.describe_miss(url)}\nThe page has scripts. If they write the rows, add: render: true"
    return config.items.describe_miss(url)
