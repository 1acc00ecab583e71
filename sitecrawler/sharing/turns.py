"""When a site may next be asked."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Protocol

from sitecrawler.sharing.connection import PREFIX, Connection, is_shared


class Turns(Protocol):
    def take(self, site: str, gap: float) -> float:
        """0 if a request may go now, which is then noted. Else the seconds until it is worth asking again."""

    def pause(self, site: str, seconds: float) -> None:
        """It never shortens a pause."""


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


class SharedTurns:
    """For all who use one Redis, whatever they crawl."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._script = connection.script("turns.lua")

    def take(self, site: str, gap: float) -> float:
        return self._run("take", site, gap)

    def pause(self, site: str, seconds: float) -> None:
        self._run("pause", site, seconds)

    def _run(self, action: str, site: str, seconds: float) -> float:
        return float(self._connection.patiently(lambda: self._script([f"{PREFIX}:site:{site}"], [action, seconds])))


def open_turns(settings: Mapping[Any, Any]) -> Turns:
    return SharedTurns(Connection(settings)) if is_shared(settings) else LocalTurns()
