"""Builds the request for each page of a list, and knows when the site says that there are no more."""

import math
from dataclasses import dataclass

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import ConfigMismatchError
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.forms import HtmlForm
from sitecrawler.lists.list_parser import ListPage
from sitecrawler.lists.messages import HttpRequest
from sitecrawler.lists.stop_reasons import PageEvidence
from sitecrawler.lists.templates import (
    TemplateValues,
    build_form_request,
    build_json_request,
    fill_template,
    fill_url_template,
)


@dataclass(frozen=True, slots=True)
class PageRequest:
    number: int
    request: HttpRequest
    evidence: PageEvidence


class PageRequestBuilder:
    def __init__(self, config: ListConfig) -> None:
        self._config = config
        self._paging = config.pages
        self._encoding = config.encoding or "utf-8"
        self._start = config.start and join_url(config.base_url, config.start, self._encoding)
        self._skipped = max(config.task.first_page - 1, 0)
        self._is_capped_by_the_site = False
        # Page 2 was page 1 again, so the last page may come one later than the count says.
        self.has_a_double = False
        self.total_pages: int | None = None
        self.total_rows: int | None = None

    def build_first(self) -> PageRequest:
        if self._start and not self._config.task.post_start_url:
            return PageRequest(
                1, HttpRequest(self._start, fragment=self._fragment_of(self._config.start or "")), PageEvidence.LINKED
            )
        return PageRequest(1, self._build(1, None, self._start), PageEvidence.LINKED)

    def build_next(
        self, turn: PageRequest, listing: ListPage, *, rows_seen: int, is_short: bool, has_moved: bool
    ) -> PageRequest | None:
        """None if `turn` was the last page. `has_moved` says that rows of earlier pages have come again."""
        last_row_asked = self._last_row(turn.number)
        self._take_note(turn, listing, has_moved)
        if "end" in self._paging.placeholders and last_row_asked < self._last_row(turn.number):
            # The range stopped at a total that has since grown.
            return PageRequest(turn.number, self._build(turn.number, listing), PageEvidence.COUNTED)

        has_more = self.has_more_than(turn.number)
        if has_more is False and not (self._is_capped_by_the_site and rows_seen < (self.total_rows or 0)):
            return None
        # With no size, only a short page bears the count out: pinned rows may not be in it.
        if has_more is None and is_short and rows_seen >= (self.total_rows or math.inf):
            return None
        if self._paging.next and listing.next is None:
            return None
        if self._paging.is_constant:
            return None
        grounds = (
            PageEvidence.COUNTED if has_more else PageEvidence.LINKED if self._paging.next else PageEvidence.GUESSED
        )
        return self._next_turn(turn, listing, grounds)

    def build_past_empty(self, turn: PageRequest, empty: ListPage | None) -> PageRequest | None:
        """The page after one that gave no rows, if it can be asked for."""
        if self._paging.submit or (self._paging.next and not (empty and empty.next)):
            return None
        return self._next_turn(turn, empty, PageEvidence.GUESSED)

    def has_more_than(self, number: int) -> bool | None:
        """By the site's own count, if it gives one."""
        if self.total_pages is None or (self.has_a_double and number + self._skipped == self.total_pages):
            return None
        return number + self._skipped < self.total_pages

    def _next_turn(self, turn: PageRequest, listing: ListPage | None, grounds: PageEvidence) -> PageRequest | None:
        if self._paging.uses_templates:
            return PageRequest(turn.number + 1, self._build(turn.number + 1, listing), grounds)
        if listing and listing.next:
            return PageRequest(turn.number + 1, HttpRequest(str(listing.next), referrer=listing.url), grounds)
        return None

    def _take_note(self, turn: PageRequest, listing: ListPage, has_moved: bool) -> None:
        size = self._paging.size
        if turn.number == 1:
            self._is_capped_by_the_site = bool(size and listing.match_count < size)
            if self._start:  # else page 1 was asked for in UTF-8, and has answered
                self._encoding = self._config.encoding or listing.encoding
        # The latest count stands, since a list grows while it is walked. An old one is void once it has.
        if listing.total_pages is not None or listing.total_rows is not None or has_moved:
            self.total_rows = listing.total_rows
            by_rows = math.ceil(listing.total_rows / size) if size and listing.total_rows is not None else None
            # An API that has stopped counting says 0.
            self.total_pages = max(listing.total_pages or 0, by_rows or 0) or None

    def _build(self, number: int, previous: ListPage | None, url: str | None = None) -> HttpRequest:
        paging, values = self._paging, self._values(number, previous.next if previous else None)
        form = self._form_of(previous) if paging.submit else HtmlForm("")
        href = ""
        if paging.url and not url:
            href = fill_url_template(paging.url, values, self._encoding)
            if not (url := join_url(self._start or self._config.base_url, href, self._encoding)):
                raise ConfigMismatchError(f"The address of page {number} comes out as {href[:200]}, which is not one.")
        url = url or form.action or self._start or self._config.base_url
        referrer = previous.url if previous and paging.submit else self._start
        if paging.json_body is not None:
            return build_json_request(url, paging.json_body, values, referrer)
        if paging.form is None and not paging.submit:
            return HttpRequest(url, referrer=referrer, fragment=self._fragment_of(href))
        filled = {
            name: [fill_template(each, values) for each in templates] for name, templates in (paging.form or {}).items()
        }
        return build_form_request(url, form.fill(filled), self._encoding, referrer)

    def _fragment_of(self, href: str) -> str:
        return href.partition("#")[2] if self._config.render else ""

    def _form_of(self, previous: ListPage | None) -> HtmlForm:
        assert previous is not None
        assert self._paging.submit is not None
        if previous.form is None:
            raise ConfigMismatchError(self._paging.submit.describe_miss(previous.url))
        return previous.form

    def _values(self, number: int, token: str | int | None) -> TemplateValues:
        size = self._paging.size or 0
        offset = size * (number - 1 + self._skipped)
        return {
            "page": number - 1 + self._config.task.first_page,
            "page0": number - 1,
            "offset": offset,
            "start": offset + 1,
            "end": self._last_row(number),
            "size": size,
            "next": "" if token is None else token,
            "total": self.total_pages or 0,
            "total_items": self.total_rows or 0,
        }

    def _last_row(self, number: int) -> int:
        size, total = self._paging.size or 0, self.total_rows or 0
        end = size * (number + self._skipped)
        return total if self._config.task.cap_end_at_total and end - size < total < end else end
