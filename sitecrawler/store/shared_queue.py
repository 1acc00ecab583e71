"""Implements the work queue in Redis that workers share, for a crawl's URLs and for whole lists.

Each operation is one atomic call of `queue.lua`. A worker's leases last for as long as it sends heartbeats.
"""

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

CRAWLS_KEY = f"{KEY_PREFIX}:crawls"
POLL_SECONDS = 0.1
_HEARTBEAT_SECONDS = 1
# A worker dies holding many leases, most of them harmless. An entry that was held at two deaths is leased alone from
# then on, so a third and a fourth death show that it is the cause.
_ISOLATE_AFTER_DEATHS = 2
_POISON_AFTER_DEATHS = 4
POISON_REASON = f"set aside: {_POISON_AFTER_DEATHS} workers died while fetching it"


class QueueSpec(NamedTuple):
    """Identifies a work queue in Redis, and holds the limits that all of its workers have in common."""

    crawl: str
    title: str
    max_depth: int
    # Entries that ended with this outcome are requeued when the next run begins.
    retry_outcome: str
    # No more is claimed once the "stored" counter and the open leases together reach this number.
    max_stored: int | None = None


class NewEntry(NamedTuple):
    """Describes a new entry for the Redis queue: its unique key, its lane (such as a host), its depth and payload."""

    key: str
    # A lane is a part of the queue that is claimed from separately, such as a host. Its name has no whitespace.
    lane: str
    depth: int
    # The payload must not be empty, because Lua cannot tell an empty list from an empty object.
    data: list[Any]


class Acknowledgement(NamedTuple):
    """Ends the lease on a queue entry with an outcome. None puts the entry back in the queue."""

    key: str
    depth: int
    outcome: str | None
    # True if `requeue` may later be called with this outcome.
    can_requeue: bool = False


@dataclass(frozen=True, slots=True)
class QueueEntry:
    """Holds an entry as it is read from the queue. `deaths` counts the workers that died while they held it."""

    key: str
    depth: int
    data: list[Any]
    outcome: str | None
    deaths: int

    @classmethod
    def from_dict(cls, key: str, stored: Mapping[str, Any]) -> Self:
        return cls(key, stored["depth"], stored["data"], stored.get("outcome"), stored.get("deaths", 0))

    @property
    def is_poison(self) -> bool:
        """Return whether the entry keeps killing its workers, and should fail without being processed."""
        return self.deaths >= _POISON_AFTER_DEATHS


@dataclass(frozen=True, slots=True)
class QueueTotals:
    """Holds the queue's entry counts by depth and outcome (`state`), and the counters that this run's workers share."""

    state: Mapping[str, str]
    counters: Mapping[str, int]

    @property
    def outcomes(self) -> dict[str, int]:
        return self._get_counts("outcome ")

    def count_waiting(self, max_depth: float) -> int:
        """Return how many entries up to `max_depth` are queued or leased."""
        return sum(count for depth, count in self._get_counts("depth ").items() if int(depth) <= max_depth)

    def _get_counts(self, prefix: str) -> dict[str, int]:
        return {key.removeprefix(prefix): int(n) for key, n in self.state.items() if key.startswith(prefix) and int(n)}


# A key ends in the name of its field in QueueKeys, except for these, whose names in Redis are older than the code's.
_STORED_NAMES = {"requeueable": "again", "counters": "tally"}


class QueueKeys(NamedTuple):
    """Holds the Redis keys of one queue. `queue.lua` describes their contents."""

    state: str
    entries: str
    queue: str
    leases: str
    workers: str
    steps: str
    roots: str
    requeueable: str
    counters: str

    @classmethod
    def for_crawl(cls, crawl: str, generation: str) -> Self:
        """Return the Redis keys of a crawl's queue.

        `generation` is a random id that changes at each fresh start, so that a lagging worker cannot write to the new
        queue.
        """
        return cls(*(f"{KEY_PREFIX}:{crawl}:{generation}:{_STORED_NAMES.get(name, name)}" for name in cls._fields))


class SharedQueue:
    """Gives one worker access to a shared queue: it enqueues, claims and acknowledges entries, and sends heartbeats.

    The worker and Redis both count the worker's steps, which are the calls that change the queue or look for work. If
    the counts differ, then Redis lost data, a reply was lost, or the worker was presumed dead. The call then does
    nothing but release the worker's leases, and raises LeasesLostError.
    """

    def __init__(self, connection: RedisConnection, spec: QueueSpec, store: str, lease_seconds: float) -> None:
        self._connection = connection
        self._client = connection.client
        self._script = connection.load_script("queue.lua")
        self._spec = spec
        # The queue is tied to the store with this identity, since that store alone has what the queue marks as done.
        self._store = store
        self._lease_seconds = lease_seconds
        self._worker = f"{socket.gethostname()} {os.getpid()} {secrets.token_hex(4)}"
        self._generation = ""
        self._step = 0
        self._deaths_by_leased_key: dict[str, int] = {}
        self._has_left = threading.Event()
        # `join` sets this to the number of workers that were already there.
        self.other_workers = 0

    def join(self, *, restart: bool) -> bool:
        """Register this worker, start its heartbeats, and return whether the queue has ever been given an entry.

        If no worker is alive, the queue is first emptied if `restart` is set or it is another store's. Raise
        ConfigError if live workers write to another store, or if Redis may evict keys.
        """
        self._connection.check_eviction_policy()
        while (reply := self._connection.call_with_retry(partial(self._try_to_join, restart=restart))) == "gone":
            pass
        self.other_workers, has_entries = reply
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        return bool(has_entries)

    def update(self, entries: Iterable[NewEntry], done: Iterable[Acknowledgement], counters: Mapping[str, int]) -> None:
        """Atomically enqueue the entries that are new or now shallower, end the `done` leases, and add to counters."""
        acknowledgements = list(done)
        self._call_step("update", entries=list(entries), acknowledgements=acknowledgements, counters=counters)
        for acknowledgement in acknowledgements:
            self._deaths_by_leased_key.pop(acknowledgement.key, None)

    def claim(self, lane: str, max_depth: int, limit: int) -> list[QueueEntry]:
        """Lease up to `limit` of the shallowest entries in `lane` (such as a host), none deeper than `max_depth`.

        The other workers are left an equal share, and the spec's `max_stored` is not exceeded. An entry that two
        workers died holding is leased only alone, so nothing is returned while this worker holds one.
        """
        leased = self._deaths_by_leased_key
        if max(leased.values(), default=0) >= _ISOLATE_AFTER_DEATHS:
            return []
        isolation = {"has_leases": bool(leased), "isolate_after": _ISOLATE_AFTER_DEATHS}
        claimed = _parse_entries(self._call_step("claim", lane=lane, max_depth=max_depth, limit=limit, **isolation))
        leased |= {entry.key: entry.deaths for entry in claimed}
        return claimed

    def check_leases(self) -> None:
        """Raise LeasesLostError if this worker's leases have been taken back.

        This does not wait for an outage of Redis to end, because the caller holds the store's write lock.
        """
        if self._connection.call(lambda: self._client.hget(self._keys.steps, self._worker)) != str(self._step):
            self.get_lanes(self._spec.max_depth)  # Any step raises the error, and registers this worker again.

    def requeue(self, outcome: str) -> None:
        """Queue again the entries that were acknowledged with `outcome` and `can_requeue`."""
        self._call_step("requeue", outcome=outcome)

    def get_lanes(self, max_depth: int) -> list[str]:
        """Return the lanes (parts of the queue, such as hosts) that have entries to claim up to `max_depth`.

        The leases of dead workers are taken back first.
        """
        return list(self._call_step("lanes", max_depth=max_depth))

    def get_roots(self) -> list[QueueEntry]:
        """Return the entries at depth 0, oldest first."""
        return _parse_entries(self._call("roots"))

    def find(self, key: str) -> QueueEntry | None:
        stored = self._connection.call_with_retry(lambda: self._client.hget(self._keys.entries, key))
        return QueueEntry.from_dict(key, json.loads(stored)) if stored else None

    def get_totals(self) -> QueueTotals:
        return _parse_totals(self._call("totals"))

    def get_final_totals(self, max_depth: int) -> QueueTotals | None:
        """Return the queue's counts, or None while other workers have leases or work up to `max_depth` is claimable."""
        reply = self._call_step("final_totals", max_depth=max_depth)
        return _parse_totals(reply) if reply else None

    def leave(self, *, keep: bool) -> None:
        """Unregister this worker and release its leases. Unless `keep` is set or work is left, also end the queue.

        Its keys are deleted at once or, if other workers may still read them, after an hour.
        """
        self._has_left.set()
        self._connection.call_with_retry(lambda: self._run_script("leave", keep=keep))

    @property
    def _keys(self) -> QueueKeys:
        return QueueKeys.for_crawl(self._spec.crawl, self._generation)

    def _try_to_join(self, *, restart: bool) -> Any:
        """Try once to register this worker. Return `[other workers, has entries]`, or "gone" if the queue just ended.

        A queue with no live worker is dropped if `restart` is set or it is another store's, which also gives "gone".
        Raise ConfigError if live workers write to another store.
        """
        spec, pipeline = self._spec, self._client.pipeline()
        pipeline.hsetnx(CRAWLS_KEY, spec.crawl, secrets.token_hex(4)).hget(CRAWLS_KEY, spec.crawl)
        _, self._generation = pipeline.execute()
        store = self._client.hget(self._keys.state, "store")
        if store and (restart or store != self._store):
            if not has_live_worker(self._client, self._keys):
                self._run_script("drop")
            elif store != self._store:
                raise ConfigError(
                    f"The workers of this crawl at {self._connection.name} write to another store than this one would. "
                    "Give them all the same SITECRAWLER_DATABASE or, on one machine, the same SITECRAWLER_DATA."
                )
        return self._run_script("join", store=self._store, title=spec.title, retry_outcome=spec.retry_outcome)

    def _send_heartbeats(self) -> None:
        """Renew the leases until the worker leaves. This runs in a thread, so a slow store does not delay it."""
        while not self._has_left.wait(min(_HEARTBEAT_SECONDS, self._lease_seconds / 4)):
            with suppress(StorageError):  # The main thread meets the same error, and reports it.
                self._connection.call(lambda: self._run_script("heartbeat"))

    def _call_step(self, action: str, **arguments: object) -> Any:
        """Run an action of `queue.lua` that both this worker and Redis count, and return its result.

        If the counts differ, one side has missed a call: the worker's leases are released and LeasesLostError is
        raised.
        """
        reply = self._call(action, step=self._step, **arguments)
        if reply == "out of step":
            self._step = 0
            self._deaths_by_leased_key.clear()
            raise LeasesLostError
        self._step += 1
        return reply

    def _call(self, action: str, **arguments: object) -> Any:
        """Return the result of a `queue.lua` action, retrying in an outage. Raise StorageError if the queue is gone."""
        reply = self._connection.call_with_retry(lambda: self._run_script(action, **arguments))
        if reply == "gone":
            raise StorageError(
                f"Redis at {self._connection.name} no longer has this crawl. It may have been restarted without "
                "persistence, or emptied.\nThe pages that are stored are safe. The same command starts afresh."
            )
        return reply

    def _run_script(self, action: str, **arguments: object) -> Any:
        spec = self._spec
        defaults = {"crawl": spec.crawl, "generation": self._generation, "lease_seconds": self._lease_seconds}
        defaults["max_depth"] = spec.max_depth
        if spec.max_stored:
            defaults["max_stored"] = spec.max_stored
        return self._script([CRAWLS_KEY, *self._keys], [action, self._worker, json.dumps(defaults | arguments)])


def has_live_worker(client: Any, keys: QueueKeys) -> bool:
    """Wait up to three seconds, and return whether any worker of the queue sends a heartbeat.

    Being registered is not enough, since a worker that was just killed still is.
    """
    get_expiry_times = partial(client.zrange, keys.workers, 0, -1, withscores=True)
    before, deadline = get_expiry_times(), time.monotonic() + 3 * _HEARTBEAT_SECONDS
    while before and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        if any(worker not in before for worker in get_expiry_times()):
            return True
    return False


def list_shared_queues(connection: RedisConnection, store: str) -> dict[str, dict[str, Any]]:
    """Return the title, the number of queued entries and the live workers of each of a store's queues, by crawl id."""
    return connection.call(lambda: _read_crawls(connection.client, store))


def _read_crawls(client: Any, store: str) -> dict[str, dict[str, Any]]:
    crawls = {}
    for crawl, generation in sorted(client.hgetall(CRAWLS_KEY).items()):
        keys = QueueKeys.for_crawl(crawl, generation)
        if (state := client.hgetall(keys.state)).get("store") != store:
            continue
        leases = Counter(client.hvals(keys.leases))
        workers = []
        for name in sorted(client.zrangebyscore(keys.workers, client.time()[0], "+inf")):
            host, pid, _ = name.rsplit(" ", 2)
            workers.append({"host": host, "pid": int(pid), "leases": leases[name]})
        queued = QueueTotals(state, {}).count_waiting(int(state["max_depth"]))
        crawls[crawl] = {"title": state["title"], "queued": queued, "workers": workers}
    return crawls


def _parse_entries(reply: str) -> list[QueueEntry]:
    return [QueueEntry.from_dict(key, stored) for key, stored in json.loads(reply)]


def _parse_totals(reply: list[list[str]]) -> QueueTotals:
    state, counters = (dict(zip(flat[::2], flat[1::2], strict=True)) for flat in reply)
    return QueueTotals(state, {name: int(count) for name, count in counters.items()})
