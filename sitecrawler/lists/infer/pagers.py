"""Finds a page's pager: its numbered links, the current page's number and the links to the next page."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial

from sitecrawler.extract.keywords import is_last_label, is_next_label
from sitecrawler.extract.urls import strip_origin
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    PageLink,
    get_common_ancestors,
    get_names,
    get_self_and_ancestors,
    mask_numbers,
)
from sitecrawler.lists.infer.paging_forms import is_submit_button, may_turn_page

_NUMBER_LABEL = re.compile(r"[\[(【 ]*(?:第|[Pp]age )? ?(\d{1,5}) ?[页頁]?[\])】 ]*")
_PAGER_NAME = re.compile(r"pag(?:e[rs]|in|e[-_]?(?:n[au]|bar|box|list|link|item|turn))|\bpage\b|fenye|\bfy\b", re.I)
_NEXT_CLASS = re.compile(r"(?<!\S)(?!\S*prev)\S*?(?:next(?!gen)|(?<![fh])older)\S*", re.IGNORECASE)
_CURRENT_CLASS = re.compile(r"active|cur|select|this|now|(?<![a-z])on(?![a-z])|p_no_d", re.IGNORECASE)
# These widgets have numbers and "next" links of their own.
_WIDGET_NAME = re.compile("calendar|swiper|slid|carousel|slick|owl-|focus(?![:-])|banner|comment", re.IGNORECASE)
_DATE_IN_URL = re.compile(r"(?:19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d")
_YEARS = range(1990, 2100)
_INDEX_FILE = re.compile(r"/(?:index\.html?)?$")
_FILE_SUFFIX_2 = re.compile(r"[-_]?2(?=\.\w+$)")
_PAGE_2_IN_URL = re.compile(r"(?:\b|_)(?:page\w{0,6}|p[gn]?|index|list)[-_/=]?2(?!\d)", re.IGNORECASE)
_PAGE_NUMBER_IN_URL = re.compile(r"(?:\b|_)(?:\w*page\w{0,6}|p[gn]?|index|offset|start)[-_/=]?\d", re.IGNORECASE)
_FILE_NUMBER = re.compile(r"(?<![\d/])(\d\d?)\.[a-z]+$")
_OWN_NUMBER = re.compile(r"(?:[/?&](?:cur(?:rent)?)?page_?(?:d|no|num|index)?[/=]|/index[-_])(\d{1,5})\b", re.I)


@dataclass(frozen=True, slots=True)
class PagerLinks:
    """Holds a pager's links by page number, the current page's number and the links to the next page.

    A last page has no links to the next. A page with no pager has none at all, and the number in its URL or else 1.
    """

    by_number: dict[int, PageLink] = field(default_factory=dict)
    current_number: int = 1
    # The links to the next page. One that is labelled "next" comes before the numbered one.
    next_links: list[PageLink] = field(default_factory=list)

    @property
    def element(self) -> Element | None:
        """Return the first link to the next page, which shows where the pager is, or None if there is no such link."""
        return self.next_links[0].element if self.next_links else None

    def find_last_page_url(self, page: HtmlPage) -> str | None:
        """Return the URL of the link labelled "last", or else of the highest page number. None if neither has one."""
        links = [link for link in page.links if is_last_label(link.text)]
        if self.by_number:
            links.append(self.by_number[max(self.by_number)])
        return next((page.resolve(link.target) for link in links if not link.is_scripted), None)


def find_pager(page: HtmlPage) -> PagerLinks:
    """Return a page's pagination links, which are empty if it has no pager.

    Numbered links take precedence, because a "next" may lead to the site's next section.
    """
    links = [link for link in page.links if len(link.text) < 30] + _get_control_links(page)
    labelled_next = [link for link in links if _is_labelled_next(link) and not _is_inside(link, _WIDGET_NAME)]
    series: dict[str, dict[int, PageLink]] = defaultdict(dict)
    for link in links:
        label = _NUMBER_LABEL.fullmatch(link.text)
        if label and not _DATE_IN_URL.search(link.target) and not _is_inside(link, _WIDGET_NAME):
            series[mask_numbers(link.target)][int(label[1])] = link

    pagers = [pager for each in series.values() if (pager := _build_numbered_pager(page, each, links, labelled_next))]
    if onward := [pager for pager in pagers if pager.next_links]:
        return max(onward, key=lambda pager: (pager.next_links[0] in labelled_next, len(pager.by_number)))
    # On a last page, a "next" that leads to one of the numbered pages leads back.
    earlier = [link for pager in pagers for link in pager.by_number.values()]
    next_links = [link for link in labelled_next if _may_lead_to_next_page(page, link)]
    next_links.sort(key=lambda link: (link.is_scripted, not _PAGE_2_IN_URL.search(link.target)))
    # A link to the following page is recognized by its URL, so it may be in any language, or be an icon.
    by_url = [] if next_links else [link for link in links if _leads_to_following_page(page, link)]
    next_links = [link for link in next_links or by_url if not any(_have_same_target(page, link, it) for it in earlier)]
    own_numbers = _OWN_NUMBER.findall(page.source.url) or (_FILE_NUMBER.findall(page.source.url) if by_url else [])
    numbers = [pager.current_number for pager in pagers] or map(int, own_numbers)
    return PagerLinks(current_number=max([1, *numbers]), next_links=next_links)


def get_label_attributes(link: PageLink) -> dict[str, str]:
    """Return those of a link's `aria-label`, `title`, `alt` and `value` attributes that are not empty."""
    names = ("aria-label", "title", "alt", "value")
    return {name: value for name in names if (value := link.element.get(name, "").strip())}


def get_next_classes(element: Element) -> list[str]:
    """Return those of an element's classes that contain "next" or "older"."""
    return _NEXT_CLASS.findall(element.get("class", ""))


def is_marked_current(element: Element) -> bool:
    """Return whether an attribute or a class marks a pager's element as the current page."""
    has_attribute = element.get("aria-current") or element.get("selected") is not None
    return bool(has_attribute or _CURRENT_CLASS.search(element.get("class", "")))


def _build_numbered_pager(
    page: HtmlPage, by_number: dict[int, PageLink], links: list[PageLink], labelled_next: list[PageLink]
) -> PagerLinks | None:
    """Return the pager that the numbered links `by_number` form, or None if they are not one.

    Years of an archive and the numbers of a slide show are no pager. `links` are all the page's short links, and
    `labelled_next` those that say "next".
    """
    confirmed = [
        number
        for number, link in by_number.items()
        if any(_have_same_target(page, link, other) for other in labelled_next)
    ]
    shown_number = _find_shown_number(page, by_number)
    if shown_number and shown_number >= max(by_number) and shown_number - 1 in by_number:
        is_pager = shown_number not in _YEARS and not by_number[shown_number - 1].target.startswith("#")
        return PagerLinks(by_number, shown_number) if is_pager else None
    confirmed = [number for number in confirmed if number > (shown_number or 0)]
    next_number = min(confirmed, default=(shown_number or _guess_current_number(page, by_number)) + 1)
    is_year_archive = all(number in _YEARS for number in by_number) and not confirmed
    if is_year_archive or not (link := by_number.get(next_number)):
        return None
    has_page_url = not link.is_scripted and _PAGE_NUMBER_IN_URL.search(link.target.partition("#")[0])
    is_named_pager = _is_inside(link, _PAGER_NAME) or has_page_url or re.search("(?i)page|__doPostBack", link.target)
    # Unlike a pager, a slide show has a link for its current number too.
    is_slide_show = next_number - 1 in by_number if link.is_scripted else "#" in link.target
    following = by_number.get(next_number + 1)
    is_sequence = not is_slide_show and following and not _have_same_target(page, link, following)
    parents = set(get_self_and_ancestors(link.element)[1:3])
    is_beside_next = any(parents.intersection(get_self_and_ancestors(other.element)[1:3]) for other in labelled_next)
    if not (confirmed or is_named_pager or is_sequence or is_beside_next):
        return None
    worded = [
        other for other in links if _have_same_target(page, link, other) and not _NUMBER_LABEL.fullmatch(other.text)
    ]
    # In a list of two pages "last" leads to the next page too, so links labelled "next" are preferred.
    worded = [other for other in worded if other in labelled_next] or worded[:1]
    return PagerLinks(by_number, next_number - 1, [*worded, link])


def _find_shown_number(page: HtmlPage, by_number: dict[int, PageLink]) -> int | None:
    """Return the number that links to this page, is marked as current, or stands among the links but is none."""
    for number, link in by_number.items():
        is_this_page = not link.is_scripted and page.resolve(link.target) == page.source.url
        if is_this_page or any(map(is_marked_current, get_self_and_ancestors(link.element)[:2])):
            return number
    # The link to page 1 often has a URL of another form, and so is not in `by_number`.
    numbers = set(map(str, by_number)) | {"1" for link in page.links if link.text.strip("[]()【】 ") == "1"}
    for container in get_common_ancestors(link.element for link in by_number.values())[:2]:
        words = [word.strip("[]()【】") for word in page.get_text(container).split()[:100]]
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            is_unlinked = word.isdecimal() and len(word) < 6 and word not in numbers
            # A count, as in "1 2 3 … 9 pages", does not continue the run of numbers.
            if is_unlinked and (before == str(int(word) - 1) or after == str(int(word) + 1)):
                return int(word)
    return None


def _guess_current_number(page: HtmlPage, by_number: dict[int, PageLink]) -> int:
    """Return the number that a pager's links leave out, for a pager that does not show the current one."""
    if max(by_number) + 1 in map(int, _OWN_NUMBER.findall(page.source.url)):
        return max(by_number) + 1
    if {2, 3} <= by_number.keys() and not _PAGE_NUMBER_IN_URL.search(page.source.url):
        return 1
    gaps = (number + 1 for number in sorted(by_number) if number + 1 not in by_number and number + 2 in by_number)
    return max(next(gaps, min(by_number) - 1), 1)


def _have_same_target(page: HtmlPage, first: PageLink, second: PageLink) -> bool:
    if first.is_scripted or second.is_scripted:
        return first.target == second.target
    return _is_same_page(page.resolve(first.target), page.resolve(second.target))


def _is_same_page(first_url: str, second_url: str) -> bool:
    return _INDEX_FILE.sub("", first_url) == _INDEX_FILE.sub("", second_url)


def _is_labelled_next(link: PageLink) -> bool:
    """Return whether a link's text, attributes, icon or class marks it as "next"."""
    element, parent = link.element, link.element.getparent()
    labels = (link.text, *get_label_attributes(link).values(), *(img.get("alt", "") for img in element.iter("img")))
    if any(map(is_next_label, labels)) or "next" in element.get("rel", "").split():
        return True
    names = " ".join(part.get(name, "") for part in element.iter("*") for name in ("src", "class", "id", "name"))
    if _is_icon(link) and "next" in names.lower() and "prev" not in names.lower():
        return True
    return bool(get_next_classes(element) or (parent is not None and len(parent) == 1 and get_next_classes(parent)))


def _may_lead_to_next_page(page: HtmlPage, link: PageLink) -> bool:
    """Return whether a "next" link may lead to the list's next page, and not to another section of the site.

    Its URL must have a page number, have a date in its query, or differ from this page's only in the query. A link that
    says "next" or is in a pager may instead call a script, or end in a number within this page's folder.
    """
    is_pager_link = is_next_label(link.text) or _is_inside(link, _PAGER_NAME)
    if link.is_scripted:
        return is_pager_link or is_submit_button(link.element) or "PostBack" in link.target
    own, target = (url.split("/", 3)[-1] for url in (page.source.url, page.resolve(link.target)))
    if not target or own == target:
        return False
    own_path, (target_path, _, query) = own.partition("?")[0], target.partition("?")
    # Blogger pages by date: /search?updated-max=2026-04-05
    if _PAGE_NUMBER_IN_URL.search(target) or (query and target_path == own_path) or _DATE_IN_URL.search(query):
        return True
    folder = re.sub(r"[^/]*$|\d+/$", "", own_path)
    ends_in_number = re.fullmatch(r"[\w/#!-]{0,20}?\d+(?:/|\.\w+)?(?:\?.*)?", target.removeprefix(folder))
    return target.startswith(folder) and bool(ends_in_number) and is_pager_link


def _leads_to_following_page(page: HtmlPage, link: PageLink) -> bool:
    """Return whether a link's URL is this page's with "page 2" added.

    For an icon, a bare 2 is enough, as in news2.html, and so is a page number that is one higher.
    """
    own_url = page.source.url
    if _is_icon(link) and not link.is_scripted and not _is_inside(link, _WIDGET_NAME):
        number = _OWN_NUMBER.search(own_url) or _FILE_NUMBER.search(own_url)
        if number and page.resolve(link.target) == (
            f"{own_url[: number.start(1)]}{int(number[1]) + 1}{own_url[number.end(1) :]}"
        ):
            return True
    if "2" not in link.target or link.is_scripted or _PAGE_NUMBER_IN_URL.search(strip_origin(own_url).replace("1", "")):
        return False
    if _is_icon(link) and _FILE_SUFFIX_2.search(link.target):
        return _is_same_page(_FILE_SUFFIX_2.sub("", page.resolve(link.target)), own_url)
    if not _PAGE_2_IN_URL.search(link.target) or "page" not in link.target:
        return False
    target, own = (
        re.sub(r"[?&/]?page[-_/=]?[12](?!\d)|/index\.html?", "", url).rstrip("/")
        for url in (page.resolve(link.target), own_url)
    )
    return target in (own, f"{own}/blog")


def _is_icon(link: PageLink) -> bool:
    return not re.search(r"\w", link.text)


def _is_inside(link: PageLink, name: re.Pattern[str]) -> bool:
    """Return whether the tag, class or id of a link or of one of its three nearest ancestors matches `name`."""
    lineage = get_self_and_ancestors(link.element)[:4]
    return any(name.search(get_names(element)) for element in lineage if element.tag not in ("body", "html"))


def _get_control_links(page: HtmlPage) -> list[PageLink]:
    """Return as links the options of a "go to page" drop-down, and the submit buttons that may turn the page."""
    links, may_turn = [], cache(partial(may_turn_page, page))
    for control in page.root.iter("option", "input", "button"):
        value = control.get("value", "")
        if control.tag == "option" and re.search(r"[./?]", value):
            links.append(PageLink(control, page.get_text(control), value, attribute="value"))
        elif is_submit_button(control) and control.get("disabled") is None:
            text = page.get_text(control) if control.tag == "button" else value
            # A browser's parser empties a <form> that is between the rows of a table.
            form = next(control.iterancestors("form"), page.root.find(".//form"))
            if form is not None and may_turn(form):
                links.append(PageLink(control, text, f"{control.get('name', '')}={value}", is_scripted=True))
    return links
