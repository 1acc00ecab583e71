"""The ways of widespread publishing systems whose pagers are written by script, and the usual ones to try."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from sitecrawler.lists.infer.addresses import joined, own_page_templates, with_parameter
from sitecrawler.lists.infer.draft import PaginationStrategy, literal
from sitecrawler.lists.infer.page import HtmlPage

_TRS = re.compile(r"""createPageHTML\(\s*['"]?\d+['"]?\s*,\s*['"]?\d+['"]?\s*,\s*['"]([\w-]+)['"]\s*,\s*['"](\w+)""")
_TRS_INLINE = re.compile(r"countPage\s*=\s*\d")
_UCAP = re.compile(r"""createPageHTML\(\s*['"][\w-]+['"]\s*,\s*\d+\s*,\s*\d+\s*,\s*['"]([\w-]+)['"]\s*,\s*['"](\w+)""")
_HANWEB = re.compile(r"""([\w/.]*/dataproxy\.jsp)(?:\?([^"'<>\s]*))?""")
_HANWEB_FORM = re.compile(r"\{[^{}]*\bcolumnid\s*:[^{}]*\}")
_MEMBER = re.compile(r"""(\w+)\s*:\s*(?:'([^']*)'|"([^"]*)"|(\w+))""")
_FILE = re.compile(r"(.*/)(?:([\w-]+?)(_1)?\.([sj]?html?))?")
_PARAMETERS = ("page", "pageNo", "pageNum", "currentPage", "pageIndex", "p")


def known_ways(page: HtmlPage) -> Iterator[PaginationStrategy]:
    url, source = page.document.url, page.document.text
    if found := _TRS.search(source):
        pages = {"url": joined(url, f"{found[1]}_{{page0}}.{found[2]}"), "total": r"re:createPageHTML\(\D*(\d+)"}
        yield PaginationStrategy(pages, "TRS: a script writes the pager.")
    elif found := _UCAP.search(source):
        total = r"re:createPageHTML\([^,]*,\s*(\d+)"
        yield PaginationStrategy(
            {"url": joined(url, f"{found[1]}_{{page}}.{found[2]}"), "total": total}, "A script writes the pager."
        )
    elif _TRS_INLINE.search(source) and (file := _FILE.fullmatch(url)):
        ending = re.search(r"""\+\s*["']\.?(s?html?)\b""", source)
        template = f"{literal(file[1])}{file[2] or 'index'}_{{page0}}.{file[4] or (ending[1] if ending else 'html')}"
        yield PaginationStrategy(
            {"url": template, "total": r"re:countPage\s*=\s*(\d+)"}, "TRS: a script writes the pager."
        )
    if "dataproxy.jsp" in source:
        yield from _hanweb(page)


def usual_ways(url: str, *, shows_a_pager: bool) -> Iterator[PaginationStrategy]:
    """Each costs a request. With no pager in sight, list_1.html may be column 1, and few are worth it."""
    templates = list(own_page_templates(url))
    if (file := _FILE.fullmatch(url)) and (shows_a_pager or (not file[3] and file[2] in (None, "index"))):
        folder, stem, ending = literal(file[1]), file[2] or "index", file[4] or "html"
        templates += [f"{folder}{stem}_{{page0}}.{ending}"] * (not file[3]) + [f"{folder}{stem}_{{page}}.{ending}"]
        templates += [f"{folder}page/{{page}}/"] * (stem == "index")
        templates += [f"{folder}{stem}{mark}{{page}}.{ending}" for mark in ("", "-") if shows_a_pager]
    templates += [with_parameter(url, name, "{page}") for name in _PARAMETERS if shows_a_pager]
    return (
        PaginationStrategy({"url": each}, "The page does not show this address, but it works.", True)
        for each in templates
    )


def _hanweb(page: HtmlPage) -> Iterator[PaginationStrategy]:
    source = page.document.text
    proxies = list(_HANWEB.finditer(source))
    if script := _HANWEB_FORM.search(source):
        form = {name: "".join(values) for name, *values in _MEMBER.findall(script[0])}
    else:
        query = next((found[2] for found in proxies if found[2]), "").replace("&amp;", "&")
        form = {name: value for name, value in parse_qsl(query) if name not in ("page", "startrecord", "endrecord")}
    if proxies and form:
        size = int(found[1]) if (found := re.search(r"perPage\s*:\s*([1-9]\d{0,2})", source)) else 15
        url = joined(page.base, f"{proxies[0][1]}?startrecord={{start}}&endrecord={{end}}&perpage={size}")
        pages = {"url": url, "form": form, "size": 3 * size, "total_items": "totalrecord"}
        yield PaginationStrategy(
            pages, "Hanweb: the rows come from a proxy, three pages at a time.", builds_page_1=True
        )
    for found in proxies:
        if "page=1&" in (found[2] or ""):
            url = with_parameter(page.address(found[0].replace("&amp;", "&")), "page", "{page}")
            pages = {"url": url, "total": "totalpage"}
            yield PaginationStrategy(pages, "Hanweb: the rows come from a proxy.", is_a_guess=True, builds_page_1=True)
