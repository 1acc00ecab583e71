"""Decides how a run ended, and with which exit status, from what the run has counted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.queue import QueueCounts
from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.items import PageChange
from sitecrawler.runs.crawl_stats import CrawlStats
from sitecrawler.stats import PageStats, describe_failure_rate, is_over_failure_limit
from sitecrawler.store.runs import RunEnding

# A crawl imports this module too, and has no use for the list configs' models and readers.
if TYPE_CHECKING:
    from sitecrawler.config.catalog import ListCatalog
    from sitecrawler.lists.result import ListResult

_SCRAPY_CLOSE_REASONS = ("finished", "shutdown", "memusage_exceeded", "unknown")


class RunReport(ABC):
    """Derives the ending and the exit status of a finished run, by the same rules for crawls and for lists."""

    # The reason with which Scrapy closed the spider, such as "finished", or "shutdown" after a signal.
    close_reason: str
    seconds: float

    @property
    @abstractmethod
    def problems(self) -> list[str]:
        """Return the reasons why the run as a whole has failed, as sentences for the user."""

    @property
    @abstractmethod
    def is_interrupted(self) -> bool:
        """Return True if the run was stopped from outside, and not by an error of its own."""

    @property
    def has_failed(self) -> bool:
        return bool(self.problems)

    @property
    def is_at_scrapy_limit(self) -> bool:
        """Return True if one of Scrapy's CLOSESPIDER settings has stopped the run."""
        return self.close_reason.startswith("closespider_")

    @property
    def ending(self) -> RunEnding:
        if self.is_interrupted:
            return RunEnding.INTERRUPTED
        if self.has_failed:
            return RunEnding.FAILED
        return self._get_successful_ending()

    @property
    def exit_status(self) -> int:
        return self.ending.exit_status

    def _get_successful_ending(self) -> RunEnding:
        return RunEnding.SCRAPY_LIMIT if self.is_at_scrapy_limit else RunEnding.FINISHED


@dataclass(frozen=True)
class CrawlReport(RunReport):
    """Holds the results of one run of a crawl, and decides whether it failed and whether the next run resumes it."""

    config: SiteConfig
    stats: CrawlStats
    seconds: float
    close_reason: str
    has_no_start_page: bool
    # The sites that joined the scope because a start URL redirected to them.
    added_sites: list[str]
    # These counts cover the whole crawl, including its earlier runs.
    counts: QueueCounts

    @property
    def stored_by_all(self) -> int:
        """Return the number of pages that all the workers of this run have stored together."""
        return self.stats.stored if self.counts.stored_by_all is None else self.counts.stored_by_all

    @property
    def is_interrupted(self) -> bool:
        return self.close_reason == "shutdown" and not self.stats.errors

    @property
    def is_closed_by_spider(self) -> bool:
        """Return True if a user's spider has raised CloseSpider, as one does that has caught up with a site's news."""
        is_scrapys = self.is_at_scrapy_limit or self.close_reason in _SCRAPY_CLOSE_REASONS
        return self.config.spider is not None and not is_scrapys

    @property
    def is_resumable(self) -> bool:
        """Return True if the queue must be kept, so that the next run continues this crawl instead of restarting it.

        That is so if the run stopped early, or if it made progress but met a captcha or too many transient failures.
        """
        if self.is_closed_by_spider:
            return False
        # The links of a start page are queued late, so an empty queue proves nothing unless the run ended itself.
        if self.counts.waiting or self.close_reason != "finished":
            return True
        if self.stats.is_blocked and self.stats.changes[PageChange.NEW]:
            return True
        # If retrying the failed pages gained nothing, the next run starts afresh. Otherwise a few pages that are
        # broken for good would keep the rest from ever being crawled again.
        return self.counts.has_too_many_transient_failures and self.stored_by_all > 0

    @property
    def problems(self) -> list[str]:
        if self.stats.errors or self.close_reason == "shutdown":
            return self.stats.errors
        if self.has_no_start_page:
            return ["No start page could be had."]
        if self.counts.has_too_many_transient_failures:
            failures = self.counts.outcomes[TaskOutcome.TRANSIENT_FAILURE]
            return [describe_failure_rate(failures, self.counts.tried, "pages")]
        has_other_items = self.config.spider and TaskOutcome.PAGE in self.counts.outcomes  # They need not be pages.
        if self.stats.transient_failures and not (self.stored_by_all or has_other_items):
            return ["This run stored nothing, and met server or network errors."]
        is_at_max_pages = self.config.max_pages is not None and self.stored_by_all >= self.config.max_pages
        has_stopped_early = self.counts.waiting > 0 or self.close_reason != "finished"
        if has_stopped_early and not (is_at_max_pages or self.is_at_scrapy_limit or self.is_closed_by_spider):
            return [f'Scrapy closed the crawl as "{self.close_reason}" with {self.counts.waiting:,} URLs to go.']
        return []

    def _get_successful_ending(self) -> RunEnding:
        if self.is_closed_by_spider:
            return RunEnding.FINISHED
        if self.close_reason != "finished":
            return RunEnding.SCRAPY_LIMIT
        return RunEnding.MAX_PAGES if self.counts.waiting else RunEnding.FINISHED


@dataclass(frozen=True)
class CollectReport(RunReport):
    """Holds the results of one run over lists. The run has failed if any list has, or if too many requests have."""

    catalog: "ListCatalog"
    results: list["ListResult"]
    # The errors of the job as a whole, as sentences for the user. Those of a single list are in its result.
    errors: list[str]
    close_reason: str
    seconds: float

    @property
    def is_interrupted(self) -> bool:
        has_stopped_early = self.close_reason == "shutdown" or not all(result.is_done for result in self.results)
        return has_stopped_early and not (self.errors or self.is_at_scrapy_limit)

    @property
    def problems(self) -> list[str]:
        failures = sum(result.transient_failures for result in self.results)
        requests = sum(result.requests for result in self.results)
        if is_over_failure_limit(failures, requests):
            return [*self.errors, describe_failure_rate(failures, requests, "requests")]
        return self.errors

    @property
    def failed_lists(self) -> int:
        """Return the number of lists that have failed, including those with a bad config."""
        return len(self.catalog.broken) + sum(1 for result in self.results if result.problems)

    @property
    def has_failed(self) -> bool:
        return bool(self.problems or self.failed_lists)


@dataclass(frozen=True)
class SpiderReport(RunReport):
    """Holds the results of one run of a user's own spider, on a scheduler other than ours."""

    stats: PageStats
    errors: list[str]
    close_reason: str
    seconds: float

    @property
    def problems(self) -> list[str]:
        return self.errors

    @property
    def is_interrupted(self) -> bool:
        return self.close_reason == "shutdown" and not self.errors
