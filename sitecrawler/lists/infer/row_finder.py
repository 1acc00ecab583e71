"""Finds the rows of an XML task that has no regex for them, anew on every page: they are its main run of links.

infer/ looks for the same, but once, and to write a selector. Released tasks depend on what this one finds.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import mean
from typing import cast

from lxml import etree

from sitecrawler.extract.dates import FULL_DATE_PATTERNS
from sitecrawler.extract.nodes import ElementNode, Node
from sitecrawler.extract.selectors import Selector, SelectorLanguage
from sitecrawler.lists.anchors import links_in, title_of
from sitecrawler.lists.furniture import is_in_furniture
from sitecrawler.lists.row_parser import DetectedRow, RowLocation

_PAGER_WORDS = re.compile(
    r"[\W\d]*(?:[首尾末]页|[上下前后]一?页|更多"
    r"|next|prev(?:ious)?|first|last|older|newer|(?:read )?more)?(?: page| posts)?\W*|page \d+|第\d+页",
    re.IGNORECASE,
)
_LIST_NAME = re.compile("list|post|news|article|notice|entr[yi]", re.IGNORECASE)
_SHORT_DATE = re.compile(r"(?<![\d.])\d\d[-/月]\d\d?(?![\d.])")
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
# How many boxes around a row tell one run from another.
_CONTEXT = 4
# In bytes, so that a Chinese character counts as three letters. A menu's entries are shorter than the first.
_SHORTEST_TITLE, _LONGEST_TITLE = 20, 60
# A box with links to more places than this is a part of the page, not a row.
_MOST_LINKS = 12


def find_rows(
    page: Node, earlier: RowLocation | None, *, is_region: bool
) -> tuple[list[DetectedRow], RowLocation | None]:
    """In a region that the user has cut out, any run will do. Elsewhere it must look like a list."""
    if earlier is None:
        best = _best_run(page, frozenset(), is_region)
        if best is None:
            return [], None
        rows = _with_headlines(_rows_at(page, best, frozenset()))
        own = frozenset(href for row in rows for _, href in links_in(row.node.root))
        return rows, RowLocation(best, own, frozenset(href for _, href in links_in(page.tree.root)) - own)

    rows = _with_headlines(_rows_at(page, earlier.rows, frozenset()))
    if rows and not {row.href for row in rows} <= earlier.own_links:
        return rows, earlier
    # Later pages may be laid out differently, but their rows are links that page 1 did not have.
    on_page_1 = earlier.own_links | earlier.other_links
    other = _best_run(page, on_page_1, is_region)
    if rows:
        return rows, replace(earlier, is_menu=other is not None)
    rows = _rows_at(page, other, earlier.other_links) if other else []
    shapes = set(map(_shape_of, earlier.own_links))
    return (rows if any(row.is_dated or _shape_of(row.href) in shapes for row in rows) else []), earlier


def _best_run(page: Node, ignored: frozenset[str], is_region: bool) -> Selector | None:
    runs = {selector: _rows_at(page, selector, ignored) for selector in _candidates(page.tree.root)}
    links = {href for _, href in links_in(page.tree.root)}
    scores = {
        selector: _score(rows)
        for selector, rows in runs.items()
        if rows
        and (is_region or _is_a_list(rows) or (len(rows) == len(links) > 2 and not is_in_furniture(rows[0].node.root)))
    }
    return max(scores, key=scores.__getitem__, default=None)


def _candidates(root: etree._Element) -> Iterator[Selector]:
    """A selector for each kind of box that holds a link, outer boxes first."""
    paths: dict[str, None] = {}
    for link, _ in links_in(root):
        boxes = [box for box in (link, *link.iterancestors()) if box.tag not in ("html", "body")]
        for level in reversed(range(min(len(boxes), 6))):
            row, *around = boxes[level : level + 1 + _CONTEXT]
            steps = [*map(_step, reversed(around)), _tag(row)]
            paths[("//body/" if len(around) < _CONTEXT and root.tag == "html" else "//") + "/".join(steps)] = None
    return (
        Selector(SelectorLanguage.XPATH, path, label="The run of links found on page 1") for path in list(paths)[:400]
    )


def _step(box: etree._Element) -> str:
    # Names with a number in them, and "odd" and "even", differ from row to row.
    classes = [name for name in box.get("class", "").split() if _is_steady(name)]
    if classes and box.tag not in ("li", "tr"):
        return f"{_tag(box)}[has-class('{classes[0]}')]"
    for attribute in ("id", "width"):
        if _is_steady(value := box.get(attribute, "")) or (attribute == "width" and value.rstrip("%").isdecimal()):
            return f"{_tag(box)}[@{attribute}='{value}']"
    return f"{_tag(box)}[not(@class)]" if box.tag in ("ul", "div", "table") and box.get("class") is None else _tag(box)


def _is_steady(name: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(name)) and not re.search(r"\d\d|-\d|odd|even|first|last|active", name)


def _tag(box: etree._Element) -> str:
    return str(box.tag) if _PLAIN_NAME.fullmatch(str(box.tag)) else "*"


def _rows_at(page: Node, selector: Selector, ignored: frozenset[str]) -> list[DetectedRow]:
    boxes = [ElementNode(found) for found in page.tree.xpath(selector.expression)]
    titled = [(box, _titles(box)) for box in boxes]
    # A link that many rows have is to their column or author.
    uses = Counter(href for _, titles in titled for href in titles)
    rows = []
    for box, titles in titled:
        own = {href: title for href, title in titles.items() if href not in ignored}
        if own and len(titles) <= _MOST_LINKS:
            headed = {href for link, href in links_in(box.root) if link.xpath("ancestor::h2|ancestor::h3|ancestor::h4")}
            href = max(own, key=lambda href: (href in headed, uses[href] == 1, len(own[href].encode())))
            text = f"{box.text.replace(own[href], ' ')} {box.root.tail or ''}"
            is_dated = any(spelling.search(text) for spelling in (*FULL_DATE_PATTERNS, _SHORT_DATE))
            rows.append(DetectedRow(box, href, own[href], is_dated))
    # On a page with no classes, a menu is in the same kind of box as the rows.
    likely = [row for row in rows if _has_marks_of_a_row(row)]
    return likely if len(likely) >= max(len(rows) / 2, 2) else rows


def _has_marks_of_a_row(row: DetectedRow) -> bool:
    is_top_level = re.fullmatch(r"[./]*(?:[^\d/.]*/?|(?:index|about|contact)\.\w+)", row.href)
    return row.is_dated or len(row.title.encode()) >= _SHORTEST_TITLE or not is_top_level


def _is_named_a_list(row: DetectedRow) -> bool:
    boxes = (row.node.root, *islice(row.node.root.iterancestors(), 2))
    return any(_LIST_NAME.search(f"{box.get('class', '')} {box.get('id', '')}") for box in boxes)


def _with_headlines(rows: list[DetectedRow]) -> list[DetectedRow]:
    """Rows in other markup: headings just above the run, whose links are of the same kind as its own."""
    if not rows:
        return rows
    first, known = rows[0].node.root, {row.href for row in rows}
    shapes = set(map(_shape_of, known))
    headings = first.xpath(
        "ancestor::*[position() <= 2]/preceding-sibling::*[1]/descendant-or-self::*[self::h2 or self::h3]"
    )
    boxes = [ElementNode.from_lxml(heading) for heading in cast(list[etree._Element], headings)]
    return [
        DetectedRow(box, href, title, is_dated=False)
        for box in boxes
        for href, title in _titles(box).items()
        if href not in known and _shape_of(href) in shapes and not is_in_furniture(box.root)
    ] + rows


def _titles(box: ElementNode) -> dict[str, str]:
    titles: defaultdict[str, str] = defaultdict(str)
    for link, href in links_in(box.root):
        if not href.startswith("#") and not _PAGER_WORDS.fullmatch(title := title_of(link)):
            titles[href] = titles[href] or title
    return titles


def _is_a_list(rows: list[DetectedRow]) -> bool:
    if mean(row.is_dated for row in rows) > 0.5:
        return True
    is_numbered = all(re.search(r"\d", row.href) for row in rows) and _uniformity(rows) > 0.7
    is_titled = mean(len(row.title.encode()) for row in rows) >= _SHORTEST_TITLE
    is_likely = _is_named_a_list(rows[0]) or (len(rows) >= 2 and (is_numbered or is_titled))
    return is_likely and not is_in_furniture(rows[0].node.root)


def _score(rows: list[DetectedRow]) -> float:
    distinct = {row.href: row for row in rows}.values()
    worth = sum(min(len(row.title.encode()), _LONGEST_TITLE) + 2 * _LONGEST_TITLE * row.is_dated for row in distinct)
    # Its box's name adds little to a real list, but decides between runs of a few short links.
    bonus = 2 * _LONGEST_TITLE if _is_named_a_list(rows[0]) else 0
    return (worth + bonus) * (0.5 + _uniformity(rows)) * (0.2 if is_in_furniture(rows[0].node.root) else 1)


def _uniformity(rows: list[DetectedRow]) -> float:
    """The share of links that have the commonest shape."""
    shapes = Counter((row.href.count("/"), _shape_of(row.href)[:4], "?" in row.href) for row in rows)
    return max(shapes.values()) / len(rows)


def _shape_of(href: str) -> str:
    return re.sub(r"\d+", "0", href)
