"""A jpaas page is a shell, but it names the addresses from which its parts are filled in."""

import html
import re
from urllib.parse import quote, urlencode

from sitecrawler.extract.page_source import PageSource
from sitecrawler.lists.infer.addresses import joined
from sitecrawler.lists.infer.draft import PaginationStrategy

_UNIT = re.compile(r'\burl="([\w/-]{0,200}/build/unit)"[^<>]{0,200}?querydata="([^"]{1,2000})"', re.IGNORECASE)
_MEMBER = re.compile(r"'(\w{1,40})'\s*:\s*'([^']*)'")
_PAGE = quote('{"pageNo":') + "{page}" + quote(',"pageSize":15}')
_MOST_UNITS = 5


def unit_ways(document: PageSource) -> list[PaginationStrategy]:
    units = _UNIT.findall(document.text)[:_MOST_UNITS]
    urls = (f"{path}?{urlencode(_MEMBER.findall(html.unescape(data)))}&paramJson={_PAGE}" for path, data in units)
    ways = (
        PaginationStrategy({"url": joined(document.url, url)}, "jpaas: the rows come as JSON.", builds_page_1=True)
        for url in urls
    )
    return [way for way in ways if way.is_safe_from(document.url)]
