"""Where the lists of one run put their pages."""

import asyncio
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from sitecrawler.gallery.gallery import Gallery
from sitecrawler.items import Page, now
from sitecrawler.store import outbox, pages
from sitecrawler.store.database import Database


class Shelf:
    def __init__(self, database: Database, gallery: Gallery, *, has_a_webhook: bool = False) -> None:
        self.database = database
        self.gallery = gallery
        self.has_a_webhook = has_a_webhook
        self.opened_at = now()
        self._taken: list[tuple[Page, bool]] = []
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def turn_for(self, url: Hashable) -> asyncio.Lock:
        """Of two lists that have one URL, the second waits and then finds it stored."""
        return self._turns.setdefault(url, asyncio.Lock())

    def take(self, page: Page, *, is_changed: bool) -> None:
        self._taken.append((page, is_changed))

    def commit(self, work: Callable[[Connection], None]) -> None:
        """Whatever `work` writes commits with the pages taken so far, or not at all."""

        def save(connection: Connection) -> None:
            pages.save(connection, [page for page, _ in self._taken])
            outbox.add(connection, [page.url for page, is_changed in self._taken if is_changed])
            work(connection)

        self.database.write(save)
        self._taken.clear()

    def files_of(self, url: str) -> dict[str, str]:
        """The path of each attachment that a stored page has already."""
        page = self.database.read(pages.find, url)
        saved = page.files if page else []
        return {file["url"]: file["path"] for file in saved if (self.database.folder.path / file["path"]).exists()}
