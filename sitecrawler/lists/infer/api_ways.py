"""The ways to ask an API for its next page."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sitecrawler.extract.page_source import PageSource
from sitecrawler.lists.infer.addresses import own_page_templates, with_parameter
from sitecrawler.lists.infer.draft import PaginationStrategy
from sitecrawler.lists.infer.known_ways import usual_ways
from sitecrawler.lists.infer.records import members

_NEXT = re.compile(r".*next.*|.*cursor|.*after|.*continuation.*", re.IGNORECASE)
_PAGES = re.compile(r"(?:.*\.)?(?:total_?pages?|page_?(?:count|total)|pages|last_?page)", re.IGNORECASE)
_ROWS = re.compile(
    r"(?:.*\.)?(?:total(?:_?(?:count|rows?|records?|elements|items|num|size))?|(?:record_?)?count)", re.I
)
_OFFSET = re.compile("offset|start|from|skip|begin", re.IGNORECASE)
_CURSOR = re.compile(".*(?:cursor|after|token)", re.IGNORECASE)


def api_ways(document: PageSource, data: Any, rows: int) -> tuple[list[PaginationStrategy], int]:
    """With the number of pages that there are at least."""
    values = {path: value for path, value in members(data) if value and type(value) in (str, int)}
    numbers = {f"json:{path}": int(value) for path, value in values.items() if re.fullmatch(r"\d{1,9}", str(value))}
    if (header := document.headers.get("x-wp-totalpages", "")).isdecimal():
        numbers["header:X-WP-TotalPages"] = int(header)
    pages = next((each for each in numbers if _PAGES.fullmatch(re.sub("^json:|^.*WP-", "", each))), None)
    total = next((each for each in numbers if _ROWS.fullmatch(each[5:]) and numbers[each] > rows), None)
    count: dict[str, Any] = {"total": pages} if pages else {"size": rows, "total_items": total} if total else {}
    least = numbers[pages] if pages else -(-numbers[total] // rows) if total else 1

    ways = list(_named(document, values))
    least = max(least, 1 + bool(ways))
    ways += [
        PaginationStrategy({"url": each} | count, "The pages are numbered.")
        for each in own_page_templates(document.url)
    ]
    for name, value in parse_qsl(urlsplit(document.url).query):
        if _OFFSET.fullmatch(name) and value in ("0", "1"):
            url = with_parameter(document.url, name, "{offset}" if value == "0" else "{start}")
            ways.append(PaginationStrategy({"url": url, "size": rows} | count, "The rows are counted."))
    ways += _cursors(document.url, values)
    if least > 1:
        guesses = [way.pages for way in usual_ways(document.url, shows_a_pager=True) if "?" in way.pages["url"]]
        guesses.append({"url": with_parameter(document.url, "offset", "{offset}"), "size": rows})
        ways += [
            PaginationStrategy(each | count, "The reply does not show this address, but it works.", True)
            for each in guesses
        ]
    return ways, least


def _named(document: PageSource, values: dict[str, Any]) -> Iterator[PaginationStrategy]:
    if re.search(r'rel="?next', document.headers.get("link", "")):
        yield PaginationStrategy({"next": "header:Link"}, "A header names the next page.")
    for path, value in values.items():
        if "next" in path.lower() and re.match(r"https?://|[/?]", str(value)):
            yield PaginationStrategy({"next": f"json:{path}"}, "The reply names the next page.")


def _cursors(url: str, values: dict[str, Any]) -> Iterator[PaginationStrategy]:
    asked = [name for name, _ in parse_qsl(urlsplit(url).query, keep_blank_values=True) if _CURSOR.fullmatch(name)]
    for path in [path for path in values if _NEXT.fullmatch(path)][:2]:
        key = re.sub(r"^next_?(\w)", lambda found: found[1].lower(), path.rpartition(".")[2])
        for name in dict.fromkeys(each for each in (*asked, key, "cursor", "after") if each.isidentifier()):
            pages = {"url": with_parameter(url, name, "{next}"), "next": f"json:{path}"}
            yield PaginationStrategy(pages, "The reply gives a cursor for the next page.", is_a_guess=True)
