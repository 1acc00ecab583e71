"""What the project's Scrapy components have in common."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.settings import BaseSettings

from sitecrawler import settings as project
from sitecrawler.config.chromium import find_chromium
from sitecrawler.extract.media import ACCEPT_PICTURES
from sitecrawler.frontier.scope import Refusal
from sitecrawler.frontier.task import Lease, Task
from sitecrawler.jobs.crawl import CrawlJob
from sitecrawler.jobs.job import Job

# All the keys of ours in a request's meta. In a crawl, a link has a Task and a fetch a Lease.
TASK: Final = "task"
LEASE: Final = "lease"
OBEYS_ROBOTS: Final = "obeys_robots"
DELAY: Final = "delay"
# The URL whose response named this one.
LED_BY: Final = "led_by"
# By time.monotonic(). Until then the scheduler keeps it, where it takes no other host's place.
NOT_BEFORE: Final = "not_before"
IS_IMAGE: Final = "is_image"
IMAGE_REDIRECTS: Final = "image_redirects"
BAN_MARKERS: Final = "ban_markers"
# The requests of one session keep to one proxy.
SESSION: Final = "session"
# It may be made again, to learn whether its site still answers. The request that does so is a probe.
IS_WITNESS: Final = "is_witness"
IS_PROBE: Final = "is_probe"
IGNORES_PAUSE: Final = "ignores_pause"
# Noted as a request leaves: when, the least time since its site's last one, and through which proxy.
SENT_AT: Final = "sent_at"
GAP: Final = "gap"
PROXY: Final = "pooled_proxy"
# A RenderOrder, which a crawl's requests need not have, and the Rendering that comes of it.
RENDER: Final = "render"
RENDERING: Final = "rendering"


@dataclass(frozen=True, slots=True)
class RenderOrder:
    # With the headers and cookies that the page's scripts may use at a URL.
    request_for: Callable[[str], Request]
    encoding: str | None
    fragment: str = ""


@dataclass(frozen=True, slots=True)
class Rendering:
    html: str
    # Where its scripts went on to, and the cookies that they set.
    forward: str | None
    cookies: list[str]
    # Why something may be missing from it.
    doubt: str | None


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


def install_components(settings: BaseSettings, groups: Iterable[Mapping[str, Any]]) -> None:
    """Add groups of the project's settings to `settings`. Whatever the user has set stays."""
    for name, value in (item for group in groups for item in group.items()):
        if isinstance(value, dict):
            for component, order in value.items():
                settings[name].setdefault(component, order)
        elif not settings.getpriority(name):
            settings.set(name, value, "spider")
    if not settings.getbool("REMOTE_CONTROL_ENABLED"):
        # Scrapy imports an extension even to switch it off, and this one brings all of aiohttp.
        settings["EXTENSIONS_BASE"].pop("scrapy.extensions.remote_control.RemoteControl", None)


def install_rendering(settings: BaseSettings) -> None:
    """Raises ConfigError if what it needs is missing."""
    find_chromium()
    install_components(settings, project.for_rendering)


def pop_foreign_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Scrapyd adds arguments of its own, such as _job."""
    return {name: arguments.pop(name) for name in list(arguments) if name.startswith("_")}


def robots_agent(settings: BaseSettings) -> str:
    """The name to look for in robots.txt."""
    return str(settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"])


def header_of(response: Response, name: str) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def is_a_helper(request: Request) -> bool:
    """Whether a middleware has made it for its own ends, as it does for a robots.txt."""
    return request.callback is NO_CALLBACK


def lease_of(request: Request | None) -> Lease:
    assert request is not None
    return cast(Lease, request.meta[LEASE])


def meta_for(lease: Lease) -> dict[str, object]:
    task = lease.task
    return {
        LEASE: lease,
        OBEYS_ROBOTS: True,
        LED_BY: task.led_by,
        IS_IMAGE: task.is_image,
        IS_WITNESS: not task.is_image,
        # Our URLs are already what a browser would send, which Scrapy's escaping is not.
        "verbatim_url": True,
    }


def headers_for(task: Task) -> dict[str, str]:
    return ({"Referer": task.referrer} if task.referrer else {}) | (
        {"Accept": ACCEPT_PICTURES} if task.is_image else {}
    )
