"""Finds the rows in a response, by comparing it with what the page shows. This runs in the sandbox."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from sitecrawler.config.list_values import NAMED_UNWRAPS
from sitecrawler.exceptions import PageError
from sitecrawler.extract.headlines.title_parts import strip_markup
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.extract.selection.selectors import parse_selector
from sitecrawler.extract.text import remove_spaces
from sitecrawler.lists.browsing import Exchange
from sitecrawler.lists.infer.dates import may_contain_date
from sitecrawler.lists.infer.draft import ConfigDraft, Fields, RowSelectors
from sitecrawler.lists.infer.guess import ListFinder
from sitecrawler.lists.infer.json_lists import RecordTable, flatten_json
from sitecrawler.lists.infer.page import HtmlPage, true_ratio
from sitecrawler.lists.parsing.list_parser import parse_list_page, unwrap

# Maps the selector of each value in a row to that value.
Record = dict[str, str]

_TITLE_KEY = re.compile(r"title|subject|headline|\bbt$", re.IGNORECASE)
_ARRAY_VARIABLE = re.compile(r"(\w+)\s*=\s*\[\s*\{\s*\"")
_XML_TOTAL = re.compile(r"<(\w+)>(\d{1,9})</")
_MAX_TITLE_LENGTH = 200
_MAX_EXTRA_FIELDS = 12


@dataclass(frozen=True, slots=True)
class ResponseRows:
    """Holds a list that was found in one response, with the titles that the page showed."""

    exchange: Exchange
    # If there are `records`, the rule for `url` is yet to be learned.
    selectors: RowSelectors
    titles: list[str]
    shown_titles: list[str]
    is_dated: bool
    records: list[Record] = field(default_factory=list)
    # The response's values outside the rows, and those of its last row, by selector. A total or a cursor is among them.
    values: dict[str, str] = field(default_factory=dict)
    # The selector of a value that looks like a row's URL.
    url_selector: str | None = None
    # The links of rows in HTML, resolved against the response's own URL.
    urls: list[str] = field(default_factory=list)
    # A "most read" sidebar may have dates in its response too, but a page seldom shows those.
    shows_dates: bool = False

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return self.is_dated, self.shows_dates, sum(map(len, set(self.shown_titles)))


def to_comparable(text: str) -> str:
    """Return a text without markup and white space, in which a response and what the page shows may differ."""
    return remove_spaces(strip_markup(text))


def is_shown(title: str, text: str) -> bool:
    """Return whether `text`, which has no white space, shows a title in full or cut short."""
    title = to_comparable(title)
    if not title or title[:8] not in text:
        return False
    cuts = (title[:length] + end for length in range(8, min(len(title), 80)) for end in ("..", "…"))
    return title[:40] in text or any(cut in text for cut in cuts)


def find_rows(shown_text: str, example: str | None, exchange: Exchange) -> list[ResponseRows]:
    """Return each list in a response of which the page shows rows. With `example`, only those that have that title."""
    source = exchange.response
    whole, found = MarkupNode(source.text, source.headers), list[ResponseRows]()
    outer = {f"header:{name}": value for name, value in source.headers.items() if re.search("^x-|cursor|next", name)}
    outer |= {rf"re:<{name}>(\d+)": number for name, number in _XML_TOTAL.findall(source.text[:2000])}
    for name, part in _iter_parts(whole, source):
        values = outer | get_values(whole.data) | get_values(part.data)
        if isinstance(part.data, dict | list):
            found += _iter_record_lists(exchange, name, part.data, values, shown_text)
        elif "</" in part.source and (name or whole.source.lstrip().startswith("<")):
            with suppress(PageError):
                found.append(_read_markup(exchange, name, part, values, shown_text, example))
    found = [rows for rows in found if len(rows.shown_titles) >= min(3, len(rows.titles)) > 0]
    return [
        rows
        for rows in found
        if not example or any(to_comparable(example) in to_comparable(each) for each in rows.titles)
    ]


def get_values(data: Any) -> dict[str, str]:
    """Return the texts and whole numbers in JSON by their selectors. Only an array of one item is entered."""
    values = {}
    for path, value in _iter_leaves(dict(enumerate(data)) if isinstance(data, list) and len(data) == 1 else data):
        if type(value) in (str, int):
            values[f"json:{path}"] = str(value)
    return values


def name_field(selector: str, taken: Fields) -> str:
    """Return a name for the field that `selector` reads: its last key, unless another field has that."""
    for name, rule in taken.items():
        if rule == selector:
            return name
    keys = re.findall(r"\w+", re.sub(r"(?<=\w)\[0]$", "", selector.partition(":")[2]))
    name = base = (keys or ["value"])[-1] if "json:" in selector else "id"
    number = 1
    while name in taken or name in ("url", "title", "published", "now", "today", "token") or name.isdecimal():
        number += 1
        name = f"{base}_{number}"
    return name


def _iter_leaves(data: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield what `flatten_json` does, and enter arrays of one item. A key that is a number is an array's index."""
    if isinstance(data, dict) and all(isinstance(key, int) for key in data):
        for index, value in data.items():
            yield from _iter_leaves(value, f"{prefix}[{index}]")
        return
    for path, value in flatten_json(data, prefix):
        yield path, value
        if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list):
            yield from _iter_leaves(value[0], f"{path}[0]")


def _iter_parts(whole: MarkupNode, source: PageSource) -> Iterator[tuple[str | None, MarkupNode]]:
    """Yield the response itself and each document that is wrapped in it, with the `unwrap` that gives it."""
    yield None, whole
    if whole.data is not None:
        texts = get_values(whole.data).items() if isinstance(whole.data, dict | list) else [("json:@", str(whole.data))]
        names = [name for name, text in texts if text.lstrip().startswith(("{", "[")) or "</" in text]
        names = [name for name in names if "[0]" not in name]
    else:
        variables = dict.fromkeys(_ARRAY_VARIABLE.findall(source.text))
        names = [rf"re:(?s)\b{name}\s*=\s*(\[\s*\{{.*?\}}\s*\])\s*(?:;|\n|</)" for name in variables]
        if "<![CDATA[" in source.text:
            names.append("cdata")
        if whole.is_xml:
            names.append("xpath:/*/text()")
        if not source.text.lstrip().startswith("<"):
            names.append("jsonp")
    for name in names[:10]:
        with suppress(PageError):
            part = unwrap(whole, NAMED_UNWRAPS.get(name) or parse_selector(name), source)
            if name != "jsonp" or part.data is not None:
                yield name, part


def _iter_record_lists(
    exchange: Exchange, unwrap_name: str | None, data: Any, values: dict[str, str], shown_text: str
) -> Iterator[ResponseRows]:
    for path, items in _iter_leaves(data):
        if not (isinstance(items, list) and items and all(isinstance(item, dict | list) for item in items)):
            continue
        records = [get_values(dict(enumerate(item)) if isinstance(item, list) else item) for item in items]
        columns = RecordTable(
            [{key.removeprefix("json:"): value for key, value in each.items()} for each in records[:30]]
        )
        published = columns.find_date()
        shown = {
            key: [text for record in records[:100] if is_shown(text := record.get(key, ""), shown_text)]
            for key in dict.fromkeys(key for record in records[:30] for key in record)
            if key != published
        }
        varied = [key for key in shown if len({record.get(key) for record in records}) > len(records) / 2]
        scores = {key: _score_as_title(key, shown[key]) for key in varied}
        if not (title := max(filter(scores.get, scores), key=scores.__getitem__, default=None)):
            continue
        fields: Fields = {"title": title, "published": published} if published else {"title": title}
        # A value that the page shows in its rows is a field. One of a character or two is shown anywhere.
        others = [key for key, texts in shown.items() if sum(len(text) > 2 for text in texts) > len(shown[title]) / 2]
        others = [key for key in others if shown[key] != shown[title] and not shown[key][0].isdecimal()]
        for key in others[:_MAX_EXTRA_FIELDS]:
            fields[name_field(key, fields)] = key
        last = {
            f"json:{path}[-1].{key.removeprefix('json:')}".replace(".[", "["): value
            for key, value in records[-1].items()
        }
        yield ResponseRows(
            exchange,
            RowSelectors(f"json:{path or '@'}", fields, unwrap_name),
            [record.get(title, "") for record in records],
            shown[title],
            bool(published),
            records,
            values | last,
            columns.find_url(),
            shows_dates=bool(published) and _has_dates_between(shown[title], shown_text),
        )


def _has_dates_between(titles: list[str], shown_text: str) -> bool:
    """Return whether the page shows a date between most of these titles and the next."""
    stems = (title if title in shown_text else title[:8] for title in map(to_comparable, titles))
    gaps = (shown_text.partition(first)[2].partition(second)[0] for first, second in pairwise(stems))
    return true_ratio(may_contain_date(gap[:_MAX_TITLE_LENGTH]) for gap in gaps) > 0.5


def _score_as_title(key: str, shown_texts: list[str]) -> int:
    """Score a key by how much varied wording the page shows of it, and more so if it is named like a title."""
    texts = {text for text in map(to_comparable, shown_texts) if 3 < len(text) < _MAX_TITLE_LENGTH}
    return sum(len(re.sub(r"[\W\d]", "", text).encode()) for text in texts) * (20 if _TITLE_KEY.search(key) else 1)


def _read_markup(
    exchange: Exchange, name: str | None, part: MarkupNode, values: dict[str, str], shown_text: str, example: str | None
) -> ResponseRows:
    """Return the list in a page or in a fragment of HTML. Raises NoListError if there is none."""
    page = HtmlPage(exchange.response, part)
    finder = ListFinder(page, example)
    if finder.rejection_reason and not example and (name or not exchange.is_document):
        # A fragment lacks the context by which a list is told from a menu.
        finder = ListFinder(page, max((link.text for link in page.links), key=len, default=None))
    selectors = finder.guess(name).rows
    # A fragment has nothing but rows, so there is no need to tell them by their links, which may differ later.
    loose = replace(selectors, items=selectors.items.partition(":has(")[0])
    configs = (ConfigDraft("http://list.invalid/", each).config for each in (selectors, loose))
    rows, loose_rows = (parse_list_page(config, exchange.response, None).rows for config in configs)
    selectors = loose if loose_rows == rows and (name or not exchange.is_document) else selectors
    titles = [row.title for row in rows]
    shown = [title for title in titles if is_shown(title, shown_text)]
    records = []
    if not selectors.has_details:  # A script makes each link from an id, which is then all of the row's record.
        records = [{str(selectors.fields["id"]): row.fields.get("id", "")} for row in rows]
    is_dated, urls = any(row.published for row in rows), [row.url for row in rows]
    return ResponseRows(exchange, selectors, titles, shown, is_dated, records, values, urls=urls, shows_dates=is_dated)
