"""Opens a page in the browser, turns its pages or clicks its rows, and keeps the responses that hold rows."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from sitecrawler.exceptions import PageError
from sitecrawler.extract.hosts import is_same_site
from sitecrawler.extract.responses.file_types import is_scripted_page
from sitecrawler.lists.adapter import Adapter, HttpRequest, HttpResponse, ListRequestKind, PreparedRequest
from sitecrawler.lists.browsing import Browse, BrowsedPage, Exchange, Screen
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.infer.draft import ConfigDraft
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.scripted.request_templates import get_request_values
from sitecrawler.lists.scripted.responses import Record, ResponseRows, find_rows, is_shown, to_comparable

# Some pagers fetch three pages at a time, so that two requests take six presses.
_MAX_PRESSES = 7
_FRAME = re.compile(r"<i?frame\b", re.IGNORECASE)


@dataclass(slots=True)
class Visit:
    """Records what a list's page showed at first, and what came when its pages were turned."""

    first: Screen
    # The main list of the first screen, in the response that brought it, or else in the rendered page.
    main: ResponseRows | None = None
    # The first titles of the rendered list, if `responses` are of that list.
    top_titles: list[str] = field(default_factory=list)
    # The responses with the list's rows in their order, and how many of them are of pages after the first.
    responses: list[ResponseRows] = field(default_factory=list)
    turn_count: int = 0
    screens: list[Screen] = field(default_factory=list)

    @property
    def exchanges(self) -> list[Exchange]:
        return [exchange for screen in self.screens for exchange in screen.exchanges]

    @property
    def next_url(self) -> str | None:
        """Return the address that the first press has led to."""
        return self.screens[1].opened_url if self.screens[1:] else None

    @property
    def has_turned(self) -> bool:
        """Return True if a press has brought other links or other rows into view."""
        links = {text for text, _ in self.first.links}
        return bool(self.turn_count) or any(len({text for text, _ in each.links} - links) > 1 for each in self.screens)

    @property
    def records(self) -> dict[str, Record]:
        """Return the JSON records of all responses, by their titles without white space."""
        pairs = (pair for rows in self.responses for pair in zip(rows.titles, rows.records, strict=False))
        return {to_comparable(title): record for title, record in pairs}


class Visitor:
    """Visits the pages of one list in the browser, with cookies that the trials of its config do not share."""

    def __init__(self, adapter: Adapter, draft: ConfigDraft) -> None:
        self._adapter = adapter
        self._config = replace(draft, render=True).config
        self._session = ListSession(adapter, self._config)

    async def turn_pages(self, url: str, example: str | None) -> Visit | None:
        """Open a list and turn its pages until two responses have brought new rows. None if it was not rendered."""
        visit: Visit | None = None

        async def browse(page: BrowsedPage) -> None:
            nonlocal visit
            screen = await page.look()
            visit = Visit(screen, screens=[screen])
            lists = await self._find_lists(screen.exchanges, screen, example)
            await self._choose_main(visit, lists, example)
            titles = visit.main.shown_titles if visit.main else []
            while visit.turn_count < 2 and len(visit.screens) <= _MAX_PRESSES:
                screen = await page.turn(titles)
                if await self._add_screen(visit, screen, lists):
                    titles = visit.responses[-1].shown_titles
                elif any(screen.text == earlier.text for earlier in visit.screens[:-1]):
                    break

        await self._open(url, browse)
        # Some pagers load the whole page anew, whose script then asks for the rows of the page in its address.
        if visit and visit.responses and not visit.turn_count and (next_url := visit.next_url):
            with suppress(PageError):
                if is_same_site(url, next_url) and (screen := await self.look_at(next_url)):
                    await self._add_screen(visit, screen, visit.responses)
        return visit

    async def _add_screen(self, visit: Visit, screen: Screen, first_lists: list[ResponseRows]) -> bool:
        """Add what came after a press to the visit, and return whether a response has brought new rows."""
        before = visit.screens[-1].text
        visit.screens.append(screen)
        found = await self._find_lists(screen.exchanges, screen, None)
        new = [rows for rows in found if not all(is_shown(title, before) for title in rows.shown_titles)]
        if not (rows := max(new, key=lambda rows: rows.rank, default=None)):
            return False
        if not visit.turn_count:
            earlier_pages = _find_earlier_pages(first_lists, rows)
            visit.top_titles = visit.top_titles if visit.main in earlier_pages else []
            visit.responses, visit.turn_count = earlier_pages, max(len(earlier_pages) - 1, 0)
        visit.responses.append(rows)
        visit.turn_count += 1
        return True

    async def open_rows(self, url: str, titles: Sequence[str]) -> dict[str, Screen]:
        """Open a list, click two of the rows that have these titles, and return what each click led to."""
        opened: dict[str, Screen] = {}

        async def browse(page: BrowsedPage) -> None:
            screen = await page.look()
            if not any(is_shown(title, screen.text) for title in titles):
                screen = await page.turn([])
            shown = [title for title in titles if is_shown(title, screen.text)]
            for title in dict.fromkeys(shown[:1] + shown[-1:]):
                opened[title] = await page.open_row(title)

        await self._open(url, browse)
        return opened

    async def look_at(self, url: str) -> Screen | None:
        """Open a page, and return what it shows. None if it was not rendered."""
        screens = []

        async def browse(page: BrowsedPage) -> None:
            screens.append(await page.look())

        await self._open(url, browse)
        return screens[-1] if screens else None

    async def _open(self, url: str, browse: Browse) -> None:
        async def send(prepared: PreparedRequest) -> HttpResponse:
            return await self._adapter.send(replace(prepared, browse=browse))

        client = HttpClient(replace(self._adapter, send=send), self._session, ListResult(self._config))
        address, _, fragment = url.partition("#")
        await client.fetch(HttpRequest(address, fragment=fragment), ListRequestKind.LIST)

    async def _find_lists(self, exchanges: list[Exchange], screen: Screen, example: str | None) -> list[ResponseRows]:
        lists = []
        for exchange in exchanges:
            with suppress(PageError):
                lists += await self._adapter.run_in_sandbox(partial(find_rows, screen.text, example), exchange)
        return lists

    async def _choose_main(self, visit: Visit, lists: list[ResponseRows], example: str | None) -> None:
        """Find the first screen's main list. A response may fill only a sidebar, so the rendered page competes too."""
        documents = [Exchange("GET", {}, b"", document, is_document=True) for document in visit.first.documents]
        rendered = await self._find_lists(documents, visit.first, example)
        if not (best := max([*lists, *rendered], key=lambda rows: rows.rank, default=None)):
            return
        text = "".join(map(to_comparable, best.shown_titles))
        sources = [
            rows for rows in lists if _count_shown(rows, text) > min(len(best.shown_titles), len(rows.titles)) / 2
        ]
        # A page may have its first rows in its HTML, and all of them in a response.
        source = max(sources, key=lambda rows: (len(rows.titles), not rows.exchange.is_document), default=None)
        visit.main = source or best
        if source:
            # A short page may have loaded several pages by itself, since its end was in view.
            visit.responses = _drop_repeats([rows for rows in sources if _have_same_path(rows, source)])
            visit.turn_count, visit.top_titles = len(visit.responses) - 1, best.shown_titles[:8]


def may_be_shell(html: str) -> bool:
    """Return whether scripts or frames may add to a page."""
    return is_scripted_page(html) or (html.lstrip().startswith("<") and bool(_FRAME.search(html)))


def _count_shown(rows: ResponseRows, text: str) -> int:
    return sum(is_shown(title, text) for title in rows.titles[:200])


def _have_same_path(first: ResponseRows, second: ResponseRows) -> bool:
    paths = {"".join(filter(str.isalpha, rows.exchange.response.url.partition("?")[0])) for rows in (first, second)}
    return len(paths) == 1 and (first.selectors.items == second.selectors.items or not second.records)


def _drop_repeats(responses: list[ResponseRows]) -> list[ResponseRows]:
    """Return the responses without those whose rows are all in a longer or an earlier one."""
    kept: list[ResponseRows] = []
    for rows in responses:
        if not any(set(rows.titles) <= set(other.titles) for other in kept):
            kept = [*(other for other in kept if not set(other.titles) <= set(rows.titles)), rows]
    return kept


def _find_earlier_pages(lists: list[ResponseRows], later: ResponseRows) -> list[ResponseRows]:
    """Return the responses of the first screen that a later one continues.

    One API may serve all the page's lists, so these are the ones whose requests differ least from the later request.
    """
    values = get_request_values(later.exchange)

    def count_differences(rows: ResponseRows) -> int:
        return sum(values.get(place, text) != text for place, text in get_request_values(rows.exchange).items())

    candidates = [rows for rows in lists if _have_same_path(rows, later)]
    fewest = min(map(count_differences, candidates), default=0)
    return _drop_repeats([rows for rows in candidates if count_differences(rows) == fewest])
