"""One run of one crawl: the parts that its Scrapy components share, from opening to the report."""

import time
from contextlib import suppress

from sitecrawler.config.site import SiteConfig
from sitecrawler.errors import StorageError
from sitecrawler.folder import DataFolder
from sitecrawler.frontier.batch import Batch
from sitecrawler.frontier.follower import Follower
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.queue import Counts, Queue
from sitecrawler.frontier.sql_queue import SqlQueue
from sitecrawler.frontier.task import Task
from sitecrawler.report import Report, Tally
from sitecrawler.store import failures, runs
from sitecrawler.store.database import Database


class Job:
    def __init__(self, config: SiteConfig, folder: DataFolder, per_host: int) -> None:
        self.config = config
        self.tally = Tally()
        self.report: Report | None = None
        self.database = Database.open_or_create(folder)
        self.queue: Queue = SqlQueue(self.database, config.crawl_id)
        self.batch = Batch(self.database, self.queue, config.crawl_id)
        self.follower = Follower(config, self.database, self.tally.skipped)
        self.frontier = Frontier(config, self.queue, self.batch, self.follower, per_host)
        self._has_noted_cookies = False
        self._began = time.monotonic()

        self.is_resumed = self.queue.open(restart=config.restart)
        with self.database.writing() as connection:
            failures.forget(connection, config.crawl_id, only_transient=self.is_resumed)
            self.has_lost_cookies = self.is_resumed and runs.ever_got_cookies(connection, config.crawl_id)
            self._run = runs.begin(connection, config.crawl_id, " ".join(config.start), config.depth)
        if self.has_lost_cookies:
            self.frontier.doubt_detours()
        for url in config.start:
            self.frontier.offer(Task(url))

    def note_cookies(self) -> None:
        """Remember, for a run that resumes this one, that the site uses cookies."""
        if not self._has_noted_cookies:
            with suppress(StorageError), self.database.writing() as connection:  # the next commit reports it
                runs.note_cookies(connection, self._run)
            self._has_noted_cookies = True

    def finish(self, close_reason: str) -> Report:
        self.frontier.commit()
        if self.frontier.error:
            self.tally.errors.insert(0, str(self.frontier.error))
        report = self._report(close_reason, Counts(waiting=0, too_deep=0, outcomes={}))
        try:
            report = self._report(close_reason, self.queue.counts(self.config.depth))
            self.queue.close(keep=report.is_resumable or self.frontier.error is not None)
            with self.database.writing() as connection:
                runs.end(
                    connection,
                    self._run,
                    ending=report.ending,
                    exit_status=report.exit_status,
                    stored=report.stored,
                    failed=self.tally.failed,
                )
        except StorageError as error:
            if self.frontier.error is None:
                self.tally.errors.append(str(error))
        self.database.close()
        self.report = report
        return report

    def _report(self, close_reason: str, counts: Counts) -> Report:
        seconds = time.monotonic() - self._began
        return Report(
            config=self.config,
            tally=self.tally,
            stored=self.batch.pages_committed,
            seconds=seconds,
            close_reason=close_reason,
            has_no_start_page=self.follower.has_no_start_page,
            gained_sites=self.follower.gained_sites,
            counts=counts,
        )
