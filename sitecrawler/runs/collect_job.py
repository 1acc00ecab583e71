"""One run over a catalog of lists."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from sitecrawler.config.catalog import ListCatalog
from sitecrawler.config.environment import get_webhook
from sitecrawler.config.lists import ListConfig
from sitecrawler.config.origins import has_credentials
from sitecrawler.exceptions import ConfigError, ListError, StorageError
from sitecrawler.formatting import pluralize
from sitecrawler.items import Page
from sitecrawler.lists.adapter import Adapter
from sitecrawler.lists.leases import terms_of
from sitecrawler.lists.page_buffer import PageBuffer
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.runner import ListRunner
from sitecrawler.lists.shared_runner import SharedCollection
from sitecrawler.runs.job import Job
from sitecrawler.runs.report import CollectReport
from sitecrawler.runs.summary import summarize_lists
from sitecrawler.store.shared_queue import SharedQueue


class CollectJob(Job):
    def __init__(
        self, catalog: ListCatalog, settings: Mapping[Any, Any], *, is_full: bool, accepts_changes: bool, is_quiet: bool
    ) -> None:
        super().__init__(settings)
        self._shelf = PageBuffer(
            self.database, self.gallery, has_a_webhook=bool(get_webhook(settings)), accepts_changes=accepts_changes
        )
        self.catalog = catalog
        self._note_private_lists(catalog.lists)
        self._mark_sites_private(
            url
            for url, path in catalog.to_infer.items()
            if self._has_global_credentials or catalog.url_secrets[path].grants_access
        )
        self._is_full = is_full
        self._is_quiet = is_quiet
        self._sessions = [[ListResult(config) for config in configs] for configs in catalog.group_by_session()]
        self._lists = len(catalog.lists) + len(catalog.to_infer)
        self._storage_error: StorageError | None = None
        self._queue: SharedQueue | None = None

    async def run(self, services: Adapter) -> None:
        try:
            if self.catalog.to_infer:
                await self._infer(services)
            await self._collection(services).run()
        except ConfigError as error:
            self.errors.append(str(error))
        except StorageError as error:
            self._storage_error = error
            self.errors.insert(0, str(error))
        finally:
            await self.gallery.close()

    @property
    def opening_message(self) -> str:
        return f"Collecting {pluralize(self._lists, 'list')}"

    def get_progress(self) -> tuple[int, str]:
        done, requests, new, failed = (
            sum(getattr(result, name) for result in self._results) for name in ("is_done", "requests", "new", "failed")
        )
        lists = pluralize(self._lists, "list")
        return new, f"{done:,} of {lists} done, {pluralize(requests, 'request')}, {new:,} new, {failed:,} failed"

    def add_page(self, page: Page) -> None:
        self._shelf.add(page)

    def commit(self) -> StorageError | None:
        # Each page commits with its row. One that an interrupt has parted from its row is still owed.
        return self._storage_error

    def finish(self, close_reason: str, options: str) -> str:
        if self._queue:
            with suppress(StorageError):  # its leases then run out by themselves
                self._queue.leave(keep=not all(result.is_done for result in self._results))
        self.database.close()
        verdict = CollectReport(self.catalog, self._results, self.errors, close_reason, self.seconds)
        self.exit_status = verdict.exit_status
        return summarize_lists(verdict, options, is_quiet=self._is_quiet)

    @property
    def _results(self) -> list[ListResult]:
        return [result for results in self._sessions for result in results]

    def _note_private_lists(self, lists: Iterable[ListConfig]) -> None:
        self._mark_sites_private(
            url
            for each in lists
            if self._has_global_credentials or each.login or has_credentials(each.headers) or each.secrets.grants_access
            for url in each.credential_urls
        )

    def _collection(self, services: Adapter) -> ListRunner:
        if not (queue := self._open_shared_queue(terms_of(self.catalog, is_full=self._is_full))):
            return ListRunner(services, self._shelf, self._sessions, is_full=self._is_full)
        queue.join(restart=False)
        self._queue = queue
        return SharedCollection(queue, services, self._shelf, self._sessions, is_full=self._is_full)

    async def _infer(self, services: Adapter) -> None:
        # Only a list's first run needs it.
        from sitecrawler.runs.first_run import infer_and_keep

        for url, path in self.catalog.to_infer.items():
            try:
                result = await infer_and_keep(services, self.catalog, url, path)
                # Its config may name more sites than its URL did.
                self._note_private_lists([result.config])
                self._sessions.append([result])
            except (ListError, ConfigError) as error:
                self.errors.append(self.catalog.secrets.redact(str(error)))
