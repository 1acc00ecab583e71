"""Defines the HTTP request and response of the list engine, which do not depend on Scrapy."""

from dataclasses import dataclass, field
from enum import StrEnum

from sitecrawler.exceptions import PageError
from sitecrawler.extract.file_types import BodyType, classify_body
from sitecrawler.extract.page_source import PageSource


@dataclass(frozen=True, slots=True)
class HttpRequest:
    """Describes what to fetch. It is a POST if it has a `content_type`, and otherwise a GET."""

    url: str
    content_type: str | None = None
    body: bytes = field(default=b"", repr=False)
    referrer: str | None = field(default=None, compare=False)
    # The part of the URL after "#". It is not sent, but the scripts of a rendered page may read it.
    fragment: str = ""

    @property
    def method(self) -> str:
        return "POST" if self.content_type else "GET"


class InterstitialKind(StrEnum):
    """Names the kind of page that a site seems to have sent instead of the requested one. Messages quote the values."""

    LOGIN = "a login page"
    OUTAGE = "a captcha, or a notice of maintenance or a ban,"


@dataclass(frozen=True, slots=True)
class HttpResponse:
    """Holds a response as bytes and as decoded text, with what is known about its problems."""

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
