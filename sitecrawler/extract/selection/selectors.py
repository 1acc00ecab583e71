"""Parses and validates a config's selectors: CSS, XPath, regex, JMESPath, a header's name or a template."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import jmespath
import parsel
import regex
from cssselect import SelectorError

from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.lazy_regex import lazy_regex

PLACEHOLDER = lazy_regex(r"\{(\w+)\}")
_ATTRIBUTE_SUFFIX = lazy_regex(r"(.*?)\s*@([\w:.-]+)", re.DOTALL)
# A bad expression can raise built-in errors as well as the libraries' own, because XPath can call Python's regexes,
# and JMESPath compares and rounds values of any type.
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
    """Enumerates the languages of selectors. Each value but GROUP is also a selector's prefix, as in `xpath:`."""

    CSS = "css"
    XPATH = "xpath"
    REGEX = "re"
    JSON = "json"
    HEADER = "header"
    GROUP = "group"  # This selects a named group of the regex that matched a row.


_PREFIXES = [language for language in SelectorLanguage if language is not SelectorLanguage.GROUP]


@dataclass(frozen=True, slots=True)
class Selector:
    """Holds one validated selector from a config. `Node.select` applies it to a response."""

    language: SelectorLanguage
    expression: str
    attribute: str | None = None
    # The regex group to return. None means group 1, or the whole match if the regex has no groups.
    group: str | int | None = None
    is_first_only: bool = False
    # Messages show `label` (where and how the user wrote the selector), and add `caution` if it matches nothing.
    label: str = field(default="", repr=False)
    caution: str = field(default="", repr=False)

    def describe_miss(self, url: str) -> str:
        """Return the message that this selector matched nothing on the page at `url`, followed by any `caution`."""
        message = f"{self.label} matches nothing on {url}"
        return f"{message}\n{self.caution}" if self.caution else message


@dataclass(frozen=True, slots=True)
class FieldTemplate:
    """Defines a field that is built from other fields, as in "/view/{id}"."""

    text: str

    def can_fill(self, values: Mapping[str, str]) -> bool:
        return all(values.get(name) for name in PLACEHOLDER.findall(self.text))


@dataclass(frozen=True, slots=True)
class FieldRule:
    """Holds one of a crawl's `rules`: the fields to read from each page whose URL has a match of a regex."""

    match: Selector
    fields: Mapping[str, Selector | FieldTemplate]
    types: Mapping[str, FactType]


def fill_template(template: str, values: Mapping[str, str | int]) -> str:
    """Replace the placeholders in `template` with `values`, unescaped. Unknown placeholders stay as they are."""
    return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


def parse_selector(text: str, label: str = "") -> Selector:
    """Parse a selector such as `a.title @href` or `xpath://h1`. Raises ValueError, with the reason, if invalid.

    `label` names the selector in later error messages.
    """
    prefix, colon, after_prefix = text.partition(":")
    language, expression = SelectorLanguage.CSS, text
    if colon and prefix in _PREFIXES:
        language, expression = SelectorLanguage(prefix), after_prefix.strip()
    attribute = None
    if language is SelectorLanguage.CSS and (suffixed := _ATTRIBUTE_SUFFIX.fullmatch(expression)):
        expression, attribute = suffixed.groups()
    if expression:
        _validate(language, expression)
    elif not attribute:
        raise ValueError("the selector is empty")
    return Selector(language, expression, attribute, label=label)


def _validate(language: SelectorLanguage, expression: str) -> None:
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
