"""Keeps a maintenance page, or an error that comes with status 200, from taking a stored page's place."""

from collections.abc import Callable
from functools import cached_property

from sitecrawler.errors import PageError
from sitecrawler.extract.layout import tidy
from sitecrawler.extract.page import Reading
from sitecrawler.extract.urls import site_of
from sitecrawler.frontier.task import Task
from sitecrawler.items import Page
from sitecrawler.lists.gates import TROUBLE, is_a_notice_of_trouble


class StandIns:
    def __init__(self, find: Callable[[str], Page | None], starts: Callable[[], list[Task]]) -> None:
        """`find` gives the stored page of a URL."""
        self._find = find
        self._starts = starts
        # Hashes of their words. One that is noindex is not stored, and another worker's is not read here.
        self._starts_read: set[int] = set()

    def refuse(self, task: Task, reading: Reading) -> None:
        """Raises PageError."""
        words = _words(reading)
        if task.depth == 0:
            self._starts_read.add(hash(words))
        is_a_notice = is_a_notice_of_trouble(words)
        is_a_closed_door = task.depth == 0 and reading.noindex and reading.is_stub and not _leads_on(task, reading)
        is_a_start_page = task.depth > 0 and (hash(words) in self._starts_read or hash(words) in self._starts_stored)
        if not (is_a_notice or is_a_closed_door or is_a_start_page):
            return
        old = next(filter(None, map(self._find, (*task.via, task.url))), None)
        if old is None or _words(old) == words:
            return
        if old.title == reading.title and is_a_notice_of_trouble(_words(old)):
            return  # a page that is about trouble, and has been edited
        may_pass = is_a_closed_door or bool(TROUBLE.search(words))
        if is_a_notice or is_a_closed_door:
            raise PageError(f'gave "{tidy(words)[:60]}" in place of the page, which is kept', transient=may_pass)
        has_always_been_it = old.duplicate_of or (old.title == reading.title and not task.is_unlinked)
        if not has_always_been_it:
            # With no links, it is the whole site that is away.
            may_pass = may_pass or reading.noindex or not _leads_on(task, reading)
            raise PageError("gave the start page in place of the page, which is kept", transient=may_pass)

    @cached_property
    def _starts_stored(self) -> set[int]:
        """They are all in by the time that a link is followed."""
        return {hash(_words(page)) for start in self._starts() if (page := self._find(start.url))}


def _leads_on(task: Task, reading: Reading) -> bool:
    return site_of(task.url) in map(site_of, reading.links.clicks)


def _words(page: Page | Reading) -> str:
    return f"{page.title} {page.text}".strip()
