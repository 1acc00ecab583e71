"""Validates the kinds of value that site configs and list configs share, and helps to word their errors.

The `parse_*` functions raise ValueError with a reason, as pydantic's validators do.
"""

import difflib
import re
from collections.abc import Iterable

import regex
from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from w3lib.encoding import resolve_encoding

from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.links.images import ALL_IMAGES, NO_IMAGES

# Word processors and Chinese keyboards type these for ' and ". They quote nothing, and so become part of the value.
_IN_CURLY_QUOTES = re.compile("[“”‘’＂＇„][^“”‘’＂＇„]*[“”‘’＂＇]")
_IN_QUOTING_BRACKETS = re.compile("[「『｢«»‹›《〈【].*[」』｣«»‹›》〉】]")
_CURLY_QUOTE_IN_SELECTOR = re.compile(r"[=(]\s*[“”‘’＂＇]")
# In an escape, a character class or a repeat count, a comma or a space does not separate patterns.
_REGEX_SYNTAX = re.compile(r"\\.|\[(?:\\.|[^\]])*\]|\{\d*,\d*\}")
_PATTERN_SEPARATOR = re.compile(r"[,;]\s|[,;\s]\^?/|[，、；｜\n]|\s\||\|\s")


def reject_curly_quotes(text: str, location: str) -> None:
    """Raise ConfigError if a value is enclosed in curly quotes. The message omits the value, which may be secret."""
    if _IN_CURLY_QUOTES.fullmatch(text.strip()):
        raise ConfigError(
            f"{location}: the value is in curly quotes, which would be read as part of it. Remove them, or in YAML "
            "type straight ones."
        )


def reject_quoting_brackets(text: str, location: str) -> None:
    """Raise ConfigError if a regex or a URL is enclosed in brackets such as 「」. Do not use this for names."""
    text = text.strip()
    if _IN_QUOTING_BRACKETS.fullmatch(text):
        raise ConfigError(
            f"{location}: the value is in the quotes {text[0]}{text[-1]}, which would be read as part of it. Remove "
            "them, or in YAML type straight ones."
        )


def check_selector_quotes(selector: str) -> None:
    """Raise ValueError for a selector such as a[title=“Next”], which is valid CSS but matches nothing."""
    if _CURLY_QUOTE_IN_SELECTOR.search(re.sub(r"'[^']*'|\"[^\"]*\"", "", selector)):
        raise ValueError("it has curly quotes. Type straight ones")


def parse_encoding(text: str) -> str:
    """Return the name of the Python codec that a browser would use for this encoding label."""
    if name := resolve_encoding(text):
        return name
    raise ValueError("not an encoding of the web, such as utf-8, gbk or big5")


def parse_css(text: str) -> str:
    """Return the text unchanged if it is a valid CSS selector without curly quotes, or raise ValueError."""
    check_selector_quotes(text)
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError as error:
        raise ValueError("not a CSS selector") from error
    return text


def parse_url_pattern(text: str) -> str:
    """Return a regex unchanged. Raise ValueError if it is invalid, starts with a quote or looks like several."""
    try:
        re.compile(text)
        regex.compile(text)  # This library runs the pattern, and would on its own accept some mistakes.
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from error
    if text.startswith(tuple("'\"“”‘’")):
        raise ValueError("its quotes would be read as part of it. Leave them out, or in YAML type straight ones")
    if _PATTERN_SEPARATOR.search(_REGEX_SYNTAX.sub("x", text)):
        raise ValueError(
            "it looks like several patterns, but would be read as one. Join them with | and no spaces, as in /a|/b, "
            "or give a list. To match a comma or a space itself, put \\ before it"
        )
    return text


def parse_image_choice(text: str) -> str:
    """Return ALL_IMAGES, NO_IMAGES or a CSS selector for the value of an `images` key.

    Words such as "false" and "All" are recognized because, as selectors, they would silently match nothing.
    """
    word = text.strip().lower()
    if word in (ALL_IMAGES, "true", "yes", "on"):
        return ALL_IMAGES
    if word in (NO_IMAGES, "false", "no", "off"):
        return NO_IMAGES
    return parse_css(text)


def suggest_name(wrong: str, names: Iterable[str], plural: str) -> str:
    """Return a sentence that suggests the name closest to `wrong`, or else lists all `names`, calling them `plural`."""
    by_lower = {name.lower(): name for name in names if name != wrong}
    if closest := difflib.get_close_matches(wrong.lower(), by_lower, n=1, cutoff=0.5):
        return f'Did you mean "{by_lower[closest[0]]}"?'
    return f"The {plural} are: {', '.join(by_lower.values())}."


def end_sentence(text: str) -> str:
    """Add a full stop, unless the text already ends in one or in a question mark."""
    return text if text.endswith((".", "?")) else f"{text}."


def to_clause(message: str) -> str:
    """Reword a pydantic error message so that it can follow a colon."""
    reason = message.removeprefix("Value error, ")
    return reason[0].lower() + reason[1:]
