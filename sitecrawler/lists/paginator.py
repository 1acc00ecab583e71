"""Walks a list from its first page until nothing unknown can lie further on.

A list is whole down from the rows of a walk that finished. A later walk may stop at a page of such rows, and at no
other. So every way to end is judged: is it sure that no row was passed over? When in doubt the walk does not count
as finished, and the next one goes over the same pages again.
"""

from collections.abc import Sequence
from typing import Protocol

from sitecrawler.config.list_values import ROW_PLACEHOLDERS
from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import ConfigMismatchError, ListError, PageError
from sitecrawler.items import Row, RowHistory
from sitecrawler.lists.list_parser import ListPage
from sitecrawler.lists.messages import HttpRequest
from sitecrawler.lists.page_requests import PageRequest, PageRequestBuilder
from sitecrawler.lists.row_parser import RowLocation
from sitecrawler.lists.stop_reasons import EmptyPageKind, PageEvidence, StopReason, is_worth_looking_past, judge
from sitecrawler.lists.visited_pages import VisitedPage, VisitedPages

MAX_PAGES = 50_000
_MOST_PAGES_OF_REPEATS = 20
_ADVICE_PAST_THE_END = {
    PageEvidence.GUESSED: "If the site answers so past its last page, have the config read its count of pages.",
    PageEvidence.LINKED: "If the site links past its last page, have the config read its page count, or use pages.url.",
    PageEvidence.COUNTED: "If the site counts more pages than it shows, leave the count out of the config.",
}


class FetchListPage(Protocol):
    async def __call__(self, call: HttpRequest, run: RowLocation | None) -> ListPage:
        """Raises PageError."""


class RowRecorder(Protocol):
    """What earlier runs know of the list."""

    has_checkpoint: bool
    is_oldest_first: bool

    def enqueue(self, rows: Sequence[Row], page_url: str) -> list[RowHistory]: ...

    def has_enough_rows(self) -> bool:
        """Whether as many rows are owed as one run may collect."""


class Paginator:
    def __init__(self, config: ListConfig, read: FetchListPage, memory: RowRecorder) -> None:
        self._paging = config.pages
        self._reader = read
        self._memory = memory
        self._pager = PageRequestBuilder(config)
        self._asked: set[int] = set()
        self._has_news = False
        self._last_row = RowHistory.NEW
        self.visited = VisitedPages(config.pages.size)
        # The first note of each kind.
        self.notes: dict[object, str] = {}
        # Faults that leave rows out, and yet let the walk go on.
        self.problems: list[str] = []

    async def run(self) -> StopReason:
        """Raises ListError or PageError if it cannot go on."""
        step: PageRequest | StopReason = self._pager.build_first()
        while isinstance(step, PageRequest):
            if step.number > MAX_PAGES:
                raise ConfigMismatchError(
                    f"The list goes on past {MAX_PAGES:,} pages. Give pages.total, so that it ends."
                )
            self._asked.add(hash(step.request))
            found = await self._try(step)
            if isinstance(found, ListPage) and found.rows:
                step = await self._after_rows(step, found)
            else:
                step = await self._after_nothing(step, found)
        return await self._second_thoughts(step) if step.is_finished else step

    @property
    def is_oldest_first(self) -> bool:
        found = self.visited.is_oldest_first
        return self._memory.is_oldest_first if found is None else found

    async def _after_rows(self, turn: PageRequest, listing: ListPage) -> PageRequest | StopReason:
        if turn.evidence is not PageEvidence.COUNTED and self.visited.is_an_echo(listing):
            return self._end_at_an_echo(turn)
        if listing.row_location and listing.row_location.is_menu:
            raise ConfigMismatchError(
                f"The links that were taken for rows are the same on page {turn.number}, where others change.\n"
                "Say where the rows are, with ContentResultRegex or ListPageUrlRegex."
            )
        self._check(turn, listing)
        visit = self.visited.add(turn, listing)
        standings = self._memory.enqueue(listing.rows, listing.url)
        is_known = set(standings) == {RowHistory.CHECKPOINTED}
        self._has_news |= not is_known
        if visit.is_fresh:
            self._last_row = standings[-1]

        # Pinned rows may fill page 1.
        if is_known and turn.number > 1 and not self.is_oldest_first:
            return StopReason.CAUGHT_UP
        if stop := await self._end_by_repeating(visit):
            return stop
        self._pager.has_a_double |= turn.number == 2 and visit.twin is not None
        following = self._pager.build_next(
            turn, listing, rows_seen=len(self.visited.seen), is_short=visit.is_short, has_moved=self.visited.has_moved
        )
        if following is None or (hash(following.request) in self._asked and not self._paging.submit):
            return self._end_of_the_pager(visit, following)
        return StopReason.MAX_ITEMS if self._memory.has_enough_rows() else following

    async def _after_nothing(self, turn: PageRequest, found: ListPage | PageError) -> PageRequest | StopReason:
        cause = f"{turn.request.url} gave {found}" if isinstance(found, PageError) else found.no_rows_reason
        if (last := self.visited.last) is None:
            may_pass = isinstance(found, PageError) or found.signature.is_blank or found.signature.has_end_notice
            raise (ListError if may_pass else ConfigMismatchError)(cause)
        if isinstance(found, PageError):
            emptiness = EmptyPageKind.of_status(found.status) or EmptyPageKind.ERROR
        else:
            emptiness = found.signature.classify_empty_page(last.listing.signature)
        stop = judge(turn.evidence, emptiness, is_after_short_page=last.is_short)
        if stop is None and self.visited.may_end_short and judge(turn.evidence, emptiness, is_after_short_page=True):
            stop = StopReason.UNSURE
        if stop is None:
            advice = _ADVICE_PAST_THE_END[turn.evidence] if emptiness is not EmptyPageKind.ERROR else ""
            status = found.status if isinstance(found, PageError) else None
            raise ListError(f"Page {turn.number} failed: {cause}\n{advice}".rstrip(), status)

        beyond = self._pager.build_past_empty(turn, found if isinstance(found, ListPage) else None)
        is_worth_it = self._paging.next or is_worth_looking_past(emptiness, is_after_short_page=last.is_short)
        if beyond and self._has_news and is_worth_it:
            listing = await self._try(beyond)
            if isinstance(listing, ListPage) and not listing.urls <= self.visited.seen:
                self.problems.append(f"Page {turn.number} is missing from the middle of the list: {cause}")
                return await self._after_rows(beyond, listing)
        return self._unsure(f"Page {turn.number} may have failed: {cause}") if stop is StopReason.UNSURE else stop

    async def _end_by_repeating(self, visit: VisitedPage) -> StopReason | None:
        """A page repeats past the end of some lists. It also does when a page's worth of rows has just come in."""
        number, twin, first = visit.turn.number, visit.twin, self.visited.first
        if self.visited.repeats_in_a_row >= _MOST_PAGES_OF_REPEATS:
            return StopReason.MOVED
        # Page 0 and page 1 are one page on many sites.
        if not (twin and first) or number in (2, twin.number):
            return None
        # Past the end, some sites show page 1. If that has changed, rows are missing between the two.
        if twin.number > 2 and not visit.is_short and (await self._read(first.turn)).urls == visit.listing.urls:
            return StopReason.MOVED
        if (await self._read(twin)).urls != visit.listing.urls:
            return None
        is_counted = visit.turn.evidence is PageEvidence.COUNTED
        if self.visited.pages == 1 and is_counted:
            raise ConfigMismatchError(
                "Every page has the rows of page 1, so the site ignores the page that is asked for."
            )
        if self.visited.pages == 1:
            self.notes["paging"] = "Every page has the rows of page 1. If the list is longer, check how it is paged."
        elif is_counted and not visit.is_short:
            return self._unsure(f"Page {number} repeats page {twin.number}, though the site counts more.")
        return StopReason.REPEATED

    def _end_at_an_echo(self, turn: PageRequest) -> StopReason:
        self.notes["echo"] = (
            f"Page {turn.number} has the titles of an earlier page under other links, and was taken for the end.\n"
            "Rows are known by their links: build fields.url from the part that does not change."
        )
        return StopReason.REPEATED

    def _end_of_the_pager(self, visit: VisitedPage, repeated: PageRequest | None) -> StopReason:
        number, url, selector = visit.turn.number, visit.listing.url, self._paging.next
        if number == 1 and visit.listing.next_is_script and selector:
            raise ConfigMismatchError(
                f"{selector.label} gives a script, not an address, on {url}\nPage with pages.url instead."
            )
        if self._pager.has_more_than(number):
            cause = (
                selector.describe_miss(url) if selector and not repeated else "nothing in the config asks for the next."
            )
            message = f"Page {number} is not the last of {self._pager.total_pages:,}, but {cause}"
            if visit.is_short:
                return self._unsure(message)
            raise ConfigMismatchError(message)
        if selector and number == 1:
            return StopReason.ONLY_PAGE if repeated else self._end_with_no_pager(selector.describe_miss(url))
        if selector and repeated and repeated.request != visit.turn.request and not visit.is_short:
            self.notes["paging"] = f"{selector.label} leads from page {number} back to an earlier one."
        turns_pages = selector or (self._paging.uses_templates and not self._paging.is_constant)
        return StopReason.LAST_PAGE if turns_pages else StopReason.UNPAGED

    def _end_with_no_pager(self, missed: str) -> StopReason:
        had_more_pages = self._memory.has_checkpoint
        if had_more_pages and self._last_row is RowHistory.NEW:
            raise ConfigMismatchError(f"{missed}\nThe list had more pages, and its new rows may go on past this one.")
        if self._last_row is (RowHistory.SEEN if had_more_pages else RowHistory.NEW):
            self.notes["paging"] = f"{missed}\nThat is right only if the list has one page."
        return StopReason.ONLY_PAGE

    async def _second_thoughts(self, stop: StopReason) -> StopReason:
        first = self.visited.first
        assert first is not None
        # Where pages count down, a new page renames all the others, and a link in hand skips one.
        may_be_renumbered = self._has_news and self._paging.next and self.visited.may_count_down
        if may_be_renumbered and (await self._read(first.turn)).next != first.listing.next:
            return StopReason.MOVED
        has_met_the_known = (
            stop is StopReason.CAUGHT_UP or self._last_row is RowHistory.CHECKPOINTED or self.is_oldest_first
        )
        if self._memory.has_checkpoint and not has_met_the_known:
            return self._unsure(
                "The list ended before the rows of earlier runs. Either a page failed, or rows leave the list\n"
                "so soon that some may have come and gone between two runs."
            )
        return stop

    def _check(self, turn: PageRequest, listing: ListPage) -> None:
        self.notes = listing.notes | self.notes
        if (first := self.visited.first) is None:
            self.notes |= {each: f"{each}\nThe list was read without that count." for each in listing.missed_counts}
        elif (
            turn.number == 2 and self._paging.placeholders & ROW_PLACEHOLDERS and not listing.urls <= self.visited.seen
        ):
            given, asked = first.listing.match_count, self._paging.size or 0
            message = f"Page 1 has {given} rows, but page 2 starts {asked} on, so some may be left out."
            if given == listing.match_count < asked:
                self.problems.append(f"{message} Set the size to {given}.")
            elif given < asked:
                self.notes["size"] = message

    async def _try(self, turn: PageRequest) -> ListPage | PageError:
        try:
            return await self._read(turn)
        except PageError as error:
            if self.visited.last and EmptyPageKind.of_status(error.status):
                return error
            raise

    async def _read(self, turn: PageRequest) -> ListPage:
        return await self._reader(turn.request, self.visited.first.listing.row_location if self.visited.first else None)

    def _unsure(self, note: str) -> StopReason:
        self.notes["end"] = note
        return StopReason.UNSURE
