"""Finds where a list's rows show their publication dates, and writes the config fields that read them.

A date may be whole in one element of the row, or next to the row. It may also be split over several elements, a
heading above the row and the row's URL. Then each part gets a field, and `published` is a template that joins them.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress, islice, product

from sitecrawler.extract.dates.bylines import DEADLINE_LABEL, is_deadline
from sitecrawler.extract.selection.nodes import ElementNode
from sitecrawler.lists.infer.dates import (
    MAX_BYLINE_LENGTH,
    has_year,
    is_date_part,
    is_only_date,
    iter_date_siblings,
    may_contain_date,
    measure_sortedness,
    parse_day,
)
from sitecrawler.lists.infer.draft import Fields
from sitecrawler.lists.infer.groups import Group, RowCandidate, group_into_slots
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    get_direct_texts,
    get_kind,
    get_names,
    get_selector_tag,
    get_self_and_ancestors,
    get_stable_classes,
    true_ratio,
)
from sitecrawler.lists.infer.selectors import add_suffix, build_field_selector, select_all
from sitecrawler.lists.parsing.anchors import HEADINGS

_PUBLISHED_LABEL = re.compile("发[布表]|publish|posted", re.IGNORECASE)
_OTHER_DATE_LABEL = re.compile(
    "截止|开标|结束|有效|成文|生效|更新|修改|deadline|clos|updat|modif|expir|excerpt|summary|desc|intro", re.IGNORECASE
)
_THREE_NUMBERS = re.compile(r"(?<![\d/.-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d|[-/.]\d)")
_FULL_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_YEAR_IN_URL = r"[/_t](20\d\d)[-/]?[01]\d"
_DAY_IN_BRACKETS = r"[(\[（【]\s*(\d\d?[-/.]\d\d?)\s*[)\]）】]"
_NEIGHBOURS = [f"xpath:{axis}-sibling::{node}[1]" for node in ("text()", "*") for axis in ("following", "preceding")]
_NUMBER_ORDERS = (("day", "month", "year"), ("month", "day", "year"), ("year", "month", "day"))
# The templates that can join each set of parts. The first part of each set contains the year.
_TEMPLATES = {
    ("year", "day"): ("{year} {day}", "{day} {year}"),
    ("month", "day"): ("{month} {day}", "{day} {month}"),
    ("year", "month", "day"): ("{year}-{month}-{day}", "{year} {month} {day}"),
}
_MAX_DATE_LENGTH = 40
_MAX_HEADING_LENGTH = 30
_MAX_PARTS = 4


@dataclass(frozen=True, slots=True)
class _DateMatch:
    """Holds one date that was found in a row: its text, and the element and attribute that it was read from."""

    element: Element
    text: str
    # What to append to the element's selector: "@attribute", or "" for its text. None if the date is a text node
    # beside the element's other content.
    suffix: str | None = ""


@dataclass(frozen=True, slots=True)
class _DatePart:
    """Holds a selector for one part of a date, such as the year, and the text that it gives in each row."""

    selector: str
    texts: list[str]


def build_date_fields(page: HtmlPage, group: Group, headings: Mapping[Element, str]) -> Fields:
    """Return the config fields that read each row's publication date, or {} if the rows show no dates.

    `headings` has the column's heading for each element in a table's cells.
    """
    found = {row: list(_iter_dates(page, row)) for row in group}
    dates_by_row = {
        row: [date for date in dates if not _is_deadline(page, date, row, headings)] for row, dates in found.items()
    }
    if any(found.values()) and not any(dates_by_row.values()):
        return {}
    # A slot holds the dates that are at the same path of tags and classes in their rows.
    slots = group_into_slots(
        (row, (date.suffix, *map(get_kind, get_self_and_ancestors(date.element, row.element))), date)
        for row, dates in dates_by_row.items()
        for date in dates
    )
    best = max(slots, key=lambda slot: _score_slot(list(slot.values()), len(group), headings), default={})
    is_in_prose = all(len(date.text) >= _MAX_DATE_LENGTH for date in best.values())
    if len(best) <= len(group) * (0.8 if is_in_prose else 0.3):
        # A date that follows every row but the last may be the next row's heading, so parts are tried before it.
        return (
            _build_from_siblings(page, group, min_ratio=1)
            or _build_from_parts(page, group)
            or _build_from_siblings(page, group, min_ratio=0.8)
        )

    suffix, texts = next(iter(best.values())).suffix, {row: date.text for row, date in best.items()}
    if suffix is None:
        return _disambiguate(page, _build_text_node_selector(group, list(best.values())), texts)
    # A pinned or featured row has other markup, so its date is at another path.
    firsts = {row: dates[0] for row, dates in dates_by_row.items() if dates and len(dates[0].text) < _MAX_DATE_LENGTH}
    wanted = {row.element: [date.element] for row, date in (firsts | best).items() if date.suffix == suffix}
    selector = build_field_selector(page, wanted, needs_text=not suffix)
    return _disambiguate(page, add_suffix(selector, suffix), texts) if selector else {}


def _iter_dates(page: HtmlPage, row: RowCandidate) -> Iterator[_DateMatch]:
    """Yield each date in a row's text or `datetime` and `title` attributes, with the smallest element around it.

    A date in a plain link's text is skipped, because it is part of the title.
    """
    seen: set[Element] = set()
    link = row.link.element
    for element in row.element.iter("*"):
        for name in ("datetime", "title"):
            if (value := element.get(name, "")[:19]) and has_year(value) and is_only_date(value.replace("T", " ")):
                yield _DateMatch(element, value, f"@{name}")
        own_text = " ".join(" ".join(get_direct_texts(element)).split())
        is_title = element is link and not len(link)
        if is_title or len(own_text) > MAX_BYLINE_LENGTH or not re.search(r"\d|[昨前今]天|day", own_text):
            continue
        contains_title = row.link.text and row.link.text in page.get_text(element) and element is not link
        if len(element) and (contains_title or len(page.get_text(element)) > MAX_BYLINE_LENGTH):
            if _has_readable_date(own_text):
                yield _DateMatch(element, own_text, None)
        elif (container := _find_date_container(page, element, row)) is not None and container not in seen:
            seen.add(container)
            is_text_node = container is link and may_contain_date(own_text)
            yield _DateMatch(container, page.get_text(container), None if is_text_node else "")


def _is_deadline(page: HtmlPage, date: _DateMatch, row: RowCandidate, headings: Mapping[Element, str]) -> bool:
    """Return whether a date's label, its class or its column's header makes it a deadline."""
    row_text, digit = page.get_text(row.element), re.search(r"\d", date.text)
    if digit and not _PUBLISHED_LABEL.search(date.text) and row_text.count(date.text) == 1:
        # The title is left out, as it may end in such a word.
        before = row_text.partition(date.text)[0].replace(row.link.text or "\0", "\0") + date.text[: digit.start()]
        if is_deadline(before, len(before), len(before)):
            return True
    labels = f"{get_names(date.element)} {headings.get(date.element, '')}"
    return bool(DEADLINE_LABEL.search(labels)) and not _PUBLISHED_LABEL.search(labels)


def _find_date_container(page: HtmlPage, element: Element, row: RowCandidate) -> Element | None:
    """Return the first of `element` and its two nearest ancestors in the row whose text is a date with a year.

    The year may be in a sibling element. Without one, return the first that has any date, or else None.
    """
    without_year = None
    for step in get_self_and_ancestors(element, row.element)[:3]:
        text = page.get_text(step)
        if len(text) > MAX_BYLINE_LENGTH or (step is not element and not is_only_date(text)):
            break
        if _has_readable_date(text):
            if has_year(text):
                return step
            if without_year is None:
                without_year = step
    return without_year


def _has_readable_date(text: str) -> bool:
    return may_contain_date(text) and bool(parse_day(text) or _THREE_NUMBERS.search(text))


def _score_slot(dates: list[_DateMatch], row_count: int, headings: Mapping[Element, str]) -> tuple[object, ...]:
    """Return a sort key for `dates`, which are all at the same position in their rows.

    The key is highest for the publication dates, in rows that also show deadlines or other dates.
    """
    first, texts = dates[0], [date.text for date in dates]
    labels = f"{get_names(first.element)} {first.text} {headings.get(first.element, '')}"
    return (
        min(len(dates) / row_count, 0.7),
        true_ratio(len(text) < 60 for text in texts) > 0.5,
        true_ratio(map(has_year, texts)) > 0.9,
        not _OTHER_DATE_LABEL.search(labels),
        not first.suffix,  # An attribute is often in UTC, where the day may differ.
        measure_sortedness(list(map(parse_day, texts))) > 0.8,  # A list is sorted by its publication dates.
        bool(_PUBLISHED_LABEL.search(labels)),
    )


def _build_text_node_selector(group: Group, dates: list[_DateMatch]) -> str:
    """Return an XPath for dates that are bare text nodes, which it finds by their most common separator."""
    selector = "xpath:.//text()"
    if group[0].element.tag != "a" and all(date.element.tag != "a" for date in dates):
        selector += "[not(ancestor::a)]"
    if all(re.search(r"20\d\d", date.text) for date in dates):
        selector += "[contains(., '20')]"
    separators = Counter(re.findall(r"(?<=\d)[-/.月,]", " ".join(date.text for date in dates)))
    return f"{selector}[contains(., '{max(separators, key=separators.__getitem__, default=' ')}')]"


def _build_from_siblings(page: HtmlPage, group: Group, min_ratio: float) -> Fields:
    """Return the fields for dates in the rows' sibling nodes, or {} if under `min_ratio` of the rows have one.

    The result is also {} if fewer than half of the rows are marked `is_dated`.
    """
    if true_ratio(row.is_dated for row in group) < 0.5:
        return {}
    row_elements = {row.element for row in group}

    def extract(selector: str) -> dict[RowCandidate, str]:
        nodes = {row: node for row in group for node in select_all(selector, row.element) if node not in row_elements}
        texts = {row: str(node) if isinstance(node, str) else page.get_text(node) for row, node in nodes.items()}
        if sum(not isinstance(node, str) for node in set(nodes.values())) not in (0, len(nodes)):
            return {}  # Rows share an element, so it is a heading above them.
        return {row: text for row, text in texts.items() if _has_readable_date(text)}

    # A selector that looks on the wrong side finds no date for the first row or the last. A summary may name a day too.
    selectors = [*iter_date_siblings(page, group[len(group) // 2].element), *_NEIGHBOURS]
    found = [(selector, extract(selector)) for selector in selectors]
    selector, texts = max(found, key=lambda item: (len(item[1]), all(map(is_only_date, item[1].values()))))
    return _disambiguate(page, selector, texts) if len(texts) >= min_ratio * len(group) else {}


def _disambiguate(page: HtmlPage, selector: str, texts: dict[RowCandidate, str]) -> Fields:
    """Return the fields that read `published` from `selector`, given the text that it finds in each row.

    If the numbers' order is unclear (04/05/26) or the year is missing, the date is joined from several fields instead,
    where that is possible.
    """
    plain: Fields = {"published": selector}
    if all(map(_THREE_NUMBERS.search, texts.values())):
        return _build_for_number_order(list(texts.values())) or plain
    if any(map(has_year, texts.values())):
        return plain
    bracketed = [match[1] for text in texts.values() if (match := re.search(_DAY_IN_BRACKETS, text))]
    if len(bracketed) == len(texts):
        day = _DatePart(f"re:{_DAY_IN_BRACKETS}", bracketed)
    else:
        day = _DatePart(selector, list(texts.values()))
    return _build_with_year(page, list(texts), day) or plain


def _build_for_number_order(texts: list[str]) -> Fields:
    """Return fields that split dates such as 04/05/26 into day, month and year, in the order that fits best.

    Return {} if no order fits all `texts`, if several fit equally well, or if the dates are YY-MM-DD, which the default
    parser reads correctly.
    """
    matches = [match for text in texts if (match := _THREE_NUMBERS.search(text))]
    separator, has_short_year = matches[0][2], len(matches[0][4]) == 2
    template = "20{year}-{month}-{day}" if has_short_year else "{year}-{month}-{day}"
    scores = {}
    for order in _NUMBER_ORDERS if has_short_year else _NUMBER_ORDERS[:2]:
        days = [parse_day(template.format(**dict(zip(order, match.group(1, 3, 4), strict=True)))) for match in matches]
        if all(days):
            # If days are mistaken for years, the dates span many years.
            scores[order] = -len({day[:4] for day in days}), measure_sortedness(days) == 1
    best = [order for order, score in scores.items() if score == max(scores.values())]
    if len(best) != 1 or (best[0][0] == "year" and separator == "-"):
        return {}
    numbers = [r"\d\d?", r"\d\d?", r"\d\d" if has_short_year else r"\d{4}"]
    fields: Fields = {}
    for name in ("year", "month", "day"):
        pieces = (f"({number})" if part == name else number for part, number in zip(best[0], numbers, strict=True))
        fields[name] = r"re:(?<![\d/.-])" + re.escape(separator).join(pieces)
    return fields | {"published": {"template": template}}


def _build_with_year(page: HtmlPage, group: Group, day: _DatePart) -> Fields:
    """Return fields that add a year to a `day` such as 04-15, from the row, a heading or the URL. {} if none has it."""
    years = filter(_contains_years, (*_iter_row_parts(page, group), *_iter_heading_parts(page, group)))
    choices = [{"year": year, "day": day} for year in years]
    url_years = [match[1] if (match := re.search(_YEAR_IN_URL, row.link.target)) else "" for row in group]
    # A few rows may link to another site, and have no year in their URLs.
    if true_ratio(url_years) > 0.6:
        url_year = _DatePart(f're:href="[^"]*?{_YEAR_IN_URL}', list(filter(None, url_years)))
        choices.append({"year": url_year, "day": _DatePart(day.selector, list(compress(day.texts, url_years)))})
    return next((fields for parts in choices for fields, _ in _join_parts(parts)), {})


def _build_from_parts(page: HtmlPage, group: Group) -> Fields:
    """Return fields that read each row's date from a heading above it, or join it from separate elements.

    Return {} if no parts fit. Bare numbers are accepted as parts only if the resulting dates are mostly in order.
    """
    in_rows, in_headings = list(_iter_row_parts(page, group)), list(_iter_heading_parts(page, group))
    for heading in in_headings:
        if len(set(heading.texts)) > 1 and all(is_only_date(text) and parse_day(text) for text in heading.texts):
            return {"published": heading.selector}
    years = list(filter(_contains_years, in_rows + in_headings))
    others = [part for part in in_rows if not _contains_years(part)]
    choices = [{"month": month, "day": day} for month, day in product(years, others)]
    choices += [
        {"year": year, "month": month, "day": day}
        for year, month, day in product(years, others, others)
        if month is not day
    ]
    results = (result for parts in choices for result in _join_parts(parts))
    fields, days = max(results, key=lambda result: measure_sortedness(result[1]), default=({}, []))
    return fields if measure_sortedness(days) > 0.7 else {}


def _join_parts(parts: dict[str, _DatePart]) -> Iterator[tuple[Fields, list[str]]]:
    """Yield the config fields and the rows' YYYY-MM-DD dates for each template that can join `parts`.

    A template is skipped unless it gives every row a valid date, in the year that the first part shows.
    """
    columns = [part.texts for part in parts.values()]
    rows = [dict(zip(parts, texts, strict=True)) for texts in zip(*columns, strict=True)]
    for template in _TEMPLATES[tuple(parts)]:
        days = [parse_day(template.format(**row)) for row in rows]
        if all(day and day[:4] in year for day, year in zip(days, columns[0], strict=True)):
            yield {**{name: part.selector for name, part in parts.items()}, "published": {"template": template}}, days


def _contains_years(part: _DatePart) -> bool:
    return all(len(text) < _MAX_HEADING_LENGTH and _FULL_YEAR.search(text) for text in part.texts)


def _iter_row_parts(page: HtmlPage, group: Group) -> Iterator[_DatePart]:
    """Yield each date part, such as "15" or "Apr", that every row has in an element of its own.

    The rows' serial numbers are skipped.
    """
    slots = group_into_slots(
        (row, get_kind(element), element)
        for row in group
        for element in row.element.iterdescendants("*")
        if not len(element) and is_date_part(page.get_text(element))
    )
    for slot in [slot for slot in slots if len(slot) == len(group)][:_MAX_PARTS]:
        texts = list(map(page.get_text, slot.values()))
        if texts == [str(number) for number in range(1, len(group) + 1)]:
            continue
        if selector := build_field_selector(page, {row.element: [element] for row, element in slot.items()}):
            yield _DatePart(selector, texts)


def _iter_heading_parts(page: HtmlPage, group: Group) -> Iterator[_DatePart]:
    """Yield candidate selectors, with their texts, for the nearest heading above each row that names a year.

    The heading may also name a month or a day. An entry in a menu of years does not count.
    """
    lineage = get_self_and_ancestors(group[0].element)[:4]
    preceding = (sibling for step in lineage for sibling in step.itersiblings("*", preceding=True))
    headings = (element for sibling in preceding for element in sibling.iter("*") if _is_period_heading(page, element))
    heading = next(headings, None)
    if heading is None or _is_in_year_menu(page, heading):
        return
    by_class = [f"[contains(@class, '{name}')]" for name in get_stable_classes(heading)[:1]]
    for condition in (*by_class, "", "[starts-with(normalize-space(), '20')][string-length(normalize-space()) < 7]"):
        selector = f"xpath:preceding::{get_selector_tag(heading)}{condition}[1]"
        matches = (select_all(selector, row.element) for row in group)
        yield _DatePart(selector, [ElementNode.from_lxml(nodes[0]).text if nodes else "" for nodes in matches])


def _is_period_heading(page: HtmlPage, element: Element) -> bool:
    """Return whether an element's text is a year, or a month or date with its year.

    Only <h1> to <h6> may add words, as in "Posts of 2024".
    """
    text = page.get_text(element)
    if len(text) >= _MAX_HEADING_LENGTH or not _FULL_YEAR.search(text):
        return False
    return element.tag in HEADINGS or is_date_part(text) or is_only_date(text)


def _is_in_year_menu(page: HtmlPage, heading: Element) -> bool:
    """Return whether another year is directly next to `heading`, which is then a menu entry and not a heading."""
    steps = [step for step in get_self_and_ancestors(heading)[:3] if len(page.get_text(step)) < _MAX_HEADING_LENGTH]
    neighbours = [
        sibling
        for step in steps
        for preceding in (False, True)
        for sibling in islice(step.itersiblings("*", preceding=preceding), 1)
    ]
    texts = [text for text in map(page.get_text, steps + neighbours) if len(text) < _MAX_HEADING_LENGTH]
    return len(set(_FULL_YEAR.findall(" ".join(texts)))) > 1
