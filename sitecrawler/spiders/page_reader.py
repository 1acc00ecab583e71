"""Turns a crawl's response into its page, unless the response is a cookie check or may be an error page."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response, TextResponse
from scrapy.settings import BaseSettings

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.fingerprints import PageParts
from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.suspects import FetchedPage, SuspectKind
from sitecrawler.crawl.task import Lease, TaskOutcome
from sitecrawler.exceptions import PageError, RedirectLoopError
from sitecrawler.extensions.interrupt import get_interrupt_handler
from sitecrawler.extensions.sandboxes import create_page_sandbox
from sitecrawler.extract.facts.page_facts import add_facts
from sitecrawler.extract.links.images import ALL_IMAGES
from sitecrawler.extract.page import HtmlSource, ParsedPage, parse_page
from sitecrawler.extract.responses.soft_errors import SoftError, detect_soft_error
from sitecrawler.extract.selection.selected_fields import RuleResults, apply_rules
from sitecrawler.extract.urls import get_site
from sitecrawler.items import Failure, Outlinks, Page
from sitecrawler.middlewares.replay import ReplayMiddleware
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.spiders.response_parser import (
    ResponseParser,
    build_rule_source,
    get_html_content_type,
    is_garbled_response,
)


class PageReader:
    """Reads the pages of one run of a crawl, and records on each lease what its response has turned out to be."""

    def __init__(self, crawler: Crawler, job: CrawlJob) -> None:
        self._crawler = crawler
        self._job = job
        self._parser = ResponseParser(crawler, job)
        self._reloaded_urls: set[str] = set()

    async def read(self, response: Response, lease: Lease) -> Page | None:
        """Parse a page or a document, check that it is no error page, record its links, and return its item.

        Returns None if it is a cookie check, a possible error page, noindex or already fetched, or if the queue has
        taken its URL back from this worker.
        """
        task = lease.task
        async with get_interrupt_handler(self._crawler).interruptible():
            parsed = await self._parser.parse(response, lease)
            results, loss_reason = RuleResults(), parsed.loss_reason
            try:
                if self._job.config.rules:
                    results = await self._parser.read_fields(response, task.url, parsed)
            except PageError as error:
                loss_reason = f"its fields could not be read: {error}"
                lease.version = None  # After a 304, the next crawl would not try again.
        if self._reload_after_cookie_check(response, lease, parsed):
            return None
        is_repeated = self._job.frontier.is_repeated(task)
        hrefs = parsed.links.hrefs
        if logout_urls := self._job.logout_urls:  # A run that resumes this one would not know them in the queue.
            hrefs = tuple(url for url in hrefs if url not in logout_urls)
        links = Outlinks(hrefs, tuple(url for url in parsed.links.redirects if url != task.url))
        images = parsed.images.urls if parsed.images else ()
        content = PageParts(parsed.title, parsed.text, parsed.other_text, links.hrefs, images, parsed.references)
        self._job.traps.add_content(task.url, content)
        if lease.is_lost or not self._check_with_guard(response, lease, parsed, links):
            return None
        if isinstance(response, HtmlResponse):
            self._job.selectors.add_page(parsed)
        self._job.selectors.add_rule_results(results.found)
        lease.record_page(links, images)
        if is_repeated:
            return None
        if parsed.noindex:
            self._job.stats.skipped[SkipReason.NOINDEX] += 1
            return None
        if loss_reason:  # A page that was read in part is stored, and also listed as a failure.
            failure = Failure(task.url, loss_reason, None, task.referrer, is_transient=False)
            self._job.stats.add_failure(failure)
            lease.record(TaskOutcome.PAGE, links, failure)
        page = _build_page(response, task.url, parsed, task.depth)
        page.fetched_at, page.fields = lease.leased_at, results.fields
        if misfits := add_facts(page, results.types):
            self._job.batch.add_misfits(task.url, misfits)
        self._job.images.revalidate_if_changed(page, lease)
        return page

    async def detect_new_soft_error(self, response: Response) -> SoftError | None:
        """Return the kind of error that a probe's response reads like, unless its stored page does too."""
        if response.status != 200 or not isinstance(response, HtmlResponse):
            return None
        stored = self._job.stored_pages.get(response.url)
        if not stored or detect_soft_error(stored.text):
            return None
        try:
            return detect_soft_error(await self._parser.read_text(response))
        except PageError:
            return None

    async def close(self) -> None:
        await self._parser.close()
        await self._job.gallery.stop_decoding()

    def _reload_after_cookie_check(self, response: Response, lease: Lease, parsed: ParsedPage) -> bool:
        """Return True, and requeue the target once, if a nearly empty page sets a cookie and refreshes back.

        Back means to itself or to a URL that redirected to it. Raises RedirectLoopError if a page with no other content
        refreshes back without a cookie, or again.
        """
        task = lease.task
        target = next((url for url in parsed.links.redirects if url in (task.url, *task.via)), None)
        if not (parsed.is_stub and target):
            return False
        if "Set-Cookie" in response.headers and target not in self._reloaded_urls:
            self._reloaded_urls.add(target)
            lease.record(TaskOutcome.REDIRECT, Outlinks(redirects=(target,)))
            lease.requeue(target)
            return True
        if parsed.links.is_redirect_only and not parsed.text:
            raise RedirectLoopError("redirect loop: refreshes lead back to where they began")
        return False

    def _check_with_guard(self, response: Response, lease: Lease, parsed: ParsedPage, links: Outlinks) -> bool:
        """Return True if the page may be stored, or False if it may be an error, login or block page.

        On False its outcome is already recorded. A response that the crawl's closing review may yet accept is cached.
        """
        task = lease.task
        html = response.text if isinstance(response, HtmlResponse) else ""
        page = FetchedPage(task.url, parsed, html, task.depth == 0, is_garbled_response(response, parsed))
        if self._job.guard.check(lease, page, links):
            return True
        if suspect := lease.results[task.url].suspect:
            if suspect.kind is SuspectKind.NOINDEX:
                self._job.stats.skipped[SkipReason.NOINDEX] += 1
            elif not suspect.is_conclusive and (replay := self._crawler.get_downloader_middleware(ReplayMiddleware)):
                replay.cache_response(task.url, response)
        return False


async def read_plain_response(
    response: Response, settings: BaseSettings, config: SiteConfig | None = None
) -> tuple[Page, Sequence[str]]:
    """Return the page and the links of a response that is not in a crawl's queue of pages, as in `scrapy parse`.

    It is not compared with a stored page. Raises PageError if it is not text.
    """
    if not isinstance(response, TextResponse):
        raise PageError("not an HTML page")
    source = HtmlSource(response.url, response.text, response.encoding, images_selector=ALL_IMAGES)
    if config:
        source = replace(
            source, content_selector=config.content, links_selector=config.links, images_selector=config.images
        )
    sandbox = create_page_sandbox(settings)
    try:
        parsed, results = await sandbox.run(parse_page, source), RuleResults()
        if config and config.rules:
            rule_source = build_rule_source(response, response.url, parsed)
            results = await sandbox.run(partial(apply_rules, config.rules, parsed.title), rule_source)
    finally:
        await sandbox.close()
    depth = response.meta.get("depth", 0) if response.request else 0
    page = _build_page(response, response.url, parsed, depth)
    page.fields = results.fields
    add_facts(page, results.types)
    return page, parsed.links.hrefs


def _build_page(response: Response, url: str, parsed: ParsedPage, depth: int) -> Page:
    page = Page(
        url=url,
        site=get_site(url),
        title=parsed.title,
        text=parsed.text,
        other_text=parsed.other_text,
        markup=parsed.markup,
        depth=depth,
        published=parsed.published,
        content_type=parsed.content_type or get_html_content_type(response),
        canonical=parsed.canonical,
        references=parsed.references,
    )
    page.add_images(parsed.images)
    return page
