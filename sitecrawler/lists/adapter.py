"""All that a collector needs from outside. The spiders provide it through Scrapy."""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol, TypeVar

from sitecrawler.extract.documents.files import DownloadedFile, ParsedDocument
from sitecrawler.items import Page
from sitecrawler.lists.messages import HttpRequest, HttpResponse

Argument = TypeVar("Argument")
Result = TypeVar("Result")
# Gives None for a file that is no document. Raises PageError.
Read = Callable[[DownloadedFile], Awaitable[ParsedDocument | None]]


class RequestKind(Enum):
    LOGIN = auto()
    LIST = auto()
    DETAIL = auto()
    FILE = auto()
    IMAGE = auto()
    # What a rendered page asks for.
    SCRIPT = auto()


@dataclass(frozen=True, slots=True)
class PreparedRequest:
    """One request. Its transport follows no redirect."""

    request: HttpRequest
    kind: RequestKind
    headers: Mapping[str, str] = field(repr=False)
    cookie_jar: Hashable
    encoding: str | None
    delay: float | None
    obeys_robots: bool
    # Whether it does without the check of certificates.
    insecure: bool
    # The addresses whose sites may get the user's credentials with it.
    own_addresses: tuple[str, ...]
    # The URL whose response named this one. None if the config did.
    source_url: str | None
    ban_markers: tuple[str, ...]
    # Whether it may be made again, to tell a ban from a page that is closed.
    can_be_health_probe: bool
    # The errands of one session go through one proxy.
    proxy_session: Hashable | None
    # If its page is to be rendered: the errand for a URL that the page's scripts ask for.
    prepare_subrequest: Callable[[str], "PreparedRequest"] | None = None


class Parse(Protocol):
    async def __call__(self, function: Callable[[Argument], Result], argument: Argument, /) -> Result:
        """`function(argument)`, within limits. Raises PageError."""


@dataclass(frozen=True, slots=True)
class Adapter:
    # Raises PageError if there is no response, ShutOutError or ProxyLostError.
    send: Callable[[PreparedRequest], Awaitable[HttpResponse]]
    run_in_sandbox: Parse
    # Takes a page through the pipelines, and so to the Shelf. False if one dropped it. Raises PageError.
    process_item: Callable[[Page], Awaitable[bool]]
    read_document: Read
