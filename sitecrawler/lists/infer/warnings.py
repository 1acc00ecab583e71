"""Defines the warnings that come with an inferred config."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto

from sitecrawler.config.secrets import Secrets


class WarningKind(Enum):
    """Enumerates what a warning is about, so that a later step can try to cure its cause and then drop it."""

    ROWS = auto()  # The rows may not be the list, or have no links.
    PAGER = auto()  # No way to the next page was found, or it did not work.
    DETAILS = auto()  # A row's detail page failed, or is not that row's.
    OTHER_LIST = auto()  # The page has another list that the user may have meant.
    OTHER = auto()


@dataclass(frozen=True, slots=True)
class ConfigWarning:
    """Tells the user of something in an inferred config that could not be checked, or may be wrong."""

    text: str
    kind: WarningKind = WarningKind.OTHER


def drop_warnings(warnings: Iterable[ConfigWarning], kind: WarningKind) -> list[ConfigWarning]:
    """Return the warnings that are not of this kind."""
    return [warning for warning in warnings if warning.kind is not kind]


def redact_warnings(warnings: Iterable[ConfigWarning], secrets: Secrets) -> list[ConfigWarning]:
    """Return the warnings without the secrets that their URLs may hold."""
    return [replace(warning, text=secrets.redact(warning.text)) for warning in warnings]
