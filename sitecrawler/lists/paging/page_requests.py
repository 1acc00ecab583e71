"""Builds the request for each page of a list, and tracks the totals of pages and rows that the site reports."""

import json
import math
import re
from dataclasses import dataclass
from urllib.parse import urlencode

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import ConfigMismatchError
from sitecrawler.extract.dates.list_dates import get_local_now
from sitecrawler.extract.selection.selectors import fill_template
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.adapter import HttpRequest
from sitecrawler.lists.fetching.templates import (
    TOKEN_MARK,
    TemplateValues,
    build_body_request,
    build_form_request,
    build_json_request,
    fill_times,
    fill_url_template,
)
from sitecrawler.lists.paging.stop_reasons import PageEvidence
from sitecrawler.lists.parsing.forms import HtmlForm
from sitecrawler.lists.parsing.list_parser import ListPage


@dataclass(frozen=True, slots=True)
class PageRequest:
    """Holds the request for one page of a list, the page's number from 1, and why the page is expected to exist."""

    number: int
    request: HttpRequest
    evidence: PageEvidence


class PageRequestBuilder:
    """Builds the request for each page of a list in turn, from the config's `pages` section and the pages so far."""

    def __init__(self, config: ListConfig) -> None:
        self._config = config
        self._paging = config.pages
        self._encoding = config.encoding or "utf-8"
        self._start_url = config.start and join_url(config.base_url, config.start, self._encoding)
        self._skipped_pages = max(config.task.first_page - 1, 0)
        # True if the site gives fewer rows a page than the config's size asks for.
        self._is_size_capped = False
        # True if page 2 was a copy of page 1. The last page may then come one later than the site's total says.
        self.is_first_page_repeated = False
        self.total_pages: int | None = None
        self.total_rows: int | None = None

    def build_first(self) -> PageRequest:
        """Return the request for the list's first page."""
        if self._start_url and not self._config.task.post_start_url:
            request = HttpRequest(self._start_url, fragment=self._get_fragment(self._config.start or ""))
        else:
            request = self._build_from_templates(1, None, self._start_url)
        return PageRequest(1, request, PageEvidence.LINKED)

    def build_next(
        self, current: PageRequest, page: ListPage, *, rows_seen: int, is_short: bool, has_moved: bool
    ) -> PageRequest | None:
        """Take the site's totals from `page`, the response to `current`, and return the next request, if any.

        `rows_seen` counts the distinct rows so far. `is_short` means that the page has fewer rows than the one before,
        and `has_moved` that rows of earlier pages have appeared again. The same page is requested again if its range of
        rows was capped at a total that has since grown.
        """
        number = current.number
        requested_end = self._get_last_row_number(number)
        self._update_from_page(number, page, has_moved)
        if "end" in self._paging.placeholders and requested_end < self._get_last_row_number(number):
            # The requested range of rows was capped at a total that has since grown, so this page is requested again.
            return PageRequest(number, self._build_from_templates(number, page), PageEvidence.COUNTED)

        has_more = self.has_pages_after(number)
        if has_more is False and not (self._is_size_capped and rows_seen < (self.total_rows or 0)):
            return None
        # With no page size, the total of rows is trusted only at a short page, because it may leave out pinned rows.
        if has_more is None and is_short and rows_seen >= (self.total_rows or math.inf):
            return None
        if self._paging.is_constant or (self._paging.next and page.next is None):
            return None
        if has_more:
            return self._build_following(number, page, PageEvidence.COUNTED)
        return self._build_following(number, page, PageEvidence.LINKED if self._paging.next else PageEvidence.GUESSED)

    def build_page(self, number: int) -> HttpRequest:
        """Return the request for any page of a list whose templates need nothing from the page before it."""
        return self._build_from_templates(number, None)

    def build_past_empty(self, current: PageRequest, empty_page: ListPage | None) -> PageRequest | None:
        """Return the request for the page after one without rows, or None if it needs a form or a missing link."""
        if self._paging.submit or (self._paging.next and not (empty_page and empty_page.next)):
            return None
        return self._build_following(current.number, empty_page, PageEvidence.GUESSED)

    def has_pages_after(self, number: int) -> bool | None:
        """Return whether the site's total includes pages after page `number`, or None if that is unknown.

        It is unknown with no total, and at the last counted page if page 2 repeated page 1.
        """
        position = number + self._skipped_pages
        if self.total_pages is None or (self.is_first_page_repeated and position == self.total_pages):
            return None
        return position < self.total_pages

    def _update_from_page(self, number: int, page: ListPage, has_moved: bool) -> None:
        """Take the totals from a page. From page 1, also take the encoding, and whether it has under `pages.size` rows.

        `has_moved` means that rows of earlier pages have appeared again, so that the old totals are dropped.
        """
        size = self._paging.size
        if number == 1:
            self._is_size_capped = bool(size and page.match_count < size)
            # With no start URL, page 1 was built from the templates in UTF-8, and that has worked.
            if self._start_url:
                self._encoding = self._config.encoding or page.encoding
        # A list can grow during a pass. So the latest totals count, and old ones are dropped once rows have moved.
        if page.total_pages is not None or page.total_rows is not None or has_moved:
            self.total_rows = page.total_rows
            pages_by_rows = math.ceil(page.total_rows / size) if size and page.total_rows else 0
            # An API that has stopped counting reports 0.
            self.total_pages = max(page.total_pages or 0, pages_by_rows) or None

    def _build_following(self, number: int, page: ListPage | None, evidence: PageEvidence) -> PageRequest | None:
        if self._paging.uses_templates:
            return PageRequest(number + 1, self._build_from_templates(number + 1, page), evidence)
        if page and page.next:
            return PageRequest(number + 1, HttpRequest(str(page.next), referrer=page.url), evidence)
        return None

    def _build_from_templates(self, number: int, previous: ListPage | None, url: str | None = None) -> HttpRequest:
        """Build the request for page `number` from the config's URL, form or JSON template. `url` overrides the URL."""
        paging, now = self._paging, get_local_now(self._config.timezone)
        first_cursor = fill_times(paging.first, now)
        values = self._get_template_values(number, previous.next if previous else first_cursor)
        form, referrer = HtmlForm(""), self._start_url
        if paging.submit:
            assert previous is not None
            if previous.form is None:
                raise ConfigMismatchError(paging.submit.describe_miss(previous.url))
            form, referrer = previous.form, previous.url
        href = ""
        if paging.url and not url:
            href = fill_url_template(fill_times(paging.url, now), values, self._encoding)
            url = join_url(self._start_url or self._config.base_url, href, self._encoding)
            if not url:
                raise ConfigMismatchError(f"The address of page {number} comes out as {href[:200]}, which is not one.")
        url = url or form.action or self._start_url or self._config.base_url
        if paging.json_body is not None:
            is_literal = not previous and re.fullmatch(r"null|0|-?[1-9]\d*", first_cursor or "")
            typed = {**values, "next": json.loads(first_cursor)} if is_literal else values
            return build_json_request(url, fill_times(paging.json_body, now, is_json=True), typed, referrer)
        if paging.body is not None:
            return build_body_request(url, fill_times(paging.body, now), values, referrer)
        if paging.form is None and not paging.submit:
            return HttpRequest(url, referrer=referrer, fragment=self._get_fragment(href))
        fields = {
            name: [fill_template(template, values) for template in templates]
            for name, templates in fill_times(paging.form or {}, now).items()
        }
        if form.is_get and not paging.url:
            query = urlencode(form.fill(fields), encoding=self._encoding, errors="xmlcharrefreplace")
            return HttpRequest(f"{url.partition('?')[0]}?{query}", referrer=referrer)
        return build_form_request(url, form.fill(fields), self._encoding, referrer)

    def _get_fragment(self, href: str) -> str:
        """Return the part of `href` after "#" if the list is rendered, and otherwise "". Only scripts can use it."""
        return href.partition("#")[2] if self._config.render else ""

    def _get_template_values(self, number: int, cursor: str | int | None) -> TemplateValues:
        size = self._paging.size or 0
        offset = size * (number - 1 + self._skipped_pages)
        return {
            "page": number - 1 + self._config.task.first_page,
            "page0": number - 1,
            "offset": offset,
            "start": offset + 1,
            "end": self._get_last_row_number(number),
            "size": size,
            "token": TOKEN_MARK,
            "next": "" if cursor is None else cursor,
            "total": self.total_pages or 0,
            "total_items": self.total_rows or 0,
        }

    def _get_last_row_number(self, number: int) -> int:
        """Return the `{end}` value for page `number`: the number of its last row.

        The config may have it capped at the site's total of rows.
        """
        size, total = self._paging.size or 0, self.total_rows or 0
        end = size * (number + self._skipped_pages)
        return total if self._config.task.cap_end_at_total and end - size < total < end else end
