"""Reads a list page by page, from its first page until no unknown row can lie further on.

One such reading is a pass. A pass may stop at a page of known rows only if they are checkpointed, which means that a
finished pass has seen them. So each way of stopping is checked for rows that it may have skipped. If in doubt, the
pass does not count as finished, and the next one reads the same pages again.
"""

from collections.abc import Awaitable, Callable, Sequence

from sitecrawler.config.list_values import ROW_PLACEHOLDERS
from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import ConfigMismatchError, ListError, PageError
from sitecrawler.extract.selection.selectors import SelectorLanguage
from sitecrawler.items import Row, RowHistory
from sitecrawler.lists.adapter import HttpRequest
from sitecrawler.lists.paging.page_requests import PageRequest, PageRequestBuilder
from sitecrawler.lists.paging.stop_reasons import EmptyPageKind, PageEvidence, StopReason, get_stop_reason, may_be_gap
from sitecrawler.lists.paging.visited_pages import VisitedPage, VisitedPages
from sitecrawler.lists.parsing.list_parser import ListPage
from sitecrawler.lists.parsing.row_parser import RowLocation

# Fetches and parses a list page, given where page 1 had its rows. It raises PageError or ListError.
FetchPage = Callable[[HttpRequest, RowLocation | None], Awaitable[ListPage]]
# Records the rows of the list page at a URL, and returns for each whether earlier passes have seen it.
EnqueueRows = Callable[[Sequence[Row], str], list[RowHistory]]

_MAX_PAGES = 50_000
_MAX_CONSECUTIVE_REPEATS = 20
# Some APIs give a fresh cursor for ever, to be polled, so only this many empty pages are followed in succession.
_MAX_CONSECUTIVE_EMPTY_PAGES = 25
_PAST_END_ADVICE = {
    PageEvidence.GUESSED: "If the site answers so past its last page, have the config read its count of pages.",
    PageEvidence.LINKED: "If the site links past its last page, have the config read its page count, or use pages.url.",
    PageEvidence.COUNTED: "If the site counts more pages than it shows, leave the count out of the config.",
}


class Paginator:
    """Reads a list once from page 1: fetches each page, passes its rows to `enqueue_rows`, and decides when to stop.

    It stops at the end, at rows that an earlier run has read without gaps, or once `has_enough_rows` returns True.
    `has_checkpoint` means that there are such rows, and `was_oldest_first` that the list was found to grow at its end.
    `must_read_on` is asked at each page of such rows, and keeps the pass going by returning True.
    """

    def __init__(
        self,
        config: ListConfig,
        fetch_page: FetchPage,
        enqueue_rows: EnqueueRows,
        has_enough_rows: Callable[[], bool],
        *,
        has_checkpoint: bool = False,
        was_oldest_first: bool = False,
        must_read_on: Callable[[VisitedPages], bool] = lambda _: False,
    ) -> None:
        self._paging = config.pages
        self._fetch_page = fetch_page
        self._enqueue_rows = enqueue_rows
        self._has_enough_rows = has_enough_rows
        self._has_checkpoint = has_checkpoint
        self._was_oldest_first = was_oldest_first
        self._must_read_on = must_read_on
        self._is_json = bool(config.items and config.items.language is SelectorLanguage.JSON)
        self._builder = PageRequestBuilder(config)
        self._request_hashes: set[int] = set()
        self._has_rows_since_checkpoint = False
        self._has_passed_checkpoint = False
        self._consecutive_empty_pages = 0
        self._last_row_history = RowHistory.NEW
        self.visited = VisitedPages(config.pages.size)
        # Warnings for the user, one of each kind.
        self.notes: dict[object, str] = {}
        # Errors that leave rows out, but do not stop the pass.
        self.problems: list[str] = []

    async def run(self) -> StopReason:
        """Read and enqueue the list's pages, and return why that stopped. Raises ListError or PageError."""
        step: PageRequest | StopReason = self._builder.build_first()
        while isinstance(step, PageRequest):
            if step.number > _MAX_PAGES:
                raise ConfigMismatchError(
                    f"The list goes on past {_MAX_PAGES:,} pages. Give pages.total, so that it ends."
                )
            self._request_hashes.add(hash(step.request))
            page = await self._fetch_or_get_error(step)
            if isinstance(page, ListPage) and page.rows:
                step = await self._handle_rows(step, page)
            else:
                step = await self._handle_empty_page(step, page)
        return await self._confirm_finished(step) if step.is_finished else step

    @property
    def is_oldest_first(self) -> bool:
        """Return True if the list grows at its end, judging by the dates read so far, or else by an earlier run."""
        by_dates = self.visited.is_oldest_first
        return self._was_oldest_first if by_dates is None else by_dates

    async def _handle_rows(self, requested: PageRequest, page: ListPage) -> PageRequest | StopReason:
        """Enqueue the rows of a page, and return the next request or the reason to stop.

        Raises ConfigMismatchError if the rows prove to be a menu, or the config cannot reach the further pages.
        """
        number, visited = requested.number, self.visited
        if requested.evidence is not PageEvidence.COUNTED and visited.is_repeat_with_other_links(page):
            self.notes["other links"] = (
                f"Page {number} has the titles of an earlier page under other links, and was taken for the end.\n"
                "Rows are known by their links: build fields.url from the part that does not change."
            )
            return StopReason.REPEATED
        if page.row_location and page.row_location.is_menu:
            raise ConfigMismatchError(
                f"The links that were taken for rows are the same on page {number}, where others change.\n"
                "Say where the rows are, with ContentResultRegex or ListPageUrlRegex."
            )
        self._collect_warnings(number, page)
        self._consecutive_empty_pages = 0
        visit = visited.add(requested, page)
        histories = self._enqueue_rows(page.rows, page.url)
        if visit.has_unseen_rows:
            self._last_row_history = histories[-1]
        if set(histories) != {RowHistory.CHECKPOINTED}:
            self._has_rows_since_checkpoint = True
        elif visit is not visited.first and not self.is_oldest_first:  # Old pinned rows may fill page 1.
            if not self._must_read_on(visited):
                return StopReason.CAUGHT_UP
            self._has_passed_checkpoint = True

        if stop_reason := await self._check_repeated_page(visit):
            return stop_reason
        if number == 2 and visit.duplicate_of:
            self._builder.is_first_page_repeated = True
        following = self._builder.build_next(
            requested, page, rows_seen=len(visited.row_urls), is_short=visit.is_short, has_moved=visited.has_moved
        )
        if following is None or (hash(following.request) in self._request_hashes and not self._paging.submit):
            return self._handle_no_next_page(visit, following)
        return StopReason.MAX_ITEMS if self._has_enough_rows() else following

    async def _handle_empty_page(self, requested: PageRequest, page: ListPage | PageError) -> PageRequest | StopReason:
        """Return the reason to stop if a page without rows is the list's end, or raise ListError if it has failed.

        The page after it may be fetched too. If that has further rows, the gap is recorded as a problem, those rows are
        enqueued, and the next request or the reason to stop is returned.
        """
        if isinstance(page, ListPage) and (following := self._follow_fresh_cursor(requested, page)):
            return following
        number, evidence, previous = requested.number, requested.evidence, self.visited.last
        cause = f"{requested.request.url} gave {page}" if isinstance(page, PageError) else page.no_rows_reason
        if previous is None:
            may_be_temporary = isinstance(page, PageError) or page.signature.is_blank or page.signature.has_end_notice
            raise ListError(cause) if may_be_temporary else ConfigMismatchError(cause)
        if isinstance(page, PageError):
            kind = EmptyPageKind.from_status(page.status) or EmptyPageKind.ERROR
        else:
            kind = page.signature.classify_empty_page(previous.page.signature)
        reason = get_stop_reason(evidence, kind, is_after_short_page=previous.is_short)
        if reason is None and self.visited.may_end_short and get_stop_reason(evidence, kind, is_after_short_page=True):
            reason = StopReason.UNSURE
        if reason is None:
            advice = "" if kind is EmptyPageKind.ERROR else _PAST_END_ADVICE[evidence]
            status = page.status if isinstance(page, PageError) else None
            raise ListError(f"Page {number} failed: {cause}\n{advice}".rstrip(), status)

        following = self._builder.build_past_empty(requested, page if isinstance(page, ListPage) else None)
        may_continue = self._paging.next or may_be_gap(kind, is_after_short_page=previous.is_short)
        if following and self._has_rows_since_checkpoint and may_continue:
            later_page = await self._fetch_or_get_error(following)
            if isinstance(later_page, ListPage) and not later_page.urls <= self.visited.row_urls:
                self.problems.append(f"Page {number} is missing from the middle of the list: {cause}")
                return await self._handle_rows(following, later_page)
        return self._stop_unsure(f"Page {number} may have failed: {cause}") if reason is StopReason.UNSURE else reason

    def _follow_fresh_cursor(self, requested: PageRequest, page: ListPage) -> PageRequest | None:
        """Return the request for the next page if an API's empty page has a cursor that is not used yet, or else None.

        An API that filters its records after paging them gives such pages anywhere in a list.
        """
        has_cursor = page.next is not None and (self._is_json or "next" in self._paging.placeholders)
        may_have_news = not self.visited.last or self._has_rows_since_checkpoint or self._must_read_on(self.visited)
        if not (has_cursor and may_have_news) or page.match_count:
            return None
        following = self._builder.build_past_empty(requested, page)
        if following is None or hash(following.request) in self._request_hashes:
            return None
        self._consecutive_empty_pages += 1
        if self._consecutive_empty_pages > _MAX_CONSECUTIVE_EMPTY_PAGES:
            self.notes["end"] = f"{_MAX_CONSECUTIVE_EMPTY_PAGES} empty pages with new cursors were taken for the end."
            return None
        return following

    async def _check_repeated_page(self, visit: VisitedPage) -> StopReason | None:
        """Return a reason to stop if a page repeats earlier rows as the list has ended or keeps shifting, or else None.

        Raises ConfigMismatchError if the site counts more pages, but gives page 1 for all of them. A page also repeats
        when a full page of new rows has just been published. To tell the two apart, the earlier page is fetched again:
        at the end of the list, it is unchanged.
        """
        number, original, first = visit.requested.number, visit.duplicate_of, self.visited.first
        if self.visited.consecutive_repeats >= _MAX_CONSECUTIVE_REPEATS:
            return StopReason.MOVED
        # The second request may repeat the first, because many sites give the same page for the numbers 0 and 1.
        if not (original and first) or number in (2, original.number):
            return None
        # Past the end, some sites show page 1. If page 1 now has a later page's rows, the list has shifted.
        urls = visit.page.urls
        if original.number > 2 and not visit.is_short and (await self._fetch(first.requested)).urls == urls:
            return StopReason.MOVED
        if (await self._fetch(original)).urls != urls:
            return None
        is_counted = visit.requested.evidence is PageEvidence.COUNTED
        if self.visited.page_count == 1:
            if is_counted:
                raise ConfigMismatchError(
                    "Every page has the rows of page 1, so the site ignores the page that is asked for."
                )
            self.notes["paging"] = "Every page has the rows of page 1. If the list is longer, check how it is paged."
        elif is_counted and not visit.is_short:
            return self._stop_unsure(f"Page {number} repeats page {original.number}, though the site counts more.")
        return StopReason.REPEATED

    def _handle_no_next_page(self, visit: VisitedPage, repeated: PageRequest | None) -> StopReason:
        """Return the reason to stop when there is no next request, or only a `repeated` one that was already made.

        Raises ConfigMismatchError if the list evidently has more pages than the config can reach.
        """
        number, url, selector = visit.requested.number, visit.page.url, self._paging.next
        if number == 1 and visit.page.next_is_script and selector:
            raise ConfigMismatchError(
                f"{selector.label} gives a script, not an address, on {url}\nPage with pages.url instead."
            )
        if self._builder.has_pages_after(number):
            cause = "nothing in the config asks for the next."
            if selector and not repeated:
                cause = selector.describe_miss(url)
            message = f"Page {number} is not the last of {self._builder.total_pages:,}, but {cause}"
            if visit.is_short:
                return self._stop_unsure(message)
            raise ConfigMismatchError(message)
        if selector and number == 1:
            if not repeated:
                self._check_single_page(selector.describe_miss(url))
            return StopReason.ONLY_PAGE
        if selector and repeated and repeated.request != visit.requested.request and not visit.is_short:
            self.notes["paging"] = f"{selector.label} leads from page {number} back to an earlier one."
        return StopReason.LAST_PAGE if self._paging.has_several else StopReason.UNPAGED

    def _check_single_page(self, miss_message: str) -> None:
        """Warn or fail if the `next` selector matched nothing on page 1, and rows may be out of reach because of it."""
        # A list only gets a checkpoint if its `next` selector has matched before.
        had_more_pages = self._has_checkpoint
        if had_more_pages and self._last_row_history is RowHistory.NEW:
            raise ConfigMismatchError(
                f"{miss_message}\nThe list had more pages, and its new rows may go on past this one."
            )
        if self._last_row_history is (RowHistory.SEEN if had_more_pages else RowHistory.NEW):
            self.notes["paging"] = f"{miss_message}\nThat is right only if the list has one page."

    async def _confirm_finished(self, reason: StopReason) -> StopReason:
        """Return `reason` if pagination has skipped no rows, and otherwise why it may have.

        That is MOVED if the pages were renumbered meanwhile, which page 1 is fetched again to check, and UNSURE if the
        list ended before the rows of earlier runs.
        """
        first = self.visited.first
        assert first is not None
        # Where page numbers count down, a new page renumbers all others, so a link that was read earlier skips one.
        may_be_renumbered = self._has_rows_since_checkpoint and self._paging.next and self.visited.may_count_down
        if may_be_renumbered and (await self._fetch(first.requested)).next != first.page.next:
            return StopReason.MOVED
        has_reached_checkpoint = (
            reason is StopReason.CAUGHT_UP
            or self._has_passed_checkpoint
            or self._last_row_history is RowHistory.CHECKPOINTED
        )
        if self._has_checkpoint and not (has_reached_checkpoint or self.is_oldest_first):
            return self._stop_unsure(
                "The list ended before the rows of earlier runs. Either a page failed, or rows leave the list\n"
                "so soon that some may have come and gone between two runs."
            )
        return reason

    def _collect_warnings(self, number: int, page: ListPage) -> None:
        """Keep the parser's warnings, and on page 2 add a warning or a problem if the config's page size skips rows."""
        self.notes = page.notes | self.notes
        first = self.visited.first
        if first is None:
            self.notes |= {miss: f"{miss}\nThe list was read without that count." for miss in page.missed_counts}
        elif number == 2 and self._paging.placeholders & ROW_PLACEHOLDERS and not page.urls <= self.visited.row_urls:
            real_size, config_size = first.page.match_count, self._paging.size or 0
            if real_size >= config_size:
                return
            message = f"Page 1 has {real_size} rows, but page 2 starts {config_size} on, so some may be left out."
            if real_size == page.match_count:
                self.problems.append(f"{message} Set the size to {real_size}.")
            else:
                self.notes["size"] = message

    async def _fetch_or_get_error(self, requested: PageRequest) -> ListPage | PageError:
        """Fetch a page. After page 1, an HTTP error that may mean "past the end" is returned instead of raised."""
        try:
            return await self._fetch(requested)
        except PageError as error:
            if self.visited.last and EmptyPageKind.from_status(error.status):
                return error
            raise

    async def _fetch(self, requested: PageRequest) -> ListPage:
        first = self.visited.first
        return await self._fetch_page(requested.request, first.page.row_location if first else None)

    def _stop_unsure(self, note: str) -> StopReason:
        self.notes["end"] = note
        return StopReason.UNSURE
