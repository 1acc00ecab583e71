"""Finds the labels in a line of a notice, and reduces them to the bare form that the vocabulary expects."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from sitecrawler.extract.facts.notices.vocabulary import term
from sitecrawler.extract.lazy_regex import lazy_regex

MAX_LABEL_CHARACTERS = 40

_KNOWN_LABELS = (
    "buyer.label",
    "buyer.other_label",
    "agent.label",
    "number.project",
    "number.tender",
    "winners.heading",
)
# In 中标(成交金额), the bracket holds the label's own end.
_BRACKETS = lazy_regex(r"\((?!成交金额\))[^()]*\)|[()【】\[\]*■●◆]")
# These are matched backwards from a colon. A Chinese label ends at any punctuation, and an English one has spaces.
_REVERSED_CHINESE_LABEL = lazy_regex(
    r" ?(?:\)[^()]{0,30}\( ?|[\u4e00-\u9fff/】【]|、(?![\d一二三四五六七八九十])"
    r"|(?<![A-Za-z\d])[A-Za-z\d]{1,2}(?![A-Za-z\d.-]))+"
)
_REVERSED_ENGLISH_LABEL = lazy_regex(r" ?(?:\)[^()]{0,30}\(|\d{1,2} (?=toL)|[A-Za-z#/&'_.]| (?!\.))+")
_DIGITS = str.maketrans("一二三四五六七八九ⅠⅡⅢⅣⅤⅥ", "123456789123456")


def to_key(label: str) -> str:
    """Return a label without its numbering, its lot and anything in brackets."""
    key = (
        term("lot.marker").sub("", _BRACKETS.sub("", strip_numbering(label))).removeprefix("其中")
    )  # 其中 means "of which".
    key = term("money.label_suffix").sub("", key)
    return key.replace("_", " ").strip(" :-") if key.isascii() else key.replace(" ", "").strip(":")


def find_labels(line: str) -> Iterator[tuple[int, int, int]]:
    """Yield where each label of a line starts and ends, and where its value starts."""
    previous_end = 0
    for colon in _compile_colon().finditer(line):
        before = line[max(previous_end, colon.start() - MAX_LABEL_CHARACTERS) : colon.start()]
        label = (_REVERSED_ENGLISH_LABEL if before.isascii() else _REVERSED_CHINESE_LABEL).match(before[::-1])
        if label and label[0].strip() and not term("layout.inner_label").fullmatch(to_key(label[0][::-1])):
            yield colon.start() - len(label[0].rstrip()), colon.start(), colon.end()
            previous_end = colon.end()


def starts_with_label(line: str) -> bool:
    """Return whether a line starts with a label and a colon."""
    first = next(find_labels(strip_numbering(line[: MAX_LABEL_CHARACTERS * 2])), None)
    return first is not None and first[0] == 0


def is_label(words: str) -> bool:
    """Return whether `words` read as a label, although no colon follows them."""
    return len(words) <= MAX_LABEL_CHARACTERS and _is_known_label(words)


def strip_numbering(words: str) -> str:
    """Return `words` without a number such as "2.1" or "(3)" before them."""
    numbering = term("layout.numbering").match(words := words.strip())
    return words[numbering.end() :].strip() if numbering else words


def name_lot(words: str) -> str:
    """Return the same name for a lot, such as "2", however `words` spell it."""
    marker = term("lot.marker").match(words)
    name = marker["after"] or marker["before"] if marker else words[:MAX_LABEL_CHARACTERS]
    return name.translate(_DIGITS).lstrip("0").upper()


@lru_cache(maxsize=1024)
def _is_known_label(words: str) -> bool:
    key = to_key(words)
    return bool(term("layout.column").fullmatch(key) or any(term(name).search(key) for name in _KNOWN_LABELS))


@cache
def _compile_colon() -> re.Pattern[str]:
    return re.compile(rf"(?:(?<!\d):|:(?!\d\d)|(?<=[包段项]\d):)(?!//) ?|{term('layout.unwritten_colon').pattern}")
