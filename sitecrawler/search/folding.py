"""Folds text to the form in which words are compared: in lower case, without accents, and in simplified Chinese."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from sitecrawler.search.tokens import normalize_variants

_NOT_ASCII = re.compile("[^\x00-\x7f]+")
_LAST_ACCENT = "\u0331"


@cache
def get_simplified_forms() -> dict[str, str]:
    """Return the simplified form of each traditional Chinese character. No form is itself a key."""
    _, pairs = Path(__file__).with_name("chinese_variants.txt").read_text(encoding="utf-8").split("\n", 1)
    return {pair[0]: pair[1] for pair in pairs.split()}


def fold(text: str) -> str:
    """Return `text` folded. Its length changes only if it has a ligature or a combining accent."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDED), text)
    return text.lower()


def fold_character(character: str) -> str:
    """Return what one character is folded to, which may be nothing or several characters."""
    if "\u0300" <= character <= _LAST_ACCENT:
        return ""
    if character.isalpha() and (base := unicodedata.normalize("NFD", character)[0]).isascii():
        return base.lower()
    plain = normalize_variants(character)
    if plain >= "\u3400":
        plain = get_simplified_forms().get(plain, plain)
    return folded if len(folded := plain.casefold()) == len(plain) else plain.lower()


class _FoldingTable(dict[int, str]):
    """Is a table for `str.translate` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, fold_character(chr(code)))


_FOLDED = _FoldingTable()
