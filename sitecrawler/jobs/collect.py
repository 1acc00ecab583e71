"""One run over a catalog of lists."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from sitecrawler.collector.chores import terms_of
from sitecrawler.collector.collection import Collection
from sitecrawler.collector.result import ListResult
from sitecrawler.collector.services import Services
from sitecrawler.collector.shared_collection import SharedCollection
from sitecrawler.collector.shelf import Shelf
from sitecrawler.collector.verdict import Verdict
from sitecrawler.config.catalog import Catalog
from sitecrawler.config.environment import webhook
from sitecrawler.errors import StorageError
from sitecrawler.items import Page
from sitecrawler.jobs.job import Job
from sitecrawler.output.list_summary import summarize_lists
from sitecrawler.output.terminal import plural


class CollectJob(Job):
    def __init__(self, catalog: Catalog, settings: Mapping[Any, Any], *, is_full: bool) -> None:
        super().__init__(settings)
        self._shelf = Shelf(self.database, self.gallery, has_a_webhook=bool(webhook(settings)))
        self.catalog = catalog
        self._is_full = is_full
        self._sessions = [[ListResult(config) for config in configs] for configs in catalog.by_session()]
        self._results = [result for results in self._sessions for result in results]
        self._storage_error: StorageError | None = None
        self._queue = self._shared_queue(terms_of(catalog, is_full=is_full))
        if self._queue:
            self._queue.join(restart=False)

    async def run(self, services: Services) -> None:
        collection = partial(SharedCollection, self._queue) if self._queue else Collection
        try:
            await collection(services, self._shelf, self._sessions, is_full=self._is_full).run()
        except StorageError as error:
            self._storage_error = error
            self.errors.insert(0, str(error))
        finally:
            await self.gallery.close()

    @property
    def opening(self) -> str:
        workers = self._queue.others_at_joining if self._queue else 0
        company = f" with {plural(workers, 'other worker')}" * bool(workers)
        return f"Collecting {plural(len(self._results), 'list')}{company}"

    def progress(self) -> tuple[int, str]:
        done, requests, new, failed = (
            sum(getattr(result, name) for result in self._results) for name in ("is_done", "requests", "new", "failed")
        )
        lists = plural(len(self._results), "list")
        return new, f"{done:,} of {lists} done, {plural(requests, 'request')}, {new:,} new, {failed:,} failed"

    def take(self, page: Page, *, is_changed: bool) -> None:
        self._shelf.take(page, is_changed=is_changed)

    def commit(self) -> StorageError | None:
        # Each page commits with its row. One that an interrupt has parted from its row is still owed.
        return self._storage_error

    def finish(self, close_reason: str, options: str) -> str:
        if self._queue:
            with suppress(StorageError):  # its leases then run out by themselves
                self._queue.leave(keep=not all(result.is_done for result in self._results))
        self.database.close()
        verdict = Verdict(self.catalog, self._results, self.errors, close_reason, self.seconds)
        self.exit_status = verdict.exit_status
        return summarize_lists(verdict, options)
