"""Decides which of a page's images a crawl fetches, and takes them to the gallery."""

from collections.abc import Sequence

from scrapy.http import Response

from sitecrawler.errors import StorageError
from sitecrawler.extensions.interrupt import Interrupted
from sitecrawler.frontier.scope import is_denied
from sitecrawler.frontier.task import Lease, Outcome, Task
from sitecrawler.jobs.crawl import CrawlJob

# As with links, it is the queue that keeps each URL once. This spares the store a query for every page's logo.
_REMEMBERED_URLS = 200_000


class ImageTaker:
    """Pictures are no items: users' pipelines and feeds are written for pages."""

    def __init__(self, job: CrawlJob) -> None:
        self._job = job
        self._tally = job.tally.images
        self._met: set[str] = set()

    def tasks_for(self, page: Task, urls: Sequence[str]) -> list[Task]:
        if len(self._met) > _REMEMBERED_URLS:
            self._met.clear()
        if not (news := [url for url in urls if url not in self._met]):
            return []
        self._met.update(news)
        allowed = [url for url in news if not is_denied(self._job.config, url)]
        lacking = self._job.gallery.lacking(allowed)
        self._tally.forbidden += len(news) - len(allowed)
        self._tally.known += len(allowed) - len(lacking)
        return [page.image(url) for url in lacking]

    async def take(self, response: Response, lease: Lease) -> None:
        """Raises PageError."""
        task, gallery = lease.task, self._job.gallery
        try:
            if gallery.lacking([task.url]):
                await gallery.add(task.url, response.body, self._tally)
            elif task.url not in self._met:
                self._tally.known += 1
            if not task.is_image and task.referrer:
                gallery.note_link(task.referrer, task.url)
        except StorageError as error:
            self._job.frontier.error = error
            raise Interrupted from error
        lease.record(Outcome.IMAGE)
