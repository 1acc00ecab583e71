"""Keeps a maintenance page, or an error that comes with status 200, from taking a stored page's place."""

from collections.abc import Callable

from sitecrawler.errors import PageError
from sitecrawler.extract.layout import tidy
from sitecrawler.extract.page import Reading
from sitecrawler.frontier.task import Task
from sitecrawler.items import Page
from sitecrawler.lists.gates import TROUBLE, is_a_notice_of_trouble


def refuse_a_stand_in(
    task: Task, reading: Reading, find: Callable[[str], Page | None], starts: Callable[[], list[Task]]
) -> None:
    """Raises PageError. `find` gives the stored page of a URL."""
    words = _words(reading)
    is_a_notice = is_a_notice_of_trouble(words)
    is_a_closed_door = task.depth == 0 and reading.noindex and reading.is_stub and not reading.links.clicks
    if not (is_a_notice or is_a_closed_door or task.is_unlinked):
        return
    old = next(filter(None, map(find, (*task.via, task.url))), None)
    if old is None or _words(old) == words:
        return
    if old.title == reading.title and is_a_notice_of_trouble(_words(old)):
        return  # a page that is about trouble, and has been edited
    if is_a_notice or is_a_closed_door:
        may_pass = is_a_closed_door or bool(TROUBLE.search(words))
        raise PageError(f'gave "{tidy(words)[:60]}" in place of the page, which is kept', transient=may_pass)
    start_pages = filter(None, (find(start.url) for start in starts()))
    if not old.duplicate_of and words in map(_words, start_pages):
        # With no links, it is the whole site that is away.
        raise PageError("gave the start page in place of the page, which is kept", transient=not reading.links.clicks)


def _words(page: Page | Reading) -> str:
    return f"{page.title} {page.text}".strip()
