"""Decides which of a page's images a crawl fetches, and takes them to the gallery."""

from collections.abc import Sequence
from dataclasses import replace

from scrapy.http import Response

from sitecrawler.crawl.scope import is_denied
from sitecrawler.crawl.task import IMAGE_DEPTH, CrawlTask, Lease, TaskOutcome
from sitecrawler.extensions.interrupt import stop_on_storage_error
from sitecrawler.runs.crawl_job import CrawlJob

# As with links, it is the queue that keeps each URL once. This spares the store a query for every page's logo.
_REMEMBERED_URLS = 200_000


class ImageTaker:
    """Pictures are no items: users' pipelines and feeds are written for pages."""

    def __init__(self, job: CrawlJob) -> None:
        self._job = job
        self._tally = job.stats.images
        self._met = job.follower.met_images

    def tasks_for(self, page: CrawlTask, urls: Sequence[str]) -> list[CrawlTask]:
        return [page.follow_image(url) for url in self._to_fetch(urls)]

    def tasks_for_redirect(self, link: CrawlTask, targets: Sequence[str]) -> list[CrawlTask]:
        """Download scripts pass a link on to the picture's own address."""
        pictures = list(filter(self._job.follower.is_for_the_gallery, targets))
        if not (pictures and link.referrer):
            return []
        with stop_on_storage_error(self._job):
            for url in pictures:
                self._job.gallery.add_linked_image(link.referrer, url)
        return [replace(link.follow_redirect(url), depth=IMAGE_DEPTH) for url in self._to_fetch(pictures)]

    async def take(self, response: Response, lease: Lease) -> None:
        """Raises PageError."""
        task, gallery = lease.task, self._job.gallery
        with stop_on_storage_error(self._job):
            if gallery.filter_missing([task.url]):
                await gallery.add(task.url, response.body, self._tally)
            elif task.url not in self._met:
                self._tally.known += 1
            if not task.is_image and task.referrer:
                gallery.add_linked_image(task.referrer, task.url)
        lease.record(TaskOutcome.IMAGE)

    def _to_fetch(self, urls: Sequence[str]) -> list[str]:
        if len(self._met) > _REMEMBERED_URLS:
            self._met.clear()
        if not (news := [url for url in urls if url not in self._met]):
            return []
        self._met.update(news)
        allowed = [url for url in news if not is_denied(self._job.config, url)]
        with stop_on_storage_error(self._job):
            lacking = self._job.gallery.filter_missing(allowed)
        self._tally.forbidden += len(news) - len(allowed)
        self._tally.known += len(allowed) - len(lacking)
        return lacking
