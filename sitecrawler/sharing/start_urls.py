"""scrapy-redis's way to name a start: `LPUSH generic:start_urls URL`."""

import json
from contextlib import suppress
from functools import partial

from sitecrawler.sharing.connection import Connection


class StartUrls:
    """They are not popped but stay until their crawl is done, so that every worker finds the same."""

    def __init__(self, connection: Connection, spider: str) -> None:
        from scrapy_redis.defaults import START_URLS_KEY

        self._connection = connection
        self._key = START_URLS_KEY % {"name": spider}
        self._pushed: list[str] = connection.once(lambda: connection.client.lrange(self._key, 0, -1))

    @property
    def urls(self) -> list[str]:
        return sorted(map(_url_in, self._pushed))

    def remove(self) -> None:
        for text in self._pushed:
            self._connection.once(partial(self._connection.client.lrem, self._key, 0, text))


def _url_in(text: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(text)["url"])
    return text
