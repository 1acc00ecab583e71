"""Queues the images of a crawl's pages as tasks, and stores each one that is downloaded."""

from collections.abc import Sequence
from dataclasses import replace

from sitecrawler.config.origins import apply_referrer_policy
from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.batch import WriteBatch
from sitecrawler.crawl.frontier import Frontier
from sitecrawler.crawl.link_follower import LinkFollower
from sitecrawler.crawl.scope import is_denied
from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, Lease, TaskOutcome
from sitecrawler.images import revalidation
from sitecrawler.images.gallery import Gallery
from sitecrawler.images.placeholders import PlaceholderError
from sitecrawler.images.revalidation import Delivery
from sitecrawler.items import Page
from sitecrawler.stats import ImageStats
from sitecrawler.store import failures
from sitecrawler.store.database import Database

_REMEMBERED_URLS = 100_000


class CrawlImages:
    """Connects a crawl's frontier to the gallery.

    Images are queued and never awaited. The lease of their page is still open then, so they are committed with it.
    """

    def __init__(
        self,
        config: SiteConfig,
        frontier: Frontier,
        batch: WriteBatch,
        follower: LinkFollower,
        database: Database,
        gallery: Gallery,
        stats: ImageStats,
    ) -> None:
        self._config = config
        self._frontier = frontier
        self._follower = follower
        self._gallery = gallery
        self._stats = stats
        self._database = database
        self._batch = batch
        batch.before_commit = self._enqueue_missing
        # This maps the image URLs that wait for the next commit to the pages that show them.
        self._found: dict[str, str] = {}
        # The URLs that this run has queued, and which therefore need no revalidation.
        self._queued: set[str] = set()
        # The URLs that it has counted as fetched before.
        self._known: set[str] = set()

    def revalidate_if_changed(self, page: Page, lease: Lease) -> None:
        """Mark the stored images of a page as stale if it has changed. Call this before the page is saved."""
        if not (urls := [url for url in page.image_urls if url not in self._queued]):
            return
        old, new = lease.stored and lease.stored.version, lease.version
        has_new_date = old and new and old.last_modified and new.last_modified not in (None, old.last_modified)
        if has_new_date or revalidation.has_changed(self._batch.stored_pages.get(page.url), page):
            self._database.write(revalidation.mark_stale, urls)
            self._stats.known -= len(counted := self._known.intersection(urls))
            self._known -= counted
            self._follower.seen_images.difference_update(urls)

    def get_headers(self, task: CrawlTask, redirected_to: str | None = None) -> dict[str, str | None]:
        """Return an image's Referer under its page's policy, and its conditions. None suppresses a header."""
        headers: dict[str, str | None] = {} if redirected_to else {**self._gallery.get_conditions(task.url)}
        if task.referrer and (policy := self._batch.referrer_policies.get((task.referrer, task.url))):
            headers["Referer"] = apply_referrer_policy(policy, task.referrer, redirected_to or task.url)
        return headers

    def record_status(self, lease: Lease, status: int) -> bool:
        """Record a response without a file. Return True if it says that a stored image has not changed."""
        if is_unchanged := self._gallery.record_status(lease.task.url, status, self._stats):
            lease.record(TaskOutcome.IMAGE)
        return is_unchanged

    def enqueue(self, page_url: str, urls: Sequence[str]) -> None:
        """Queue those images of a page that are wanted and not yet stored, when the page is committed."""
        for url in self._follower.filter_images(urls):
            self._found.setdefault(url, page_url)

    def enqueue_redirect_targets(self, task: CrawlTask, targets: Sequence[str]) -> None:
        """Queue the images to which a link redirects, as download scripts do, and record them for the linking page."""
        if task.referrer and (urls := list(filter(self._follower.is_image_link, targets))):
            for url in urls:
                self._gallery.add_linked_image(task.referrer, url)
            redirects = map(task.follow_redirect, self._select(self._follower.filter_images(urls)))
            self._frontier.enqueue(*(replace(redirect, depth=IMAGE_DEPTH, custom=None) for redirect in redirects))

    async def save(self, lease: Lease, content: bytes, delivery: Delivery | None = None) -> None:
        """Store an image unless it is stored already, and record the outcome. Raises PageError if it is invalid."""
        task = lease.task
        if self._gallery.is_missing(task.url):
            try:
                await self._gallery.add(task.url, content, self._stats, delivery)
            except PlaceholderError as error:
                self._database.write(failures.save, self._config.crawl_id, {each.url: each for each in error.earlier})
                for failure in error.earlier:
                    self._stats.add_failure(failure)
                raise
        elif task.url not in self._follower.seen_images:
            self._stats.known += 1
        if not task.is_image and task.referrer:
            self._gallery.add_linked_image(task.referrer, task.url)
        lease.record(TaskOutcome.IMAGE)

    def _enqueue_missing(self) -> None:
        missing = self._select(list(self._found))
        self._frontier.enqueue(*(CrawlTask(url, IMAGE_DEPTH, self._found[url]) for url in missing))
        self._found.clear()

    def _select(self, new_urls: Sequence[str]) -> list[str]:
        """Return the image URLs that are not matched by a `deny` pattern and not yet stored, and count the others."""
        if not new_urls:
            return []
        allowed = [url for url in new_urls if not is_denied(self._config, url)]
        missing = self._gallery.filter_missing(allowed)
        self._stats.forbidden += len(new_urls) - len(allowed)
        self._stats.known += len(allowed) - len(missing)
        if len(self._queued) + len(self._known) > _REMEMBERED_URLS:
            self._queued, self._known = set(), set()
        self._queued.update(missing)
        self._known.update(set(allowed) - set(missing))
        return missing
