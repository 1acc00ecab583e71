"""Builds the rows of a list page: the URL, title, date and custom fields of each match of the `items` selector."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from string import punctuation
from urllib.parse import quote

from sitecrawler.config.list_values import PLACEHOLDER, FieldTemplate
from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import SelectorError
from sitecrawler.extract.list_dates import find_full_date, parse_list_date
from sitecrawler.extract.nodes import ElementNode, Node
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.selectors import Selector, SelectorLanguage
from sitecrawler.extract.urls import resolve_url
from sitecrawler.items import Row
from sitecrawler.lists.anchors import find_row_href, find_row_title, get_href, get_link_title, iter_links
from sitecrawler.lists.templates import fill_template, fill_url_template

_BUILT_IN_FIELDS = ("url", "title", "published")
_MAX_MATCHES_PER_URL = 3


@dataclass(frozen=True, slots=True)
class DetectedRow:
    """Holds a row that was found automatically, for a config that has no `items` selector."""

    node: ElementNode
    href: str
    title: str


@dataclass(frozen=True, slots=True)
class RowLocation:
    """Records the XPath and links of page 1's auto-detected rows, so that later pages are read at the same place.

    Later pages cannot be judged alone, because a last page may have fewer rows than its sidebar has links.
    """

    xpath: str
    # The hrefs inside the rows of page 1, and all the others on that page.
    row_hrefs: frozenset[str]
    other_hrefs: frozenset[str]
    # True if a later page has the same links at this place while others changed, so that they are not the rows.
    is_menu: bool = False


class RowParser:
    """Builds the rows of one list page, and collects notes about matches and fields that gave nothing."""

    def __init__(self, config: ListConfig, source: PageSource, base_url: str, now: datetime) -> None:
        self._config = config
        self._source = source
        self._base_url = config.task.link_base or base_url
        self._now = now
        self.notes: dict[object, str] = {}
        # The note for each field whose selector gave nothing in any row.
        self.dead_fields: dict[str, str] = {}
        # The number of matches that look like rows but gave no link.
        self.unlinked_count = 0

    def parse_matches(self, nodes: list[Node]) -> list[Row]:
        """Return one row for each distinct URL in `nodes`. A match with no link, such as a table header, is skipped.

        Raises SelectorError if clearly different rows have the same URL.
        """
        return self._check_rows([(node, self._parse_match(node)) for node in nodes])

    def parse_detected(self, detected: list[DetectedRow]) -> list[Row]:
        """Return one row for each distinct URL among the rows that were found without a selector."""
        return self._check_rows(
            [(row.node, self._build_row(row.node, row.href, {"title": row.title})) for row in detected]
        )

    def _parse_match(self, node: Node) -> Row | None:
        values = extract_fields(node, {name: rule for name, rule in self._config.fields.items() if name != "url"}, {})
        return self._build_row(node, self._extract_href(node, values), values)

    def _extract_href(self, node: Node, values: dict[str, str]) -> str | None:
        match self._config.fields.get("url"):
            case Selector() as selector:
                return next(filter(None, map(get_href, node.select(selector))), None)
            case FieldTemplate() as template:
                known = {"title": find_row_title(node, "")} if "{title}" in template.text else {}
                known |= values | self._extract_url_parts(node, template)
                encoding = self._config.encoding or self._source.encoding
                return fill_url_template(template.text, known, encoding) if _can_fill(template, known) else None
        return find_row_href(node)

    def _extract_url_parts(self, node: Node, template: FieldTemplate) -> dict[str, str]:
        """Return the raw values of the fields in a URL template. Read as HTML, "&copy=1" would turn into "©=1"."""
        rules = {name: self._config.fields.get(name) for name in PLACEHOLDER.findall(template.text)}
        parts = {name: node.select_first(rule) for name, rule in rules.items() if isinstance(rule, Selector)}
        return {name: part.value for name, part in parts.items() if part}

    def _build_row(self, node: Node, href: str | None, values: dict[str, str]) -> Row | None:
        if not href or not (url := self._resolve(href)):
            return None
        title = values.get("title") or find_row_title(node, href)
        templates = {
            name: rule
            for name, rule in self._config.fields.items()
            if isinstance(rule, FieldTemplate) and name != "url"
        }
        values = extract_fields(node, templates, {"url": url, "title": title, **values}) | values
        title = values.get("title", title)
        return Row(
            url=url,
            title=title,
            published=self._extract_date(node, values.get("published", ""), title),
            fields={name: value for name, value in values.items() if name not in _BUILT_IN_FIELDS},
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
            return find_full_date(_get_spaced_text(node).replace(title, " ")) if isinstance(node, ElementNode) else None
        match = node.select_first(rule) if isinstance(rule, Selector) else None
        if match and (date := parse_list_date(_get_spaced_text(match), self._now, zone)):
            return date
        return parse_list_date(field_text, self._now, zone)

    def _check_rows(self, parsed: list[tuple[Node, Row | None]]) -> list[Row]:
        """Return the parsed rows without duplicates, and add warnings for the matches and fields that gave nothing.

        Raises SelectorError if different rows have the same URL.
        """
        linked = [(node, row) for node, row in parsed if row]
        self._reject_shared_links(linked)
        if unlinked := [node for node, row in parsed if not row and _looks_like_row(node)]:
            self.unlinked_count = len(unlinked)
            self.notes["unlinked"] = (
                f"{len(unlinked)} of the rows on {self._source.url} gave no link, such as: {unlinked[0].text[:60]}"
            )
        if rows := [row for _, row in linked]:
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
            if name not in _BUILT_IN_FIELDS and not any(name in row.fields for row in rows):
                yield name, f"{rule.label} matches in no row of {self._source.url}"
            elif name == "published" and not any(row.published for row in rows):
                yield name, f"{rule.label} gives no date that can be read, in any row of {self._source.url}"


def deduplicate_rows(rows: Iterable[Row]) -> list[Row]:
    """Return the first row for each URL, in their original order."""
    by_url: dict[str, Row] = {}
    for row in rows:
        by_url.setdefault(row.url, row)
    return list(by_url.values())


def extract_text(node: Node, selector: Selector) -> str:
    """Return the text of a selector's first non-empty match. For JSON, join all matches with commas."""
    if selector.language is SelectorLanguage.JSON:
        return ", ".join(match.text for match in node.select(selector) if match.text)
    match = node.select_first(selector)
    return match.text if match else ""


def extract_fields(
    node: Node, fields: Mapping[str, Selector | FieldTemplate], context: Mapping[str, str]
) -> dict[str, str]:
    """Return the non-empty values of a config's `fields` in `node`. Templates may also use the values in `context`."""
    values = {name: extract_text(node, rule) for name, rule in fields.items() if isinstance(rule, Selector)}
    for name, rule in fields.items():
        known = {**context, **{name: value for name, value in values.items() if value}}
        if isinstance(rule, FieldTemplate) and _can_fill(rule, known):
            values[name] = fill_template(rule.text, known)
    return {name: values[name] for name in fields if values.get(name)}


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


def _can_fill(template: FieldTemplate, values: Mapping[str, str]) -> bool:
    return all(values.get(name) for name in PLACEHOLDER.findall(template.text))


def _get_spaced_text(node: Node) -> str:
    """Return a node's text with a space between its elements, because a date may be split over several."""
    return " ".join(" ".join(map(str, node.root.itertext())).split()) if isinstance(node, ElementNode) else node.text


def _looks_like_row(node: Node) -> bool:
    """Return whether a match should have given a link: it is no element, or has text and an href or onclick."""
    return not isinstance(node, ElementNode) or bool(
        node.text and node.root.xpath("descendant-or-self::*[@href or @onclick]")
    )
