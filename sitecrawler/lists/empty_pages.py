"""Tells a list's own page with no rows left from a page that was sent in its place."""

import re
from dataclasses import dataclass
from enum import Enum, auto

import jmespath

from sitecrawler.extract.nodes import Markup
from sitecrawler.extract.selectors import Language, Selector

_TAG = re.compile(r"""<(?!(?:html|head|body|meta|title)\b)([a-z]\w*)(?:[^<>]{0,200}?\bclass=\\?["']?([\w-]+))?""", re.I)
_NO_MORE = re.compile(
    r"暂无|没有(?:更多|了|数据|记录|内容|找到)|无(?:数据|记录)"
    r"|\bno (?:more|results|records|posts|items|data|rows|entries)|nothing (?:found|here|more)",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"维护|繁忙|频繁|异常|错误|出错|稍后|验证码|maintenance|error|unavailable|too many|try again|captcha", re.IGNORECASE
)
_LONGEST_NOTICE = 200
_FAMILIAR_SHARE = 0.75


class Emptiness(Enum):
    OWN = auto()
    BLANK = auto()
    FOREIGN = auto()


@dataclass(frozen=True, slots=True)
class Look:
    tags: frozenset[tuple[str, str]] = frozenset()
    troubles: frozenset[str] = frozenset()
    is_blank: bool = False
    says_no_more: bool = False

    def beside(self, page_with_rows: "Look") -> Emptiness:
        if self.troubles - page_with_rows.troubles:
            return Emptiness.FOREIGN
        if self.says_no_more:
            return Emptiness.OWN
        if self.is_blank:
            return Emptiness.BLANK
        is_familiar = self.tags and len(self.tags & page_with_rows.tags) >= _FAMILIAR_SHARE * len(self.tags)
        return Emptiness.OWN if is_familiar else Emptiness.FOREIGN


def look_of(whole: Markup, unwrapped: Markup, items: Selector | None, *, has_rows: bool) -> Look:
    tags = frozenset(_TAG.findall(whole.source.lower()))
    troubles = frozenset(_TROUBLE.findall(whole.source.lower()))
    if has_rows:
        return Look(tags, troubles)
    if items and items.language is Language.JSON and unwrapped.data is not None:
        return Look(troubles=troubles, says_no_more=jmespath.search(items.expression, unwrapped.data) == [])
    # JSON that wraps no HTML is as blank as a page with none.
    text = unwrapped.text if whole.data is not None else whole.text
    says_no_more = len(text) < _LONGEST_NOTICE and bool(_NO_MORE.search(text))
    return Look(tags, troubles, is_blank=not text and not tags, says_no_more=says_no_more)
