"""Folds text to the form in which words are compared: in lower case, without accents, and in simplified Chinese."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

from sitecrawler.search.tokens import drop_ascii, normalize_variants

# This leaves out ASCII, common punctuation and the scripts of East Asia, which are most of any text.
_MAY_BE_FOLDED = re.compile("[^\x00-\x7f\xa0\u2000-\u206f\u3000-\u3029\u3030-\ud7a3\uff00-\uff0f\uff1a-\uff20]+")
# These are the combining marks that belong to no one script, and the variation selectors, which only choose a glyph.
_MARKS = "\u0300-\u036f\u20d0-\u20f0\u302a-\u302f\ufe00-\ufe0f\ufe20-\ufe2f\U000e0100-\U000e01ef"
_MARK = re.compile(f"[{_MARKS}]")
_CHANGES_LENGTH = re.compile(f"[{_MARKS}\ufb00-\ufb06]")
_CHINESE = re.compile("[\u3400-\u9fff]")


@cache
def get_simplified_forms() -> dict[str, str]:
    """Return the simplified form of each traditional Chinese character. No form is itself a key."""
    _, pairs = files(__package__).joinpath("chinese_variants.txt").read_text(encoding="utf-8").split("\n", 1)
    return {pair[0]: pair[1] for pair in pairs.split()}


def simplify(text: str) -> str:
    """Return `text` with each traditional Chinese character in its simplified form."""
    if text.isascii() or not _CHINESE.search(text):
        return text
    return _get_traditional_pattern().sub(lambda match: get_simplified_forms()[match[0]], text)


@cache
def _get_traditional_pattern() -> re.Pattern[str]:
    return re.compile(f"[{''.join(get_simplified_forms())}]")


def drop_marks(text: str) -> str:
    """Return `text` without combining marks and variation selectors, which would part a word as punctuation does."""
    return _MARK.sub("", text) if changes_length(text) else text


def fold(text: str) -> str:
    """Return `text` folded. Its length changes only if it has a ligature or a combining mark."""
    if text.isascii():
        return text.lower()
    others = drop_ascii(text)
    if _MAY_BE_FOLDED.search(others):
        text = _MAY_BE_FOLDED.sub(lambda run: run[0].translate(_FOLDED), text)
    return (simplify(text) if _CHINESE.search(others) else text).lower()


def make_foldable(text: str) -> str:
    """Return `text` without ligatures and combining marks, so that an offset is the same in it and in its folding."""
    if not changes_length(text):
        return text
    return _CHANGES_LENGTH.sub(lambda match: fold_character(match[0]), unicodedata.normalize("NFC", text))


def changes_length(text: str) -> bool:
    """Return whether folding turns a character of `text` into none or several."""
    return bool(_CHANGES_LENGTH.search(drop_ascii(text)))


def fold_character(character: str) -> str:
    """Return what one character is folded to, which may be nothing or several characters."""
    if _MARK.match(character):
        return ""
    if character.isalpha() and (base := unicodedata.normalize("NFD", character)[0]).isascii():
        return base.lower()
    plain = normalize_variants(character)
    if plain >= "\u3400":
        plain = get_simplified_forms().get(plain, plain)
    return folded if len(folded := plain.casefold()) == len(plain) else plain.lower()


class _FoldingTable(dict[int, str]):
    """Maps code points to their folded forms for `str.translate`, and computes each when it is first looked up."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, fold_character(chr(code)))


_FOLDED = _FoldingTable()
