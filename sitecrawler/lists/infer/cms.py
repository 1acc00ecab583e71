"""Recognizes the pagination of common Chinese content management systems, whose pagers are written by scripts.

The systems are TRS, UCAP, Hanweb and jpaas.
"""

import html
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, quote, urlencode

from sitecrawler.extract.page_source import PageSource
from sitecrawler.lists.infer.draft import PaginationStrategy, escape_braces
from sitecrawler.lists.infer.page import HtmlPage
from sitecrawler.lists.infer.url_templates import STATIC_PAGE_URL, resolve_template, set_parameter

_TRS = re.compile(r"""createPageHTML\(\s*['"]?\d+['"]?\s*,\s*['"]?\d+['"]?\s*,\s*['"]([\w-]+)['"]\s*,\s*['"](\w+)""")
_TRS_INLINE = re.compile(r"countPage\s*=\s*\d")
_UCAP = re.compile(r"""createPageHTML\(\s*['"][\w-]+['"]\s*,\s*\d+\s*,\s*\d+\s*,\s*['"]([\w-]+)['"]\s*,\s*['"](\w+)""")

_HANWEB_PROXY = re.compile(r"""([\w/.]*/dataproxy\.jsp)(?:\?([^"'<>\s]*))?""")
_HANWEB_OPTIONS = re.compile(r"\{[^{}]*\bcolumnid\s*:[^{}]*\}")
_HANWEB_OPTION = re.compile(r"""(\w+)\s*:\s*(?:'([^']*)'|"([^"]*)"|(\w+))""")

_JPAAS_UNIT = re.compile(r'\burl="([\w/-]{0,200}/build/unit)"[^<>]{0,200}?querydata="([^"]{1,2000})"', re.IGNORECASE)
_JPAAS_OPTION = re.compile(r"'(\w{1,40})'\s*:\s*'([^']*)'")
_JPAAS_PAGING = quote('{"pageNo":') + "{page}" + quote(',"pageSize":15}')
_MAX_JPAAS_UNITS = 5


def iter_cms_strategies(page: HtmlPage) -> Iterator[PaginationStrategy]:
    """Yield the strategies of TRS, UCAP or Hanweb, if the page has the scripts of one of them."""
    url, markup = page.source.url, page.source.text
    if match := _TRS.search(markup):
        template = resolve_template(url, f"{match[1]}_{{page0}}.{match[2]}")
        pages = {"url": template, "total": r"re:createPageHTML\(\D*(\d+)"}
        yield PaginationStrategy(pages, "TRS: a script writes the pager.")
    elif match := _UCAP.search(markup):
        template = resolve_template(url, f"{match[1]}_{{page}}.{match[2]}")
        pages = {"url": template, "total": r"re:createPageHTML\([^,]*,\s*(\d+)"}
        yield PaginationStrategy(pages, "A script writes the pager.")
    elif _TRS_INLINE.search(markup) and (match := STATIC_PAGE_URL.fullmatch(url)):
        extension_in_script = re.search(r"""\+\s*["']\.?(s?html?)\b""", markup)
        extension = match[4] or (extension_in_script[1] if extension_in_script else "html")
        template = f"{escape_braces(match[1])}{match[2] or 'index'}_{{page0}}.{extension}"
        pages = {"url": template, "total": r"re:countPage\s*=\s*(\d+)"}
        yield PaginationStrategy(pages, "TRS: a script writes the pager.")
    if "dataproxy.jsp" in markup:
        yield from _iter_hanweb_strategies(page)


def find_jpaas_strategies(source: PageSource) -> list[PaginationStrategy]:
    """Return a strategy for each "unit" of a jpaas page.

    Such a page has no rows itself. A script loads each unit of it from a JSON API, and one unit may be the list.
    """
    strategies = []
    for path, options in _JPAAS_UNIT.findall(source.text)[:_MAX_JPAAS_UNITS]:
        query = urlencode(_JPAAS_OPTION.findall(html.unescape(options)))
        url = resolve_template(source.url, f"{path}?{query}&paramJson={_JPAAS_PAGING}")
        strategies.append(PaginationStrategy({"url": url}, "jpaas: the rows come as JSON.", builds_page_1=True))
    return [strategy for strategy in strategies if strategy.is_safe_for(source.url)]


def _iter_hanweb_strategies(page: HtmlPage) -> Iterator[PaginationStrategy]:
    """Yield the strategies that request rows from Hanweb's dataproxy.jsp, by record range or by page number."""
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
