"""Tells a list's own page with no rows left from a page that was sent in its place."""

import re
from dataclasses import dataclass

import jmespath

from sitecrawler.extract.nodes import Markup
from sitecrawler.extract.selectors import Language, Selector
from sitecrawler.lists.endings import Emptiness
from sitecrawler.lists.gates import TROUBLE

_TAG = re.compile(r"""<(?!(?:html|head|body|meta|title)\b)([a-z]\w*)(?:[^<>]{0,200}?\bclass=\\?["']?([\w-]+))?""", re.I)
_NO_MORE = re.compile(
    r"暂无|没有(?:更多|了|数据|记录|内容|找到)|无(?:数据|记录)"
    r"|\bno (?:more|results|records|posts|items|data|rows|entries)|\bnothing\b|\bempty\b"
    r"|不存在|(?:page|404) not found|out of range|the end\b",
    re.IGNORECASE,
)
_STATUS = re.compile(r"\w*(?:code|status|state|success|msg|message|err(?:or|no)?)|ok|ret", re.IGNORECASE)
_LONGEST_NOTICE = 200
_FAMILIAR_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Look:
    tags: frozenset[tuple[str, str]] = frozenset()
    troubles: frozenset[str] = frozenset()
    # What a JSON reply says of itself, such as "code": 200. None if it is not JSON.
    status: list[tuple[str, object]] | None = None
    is_blank: bool = False
    says_no_more: bool = False
    has_unread_rows: bool = False

    def beside(self, page_with_rows: "Look") -> Emptiness:
        if self.has_unread_rows or self.troubles - page_with_rows.troubles:
            return Emptiness.TROUBLE
        if self.says_no_more or (self.status is not None and self.status in ([], page_with_rows.status)):
            return Emptiness.OWN
        if self.is_blank:
            return Emptiness.BLANK
        is_familiar = self.tags and len(self.tags & page_with_rows.tags) >= _FAMILIAR_SHARE * len(self.tags)
        return Emptiness.OWN if is_familiar else Emptiness.FOREIGN


def look_of(whole: Markup, unwrapped: Markup, items: Selector | None, *, has_rows: bool) -> Look:
    source = whole.source.lower()
    troubles = frozenset(TROUBLE.findall(source))
    if items and items.language is Language.JSON and (data := unwrapped.data) is not None:
        status = [item for item in data.items() if _STATUS.fullmatch(item[0])] if isinstance(data, dict) else []
        says_no_more = jmespath.search(items.expression, data) == [] or bool(_NO_MORE.search(str(status)))
        return Look(troubles=troubles, status=status, says_no_more=says_no_more)
    tags = frozenset(_TAG.findall(source))
    if has_rows:
        return Look(tags, troubles)
    # JSON that wraps no HTML is as blank as a page with none.
    text = unwrapped.text if whole.data is not None else whole.text
    says_no_more = len(text) < _LONGEST_NOTICE and bool(_NO_MORE.search(text))
    return Look(tags, troubles, is_blank=not text and not tags, says_no_more=says_no_more)
