"""Decides which of a page's links, redirects and images to queue, by the scope, the traps and what has been seen."""

from collections.abc import Iterable

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.scope import CrawlScope, SkipReason
from sitecrawler.crawl.seen_urls import SeenUrls
from sitecrawler.crawl.task import OUTCOMES_WITH_LINKS, CrawlTask, TaskOutcome
from sitecrawler.crawl.traps import TrapDetector
from sitecrawler.extract.links.images import ALL_IMAGES, is_image_url
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Outlinks
from sitecrawler.stats import CountsByKind
from sitecrawler.store import outlinks
from sitecrawler.store.database import Database

# The queue is what deduplicates URLs. The cache of recent images only saves queries, so it is emptied at this size.
_MAX_CACHED_IMAGES = 100_000


class LinkFollower:
    """Selects the links, redirects and images that are worth queueing, and counts skipped URLs in `skipped`.

    No link is followed until `freeze_scope` has succeeded, so the scope does not depend on the order of responses.
    A crawl `is_customized` if a user's code sees its requests. Stored links are then never followed, since they would
    bypass that code. Instead the start pages' links are queued at once, and checked when they are leased.
    """

    def __init__(
        self,
        config: SiteConfig,
        database: Database,
        skipped: CountsByKind[SkipReason],
        traps: TrapDetector,
        *,
        is_customized: bool = False,
    ) -> None:
        self._config = config
        self._database = database
        self._skipped = skipped
        self.is_customized = is_customized
        self.traps = traps
        self._seen_urls = SeenUrls()
        # These image URLs have been queued, or are already in the gallery.
        self.seen_images: set[str] = set()
        # `freeze_scope` sets the next three. A page that only redirects does not count as a start page.
        self.scope: CrawlScope | None = None
        self.landing_urls: list[str] = []
        self.has_no_start_page = False

    @property
    def added_sites(self) -> list[str]:
        """Return the sites that joined the scope because a start URL redirected to them."""
        return sorted(set(map(get_site, self.landing_urls)) - set(map(get_site, self._config.start)))

    def reset(self) -> None:
        """Forget the scope and the cached URLs, because the queue may have lost tasks, even the start pages' links."""
        self.scope = None
        self._seen_urls = SeenUrls()
        self.seen_images.clear()

    def freeze_scope(self, start_tasks: list[CrawlTask]) -> list[CrawlTask]:
        """Fix the crawl's scope by where the start URLs landed, and return tasks for those pages' links and redirects.

        While any start task has no outcome, set nothing and return an empty list.
        """
        if not all(task.outcome for task in start_tasks):
            return []
        landings = [task for task in start_tasks if task.outcome is TaskOutcome.PAGE]
        # A request with a callback, such as a login, sets the scope only if nothing else does.
        page_urls = [task.url for task in landings if task.is_page]
        self.landing_urls = page_urls if page_urls or self._config.start else [task.url for task in landings]
        self.scope = CrawlScope(self._config, self.landing_urls)
        has_failed = any(task.outcome not in OUTCOMES_WITH_LINKS for task in start_tasks)
        are_redirect_only = (self._load_links(task).is_redirect_only for task in landings)
        if start_tasks or self._config.start:
            self.has_no_start_page = not landings or (has_failed and all(are_redirect_only))
        return [child for task in landings for child in self.follow_stored_links(task)]

    def follow_stored_links(self, task: CrawlTask) -> list[CrawlTask]:
        """Return tasks for the stored links and redirects of an already fetched task, from its current depth."""
        if task.outcome not in OUTCOMES_WITH_LINKS or self.is_customized:
            return []
        links = self._load_links(task)
        children = [task.follow_link(url) for url in self.filter_links(task, links.hrefs)]
        return children + self.follow_redirects(task, links.redirects)

    def filter_links(self, task: CrawlTask, urls: Iterable[str]) -> list[str]:
        """Return the `urls` that are in scope, in no trap and unseen at this depth or a lower one, and remember them.

        Skipped URLs are counted. The result is empty before the scope is set, and if `task` only rechecks a stored page
        that is no longer linked. Raises SlowPatternError.
        """
        # An unlinked page cannot be reached from the start, so its links are not followed.
        if self.scope is None or task.is_unlinked:
            return []
        new_urls = self._select_new_urls(self.scope, urls, task.depth + 1)
        if not (new_urls and (trapped := set(self.traps.find_trapped(task, new_urls)))):
            return new_urls
        for url in trapped:  # It is still followed if a page with new content links to it.
            self._seen_urls.undo_add(url)
        return [url for url in new_urls if url not in trapped]

    def _select_new_urls(self, scope: CrawlScope, urls: Iterable[str], depth: int) -> list[str]:
        new_urls = []
        for url in self._seen_urls.filter_unseen(urls, depth):
            if reason := scope.get_skip_reason(url):
                self._seen_urls.add(url, 0)
                if not self.is_image_link(url):
                    self._skipped[reason] += 1
            else:
                self._seen_urls.add(url, depth)
                new_urls.append(url)
        return new_urls

    def check_link(self, url: str) -> bool:
        """Return whether a link that was queued unchecked is in scope, and count it as skipped if it is not."""
        if self.scope and (reason := self.scope.get_skip_reason(url)):
            self._skipped[reason] += not self.is_image_link(url)
            return False
        return True

    def follow_redirects(self, task: CrawlTask, urls: Iterable[str]) -> list[CrawlTask]:
        """Return tasks for the redirect targets that are in scope and not images, and count the skipped ones.

        A start URL may redirect anywhere, as that sets the scope.
        """
        children = []
        for url in urls:
            if task.depth and self.is_image_link(url):
                continue
            if task.depth and self.scope and (reason := self.scope.get_skip_reason(url, is_redirect=True)):
                self._skipped[reason] += 1
            else:
                children.append(task.follow_redirect(url))
        return children

    def filter_images(self, urls: Iterable[str]) -> list[str]:
        """Return the image URLs that have not been seen recently, and remember them as seen."""
        if len(self.seen_images) > _MAX_CACHED_IMAGES:
            self.seen_images.clear()
        new_urls = [url for url in urls if url not in self.seen_images]
        self.seen_images.update(new_urls)
        return new_urls

    def is_image_link(self, url: str) -> bool:
        """Return whether a link to `url` is fetched as an image instead of being followed as a page."""
        return self._config.images == ALL_IMAGES and is_image_url(url)

    def _load_links(self, task: CrawlTask) -> Outlinks:
        return self._database.read(outlinks.find, self._config.crawl_id, task.url)
