"""Finds the headings of a table's columns, and writes a field for each. The table may be built of any tags."""

import re
from dataclasses import dataclass
from itertools import islice

from sitecrawler.config.lists import BUILT_IN_FIELDS
from sitecrawler.extract.keywords import VIEW_COUNT_NAME, is_navigation_label
from sitecrawler.lists.infer.draft import Fields
from sitecrawler.lists.infer.groups import Group
from sitecrawler.lists.infer.page import Element, HtmlPage, get_self_and_ancestors, true_ratio
from sitecrawler.lists.infer.selectors import select_all

_TITLE_HEADING = re.compile(r"标题|名称|主题|\b(?:title|subject|name|description|titel)\b", re.IGNORECASE)
# These columns change while the notice does not: its place in the list, its views and the time that is left.
_VOLATILE_HEADING = re.compile(
    rf"序号?|#|s\.? ?no\.?|(?:{VIEW_COUNT_NAME}|查看|回复|剩余|倒计时).*|replies|.*(?:left|remaining)",
    re.IGNORECASE,
)
_MAX_HEADING_LENGTH = 40
# The heading row is looked for this many ancestors out from the first row, and among this many siblings before each.
_MAX_HEADER_DISTANCE = 4


@dataclass(frozen=True, slots=True)
class Column:
    """Holds a column's heading, the selector of its cell within a row, and the rows' cells."""

    heading: str
    selector: str
    cells: list[Element]


def find_columns(page: HtmlPage, group: Group) -> list[Column]:
    """Return the columns of the rows `group`, or [] if no row of as many headings stands above them."""
    path, sample = _get_cells(group[-1].element)
    rows = [cells for row in group if len(cells := _get_cells(row.element)[1]) == len(sample)]
    if len(sample) < 2 or len(rows) <= len(group) / 2:
        return []
    for step in get_self_and_ancestors(group[0].element)[:_MAX_HEADER_DISTANCE]:
        for before in islice(step.itersiblings("*", preceding=True), _MAX_HEADER_DISTANCE):
            header = [before, *before.iter("tr")][-1]
            cells = _get_cells(header)[1]
            texts = [_clean_heading(page.get_text(cell)) for cell in cells]
            are_labels = all(len(text) < _MAX_HEADING_LENGTH and not re.search(r"\d\d", text) for text in texts)
            if len(cells) != len(sample) or not are_labels or true_ratio(texts) <= 0.5:
                continue
            # Elsewhere than in the rows' own table, a row of short words may be a menu.
            is_in_table = header.tag == "tr" and step.tag in ("tr", "tbody")
            if is_in_table or cells[-1].tag == "th" or any(map(_TITLE_HEADING.search, texts)):
                is_flat = path == "*" and all(cell.tag == "td" and cell.find(".//td") is None for cell in sample)
                selector = "td:nth-child({})" if is_flat else f"xpath:./{path}[{{}}]"
                return [
                    Column(text, selector.format(at + 1), [row[at] for row in rows]) for at, text in enumerate(texts)
                ]
    return []


def build_column_fields(
    page: HtmlPage, group: Group, columns: list[Column], titles: set[Element], fields: Fields
) -> Fields:
    """Return a field for each column, named by its heading, except for those that `titles` or `fields` already read.

    Buttons, serial numbers and counts of views get none.
    """
    published, taken, found = fields.get("published"), set(titles), Fields()
    if isinstance(published, str) and not published.startswith("re:"):
        taken.update(*(select_all(re.sub(r"(?<![/(\[])@\w+$", "", published), row.element)[:1] for row in group))
    for column in columns:
        name, texts = column.heading, list(filter(None, map(page.get_text, column.cells)))
        is_taken = true_ratio(not taken.isdisjoint(cell.iter("*")) for cell in column.cells) > 0.5
        is_serial = len(texts) > 1 and texts == [str(number + 1) for number in range(len(texts))]
        is_noise = is_serial or _VOLATILE_HEADING.fullmatch(name) or all(map(is_navigation_label, texts))
        if name and name not in (*BUILT_IN_FIELDS, *fields) and not (is_taken or is_noise):
            found[f"{name} {len(found) + 1}" if name in found else name] = column.selector
    return found


def _get_cells(row: Element) -> tuple[str, list[Element]]:
    """Return the XPath from a row to its cells, and the cells. A wrapper that is an only child is looked through."""
    path, cells = "*", row.findall("*")
    while len(cells) == 1:
        path, cells = f"{path}/*", cells[0].findall("*")
    return path, cells


def _clean_heading(text: str) -> str:
    """Return a heading without sorting arrows, a colon, or the spaces that stretch a Chinese word."""
    return re.sub(r"[▲▼↑↓⇅{}]|[:：]$|(?<=[^\x00-\u2fff]) (?=[^\x00-\u2fff])", "", text).strip()
