"""Sends one receiver what is due for it. An event is marked as sent only after the receiver has accepted it."""

import asyncio
import time
from collections.abc import Sequence

from sitecrawler.alerts import outbox, receiver_states
from sitecrawler.alerts.bursts import Burst, load_bursts
from sitecrawler.alerts.outbox import OutboxEntry
from sitecrawler.alerts.receivers import Answer, Message, Outcome, Receiver
from sitecrawler.alerts.receivers.packing import TextReceiver
from sitecrawler.exceptions import LockLostError
from sitecrawler.formatting import pluralize
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.locks import Lock

# This many events are read and packed at a time, which bounds the memory that their pages take.
_MAX_BURST_EVENTS = 500
# After this many refused messages in a row, the fault is taken to be the receiver's and not the messages'.
_MAX_CONSECUTIVE_REFUSALS = 12
_MAX_REFUSALS_SHOWN = 3
# A throttled message is sent again at once only if the service asks for so short a pause.
_MAX_THROTTLED_SECONDS = 5
_LOCK_POLL_SECONDS = 0.1


class OutOfTimeError(Exception):
    """Raised when the next message would have to wait for longer than is left. The message says for what."""


class _ReceiverDownError(Exception):
    """Ends a delivery when further messages would fail as well."""


async def send_within_limits(
    database: Database, key: str, receiver: Receiver, message: Message, deadline: float
) -> Answer:
    """Send a message as soon as the receiver's rate limits allow. Raise OutOfTimeError if that is after `deadline`."""
    if not receiver.rate_limits:
        return await receiver.send(message)
    while wait := database.write(receiver_states.reserve_send, key, receiver.rate_limits):
        if time.monotonic() + wait > deadline:
            raise OutOfTimeError(f"Its rate limit allows the next message in {wait:.0f} s.")
        await asyncio.sleep(wait)
    answer = await receiver.send(message)
    database.write(receiver_states.record_answer, key, answer.retry_after_seconds)
    return answer


class ReceiverDelivery:
    """Makes one attempt to send a receiver all that is due, under a lock that keeps other processes out.

    It waits for that lock and for rate limits only during its first `wait_seconds`.
    """

    def __init__(self, database: Database, key: str, receiver: Receiver, wait_seconds: float) -> None:
        self._database = database
        self._key = key
        self._receiver = receiver
        self._deadline = time.monotonic() + wait_seconds
        self._refusals: dict[int, str] = {}
        self._consecutive_refusals = 0
        self._has_delivered = False
        # Why the receiver has not accepted everything.
        self.problem: str | None = None
        # Why the rest was not even sent.
        self.delay: str | None = None
        # How long the receiver has asked to be left alone.
        self.pause_seconds = 0.0

    async def run(self) -> None:
        """Send what is due, and set `problem` and `delay`. May raise StorageError."""
        name = f"The {self._receiver.label}"
        try:
            while self._list_due() and not await self._send_under_lock():
                pass
        except _ReceiverDownError as error:
            self.problem = f"{name} {error}."
        except OutOfTimeError as error:
            self.delay = str(error)
        if self._refusals and not self.problem:
            heading = f"{name} refused {pluralize(len(self._refusals), 'item')}, even when sent alone:"
            self.problem = "\n".join([heading, *list(self._refusals.values())[:_MAX_REFUSALS_SHOWN]])
        if self.delay and not (self.problem or self._has_delivered):
            self.problem = self._database.read(receiver_states.get, self._key).problem
        else:
            self._database.write(receiver_states.set_problem, self._key, self.problem)

    def _list_due(self) -> list[OutboxEntry]:
        due = self._database.read(outbox.list_due, self._key)
        return [entry for entry in due if entry.event_id not in self._refusals][:_MAX_BURST_EVENTS]

    async def _send_under_lock(self) -> bool:
        """Wait for the receiver's lock, and send what is due then. Return False if the lock was lost on the way."""
        while not (lock := acquire_lock(self._database, f"receiver-{self._key}")):
            if time.monotonic() > self._deadline:
                raise OutOfTimeError("Another process is sending to it.")
            await asyncio.sleep(_LOCK_POLL_SECONDS)
        try:
            while due := self._list_due():
                await self._send_due(due, lock)
        except LockLostError:
            return False
        finally:
            lock.release()
        return True

    async def _send_due(self, due: Sequence[OutboxEntry], lock: Lock) -> None:
        bursts, forgotten = self._database.read(load_bursts, due, self._receiver)
        if forgotten:
            self._database.write(outbox.mark_sent, self._key, forgotten)
        for burst in bursts:
            for message in self._receiver.pack(burst.notifications, burst.heading):
                await self._send(message, burst, lock)

    async def _send(self, message: Message, burst: Burst, lock: Lock) -> None:
        """Send a message, and mark its events as sent if the receiver accepts it.

        If the receiver refuses it, each half is sent in turn, to isolate the events that it objects to. Raises
        _ReceiverDownError for any other failure or after too many refusals in a row, OutOfTimeError and LockLostError.
        """
        if not lock.is_still_held():
            raise LockLostError
        answer = await send_within_limits(self._database, self._key, self._receiver, message, self._deadline)
        carried = message.notifications
        entries = [burst.entries[notification.event_id] for notification in carried]
        if answer.is_accepted:
            self._database.write(outbox.mark_sent, self._key, entries)
            self._consecutive_refusals, self._has_delivered = 0, True
            return
        is_refused = self._is_refusal(answer, has_failed_before=entries[0].attempts > 0)
        if answer.split_later or (is_refused and len(carried) == 1):
            self._database.write(outbox.record_failed_attempt, self._key, entries)
        self._consecutive_refusals += 1
        if self._consecutive_refusals == _MAX_CONSECUTIVE_REFUSALS or not (is_refused or self._may_retry(answer)):
            self.pause_seconds = answer.retry_after_seconds
            raise _ReceiverDownError(answer.reason)
        if not is_refused:
            await asyncio.sleep(answer.retry_after_seconds)
            await self._send(message, burst, lock)
        elif len(carried) == 1:
            subject = carried[0].page.url if carried[0].page else carried[0].source
            self._refusals[carried[0].event_id] = f"{subject}: it {answer.reason}"
        else:
            await self._send_halves(message, burst, lock, answer)

    async def _send_halves(self, message: Message, burst: Burst, lock: Lock, refusal: Answer) -> None:
        carried, middle = message.notifications, len(message.notifications) // 2
        try:
            for half in (carried[:middle], carried[middle:]):
                for part in self._receiver.pack(half, burst.heading):
                    await self._send(part, burst, lock)
        except OutOfTimeError:
            raise _ReceiverDownError(refusal.reason) from None

    def _is_refusal(self, answer: Answer, *, has_failed_before: bool) -> bool:
        """Return True if the message itself is why it was not accepted.

        An unclear error of a chat counts if it recurs although the chat has just accepted another message.
        """
        if answer.split_later and isinstance(self._receiver, TextReceiver):
            return has_failed_before and self._has_delivered
        return answer.outcome is Outcome.REFUSED

    def _may_retry(self, answer: Answer) -> bool:
        """Return True if a throttled message is to be sent again after the pause that the service has asked for."""
        time_left = min(_MAX_THROTTLED_SECONDS, self._deadline - time.monotonic() - 1)
        return answer.outcome is Outcome.THROTTLED and 0 < answer.retry_after_seconds <= time_left
