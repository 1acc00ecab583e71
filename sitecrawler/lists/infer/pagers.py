"""Finds a page's pager: its numbered links, and those that lead to the following page."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from sitecrawler.extract.link_labels import says_last, says_next
from sitecrawler.extract.urls import strip_origin
from sitecrawler.lists.infer.names import names_of
from sitecrawler.lists.infer.page import Box, HtmlPage, PageLink, lineage

_NUMBER = re.compile(r"[\[(【 ]*(?:第|[Pp]age )? ?(\d{1,5}) ?[页頁]?[\])】 ]*")
_PAGER_NAME = re.compile(r"pag(?:e[rs]|in|e[-_]?(?:n[au]|bar|box|list|link|item|turn))|\bpage\b|fenye|\bfy\b", re.I)
_NEXT_NAME = re.compile(r"(?<!\S)\S*?(?:next(?!gen)|(?<![fh])older)\S*", re.IGNORECASE)
_CURRENT_NAME = re.compile(r"active|cur|select|this|now|(?<![a-z])on(?![a-z])|p_no_d", re.IGNORECASE)
_NO_PAGER = re.compile("calendar|swiper|slid|carousel|slick|owl-|focus(?![:-])|banner|comment", re.IGNORECASE)
_DAY = re.compile(r"(?:19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d")
_YEARS = range(1990, 2100)
_FOLDER_PAGE = re.compile(r"/(?:index\.html?)?$")
_SECOND_FILE = re.compile(r"[-_]?2(?=\.\w+$)")
_SECOND_PAGE = re.compile(r"(?:\b|_)(?:page\w{0,6}|p[gn]?|index|list)[-_/=]?2(?!\d)", re.IGNORECASE)
_PAGE_NUMBER = re.compile(r"(?:\b|_)(?:\w*page\w{0,6}|p[gn]?|index|offset|start)[-_/=]?\d", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class PagerLinks:
    numbers: dict[int, PageLink] = field(default_factory=dict)
    current: int = 1
    # The links to the following page. One that says so comes first.
    onward: list[PageLink] = field(default_factory=list)

    @property
    def box(self) -> Box | None:
        return self.onward[0].box if self.onward else None

    def furthest(self, page: HtmlPage) -> str | None:
        """The address of the link that says "last", or else of the highest number."""
        lasts = [link for link in page.links if says_last(link.text)]
        links = lasts + [self.numbers[number] for number in sorted(self.numbers)[-1:]]
        return next((page.address(link.target) for link in links if not link.is_scripted), None)


def find_pager(page: HtmlPage) -> PagerLinks:
    """Numbers are believed before words, since a "next" may lead to the next section of the site."""
    links = [link for link in page.links if len(link.text) < 30] + _options(page)
    nexts = [link for link in links if _is_called_next(link) and not _is_in(link, _NO_PAGER)]
    groups: dict[str, dict[int, PageLink]] = defaultdict(dict)
    for link in links:
        if (number := _NUMBER.fullmatch(link.text)) and not _DAY.search(link.target) and not _is_in(link, _NO_PAGER):
            groups[re.sub(r"\d+", "0", link.target)][int(number[1])] = link

    pagers = [pager for numbers in groups.values() if (pager := _numbered(page, numbers, links, nexts))]
    if pagers:
        return max(pagers, key=lambda pager: (pager.onward[0] in nexts, len(pager.numbers)))
    onward = [link for link in nexts if _may_turn_the_page(page, link)]
    onward.sort(key=lambda link: (link.is_scripted, not _SECOND_PAGE.search(link.target)))
    # In any language, and as an icon too.
    second = [link for link in links if "2" in link.target and _is_a_second_page(page, link)]
    return PagerLinks(onward=onward or second)


def labels_of(link: PageLink) -> dict[str, str]:
    """What it is called, apart from its text."""
    return {name: value for name in ("aria-label", "title", "value") if (value := link.box.get(name, "").strip())}


def next_names(box: Box) -> list[str]:
    return _NEXT_NAME.findall(box.get("class", ""))


def is_current(box: Box) -> bool:
    return bool(
        box.get("aria-current") or box.get("selected") is not None or _CURRENT_NAME.search(box.get("class", ""))
    )


def _numbered(
    page: HtmlPage, numbers: dict[int, PageLink], links: list[PageLink], nexts: list[PageLink]
) -> PagerLinks | None:
    confirmed = [number for number, link in numbers.items() if any(_are_one(page, link, each) for each in nexts)]
    following = min(confirmed, default=_current_number(page, numbers) + 1)
    is_an_archive = all(number in _YEARS for number in numbers) and not confirmed
    if is_an_archive or not (link := numbers.get(following)):
        return None
    is_named = _is_in(link, _PAGER_NAME) or (
        not link.is_scripted and _PAGE_NUMBER.search(link.target.partition("#")[0])
    )
    after = numbers.get(following + 1)
    # A slide show has a link for its current number too.
    may_be_pages = following - 1 not in numbers if link.is_scripted else "#" not in link.target
    is_a_series = may_be_pages and after and not _are_one(page, link, after)
    is_beside_next = any(set(lineage(link.box)[1:3]) & set(lineage(each.box)[1:3]) for each in nexts)
    if not (confirmed or is_named or is_a_series or is_beside_next or re.search("(?i)page|__doPostBack", link.target)):
        return None
    same = [each for each in links if _are_one(page, link, each) and not _NUMBER.fullmatch(each.text)]
    # Of two pages, "last" leads there too.
    return PagerLinks(numbers, following - 1, [*([each for each in same if each in nexts] or same[:1]), link])


def _current_number(page: HtmlPage, numbers: dict[int, PageLink]) -> int:
    for number, link in numbers.items():
        is_this_page = not link.is_scripted and page.address(link.target) == page.document.url
        if is_this_page or any(map(is_current, lineage(link.box)[:2])):
            return number
    if {2, 3} <= numbers.keys() and not _PAGE_NUMBER.search(page.document.url):
        return 1
    gaps = (number + 1 for number in sorted(numbers) if number + 1 not in numbers and number + 2 in numbers)
    return max(next(gaps, min(numbers) - 1), 1)


def _are_one(page: HtmlPage, link: PageLink, other: PageLink) -> bool:
    if link.is_scripted or other.is_scripted:
        return link.target == other.target
    return len({_FOLDER_PAGE.sub("", page.address(each.target)) for each in (link, other)}) == 1


def _is_called_next(link: PageLink) -> bool:
    box, parent = link.box, link.box.getparent()
    images = (f"{image.get('alt', '')}" for image in box.iter("img"))
    if any(map(says_next, (link.text, *labels_of(link).values(), *images))) or "next" in box.get("rel", "").split():
        return True
    is_an_icon = not re.search(r"\w", link.text)
    shows_next = is_an_icon and any(
        "next" in f"{part.get('src')} {part.get('class')}".lower() for part in box.iter("*")
    )
    return shows_next or bool(next_names(box) or (parent is not None and len(parent) == 1 and next_names(parent)))


def _may_turn_the_page(page: HtmlPage, link: PageLink) -> bool:
    """A list's pages differ by a number or a query, and do not lie in another folder."""
    if link.is_scripted:
        return says_next(link.text) or _is_in(link, _PAGER_NAME)
    own, other = (url.split("/", 3)[-1] for url in (page.document.url, page.address(link.target)))
    (path, _, _), (other_path, _, query) = own.partition("?"), other.partition("?")
    if not other or own == other:
        return False
    # Blogger turns its pages by a day: /search?updated-max=2026-04-05
    if _PAGE_NUMBER.search(other) or (query and other_path == path) or _DAY.search(query):
        return True
    folder = re.sub(r"[^/]*$|\d+/$", "", path)
    is_a_number = re.fullmatch(r"[\w/#!-]{0,20}?\d+(?:/|\.\w+)?(?:\?.*)?", other.removeprefix(folder))
    return other.startswith(folder) and bool(is_a_number) and (says_next(link.text) or _is_in(link, _PAGER_NAME))


def _is_a_second_page(page: HtmlPage, link: PageLink) -> bool:
    """Its address is this page's with "page 2" added. For an arrow, a 2 will do: news2.html."""
    if link.is_scripted or _PAGE_NUMBER.search(strip_origin(page.document.url).replace("1", "")):
        return False
    if not re.search(r"\w", link.text) and _SECOND_FILE.search(link.target):
        urls = (_SECOND_FILE.sub("", page.address(link.target)), page.document.url)
        return len({_FOLDER_PAGE.sub("", url) for url in urls}) == 1
    if not _SECOND_PAGE.search(link.target):
        return False
    rest = re.sub(r"[?&/]?page[-_/=]?[12](?!\d)|/index\.html?", "", f"{page.address(link.target)} {page.document.url}")
    other, own = rest.split(" ", 1)
    return other.rstrip("/") in (own.rstrip("/"), f"{own.rstrip('/')}/blog") and "page" in link.target


def _is_in(link: PageLink, name: re.Pattern[str]) -> bool:
    return any(name.search(names_of(box)) for box in lineage(link.box)[:4] if box.tag not in ("body", "html"))


def _options(page: HtmlPage) -> list[PageLink]:
    """Those of a box for jumping to a page, whose values are addresses."""
    options = (box for box in page.root.iter("option") if re.search(r"[./?]", box.get("value", "")))
    return [PageLink(box, page.text(box), box.get("value", ""), attribute="value") for box in options]
