"""Sets up one run of a crawl, and records and summarizes how it ended."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from sitecrawler.config.environment import get_data_folder
from sitecrawler.config.origins import UrlMasker
from sitecrawler.config.site import SiteConfig, UserSpider, is_defined_by_file, load_site_config
from sitecrawler.crawl import health, identity, suspect_store
from sitecrawler.crawl.batch import WriteBatch
from sitecrawler.crawl.events import CrawlEvents
from sitecrawler.crawl.frontier import Frontier
from sitecrawler.crawl.guard import CrawlGuard
from sitecrawler.crawl.images import CrawlImages
from sitecrawler.crawl.link_follower import LinkFollower
from sitecrawler.crawl.queue import QueueCounts, TaskQueue
from sitecrawler.crawl.redis_queue import RedisQueue
from sitecrawler.crawl.review import SuspectReviewer
from sitecrawler.crawl.review_rules import is_temporary_block
from sitecrawler.crawl.sql_queue import SqlQueue
from sitecrawler.crawl.task import CrawlTask, TaskOutcome
from sitecrawler.crawl.traps import TrapDetector
from sitecrawler.credentials import redact_urls
from sitecrawler.exceptions import HELD_BACK_PREFIX, ConfigError, SitecrawlerError, StorageError
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import pluralize
from sitecrawler.items import Failure, Page
from sitecrawler.runs.crawl_stats import CrawlStats
from sitecrawler.runs.job import Job
from sitecrawler.runs.report import CrawlReport
from sitecrawler.runs.summary import summarize_crawl
from sitecrawler.search.near_duplicates import marking
from sitecrawler.stats import Counts
from sitecrawler.store import failures, masking, runs, sources
from sitecrawler.store.database import Database
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.shared_queue import QueueSpec

# Counting a queue scans all of it, so the progress line recounts a long queue less often.
_TASKS_COUNTED_PER_SECOND = 20_000


def read_site_config(
    arguments: Mapping[str, object], settings: Mapping[Any, Any], spider: UserSpider | None = None
) -> SiteConfig:
    """Return the config that the spider's arguments give. Raises ConfigError.

    If the fault is in a config file that has been crawled into this store, that crawl is first marked as broken.
    """
    try:
        return load_site_config(arguments, spider)
    except ConfigError:
        if is_defined_by_file(arguments) and not spider:
            _record_if_broken(str(arguments["config"]), settings)
        raise


def _record_if_broken(name: str, settings: Mapping[Any, Any]) -> None:
    """Record a failed run if a config file cannot be loaded on its own. A mistyped argument breaks no crawl."""
    try:
        load_site_config({"config": name})
    except ConfigError as error:
        paths = [Path(name).expanduser(), Path("configs", name)]
        existing = [path for path in paths if path.exists()]
        with suppress(SitecrawlerError), Database(get_data_folder(settings)) as database:
            database.write(health.record_broken_config, existing[:1] or paths, redact_urls(str(error)))


class CrawlJob(Job):
    """Holds one run of a crawl for the spider and its components: its queue, frontier, error-page checks and stats.

    Creating it opens or resumes the queue, records the run in the store, and enqueues the start URLs. If the crawl
    `is_customized`, a user's code sees its requests, and the spider's `start()` makes the first ones.
    """

    def __init__(
        self,
        config: SiteConfig,
        settings: Mapping[Any, Any],
        per_host: int,
        counts: Counts | None = None,
        *,
        is_customized: bool = False,
    ) -> None:
        super().__init__(settings)
        self.config = config
        self.crawl_id = config.crawl_id
        self.stats = CrawlStats(counts, self.errors)
        self.url_masker = UrlMasker(config.secrets)
        # The URLs that links such as "Log out" lead to. Only a crawl with credentials looks for them.
        self.logout_urls: set[str] = set()
        self.selectors = health.SelectorTracker(config)
        # The spider replaces this once it knows the item pipelines.
        self.extractor = config.config_hash
        self._is_resumable = True
        self._has_recorded_cookie_use = False
        self._queued_count, self._next_count_at = 0, 0.0
        if self._has_global_credentials or config.has_access_key:
            self.mark_sites_private(config.start)
        if config.login.has_credentials:
            self.mark_sites_private(config.login.urls)
        if config.secrets:
            self.database.write(masking.mask_crawl, config)

        spec = QueueSpec(self.crawl_id, config.title, config.depth, TaskOutcome.TRANSIENT_FAILURE, config.max_pages)
        shared = self._open_shared_queue(spec)
        self.is_shared = shared is not None
        self.queue: TaskQueue = RedisQueue(shared) if shared else SqlQueue(self.database, self.crawl_id)
        self.guard = CrawlGuard(config, self.database, self.queue, self.stored_pages)
        self._has_lost_requests = isinstance(self.queue, SqlQueue) and self.queue.has_requests_in_memory()
        must_restart = config.restart or self._has_lost_requests or self.guard.has_suspect_start_redirect()
        self.is_resumed = self.queue.open(restart=must_restart)
        self._events = self.database.write(self._start_run)
        self.batch = WriteBatch(self.database, self.queue, config, self._events, self.stats, self.stored_pages)
        self.traps = TrapDetector(config, self.database, self.stats.traps)
        self.follower = LinkFollower(config, self.database, self.stats.skipped, self.traps, is_customized=is_customized)
        self.reviewer = SuspectReviewer(config, self.database, self.queue, self.batch)
        self.frontier = Frontier(config, self.database, self.queue, self.batch, self.follower, self.reviewer, per_host)
        self.images = CrawlImages(
            config, self.frontier, self.batch, self.follower, self.database, self.gallery, self.stats.images
        )

        if not self.queue.other_workers:
            self.guard.is_full_crawl = not self.is_resumed and config.max_pages is None
            if self.is_resumed:
                self.reviewer.requeue_suspects()
            if self.is_resumed and self.has_missed_cookies():
                self.frontier.schedule_redirect_retry()
        if not is_customized:
            self.frontier.enqueue_start_tasks(*map(CrawlTask, config.start))

    def has_missed_cookies(self) -> bool:
        """Return whether the crawl is resumed or shared and has a session, whose cookies this process may lack."""
        if not (self.is_resumed or self.is_shared):
            return False
        return self.config.login.has_credentials or self.database.read(runs.has_received_cookies, self.crawl_id)

    def record_cookie_use(self) -> None:
        """Store that the site sets cookies, so that a run which resumes this one renews them."""
        if not self._has_recorded_cookie_use:
            with suppress(StorageError):  # The next commit reports the error.
                self.database.write(runs.record_cookies, self._events.log.run_id)
            self._has_recorded_cookie_use = True

    @property
    def opening_message(self) -> str:
        first, *others = self.config.start or [self.config.title]
        start = f"{first} and {len(others)} more" if others else first
        if workers := self.queue.other_workers:
            message = f"Joining {pluralize(workers, 'worker')} on {start}"
            return f"{message}, with no restart" if self.config.restart else message
        if self._has_lost_requests:
            return f"Crawling {start} afresh, because the unfinished crawl kept some requests only in memory"
        return f"{'Resuming' if self.is_resumed else 'Crawling'} {start}"

    @property
    def source_id(self) -> int:
        return self._events.log.source_id

    def count_queued(self) -> int:
        """Return how many URLs wait in the queue. The count of a long queue may be some seconds old."""
        if self.seconds >= self._next_count_at:
            waiting = self.queue.count_waiting(self.config.depth)
            self._queued_count = max(waiting - len(self.frontier.leases) - len(self.batch.results), 0)
            self._next_count_at = self.seconds + self._queued_count / _TASKS_COUNTED_PER_SECOND
        return self._queued_count

    def get_progress(self) -> tuple[int, str]:
        done, in_flight = self.batch.pages_added, self.frontier.in_flight
        images = f", {pluralize(self.stats.images.new, 'picture')}" if self.stats.images.new else ""
        counts = f"{in_flight} in flight, {self.count_queued():,} queued, {self.stats.failed:,} failed"
        return done, f"{done:,} done{images}, {counts}"

    def add_page(self, page: Page) -> None:
        if not (self.is_shared and self.frontier.has_lost(page.url)):
            # This is set here, because a user's pipeline may have rebuilt the item without it.
            if not page.list:
                page.extractor = self.extractor
            if self._has_global_credentials and not self.config.start:
                self.mark_sites_private([page.url])
            self.batch.add_page(page, self.frontier.get_redirect_sources(page.url))

    def enqueue_images(self, page_url: str, urls: Sequence[str]) -> bool:
        self.images.enqueue(page_url, urls)
        return True

    def commit(self) -> StorageError | None:
        self.frontier.commit()
        return self.frontier.error

    def complete_stats(self, close_reason: str) -> None:
        if self.commit():
            return
        try:
            is_finished = close_reason == "finished" and not self.queue.get_counts(self.config.depth).waiting
            self._report_held_pages(is_finished=is_finished and not self.errors)
            sites = [*map(get_site, self.config.start), *self.follower.added_sites]
            self.stats.near_duplicates = self.database.read(marking.count_duplicates, sites)
        except StorageError as error:
            self.frontier.error = error

    @property
    def is_resumable(self) -> bool:
        return self._is_resumable

    def finish(self, close_reason: str, options: str) -> str:
        if store_error := self.commit():
            self.errors.insert(0, str(store_error))
        # This report is the fallback if the queue cannot be counted.
        report = self._build_report(close_reason, QueueCounts(waiting=0, too_deep=0, outcomes={}))
        home_site = None
        try:
            counts = self.queue.get_counts(self.config.depth)
            report = self._build_report(close_reason, counts)
            if self.config.start:
                home_site = identity.find_home_site(self.config.start[0], self.queue.get_start_tasks())
            self._is_resumable = report.is_resumable or store_error is not None
            self.queue.close(keep=self._is_resumable)
        except StorageError as error:
            if store_error is None:
                store_error = error
                self.add_error(str(error))
        try:  # The store may work although the queue does not.
            self.database.write(self._finish_run, report, home_site)
        except StorageError as error:
            if store_error is None:
                self.add_error(str(error))
        self.database.close()
        self.exit_status = report.exit_status
        return self.config.secrets.redact(summarize_crawl(report, options))

    def _start_run(self, connection: Connection) -> CrawlEvents:
        """Record the start of the run. Unless it joins other workers, clear what it will find out anew."""
        events = identity.start_crawl_run(connection, self.config)
        if self.queue.other_workers:
            runs.record_joining(connection, events.log.run_id)
        else:
            failures.clear_for_crawl(connection, self.crawl_id, only_transient=self.is_resumed)
            if not self.is_resumed:
                suspect_store.remove_all(connection, self.crawl_id)
        return events

    def _finish_run(self, connection: Connection, report: CrawlReport, home_site: str | None) -> None:
        """Record the end of the run with its problem and stats, and after a good run any move or dead selector."""
        log, problems = self._events.log, list(report.problems)
        if problems and not self.errors:  # An error of the job names its cause itself.
            problems += health.describe_failures(connection, self.crawl_id, has_start_page=not report.has_no_start_page)
        if report.ending not in (RunEnding.FAILED, RunEnding.INTERRUPTED):
            source = sources.get(connection, log.source_id)
            self.selectors.save_warnings(connection, source, self._events.previous_run_id)
            if home_site:
                identity.record_home_site(connection, source, home_site)
        runs.finish_run(
            connection,
            log,
            report.ending,
            problem=self.config.secrets.redact("\n".join(problems)) or None,
            stored=report.stored_by_all,
            failed=self.stats.failed + self.stats.images.failed,
            stats=self.stats.counts.to_dict() | self.selectors.stats,
        )

    def _report_held_pages(self, *, is_finished: bool) -> None:
        """Fail the run if suspected error pages were kept out of the store, and list their URLs as failures."""
        self.stats.awaiting_review = 0 if is_finished else self.reviewer.count_awaiting_review()
        if not (held := self.reviewer.get_held(is_finished=is_finished)):
            return
        self.errors += self.reviewer.describe_held(held)
        self.stats.is_blocked = is_temporary_block(held)
        by_url = {
            suspect.url: Failure(suspect.url, HELD_BACK_PREFIX + reason, None, None, is_transient=True)
            for suspect, reason in held.items()
            if self.queue.get_outcome(suspect.url) is not TaskOutcome.FAILED  # A link that gave 404 is listed already.
        }
        for failure in by_url.values():
            self.stats.add_failure(failure)
        self.database.write(failures.save, self.crawl_id, by_url)

    def _build_report(self, close_reason: str, counts: QueueCounts) -> CrawlReport:
        return CrawlReport(
            config=self.config,
            stats=self.stats,
            seconds=self.seconds,
            close_reason=close_reason,
            has_no_start_page=self.follower.has_no_start_page
            or (counts.tried > 0 and TaskOutcome.PAGE not in counts.outcomes),
            added_sites=self.follower.added_sites if self.config.start else [],
            counts=counts,
        )
