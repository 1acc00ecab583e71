"""Follows a site's links to a depth, and makes a page of everything that it reads."""

from collections.abc import AsyncIterator
from typing import Any, Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.link import Link
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from sitecrawler import settings as project
from sitecrawler.component import TASK, install_components, lease_of
from sitecrawler.config.environment import data_folder
from sitecrawler.config.site import site_config
from sitecrawler.extensions.interrupt import interrupt_of
from sitecrawler.extract.page import Reading, Source, read_page
from sitecrawler.extract.sandbox import Sandbox
from sitecrawler.extract.urls import site_of
from sitecrawler.frontier.scope import Refusal
from sitecrawler.frontier.task import Outcome
from sitecrawler.frontier.trail import Trail
from sitecrawler.items import Page
from sitecrawler.job import Job
from sitecrawler.middlewares.reasons import http_error
from sitecrawler.report import Doubt

# What parsing one page may take, at the default DOWNLOAD_MAXSIZE. Both grow with that setting.
PARSER_MEGABYTES = 400
PARSER_SECONDS = 10


class NewLinks:
    """The link extractor: of the links read from a page, those that are news to the crawl."""

    def __init__(self, trail: Trail) -> None:
        self._trail = trail

    def extract_links(self, response: Response) -> list[Link]:
        lease = lease_of(response.request)
        return [Link(url) for url in self._trail.clicks(lease.task, lease.links.clicks)]


class GenericSpider(CrawlSpider):
    """Its start URLs are the job's first tasks, so it has no `start()` of its own."""

    name = "generic"

    def __init__(self, job: Job, sandbox: Sandbox, **attributes: Any) -> None:
        self.job = job
        self._sandbox = sandbox
        self.rules = [Rule(cast(LinkExtractor, NewLinks(job.trail)), process_request=self._add_task)]
        super().__init__(**attributes)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        # Scrapyd adds arguments of its own, such as _job.
        foreign = {name: kwargs.pop(name) for name in list(kwargs) if name.startswith("_")}
        config, settings = site_config(kwargs), crawler.settings
        install_components(settings)
        job = Job(config, data_folder(settings), settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"))
        scale = max(settings.getint("DOWNLOAD_MAXSIZE") / project.DOWNLOAD_MAXSIZE, 1)
        sandbox = Sandbox(round(PARSER_MEGABYTES * scale), PARSER_SECONDS * scale)
        return super().from_crawler(crawler, job, sandbox, **foreign)

    def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        return self.parse_with_rules(response, self.parse_page, kwargs)

    async def parse_page(self, response: Response) -> AsyncIterator[Page | Request]:
        lease = lease_of(response.request)
        if 200 <= response.status < 300:
            assert isinstance(response, HtmlResponse)
            reading = await self._read(response, lease.task.url)
            lease.record(Outcome.PAGE, reading.links)
            if reading.noindex:
                self.job.tally.skipped[Refusal.NOINDEX] += 1
            else:
                yield Page(
                    url=lease.task.url,
                    site=site_of(lease.task.url),
                    title=reading.title,
                    text=reading.text,
                    other_text=reading.other_text,
                    depth=lease.task.depth,
                    published=reading.published,
                    content_type=_content_type(response),
                )
        elif not lease.links.forwards:
            raise http_error(response.status)
        for task in self.job.trail.forwards(lease.task, lease.links.forwards):
            yield Request(task.url, meta={TASK: task})

    async def closed(self, reason: str) -> None:
        await self._sandbox.close()

    async def _read(self, response: HtmlResponse, url: str) -> Reading:
        config = self.job.config
        source = Source(
            url,
            response.text,
            response.encoding,
            is_xhtml=_content_type(response) != "text/html",
            refresh_header=(response.headers.get("Refresh") or b"").decode(response.encoding, "replace"),
            robots_headers=tuple(value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag")),
            content_selector=config.content,
            links_selector=config.links,
        )
        async with interrupt_of(self.crawler).may_cut_short():
            reading = await self._sandbox.run(read_page, source)
        for doubt, applies in (
            (Doubt.GARBLED, _is_garbled(response)),
            (Doubt.CONTENT_MISSED, reading.content_missed),
            (Doubt.LINKS_MISSED, reading.links_missed),
        ):
            if applies:
                self.job.tally.add_doubt(doubt, url)
        return reading

    def _build_request(self, rule_index: int, link: Link) -> Request:
        # Only the URL is queued, and it must stay as a browser would send it.
        return Request(link.url, meta={"verbatim_url": True})

    def _add_task(self, request: Request, response: Response) -> Request:
        request.meta[TASK] = lease_of(response.request).task.click(request.url)
        return request


def _content_type(response: Response) -> str:
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    return "application/xhtml+xml" if is_xhtml else "text/html"


def _is_garbled(response: HtmlResponse) -> bool:
    # A page about Unicode may hold the replacement character on purpose.
    return "\ufffd" in response.text and response.text.count("\ufffd") > response.body.count("\ufffd".encode())
