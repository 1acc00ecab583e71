"""Collects the counts, errors and notes of one list in one run, for the run's summary and exit status."""

from collections import Counter
from dataclasses import dataclass, field

from sitecrawler.config.certificates import CertificateError
from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import PageError
from sitecrawler.items import Failure
from sitecrawler.lists.paging.stop_reasons import StopReason
from sitecrawler.stats import Count, Counts, FailureStats, ImageStats
from sitecrawler.store.sources import Source


@dataclass(eq=False)
class ListResult(FailureStats):
    """Holds what one run has done with one list. `failed` counts rows whose page or attachment failed."""

    config: ListConfig
    counts: Counts = field(default_factory=Counts)
    # The list's source in the store. It stays None if that cannot be told, and the list is then not collected.
    source: Source | None = None
    is_done: bool = False
    stop_reason: StopReason | None = None
    # List pages that had rows.
    pages = Count("list_pages")
    # Rows whose page was stored for the first time, or stored again on request.
    new = Count("pages/stored")
    # Stored pages that their site has amended, and those that it has withdrawn.
    changed = Count("pages/changed")
    withdrawn = Count("pages/withdrawn")
    # Stored rows that lack only images.
    lacking_images = Count("pages/lacking_images")
    # Files that are saved, but whose text is missing or truncated.
    unread_files = Count("files/unread")
    # Rows that still lack their page or a file, including those of earlier runs.
    failing_rows = Count("rows/failing")
    requests = Count("requests")
    # Rows that failed on their first attempt.
    first_tries_failed: int = 0
    # Errors that show that the config does not fit the site.
    config_mismatches: int = 0
    # These map each selector that gave nothing, in any row of page 1 or on any detail page, to a message. They are
    # None if the run has read no such page.
    dead_row_fields: dict[str, str] | None = None
    dead_detail_fields: dict[str, str] | None = None
    may_be_garbled: bool = False
    # The errors that fail the list, as sentences for the user.
    problems: list[str] = field(default_factory=list)
    # The first warning of each kind, and how many there were of that kind.
    notes: dict[object, str] = field(default_factory=dict)
    note_counts: Counter[object] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        super().__init__(self.counts)
        self.new = 0  # A monitor may test this key, so it exists even if nothing is stored.
        self.images = ImageStats(self.counts)

    @property
    def source_key(self) -> str:
        """Return the key by which locks and Redis know the list. The list must have its source."""
        assert self.source is not None
        return self.source.key

    def add_problem(self, problem: str) -> None:
        """Fail the list with an error message. Secrets are redacted, and a repeated message is kept once."""
        problem = self.config.redact(problem)
        if problem not in self.problems:
            self.problems.append(problem)

    def add_note(self, note: str, kind: object = None) -> None:
        """Add a warning for the user. Of several with the same `kind`, the first is kept and the rest are counted."""
        self.notes.setdefault(kind or note, self.config.redact(note))
        self.note_counts[kind] += 1

    def add_encoding_warning(self, url: str) -> None:
        """Warn that the text at `url` may be garbled, and flag rows stored from now on for a full run to refetch."""
        self.may_be_garbled = True
        advice = "If so, name the site's encoding in the config, and this run's rows are fetched again."
        self.add_note(f"The text of {url} may be garbled.\n{advice}", "encoding")


class CertificateFailure(Failure):
    """Records a failure that was caused by a rejected TLS certificate. Such a row is retried on every run."""


def make_failure(config: ListConfig, url: str, error: PageError, referrer: str | None) -> Failure:
    """Return the failure record for an error at `url`, with the config's secrets redacted.

    It is a CertificateFailure if a rejected TLS certificate caused the error.
    """
    # The error of a redirect or of an article's later part wraps the original one.
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__) and cause not in chain:
        chain.append(cause)
    failure_type = CertificateFailure if any(isinstance(link, CertificateError) for link in chain) else Failure
    redact = config.redact
    return failure_type(redact(url), redact(str(error)), error.status, referrer and redact(referrer), error.transient)
