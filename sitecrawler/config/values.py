"""What the readers of all configs check and say in the same way."""

import difflib
import re
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from w3lib.encoding import resolve_encoding

from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.images import ALL_IMAGES, NO_IMAGES

_SWITCH = dict.fromkeys([ALL_IMAGES, "true", "yes", "on"], ALL_IMAGES) | dict.fromkeys(
    [NO_IMAGES, "false", "no", "off"], NO_IMAGES
)

# Word processors and Chinese keyboards type these for ' and ". They quote nothing, and so become part of the value.
_IN_CURLY_QUOTES = re.compile("[“”‘’＂＇„][^“”‘’＂＇„]*[“”‘’＂＇]")
_IN_QUOTING_BRACKETS = re.compile("[「『｢«»‹›《〈【].*[」』｣«»‹›》〉】]")
_CURLY_IN_A_SELECTOR = re.compile(r"[=(]\s*[“”‘’＂＇]")


def refuse_curly_quotes(text: str, place: str) -> None:
    """Raise ConfigError if the value `text` stands in curly quotes. The message leaves it out, as it may be secret."""
    if _IN_CURLY_QUOTES.fullmatch(text.strip()):
        raise ConfigError(
            f"{place}: the value is in curly quotes, which would be read as part of it. Remove them, or in YAML type "
            "straight ones."
        )


def refuse_quoting_brackets(text: str, place: str) -> None:
    """Raise ConfigError if a pattern or a URL stands in brackets such as 「」. A name or a title may well do so."""
    if _IN_QUOTING_BRACKETS.fullmatch(text := text.strip()):
        raise ConfigError(
            f"{place}: the value is in the quotes {text[0]}{text[-1]}, which would be read as part of it. Remove them, "
            "or in YAML type straight ones."
        )


def check_selector_quotes(selector: str) -> None:
    """Raise ValueError for a selector such as a[title=“Next”], which is valid CSS but matches nothing."""
    if _CURLY_IN_A_SELECTOR.search(re.sub(r"'[^']*'|\"[^\"]*\"", "", selector)):
        raise ValueError("it has curly quotes. Type straight ones")


def encoding_named(text: str) -> str:
    if name := resolve_encoding(text):
        return name
    raise ValueError("not an encoding of the web, such as utf-8, gbk or big5")


def css_selector(text: str) -> str:
    check_selector_quotes(text)
    try:
        LexborHTMLParser("").css(text)
    except SelectolaxError as error:
        raise ValueError("not a CSS selector") from error
    return text


def which_images(text: str) -> str:
    """Taken for a selector, "false" or "All" would match nothing, and say nothing."""
    return _SWITCH.get(text.strip().lower()) or css_selector(text)


def suggest_name(wrong: str, names: Iterable[str], plural: str) -> str:
    spelt = {name.lower(): name for name in names if name != wrong}
    nearest = difflib.get_close_matches(wrong.lower(), spelt, n=1, cutoff=0.5)
    return f'Did you mean "{spelt[nearest[0]]}"?' if nearest else f"The {plural} are: {', '.join(spelt.values())}."


def as_a_sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def as_a_clause(message: str) -> str:
    """A message of pydantic's, to follow a colon."""
    reason = message.removeprefix("Value error, ")
    return reason[0].lower() + reason[1:]
