"""Queues the images of a crawl's pages as tasks, and stores each one that is downloaded."""

from collections.abc import Sequence
from dataclasses import replace

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.frontier import Frontier
from sitecrawler.crawl.scope import LinkFollower, is_denied
from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, Lease, TaskOutcome
from sitecrawler.images.gallery import Gallery
from sitecrawler.stats import ImageStats


class CrawlImages:
    """Connects a crawl's frontier to the gallery.

    Images are queued and never awaited. The lease of their page is still open then, so they are committed with it.
    """

    def __init__(
        self, config: SiteConfig, frontier: Frontier, follower: LinkFollower, gallery: Gallery, stats: ImageStats
    ) -> None:
        self._config = config
        self._frontier = frontier
        self._follower = follower
        self._gallery = gallery
        self._stats = stats

    def enqueue(self, page_url: str, urls: Sequence[str]) -> None:
        """Queue those images of a page that are wanted and not yet stored."""
        self._frontier.enqueue(*(CrawlTask(url, IMAGE_DEPTH, page_url) for url in self._select(urls)))

    def enqueue_redirect_targets(self, task: CrawlTask, targets: Sequence[str]) -> None:
        """Queue the images to which a link redirects, as download scripts do, and record them for the linking page."""
        if task.referrer and (urls := list(filter(self._follower.is_image_link, targets))):
            for url in urls:
                self._gallery.add_linked_image(task.referrer, url)
            redirects = map(task.follow_redirect, self._select(urls))
            self._frontier.enqueue(*(replace(redirect, depth=IMAGE_DEPTH, custom=None) for redirect in redirects))

    async def save(self, lease: Lease, content: bytes) -> None:
        """Store an image unless it is stored already, and record the outcome. Raises PageError if it is invalid."""
        task = lease.task
        if self._gallery.filter_missing([task.url]):
            await self._gallery.add(task.url, content, self._stats)
        elif task.url not in self._follower.seen_images:
            self._stats.known += 1
        if not task.is_image and task.referrer:
            self._gallery.add_linked_image(task.referrer, task.url)
        lease.record(TaskOutcome.IMAGE)

    def _select(self, urls: Sequence[str]) -> list[str]:
        """Return the image URLs that are not seen recently, not matched by a `deny` pattern and not yet stored.

        All are remembered as seen, and the denied and stored ones are counted in the stats.
        """
        if not (new_urls := self._follower.filter_images(urls)):
            return []
        allowed = [url for url in new_urls if not is_denied(self._config, url)]
        missing = self._gallery.filter_missing(allowed)
        self._stats.forbidden += len(new_urls) - len(allowed)
        self._stats.known += len(allowed) - len(missing)
        return missing
