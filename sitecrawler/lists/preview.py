"""Reads a list's first page and first detail, and keeps nothing."""

from collections import Counter
from dataclasses import dataclass

from sitecrawler.exceptions import ListError, PageError
from sitecrawler.extract.urls import get_site
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.client import HttpClient
from sitecrawler.lists.details import DetailFetcher, RowDetail
from sitecrawler.lists.list_parser import ListPage
from sitecrawler.lists.messages import HttpRequest
from sitecrawler.lists.page_fetcher import ListPageFetcher
from sitecrawler.lists.page_requests import PageRequestBuilder
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.session import ListSession


@dataclass(slots=True)
class ListPreview:
    result: ListResult
    first_request: HttpRequest | None = None
    first_page: ListPage | None = None
    total_pages: int | None = None
    next_request: HttpRequest | None = None
    detail: RowDetail | None = None


async def preview_list(services: Adapter, session: ListSession, result: ListResult) -> ListPreview:
    visitor, seen = HttpClient(services, session, result), ListPreview(result)
    pages = ListPageFetcher(visitor, is_known=lambda url: False)
    try:
        listing = await _read_the_first_page(pages, seen)
    except (ListError, PageError) as error:
        result.add_problem(pages.describe_error(error))
        return seen

    urls = [row.url for row in listing.rows]
    [(main_site, _)] = Counter(map(get_site, urls)).most_common(1)
    visitor.browser.described.add(main_site)
    row = next(row for row in listing.rows if get_site(row.url) == main_site)
    try:
        seen.detail = await DetailFetcher(visitor, urls.__contains__).read(row, listing.url)
    except (ListError, PageError) as error:
        result.add_problem(str(error) if row.url in str(error) else f"{row.url}: {error}")
    return seen


async def _read_the_first_page(pages: ListPageFetcher, seen: ListPreview) -> ListPage:
    pager = PageRequestBuilder(seen.result.config)
    turn = pager.build_first()
    seen.first_request = turn.request
    listing = await pages.fetch(turn.request, None)
    if not listing.rows:
        raise ListError(listing.no_rows_reason)
    seen.first_page = listing
    for note in (*listing.notes.values(), *listing.missed_counts):
        seen.result.add_note(note)
    following = pager.build_next(turn, listing, rows_seen=len(listing.rows), is_short=False, has_moved=False)
    seen.next_request, seen.total_pages = following.request if following else None, pager.total_pages
    return listing
