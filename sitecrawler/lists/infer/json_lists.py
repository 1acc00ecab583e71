"""Guesses the row selectors and the pagination strategies of a JSON API, from the names and values in one response."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.infer.dates import is_only_date, parse_day
from sitecrawler.lists.infer.draft import Fields, PaginationStrategy, RowSelectors, build_id_url_template
from sitecrawler.lists.infer.page import count_utf8_bytes, true_ratio
from sitecrawler.lists.infer.url_templates import iter_common_templates, iter_parameter_templates, set_parameter
from sitecrawler.lists.parsing.row_counts import TOTAL_ROWS_KEY

_URL = re.compile(r"(?:https?://|\.{0,2}/)\S*|[\w/-]+\.[a-z]{3,5}(?:\?\S*)?")
_IMAGE_EXTENSION = re.compile(r"\.(?:jpe?g|png|gif|webp|svg)\b", re.IGNORECASE)
_MAX_DEPTH = 6
_SAMPLE_SIZE = 30
# These are patterns for the keys of a record, each from the most reliable to the least.
_URL_KEYS = (
    "(?:html|web|doc|pub|docpub|page|perma)_?(?:url|link)",
    "url|link|href",
    ".*(?:url|link|href|path).*",
    ".*",
)
_TITLE_KEYS = (r"title(?:\.rendered)?", r"\w*(?:title|subject|headline)|bt", r".*title.*|name", r"\w*(?:name|mc)")
_DATE_KEYS = (".*(?:pub|release|fb|docrel).*", ".*(?:post|issue).*", "date|time|day", ".*creat.*", ".*")
_ID_KEYS = ("id", r"\w*id|slug|key|code")

_DEADLINE_KEY = re.compile(r"(?<![a-z])end|(?<!s)end_?(?:time|date)|dead|expir|(?<!dis)clos|jz(?:sj|rq)", re.IGNORECASE)
_CURSOR_KEY = re.compile(r".*next.*|.*cursor|.*after|.*continuation.*", re.IGNORECASE)
_PAGE_COUNT_KEY = re.compile(r"(?:.*\.)?(?:total_?pages?|page_?(?:count|total)|pages|last_?page)", re.IGNORECASE)
# A bare "count" may be of one page's rows, so it is a total only here, where it must exceed those.
_ROW_COUNT_KEY = re.compile(rf"(?:.*\.)?(?:{TOTAL_ROWS_KEY.pattern}|count)", re.IGNORECASE)
_OFFSET_PARAMETER = re.compile("offset|start|from|skip|begin", re.IGNORECASE)
_CURSOR_PARAMETER = re.compile(".*(?:cursor|after|token)", re.IGNORECASE)


def flatten_json(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield the JMESPath and the value of everything in `data` that is not an object. Arrays are not entered."""
    if not isinstance(data, dict):
        yield path, data
    elif depth < _MAX_DEPTH:
        for key, value in data.items():
            step = key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)
            yield from flatten_json(value, f"{path}.{step}" if path else step, depth + 1)


class RecordTable:
    """Finds the key of flat records that holds a certain kind of value, by the key's name and by its values."""

    def __init__(self, records: list[dict[str, Any]]) -> None:
        self._count = len(records)
        keys = dict.fromkeys(key for record in records for key in record)
        self._columns = {key: ["" if each.get(key) is None else each[key] for each in records] for key in keys}

    def find(self, patterns: tuple[str, ...], fits: Callable[[str], object], *, is_unique: bool = True) -> str | None:
        """Return the selector of the first key that matches one of `patterns`, and most of whose values fit."""
        for pattern in patterns:
            is_match = re.compile(pattern, re.IGNORECASE).fullmatch
            matching = [key for key in self._columns if is_match(key) or is_match(key.split(".")[-1])]
            for key in sorted(matching, key=lambda key: key.count(".")):
                texts = [str(value) for value in self._columns[key] if isinstance(value, str | int)]
                varies_enough = not is_unique or len(set(texts)) > self._count * 0.7
                if varies_enough and true_ratio(text and fits(text) for text in texts) > 0.7:
                    return f"json:{key}"
        return None

    def find_url(self) -> str | None:
        return self.find(_URL_KEYS, lambda text: _URL.fullmatch(text) and not _IMAGE_EXTENSION.search(text))

    def find_date(self) -> str | None:
        """Return the selector of the publication date. Of keys named alike, that is the one with the earliest days."""
        days = {key: parse_day(str(values[-1])[:40]) or "9" for key, values in self._columns.items()}
        keys = sorted((key for key in days if not _DEADLINE_KEY.search(key)), key=days.__getitem__)
        records = [{key: self._columns[key][at] for key in keys} for at in range(self._count)]
        return RecordTable(records).find(_DATE_KEYS, is_date, is_unique=False)


def find_records(data: Any, url: str, example: str | None) -> tuple[RowSelectors, int] | None:
    """Return the selectors for the array of objects that is likeliest to be the rows, and that array's length.

    Return None if no array's objects have a title, and a URL or an id and a date. With an `example` title, only arrays
    that contain it are considered.
    """
    arrays = []
    for path, value in flatten_json(data):
        if not (isinstance(value, list) and value and all(isinstance(item, dict) for item in value)):
            continue
        if example and example.casefold() not in json.dumps(value, ensure_ascii=False).casefold():
            continue
        if rows := _build_record_selectors(path, value[:_SAMPLE_SIZE], url):
            arrays.append((rows, len(value)))
    return max(arrays, key=lambda pair: ("published" in pair[0].fields, pair[0].has_details, pair[1]), default=None)


def find_api_strategies(source: PageSource, data: Any, row_count: int) -> tuple[list[PaginationStrategy], int]:
    """Return the pagination strategies of a JSON response, likeliest first, and the minimum number of pages."""
    values = {path: value for path, value in flatten_json(data) if value and type(value) in (str, int)}
    total_keys, min_pages = _find_total(source, values, row_count)
    strategies = list(_iter_next_url_strategies(source, values))
    if strategies:
        min_pages = max(min_pages, 2)
    for url in iter_parameter_templates(source.url):
        strategies.append(PaginationStrategy({"url": url} | total_keys, "The pages are numbered."))
    for name, value in parse_qsl(urlsplit(source.url).query):
        if _OFFSET_PARAMETER.fullmatch(name) and value in ("0", "1"):
            url = set_parameter(source.url, name, "{offset}" if value == "0" else "{start}")
            strategies.append(PaginationStrategy({"url": url, "size": row_count} | total_keys, "The rows are counted."))
    strategies += _iter_cursor_strategies(source.url, values)
    if min_pages > 1:
        guesses: list[dict[str, Any]] = [
            *({"url": url} for url in iter_common_templates(source.url, has_pager=True) if "?" in url),
            {"url": set_parameter(source.url, "offset", "{offset}"), "size": row_count},
        ]
        comment = "The response does not show this address, but it works."
        strategies += [PaginationStrategy(pages | total_keys, comment, is_speculative=True) for pages in guesses]
    return strategies, min_pages


def is_date(text: str) -> bool:
    """Return whether a value is a date. It must be in a plausible year, since a number may be an id or a Unix time."""
    is_short = len(text) < 20 or (text.isascii() and len(text) < 40)
    return is_short and "1995" < parse_day(text) < "2050" and (text.isascii() or is_only_date(text))


def _build_record_selectors(path: str, records: list[dict[str, Any]], list_url: str) -> RowSelectors | None:
    """Return the selectors for an array's records, or None unless they have a title, and a URL or an id and a date."""
    columns = RecordTable([dict(flatten_json(record)) for record in records])
    url, published = columns.find_url(), columns.find_date()
    title = columns.find(_TITLE_KEYS, lambda text: not text.isdecimal()) or columns.find((".*",), _may_be_title)
    fields: Fields
    if title and url:
        fields = {"url": url, "title": title}
    elif title and published and (record_id := columns.find(_ID_KEYS, bool)):
        fields = {"id": record_id, "url": {"template": build_id_url_template(list_url)}, "title": title}
    else:
        return None
    if published:
        fields["published"] = published
    return RowSelectors(f"json:{path or '@'}", fields)


def _may_be_title(text: str) -> bool:
    has_words = " " in text or not text.isascii()
    return has_words and 15 < count_utf8_bytes(text) < 300 and not is_date(text)


def _find_total(source: PageSource, values: dict[str, Any], row_count: int) -> tuple[dict[str, Any], int]:
    """Return the `pages` config keys that read the API's total of pages or rows, and the number of pages.

    Return ({}, 1) if the response states no total.
    """
    numbers = {path: int(value) for path, value in values.items() if re.fullmatch(r"\d{1,9}", str(value))}
    if path := next(filter(_PAGE_COUNT_KEY.fullmatch, numbers), None):
        return {"total": f"json:{path}"}, max(numbers[path], 1)
    if (header := source.headers.get("x-wp-totalpages", "")).isdecimal():
        return {"total": "header:X-WP-TotalPages"}, max(int(header), 1)
    # Beside a "total", a key such as "rowCount" is the size of a page.
    for path, number in sorted(numbers.items(), key=lambda pair: "total" not in pair[0].lower()):
        if _ROW_COUNT_KEY.fullmatch(path) and number > row_count:
            return {"size": row_count, "total_items": f"json:{path}"}, math.ceil(number / row_count)
    return {}, 1


def _iter_next_url_strategies(source: PageSource, values: dict[str, Any]) -> Iterator[PaginationStrategy]:
    """Yield the strategies that follow a next page's URL from the Link header or from the body."""
    if re.search(r'rel="?next', source.headers.get("link", "")):
        yield PaginationStrategy({"next": "header:Link"}, "A header names the next page.")
    for path, value in values.items():
        if "next" in path.lower() and re.match(r"https?://|[/?]", str(value)):
            yield PaginationStrategy({"next": f"json:{path}"}, "The response names the next page.")


def _iter_cursor_strategies(url: str, values: dict[str, Any]) -> Iterator[PaginationStrategy]:
    """Yield strategies that send a cursor from the body back in the query, one for each likely parameter name.

    They are marked speculative, so they are used only if a test on the site proves them.
    """
    query = parse_qsl(urlsplit(url).query, keep_blank_values=True)
    names_in_url = [name for name, _ in query if _CURSOR_PARAMETER.fullmatch(name)]
    for path in list(filter(_CURSOR_KEY.fullmatch, values))[:2]:
        name_from_key = re.sub(r"^next_?(\w)", lambda match: match[1].lower(), path.rpartition(".")[2])
        for name in dict.fromkeys(filter(str.isidentifier, (*names_in_url, name_from_key, "cursor", "after"))):
            pages = {"url": set_parameter(url, name, "{next}"), "next": f"json:{path}"}
            yield PaginationStrategy(pages, "The response gives a cursor for the next page.", is_speculative=True)
