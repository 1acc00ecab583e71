"""Turns what the `items` selector matched into rows."""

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
from sitecrawler.lists.anchors import default_link, default_title, href_of, links_in, title_of
from sitecrawler.lists.templates import fill_template, fill_url_template

_OWN_FIELDS = ("url", "title", "published")
_MOST_LINKS_TO_ONE_ITEM = 3


def field_text(node: Node, selector: Selector) -> str:
    if selector.language is SelectorLanguage.JSON:
        return ", ".join(each.text for each in node.select(selector) if each.text)
    found = node.select_first(selector)
    return found.text if found else ""


def read_fields(node: Node, fields: Mapping[str, Selector | FieldTemplate], given: Mapping[str, str]) -> dict[str, str]:
    """The fields that have a value. Templates may use those that are `given`, too."""
    values = {name: field_text(node, how) for name, how in fields.items() if isinstance(how, Selector)}
    for name, how in fields.items():
        known = {**given, **{name: value for name, value in values.items() if value}}
        if isinstance(how, FieldTemplate) and _can_fill(how, known):
            values[name] = fill_template(how.text, known)
    return {name: values[name] for name in fields if values.get(name)}


@dataclass(frozen=True, slots=True)
class DetectedRow:
    node: ElementNode
    href: str
    title: str
    is_dated: bool


class RowParser:
    def __init__(self, config: ListConfig, document: PageSource, base: str, now: datetime) -> None:
        self._config = config
        self._document = document
        self._base = config.task.link_base or base
        self._now = now
        self.notes: dict[object, str] = {}
        # How many matches look like rows, and give no link.
        self.unlinked = 0

    def read(self, nodes: list[Node]) -> list[Row]:
        """Each URL once. A match with no link, such as a table's heading, is no row."""
        return self._distinct([(node, self._row(node)) for node in nodes])

    def read_found(self, found: list[DetectedRow]) -> list[Row]:
        return self._distinct(
            [(each.node, self._row_of(each.node, each.href, {"title": each.title})) for each in found]
        )

    def _distinct(self, found: list[tuple[Node, Row | None]]) -> list[Row]:
        rows = [row for _, row in found if row]
        distinct: dict[str, Row] = {}
        for row in rows:
            distinct.setdefault(row.url, row)
        self._check_for_shared_links([(node, row) for node, row in found if row])
        lost = [node for node, row in found if not row and _looks_like_a_row(node)]
        if lost:
            self.unlinked = len(lost)
            self.notes["unlinked"] = (
                f"{len(lost)} of the rows on {self._document.url} gave no link, such as: {lost[0].text[:60]}"
            )
        if rows:
            self.notes |= self._fields_missed(rows)
        return list(distinct.values())

    def _row(self, node: Node) -> Row | None:
        values = read_fields(node, {name: how for name, how in self._config.fields.items() if name != "url"}, {})
        return self._row_of(node, self._href(node, values), values)

    def _row_of(self, node: Node, href: str | None, values: dict[str, str]) -> Row | None:
        if not href or not (url := self._address(href)):
            return None
        title = values.get("title") or default_title(node, href)
        values = read_fields(node, _templates(self._config.fields), {"url": url, "title": title, **values}) | values
        title = values.get("title", title)
        return Row(
            url=url,
            title=title,
            published=self._published(node, values.get("published", ""), title),
            fields={name: value for name, value in values.items() if name not in _OWN_FIELDS},
        )

    def _href(self, node: Node, values: dict[str, str]) -> str | None:
        match self._config.fields.get("url"):
            case Selector() as selector:
                return next(filter(None, map(href_of, node.select(selector))), None)
            case FieldTemplate() as template:
                known = {"title": default_title(node, "")} if "{title}" in template.text else {}
                known |= self._unrendered(node, template, values)
                encoding = self._config.encoding or self._document.encoding
                return fill_url_template(template.text, known, encoding) if _can_fill(template, known) else None
        return default_link(node)

    def _unrendered(self, node: Node, template: FieldTemplate, values: dict[str, str]) -> dict[str, str]:
        """A part of an address is not HTML: its "&copy=1" is no copyright sign."""
        used = {name: self._config.fields.get(name) for name in PLACEHOLDER.findall(template.text)}
        parts = {name: node.select_first(how) for name, how in used.items() if isinstance(how, Selector)}
        return values | {name: part.value for name, part in parts.items() if part}

    def _address(self, href: str) -> str | None:
        url, fragment = resolve_url(self._base, href, self._document.encoding), href.partition("#")[2]
        # A fragment names the item if it is a script's route, or if the item is on the list's own page.
        is_telling = fragment.startswith(("/", "!")) or url in (self._document.url, self._base)
        if url and fragment and (is_telling or isinstance(self._config.fields.get("url"), FieldTemplate)):
            return f"{url}#{quote(fragment, safe=punctuation)}"
        return url

    def _published(self, node: Node, text: str, title: str) -> str | None:
        how, zone = self._config.fields.get("published"), self._config.timezone
        if how is None:
            return find_full_date(_spaced(node).replace(title, " ")) if isinstance(node, ElementNode) else None
        box = node.select_first(how) if isinstance(how, Selector) else None
        return (box and parse_list_date(_spaced(box), self._now, zone)) or parse_list_date(text, self._now, zone)

    def _check_for_shared_links(self, found: list[tuple[Node, Row]]) -> None:
        """Rows that differ but share a link would pass for one, and the others be lost unseen."""
        sharing: dict[str, dict[str, Node]] = defaultdict(dict)
        titles = {row.url: row.title for _, row in found}
        for node, row in found:
            sharing[row.url][node.text] = node
        for url, nodes in sharing.items():
            # One row may well come twice: pinned and in its place, or as a picture and as a title.
            is_everyones = len(sharing) == 1 and len(nodes) > _MOST_LINKS_TO_ONE_ITEM
            if is_everyones or (len(nodes) > 1 and _have_titles_of_their_own(nodes.values(), titles[url])):
                raise SelectorError(
                    f"{len(nodes)} different rows on {self._document.url} have the same link, {url}\n"
                    f'In {self._config.source.path}, have "fields.url" select each row\'s own.'
                )

    def _fields_missed(self, rows: list[Row]) -> Iterator[tuple[Selector, str]]:
        for name, how in self._config.fields.items():
            if isinstance(how, Selector) and name not in _OWN_FIELDS and not any(name in row.fields for row in rows):
                yield how, f"{how.label} matches in no row of {self._document.url}"
            if isinstance(how, Selector) and name == "published" and not any(row.published for row in rows):
                yield how, f"{how.label} gives no date that can be read, in any row of {self._document.url}"


def _have_titles_of_their_own(nodes: Iterable[Node], shared_title: str) -> bool:
    """Links that differ and say more than the shared one. A notice that is in two columns has ones that say less."""
    links = [
        {href for link, href in links_in(node.root) if len(title_of(link)) > len(shared_title)}
        for node in nodes
        if isinstance(node, ElementNode)
    ]
    return any(one - other and other - one for one, other in pairwise(links))


def _templates(fields: Mapping[str, Selector | FieldTemplate]) -> dict[str, FieldTemplate]:
    return {name: how for name, how in fields.items() if isinstance(how, FieldTemplate) and name != "url"}


def _can_fill(template: FieldTemplate, values: Mapping[str, str]) -> bool:
    return all(values.get(name) for name in PLACEHOLDER.findall(template.text))


def _spaced(node: Node) -> str:
    """With a space between its boxes, over which a date may be split."""
    return " ".join(" ".join(map(str, node.root.itertext())).split()) if isinstance(node, ElementNode) else node.text


def _looks_like_a_row(node: Node) -> bool:
    return not isinstance(node, ElementNode) or bool(
        node.text and node.root.xpath("descendant-or-self::*[@href or @onclick]")
    )


@dataclass(frozen=True, slots=True)
class RowLocation:
    """Where the rows of page 1 are. A last page may have fewer rows than its sidebar has links."""

    rows: Selector
    own_links: frozenset[str]
    other_links: frozenset[str]
    # A later page has shown that these links stay while others change.
    is_menu: bool = False
