"""Writes the keys that read a run as rows."""

import re
from dataclasses import replace

from sitecrawler.lists.infer.draft import Fields, RowSelectors, stand_in_for_addresses
from sitecrawler.lists.infer.names import is_styling, kind_of, shared_classes
from sitecrawler.lists.infer.page import HtmlPage, lineage, share
from sitecrawler.lists.infer.published import date_fields
from sitecrawler.lists.infer.runs import Group
from sitecrawler.lists.infer.scripts import ScriptCall, ScriptFunction
from sitecrawler.lists.infer.selectors import select_in_rows, select_rows
from sitecrawler.lists.infer.titles import title_selector

NO_ADDRESSES = (
    "The rows give an id, but no address, so no details are fetched.\n"
    'Open one in a browser, put its address in "fields.url" with {id} for the id, and remove "detail: false".'
)


def rows_of(page: HtmlPage, run: Group, leads: Group) -> tuple[RowSelectors, list[str]]:
    """With the doubts about them."""
    kinds = [
        [lead for lead in leads if kind_of(lead.box) == kind]
        for kind in dict.fromkeys(kind_of(each.box) for each in leads)
    ]
    run = _best_named(page, run)
    items, strays = _items(page, run)
    featured = [(part, selector) for part in kinds for selector, others in [_items(page, part)] if not others]
    run = [entry for part, _ in featured for entry in part] + run
    doubts = [f'"items" also matches {strays} boxes that do not seem to be rows.'] * bool(strays)

    address = _address_fields(page, run)
    title = title_selector(page, run)
    fields = address | ({"title": title} if title else {}) | date_fields(page, run)
    rows = RowSelectors(", ".join([*(selector for _, selector in featured), items]), fields)
    return rows, doubts + [NO_ADDRESSES] * (not rows.has_details)


def _best_named(page: HtmlPage, run: Group) -> Group:
    """A row may be wrapped in boxes that only lay it out."""
    level = run
    while level[0].box.tag in ("div", "section") and not _is_named(level):
        inner = [lineage(entry.link.box, entry.box)[-1:] for entry in level]
        if not all(
            boxes and page.text(boxes[0]) == page.text(each.box) for boxes, each in zip(inner, level, strict=True)
        ):
            return run
        level = [replace(entry, box=box) for entry, (box,) in zip(level, inner, strict=True)]
    return level if _is_named(level) and len({entry.box.tag for entry in level}) == 1 else run


def _is_named(run: Group) -> bool:
    return run[0].box.tag == "article" or any(not is_styling(name) for name in shared_classes(each.box for each in run))


def _items(page: HtmlPage, run: Group) -> tuple[str, int]:
    return select_rows(page, [entry.box for entry in run], [entry.link.box for entry in run])


def _address_fields(page: HtmlPage, run: Group) -> Fields:
    if share(entry.link.is_scripted for entry in run) > 0.5:
        return _built_address(page, run)
    attribute = run[-1].link.attribute
    if not attribute and all(link.target == entry.link.target for entry in run for link in entry.links):
        return {}
    wanted = {
        entry.box: [entry.link.box, *(link.box for link in entry.links if link.target == entry.link.target)]
        for entry in run
    }
    selector = select_in_rows(page, wanted, needs_text=False)
    return {"url": f"{selector}@{attribute}" if attribute else selector} if selector else {}


def _built_address(page: HtmlPage, run: Group) -> Fields:
    """javascript:view('123'), where the page's script says what view() opens."""
    calls = [call for entry in run if entry.link.is_scripted and (call := ScriptCall.in_code(entry.link.target))]
    if not calls:
        return {}
    columns = list(zip(*(call.arguments for call in calls), strict=False))
    # The argument that differs most is the id. One that is the same in every row here may differ on page 2.
    positions = sorted(range(len(columns)), key=lambda at: -len(set(columns[at])))
    names = {at: f"id{number if number > 1 else ''}" for number, at in enumerate(positions, 1)}
    addresses = ScriptFunction(page.scripts, calls[0]).addresses({at: f"{{{name}}}" for at, name in names.items()})
    template = next((each for each in addresses if "{id}" in each), stand_in_for_addresses(page.document.url))
    if calls[0].address:
        names, template = {calls[0].arguments.index(calls[0].address): "id"}, "{id}"
    start = rf"re:{re.escape(calls[0].name)}\s*\("
    fields: Fields = {
        name: start + "[^,]*," * at + r"""\s*(?:'|&quot;)?(.+?)(?:'|&quot;|[,)])"""
        for at, name in names.items()
        if f"{{{name}}}" in template
    }
    return fields | {"url": {"template": template}}
