"""Tries a list config on the list's first page and one detail page, and stores nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sitecrawler.exceptions import ListError, PageError
from sitecrawler.extract.facts.page_facts import add_facts, read_field
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Page, Row
from sitecrawler.lists.adapter import Adapter, HttpRequest
from sitecrawler.lists.details.fetcher import DetailFetcher, RowDetail
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.paging.page_fetcher import ListPageFetcher
from sitecrawler.lists.paging.page_requests import PageRequestBuilder
from sitecrawler.lists.parsing.list_parser import ListPage
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.rows.row_urls import is_unlinked
from sitecrawler.store.misfits import describe_misfit


@dataclass(slots=True)
class ListPreview:
    """Holds what a preview of a list has found. A field stays None if the preview failed before it got that far."""

    result: ListResult
    first_request: HttpRequest | None = None
    first_page: ListPage | None = None
    total_pages: int | None = None
    next_request: HttpRequest | None = None
    detail: RowDetail | None = None


async def preview_list(adapter: Adapter, session: ListSession, result: ListResult) -> ListPreview:
    """Fetch a list's first page and one row's detail page. Errors are added to `result`, and not raised."""
    client = HttpClient(adapter, session, result)
    preview = ListPreview(result)
    fetcher = ListPageFetcher(client, is_known_row=lambda url: False)
    try:
        page = await _preview_first_page(fetcher, preview)
    except (ListError, PageError) as error:
        result.add_problem(fetcher.describe_error(error))
        return preview

    rows = [row for row in page.rows if not is_unlinked(row.url)] or page.rows
    [(client.detail_site, _)] = Counter(get_site(row.url) for row in rows).most_common(1)
    row = next(row for row in rows if get_site(row.url) == client.detail_site)
    try:
        preview.detail = await DetailFetcher(client, lambda url: url in page.urls).fetch(row, page.url)
    except (ListError, PageError) as error:
        result.add_problem(str(error) if row.url in str(error) else f"{row.url}: {error}")
        return preview
    add_facts(preview.detail.page, result.config.types, result.config.timezone)
    _note_misfits(result, [preview.detail.page, *(other for other in page.rows if other is not row)])
    return preview


def _note_misfits(result: ListResult, records: Sequence[Page | Row]) -> None:
    """Add a note for each typed field whose text does not fit its type in some of these records."""
    for name, fact_type in result.config.types.items():
        texts = {record.url: record.fields[name] for record in records if record.fields.get(name)}
        if urls := [url for url, text in texts.items() if read_field(text, fact_type) is None]:
            result.add_note(describe_misfit(name, fact_type, texts[urls[0]], urls[0], len(urls)))


async def _preview_first_page(fetcher: ListPageFetcher, preview: ListPreview) -> ListPage:
    """Fetch the first page, and fill in the preview's fields on pagination. Raises ListError if it has no rows."""
    builder = PageRequestBuilder(preview.result.config)
    first = builder.build_first()
    preview.first_request = first.request
    page = await fetcher.fetch(first.request, None)
    if not page.rows:
        raise ListError(page.no_rows_reason)
    preview.first_page = page
    for note in (*page.notes.values(), *page.missed_counts):
        preview.result.add_note(note)
    following = builder.build_next(first, page, rows_seen=len(page.rows), is_short=False, has_moved=False)
    preview.next_request = following.request if following else None
    preview.total_pages = builder.total_pages
    return page
