"""Builds the rows of a list page: the URL, title, date and custom fields of each match of the `items` selector."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from string import punctuation
from urllib.parse import quote

from lxml import etree

from sitecrawler.config.lists import BUILT_IN_FIELDS, ListConfig
from sitecrawler.exceptions import SelectorError
from sitecrawler.extract.dates.bylines import DEADLINE_LABEL
from sitecrawler.extract.dates.list_columns import parse_date_column
from sitecrawler.extract.dates.list_dates import find_full_date, is_relative_date, parse_list_date
from sitecrawler.extract.headlines.finder import limit_title
from sitecrawler.extract.headlines.title_parts import strip_markup
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import ElementNode, JsonNode, Node
from sitecrawler.extract.selection.selected_fields import extract_fields
from sitecrawler.extract.selection.selectors import PLACEHOLDER, FieldTemplate, Selector
from sitecrawler.extract.text import CJK_RANGE, remove_spaces
from sitecrawler.extract.urls import resolve_url
from sitecrawler.items import Row
from sitecrawler.lists.fetching.templates import fill_url_template
from sitecrawler.lists.parsing.anchors import find_row_href, find_row_title, get_href, get_link_title, iter_links
from sitecrawler.lists.parsing.feed_parser import (
    DATE_SELECTORS,
    TITLE_SELECTORS,
    ParsedFeedItem,
    choose_hrefs,
    is_one_of,
    may_lack_links,
    separate_by_guid,
)
from sitecrawler.lists.parsing.unlinked_rows import MatchKind, RowPattern, has_unread_link, split_title_and_date
from sitecrawler.lists.rows.row_urls import is_unlinked, make_unlinked_url

_MAX_MATCHES_PER_URL = 3
_DIGIT = re.compile(r"\d")
_CHINESE = re.compile(f"[{CJK_RANGE}]")
# The XPath axes and CSS combinators by which a selector reaches outside the element that it is applied to.
_LEAVES_ROW = re.compile(r"(?:following|preceding|ancestor|parent)[\w-]*::|\.\.|\s[+~]\s")


@dataclass(frozen=True, slots=True)
class DetectedRow:
    """Holds a row that was found automatically, for a config that has no `items` selector."""

    node: ElementNode
    href: str
    title: str


@dataclass(frozen=True, slots=True)
class RowLocation:
    """Records where page 1 had its rows and what they look like, so that later pages are read in the same way.

    Later pages cannot be judged alone, because a last page may have fewer rows than its sidebar has links, or only rows
    with no link.
    """

    # The XPath of auto-detected rows, the hrefs inside those of page 1, and all the others on that page.
    xpath: str = ""
    row_hrefs: frozenset[str] = frozenset()
    other_hrefs: frozenset[str] = frozenset()
    # What the linked matches of the `items` selector have in common.
    pattern: RowPattern | None = None
    # True if a later page has the same links at this place while others changed, so that they are not the rows.
    is_menu: bool = False


class RowParser:
    """Builds the rows of one list page, and collects notes about matches and fields that gave nothing."""

    def __init__(
        self, config: ListConfig, source: PageSource, base_url: str, now: datetime, pattern: RowPattern | None = None
    ) -> None:
        """Prepare to parse `source`. `pattern` describes the rows of page 1, if this is a later page."""
        self.pattern = pattern
        self._config = config
        self._source = source
        self._base_url = config.task.link_base or base_url
        self._now = now
        # The text that `fields.published` gave for each match.
        self._date_texts: dict[Node, str] = {}
        self.notes: dict[object, str] = {}
        # The note for each field whose selector gave nothing in any row.
        self.dead_fields: dict[str, str] = {}
        # The number of matches that look like rows but gave no link.
        self.unlinked_count = 0

    def parse_matches(self, nodes: list[Node]) -> list[Row]:
        """Return one row for each distinct URL in `nodes`, and for each match with no link that is evidently a row.

        Other matches, such as a table header, are skipped. Raises SelectorError if clearly different rows have the same
        URL.
        """
        parsed = [(node, self._parse_match(node)) for node in nodes]
        if linked := [(node, row) for node, row in parsed if row]:
            self.pattern = RowPattern.from_rows(linked)
        unlinked_rows, unsure = self._find_unlinked_rows(parsed)
        return self._check_rows([(node, row or unlinked_rows.get(node)) for node, row in parsed], unsure)

    def parse_feed(self, items: list[ParsedFeedItem]) -> list[Row]:
        """Return one row for each distinct item of a feed. Raises SelectorError as `parse_matches` does."""
        rule = self._config.fields.get("url")
        values = [self._extract_feed_values(item) for item in items]
        if isinstance(rule, FieldTemplate):
            hrefs = [self._extract_href(item.node, known) for item, known in zip(items, values, strict=True)]
        else:
            hrefs = choose_hrefs(items, rule)
        urls = [self._resolve(href) if href else None for href in hrefs]
        nodes, rows = [], []
        if any(urls) or self.pattern or may_lack_links(items, rule):
            for item, url, known in zip(items, urls, values, strict=True):
                if url or known["title"]:
                    nodes.append(item.node)
                    rows.append(self._build_feed_row(item, url, known))
        parsed: list[tuple[Node, Row]] = list(zip(nodes, separate_by_guid(rows), strict=True))
        if any(urls):
            self.pattern = RowPattern.from_rows(parsed)
        return self._check_rows(parsed, [item.node for item in items if item.node not in nodes and item.node.text])

    def parse_detected(self, detected: list[DetectedRow]) -> list[Row]:
        """Return one row for each distinct URL among the rows that were found without a selector."""
        parsed = [(row.node, self._build_row(row.node, row.href, {"title": row.title})) for row in detected]
        return self._check_rows(parsed, [node for node, row in parsed if not row and _looks_like_row(node)])

    def _parse_match(self, node: Node) -> Row | None:
        values = self._extract_values(node)
        return self._build_row(node, self._extract_href(node, values), values)

    def _extract_values(self, node: Node) -> dict[str, str]:
        return extract_fields(node, {name: rule for name, rule in self._config.fields.items() if name != "url"}, {})

    def _extract_feed_values(self, item: ParsedFeedItem) -> dict[str, str]:
        """Return the values of an item's fields, with feedparser's title unless the config selects another."""
        values = self._extract_values(item.node)
        if is_one_of(self._config.fields.get("title"), TITLE_SELECTORS) or "title" not in values:
            values["title"] = item.title
        return values

    def _build_feed_row(self, item: ParsedFeedItem, url: str | None, values: dict[str, str]) -> Row:
        rule = self._config.fields.get("published")
        others = {name: value for name, value in values.items() if name != "title"}
        row = self._fill_row(item.node, url or "", values["title"], others)
        if rule is None or (not row.published and is_one_of(rule, DATE_SELECTORS)):
            row = replace(row, published=parse_list_date(item.date, self._now, self._config.timezone) or row.published)
        return replace(row, url=url or self._make_unlinked_url(row), guid=item.guid)

    def _find_unlinked_rows(self, parsed: list[tuple[Node, Row | None]]) -> tuple[dict[Node, Row], list[Node]]:
        """Return the row for each match with no link that is evidently one, and the matches that call for a note.

        Matches whose links cannot be read become rows only as a minority. Otherwise the config is what is wrong.
        """
        linked = [node for node, row in parsed if row]
        if not self.pattern or len(linked) == len(parsed):
            return {}, [node for node, row in parsed if not row and _looks_like_row(node)]
        rows, unsure = {}, []
        linked_elements = {node.root for node in linked if isinstance(node, ElementNode)}
        for position, (node, linked_row) in enumerate(parsed):
            if linked_row or _overlaps(node, linked_elements):
                continue
            row = self._build_unlinked_row(node)
            if any(remove_spaces(value) == remove_spaces(name) for name, value in row.fields.items()):
                continue  # These are the headings after which the fields are named.
            kind = self.pattern.classify(node, row, is_leading=position == 0)
            if kind is MatchKind.ROW:
                rows[node] = row
            if kind is MatchKind.UNSURE or (_looks_like_row(node) and (node not in rows or has_unread_link(node))):
                unsure.append(node)
        if sum(map(has_unread_link, rows)) > len(linked):
            rows = {node: row for node, row in rows.items() if not has_unread_link(node)}
        if _alternates(parsed):
            # These may be excerpts or bylines. A date shows that one is a row only if rows hold their own dates.
            has_own_dates = self.pattern.is_dated and not self._is_date_outside_row()
            rows = {node: row for node, row in rows.items() if row.published and has_own_dates}
            unsure = [node for node in unsure if len(linked) == 1 or _looks_like_row(node)]
        return rows, unsure

    def _is_date_outside_row(self) -> bool:
        rule = self._config.fields.get("published")
        return isinstance(rule, Selector) and bool(_LEAVES_ROW.search(rule.expression))

    def _build_unlinked_row(self, node: Node) -> Row:
        """Return the row that a match with no link would be. Its title may be empty."""
        values, rule = self._extract_values(node), self._config.fields.get("published")
        names = PLACEHOLDER.findall(rule.text) if isinstance(rule, FieldTemplate) else ["published"]
        is_date = rule and self._extract_date(node, values.get("published", ""), "")
        text, date = split_title_and_date(node, [values.get(name, "") for name in names] if is_date else [])
        is_record = isinstance(node.data, dict)
        row = self._fill_row(node, "", values.get("title") or (find_row_title(node, "") if is_record else text), values)
        if not row.published:
            # A selector that relies on the link's place misses the date of a row that has no link.
            published = parse_list_date(date, self._now, self._config.timezone) if rule else find_full_date(date)
            row = replace(row, published=published)
        return replace(row, url=self._make_unlinked_url(row))

    def _make_unlinked_url(self, row: Row) -> str:
        return make_unlinked_url(self._config.base_url, row.title, row.published)

    def _extract_href(self, node: Node, values: dict[str, str]) -> str | None:
        match self._config.fields.get("url"):
            case Selector() as selector:
                return next(filter(None, map(get_href, node.select(selector))), None)
            case FieldTemplate() as template:
                known = {"title": find_row_title(node, "")} if "{title}" in template.text else {}
                known |= values | self._extract_url_parts(node, template)
                encoding = self._config.encoding or self._source.encoding
                url = fill_url_template(template.text, known, encoding, self._config.timezone)
                return url if template.can_fill(known) else None
        return find_row_href(node)

    def _extract_url_parts(self, node: Node, template: FieldTemplate) -> dict[str, str]:
        """Return the raw values of the fields in a URL template. Read as HTML, "&copy=1" would turn into "©=1"."""
        rules = {name: self._config.fields.get(name) for name in PLACEHOLDER.findall(template.text)}
        parts = {name: node.select_first(rule) for name, rule in rules.items() if isinstance(rule, Selector)}
        return {name: part.value for name, part in parts.items() if part}

    def _build_row(self, node: Node, href: str | None, values: dict[str, str]) -> Row | None:
        if not href or not (url := self._resolve(href)):
            return None
        return self._fill_row(node, url, values.get("title") or find_row_title(node, href), values)

    def _fill_row(self, node: Node, url: str, title: str, values: dict[str, str]) -> Row:
        """Return the row with this URL and default title, once the templates that use them are filled in."""
        templates = {
            name: rule
            for name, rule in self._config.fields.items()
            if isinstance(rule, FieldTemplate) and name != "url"
        }
        values = extract_fields(node, templates, {"url": url, "title": title, **values}) | values
        title = values.get("title", title)
        published = self._extract_date(node, values.get("published", ""), title)
        deadlines = (find_full_date(value) for name, value in values.items() if DEADLINE_LABEL.search(name))
        return Row(
            url=url,
            title=title,
            published=None if "published" not in self._config.fields and published in deadlines else published,
            has_relative_date=is_relative_date(values.get("published", "")),
            fields={name: value for name, value in values.items() if name not in BUILT_IN_FIELDS},
        )

    def _resolve(self, href: str) -> str | None:
        """Return a row's absolute URL, or None if it is invalid. The fragment is kept only if it identifies the item.

        That is so for a script's route, for an item on the list's own page, and for a URL built from a template.
        """
        url, fragment = resolve_url(self._base_url, href, self._source.encoding), href.partition("#")[2]
        identifies_item = fragment.startswith(("/", "!")) or url in (self._source.url, self._base_url)
        if url and fragment and (identifies_item or isinstance(self._config.fields.get("url"), FieldTemplate)):
            return f"{url}#{quote(fragment, safe=punctuation)}"
        return url

    def _extract_date(self, node: Node, field_text: str, title: str) -> str | None:
        """Return a row's date from `fields.published`, or without that field the only full date beside its title."""
        rule, zone = self._config.fields.get("published"), self._config.timezone
        if rule is None:
            return _find_unlabelled_date(node, title) if isinstance(node, ElementNode) else None
        match = node.select_first(rule) if isinstance(rule, Selector) else None
        spaced_text = _get_spaced_text(match) if match else ""
        date = parse_list_date(spaced_text, self._now, zone)
        self._date_texts[node] = spaced_text if date else field_text
        return date or parse_list_date(field_text, self._now, zone)

    def _finish_rows(self, parsed: Sequence[tuple[Node, Row | None]]) -> list[Row]:
        """Return the rows with their titles as text within the limit, and with their dates read together as one column.

        The URLs of rows with no link are made before this, so that they do not depend on the other rows.
        """
        rows = {node: row for node, row in parsed if row}
        texts = {node: text for node in rows if _DIGIT.search(text := self._date_texts.get(node, ""))}
        is_chinese = any(_CHINESE.search(row.title) for row in rows.values())
        column = parse_date_column(list(texts.values()), self._now, self._config.timezone, is_chinese=is_chinese)
        dates = dict(zip(texts, column, strict=True)) if column else {}
        return [
            replace(
                row,
                title=limit_title(strip_markup(row.title) if isinstance(node, JsonNode) else row.title),
                published=dates.get(node, row.published),
            )
            for node, row in rows.items()
        ]

    def _check_rows(self, parsed: Sequence[tuple[Node, Row | None]], unlinked: list[Node]) -> list[Row]:
        """Return the parsed rows without duplicates, and add notes on the `unlinked` matches and on dead fields.

        Raises SelectorError if different rows have the same URL.
        """
        rows = self._finish_rows(parsed)
        linked = [(node, row) for node, row in parsed if row and not is_unlinked(row.url)]
        self._reject_shared_links(linked)
        if unlinked:
            self.unlinked_count = sum(map(_looks_like_row, unlinked))
            self.notes["unlinked"] = (
                f"{len(unlinked)} of the rows on {self._source.url} gave no link, such as: {unlinked[0].text[:60]}"
            )
        if linked:
            self.dead_fields = dict(self._describe_dead_fields(rows))
            self.notes |= {self._config.fields[name]: note for name, note in self.dead_fields.items()}
        return deduplicate_rows(rows)

    def _reject_shared_links(self, linked: list[tuple[Node, Row]]) -> None:
        """Raise SelectorError if different rows gave the same URL, since all but one would be lost silently."""
        nodes_by_url: dict[str, dict[str, Node]] = defaultdict(dict)
        titles = {row.url: row.title for _, row in linked}
        for node, row in linked:
            nodes_by_url[row.url][node.text] = node
        for url, nodes in nodes_by_url.items():
            # One row may rightly appear twice: pinned and in its place, or as an image and as a title.
            is_shared_by_all = len(nodes_by_url) == 1 and len(nodes) > _MAX_MATCHES_PER_URL
            if is_shared_by_all or (len(nodes) > 1 and _have_own_title_links(nodes.values(), titles[url])):
                raise SelectorError(
                    f"{len(nodes)} different rows on {self._source.url} have the same link, {url}\n"
                    f'In {self._config.source.path}, have "fields.url" select each row\'s own.'
                )

    def _describe_dead_fields(self, rows: list[Row]) -> Iterator[tuple[str, str]]:
        """Yield the name of each field whose selector gave a value in none of `rows`, with a note for the user."""
        for name, rule in self._config.fields.items():
            if not isinstance(rule, Selector):
                continue
            if name not in BUILT_IN_FIELDS and not any(name in row.fields for row in rows):
                yield name, f"{rule.label} matches in no row of {self._source.url}"
            elif name == "published" and not any(row.published for row in rows):
                yield name, f"{rule.label} gives no date that can be read, in any row of {self._source.url}"


def deduplicate_rows(rows: Iterable[Row]) -> list[Row]:
    """Return the first row for each URL, in their original order."""
    by_url: dict[str, Row] = {}
    for row in rows:
        by_url.setdefault(row.url, row)
    return list(by_url.values())


def _have_own_title_links(nodes: Iterable[Node], shared_title: str) -> bool:
    """Return whether rows that share a link also have different links with longer titles, and so are different items.

    One notice that is listed under two categories has different links too, but their texts are shorter.
    """
    hrefs = [
        {href for link, href in iter_links(node.root) if len(get_link_title(link)) > len(shared_title)}
        for node in nodes
        if isinstance(node, ElementNode)
    ]
    return any(first - second and second - first for first, second in pairwise(hrefs))


def _overlaps(node: Node, rows: set[etree._Element]) -> bool:
    """Return whether a match is a part of one of `rows`, or a container of one."""
    if not isinstance(node, ElementNode):
        return False
    return not (rows.isdisjoint(node.root.iterancestors()) and rows.isdisjoint(node.root.iterdescendants()))


def _alternates(parsed: list[tuple[Node, Row | None]]) -> bool:
    """Return whether each linked row is followed by a match that has text and no link, or each is preceded by one."""
    are_linked = "".join("1" if row else "0" for node, row in parsed if row or node.text)
    return "1" in are_linked and "11" not in are_linked and not (are_linked[0] == are_linked[-1] == "1")


def _find_unlabelled_date(node: ElementNode, title: str) -> str | None:
    """Return the only full date beside a row's title, unless its label or its column's header makes it a deadline."""
    text = _get_spaced_text(node)
    if node.root.tag == "tr" and (table := next(node.root.iterancestors("table"), None)) is not None:
        headers = ["".join(map(str, header.itertext())) for header in next(table.iter("tr")).findall("*")]
        cells = list(map(ElementNode.from_lxml, node.root.findall("*")))
        # A first row with digits is one of the list's rows, and no header.
        if len(cells) == len(headers) and not _DIGIT.search("".join(headers)):
            pairs = zip(headers, cells, strict=True)
            text = " ".join(_get_spaced_text(cell) for header, cell in pairs if not DEADLINE_LABEL.search(header))
    return find_full_date(text.replace(title, " "))


def _get_spaced_text(node: Node) -> str:
    """Return a node's text with a space between its elements, because a date may be split over several."""
    return " ".join(" ".join(map(str, node.root.itertext())).split()) if isinstance(node, ElementNode) else node.text


def _looks_like_row(node: Node) -> bool:
    """Return whether a match should have given a link: it is no element, or has text and an href or onclick."""
    return not isinstance(node, ElementNode) or bool(
        node.text and node.root.xpath("descendant-or-self::*[@href or @onclick]")
    )
