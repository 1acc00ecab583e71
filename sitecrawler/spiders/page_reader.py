"""Takes a response to the sandboxed parser, and notes what is doubtful about the result."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace

from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings

from sitecrawler.crawl.task import CrawlTask
from sitecrawler.extensions.sandboxes import DocumentReader, create_page_sandbox
from sitecrawler.extract.file_types import is_scripted_page
from sitecrawler.extract.page import HtmlSource, ParsedPage, parse_page
from sitecrawler.extract.references import make_digest_reference
from sitecrawler.extract.session_ids import find_session_candidate, is_worth_probing, remove_parameter
from sitecrawler.extract.session_visits import parse_visit, proves_session_id
from sitecrawler.extract.urls import escape_url_header, get_site
from sitecrawler.http import (
    RENDER_RESULT,
    get_lease,
    get_robots_headers,
    has_decoding_errors,
    is_encoding_uncertain,
    response_to_file,
)
from sitecrawler.items import Outlinks
from sitecrawler.middlewares.replay import REPLAYED
from sitecrawler.middlewares.sessions import SESSION_PROBER, SessionProber
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.runs.report import PageWarning

# On its way to the parser a page exists in four copies, so large ones go one at a time.
_LARGE_BYTES = 500_000


class PageReader:
    def __init__(self, job: CrawlJob, settings: BaseSettings) -> None:
        self._job = job
        self._sandbox = create_page_sandbox(settings)
        self._large_page = asyncio.Lock()
        self._documents = DocumentReader(settings)

    async def read(self, response: Response, task: CrawlTask) -> ParsedPage:
        if not isinstance(response, HtmlResponse):
            return await self._read_document(response, task)
        async with self._large_page if len(response.body) > _LARGE_BYTES else nullcontext():
            reading = await self._sandbox.run(parse_page, self._source(response, task.url))
        reading = await self._without_session_id(reading, response, task.url)
        is_a_shell = not self._job.config.render and _is_a_shell(reading, response, task)
        if is_a_shell:  # with a 304, the next crawl would not suggest rendering
            get_lease(response.request).version = None
        if REPLAYED not in response.flags:  # its doubts were counted when it was first read
            self._add_doubts(reading, response, task, is_a_shell=is_a_shell)
        return reading

    async def close(self) -> None:
        await self._sandbox.close()
        await self._documents.close()

    def _add_doubts(self, reading: ParsedPage, response: HtmlResponse, task: CrawlTask, *, is_a_shell: bool) -> None:
        for doubt, applies in (
            (PageWarning.GARBLED, has_decoding_errors(response)),
            (PageWarning.UNCERTAIN_ENCODING, not self._job.config.encoding and is_encoding_uncertain(response)),
            (PageWarning.DEAD_END, task.depth == 0 and _is_dead_end(reading, task.url)),
            (PageWarning.SCRIPT_SHELL, is_a_shell),
            (PageWarning.CONTENT_NOT_FOUND, reading.content_missed),
            (PageWarning.LINKS_NOT_FOUND, reading.links_missed),
        ):
            if applies:
                self._job.stats.add_warning(doubt, task.url)
        if (rendering := response.meta.get(RENDER_RESULT)) and rendering.warning:
            self._job.stats.add_warning(PageWarning.PARTLY_RENDERED, f"{task.url}\nThere {rendering.warning}")

    async def _without_session_id(self, reading: ParsedPage, response: HtmlResponse, url: str) -> ParsedPage:
        """Remove a proven session id from the page's links, since it would make them new on every visit."""
        urls = [*reading.links.hrefs, *reading.links.redirects]
        if not (parameter := find_session_candidate(urls)):
            return reading
        prober: SessionProber = response.meta[SESSION_PROBER]

        async def probe() -> bool:
            if (second := await prober.fetch_as_new_visitor(url, response.encoding)) is None:
                return False
            ours = await self._sandbox.run(parse_visit, self._source(response, url))
            theirs = await self._sandbox.run(parse_visit, self._source(second, url))
            return proves_session_id(parameter, ours, theirs)

        if not await prober.ids.is_session_id(
            parameter, urls, probe if is_worth_probing(parameter, urls, url) else None
        ):
            return reading
        return _without(parameter, reading, url, has_cookie="Set-Cookie" in response.headers)

    async def _read_document(self, response: Response, task: CrawlTask) -> ParsedPage:
        """As a page with its headers, its text and no links."""
        contents = await self._documents.read(response_to_file(response, self._job.config.encoding))
        assert contents is not None
        is_first_reading = REPLAYED not in response.flags
        if contents.may_be_garbled and is_first_reading:
            self._job.stats.add_warning(PageWarning.UNCERTAIN_ENCODING, task.url)
        if contents.unread_pages and is_first_reading:
            self._job.stats.add_warning(PageWarning.UNREAD_PAGES, task.url)
        return replace(
            parse_page(HtmlSource(task.url, "", robots_headers=get_robots_headers(response))),
            title=contents.title,
            text=contents.text,
            published=contents.published,
            is_stub=False,
            content_type=contents.content_type,
            loss_reason=contents.loss_reason,
            references=(make_digest_reference(response.body),),  # two files with one text may hold different scans
        )

    def _source(self, response: HtmlResponse, url: str) -> HtmlSource:
        headers = response.headers
        return HtmlSource(
            url,
            rendering.html if (rendering := response.meta.get(RENDER_RESULT)) else response.text,
            response.encoding,
            is_xhtml=content_type_of(response) != "text/html",
            refresh_header=escape_url_header(headers.get("Refresh") or b""),
            link_header=escape_url_header(b",".join(headers.getlist("Link"))),
            robots_headers=get_robots_headers(response),
            content_selector=self._job.config.content,
            links_selector=self._job.config.links,
            images_selector=self._job.config.images,
        )


def content_type_of(response: Response) -> str:
    is_xhtml = b"xhtml" in (response.headers.get("Content-Type") or b"").lower()
    return "application/xhtml+xml" if is_xhtml else "text/html"


def _without(parameter: str, reading: ParsedPage, url: str, *, has_cookie: bool) -> ParsedPage:
    """Return `reading` with this `name=value` removed from the links of the page at `url`."""
    clicks = {each: remove_parameter(each, parameter) for each in reading.links.hrefs}
    forwards = {each: remove_parameter(each, parameter) for each in reading.links.redirects}
    if not has_cookie:  # then a refresh to the page itself gets nowhere without the id
        forwards = {each: each if target == url else target for each, target in forwards.items()}
    shows = reading.images
    return replace(
        reading,
        links=Outlinks(
            tuple(each for each in dict.fromkeys(clicks.values()) if each != url),
            tuple(dict.fromkeys(forwards.values())),
        ),
        images=shows and replace(shows, urls=tuple(dict.fromkeys(clicks.get(each, each) for each in shows.urls))),
        references=tuple(dict.fromkeys(remove_parameter(each, parameter) for each in reading.references)),
        canonical=reading.canonical and remove_parameter(reading.canonical, parameter),
    )


def _is_a_shell(reading: ParsedPage, response: HtmlResponse, task: CrawlTask) -> bool:
    is_blank = not (reading.text or reading.links.redirects or (reading.images and reading.images.urls))
    return (is_blank or (task.depth == 0 and _is_dead_end(reading, task.url))) and is_scripted_page(response.text)


def _is_dead_end(reading: ParsedPage, url: str) -> bool:
    return reading.is_stub and not reading.links.redirects and get_site(url) not in map(get_site, reading.links.hrefs)
