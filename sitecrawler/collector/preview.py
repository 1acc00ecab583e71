"""Reads a list's first page and first detail, and keeps nothing."""

from collections import Counter
from dataclasses import dataclass

from sitecrawler.collector.details import Detail, DetailReader
from sitecrawler.collector.list_pages import ListPages
from sitecrawler.collector.result import ListResult
from sitecrawler.collector.services import Services
from sitecrawler.collector.session import Session
from sitecrawler.collector.visitor import Visitor
from sitecrawler.errors import ListError, PageError
from sitecrawler.extract.urls import site_of
from sitecrawler.lists.listing import Listing
from sitecrawler.lists.messages import Call
from sitecrawler.lists.pager import Pager


@dataclass(slots=True)
class Preview:
    result: ListResult
    first: Call | None = None
    listing: Listing | None = None
    total_pages: int | None = None
    following: Call | None = None
    detail: Detail | None = None


async def preview(services: Services, session: Session, result: ListResult) -> Preview:
    visitor, seen = Visitor(services, session, result), Preview(result)
    pages = ListPages(visitor, is_known=lambda url: False)
    try:
        listing = await _read_the_first_page(pages, seen)
    except (ListError, PageError) as error:
        result.add_problem(pages.explain(error))
        return seen

    urls = [row.url for row in listing.rows]
    [(main_site, _)] = Counter(map(site_of, urls)).most_common(1)
    visitor.browser.described.add(main_site)
    row = next(row for row in listing.rows if site_of(row.url) == main_site)
    try:
        seen.detail = await DetailReader(visitor, urls.__contains__).read(row, listing.url)
    except (ListError, PageError) as error:
        result.add_problem(str(error) if row.url in str(error) else f"{row.url}: {error}")
    return seen


async def _read_the_first_page(pages: ListPages, seen: Preview) -> Listing:
    pager = Pager(seen.result.config)
    turn = pager.first()
    seen.first = turn.call
    listing = await pages.read(turn.call, None)
    if not listing.rows:
        raise ListError(listing.why_no_rows)
    seen.listing = listing
    for note in (*listing.notes.values(), *listing.missed_counts):
        seen.result.add_note(note)
    following = pager.after(turn, listing, rows_seen=len(listing.rows), is_short=False, has_moved=False)
    seen.following, seen.total_pages = following.call if following else None, pager.total_pages
    return listing
