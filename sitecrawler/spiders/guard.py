"""Takes the generic spider's responses to the crawl's guard, and makes the requests that the guard asks for."""

import asyncio

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitecrawler.crawl.scope import SkipReason
from sitecrawler.crawl.suspects import FetchedPage, SuspectKind
from sitecrawler.crawl.task import CrawlTask, Lease
from sitecrawler.crawl.versions import without_dates
from sitecrawler.exceptions import HostBlockedError
from sitecrawler.extensions.access import get_site_access
from sitecrawler.extract import text as text_module
from sitecrawler.extract.page import ParsedPage
from sitecrawler.extract.soft_errors import SoftError
from sitecrawler.http import PROXY, RequestInterrupted, has_decoding_errors, has_wrong_encoding, retry_while_postponed
from sitecrawler.items import Outlinks
from sitecrawler.middlewares.replay import ReplayMiddleware
from sitecrawler.runs.crawl_job import CrawlJob


class ResponseGuard:
    def __init__(self, crawler: Crawler, job: CrawlJob) -> None:
        self._crawler = crawler
        self._job = job
        job.guard.probe = lambda url: asyncio.ensure_future(self._is_site_still_up(url))

    def passes(self, response: Response, lease: Lease, reading: ParsedPage, links: Outlinks) -> bool:
        """Return whether the response may go on to the pipelines. If not, record on its lease what became of it."""
        task, guard = lease.task, self._job.guard
        reply = _reply_of(response, task, reading)
        old = guard.stored_page(task.url)
        suspect = guard.inspect(task, reply, old)
        is_only_on_a_list = old is not None and old.list and old.references is None
        if suspect and is_only_on_a_list and (reply.is_blank or suspect.soft_error is SoftError.LOGIN):
            # No crawl has ever had this page. Its list may log in or run scripts, which this crawl does not.
            lease.version = None
            lease.record_page(links)
            return False
        if suspect and not guard.is_cleared(suspect):
            lease.record_suspect(suspect, links)
            if suspect.kind is SuspectKind.NOINDEX:
                self._job.stats.skipped[SkipReason.NOINDEX] += 1
            elif not suspect.is_conclusive and (replay := self._crawler.get_downloader_middleware(ReplayMiddleware)):
                replay.keep(task.url, response)
            return False
        # What passes may still be a maintenance page that nothing gave away.
        is_doubted = suspect and (suspect.has_new_title or suspect.soft_error)
        was_doubted = lease.stored and lease.stored.version.last_modified == "" and old and old.text == reading.text
        if lease.version and (is_doubted or was_doubted or (reply.is_start and not reply.links_to_its_site)):
            lease.version = without_dates(lease.version)
        return True

    async def _is_site_still_up(self, url: str) -> bool:
        """Ask again for the page nearest to `url` that the site has given, and return whether it still gives it."""
        witnesses = get_site_access(self._crawler).prober
        if not (good := witnesses.find_nearest_target(Request(url))):
            return True
        try:
            answer = await retry_while_postponed(lambda: witnesses.probe(good, good.meta.get(PROXY)))
        except (RequestInterrupted, HostBlockedError):
            return False
        return answer is not None and answer.status in (200, 304)


def _reply_of(response: Response, task: CrawlTask, reading: ParsedPage) -> FetchedPage:
    text = reading.title + reading.text
    if not isinstance(response, HtmlResponse):
        return FetchedPage(task.url, reading, "", task.depth == 0, text_module.has_many_replacements(text))
    # A page may hold replacement characters or nonsense of its own, and no other encoding would mend those.
    is_lost = text_module.has_many_replacements(text) and has_decoding_errors(response)
    is_nonsense = not response.encoding.startswith(("utf", "gb")) and text_module.is_mojibake(text)
    is_illegible = is_lost or is_nonsense or (not text.isascii() and has_wrong_encoding(response))
    return FetchedPage(task.url, reading, response.text, task.depth == 0, is_illegible)
