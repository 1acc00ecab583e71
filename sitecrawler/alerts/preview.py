"""Finds which of the recent pages an alert would have matched, so that its query can be judged before it is saved."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

from sitecrawler.alerts.bursts import find_words, make_finders
from sitecrawler.alerts.messages.drafts import Draft
from sitecrawler.alerts.messages.wording import DETAILS, Wording
from sitecrawler.alerts.notifications import Notification
from sitecrawler.alerts.page_matching import find_matching_pages
from sitecrawler.alerts.rules import Alert, read_query
from sitecrawler.alerts.scope import Scope, get_scopes
from sitecrawler.items import Page
from sitecrawler.search.index import is_on_site
from sitecrawler.store import schema
from sitecrawler.store.events import EventKind
from sitecrawler.store.fact_types import get_fact_types
from sitecrawler.store.pages import find_all, get_sites
from sitecrawler.store.schema import list_rows

RECENT_PAGES = 500
# Their dates have no index, so they are picked from this many pages at each end of a source. A first run stores the
# newest pages first, and later runs store them last.
_CANDIDATES_AT_EACH_END = 10_000
_PAGES_IN_MESSAGE = 3


@dataclass(frozen=True, slots=True)
class Preview:
    """Holds the pages that match, newest first, and how many recent pages were tried."""

    pages: list[Page]
    tried: int


def preview_alert(connection: Connection, alert: Alert) -> Preview:
    """Match an alert against the latest pages of its sources. Backlog counts, as a new list has nothing else."""
    (scope,), pages = get_scopes(connection, [alert]), schema.pages.c
    date = func.coalesce(pages.published, pages.first_seen)
    latest = select(date, -pages.id, pages.url).where(pages.duplicate_of.is_(None) | pages.list.is_not(None))
    latest = latest.order_by(date.desc(), pages.id).limit(RECENT_PAGES)
    found = set[tuple[Any, ...]]()
    for candidates in (query.subquery() for query in _select_candidates(connection, scope)):
        found.update(map(tuple, connection.execute(latest.join(candidates, candidates.c.id == pages.id))))
    urls = [url for *_, url in sorted(found, reverse=True)[:RECENT_PAGES]]
    stored = find_all(connection, urls)
    recent = {number: stored[url] for number, url in enumerate(urls) if url in stored}
    query = read_query(alert.query, get_fact_types(connection))
    matching = find_matching_pages(connection, recent, query) if query else recent.keys()
    return Preview([recent[number] for number in sorted(matching)], len(recent))


def _select_candidates(connection: Connection, scope: Scope) -> Iterator[Select[int]]:
    """Yield queries for the ids of those pages in `scope` that may be among its latest. An id may come twice."""
    pages = schema.pages.c
    if scope.is_everything:
        yield from _select_ends(select(pages.id), pages.id)
        if (connection.scalar(select(func.max(pages.id))) or 0) > 2 * _CANDIDATES_AT_EACH_END:
            for site in get_sites(connection):  # A site's first pages may lie between the ends of the store.
                yield select(pages.id).where(pages.site == site).order_by(pages.fetched_at).limit(RECENT_PAGES)
        return
    listed = select(pages.id).join(list_rows, list_rows.c.key == pages.key)
    for list_id in scope.lists:
        yield from _select_ends(listed.where(list_rows.c.list_id == list_id), list_rows.c.id)
    for site in get_sites(connection) if scope.sites else ():
        if any(is_on_site(site, watched) for watched in scope.sites):
            yield from _select_ends(select(pages.id).where(pages.site == site), pages.fetched_at)


def _select_ends(query: Select[int], order: ColumnElement[Any]) -> list[Select[int]]:
    return [query.order_by(direction).limit(_CANDIDATES_AT_EACH_END) for direction in (order.asc(), order.desc())]


def draft_message(connection: Connection, alert: Alert, preview: Preview) -> Draft | None:
    """Return the message that a chat would get if the first pages of a preview were new, or None if it has none."""
    finders, wording = make_finders(alert.query, get_fact_types(connection)), Wording(alert.heading)
    told = [
        Notification(
            event_id=0, kind=EventKind.NEW, source=page.list or page.site, page=page, words=find_words(page, finders)
        )
        for page in preview.pages[:_PAGES_IN_MESSAGE]
    ]
    return wording.draft(told, [wording.describe(each, DETAILS[0]) for each in told], (1, 1)) if told else None
