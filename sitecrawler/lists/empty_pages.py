"""Tells a list's own page with no rows left from a page that was sent in its place."""

import re
from dataclasses import dataclass

import jmespath

from sitecrawler.extract.keywords import OUTAGE_WORDS
from sitecrawler.extract.nodes import MarkupNode
from sitecrawler.extract.selectors import Selector, SelectorLanguage
from sitecrawler.lists.stop_reasons import EmptyPageKind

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
class PageSignature:
    tags: frozenset[tuple[str, str]] = frozenset()
    troubles: frozenset[str] = frozenset()
    # What a JSON reply says of itself, such as "code": 200. None if it is not JSON.
    status: list[tuple[str, object]] | None = None
    is_blank: bool = False
    has_end_notice: bool = False
    has_unread_rows: bool = False

    def classify_empty_page(self, page_with_rows: "PageSignature") -> EmptyPageKind:
        if self.has_unread_rows or self.troubles - page_with_rows.troubles:
            return EmptyPageKind.ERROR
        if self.has_end_notice or (self.status is not None and self.status in ([], page_with_rows.status)):
            return EmptyPageKind.NO_MORE_ROWS
        if self.is_blank:
            return EmptyPageKind.BLANK
        is_familiar = self.tags and len(self.tags & page_with_rows.tags) >= _FAMILIAR_SHARE * len(self.tags)
        return EmptyPageKind.NO_MORE_ROWS if is_familiar else EmptyPageKind.UNRELATED


def look_of(whole: MarkupNode, unwrapped: MarkupNode, items: Selector | None, *, has_rows: bool) -> PageSignature:
    source = whole.source.lower()
    troubles = frozenset(OUTAGE_WORDS.findall(source))
    if items and items.language is SelectorLanguage.JSON and (data := unwrapped.data) is not None:
        status = [item for item in data.items() if _STATUS.fullmatch(item[0])] if isinstance(data, dict) else []
        says_no_more = jmespath.search(items.expression, data) == [] or bool(_NO_MORE.search(str(status)))
        return PageSignature(troubles=troubles, status=status, has_end_notice=says_no_more)
    tags = frozenset(_TAG.findall(source))
    if has_rows:
        return PageSignature(tags, troubles)
    # JSON that wraps no HTML is as blank as a page with none.
    text = unwrapped.text if whole.data is not None else whole.text
    says_no_more = len(text) < _LONGEST_NOTICE and bool(_NO_MORE.search(text))
    return PageSignature(tags, troubles, is_blank=not text and not tags, has_end_notice=says_no_more)
