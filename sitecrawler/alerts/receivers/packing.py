"""Packs notifications into few messages for people to read, each within a service's limit on size."""

from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from sitecrawler.alerts.messages.drafts import Draft, Paragraph
from sitecrawler.alerts.messages.wording import DETAILS, DetailLevel, Wording
from sitecrawler.alerts.notifications import MessageHeading, Notification
from sitecrawler.alerts.receivers.base import Message

# A burst that would need more messages than this is written in less detail.
_FEW_MESSAGES = 8
_MAX_ENTRIES = 200
# This stands in for "(2/3)" while the number of messages is still unknown.
_LONGEST_PART = (99_999, 99_999)

_Batch = list[tuple[Notification, Paragraph]]


class TextReceiver:
    """Base class of the receivers that people read. A subclass says how a draft is written, and how large it may be."""

    max_bytes: int

    @abstractmethod
    def write(self, draft: Draft) -> Message:
        """Return the draft in the service's format."""

    def pack(self, notifications: Sequence[Notification], heading: MessageHeading) -> list[Message]:
        wording = Wording(heading)
        for index in range(len(DETAILS)):
            entries = [(one, self._describe_to_fit(one, wording, DETAILS[index:])) for one in notifications]
            batches = self._split(entries, wording)
            if len(batches) <= _FEW_MESSAGES:
                break
        return [self._write_batch(batch, wording, (number, len(batches))) for number, batch in enumerate(batches, 1)]

    def pack_test(self, heading: MessageHeading) -> Message:
        return self.write(Wording(heading).draft_test())

    def _describe_to_fit(
        self, notification: Notification, wording: Wording, details: Sequence[DetailLevel]
    ) -> Paragraph:
        """Return the fullest entry that fits in a message. If the page's URL is too long for any, link to its site."""
        for links_to_site in (False, True):
            for detail in details:
                entry = wording.describe(notification, detail, links_to_site=links_to_site)
                if self._measure([(notification, entry)], wording) <= self.max_bytes:
                    return entry
        # Only a service as small as SMS gets here, and Apprise then sends the message in pieces.
        return wording.describe(notification, details[-1])

    def _split(self, entries: _Batch, wording: Wording) -> list[_Batch]:
        """Cut the entries, in their order, into the longest batches that fit."""
        batches, start = [], 0
        while start < len(entries):
            batches.append(self._take_batch(entries[start : start + _MAX_ENTRIES], wording))
            start += len(batches[-1])
        return batches

    def _take_batch(self, entries: _Batch, wording: Wording) -> _Batch:
        counts = range(1, len(entries) + 1)
        count = bisect_right(counts, self.max_bytes, key=lambda count: self._measure(entries[:count], wording))
        return entries[: max(count, 1)]

    def _measure(self, batch: _Batch, wording: Wording) -> int:
        message = self._write_batch(batch, wording, _LONGEST_PART)
        return len(message.subject.encode()) + len(message.body.encode())

    def _write_batch(self, batch: _Batch, wording: Wording, part: tuple[int, int]) -> Message:
        notifications, entries = zip(*batch, strict=True)
        return replace(self.write(wording.draft(notifications, entries, part)), notifications=notifications)
