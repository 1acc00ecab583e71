"""Prepares text for SQLite's tokenizer, which splits only at spaces and punctuation.

Each Chinese character becomes a token, so any run of them can be found as a phrase. Where punctuation or a
space parts two of them, a token is put between, so that 国人 is not found in 中国，人民. The marks are control
characters, which stored text never has, so they can be taken out again for a snippet.

server/mapping.py states the same rules for a server. Change both together.
"""

import re
import unicodedata
from collections.abc import Iterable

# Han, kana and hangul. The katakana middle dot, U+30FB, is punctuation.
UNSPACED = "\u3005\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff"
_GAP = "\x1f"
_BREAK = "\ue000"

_MAY_NEED_MARKS = re.compile("[^\x00-\u2eff]")
_BETWEEN_CHARACTERS = re.compile(rf"(?<=[{UNSPACED}])[\W_]+(?=[{UNSPACED}])")
# A heading such as "通 知" is spaced out for looks, and is still one word.
_SPACED_OUT = re.compile(rf"(?<![{UNSPACED}])[{UNSPACED}](?: [{UNSPACED}](?![{UNSPACED}]))+")
_RUN = re.compile(rf"[{UNSPACED}]+")
_VARIANT_FORM = re.compile("[０-９Ａ-Ｚａ-ｚ\ufb00-\ufb06\u2f00-\u2fd5]+")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")
_WORD = re.compile(r"[^\W_]")


def add_separators(text: str) -> str:
    if text.isascii() or not _MAY_NEED_MARKS.search(text):
        return text
    text = _PRIVATE_USE.sub(" ", text)
    text = normalize_variants(text)
    text = _SPACED_OUT.sub(lambda run: run[0].replace(" ", ""), text)
    text = _BETWEEN_CHARACTERS.sub(rf"\g<0>{_GAP}{_BREAK}", text)
    return _RUN.sub(lambda run: f"{_GAP}{_GAP.join(run[0])}{_GAP}", text)


def normalize_variants(text: str) -> str:
    """With ordinary characters for full-width letters, ligatures, and the radicals that PDFs use for characters."""
    return _VARIANT_FORM.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)


def remove_separators(text: str) -> str:
    return text.replace(_GAP, "").replace(_BREAK, "")


def has_words(text: str) -> bool:
    return bool(_WORD.search(text))


def split_at_chinese_breaks(text: str) -> list[str]:
    """Someone who types 招标，采购 means two words."""
    return _BETWEEN_CHARACTERS.split(text)


# MERGED search.fts: The language of SQLite's FTS5, in which nothing typed may act as an operator.


# SQLite takes symbols and emoji that are newer than its tables for letters.
_SYMBOLS = "".join(each for each in map(chr, (*range(0x2060, 0x2C00), *range(0x1F000, 0x1FB00))) if not each.isalnum())
TOKENIZER = f"tokenize = 'porter unicode61 remove_diacritics 2 separators {_SYMBOLS}'"


def match_all(terms: Iterable[str]) -> str:
    return " ".join(map(_phrase, terms))


def match_any(terms: Iterable[str]) -> str:
    return " OR ".join(map(_phrase, terms))


def _phrase(term: str) -> str:
    return '"' + add_separators(term).replace('"', '""') + '"'
