"""Decides what a crawl fetches next, by leasing tasks from the queue host by host, and acknowledges finished leases.

A crawl has three stages. It fetches the start URLs, which fixes the scope. It follows links until the queue is empty.
Then it retries temporary redirects, checks the stored pages that are no longer linked, and reviews possible error
pages.
"""

import logging
from asyncio import Future
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.batch import WriteBatch
from sitecrawler.crawl.link_follower import LinkFollower
from sitecrawler.crawl.queue import TaskQueue
from sitecrawler.crawl.review import SuspectReviewer
from sitecrawler.crawl.scope import CrawlScope
from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, Lease, RequestKind, TaskOutcome, TaskResult
from sitecrawler.exceptions import LeasesLostError, StorageError
from sitecrawler.items import utc_timestamp
from sitecrawler.store import outlinks, pages, runs
from sitecrawler.store.bulk import batched
from sitecrawler.store.database import Database

logger = logging.getLogger(__name__)

# Some sites set a new cookie on every response, which would have redirects retried for ever.
_MAX_REDIRECT_RETRIES = 3
# Downloads go on while earlier pages are parsed, until a host has this many leases for each download that it allows.
_LEASES_PER_DOWNLOAD = 4


class Frontier:
    """Hands out a lease on each task to fetch, for at most `per_host` downloads from a host, and commits results."""

    def __init__(
        self,
        config: SiteConfig,
        database: Database,
        queue: TaskQueue,
        batch: WriteBatch,
        follower: LinkFollower,
        reviewer: SuspectReviewer,
        per_host: int,
    ) -> None:
        self._config = config
        self._database = database
        self._queue = queue
        self._batch = batch
        self._follower = follower
        self._reviewer = reviewer
        self._per_host = max(per_host, 1)
        self._started_at = utc_timestamp()
        self.leases: set[Lease] = set()
        self._lease_counts: Counter[str] = Counter()
        # For each host, the leases that count toward `per_host`, each with whether its download has ended.
        self._downloads: defaultdict[str, dict[Lease, bool]] = defaultdict(dict)
        # This maps each host that may have work to the tasks that are claimed for it but not yet handed out.
        self._claimed: dict[str, deque[CrawlTask]] = {}
        # Once the scope is frozen, this is called with the start pages' URLs, to enqueue URLs from other sources.
        self.seeder: Callable[[list[str]], Future[None]] | None = None
        self._seeding: Future[None] | None = None
        # The scope is not fixed while the spider may still make start requests.
        self.is_starting = False
        self._start_tasks: list[CrawlTask] = []
        self._should_retry_redirects = False
        self._redirect_retries = 0
        self._has_checked_unlinked = False
        self._expects_more = False
        self._is_halted = False
        # Why nothing more can be queued or stored. No lease is then handed out, so the crawl ends itself.
        self.error: StorageError | None = None

    @property
    def has_stopped(self) -> bool:
        return self._is_halted or self.error is not None

    @property
    def expects_more(self) -> bool:
        """Return whether this worker is idle, but other workers, a sitemap or a health check may yet add work."""
        return self._expects_more and not (self.leases or self.has_stopped)

    @property
    def in_flight(self) -> int:
        """Return how many leases count toward their hosts' limits on concurrent requests."""
        return sum(lease in self._downloads[lease.host] for lease in self.leases)

    def enqueue(self, *tasks: CrawlTask) -> None:
        """Buffer new tasks, which reach the queue at the next commit."""
        for task in tasks:
            self._batch.add_task(task)
            self._claimed.setdefault(task.host, deque())

    def enqueue_start_tasks(self, *tasks: CrawlTask) -> None:
        """Buffer tasks that no page has led to, and keep them to queue again if this worker's buffer is discarded."""
        self._start_tasks += tasks
        self.enqueue(*tasks)

    def lease(self) -> Lease | None:
        """Return a lease on the next task to fetch, or None if there is none now.

        The run is over when this returns None, no lease is open and `expects_more` is false.
        """
        with self._handle_errors():
            while not self.has_stopped:
                task = self._pop_task()
                if task is None:
                    # The order matters: another worker may finish the last start page between the two calls.
                    if (self.leases or not self._find_work()) and not self._freeze_scope():
                        break
                elif self._should_skip(task):
                    self._batch.results.append(TaskResult(task, TaskOutcome.SKIPPED))
                elif task.outcome is None or (self._follower.is_customized and task.is_page):
                    lease = Lease(replace(task, outcome=None) if task.outcome else task, task.host)
                    self.leases.add(lease)
                    self._lease_counts[lease.host] += 1
                    self._downloads[lease.host][lease] = False
                    return lease
                else:  # The task was fetched before, and only passes its lower depth on.
                    self.enqueue(*self._follower.follow_stored_links(task))
                    self._batch.results.append(TaskResult(task, task.outcome))
        return None

    def end_download(self, lease: Lease) -> None:
        """Note that a lease's download has ended. When all of a host's have, it gets more, even before they are parsed.

        Requests that start together pass through each step together, which keeps the processor's caches warm. Replacing
        each download as it ends would cost a tenth more CPU time.
        """
        downloads = self._downloads[lease.host]
        downloads[lease] = True
        if all(downloads.values()):
            downloads.clear()

    def acknowledge(self, lease: Lease) -> None:
        """End a lease and buffer its results, unless the queue has taken it back. Commit if the buffer is full."""
        self._downloads[lease.host].pop(lease, None)
        self.leases.remove(lease)
        self._lease_counts[lease.host] -= 1
        if not lease.is_lost:
            self._batch.results.extend(lease.results.values())
        with self._handle_errors():
            self._follower.traps.finish(lease)
        if self._batch.is_full:
            self.commit()

    def commit(self) -> None:
        """Write the buffered pages and results, unless the store has failed. A failure goes to `error`, unraised."""
        if self.error is None:
            with self._handle_errors():
                self._batch.commit()

    def halt(self) -> None:
        """Stop handing out leases. Acknowledged results are still committed."""
        self._is_halted = True

    def refresh_hosts(self) -> None:
        """Ask the queue which hosts have tasks, to learn of work that other workers have found."""
        if not self.has_stopped:
            with self._handle_errors():
                self._add_hosts(self._queue.get_hosts(self._max_depth))

    def schedule_redirect_retry(self) -> None:
        """Have the URLs that gave a temporary redirect fetched again before the crawl ends, as after a new cookie."""
        self._should_retry_redirects = True

    def has_lost(self, url: str) -> bool:
        """Return whether `url` is being fetched only under leases that the queue has taken back."""
        leases = [lease for lease in self.leases if lease.task.url == url]
        return bool(leases) and all(lease.is_lost for lease in leases)

    def get_outcome(self, url: str) -> TaskOutcome | None:
        """Return the outcome of `url` as a page, counting open leases too, or None if it has not been fetched."""
        in_flight = [result.outcome for result in self._get_open_results(url)]
        if TaskOutcome.PAGE in in_flight or (acknowledged := self._batch.get_outcome(url)) is TaskOutcome.PAGE:
            return TaskOutcome.PAGE
        return in_flight[0] if in_flight else acknowledged

    def is_repeated(self, task: CrawlTask) -> bool:
        """Return whether the task is a redirect's target whose page was already fetched. It is False for other tasks.

        A redirect that bypasses the queue can end anywhere. A page that is reached again by its own redirects, as after
        a cookie check, is not a repeat.
        """
        if not task.via or self.get_outcome(task.url) is not TaskOutcome.PAGE:
            return False
        if task.url not in task.via:
            return True
        # If the page first gave only a refresh to a cookie check, then its content has not been seen yet.
        in_flight = (result.links for result in self._get_open_results(task.url) if result.outcome is TaskOutcome.PAGE)
        return not (next(in_flight, None) or self._batch.get_links(task.url)).redirects

    def get_redirect_sources(self, url: str) -> tuple[str, ...]:
        """Return the URLs that redirected to `url`, which is being fetched."""
        return next((lease.task.via for lease in self.leases if lease.task.url == url), ())

    def _should_skip(self, task: CrawlTask) -> bool:
        """Return whether a queued link has turned out to be outside the scope, or in a trap."""
        is_unchecked_link = task.custom is not None and task.custom.kind is RequestKind.LINK
        if is_unchecked_link and not self._follower.check_link(task.url):
            return True
        return task.outcome is None and self._follower.traps.is_trapped(task)

    def _get_open_results(self, url: str) -> list[TaskResult]:
        return [lease.results[url] for lease in self.leases if url in lease.results and lease.task.is_page]

    @property
    def _page_leases(self) -> list[Lease]:
        return [lease for lease in self.leases if not lease.task.is_image]

    @property
    def _is_below_max_pages(self) -> bool:
        # Any lease may give a page, so open leases count toward the limit.
        max_pages = self._config.max_pages
        return max_pages is None or self._batch.pages_added + len(self._page_leases) < max_pages

    @property
    def _max_depth(self) -> int:
        """Return the greatest depth to lease now: only images at `max_pages`, and 0 until the start URLs are done."""
        if not self._is_below_max_pages:
            return IMAGE_DEPTH  # The images of the stored pages are still fetched.
        return self._config.depth if self._follower.scope else 0

    def _has_room(self, host: str) -> bool:
        limit = self._per_host
        return len(self._downloads[host]) < limit and self._lease_counts[host] < limit * _LEASES_PER_DOWNLOAD

    def _pop_task(self) -> CrawlTask | None:
        """Return the next task of a host below its limits, or None. It may commit, and claim more tasks."""
        max_depth = self._max_depth
        for host in list(filter(self._has_room, self._claimed)):
            claimed = self._claimed.pop(host)
            if not claimed or claimed[0].depth > max_depth:
                claimed.extendleft(reversed(self._batch.claim(host, max_depth)))
            if claimed:
                self._claimed[host] = claimed  # The host moves to the back, for round-robin order.
            if claimed and claimed[0].depth <= max_depth:
                return claimed.popleft()
        return None

    def _freeze_scope(self) -> bool:
        """Once all start URLs are done, fix the crawl's scope, enqueue their links and start the `seeder`.

        Return whether that gave work, which is False if the scope was already fixed. Images are not waited for.
        """
        if self._follower.scope or self._page_leases or self.is_starting:
            return False
        self._batch.commit()
        self.enqueue(*self._follower.freeze_scope(self._queue.get_start_tasks()))
        if self._follower.scope is None:
            return False
        if self.seeder and not self._follower.has_no_start_page:
            self._seeding = self.seeder(self._follower.landing_urls)
        return self._find_work()

    def _find_work(self) -> bool:
        """Commit, update `expects_more`, and return whether any host has tasks to claim.

        If the queue is finished, first try the closing steps: retrying redirects, checking unlinked pages and the
        review.
        """
        if self.error:
            return False
        self._batch.commit()
        hosts = self._queue.get_hosts(self._max_depth)
        is_seeding = self._is_below_max_pages and self._seeding is not None and not self._seeding.done()
        self._expects_more = bool(hosts) or is_seeding or not self._queue.is_finished(self._max_depth)
        if not self._expects_more and (self._retry_redirects() or self._run_closing_checks()):
            return self._find_work()
        self._add_hosts(hosts)
        return bool(hosts)

    def _retry_redirects(self) -> bool:
        """Requeue the temporary redirects if a retry is scheduled and within the limits. Return whether it did so."""
        may_retry = self._is_below_max_pages and self._follower.scope and self._redirect_retries < _MAX_REDIRECT_RETRIES
        if not (self._should_retry_redirects and may_retry):
            return False
        self._should_retry_redirects = False
        self._redirect_retries += 1
        self._queue.requeue(TaskOutcome.TEMPORARY_REDIRECT)
        return True

    def _run_closing_checks(self) -> bool:
        """Enqueue the stored pages that no link led to, or on later calls review the possible error pages.

        Return whether there may be new work. Nothing is done while tasks wait, as both need every link followed.
        """
        scope = self._follower.scope
        if not scope or self._queue.count_waiting(self._config.depth):
            return False
        has_start_page = not self._follower.has_no_start_page
        if has_start_page and not self._has_checked_unlinked:
            self._has_checked_unlinked = True
            self.enqueue(*self._find_unlinked_pages(scope))
            return True
        if self._reviewer.retry_missing():
            return True
        self._reviewer.start_probes()
        if self._reviewer.is_probing:
            self._expects_more = True
            return False
        return self._reviewer.review(may_remove=has_start_page)

    def _find_unlinked_pages(self, scope: CrawlScope) -> list[CrawlTask]:
        """Return a task for each stored page in scope that this crawl has found before, but no link has led to now.

        Pages of lists are left out. Return no tasks if too many requests have met server or network errors.
        """
        config, read = self._config, self._database.read

        def find_unfetched(connection: Connection) -> list[CrawlTask]:
            # The pages are streamed, since after a resume they include all that the earlier runs have fetched.
            candidates = (
                (url, depth)
                for site in filter(scope.overlaps_site, pages.get_sites(connection))
                for url, depth in pages.stream_not_fetched_after(connection, self._started_at, site)
                if max(depth, 1) <= config.depth and not scope.get_skip_reason(url)
            )
            return [
                CrawlTask.for_unlinked_page(url, depths[url])
                for depths in map(dict, batched(candidates))
                for url in self._queue.filter_unfetched(list(depths))
            ]

        tasks = read(find_unfetched)
        # An outage may have hidden the links. The crawl is then resumed, and the check happens in a later run.
        if not tasks or self._queue.get_counts(config.depth).has_too_many_transient_failures:
            return []
        # Pages that only a crawl with other start URLs has found are left alone.
        crawls = [config.crawl_id] if config.links or config.spider else read(runs.find_crawls, " ".join(config.start))
        return [task for task in tasks if read(outlinks.was_crawled, crawls, task.url)]

    def _add_hosts(self, hosts: Iterable[str]) -> None:
        for host in hosts:
            self._claimed.setdefault(host, deque())

    @contextmanager
    def _handle_errors(self) -> Iterator[None]:
        """Recover from lost leases, and save any other exception in `error`, which stops the crawl."""
        try:
            yield
        except LeasesLostError:
            self._rejoin()
        except StorageError as error:
            self.error = error
        except Exception as error:  # Otherwise Scrapy's engine would call again for ever.
            logger.exception("Unexpected error in the frontier")
            self.error = StorageError(f"Unexpected error: {error!r}")

    def _rejoin(self) -> None:
        """Drop all local state about the queue, which can no longer be trusted, and carry on as a new worker would."""
        for lease in self.leases:
            lease.is_lost = True
        self._claimed.clear()
        self._batch.discard()
        self._follower.reset()
        self._has_checked_unlinked = False
        self._expects_more = True
        self.enqueue(*self._start_tasks)
