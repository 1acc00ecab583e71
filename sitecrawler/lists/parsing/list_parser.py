"""Parses one page of a list into its rows, its link to the next page and its totals. This runs in the sandbox."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import jmespath

from sitecrawler.config.list_values import CDATA
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.reader import is_xml
from sitecrawler.extract.dates.list_dates import get_local_now
from sitecrawler.extract.keywords import EMPTY_NOTICE, END_NOTICE, NEXT_PAGE_PREFIX, OUTAGE_WORDS
from sitecrawler.extract.responses.file_types import is_scripted_page
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import AttributeNode, JsonNode, MarkupNode, Node
from sitecrawler.extract.selection.selectors import Selector, SelectorLanguage
from sitecrawler.extract.sessions.ids import remove_parameter
from sitecrawler.extract.urls import join_url
from sitecrawler.items import Row
from sitecrawler.lists.paging.stop_reasons import EmptyPageKind
from sitecrawler.lists.parsing.anchors import apply_xml_base, get_base_url, get_href, iter_links
from sitecrawler.lists.parsing.feed_markup import repair_feed
from sitecrawler.lists.parsing.feed_parser import read_feed_items
from sitecrawler.lists.parsing.forms import HtmlForm, find_paging_form
from sitecrawler.lists.parsing.row_counts import find_stated_rows
from sitecrawler.lists.parsing.row_parser import RowLocation, RowParser, deduplicate_rows

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)|\d{1,9}")
# These two pick the right number from a text that has several, such as "共 23 条 1/5 页".
_PAGE_COUNT = re.compile(r"(?:共|\d\s*页?\s*/|page \d+ of)\s*(\d{1,9})(?!\s*[\d条條个篇项,])|(\d{1,9})\s*pages")
_ROW_COUNT = re.compile(r"共\s*有?\s*([\d,]{1,11})\s*[条條个篇项]")
_PAGING_CALL = re.compile(r"""(?:^|javascript:|onclick=")[^"<>]*?\w(?<!alert)\([^()]*[12][^()]*\)""")
_NO_BREAK_SPACE = re.compile("&nbsp;?|&#160;|\xa0", re.IGNORECASE)

_TAG_AND_CLASS = re.compile(
    r"""<(?!(?:html|head|body|meta|title)\b)([a-z]\w*)(?:[^<>]{0,200}?\bclass=\\?["']?([\w-]+))?""", re.IGNORECASE
)
_STATUS_KEY = re.compile(r"\w*(?:code|status|state|success|msg|message|err(?:or|no)?)|ok|ret", re.IGNORECASE)
_MAX_END_NOTICE_LENGTH = 200
_MAX_PAGER_LABEL_LENGTH = 12
_MIN_SHARED_TAG_RATIO = 0.75


@dataclass(frozen=True, slots=True)
class PageSignature:
    """Summarizes a list page's markup and wording, to tell the end of a list from an error page served in its place."""

    # Each tag name on the page, with its first class.
    tags: frozenset[tuple[str, str]] = frozenset()
    outage_words: frozenset[str] = frozenset()
    # The status members of a JSON response, such as ("code", 200). None if the response is not JSON.
    status: list[tuple[str, object]] | None = None
    is_blank: bool = False
    # True if the page has a message such as "No more results", or an empty JSON array of rows.
    has_end_notice: bool = False
    has_unlinked_rows: bool = False

    def classify_empty_page(self, page_with_rows: "PageSignature") -> EmptyPageKind:
        """Return whether this page without rows is an error, the list's end, blank, or unrelated to the list.

        It is compared with `page_with_rows`, an earlier page of the list.
        """
        if self.has_unlinked_rows or self.outage_words - page_with_rows.outage_words:
            return EmptyPageKind.ERROR
        if self.has_end_notice or (self.status is not None and self.status in ([], page_with_rows.status)):
            return EmptyPageKind.NO_MORE_ROWS
        if self.is_blank:
            return EmptyPageKind.BLANK
        has_same_layout = self.tags and len(self.tags & page_with_rows.tags) >= _MIN_SHARED_TAG_RATIO * len(self.tags)
        return EmptyPageKind.NO_MORE_ROWS if has_same_layout else EmptyPageKind.UNRELATED


@dataclass(frozen=True, slots=True)
class ListPage:
    """Holds what was parsed from one page of a list: its rows, and all that is needed to request the next page."""

    url: str
    encoding: str = "utf-8"
    rows: list[Row] = field(default_factory=list)
    # The number of matches of `items`. Like a site's own page size, it includes duplicates and rows with no link.
    match_count: int = 0
    # The next page's URL, or the cursor for the {next} placeholder.
    next: str | int | None = None
    # True if `pages.next` matched a link that only calls a script, and so gave no URL.
    next_is_script: bool = False
    # True if the config has no `pages`, and yet the page links to what looks like a second page.
    has_unused_pager: bool = False
    form: HtmlForm | None = None
    total_pages: int | None = None
    total_rows: int | None = None
    # The list's own count of its rows: `total_rows`, or else what the page states. It only hints that rows were added.
    stated_rows: int | None = None
    row_location: RowLocation | None = None
    signature: PageSignature = field(default_factory=PageSignature)
    no_rows_reason: str = ""
    # True if the page has no rows, says so or is an empty feed, and shows no sign of an error.
    says_empty: bool = False
    # Notes for the user, keyed by their kind so that a run reports each kind once.
    notes: dict[object, str] = field(default_factory=dict)
    # The note for each field whose selector gave nothing in any row, by the field's name. `notes` has them too.
    dead_fields: dict[str, str] = field(default_factory=dict)
    # A message if the config's selector for a total matched nothing.
    missed_counts: list[str] = field(default_factory=list)

    @property
    def urls(self) -> frozenset[str]:
        return frozenset(row.url for row in self.rows)

    def without_session_id(self, parameter: str) -> "ListPage":
        """Return a copy with `parameter`, a `name=value` pair, removed from the rows' URLs. `next` keeps it."""
        rows = (replace(row, url=remove_parameter(row.url, parameter)) for row in self.rows)
        return replace(self, rows=deduplicate_rows(rows))


def parse_list_page(config: ListConfig, source: PageSource, row_location: RowLocation | None) -> ListPage:
    """Parse one page of a list with the selectors in `config`.

    If the config has no `items` selector, the rows are found automatically. `row_location` is that of page 1, or None
    if this is page 1.
    """
    whole = MarkupNode(source.text, source.headers)
    page = unwrap(whole, config.unwrap, source) if config.unwrap else whole
    base_url, paging = get_base_url(whole, source), config.pages
    pattern = row_location.pattern if row_location else None
    parser = RowParser(config, source, base_url, get_local_now(config.timezone), pattern)
    feed = repair_feed(page.source) if config.items else None
    if config.items:
        if feed and (items := read_feed_items(feed, config.items, base_url)):
            rows, match_count = parser.parse_feed(items), len(items)
        else:
            is_on_tree = config.items.language in (SelectorLanguage.CSS, SelectorLanguage.XPATH)
            nodes = (feed if feed and is_on_tree else page).select(config.items)
            rows, match_count = parser.parse_matches(nodes), len(nodes)
        row_location = RowLocation(pattern=parser.pattern)
    else:
        from sitecrawler.lists.infer.row_finder import find_rows  # It is slow to import, and few configs need it.

        # XML that carries HTML, such as that of the Hanweb CMS, has its rows in CDATA sections.
        is_cdata = page.is_xml and "<![CDATA[" in page.source
        html = unwrap(page, CDATA, source) if is_cdata else page
        detected, row_location = find_rows(source, html, row_location, is_region=is_cdata or config.unwrap is not None)
        rows, match_count = parser.parse_detected(detected), len(detected)

    # The Hanweb CMS has its total outside the unwrapped part, and the jpaas CMS has its pager inside it.
    scopes = [page, whole] if config.unwrap else [whole]
    scopes = [feed, *scopes] if feed else scopes
    total_pages = _extract_total(scopes, paging.total, _PAGE_COUNT)
    total_rows = _extract_total(scopes, paging.total_items, _ROW_COUNT)
    total_selector, has_total = paging.total or paging.total_items, total_pages is not None or total_rows is not None
    stated_rows = total_rows
    if stated_rows is None:
        # A JSON count is inside JSONP, but a worded one may be outside the unwrapped part.
        # The words of a feed are those of its items, so only its headers count.
        stating = [MarkupNode("")] if feed else scopes
        counts = (find_stated_rows(scope, source.headers, len(rows)) for scope in stating)
        stated_rows = next((count for count in counts if count is not None), None)
    next_links = _select_next_links(scopes, paging.next)
    next_page = _extract_next(next_links, config, base_url, source)
    signature = _build_signature(whole, page, config.items, has_rows=bool(rows))
    return ListPage(
        url=source.url,
        encoding=source.form_encoding,
        rows=rows,
        match_count=match_count,
        next=next_page,
        next_is_script=next_page is None and any(_PAGING_CALL.search(link.source) for link in next_links),
        has_unused_pager=not (paging.has_several or feed) and page.data is None and _has_pager_link(page),
        form=find_paging_form(whole, source, paging.submit) if paging.submit else None,
        total_pages=total_pages,
        total_rows=total_rows,
        stated_rows=stated_rows,
        row_location=row_location,
        signature=replace(signature, has_unlinked_rows=parser.unlinked_count > 1),
        no_rows_reason="" if rows else _explain_no_rows(config, page, match_count, source.url),
        says_empty=not match_count and _says_empty(whole, signature, is_feed=bool(feed)),
        notes=parser.notes,
        dead_fields=parser.dead_fields,
        missed_counts=[total_selector.describe_miss(source.url)] if total_selector and not has_total else [],
    )


def unwrap(page: MarkupNode, selector: Selector, source: PageSource) -> MarkupNode:
    """Return the parts of a page that `selector` matches, joined into a document of their own."""
    return MarkupNode("\n".join(node.source for node in page.select(selector)), source.headers)


def _has_pager_link(page: MarkupNode) -> bool:
    """Return True if a page has a working link that is labelled "next" or "2"."""
    for link, href in iter_links(page.tree.root):
        text = "".join(map(str, link.itertext())).strip()
        is_marked_next = "next" in f"{link.get('rel')} {link.get('class')}".lower()
        is_labelled_next = len(text) <= _MAX_PAGER_LABEL_LENGTH and NEXT_PAGE_PREFIX.match(text)
        if (is_marked_next or is_labelled_next or text.strip("[]") == "2") and not href.startswith("#"):
            return True
    return False


def _select_in_scopes(scopes: list[MarkupNode], selector: Selector) -> list[Node]:
    """Return the matches of `selector` in the first of the documents in `scopes` that has any."""
    return next(filter(None, (scope.select(selector) for scope in scopes)), [])


def _select_next_links(scopes: list[MarkupNode], selector: Selector | None) -> list[Node]:
    """Return the matches of `pages.next`, those labelled "next" first. Some pagers give all their links one class."""

    def is_labelled_next(node: Node) -> bool:
        return bool(NEXT_PAGE_PREFIX.match(node.owner.text if isinstance(node, AttributeNode) else node.text))

    return sorted(_select_in_scopes(scopes, selector), key=is_labelled_next, reverse=True) if selector else []


def _extract_next(links: list[Node], config: ListConfig, base_url: str, source: PageSource) -> str | int | None:
    """Return the next page's URL or cursor, or None on the last page.

    If the config builds its requests without {next}, the value only shows that there is a next page.
    """
    for node in links:
        if isinstance(node, JsonNode) and node.raw is False:
            return None
        if "next" in config.pages.placeholders:
            if node.value:
                return node.raw if isinstance(node, JsonNode) and isinstance(node.raw, int) else node.value
        elif config.pages.uses_templates:
            return node.value or "more"
        elif (href := _get_next_href(node, config.pages.next)) and not href.startswith("#"):
            return join_url(apply_xml_base(node, base_url), href, source.encoding)
    return None


def _get_next_href(node: Node, selector: Selector | None) -> str | None:
    """Return the URL in a match of `pages.next`. Of the URLs in a Link header, only the one with rel="next" counts."""
    if selector and selector.language is SelectorLanguage.HEADER and node.source.startswith("<"):
        match = re.search(r'<([^<>]*)>[^<]*rel="?next', node.source)
        return match[1] if match else None
    return get_href(node)


def _extract_total(scopes: list[MarkupNode], selector: Selector | None, wording: re.Pattern[str]) -> int | None:
    """Return the total of pages or rows in the text that `selector` matches, or None if it matches no number.

    `wording` picks the total out of a phrase such as "page 1 of 5". Of several numbers, such as a pager's, the highest
    is taken, because too high a total loses no rows.
    """
    if selector is None:
        return None
    if selector.language is SelectorLanguage.REGEX:
        scopes = [MarkupNode(_NO_BREAK_SPACE.sub(" ", scope.source)) for scope in scopes]
    numbers = []
    for node in _select_in_scopes(scopes, selector):
        text = node.text.lower()
        if match := wording.search(text):
            text = "".join(match.groups(""))
        numbers += [int(number.replace(",", "")) for number in _NUMBER.findall(text)]
    return max(numbers, default=None)


def _build_signature(
    whole: MarkupNode, unwrapped: MarkupNode, items: Selector | None, *, has_rows: bool
) -> PageSignature:
    markup = whole.source.lower()
    outage_words = frozenset(OUTAGE_WORDS.findall(markup))
    if items and items.language is SelectorLanguage.JSON and (data := unwrapped.data) is not None:
        status = [item for item in data.items() if _STATUS_KEY.fullmatch(item[0])] if isinstance(data, dict) else []
        has_end_notice = jmespath.search(items.expression, data) == [] or bool(END_NOTICE.search(str(status)))
        return PageSignature(outage_words=outage_words, status=status, has_end_notice=has_end_notice)
    tags = frozenset(_TAG_AND_CLASS.findall(markup))
    if has_rows:
        return PageSignature(tags, outage_words)
    # For HTML that is wrapped in JSON, only the HTML counts as text, so that an empty wrapper is a blank page.
    text = unwrapped.text if whole.data is not None else whole.text
    has_end_notice = len(text) < _MAX_END_NOTICE_LENGTH and bool(END_NOTICE.search(text))
    return PageSignature(tags, outage_words, is_blank=not text and not tags, has_end_notice=has_end_notice)


def _says_empty(whole: MarkupNode, signature: PageSignature, *, is_feed: bool) -> bool:
    """Return True if a page without rows shows that its list is empty, even if it says so among the site's menus."""
    return not signature.outage_words and bool(is_feed or signature.has_end_notice or EMPTY_NOTICE.search(whole.text))


def _explain_no_rows(config: ListConfig, page: MarkupNode, match_count: int, url: str) -> str:
    """Return a message for the user about why a page gave no rows, with a fix where one is likely."""
    if config.unwrap and not page.source:
        return config.unwrap.describe_miss(url)
    if not config.items:
        return f"{config.source.path}: there is no group of repeated links on {url}"
    if match_count:
        return (
            f"{config.items.label} matches {match_count:,} times on {url} but no match gives a link.\n"
            "Select it with fields.url, or build it: url: {template: '/view/{id}'}"
        )
    is_json = isinstance(page.data, dict | list)
    if (config.items.language is SelectorLanguage.JSON) != is_json:
        return f"{config.items.describe_miss(url)}\nThe response is {'JSON' if is_json else 'not JSON'}."
    if not config.render and not is_xml(Path(config.source.path)) and is_scripted_page(page.source):
        return f"{config.items.describe_miss(url)}\nThe page has scripts. If they write the rows, add: render: true"
    return config.items.describe_miss(url)
