"""One run of one crawl."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sitecrawler.config.origins import Keyring
from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.batch import WriteBatch
from sitecrawler.crawl.frontier import Frontier, Sweep
from sitecrawler.crawl.guard import CrawlGuard, explain_held, is_worth_resuming
from sitecrawler.crawl.queue import QueueCounts, SqlQueue, TaskQueue
from sitecrawler.crawl.redis_queue import RedisQueue, RedisStartUrls
from sitecrawler.crawl.scope import LinkFollower
from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.exceptions import HELD_BACK_PREFIX, StorageError
from sitecrawler.extract.urls import get_site
from sitecrawler.formatting import pluralize
from sitecrawler.items import Failure, Page
from sitecrawler.runs.job import Job
from sitecrawler.runs.report import CrawlReport, CrawlStats
from sitecrawler.runs.summary import summarize_crawl
from sitecrawler.search.near_duplicates import marking
from sitecrawler.store import failures, masking, runs
from sitecrawler.store.shared_queue import QueueSpec

# Counting a queue reads all of it, so the progress line counts a long one less often.
_COUNTED_A_SECOND = 20_000


class CrawlJob(Job):
    def __init__(
        self, config: SiteConfig, settings: Mapping[Any, Any], per_host: int, pushed: RedisStartUrls | None = None
    ) -> None:
        super().__init__(settings)
        self.config = config
        self._mark_sites_private(config.start if self._has_global_credentials or config.has_access_key else ())
        self.keyring = Keyring(config.secrets)
        if config.secrets:
            self.database.write(masking.mask_crawl, config)
        self.crawl_id = config.crawl_id
        self.stats = CrawlStats(errors=self.errors)
        title = " ".join(config.start)
        shared = self._open_shared_queue(
            QueueSpec(config.crawl_id, title, config.depth, TaskOutcome.TRANSIENT_FAILURE, config.max_pages)
        )
        self.is_shared = shared is not None
        self.queue: TaskQueue = RedisQueue(shared) if shared else SqlQueue(self.database, config.crawl_id)
        self.batch = WriteBatch(self.database, self.queue, config.crawl_id)
        self.follower = LinkFollower(config, self.database, self.stats.skipped)
        sweep = Sweep(config, self.database, self.queue)
        self.guard = CrawlGuard(config, self.database, self.queue, self.batch)
        self.frontier = Frontier(config, self.queue, self.batch, self.follower, sweep, self.guard, per_host)
        self._has_noted_cookies = False
        self._pushed = pushed
        self._queued, self._recount_at = 0, 0.0

        self.is_resumed = self.queue.open(restart=config.restart or self.guard.has_suspect_start_redirect())
        if not self.queue.other_workers:
            self.database.write(failures.clear_for_crawl, config.crawl_id, only_transient=self.is_resumed)
            self.guard.open(is_resumed=self.is_resumed)
        self._run = self.database.write(runs.begin, config.crawl_id, title, config.depth)
        if self.is_resumed and not self.queue.other_workers and self.has_missed_cookies():
            self.frontier.schedule_redirect_retry()
        self.frontier.offer_the_start()

    def has_missed_cookies(self) -> bool:
        """Whether the site has given cookies to an earlier run of this crawl, or may have to another worker."""
        return (self.is_resumed or self.is_shared) and self.database.read(runs.ever_got_cookies, self.crawl_id)

    def note_cookies(self) -> None:
        """Remember, for a run that resumes this one, that the site uses cookies."""
        if not self._has_noted_cookies:
            with suppress(StorageError):  # the next commit reports it
                self.database.write(runs.note_cookies, self._run)
            self._has_noted_cookies = True

    @property
    def opening_message(self) -> str:
        first, *others = self.config.start
        start = first + f" and {len(others)} more" * bool(others)
        if workers := self.queue.other_workers:
            return f"Joining {pluralize(workers, 'worker')} on {start}" + ", with no restart" * self.config.restart
        return f"{'Resuming' if self.is_resumed else 'Crawling'} {start}"

    def get_progress(self) -> tuple[int, str]:
        done, in_flight = self.batch.pages_taken, len(self.frontier.leases)
        if self.seconds >= self._recount_at:
            self._queued = max(
                self.queue.count_waiting(self.config.depth) - in_flight - self.batch.uncommitted_results, 0
            )
            self._recount_at = self.seconds + self._queued / _COUNTED_A_SECOND
        queued = self._queued
        pictures = f", {pluralize(self.stats.images.new, 'picture')}" * bool(self.stats.images.new)
        return done, f"{done:,} done{pictures}, {in_flight} in flight, {queued:,} queued, {self.stats.failed:,} failed"

    def add_page(self, page: Page) -> None:
        if not (self.is_shared and self.frontier.has_lost(page.url)):
            self.batch.add_page(page)

    def commit(self) -> StorageError | None:
        self.frontier.commit()
        return self.frontier.error

    def finish(self, close_reason: str, options: str) -> str:
        if store_error := self.commit():
            self.errors.insert(0, str(store_error))
        report = self._report(close_reason, QueueCounts(waiting=0, too_deep=0, outcomes={}))
        try:
            counts = self.queue.get_counts(self.config.depth)
            self._report_held_pages(is_finished=close_reason == "finished" and not (counts.waiting or self.errors))
            report = self._report(close_reason, counts)
            is_kept = report.is_resumable or store_error is not None
            self.queue.close(keep=is_kept)
            if self._pushed and not is_kept:
                self._pushed.remove()
            sites = [*map(get_site, self.config.start), *self.follower.gained_sites]
            self.stats.near_duplicates = self.database.read(marking.count_duplicates, sites)
            self.database.write(
                runs.end,
                self._run,
                ending=report.ending,
                exit_status=report.exit_status,
                stored=report.stored_by_all,
                failed=self.stats.failed + self.stats.images.failed,
            )
        except StorageError as error:
            if store_error is None:
                self.errors.append(str(error))
        self.database.close()
        self.exit_status = report.exit_status
        return self.config.secrets.redact(summarize_crawl(report, options))

    def _report_held_pages(self, *, is_finished: bool) -> None:
        """Fail the run if the guard has held pages back, and list them as failures."""
        self.stats.awaiting_review = 0 if is_finished else self.guard.count_waiting()
        if not (held := self.guard.held_back(is_finished=is_finished)):
            return
        self.errors += explain_held(self.guard.without_deletions(held))
        self.stats.is_blocked = is_worth_resuming(held)
        # A link that gave 404 is listed already.
        unlisted = (each for each in held if self.queue.get_outcome(each.url) is not TaskOutcome.FAILED)
        listed = {each.url: Failure(each.url, HELD_BACK_PREFIX + held[each], None, None, True) for each in unlisted}
        for failure in listed.values():
            self.stats.add_failure(failure)
        self.database.write(failures.save, self.crawl_id, listed)

    def _report(self, close_reason: str, counts: QueueCounts) -> CrawlReport:
        return CrawlReport(
            config=self.config,
            stats=self.stats,
            stored=self.batch.pages_committed,
            changes=self.batch.changes,
            seconds=self.seconds,
            close_reason=close_reason,
            has_no_start_page=self.follower.has_no_start_page,
            gained_sites=self.follower.gained_sites,
            counts=counts,
        )
