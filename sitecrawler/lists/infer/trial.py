"""Tries drafts of a config on a list's first pages, with the reader and the walk that will collect it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median_low

from sitecrawler.exceptions import ListError, PageError
from sitecrawler.extract.page_source import PageSource
from sitecrawler.items import Row, RowHistory
from sitecrawler.lists.adapter import Adapter, PreparedRequest, RequestKind
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.infer.draft import ConfigDraft, ConfigGuess
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.list_parser import ListPage
from sitecrawler.lists.messages import HttpRequest, HttpResponse
from sitecrawler.lists.page_fetcher import ListPageFetcher
from sitecrawler.lists.paginator import Paginator
from sitecrawler.lists.preview import ListPreview, preview_list
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.row_parser import RowLocation
from sitecrawler.lists.session import ListSession

# Page 3 shows that what leads on from page 1 does not lead back from page 2.
PAGES_TRIED = 3


@dataclass(slots=True)
class TrialResult:
    """How far a draft got. To the walk, it is the memory of a list that was never collected."""

    draft: ConfigDraft
    # The rows that each page added.
    pages: list[list[Row]] = field(default_factory=list)
    asked: list[HttpRequest] = field(default_factory=list)
    # Those of the pages, with every number as 0.
    paths: list[str] = field(default_factory=list)
    repeats: bool = False
    trouble: str = ""
    way_out: str | None = None
    has_checkpoint: bool = False
    is_oldest_first: bool = False

    @property
    def urls(self) -> set[str]:
        return {row.url for page in self.pages for row in page}

    @property
    def goes_on_in_time(self) -> bool:
        """Another column's rows are as new as page 1's."""
        first, second = ([row.published for row in page if row.published] for page in self.pages[:2])
        if not (first and second):
            return not first
        is_falling = first[len(first) // 2] >= first[-1]
        return median_low(second) <= first[-1] if is_falling else median_low(second) >= first[-1]

    def enqueue(self, rows: Sequence[Row], page_url: str) -> list[RowHistory]:
        known = self.urls
        self.paths.append(_path_of(page_url))
        if len(self.pages) == 2 and self.paths[-1] != self.paths[1] and any(row.url not in known for row in rows):
            raise ListError(f"page 2 leads out of the list, to {page_url}")
        fresh = [row for row in rows if row.url not in known]
        self.pages += [fresh] * bool(fresh)
        self.repeats |= not fresh
        return [RowHistory.NEW] * len(rows)

    def has_enough_rows(self) -> bool:
        return self.repeats or len(self.pages) >= PAGES_TRIED


class DraftTester:
    """No request is sent twice, however many drafts make it."""

    def __init__(self, services: Adapter, first: ConfigDraft) -> None:
        self._send_anew = services.send
        self._replies: dict[tuple[HttpRequest, str | None, object], HttpResponse | PageError] = {}
        self._services = replace(services, send=self._send)
        self._session = ListSession(self._services, first.config)

    async def fetch(self, draft: ConfigDraft, call: HttpRequest) -> HttpResponse:
        """Raises PageError."""
        reply = await self._visitor(draft).fetch(call, RequestKind.LIST)
        if reply.error:
            raise reply.error
        return reply

    async def guess(self, document: PageSource, example: str | None = None) -> ConfigGuess:
        """Raises PageError."""
        return await self._services.run_in_sandbox(partial(guess_config, example=example), document)

    async def walk(self, draft: ConfigDraft) -> TrialResult:
        outcome, visitor = TrialResult(draft), self._visitor(draft)
        pages = ListPageFetcher(visitor)

        async def read(call: HttpRequest, run: RowLocation | None) -> ListPage:
            outcome.asked.append(call)
            return await pages.fetch(call, run)

        walk = Paginator(visitor.config, read, outcome)
        try:
            await walk.run()
        except (ListError, PageError) as error:
            outcome.trouble = pages.describe_error(error).partition("\n")[0]
        outcome.trouble = next(iter(walk.problems), outcome.trouble)
        return outcome

    async def way_out(self, outcome: TrialResult, furthest: str) -> str | None:
        """Where "next" leads from the `furthest` page, if that is out of the list."""
        path = outcome.paths[-1]
        if _path_of(furthest) == path:
            with suppress(ListError, PageError):
                listing = await ListPageFetcher(self._visitor(outcome.draft)).fetch(HttpRequest(furthest), None)
                # Some pagers go round to page 1.
                if listing.next and _path_of(str(listing.next)) not in outcome.paths:
                    return str(listing.next)
        return None

    async def guess_at_page_2(self, outcome: TrialResult) -> ConfigGuess | None:
        with suppress(PageError):
            for call in outcome.asked[:2][-1:]:
                return await self.guess((await self.fetch(outcome.draft, call)).source)
        return None

    async def preview(self, draft: ConfigDraft) -> ListPreview:
        return await preview_list(self._services, self._session, ListResult(draft.config))

    def _visitor(self, draft: ConfigDraft) -> HttpClient:
        return HttpClient(self._services, self._session, ListResult(draft.config))

    async def _send(self, errand: PreparedRequest) -> HttpResponse:
        if (key := (errand.request, errand.encoding, errand.cookie_jar)) not in self._replies:
            try:
                self._replies[key] = await self._send_anew(errand)
            except PageError as error:
                self._replies[key] = error
        if isinstance(reply := self._replies[key], PageError):
            raise reply
        return reply


def _path_of(url: str) -> str:
    return re.sub(r"\d+", "0", url.partition("?")[0])
