"""Chooses the pages of a feed: the news in order of arrival, and then backlog if there is little news.

The store's events say what is news. The index is asked only which pages match a query, and for backlog.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy import Connection

from sitecrawler.exceptions import StorageError
from sitecrawler.items import Page
from sitecrawler.search.index import is_on_site
from sitecrawler.search.ordering import get_day, get_run_order, get_sort_key
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder
from sitecrawler.search.results import SearchResults
from sitecrawler.search.snippets import make_opening
from sitecrawler.store import arrivals, pages
from sitecrawler.store.arrivals import Arrival, SourceItem
from sitecrawler.store.database import Database

DEFAULT_ENTRIES = 50
MAX_ENTRIES = 1000
# With no limit, a feed has all news that arrived this shortly before its newest, so a weekly reader misses none.
_RECENT = timedelta(days=7)
# The index is asked about few pages at first, since each hit costs a snippet, and then about twice as many each time.
_FIRST_BATCH_SIZE = 100

Search = Callable[[SearchQuery, int], SearchResults]


@dataclass(frozen=True, slots=True)
class FeedItem:
    """Holds a page of a feed with its summary, and the time of its arrival, which is None for backlog."""

    page: Page
    summary: str
    arrived_at: str | None


def stream_news(
    connection: Connection, list_ids: Collection[int] = (), since: str | None = None, limit: int | None = None
) -> Iterator[Arrival]:
    """Yield what `arrivals.stream_batches` does, with each run's pages by their dates, or else in the list's order."""
    for batch in arrivals.stream_batches(connection, list_ids, since, limit):
        yield from sorted(batch, key=lambda arrival: get_run_order(arrival.run_id, arrival.item.published))


class FeedBuilder:
    """Finds the items of one feed. `list_ids` are the lists that the query's list filter names, if it has one."""

    def __init__(self, database: Database, search: Search, query: SearchQuery, list_ids: Collection[int]) -> None:
        self._database = database
        self._search = search
        self._query = replace(query, order=SortOrder.NEWEST)
        self._list_ids = list_ids
        self._snippets: dict[str, str] = {}

    def find_items(self, limit: int | None) -> list[FeedItem]:
        """Return up to `limit` items. With no limit, return DEFAULT_ENTRIES, or all recent news if that is more."""
        news = self._database.read(self._find_news, limit)
        # A row that has no page is built from the list that has it.
        source_ids: dict[str, int | None] = {arrival.item.url: arrival.item.source_id for arrival in news}
        size = limit or DEFAULT_ENTRIES
        if len(news) < size:
            for url, source_id in self._find_backlog(news, size):
                if len(source_ids) < size:
                    source_ids.setdefault(url, source_id)
        times = {arrival.item.url: arrival.at for arrival in news}
        found = self._database.read(_load_pages, source_ids)
        return [FeedItem(page, self._snippets.get(url) or make_opening(page), times.get(url)) for url, page in found]

    def _find_news(self, connection: Connection, limit: int | None) -> list[Arrival]:
        size, max_size = limit or DEFAULT_ENTRIES, limit or MAX_ENTRIES
        stream, batch_size = stream_news(connection, self._list_ids), _FIRST_BATCH_SIZE
        news: list[Arrival] = []
        while len(news) < max_size and (batch := list(islice(stream, batch_size))):
            if len(news) >= size and max(arrival.at for arrival in batch) < _get_recent_start(news):
                break
            news += self._filter_matching(batch)
            batch_size = min(2 * batch_size, 4 * MAX_ENTRIES)
        if len(news) <= size:
            return news
        recent_start = _get_recent_start(news)
        return (news[:size] + [arrival for arrival in news[size:] if arrival.at >= recent_start])[:max_size]

    def _filter_matching(self, batch: Sequence[Arrival]) -> list[Arrival]:
        batch = [arrival for arrival in batch if _passes_filters(arrival.item, self._query.filters)]
        if not (batch and self._query.needs_index):
            return batch
        page_ids = frozenset(arrival.item.page_id for arrival in batch if arrival.item.page_id)
        urls = set(self._search_urls(replace(self._query, filters=SearchFilters(), page_ids=page_ids), len(batch)))
        return [arrival for arrival in batch if arrival.item.url in urls]

    def _find_backlog(self, news: Sequence[Arrival], size: int) -> Sequence[tuple[str, int | None]]:
        """Return `(URL, source's id if known)` for the newest pages that may follow the news. Some may be that news."""
        if self._list_ids and not self._query.needs_index:
            return self._database.read(self._find_newest_rows)
        query = self._query
        if news and not self._list_ids:
            query = replace(query, max_page_id=self._get_last_id_before(news))
        try:
            return [(url, None) for url in self._search_urls(query, size)]
        except StorageError:
            if query.needs_index or not news:
                raise
            return []  # The news must not wait for an index that it does not need.

    def _find_newest_rows(self, connection: Connection) -> list[tuple[str, int]]:
        rows = arrivals.stream_list_items(connection, self._list_ids)
        keyed = [
            (get_sort_key(item.published, item.first_seen, position), item.url, item.source_id)
            for item, position in rows
            if _passes_filters(item, self._query.filters)
        ]
        return [(url, source_id) for _, url, source_id in sorted(keyed, reverse=True)]

    def _get_last_id_before(self, news: Sequence[Arrival]) -> int:
        """Return the id of the last page stored before all this news. A list that was added since has higher ids."""
        last_ids = [arrival.item.page_id - 1 for arrival in news if arrival.item.page_id]
        if times := [arrival.at for arrival in news if not arrival.item.page_id]:
            last_ids.append(self._database.read(pages.get_last_id_before, min(times)))
        return min(last_ids)

    def _search_urls(self, query: SearchQuery, limit: int) -> list[str]:
        """Return the URLs of the pages that the index finds, and keep their snippets as summaries."""
        hits = self._search(query, limit).hits
        self._snippets |= {hit.url: str(hit.snippet) for hit in hits}
        return [hit.url for hit in hits]


def _get_recent_start(news: Sequence[Arrival]) -> str:
    return (datetime.fromisoformat(max(arrival.at for arrival in news)) - _RECENT).isoformat()


def _passes_filters(item: SourceItem, filters: SearchFilters) -> bool:
    """Return True if an item has the site and a day that `filters` ask for, by the same rules as in an index."""
    day = get_day(item)
    return (filters.since or day) <= day <= (filters.until or day) and is_on_site(item.site, filters.site)


def _load_pages(connection: Connection, source_ids: dict[str, int | None]) -> Sequence[tuple[str, Page]]:
    """Return `(URL, page)` for each URL that still has a page, or a row on the list with the id that it maps to."""
    stored = pages.find_all(connection, list(source_ids))
    found = []
    for url, source_id in source_ids.items():
        if page := stored.get(url) or (pages.find_or_build(connection, url, source_id) if source_id else None):
            found.append((url, page))
    return found
