"""What a run did, and the verdict on it."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, StrEnum

from sitecrawler.config.catalog import ListCatalog
from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.queue import TOLERATED_UNREACHED, QueueCounts
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.items import Failure, PageChange
from sitecrawler.lists.result import ListResult
from sitecrawler.stats import ImageStats

EXAMPLES = 5


class RunEnding(StrEnum):
    FINISHED = "finished"
    MAX_PAGES = "max_pages"
    SCRAPY_LIMIT = "scrapy_limit"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class PageWarning(Enum):
    """A sign that a page was not read as the user meant."""

    GARBLED = "garbled"
    UNCERTAIN_ENCODING = "unsure encoding"
    CONTENT_NOT_FOUND = "content missed"
    LINKS_NOT_FOUND = "links missed"
    DEAD_END = "dead end"
    UNREAD_PAGES = "unread pages"
    SCRIPT_SHELL = "script shell"
    PARTLY_RENDERED = "half rendered"


@dataclass(slots=True)
class CrawlStats:
    """Counted as a run goes."""

    skipped: Counter[SkipReason] = field(default_factory=Counter)
    redirected: int = 0
    # On the crawl's sites, earlier runs included.
    near_duplicates: int = 0
    failed: int = 0
    unreached: int = 0
    first_failures: list[Failure] = field(default_factory=list)
    warnings: Counter[PageWarning] = field(default_factory=Counter)
    warning_examples: dict[PageWarning, str] = field(default_factory=dict)
    # Changes and removals that the guard decides on when the crawl ends.
    awaiting_review: int = 0
    # The guard has held back new pages for a captcha or the like, and the next run should go straight to them.
    is_blocked: bool = False
    images: ImageStats = field(default_factory=ImageStats)
    # What went wrong with the job as a whole, as sentences for the user.
    errors: list[str] = field(default_factory=list)

    def add_failure(self, failure: Failure) -> None:
        self.failed += 1
        self.unreached += failure.is_transient
        if len(self.first_failures) < EXAMPLES:
            self.first_failures.append(failure)

    def add_warning(self, doubt: PageWarning, url: str) -> None:
        self.warnings[doubt] += 1
        self.warning_examples.setdefault(doubt, url)


@dataclass(frozen=True, slots=True)
class CrawlReport:
    config: SiteConfig
    stats: CrawlStats
    stored: int
    changes: Counter[PageChange]
    seconds: float
    close_reason: str
    has_no_start_page: bool
    gained_sites: list[str]
    # Of the whole crawl, earlier runs included.
    counts: QueueCounts

    @property
    def stored_by_all(self) -> int:
        return self.stored if self.counts.stored_by_all is None else self.counts.stored_by_all

    @property
    def ending(self) -> RunEnding:
        if self.close_reason == "shutdown" and not self.stats.errors:
            return RunEnding.INTERRUPTED
        if self.problems:
            return RunEnding.FAILED
        if self.close_reason != "finished":
            return RunEnding.SCRAPY_LIMIT
        return RunEnding.MAX_PAGES if self.counts.waiting else RunEnding.FINISHED

    @property
    def exit_status(self) -> int:
        return int(self.ending in (RunEnding.FAILED, RunEnding.INTERRUPTED))

    @property
    def is_resumable(self) -> bool:
        # The links of a start page are queued late, so an empty queue proves nothing unless the run ended itself.
        if self.counts.waiting or self.close_reason != "finished":
            return True
        if self.stats.is_blocked and self.changes[PageChange.NEW]:
            return True
        # If trying the unreached pages again gained nothing, the next run starts afresh. Otherwise a few
        # pages that are broken for good would keep the rest from ever being crawled again.
        return self.counts.has_too_many_transient_failures and self.stored_by_all > 0

    @property
    def problems(self) -> list[str]:
        if self.stats.errors or self.close_reason == "shutdown":
            return self.stats.errors
        if self.has_no_start_page:
            return ["No start page could be had."]
        if self.counts.has_too_many_transient_failures:
            unreached = self.counts.outcomes[TaskOutcome.TRANSIENT_FAILURE]
            return [
                f"{unreached:,} of {self.counts.tried:,} pages failed with server or network errors, which is over 5%."
            ]
        if self.stats.unreached and not self.stored_by_all:
            return ["This run stored nothing, and met server or network errors."]
        has_enough = self.config.max_pages is not None and self.stored_by_all >= self.config.max_pages
        is_at_a_limit = has_enough or self.close_reason.startswith("closespider_")
        if not is_at_a_limit and (self.counts.waiting or self.close_reason != "finished"):
            return [f'Scrapy closed the crawl as "{self.close_reason}" with {self.counts.waiting:,} URLs to go.']
        return []


# MERGED collector.verdict: The verdict on a run over lists.


@dataclass(frozen=True, slots=True)
class CollectReport:
    catalog: ListCatalog
    results: list[ListResult]
    # What went wrong with the job as a whole, as sentences for the user.
    errors: list[str]
    close_reason: str
    seconds: float

    @property
    def is_at_a_scrapy_limit(self) -> bool:
        return self.close_reason.startswith("closespider_")

    @property
    def is_interrupted(self) -> bool:
        is_cut_short = self.close_reason == "shutdown" or not all(result.is_done for result in self.results)
        return is_cut_short and not (self.errors or self.is_at_a_scrapy_limit)

    @property
    def problems(self) -> list[str]:
        """Apart from those of single lists."""
        unreached = sum(result.unreached for result in self.results)
        requests = sum(result.requests for result in self.results)
        if unreached > requests * TOLERATED_UNREACHED:
            return [
                *self.errors,
                f"{unreached:,} of {requests:,} requests failed with server or network errors, which is over 5%.",
            ]
        return self.errors

    @property
    def failed_lists(self) -> int:
        return len(self.catalog.broken) + sum(bool(result.problems) for result in self.results)

    @property
    def exit_status(self) -> int:
        return int(bool(self.problems or self.failed_lists or self.is_interrupted))
