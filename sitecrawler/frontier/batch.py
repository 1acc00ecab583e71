"""Collects a crawl's writes, and commits them in the one order that can lose nothing."""

from sqlalchemy import Connection

from sitecrawler.frontier.queue import Queue
from sitecrawler.frontier.task import Outcome, Result, Task
from sitecrawler.items import Failure, Links, Page
from sitecrawler.store import failures, outbox, outlinks, pages
from sitecrawler.store.database import Database

# A killed crawl fetches again what was not committed: this many pages at most, and those in flight.
BATCH_SIZE = 32
_BATCH_CHARACTERS = 4_000_000


class Batch:
    def __init__(self, database: Database, queue: Queue, crawl: str) -> None:
        self._database = database
        self._queue = queue
        self._crawl = crawl
        self.pages_committed = 0
        self._pages: list[Page] = []
        self._changed: list[str] = []
        self._characters = 0
        self._found: list[Task] = []
        self._settled: list[Result] = []

    @property
    def pages_taken(self) -> int:
        return self.pages_committed + len(self._pages)

    @property
    def uncommitted_results(self) -> int:
        return len(self._settled)

    @property
    def is_full(self) -> bool:
        return len(self._settled) >= BATCH_SIZE or self._characters >= _BATCH_CHARACTERS

    def add_page(self, page: Page, *, is_changed: bool) -> None:
        self._pages.append(page)
        if is_changed:
            self._changed.append(page.url)
        self._characters += len(page.text) + len(page.other_text)

    def add_task(self, task: Task) -> None:
        self._found.append(task)

    def add_result(self, result: Result) -> None:
        self._settled.append(result)

    def outcome(self, url: str) -> Outcome | None:
        latest = [each.outcome for each in self._settled if each.task.url == url and not each.task.is_image]
        return latest[-1] if latest else self._queue.outcome(url)

    def commit(self) -> None:
        """Pages first, acknowledgements last: a kill in between costs a second fetch, never a page."""
        if not (self._pages or self._found or self._settled):
            return
        links: dict[str, Links] = {}
        depths: dict[str, int] = {}
        latest_failures: dict[str, Failure | None] = {}
        for result in self._settled:
            task = result.task
            if task.outcome is Outcome.PAGE:
                depths[task.url] = task.depth
            elif result.outcome is Outcome.PAGE:
                latest_failures[task.url] = None
            if result.links:
                links[task.url] = result.links
        latest_failures |= {result.failure.url: result.failure for result in self._settled if result.failure}

        def save(connection: Connection) -> None:
            pages.save(connection, self._pages)
            pages.set_depths(connection, depths)
            outbox.add(connection, self._changed)
            outlinks.save(connection, self._crawl, links)
            failures.save(connection, self._crawl, latest_failures)

        self._database.write(save)
        stored = len(self._pages)
        self.pages_committed += stored
        self._pages, self._changed, self._characters = [], [], 0

        self._queue.update(self._found, self._settled, stored)
        self.forget_tasks()

    def forget_tasks(self) -> None:
        self._found, self._settled = [], []
