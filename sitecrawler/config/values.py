"""What the readers of all configs check and say in the same way."""

import difflib
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from w3lib.encoding import resolve_encoding

from sitecrawler.extract.pictures import ALL, NONE

_SWITCH = dict.fromkeys([ALL, "true", "yes", "on"], ALL) | dict.fromkeys([NONE, "false", "no", "off"], NONE)


def encoding_named(text: str) -> str:
    if name := resolve_encoding(text):
        return name
    raise ValueError("not an encoding of the web, such as utf-8, gbk or big5")


def css_selector(text: str) -> str:
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError as error:
        raise ValueError("not a CSS selector") from error
    return text


def which_images(text: str) -> str:
    """Taken for a selector, "false" or "All" would match nothing, and say nothing."""
    return _SWITCH.get(text.strip().lower()) or css_selector(text)


def did_you_mean(wrong: str, names: Iterable[str], plural: str) -> str:
    spelt = {name.lower(): name for name in names if name != wrong}
    nearest = difflib.get_close_matches(wrong.lower(), spelt, n=1, cutoff=0.5)
    return f'Did you mean "{spelt[nearest[0]]}"?' if nearest else f"The {plural} are: {', '.join(spelt.values())}."


def as_a_sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def as_a_clause(message: str) -> str:
    """A message of pydantic's, to follow a colon."""
    reason = message.removeprefix("Value error, ")
    return reason[0].lower() + reason[1:]
