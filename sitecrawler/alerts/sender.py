"""Queues what the alerts match and sends it, to all receivers at once, so that a slow one holds up no other."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sitecrawler.alerts import breaks, matching, outbox, receiver_states, saved_alerts, subscriptions
from sitecrawler.alerts.delivery import OutOfTimeError, ReceiverDelivery, send_within_limits
from sitecrawler.alerts.receivers import Answer, Outcome, Receiver, SendOptions, parse_receiver
from sitecrawler.alerts.receivers.json_webhook import JsonWebhook
from sitecrawler.alerts.rules import Alert, SavedReceiver
from sitecrawler.config.environment import get_webhook_url
from sitecrawler.exceptions import ConfigError, StorageError
from sitecrawler.formatting import pluralize
from sitecrawler.store.database import Database

# A run waits this long for rate limits, which is enough for a second minute's worth of messages.
MAX_WAIT_SECONDS = 65
# While a run goes on, a delivery waits only briefly, since the next one comes soon.
_BACKGROUND_WAIT_SECONDS = 5
_FIRST_BACKOFF_SECONDS = 4
_MAX_BACKOFF_SECONDS = 60


@dataclass(slots=True)
class SendReport:
    """Holds sentences on the failures, which fail a run, and on what still waits, which alone does not."""

    problems: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Attempt:
    """Holds the latest delivery to one receiver, with its result once it has ended."""

    task: "asyncio.Task[None] | None" = None
    problem: str | None = None
    delay: str | None = None
    backoff_seconds: float = 0
    # These are monotonic times. A backoff holds only while a run goes on, and a pause also at its end.
    retry_at: float = 0
    paused_until: float = 0

    @property
    def is_running(self) -> bool:
        return self.task is not None and not self.task.done()


class Sender:
    """Sends what is due: now and then in the background with `start`, and a last time with `finish`.

    Unless `has_webhook` is False, it also serves the built-in alert of SITECRAWLER_WEBHOOK.
    """

    def __init__(self, database: Database, settings: Mapping[Any, Any], *, has_webhook: bool = True) -> None:
        self._database = database
        self._options = get_send_options(settings)
        url = get_webhook_url(settings) if has_webhook else ""
        self._webhook = parse_receiver(url, "SITECRAWLER_WEBHOOK", self._options) if url else None
        self._saved: dict[str, SavedReceiver] = {}
        self._attempts: dict[str, _Attempt] = {}

    def start_backlog(self) -> None:
        """Begin to send what earlier runs have left of the stored alerts. A digest waits for what this run finds."""
        self._queue_alerts(with_digests=False)
        self._start_saved()

    def start_breaks(self) -> None:
        """Begin to tell of the sources that are broken, without reading any other event."""
        if breaks.queue_breaks(self._database, self._database.read(saved_alerts.get_all)):
            self._start_saved()

    def start(self) -> None:
        """Queue the new events, and begin to send to each receiver that is neither busy nor backing off."""
        self._queue_alerts(with_digests=True)
        self._queue_webhook()
        for key in self._get_due_receivers():
            self._start_unless_busy(key)

    def start_webhook(self) -> None:
        """Do what `start` does, but only for a SITECRAWLER_WEBHOOK that takes JSON, which no person has to read."""
        if isinstance(self._webhook, JsonWebhook):
            self._queue_webhook()
            if self._webhook.key in self._database.read(outbox.count_due):
                self._start_unless_busy(self._webhook.key)

    async def finish(self, wait_seconds: float = MAX_WAIT_SECONDS) -> SendReport:
        """Send all that is due, and report on what is left. Rate limits are waited for up to `wait_seconds`."""
        report = SendReport()
        try:
            report.problems += self._queue_alerts(with_digests=True)
            self._queue_webhook()
            keys = {*self._get_due_receivers(), *(key for key, each in self._attempts.items() if each.is_running)}
            await asyncio.gather(*(self._finish_receiver(key, wait_seconds) for key in keys))
            for key, count in self._database.read(outbox.count_due).items():
                if key in keys:
                    self._report_receiver(report, key, count)
        except StorageError as error:
            report.problems.append(str(error))
        finally:
            self._cancel()
        return report

    def _cancel(self) -> None:
        """Stop every delivery. What is in flight stays due."""
        for attempt in self._attempts.values():
            if attempt.task:
                attempt.task.cancel()

    def _queue_alerts(self, *, with_digests: bool) -> list[str]:
        """Queue what the stored alerts match, and return a sentence for each whose query cannot be used."""
        alerts = self._database.read(saved_alerts.get_all)
        self._saved = {receiver.key: receiver for alert in alerts for receiver in alert.receivers}
        if not alerts:
            return []
        breaks.queue_breaks(self._database, alerts)
        problems = matching.queue_events(self._database)
        if with_digests:
            matching.release_digests(self._database, alerts)
        return problems

    def _queue_webhook(self) -> None:
        if self._webhook and self._database.read(subscriptions.is_behind, self._webhook.key):
            self._database.write(subscriptions.queue_events, self._webhook.key)

    def _get_due_receivers(self) -> list[str]:
        """Return the receivers that have something due, except for a webhook whose URL this process does not have."""
        return [key for key in self._database.read(outbox.count_due) if key in self._saved or self._is_webhook(key)]

    def _is_webhook(self, key: str) -> bool:
        return self._webhook is not None and key == self._webhook.key

    def _start_saved(self) -> None:
        for key in self._database.read(outbox.count_due).keys() & self._saved.keys():
            self._start_unless_busy(key)

    def _start_unless_busy(self, key: str) -> None:
        attempt = self._attempts.setdefault(key, _Attempt())
        if not attempt.is_running and time.monotonic() >= max(attempt.retry_at, attempt.paused_until):
            attempt.task = asyncio.ensure_future(self._deliver(key, _BACKGROUND_WAIT_SECONDS))

    async def _finish_receiver(self, key: str, wait_seconds: float) -> None:
        """Make the last attempt for a receiver, unless one that was under way fails, or it has asked for a pause."""
        attempt = self._attempts.setdefault(key, _Attempt())
        if attempt.task and attempt.is_running:
            await attempt.task
            if attempt.problem and not attempt.delay:
                return
        if time.monotonic() >= attempt.paused_until:
            await self._deliver(key, wait_seconds)

    async def _deliver(self, key: str, wait_seconds: float) -> None:
        attempt = self._attempts[key]
        try:
            if receiver := await self._open(key):
                delivery = ReceiverDelivery(self._database, key, receiver, wait_seconds)
                await delivery.run()
                attempt.problem, attempt.delay = delivery.problem, delivery.delay
                attempt.paused_until = time.monotonic() + delivery.pause_seconds
        except StorageError as error:
            attempt.problem, attempt.delay = str(error), None
        backoff = min(2 * attempt.backoff_seconds or _FIRST_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS)
        attempt.backoff_seconds = backoff if attempt.problem else 0
        attempt.retry_at = time.monotonic() + attempt.backoff_seconds

    async def _open(self, key: str) -> Receiver | None:
        """Return the receiver with this key. If its URL cannot be used, record why, and return None."""
        if self._is_webhook(key):
            return self._webhook
        if key not in self._saved:
            return None
        try:
            # This may import Apprise, which would stall the crawl on the event loop.
            return await asyncio.to_thread(self._saved[key].open, self._options)
        except ConfigError as error:
            self._attempts[key].problem = str(error)
            self._database.write(receiver_states.set_problem, key, str(error))
            return None

    def _report_receiver(self, report: SendReport, key: str, count: int) -> None:
        attempt = self._attempts[key]
        if attempt.problem:
            report.problems.append(attempt.problem)
        if attempt.problem or attempt.delay:
            name = self._saved[key].label if key in self._saved else "webhook"
            sentences = f"Waiting for the {name}: {pluralize(count, 'item')}.", attempt.delay
            report.waiting.append(" ".join([*filter(None, sentences), "The next run sends what waits."]))


def get_send_options(settings: Mapping[Any, Any]) -> SendOptions:
    return SendOptions(str(settings.get("USER_AGENT")), float(settings.get("DOWNLOAD_TIMEOUT") or 30) / 2)


def send_due(
    database: Database, settings: Mapping[Any, Any], wait_seconds: float = MAX_WAIT_SECONDS, *, has_webhook: bool = True
) -> SendReport:
    """Send all that is due, with no crawl. It blocks, so a program with an event loop calls it in a thread."""
    return asyncio.run(Sender(database, settings, has_webhook=has_webhook).finish(wait_seconds))


def send_test(
    database: Database, settings: Mapping[Any, Any], alert: Alert, wait_seconds: float = _BACKGROUND_WAIT_SECONDS
) -> list[tuple[SavedReceiver, Answer]]:
    """Send a test message to each receiver of an alert, which need not be stored, and return each one's answer."""

    async def send(saved: SavedReceiver) -> tuple[SavedReceiver, Answer]:
        try:
            receiver = saved.open(get_send_options(settings))
            message, deadline = receiver.pack_test(alert.heading), time.monotonic() + wait_seconds
            return saved, await send_within_limits(database, saved.key, receiver, message, deadline)
        except (ConfigError, OutOfTimeError) as error:
            return saved, Answer(Outcome.DOWN, f"was sent nothing. {str(error).removesuffix('.')}")

    async def send_to_all() -> list[tuple[SavedReceiver, Answer]]:
        return await asyncio.gather(*map(send, alert.receivers))

    return asyncio.run(send_to_all())
