"""When a site may next be asked."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Protocol

from sitecrawler.store.redis_connection import KEY_PREFIX, RedisConnection, uses_redis


class RateLimiter(Protocol):
    def acquire(self, site: str, gap: float) -> float:
        """0 if a request may go now, which is then noted. Else the seconds until it is worth asking again."""

    def pause(self, site: str, seconds: float) -> None:
        """It never shortens a pause."""


class LocalRateLimiter:
    def __init__(self) -> None:
        self._last_request: dict[str, float] = defaultdict(lambda: -math.inf)
        self._paused_until: dict[str, float] = defaultdict(lambda: -math.inf)

    def acquire(self, site: str, gap: float) -> float:
        now = time.monotonic()
        if (wait := max(self._last_request[site] + gap, self._paused_until[site]) - now) > 0:
            return wait
        self._last_request[site] = now
        return 0

    def pause(self, site: str, seconds: float) -> None:
        self._paused_until[site] = max(self._paused_until[site], time.monotonic() + seconds)


class RedisRateLimiter:
    """For all who use one Redis, whatever they crawl."""

    def __init__(self, connection: RedisConnection) -> None:
        self._connection = connection
        self._script = connection.load_script("turns.lua")

    def acquire(self, site: str, gap: float) -> float:
        return self._run("take", site, gap)

    def pause(self, site: str, seconds: float) -> None:
        self._run("pause", site, seconds)

    def _run(self, action: str, site: str, seconds: float) -> float:
        return float(
            self._connection.call_with_retry(lambda: self._script([f"{KEY_PREFIX}:site:{site}"], [action, seconds]))
        )


def open_rate_limiter(settings: Mapping[Any, Any]) -> RateLimiter:
    return RedisRateLimiter(RedisConnection(settings)) if uses_redis(settings) else LocalRateLimiter()
