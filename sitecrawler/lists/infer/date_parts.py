"""Puts a date together from parts that stand apart: boxes of a row, a heading above it, its address."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, islice, product

from sitecrawler.extract.nodes import ElementNode
from sitecrawler.lists.anchors import HEADINGS
from sitecrawler.lists.infer.dates import day_in, is_a_part_of_a_date, is_only_a_date, orderliness
from sitecrawler.lists.infer.draft import Fields
from sitecrawler.lists.infer.names import classes_of, kind_of, tag_of
from sitecrawler.lists.infer.page import Box, HtmlPage, lineage, share
from sitecrawler.lists.infer.runs import Group, RowCandidate
from sitecrawler.lists.infer.selectors import finder, matches, select_in_rows

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_YEAR_IN_ADDRESS = r"[/_t](20\d\d)[-/]?[01]\d"
_LONGEST_HEADING = 30
_MOST_BOXES = 4
# The first part has the year.
_TEMPLATES = {
    ("year", "day"): ("{year} {day}", "{day} {year}"),
    ("month", "day"): ("{month} {day}", "{day} {month}"),
    ("year", "month", "day"): ("{year}-{month}-{day}", "{year} {month} {day}"),
}


@dataclass(frozen=True, slots=True)
class DatePart:
    selector: str
    # What it gives in each row.
    texts: list[str]


def with_a_year(page: HtmlPage, run: Group, day: DatePart) -> Fields:
    """Empty if nothing says which year a `day` such as 04-15 is in."""
    years = filter(_has_years, (*_in_boxes(page, run), *_in_headings(page, run)))
    choices = [{"year": year, "day": day} for year in years]
    # A few rows may link to another site.
    if share((year := _in_addresses(run)).texts) > 0.6:
        choices.append(
            {
                name: DatePart(part.selector, [*compress(part.texts, year.texts)])
                for name, part in (("year", year), ("day", day))
            }
        )
    return next((fields for parts in choices for fields, _ in _readings(parts)), {})


def from_parts(page: HtmlPage, run: Group) -> Fields:
    """For rows in which no one box has a day and a month. Numbers are believed only if the dates are in order."""
    boxes, headings = list(_in_boxes(page, run)), list(_in_headings(page, run))
    for heading in headings:
        if len(set(heading.texts)) > 1 and all(is_only_a_date(text) and day_in(text) for text in heading.texts):
            return {"published": heading.selector}
    years, others = [*filter(_has_years, boxes + headings)], [part for part in boxes if not _has_years(part)]
    choices = [{"month": month, "day": day} for month, day in product(years, others)]
    choices += [
        {"year": year, "month": month, "day": day}
        for year, month, day in product(years, others, others)
        if month is not day
    ]
    readings = (reading for parts in choices for reading in _readings(parts))
    fields, days = max(readings, key=lambda reading: orderliness(reading[1]), default=({}, []))
    return fields if orderliness(days) > 0.7 else {}


def _readings(parts: dict[str, DatePart]) -> Iterator[tuple[Fields, list[str]]]:
    """The fields of each template that gives every row a day in the year that it shows, with those days."""
    rows = [dict(zip(parts, texts, strict=True)) for texts in zip(*(p.texts for p in parts.values()), strict=True)]
    years = next(iter(parts.values())).texts
    for template in _TEMPLATES[tuple(parts)]:
        days = [day_in(template.format(**row)) or "" for row in rows]
        if all(day and day[:4] in year for day, year in zip(days, years, strict=True)):
            yield {**{name: part.selector for name, part in parts.items()}, "published": {"template": template}}, days


def _has_years(part: DatePart) -> bool:
    return all(len(text) < _LONGEST_HEADING and _YEAR.search(text) for text in part.texts)


def _in_boxes(page: HtmlPage, run: Group) -> Iterator[DatePart]:
    slots: dict[tuple[str, int], dict[RowCandidate, Box]] = defaultdict(dict)
    for entry in run:
        seen = Counter[str]()
        for box in entry.box.iterdescendants("*"):
            if not len(box) and is_a_part_of_a_date(page.text(box)):
                seen[kind := kind_of(box)] += 1
                slots[kind, seen[kind]][entry] = box
    for slot in [slot for slot in slots.values() if len(slot) == len(run)][:_MOST_BOXES]:
        texts = [page.text(box) for box in slot.values()]
        is_a_count = texts == [str(number) for number in range(1, len(run) + 1)]
        if not is_a_count and (selector := select_in_rows(page, {each.box: [box] for each, box in slot.items()})):
            yield DatePart(selector, texts)


def _in_headings(page: HtmlPage, run: Group) -> Iterator[DatePart]:
    before = (box for step in lineage(run[0].box)[:4] for box in step.itersiblings("*", preceding=True))
    heading = next((inner for box in before for inner in box.iter("*") if _names_a_period(page, inner)), None)
    if heading is not None and not _is_a_tab(page, heading):
        tests = [f"[contains(@class, '{name}')]" for name in classes_of(heading)[:1]]
        for test in (*tests, "", "[starts-with(normalize-space(), '20')][string-length(normalize-space()) < 7]"):
            find = finder(selector := f"xpath:preceding::{tag_of(heading)}{test}[1]")
            yield DatePart(
                selector, ["".join(ElementNode.from_lxml(box).text for box in matches(find, each.box)) for each in run]
            )


def _names_a_period(page: HtmlPage, box: Box) -> bool:
    """Only a heading may say more than that: "Posts of 2024", or "2024 (12)"."""
    text = page.text(box)
    is_bare = is_a_part_of_a_date(text) or is_only_a_date(text)
    return len(text) < _LONGEST_HEADING and bool(_YEAR.search(text)) and (is_bare or box.tag in HEADINGS)


def _is_a_tab(page: HtmlPage, heading: Box) -> bool:
    """In a menu of years, one stands straight after another."""
    steps = [step for step in lineage(heading)[:3] if len(page.text(step)) < _LONGEST_HEADING]
    beside = [
        box for step in steps for back in (False, True) for box in islice(step.itersiblings("*", preceding=back), 1)
    ]
    texts = [text for text in map(page.text, steps + beside) if len(text) < _LONGEST_HEADING]
    return len(set(_YEAR.findall(" ".join(texts)))) > 1


def _in_addresses(run: Group) -> DatePart:
    found = (re.search(_YEAR_IN_ADDRESS, entry.link.target) for entry in run)
    return DatePart(f're:href="[^"]*?{_YEAR_IN_ADDRESS}', [year[1] if year else "" for year in found])
