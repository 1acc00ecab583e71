"""What the controls of a list say, in Chinese and English and a little of some other languages."""

import re

_NEXT = (
    r"[下后後]\s*一?\s*[页頁]|更[旧早]的?(?:文章)?|较早的?(?:文章|帖子)?|加载更多"
    r"|load more(?: \w+)?|次へ|次のページ|다음"
    r"|(?:go to (?:the )?)?next(?: page| \d+)?|(?:next|older)(?: (?:posts|entries|articles|news|stories|results))?"
    r"|weiter|nächste(?: seite)?|(?:page )?suivante?|siguiente|próxim[ao]|successiv[ao]|volgende|далее|следующая"
)
_MORE = r"(?:查看|加载|了解)?更多(?:内容|新闻)?|(?:(?:read|view|see|show|load) )?more|(?:view|see) all"
_OTHERS = (
    r"[首尾末]\s*[页頁]|[上前]\s*一?\s*[页頁]|第一页|最后一?页|返回.{0,4}|跳?转到?|第?\d+页"
    r"|(?:查看|点击)?(?:详[情细]|全文)(?:信息|内容)?|阅读(?:全文|更多)|继续阅读|(?:点击)?(?:查看|下载|进入)"
    r"|(?:prev(?:ious)?|first|last|newer)(?: page| posts| entries)?|page \d+|go|home|details?|view|download|pdf"
    r"|continue(?: reading)?|read on|[上下]一[篇条]|(?:previous|next) (?:post|article)"
)
_SAYS_NEXT = re.compile(rf"[\W_]*(?:{_NEXT})[\W_]*", re.IGNORECASE)
_SAYS_LAST = re.compile(r"\W*(?:[尾末]\s*[页頁]|最后一?页|last(?: page)?)\W*", re.IGNORECASE)
_SAYS_MORE = re.compile(rf"\W*(?:{_MORE})\W*", re.IGNORECASE)
_IS_A_CONTROL = re.compile(rf"\W*(?:{_NEXT}|{_MORE}|{_OTHERS})\W*|\W+", re.IGNORECASE)
_LONGEST = 30


def says_next(text: str) -> bool:
    return len(text) < _LONGEST and bool(_SAYS_NEXT.fullmatch(text))


def says_last(text: str) -> bool:
    return len(text) < _LONGEST and bool(_SAYS_LAST.fullmatch(text))


def says_more(text: str) -> bool:
    return len(text) < _LONGEST and bool(_SAYS_MORE.fullmatch(text))


def is_a_control(text: str) -> bool:
    return len(text) < _LONGEST and bool(_IS_A_CONTROL.fullmatch(text))
