"""Holds the rules that find suspect responses: those that may be an error, login or block page, not the real page.

A suspect is neither stored nor dropped. It waits until the end of the crawl, when `review.py` judges all together.
"""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self
from urllib.parse import unquote

from sitecrawler.extract.boilerplate import find_longest_line
from sitecrawler.extract.headlines.title_parts import iter_spans
from sitecrawler.extract.keywords import LOGIN_FORM_WORDS, LOGIN_URL_HINT, PASSWORD_FIELD
from sitecrawler.extract.page import ParsedPage
from sitecrawler.extract.responses.soft_errors import (
    SoftError,
    detect_soft_error,
    find_numbers,
    fingerprint_text,
    is_message_sized,
    remove_numbers,
    remove_own_url,
    remove_request_ids,
)
from sitecrawler.extract.text import MIN_EDIT_OVERLAP, measure_overlap, quote_excerpt
from sitecrawler.extract.urls import get_site, strip_origin
from sitecrawler.items import Page

# A page of at least the minimum length has "collapsed" if less than this share of its length is left.
_COLLAPSE_RATIO = 1 / 3
_MIN_COLLAPSIBLE_LENGTH = 50
# An error inside the site's own template is a sentence or two. Real pages of a few paragraphs skip the check.
_MAX_ERROR_LENGTH = 300
_MIN_NEW_INDEX_LINKS = 5
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?月\d\d?日")
_TEXT_FIELD = re.compile(r"""<input\b(?![^<>]*type\s*=\s*["']?(?:hidden|submit|button|image))""", re.IGNORECASE)
_INTERACTIVE_TAG = re.compile(r"<(?:form|input|script|iframe)\b", re.IGNORECASE)


class SuspectKind(StrEnum):
    """Enumerates what a suspect response (a possible error or block page) would do to the store if accepted."""

    NEW = "new"  # Add a page that may be an error page.
    DEFERRED = "deferred"  # Add a page that looks fine, while other pages of its site are suspect.
    REPLACED = "replaced"  # Overwrite a page with a different text.
    GARBLED = "garbled"  # Store a text that was decoded wrongly.
    GONE = "gone"  # Remove a page, after a 404 or 410.
    NOINDEX = "noindex"  # Remove a page, after a noindex directive.
    MOVED = "moved"  # Remove a page, after a permanent redirect.
    DIVERTED = "diverted"  # Leave a page out of date, after a temporary redirect.
    REFUSED = "refused"  # Leave a page out of date, after an error such as 403.


REMOVAL_KINDS = (SuspectKind.GONE, SuspectKind.NOINDEX, SuspectKind.MOVED)
# These kinds bring no page to store.
ABSENCE_KINDS = (*REMOVAL_KINDS, SuspectKind.DIVERTED, SuspectKind.REFUSED)


@dataclass(frozen=True, slots=True)
class Suspect:
    """Records the evidence that one response is an error, login or block page. The field names are stored in JSON."""

    url: str
    # If a stored page would be affected, this is that page's site.
    site: str
    kind: SuspectKind
    # This describes the response, and follows the word "gave" in messages.
    description: str
    soft_error: SoftError | None = None
    # The response alone is evidence enough, so it is held back whatever the other pages gave.
    is_conclusive: bool = False
    # The response is a start page with nothing left of its stored title, text or links.
    is_unrecognized_start: bool = False
    # The response is a new page, and is suspect only because the start page is unrecognized.
    is_under_unrecognized_start: bool = False
    # No link leads to the page any more.
    is_unlinked: bool = False
    has_collapsed: bool = False
    has_new_title: bool = False
    # These hash the response's text and the stored page's, to find different pages that now have one text.
    fingerprint: str = ""
    old_fingerprint: str = ""
    # This hashes the text without its numbers, to match a new page with responses that are held back.
    wording: str = ""
    # This hashes the longest line, to recognize a page at another URL.
    longest_line: str = ""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        soft_error = SoftError(stored["soft_error"]) if stored["soft_error"] else None
        return replace(cls(**stored), kind=SuspectKind(stored["kind"]), soft_error=soft_error)

    @property
    def is_redirect(self) -> bool:
        return self.kind in (SuspectKind.MOVED, SuspectKind.DIVERTED)


@dataclass(frozen=True, slots=True)
class FetchedPage:
    """Holds a response to check for signs of an error page: the parsed page, and its HTML ("" for a document)."""

    url: str
    parsed: ParsedPage
    html: str
    is_start: bool
    is_garbled: bool = False

    @property
    def is_html(self) -> bool:
        return self.parsed.content_type is None

    @property
    def is_dead_end(self) -> bool:
        """Return whether the page neither redirects nor links to its own site."""
        links = self.parsed.links
        return not links.redirects and get_site(self.url) not in map(get_site, links.hrefs)

    @property
    def is_blank(self) -> bool:
        """Return whether the page has no main text, no redirect and no image."""
        parsed = self.parsed
        return not (parsed.text or parsed.links.redirects or (parsed.images and parsed.images.urls))

    @property
    def wording(self) -> str:
        """Return a hash of the main text without numbers and the page's own URL, in which error pages often differ."""
        return fingerprint_text(remove_numbers(remove_own_url(self.parsed.text, self.url), keep=()))


def is_replaced(old: Page, new: ParsedPage) -> bool:
    """Return whether `new` may be a different page than the stored `old`, and not an edit or a redesign of it.

    It may if it shows less than half of the old text. If it is as short as an error message and has a new title or
    heading, any loss of text is enough.
    """
    if old.text == new.text:
        return False
    visible = _get_visible_text(new)
    overlap = measure_overlap(old.text, visible)
    if overlap < MIN_EDIT_OVERLAP:
        return True
    # Most of a short page may be menus or a disclaimer that an error page has too, so its heading decides.
    has_new_heading = _has_new_title(old, new) or old.text.partition("\n")[0] not in visible
    return is_message_sized(new.text) and has_new_heading and overlap < 1


def is_updated_index(old: Page, new: ParsedPage) -> bool:
    """Return whether `new` is the same front page or index as `old`, but lists other articles.

    It must keep the title and a third of the length, and have at least five new links to its own site. No error page
    links to many new pages. Such a response needs no review, so a crawl that stops early stores it too.
    """
    if _has_new_title(old, new) or old.references is None or len(new.text) < len(old.text) * _COLLAPSE_RATIO:
        return False
    new_links = set(new.references).intersection(new.links.hrefs).difference(old.references)
    return sum(get_site(url) == old.site for url in new_links) >= _MIN_NEW_INDEX_LINKS


def inspect_replacement(page: FetchedPage, old: Page, *, site_title: str | None) -> Suspect:
    """Return the evidence, however weak, that `page` is an error page and should not replace the stored page `old`.

    `site_title` is the start page's title. Many old sites give it to every page, so keeping that title proves nothing.
    """
    new = page.parsed
    old_text = f"{old.title}\n{old.text}"
    visible = _get_visible_text(new)
    overlap = min(measure_overlap(old.text, visible), measure_overlap(find_longest_line(old.text), visible))
    has_lost_text = overlap < MIN_EDIT_OVERLAP
    has_collapsed = len(new.text) < len(old.text) * _COLLAPSE_RATIO and len(old.text) >= _MIN_COLLAPSIBLE_LENGTH
    has_new_title = _has_new_title(old, new)
    keeps_own_title = bool(old.title) and not (has_new_title or page.is_start or old.title == site_title)

    # A login form or an error may lie outside the main text. But beside a real text, that may be just a new footer.
    examined = visible if has_lost_text and len(new.text) < _MAX_ERROR_LENGTH else f"{new.title}\n{new.text}"
    old_lines = {old.title, *old.text.split("\n"), *old.other_text.split("\n")}
    added = "\n".join(line for line in dict.fromkeys(examined.split("\n")) if line and line not in old_lines)
    soft_error = _detect_error(added, page.html)
    if soft_error and soft_error is detect_soft_error(old_text) and not (has_collapsed or has_new_title):
        soft_error = None  # The stored page used such words too, so they are its subject.
    is_error = soft_error is not None and (has_collapsed or not keeps_own_title)
    is_empty = page.is_blank and not added
    has_lost_template = bool(old.other_text) and not set(old.other_text.split("\n")) & set(visible.split("\n"))
    is_other_site = has_new_title and has_lost_template and page.is_dead_end

    # A paywall or an error may keep each page's title and heading, so those are left out of the fingerprint.
    heading = old.text.partition("\n")[0]
    body = [line for line in (new.text or added).split("\n") if line not in new.title and line != heading]
    redirects = [url.partition("?")[0] for url in new.links.redirects]
    # Without its headline, a page falls back on its <title>, which may differ from that headline and still not be new.
    has_lost_headline = bool(old.title) and old.title in old.text and new.title not in new.text
    title = new.title if has_new_title and not (has_collapsed or soft_error or has_lost_headline) else ""
    text = remove_own_url("\n".join([title, *body, *redirects]), page.url)
    if keeps_own_title and not (has_collapsed or soft_error):
        text = remove_request_ids(text)  # Real pages from one template may differ only in their numbers.
    else:
        text = remove_numbers(text, keep=find_numbers(old_text))
    return Suspect(
        page.url,
        old.site,
        SuspectKind.REPLACED,
        _describe_response(soft_error, added or new.text),
        soft_error,
        is_conclusive=has_lost_text and (is_error or is_other_site or is_empty),
        has_collapsed=has_collapsed,
        has_new_title=has_new_title,
        fingerprint=fingerprint_text(text),
        old_fingerprint=fingerprint_text(old.title, old.text),
        wording=page.wording,
    )


def inspect_new_page(page: FetchedPage) -> Suspect | None:
    """Return the evidence that a response with no stored text is an error page, or None if it looks real.

    Only a short page is suspected: one that is worded like an error, is empty, or is a form of one field with no link
    to its site. A page at a login URL is not, unless it is a start page.
    """
    parsed = page.parsed
    if parsed.content_type not in (None, "text/plain") or not is_message_sized(parsed.text):
        return None
    if not page.is_start and LOGIN_URL_HINT.search(unquote(strip_origin(page.url))):
        return None
    is_dead_end = page.is_dead_end
    if not is_dead_end and len(parsed.text) > _MAX_ERROR_LENGTH:
        return None
    examined = _get_visible_text(parsed) if is_dead_end or not parsed.text else f"{parsed.title}\n{parsed.text}"
    soft_error = _detect_error(examined, page.html)
    if soft_error is SoftError.CAPTCHA and _is_ordinary_form(page.html):
        return None
    is_empty = page.is_html and not page.html.strip()
    is_one_field_form = is_dead_end and is_message_sized(examined) and len(_TEXT_FIELD.findall(page.html)) == 1
    if not (soft_error or is_empty or is_one_field_form):
        return None
    is_challenge = soft_error is SoftError.CAPTCHA and bool(_INTERACTIVE_TAG.search(page.html))
    text = remove_numbers(remove_own_url(parsed.text or examined, page.url), keep=())
    return Suspect(
        page.url,
        get_site(page.url),
        SuspectKind.NEW,
        _describe_response(soft_error, examined),
        soft_error,
        is_conclusive=is_dead_end and (is_challenge or (page.is_start and soft_error is not None)),
        # Real notices from one template differ in their titles or their dates.
        fingerprint=fingerprint_text(parsed.title, text, *_DATE.findall(examined), (parsed.published or "")[:10]),
        wording=page.wording,
    )


def defer_new_page(page: FetchedPage, *, is_under_unrecognized_start: bool) -> Suspect:
    """Return a record that postpones storing a harmless-looking new page until the review at the end of the crawl.

    The review rejects it only if it has the text of a rejected page, or if `is_under_unrecognized_start` (its site's
    start page no longer resembles the stored one) and that start page is rejected.
    """
    return Suspect(
        page.url,
        get_site(page.url),
        SuspectKind.DEFERRED,
        quote_excerpt(page.parsed.text),
        is_under_unrecognized_start=is_under_unrecognized_start,
        fingerprint=fingerprint_text(page.parsed.title, page.parsed.text),
        wording=page.wording,
        longest_line=fingerprint_text(find_longest_line(page.parsed.text)),
    )


def _has_new_title(old: Page, new: ParsedPage) -> bool:
    """Return whether a page's title has changed, other than by gaining or losing the site's name beside its headline.

    A title keeps that name if the page shows no heading, and so do the titles that earlier versions stored.
    """
    if old.title == new.title:
        return False
    headline, whole = sorted((old.title, new.title), key=len)
    is_part = headline in old.text.split("\n") and any(span.text == headline for span in iter_spans(whole))
    return not is_part or detect_soft_error(whole) is not detect_soft_error(headline)


def _get_visible_text(parsed: ParsedPage) -> str:
    return f"{parsed.title}\n{parsed.text}\n{parsed.other_text}"


def _detect_error(text: str, html: str) -> SoftError | None:
    """Return the kind of error page that `text` reads like, or None. A login form in `html` counts as one kind."""
    # Many ordinary pages have a login form, so it counts only on a page with little other text.
    is_login_form = len(text) < _MAX_ERROR_LENGTH and LOGIN_FORM_WORDS.search(text) and PASSWORD_FIELD.search(html)
    return SoftError.LOGIN if is_login_form else detect_soft_error(text)


def _is_ordinary_form(html: str) -> bool:
    """Return whether the page has more fields than a captcha needs, as a guest book or a registration form does."""
    return "<textarea" in html.lower() or len(_TEXT_FIELD.findall(html)) > 2


def _describe_response(soft_error: SoftError | None, text: str) -> str:
    if not text.strip():
        return "an empty page"
    return f"{soft_error} ({quote_excerpt(text)})" if soft_error else quote_excerpt(text)
