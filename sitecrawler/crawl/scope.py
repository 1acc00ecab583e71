"""Which URLs belong to a crawl, with a named reason for each that does not."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from urllib.parse import unquote

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.task import OUTCOMES_WITH_LINKS, CrawlTask, TaskOutcome
from sitecrawler.extract.documents.files import READABLE_EXTENSIONS
from sitecrawler.extract.file_types import FILE_EXTENSIONS, get_extension
from sitecrawler.extract.hosts import split_host
from sitecrawler.extract.images import ALL_IMAGES, is_image_url
from sitecrawler.extract.urls import MAX_URL_LENGTH, get_site, strip_origin
from sitecrawler.items import Outlinks
from sitecrawler.store import outlinks
from sitecrawler.store.database import Database


class SkipReason(StrEnum):
    OUT_OF_SCOPE = "outside the scope"
    DENIED = "matched deny"
    NOT_ALLOWED = "did not match allow"
    NOT_A_PAGE = "not HTML"
    TOO_LONG = "with too long a URL"
    ROBOTS = "forbidden by robots.txt"
    NOINDEX = "marked noindex"
    DROPPED = "dropped by a pipeline"


class CrawlScope:
    def __init__(self, config: SiteConfig, landings: Iterable[str]) -> None:
        """`landings` are the pages at which the start URLs arrived, after any redirects."""
        self._kind = config.scope
        # /docs redirects to /docs/, and only the second tells which folder is meant.
        roots = landings if config.scope == "path" else [*config.start, *landings]
        self._areas = tuple(self._area(url) for url in roots)
        self._allow = [re.compile(pattern) for pattern in config.allow]
        self._deny = [re.compile(pattern) for pattern in config.deny]
        self._unread_endings = FILE_EXTENSIONS - READABLE_EXTENSIONS if config.documents else FILE_EXTENSIONS

    def get_skip_reason(self, url: str, *, is_click: bool = True) -> SkipReason | None:
        if not self._area(url).startswith(self._areas):
            return SkipReason.OUT_OF_SCOPE
        if len(url) > MAX_URL_LENGTH:
            return SkipReason.TOO_LONG
        if _matches(self._deny, url):
            return SkipReason.DENIED
        # An allowed link is allowed wherever in the scope it redirects.
        if is_click and self._allow and not _matches(self._allow, url):
            return SkipReason.NOT_ALLOWED
        if get_extension(url) in self._unread_endings:
            return SkipReason.NOT_A_PAGE
        return None

    def reaches(self, site: str) -> bool:
        """Whether any URL of `site` may be in it."""
        own = self._area(f"http://{site}/")
        return any(area.startswith(own) for area in self._areas)

    def _area(self, url: str) -> str:
        """The part of `url` that must agree with a root's."""
        site = get_site(url)
        if self._kind == "domain":
            return f"{_domain_of(site)}/"
        if self._kind == "path":
            return f"{site}/" + "".join(strip_origin(url).partition("?")[0].rpartition("/")[:2])
        return f"{site}/"


def is_denied(config: SiteConfig, url: str) -> bool:
    """For images, which no other part of the scope binds."""
    return _matches([re.compile(pattern) for pattern in config.deny], url)


def _matches(patterns: list[re.Pattern[str]], url: str) -> bool:
    # People write 新闻 in a pattern, where the URL has %E6%96%B0%E9%97%BB.
    return any(pattern.search(url) or ("%" in url and pattern.search(unquote(url))) for pattern in patterns)


@lru_cache(maxsize=4096)
def _domain_of(site: str) -> str:
    parts = split_host(site)
    if parts.suffix:
        return parts.top_domain_under_public_suffix or site
    # An address, or an intranet name such as wiki.corp.local.
    return ".".join(filter(None, (parts.subdomain.rpartition(".")[2], parts.domain)))


# MERGED frontier.follower: Picks, from a page's links, those that tell the crawl something new.


# The queue is what keeps each URL once. Remembering recent ones here only spares it the work.
_REMEMBERED_URLS = 200_000


class LinkFollower:
    def __init__(self, config: SiteConfig, database: Database, skipped: Counter[SkipReason]) -> None:
        self._config = config
        self._database = database
        self._skipped = skipped
        self.scope: CrawlScope | None = None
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
        return sorted(set(map(get_site, self.landings)) - set(map(get_site, self._config.start)))

    def forget(self) -> None:
        """The queue may have lost what it was told, the start pages' links included."""
        self.scope = None
        self._least_depth.clear()
        self.met_images.clear()

    def leave_the_start(self, starts: list[CrawlTask]) -> list[CrawlTask]:
        """Fix the scope and follow the start pages' links, if it is known by now where they all redirect."""
        if not all(task.outcome for task in starts):
            return []
        landings = [task for task in starts if task.outcome is TaskOutcome.PAGE]
        self.landings = [task.url for task in landings]
        self.scope = CrawlScope(self._config, self.landings)
        has_failed = any(task.outcome not in OUTCOMES_WITH_LINKS for task in starts)
        only_forwards = (self._stored_links(task).is_redirect_only for task in landings)
        self.has_no_start_page = not landings or (has_failed and all(only_forwards))
        return [found for task in landings for found in self.follow_stored(task)]

    def follow_stored(self, task: CrawlTask) -> list[CrawlTask]:
        """What a task that was fetched earlier leads to from its present depth."""
        if task.outcome not in OUTCOMES_WITH_LINKS:
            return []
        links = self._stored_links(task)
        return [
            *map(task.follow_link, self.filter_links(task, links.hrefs)),
            *self.follow_redirects(task, links.redirects),
        ]

    def filter_links(self, task: CrawlTask, urls: Iterable[str]) -> list[str]:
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
            if refusal := self.scope.get_skip_reason(url):
                self._skipped[refusal] += not self.is_for_the_gallery(url)
                least_depth[url] = 0
            else:
                least_depth[url] = depth
                news.append(url)
        return news

    def follow_redirects(self, task: CrawlTask, urls: Iterable[str]) -> list[CrawlTask]:
        """The redirects to follow. A start URL may lead anywhere: that is what decides the scope."""
        followed = []
        for url in urls:
            if task.depth and self.is_for_the_gallery(url):
                continue
            if task.depth and self.scope and (refusal := self.scope.get_skip_reason(url, is_click=False)):
                self._skipped[refusal] += 1
            else:
                followed.append(task.follow_redirect(url))
        return followed

    def is_for_the_gallery(self, url: str) -> bool:
        """Whether a link to `url` is taken for an image."""
        return self._config.images == ALL_IMAGES and is_image_url(url)

    def _stored_links(self, task: CrawlTask) -> Outlinks:
        return self._database.read(outlinks.find, self._config.crawl_id, task.url)
