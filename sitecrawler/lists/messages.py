"""A request and its response, apart from whatever carries them."""

from dataclasses import dataclass, field
from enum import StrEnum

from sitecrawler.exceptions import PageError
from sitecrawler.extract.file_types import has_file_signature
from sitecrawler.extract.page_source import PageSource


@dataclass(frozen=True, slots=True)
class HttpRequest:
    url: str
    # With one, it is a POST.
    content_type: str | None = None
    body: bytes = field(default=b"", repr=False)
    referrer: str | None = field(default=None, compare=False)
    # It is not sent. A page's scripts may read it.
    fragment: str = ""

    @property
    def method(self) -> str:
        return "POST" if self.content_type else "GET"


class InterstitialKind(StrEnum):
    """What a site seems to have sent in place of the page."""

    LOGIN = "a login page"
    OUTAGE = "a captcha, or a notice of maintenance or a ban,"


@dataclass(frozen=True, slots=True)
class HttpResponse:
    source: PageSource
    status: int
    body: bytes = field(repr=False)
    # Set unless the status is 2xx.
    error: PageError | None = None
    may_be_garbled: bool = False
    # It is plainly in another encoding than the one that it was decoded with.
    has_wrong_encoding: bool = False
    interstitial: InterstitialKind | None = None
    has_password_field: bool = False
    # Why its scripts may have left something out.
    render_warning: str | None = None

    @property
    def is_file(self) -> bool:
        if has_file_signature(self.body) or "attachment" in self.source.headers.get("content-disposition", "").lower():
            return True
        if "/" not in (kind := self.source.media_type):
            return b"\0" in self.body[:1024]
        return not kind.endswith(("html", "/xml", "+xml", "json", "javascript", "/plain")) or kind.startswith("image/")
