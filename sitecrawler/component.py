"""What the project's Scrapy components have in common."""

from functools import cached_property
from typing import Self, cast

from scrapy import Request
from scrapy.crawler import Crawler

from sitecrawler.http import INSECURE
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.runs.job import Job


class Component:
    """Built by Scrapy once the spider is, and so once the spider's job is open."""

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
        """The job, unless this run collects lists or keeps nothing."""
        job = vars(self.crawler.spider).get("job")
        return job if isinstance(job, CrawlJob) else None


class CrawlComponent(Component):
    """One that serves the generic spider alone."""

    job: CrawlJob


class CertificatePolicy(Component):
    """Decides which requests have their server's certificate checked."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._is_on = crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")

    def should_verify(self, request: Request) -> bool:
        """Tell whether it is checked, as it is unless the settings, its crawl or its list say otherwise."""
        return self._is_on and not request.meta.get(INSECURE, self.crawl_job and self.crawl_job.config.insecure)
