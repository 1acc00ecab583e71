"""Which rows of a walk are news, and which were on the list all along but have only now been reached."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from sitecrawler.items import Row
from sitecrawler.store.schema import make_key


@dataclass(slots=True)
class Findings:
    """The keys of rows."""

    news: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    # They stand above a row that was recorded before them, which ends any doubt.
    confirmed: list[str] = field(default_factory=list)


class NewItemDetector:
    """Two things speak for an unknown row: the list has been walked to its end before, and the row is not dated
    before the known one above it. With both it is news, and with one it is in doubt."""

    def __init__(self, *, was_whole: bool, in_doubt: Container[str]) -> None:
        self._was_whole = was_whole
        # The keys that a walk which was cut short left so. More news may stand below them.
        self._in_doubt = in_doubt
        self._met: set[str] = set()
        self._day_above = ""
        # The ids and keys of the rows that no earlier one has followed yet. The ids rise.
        self._unconfirmed: list[tuple[float, str]] = []

    def judge(self, rows: Sequence[Row], ids: Mapping[str, int]) -> Findings:
        """For each page in turn. `ids` has the rows that are known, by key."""
        findings = Findings()
        for row in rows:
            if (key := make_key(row.url)) in self._met:  # pinned rows may be on every page
                continue
            self._met.add(key)
            day, id_ = (row.published or "")[:10], ids.get(key, math.inf)
            is_recent = not day or day >= self._day_above
            if key in ids:
                self._day_above = self._day_above if key in self._in_doubt else day
            elif self._was_whole and is_recent:
                findings.news.append(key)
            elif self._was_whole or is_recent:
                findings.doubtful.append(key)
            while self._unconfirmed and self._unconfirmed[-1][0] > id_:
                findings.confirmed.append(self._unconfirmed.pop()[1])
            self._unconfirmed.append((id_, key))
        return findings
