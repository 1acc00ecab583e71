"""Gathers the ways in which a page may be turned, the likeliest first."""

import re
from dataclasses import replace

from sitecrawler.extract.link_labels import says_next
from sitecrawler.lists.infer.draft import PaginationStrategy
from sitecrawler.lists.infer.known_ways import known_ways, usual_ways
from sitecrawler.lists.infer.linked_ways import linked_ways
from sitecrawler.lists.infer.page import HtmlPage
from sitecrawler.lists.infer.pagers import PagerLinks
from sitecrawler.lists.infer.scripted_ways import scripted_ways
from sitecrawler.lists.infer.selectors import finder, matches

_COUNTS = (r"共\s*(\d+)\s*页", r"\d+\s*/\s*(\d+)\s*页", r"页[次码]\W*\d+\s*/\s*(\d+)", r"[Pp]age \d+ (?:of|/) (\d+)")
_PAGING_SCRIPT = re.compile(r"createPage|laypage|\.pagination\(|\.jpage\(|pageCount|totalPage|countPage", re.IGNORECASE)
_SEVERAL_PAGES = re.compile(r"""(?:[pP]age_?[cC]ount|[tT]otal_?[pP]ages?)["']?\s*[:=]\s*["']?(?:[2-9]|[1-9]\d)""")
_FIRST_NUMBERS = re.compile(r"\D{0,20}1 2\b")
_FEWEST_ON_A_FULL_PAGE = 5


def ways_of(page: HtmlPage, pager: PagerLinks, rows: int) -> tuple[list[PaginationStrategy], int]:
    """With the number of pages that there are at least, from this one on."""
    total, count = _count_of_pages(page)
    highest = max(pager.numbers, default=pager.current + bool(pager.onward))
    is_scripted = not count and not pager.onward and (_has_a_bare_next(page) or _has_bare_numbers(page))
    least = max(count, highest, pager.current + is_scripted) - pager.current + 1

    ways = list(linked_ways(page, pager))
    ways += [*known_ways(page), *([] if ways else scripted_ways(page, pager))]
    shows_a_pager = least > 1 or bool(_PAGING_SCRIPT.search(page.scripts))
    if shows_a_pager or (not ways and not count and rows >= _FEWEST_ON_A_FULL_PAGE):
        ways += usual_ways(page.document.url, shows_a_pager=shows_a_pager and not ways)
    # Built pages need a count: past the last, a site may answer anything.
    return [_counted(way, total) if count >= highest else way for way in ways], least


def _count_of_pages(page: HtmlPage) -> tuple[str, int]:
    text = page.text(page.root)
    for pattern in _COUNTS:
        if len(counts := set(re.findall(pattern, text))) == 1:
            return f"re:{pattern}", int(counts.pop()[:9])
    return "", 0


def _has_a_bare_next(page: HtmlPage) -> bool:
    """One that a script has yet to give a meaning. On a last page it is there too, but disabled."""
    controls = (box for box in page.root.iter("a", "button") if says_next(page.text(box)))
    return any(
        box.get("href", "#").startswith(("#", "javascript")) and (box.get("onclick") or box.get("data-page"))
        for box in controls
    )


def _has_bare_numbers(page: HtmlPage) -> bool:
    """A script listens to them, or has yet to write them."""
    boxes = matches(finder("xpath://*[contains(@class, 'pag')]"), page.root)
    return any(_FIRST_NUMBERS.match(page.text(box)) for box in boxes) or bool(_SEVERAL_PAGES.search(page.scripts))


def _counted(way: PaginationStrategy, total: str) -> PaginationStrategy:
    is_built = any(key in way.pages for key in ("url", "submit"))
    needs_one = is_built and not way.pages.keys() & {"total", "total_items"}
    return replace(way, pages=way.pages | {"total": total}) if needs_one else way
