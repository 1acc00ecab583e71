"""Sends the alerts that are due, while a run goes on and once more after it has ended."""

import asyncio
import logging
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, cast

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from sqlalchemy import select

from sitecrawler.component import Component, announce
from sitecrawler.config.environment import get_data_folder, get_webhook_url
from sitecrawler.exceptions import SitecrawlerError, StorageError
from sitecrawler.extensions.interrupt import GRACE_SECONDS
from sitecrawler.store.database import Database
from sitecrawler.store.schema import alerts

if TYPE_CHECKING:
    from sitecrawler.alerts.sender import Sender

_WEBHOOK_INTERVAL_SECONDS = 2
# A list's items trickle in, and people want them in few messages.
_ALERT_INTERVAL_SECONDS = 60
_INTERRUPTED = (
    "The run was interrupted before the webhook or the alerts had taken every item. The next run sends what waits."
)


class AlertSending(Component):
    """Runs the sender beside a job. A failure fails the run but not its sources, whose results are recorded before."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._has_webhook = self.job.serves_webhook and bool(get_webhook_url(crawler.settings))
        # The job closes its database with its locks, so the sender has one of its own.
        self._databases = ExitStack()
        self._databases.callback(self.job.database.close)
        self._sender: Sender | None = None
        self._worker: asyncio.Future[None] | None = None
        self._has_nothing_to_send = False

    def start(self) -> None:
        """Begin to send in the background."""
        self._worker = asyncio.ensure_future(self._send_periodically())

    def prepare_to_finish(self) -> None:
        """Look for alerts while the job's database is still open, so that a run without any need not connect again."""
        with suppress(StorageError):  # `finish` then tries again.
            self._has_nothing_to_send = not (self._sender or self._has_webhook or _has_alerts(self.job.database))

    async def finish(self, *, is_interrupted: bool) -> None:
        """Send what is due after the job has finished. Print what is left, and fail the job if that is a failure."""
        if self._worker:
            self._worker.cancel()
        try:
            if not self._has_nothing_to_send and (sender := self._find_sender()):
                await self._send_last(sender, GRACE_SECONDS if is_interrupted else None)
        except StorageError as error:
            if not self.job.exit_status:  # Otherwise the summary has told of the store's error.
                self._fail([str(error)])
        finally:
            self._databases.close()

    async def _send_last(self, sender: "Sender", timeout: float | None) -> None:
        from twisted.internet import reactor

        # On a signal, Scrapy stops the reactor without waiting for this.
        trigger = cast(Any, reactor).addSystemEventTrigger("before", "shutdown", self._fail, [_INTERRUPTED])
        try:
            report = await asyncio.wait_for(sender.finish(), timeout)
        except TimeoutError:
            self._fail([_INTERRUPTED])
            return
        finally:
            with suppress(ValueError):  # It has fired.
                cast(Any, reactor).removeSystemEventTrigger(trigger)
        if report.problems:
            self._fail(report.problems + report.waiting)
        elif report.waiting and self.crawler.settings.getbool("LOG_ENABLED"):
            announce(self.crawler.settings, "\n".join(report.waiting))

    async def _send_periodically(self) -> None:
        with suppress(StorageError):  # The last attempt reports an error that lasts.
            if sender := self._find_sender():
                sender.start_backlog()
        next_alerts_at = time.monotonic() + _ALERT_INTERVAL_SECONDS
        await asyncio.sleep(_WEBHOOK_INTERVAL_SECONDS)
        with suppress(StorageError):
            if self._sender:  # The lists' runs have started by now, which shows any unfinished ones to be killed.
                self._sender.start_breaks()
        while True:
            with suppress(StorageError):
                if time.monotonic() >= next_alerts_at:
                    next_alerts_at = time.monotonic() + _ALERT_INTERVAL_SECONDS
                    if sender := self._find_sender():
                        sender.start()
                if self._sender:
                    self._sender.start_webhook()
            await asyncio.sleep(_WEBHOOK_INTERVAL_SECONDS)

    def _find_sender(self) -> "Sender | None":
        """Return the sender, or None while there is no alert. Such a run does not even import it."""
        if not self._sender and (self._has_webhook or _has_alerts(self.job.database)):
            from sitecrawler.alerts.sender import Sender

            database = self._databases.enter_context(Database.open_or_create(self.job.database.folder))
            self._sender = Sender(database, self.crawler.settings, has_webhook=self._has_webhook)
        return self._sender

    def _fail(self, messages: list[str]) -> None:
        self.job.exit_status = 1
        announce(self.crawler.settings, "\n".join(messages), logging.ERROR)


def send_without_job(settings: BaseSettings) -> None:
    """Send what is due for a run that could not start, since its bad config may have made a source broken."""
    with suppress(SitecrawlerError), Database(get_data_folder(settings)) as database:
        if _has_alerts(database):
            from sitecrawler.alerts.sender import send_due

            if (report := send_due(database, settings, has_webhook=False)).problems:
                announce(settings, "\n".join(report.problems + report.waiting), logging.ERROR)


def _has_alerts(database: Database) -> bool:
    """Return True if the store has an alert. This does not wait out an outage, which the job may have done already."""
    with database.reading() as connection:
        return connection.scalar(select(alerts.c.id).limit(1)) is not None
