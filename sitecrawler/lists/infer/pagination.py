"""Lists the pagination strategies that might fit an HTML page, from its pager's links, scripts and forms.

It also recognizes Hanweb and jpaas, two Chinese content management systems that load their rows from an API.
"""

import html
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, quote, urlencode

from sitecrawler.extract.keywords import is_next_label
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.infer.draft import PaginationStrategy, escape_braces
from sitecrawler.lists.infer.next_selectors import iter_label_selectors, iter_position_selectors
from sitecrawler.lists.infer.page import HtmlPage, PageLink
from sitecrawler.lists.infer.pagers import PagerLinks
from sitecrawler.lists.infer.script_pagers import iter_script_strategies, try_from_zero
from sitecrawler.lists.infer.selectors import select_all
from sitecrawler.lists.infer.url_templates import (
    STATIC_PAGE_URL,
    derive_template,
    iter_common_templates,
    resolve_template,
    set_parameter,
)
from sitecrawler.lists.parsing.anchors import iter_links
from sitecrawler.lists.parsing.row_counts import find_stated_rows

_PAGE_COUNT_PATTERNS = (
    r"共\s*(\d+)\s*页",
    r"\d+\s*/\s*(\d+)\s*页",
    r"页[次码]\W*\d+\s*/\s*(\d+)",
    r"[Pp]age \d+ (?:of|/) (\d+)",
)
_PAGING_SCRIPT = re.compile(
    r"createPage|laypage|pag(?:er|ing|ination)\w*\(|\.j?page\(|page_?Count|total_?Page|countPage", re.IGNORECASE
)
_SCRIPT_NUMBER = re.compile(r"""\b(\w{4,20})["']?\s*[:=]\s*["']?([1-9]\d{0,8})\b""")
_SCRIPT_NUMBER_NAMES = {
    "total": re.compile(r"page_?count|total_?pages?|countpage|pages", re.IGNORECASE),
    "total_items": re.compile(r"total_?(?:count|records?|rows|data|items|size)?|(?:record|row)?_?count", re.IGNORECASE),
    "size": re.compile(r"page_?size|limit|(?:items)?_?per_?page", re.IGNORECASE),
}
# A call that is given the count of pages, the current one, and the stem and extension of their files. TRS has
# createPageHTML(9, 0, "index", "html"), and others have Pager({size: 9, current: 0, prefix: "index", suffix: "htm"}).
_FILE_PAGER = re.compile(
    r"""([Pp]age\w{0,20})\([^()]{0,40}?\b\d+\b[^(),]{0,3},[^(),\d]{0,20}(\d+)[^(),]{0,3},"""
    r"""[\s\w:]{0,20}['"]([\w-]+)['"]\s*,[\s\w:]{0,20}['"]\.?([a-z]{3,5})['"]"""
)
_TRS_INLINE = re.compile(r"countPage\s*=\s*\d")
_FIRST_PAGE_NUMBERS = re.compile(r"\D{0,20}1 2\b")
_COUNTS_FROM_PAGE_1 = re.compile(r"\{(?:page0?|offset)\}")
_MIN_ROWS_ON_FULL_PAGE = 5

_HANWEB_PROXY = re.compile(r"""([\w/.]*/dataproxy\.jsp)(?:\?([^"'<>\s]*))?""")
_HANWEB_OPTIONS = re.compile(r"\{[^{}]*\bcolumnid\s*:[^{}]*\}")
_HANWEB_OPTION = re.compile(r"""(\w+)\s*:\s*(?:'([^']*)'|"([^"]*)"|(\w+))""")

_JPAAS_UNIT = re.compile(r'\burl="([\w/-]{0,200}/build/unit)"[^<>]{0,200}?querydata="([^"]{1,2000})"', re.IGNORECASE)
_JPAAS_OPTION = re.compile(r"'(\w{1,40})'\s*:\s*'([^']*)'")
_JPAAS_PAGING = quote('{"pageNo":') + "{page}" + quote(',"pageSize":15}')
_MAX_JPAAS_UNITS = 5


def find_strategies(page: HtmlPage, pager: PagerLinks, row_count: int) -> tuple[list[PaginationStrategy], int]:
    """Return a page's pagination strategies, likeliest first, and the minimum number of pages from this one on."""
    totals, total = _find_page_count(page, pager)
    highest = max(pager.by_number, default=pager.current_number + 1 if pager.next_links else pager.current_number)
    min_pages = max(total, highest, pager.current_number) - pager.current_number + 1
    if not (total or pager.next_links or pager.current_number > 1) and _has_signs_of_more_pages(page, row_count):
        min_pages = 2
    has_pager = min_pages > 1 or bool(_PAGING_SCRIPT.search(page.scripts))

    from_links = list(_iter_link_strategies(page, pager))
    strategies = [*from_links, *_iter_cms_strategies(page)]
    if not from_links:
        strategies += iter_script_strategies(page, pager, has_pager=has_pager)
    if has_pager or (not strategies and not total and row_count >= _MIN_ROWS_ON_FULL_PAGE):
        comment = "The page does not show this address, but it works."
        templates = iter_common_templates(page.source.url, has_pager=has_pager and not from_links)
        strategies += [PaginationStrategy({"url": url}, comment, is_speculative=True) for url in templates]
    if pager.current_number > 1:
        # From a later page, a template would go back to page 2, and the list would seem to end at this one.
        strategies = [each for each in strategies if not _COUNTS_FROM_PAGE_1.search(repr(each.pages))]
    elif total >= highest:
        strategies = [_add_total(strategy, totals) for strategy in strategies]
    return strategies, min_pages


def find_jpaas_strategies(source: PageSource) -> list[PaginationStrategy]:
    """Return a pagination strategy for each block that a page of the jpaas CMS loads, or [] for any other page.

    Such a page has no rows itself. A script loads each block ("unit") from a JSON API, and one may be the list.
    """
    strategies = []
    for path, options in _JPAAS_UNIT.findall(source.text)[:_MAX_JPAAS_UNITS]:
        query = urlencode(_JPAAS_OPTION.findall(html.unescape(options)))
        url = resolve_template(source.url, f"{path}?{query}&paramJson={_JPAAS_PAGING}")
        strategies.append(PaginationStrategy({"url": url}, "jpaas: the rows come as JSON.", builds_page_1=True))
    return [strategy for strategy in strategies if strategy.is_safe_for(source.url)]


def _find_page_count(page: HtmlPage, pager: PagerLinks) -> tuple[dict[str, str | int], int]:
    """Return the `pages` keys that read the page count from the text or a script, and that count, or ({}, 0)."""
    text = page.get_text(page.root)
    for pattern in _PAGE_COUNT_PATTERNS:
        if len(counts := set(re.findall(pattern, text))) == 1:
            return {"total": f"re:{pattern}"}, int(counts.pop()[:9])
    if pager.next_links or not _PAGING_SCRIPT.search(page.scripts):
        return {}, 0
    selectors, numbers, assignments = {}, {}, set(_SCRIPT_NUMBER.findall(page.scripts))
    for key, names in _SCRIPT_NUMBER_NAMES.items():
        if len(found := [pair for pair in assignments if names.fullmatch(pair[0])]) == 1:
            selectors[key], numbers[key] = rf"re:\b{found[0][0]}\W?\s*[:=]\W*(\d+)", int(found[0][1])
    # A count of one page may be a variable's default, and `total` may be of pages if it is under the size.
    if numbers.get("total", 0) > 1:
        return {"total": selectors["total"]}, numbers["total"]
    if (rows := numbers.get("total_items", 0)) > (size := numbers.get("size", rows)):
        return {"size": size, "total_items": selectors["total_items"]}, math.ceil(rows / size)
    return {}, 0


def _has_signs_of_more_pages(page: HtmlPage, row_count: int) -> bool:
    """Return whether a page with no link to the next one has signs of more pages.

    The signs are a "next" button that has a handler but no URL, page numbers that are not links, or a count of many
    more rows. On a last page the button is there too, but it is disabled and has no handler.
    """
    for button in page.root.iter("a", "button"):
        has_handler = button.get("onclick") or button.get("data-page")
        has_url = not button.get("href", "#").startswith(("#", "javascript"))
        if has_handler and not has_url and is_next_label(page.get_text(button)):
            return True
    texts = map(page.get_text, select_all("xpath://*[contains(@class, 'pag')]", page.root))
    stated_rows = find_stated_rows(page.markup, {}, row_count) or 0
    return any(map(_FIRST_PAGE_NUMBERS.match, texts)) or stated_rows > 1.5 * row_count


def _add_total(strategy: PaginationStrategy, totals: dict[str, str | int]) -> PaginationStrategy:
    """Return `strategy` with the keys `totals`, which count its pages, if it builds its own requests and has no total.

    It needs one because a site may return anything past its last page.
    """
    keys = strategy.pages.keys()
    needs_total = keys & {"url", "submit"} and not keys & {"total", "total_items"}
    return replace(strategy, pages=strategy.pages | totals) if needs_total else strategy


def _iter_link_strategies(page: HtmlPage, pager: PagerLinks) -> Iterator[PaginationStrategy]:
    """Yield the strategies that a pager's ordinary links allow.

    Following the "next" link comes first, because that still works where page numbers count down or shift.
    """
    next_links = [link for link in pager.next_links if not link.is_scripted]
    numbered_link = pager.by_number.get(pager.current_number + 1)
    # `pages.next` cannot follow a link to a script's route.
    followable = [link for link in next_links if "#" not in page.resolve(link.target)]
    by_label = (selector for link in followable if link is not numbered_link for selector in iter_label_selectors(link))
    if next_links and (selector := _choose_next_selector(page, by_label, next_links[0])):
        yield PaginationStrategy({"next": selector}, "The link to the next page.")

    urls = {
        number: page.resolve(link.target)
        for number, link in pager.by_number.items()
        if number > 1 and not link.is_scripted
    }
    if not urls and next_links:
        urls = {2: page.resolve(next_links[0].target)}
    template = derive_template(urls) if urls and all(urls.values()) else None
    # If the only example is a page 2 whose URL has a 1, the numbers may count down and not up from 0.
    is_reliable = template and (len(urls) > 1 or "{page}" in template["url"])
    if template and is_reliable:
        yield PaginationStrategy(template, "The pages are numbered.")
    if numbered_link and numbered_link in followable:
        selector = _choose_next_selector(page, iter_position_selectors(numbered_link), numbered_link)
        if selector:
            yield PaginationStrategy({"next": selector}, "The link after the current page's number.")
    if template and not is_reliable:
        yield PaginationStrategy(template, "The pages are numbered.")

    for head_link in page.root.iterfind("head/link[@rel='next']"):
        if not next_links and "page" in head_link.get("href", ""):
            yield PaginationStrategy({"next": "link[rel=next]"}, "The page's head names the next one.")


def _choose_next_selector(page: HtmlPage, selectors: Iterator[str], link: PageLink) -> str | None:
    """Return the first of `selectors` whose matches all lead to the same URL as `link`, or None if none does.

    If the link's URL is in an attribute other than href, "@attribute" is appended to the selector.
    """
    for selector in selectors:
        elements = select_all(selector, page.root)
        if link.attribute:
            hrefs = [element.get(link.attribute, "") for element in elements]
        else:
            hrefs = [href for element in elements for _, href in iter_links(element)]
        if set(map(page.resolve, hrefs)) == {page.resolve(link.target)}:
            return f"{selector}@{link.attribute}" if link.attribute else selector
    return None


def _iter_cms_strategies(page: HtmlPage) -> Iterator[PaginationStrategy]:
    """Yield the strategies for a page whose script writes links to numbered files, or has the Hanweb CMS's pager."""
    url, markup, comment = page.source.url, page.source.text, "A script writes the pager."
    if match := _FILE_PAGER.search(markup):
        name, current, stem, extension = match.groups()
        placeholder = "{page0}" if current == "0" else "{page}"
        template = resolve_template(url, f"{stem}_{placeholder}.{extension}")
        yield from try_from_zero(PaginationStrategy({"url": template, "total": rf"re:{name}\([^()]*?\b(\d+)"}, comment))
    elif _TRS_INLINE.search(markup) and (match := STATIC_PAGE_URL.fullmatch(url)):
        extension_in_script = re.search(r"""\+\s*["']\.?(s?html?)\b""", markup)
        extension = match[4] or (extension_in_script[1] if extension_in_script else "html")
        template = f"{escape_braces(match[1])}{match[2] or 'index'}_{{page0}}.{extension}"
        yield PaginationStrategy({"url": template, "total": r"re:countPage\s*=\s*(\d+)"}, comment)
    if "dataproxy.jsp" in markup:
        yield from _iter_hanweb_strategies(page)


def _iter_hanweb_strategies(page: HtmlPage) -> Iterator[PaginationStrategy]:
    """Yield the strategies that request rows from the Hanweb CMS's dataproxy.jsp, by row range or page number."""
    markup = page.source.text
    proxies = list(_HANWEB_PROXY.finditer(markup))
    if options := _HANWEB_OPTIONS.search(markup):
        form = {name: "".join(values) for name, *values in _HANWEB_OPTION.findall(options[0])}
    else:
        query = next((proxy[2] for proxy in proxies if proxy[2]), "").replace("&amp;", "&")
        form = {name: value for name, value in parse_qsl(query) if name not in ("page", "startrecord", "endrecord")}
    if proxies and form:
        size = int(match[1]) if (match := re.search(r"perPage\s*:\s*([1-9]\d{0,2})", markup)) else 15
        url = resolve_template(page.base_url, f"{proxies[0][1]}?startrecord={{start}}&endrecord={{end}}&perpage={size}")
        pages = {"url": url, "form": form, "size": 3 * size, "total_items": "totalrecord"}
        yield PaginationStrategy(
            pages, "Hanweb: the rows come from a proxy, three pages at a time.", builds_page_1=True
        )
    for proxy in proxies:
        if "page=1&" in (proxy[2] or ""):
            url = set_parameter(page.resolve(proxy[0].replace("&amp;", "&")), "page", "{page}")
            pages, comment = {"url": url, "total": "totalpage"}, "Hanweb: the rows come from a proxy."
            yield PaginationStrategy(pages, comment, is_speculative=True, builds_page_1=True)
