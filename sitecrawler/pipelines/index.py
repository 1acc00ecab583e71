"""Keeps the search index in sync with the store while a spider runs."""

import asyncio
from contextlib import suppress

from sitecrawler.exceptions import OutageError, StorageError
from sitecrawler.formatting import pluralize, print_message
from sitecrawler.pipelines.outbox import OutboxPipeline
from sitecrawler.search.sync import sync_index
from sitecrawler.store import outbox

_MAX_OUTAGE_RETRIES = 3


class IndexPipeline(OutboxPipeline):
    """Item pipeline that writes stored pages to the search index. Only a failure of its final sync fails the run."""

    first_delay_seconds = 0
    max_backoff_seconds = 30
    interrupted_message = "The run was interrupted while it synced the index. To finish that: sitecrawler index sync"

    async def _drain(self) -> None:
        await self._sync(wait=False)

    async def _finish(self) -> None:
        await self._worker
        store_error = self.job.commit()
        try:
            await self._sync_through_outages()
        except StorageError as error:
            if store_error is None:  # Otherwise this would only repeat the store's error, such as a full disk.
                self._report(error)

    async def _sync_through_outages(self) -> None:
        for _ in range(_MAX_OUTAGE_RETRIES):
            try:
                return await self._sync(wait=True)
            except OutageError:
                # Any query waits for the database to return. It runs on the main thread, so that Ctrl-C can end it.
                self.job.database.read(outbox.count_pages)
        return await self._sync(wait=True)

    async def _sync(self, *, wait: bool) -> None:
        """Sync the index in a thread. Unless `wait` is set, do nothing if another process is syncing it."""
        await asyncio.to_thread(sync_index, self.job.database, self.job.index, print_message, wait=wait)

    def _report(self, error: StorageError) -> None:
        self.job.errors.append(str(error))
        with suppress(StorageError), self.job.database.reading() as connection:
            # This is a lower bound, since an index that must be rebuilt lacks more than the outbox holds.
            pending = outbox.count_pages(connection)
            lag = f", with at least {pluralize(pending, 'page')} waiting for the index" if pending else ""
            self.job.errors.append(f"All is stored{lag}. The next run catches up, or: sitecrawler index sync")
