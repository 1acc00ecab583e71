"""Walks a list from its first page until nothing unknown can lie further on.

A list is whole down from the rows of a walk that finished. A later walk may stop at a page of such rows, and at no
other. So every way to end is judged: is it sure that no row was passed over? When in doubt the walk does not count
as finished, and the next one goes over the same pages again.
"""

from collections.abc import Sequence
from typing import Protocol

from sitecrawler.config.list_values import BY_ROW_NUMBER
from sitecrawler.config.lists import ListConfig
from sitecrawler.errors import ListError, MisfitError, PageError
from sitecrawler.items import Row, Standing
from sitecrawler.lists.endings import Emptiness, Grounds, Stop, is_worth_looking_past, judge
from sitecrawler.lists.inference import Run
from sitecrawler.lists.listing import Listing
from sitecrawler.lists.messages import Call
from sitecrawler.lists.pager import Pager, Turn
from sitecrawler.lists.trail import Trail, Visit

MOST_PAGES = 50_000
_MOST_PAGES_OF_REPEATS = 20
_ADVICE_PAST_THE_END = {
    Grounds.GUESSED: "If the site answers so past its last page, have the config read its count of pages.",
    Grounds.LINKED: "If the site links past its last page, have the config read its count of pages, or use pages.url.",
    Grounds.COUNTED: "If the site counts more pages than it shows, leave the count out of the config.",
}


class Reader(Protocol):
    async def __call__(self, call: Call, run: Run | None) -> Listing:
        """Raises PageError."""


class Memory(Protocol):
    """What earlier runs know of the list."""

    has_whole_rows: bool
    is_oldest_first: bool

    def record(self, rows: Sequence[Row], page_url: str) -> list[Standing]: ...

    def has_enough(self) -> bool:
        """Whether as many rows are owed as one run may collect."""


class Walk:
    def __init__(self, config: ListConfig, read: Reader, memory: Memory) -> None:
        self._paging = config.pages
        self._reader = read
        self._memory = memory
        self._pager = Pager(config)
        self._asked: set[int] = set()
        self._has_news = False
        self._last_row = Standing.NEW
        self.trail = Trail(config.pages.size)
        # The first note of each kind.
        self.notes: dict[object, str] = {}
        # Faults that leave rows out, and yet let the walk go on.
        self.problems: list[str] = []

    async def run(self) -> Stop:
        """Raises ListError or PageError if it cannot go on."""
        step: Turn | Stop = self._pager.first()
        while isinstance(step, Turn):
            if step.number > MOST_PAGES:
                raise MisfitError(f"The list goes on past {MOST_PAGES:,} pages. Give pages.total, so that it ends.")
            self._asked.add(hash(step.call))
            found = await self._try(step)
            if isinstance(found, Listing) and found.rows:
                step = await self._after_rows(step, found)
            else:
                step = await self._after_nothing(step, found)
        return await self._second_thoughts(step) if step.is_finished else step

    @property
    def is_oldest_first(self) -> bool:
        found = self.trail.is_oldest_first
        return self._memory.is_oldest_first if found is None else found

    async def _after_rows(self, turn: Turn, listing: Listing) -> Turn | Stop:
        if turn.grounds is not Grounds.COUNTED and self.trail.is_an_echo(listing):
            return self._end_at_an_echo(turn)
        if listing.run and listing.run.is_a_menu:
            raise MisfitError(
                f"The links that were taken for rows are the same on page {turn.number}, where others change.\n"
                "Say where the rows are, with ContentResultRegex or ListPageUrlRegex."
            )
        self._check(turn, listing)
        visit = self.trail.add(turn, listing)
        standings = self._memory.record(listing.rows, listing.url)
        is_known = set(standings) == {Standing.WHOLE}
        self._has_news |= not is_known
        if visit.is_fresh:
            self._last_row = standings[-1]

        # Pinned rows may fill page 1.
        if is_known and turn.number > 1 and not self.is_oldest_first:
            return Stop.CAUGHT_UP
        if stop := await self._end_by_repeating(visit):
            return stop
        self._pager.has_a_double |= turn.number == 2 and visit.twin is not None
        following = self._pager.after(
            turn, listing, rows_seen=len(self.trail.seen), is_short=visit.is_short, has_moved=self.trail.has_moved
        )
        if following is None or (hash(following.call) in self._asked and not self._paging.submit):
            return self._end_of_the_pager(visit, following)
        return Stop.MAX_ITEMS if self._memory.has_enough() else following

    async def _after_nothing(self, turn: Turn, found: Listing | PageError) -> Turn | Stop:
        cause = f"{turn.call.url} gave {found}" if isinstance(found, PageError) else found.why_no_rows
        if (last := self.trail.last) is None:
            may_pass = isinstance(found, PageError) or found.look.is_blank or found.look.says_no_more
            raise (ListError if may_pass else MisfitError)(cause)
        if isinstance(found, PageError):
            emptiness = Emptiness.of_status(found.status) or Emptiness.TROUBLE
        else:
            emptiness = found.look.beside(last.listing.look)
        stop = judge(turn.grounds, emptiness, is_after_short_page=last.is_short)
        if stop is None and self.trail.may_end_short and judge(turn.grounds, emptiness, is_after_short_page=True):
            stop = Stop.UNSURE
        if stop is None:
            advice = _ADVICE_PAST_THE_END[turn.grounds] if emptiness is not Emptiness.TROUBLE else ""
            status = found.status if isinstance(found, PageError) else None
            raise ListError(f"Page {turn.number} failed: {cause}\n{advice}".rstrip(), status)

        beyond = self._pager.beyond(turn, found if isinstance(found, Listing) else None)
        is_worth_it = self._paging.next or is_worth_looking_past(emptiness, is_after_short_page=last.is_short)
        if beyond and self._has_news and is_worth_it:
            listing = await self._try(beyond)
            if isinstance(listing, Listing) and not listing.urls <= self.trail.seen:
                self.problems.append(f"Page {turn.number} is missing from the middle of the list: {cause}")
                return await self._after_rows(beyond, listing)
        return self._unsure(f"Page {turn.number} may have failed: {cause}") if stop is Stop.UNSURE else stop

    async def _end_by_repeating(self, visit: Visit) -> Stop | None:
        """A page repeats past the end of some lists. It also does when a page's worth of rows has just come in."""
        number, twin, first = visit.turn.number, visit.twin, self.trail.first
        if self.trail.repeats_in_a_row >= _MOST_PAGES_OF_REPEATS:
            return Stop.MOVED
        # Page 0 and page 1 are one page on many sites.
        if not (twin and first) or number in (2, twin.number):
            return None
        # Past the end, some sites show page 1. If that has changed, rows are missing between the two.
        if twin.number > 2 and not visit.is_short and (await self._read(first.turn)).urls == visit.listing.urls:
            return Stop.MOVED
        if (await self._read(twin)).urls != visit.listing.urls:
            return None
        is_counted = visit.turn.grounds is Grounds.COUNTED
        if self.trail.pages == 1 and is_counted:
            raise MisfitError("Every page has the rows of page 1, so the site ignores the page that is asked for.")
        if self.trail.pages == 1:
            self.notes["paging"] = "Every page has the rows of page 1. If the list is longer, check how it is paged."
        elif is_counted and not visit.is_short:
            return self._unsure(f"Page {number} repeats page {twin.number}, though the site counts more.")
        return Stop.REPEATED

    def _end_at_an_echo(self, turn: Turn) -> Stop:
        self.notes["echo"] = (
            f"Page {turn.number} has the titles of an earlier page under other links, and was taken for the end.\n"
            "Rows are known by their links: build fields.url from the part that does not change."
        )
        return Stop.REPEATED

    def _end_of_the_pager(self, visit: Visit, repeated: Turn | None) -> Stop:
        number, url, selector = visit.turn.number, visit.listing.url, self._paging.next
        if number == 1 and visit.listing.next_by_script and selector:
            raise MisfitError(
                f"{selector.label} gives a script, not an address, on {url}\nPage with pages.url instead."
            )
        if self._pager.has_more_than(number):
            cause = selector.missed(url) if selector and not repeated else "nothing in the config asks for the next."
            message = f"Page {number} is not the last of {self._pager.total_pages:,}, but {cause}"
            if visit.is_short:
                return self._unsure(message)
            raise MisfitError(message)
        if selector and number == 1:
            return Stop.ONLY_PAGE if repeated else self._end_with_no_pager(selector.missed(url))
        if selector and repeated and repeated.call != visit.turn.call and not visit.is_short:
            self.notes["paging"] = f"{selector.label} leads from page {number} back to an earlier one."
        turns_pages = selector or (self._paging.is_built and not self._paging.is_fixed)
        return Stop.LAST_PAGE if turns_pages else Stop.UNPAGED

    def _end_with_no_pager(self, missed: str) -> Stop:
        had_more_pages = self._memory.has_whole_rows
        if had_more_pages and self._last_row is Standing.NEW:
            raise MisfitError(f"{missed}\nThe list had more pages, and its new rows may go on past this one.")
        if self._last_row is (Standing.SEEN if had_more_pages else Standing.NEW):
            self.notes["paging"] = f"{missed}\nThat is right only if the list has one page."
        return Stop.ONLY_PAGE

    async def _second_thoughts(self, stop: Stop) -> Stop:
        first = self.trail.first
        assert first is not None
        # Where pages count down, a new page renames all the others, and a link in hand skips one.
        may_be_renumbered = self._has_news and self._paging.next and self.trail.may_count_down
        if may_be_renumbered and (await self._read(first.turn)).next != first.listing.next:
            return Stop.MOVED
        has_met_the_known = stop is Stop.CAUGHT_UP or self._last_row is Standing.WHOLE or self.is_oldest_first
        if self._memory.has_whole_rows and not has_met_the_known:
            return self._unsure(
                "The list ended before the rows of earlier runs. Either a page failed, or rows leave the list\n"
                "so soon that some may have come and gone between two runs."
            )
        return stop

    def _check(self, turn: Turn, listing: Listing) -> None:
        self.notes = listing.notes | self.notes
        if (first := self.trail.first) is None:
            self.notes |= {each: f"{each}\nThe list was walked without that count." for each in listing.missed_counts}
        elif turn.number == 2 and self._paging.placeholders & BY_ROW_NUMBER and not listing.urls <= self.trail.seen:
            given, asked = first.listing.matches, self._paging.size or 0
            message = f"Page 1 has {given} rows, but page 2 starts {asked} on, so some may be left out."
            if given == listing.matches < asked:
                self.problems.append(f"{message} Set the size to {given}.")
            elif given < asked:
                self.notes["size"] = message

    async def _try(self, turn: Turn) -> Listing | PageError:
        try:
            return await self._read(turn)
        except PageError as error:
            if self.trail.last and Emptiness.of_status(error.status):
                return error
            raise

    async def _read(self, turn: Turn) -> Listing:
        return await self._reader(turn.call, self.trail.first.listing.run if self.trail.first else None)

    def _unsure(self, note: str) -> Stop:
        self.notes["end"] = note
        return Stop.UNSURE
