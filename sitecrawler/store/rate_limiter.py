"""Limits the rate of requests to each site, in memory for one process or in Redis for all workers."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Protocol

from sitecrawler.store.redis_connection import KEY_PREFIX, RedisConnection, uses_redis


class RateLimiter(Protocol):
    """Tracks when each site may next be sent a request, given a delay and any pause."""

    def acquire(self, site: str, delay: float) -> float:
        """Record a request to `site` and return 0, or return the seconds to wait before trying again.

        A request is allowed if `delay` seconds have passed since the last one and the site is not paused.
        """

    def pause(self, site: str, seconds: float) -> None:
        """Allow no request to `site` for `seconds`. A longer pause that is already running stays."""


class LocalRateLimiter:
    """Limits the requests of this process alone."""

    def __init__(self) -> None:
        self._last_request: dict[str, float] = defaultdict(lambda: -math.inf)
        self._paused_until: dict[str, float] = defaultdict(lambda: -math.inf)

    def acquire(self, site: str, delay: float) -> float:
        now = time.monotonic()
        wait = max(self._last_request[site] + delay, self._paused_until[site]) - now
        if wait > 0:
            return wait
        self._last_request[site] = now
        return 0

    def pause(self, site: str, seconds: float) -> None:
        self._paused_until[site] = max(self._paused_until[site], time.monotonic() + seconds)


class RedisRateLimiter:
    """Limits the combined requests of all workers that use one Redis, whichever crawl or list they work on."""

    def __init__(self, connection: RedisConnection) -> None:
        self._connection = connection
        self._script = connection.load_script("rate_limiter.lua")

    def acquire(self, site: str, delay: float) -> float:
        return self._run_script("acquire", site, delay)

    def pause(self, site: str, seconds: float) -> None:
        self._run_script("pause", site, seconds)

    def _run_script(self, action: str, site: str, seconds: float) -> float:
        key = f"{KEY_PREFIX}:site:{site}"
        return float(self._connection.call_with_retry(lambda: self._script([key], [action, seconds])))


def open_rate_limiter(settings: Mapping[Any, Any]) -> RateLimiter:
    """Return a Redis rate limiter if the settings name a Redis server, and otherwise a local one."""
    return RedisRateLimiter(RedisConnection(settings)) if uses_redis(settings) else LocalRateLimiter()
