"""A URL to fetch, and the lease under which a worker fetches it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from sitecrawler.crawl.suspects import Suspect, SuspectKind
from sitecrawler.crawl.versions import StoredVersion
from sitecrawler.extract.urls import get_host
from sitecrawler.items import Failure, Outlinks, PageVersion, utc_timestamp
from sitecrawler.store.schema import make_key


class TaskOutcome(StrEnum):
    PAGE = "page"  # read, whether or not it was to be stored
    REDIRECT = "redirect"
    TEMPORARY_REDIRECT = "detour"  # a temporary redirect, which may be for want of a cookie
    IMAGE = "image"  # taken to the gallery
    SKIPPED = "skipped"
    MISSING = "missing"  # no longer linked, and not found
    FAILED = "failed"
    TRANSIENT_FAILURE = "unreached"  # a server or network error, worth another try in a later run


REDIRECT_OUTCOMES = (TaskOutcome.REDIRECT, TaskOutcome.TEMPORARY_REDIRECT)
OUTCOMES_WITH_LINKS = (TaskOutcome.PAGE, *REDIRECT_OUTCOMES)
GONE_STATUSES = (404, 410)
# So an image is within every depth limit, and is claimed before any page. Its task is apart from a page's of that URL.
IMAGE_DEPTH = -1


@dataclass(frozen=True, slots=True)
class CrawlTask:
    url: str
    depth: int = 0
    referrer: str | None = None
    # The URLs that led here by redirects since the last click.
    via: tuple[str, ...] = ()
    # Set if it has been fetched. It is then queued only to pass a lower depth on to its links.
    outcome: TaskOutcome | None = None
    # Workers keep dying of it, so it is to fail unfetched.
    is_poison: bool = False

    @classmethod
    def for_unlinked_page(cls, url: str, depth: int) -> Self:
        """The check of a stored page that no link leads to. As nothing else names it, it is its own referrer."""
        return cls(url, max(depth, 1), url)

    @property
    def is_unlinked(self) -> bool:
        return self.referrer == self.url and not self.via and not self.is_image

    @property
    def key(self) -> str:
        return make_key(f"image {self.url}" if self.is_image else self.url)

    @property
    def host(self) -> str:
        return get_host(self.url)

    @property
    def is_image(self) -> bool:
        return self.depth == IMAGE_DEPTH

    @property
    def source_url(self) -> str | None:
        """None only for an address that the user gave."""
        return self.via[-1] if self.via else self.referrer

    def follow_image(self, url: str) -> Self:
        return type(self)(url, IMAGE_DEPTH, self.url)

    def follow_link(self, url: str) -> Self:
        return type(self)(url, self.depth + 1, self.url)

    def follow_redirect(self, url: str) -> Self:
        return type(self)(url, self.depth, self.referrer, (*self.via, self.url))


@dataclass(frozen=True, slots=True)
class TaskResult:
    task: CrawlTask
    outcome: TaskOutcome | None  # None puts it back in the queue, to be fetched again
    links: Outlinks | None = None
    failure: Failure | None = None
    version: PageVersion | None = None
    # The store has these links and this version already.
    is_already_stored: bool = False
    # The guard has set its reply aside for review.
    suspect: Suspect | None = None


@dataclass(slots=True, eq=False)
class Lease:
    """One task in flight. It lasts through retries, and moves along a redirect that doubles back."""

    task: CrawlTask
    host: str
    results: dict[str, TaskResult] = field(default_factory=dict)
    leased_at: str = field(default_factory=utc_timestamp)
    is_request_done: bool = False
    items_in_pipelines: int = 0
    # Its task is a link's, and the response has shown it to be a picture.
    got_image_response: bool = False
    # The queue has taken it back, so its results count for nothing.
    is_lost: bool = False
    # Of its task's URL: what the store has, what a sitemap says, and what has come.
    stored: StoredVersion | None = None
    lastmod: str | None = None
    version: PageVersion | None = None

    @property
    def is_image(self) -> bool:
        return self.task.is_image or self.got_image_response

    @property
    def links(self) -> Outlinks:
        result = self.results.get(self.task.url)
        return (result and result.links) or Outlinks()

    def record(self, outcome: TaskOutcome, links: Outlinks | None = None, failure: Failure | None = None) -> None:
        self.results[self.task.url] = TaskResult(self.task, outcome, links, failure)

    def record_page(self, links: Outlinks, images: Sequence[str] = ()) -> None:
        version = self.version and replace(self.version, images=images)
        self.results[self.task.url] = TaskResult(self.task, TaskOutcome.PAGE, links, version=version)

    def record_suspect(self, suspect: Suspect, links: Outlinks) -> None:
        """Record a reply that waits for review. Its links are followed, unless it is plainly a false start page."""
        if self.task.depth == 0 and suspect.is_conclusive and suspect.kind is not SuspectKind.GARBLED:
            self.results[self.task.url] = TaskResult(self.task, TaskOutcome.TRANSIENT_FAILURE, suspect=suspect)
        else:
            self.results[self.task.url] = TaskResult(self.task, TaskOutcome.PAGE, links, suspect=suspect)

    def record_unchanged(self, known: StoredVersion) -> None:
        result = TaskResult(
            self.task, TaskOutcome.PAGE, known.links, None, known.version, is_already_stored=known.is_of_this_crawl
        )
        self.results[self.task.url] = result

    def requeue(self, url: str) -> None:
        """Have a URL of this chain of redirects fetched once more."""
        self.results[url] = TaskResult(CrawlTask(url, self.task.depth), None)
