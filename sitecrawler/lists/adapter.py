"""Defines the list engine's interface to the outside: its HTTP request and response, and the `Adapter`.

An adapter provides downloads, sandboxed parsing and the item pipelines. `spiders/list_adapter.py` provides them through
Scrapy, and the tests provide them without it.
"""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Protocol, TypeVar

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import DownloadedFile, ParsedDocument
from sitecrawler.extract.responses.file_types import BodyType, classify_body
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.items import Page
from sitecrawler.lists.browsing import Browse


@dataclass(frozen=True, slots=True)
class HttpRequest:
    """Describes what to fetch. It is a POST if it has a `content_type`, and otherwise a GET."""

    url: str
    content_type: str | None = None
    body: bytes = field(default=b"", repr=False)
    referrer: str | None = field(default=None, compare=False)
    # The part of the URL after "#". It is not sent, but the scripts of a rendered page may read it.
    fragment: str = ""
    # The headers that make the request conditional, such as If-None-Match.
    conditions: Mapping[str, str] = field(default_factory=dict, compare=False)
    # The referrer policy under which a page shows an image.
    referrer_policy: str = field(default="", compare=False)

    @property
    def method(self) -> str:
        return "POST" if self.content_type else "GET"


class InterstitialKind(StrEnum):
    """Enumerates what a site may send instead of the requested page: a login page or an outage notice.

    Messages quote the values.
    """

    LOGIN = "a login page"
    OUTAGE = "a captcha, or a notice of maintenance or a ban,"


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """Holds a response as bytes and as text, with any HTTP error and signs of garbling or a login or outage page."""

    source: PageSource
    status: int
    body: bytes = field(repr=False)
    # The error to raise for a status other than 2xx.
    error: PageError | None = None
    # Decoding met errors, or the encoding is uncertain.
    may_be_garbled: bool = False
    # The body is clearly in another encoding than the one that it was decoded with.
    has_wrong_encoding: bool = False
    interstitial: InterstitialKind | None = None
    has_password_field: bool = False
    # The reason why rendering may have left some of the text out.
    render_warning: str | None = None

    @property
    def is_file(self) -> bool:
        """Return True for a download such as a PDF or an image, and False for a page or other text."""
        disposition = self.source.headers.get("content-disposition", "")
        return classify_body(self.source.media_type, disposition, self.body) is BodyType.FILE


Argument = TypeVar("Argument")
Result = TypeVar("Result")


class ListRequestKind(Enum):
    """Enumerates what a request is for, such as a login or a list page. It decides headers, encoding and size limit."""

    LOGIN = auto()
    LIST = auto()
    DETAIL = auto()
    FILE = auto()
    IMAGE = auto()
    SCRIPT = auto()  # A subrequest of a rendered page.

    @property
    def is_download(self) -> bool:
        return self in (ListRequestKind.FILE, ListRequestKind.IMAGE)


@dataclass(frozen=True, slots=True)
class PreparedRequest:
    """Holds one request with the headers and download options that its list's config gives it."""

    request: HttpRequest
    kind: ListRequestKind
    headers: Mapping[str, str] = field(repr=False)
    cookie_jar: Hashable
    encoding: str | None
    delay: float | None
    obeys_robots: bool
    # True turns off the check of TLS certificates.
    insecure: bool
    # Only the sites of these URLs may receive the user's credentials.
    credential_urls: tuple[str, ...]
    # The URL of the response that linked or redirected here, or None if the config names this site.
    source_url: str | None
    ban_markers: tuple[str, ...]
    # True if the request may be repeated later, to tell a ban of the crawler from one forbidden page.
    can_be_health_probe: bool
    # Requests with the same value go through the same proxy.
    proxy_session: Hashable | None
    # Set if the page is to be rendered. It prepares the request for a URL that the page's scripts load.
    prepare_subrequest: Callable[[str], "PreparedRequest"] | None = None
    # Acts on the rendered page, as by turning its pages.
    browse: Browse | None = None


class SandboxRunner(Protocol):
    """Runs `function(argument)` in a child process, and raises PageError past a time or memory limit."""

    async def __call__(self, function: Callable[[Argument], Result], argument: Argument, /) -> Result: ...


@dataclass(frozen=True, slots=True)
class Adapter:
    """Holds the list engine's four outside functions: to send a request, parse, pipe an item and read a document."""

    # Sends one request and follows no redirect. With no response, it raises PageError, HostBlockedError or
    # ProxyLostError.
    send: Callable[[PreparedRequest], Awaitable[HttpResponse]]
    run_in_sandbox: SandboxRunner
    # Passes a page through the item pipelines, one of which adds it to the PageBuffer. It returns False if a pipeline
    # dropped the page, and raises PageError if one failed.
    process_item: Callable[[Page], Awaitable[bool]]
    # Extracts the text of a file. It returns None if the file is no document, and raises PageError if it is unreadable.
    read_document: Callable[[DownloadedFile], Awaitable[ParsedDocument | None]]
