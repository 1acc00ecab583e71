"""When a site may next be asked."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Protocol


class Turns(Protocol):
    def take(self, site: str, gap: float) -> float:
        """0 if a request may go now, which is then noted. Else the seconds until it is worth asking again."""

    def pause(self, site: str, seconds: float) -> None:
        """It never shortens a pause."""

    def paused_for(self, site: str) -> float: ...


class LocalTurns:
    def __init__(self) -> None:
        self._last_request: dict[str, float] = defaultdict(lambda: -math.inf)
        self._paused_until: dict[str, float] = defaultdict(lambda: -math.inf)

    def take(self, site: str, gap: float) -> float:
        now = time.monotonic()
        if (wait := max(self._last_request[site] + gap, self._paused_until[site]) - now) > 0:
            return wait
        self._last_request[site] = now
        return 0

    def pause(self, site: str, seconds: float) -> None:
        self._paused_until[site] = max(self._paused_until[site], time.monotonic() + seconds)

    def paused_for(self, site: str) -> float:
        return max(self._paused_until[site] - time.monotonic(), 0)


def open_turns(settings: Mapping[Any, Any]) -> Turns:
    return LocalTurns()
