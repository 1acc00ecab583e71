"""What is to be forgotten, and which lists and crawls that touches."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, false, select

from sitecrawler.extract.urls import get_host
from sitecrawler.lists.leases import get_lease_key
from sitecrawler.store.redis_connection import RedisConnection
from sitecrawler.store.schema import list_rows, lists, matches_site, runs, tasks
from sitecrawler.store.shared_queue import CRAWLS_KEY, QueueKeys, has_live_worker, list_shared_crawls


@dataclass(frozen=True, slots=True)
class PurgeTarget:
    """A whole site, or a list."""

    site: str | None = None
    list_name: str | None = None
    # The site of that list. It is needed only where several sites have a list of that name.
    list_site: str | None = None

    def __str__(self) -> str:
        if self.site:
            return f"the site {self.site}"
        return f'the list "{self.list_name}"' + (f" on {self.list_site}" if self.list_site else "")

    @property
    def key(self) -> str:
        """The name under which unfinished work is noted. A second try finds it with or without `--site`."""
        return str(replace(self, list_site=None))

    def sites_with_the_list(self, connection: Connection) -> list[str]:
        """Return the sites whose list may be meant. A site without a port stands for any, unless it has the list."""
        query = select(lists.c.site).where(lists.c.name == self.list_name, matches_site(lists.c.site, self.list_site))
        sites = sorted(connection.scalars(query))
        return [site for site in sites if site == self.list_site] or sites

    def has_host(self, host: str) -> bool:
        name = host.removeprefix("www.")
        return bool(self.site) and (name == self.site or name.startswith(f"{self.site}:"))

    def has_a_start_in(self, start: str) -> bool:
        return any(self.has_host(get_host(url)) for url in start.split() if "://" in url)

    def is_in(self, site: ColumnElement[str]) -> ColumnElement[bool]:
        return matches_site(site, self.site) if self.site else false()

    @property
    def its_lists(self) -> ColumnElement[bool]:
        if self.site:
            return matches_site(lists.c.site, self.site)
        is_named = lists.c.name == self.list_name
        return is_named & (lists.c.site == self.list_site) if self.list_site else is_named

    @property
    def its_rows(self) -> ColumnElement[bool]:
        """Those of its lists, and those that lead to it from others."""
        return list_rows.c.list_id.in_(select(lists.c.id).where(self.its_lists)) | self.is_in(list_rows.c.site)

    def lists_touched(self, connection: Connection) -> set[str]:
        leads_to_it = lists.c.id.in_(select(list_rows.c.list_id).where(self.is_in(list_rows.c.site)))
        return set(connection.scalars(select(lists.c.crawl).where(self.its_lists | leads_to_it)))

    def crawls_begun(self, connection: Connection) -> set[str]:
        starts = connection.execute(select(runs.c.crawl, runs.c.start).distinct())
        return {crawl for crawl, start in starts if self.has_a_start_in(start)}

    def crawls_touched(self, connection: Connection) -> set[str]:
        """A crawl may have come to the site from another. One that only takes pictures from it does not count."""
        queued = connection.execute(select(tasks.c.crawl, tasks.c.host).distinct().where(tasks.c.depth >= 0))
        return {crawl for crawl, host in queued if self.has_host(host)} | self.crawls_begun(connection)


# MERGED forgetting.shared_queues: The queues in Redis that have work on what is to be forgotten.


class AffectedRedisQueues:
    def __init__(self, redis: RedisConnection, store: str, subject: PurgeTarget, lists: Collection[str]) -> None:
        self._redis = redis
        self._client = redis.client
        self._subject = subject
        self._lists = lists
        crawls = list_shared_crawls(redis, store)
        self._found = redis.call(lambda: self._find(crawls))

    def are_in_use(self) -> bool:
        return self._redis.call(lambda: any(has_live_worker(self._client, keys) for keys in self._found.values()))

    def drop(self) -> int:
        """Returns how many there were."""
        together = self._client.pipeline()
        for crawl, keys in self._found.items():
            together.hdel(CRAWLS_KEY, crawl).unlink(*keys)
        self._redis.call(together.execute)
        return len(self._found)

    def _find(self, crawls: dict[str, dict[str, Any]]) -> dict[str, QueueKeys]:
        every = {crawl: QueueKeys.for_crawl(crawl, self._client.hget(CRAWLS_KEY, crawl)) for crawl in crawls}
        return {crawl: keys for crawl, keys in every.items() if self._is_touched(keys, crawls[crawl]["title"])}

    def _is_touched(self, keys: QueueKeys, title: str) -> bool:
        if any(self._client.hexists(keys.entries, get_lease_key(each)) for each in self._lists):
            return True
        if not self._subject.site:
            return False
        entries = (json.loads(text) for _, text in self._client.hscan_iter(keys.entries, count=1000))
        hosts = (entry["lane"] for entry in entries if entry["depth"] >= 0)
        return self._subject.has_a_start_in(title) or any(map(self._subject.has_host, hosts))
