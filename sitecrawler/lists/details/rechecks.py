"""Fetches the page of a stored row again, and finds out whether it is unchanged, amended or withdrawn.

A page that seems to be gone is set aside. It is withdrawn only if it is still gone at the end of the run, while other
articles of its site work.
"""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import urljoin

from sitecrawler.exceptions import HeldBackError, ListError, PageError
from sitecrawler.extract.changes.comparison import TITLE
from sitecrawler.extract.responses.soft_errors import (
    ACCEPT_CHANGES_HINT,
    MIN_MASS_CHANGE_PAGES,
    SoftError,
    detect_soft_error,
)
from sitecrawler.extract.text import MIN_EDIT_OVERLAP, measure_overlap, quote_excerpt
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import pluralize
from sitecrawler.items import Page, RowState
from sitecrawler.lists.adapter import HttpRequest, ListRequestKind
from sitecrawler.lists.details.fetcher import DetailFetcher, RowDetail
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.rows.page_buffer import PageBuffer
from sitecrawler.lists.rows.recheck_state import Conditions
from sitecrawler.lists.rows.row_outcomes import RowOutcomeRecorder
from sitecrawler.lists.rows.row_queue import PendingRow, RowQueue
from sitecrawler.store.saving import describe_change

# The other articles may have been deleted too, so this many may fail before the site counts as down.
_MAX_FAILED_PROBES = 3
_MAX_ERROR_LENGTH = 300
_CANCELLED = re.compile("取消|撤[销回]|终止|作废|cancel|withdrawn", re.IGNORECASE)


class Rechecker:
    """Fetches the pages of one list's rows, and acknowledges those stored earlier that bring nothing to store.

    With `accepts_changes`, a page that is gone is withdrawn without further proof.
    """

    def __init__(
        self,
        client: HttpClient,
        buffer: PageBuffer,
        queue: RowQueue,
        details: DetailFetcher,
        outcomes: RowOutcomeRecorder,
        *,
        accepts_changes: bool,
    ) -> None:
        self._client = client
        self._config = client.config
        self._result = client.result
        self._stored_pages = buffer.stored_pages
        self._queue = queue
        self._details = details
        self._outcomes = outcomes
        self._accepts_changes = accepts_changes
        self._missing: dict[int, tuple[PendingRow, PageError]] = {}
        # For each site, the ids of the rows whose pages have worked in this run.
        self._working: dict[str, set[int]] = defaultdict(set)

    async def fetch(self, pending: PendingRow) -> RowDetail | None:
        """Return a row's page, or None if its stored page is unchanged or seems to be gone. Raises PageError."""
        stored = self._find_stored(pending)
        try:
            detail = await self._fetch(pending, stored, self._get_conditions(pending, stored))
        except PageError as error:
            if not stored or not (error.is_gone or error.status == HTTPStatus.NOT_MODIFIED):
                raise
            if error.is_gone and not stored.withdrawn_at:
                self._missing[pending.id] = pending, error
                self._outcomes.unacknowledged_ids.discard(pending.id)
                return None
            self._outcomes.acknowledge_unchanged(pending, is_current=not error.is_gone)
            if error.is_gone:
                return None
            detail = None
        self._working[get_site(pending.link)].add(pending.id)
        return detail

    def acknowledge_if_unchanged(self, pending: PendingRow, detail: RowDetail) -> bool:
        """Acknowledge a stored row whose page and files are as they were, and return True if so.

        Item pipelines and feeds thus see a page again only when it has changed.
        """
        stored, page = self._find_stored(pending), detail.page
        if stored:
            old_paths, new_paths = (frozenset(file["path"] for file in each.files) for each in (stored, page))
            detail.differing_paths = old_paths ^ new_paths
        if not stored or pending.state is not RowState.STORED or pending.recheck_state.is_row_newer or detail.failures:
            return False
        is_read_alike = stored.list != page.list or (stored.extractor, stored.title) == (page.extractor, page.title)
        if not is_read_alike or (page.image_urls and stored.markup != page.markup) or describe_change(stored, page):
            return False
        self._outcomes.acknowledge_unchanged(pending, detail, is_current=stored.text == page.text)
        return True

    async def confirm_withdrawals(self, process_row: Callable[[PendingRow], Awaitable[None]]) -> None:
        """Try the pages that seemed to be gone again with `process_row`, and withdraw those that still are.

        If their site seems to be failing, they stay as they are, and are retried like any failed row.
        """
        for site in {get_site(pending.link) for pending, _ in self._missing.values()}:
            try:
                is_confirmed = await self._is_site_healthy(site)
                if is_confirmed or len(self._get_missing(site)) == 1:
                    for pending in self._get_missing(site):
                        del self._missing[pending.id]
                        await process_row(pending)
                    is_confirmed = is_confirmed and await self._is_site_healthy(site)
            except ListError as error:
                self._outcomes.stop_list(str(error))
            if self._outcomes.is_list_stopped:
                return
            missing = self._get_missing(site)
            if not is_confirmed and len(missing) >= MIN_MASS_CHANGE_PAGES:
                self._result.add_problem(
                    f"Held back {pluralize(len(missing), 'page')} of {site}: {missing[0].row.url} "
                    f"gave {SoftError.NOT_FOUND}, and most of the site has gone or changed at once.\n"
                    f"What is stored stays as it was, and the next run tries again.\n{ACCEPT_CHANGES_HINT}"
                )
            for pending in missing:
                _, cause = self._missing.pop(pending.id)
                async with self._outcomes.processing(pending):
                    if not is_confirmed:
                        raise PageError(str(cause), cause.status, is_gone=True)
                    self._outcomes.acknowledge_withdrawal(pending)

    async def _is_site_healthy(self, site: str) -> bool:
        """Return True if another article of the site works now, and of several missing ones no fewer have worked.

        The only article that a list has on a site must instead have been missing in an earlier run too, and the site
        must be up. No proof is needed if the list has just retitled all the missing rows as cancelled.
        """
        missing, working = self._get_missing(site), self._working[site]
        if self._accepts_changes or all(map(_is_newly_cancelled, missing)):
            return True
        needed = len(missing) if len(missing) >= MIN_MASS_CHANGE_PAGES else 1
        others = self._queue.find_probes(site, {row.id for row in missing}, needed + _MAX_FAILED_PROBES)
        if not others:
            return len(missing) == 1 and missing[0].missing_since is not None and await self._is_up(missing[0].link)
        failure_count = 0
        for other in others:
            try:
                await self._fetch(other, self._find_stored(other), {})
            except PageError:
                failure_count += 1
                if failure_count == _MAX_FAILED_PROBES:
                    break
            else:
                working.add(other.id)
                if len(working) >= needed:
                    return True
        return False

    async def _is_up(self, article_url: str) -> bool:
        """Return True if the home page of an article's site works now. The list's page may have come from a cache."""
        try:
            response = await self._client.fetch(HttpRequest(urljoin(article_url, "/")), ListRequestKind.DETAIL)
        except PageError:
            return False
        return not (response.error or response.interstitial)

    async def _fetch(self, pending: PendingRow, stored: Page | None, conditions: Conditions) -> RowDetail:
        """Fetch a row's page. Raise PageError also if an error message or nothing has replaced the stored text."""
        detail = await self._details.fetch(pending.row, pending.referrer, pending.link, conditions)
        if not (stored and stored.text and detail.article and detail.response):
            return detail
        page = detail.page
        visible = f"{page.text}\n{page.other_text}"
        if measure_overlap(stored.text_below_title, visible) >= MIN_EDIT_OVERLAP:
            return detail
        old_lines = {stored.title, *stored.text.split("\n"), *stored.other_text.split("\n")}
        added = "\n".join(line for line in visible.split("\n") if line and line not in old_lines)
        # A page with no text at all may give its message in a script's alert().
        soft_error = detect_soft_error(added if visible.strip() else detail.response.source.text)
        if soft_error is SoftError.NOT_FOUND and len(added) <= _MAX_ERROR_LENGTH:
            raise PageError(f"gave {soft_error} ({quote_excerpt(added)}) in place of the article", is_gone=True)
        is_error = soft_error and len(added) <= _MAX_ERROR_LENGTH and soft_error is not detect_soft_error(stored.text)
        is_empty = not (added or detail.attachments or "<img" in (page.markup or ""))
        if (is_error or is_empty) and stored.extractor == page.extractor and not self._accepts_changes:
            cause = f"{soft_error} ({quote_excerpt(added)}) in place of the article" if is_error else "an empty page"
            raise HeldBackError(f"gave {cause}", transient=True)
        return detail

    def _get_conditions(self, pending: PendingRow, stored: Page | None) -> Conditions:
        """Return the headers of a conditional request, unless a 304 would leave a part of the row unchecked."""
        state, config = pending.recheck_state, self._config
        if not stored or stored.withdrawn_at or pending.state is not RowState.STORED or state.is_row_newer:
            return {}
        has_attachments = any(file["url"] != stored.url for file in stored.files)
        has_more = has_attachments or config.needs_browser or (config.detail and config.detail.next)
        is_read_alike = state.extractor == config.extractor and (
            stored.list != config.name or stored.extractor == state.extractor
        )
        return state.conditions.get(pending.row.url, {}) if is_read_alike and not has_more else {}

    def _find_stored(self, pending: PendingRow) -> Page | None:
        return self._stored_pages.get(pending.row.url) if pending.stored_at else None

    def _get_missing(self, site: str) -> list[PendingRow]:
        return [pending for pending, _ in self._missing.values() if get_site(pending.link) == site]


def _is_newly_cancelled(pending: PendingRow) -> bool:
    return TITLE in pending.recheck_state.amended and _CANCELLED.search(pending.row.title) is not None
