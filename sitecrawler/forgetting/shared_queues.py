"""The queues in Redis that have work on what is to be forgotten."""

import json
from collections.abc import Collection
from typing import Any

from sitecrawler.collector.chores import walk_lane
from sitecrawler.forgetting.subject import Subject
from sitecrawler.sharing.census import shared_crawls
from sitecrawler.sharing.connection import Connection
from sitecrawler.sharing.keys import CRAWLS, Keys
from sitecrawler.sharing.shared_queue import is_anyone_alive


class SharedQueues:
    def __init__(self, redis: Connection, store: str, subject: Subject, lists: Collection[str]) -> None:
        self._redis = redis
        self._client = redis.client
        self._subject = subject
        self._lists = lists
        crawls = shared_crawls(redis, store)
        self._found = redis.once(lambda: self._find(crawls))

    def are_in_use(self) -> bool:
        return self._redis.once(lambda: any(is_anyone_alive(self._client, keys) for keys in self._found.values()))

    def drop(self) -> int:
        """Returns how many there were."""
        together = self._client.pipeline()
        for crawl, keys in self._found.items():
            together.hdel(CRAWLS, crawl).unlink(*keys)
        self._redis.once(together.execute)
        return len(self._found)

    def _find(self, crawls: dict[str, dict[str, Any]]) -> dict[str, Keys]:
        every = {crawl: Keys.of(crawl, self._client.hget(CRAWLS, crawl)) for crawl in crawls}
        return {crawl: keys for crawl, keys in every.items() if self._is_touched(keys, crawls[crawl]["title"])}

    def _is_touched(self, keys: Keys, title: str) -> bool:
        if any(self._client.hexists(keys.entries, walk_lane(each)) for each in self._lists):
            return True
        if not self._subject.site:
            return False
        entries = (json.loads(text) for _, text in self._client.hscan_iter(keys.entries, count=1000))
        hosts = (entry["lane"] for entry in entries if entry["depth"] >= 0)
        return self._subject.has_a_start_in(title) or any(map(self._subject.has_host, hosts))
