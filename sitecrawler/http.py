"""Extends Scrapy's requests and responses for this project.

It defines the `meta` keys through which components communicate, functions that read responses, the exceptions that end
a request without failing it, and the translation of download errors into messages for users.
"""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Final, TypeVar, cast
from urllib.parse import parse_qsl

from scrapy import Request, exceptions
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter
from scrapy.utils.response import response_status_message
from twisted.python.failure import Failure
from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding

from sitecrawler import compat
from sitecrawler.config.origins import get_referrer
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.task import CrawlTask, Lease
from sitecrawler.credentials import has_login_header, is_credential_parameter, is_password_field
from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import DownloadedFile
from sitecrawler.extract.responses.download_names import get_download_name
from sitecrawler.extract.responses.file_types import ACCEPT_IMAGES, classify_body
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.text import CJK_RANGE, normalize_space
from sitecrawler.extract.urls import get_redirect_target, join_url
from sitecrawler.lists.browsing import Browse

# These are the project's keys in `Request.meta`, each with the value that it holds.
PARENT: Final = "sitecrawler.parent"  # The CrawlTask whose response has led to a new request.
IS_LINK: Final = "sitecrawler.is_link"  # True for a new request that the generic spider has made for a link.
IS_START: Final = "sitecrawler.is_start"  # True for a new request from the spider's `start()`.
# The Lease of a request that has a callback of its own. The middlewares that handle a crawl's pages ignore it.
CALLBACK_LEASE: Final = "sitecrawler.callback_lease"
IS_NOT_EXPORTED: Final = "sitecrawler.is_not_exported"  # True if the response's page is stored, but is in no feed.
IS_USER_REQUEST: Final = "sitecrawler.is_user_request"  # True if a user's component has sent the request itself.
# The callback and the errback that a user's code gave a request. The scheduler puts its own in their place.
CALLBACK: Final = "sitecrawler.callback"
ERRBACK: Final = "sitecrawler.errback"
LEASE: Final = "sitecrawler.lease"  # The Lease of a crawl's request for a page or an image.
SOURCE_URL: Final = "sitecrawler.source_url"  # The URL of the response that linked or redirected to this one.
OBEYS_ROBOTS: Final = "sitecrawler.obeys_robots"  # True if robots.txt applies to the request.
DELAY: Final = "sitecrawler.delay"  # The seconds between requests that a list's config asks for.
NOT_BEFORE: Final = "sitecrawler.not_before"  # The time.monotonic() until which the scheduler holds the request back.
# True for an image, and for a script or data that a rendered page loads.
IS_SUBRESOURCE: Final = "sitecrawler.is_subresource"
IMAGE_REDIRECTS: Final = "sitecrawler.image_redirects"  # The number of redirects that an image request has followed.
NEEDS_FULL_RESPONSE: Final = "sitecrawler.needs_full_response"  # True if a 304 is not enough.
# The texts that identify a block page. The crawl's config is the default.
BAN_MARKERS: Final = "sitecrawler.ban_markers"
INSECURE: Final = "sitecrawler.insecure"  # True to skip the certificate check. The crawl's config is the default.
# URLs whose sites may get credentials. The start URLs are the default.
CREDENTIAL_URLS: Final = "sitecrawler.credential_urls"
PROXY_SESSION: Final = "sitecrawler.proxy_session"  # A key shared by requests that must all use one proxy.
IS_PROBE_TARGET: Final = "sitecrawler.is_probe_target"  # True if the request is safe to repeat as a health probe.
IS_PROBE: Final = "sitecrawler.is_probe"  # True if the request is a health probe.
IS_LOGIN: Final = "sitecrawler.is_login"  # True if the request is a step of a crawl's login.
IS_SESSION_CHECK: Final = "sitecrawler.is_session_check"  # True for a probe of whether a crawl is still logged in.
OWN_SIGN: Final = "sitecrawler.own_sign"  # The LoginSign that a page has given even after a new login.
IGNORES_PAUSE: Final = "sitecrawler.ignores_pause"  # True if the request is sent even while its site is paused.
SENT_AT: Final = "sitecrawler.sent_at"  # The time.monotonic() at which the throttle let the request go.
# The seconds between requests to its site that the throttle applied.
EFFECTIVE_DELAY: Final = "sitecrawler.effective_delay"
PROXY: Final = "sitecrawler.proxy"  # The proxy that the request was given from the pool.
RENDER_OPTIONS: Final = "sitecrawler.render_options"  # RenderOptions that ask for rendering. A crawl's pages need none.
RENDER_RESULT: Final = "sitecrawler.render_result"  # The RenderResult of a page that was rendered.

PERMANENT_REDIRECT_STATUSES = (301, 308)

_JSON_MEMBER = re.compile(r'"([^"]{1,100})"\s*:\s*"([^"]*)"')
_CJK_CHARACTER = re.compile(f"[{CJK_RANGE}]")
_PRIVATE_USE_CHARACTER = re.compile("[\ue000-\uf8ff]")

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class RenderOptions:
    """Holds how to render a page: the builder of its scripts' requests, its encoding, and its URL's fragment."""

    # Builds the request for a URL that the scripts load, with the headers and cookies that they may use there.
    build_request: Callable[[str], Request]
    encoding: str | None
    fragment: str = ""
    # Acts on the page once its scripts are idle.
    browse: Browse | None = None


@dataclass(frozen=True, slots=True)
class RenderResult:
    """Holds the state of a page after its scripts have run in the browser."""

    html: str
    redirect_url: str | None  # The URL that the scripts tried to navigate to.
    cookies: list[str]  # The cookies that the scripts set, as Set-Cookie headers.
    warning: str | None  # The reason why `html` may be incomplete.


class EncodingFault(Enum):
    """Enumerates the signs that a page was decoded with the wrong encoding, the surest first."""

    # It is clearly Chinese in UTF-8, or Big5 read as GBK. GBK accepts nearly any bytes, so decoding hardly fails.
    WRONG = auto()
    # Decoding has put replacement characters (U+FFFD) into its text.
    UNDECODABLE = auto()
    # It declares two encodings or none. A wrong one-byte encoding garbles text without any error.
    UNCERTAIN = auto()


class RequestSkipped(exceptions.IgnoreRequest):
    """Raised when a URL is left out on purpose, for example because robots.txt disallows it."""

    def __init__(self, reason: SkipReason) -> None:
        super().__init__(reason.value)
        self.reason = reason


class RequestPostponed(exceptions.IgnoreRequest):
    """Raised when a request must be sent again after `seconds`.

    The request waits outside the downloader, so that it does not occupy a slot that another site could use.
    """

    def __init__(self, seconds: float) -> None:
        super().__init__(f"postponed for {seconds:.1f} s")
        self.seconds = seconds


class RequestInterrupted(exceptions.IgnoreRequest):
    """Raised when the run stops before a request has finished. The request stays pending for the next run."""


async def retry_while_postponed(send: Callable[[], Awaitable[_T]]) -> _T:
    """Return the result of `send()`, waiting and calling it again whenever it raises RequestPostponed."""
    while True:
        try:
            return await send()
        except RequestPostponed as postponed:
            await asyncio.sleep(postponed.seconds)


def build_meta(lease: Lease) -> dict[str, object]:
    """Return the `meta` of a crawl's request, which carries `lease`, this worker's claim on a URL in the queue."""
    task = lease.task
    return {
        LEASE: lease,
        "depth": max(task.depth, 0),
        OBEYS_ROBOTS: True,
        SOURCE_URL: task.source_url,
        IS_SUBRESOURCE: task.is_image,
        IS_PROBE_TARGET: not task.is_image,
        # The URL is already escaped as a browser would escape it, and Scrapy's escaping differs.
        "verbatim_url": True,
    }


def build_headers(task: CrawlTask, redirected_to: str | None = None) -> dict[str, str]:
    """Return a crawl task's Referer header, if a page linked to it, and its Accept header, if it is an image.

    With `redirected_to`, the Referer is the one that may be sent to that URL.
    """
    headers = {"Referer": get_referrer(task.referrer, redirected_to or task.url)} if task.referrer else {}
    if task.is_image:
        headers["Accept"] = ACCEPT_IMAGES
    return headers


def get_lease(request: Request | None) -> Lease:
    """Return a crawl request's lease: the claim on its URL in the queue, on which its outcome is recorded."""
    assert request is not None
    return cast(Lease, request.meta[LEASE])


def find_lease(request: Request) -> Lease | None:
    """Return the lease of any request that our scheduler has handed out, or None for any other request."""
    return cast(Lease | None, request.meta.get(LEASE) or request.meta.get(CALLBACK_LEASE))


def get_user_meta(request: Request) -> dict[str, Any]:
    """Return a copy of a request's `meta` without the project's keys."""
    return {key: value for key, value in request.meta.items() if not str(key).startswith("sitecrawler.")}


def has_credentials(request: Request) -> bool:
    """Return True if a request has cookies, or a password or a token in its headers, `meta` or body."""
    if request.cookies or has_login_header(name.decode("latin-1") for name in request.headers):
        return True
    if "http_pass" in request.meta or "@" in str(request.meta.get("proxy")):
        return True
    body = request.body.decode(errors="replace")
    fields = _JSON_MEMBER.findall(body) if body.startswith(("{", "[")) else parse_qsl(body, errors="replace")
    return any(is_password_field(name) or is_credential_parameter(name, value) for name, value in fields)


async def iterate_output(output: Any) -> AsyncIterator[Any]:
    """Yield the items and requests of a callback or an errback, in any of the forms that Scrapy accepts."""
    if isinstance(output, Failure):
        return
    if not isinstance(output, AsyncIterator):
        output = as_async_generator(arg_to_iter(await output if inspect.isawaitable(output) else output))
    async for part in output:
        yield part


def get_inherited_meta(request: Request) -> dict[str, object]:
    """Return the INSECURE and CREDENTIAL_URLS `meta` of `request`, for one made on its behalf, as for robots.txt."""
    return {key: request.meta[key] for key in (INSECURE, CREDENTIAL_URLS) if key in request.meta}


def get_robots_url(request: Request) -> str:
    """Return the URL of the robots.txt that applies to `request`."""
    url = join_url(request.url, "/robots.txt")
    assert url is not None
    return url


def copy_for_resend(request: Request) -> Request:
    """Return a copy of `request` to send again, without using up one of its retries."""
    return request.replace(dont_filter=True)


def is_internal_request(request: Request) -> bool:
    """Return True if the request has NO_CALLBACK, as one that a component makes for itself, such as for robots.txt."""
    return request.callback is NO_CALLBACK


def is_subresource_request(request: Request) -> bool:
    return bool(request.meta.get(IS_SUBRESOURCE))


def get_header(message: Request | Response, name: str) -> str:
    """Return a header as text, or "" if it is missing."""
    return (message.headers.get(name) or b"").decode("latin-1")


def get_headers(response: Response) -> dict[str, str]:
    """Return all headers as text, by their names in lower case. The values of a repeated one are joined by commas."""
    return {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in response.headers.items()
    }


def may_be_page(response: Response) -> bool:
    """Return True for a 2xx response that its headers and its first bytes do not show to be anything but HTML."""
    content_type, disposition = get_header(response, "Content-Type"), get_header(response, "Content-Disposition")
    return 200 <= response.status < 300 and classify_body(content_type, disposition, response.body).may_be_html


def get_robots_headers(response: Response) -> tuple[str, ...]:
    """Return the values of all the X-Robots-Tag headers of a response."""
    return tuple(value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag"))


def response_to_file(response: Response, encoding: str | None = None) -> DownloadedFile:
    """Wrap a response's body as a file for the document parsers. `encoding` is the one in the user's config."""
    name = get_download_name(
        PageSource(response.url, "", headers={"content-disposition": get_header(response, "Content-Disposition")})
    )
    return DownloadedFile(response.url, name, get_header(response, "Content-Type"), response.body, encoding)


def get_valid_redirect_target(response: Response) -> str | None:
    """Return the URL to which a response redirects, or None if it is no redirect or its target is invalid."""
    try:
        return get_redirect_target(response.url, response.status, response.headers.get("Location"))
    except PageError:  # The component that follows the redirect reports the bad target.
        return None


def find_encoding_fault(response: HtmlResponse, configured: str | None) -> EncodingFault | None:
    """Return the surest sign that a page's text is garbled, or None. `configured` is the encoding in the user's config.

    Scrapy decodes the page, and nothing here tries another encoding. This only keeps garbled text from passing unseen.
    """
    text, body = response.text, response.body
    is_legacy = not (response.encoding.startswith("utf") or body.isascii())
    if is_legacy and _is_misread_chinese(text, body):
        return EncodingFault.WRONG
    # A page about Unicode may hold replacement characters on purpose.
    if "\ufffd" in text and text.count("\ufffd") > body.count("\ufffd".encode()):
        return EncodingFault.UNDECODABLE
    if is_legacy and not configured and not response.encoding.startswith("gb"):
        declared = {http_content_type_encoding(get_header(response, "Content-Type")), html_body_declared_encoding(body)}
        if len(declared - {None}) != 1:
            return EncodingFault.UNCERTAIN
    return None


def _is_misread_chinese(text: str, body: bytes) -> bool:
    """Return True if `text`, decoded from `body` with a legacy encoding, should have been read as UTF-8 or Big5."""
    try:
        # Text in another encoding is never valid UTF-8 for more than a few characters.
        return len(_CJK_CHARACTER.findall(body.decode())) >= 4
    except UnicodeDecodeError:
        # Big5 that is decoded as GBK yields many characters of the private use area.
        private_use = len(_PRIVATE_USE_CHARACTER.findall(text))
        return private_use >= 4 and private_use * 10 >= len(_CJK_CHARACTER.findall(text))


def http_error(status: int) -> PageError:
    """Return the PageError for an HTTP status. It is transient for 408, 429 and any 5xx."""
    return PageError(f"HTTP {response_status_message(status)}", status, transient=status >= 500 or status in (408, 429))


def to_page_error(error: BaseException, settings: BaseSettings, limit_factor: int = 1) -> PageError:
    """Translate a download's exception into a PageError with a message for the user.

    `limit_factor` is the multiple of DOWNLOAD_MAXSIZE and DOWNLOAD_TIMEOUT that the request was allowed.
    """
    match error:
        case PageError():
            return error
        case HttpError():
            return http_error(error.response.status)
        case RequestSkipped(reason=SkipReason.NOT_A_PAGE):
            return PageError("not an HTML page")
        case exceptions.IgnoreRequest() if "DOWNLOAD_MAXSIZE" not in str(error):
            return PageError(str(error) or "ignored")
        case exceptions.IgnoreRequest() | exceptions.DownloadCancelledError():
            max_size = settings.getint("DOWNLOAD_MAXSIZE") * limit_factor
            return PageError(f"larger than {max_size:,} bytes (DOWNLOAD_MAXSIZE)")
        case exceptions.DownloadTimeoutError():
            reason = f"timed out after {settings.getfloat('DOWNLOAD_TIMEOUT') * limit_factor:g} s (DOWNLOAD_TIMEOUT)"
        case exceptions.DownloadConnectionRefusedError():
            reason = "connection refused"
        case exceptions.CannotResolveHostError():
            reason = "the host name does not resolve"
        case exceptions.ResponseDataLossError():
            reason = "the response was cut short"
        case exceptions.DownloadFailedError():
            causes = compat.get_underlying_failures(error)
            reason = f"the connection failed: {causes[0].getErrorMessage() if causes else error}"
        case _ if refusal := compat.parse_tunnel_error(error):
            proxy, status = refusal
            reason = f"the proxy {proxy} answered {http_error(status)}"
        case _:
            reason = f"{type(error).__name__}: {error}"
    return PageError(normalize_space(reason)[:300], transient=True)
