"""Buffers the pages and row outcomes of all lists in a run, and commits each row together with its page."""

import asyncio
import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from sitecrawler.exceptions import StorageError
from sitecrawler.extract.changes.comparison import NO_HINTS, Hints
from sitecrawler.items import Page
from sitecrawler.lists.rows.row_identity import KnownRow
from sitecrawler.lists.rows.row_queue import PendingRow, find_copies, find_rows
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventLog
from sitecrawler.store.prefetch import Prefetcher, StoredPages
from sitecrawler.store.saving import save_pages

logger = logging.getLogger(__name__)

_MAX_BATCH_CHARACTERS = 4_000_000


@dataclass(slots=True)
class RowWrite:
    """Holds the acknowledgement of a row until it is committed."""

    pending: PendingRow
    # Writes the row's outcome, given the row as it is stored. It is skipped if another worker has done so first.
    acknowledge: Callable[[Connection, KnownRow], None]
    # Receives whether `acknowledge` was called, and how many changes went to `edit_log`.
    on_commit: Callable[[bool, int], None]
    # Receives the problem if the write meets an unexpected error, which leaves the row as it was.
    on_error: Callable[[str], None]
    # If the site has edited the row's page, that is recorded here.
    edit_log: EventLog | None = None
    hints: Hints = NO_HINTS
    pages: list[Page] = field(default_factory=list)


class PageBuffer:
    """Holds the pages that have passed the item pipelines, until each is committed together with its row.

    All lists of a run share one buffer, so it also gives out the locks that keep two lists from fetching one URL, and
    looks up what is stored under a URL.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.stored_pages = StoredPages(database)
        self.stored_copies = Prefetcher(database, find_copies)
        self._pages: list[Page] = []
        self._image_urls: dict[str, Sequence[str]] = {}
        # A lock exists only while a task holds it or waits for it.
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._writes: dict[str, RowWrite] = {}
        self._characters = 0
        self._timer: asyncio.TimerHandle | None = None

    def lock(self, key: Hashable) -> asyncio.Lock:
        """Return the run-wide lock for a row's URL, or for any other key.

        If two lists have the same URL, the second waits for the lock and then finds the page already stored.
        """
        return self._locks.setdefault(key, asyncio.Lock())

    def add(self, page: Page) -> None:
        self._pages.append(page)

    def add_images(self, page_url: str, urls: Sequence[str]) -> bool:
        """Keep a page's image URLs for its list to download. Return False if the page belongs to no row."""
        if is_listed := any(page.url == page_url and page.list for page in self._pages):
            self._image_urls[page_url] = urls
        return is_listed

    def pop_images(self, row_url: str) -> list[str]:
        """Remove and return the image URLs of a row's page, and those of any page whose URL a pipeline has changed."""
        page_urls = [url for url in self._image_urls if url == row_url or url not in self._locks]
        return [image_url for url in page_urls for image_url in self._image_urls.pop(url)]

    def add_write(self, write: RowWrite) -> None:
        """Buffer a row's acknowledgement with its page. It is committed when the buffer is full, or in a moment."""
        url = write.pending.row.url
        self.commit_if_buffered(url)
        # If a user's pipeline has changed a page's URL, no row in progress has that URL. Any row takes such a page.
        write.pages = [page for page in self._pages if page.url == url or page.url not in self._locks]
        self._pages = [page for page in self._pages if page.url != url and page.url in self._locks]
        self._writes[url] = write
        self._characters += sum(len(page.text) + len(page.other_text) for page in write.pages)
        if len(self._writes) >= self.database.batch_size or self._characters >= _MAX_BATCH_CHARACTERS:
            self.commit()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(
                self.database.commit_seconds, self._commit_in_background
            )

    def commit_if_buffered(self, url: str) -> None:
        if url in self._writes:
            self.commit()

    def commit(self) -> None:
        """Write the buffered acknowledgements and their pages. After a StorageError they stay in the buffer."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._writes:
            self._commit_rows(dict(self._writes))
        self._characters = 0

    def commit_unlisted(self) -> None:
        """Save the pages that belong to no row, such as those that a user's middleware has requested."""
        if unlisted := [page for page in self._pages if not page.list]:
            self.database.write(save_pages, unlisted)
            self._pages = [page for page in self._pages if page.list]

    def _commit_rows(self, writes: Mapping[str, RowWrite]) -> None:
        """Commit rows in one transaction, or after an unexpected error one by one, so that it fails only its list."""
        try:
            results = self.database.write(self._save, writes)
        except StorageError:
            raise
        except Exception as error:
            if len(writes) > 1:
                for url, write in writes.items():
                    self._commit_rows({url: write})
            else:
                (url,) = writes
                logger.exception("Unexpected error in storing %s", url)
                self._writes.pop(url).on_error(f"Unexpected error: {error!r}")
            return
        self.stored_copies.forget(writes)
        self.stored_pages.forget([*writes, *(page.url for write in writes.values() for page in write.pages)])
        for url, (is_acknowledged, changes) in zip(writes, results, strict=True):
            self._writes.pop(url).on_commit(is_acknowledged, changes)

    def _commit_in_background(self) -> None:
        with suppress(StorageError):  # The rows stay in the buffer, so their list meets the error at its next commit.
            self.commit()

    def _save(self, connection: Connection, writes: Mapping[str, RowWrite]) -> list[tuple[bool, int]]:
        """Write rows and their pages. Return for each whether it is acknowledged, and how many changes it has recorded.

        The page of a row that another worker has acknowledged is discarded, as it may come from the older response.
        """
        stored = find_rows(connection, [write.pending.id for write in writes.values()])
        acknowledged, batch, hints = set[str](), list[Page](), dict[str, Hints]()
        for url, write in writes.items():
            row, pending = stored[write.pending.id], write.pending
            if row and (row.attempts, row.stored_at) == (pending.attempts, pending.stored_at):
                write.acknowledge(connection, row)
                acknowledged.add(url)
            batch += (page for page in write.pages if url in acknowledged or page.url != url)
            hints.update((page.url, write.hints) for page in write.pages)
        changes, results = save_pages(connection, batch, hints).changes, []
        for url, write in writes.items():
            edits = {}
            if write.edit_log:
                edits = {page.url: changes.pop(page.url) for page in write.pages if page.url in changes}
                write.edit_log.add_changes(connection, edits)
            results.append((url in acknowledged, len(edits)))
        return results
