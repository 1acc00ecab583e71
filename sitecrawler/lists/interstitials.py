"""Detects interstitials: redirect stubs, login pages and outage notices that are served in place of a page."""

import re
from dataclasses import dataclass

from sitecrawler.extract.keywords import LOGIN_REQUIRED, OUTAGE_WORDS, PASSWORD_FIELD
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.urls import escape_url_header
from sitecrawler.lists.messages import InterstitialKind

_REDIRECT_CODE = re.compile(r"refresh|location|window\.navigate", re.IGNORECASE)
_MAX_STUB_LENGTH = 20_000


@dataclass(frozen=True, slots=True)
class Interstitial:
    """Holds the signs that a page is an interstitial. The defaults describe an ordinary page."""

    # The target of the page's refresh or scripted redirect.
    redirect_url: str | None = None
    # This alone proves nothing, because many ordinary pages have a login box too.
    has_password_field: bool = False
    obstacle: InterstitialKind | None = None


def may_be_interstitial(source: PageSource) -> bool:
    """Return whether a page needs `parse_interstitial`. This cheap check saves ordinary pages a second parse."""
    if PASSWORD_FIELD.search(source.text) or "refresh" in source.headers:
        return True
    return len(source.text) < _MAX_STUB_LENGTH and any(
        pattern.search(source.text) for pattern in (_REDIRECT_CODE, LOGIN_REQUIRED, OUTAGE_WORDS)
    )


def parse_interstitial(source: PageSource) -> Interstitial:
    """Parse a page and return what kind of interstitial it is, if any. This runs in the sandbox."""
    refresh = escape_url_header(source.headers.get("refresh", "").encode("latin-1"))
    parsed = parse_page(HtmlSource(source.url, source.text, source.encoding, refresh_header=refresh))
    has_password_field = bool(PASSWORD_FIELD.search(source.text))
    if not parsed.is_stub:
        return Interstitial(has_password_field=has_password_field)
    kind = None
    # A request to log in may be in an alert(), so the markup is searched for it. Outage words count only in the
    # visible text, because many accessible pages load a captcha's script.
    if has_password_field or LOGIN_REQUIRED.search(source.text):
        kind = InterstitialKind.LOGIN
    elif OUTAGE_WORDS.search(f"{parsed.title} {parsed.text} {parsed.other_text}"):
        kind = InterstitialKind.OUTAGE
    return Interstitial(next(iter(parsed.links.redirects), None), has_password_field, kind)
