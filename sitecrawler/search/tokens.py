"""Prepares text and query terms for SQLite's FTS5, whose tokenizer splits only at spaces and punctuation.

Separators are inserted so that each Chinese character is a token, and any run of them can be found as a phrase. Where
punctuation or a space parts two of them, a break token is inserted, so that 国人 is not found in 中国，人民.

The server's analyzer states the same rules for a search server. Change both together.
"""

import re
import sqlite3
import unicodedata

from sitecrawler.extract.lazy_regex import lazy_regex

# These are the scripts that are written without spaces: Han, kana and hangul. U+30FB is left out as punctuation.
UNSPACED = "\u3005\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff"
# SQLite would treat symbols and emoji that are newer than its Unicode tables as letters.
_SYMBOLS = "".join(char for char in map(chr, (*range(0x2060, 0x2C00), *range(0x1F000, 0x1FB00))) if not char.isalnum())
# SQLite 3.26, which RHEL 8 and its clones have, cannot take two accents off one letter, as in Vietnamese.
_ACCENT_MODE = 2 if sqlite3.sqlite_version_info >= (3, 27) else 1
TOKENIZER = f"tokenize = 'unicode61 remove_diacritics {_ACCENT_MODE} separators {_SYMBOLS}'"

_ASCII = bytes(range(128))
_SEPARATOR = "\x1f"
_BREAK_TOKEN = "\ue000"
_MAY_NEED_SEPARATORS = re.compile("[^\x00-\u2eff]")
_BETWEEN_CHARACTERS = lazy_regex(rf"(?<=[{UNSPACED}])[\W_]+(?=[{UNSPACED}])")
# A heading such as "通 知" is spaced out for looks, and is still one word.
_SPACED_OUT = lazy_regex(rf"(?<![{UNSPACED}])[{UNSPACED}](?: [{UNSPACED}](?![{UNSPACED}]))+")
_UNSPACED_RUN = lazy_regex(rf"[{UNSPACED}]+")
_VARIANT_FORM = re.compile("[０-９Ａ-Ｚａ-ｚ\ufb00-\ufb06\u2f00-\u2fd5]+")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")
_GAP_AND_WORD = re.compile(r"([\W_]*+)([^\W_]+)")
_TOKEN = lazy_regex(rf"[{UNSPACED}]|[^{UNSPACED}]+")
_WORD = re.compile(r"[^\W_]")


def add_separators(text: str) -> str:
    """Insert the separators that make FTS5 index each Chinese, Japanese or Korean character as a token.

    Such text is also normalized: full-width letters become ordinary ones, and a spaced-out word ("通 知") is joined.
    """
    if not _MAY_NEED_SEPARATORS.search(drop_ascii(text)):
        return text
    text = normalize_variants(_PRIVATE_USE.sub(" ", text))
    text = _join_spaced_out(text)
    text = _BETWEEN_CHARACTERS.sub(lambda gap: f"{gap[0]}{_SEPARATOR}{_BREAK_TOKEN}", text)
    return _UNSPACED_RUN.sub(lambda run: f"{_SEPARATOR}{_SEPARATOR.join(run[0])}{_SEPARATOR}", text)


def drop_ascii(text: str) -> str:
    """Return the other characters of `text`. A regex that seeks one of them takes far longer to pass over English."""
    if text.isascii():
        return ""
    return text.encode(errors="surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")


def normalize_variants(text: str) -> str:
    """Replace full-width letters and digits, ligatures and Kangxi radicals (common in PDFs) with ordinary forms."""
    return _VARIANT_FORM.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)


def split_words(text: str) -> list[tuple[str, str]]:
    """Return each token of `text` after the gap before it. A token is a word, or one character of Chinese."""
    if text.isascii():
        return _GAP_AND_WORD.findall(text)
    words = _GAP_AND_WORD.findall(_join_spaced_out(text))
    return [("" if n else gap, token) for gap, word in words for n, token in enumerate(_TOKEN.findall(word))]


def estimate_word_count(text: str) -> float:
    """Return about how many words `text` has. Two characters of Chinese count as one."""
    return sum(0.5 if is_unspaced(token) else 1 for _, token in split_words(text))


def is_unspaced(text: str) -> bool:
    """Return whether `text` starts with a character of a script that is written without spaces."""
    return not text[:1].isascii() and bool(_UNSPACED_RUN.match(text))


def has_words(text: str) -> bool:
    return bool(_WORD.search(text))


def split_at_chinese_breaks(text: str) -> list[str]:
    """Split `text` at punctuation between Chinese characters, since someone who types 招标，采购 means two words."""
    return [text] if text.isascii() else _BETWEEN_CHARACTERS.split(text)


def _join_spaced_out(text: str) -> str:
    return _SPACED_OUT.sub(lambda run: run[0].replace(" ", ""), text)
