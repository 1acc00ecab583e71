"""Collects a crawl's writes, and commits them in the one order that can lose nothing."""

from collections import Counter
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection

from sitecrawler.crawl import suspect_store, versions
from sitecrawler.crawl.queue import TaskQueue
from sitecrawler.crawl.suspects import Suspect, SuspectKind
from sitecrawler.crawl.task import GONE_STATUSES, REDIRECT_OUTCOMES, CrawlTask, TaskOutcome, TaskResult
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Failure, Outlinks, Page, PageChange
from sitecrawler.store import failures, outlinks, pages
from sitecrawler.store.database import Database
from sitecrawler.store.pages import remove_pages
from sitecrawler.store.saving import save_pages
from sitecrawler.store.schema import make_key

# A killed crawl fetches again what was not committed: this many pages at most, and those in flight.
BATCH_SIZE = 64
_BATCH_CHARACTERS = 4_000_000


@dataclass(slots=True)
class _Writes:
    read: list[Page] = field(default_factory=list)
    characters: int = 0
    # The depth of each page that was found current without being read, as by a 304.
    current: dict[str, int] = field(default_factory=dict)
    # The guard's verdicts: a cause to hold a suspect back, or None to clear it.
    verdicts: dict[str, str | None] = field(default_factory=dict)
    # The suspects that need no more attention, each with whether its stored page is to be removed.
    dismissed: dict[str, bool] = field(default_factory=dict)
    # Those that are no task's.
    failures: list[Failure] = field(default_factory=list)

    @property
    def pages(self) -> int:
        return len(self.read) + len(self.current)


class WriteBatch:
    def __init__(self, database: Database, queue: TaskQueue, crawl: str) -> None:
        self._database = database
        self._queue = queue
        self._crawl = crawl
        self.pages_committed = 0
        self.changes: Counter[PageChange] = Counter()
        self._writes = _Writes()
        self._found: list[CrawlTask] = []
        self._settled: list[TaskResult] = []

    @property
    def pages_taken(self) -> int:
        return self.pages_committed + self._writes.pages

    @property
    def uncommitted_results(self) -> int:
        return len(self._settled)

    @property
    def is_full(self) -> bool:
        return len(self._settled) >= BATCH_SIZE or self._writes.characters >= _BATCH_CHARACTERS

    def add_page(self, page: Page) -> None:
        self._writes.read.append(page)
        self._writes.characters += len(page.text) + len(page.other_text)

    def add_unchanged(self, url: str, depth: int) -> None:
        self._writes.current[url] = depth

    def decide(self, url: str, cause: str | None) -> None:
        """Hold a suspect back for `cause`, or clear it if that is None."""
        self._writes.verdicts[url] = cause

    def dismiss(self, url: str, *, is_removed: bool) -> None:
        """Close the case of a suspect that has no reply to store, and remove its stored page if `is_removed`."""
        self._writes.dismissed[url] = is_removed

    def add_failure(self, failure: Failure) -> None:
        self._writes.failures.append(failure)

    def add_task(self, task: CrawlTask) -> None:
        self._found.append(task)

    def add_result(self, result: TaskResult) -> None:
        self._settled.append(result)

    def outcome(self, url: str) -> TaskOutcome | None:
        latest = [each.outcome for each in self._settled if each.task.url == url and not each.task.is_image]
        return latest[-1] if latest else self._queue.get_outcome(url)

    def links(self, url: str) -> Outlinks:
        """Of a URL that has been fetched."""
        latest = [each.links for each in self._settled if each.task.url == url and each.links]
        return latest[-1] if latest else self._database.read(outlinks.find, self._crawl, url)

    def commit(self) -> None:
        """Pages first, acknowledgements last: a kill in between costs a second fetch, never a page."""
        if not (self._found or self._settled) and self._writes == _Writes():
            return
        self.changes += self._database.write(self._save)
        stored, self._writes = self._writes.pages, _Writes()
        self.pages_committed += stored
        self._queue.update(self._found, self._settled, stored)
        self._found, self._settled = [], []

    def discard(self) -> None:
        """Drop all that is uncommitted. Its leases are lost, so another worker may have stored newer replies."""
        self._writes, self._found, self._settled = _Writes(failures=self._writes.failures), [], []

    def _save(self, connection: Connection) -> Counter[PageChange]:
        # Inside the transaction: whoever gets these leases after this check can only write after this commit.
        self._queue.check_leases()
        writes, settled = self._writes, self._settled
        changes = save_pages(connection, writes.read)
        pages.touch(connection, writes.current)
        changes[PageChange.UNCHANGED] += len(writes.current)
        passed_on = (each.task for each in settled if each.task.outcome is TaskOutcome.PAGE)
        pages.set_depths(connection, {task.url: task.depth for task in passed_on})
        self._save_links(connection)
        read = (each.task.url for each in settled if each.outcome is TaskOutcome.PAGE and not each.task.outcome)
        failed = (*(each.failure for each in settled if each.failure), *writes.failures)
        failures.save(connection, self._crawl, dict.fromkeys(read) | {failure.url: failure for failure in failed})
        self._save_suspects(connection)
        # A list may have stored one of them since the crawl asked for it.
        removed = pages.filter_unlisted(connection, [url for url, is_removed in writes.dismissed.items() if is_removed])
        changes[PageChange.GONE] += remove_pages(connection, map(make_key, removed))
        return changes

    def _save_links(self, connection: Connection) -> None:
        """Save where each URL leads. A redirect or a suspect leaves the stored page's validators as they were."""
        answers = {each.task.url: each for each in self._settled if each.links and not each.is_already_stored}
        accepted = {url: each for url, each in answers.items() if each.outcome is TaskOutcome.PAGE and not each.suspect}
        versions.set_links_aside(connection, self._crawl, [url for url in answers if url not in accepted])
        outlinks.save(connection, self._crawl, {url: each.links for url, each in answers.items() if each.links})
        versions.save(connection, self._crawl, {url: each.version for url, each in accepted.items()})

    def _save_suspects(self, connection: Connection) -> None:
        """Record the suspect replies, and the stored pages that gave none. Any other answer ends a suspicion."""
        fetched = (each for each in self._settled if each.outcome and not (each.task.outcome or each.task.is_image))
        latest = {each.task.url: each for each in fetched}
        absent = {url: suspect for url, each in latest.items() if (suspect := _as_absent(each))}
        found = [each.suspect for each in latest.values() if each.suspect]
        found += [absent[url] for url in pages.filter_unlisted(connection, list(absent))]
        suspect_store.remove(connection, self._crawl, [*latest, *self._writes.dismissed])
        suspect_store.add(connection, self._crawl, map(asdict, found))
        suspect_store.decide(connection, self._crawl, self._writes.verdicts)


def _as_absent(result: TaskResult) -> Suspect | None:
    """Return the suspect that an HTTP error or a redirect is, if a page is stored under its URL."""
    url = result.task.url
    if result.outcome in REDIRECT_OUTCOMES and result.links:
        kind = SuspectKind.MOVED if result.outcome is TaskOutcome.REDIRECT else SuspectKind.DIVERTED
        return Suspect(url, get_site(url), kind, f"a redirect to {result.links.redirects[0]}")
    if result.outcome is TaskOutcome.MISSING or (result.failure and result.failure.status in GONE_STATUSES):
        return Suspect(url, get_site(url), SuspectKind.GONE, '"not found" (HTTP 404 or 410)')
    if result.outcome is TaskOutcome.FAILED and result.failure and result.failure.status:
        return Suspect(url, get_site(url), SuspectKind.REFUSED, f"HTTP {result.failure.status}")
    return None
