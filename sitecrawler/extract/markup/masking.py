"""Replaces secrets with their placeholders in a page's cleaned markup."""

from collections.abc import Callable
from html import escape, unescape

from sitecrawler.extract.lazy_regex import lazy_regex

# In cleaned markup every attribute is in double quotes, and "<" is escaped in text.
_TAG = lazy_regex(r'(<(?:[^>"]|"[^"]*")*+>)')
_ATTRIBUTE_VALUE = lazy_regex(r'"[^"]*"')


def mask_markup(markup: str | None, mask: Callable[[str], str]) -> str | None:
    """Return `markup` with `mask` applied to its text and attribute values as they read without HTML escapes.

    Returns None if tags divide a secret, or divide it from the "key=" by which it is known, so that only the page's
    masked text is kept.
    """
    if markup is None:
        return None

    def mask_escaped(escaped: str) -> str:
        text = unescape(escaped)
        masked = mask(text)
        return escaped if masked == text else escape(masked)

    pieces = _TAG.split(markup)
    pieces[::2] = map(mask_escaped, pieces[::2])
    pieces[1::2] = (
        _ATTRIBUTE_VALUE.sub(lambda value: f'"{mask_escaped(value[0][1:-1])}"', tag) for tag in pieces[1::2]
    )
    text = unescape("".join(pieces[::2]))
    return "".join(pieces) if mask(text) == text else None
