"""Defines the spider that crawls a site to a given depth, and yields an item for each page and document."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, ClassVar, Self
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.spiders import CrawlSpider
from scrapy.utils.conf import build_component_list
from scrapy.utils.python import global_object_name

from sitecrawler.addon import (
    CrawlAddon,
    InspectionAddon,
    enable_addon,
    has_user_callbacks,
)
from sitecrawler.compat import has_receivers, is_inspected
from sitecrawler.component import ProjectSpider, describe_arguments, pop_scrapyd_arguments
from sitecrawler.config.browser import PUBLIC_HOSTS_ONLY, needs_public_hosts
from sitecrawler.config.reader import find_config
from sitecrawler.config.secrets import redact_logs
from sitecrawler.config.site import SiteConfig, UserSpider
from sitecrawler.crawl.suspects import Suspect
from sitecrawler.crawl.task import GONE_STATUSES, Lease, TaskOutcome
from sitecrawler.crawl.versions import StoredVersion
from sitecrawler.exceptions import HostBlockedError
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extensions.interrupt import get_interrupt_handler, stop_on_storage_error
from sitecrawler.http import (
    IS_LINK,
    IS_NOT_EXPORTED,
    LEASE,
    PROXY,
    RequestInterrupted,
    get_lease,
    http_error,
    iterate_output,
    retry_while_postponed,
)
from sitecrawler.items import Page, utc_timestamp
from sitecrawler.pipelines.images import ImagePipeline
from sitecrawler.pipelines.store import StorePipeline
from sitecrawler.runs.crawl_job import CrawlJob, read_site_config
from sitecrawler.spiders.page_reader import PageReader, read_plain_response
from sitecrawler.stats import Counts
from sitecrawler.store import pages

if TYPE_CHECKING:
    from sitecrawler.spiders.crawl_login import LoggedInSession

_UNLIMITED_DEPTH = 1_000_000_000


class GenericSpider(ProjectSpider, CrawlSpider):
    """Crawls the site that its arguments or its config file describe. `handle_response` shows each response's path.

    Each response carries a lease, its claim on a URL in the crawl's queue. The spider records the outcome there, and
    `LeaseMiddleware` commits it. A subclass may have `start_urls`, `allowed_domains`, `rules` and callbacks, as any
    CrawlSpider may: see docs/guides/extending.md.
    """

    name = "generic"
    # A subclass may put defaults for the crawl's arguments here, such as {"depth": 2}.
    arguments: ClassVar[Mapping[str, object]] = {}
    _config: SiteConfig

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        crawl_arguments, own_arguments = cls.split_arguments(kwargs)
        spider = super().from_crawler(crawler, *args, **own_arguments)
        spider.is_inspected = is_inspected(crawler)
        if spider.start_urls and not crawl_arguments.keys() & {"start", "config"}:
            crawl_arguments["start"] = list(spider.start_urls)
        spider._config = read_site_config(crawl_arguments, crawler.settings, spider._describe())
        if cls is not GenericSpider and "depth" not in spider._config.model_fields_set:
            # Scrapy has no limit by default, and a callback that follows "next page" gets deep.
            unlimited = {"depth": _UNLIMITED_DEPTH, "sitemap": spider._config.reads_sitemaps}
            spider._config = spider._config.model_copy(update=unlimited)
        spider.start_urls = list(spider._config.start)
        if (name := crawl_arguments.get("config")) and needs_public_hosts([find_config(str(name))]):
            crawler.settings.set(PUBLIC_HOSTS_ONLY, True, "cmdline")
        if spider.is_inspected:
            enable_addon(crawler.settings, InspectionAddon)
        else:
            enable_addon(crawler.settings, CrawlAddon, render=spider._config.render)
        # This cannot be done earlier, because Scrapy replaces the log handler once the spider is created.
        crawler.signals.connect(spider._redact_logs, signals.spider_opened)
        return spider

    @classmethod
    def split_arguments(cls, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the arguments of the crawl, and those for `__init__`: Scrapyd's, and any that a subclass may take."""
        crawl_arguments = {**cls.arguments, **arguments}
        own_arguments = pop_scrapyd_arguments(crawl_arguments)
        if cls is not GenericSpider:
            # The names in `arguments` are all the crawl's, so that a misspelt one is refused.
            for name in crawl_arguments.keys() - {*SiteConfig.model_fields, "config", *cls.arguments}:
                own_arguments[name] = crawl_arguments.pop(name)
        return crawl_arguments, own_arguments

    @classmethod
    def has_start(cls, arguments: Mapping[str, Any]) -> bool:
        """Return True if a spider with these arguments has start URLs or start requests of its own."""
        crawl_arguments, own_arguments = cls.split_arguments(arguments)
        if crawl_arguments.keys() & {"start", "config"} or cls.start is not GenericSpider.start:
            return True
        return bool(cls(**own_arguments).start_urls)

    def open_job(self, counts: Counts) -> CrawlJob:
        per_host = self.settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        job = CrawlJob(self._config, self.settings, per_host, counts, is_customized=has_user_callbacks(self.crawler))
        job.extractor = job.config.get_extractor(_find_pipelines_before_store(self.settings))
        job.reviewer.probe_site = lambda *arguments: asyncio.ensure_future(self._is_site_up(*arguments))
        self._job, self._reader = job, PageReader(self.crawler, job)
        self.crawler.signals.connect(self._reader.close, signals.spider_closed)
        return job

    async def submit_login(self) -> "LoggedInSession":
        """Submit the config's login form. `CrawlSession` calls this at first, and whenever the session has ended."""
        from sitecrawler.spiders.crawl_login import submit_login  # Most crawls do not need the list engine.

        return await submit_login(self.crawler, self._config, self._job.url_masker.unmask(self._config.start[0]))

    async def start(self) -> AsyncIterator[Any]:
        if has_receivers(self.crawler, signals.request_scheduled):  # A user's extension may veto any request.
            self._job.follower.is_customized = True
        # The job queues the start URLs itself, unless a user's code is to see their requests.
        if self._job.follower.is_customized:
            for url in self._config.start:
                yield Request(url, meta={"verbatim_url": True})

    async def handle_response(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Record what the response to a page's request is, and pass it to its callback and rules if it is a page.

        An error status raises PageError, except a 404 or 410 for a stored page to which nothing links any more.
        """
        lease, job = get_lease(response.request), self._job
        with stop_on_storage_error(job):
            if response.status == 304 and lease.stored:
                yield self._handle_not_modified(lease, lease.stored)
                for request in self._request_links(response):
                    yield request
            elif response.status in GONE_STATUSES and lease.task.is_unlinked:
                lease.record(TaskOutcome.MISSING)  # This is no failure, since no link is broken.
            elif not 200 <= response.status < 300:
                if not lease.links.redirects:  # The redirect middleware has recorded any redirect on the lease.
                    if lease.task.custom and self._wants_status(response):
                        async for output in self._call_back(response, kwargs):
                            yield output
                    raise http_error(response.status)
            elif lease.is_image:
                async with get_interrupt_handler(self.crawler).interruptible():
                    await job.images.save(lease, response.body)
            elif not (lease.task.is_unlinked and self.rules):  # No rule says how to read a page that no link led to.
                async for output in self._call_back(response, kwargs):
                    yield output
            self._follow_redirects(lease)

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """Yield the response's page, if it has one to store, and requests for its links unless there are `rules`."""
        if page := await self.read_page(response):
            yield page
        for request in self._request_links(response):
            yield request

    def parse_start_url(self, response: Response, **kwargs: Any) -> Any:
        """Store a start page. If the rules' callbacks make the items, it stays out of feeds, as in any CrawlSpider."""
        if type(self).parse_start_url is GenericSpider.parse_start_url and any(rule.callback for rule in self.rules):
            response.meta[IS_NOT_EXPORTED] = True
        return self.parse(response, **kwargs)

    async def read_page(self, response: Response) -> Page | None:
        """Return the page that a response holds, with its title, text, date and `image_urls`.

        Returns None if it is not to be stored, as when it is marked noindex or may be an error page.
        """
        if not 200 <= response.status < 300:
            self._unleased_links[response] = ()
            return None
        if response.request and LEASE in response.meta:
            return await self._reader.read(response, get_lease(response.request))
        page, self._unleased_links[response] = await read_plain_response(response, self.settings, self._config)
        return page

    async def _call_back(self, response: Response, kwargs: dict[str, Any]) -> AsyncIterator[Any]:
        """Run the callback of the rule that led to a page, or else the default one, and then apply the rules.

        `parse_with_rules` is not given the callback, as it would drop an async one's output if that raised CloseSpider.
        """
        callback = self.parse_start_url if get_lease(response.request).task.depth == 0 else self.parse
        follow = bool(self.rules)
        if "rule" in response.meta:
            rule = self.rules[response.meta["rule"]]
            callback = (getattr(self, rule.callback) if isinstance(rule.callback, str) else rule.callback) or self.parse
            kwargs, follow = rule.cb_kwargs | kwargs, rule.follow
        outputs = iterate_output(callback(response, **kwargs))
        if type(self).process_results is not CrawlSpider.process_results:
            outputs = iterate_output(self.process_results(response, [output async for output in outputs]))
        async for output in outputs:
            yield output
        if follow:
            async for request in self.parse_with_rules(response, None, {}):
                yield request

    def _wants_status(self, response: Response) -> bool:
        """Return True if the spider or the request asks for responses with this error status, in Scrapy's way."""
        statuses = response.meta.get("handle_httpstatus_list", getattr(self, "handle_httpstatus_list", ()))
        return bool(response.meta.get("handle_httpstatus_all")) or response.status in statuses

    def _request_links(self, response: Response) -> list[Request]:
        """Return requests for the links that `read_page` has found, unless the spider has rules to choose links."""
        if self.rules:
            return []
        if response in self._unleased_links:
            urls: Sequence[str] = self._unleased_links[response]
        elif self._job.frontier.error:  # Nothing more is queued, and a slow pattern would take a second on each page.
            urls = ()
        elif self._job.follower.is_customized:  # They are checked after the user's code has seen them.
            urls = get_lease(response.request).links.hrefs
        else:
            lease = get_lease(response.request)
            urls = self._job.follower.filter_links(lease.task, lease.links.hrefs)
        return [Request(url, meta={IS_LINK: True, "verbatim_url": True}) for url in urls]

    def _follow_redirects(self, lease: Lease) -> None:
        """Queue the targets of a response's redirects that are in scope. Each keeps its request's callback."""
        if targets := lease.links.redirects:
            self._job.images.enqueue_redirect_targets(lease.task, targets)
            self._job.frontier.enqueue(*self._job.follower.follow_redirects(lease.task, targets))

    def _handle_not_modified(self, lease: Lease, stored: StoredVersion) -> Page | None:
        """Record a 304, so that the page counts as unchanged, its stored links are followed and its images checked.

        Returns the stored page if a feed export is configured and has not had it yet, since nothing else needs its
        text. Otherwise returns None.
        """
        task, job = lease.task, self._job
        is_repeated = job.frontier.is_repeated(task)
        lease.record_unchanged(stored)
        job.selectors.add_not_modified()
        if self.crawler.get_item_pipeline(ImagePipeline):
            job.images.enqueue(task.url, stored.version.images)
        if is_repeated or lease.is_lost:
            return None
        if self.settings["FEEDS"] and (page := job.database.read(pages.find, task.url)):
            return replace(page, depth=task.depth, fetched_at=utc_timestamp())
        job.batch.add_unchanged(task.url, task.depth)
        return None

    def _describe(self) -> UserSpider | None:
        """Return what the crawl's config must know of a subclass, or None for the generic spider itself."""
        if type(self) is GenericSpider and not self.is_inspected:
            return None
        return UserSpider(
            self.name,
            describe_arguments(self),
            is_generic=True,
            allowed_domains=tuple(domain.lower().partition(":")[0] for domain in getattr(self, "allowed_domains", ())),
            has_rules=bool(self.rules),
            has_own_start=self.is_inspected or type(self).start is not GenericSpider.start,
        )

    @cached_property
    def _unleased_links(self) -> WeakKeyDictionary[Response, Sequence[str]]:
        """The links of the responses that `read_page` has read, but that have no lease to record them on."""
        return WeakKeyDictionary()

    async def _is_site_up(self, url: str, suspects: Sequence[Suspect]) -> bool:
        """Refetch a good page near `url`, and return whether it still works, and has not turned into a suspect's error.

        Returns True if the site has served no page to try.
        """
        prober = get_site_access(self.crawler).prober
        if not (target := prober.find_stored_target(url, excluded={suspect.url for suspect in suspects})):
            return True
        try:
            response = await retry_while_postponed(lambda: prober.probe(target, target.meta.get(PROXY)))
        except (RequestInterrupted, HostBlockedError):
            return False
        if response is None or response.status not in (200, 304):
            return False
        errors = {suspect.soft_error for suspect in suspects if suspect.soft_error}
        return not errors or await self._reader.detect_new_soft_error(response) not in errors

    def _redact_logs(self) -> None:
        redact_logs(self._config.secrets)


def _find_pipelines_before_store(settings: BaseSettings) -> list[str]:
    """Return the names of the item pipelines that can edit a page before it is stored, in their order."""
    pipelines = build_component_list(settings.getwithbase("ITEM_PIPELINES"))
    names = (name if isinstance(name, str) else global_object_name(name) for name in pipelines)
    return list(takewhile(lambda name: name != global_object_name(StorePipeline), names))
