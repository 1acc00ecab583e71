"""Works out which values of a list's request turn its page, by comparing the requests for successive pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sitecrawler.extract.urls import join_url
from sitecrawler.lists.scripted.request_templates import (
    MovingDates,
    Place,
    build_template,
    get_request_values,
    map_literals,
)
from sitecrawler.lists.scripted.responses import ResponseRows
from sitecrawler.lists.scripted.tokens import TOKEN_NAME, find_code

_NUMBER = re.compile(r"(?<![\d.])\d{1,9}(?!\d)")
_PAGE_NAME = re.compile(r"(?!.*(?:size|count|total|per|rows|id$|type))(?:.*(?:page|cur).*|p|pn|pi|pg)", re.IGNORECASE)
_OFFSET_NAME = re.compile(r"(?!.*(?:time|date))(?:.*(?:offset|start|skip|begin).*|from|pn)", re.IGNORECASE)
_TOTAL_NAME = re.compile(r"total|count|ttl|records|rows|pages|last_?page|numfound", re.IGNORECASE)
_MAX_PAGE_NUMBER = 6
_MIN_SIGNATURE_LENGTH = 16


@dataclass(frozen=True, slots=True)
class _PagePosition:
    """Holds a guess at the page number and the page size that the last request asks for."""

    page: int
    size: int

    def get_values(self, pages_back: int = 0) -> dict[str, int]:
        page = self.page - pages_back
        offset = (page - 1) * self.size
        return {"page": page, "page0": page - 1, "offset": offset, "start": offset + 1, "end": offset + self.size}


class PagingAnalysis:
    """Proposes `pages` sections for the last of a list's requests. Only a trial on the site can tell which is right.

    `responses` are of successive pages, and `page` is the number of the last one, going by the presses of "next".
    """

    def __init__(self, responses: Sequence[ResponseRows], page: int, constants: str, now: datetime) -> None:
        """`constants` is the text of the page's scripts, in which any fixed key of the API is written."""
        self._responses = responses
        self._page = page
        self._constants = constants
        self._exchange = responses[-1].exchange
        self.values = get_request_values(self._exchange)
        self._earlier = get_request_values(responses[-2].exchange) if len(responses) > 1 else {}
        cursor_places = {place for _, place in self._iter_cursors()}
        self.dates = MovingDates([text for place, text in self.values.items() if place not in cursor_places], now)
        # The last page may be short, and a page may have pinned rows on top of its size.
        self.size = min(len(rows.titles) for rows in responses[:-1] or responses)

    def iter_templates(self, token: str | None) -> Iterator[dict[str, Any]]:
        """Yield the request as `pages` keys with `headers`, the likeliest first. `token` becomes {token}."""
        seen = []
        cursors: list[tuple[str, Place] | None] = [*self._iter_cursors()]
        # A small number is more likely a count that the response happens to hold too. It gives a checkable total.
        is_count = all(cursor and self.values[cursor[1]].isdecimal() for cursor in cursors)
        cursors.insert(0 if is_count else len(cursors), None)
        for position in (*self._iter_positions(), None):
            for cursor in cursors:
                keys = self._build(position, cursor, token)
                if keys not in seen and (not position or keys != self._build(None, cursor, token)):
                    seen.append(keys)
                    yield keys

    def find_next_link(self) -> str | None:
        """Return the selector of the value in a response that is the next request's URL, if there is one."""
        values = self._responses[-2].values if self._earlier else {}
        url = self._exchange.response.url
        return next((key for key, value in values.items() if value and join_url(url, value) == url), None)

    def find_totals(self) -> list[tuple[str, str, int]]:
        """Return the key of `pages`, the selector and the number for each value that may be the list's total."""
        first, row_count = self._responses[0], len({title for rows in self._responses for title in rows.titles})
        totals = []
        for selector, text in first.values.items():
            name = selector if selector.endswith(".value") else selector.rpartition(".")[2]
            is_steady = all(rows.values.get(selector) == text for rows in self._responses)
            if is_steady and re.fullmatch(r"[0-9]{1,9}", text) and _TOTAL_NAME.search(name) and "[-1]" not in selector:
                is_pages = "page" in name.lower()
                if int(text) >= (len(self._responses) if is_pages else row_count):
                    totals.append(("total" if is_pages else "total_items", selector, int(text)))
        return sorted(totals, key=lambda total: (total[0] == "total", -total[2], len(total[1])))

    def _iter_positions(self) -> Iterator[_PagePosition]:
        steps = {
            int(number) - int(old)
            for place, text in self.values.items()
            for number, old in zip(_NUMBER.findall(text), _NUMBER.findall(self._earlier.get(place, "")), strict=False)
        }
        sizes = dict.fromkeys([self.size, *sorted(step for step in steps if 1 < step <= 2 * self.size + 50)])
        pages = dict.fromkeys([self._page, *range(2, _MAX_PAGE_NUMBER + 1)]) if self._page > 1 else [1]
        return (_PagePosition(page, size) for page in pages for size in sizes)

    def _iter_cursors(self) -> Iterator[tuple[str, Place]]:
        """Yield the selector of each value in the previous response that the last request repeats, with its place."""
        values = self._responses[-2].values if self._earlier else {}
        for place, text in self.values.items():
            if text != self._earlier.get(place) and place[0] != "header":
                found = [
                    key
                    for key, value in values.items()
                    if value and (value == text or (len(value) > 5 and value in text))
                ]
                yield from ((key, place) for key in found[:2])

    def _build(
        self, position: _PagePosition | None, cursor: tuple[str, Place] | None, token: str | None
    ) -> dict[str, Any]:
        def convert(place: Place, text: str) -> str:
            if cursor and place == cursor[1]:
                return text.replace(self._responses[-2].values[cursor[0]], "{next}")
            if token and token in text:
                return text.replace(token, "{token}")
            if self._is_signature(place, text):
                return ""
            counted = self._convert_numbers(place, text, position) if position else text
            return map_literals(counted, lambda part: self.dates.convert(part, str(place[-1])))

        keys = build_template(self._exchange, convert)
        if position and re.search(r"\{(?:offset|start|end)\}", repr(keys)):
            keys["size"] = position.size
        if cursor:
            keys["next"] = cursor[0]
            is_first_seen = len(self._responses) == self._page
            first = get_request_values(self._responses[0].exchange).get(cursor[1]) if is_first_seen else None
            is_whole_value = self.values[cursor[1]] == self._responses[-2].values[cursor[0]]
            if is_whole_value and (first or (first is None and "json" in keys)):
                keys["first"] = self.dates.convert(first or "null")
        return keys

    def _is_signature(self, place: Place, text: str) -> bool:
        """Return whether a script has computed a value. It is left out, since a copy may work now and expire later."""
        code, name = find_code(text) or "", str(place[-1])
        if (
            len(code) < _MIN_SIGNATURE_LENGTH
            or place[0] == "path"
            or re.search("callback|jsonp|^cb$", name, re.IGNORECASE)
        ):
            return False
        return self._earlier.get(place, text) != text or bool(TOKEN_NAME.search(name) and code not in self._constants)

    def _convert_numbers(self, place: Place, text: str, position: _PagePosition) -> str:
        """Replace each number that fits `position`. With no earlier request to compare, its name must fit too."""
        earlier = self._earlier.get(place, "")
        is_comparable = _NUMBER.sub("0", earlier) == _NUMBER.sub("0", text)
        old_numbers = iter(_NUMBER.findall(earlier))
        now, before = position.get_values(), position.get_values(1)

        def convert(match: re.Match[str]) -> str:
            names = [name for name, value in now.items() if str(value) == match[0]]
            if is_comparable:
                old = next(old_numbers)
                names = [name for name in names if str(before[name]) == old]
            elif position.page == 1 or not (self._earlier or place[0] == "path"):
                label = (re.findall(r"[A-Za-z_]+", f"{place[-1]} {text[: match.start()]}") or [""])[-1]
                allowed = ["offset", "start"] if _OFFSET_NAME.fullmatch(label) else []
                if _PAGE_NAME.fullmatch(label):
                    allowed += ["page", "page0"]
                if label.lower().startswith("end"):
                    allowed.append("end")
                names = [name for name in allowed if name in names]
            elif place[0] != "path" and match[0] != text:
                names = []
            return f"{{{names[0]}}}" if names else match[0]

        return _NUMBER.sub(convert, text) if place[0] != "header" else text
