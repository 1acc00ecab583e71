"""Finds where each row has its date, and writes the fields that read it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.lists.infer.date_order import THREE_NUMBERS, in_their_order
from sitecrawler.lists.infer.date_parts import DatePart, from_parts, with_a_year
from sitecrawler.lists.infer.dates import LONGEST_BYLINE, day_in, has_a_year, is_only_a_date, looks_dated, orderliness
from sitecrawler.lists.infer.draft import Fields
from sitecrawler.lists.infer.names import kind_of, names_of
from sitecrawler.lists.infer.page import Box, HtmlPage, lineage, share
from sitecrawler.lists.infer.runs import Group, RowCandidate
from sitecrawler.lists.infer.selectors import finder, matches, select_in_rows

_OTHER_DATE = re.compile(
    "截止|开标|结束|有效|成文|生效|更新|修改|deadline|clos|updat|modif|expir|excerpt|summary|desc|intro", re.I
)
_PUBLISHED = re.compile("发[布表]|publish|posted", re.IGNORECASE)
_IN_BRACKETS = r"[(\[（【]\s*(\d\d?[-/.]\d\d?)\s*[)\]）】]"
_BESIDE = (
    "xpath:following-sibling::text()[1]",
    "xpath:following-sibling::*[1]",
    "xpath:preceding-sibling::*[1]",
    "xpath:preceding-sibling::text()[1]",
    "xpath:following-sibling::*[2]",
)


@dataclass(frozen=True, slots=True)
class _Stated:
    box: Box
    text: str
    # What follows the box's selector: an attribute. None for loose text, which is not all that its box has.
    suffix: str | None = ""


_Slot = dict[RowCandidate, _Stated]


def date_fields(page: HtmlPage, run: Group) -> Fields:
    """Empty if the rows show no dates."""
    stated = {entry: list(_dates_in(page, entry)) for entry in run}
    slots: dict[tuple[object, ...], _Slot] = defaultdict(dict)
    for entry, dates in stated.items():
        seen = Counter[object]()
        for each in dates:
            path = (each.suffix, *map(kind_of, lineage(each.box, entry.box)))
            seen[path] += 1
            slots[path, seen[path]][entry] = each
    best = max(slots.values(), key=lambda slot: _merit(page, slot, len(run)), default={})
    is_in_prose = not any(len(each.text) < 40 for each in best.values())
    if len(best) <= len(run) * (0.8 if is_in_prose else 0.3):
        # What follows all rows but the last may be the next row's heading.
        return _dates_beside(page, run, 1) or from_parts(page, run) or _dates_beside(page, run, 0.8)

    suffix, texts = next(iter(best.values())).suffix, {entry: each.text for entry, each in best.items()}
    if suffix is None:
        mark = Counter(re.findall(r"(?<=\d)[-/.月,]", " ".join(texts.values()))).most_common(1) or [(" ", 0)]
        outside = "[not(ancestor::a)]" * (run[0].box.tag != "a" and all(each.box.tag != "a" for each in best.values()))
        year = "[contains(., '20')]" * all(re.search(r"20\d\d", text) for text in texts.values())
        return _completed(page, f"xpath:.//text(){outside}{year}[contains(., '{mark[0][0]}')]", texts)
    # A featured row has its date elsewhere.
    others = {entry: dates[0] for entry, dates in stated.items() if dates and len(dates[0].text) < 40}
    boxes = {entry.box: [each.box] for entry, each in (others | best).items() if each.suffix == suffix}
    selector = select_in_rows(page, boxes, needs_text=not suffix)
    return _completed(page, selector + suffix, texts) if selector else {}


def _dates_in(page: HtmlPage, entry: RowCandidate) -> Iterator[_Stated]:
    """Each in the smallest box that has all of it."""
    taken: set[Box] = set()
    title = None if len(entry.link.box) else entry.link.box
    for box in entry.box.iter("*"):
        for name in ("datetime", "title"):
            if (value := box.get(name, "")[:19]) and has_a_year(value) and is_only_a_date(value.replace("T", " ")):
                yield _Stated(box, value, f"@{name}")
        loose = " ".join(" ".join(filter(None, (box.text, *(child.tail for child in box)))).split())
        if box is title or not loose or len(loose) > LONGEST_BYLINE or not re.search(r"\d|[昨前今]天|day", loose):
            continue
        has_the_title = entry.link.text and entry.link.text in page.text(box) and box is not entry.link.box
        if len(box) and (has_the_title or len(page.text(box)) > LONGEST_BYLINE):
            if looks_dated(loose) and _is_readable(loose):
                yield _Stated(box, loose, None)
        elif (whole := _whole_date(page, box, entry)) is not None and whole not in taken:
            taken.add(whole)
            is_loose = whole is entry.link.box and looks_dated(loose)
            yield _Stated(whole, page.text(whole), None if is_loose else "")


def _whole_date(page: HtmlPage, box: Box, entry: RowCandidate) -> Box | None:
    """The day may be in one box, and the year and month in the next."""
    found = None
    for step in lineage(box, entry.box)[:3]:
        text = page.text(step)
        if len(text) > LONGEST_BYLINE or (step is not box and not is_only_a_date(text)):
            break
        if looks_dated(text) and _is_readable(text):
            if has_a_year(text):
                return step
            found = step if found is None else found
    return found


def _is_readable(text: str) -> bool:
    return bool(day_in(text) or THREE_NUMBERS.search(text))


def _merit(page: HtmlPage, slot: _Slot, rows: int) -> tuple[object, ...]:
    """Of two dates in a row, the list is in the order of the one on which it was published."""
    first, texts = next(iter(slot.values())), [each.text for each in slot.values()]
    labels = f"{names_of(first.box)} {first.text} {_column_of(page, first.box)}"
    return (
        min(len(slot) / rows, 0.7),
        share(len(text) < 60 for text in texts) > 0.5,
        share(map(has_a_year, texts)) > 0.9,
        not _OTHER_DATE.search(labels),
        not first.suffix,  # an attribute is often in UTC, where it may be another day
        orderliness([day_in(text) or "" for text in texts]) > 0.8,
        bool(_PUBLISHED.search(labels)),
    )


def _column_of(page: HtmlPage, box: Box) -> str:
    cell = next((step for step in lineage(box) if step.tag == "td"), None)
    if cell is None or (table := next(cell.iterancestors("table"), None)) is None:
        return ""
    heads = matches(finder("xpath:(.//tr)[1]/*"), table)[len(list(cell.itersiblings("*", preceding=True))) :]
    return page.text(heads[0]) if heads else ""


def _dates_beside(page: HtmlPage, run: Group, least_share: float) -> Fields:
    if share(entry.is_dated for entry in run) < 0.5:
        return {}
    rows = {entry.box for entry in run}

    def read(selector: str) -> dict[RowCandidate, str]:
        find = finder(selector)
        found = {entry: each for entry in run for each in matches(find, entry.box) if each not in rows}
        texts = {entry: str(each) if isinstance(each, str) else page.text(each) for entry, each in found.items()}
        return {entry: text for entry, text in texts.items() if looks_dated(text) and _is_readable(text)}

    # On the wrong side, the first row or the last has none.
    selector, texts = max(((each, read(each)) for each in _BESIDE), key=lambda pair: len(pair[1]))
    return _completed(page, selector, texts) if len(texts) >= least_share * len(run) else {}


def _completed(page: HtmlPage, selector: str, texts: dict[RowCandidate, str]) -> Fields:
    """The fields, where the text alone does not say which day it is."""
    if all(map(THREE_NUMBERS.search, texts.values())):
        return in_their_order(list(texts.values())) or {"published": selector}
    if any(map(has_a_year, texts.values())):
        return {"published": selector}
    days, parts = selector, [re.search(_IN_BRACKETS, text) for text in texts.values()]
    if all(parts):
        days, texts = f"re:{_IN_BRACKETS}", {entry: part[1] for entry, part in zip(texts, parts, strict=True) if part}
    return with_a_year(page, list(texts), DatePart(days, list(texts.values()))) or {"published": selector}
