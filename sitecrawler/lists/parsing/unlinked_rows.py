"""Tells a row that has no link from the other matches of `items` that have none, such as headers and separators.

A match is judged against the rows that do have links: by its date, or else by its structure.
"""

import re
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum, auto

from lxml import etree

from sitecrawler.extract.dates.formats import FULL_DATE_PATTERNS, TIME_OF_DAY
from sitecrawler.extract.keywords import VIEW_COUNT_NAME, WEEKDAY, is_pager_label
from sitecrawler.extract.selection.nodes import ElementNode, JsonNode, Node
from sitecrawler.items import Row

_DATE_LABEL = r"(?:发布|更新)?(?:时间|日期)|\b(?:posted|published|date)(?: on)?\b"
_AROUND_DATE = re.compile(rf"{TIME_OF_DAY.pattern}|{WEEKDAY}|{_DATE_LABEL}|\W", re.IGNORECASE)
_DATE_PATTERNS = [*FULL_DATE_PATTERNS, re.compile(r"(?<![\d.-])[01]?\d[-/月][0-3]?\d(?![\d-])日?")]
_BRACKETED_GAP = re.compile(r"[\[(（【]?\s*\0(?:\s*\d\d?:\d\d(?::\d\d)?)?\s*[\])）】]?")
_SEPARATORS = " \t-–—|·•:：,，/"
# A serial number or a count of views changes between runs, and the row would be new each time.
_COUNTER = re.compile(rf"\W*(?:(?:{VIEW_COUNT_NAME}|view)\W*)?\d[\d,]*\s*(?:次|views?|hits)?\W*", re.IGNORECASE)
# This matches a remark such as "No more results" or "Last updated", once its date is removed.
_LIST_REMARK = re.compile(
    r"\W*(?:(?:暂无|没有|无)(?:更多|相关|任何)?(?:数据|记录|内容|信息|公告|通知|结果)?了?|(?:加载|查看)?更多|已?到底了?"
    r"|no (?:more(?: \w+)?|results|records|posts|items|data|rows|entries)(?: found| available)?|(?:load|show) more"
    r"|(?:数据|最后|最近)?(?:更新|截至)(?:时间|日期|于)?|(?:last )?(?:updated?|modified)(?: on| at)?|as of"
    r"|today|yesterday|[今昨]天|合计|总计|total"
    rf"|共?\s*\d+\s*(?:[条项篇页]|items?|notices?|posts?|results?)(?:记录)?|{WEEKDAY}|[\W\d])++",
    re.IGNORECASE,
)
_PLACEHOLDER_HREF = re.compile(r"\s*(?:#*|javascript:\s*(?:void\s*\(?0?\)?)?;?)\s*", re.IGNORECASE)
_FORMATTING_TAGS = ("a", "b", "strong", "i", "em", "font", "br", "img", "html", "head", "body")
_MAX_COLUMN_LABEL_SIZE = 15


class MatchKind(Enum):
    """Enumerates what a match with no link is: a row, perhaps a row, or something else, such as a header."""

    ROW = auto()
    UNSURE = auto()
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class RowPattern:
    """Describes what a page's linked rows have in common, for matches with no link to be compared with."""

    # The tag and the number of table cells of each row.
    outlines: frozenset[tuple[str, int]]
    # The `class` of each row.
    classes: frozenset[str]
    # The parts that all rows have outside their links: elements as "tag.class", or the keys of a JSON object.
    parts: frozenset[str]
    is_dated: bool
    min_title_length: int

    @classmethod
    def from_rows(cls, linked: Sequence[tuple[Node, Row]]) -> "RowPattern":
        return cls(
            outlines=frozenset(_get_outline(node) for node, _ in linked),
            classes=frozenset(_get_class(node) for node, _ in linked),
            parts=frozenset.intersection(*(_get_parts(node) for node, _ in linked)),
            is_dated=2 * sum(bool(row.published) for _, row in linked) >= len(linked),
            min_title_length=min(len(row.title) for _, row in linked),
        )

    def classify(self, node: Node, row: Row, *, is_leading: bool) -> MatchKind:
        """Return what a match with no link is, given the `row` that it would be.

        `is_leading` means that it is the page's first match, which is where a header is.
        """
        if not row.title or _LIST_REMARK.fullmatch(row.title) or is_pager_label(row.title):
            return MatchKind.OTHER
        if _is_json_object(node):
            is_alike = row.published or (
                not self.is_dated and 2 * len(self.parts & _get_parts(node)) >= len(self.parts)
            )
            return MatchKind.ROW if is_alike else MatchKind.UNSURE
        root, (tag, cell_count) = node.tree.root, _get_outline(node)
        if root.xpath("ancestor::thead | self::*[th and not(td)]"):
            return MatchKind.OTHER
        # One cell that spans the table is a heading or a remark.
        has_like_outline = any(tag == other and (cell_count > 1) == (count > 1) for other, count in self.outlines)
        if row.published and self.is_dated:
            return MatchKind.ROW if has_like_outline else MatchKind.UNSURE
        if (tag, cell_count) not in self.outlines or _has_only_column_labels(root):
            return MatchKind.OTHER
        has_class, has_parts = _get_class(node) in self.classes, self.parts <= _get_parts(node)
        if has_class and has_parts and self.parts and not is_leading and 2 * len(row.title) >= self.min_title_length:
            return MatchKind.ROW
        return MatchKind.UNSURE if has_parts and (has_class or self.parts) else MatchKind.OTHER


def split_title_and_date(node: Node, date_texts: Iterable[str]) -> tuple[str, str]:
    """Return a match's text without its date and its counters, and the text of that date.

    `date_texts` are what the config's fields gave for the date, which may be in a form such as "3 days ago".
    """
    if _is_json_object(node):
        return "", ""
    root, date = deepcopy(node.tree.root), ""
    date_texts = set(filter(None, date_texts))
    for element in root.iter():
        for place in ("text", "tail") if isinstance(element.tag, str) else ("tail",):
            text = " ".join((getattr(element, place) or "").split())
            if _is_only_date(text):
                date = date or text
                setattr(element, place, " ")
            elif _COUNTER.fullmatch(text) and not _is_within_sentence(element):
                setattr(element, place, " ")
    title = ElementNode.from_lxml(root).text
    for text in date_texts:
        if text in title and (rest := _cut(title, title.rindex(text), title.rindex(text) + len(text))):
            title, date = rest, date or text
    if not date and (found := [match for pattern in FULL_DATE_PATTERNS for match in pattern.finditer(title)]):
        # A title may have a date of its own, but the row's is at one end.
        match = min(found, key=lambda match: min(match.start(), len(title) - match.end()))
        title, date = _cut(title, *match.span()), match[0]
    return title.strip(_SEPARATORS), date


def has_unread_link(node: Node) -> bool:
    """Return whether a match that gave no URL has a link all the same, which a script makes or `fields.url` misses."""
    if _is_json_object(node):
        return False
    targets = node.tree.root.xpath("descendant-or-self::*/@href | descendant-or-self::*/@onclick")
    return not all(map(_PLACEHOLDER_HREF.fullmatch, targets))


def _cut(text: str, start: int, end: int) -> str:
    """Return `text` without the date between `start` and `end`, its time of day and the brackets around them."""
    return " ".join(_BRACKETED_GAP.sub(" ", f"{text[:start]}\0{text[end:]}").split()).strip(_SEPARATORS)


def _is_only_date(text: str) -> bool:
    rests = (pattern.subn("", text, count=1) for pattern in _DATE_PATTERNS)
    return any(count and not _AROUND_DATE.sub("", rest) for rest, count in rests)


def _is_within_sentence(element: etree._Element) -> bool:
    return element.tag in ("b", "strong", "font", "sup", "sub") and bool((element.tail or "").strip())


def _has_only_column_labels(root: etree._Element) -> bool:
    """Return whether a match has several texts that are all short and free of digits, as a header has."""
    texts = [text for text in (str(piece).strip() for piece in root.itertext()) if text]
    return len(texts) > 1 and all(
        len(text.encode()) <= _MAX_COLUMN_LABEL_SIZE and not re.search(r"\d", text) for text in texts
    )


def _is_json_object(node: Node) -> bool:
    return isinstance(node, JsonNode) and isinstance(node.raw, dict)


def _get_outline(node: Node) -> tuple[str, int]:
    if not isinstance(node, ElementNode):
        return "", 0
    return str(node.root.tag), len(node.root.findall("td")) + len(node.root.findall("th"))


def _get_class(node: Node) -> str:
    return node.root.get("class", "") if isinstance(node, ElementNode) else ""


def _get_parts(node: Node) -> frozenset[str]:
    if _is_json_object(node):
        return frozenset(node.data)
    if not isinstance(node, ElementNode):
        return frozenset()
    in_links = {inner for link in node.root.iterdescendants("a") for inner in link.iter()}
    return frozenset(
        f"{part.tag!s}.{part.get('class', '')}"
        for part in node.root.iterdescendants(etree.Element)
        if part not in in_links and (part.tag not in _FORMATTING_TAGS or part.get("class"))
    )
