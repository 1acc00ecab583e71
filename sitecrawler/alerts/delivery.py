"""Drains the webhook's outbox. An entry is confirmed only after the receiver has taken it."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.alerts import outbox
from sitecrawler.alerts.webhook import WebhookClient
from sitecrawler.formatting import format_json_line, pluralize
from sitecrawler.items import PAGE_FIELDS
from sitecrawler.store.database import Database, acquire_lock

MAX_BATCH_PAGES = 20
# Under the 1 MiB at which nginx refuses a body by default. A page that is larger goes alone.
MAX_BATCH_BYTES = 1_000_000
# Past this, it is not the pages that the receiver dislikes.
_MOST_REFUSALS_IN_A_ROW = 12
_REFUSALS_SHOWN = 3
_SECONDS_BETWEEN_TRIES = 0.1


@dataclass(frozen=True, slots=True)
class _OutboxItem:
    key: str
    url: str
    record: bytes


class _ReceiverDownError(Exception):
    """It would be no use to send more now."""


class WebhookDelivery:
    """One pass, which tries each page that waits once."""

    def __init__(self, database: Database, receiver: WebhookClient) -> None:
        self._database = database
        self._receiver = receiver
        self._name = f"The webhook at {receiver.webhook.origin}"
        self._refused: list[str] = []
        self._refusals_in_a_row = 0
        self.is_rate_limited = False

    async def run(self) -> str | None:
        """Returns why some pages still wait. Raises StorageError."""
        if not self._database.read(outbox.count_pending):
            return None
        while not (lock := acquire_lock(self._database, "webhook")):
            await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        try:
            for batch in self._batches():
                await self._send(batch)
        except _ReceiverDownError as error:
            return f"{self._name} {error}."
        finally:
            lock.release()
        if not self._refused:
            return None
        heading = f"{self._name} refused {pluralize(len(self._refused), 'item')}, even when sent alone:"
        return "\n".join([heading, *self._refused[:_REFUSALS_SHOWN]])

    def _batches(self) -> Iterator[list[_OutboxItem]]:
        """A page that has met with a setback goes last and alone, so that it holds up no other."""
        batch: list[_OutboxItem] = []
        for key, setbacks in self._database.read(outbox.list_pending).items():
            if not (page := self._database.read(outbox.load_page, key)):
                continue
            item = _OutboxItem(
                key, page.url, format_json_line({name: getattr(page, name) for name in PAGE_FIELDS}).encode()
            )
            size = sum(len(each.record) for each in (*batch, item))
            if batch and (setbacks or len(batch) == MAX_BATCH_PAGES or size > MAX_BATCH_BYTES):
                yield batch
                batch = []
            batch.append(item)
        if batch:
            yield batch

    async def _send(self, batch: list[_OutboxItem]) -> None:
        keys = [item.key for item in batch]
        rebuff = await self._receiver.post(b'{"pages": [%b]}' % b", ".join(item.record for item in batch))
        if not rebuff:
            self._database.write(outbox.mark_sent, keys)
            self._refusals_in_a_row = 0
            return
        if rebuff.is_for_later or (rebuff.is_a_refusal and len(batch) == 1):
            self._database.write(outbox.count_failed_attempt, keys)
        self._refusals_in_a_row += 1
        self.is_rate_limited = rebuff.is_rate_limit
        if not rebuff.is_a_refusal or self._refusals_in_a_row == _MOST_REFUSALS_IN_A_ROW:
            raise _ReceiverDownError(rebuff.reason)
        if half := len(batch) // 2:
            await self._send(batch[:half])
            await self._send(batch[half:])
        else:
            self._refused.append(f"{batch[0].url}: it {rebuff.reason}")
