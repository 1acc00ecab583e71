"""Tests draft configs on a list's first pages, with the same parser and paginator that will later collect it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median_low

from sitecrawler.exceptions import ListError, PageError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.urls import strip_origin
from sitecrawler.items import Row, RowHistory
from sitecrawler.lists.adapter import Adapter, HttpRequest, HttpResponse, ListRequestKind, PreparedRequest
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.infer.draft import ConfigDraft, ConfigGuess
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.infer.page import mask_numbers
from sitecrawler.lists.paging.page_fetcher import ListPageFetcher
from sitecrawler.lists.paging.page_requests import PageRequestBuilder
from sitecrawler.lists.paging.paginator import Paginator
from sitecrawler.lists.parsing.list_parser import ListPage
from sitecrawler.lists.parsing.row_parser import RowLocation
from sitecrawler.lists.preview import ListPreview, preview_list
from sitecrawler.lists.result import ListResult

# Page 3 proves that the link which leads forward from page 1 does not lead back from page 2.
TRIAL_PAGES = 3


@dataclass(slots=True)
class TrialResult:
    """Records a test of a draft config on a list's first pages: the rows, the requests and any error.

    The paginator enqueues rows here, in place of the row queue.
    """

    draft: ConfigDraft
    # The new rows of each page that had any.
    pages: list[list[Row]] = field(default_factory=list)
    requests: list[HttpRequest] = field(default_factory=list)
    # The URL of each page, without its query and with its numbers masked.
    masked_paths: list[str] = field(default_factory=list)
    # True if a page had only rows of earlier pages.
    has_repeated: bool = False
    error: str = ""
    # Where "next" leads from the last page, if that is outside the list.
    exit_url: str | None = None

    @property
    def urls(self) -> set[str]:
        return {row.url for page in self.pages for row in page}

    @property
    def has_continuous_dates(self) -> bool:
        """Return True if page 2's dates continue page 1's order, or page 1 has no dates. It needs two pages.

        Another list's rows would be as new as page 1's.
        """
        first, second = ([row.published for row in page if row.published] for page in self.pages[:2])
        if not (first and second):
            return not first
        is_descending = first[len(first) // 2] >= first[-1]
        return median_low(second) <= first[-1] if is_descending else median_low(second) >= first[-1]

    @property
    def goes_back(self) -> bool:
        """Return True if page 1's dates fall, and yet all of page 2's are later, so that it is the previous page.

        A start with no number in its URL is page 1, as is that of an existing list. Such a list may grow at its end.
        """
        if self.draft.base or not any(map(str.isdigit, strip_origin(self.draft.start))):
            return False
        dates = [[row.published for row in page if row.published] for page in self.pages[:2]]
        if len(dates) < 2 or not all(dates):
            return False
        first, second = dates
        return first[len(first) // 2] > first[-1] and min(second) >= max(first)

    def enqueue(self, rows: Sequence[Row], page_url: str) -> list[RowHistory]:
        """Record a page's unseen rows, or set `has_repeated` if it has none. Return `RowHistory.NEW` for every row.

        Raise ListError if page 3 has new rows, but its URL's path differs from page 2's in more than numbers.
        """
        known_urls = self.urls
        new_rows = [row for row in rows if row.url not in known_urls]
        self.masked_paths.append(_mask_path(page_url))
        if new_rows and len(self.pages) == 2 and self.masked_paths[-1] != self.masked_paths[1]:
            raise ListError(f"page 2 leads out of the list, to {page_url}")
        if new_rows:
            self.pages.append(new_rows)
        else:
            self.has_repeated = True
        return [RowHistory.NEW] * len(rows)

    def has_enough_rows(self) -> bool:
        return self.has_repeated or len(self.pages) >= TRIAL_PAGES


class DraftTester:
    """Runs draft configs against a site. Responses are cached, so that drafts never send the same request twice."""

    def __init__(self, adapter: Adapter, first_draft: ConfigDraft, session: ListSession | None = None) -> None:
        """Prepare to test drafts in `session`, or by default in a new one."""
        self._send_uncached = adapter.send
        self._cache: dict[tuple[HttpRequest, str | None, object], HttpResponse | PageError] = {}
        self._adapter = replace(adapter, send=self._send)
        self._session = session or ListSession(self._adapter, first_draft.config)

    async def fetch(self, draft: ConfigDraft, request: HttpRequest | None = None) -> HttpResponse:
        """Send `request`, or by default the draft's request for page 1. Raise PageError if it fails."""
        request = request or PageRequestBuilder(draft.config).build_first().request
        response = await self._make_client(draft).fetch(request, ListRequestKind.LIST)
        if response.error:
            raise response.error
        return response

    async def guess(self, source: PageSource, example: str | None = None) -> ConfigGuess:
        """Guess a response's row selectors and pagination in the sandbox. Raise PageError if it has no list or fails.

        `example` is the title of a row, which picks one list on a page that has several.
        """
        return await self._adapter.run_in_sandbox(partial(guess_config, example=example), source)

    async def guess_from_page_2(self, trial: TrialResult) -> ConfigGuess | None:
        """Guess a config from the second page that `trial` requested, or its only one. None if that gives no list."""
        if trial.requests:
            with suppress(PageError):
                return await self.guess((await self.fetch(trial.draft, trial.requests[:2][-1])).source)
        return None

    async def run_trial(self, draft: ConfigDraft) -> TrialResult:
        """Page through the list with `draft` for up to `TRIAL_PAGES` pages. A failure is recorded, and not raised."""
        trial, client = TrialResult(draft), self._make_client(draft)
        fetcher = ListPageFetcher(client)

        async def fetch_page(request: HttpRequest, row_location: RowLocation | None) -> ListPage:
            trial.requests.append(request)
            return await fetcher.fetch(request, row_location)

        paginator = Paginator(client.config, fetch_page, trial.enqueue, trial.has_enough_rows)
        try:
            await paginator.run()
        except (ListError, PageError) as error:
            trial.error = fetcher.describe_error(error).partition("\n")[0]
        if paginator.problems:
            trial.error = paginator.problems[0]
        return trial

    async def find_exit_url(self, trial: TrialResult, last_page_url: str) -> str | None:
        """Return the URL that "next" leads to from the list's last page, if its path is unlike the tested pages'.

        Otherwise return None. That is also the result if the last page fails, or its own path is unlike theirs.
        """
        if _mask_path(last_page_url) == trial.masked_paths[-1]:
            with suppress(ListError, PageError):
                page = await ListPageFetcher(self._make_client(trial.draft)).fetch(HttpRequest(last_page_url), None)
                # Some pagers wrap around to page 1, which is still in the list.
                if page.next and _mask_path(str(page.next)) not in trial.masked_paths:
                    return str(page.next)
        return None

    async def preview(self, draft: ConfigDraft) -> ListPreview:
        """Read page 1 and one detail page with `draft`, as `sitecrawler preview` does."""
        return await preview_list(self._adapter, self._session, ListResult(draft.config))

    def _make_client(self, draft: ConfigDraft) -> HttpClient:
        return HttpClient(self._adapter, self._session, ListResult(draft.config))

    async def _send(self, prepared: PreparedRequest) -> HttpResponse:
        key = (prepared.request, prepared.encoding, prepared.cookie_jar)
        if key not in self._cache:
            try:
                self._cache[key] = await self._send_uncached(prepared)
            except PageError as error:
                self._cache[key] = error
        if isinstance(response := self._cache[key], PageError):
            raise response
        return response


def _mask_path(url: str) -> str:
    return mask_numbers(url.partition("?")[0])
