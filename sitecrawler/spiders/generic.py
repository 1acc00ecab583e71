"""Defines the spider that crawls a site to a given depth, and yields an item for each page and document."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, Self, cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import BaseSettings
from scrapy.spiders import Rule
from scrapy.utils.conf import build_component_list
from scrapy.utils.python import global_object_name

from sitecrawler.addon import CrawlAddon, enable_addon, pop_scrapyd_arguments
from sitecrawler.compat import VerbatimCrawlSpider
from sitecrawler.config.secrets import redact_logs
from sitecrawler.crawl.redis_queue import RedisStartUrls
from sitecrawler.crawl.scope import LinkFollower, SkipReason, is_denied
from sitecrawler.crawl.suspects import FetchedPage, SuspectKind
from sitecrawler.crawl.task import GONE_STATUSES, IMAGE_DEPTH, CrawlTask, Lease, TaskOutcome
from sitecrawler.crawl.versions import StoredVersion
from sitecrawler.exceptions import HostBlockedError, RedirectLoopError
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extensions.interrupt import get_interrupt_handler, stop_on_storage_error
from sitecrawler.extract.page import ParsedPage
from sitecrawler.extract.urls import get_site
from sitecrawler.http import PROXY, TASK, RequestInterrupted, get_lease, http_error, retry_while_postponed
from sitecrawler.items import Failure, Outlinks, Page, utc_timestamp
from sitecrawler.middlewares.replay import ReplayMiddleware
from sitecrawler.pipelines.store import StorePipeline
from sitecrawler.runs.crawl_job import CrawlJob, read_site_config
from sitecrawler.spiders.response_parser import ResponseParser, get_html_content_type, is_garbled_response
from sitecrawler.store import pages
from sitecrawler.store.redis_connection import RedisConnection, uses_redis


class GenericSpider(VerbatimCrawlSpider):
    """Crawls the site that its arguments or its config file describe. `parse_response` shows each response's path.

    The start URLs are the first tasks in the job's queue, so the spider has no `start()`. Each response carries a
    lease, its claim on a URL in that queue. The spider records the outcome there, and `LeaseMiddleware` commits it.
    """

    name = "generic"

    def __init__(self, job: CrawlJob, parser: ResponseParser, **kwargs: Any) -> None:
        self.job = job
        self._parser = parser
        self._reloaded_urls: set[str] = set()
        self.rules = [Rule(cast(LinkExtractor, NewLinkExtractor(job.follower)), process_request=self._attach_task)]
        job.reviewer.probe_site = lambda url: asyncio.ensure_future(self._is_site_up(url))
        super().__init__(**kwargs)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        settings = crawler.settings
        scrapyd_arguments = pop_scrapyd_arguments(kwargs)
        redis_start_urls = None
        if uses_redis(settings) and not kwargs.keys() & {"start", "config"}:
            redis_start_urls = RedisStartUrls(RedisConnection(settings), cls.name)
            kwargs["start"] = redis_start_urls.urls
        config = read_site_config(kwargs, settings)
        enable_addon(settings, CrawlAddon, render=config.render)
        job = CrawlJob(config, settings, settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), redis_start_urls)
        spider = super().from_crawler(crawler, job, ResponseParser(crawler, job), **scrapyd_arguments)
        # This cannot be done earlier, because Scrapy replaces the log handler once the spider is created.
        crawler.signals.connect(spider._redact_logs, signals.spider_opened)
        crawler.signals.connect(spider._set_extractor, signals.spider_opened)  # Add-ons may yet add pipelines.
        return spider

    def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Run `parse_response`, and then let the CrawlSpider rule follow the links that it found."""
        return self.parse_with_rules(response, self.parse_response, kwargs)

    async def parse_response(self, response: Response) -> AsyncIterator[Page | Request]:
        """Yield the response's page, if it has one to store, and requests for its images and its redirects.

        It also records the outcome and the links on the request's lease, and saves a response that is an image. An
        error status raises PageError, except a 404 or 410 for a stored page to which nothing links any more.
        """
        lease = get_lease(response.request)
        page: Page | None = None
        image_urls: Sequence[str] = ()
        with stop_on_storage_error(self.job):
            if response.status == 304 and lease.stored:
                page, image_urls = self._handle_not_modified(lease, lease.stored), lease.stored.version.images
            elif response.status in GONE_STATUSES and lease.task.is_unlinked:
                lease.record(TaskOutcome.MISSING)  # This is no failure, since no link is broken.
            elif not 200 <= response.status < 300:
                if not lease.links.redirects:  # The redirect middleware has recorded any redirect on the lease.
                    raise http_error(response.status)
            elif lease.is_image:
                await self._save_image(response, lease)
            elif (page := await self._handle_page(response, lease)) and page.page_images:
                image_urls = page.page_images.urls
            tasks = [lease.task.follow_image(url) for url in self._select_images(image_urls)]
            tasks += self._follow_redirects(lease.task, lease.links.redirects)
        if page:
            yield page
        for task in tasks:
            yield Request(task.url, meta={TASK: task, "verbatim_url": True})

    async def closed(self, reason: str) -> None:
        await self._parser.close()
        await self.job.gallery.close()

    async def _handle_page(self, response: Response, lease: Lease) -> Page | None:
        """Parse a page or a document, check that it is no error page, record its links, and return its item.

        Returns None if it is a cookie check, a possible error page, noindex or already fetched, or if the queue has
        taken its URL back from this worker.
        """
        task = lease.task
        async with get_interrupt_handler(self.crawler).interruptible():
            parsed = await self._parser.parse(response, lease)
        if self._reload_after_cookie_check(response, lease, parsed):
            return None
        is_repeated = self.job.frontier.is_repeated(task)
        links = Outlinks(parsed.links.hrefs, tuple(url for url in parsed.links.redirects if url != task.url))
        if lease.is_lost or not self._check_with_guard(response, lease, parsed, links):
            return None
        if isinstance(response, HtmlResponse):
            self.job.selectors.add_page(parsed)
        lease.record_page(links, parsed.images.urls if parsed.images else ())
        if is_repeated:
            return None
        if parsed.noindex:
            self.job.stats.skipped[SkipReason.NOINDEX] += 1
            return None
        if parsed.loss_reason:  # A document that was read in part is stored, and also listed as a failure.
            failure = Failure(task.url, parsed.loss_reason, None, task.referrer, is_transient=False)
            self.job.stats.add_failure(failure)
            lease.record(TaskOutcome.PAGE, links, failure)
        page = Page(
            url=task.url,
            site=get_site(task.url),
            title=parsed.title,
            text=parsed.text,
            other_text=parsed.other_text,
            markup=parsed.markup,
            depth=task.depth,
            published=parsed.published,
            content_type=parsed.content_type or get_html_content_type(response),
            canonical=parsed.canonical,
            fetched_at=lease.leased_at,
            references=parsed.references,
        )
        page.add_images(parsed.images)
        return page

    def _handle_not_modified(self, lease: Lease, stored: StoredVersion) -> Page | None:
        """Record a 304, so that the page counts as unchanged and its stored links are followed.

        Returns the stored page if a feed export is configured and has not had it yet, since nothing else needs its
        text. Otherwise returns None.
        """
        task = lease.task
        is_repeated = self.job.frontier.is_repeated(task)
        lease.record_unchanged(stored)
        self.job.selectors.add_not_modified()
        if is_repeated or lease.is_lost:
            return None
        if self.settings["FEEDS"] and (page := self.job.database.read(pages.find, task.url)):
            return replace(page, depth=task.depth, fetched_at=utc_timestamp())
        self.job.batch.add_unchanged(task.url, task.depth)
        return None

    def _reload_after_cookie_check(self, response: Response, lease: Lease, parsed: ParsedPage) -> bool:
        """Return True, and requeue the target once, if a nearly empty page sets a cookie and refreshes back.

        Back means to itself or to a URL that redirected to it. Raises RedirectLoopError if a page with no other content
        refreshes back without a cookie, or again.
        """
        task = lease.task
        target = next((url for url in parsed.links.redirects if url in (task.url, *task.via)), None)
        if not (parsed.is_stub and target):
            return False
        if "Set-Cookie" in response.headers and target not in self._reloaded_urls:
            self._reloaded_urls.add(target)
            lease.record(TaskOutcome.REDIRECT, Outlinks(redirects=(target,)))
            lease.requeue(target)
            return True
        if parsed.links.is_redirect_only and not parsed.text:
            raise RedirectLoopError("redirect loop: refreshes lead back to where they began")
        return False

    def _check_with_guard(self, response: Response, lease: Lease, parsed: ParsedPage, links: Outlinks) -> bool:
        """Return True if the page may be stored, or False if it may be an error, login or block page.

        On False its outcome is already recorded. A response that the crawl's closing review may yet accept is cached.
        """
        task = lease.task
        html = response.text if isinstance(response, HtmlResponse) else ""
        page = FetchedPage(task.url, parsed, html, task.depth == 0, is_garbled_response(response, parsed))
        if self.job.guard.check(lease, page, links):
            return True
        if suspect := lease.results[task.url].suspect:
            if suspect.kind is SuspectKind.NOINDEX:
                self.job.stats.skipped[SkipReason.NOINDEX] += 1
            elif not suspect.is_conclusive and (replay := self.crawler.get_downloader_middleware(ReplayMiddleware)):
                replay.cache_response(task.url, response)
        return False

    def _follow_redirects(self, task: CrawlTask, targets: Sequence[str]) -> list[CrawlTask]:
        """Return tasks for the redirect targets that are in scope.

        An image, to which download scripts redirect, gets an image task, and is recorded for the page that linked here.
        """
        image_tasks = []
        if task.referrer and (urls := list(filter(self.job.follower.is_image_link, targets))):
            for url in urls:
                self.job.gallery.add_linked_image(task.referrer, url)
            image_tasks = [replace(task.follow_redirect(url), depth=IMAGE_DEPTH) for url in self._select_images(urls)]
        return image_tasks + self.job.follower.follow_redirects(task, targets)

    def _select_images(self, urls: Sequence[str]) -> list[str]:
        """Return the image URLs that are not seen recently, not matched by a `deny` pattern and not yet stored.

        All are remembered as seen, and the denied and stored ones are counted in the stats.
        """
        if not (new_urls := self.job.follower.filter_images(urls)):
            return []
        allowed = [url for url in new_urls if not is_denied(self.job.config, url)]
        missing = self.job.gallery.filter_missing(allowed)
        self.job.stats.images.forbidden += len(new_urls) - len(allowed)
        self.job.stats.images.known += len(allowed) - len(missing)
        return missing

    async def _save_image(self, response: Response, lease: Lease) -> None:
        """Store an image unless it is stored already, and record the outcome. Raises PageError if it is invalid.

        Images are not yielded as items, because users' pipelines and feeds are written for pages.
        """
        task, gallery, stats = lease.task, self.job.gallery, self.job.stats.images
        if gallery.filter_missing([task.url]):
            async with get_interrupt_handler(self.crawler).interruptible():
                await gallery.add(task.url, response.body, stats)
        elif task.url not in self.job.follower.seen_images:
            stats.known += 1
        if not task.is_image and task.referrer:
            gallery.add_linked_image(task.referrer, task.url)
        lease.record(TaskOutcome.IMAGE)

    async def _is_site_up(self, url: str) -> bool:
        """Refetch the served page whose path is nearest to `url`, and return whether it still gives a 200 or 304.

        Returns True if the site has served no page to try.
        """
        prober = get_site_access(self.crawler).prober
        if not (target := prober.find_nearest_target(Request(url))):
            return True
        try:
            response = await retry_while_postponed(lambda: prober.probe(target, target.meta.get(PROXY)))
        except (RequestInterrupted, HostBlockedError):
            return False
        return response is not None and response.status in (200, 304)

    def _attach_task(self, request: Request, response: Response) -> Request:
        request.meta[TASK] = get_lease(response.request).task.follow_link(request.url)
        return request

    def _redact_logs(self) -> None:
        redact_logs(self.job.config.secrets)

    def _set_extractor(self) -> None:
        self.job.extractor = self.job.config.get_extractor(_find_pipelines_before_store(self.settings))


class NewLinkExtractor:
    """Link extractor that parses nothing, but returns the new, in-scope links among those that the spider recorded."""

    def __init__(self, follower: LinkFollower) -> None:
        self._follower = follower

    def extract_links(self, response: Response) -> list[Link]:
        lease = get_lease(response.request)
        return [Link(url) for url in self._follower.filter_links(lease.task, lease.links.hrefs)]


def _find_pipelines_before_store(settings: BaseSettings) -> list[str]:
    """Return the names of the item pipelines that can edit a page before it is stored, in their order."""
    pipelines = build_component_list(settings.getwithbase("ITEM_PIPELINES"))
    names = (name if isinstance(name, str) else global_object_name(name) for name in pipelines)
    return list(takewhile(lambda name: name != global_object_name(StorePipeline), names))
