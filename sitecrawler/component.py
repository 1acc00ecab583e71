"""Defines the base classes of the project's Scrapy components."""

from functools import cached_property
from typing import Self, cast

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.http import INSECURE
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.runs.job import Job


class Component:
    """Base class that gives a middleware, pipeline or extension its crawler, and the job that holds the run's state.

    Scrapy builds components after the spider, so the job is already open in `__init__`.
    """

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @cached_property
    def job(self) -> Job:
        return cast(Job, vars(self.crawler.spider)["job"])

    @cached_property
    def crawl_job(self) -> CrawlJob | None:
        """Return the job if this run crawls a site, or None if it collects lists or is a dry run."""
        job = vars(self.crawler.spider).get("job")
        return job if isinstance(job, CrawlJob) else None

    def should_verify_certificate(self, request: Request) -> bool:
        """Return True unless the settings, or the request's crawl or list, turn certificate checks off."""
        is_insecure = request.meta.get(INSECURE, self.crawl_job is not None and self.crawl_job.config.insecure)
        return not is_insecure and self._verifies_certificates

    @cached_property
    def _verifies_certificates(self) -> bool:
        return self.crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")


class CrawlComponent(Component):
    """Base class of the components that only the generic spider uses, whose job is always a CrawlJob."""

    job: CrawlJob
