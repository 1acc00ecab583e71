"""Defines a message as lines of text and links, before it is written in any markup.

Each text and URL in a draft has been through `escaping.py`, so none can act as markup.
"""

from collections.abc import Sequence
from typing import NamedTuple


class MessageSpan(NamedTuple):
    """Holds a piece of a line: plain text, bold text, or the text of a link."""

    text: str
    url: str = ""
    is_bold: bool = False


Line = Sequence[MessageSpan]
Paragraph = Sequence[Line]


class Draft(NamedTuple):
    """Holds a message: its heading, and one paragraph for each notification."""

    heading: str
    # The line that an inbox or a list of chats shows, which has the first entry's title.
    subject: str
    entries: Sequence[Paragraph]

    @property
    def paragraphs(self) -> Sequence[Paragraph]:
        """Return the entries below the heading, for a service that has no place for a title."""
        return [[[MessageSpan(self.heading, is_bold=True)]], *self.entries]
