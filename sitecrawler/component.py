"""What the project's Scrapy components have in common."""

from functools import cached_property
from typing import Self, cast

from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings

from sitecrawler.frontier.scope import Refusal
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


class CrawlComponent(Component):
    """One that serves the generic spider alone."""

    job: CrawlJob


class Skipped(IgnoreRequest):
    """The URL is left out on purpose."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.value)
        self.refusal = refusal


class NotYet(IgnoreRequest):
    """The request is to be made again later. Meanwhile it must hold no place that another site could use."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"not for {seconds:.1f} s")
        self.seconds = seconds


def robots_agent(settings: BaseSettings) -> str:
    """The name to look for in robots.txt."""
    return str(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])


def header_of(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")
