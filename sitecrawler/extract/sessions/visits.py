"""Compares two visits to one page, to learn whether the parameter that changed in its links is a session id."""

import re
from dataclasses import dataclass

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.links.images import is_image_url
from sitecrawler.extract.page import HtmlSource, parse_labelled_links, parse_page
from sitecrawler.extract.sessions.ids import LabelledLink, differ_in_value_only, find_session_candidate
from sitecrawler.extract.urls import get_site

# A session id is in nearly every link of a page, while the id of a randomly shown record is in only a few.
_MANY_LINKS = 5
_NEARLY_ALL = 0.9

_NUMBER = r"(?<![\d,.])\d[\d,.]{0,20}+"
_COUNTER_WORDS = (
    r"\b(?:visit(?:s|ors?|ed)?|views|viewed|hits?|requests?|count(?:er)?|online|guests?|users?|quer(?:y|ies)"
    r"|times?|timestamp|clock|now|uptime|served|generated|rendered|besucher|visiteurs?|visitas)\b"
    r"|访问|访客|浏览|点击|阅读|在线|人次|位访"
)
_CLOCK_OR_COUNTER = lazy_regex(
    r"(?<!\d)\d{1,2}[:：时]\d\d?(?:[:：分]\d\d?(?:[.,]\d+)?)?"
    rf"|{_NUMBER} ?(?:(?:m?s|secs?|(?:milli)?seconds?)\b|毫?秒)"
    rf"|(?:{_COUNTER_WORDS})(?:量|[次人]?数)?\W{{0,3}}(?:(?:number|no|today|total|at|in|is)\W{{1,3}})?{_NUMBER}"
    rf"|{_NUMBER}(?:st|nd|rd|th|[人次位])? ?(?:page ?)?(?:{_COUNTER_WORDS})"
    rf"|^{_NUMBER}$",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class PageVisit:
    """Holds the links, text and images from one fetch of a page, for comparison with another fetch."""

    url: str
    links: list[LabelledLink]
    # Clocks and counters are removed from the text, since they change on every visit.
    text: str
    images: frozenset[str]


def parse_visit(source: HtmlSource) -> PageVisit:
    """Extract a page's links, text and images, without clocks and counters, for comparison with a second fetch.

    This runs in the sandbox.
    """
    page = parse_page(source)
    text = _CLOCK_OR_COUNTER.sub("", f"{page.title}\n{page.text}\n{page.other_text}")
    images = frozenset(url.partition("?")[0] for url in page.references if is_image_url(url))
    return PageVisit(source.url, parse_labelled_links(source), text, images)


def proves_session_id(parameter: str, first: PageVisit, second: PageVisit) -> bool:
    """Return whether the second visit gave the same page as the first, with another value of `parameter` in its links.

    A page that shows a random record may keep its anchor texts, so its text and images must agree too. They may differ
    (as a forum's list of online users does) only if nearly all links within the site, and at least five, have the
    parameter.
    """
    if not differ_in_value_only(parameter, first.links, second.links):
        return False
    on_site = {url for url, _ in first.links if get_site(url) == get_site(first.url) and url != first.url}
    if sum(parameter in url for url in on_site) >= max(_MANY_LINKS, _NEARLY_ALL * len(on_site)):
        return True
    return first.images == second.images and _get_words(first) == _get_words(second)


def _get_words(visit: PageVisit) -> list[str]:
    """Return a visit's words without the possible session id, which appears where a link's text is its URL."""
    return visit.text.replace(find_session_candidate(url for url, _ in visit.links) or "", "").split()
