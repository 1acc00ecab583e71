"""The records that a run makes."""

import builtins
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from enum import Enum, StrEnum, auto


def utc_timestamp(shift: timedelta = timedelta()) -> str:
    """The present moment as records hold it: ISO 8601 in UTC, which sorts as text."""
    return (datetime.now(UTC) + shift).isoformat(timespec="seconds")


@dataclass(frozen=True)
class PageImages:
    """The image URLs that a selector, or "all", found on a page."""

    selector: str
    urls: tuple[str, ...]


@dataclass(slots=True, kw_only=True)
class Page:
    url: str
    site: str
    title: str
    text: str
    depth: int
    published: str | None = None
    content_type: str = "text/html"
    list: str | None = None
    fields: dict[str, str] = field(default_factory=dict)
    files: builtins.list[dict[str, str]] = field(default_factory=builtins.list)
    duplicate_of: str | None = None
    first_seen: str = ""
    changed_at: str = ""
    fetched_at: str = field(default_factory=utc_timestamp)
    # Menus, footers and the rest of the visible text: searched at a low weight, never exported.
    other_text: str = ""
    # Every list that it is on. Set only for the index.
    lists: tuple[str, ...] = ()
    # None if its images were not looked for. Set only on its way to the store.
    page_images: PageImages | None = None
    # The URL that it gives as rel=canonical. Never exported.
    canonical: str | None = None
    # Its links and pictures, which tell it from a copy. None if no crawl has read them. Never exported.
    references: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Image:
    """One image URL, and what it gave."""

    url: str
    pages: list[str]
    sha256: str
    format: str
    width: int | None
    height: int | None
    # The best copy, which may be only similar.
    path: str
    # The file with exactly its pixels. None if there is none, as after `images prune`.
    own_path: str | None


@dataclass(frozen=True, slots=True)
class Failure:
    url: str
    reason: str
    status: int | None
    referrer: str | None
    is_transient: bool


@dataclass(frozen=True)
class Outlinks:
    """Where a URL leads: with a click, and without one (a redirect or a refresh)."""

    hrefs: tuple[str, ...] = ()
    redirects: tuple[str, ...] = ()

    @property
    def is_redirect_only(self) -> bool:
        return bool(self.redirects) and set(self.hrefs) <= set(self.redirects)


@dataclass(frozen=True, slots=True)
class PageVersion:
    """What tells whether a page is still as a crawl has read it."""

    # Of how it was read. Read another way, the same bytes make another page.
    recipe: str
    etag: str
    last_modified: str | None
    # What a sitemap said of it then.
    lastmod: str | None
    read_at: str
    images: Sequence[str] = ()


class PageChange(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    GONE = "gone"


@dataclass(frozen=True, slots=True)
class Row:
    """An entry as its list shows it."""

    url: str
    title: str
    published: str | None
    fields: dict[str, str]


class RowHistory(Enum):
    """What earlier walks know of a row."""

    NEW = auto()
    SEEN = auto()
    CHECKPOINTED = auto()  # seen by a walk that finished


class RowState(StrEnum):
    PENDING = "pending"
    STORED = "stored"
    INCOMPLETE = "incomplete"  # stored, but an attachment or a later part has failed
    FAILED = "failed"
    DROPPED = "dropped"  # by a pipeline of the user's


@dataclass(frozen=True, slots=True)
class Link(Row):
    """A row with what has become of it."""

    list: str
    state: RowState
    attempts: int
    reason: str | None
    due_at: str | None
    path: str | None
    first_seen: str


LINK_FIELDS = [each.name for each in fields(Link)]
_NOT_EXPORTED = ("other_text", "lists", "page_images", "canonical", "references")
PAGE_FIELDS = [each.name for each in fields(Page) if each.name not in _NOT_EXPORTED]
IMAGE_FIELDS = [each.name for each in fields(Image)]
FAILURE_FIELDS = [each.name for each in fields(Failure) if each.name != "is_transient"]
