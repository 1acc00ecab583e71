"""Makes crawled text and URLs harmless in every service's messages.

The services have no escapes in common, and some have none at all. So a character that could act is replaced by one that
looks like it, which works in any markup and against the links that an app finds by itself.
"""

import re
from urllib.parse import quote

import can_ada

# These are surrogates, and the control and invisible characters that are no white space.
_INVISIBLE = re.compile(
    r"(?!\s)[\x00-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u206f\ud800-\udfff\ufeff]"
)
_ACTIVE = re.compile(
    r"""
      [][<>*`~|\\]  # links, tags, emphasis, code and escapes
    | (?<![^\W_])_ | _(?![^\W_])  # emphasis, which an underscore inside a word is not
    | &(?=\#|\w+;)  # a character reference, which could spell any of these
    | (?<![a-z\d])\#  # a channel, a hashtag or a heading
    | (?<!\S)/(?=[a-z/])  # a bot's command, or a URL without its scheme
    | (?<!\d):(?=\S) | :(?=[^\d\s])  # a URL's scheme or an emoji's name, but not a time
    | =(?=\?)  # an encoded word, which a mail header would decode
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A browser takes a Chinese full stop in a domain name for a dot.
_DOT_IN_DOMAIN = re.compile(r"(?<=\S)\.(?=[^\W\d])|(?<=www)\.|(?<=[a-z\d])[。．｡](?=[a-z]{2})", re.IGNORECASE)
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3,}")
# At the start of a line, Markdown takes these for a list, a rule, or the underline of a heading.
_BLOCK_MARK = re.compile(r"^(\d{1,9}(?=[.)]))?((?<=\d)[.)](?= |$)|[-+=](?=[-= ]|$))")
# Markdown would decode a character reference in a link's target.
_REFERENCE_END = re.compile(r"(&#?\w+);")
# Unlike the full-width dot, this one is not allowed in a domain name.
_ONE_DOT_LEADER = "\u2024"
# Some services take the full-width at sign for a mention too.
_SMALL_AT_SIGN = "\ufe6b"
_FULL_WIDTH_OFFSET = 0xFEE0
_MAX_LINES = 8


def escape_text(text: str, max_bytes: int) -> str:
    """Return the text as one line that can mention nobody and make no link, cut in the middle to about `max_bytes`.

    The end is kept because that of a notice's title says what kind it is.
    """
    return _escape(_shorten(_to_line(text), max_bytes))


def escape_lines(text: str, max_bytes: int) -> list[str]:
    """Return the lines of a text, each escaped as by `escape_text`, cut in the middle to about `max_bytes` in all."""
    lines = list(filter(None, map(_to_line, text.split("\n"))))
    if len(lines) > _MAX_LINES:
        lines = [*lines[: _MAX_LINES - 3], "…", *lines[-2:]]
    return [_escape(line.strip()) for line in _shorten("\n".join(lines), max_bytes).splitlines()]


def escape_line_start(line: str) -> str:
    """Return a line of Markdown that stays part of its paragraph, whatever text it starts with."""
    return _BLOCK_MARK.sub(lambda match: (match[1] or "") + _widen(match[2]), line)


def escape_url(url: str, *, site_only: bool = False) -> str:
    """Return the URL without a login, and with all that could end a link percent-encoded, or "" if it is not HTTP."""
    url = url.encode(errors="replace").decode()
    if not can_ada.can_parse(url) or (parsed := can_ada.parse(url)).protocol not in ("http:", "https:"):
        return ""
    rest = "/" if site_only else parsed.pathname + parsed.search + parsed.hash
    return quote(parsed.origin, safe=":/[]") + _REFERENCE_END.sub(r"\1%3B", quote(rest, safe="%/:?=&#+,;!$"))


def _to_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def _shorten(text: str, max_bytes: int) -> str:
    if len(encoded := text.encode()) <= max_bytes:
        return text
    start, end = encoded[: max_bytes * 3 // 4], encoded[-(max_bytes // 4) :]
    return f"{start.decode(errors='ignore')}…{end.decode(errors='ignore')}"


def _escape(line: str) -> str:
    line = _IP_ADDRESS.sub(lambda match: match[0].replace(".", _ONE_DOT_LEADER), line)
    line = _DOT_IN_DOMAIN.sub(_ONE_DOT_LEADER, line)
    line = re.sub("[@＠]", _SMALL_AT_SIGN, line)
    return _ACTIVE.sub(lambda match: _widen(match[0]), line)


def _widen(character: str) -> str:
    return chr(ord(character) + _FULL_WIDTH_OFFSET)
