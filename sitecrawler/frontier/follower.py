"""Picks, from a page's links, those that tell the crawl something new."""

from collections import Counter
from collections.abc import Iterable

from sitecrawler.config.site import SiteConfig
from sitecrawler.extract.pictures import ALL, names_a_picture
from sitecrawler.extract.urls import site_of
from sitecrawler.frontier.scope import Refusal, Scope
from sitecrawler.frontier.task import LEADS_ON, Outcome, Task
from sitecrawler.items import Links
from sitecrawler.store import outlinks
from sitecrawler.store.database import Database

# The queue is what keeps each URL once. Remembering recent ones here only spares it the work.
_REMEMBERED_URLS = 200_000


class Follower:
    def __init__(self, config: SiteConfig, database: Database, skipped: Counter[Refusal]) -> None:
        self._config = config
        self._database = database
        self._skipped = skipped
        self.scope: Scope | None = None
        self._least_depth: dict[str, int] = {}
        # Likewise, the images that have been offered, or are in the gallery.
        self.met_images: set[str] = set()
        # Known once there is a scope. A page that only passes its visitors on is no start page.
        self.has_no_start_page = False
        self.landings: list[str] = []

    @property
    def has_scope(self) -> bool:
        return self.scope is not None

    @property
    def gained_sites(self) -> list[str]:
        return sorted(set(map(site_of, self.landings)) - set(map(site_of, self._config.start)))

    def forget(self) -> None:
        """The queue may have lost what it was told, the start pages' links included."""
        self.scope = None
        self._least_depth.clear()
        self.met_images.clear()

    def leave_the_start(self, starts: list[Task]) -> list[Task]:
        """Fix the scope and follow the start pages' links, if it is known by now where they all redirect."""
        if not all(task.outcome for task in starts):
            return []
        landings = [task for task in starts if task.outcome is Outcome.PAGE]
        self.landings = [task.url for task in landings]
        self.scope = Scope(self._config, self.landings)
        has_failed = any(task.outcome not in LEADS_ON for task in starts)
        only_forwards = (self._stored_links(task).only_forward for task in landings)
        self.has_no_start_page = not landings or (has_failed and all(only_forwards))
        return [found for task in landings for found in self.follow_stored(task)]

    def follow_stored(self, task: Task) -> list[Task]:
        """What a task that was fetched earlier leads to from its present depth."""
        if task.outcome not in LEADS_ON:
            return []
        links = self._stored_links(task)
        return [*map(task.click, self.clicks(task, links.clicks)), *self.forwards(task, links.forwards)]

    def clicks(self, task: Task, urls: Iterable[str]) -> list[str]:
        """The URLs in scope that have not been met so few clicks from the start. None until there is a scope."""
        # An unlinked page is no click from the start, so it leads nowhere.
        if self.scope is None or task.is_unlinked:
            return []
        if len(self._least_depth) > _REMEMBERED_URLS:
            self._least_depth.clear()
        depth, least_depth = task.depth + 1, self._least_depth
        news = []
        for url in urls:
            if least_depth.get(url, depth + 1) <= depth:
                continue
            if refusal := self.scope.refusal(url):
                self._skipped[refusal] += not self.is_for_the_gallery(url)
                least_depth[url] = 0
            else:
                least_depth[url] = depth
                news.append(url)
        return news

    def forwards(self, task: Task, urls: Iterable[str]) -> list[Task]:
        """The redirects to follow. A start URL may lead anywhere: that is what decides the scope."""
        followed = []
        for url in urls:
            if task.depth and self.is_for_the_gallery(url):
                continue
            if task.depth and self.scope and (refusal := self.scope.refusal(url, is_click=False)):
                self._skipped[refusal] += 1
            else:
                followed.append(task.forward(url))
        return followed

    def is_for_the_gallery(self, url: str) -> bool:
        """Whether a link to `url` is taken for an image."""
        return self._config.images == ALL and names_a_picture(url)

    def _stored_links(self, task: Task) -> Links:
        return self._database.read(outlinks.find, self._config.crawl_id, task.url)
