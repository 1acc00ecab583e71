"""What the project's Scrapy components have in common."""

from typing import Final, Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.settings import BaseSettings

from sitecrawler import settings as project
from sitecrawler.frontier.scope import Refusal
from sitecrawler.frontier.task import Lease
from sitecrawler.job import Job

# The only two keys of ours in a request's meta: a link has a Task, and a fetch a Lease.
TASK: Final = "task"
LEASE: Final = "lease"


class Component:
    """Built by Scrapy once the spider is, and so once the spider's job is open."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.job: Job = vars(crawler.spider)["job"]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class Skipped(IgnoreRequest):
    """The URL is left out on purpose."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.value)
        self.refusal = refusal


def install_components(settings: BaseSettings) -> None:
    """Add the project's components to `settings`. Whatever the user has set stays."""
    for name, value in project.crawl_settings.items():
        if not settings.getpriority(name):
            settings.set(name, value, "spider")
    for name, components in project.crawl_components.items():
        for component, value in components.items():
            settings[name].setdefault(component, value)
    if not settings.getbool("REMOTE_CONTROL_ENABLED"):
        # Scrapy imports an extension even to switch it off, and this one brings all of aiohttp.
        settings["EXTENSIONS_BASE"].pop("scrapy.extensions.remote_control.RemoteControl", None)


def robots_agent(settings: BaseSettings) -> str:
    """The name to look for in robots.txt."""
    return str(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])


def lease_of(request: Request | None) -> Lease:
    assert request is not None
    return cast(Lease, request.meta[LEASE])


def meta_for(lease: Lease) -> dict[str, object]:
    # Our URLs are already what a browser would send, which Scrapy's escaping is not.
    return {LEASE: lease, "verbatim_url": True}
