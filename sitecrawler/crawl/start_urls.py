"""Hands out the start URLs that are pushed to Redis in scrapy-redis's way: `LPUSH generic:start_urls URL`."""

import json
import time
from functools import partial

from sitecrawler.store.redis_connection import RedisConnection

# A worker leaves a crawl that it could not finish alone for this long, so that it does not spin on a ban or a limit.
RETRY_SECONDS = 600


class StartUrlList:
    """Reads a Redis list of start URLs for one worker.

    A URL is not popped. It stays in the list until its crawl is done, so a killed worker loses none. Taking one moves
    it to the back, so workers spread over the URLs, and share a crawl when there are fewer URLs than workers.
    """

    def __init__(self, connection: RedisConnection, key: str) -> None:
        self._connection = connection
        self._client = connection.client
        self.key = key
        self._retry_times: dict[str, float] = {}

    def take(self) -> str | None:
        """Return the next value that is due, or None if there is none. `parse_start_url` gives its URL."""
        call = self._connection.call_with_retry
        if all(map(self._is_postponed, call(partial(self._client.lrange, self.key, 0, len(self._retry_times))))):
            return None
        for _ in range(len(self._retry_times) + 1):
            value: str | None = call(partial(self._client.rpoplpush, self.key, self.key))
            if value is None or not self._is_postponed(value):
                return value
        return None

    def remove(self, value: str) -> None:
        self._retry_times.pop(value, None)
        self._connection.call_with_retry(partial(self._client.lrem, self.key, 0, value))

    def postpone(self, value: str) -> None:
        self._retry_times[value] = time.monotonic() + RETRY_SECONDS

    def _is_postponed(self, value: str) -> bool:
        return self._retry_times.get(value, 0) > time.monotonic()


def parse_start_url(value: str) -> str:
    """Return the URL in a pushed value, which is either a bare URL or a JSON object with a "url" key."""
    try:
        return str(json.loads(value)["url"])
    except (ValueError, TypeError, KeyError):
        return value
