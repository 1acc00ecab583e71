"""Detects text that was decoded with the wrong encoding, and so must not be stored."""

from sitecrawler.extract.lazy_regex import lazy_regex

GARBLED_TEXT_MESSAGE = (
    "text that decodes to replacement characters (\ufffd) or to nonsense. "
    "Name the site's encoding, such as gbk or utf-8, in the config's `encoding` or a crawl's --encoding"
)
_CP1252_RUN = lazy_regex("[\x80-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]{6,}")


def is_garbled(
    text: str, *, has_decoding_errors: bool, has_wrong_encoding: bool = False, may_be_mojibake: bool = True
) -> bool:
    """Return whether decoding has made `text` unreadable, so that it must not be stored.

    The flags describe the response that the text came from. They are needed because a page may contain replacement
    characters or nonsense of its own, which no other encoding would repair:

    - `has_decoding_errors`: some of its bytes could not be decoded.
    - `has_wrong_encoding`: its bytes are clearly in another encoding than the one that was used.
    - `may_be_mojibake`: it may have been decoded with a one-byte encoding.
    """
    if text.isascii():
        return False
    return (
        has_wrong_encoding
        or (has_decoding_errors and has_many_replacements(text))
        or (may_be_mojibake and is_mojibake(text))
    )


def has_many_replacements(text: str) -> bool:
    """Return whether a large part of `text` is U+FFFD. A few, as at the end of a truncated title, do not count."""
    count = text.count("\ufffd")
    return count >= 3 and count * 50 >= len(text) and count * 5 >= sum(not char.isascii() for char in text)


def is_mojibake(text: str) -> bool:
    """Return whether `text` looks like Chinese, or another script, decoded with a Western one-byte encoding.

    That leaves no replacement characters, but long runs of accented letters that occur in no real language. They must
    make up over a fifth of the text.
    """
    runs = [run for run in _CP1252_RUN.findall(text) if len(set(run)) >= 5]
    return sum(map(len, runs)) * 5 > len(text)
