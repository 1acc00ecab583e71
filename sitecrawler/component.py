"""What the project's Scrapy components have in common."""

from functools import cached_property
from typing import Self, cast

from scrapy.crawler import Crawler

from sitecrawler.jobs.crawl import CrawlJob
from sitecrawler.jobs.job import Job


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
    def crawl(self) -> CrawlJob | None:
        """The job, unless this run collects lists or keeps nothing."""
        job = vars(self.crawler.spider).get("job")
        return job if isinstance(job, CrawlJob) else None


class CrawlComponent(Component):
    """One that serves the generic spider alone."""

    job: CrawlJob
