"""Buffers a crawl's writes, and commits them in an order that loses no page if the process is killed."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl import identity, suspect_store, versions
from sitecrawler.crawl.events import CrawlEvents
from sitecrawler.crawl.queue import TaskQueue
from sitecrawler.crawl.sql_queue import SqlQueue
from sitecrawler.crawl.suspect_store import SuspectRecord
from sitecrawler.crawl.suspects import Suspect, SuspectKind
from sitecrawler.crawl.task import GONE_STATUSES, REDIRECT_OUTCOMES, CrawlTask, TaskOutcome, TaskResult
from sitecrawler.extract.responses.soft_errors import SoftError
from sitecrawler.extract.urls import get_site
from sitecrawler.images.queries import get_referrer_policies
from sitecrawler.items import Failure, Outlinks, Page, PageChange
from sitecrawler.stats import PageStats
from sitecrawler.store import failures, misfits, outlinks, pages, statement_buffer
from sitecrawler.store.database import Database
from sitecrawler.store.prefetch import Prefetcher, StoredPages
from sitecrawler.store.saving import refetch_rows

_MAX_BATCH_CHARACTERS = 4_000_000


@dataclass(slots=True)
class _StoreWrites:
    """Holds the part of a batch that is written to the store only, and not to the queue."""

    pages: list[Page] = field(default_factory=list)
    characters: int = 0
    # The URLs that redirected to each of those pages, if any did.
    redirected_from: dict[str, Sequence[str]] = field(default_factory=dict)
    # For each page, the fields that do not fit their types, if there are any.
    misfits: dict[str, Sequence[str]] = field(default_factory=dict)
    # The depth of each page that proved unchanged without being parsed, as by a 304.
    unchanged: dict[str, int] = field(default_factory=dict)
    # For each reviewed suspect, the reason to hold it back, or None to clear it.
    decisions: dict[str, str | None] = field(default_factory=dict)
    # For each suspect to dismiss, whether its stored page is to be removed.
    dismissed: dict[str, bool] = field(default_factory=dict)
    # The dismissed suspects whose page lives on at another URL.
    moved: set[str] = field(default_factory=set)
    # These failures belong to no task, such as a sitemap's.
    failures: list[Failure] = field(default_factory=list)


class WriteBatch:
    """Collects a crawl's pages, new tasks and results until `commit` writes them to the store and the queue."""

    def __init__(
        self,
        database: Database,
        queue: TaskQueue,
        config: SiteConfig,
        events: CrawlEvents,
        stats: PageStats,
        stored_pages: StoredPages,
    ) -> None:
        self._database = database
        self._queue = queue
        self._crawl = config.crawl_id
        self._needs_site = not config.start
        self._events = events
        self._writes = _StoreWrites()
        self._new_tasks: list[CrawlTask] = []
        self.results: list[TaskResult] = []
        self._suspects: list[SuspectRecord] | None = None
        self._stats = stats
        self._size = database.batch_size
        self.stored_pages = stored_pages
        self.referrer_policies = Prefetcher(database, get_referrer_policies)
        # This is called before each commit, to add the tasks that it is cheaper to choose for many pages at once.
        self.before_commit: Callable[[], None] = lambda: None
        self.stored_versions = Prefetcher(database, partial(versions.find_all, crawl=self._crawl))

    @property
    def pages_added(self) -> int:
        """Return how many pages this run has added, whether or not they are committed yet."""
        return self._stats.stored + len(self._writes.pages) + len(self._writes.unchanged)

    @property
    def is_full(self) -> bool:
        return len(self.results) >= self._size or self._writes.characters >= _MAX_BATCH_CHARACTERS

    def add_page(self, page: Page, redirected_from: Sequence[str] = ()) -> None:
        self._writes.pages.append(page)
        if redirected_from:
            self._writes.redirected_from[page.url] = redirected_from
        self._writes.characters += len(page.text) + len(page.other_text)

    def add_misfits(self, url: str, names: Sequence[str]) -> None:
        self._writes.misfits[url] = names

    def add_unchanged(self, url: str, depth: int) -> None:
        self._writes.unchanged[url] = depth

    def add_failure(self, failure: Failure) -> None:
        self._writes.failures.append(failure)

    def add_task(self, task: CrawlTask) -> None:
        self._new_tasks.append(task)

    def decide_suspect(self, url: str, reason: str | None) -> None:
        """Buffer the decision on a possible error page: keep it out of the store for `reason`, or accept it if None."""
        self._writes.decisions[url] = reason

    def dismiss_suspect(self, url: str, *, remove_page: bool, has_moved: bool) -> None:
        """Drop a 404, redirect or the like from review at the next commit.

        `remove_page` deletes its stored page, which counts as withdrawn unless it `has_moved`.
        """
        self._writes.dismissed[url] = remove_page
        if has_moved:
            self._writes.moved.add(url)

    def get_outcome(self, url: str) -> TaskOutcome | None:
        """Return the latest outcome of `url` as a page, from this batch or else from the queue."""
        outcomes = [result.outcome for result in self.results if result.task.url == url and result.task.is_page]
        return outcomes[-1] if outcomes else self._queue.get_outcome(url)

    def get_links(self, url: str) -> Outlinks:
        """Return the latest links of a fetched URL, from this batch or else from the store."""
        links = [result.links for result in self.results if result.task.url == url and result.links]
        return links[-1] if links else self._database.read(outlinks.find, self._crawl, url)

    def get_suspects(self) -> list[SuspectRecord]:
        """Return the crawl's committed suspects. Unless workers share the crawl, only a commit here changes them."""
        if self._suspects is None or self._queue.is_shared:
            self._suspects = self._database.read(suspect_store.find_all, self._crawl)
        return self._suspects

    def claim(self, host: str, max_depth: int) -> list[CrawlTask]:
        """Lease the next tasks of `host`, after a commit if need be. Their stored records will be read in one go."""
        # At a little less than a batch, a crawl of one host needs no other commit.
        limit = self._size * 3 // 4
        if (tasks := self._claim_buffered(host, max_depth, limit)) is None:
            self.commit()
            tasks = self._queue.claim(host, max_depth, limit)
        urls = [task.url for task in tasks if task.is_page]
        self.stored_pages.expect(urls)
        self.stored_versions.expect(urls)
        self.referrer_policies.expect([(task.referrer, task.url) for task in tasks if task.is_image and task.referrer])
        return tasks

    def commit(self) -> None:
        """Write the pages to the store, and then the new tasks and the acknowledgements to the queue.

        In this order, a kill between the two costs a second fetch, but never a page. A queue in the store's own
        database is written in the same transaction.
        """
        self.before_commit()
        found, results = self._new_tasks, self.results
        if results or self._writes != _StoreWrites():
            self._suspects = None
            if isinstance(self._queue, SqlQueue):
                self._stats.changes.update(self._queue.update_after(self._save, found, results))
                found, results = [], []
            else:
                self._stats.changes.update(self._database.write(self._save))
        elif not found and self._queue.is_shared:
            return
        urls = [*(page.url for page in self._writes.pages), *self._writes.dismissed]
        urls += (result.task.url for result in self.results)
        self.stored_pages.forget(urls)
        self.stored_versions.forget(urls)
        stored = self.pages_added - self._stats.stored
        self._writes = _StoreWrites()
        self._stats.stored += stored
        self._queue.update(found, results, stored)
        self._new_tasks, self.results = [], []

    def discard(self) -> None:
        """Drop all uncommitted work but the failures that belong to no task, after this worker has lost its leases.

        Another worker may have stored newer responses.
        """
        self._writes, self._new_tasks, self.results = _StoreWrites(failures=self._writes.failures), [], []

    def _claim_buffered(self, host: str, max_depth: int, limit: int) -> list[CrawlTask] | None:
        """Lease the new tasks of `host` straight from the buffer, or return None if the queue must be asked."""
        if not (self._database.is_distant and isinstance(self._queue, SqlQueue)) or len(self._new_tasks) > limit:
            return None
        tasks = [task for task in self._new_tasks if task.depth <= max_depth and task.host == host]
        if not self._queue.claim_found(host, max_depth, tasks):
            return None
        self._new_tasks = [task for task in self._new_tasks if task.depth > max_depth or task.host != host]
        return sorted(tasks, key=lambda task: task.depth)

    def _save(self, connection: Connection) -> Counter[PageChange]:
        writes = self._writes
        changes = self._events.save_pages(connection, writes.pages, writes.redirected_from).counts
        if self._needs_site and writes.pages and not self._stats.stored:
            identity.record_first_site(connection, self._events.log.source_id, writes.pages[0].site)
        misfits.add(connection, self._events.log.source_id, writes.misfits)
        self._events.track_backlog(connection, self.results)
        pages.touch(connection, writes.unchanged)
        changes[PageChange.UNCHANGED] += len(writes.unchanged)
        found_shallower = (result.task for result in self.results if result.task.outcome is TaskOutcome.PAGE)
        pages.set_depths(connection, {task.url: task.depth for task in found_shallower})
        self._save_links(connection)
        self._save_failures(connection)
        self._save_suspects(connection)
        # A list may have stored one of these pages since the crawl requested it, and then the page stays.
        gone = pages.filter_crawl_only(
            connection, [url for url, remove_page in writes.dismissed.items() if remove_page]
        )
        changes[PageChange.GONE] += self._events.remove_pages(connection, gone, writes.moved)
        if self._queue.is_shared:
            # Under the write lock, this check ensures that a worker which takes these leases over writes after us.
            statement_buffer.flush(connection)
            self._queue.check_leases()
        return changes

    def _save_links(self, connection: Connection) -> None:
        """Save each URL's links and validators. A redirect or a possible error page keeps the stored validators."""
        results = {result.task.url: result for result in self.results if result.links and not result.is_already_stored}
        new_versions = {
            url: result.version
            for url, result in results.items()
            if result.outcome is TaskOutcome.PAGE and not result.suspect
        }
        versions.preserve_links(connection, self._crawl, [url for url in results if url not in new_versions])
        outlinks.save(connection, self._crawl, {url: result.links for url, result in results.items() if result.links})
        versions.save(connection, self._crawl, new_versions)

    def _save_failures(self, connection: Connection) -> None:
        """Save the new failures, and clear those of the URLs that have now given a page."""
        fetched = (result for result in self.results if not result.task.outcome)
        cleared = dict.fromkeys(result.task.url for result in fetched if result.outcome is TaskOutcome.PAGE)
        failed = (*(result.failure for result in self.results if result.failure), *self._writes.failures)
        failures.save(connection, self._crawl, cleared | {failure.url: failure for failure in failed})

    def _save_suspects(self, connection: Connection) -> None:
        """Save for review the possible error pages, and the stored pages that now give an HTTP error or a redirect.

        Any other response takes its URL out of review. The review's buffered decisions are saved too.
        """
        fetched = {result.task.url: result for result in self.results if result.is_fetched_page}
        absent = {url: suspect for url, result in fetched.items() if (suspect := _build_absence_suspect(result))}
        suspects = [result.suspect for result in fetched.values() if result.suspect]
        suspects += [absent[url] for url in pages.filter_crawl_only(connection, list(absent))]
        for suspect in (*absent.values(), *suspects):
            if suspect.kind is SuspectKind.GONE or suspect.soft_error is SoftError.NOT_FOUND:
                refetch_rows(connection, suspect.url)
        suspect_store.remove(connection, self._crawl, [*fetched, *self._writes.dismissed])
        suspect_store.add(connection, self._crawl, suspects)
        suspect_store.decide(connection, self._crawl, self._writes.decisions)


def _build_absence_suspect(result: TaskResult) -> Suspect | None:
    """Return a record for review if `result` is a redirect or a lasting HTTP error, and None for any other result.

    The caller keeps it only if a page is stored under that URL.
    """
    url = result.task.url
    if result.outcome in REDIRECT_OUTCOMES and result.links:
        kind = SuspectKind.MOVED if result.outcome is TaskOutcome.REDIRECT else SuspectKind.DIVERTED
        return Suspect(url, get_site(url), kind, f"a redirect to {result.links.redirects[0]}")
    if result.outcome is TaskOutcome.MISSING or (result.failure and result.failure.status in GONE_STATUSES):
        return Suspect(url, get_site(url), SuspectKind.GONE, '"not found" (HTTP 404 or 410)')
    if result.outcome is TaskOutcome.FAILED and result.failure and result.failure.status:
        return Suspect(url, get_site(url), SuspectKind.REFUSED, f"HTTP {result.failure.status}")
    return None
