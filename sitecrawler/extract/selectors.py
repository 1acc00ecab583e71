"""A user's selector, in any of its languages, checked when it is read."""

import re
from dataclasses import dataclass, field
from enum import StrEnum

import jmespath
import parsel
import regex
from cssselect import SelectorError

_ATTRIBUTE = re.compile(r"(.*?)\s*@([\w:.-]+)", re.DOTALL)
# What the libraries raise for a bad expression, beside their own errors: XPath has Python's regexes as functions,
# and JMESPath compares and rounds whatever it is given.
SELECTOR_ERRORS = (
    ValueError,
    TypeError,
    OverflowError,
    RecursionError,
    MemoryError,
    re.error,
    regex.error,
    SelectorError,
)


class SelectorLanguage(StrEnum):
    CSS = "css"
    XPATH = "xpath"
    REGEX = "re"
    JSON = "json"
    HEADER = "header"
    GROUP = "group"  # of the regex that matched a row


_PREFIXES = [language for language in SelectorLanguage if language is not SelectorLanguage.GROUP]


@dataclass(frozen=True, slots=True)
class Selector:
    language: SelectorLanguage
    expression: str
    attribute: str | None = None
    # Of a regex: the group to give. None is group 1, else the match.
    group: str | int | None = None
    is_first_only: bool = False
    # For messages: where and how the user wrote it, and what to bear in mind if it matches nothing.
    label: str = field(default="", repr=False)
    caution: str = field(default="", repr=False)

    def describe_miss(self, url: str) -> str:
        return f"{self.label} matches nothing on {url}" + (f"\n{self.caution}" if self.caution else "")


def parse_selector(text: str, label: str = "") -> Selector:
    """Raises ValueError with the reason."""
    prefix, colon, rest = text.partition(":")
    language, expression = (
        (SelectorLanguage(prefix), rest.strip()) if colon and prefix in _PREFIXES else (SelectorLanguage.CSS, text)
    )
    attribute = None
    if language is SelectorLanguage.CSS and (found := _ATTRIBUTE.fullmatch(expression)):
        expression, attribute = found.groups()
    if expression:
        _check(language, expression)
    elif not attribute:
        raise ValueError("the selector is empty")
    return Selector(language, expression, attribute, label=label)


def _check(language: SelectorLanguage, expression: str) -> None:
    try:
        match language:
            case SelectorLanguage.CSS:
                parsel.Selector("<p>").css(expression)
            case SelectorLanguage.XPATH:
                parsel.Selector("<p>").xpath(expression)
            case SelectorLanguage.REGEX:
                regex.compile(expression)
            case SelectorLanguage.JSON:
                jmespath.compile(expression)
    except SELECTOR_ERRORS as error:
        reasons = {
            SelectorLanguage.CSS: "not a CSS selector. Other kinds start with xpath:, re:, json: or header:",
            SelectorLanguage.XPATH: "not XPath 1.0",
            SelectorLanguage.REGEX: f"not a regular expression: {error}",
            SelectorLanguage.JSON: 'not JMESPath. A key with Chinese or a hyphen in it needs "double quotes"',
        }
        raise ValueError(reasons[language]) from error
