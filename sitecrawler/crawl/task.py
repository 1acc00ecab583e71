"""Defines a URL to fetch (a task), the result of fetching it, and the lease that a worker holds meanwhile."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self

from sitecrawler.crawl.suspects import Suspect, SuspectKind
from sitecrawler.crawl.versions import StoredVersion
from sitecrawler.extract.urls import get_host
from sitecrawler.items import Failure, Outlinks, PageVersion, utc_timestamp
from sitecrawler.store.schema import make_key


class TaskOutcome(StrEnum):
    """Enumerates how fetching a URL can end, as with a page, a redirect or a failure. The queue stores the values."""

    PAGE = "page"  # The page was parsed, whether or not it was then stored.
    REDIRECT = "redirect"
    TEMPORARY_REDIRECT = "detour"  # A missing cookie may be the cause, so it may be retried.
    IMAGE = "image"  # The response was handed to the gallery.
    SKIPPED = "skipped"
    MISSING = "missing"  # A stored page that is no longer linked gave 404 or 410.
    FAILED = "failed"
    TRANSIENT_FAILURE = "unreached"  # A server or network error, which a later run retries.


REDIRECT_OUTCOMES = (TaskOutcome.REDIRECT, TaskOutcome.TEMPORARY_REDIRECT)
OUTCOMES_WITH_LINKS = (TaskOutcome.PAGE, *REDIRECT_OUTCOMES)
GONE_STATUSES = (404, 410)
# At this depth an image is within every depth limit, and is claimed before any page.
IMAGE_DEPTH = -1


class RequestKind(StrEnum):
    """Enumerates how a request from a user's code is handled."""

    LINK = "link"  # It is fetched as a page if it is in the crawl's scope.
    PAGE = "page"  # It is fetched as a page, wherever it leads.
    CALLBACK = "callback"  # It is downloaded as in any Scrapy project, and its response goes to its callback.


class CustomRequest(NamedTuple):
    """Holds what the queue keeps, beside the URL, of a request that a user's code has made or may have edited."""

    kind: RequestKind
    # The task's key in the queue, if that is not made from its URL alone.
    key: str | None
    # The arguments of the Request. They are None if it has credentials or values that JSON cannot hold.
    arguments: dict[str, Any] | None
    # The key under which this process then keeps the request in memory.
    memory_key: str | None = None

    def to_json(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_json(cls, text: str) -> Self:
        kind, *values = json.loads(text)
        return cls(RequestKind(kind), *values)


@dataclass(frozen=True, slots=True)
class CrawlTask:
    """Holds a URL to fetch as a page or as an image, and the path by which the crawl reached it."""

    url: str
    depth: int = 0
    referrer: str | None = None
    # The URLs that redirected here since the last link, in order.
    via: tuple[str, ...] = ()
    # A task with an outcome was already fetched, and is queued only to pass a lower depth on to its links.
    outcome: TaskOutcome | None = None
    # Workers keep dying while they hold a poison task, so it fails without being fetched.
    is_poison: bool = False
    custom: CustomRequest | None = field(default=None, hash=False)

    @classmethod
    def for_unlinked_page(cls, url: str, depth: int) -> Self:
        """Return a task that checks a stored page to which no link leads. It is marked by being its own referrer."""
        return cls(url, max(depth, 1), url)

    @property
    def is_unlinked(self) -> bool:
        return self.referrer == self.url and not (self.via or self.is_image or self.custom)

    @property
    def is_image(self) -> bool:
        return self.depth == IMAGE_DEPTH

    @property
    def has_callback(self) -> bool:
        return self.custom is not None and self.custom.kind is RequestKind.CALLBACK

    @property
    def is_page(self) -> bool:
        """Return True if the response says what has become of the page at this URL, as that to a POST does not."""
        return not (self.is_image or self.has_callback)

    @property
    def key(self) -> str:
        """Return the task's key in the queue. One URL has different keys as a page and as an image."""
        if self.custom and self.custom.key:
            return self.custom.key
        return make_key(f"image {self.url}" if self.is_image else self.url)

    @property
    def host(self) -> str:
        return get_host(self.url)

    @property
    def source_url(self) -> str | None:
        """Return the URL that linked or redirected to this one, or None for a start URL that the user gave."""
        return self.via[-1] if self.via else self.referrer

    def follow_link(self, url: str) -> Self:
        """Return the task for a link on this task's page, one level deeper."""
        return type(self)(url, self.depth + 1, self.url)

    def follow_redirect(self, url: str) -> Self:
        """Return the task for the target of this task's redirect, at the same depth."""
        custom = self.custom._replace(kind=RequestKind.PAGE, key=None) if self.custom else None
        return type(self)(url, self.depth, self.referrer, (*self.via, self.url), custom=custom)


@dataclass(frozen=True, slots=True)
class TaskResult:
    """Holds everything to commit for a finished task, except its page, which goes through the pipelines."""

    task: CrawlTask
    # None puts the task back in the queue, to be fetched again.
    outcome: TaskOutcome | None
    links: Outlinks | None = None
    failure: Failure | None = None
    version: PageVersion | None = None
    # True if the store already has these links and this version.
    is_already_stored: bool = False
    # The evidence against the response, if the guard has set it aside for review.
    suspect: Suspect | None = None

    @property
    def is_fetched_page(self) -> bool:
        """Return True if a page was requested for this result, and the task did not only pass a lower depth on."""
        return bool(self.outcome and self.task.is_page and not self.task.outcome)


@dataclass(slots=True, eq=False)
class Lease:
    """Tracks one task from the moment that it leaves the queue until it is acknowledged.

    A lease lasts through retries. When a redirect is followed at once instead of being queued, `task` becomes the
    redirect's target, so `results` may hold several URLs.
    """

    task: CrawlTask
    host: str
    results: dict[str, TaskResult] = field(default_factory=dict)
    leased_at: str = field(default_factory=utc_timestamp)
    has_response: bool = False
    is_in_errback: bool = False
    is_request_done: bool = False
    items_in_pipelines: int = 0
    # True if the task came from an ordinary link, but the response is an image.
    got_image_response: bool = False
    # True if the queue has taken the lease back. Its results are then discarded.
    is_lost: bool = False
    # These serve revalidation: the stored version of the page, its lastmod in a sitemap, and the response's version.
    stored: StoredVersion | None = None
    lastmod: str | None = None
    version: PageVersion | None = None

    @property
    def is_image(self) -> bool:
        return self.task.is_image or self.got_image_response

    @property
    def links(self) -> Outlinks:
        """Return the links and redirects that have been recorded for the current task."""
        result = self.results.get(self.task.url)
        return result.links if result and result.links else Outlinks()

    def record(self, outcome: TaskOutcome, links: Outlinks | None = None, failure: Failure | None = None) -> None:
        """Set the result of the current task, replacing any earlier one."""
        self.results[self.task.url] = TaskResult(self.task, outcome, links, failure)

    def record_page(self, links: Outlinks, images: Sequence[str] = ()) -> None:
        """Record a parsed page's links, and its validators (such as the ETag) and images for the next crawl's 304."""
        version = replace(self.version, images=images) if self.version else None
        self.results[self.task.url] = TaskResult(self.task, TaskOutcome.PAGE, links, version=version)

    def record_suspect(self, suspect: Suspect, links: Outlinks) -> None:
        """Record a possible error page for review at the end of the crawl, with `links` to follow.

        A start page that is certainly an error page is recorded as a transient failure instead, without its links.
        """
        if self.task.depth == 0 and suspect.is_conclusive and suspect.kind is not SuspectKind.GARBLED:
            self.results[self.task.url] = TaskResult(self.task, TaskOutcome.TRANSIENT_FAILURE, suspect=suspect)
        else:
            self.results[self.task.url] = TaskResult(self.task, TaskOutcome.PAGE, links, suspect=suspect)

    def record_unchanged(self, stored: StoredVersion) -> None:
        """Record that the page has not changed, so that its stored links are followed."""
        self.results[self.task.url] = TaskResult(
            self.task, TaskOutcome.PAGE, stored.links, version=stored.version, is_already_stored=stored.is_of_this_crawl
        )

    def requeue(self, url: str) -> None:
        """Have a URL of the current redirect chain fetched once more."""
        self.results[url] = TaskResult(CrawlTask(url, self.task.depth), None)
