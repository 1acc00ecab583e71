"""Finds what has arrived today, in the server's time zone, for the front page and for /today."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from itertools import islice

from sqlalchemy import Connection

from sitecrawler.items import Page
from sitecrawler.search.news import stream_news
from sitecrawler.store import arrivals, pages
from sitecrawler.store.arrivals import Arrival


@dataclass(frozen=True, slots=True)
class Today:
    """Holds how many pages have arrived today, some of them, and when the last page arrived on any day."""

    total: int
    # This is true if more than `total` have arrived, and were not counted.
    has_more: bool
    arrivals: list[Arrival]
    last_arrival_at: str | None
    # The stored pages of `arrivals`, by URL.
    pages: dict[str, Page]


def find_today(connection: Connection, limit: int, offset: int = 0, *, reach: int = arrivals.MAX_ARRIVALS) -> Today:
    """Return today's arrivals in the order of a feed, up to `limit` of them from `offset` on.

    No more than `reach` are counted and sorted, so that a crawl that brings a million does not slow the page down.
    """
    midnight = datetime.combine(date.today(), time()).astimezone(UTC).isoformat()
    total = arrivals.count(connection, midnight, reach + 1)
    shown = list(islice(stream_news(connection, since=midnight, limit=reach), offset, offset + limit)) if total else []
    stored = pages.find_all(connection, [arrival.item.url for arrival in shown])
    return Today(min(total, reach), total > reach, shown, arrivals.get_last_time(connection), stored)
