"""Takes a response to the sandboxed parser, and notes what is doubtful about the result."""

import asyncio
from contextlib import nullcontext

from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings
from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding

from sitecrawler import settings as project
from sitecrawler.extract.page import Reading, Source, read_page
from sitecrawler.extract.sandbox import Sandbox
from sitecrawler.extract.urls import escape_header, site_of
from sitecrawler.frontier.task import Task
from sitecrawler.jobs.crawl import CrawlJob
from sitecrawler.report import Doubt

# What parsing one page may take, at the default DOWNLOAD_MAXSIZE. Both grow with that setting.
PARSER_MEGABYTES = 320
PARSER_SECONDS = 10
# On its way to the parser a page exists in four copies, so large ones go one at a time.
_LARGE_BYTES = 500_000


class PageReader:
    def __init__(self, job: CrawlJob, settings: BaseSettings) -> None:
        self._job = job
        self._sandbox = sandbox_for(settings)
        self._large_page = asyncio.Lock()

    async def read(self, response: HtmlResponse, task: Task) -> Reading:
        async with self._large_page if len(response.body) > _LARGE_BYTES else nullcontext():
            reading = await self._sandbox.run(read_page, self._source(response, task.url))
        for doubt, applies in (
            (Doubt.GARBLED, is_garbled(response)),
            (Doubt.UNSURE_ENCODING, not self._job.config.encoding and is_encoding_unsure(response)),
            (Doubt.DEAD_END, task.depth == 0 and _is_dead_end(reading, task.url)),
            (Doubt.CONTENT_MISSED, reading.content_missed),
            (Doubt.LINKS_MISSED, reading.links_missed),
        ):
            if applies:
                self._job.tally.add_doubt(doubt, task.url)
        return reading

    async def close(self) -> None:
        await self._sandbox.close()

    def _source(self, response: HtmlResponse, url: str) -> Source:
        headers = response.headers
        return Source(
            url,
            response.text,
            response.encoding,
            is_xhtml=content_type_of(response) != "text/html",
            refresh_header=escape_header(headers.get("Refresh") or b""),
            robots_headers=tuple(value.decode("latin-1") for value in headers.getlist("X-Robots-Tag")),
            content_selector=self._job.config.content,
            links_selector=self._job.config.links,
        )


def sandbox_for(settings: BaseSettings) -> Sandbox:
    scale = max(settings.getint("DOWNLOAD_MAXSIZE") / project.DOWNLOAD_MAXSIZE, 1)
    return Sandbox(round(PARSER_MEGABYTES * scale), PARSER_SECONDS * scale)


def content_type_of(response: Response) -> str:
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    return "application/xhtml+xml" if is_xhtml else "text/html"


def is_garbled(response: HtmlResponse) -> bool:
    # A page about Unicode may hold the replacement character on purpose.
    return "\ufffd" in response.text and response.text.count("\ufffd") > response.body.count("\ufffd".encode())


def is_encoding_unsure(response: HtmlResponse) -> bool:
    """Whether the text may be garbled with no replacement character to show it, as in any one-byte encoding."""
    if response.encoding.startswith(("utf", "gb")) or response.body.isascii():
        return False
    header = (response.headers.get("Content-Type") or b"").decode("latin-1")
    return len({http_content_type_encoding(header), html_body_declared_encoding(response.body)} - {None}) != 1


def _is_dead_end(reading: Reading, url: str) -> bool:
    return reading.is_stub and not reading.links.forwards and site_of(url) not in map(site_of, reading.links.clicks)
