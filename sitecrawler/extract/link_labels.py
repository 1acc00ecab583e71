"""Recognizes the text of navigation links, such as "Next", "More" and "Details".

Chinese and English are covered. "Next" is also known in some other languages.
"""

import re

_NEXT_PAGE = r"[下后後]\s*一?\s*[页頁]"
_NEXT = (
    rf"{_NEXT_PAGE}|更[旧早]的?(?:文章)?|较早的?(?:文章|帖子)?|加载更多"
    r"|load more(?: \w+)?|次へ|次のページ|다음"
    r"|(?:go to (?:the )?)?next(?: page| \d+)?|(?:next|older)(?: (?:posts|entries|articles|news|stories|results))?"
    r"|weiter|nächste(?: seite)?|(?:page )?suivante?|siguiente|próxim[ao]|successiv[ao]|volgende|далее|следующая"
)
_LAST = r"[尾末]\s*[页頁]|最后一?页|last(?: page)?"
_MORE = r"(?:查看|加载|了解)?更多(?:内容|新闻)?|(?:(?:read|view|see|show|load) )?more|(?:view|see) all"
_ADJACENT_ARTICLE = r"[上下前后]一[篇条則则]|(?:next|previous) (?:post|article)"
_OTHER_PAGE = (
    r"首\s*[页頁]|[上前]\s*一?\s*[页頁]|第一页|第?\d+页"
    r"|(?:prev(?:ious)?|first|last|newer)(?: page| posts| entries)?|page \d+"
)
_PAGER = f"{_NEXT}|{_LAST}|{_MORE}|{_OTHER_PAGE}"
_OTHER_NAVIGATION = (
    r"返回.{0,4}|跳?转到?|(?:查看|点击)?(?:详[情细]|全文)(?:信息|内容)?|阅读(?:全文|更多)|继续阅读|(?:点击)?(?:查看|下载|进入)"
    r"|go|home|details?|view|download|pdf|continue(?: reading)?|read on"
)
_MAX_LABEL_LENGTH = 30

_NEXT_LABEL = re.compile(rf"[\W_]*(?:{_NEXT})[\W_]*", re.IGNORECASE)
_LAST_LABEL = re.compile(rf"\W*(?:{_LAST})\W*", re.IGNORECASE)
_MORE_LABEL = re.compile(rf"\W*(?:{_MORE})\W*", re.IGNORECASE)
_PAGER_LABEL = re.compile(rf"[\W\d]*(?:(?:{_PAGER})\W*)?", re.IGNORECASE)
_NAVIGATION_LABEL = re.compile(rf"\W*(?:{_PAGER}|{_ADJACENT_ARTICLE}|{_OTHER_NAVIGATION})\W*|\W+", re.IGNORECASE)

# These two are matched at the start of a link's text, which may go on with a number or a title.
NEXT_PAGE_PREFIX = re.compile(rf"\W*(?:{_NEXT_PAGE}|next)", re.IGNORECASE)
ADJACENT_ARTICLE_PREFIX = re.compile(_ADJACENT_ARTICLE, re.IGNORECASE)
# Link texts that stand where a row's title would, but do not name the article.
PLACEHOLDER_TITLES = frozenset(
    "详情|详细|查看|查看详情|详细内容|阅读全文|更多|点击查看|more|read more|details|view|open".split("|")
)


def is_next_label(text: str) -> bool:
    """Return whether a link's whole text means "next page", "older posts" or "load more"."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_NEXT_LABEL.fullmatch(text))


def is_last_label(text: str) -> bool:
    """Return whether a link's whole text means "last page"."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_LAST_LABEL.fullmatch(text))


def is_more_label(text: str) -> bool:
    """Return whether a link's whole text means "more" or "view all"."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_MORE_LABEL.fullmatch(text))


def is_pager_label(text: str) -> bool:
    """Return whether a link's whole text belongs in a pager: a word such as "previous", a number, or no word at all."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_PAGER_LABEL.fullmatch(text))


def is_navigation_label(text: str) -> bool:
    """Return whether a link's whole text is any navigation word, or only punctuation, and so cannot be a title."""
    return len(text) < _MAX_LABEL_LENGTH and bool(_NAVIGATION_LABEL.fullmatch(text))
