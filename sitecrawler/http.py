"""What a request carries from one component to the next."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Final, TypeVar, cast

from scrapy import Request, exceptions
from scrapy.core.downloader.handlers.http11 import TunnelError
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK
from scrapy.settings import BaseSettings
from scrapy.utils.response import response_status_message
from twisted.python.failure import Failure
from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding

from sitecrawler.config.origins import get_referrer
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import CrawlTask, Lease
from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import DownloadedFile
from sitecrawler.extract.file_types import ACCEPT_IMAGES
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.text import normalize_space
from sitecrawler.lists.file_names import get_download_name

# All the keys of ours in a request's meta. In a crawl, a link has a Task and a fetch a Lease.
TASK: Final = "task"
LEASE: Final = "lease"
OBEYS_ROBOTS: Final = "obeys_robots"
DELAY: Final = "delay"
# The URL whose response named this one.
SOURCE_URL: Final = "led_by"
# By time.monotonic(). Until then the scheduler keeps it, where it takes no other host's place.
NOT_BEFORE: Final = "not_before"
IS_IMAGE: Final = "is_image"
IMAGE_REDIRECTS: Final = "image_redirects"
# A 304 will not do.
NEEDS_FULL_RESPONSE: Final = "wants_it_whole"
BAN_MARKERS: Final = "ban_markers"
# Whether its list does without certificate checks, and the addresses whose sites get the user's credentials.
# In a crawl, both default to the crawl's config.
INSECURE: Final = "insecure"
CREDENTIAL_URLS: Final = "own_addresses"
# The requests of one session keep to one proxy.
PROXY_SESSION: Final = "session"
# It may be made again, to learn whether its site still answers. The request that does so is a probe.
IS_PROBE_TARGET: Final = "is_witness"
IS_PROBE: Final = "is_probe"
IGNORES_PAUSE: Final = "ignores_pause"
# Noted as a request leaves: when, the least time since its site's last one, and through which proxy.
SENT_AT: Final = "sent_at"
EFFECTIVE_DELAY: Final = "gap"
PROXY: Final = "pooled_proxy"
# A RenderOrder, which a crawl's requests need not have, and the Rendering that comes of it.
RENDER_OPTIONS: Final = "render"
RENDER_RESULT: Final = "rendering"


@dataclass(frozen=True, slots=True)
class RenderOptions:
    # With the headers and cookies that the page's scripts may use at a URL.
    build_request: Callable[[str], Request]
    encoding: str | None
    fragment: str = ""


@dataclass(frozen=True, slots=True)
class RenderResult:
    html: str
    # Where its scripts went on to, and the cookies that they set.
    redirect_url: str | None
    cookies: list[str]
    # Why something may be missing from it.
    warning: str | None


def is_internal_request(request: Request) -> bool:
    """Whether a middleware has made it for its own ends, as it does for a robots.txt."""
    return request.callback is NO_CALLBACK


def get_lease(request: Request | None) -> Lease:
    assert request is not None
    return cast(Lease, request.meta[LEASE])


def build_meta(lease: Lease) -> dict[str, object]:
    task = lease.task
    return {
        LEASE: lease,
        OBEYS_ROBOTS: True,
        SOURCE_URL: task.source_url,
        IS_IMAGE: task.is_image,
        IS_PROBE_TARGET: not task.is_image,
        # Our URLs are already what a browser would send, which Scrapy's escaping is not.
        "verbatim_url": True,
    }


def build_headers(task: CrawlTask, redirected_to: str | None = None) -> dict[str, str]:
    headers = {"Referer": get_referrer(task.referrer, redirected_to or task.url)} if task.referrer else {}
    if task.is_image:
        headers["Accept"] = ACCEPT_IMAGES
    return headers


def get_inherited_meta(request: Request) -> dict[str, object]:
    """Return the meta that a request inherits when it is made on behalf of `request`, as for its robots.txt."""
    return {key: request.meta[key] for key in (INSECURE, CREDENTIAL_URLS) if key in request.meta}


def copy_for_resend(request: Request) -> Request:
    """It counts as none of the request's retries."""
    return request.replace(dont_filter=True)


def is_image_request(request: Request) -> bool:
    return bool(request.meta.get(IS_IMAGE))


# MERGED responses: What a response of Scrapy's says of itself: its headers, the file that it is, and whether it was
# decoded wrongly.


_CHINESE = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")


def get_header(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def get_robots_headers(response: Response) -> tuple[str, ...]:
    return tuple(value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag"))


def response_to_file(response: Response, encoding: str | None = None) -> DownloadedFile:
    name = get_download_name(
        PageSource(response.url, "", headers={"content-disposition": get_header(response, "Content-Disposition")})
    )
    return DownloadedFile(response.url, name, get_header(response, "Content-Type"), response.body, encoding)


def has_decoding_errors(response: HtmlResponse) -> bool:
    # A page about Unicode may hold the replacement character on purpose.
    return "\ufffd" in response.text and response.text.count("\ufffd") > response.body.count("\ufffd".encode())


def has_wrong_encoding(response: HtmlResponse) -> bool:
    """Return whether the page is plainly in another encoding than the one that it was decoded with.

    GBK reads nearly any bytes, so UTF-8 or Big5 that is taken for it has few replacement characters to show for it.
    """
    if response.encoding.startswith("utf") or response.body.isascii():
        return False
    try:
        # Text in no other encoding passes for more than a few characters of UTF-8.
        return len(_CHINESE.findall(response.body.decode())) >= 4
    except UnicodeDecodeError:
        private = len(_PRIVATE_USE.findall(response.text))
        return private >= 4 and private * 10 >= len(_CHINESE.findall(response.text))


def is_encoding_uncertain(response: HtmlResponse) -> bool:
    """Whether the text may be garbled with no replacement character to show it, as in any one-byte encoding."""
    if response.encoding.startswith(("utf", "gb")) or response.body.isascii():
        return False
    header = get_header(response, "Content-Type")
    return len({http_content_type_encoding(header), html_body_declared_encoding(response.body)} - {None}) != 1


# MERGED unanswered: The ways in which a request ends with no response, and yet has not failed.


Result = TypeVar("Result")


class RequestSkipped(IgnoreRequest):
    """The URL is left out on purpose."""

    def __init__(self, refusal: SkipReason) -> None:
        super().__init__(refusal.value)
        self.reason = refusal


class RequestPostponed(IgnoreRequest):
    """The request is to be made again later. Meanwhile it must hold no place that another site could use."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"not for {seconds:.1f} s")
        self.seconds = seconds


class RequestInterrupted(IgnoreRequest):
    """The request was given up unfinished, and is still owed."""


async def retry_while_postponed(work: Callable[[], Awaitable[Result]]) -> Result:
    while True:
        try:
            return await work()
        except RequestPostponed as pause:
            await asyncio.sleep(pause.seconds)


# MERGED middlewares.reasons: Says in a user's words why a URL failed.


def http_error(status: int) -> PageError:
    return PageError(f"HTTP {response_status_message(status)}", status, transient=status >= 500 or status in (408, 429))


def to_page_error(error: BaseException, settings: BaseSettings, limit_factor: int = 1) -> PageError:
    """`allowance` is how many times the limits of size and time the request had."""
    match error:
        case PageError():
            return error
        case RequestSkipped(reason=SkipReason.NOT_A_PAGE):
            return PageError("not an HTML page")
        case exceptions.DownloadCancelledError():
            return _too_large(settings, limit_factor)
        case exceptions.IgnoreRequest():
            return (
                _too_large(settings, limit_factor)
                if "DOWNLOAD_MAXSIZE" in str(error)
                else PageError(str(error) or "ignored")
            )
        case exceptions.DownloadTimeoutError():
            reason = f"timed out after {settings.getfloat('DOWNLOAD_TIMEOUT') * limit_factor:g} s (DOWNLOAD_TIMEOUT)"
        case exceptions.DownloadConnectionRefusedError():
            reason = "connection refused"
        case exceptions.CannotResolveHostError():
            reason = "the host name does not resolve"
        case exceptions.ResponseDataLossError():
            reason = "the response was cut short"
        case exceptions.DownloadFailedError():
            reason = f"the connection failed: {_first_cause(error)}"
        case TunnelError() if answer := re.search(r"proxy (\S+) \[\{'status': (\d+)", str(error)):
            reason = f"the proxy {answer[1]} answered {http_error(int(answer[2]))}"
        case _:
            reason = f"{type(error).__name__}: {error}"
    return PageError(normalize_space(reason)[:300], transient=True)


def _too_large(settings: BaseSettings, allowance: int) -> PageError:
    return PageError(f"larger than {settings.getint('DOWNLOAD_MAXSIZE') * allowance:,} bytes (DOWNLOAD_MAXSIZE)")


def _first_cause(error: BaseException) -> str:
    causes: list[Failure] = getattr(error.__cause__, "reasons", [])
    return causes[0].getErrorMessage() if causes else str(error)
