"""Counts what one run of a crawl has met, for its report and its summary."""

from enum import Enum, auto

from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.traps import TrapStats
from sitecrawler.stats import Count, Counts, CountsByKind, PageStats


class PageWarning(Enum):
    """Enumerates the signs that a page was misread, such as garbled text. runs/summary.py has a message for each."""

    GARBLED = auto()
    UNCERTAIN_ENCODING = auto()
    CONTENT_NOT_FOUND = auto()
    LINKS_NOT_FOUND = auto()
    DEAD_END = auto()
    PAGES_WITHOUT_TEXT = auto()
    SCRIPT_SHELL = auto()
    PARTLY_RENDERED = auto()


class CrawlStats(PageStats):
    """Counts the skipped, redirected, failed and suspicious pages of one run of a crawl."""

    redirected = Count("pages/redirected")
    # The near-duplicate pages on the crawl's sites, including those of earlier runs.
    near_duplicates = Count("pages/near_duplicates")
    # The suspicious changes and removals, which the guard reviews when the crawl has finished.
    awaiting_review = Count("pages/awaiting_review")

    def __init__(self, counts: Counts | None, errors: list[str]) -> None:
        super().__init__(counts)
        self.skipped = CountsByKind(self.counts.under("skipped"), SkipReason)
        self.warnings = CountsByKind(self.counts.under("warnings"), PageWarning)
        self.traps = TrapStats(self.counts)
        self.warning_examples: dict[PageWarning, str] = {}
        # True if the guard has held back new pages for a captcha or the like. The next run should go straight to them.
        self.is_blocked = False
        # The errors of the job as a whole, as sentences for the user.
        self.errors = errors

    def add_warning(self, warning: PageWarning, url: str) -> None:
        """Count a warning, and keep the first URL that caused it as an example."""
        self.warnings[warning] += 1
        self.warning_examples.setdefault(warning, url)
