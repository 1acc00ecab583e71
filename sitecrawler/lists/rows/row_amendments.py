"""Tells whether a list now shows a stored row with another title, date or field."""

import re
from collections import Counter
from collections.abc import Sequence

from sitecrawler.extract.changes.comparison import PUBLISHED, compare_labels
from sitecrawler.items import Page, utc_timestamp
from sitecrawler.lists.rows.recheck_state import RecheckState
from sitecrawler.lists.rows.row_identity import MatchedRow
from sitecrawler.store.columns import sanitize_text

_MIN_RISING_ROWS = 2
_AMOUNT_NAME = re.compile(r"price|budget|amount|cost|fee|value|quantity|qty|金额|预算|价|费|数量", re.IGNORECASE)


def find_counter_fields(rows: Sequence[MatchedRow]) -> set[str]:
    """Return the fields that count views whatever their name, since a bare number has risen in most rows of a page."""
    known_rows = [(row, known) for row, known in rows if known]
    rises = Counter(
        name
        for row, known in known_rows
        for name, text in row.fields.items()
        if _is_count(text) and _is_count(old := known.fields.get(name, "")) and int(text) > int(old)
    )
    threshold = max(_MIN_RISING_ROWS, len(known_rows) // 2 + 1)
    return {name for name, count in rises.items() if count >= threshold and not _AMOUNT_NAME.search(name)}


def find_amended(matched: MatchedRow, state: RecheckState, counter_fields: set[str]) -> list[str]:
    """Return the names of the values that have changed in a known row.

    A value that is now missing does not count, since that is how a redesign or a pinned row looks.
    """
    row, known = matched
    assert known is not None
    title, fields = sanitize_text(row.title), {name: sanitize_text(text) for name, text in row.fields.items()}
    if (title, row.published, fields) == (known.title, known.published, known.fields):
        return []
    old = _to_page(known.title, known.published, known.fields, known.stored_at)
    changes = compare_labels(old, _to_page(title, row.published, fields, utc_timestamp()))
    ignored = counter_fields | ({PUBLISHED} if row.has_relative_date or state.has_relative_date else set())
    return [name for name, (_, new) in changes.items() if new and name not in ignored]


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def _to_page(title: str, published: str | None, fields: dict[str, str], seen_at: str) -> Page:
    return Page(url="", site="", title=title, text="", depth=1, published=published, fields=fields, fetched_at=seen_at)
