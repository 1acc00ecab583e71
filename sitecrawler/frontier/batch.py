"""Collects a crawl's writes, and commits them in the one order that can lose nothing."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from sitecrawler.frontier.queue import Queue
from sitecrawler.frontier.task import Outcome, Result, Task
from sitecrawler.items import Failure, Links, Page, Shown
from sitecrawler.store import failures, families, images, outbox, outlinks, pages, versions
from sitecrawler.store.database import Database
from sitecrawler.store.removal import remove_pages
from sitecrawler.store.schema import key_of

# A killed crawl fetches again what was not committed: this many pages at most, and those in flight.
BATCH_SIZE = 64
_BATCH_CHARACTERS = 4_000_000


@dataclass(slots=True)
class _Writes:
    changed: list[Page] = field(default_factory=list)
    characters: int = 0
    # Each URL with its depth.
    unchanged: dict[str, int] = field(default_factory=dict)
    shown_by_unchanged: dict[str, Shown] = field(default_factory=dict)
    gone: list[str] = field(default_factory=list)
    # Those that are no task's.
    failures: list[Failure] = field(default_factory=list)

    @property
    def pages(self) -> int:
        return len(self.changed) + len(self.unchanged)


class Batch:
    def __init__(self, database: Database, queue: Queue, crawl: str) -> None:
        self._database = database
        self._queue = queue
        self._crawl = crawl
        self.pages_committed = 0
        self.pages_removed = 0
        self._writes = _Writes()
        self._found: list[Task] = []
        self._settled: list[Result] = []

    @property
    def pages_taken(self) -> int:
        return self.pages_committed + self._writes.pages

    @property
    def uncommitted_results(self) -> int:
        return len(self._settled)

    @property
    def is_full(self) -> bool:
        return len(self._settled) >= BATCH_SIZE or self._writes.characters >= _BATCH_CHARACTERS

    def add_page(self, page: Page, *, is_changed: bool) -> None:
        if is_changed:
            self._writes.changed.append(page)
            self._writes.characters += len(page.text) + len(page.other_text)
        else:
            self.add_unchanged(page.url, page.depth)
            self._writes.shown_by_unchanged |= {page.url: page.shows} if page.shows else {}

    def add_unchanged(self, url: str, depth: int) -> None:
        self._writes.unchanged[url] = depth

    def remove(self, url: str) -> None:
        """Its page, if one is stored."""
        self._writes.gone.append(url)

    def add_failure(self, failure: Failure) -> None:
        self._writes.failures.append(failure)

    def add_task(self, task: Task) -> None:
        self._found.append(task)

    def add_result(self, result: Result) -> None:
        self._settled.append(result)

    def outcome(self, url: str) -> Outcome | None:
        latest = [each.outcome for each in self._settled if each.task.url == url and not each.task.is_image]
        return latest[-1] if latest else self._queue.outcome(url)

    def links(self, url: str) -> Links:
        """Of a URL that has been fetched."""
        latest = [each.links for each in self._settled if each.task.url == url and each.links]
        return latest[-1] if latest else self._database.read(outlinks.find, self._crawl, url)

    def commit(self) -> None:
        """Pages first, acknowledgements last: a kill in between costs a second fetch, never a page."""
        if not (self._found or self._settled) and self._writes == _Writes():
            return
        self.pages_removed += self._database.write(self._save)
        stored, self._writes = self._writes.pages, _Writes()
        self.pages_committed += stored
        self._queue.update(self._found, self._settled, stored)
        self.forget_tasks()

    def forget_tasks(self) -> None:
        self._found, self._settled = [], []

    def _save(self, connection: Connection) -> int:
        """Returns how many pages it has removed."""
        writes, settled = self._writes, self._settled
        pages.save(connection, writes.changed)
        outbox.add(connection, [page.url for page in writes.changed])
        pages.touch(connection, writes.unchanged)
        images.save_shown(connection, writes.shown_by_unchanged)
        passed_on = (each.task for each in settled if each.task.outcome is Outcome.PAGE)
        pages.set_depths(connection, {task.url: task.depth for task in passed_on})

        answers = {
            each.task.url: (each.links, each.version) for each in settled if each.links and not each.is_on_record
        }
        outlinks.save(connection, self._crawl, {url: links for url, (links, _) in answers.items()})
        families.mark(connection, [url for url in answers if url in writes.unchanged])  # its attachments may be others
        versions.save(connection, self._crawl, {url: version for url, (_, version) in answers.items()})

        read = (each.task.url for each in settled if each.outcome is Outcome.PAGE and not each.task.outcome)
        failed = (*(each.failure for each in settled if each.failure), *writes.failures)
        failures.save(connection, self._crawl, dict.fromkeys(read) | {failure.url: failure for failure in failed})
        return remove_pages(connection, list(map(key_of, writes.gone)))
