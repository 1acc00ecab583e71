"""Finds and drops the queues in Redis that hold work on a purged site or list."""

import json
from collections.abc import Collection
from typing import Any

from sitecrawler.lists.leases import get_lease_key
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.store.redis_connection import RedisConnection
from sitecrawler.store.shared_queue import CRAWLS_KEY, QueueKeys, has_live_worker, list_shared_queues


class AffectedRedisQueues:
    """Finds the shared queues in Redis that hold work on the purge target, and drops them."""

    def __init__(
        self,
        redis: RedisConnection,
        store_id: str,
        target: PurgeTarget,
        list_keys: Collection[str],
        crawl_ids: Collection[str],
    ) -> None:
        self._redis = redis
        self._client = redis.client
        self._target = target
        self._list_keys = list_keys
        self._crawl_ids = crawl_ids
        crawls = list_shared_queues(redis, store_id)
        self._queues = redis.call(lambda: self._find_affected(crawls))

    def are_in_use(self) -> bool:
        """Return True if a live worker is attached to any of the queues."""
        return self._redis.call(lambda: any(has_live_worker(self._client, keys) for keys in self._queues.values()))

    def drop(self) -> int:
        """Delete the queues, and return their number."""
        pipeline = self._client.pipeline()
        for crawl, keys in self._queues.items():
            pipeline.hdel(CRAWLS_KEY, crawl).unlink(*keys)
        self._redis.call(pipeline.execute)
        return len(self._queues)

    def _find_affected(self, crawls: dict[str, dict[str, Any]]) -> dict[str, QueueKeys]:
        keys_by_crawl = {crawl: QueueKeys.for_crawl(crawl, self._client.hget(CRAWLS_KEY, crawl)) for crawl in crawls}
        return {
            crawl: keys
            for crawl, keys in keys_by_crawl.items()
            if crawl in self._crawl_ids or self._is_affected(keys, crawls[crawl]["title"])
        }

    def _is_affected(self, keys: QueueKeys, title: str) -> bool:
        """Return True if a queue holds an affected list, or starts on the target site, or has queued its pages."""
        if any(self._client.hexists(keys.entries, get_lease_key(key)) for key in self._list_keys):
            return True
        if not self._target.site:
            return False
        entries = (json.loads(text) for _, text in self._client.hscan_iter(keys.entries, count=1000))
        hosts = (entry["lane"] for entry in entries if entry["depth"] >= 0)
        return self._target.matches_start_urls(title) or any(map(self._target.matches_host, hosts))
