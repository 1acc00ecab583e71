"""Holds the pages that have passed the item pipelines until they are committed together with their rows."""

import asyncio
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from sitecrawler.items import Page
from sitecrawler.store.database import Database
from sitecrawler.store.saving import save_pages


class PageBuffer:
    """Buffers the pages of all lists in a run, and gives out the locks that keep two lists from fetching one URL."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._pages: list[Page] = []
        # A lock exists only while a task holds it or waits for it.
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def lock(self, key: Hashable) -> asyncio.Lock:
        """Return the run-wide lock for a row's URL, or for any other key.

        If two lists have the same URL, the second waits for the lock and then finds the page already stored.
        """
        return self._locks.setdefault(key, asyncio.Lock())

    def add(self, page: Page) -> None:
        self._pages.append(page)

    def commit(self, url: str, acknowledge_row: Callable[[Connection], bool]) -> bool:
        """Acknowledge the row at `url` and save its buffered page, in one transaction.

        Return False if `acknowledge_row` does, which means that another worker has acknowledged the row first. The
        page is then discarded, because it may come from the older response.
        """
        row_pages = [page for page in self._pages if page.url == url]
        # If a user's pipeline has changed a page's URL, no row in progress has that URL. Any commit saves such a page.
        orphans = [page for page in self._pages if page.url != url and page.url not in self._locks]

        def save(connection: Connection) -> bool:
            is_acknowledged = acknowledge_row(connection)
            save_pages(connection, row_pages + orphans if is_acknowledged else orphans)
            return is_acknowledged

        is_saved = self.database.write(save)
        self._pages = [page for page in self._pages if page.url != url and page.url in self._locks]
        return is_saved
