"""Recognizes the English and Chinese words that only make a question or a sentence, and say nothing of its subject."""

import re
from collections.abc import Sequence

from sitecrawler.search.folding import simplify

_OPENING_WORDS = frozenset("how what why when where which who can could do does is are should".split())
_STOP_WORDS = _OPENING_WORDS | frozenset(
    """a about already also am an and any anyone anything as at be been being but by did each everything for from had
    happen happens has have i if in into it its just many me much must my need of on or other our please so some
    someone something than that the their them then there these they this those to too us very want was way we were
    whom whose will with would you your""".split()
)
_CONTRACTION = re.compile(r"['’](?:s|m|d|re|ve|ll)$|(?<=do)n['’]t$|(?<=does|..is|.are)n['’]t$")
_MIN_SENTENCE_WORDS = 5
_CHINESE_QUESTION = (
    "请问|怎么办|怎么样|怎么|怎样|如何|为什么|为何|什么时候|什么是|是什么|什么|有哪些|有没有|在哪里|在哪儿|在哪"
    "|哪里|哪儿|哪些|哪个|哪家|是多少|多少|是不是|是否|能不能|可不可以|能否|我想|我要|是谁|[吗呢](?!\\w)"
)
_PARTICLES = frozenset("个上下在了是和与及或这那中里把被给对从到向为我要")
_ASKS_IN_CHINESE = re.compile(_CHINESE_QUESTION)
# 的 is also the end of a few common words.
_CHINESE_STOP_WORD = re.compile(f"{_CHINESE_QUESTION}|可以|应该|才能|一下|[一某这那]个|关于|我的|(?<![目标])的")


def is_question(words: Sequence[str]) -> bool:
    """Return whether the words of a query read as a question or a sentence, and not as keywords."""
    if any(_ASKS_IN_CHINESE.search(simplify(word)) for word in words if not word.isascii()):
        return True
    if len(words) < 3:
        return False
    is_sentence = len(words) >= _MIN_SENTENCE_WORDS and any(map(is_stop_word, words))
    return is_sentence or _normalize(words[0]) in _OPENING_WORDS or words[-1].endswith(("?", "？"))


def is_stop_word(word: str) -> bool:
    """Return whether an English word says nothing of a subject. One in capitals may be a name, such as WHO or IT."""
    return _normalize(word) in _STOP_WORDS and not (len(word) > 1 and word.isupper())


def has_particle(text: str) -> bool:
    """Return whether Chinese text has a character that often stands alone between two words."""
    return not _PARTICLES.isdisjoint(simplify(text))


def split_at_question_words(text: str) -> tuple[list[str], list[str]]:
    """Return the parts of Chinese text between its question words and particles, and those words."""
    parts, dropped, end = [], [], 0
    for match in _CHINESE_STOP_WORD.finditer(simplify(text)):
        parts.append(text[end : match.start()])
        dropped.append(text[match.start() : (end := match.end())])
    return list(filter(None, [*parts, text[end:]])), dropped


def _normalize(word: str) -> str:
    return _CONTRACTION.sub("", word.lower().strip("?？!,.;:"))
