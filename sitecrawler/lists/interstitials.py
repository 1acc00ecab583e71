"""Spots a page that stands in the way of the one asked for: a stub that forwards, a login, a captcha."""

import re
from dataclasses import dataclass

from sitecrawler.extract.keywords import LOGIN_REQUIRED, OUTAGE_WORDS, PASSWORD_FIELD
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.extract.page_source import PageSource
from sitecrawler.extract.urls import escape_url_header
from sitecrawler.lists.messages import InterstitialKind

_MOVES = re.compile(r"refresh|location|window\.navigate", re.IGNORECASE)
# Only a small page is parsed here, so that an ordinary one is parsed once.
_LARGEST_STUB = 20_000


@dataclass(frozen=True, slots=True)
class Interstitial:
    redirect_url: str | None = None
    # Many ordinary pages have a login box too.
    has_password_field: bool = False
    obstacle: InterstitialKind | None = None


def may_be_interstitial(document: PageSource) -> bool:
    if PASSWORD_FIELD.search(document.text) or "refresh" in document.headers:
        return True
    return len(document.text) < _LARGEST_STUB and any(
        sign.search(document.text) for sign in (_MOVES, LOGIN_REQUIRED, OUTAGE_WORDS)
    )


def parse_interstitial(document: PageSource) -> Interstitial:
    """It runs in the sandbox."""
    refresh = escape_url_header(document.headers.get("refresh", "").encode("latin-1"))
    reading = parse_page(HtmlSource(document.url, document.text, document.encoding, refresh_header=refresh))
    has_password_field = bool(PASSWORD_FIELD.search(document.text))
    if not reading.is_stub:
        return Interstitial(has_password_field=has_password_field)
    # A plea may be in an alert(), but a captcha's script is on many a page that is open.
    is_login = has_password_field or LOGIN_REQUIRED.search(document.text)
    is_trouble = OUTAGE_WORDS.search(f"{reading.title} {reading.text} {reading.other_text}")
    obstacle = InterstitialKind.LOGIN if is_login else InterstitialKind.OUTAGE if is_trouble else None
    return Interstitial(next(iter(reading.links.redirects), None), has_password_field, obstacle)
