"""Takes a response to the sandboxed parser, and notes what is doubtful about the result."""

import asyncio
from contextlib import nullcontext

from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings

from sitecrawler import settings as project
from sitecrawler.extract.page import Reading, Source, read_page
from sitecrawler.extract.sandbox import Sandbox
from sitecrawler.extract.urls import escape_header
from sitecrawler.job import Job
from sitecrawler.report import Doubt

# What parsing one page may take, at the default DOWNLOAD_MAXSIZE. Both grow with that setting.
PARSER_MEGABYTES = 320
PARSER_SECONDS = 10
# On its way to the parser a page exists in four copies, so large ones go one at a time.
_LARGE_BYTES = 500_000


class PageReader:
    def __init__(self, job: Job, settings: BaseSettings) -> None:
        self._job = job
        scale = max(settings.getint("DOWNLOAD_MAXSIZE") / project.DOWNLOAD_MAXSIZE, 1)
        self._sandbox = Sandbox(round(PARSER_MEGABYTES * scale), PARSER_SECONDS * scale)
        self._large_page = asyncio.Lock()

    async def read(self, response: HtmlResponse, url: str) -> Reading:
        async with self._large_page if len(response.body) > _LARGE_BYTES else nullcontext():
            reading = await self._sandbox.run(read_page, self._source(response, url))
        for doubt, applies in (
            (Doubt.GARBLED, _is_garbled(response.text, response.body)),
            (Doubt.CONTENT_MISSED, reading.content_missed),
            (Doubt.LINKS_MISSED, reading.links_missed),
        ):
            if applies:
                self._job.tally.add_doubt(doubt, url)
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


def content_type_of(response: Response) -> str:
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    return "application/xhtml+xml" if is_xhtml else "text/html"


def _is_garbled(text: str, body: bytes) -> bool:
    # A page about Unicode may hold the replacement character on purpose.
    return "\ufffd" in text and text.count("\ufffd") > body.count("\ufffd".encode())
