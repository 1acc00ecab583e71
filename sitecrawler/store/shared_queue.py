"""What goes into the shared queue, and what comes out."""

import json
import os
import secrets
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from sitecrawler.exceptions import ConfigError, LeasesLostError, StorageError
from sitecrawler.store.redis_connection import KEY_PREFIX, RedisConnection

# A worker dies with many leases, most of them innocent. An entry that was there twice is from then on all that
# its worker holds, so that a third and a fourth death are its own doing.
SUSPECT_AFTER = 2
_SET_ASIDE_AFTER = 4
POISON_REASON = f"set aside: {_SET_ASIDE_AFTER} workers died while fetching it"


class NewEntry(NamedTuple):
    key: str
    # Entries are claimed lane by lane. It has no white space.
    lane: str
    depth: int
    # Not empty, for Lua cannot tell an empty list from an empty object.
    data: list[Any]


class Acknowledgement(NamedTuple):
    key: str
    depth: int
    # None puts it back in the queue.
    outcome: str | None
    # Whether all with its outcome may later be queued again.
    can_requeue: bool = False


@dataclass(frozen=True, slots=True)
class QueueEntry:
    key: str
    depth: int
    data: list[Any]
    outcome: str | None
    deaths: int

    @property
    def is_poison(self) -> bool:
        return self.deaths >= _SET_ASIDE_AFTER

    @classmethod
    def read(cls, key: str, stored: Mapping[str, Any]) -> Self:
        return cls(key, stored["depth"], stored["data"], stored.get("outcome"), stored.get("deaths", 0))


@dataclass(frozen=True, slots=True)
class QueueTotals:
    state: Mapping[str, str]
    # What this run's workers have counted together.
    counters: Mapping[str, int]

    @property
    def outcomes(self) -> dict[str, int]:
        return self._of("outcome ")

    def count_waiting(self, max_depth: float) -> int:
        """Queued or leased."""
        return sum(count for depth, count in self._of("depth ").items() if int(depth) <= max_depth)

    def _of(self, kind: str) -> dict[str, int]:
        return {key.removeprefix(kind): int(n) for key, n in self.state.items() if key.startswith(kind) and int(n)}


# MERGED sharing.keys: Where a crawl is in Redis. queue.lua says what each key holds.


CRAWLS_KEY = f"{KEY_PREFIX}:crawls"


class QueueKeys(NamedTuple):
    state: str
    entries: str
    queue: str
    leases: str
    workers: str
    steps: str
    roots: str
    again: str
    tally: str

    @classmethod
    def for_crawl(cls, crawl: str, generation: str) -> Self:
        """Each fresh crawl is a new generation, so that a worker that lags cannot write into the next one."""
        return cls(*(f"{KEY_PREFIX}:{crawl}:{generation}:{name}" for name in cls._fields))


# MERGED sharing.shared_queue: One worker's hold on a queue in Redis. A worker's leases last for as long as its heart
# beats.


POLL_SECONDS = 0.1
_BEAT_SECONDS = 1


@dataclass(frozen=True, slots=True)
class QueueSpec:
    """What the workers of a crawl have in common."""

    crawl: str
    title: str
    max_depth: int
    # The outcome of the entries that a run leaves to the next.
    unfinished: str
    # A limit on what the tally counts as "stored".
    max_stored: int | None = None


class SharedQueue:
    """The calls that take a step may raise LeasesLostError, having done nothing."""

    def __init__(self, connection: RedisConnection, terms: QueueSpec, store: str, lease_seconds: float) -> None:
        self._connection = connection
        self._client = connection.client
        self._script = connection.load_script("queue.lua")
        self._terms = terms
        # What the queue calls done is in the store with this identity, and in no other.
        self._store = store
        self._lease_seconds = lease_seconds
        self._worker = f"{socket.gethostname()} {os.getpid()} {secrets.token_hex(4)}"
        self._generation = ""
        # Redis counts this worker's steps too. If the two differ, one side has missed some.
        self._step = 0
        self._deaths_of_held: dict[str, int] = {}
        self._has_left = threading.Event()
        self.other_workers = 0

    def join(self, *, restart: bool) -> bool:
        """Returns whether the crawl had begun. It is not restarted under workers that are alive."""
        self._connection.check_eviction_policy()
        while (reply := self._connection.call_with_retry(partial(self._try_to_join, restart=restart))) == "gone":
            pass
        self.other_workers, has_begun = reply
        threading.Thread(target=self._beat, daemon=True).start()
        return bool(has_begun)

    def update(self, found: Iterable[NewEntry], settled: Iterable[Acknowledgement], counted: Mapping[str, int]) -> None:
        """Queue what is new or is found at a lower depth, end leases, and add to the tally: all or none."""
        endings = list(settled)
        self._take_step("update", found=list(found), settled=endings, counted=counted)
        for ending in endings:
            self._deaths_of_held.pop(ending.key, None)

    def claim(self, lane: str, max_depth: int, limit: int) -> list[QueueEntry]:
        """Lease the shallowest entries of `lane`, leaving the other workers their share."""
        held = self._deaths_of_held
        if max(held.values(), default=0) >= SUSPECT_AFTER:
            return []
        reply = self._take_step(
            "claim", lane=lane, max_depth=max_depth, limit=limit, holds_some=bool(held), suspect_after=SUSPECT_AFTER
        )
        claimed = _entries(reply)
        held |= {entry.key: entry.deaths for entry in claimed}
        return claimed

    def check_leases(self) -> None:
        """Raise LeasesLostError if this worker's leases have been taken back.

        It does not wait out an outage of Redis, because the caller holds the store's write lock.
        """
        if self._connection.call(lambda: self._client.hget(self._keys.steps, self._worker)) != str(self._step):
            self.get_lanes(self._terms.max_depth)  # any step raises the error, and enrols this worker again

    def requeue(self, outcome: str) -> None:
        self._take_step("requeue", outcome=outcome)

    def get_lanes(self, max_depth: int) -> list[str]:
        """Those with entries to claim, once dead workers' leases are taken back."""
        return list(self._take_step("lanes", max_depth=max_depth))

    def get_roots(self) -> list[QueueEntry]:
        return _entries(self._ask("roots"))

    def find(self, key: str) -> QueueEntry | None:
        stored = self._connection.call_with_retry(lambda: self._client.hget(self._keys.entries, key))
        return QueueEntry.read(key, json.loads(stored)) if stored else None

    def get_totals(self) -> QueueTotals:
        return _totals(self._ask("totals"))

    def get_final_totals(self, max_depth: int) -> QueueTotals | None:
        """None while there is anything to claim, or another worker holds a lease."""
        reply = self._take_step("final_totals", max_depth=max_depth)
        return _totals(reply) if reply else None

    def leave(self, *, keep: bool) -> None:
        """Give back all leases. Unless the crawl is to be kept or has work left, the next to come starts afresh."""
        self._has_left.set()
        self._connection.call_with_retry(lambda: self._send("leave", keep=keep))

    @property
    def _keys(self) -> QueueKeys:
        return QueueKeys.for_crawl(self._terms.crawl, self._generation)

    def _try_to_join(self, *, restart: bool) -> Any:
        terms, both = self._terms, self._client.pipeline()
        both.hsetnx(CRAWLS_KEY, terms.crawl, secrets.token_hex(4)).hget(CRAWLS_KEY, terms.crawl)
        _, self._generation = both.execute()
        store = self._client.hget(self._keys.state, "store")
        if store and (restart or store != self._store):
            if not has_live_worker(self._client, self._keys):
                self._send("drop")
            elif store != self._store:
                raise ConfigError(
                    f"The workers of this crawl at {self._connection.name} write to another store than this one would. "
                    "Give them all the same SITECRAWLER_DATABASE or, on one machine, the same SITECRAWLER_DATA."
                )
        return self._send("join", store=self._store, title=terms.title, unfinished=terms.unfinished)

    def _beat(self) -> None:
        """In a thread, so that it goes on while the worker waits for its database."""
        while not self._has_left.wait(min(_BEAT_SECONDS, self._lease_seconds / 4)):
            with suppress(StorageError):  # the worker meets the same error
                self._connection.call(lambda: self._send("beat"))

    def _take_step(self, action: str, **given: object) -> Any:
        reply = self._ask(action, step=self._step, **given)
        if reply == "out of step":
            self._step = 0
            self._deaths_of_held.clear()
            raise LeasesLostError
        self._step += 1
        return reply

    def _ask(self, action: str, **given: object) -> Any:
        reply = self._connection.call_with_retry(lambda: self._send(action, **given))
        if reply == "gone":
            raise StorageError(
                f"Redis at {self._connection.name} no longer has this crawl. It may have been restarted without "
                "persistence, or emptied.\nThe pages that are stored are safe. The same command starts afresh."
            )
        return reply

    def _send(self, action: str, **given: object) -> Any:
        terms = self._terms
        usual = {"crawl": terms.crawl, "generation": self._generation, "lease_seconds": self._lease_seconds}
        usual |= {"max_depth": terms.max_depth} | ({"max_stored": terms.max_stored} if terms.max_stored else {})
        return self._script([CRAWLS_KEY, *self._keys], [action, self._worker, json.dumps(usual | given)])


def has_live_worker(client: Any, keys: QueueKeys) -> bool:
    """By listening for a heartbeat: one that was killed a moment ago still has its lease."""
    deadlines = partial(client.zrange, keys.workers, 0, -1, withscores=True)
    before, patience = deadlines(), time.monotonic() + 3 * _BEAT_SECONDS
    while before and time.monotonic() < patience:
        time.sleep(POLL_SECONDS)
        if any(worker not in before for worker in deadlines()):
            return True
    return False


def _entries(reply: str) -> list[QueueEntry]:
    return [QueueEntry.read(key, stored) for key, stored in json.loads(reply)]


def _totals(reply: list[list[str]]) -> QueueTotals:
    state, tally = (dict(zip(flat[::2], flat[1::2], strict=True)) for flat in reply)
    return QueueTotals(state, {name: int(count) for name, count in tally.items()})


# MERGED sharing.census: The crawls that a store has in Redis, and who is at work on them.


def list_shared_crawls(connection: RedisConnection, store: str) -> dict[str, dict[str, Any]]:
    return connection.call(lambda: _read(connection.client, store))


def _read(client: Any, store: str) -> dict[str, dict[str, Any]]:
    crawls = {}
    for crawl, generation in sorted(client.hgetall(CRAWLS_KEY).items()):
        keys = QueueKeys.for_crawl(crawl, generation)
        if (state := client.hgetall(keys.state)).get("store") != store:
            continue
        leases = Counter(client.hvals(keys.leases))
        alive = sorted(client.zrangebyscore(keys.workers, client.time()[0], "+inf"))
        workers = [_worker(name, leases[name]) for name in alive]
        queued = QueueTotals(state, {}).count_waiting(int(state["max_depth"]))
        crawls[crawl] = {"title": state["title"], "queued": queued, "workers": workers}
    return crawls


def _worker(name: str, leases: int) -> dict[str, Any]:
    host, pid, _ = name.rsplit(" ", 2)
    return {"host": host, "pid": int(pid), "leases": leases}
