"""A file on its way to a parser, and what comes back."""

from dataclasses import dataclass, field

MOST_CHARACTERS = 2_000_000
CUT = f"its text was cut at {MOST_CHARACTERS:,} characters"


@dataclass(frozen=True, slots=True)
class File:
    url: str
    name: str
    # The header, with its charset. Empty for a file that an earlier run saved.
    content_type: str
    body: bytes = field(repr=False)
    # The one that the user has named for the site.
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class Parsed:
    """As a parser gives it."""

    content_type: str
    text: str
    stated_title: str = ""
    unread_pages: int = 0
    loss: str | None = None


@dataclass(frozen=True, slots=True)
class Contents:
    content_type: str
    title: str
    text: str
    published: str | None
    # Why the end of its text is missing.
    loss: str | None
    unread_pages: int
    may_be_garbled: bool = False
