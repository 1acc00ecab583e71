"""Hands out leases host by host, and settles them."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from sitecrawler.config.site import SiteConfig
from sitecrawler.errors import StorageError
from sitecrawler.frontier.ledger import BATCH, Ledger
from sitecrawler.frontier.queue import Queue
from sitecrawler.frontier.task import Lease, Outcome, Result, Task
from sitecrawler.frontier.trail import Trail
from sitecrawler.store import pages
from sitecrawler.store.database import Database


class Frontier:
    def __init__(
        self,
        config: SiteConfig,
        database: Database,
        queue: Queue,
        ledger: Ledger,
        trail: Trail,
        per_host: int,
    ) -> None:
        self._config = config
        self._database = database
        self._queue = queue
        self._ledger = ledger
        self._trail = trail
        self._per_host = per_host
        # The hosts that may have work, each with the tasks claimed for it and not yet handed out.
        self._claimed: dict[str, deque[Task]] = {}
        self._busy: Counter[str] = Counter()
        self.leases: set[Lease] = set()
        # Once the store fails, no more is handed out, and the crawl winds down by itself.
        self.error: StorageError | None = None

    def offer(self, task: Task) -> None:
        self._ledger.add_task(task)
        self._claimed.setdefault(task.host, deque())

    def lease(self) -> Lease | None:
        """The next task to fetch. None with no lease open means that this run has nothing more to do."""
        with self._noting_errors():
            while self.error is None:
                task = self._take() if self._has_room else None
                if task is None:
                    if self.leases or not self._look_for_work():
                        break
                elif task.outcome is None:
                    lease = Lease(task, task.host)
                    self.leases.add(lease)
                    self._busy[lease.host] += 1
                    return lease
                else:
                    self._follow_stored_links(task)
                    self._ledger.add_result(Result(task, task.outcome))
        return None

    def settle(self, lease: Lease) -> None:
        self.leases.remove(lease)
        self._busy[lease.host] -= 1
        for result in lease.results.values():
            self._ledger.add_result(result)
        if self._ledger.is_full:
            self.commit()

    def commit(self) -> None:
        if self.error is None:
            with self._noting_errors():
                self._ledger.commit()

    def has_redirected(self, url: str) -> bool:
        in_flight = (lease.results[url].outcome for lease in self.leases if url in lease.results)
        return (next(in_flight, None) or self._ledger.outcome(url)) is Outcome.REDIRECT

    @property
    def _has_room(self) -> bool:
        # Any lease may become a page, so never more are open than pages are still wanted.
        wanted = self._config.max_pages
        return wanted is None or self._ledger.pages_taken + len(self.leases) < wanted

    @property
    def _max_depth(self) -> int:
        return self._config.depth if self._trail.has_scope else 0

    def _take(self) -> Task | None:
        for host in [host for host in self._claimed if self._busy[host] < self._per_host]:
            claimed = self._claimed.pop(host)
            if not claimed:
                self._ledger.commit()
                claimed.extend(self._queue.claim(host, self._max_depth, BATCH))
            if claimed:
                self._claimed[host] = claimed  # at the back, so that hosts take turns
                return claimed.popleft()
        return None

    def _look_for_work(self) -> bool:
        """With nothing in flight, ask the queue what is left."""
        self._ledger.commit()
        if not self._trail.has_scope:
            self._leave_the_start()
        if not self._has_room:
            return False
        self._claimed = {host: deque() for host in self._queue.hosts(self._max_depth)}
        return bool(self._claimed)

    def _leave_the_start(self) -> None:
        """Follow the start pages' links, once it is known where they all redirect and so what is in scope."""
        starts = self._queue.starts()
        if all(task.outcome for task in starts):
            landings = [task for task in starts if task.outcome is Outcome.PAGE]
            self._trail.fix_scope(task.url for task in landings)
            for task in landings:
                self._follow_stored_links(task)
            self._ledger.commit()

    def _follow_stored_links(self, task: Task) -> None:
        if task.outcome in (Outcome.PAGE, Outcome.REDIRECT):
            with self._database.reading() as connection:
                links = pages.links_of(connection, task.url)
            for url in self._trail.clicks(task, links.clicks):
                self.offer(task.click(url))
            for forward in self._trail.forwards(task, links.forwards):
                self.offer(forward)

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except StorageError as error:
            self.error = error
