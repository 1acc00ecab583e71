"""Defines facts, their types, and the facts that a procurement notice has with no config."""

import re
from contextlib import suppress
from copy import copy
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, Self

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.items import FactValue

# These are the forms of ISO 8601 that sort as text, and that both search indexes read.
STORED_DATE = lazy_regex(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d)?(Z|[+-](0\d|1[0-7]):[0-5]\d)?)?", re.ASCII)
# No database or index holds a larger whole number.
MAX_NUMBER = 2**63 - 1
_FACT_NAME = lazy_regex(r"[^\W\d_][\w-]{0,39}")
# Before a colon, these mean something else in a query.
_RESERVED_NAMES = ("title", "http", "https")


class FactType(StrEnum):
    """Enumerates the types that a config can give to a field."""

    NUMBER = "number"
    MONEY = "money"
    DATE = "date"
    TEXT = "text"

    def agrees_with(self, other: "FactType") -> bool:
        """Return True if the values of both types can be compared, as numbers and money can."""
        return self is other or {self, other} == {FactType.NUMBER, FactType.MONEY}


class Fact(NamedTuple):
    """Holds a typed value, and the words of the page that it was read from."""

    value: FactValue
    quote: str


class Quote(str):
    """Holds the words that a fact was read from, with the value that they gave, to detect a pipeline's edit."""

    value: FactValue

    @classmethod
    def of(cls, fact: Fact) -> Self:
        quote = cls(fact.quote)
        quote.value = copy(fact.value)
        return quote


# These are in the order in which they are shown. `winners` is a list of texts.
PROCUREMENT_TYPES = {
    "kind": FactType.TEXT,
    "number": FactType.TEXT,
    "buyer": FactType.TEXT,
    "agent": FactType.TEXT,
    "budget": FactType.MONEY,
    "amount": FactType.MONEY,
    "currency": FactType.TEXT,
    "deadline": FactType.DATE,
    "winners": FactType.TEXT,
}


def infer_type(value: FactValue) -> FactType:
    """Return the type that a value has by its form: a number, a date in ISO 8601, or else text."""
    if isinstance(value, int | float):
        return FactType.NUMBER
    if isinstance(value, str) and STORED_DATE.fullmatch(value):
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return FactType.DATE
    return FactType.TEXT


def fits_type(value: FactValue, fact_type: FactType) -> bool:
    """Return True if a value can be compared as this type. Any text will do as text, even one that reads as a date."""
    if fact_type is FactType.TEXT:
        return isinstance(value, str | list)
    return fact_type.agrees_with(infer_type(value))


def check_fact_name(name: str) -> None:
    """Raise ValueError, with the reason, if `name:value` could not be typed as a filter in a search."""
    if name.lower() in _RESERVED_NAMES:
        raise ValueError(f'"{name}:" has another meaning in a search, so a fact needs another name')
    if not _FACT_NAME.fullmatch(name):
        raise ValueError(
            "a fact's name is typed in searches, so it must start with a letter, and have up to 40 letters, digits, "
            "_ and -"
        )
