"""Removes the text in which a page and its near-duplicate may differ: buttons, view counters, "Printed on" lines."""

import re
from functools import lru_cache
from heapq import nlargest

from sitecrawler.extract.keywords import VIEW_COUNT_NAME
from sitecrawler.extract.lazy_regex import lazy_regex

_MAX_BOILERPLATE_LENGTH = 160
_PRINT = (
    r"print(?:able|er[- ]friendly|[- ]friendly)?(?: (?:this )?(?:page|article|version|view|preview)| this)?"
    r"|(?:打印|列印)(?:本页|此页|本文|此文|本稿|文章|页面|预览|版本|版|页)?"
)
_BUTTON = (
    rf"{_PRINT}|close(?: (?:this )?(?:window|page))?|(?:go )?back(?: to (?:the )?(?:top|list|article|page))?"
    r"|(?:关闭|關閉)(?:本|此|当前)?(?:窗口|页面|页|視窗)?|返回(?:顶部|列表|上一页|原文|正文)?|我要纠错|收藏本页"
    r"|字[体号][\s:：\[【]*[大中小](?:\W*[大中小]){2}"
)
_SEPARATORS = r"[\s|｜/·•\[\]【】()（）<>«»←]*+"
_BUTTONS = lazy_regex(rf"(?:{_SEPARATORS}(?>{_BUTTON}))+{_SEPARATORS}", re.IGNORECASE)
_PRINTED_ON_NOTE = lazy_regex(
    r"(?:(?:this page was )?printed (?:from|on|at)|打印(?:时间|日期))[\s:：]*"
    r"(?:https?://\S+(?: on [\d\s:/.-]+)?|[\d\s:/.年月日-]+)",
    re.IGNORECASE,
)
_VIEW_COUNTER = lazy_regex(
    r"(?:^|(?<=[\s|｜·\[【(（]))"
    rf"(?:{VIEW_COUNT_NAME}\s*[:：]\s*\d[\d,]*(?:\s*次)?"
    r"|\d[\d,]* views$|^(?:read|viewed) \d[\d,]* times\.?$)(?![\w%])",
    re.IGNORECASE,
)
_PRINT_MARK = lazy_regex(_PRINT, re.IGNORECASE)
# A hyphen between ASCII characters does not split a title, because it is part of a name or a number.
_TITLE_SEPARATOR = lazy_regex(r"\s[-–—·»]+\s|:\s|[|｜_：()（）\[\]【】]|(?<![ -~])[-—]+|[-—]+(?![ -~])")


def strip_boilerplate(line: str) -> str:
    """Return `line` without view counters, or "" if only buttons ("Print", "Back") or "Printed on …" remain.

    A line that is long or has a Chinese full stop is prose, and is returned unchanged.
    """
    return line if len(line) > _MAX_BOILERPLATE_LENGTH or "。" in line else _strip_short_line(line)


def find_longest_line(text: str) -> str:
    """Return the longest line of `text`, after removing view counters, buttons and "Printed on" notes.

    Near-duplicates share this line even if their main texts were delimited differently, so it serves as their key.
    """
    return max(map(strip_boilerplate, nlargest(3, text.split("\n"), key=len)), key=len)


def split_title(title: str) -> tuple[tuple[str, ...], bool]:
    """Split a title into its parts, such as a heading and the site's name, and drop any like "Print version".

    Return the remaining parts, and True if one was dropped.
    """
    parts = list(filter(None, map(str.strip, _TITLE_SEPARATOR.split(title))))
    kept = tuple(part for part in parts if not _PRINT_MARK.fullmatch(part))
    return kept, len(kept) < len(parts)


@lru_cache(maxsize=4096)
def _strip_short_line(line: str) -> str:
    remainder, counters = _VIEW_COUNTER.subn("", line)
    if counters:
        remainder = " ".join(remainder.split()).strip(" |｜·")
    return "" if _BUTTONS.fullmatch(remainder) or _PRINTED_ON_NOTE.fullmatch(remainder) else remainder
