"""The crawls that a store has in Redis, and who is at work on them."""

from collections import Counter
from typing import Any

from sitecrawler.sharing.connection import Connection
from sitecrawler.sharing.entries import Totals
from sitecrawler.sharing.keys import CRAWLS, Keys


def shared_crawls(connection: Connection, store: str) -> dict[str, dict[str, Any]]:
    return connection.once(lambda: _read(connection.client, store))


def _read(client: Any, store: str) -> dict[str, dict[str, Any]]:
    crawls = {}
    for crawl, generation in sorted(client.hgetall(CRAWLS).items()):
        keys = Keys.of(crawl, generation)
        if (state := client.hgetall(keys.state)).get("store") != store:
            continue
        leases = Counter(client.hvals(keys.leases))
        alive = sorted(client.zrangebyscore(keys.workers, client.time()[0], "+inf"))
        workers = [_worker(name, leases[name]) for name in alive]
        queued = Totals(state, {}).waiting(int(state["max_depth"]))
        crawls[crawl] = {"title": state["title"], "queued": queued, "workers": workers}
    return crawls


def _worker(name: str, leases: int) -> dict[str, Any]:
    host, pid, _ = name.rsplit(" ", 2)
    return {"host": host, "pid": int(pid), "leases": leases}
