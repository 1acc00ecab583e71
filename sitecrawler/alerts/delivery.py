"""Sends the webhook's pending pages in batches. A page is marked as sent only after the receiver has accepted it."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.alerts import outbox, subscriptions
from sitecrawler.alerts.outbox import Delivery
from sitecrawler.alerts.webhook import WebhookClient
from sitecrawler.formatting import format_json_line, pluralize
from sitecrawler.items import PAGE_FIELDS
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.locks import Lock

MAX_BATCH_PAGES = 20
# This stays under the 1 MiB at which nginx refuses a body by default. A larger page is sent alone.
MAX_BATCH_BYTES = 1_000_000
# After this many rejected requests in a row, the fault is taken to be the receiver's and not the pages'.
_MAX_CONSECUTIVE_REJECTIONS = 12
_MAX_REJECTIONS_SHOWN = 3
_LOCK_POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class _OutboxItem:
    delivery: Delivery
    url: str
    json: bytes


class _ReceiverDownError(Exception):
    """Ends a delivery when further requests would fail as well."""


class _LockLostError(Exception):
    """Ends a delivery when the database server has restarted, since another process may have begun to send."""


class WebhookDelivery:
    """Makes one attempt to send every pending page to the webhook, under a lock that keeps other processes out."""

    def __init__(self, database: Database, client: WebhookClient) -> None:
        self._database = database
        self._client = client
        self._receiver = client.webhook.key
        self._rejections: list[str] = []
        self._consecutive_rejections = 0
        self.is_rate_limited = False

    async def run(self) -> str | None:
        """Send the unsent pages, waiting first for any other process that is sending. May raise StorageError.

        Return a message that says why some were not accepted, or None if all were.
        """
        if self._database.read(subscriptions.is_behind, self._receiver):
            self._database.write(subscriptions.queue_events, self._receiver)
        name = f"The webhook at {self._client.webhook.origin}"
        try:
            while self._database.read(outbox.count_pending, self._receiver) and not await self._send_under_lock():
                self._rejections.clear()
        except _ReceiverDownError as error:
            return f"{name} {error}."
        if not self._rejections:
            return None
        heading = f"{name} refused {pluralize(len(self._rejections), 'item')}, even when sent alone:"
        return "\n".join([heading, *self._rejections[:_MAX_REJECTIONS_SHOWN]])

    async def _send_under_lock(self) -> bool:
        """Wait for the receiver's lock, and send what is pending then. Return False if the lock was lost on the way."""
        while not (lock := acquire_lock(self._database, f"webhook-{self._receiver}")):
            await asyncio.sleep(_LOCK_POLL_SECONDS)
        try:
            for batch in self._iter_batches():
                await self._send(batch, lock)
        except _LockLostError:
            return False
        finally:
            lock.release()
        return True

    def _iter_batches(self) -> Iterator[list[_OutboxItem]]:
        """Yield the pending pages in batches. A page that has failed before goes last and alone, to block no other."""
        batch: list[_OutboxItem] = []
        for delivery in self._database.read(outbox.list_pending, self._receiver):
            if not (page := self._database.read(outbox.load_page, delivery)):
                self._database.write(outbox.mark_sent, [delivery])
                continue
            record = {name: getattr(page, name) for name in PAGE_FIELDS}
            item = _OutboxItem(delivery, page.url, format_json_line(record).encode())
            size = len(item.json) + sum(len(earlier.json) for earlier in batch)
            if batch and (delivery.attempts or len(batch) == MAX_BATCH_PAGES or size > MAX_BATCH_BYTES):
                yield batch
                batch = []
            batch.append(item)
        if batch:
            yield batch

    async def _send(self, batch: list[_OutboxItem], lock: Lock) -> None:
        """Post a batch, and mark it as sent if the receiver accepts it.

        If the receiver rejects the body, each half is sent in turn, to isolate the pages that it objects to. Raises
        _ReceiverDownError for any other failure, or after too many rejections in a row, and _LockLostError.
        """
        if not lock.is_still_held():
            raise _LockLostError
        deliveries = [item.delivery for item in batch]
        failure = await self._client.post(b'{"pages": [%b]}' % b", ".join(item.json for item in batch))
        if not failure:
            self._database.write(outbox.mark_sent, deliveries)
            self._consecutive_rejections = 0
            return
        if failure.split_later or (failure.is_rejection and len(batch) == 1):
            self._database.write(outbox.record_failed_attempt, deliveries)
        self._consecutive_rejections += 1
        self.is_rate_limited = failure.is_rate_limit
        if not failure.is_rejection or self._consecutive_rejections == _MAX_CONSECUTIVE_REJECTIONS:
            raise _ReceiverDownError(failure.reason)
        if len(batch) == 1:
            self._rejections.append(f"{batch[0].url}: it {failure.reason}")
        else:
            half = len(batch) // 2
            await self._send(batch[:half], lock)
            await self._send(batch[half:], lock)
