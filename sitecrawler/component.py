"""Defines the base classes of the project's Scrapy components, and opens the job that they share."""

import json
import logging
from functools import cached_property
from typing import Any, Self, cast

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.statscollectors import DummyStatsCollector

from sitecrawler.config.site import SiteConfig, UserSpider
from sitecrawler.credentials import redact_urls
from sitecrawler.formatting import print_message
from sitecrawler.http import INSECURE
from sitecrawler.replaced_settings import uses_leasing_scheduler
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.runs.job import Job
from sitecrawler.runs.spider_job import SpiderJob
from sitecrawler.stats import Counts

logger = logging.getLogger("sitecrawler")

_JOB_ATTRIBUTE = "sitecrawler_job"


class ProjectSpider(Spider):
    """Base class of the project's spiders, which open a job of their own kind."""

    # True if a command such as `scrapy parse` only calls the spider's callbacks, and does not run it.
    is_inspected = False

    def open_job(self, counts: Counts) -> Job:
        """Open the store and record the start of the run. This is called once, when the settings are final."""
        raise NotImplementedError


class Component:
    """Base class that gives a middleware, pipeline or extension its crawler, and the job that holds the run's state."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def job(self) -> Job:
        return get_job(self.crawler)

    @cached_property
    def crawl_job(self) -> CrawlJob | None:
        """Return the job if this run has our scheduler and its queue, or else None, as for lists and dry runs."""
        return cast(CrawlJob, self.job) if uses_leasing_scheduler(self.crawler.settings) else None

    def should_verify_certificate(self, request: Request) -> bool:
        """Return True unless the settings, or the request's crawl or list, turn certificate checks off."""
        is_insecure = request.meta.get(INSECURE, self.crawl_job is not None and self.crawl_job.config.insecure)
        return not is_insecure and self._verifies_certificates

    @cached_property
    def _verifies_certificates(self) -> bool:
        return self.crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")


class CrawlComponent(Component):
    """Base class of the components that need our scheduler, and whose job is therefore a CrawlJob."""

    job: CrawlJob


def get_job(crawler: Crawler) -> Job:
    """Return the run's job, and open it from the settings at the first call. Raises SitecrawlerError."""
    if (job := find_job(crawler)) is None:
        job = vars(crawler)[_JOB_ATTRIBUTE] = _open_job(crawler)
    return job


def find_job(crawler: Crawler) -> Job | None:
    """Return the run's job, or None if nothing has needed the store yet."""
    return vars(crawler).get(_JOB_ATTRIBUTE)


def is_project_run(crawler: Crawler) -> bool:
    """Return True if one of the project's spiders runs, or a subclass of one."""
    return isinstance(crawler.spider, ProjectSpider) and not crawler.spider.is_inspected


def pop_scrapyd_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the spider arguments that Scrapyd adds, such as `_job`, which begin with an underscore."""
    return {name: arguments.pop(name) for name in list(arguments) if name.startswith("_")}


def describe_arguments(spider: Spider) -> str:
    """Return as JSON the spider's `start_urls` and its text attributes, which is what `-a` sets."""
    values = {name: value for name, value in vars(spider).items() if isinstance(value, str) and name[0] != "_"}
    return json.dumps([values, list(map(str, spider.start_urls))], sort_keys=True)


def announce(settings: BaseSettings, message: str, level: int = logging.INFO) -> None:
    """Print a message for the user, and repeat it in the log if that goes to a file, as a Scrapyd job's does."""
    print_message(message)
    if settings["LOG_FILE"]:
        logger.log(level, "%s", redact_urls(message))


def _open_job(crawler: Crawler) -> Job:
    spider, settings, stats = crawler.spider, crawler.settings, crawler.stats
    assert spider is not None
    # One of these collectors keeps no values, and the other shares them between runs.
    is_usable = not (isinstance(stats, DummyStatsCollector) or type(stats).__module__.startswith("scrapy_redis"))
    counts = Counts(stats if is_usable else None)
    if isinstance(spider, ProjectSpider) and not spider.is_inspected:
        return spider.open_job(counts)
    config = SiteConfig.for_spider(UserSpider(spider.name, describe_arguments(spider), is_generic=False))
    if uses_leasing_scheduler(settings):
        return CrawlJob(config, settings, settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), counts, is_customized=True)
    return SpiderJob(config, settings, counts)
