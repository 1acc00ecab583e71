"""Defines what the list engine needs from outside: downloads, sandboxed parsing and the item pipelines.

`spiders/list_adapter.py` provides these through Scrapy. The tests provide them without it.
"""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol, TypeVar

from sitecrawler.extract.documents.files import DownloadedFile, ParsedDocument
from sitecrawler.items import Page
from sitecrawler.lists.messages import HttpRequest, HttpResponse

Argument = TypeVar("Argument")
Result = TypeVar("Result")


class RequestKind(Enum):
    """Tells what a request is for, which decides its headers, encoding and size limit."""

    LOGIN = auto()
    LIST = auto()
    DETAIL = auto()
    FILE = auto()
    IMAGE = auto()
    SCRIPT = auto()  # A subrequest of a rendered page.

    @property
    def is_download(self) -> bool:
        return self in (RequestKind.FILE, RequestKind.IMAGE)


@dataclass(frozen=True, slots=True)
class PreparedRequest:
    """Holds one request with the headers and download options that its list's config gives it."""

    request: HttpRequest
    kind: RequestKind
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


class SandboxRunner(Protocol):
    """Returns `function(argument)`, computed under time and memory limits. Raises PageError beyond them."""

    async def __call__(self, function: Callable[[Argument], Result], argument: Argument, /) -> Result: ...


@dataclass(frozen=True, slots=True)
class Adapter:
    """Bundles the four functions through which the list engine uses the network, the sandboxes and the pipelines."""

    # Sends one request and follows no redirect. With no response, it raises PageError, HostBlockedError or
    # ProxyLostError.
    send: Callable[[PreparedRequest], Awaitable[HttpResponse]]
    run_in_sandbox: SandboxRunner
    # Passes a page through the item pipelines, one of which adds it to the PageBuffer. It returns False if a pipeline
    # dropped the page, and raises PageError if one failed.
    process_item: Callable[[Page], Awaitable[bool]]
    # Extracts the text of a file. It returns None if the file is no document, and raises PageError if it is unreadable.
    read_document: Callable[[DownloadedFile], Awaitable[ParsedDocument | None]]
