"""What goes into the shared queue, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

# A worker dies with many leases, most of them innocent. An entry that was there twice is from then on all that
# its worker holds, so that a third and a fourth death are its own doing.
SUSPECT_AFTER = 2
_SET_ASIDE_AFTER = 4
SET_ASIDE = f"set aside: {_SET_ASIDE_AFTER} workers died while fetching it"


class Offer(NamedTuple):
    key: str
    # Entries are claimed lane by lane. It has no white space.
    lane: str
    depth: int
    # Not empty, for Lua cannot tell an empty list from an empty object.
    data: list[Any]


class Ending(NamedTuple):
    key: str
    depth: int
    # None puts it back in the queue.
    outcome: str | None
    # Whether all with its outcome may later be queued again.
    may_recur: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    depth: int
    data: list[Any]
    outcome: str | None
    deaths: int

    @property
    def is_lethal(self) -> bool:
        return self.deaths >= _SET_ASIDE_AFTER

    @classmethod
    def read(cls, key: str, stored: Mapping[str, Any]) -> Self:
        return cls(key, stored["depth"], stored["data"], stored.get("outcome"), stored.get("deaths", 0))


@dataclass(frozen=True, slots=True)
class Totals:
    state: Mapping[str, str]
    # What this run's workers have counted together.
    tally: Mapping[str, int]

    @property
    def outcomes(self) -> dict[str, int]:
        return self._of("outcome ")

    def waiting(self, max_depth: float) -> int:
        """Queued or leased."""
        return sum(count for depth, count in self._of("depth ").items() if int(depth) <= max_depth)

    def _of(self, kind: str) -> dict[str, int]:
        return {key.removeprefix(kind): int(n) for key, n in self.state.items() if key.startswith(kind) and int(n)}
