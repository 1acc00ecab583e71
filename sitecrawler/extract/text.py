"""Normalizes, shortens and compares plain text."""

from itertools import pairwise

from sitecrawler.extract.lazy_regex import lazy_regex

# Chinese characters and Japanese kana, for use inside a regex character class.
CJK_RANGE = "\u3040-\u30ff\u3400-\u9fff"
CONTROL_CHARACTERS = lazy_regex("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")
# A new text that keeps at least this share of the old one counts as an edit of it, and not as another page.
MIN_EDIT_OVERLAP = 0.5

_CHINESE = lazy_regex(f"[{CJK_RANGE}]")
_CHINESE_OR_BEYOND = lazy_regex(r"[^\0-\u3000]")
_WRAPPED_CHINESE = lazy_regex(r"(?<=[\u3001-\u30ff\u3400-\u9fff])[ \t]*\n\s*(?=[\u3001-\u30ff\u3400-\u9fff])")
_TOKEN = lazy_regex(rf"(?=([{CJK_RANGE}]{{2}}))|([^\W{CJK_RANGE}]+)")


def remove_spaces(text: str) -> str:
    """Return `text` with no white space, so that two spellings of it can be compared."""
    return "".join(text.split())


def normalize_space(text: str) -> str:
    """Return `text` on one line, with single spaces and no control characters."""
    line = " ".join(text.split())
    return line if line.isprintable() else " ".join(CONTROL_CHARACTERS.sub("", line).split())


def unwrap_chinese(text: str) -> str:
    """Remove the newlines between Chinese characters. Chinese uses no spaces, so these must not become any."""
    if text.isascii() or "\n" not in text or not _CHINESE_OR_BEYOND.search(text):
        return text
    return _WRAPPED_CHINESE.sub("", text)


def has_chinese(text: str) -> bool:
    """Return whether `text` has a Chinese character or Japanese kana."""
    return not text.isascii() and _CHINESE.search(text) is not None


def shorten(text: str, length: int) -> str:
    """Return `text` within a limit of `length` characters, of which the last is an ellipsis if anything was cut."""
    return text if len(text) <= length else f"{text[: length - 1]}…"


def quote_excerpt(text: str) -> str:
    """Return the start of `text` in quotation marks, for use in a message."""
    line = normalize_space(text[:500])
    return f'"{line[:60]}…"' if len(line) > 60 else f'"{line}"'


def split_tokens(text: str) -> list[str]:
    """Split `text` into lower-case words. Chinese has no spaces, so it is split into overlapping bigrams."""
    return [bigram or word for bigram, word in _TOKEN.findall(text.lower())]


def has_most_title_words(title: str, text: str) -> bool:
    """Return whether `text` has over half the words of `title`, in any order. Lists shorten or reword titles."""
    if title and title in text:
        return True
    title_tokens = set(split_tokens(title))
    return 2 * len(title_tokens.intersection(split_tokens(text))) > len(title_tokens)


def measure_overlap(old: str, new: str) -> float:
    """Return the share of `old` that is still in `new`, from 0 to 1, by counting pairs of adjacent words."""
    if set(old.split("\n")) <= set(new.split("\n")):
        return 1
    old_tokens, new_tokens = split_tokens(old), split_tokens(new)
    if pairs := set(pairwise(old_tokens)):
        return len(pairs.intersection(pairwise(new_tokens))) / len(pairs)
    return float(set(old_tokens) <= set(new_tokens))
