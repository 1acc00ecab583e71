"""Compares a crawl's reply with the stored page, and finds whether it is suspect.

A suspect reply is neither stored nor dropped. It waits for the end of the crawl, when `review.py` sees them all.
"""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self
from urllib.parse import unquote

from sitecrawler.extract.boilerplate import find_longest_line
from sitecrawler.extract.keywords import LOGIN_URL, PASSWORD_FIELD
from sitecrawler.extract.page import ParsedPage
from sitecrawler.extract.soft_errors import (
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

# A page has collapsed if it is left with under this share of its length.
_COLLAPSED = 1 / 3
_SHORTEST_TO_COLLAPSE = 50
# Inside the site's own menus, an error is a sentence or two. Real pages of a few paragraphs are spared the check.
_LONGEST_FRAMED_ERROR = 300
_MANY_LINKS = 5
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?月\d\d?日")
_TEXT_FIELD = re.compile(r"""<input\b(?![^<>]*type\s*=\s*["']?(?:hidden|submit|button|image))""", re.IGNORECASE)
_INTERACTIVE = re.compile(r"<(?:form|input|script|iframe)\b", re.IGNORECASE)
_LOGIN_BOX = re.compile(r"log ?[io]n|sign ?in|password|登[录陆]|密码", re.IGNORECASE)


class SuspectKind(StrEnum):
    """What a suspect reply would do to the store."""

    NEW = "new"  # add a page that may be an error
    DEFERRED = "deferred"  # add a page while others are in doubt
    REPLACED = "replaced"  # overwrite a page with another text
    GARBLED = "garbled"  # store a text that was decoded wrongly
    GONE = "gone"  # remove a page, by 404 or 410
    NOINDEX = "noindex"  # remove a page, by its robots directive
    MOVED = "moved"  # remove a page, by a permanent redirect
    DIVERTED = "diverted"  # leave a page out of date, by a temporary redirect
    REFUSED = "refused"  # leave a page out of date, by an error such as 403


REMOVALS = (SuspectKind.GONE, SuspectKind.NOINDEX, SuspectKind.MOVED)
# The kinds that bring no page to store.
ABSENCES = (*REMOVALS, SuspectKind.DIVERTED, SuspectKind.REFUSED)


@dataclass(frozen=True, slots=True)
class Suspect:
    """A reply that waits for review, with the evidence that was taken from it."""

    url: str
    # The site of the stored page that is at stake, if there is one.
    site: str
    kind: SuspectKind
    # What the site gave, to follow the word "gave" in a message.
    description: str
    soft_error: SoftError | None = None
    # The reply is evidence enough by itself, so it is held back whatever the other pages do.
    is_conclusive: bool = False
    # It is a start page with nothing left of its title, its text or its links.
    is_unrecognized_start: bool = False
    # It is a new page, and suspect only because the crawl's start page is unrecognized.
    is_under_unrecognized_start: bool = False
    # No link leads to the page any more.
    is_unlinked: bool = False
    has_collapsed: bool = False
    has_new_title: bool = False
    # Equal for replies that say the same, and for stored pages that did.
    fingerprint: str = ""
    old_fingerprint: str = ""
    # The fingerprint of its text without any number, by which a new page is matched with those that are held back.
    wording: str = ""
    # The fingerprint of its longest line, by which a page is known again at another URL.
    longest_line: str = ""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        soft_error = SoftError(stored["soft_error"]) if stored["soft_error"] else None
        return replace(cls(**stored), kind=SuspectKind(stored["kind"]), soft_error=soft_error)

    @property
    def is_a_redirect(self) -> bool:
        return self.kind in (SuspectKind.MOVED, SuspectKind.DIVERTED)


@dataclass(frozen=True, slots=True)
class FetchedPage:
    """A page as a crawl has just read it."""

    url: str
    reading: ParsedPage
    html: str
    is_start: bool
    is_garbled: bool = False

    @property
    def is_html(self) -> bool:
        return self.reading.content_type is None

    @property
    def links_to_its_site(self) -> bool:
        links = self.reading.links
        return bool(links.redirects) or get_site(self.url) in map(get_site, links.hrefs)

    @property
    def wording(self) -> str:
        return fingerprint_text(remove_numbers(remove_own_url(self.reading.text, self.url), keep=()))

    @property
    def is_blank(self) -> bool:
        reading = self.reading
        return not (reading.text or reading.links.redirects or (reading.images and reading.images.urls))


def is_replaced(old: Page, reading: ParsedPage) -> bool:
    """Return whether the reply may be another page than `old`. A redesign or an edit keeps most of the text."""
    if old.text == reading.text:
        return False
    visible = _visible_text(reading)
    kept = measure_overlap(old.text, visible)
    if kept < MIN_EDIT_OVERLAP:
        return True
    # On a short page, menus or a disclaimer that an error page has too may be most of the text. So its heading counts.
    has_new_heading = old.title != reading.title or old.text.partition("\n")[0] not in visible
    return is_message_sized(reading.text) and has_new_heading and kept < 1


def has_moved_on(old: Page, reading: ParsedPage) -> bool:
    """Return whether the reply is the same front page or index, with other articles on it.

    No error page links to many new pages. Such a reply need not wait, so a crawl that stops early stores it too.
    """
    if old.title != reading.title or old.references is None or len(reading.text) < len(old.text) * _COLLAPSED:
        return False
    new_links = set(reading.references).intersection(reading.links.hrefs).difference(old.references)
    return sum(get_site(url) == old.site for url in new_links) >= _MANY_LINKS


def inspect_replacement(reply: FetchedPage, old: Page, *, site_title: str | None) -> Suspect:
    """Take the evidence from a reply that would replace the text of `old`.

    `site_title` is the start page's title. Many old sites give it to every page, so keeping it proves nothing.
    """
    reading = reply.reading
    old_lines = {old.title, *old.text.split("\n"), *old.other_text.split("\n")}
    visible = _visible_text(reading)
    kept = min(measure_overlap(old.text, visible), measure_overlap(find_longest_line(old.text), visible))
    has_lost_text = kept < MIN_EDIT_OVERLAP
    # A login form or an error may lie outside the main text. But beside a real text, so may a new footer.
    is_all_telling = has_lost_text and len(reading.text) < _LONGEST_FRAMED_ERROR
    telling = visible if is_all_telling else f"{reading.title}\n{reading.text}"
    added = "\n".join(line for line in dict.fromkeys(telling.split("\n")) if line and line not in old_lines)
    has_collapsed = len(reading.text) < len(old.text) * _COLLAPSED and len(old.text) >= _SHORTEST_TO_COLLAPSE
    has_new_title = reading.title != old.title
    has_own_title = bool(old.title) and not (has_new_title or reply.is_start or old.title == site_title)

    soft_error = _soft_error_of(added, reply.html)
    if (
        soft_error
        and soft_error is detect_soft_error(f"{old.title}\n{old.text}")
        and not (has_collapsed or has_new_title)
    ):
        soft_error = None  # the page is about such things
    is_empty = reply.is_blank and not added
    has_lost_template = bool(old.other_text) and not set(old.other_text.split("\n")) & set(visible.split("\n"))
    is_foreign = has_new_title and has_lost_template and not reply.links_to_its_site
    is_an_error = soft_error is not None and (has_collapsed or not has_own_title)

    # A paywall or an error may keep each page's title and heading, so those do not tell such replies apart.
    heading = old.text.partition("\n")[0]
    body = [line for line in (reading.text or added).split("\n") if line not in reading.title and line != heading]
    forwards = [url.partition("?")[0] for url in reading.links.redirects]
    title = reading.title if has_new_title and not (has_collapsed or soft_error) else ""
    text = remove_own_url("\n".join([title, *body, *forwards]), reply.url)
    if has_own_title and not (has_collapsed or soft_error):
        text = remove_request_ids(text)  # real pages from one template may differ in their figures alone
    else:
        text = remove_numbers(text, keep=find_numbers(f"{old.title}\n{old.text}"))
    return Suspect(
        reply.url,
        old.site,
        SuspectKind.REPLACED,
        _describe(soft_error, added or reading.text),
        soft_error,
        is_conclusive=has_lost_text and (is_an_error or is_foreign or is_empty),
        has_collapsed=has_collapsed,
        has_new_title=has_new_title,
        fingerprint=fingerprint_text(text),
        old_fingerprint=fingerprint_text(old.title, old.text),
        wording=reply.wording,
    )


def inspect_new_page(reply: FetchedPage) -> Suspect | None:
    """Take the evidence from a reply with no stored text to compare it with. Return None if it looks like a page."""
    reading = reply.reading
    if reading.content_type not in (None, "text/plain") or not is_message_sized(reading.text):
        return None
    if not reply.is_start and LOGIN_URL.search(unquote(strip_origin(reply.url))):
        return None
    is_dead_end = not reply.links_to_its_site
    if not is_dead_end and len(reading.text) > _LONGEST_FRAMED_ERROR:
        return None
    said = f"{reading.title}\n{reading.text}"
    if is_dead_end or not reading.text:
        said += f"\n{reading.other_text}"
    soft_error = _soft_error_of(said, reply.html)
    if soft_error is SoftError.CAPTCHA and _is_an_ordinary_form(reply.html):
        return None
    is_empty = reply.is_html and not reply.html.strip()
    if not (soft_error or is_empty or (is_dead_end and is_message_sized(said) and _asks_one_question(reply.html))):
        return None
    is_a_challenge = soft_error is SoftError.CAPTCHA and bool(_INTERACTIVE.search(reply.html))
    text = remove_numbers(remove_own_url(reading.text or said, reply.url), keep=())
    return Suspect(
        reply.url,
        get_site(reply.url),
        SuspectKind.NEW,
        _describe(soft_error, said),
        soft_error,
        is_conclusive=is_dead_end and (is_a_challenge or (reply.is_start and soft_error is not None)),
        # Real notices from one template differ in their titles or their dates.
        fingerprint=fingerprint_text(reading.title, text, *_DATE.findall(said), (reading.published or "")[:10]),
        wording=reply.wording,
    )


def defer_new_page(reply: FetchedPage, *, is_under_unrecognized_start: bool) -> Suspect:
    """Return the evidence on a new page with no fault of its own. It is held back only along with others."""
    reading = reply.reading
    return Suspect(
        reply.url,
        get_site(reply.url),
        SuspectKind.DEFERRED,
        quote_excerpt(reading.text),
        is_under_unrecognized_start=is_under_unrecognized_start,
        fingerprint=fingerprint_text(reading.title, reading.text),
        wording=reply.wording,
        longest_line=fingerprint_text(find_longest_line(reading.text)),
    )


def _visible_text(reading: ParsedPage) -> str:
    return f"{reading.title}\n{reading.text}\n{reading.other_text}"


def _soft_error_of(said: str, html: str) -> SoftError | None:
    # Many ordinary pages have a login box, so it counts only where the page says little else.
    is_a_login_form = len(said) < 300 and _LOGIN_BOX.search(said) and PASSWORD_FIELD.search(html)
    return SoftError.LOGIN if is_a_login_form else detect_soft_error(said)


def _is_an_ordinary_form(html: str) -> bool:
    """Return whether the page asks for more than a captcha does, as a guest book or a registration form would."""
    return "<textarea" in html.lower() or len(_TEXT_FIELD.findall(html)) > 2


def _asks_one_question(html: str) -> bool:
    return len(_TEXT_FIELD.findall(html)) == 1


def _describe(soft_error: SoftError | None, said: str) -> str:
    if not said.strip():
        return "an empty page"
    return f"{soft_error} ({quote_excerpt(said)})" if soft_error else quote_excerpt(said)
