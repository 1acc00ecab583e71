"""Detects the pages that a site serves in place of the one requested: redirects, login pages and outage notices."""

import re
from dataclasses import dataclass

from sitecrawler.extract.keywords import LOGIN_REQUIRED, OUTAGE_WORDS, PASSWORD_FIELD
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.urls import escape_url_header
from sitecrawler.lists.adapter import InterstitialKind

_REDIRECT_CODE = re.compile(r"refresh|location|window\.navigate", re.IGNORECASE)
_MAX_INTERSTITIAL_LENGTH = 20_000


@dataclass(frozen=True, slots=True)
class Interstitial:
    """Holds the signs that a page is a redirect, a login page or an outage notice. The defaults mean that it is not."""

    # The target of the page's refresh or scripted redirect.
    redirect_url: str | None = None
    # This alone proves nothing, because many ordinary pages have a login box too.
    has_password_field: bool = False
    kind: InterstitialKind | None = None


def may_be_interstitial(source: PageSource) -> bool:
    """Return whether a page's raw text or headers hint at a redirect, a login page or an outage notice.

    This cheap check saves ordinary pages a second parse by `parse_interstitial`.
    """
    if PASSWORD_FIELD.search(source.text) or "refresh" in source.headers:
        return True
    return len(source.text) < _MAX_INTERSTITIAL_LENGTH and any(
        pattern.search(source.text) for pattern in (_REDIRECT_CODE, LOGIN_REQUIRED, OUTAGE_WORDS)
    )


def parse_interstitial(source: PageSource) -> Interstitial:
    """Return a page's redirect target, whether it has a password field, and whether it is a login or outage notice.

    A page with much text is checked only for the password field. This runs in the sandbox.
    """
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
