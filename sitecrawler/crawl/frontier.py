"""Finds, at the end of a crawl, the stored pages that no link has led to, so that they can be checked directly."""

import logging
from asyncio import Future
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.batch import BATCH_SIZE, WriteBatch
from sitecrawler.crawl.guard import CrawlGuard
from sitecrawler.crawl.queue import TaskQueue
from sitecrawler.crawl.scope import CrawlScope, LinkFollower
from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, Lease, TaskOutcome, TaskResult
from sitecrawler.exceptions import LeasesLostError, StorageError
from sitecrawler.items import utc_timestamp
from sitecrawler.store import outlinks, pages, runs
from sitecrawler.store.database import Database


class Sweep:
    def __init__(self, config: SiteConfig, database: Database, queue: TaskQueue) -> None:
        self._config = config
        self._database = database
        self._queue = queue
        self._began = utc_timestamp()

    def unlinked(self, scope: CrawlScope) -> list[CrawlTask]:
        """Return a task for each stored page within this crawl's reach that it has not met."""
        read, depth_limit = self._database.read, self._config.depth
        sites = [site for site in read(pages.get_sites) if scope.reaches(site)]
        tasks = [
            CrawlTask.for_unlinked_page(url, depth)
            for url, depth, is_listed in read(pages.find_not_fetched_after, self._began, sites)
            if not is_listed
            and max(depth, 1) <= depth_limit
            and not self._queue.get_outcome(url)
            and not scope.get_skip_reason(url)
        ]
        # Where an outage has hidden the links, it has also made this crawl one to resume.
        if not tasks or self._queue.get_counts(depth_limit).has_too_many_transient_failures:
            return []
        crawls = self._crawls_like_this()
        return [task for task in tasks if read(outlinks.was_crawled, crawls, task.url)]

    def _crawls_like_this(self) -> list[str]:
        """Return the crawls whose pages this one would have come to. Another start's pages are left alone."""
        config = self._config
        return [config.crawl_id] if config.links else self._database.read(runs.crawls_from, " ".join(config.start))


# MERGED frontier.frontier: Hands out leases host by host, and settles them.


logger = logging.getLogger(__name__)

# Some sites make up a new cookie for every response.
_MOST_DETOUR_ROUNDS = 3
# Half a batch, so that with one host a claim's own commit is the only one.
_CLAIMED_AT_ONCE = BATCH_SIZE // 2


class Frontier:
    def __init__(
        self,
        config: SiteConfig,
        queue: TaskQueue,
        batch: WriteBatch,
        follower: LinkFollower,
        sweep: Sweep,
        guard: CrawlGuard,
        per_host: int,
    ) -> None:
        self._config = config
        self._queue = queue
        self._batch = batch
        self._follower = follower
        self._sweep = sweep
        self._guard = guard
        self._has_swept = False
        # Set going with the start pages once the scope is fixed, to offer tasks that no page links to.
        self.scout: Callable[[list[str]], Future[None]] | None = None
        self._scouting: Future[None] | None = None
        self._per_host = max(per_host, 1)
        # The hosts that may have work, each with the tasks claimed for it and not yet handed out.
        self._claimed: dict[str, deque[CrawlTask]] = {}
        self._busy: Counter[str] = Counter()
        self._are_detours_in_doubt = False
        self._detour_rounds = 0
        self.leases: set[Lease] = set()
        # Once the store fails, no more is handed out, and the crawl winds down by itself.
        self.error: StorageError | None = None
        self._is_halted = False
        self._expects_more = False

    def offer_the_start(self) -> None:
        self._offer_all(map(CrawlTask, self._config.start))

    def enqueue(self, task: CrawlTask) -> None:
        self._batch.add_task(task)
        self._claimed.setdefault(task.host, deque())

    def lease(self) -> Lease | None:
        """The next task to fetch. None with no lease open means that this run is over, or `expects_more`."""
        with self._noting_errors():
            while not self.has_stopped:
                task = self._take()
                if task is None:
                    # In this order: the last start page may come in, from another worker, between the two.
                    if (self.leases or not self._look_for_work()) and not self._leave_the_start():
                        break
                elif task.outcome is None:
                    lease = Lease(task, task.host)
                    self.leases.add(lease)
                    self._busy[lease.host] += 1
                    return lease
                else:
                    self._offer_all(self._follower.follow_stored(task))
                    self._batch.add_result(TaskResult(task, task.outcome))
        return None

    def acknowledge(self, lease: Lease) -> None:
        self.leases.remove(lease)
        self._busy[lease.host] -= 1
        for result in () if lease.is_lost else lease.results.values():
            self._batch.add_result(result)
        if self._batch.is_full:
            self.commit()

    @property
    def expects_more(self) -> bool:
        return self._expects_more and not (self.leases or self.has_stopped)

    def refresh_hosts(self) -> None:
        """Hear of the hosts for which other workers have found work."""
        if not self.has_stopped:
            with self._noting_errors():
                self._note(self._queue.get_hosts(self._max_depth))

    def has_lost(self, url: str) -> bool:
        """Return whether `url` is being fetched only under leases that the queue has taken back."""
        leases = [lease for lease in self.leases if lease.task.url == url]
        return bool(leases) and all(lease.is_lost for lease in leases)

    def halt(self) -> None:
        """Hand out no more. What is settled is still committed."""
        self._is_halted = True

    @property
    def has_stopped(self) -> bool:
        return self._is_halted or self.error is not None

    def schedule_redirect_retry(self) -> None:
        """There is a new cookie, so before the crawl ends its temporary redirects are to be tried again."""
        self._are_detours_in_doubt = True

    def commit(self) -> None:
        if self.error is None:
            with self._noting_errors():
                self._batch.commit()

    def get_outcome(self, url: str) -> TaskOutcome | None:
        """How `url` has answered in this crawl, if it has."""
        in_flight = [result.outcome for result in self._in_flight(url)]
        if TaskOutcome.PAGE in in_flight or (settled := self._batch.outcome(url)) is TaskOutcome.PAGE:
            return TaskOutcome.PAGE
        return in_flight[0] if in_flight else settled

    def is_repeated(self, task: CrawlTask) -> bool:
        """Whether its page has been read already: redirects that are followed on the spot may end at any page."""
        if not task.via or self.get_outcome(task.url) is not TaskOutcome.PAGE:
            return False
        if task.url not in task.via:
            return True
        # If it was read as a refresh to a cookie gate, then only now does it show its content.
        in_flight = (each.links for each in self._in_flight(task.url) if each.outcome is TaskOutcome.PAGE)
        return not (next(in_flight, None) or self._batch.links(task.url)).redirects

    def _in_flight(self, url: str) -> list[TaskResult]:
        return [lease.results[url] for lease in self._page_leases if url in lease.results]

    @property
    def _page_leases(self) -> list[Lease]:
        return [lease for lease in self.leases if not lease.task.is_image]

    @property
    def _has_room(self) -> bool:
        # Any lease may become a page, so never more are open than pages are still wanted.
        wanted = self._config.max_pages
        return wanted is None or self._batch.pages_taken + len(self._page_leases) < wanted

    @property
    def _max_depth(self) -> int:
        if not self._has_room:
            return IMAGE_DEPTH  # the pages that are stored are still owed theirs
        return self._config.depth if self._follower.has_scope else 0

    def _offer_all(self, tasks: Iterable[CrawlTask]) -> None:
        for task in tasks:
            self.enqueue(task)

    def _take(self) -> CrawlTask | None:
        max_depth = self._max_depth
        for host in [host for host in self._claimed if self._busy[host] < self._per_host]:
            claimed = self._claimed.pop(host)
            if not claimed or claimed[0].depth > max_depth:
                self._batch.commit()
                claimed.extendleft(reversed(self._queue.claim(host, max_depth, _CLAIMED_AT_ONCE)))
            if claimed:
                self._claimed[host] = claimed  # at the back, so that hosts take turns
            if claimed and claimed[0].depth <= max_depth:
                return claimed.popleft()
        return None

    def _leave_the_start(self) -> bool:
        """Fix the scope if it is time, and return whether that gave work. It does not wait for images."""
        if self._follower.has_scope or self._page_leases:
            return False
        self._batch.commit()
        self._offer_all(self._follower.leave_the_start(self._queue.get_start_tasks()))
        if self.scout and self._follower.has_scope and not self._follower.has_no_start_page:
            self._scouting = self.scout(self._follower.landings)
        return self._follower.has_scope and self._look_for_work()

    def _look_for_work(self) -> bool:
        """Ask the queue what is left."""
        self._batch.commit()
        hosts = self._queue.get_hosts(self._max_depth)
        is_scouting = self._has_room and self._scouting is not None and not self._scouting.done()
        self._expects_more = bool(hosts) or is_scouting or not self._queue.is_finished(self._max_depth)
        if not self._expects_more and (self._retry_detours() or self._wind_up()):
            return self._look_for_work()
        self._note(hosts)
        return bool(hosts)

    def _retry_detours(self) -> bool:
        is_time = self._has_room and self._follower.has_scope
        if not (is_time and self._are_detours_in_doubt and self._detour_rounds < _MOST_DETOUR_ROUNDS):
            return False
        self._are_detours_in_doubt = False
        self._detour_rounds += 1
        self._queue.requeue(TaskOutcome.TEMPORARY_REDIRECT)
        return True

    def _wind_up(self) -> bool:
        """Check the unlinked pages, and then have the guard review its suspects. Return whether that gave work.

        Both need every link to have been followed.
        """
        scope = self._follower.scope
        if not scope or self._queue.count_waiting(self._config.depth):
            return False
        has_a_start_page = not self._follower.has_no_start_page
        if has_a_start_page and not self._has_swept:
            self._has_swept = True
            self._offer_all(self._sweep.unlinked(scope))
            return True
        if self._guard.is_probing():
            self._expects_more = True
            return False
        return self._guard.review(may_remove=has_a_start_page)

    def _note(self, hosts: Iterable[str]) -> None:
        for host in hosts:
            self._claimed.setdefault(host, deque())

    def _begin_anew(self) -> None:
        """Nothing that this worker believes of the queue can be trusted, so it carries on as if it had just joined."""
        for lease in self.leases:
            lease.is_lost = True
        self._claimed.clear()
        self._batch.discard()
        self._follower.forget()
        self._has_swept = False
        self._expects_more = True
        self.offer_the_start()

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except LeasesLostError:
            self._begin_anew()
        except StorageError as error:
            self.error = error
        except Exception as error:  # else the engine would ask again for ever
            logger.exception("Unexpected error in the frontier")
            self.error = StorageError(f"Unexpected error: {error!r}")
