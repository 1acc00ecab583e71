"""Holds the counters and the failure limit that crawls, lists and images share."""

from dataclasses import dataclass, field
from typing import ClassVar

from sitecrawler.items import Failure

MAX_FAILURE_RATE = 0.05


def is_over_failure_limit(transient_failures: int, total: int) -> bool:
    """Return True if over 5% of `total` requests met server or network errors, so that the run counts as failed."""
    return transient_failures > total * MAX_FAILURE_RATE


@dataclass(slots=True, kw_only=True)
class FailureStats:
    """Counts failures, and keeps the first few as examples for the run's summary."""

    max_examples: ClassVar[int] = 3

    failed: int = 0
    # The failures that a later run may not meet, such as timeouts and server errors.
    transient_failures: int = 0
    first_failures: list[Failure] = field(default_factory=list)

    def add_failure(self, failure: Failure) -> None:
        self.failed += 1
        if failure.is_transient:
            self.transient_failures += 1
        if len(self.first_failures) < self.max_examples:
            self.first_failures.append(failure)


@dataclass(slots=True)
class ImageStats(FailureStats):
    """Counts what happened to the image URLs that a run found."""

    new: int = 0
    duplicates: int = 0
    # Duplicates that are only similar to a stored image, so that both files are kept.
    similar: int = 0
    # Images that could not be compared with a possible duplicate.
    uncompared: int = 0
    # URLs that an earlier run has fetched.
    known: int = 0
    # Images that were skipped as too small.
    icons: int = 0
    # URLs that robots.txt or a `deny` pattern forbids.
    forbidden: int = 0
