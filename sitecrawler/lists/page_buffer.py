"""Where the lists of one run put their pages."""

import asyncio
from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from sitecrawler.images.gallery import Gallery
from sitecrawler.items import Page, utc_timestamp
from sitecrawler.store import pages
from sitecrawler.store.database import Database
from sitecrawler.store.saving import save_pages


class PageBuffer:
    def __init__(
        self, database: Database, gallery: Gallery, *, has_a_webhook: bool = False, accepts_changes: bool = False
    ) -> None:
        self.accepts_changes = accepts_changes
        self.database = database
        self.gallery = gallery
        self.has_a_webhook = has_a_webhook
        self.opened_at = utc_timestamp()
        self._taken: list[Page] = []
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def turn_for(self, url: Hashable) -> asyncio.Lock:
        """Of two lists that have one URL, the second waits and then finds it stored."""
        return self._turns.setdefault(url, asyncio.Lock())

    def add(self, page: Page) -> None:
        self._taken.append(page)

    def commit(self, url: str, settle: Callable[[Connection], bool]) -> bool:
        """Settle the row at `url`, and save its page in the same transaction.

        `settle` returns False if another worker has settled the row meanwhile. The page is then dropped, as it may be
        the older reply. This returns the same.
        """
        own = [page for page in self._taken if page.url == url]
        # A user's pipeline may have changed a page's URL, so no row has it. It goes with the next row to be settled.
        strays = [page for page in self._taken if page.url != url and page.url not in self._turns]

        def save(connection: Connection) -> bool:
            is_ours = settle(connection)
            save_pages(connection, own + strays if is_ours else strays)
            return is_ours

        is_saved = self.database.write(save)
        self._taken = [page for page in self._taken if page.url != url and page.url in self._turns]
        return is_saved

    def files_of(self, url: str) -> dict[str, str]:
        """The path of each attachment that a stored page has already."""
        page = self.database.read(pages.find, url)
        saved = page.files if page else []
        return {file["url"]: file["path"] for file in saved if (self.database.folder.path / file["path"]).exists()}
