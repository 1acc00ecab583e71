"""Measures how much of one text is found in another, in languages with spaces and in Chinese."""

import re
from itertools import pairwise

CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")


def normalize_space(text: str) -> str:
    """`text` on one line, with single spaces and no control characters."""
    line = " ".join(text.split())
    return line if line.isprintable() else " ".join(CONTROL_CHARACTERS.sub("", line).split())


# A new text that keeps this share of the old one is an edit of it, and not another page.
MIN_EDIT_OVERLAP = 0.5
_CHINESE = "\u3040-\u30ff\u3400-\u9fff"
# A word, or two neighbouring Chinese characters. The pairs overlap.
_TOKEN = re.compile(rf"(?=([{_CHINESE}]{{2}}))|([^\W{_CHINESE}]+)")


def split_tokens(text: str) -> list[str]:
    return [pair or word for pair, word in _TOKEN.findall(text.lower())]


def contains_title(title: str, text: str) -> bool:
    """Return whether `text` has most words of `title`. Lists often cut or reword the titles of their pages."""
    if title and title in text:
        return True
    wanted = set(split_tokens(title))
    return 2 * len(wanted.intersection(split_tokens(text))) > len(wanted)


def measure_overlap(old: str, new: str) -> float:
    """Return the share of `old` that `new` still has, from 0 to 1. It counts pairs of words, in any order."""
    if set(old.split("\n")) <= set(new.split("\n")):
        return 1
    old_tokens, new_tokens = split_tokens(old), split_tokens(new)
    if pairs := set(pairwise(old_tokens)):
        return len(pairs.intersection(pairwise(new_tokens))) / len(pairs)
    return float(set(old_tokens) <= set(new_tokens))


GARBLED_TEXT_MESSAGE = (
    "text that decodes to replacement characters (\ufffd) or to nonsense. "
    "Name the site's encoding, such as gbk or utf-8, in the config's `encoding` or a crawl's --encoding"
)
_WESTERN_RUN = re.compile("[\x80-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]{6,}")


def has_many_replacements(text: str) -> bool:
    """Return whether much of `text` was lost in decoding. A stray byte, as at the end of a cut title, is not much."""
    lost = text.count("\ufffd")
    return lost >= 3 and lost * 50 >= len(text) and lost * 5 >= sum(not char.isascii() for char in text)


def is_mojibake(text: str) -> bool:
    """Return whether `text` is Chinese, or another script, that was read in a Western one-byte encoding.

    That leaves no replacement character, but runs of accented letters such as no language has.
    """
    if text.isascii():
        return False
    runs = [run for run in _WESTERN_RUN.findall(text) if len(set(run)) >= 5]
    return sum(map(len, runs)) * 5 > len(text)


def quote_excerpt(text: str) -> str:
    """Return the start of `text` in quotation marks, for a message."""
    line = normalize_space(text[:500])
    return f'"{line[:60]}…"' if len(line) > 60 else f'"{line}"'
