"""Picks, from a page's links, those that tell the crawl something new."""

from collections import Counter
from collections.abc import Iterable

from sitecrawler.config.site import SiteConfig
from sitecrawler.frontier.scope import Refusal, Scope
from sitecrawler.frontier.task import Task

# The queue is what keeps each URL once. Remembering recent ones here only spares it the work.
_REMEMBERED_URLS = 200_000


class Trail:
    def __init__(self, config: SiteConfig, skipped: Counter[Refusal]) -> None:
        self._config = config
        self._skipped = skipped
        self._scope: Scope | None = None
        self._least_depth: dict[str, int] = {}

    @property
    def has_scope(self) -> bool:
        return self._scope is not None

    def fix_scope(self, landings: Iterable[str]) -> None:
        self._scope = Scope(self._config, landings)

    def clicks(self, task: Task, urls: Iterable[str]) -> list[str]:
        """The URLs in scope that have not been met so few clicks from the start. None until there is a scope."""
        if self._scope is None:
            return []
        if len(self._least_depth) > _REMEMBERED_URLS:
            self._least_depth.clear()
        depth, least_depth = task.depth + 1, self._least_depth
        news = []
        for url in urls:
            if least_depth.get(url, depth + 1) <= depth:
                continue
            if refusal := self._scope.refusal(url):
                self._skipped[refusal] += 1
                least_depth[url] = 0
            else:
                least_depth[url] = depth
                news.append(url)
        return news

    def forwards(self, task: Task, urls: Iterable[str]) -> list[Task]:
        """The redirects to follow. A start URL may lead anywhere: that is what decides the scope."""
        followed = []
        for url in urls:
            if task.depth and self._scope and (refusal := self._scope.refusal(url, is_click=False)):
                self._skipped[refusal] += 1
            else:
                followed.append(task.forward(url))
        return followed
