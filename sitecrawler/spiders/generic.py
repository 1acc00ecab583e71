"""Follows a site's links to a depth, and makes a page of everything that it reads."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Self, cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from sitecrawler import settings as project
from sitecrawler.addon import install_components, install_rendering, pop_scrapyd_arguments
from sitecrawler.config.secrets import redact_logs
from sitecrawler.config.site import load_site_config
from sitecrawler.crawl.redis_queue import RedisStartUrls
from sitecrawler.crawl.scope import LinkFollower, SkipReason
from sitecrawler.crawl.task import GONE_STATUSES, CrawlTask, Lease, TaskOutcome
from sitecrawler.crawl.versions import StoredVersion
from sitecrawler.exceptions import RedirectLoopError
from sitecrawler.extensions.interrupt import get_interrupt_handler, stop_on_storage_error
from sitecrawler.extract.page import ParsedPage
from sitecrawler.extract.urls import get_site
from sitecrawler.http import TASK, get_lease, http_error
from sitecrawler.items import Failure, Outlinks, Page, utc_timestamp
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.spiders.guard import ResponseGuard
from sitecrawler.spiders.images import ImageTaker
from sitecrawler.spiders.page_reader import PageReader, content_type_of
from sitecrawler.store import pages
from sitecrawler.store.redis_connection import RedisConnection, uses_redis


class NewLinks:
    """The link extractor: of the links read from a page, those that are news to the crawl."""

    def __init__(self, follower: LinkFollower) -> None:
        self._follower = follower

    def extract_links(self, response: Response) -> list[Link]:
        lease = get_lease(response.request)
        return [Link(url) for url in self._follower.filter_links(lease.task, lease.links.hrefs)]


class GenericSpider(CrawlSpider):
    """Its start URLs are the job's first tasks, so it has no `start()` of its own."""

    name = "generic"

    def __init__(self, job: CrawlJob, reader: PageReader, guard: ResponseGuard, **attributes: Any) -> None:
        self.job = job
        self._reader = reader
        self._images = ImageTaker(job)
        self._guard = guard
        self._reloaded: set[str] = set()
        self.rules = [Rule(cast(LinkExtractor, NewLinks(job.follower)), process_request=self._add_task)]
        super().__init__(**attributes)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        foreign = pop_scrapyd_arguments(kwargs)
        settings, pushed = crawler.settings, None
        if uses_redis(settings) and not kwargs.keys() & {"start", "config"}:
            pushed = RedisStartUrls(RedisConnection(settings), cls.name)
            kwargs["start"] = pushed.urls
        config = load_site_config(kwargs)
        install_components(settings, project.for_crawling)
        if config.render:
            install_rendering(settings)
        job = CrawlJob(config, settings, settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), pushed)
        spider = super().from_crawler(crawler, job, PageReader(job, settings), ResponseGuard(crawler, job), **foreign)
        # Not before: Scrapy replaces the log's handler once the spider is made.
        crawler.signals.connect(spider._hide_secrets, signals.spider_opened)
        return spider

    def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        return self.parse_with_rules(response, self.parse_page, kwargs)

    async def parse_page(self, response: Response) -> AsyncIterator[Page | Request]:
        lease = get_lease(response.request)
        images: list[CrawlTask] = []
        if response.status == 304 and lease.stored:
            images = self._images.tasks_for(lease.task, lease.stored.version.images)
            if page := self._reread(lease, lease.stored):
                yield page
        elif response.status in GONE_STATUSES and lease.task.is_unlinked:
            lease.record(TaskOutcome.MISSING)  # no failure, since no link is broken
        elif not 200 <= response.status < 300:
            if not lease.links.redirects:
                raise http_error(response.status)
        elif lease.is_image:
            async with get_interrupt_handler(self.crawler).interruptible():
                await self._images.take(response, lease)
        elif page := await self._read(response, lease):
            images = self._images.tasks_for(lease.task, page.page_images.urls if page.page_images else ())
            yield page
        images += self._images.tasks_for_redirect(lease.task, lease.links.redirects)
        for task in (*images, *self.job.follower.follow_redirects(lease.task, lease.links.redirects)):
            yield Request(task.url, meta={TASK: task, "verbatim_url": True})

    async def closed(self, reason: str) -> None:
        await self._reader.close()
        await self.job.gallery.close()

    async def _read(self, response: Response, lease: Lease) -> Page | None:
        task = lease.task
        async with get_interrupt_handler(self.crawler).interruptible():
            reading = await self._reader.read(response, task)
        if self.job.config.secrets:
            reading = self._masked(reading)
        links = reading.links
        way_back = next((url for url in links.redirects if url in (task.url, *task.via)), None)
        if reading.is_stub and way_back:
            if "Set-Cookie" in response.headers and way_back not in self._reloaded:
                self._reloaded.add(way_back)
                lease.record(TaskOutcome.REDIRECT, Outlinks(redirects=(way_back,)))
                lease.requeue(way_back)
                return None
            if links.is_redirect_only and not reading.text:
                raise RedirectLoopError("redirect loop: refreshes lead back to where they began")

        is_repeated = self.job.frontier.is_repeated(task)
        links = Outlinks(links.hrefs, tuple(url for url in links.redirects if url != task.url))
        with stop_on_storage_error(self.job):
            if lease.is_lost or not self._guard.passes(response, lease, reading, links):
                return None
        lease.record_page(links, reading.images.urls if reading.images else ())
        if is_repeated:
            return None
        if reading.noindex:
            self.job.stats.skipped[SkipReason.NOINDEX] += 1
            return None
        if reading.loss_reason:
            failure = Failure(task.url, reading.loss_reason, None, task.referrer, is_transient=False)
            self.job.stats.add_failure(failure)
            lease.record(TaskOutcome.PAGE, lease.links, failure)
        return Page(
            url=task.url,
            site=get_site(task.url),
            title=reading.title,
            text=reading.text,
            other_text=reading.other_text,
            depth=task.depth,
            published=reading.published,
            content_type=reading.content_type or content_type_of(response),
            page_images=reading.images,
            canonical=reading.canonical,
            fetched_at=lease.leased_at,
            references=reading.references,
        )

    def _masked(self, reading: ParsedPage) -> ParsedPage:
        """Mask the start URLs' secrets wherever the page repeats them. The download handler puts them back."""
        keyring, mask, shows = self.job.keyring, self.job.config.secrets.mask, reading.images
        return replace(
            reading,
            title=mask(reading.title),
            text=mask(reading.text),
            other_text=mask(reading.other_text),
            canonical=reading.canonical and mask(reading.canonical),
            links=Outlinks(keyring.mask_all(reading.links.hrefs), keyring.mask_all(reading.links.redirects)),
            images=shows and replace(shows, urls=keyring.mask_all(shows.urls)),
            references=tuple(map(mask, reading.references)),
        )

    def _hide_secrets(self) -> None:
        redact_logs(self.job.config.secrets)

    def _reread(self, lease: Lease, known: StoredVersion) -> Page | None:
        """Only a feed needs an unchanged page's text."""
        task, is_repeated = lease.task, self.job.frontier.is_repeated(lease.task)
        lease.record_unchanged(known)
        if is_repeated or lease.is_lost:
            return None
        if self.settings["FEEDS"] and (page := self._stored(task.url)):
            return replace(page, depth=task.depth, fetched_at=utc_timestamp())
        self.job.batch.add_unchanged(task.url, task.depth)
        return None

    def _stored(self, url: str) -> Page | None:
        with stop_on_storage_error(self.job):
            return self.job.database.read(pages.find, url)

    def _build_request(self, rule_index: int, link: Link) -> Request:
        # Only the URL is queued, and it must stay as a browser would send it.
        return Request(link.url, meta={"verbatim_url": True})

    def _add_task(self, request: Request, response: Response) -> Request:
        request.meta[TASK] = get_lease(response.request).task.follow_link(request.url)
        return request
