"""A URL to fetch, and the lease under which a worker fetches it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from sitecrawler.extract.urls import host_of
from sitecrawler.items import Failure, Links
from sitecrawler.store.schema import key_of


class Outcome(StrEnum):
    PAGE = "page"  # read, whether or not it was to be stored
    REDIRECT = "redirect"
    DETOUR = "detour"  # a temporary redirect, which may be for want of a cookie
    IMAGE = "image"  # taken to the gallery
    SKIPPED = "skipped"
    FAILED = "failed"
    UNREACHED = "unreached"  # a server or network error, worth another try in a later run


REDIRECTS = (Outcome.REDIRECT, Outcome.DETOUR)
LEADS_ON = (Outcome.PAGE, *REDIRECTS)
# So an image is within every depth limit, and is claimed before any page. Its task is apart from a page's of that URL.
IMAGE_DEPTH = -1


@dataclass(frozen=True, slots=True)
class Task:
    url: str
    depth: int = 0
    referrer: str | None = None
    # The URLs that led here by redirects since the last click.
    via: tuple[str, ...] = ()
    # Set if it has been fetched. It is then queued only to pass a lower depth on to its links.
    outcome: Outcome | None = None
    # Workers keep dying of it, so it is to fail unfetched.
    is_lethal: bool = False

    @property
    def key(self) -> str:
        return key_of(f"image {self.url}" if self.is_image else self.url)

    @property
    def host(self) -> str:
        return host_of(self.url)

    @property
    def is_image(self) -> bool:
        return self.depth == IMAGE_DEPTH

    @property
    def led_by(self) -> str | None:
        """None only for an address that the user gave."""
        return self.via[-1] if self.via else self.referrer

    def image(self, url: str) -> Self:
        return type(self)(url, IMAGE_DEPTH, self.url)

    def click(self, url: str) -> Self:
        return type(self)(url, self.depth + 1, self.url)

    def forward(self, url: str) -> Self:
        return type(self)(url, self.depth, self.referrer, (*self.via, self.url))


@dataclass(frozen=True, slots=True)
class Result:
    task: Task
    outcome: Outcome | None  # None puts it back in the queue, to be fetched again
    links: Links | None = None
    failure: Failure | None = None


@dataclass(slots=True, eq=False)
class Lease:
    """One task in flight. It lasts through retries, and moves along a redirect that doubles back."""

    task: Task
    host: str
    results: dict[str, Result] = field(default_factory=dict)
    is_answered: bool = False
    items_in_pipelines: int = 0
    # Its task is a link's, and the response has shown it to be a picture.
    gave_a_picture: bool = False
    # The queue has taken it back, so its results count for nothing.
    is_lost: bool = False

    @property
    def holds_an_image(self) -> bool:
        return self.task.is_image or self.gave_a_picture

    @property
    def links(self) -> Links:
        result = self.results.get(self.task.url)
        return (result and result.links) or Links()

    def record(self, outcome: Outcome, links: Links | None = None, failure: Failure | None = None) -> None:
        self.results[self.task.url] = Result(self.task, outcome, links, failure)

    def requeue(self, url: str) -> None:
        """Have a URL of this chain of redirects fetched once more."""
        self.results[url] = Result(Task(url, self.task.depth), None)
