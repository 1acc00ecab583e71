"""Defines a parsed notice, from which the other modules here each read their facts."""

from bisect import bisect_left
from dataclasses import dataclass, replace

from sitecrawler.extract.facts.notices.entries import MAX_ENTRIES, Entry, read_entries
from sitecrawler.extract.facts.notices.text import NoticeText
from sitecrawler.extract.facts.notices.vocabulary import term

_NEIGHBOURS = 24


class UnclearError(Exception):
    """Signals that a notice speaks of a fact but leaves it in doubt, so that no other source may supply it."""


@dataclass
class Notice:
    """Holds the prepared text of a page or an attachment, and its entries."""

    text: NoticeText
    entries: list[Entry]
    is_correction: bool = False

    @classmethod
    def from_text(cls, text: str, *, is_wrapped: bool = False) -> "Notice":
        """Return the notice in `text`. Set `is_wrapped` if its lines end at the edge of the paper, as in a PDF."""
        prepared = NoticeText(text, is_wrapped=is_wrapped)
        return cls(prepared, read_entries(prepared.text))

    def mark_as_correction(self) -> None:
        """Treat the notice as a correction, so that a value which it gives as old is passed over."""
        self.is_correction = True
        self.text.mark_changes()
        self.entries = list(map(_skip_old_value, self.entries))

    def find_entries(self, label: str) -> list[Entry]:
        """Return the entries whose label is this term of the vocabulary."""
        return [entry for entry in self.entries if term(label).search(entry.key)]

    def keep_current(self, entries: list[Entry]) -> list[Entry]:
        """Return those of `entries` that a correction gives as new, or if there are none, those that are not old."""
        ages = [(self.text.get_age(entry.position), entry) for entry in entries]
        return [entry for age, entry in ages if age == "new"] or [entry for age, entry in ages if not age]

    def may_continue(self, entry: Entry) -> bool:
        """Return whether the section of `entry` runs on past what was read, so that a list in it is incomplete."""
        is_cut = self.text.is_cut or len(self.entries) >= MAX_ENTRIES
        return is_cut and entry.section == self.entries[-1].section

    def get_neighbours(self, entry: Entry) -> list[Entry]:
        """Return the entries around `entry`, which for a table's cell include those of the rows above and below."""
        index = bisect_left(self.entries, entry.position, key=lambda other: other.position)
        return self.entries[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS]


def _skip_old_value(entry: Entry) -> Entry:
    """Return `entry` with only Y if its value is "X, changed to Y"."""
    change = None if entry.row else term("change.to").search(entry.value)
    if not change or term("number.project").search(entry.key):
        return entry
    return replace(entry, value=entry.value[change.end() :], position=entry.position + change.end())
