"""Defines the records that runs produce and that the store holds: pages, images, list rows and failures."""

import builtins
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import NamedTuple

# In a page's `other_text`, the text of each attachment follows a line with this form feed and the file's name.
ATTACHMENT_MARK = "\f"

# A fact is a number, a text (which a date is, in ISO 8601) or a list of texts.
FactValue = int | float | str | list[str]


def is_own_page(values: Mapping[str, object]) -> bool:
    """Return whether an item's values are those of one of our pages, in whatever class a pipeline has put them."""
    return all(key in values for key in ("url", "site", "fetched_at"))


def utc_timestamp(shift: timedelta = timedelta()) -> str:
    """Return the current time plus `shift` as ISO 8601 in UTC. Records use this format because it sorts as text."""
    return (datetime.now(UTC) + shift).isoformat(timespec="seconds")


class ImageUse(NamedTuple):
    """Holds how a page shows an image: its alt text, its caption, and the referrer policy for its request."""

    alt: str = ""
    caption: str = ""
    referrer_policy: str = ""


@dataclass(frozen=True)
class PageImages:
    """Holds the image URLs that were found on a page, and the selector (or "all") that found them."""

    selector: str
    urls: tuple[str, ...]
    # For each image that is shown inside a link to another of `urls`, the link's target.
    links: Mapping[str, str] = field(default_factory=dict)
    # An image with no alt text, caption or referrer policy is left out of this.
    uses: Mapping[str, ImageUse] = field(default_factory=dict)

    def rewrite(self, change_url: Callable[[str], str], change_text: Callable[[str], str] = str) -> "PageImages":
        """Return a copy in which every URL, alt text and caption has passed through these functions."""
        links = {change_url(url): change_url(target) for url, target in self.links.items()}
        uses = {
            change_url(url): use._replace(alt=change_text(use.alt), caption=change_text(use.caption))
            for url, use in self.uses.items()
        }
        return PageImages(self.selector, tuple(dict.fromkeys(map(change_url, self.urls))), links, uses)


@dataclass(frozen=True, slots=True)
class ListPosition:
    """Says where a row stands: when and in which run its list found it, and its id, which rises down the list."""

    # All rows that one run has found on one list share this time.
    found_at: str
    run_id: int
    row_id: int


@dataclass(slots=True, kw_only=True)
class Page:
    """Holds the text and metadata of one web page or document. It is the item that crawls and lists both yield."""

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
    facts: dict[str, FactValue] = field(default_factory=dict)
    # When a list found that its site had withdrawn the page. It is None while the page is there.
    withdrawn_at: str | None = None

    # The fields from here on are never exported.
    # The visible text outside the main content, such as menus and footers. It is searched at a low weight.
    other_text: str = ""
    # For each fact, the words of the page that it was read from.
    fact_quotes: dict[str, str] = field(default_factory=dict)
    # The main content as HTML, which reads as `text` does, or None. It must be sanitized before it is shown.
    markup: str | None = field(default=None, repr=False)
    # The hash of the text that goes with the markup. If a pipeline edits the text, the markup is not stored.
    text_hash: int | None = field(default=None, repr=False, compare=False)
    # The names of all lists that have this page. They are set only for the index.
    lists: tuple[str, ...] = ()
    # Where the page stands on the first list that had it. It is set only for the index.
    position: ListPosition | None = None
    # Whether a run has found the page to be new, as opposed to a source's backlog. It is set only for the index.
    is_news: bool = False
    # The images to download, which a pipeline may edit, and the selector (or "all") that found them. The selector is
    # None if images were not looked for. Both are set on a page that is about to be stored.
    # For the index, the URLs are those of the pictures that were downloaded.
    image_urls: builtins.list[str] = field(default_factory=builtins.list)
    image_selector: str | None = None
    # For each image that is shown inside a link to another, as a thumbnail is, the link's target.
    image_links: dict[str, str] = field(default_factory=dict)
    image_uses: dict[str, ImageUse] = field(default_factory=dict)
    # The page's rel=canonical URL.
    canonical: str | None = None
    # The page's links and images, which near-duplicate detection compares. None if no crawl has read them.
    references: tuple[str, ...] | None = None
    # A hash of the program's version and the config that read the page. With another, it may read otherwise.
    extractor: str | None = None

    def __post_init__(self) -> None:
        if self.markup and self.text_hash is None:
            self.text_hash = hash(self.text)

    def set_content(self, text: str, markup: str | None) -> None:
        """Replace the main text and its markup, which belong together."""
        self.text, self.markup, self.text_hash = text, markup, hash(text)

    @property
    def attachment_texts(self) -> builtins.list[tuple[str, str]]:
        """Return the name and the text of each attachment that was read, which are at the end of `other_text`."""
        names = {(name := file["path"].rpartition("/")[2]): file.get("title") or name for file in self.files}
        # Format 4 put no mark before a file's name.
        mark = ATTACHMENT_MARK if self.extractor else ""
        headings = "|".join(map(re.escape, names))
        _, *parts = re.split(f"^{mark}({headings})$", self.other_text, flags=re.MULTILINE) if names else [""]
        return [(names[name], text.strip("\n")) for name, text in zip(parts[::2], parts[1::2], strict=True)]

    @property
    def page_images(self) -> PageImages | None:
        """Return the images to record for the page, or None if there are none because none were looked for."""
        if not (self.image_selector or self.image_urls):
            return None
        urls = tuple(dict.fromkeys(self.image_urls))
        return PageImages(self.image_selector or "all", urls, self.image_links, self.image_uses)

    def add_images(self, images: PageImages | None) -> None:
        """Add the images that a parser has found on the page, or on a further part of it."""
        if images:
            self.image_urls = [*dict.fromkeys([*self.image_urls, *images.urls])]
            self.image_selector = images.selector
            self.image_links = {**images.links, **self.image_links}
            self.image_uses = {**images.uses, **self.image_uses}

    @property
    def text_below_title(self) -> str:
        """Return the main text without a first line that only repeats the title."""
        return self.text.removeprefix(f"{self.title}\n")


@dataclass(frozen=True, slots=True)
class Image:
    """Describes one downloaded image URL: the pages that show it, and the files that hold it."""

    url: str
    pages: list[str]
    sha256: str
    format: str
    width: int | None
    height: int | None
    # The file of the best copy among its duplicates, which may be only similar to this image.
    path: str
    # The file with exactly this image's pixels. None if there is none, as after `images prune`.
    own_path: str | None
    # How like the best copy it is, from 0 to 1. None for a duplicate whose file store format 4 did not keep.
    similarity: float | None
    # True if no page shows it any more, or its URL has answered 404 or 410.
    gone: bool
    # Of the texts that its pages give it, these are the most common.
    alt: str | None
    caption: str | None


@dataclass(frozen=True, slots=True)
class Failure:
    """Records a URL that could not be fetched or read. A transient failure may pass in a later run."""

    url: str
    reason: str
    status: int | None
    referrer: str | None
    is_transient: bool


@dataclass(frozen=True)
class Outlinks:
    """Holds the URLs that a response leads to: its links, and its redirects by HTTP, refresh or script."""

    hrefs: tuple[str, ...] = ()
    redirects: tuple[str, ...] = ()

    @property
    def is_redirect_only(self) -> bool:
        """Return True if the response redirects, and links to nothing but the redirect's targets."""
        return bool(self.redirects) and set(self.hrefs) <= set(self.redirects)


@dataclass(frozen=True, slots=True)
class PageVersion:
    """Holds what tells a later crawl whether a stored page has changed: its HTTP validators and sitemap <lastmod>."""

    # A hash of the options that the page was parsed with. With other options, the same bytes give another page.
    config_hash: str
    etag: str
    last_modified: str | None
    # The page's <lastmod> in a sitemap at the time when it was read.
    lastmod: str | None
    read_at: str
    images: Sequence[str] = ()


class PageChange(StrEnum):
    """Enumerates how a crawled page compares with its stored version: new, changed, unchanged or gone from the site."""

    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    GONE = "gone"


@dataclass(frozen=True, slots=True)
class Row:
    """Holds one entry of a list page: the URL of its detail page, and the title, date and fields shown beside it."""

    url: str
    title: str
    published: str | None
    fields: dict[str, str]
    # The id that a feed gives the item. It is never exported.
    guid: str | None = field(default=None, kw_only=True)
    # Whether the list gives the date as an age, such as "2 weeks ago". It is never exported.
    has_relative_date: bool = field(default=False, kw_only=True, compare=False)

    @property
    def day(self) -> str:
        """Return the day of the row's date as YYYY-MM-DD, or "" if it has none."""
        return (self.published or "")[:10]


class RowHistory(Enum):
    """Enumerates whether a row is new, seen only by unfinished passes through its list, or seen by a finished one.

    Pagination may stop early only at rows of the last kind, since an unfinished pass may have missed older ones.
    """

    NEW = auto()
    SEEN = auto()  # The row was seen, but only by passes that did not finish.
    CHECKPOINTED = auto()  # The row was seen by a pass that finished.


class Novelty(StrEnum):
    """Enumerates whether a list's row is news, and whether it has its event yet."""

    BACKLOG = "backlog"  # The row was on the list before the list was watched.
    UNCONFIRMED = "unconfirmed"  # The row is new if an older row turns up below it.
    NEW = "new"  # The row is new, and its event waits until its page is stored.
    ANNOUNCED = "announced"


class RowState(StrEnum):
    """Enumerates the states of a list row's detail page: pending, stored, partly stored, failed or dropped."""

    PENDING = "pending"
    STORED = "stored"
    INCOMPLETE = "incomplete"  # The page is stored, but an attachment or a later part of it has failed.
    FAILED = "failed"
    DROPPED = "dropped"  # One of the user's item pipelines has dropped the page.


@dataclass(frozen=True, slots=True)
class StoredRow(Row):
    """Holds a stored list row with its processing state, as `sitecrawler export links` writes it."""

    list: str
    state: RowState
    attempts: int
    reason: str | None
    due_at: str | None
    path: str | None
    first_seen: str


def _list_fields(record_type: type, *excluded: str) -> list[str]:
    return [record_field.name for record_field in fields(record_type) if record_field.name not in excluded]


# These are the fields of each record that appear in exports, feeds and webhook requests.
PAGE_FIELDS = _list_fields(
    Page,
    "other_text",
    "fact_quotes",
    "markup",
    "text_hash",
    "lists",
    "position",
    "is_news",
    "image_urls",
    "image_selector",
    "image_links",
    "image_uses",
    "canonical",
    "references",
    "extractor",
)
IMAGE_FIELDS = _list_fields(Image)
LINK_FIELDS = _list_fields(StoredRow, "guid", "has_relative_date")
FAILURE_FIELDS = _list_fields(Failure, "is_transient")
