"""Cleans titles, splits them into their parts, and tells the names of sites and sections from headlines."""

import html
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import CJK_RANGE, normalize_space

# A hyphen or an underscore between ASCII characters is part of a name, such as pg_dump.
_SEPARATOR = (
    r"\s+(?:[-–—·•»«›>/~_]+|::)\s+|\s*[|｜]+\s*|\s*(?:(?<![!-~])(?:[-_>]+|—+|[－–»])|(?:[-_>]+|—+|[－–»])(?![!-~]))\s*"
)
_PART_SEPARATOR = lazy_regex(_SEPARATOR)
# Chinese has no spaces between words, so Hanweb and other systems separate the parts of a title with them.
_CHINESE_SPACE = lazy_regex(rf" (?:(?<=[{CJK_RANGE}）》”] )|(?=[{CJK_RANGE}《“【]))")
# These also occur within headlines, so they count only if the page shows the text on one side of them.
_ANY_SEPARATOR = lazy_regex(rf"{_SEPARATOR}|: |：|_|{_CHINESE_SPACE.pattern}|(?<=[】\]])|(?=[【\[])")
_MAX_PARTS = 12
_BREAK_IN_CHINESE = lazy_regex(rf"(?<=[{CJK_RANGE}\u3001-\u303f\uff01-\uff5e])\n|\n(?=[{CJK_RANGE}])")
_BREAK_TAG = lazy_regex(r" ?<br ?/?> ?", re.IGNORECASE)
_INLINE_NAMES = "a|b|i|u|p|em|strong|span|font|mark|sub|sup|code|small"
_INLINE_TAG = lazy_regex(rf"</?(?:{_INLINE_NAMES})(?:\s[^<>]*)?>", re.IGNORECASE)
_CLOSING_TAG = lazy_regex(rf"</(?:{_INLINE_NAMES})>", re.IGNORECASE)
_ENTITY = lazy_regex(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w{2,32});")
_NOT_A_LETTER = lazy_regex(r"[\W_]+")
# This matches the names of Chinese organisations and sites. A headline may end in such a name too, but it has a verb,
# or speaks of "our school".
_SITE_NAME = lazy_regex(
    r"(?:欢迎(?:访问|光临|来到).*|.{2,28}欢迎您"
    r"|(?!.*(?:关于|第.{1,5}章|[，：“赴]|我[校院局市省县区]|(?:调研|访问|考察|视察|莅临|走进|参观|召开|举办|荣获|入选|获批).{3}))"
    r".{1,28}(?:[网網局厅厂院校报社台]|网站|门户|在线|政府|委员会|办公室|[大中小]学|公司|集团|中心|平台|系统|协会|学会|频道|首页))"
    r"[!！]?(?:[(（].*[)）])?"
)
# Sphinx names a manual so.
_MANUAL_NAME = lazy_regex(r".{1,30} v?\d[\w.]* (?:documentation|文档)")
_SECTION_NAME = lazy_regex(
    r"(?:网站)?首页|主页|正文|无标题文档|.{0,6}(?:详情|详细|内容|正文)(?:页面?|信息|内容)?|(?:文章|信息|新闻)(?:浏览|查看|显示|标题)"
    r"|(?:通知|公告|公示|新闻|动态|资讯|信息|招标|采购|中标|成交|结果|政务|工作|要闻|中心|公开|政策|法规|文件|学校|校园|行业|公司|最新|交易){1,4}"
    r"|home(?: ?page)?|news|blog|articles?|press(?: releases?)?|notices|announcements|untitled(?: document| page)?",
    re.IGNORECASE,
)
_HOME = lazy_regex(r"(?:网站)?首页|主页|home(?: ?page)?|startseite|accueil|inicio", re.IGNORECASE)
_PAGE_NUMBER = lazy_regex(r"(?:page|seite|página) \d+(?: (?:of|von|de) \d+)?|第\s*\d+\s*页", re.IGNORECASE)


class TitleSpan(NamedTuple):
    """Holds one or more adjacent parts of a title, and the text on either side of them."""

    text: str
    before: str
    after: str


def make_key(text: str) -> str:
    """Return the letters and digits of `text` in lower case. A title and its heading often differ in the rest."""
    return _NOT_A_LETTER.sub("", text).lower()


def strip_markup(title: str) -> str:
    """Return as text a title from JSON, a feed or a <meta> tag, which may hold HTML's entities and inline tags.

    Anything else stays as it is, such as "Vec<T>" and "R&D".
    """
    if "<" in title:
        title = join_lines(_BREAK_TAG.split(title))
        title = _INLINE_TAG.sub("", title) if _CLOSING_TAG.search(title) else title
    return normalize_space(_ENTITY.sub(lambda entity: html.unescape(entity[0]), title))


def join_lines(lines: list[str]) -> str:
    """Join the lines of a headline. Chinese has no spaces, and a break may fall within a word."""
    return lines[0] if len(lines) == 1 else _BREAK_IN_CHINESE.sub("", "\n".join(lines)).replace("\n", " ")


def iter_spans(title: str) -> Iterator[TitleSpan]:
    """Yield each run of adjacent parts of `title`. A headline may hold separators, and so span several parts."""
    separators = list(_ANY_SEPARATOR.finditer(title))[:_MAX_PARTS]
    starts = [0, *(separator.end() for separator in separators)]
    ends = [*(separator.start() for separator in separators), len(title)]
    for start in starts:
        yield from (TitleSpan(title[start:end], title[:start], title[end:]) for end in ends if start < end)


def split_parts(title: str) -> list[str]:
    """Return the parts of a title such as "Headline - Section - Site"."""
    return list(filter(None, _PART_SEPARATOR.split(title)))


def split_names(title: str) -> list[str]:
    """Return the parts of a title, split at the spaces in Chinese too. These may also fall within a headline."""
    if title.isascii():
        return split_parts(title)
    return [name for part in split_parts(title) for name in _CHINESE_SPACE.split(part) if name]


def is_site_name(text: str, site_keys: Container[str]) -> bool:
    """Return whether `text` has one of `site_keys` as its key, or is worded like a site's name."""
    wording = _MANUAL_NAME.fullmatch(text) or (not text.isascii() and _SITE_NAME.fullmatch(text))
    return bool(wording) or (bool(site_keys) and make_key(text) in site_keys)


def is_section_name(text: str) -> bool:
    """Return whether `text` is a common name for a section or a kind of page, such as "News" or 通知公告."""
    return bool(_SECTION_NAME.fullmatch(text))


def find_page_numbers(title: str) -> list[str]:
    """Return the parts of `title` such as "Page 2", which tell a page from others with the same headline."""
    return list(filter(_PAGE_NUMBER.fullmatch, split_parts(title)))


def strip_site_name(title: str, site_keys: Container[str]) -> str:
    """Return `title` without the names of its site and section, as far as its wording alone shows them.

    A list page keeps its section's name, and a home page its site's.
    """
    title = _strip_spaced_names(title, site_keys)
    parts = [part for part in split_parts(title) if not _HOME.fullmatch(part)]
    if not parts:
        return title
    own = [part for part in parts if not is_site_name(part, site_keys)] or parts[:1]
    # A section's name is dropped only beside a headline. On a list page, it is what tells the page from others.
    if any(_is_like_headline(part) for part in own):
        own = [part for part in own if not is_section_name(part)]
    # Short parts after a long one are names too, unless a number makes them a version or a date.
    while (
        len(own) > 1 and _is_like_headline(own[0]) and len(own[-1]) < len(own[0]) and not any(map(str.isdigit, own[-1]))
    ):
        own.pop()
    start = title.index(own[0])
    return title[start : title.index(own[-1], start) + len(own[-1])]


def _strip_spaced_names(title: str, site_keys: Container[str]) -> str:
    """Return the headline of a Chinese title in the form "site section headline" or "headline site"."""
    names = [title] if title.isascii() else _CHINESE_SPACE.split(title)
    if len(names) == 1 or len(split_parts(title)) > 1:
        return title
    if len(names) > 2 and is_site_name(names[0], site_keys) and is_section_name(names[1]):
        return " ".join(names[2:])
    return " ".join(names[:-1]) if make_key(names[-1]) in site_keys else title


def _is_like_headline(part: str) -> bool:
    """Return whether a part of a title has at least four words or ten Chinese characters, unlike most names."""
    return (len(part.split()) >= 4 or len(part.encode()) - len(part) >= 20) and not is_section_name(part)
