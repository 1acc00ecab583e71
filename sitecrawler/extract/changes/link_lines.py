"""Reads the links in a page's main text: those to other pages, which a site may rotate, and those to files."""

import re
from collections import defaultdict
from collections.abc import Sequence

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.responses.file_types import FILE_EXTENSIONS, get_extension

_NEIGHBOUR = lazy_regex(
    r"\W*(?:[上下前后]一[篇条则]|(?:previous|prev|next)(?: (?:post|article|story|item))?\s?[:：])", re.I
)
_SUGGESTIONS = lazy_regex(
    r"\W*(?:(?:相关|相關|推荐|热门|热点|最新|更多|其他|延伸)(?:阅读|文章|新闻|信息|资讯|链接|内容|推荐|公告|项目)|猜你喜欢|推荐"
    r"|(?:related|recommended|popular|trending|most read|latest|more|similar)(?: \w+)?"
    r"|you m\w+ also like|read next)\W*",
    re.IGNORECASE,
)
# A list of links may show a bullet and a date beside each.
_BESIDE_LINK = lazy_regex(r"[\W\d_年月日]+")
_FILE_WORD = lazy_regex(r"附件|下载|attachment|download|\.(?:pdf|docx?|xlsx?|zip|rar)\b", re.IGNORECASE)
# Parsing more markup than this is left to the sandbox.
_MAX_MARKUP_LENGTH = 200_000


def find_suggested_links(lines: Sequence[str], markup: str | None) -> set[int]:
    """Return the positions of the lines that link to the previous or next article, or to related ones.

    Related links are those under a heading that says so, and those that end a page of prose. A link to a file is none.
    """
    found = {index for index, line in enumerate(lines) if _NEIGHBOUR.match(line)}
    texts = {_strip_decoration(text) for text, url in _find_links(markup) if get_extension(url) not in FILE_EXTENSIONS}
    is_link = [
        bool(text := _strip_decoration(line)) and text in texts and not _FILE_WORD.search(line) for line in lines
    ]
    is_suggested = False
    for index, line in enumerate(lines):
        is_suggested = bool(_SUGGESTIONS.fullmatch(line)) or (is_suggested and is_link[index])
        if is_suggested:
            found.add(index)
    end = len(lines)
    while end and (is_link[end - 1] or end - 1 in found):
        end -= 1
    prose_length = sum(len(line) for index, line in enumerate(lines[:end]) if not is_link[index])
    if prose_length > sum(map(len, lines)) / 2:
        found.update(range(end, len(lines)))
    return found


def find_file_links(markup: str | None) -> dict[str, set[str]]:
    """Return by their link's text the names of the files that a page links to. The rest of a URL may hold a token."""
    names = defaultdict(set)
    for text, url in _find_links(markup):
        if get_extension(url) in FILE_EXTENSIONS:
            names[text].add(re.split("[?#;]", url)[0].rpartition("/")[2])
    return names


def _find_links(markup: str | None) -> list[tuple[str, str]]:
    if not markup or "<a" not in markup or len(markup) > _MAX_MARKUP_LENGTH:
        return []
    return [(link.text().strip(), link.attrs["href"] or "") for link in LexborHTMLParser(markup).css("a[href]")]


def _strip_decoration(text: str) -> str:
    return _BESIDE_LINK.sub("", text)
