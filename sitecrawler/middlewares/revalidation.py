"""Asks for a stored page only if it has changed."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from sitecrawler.addon import has_user_pipelines
from sitecrawler.component import CrawlComponent
from sitecrawler.crawl import versions
from sitecrawler.crawl.versions import conditions, get_reliable_etag, is_another_version, is_vouched_for, trusted_date
from sitecrawler.extensions.interrupt import stop_on_storage_error
from sitecrawler.extract.page import parse_robots_directives
from sitecrawler.http import LEASE, NEEDS_FULL_RESPONSE, build_headers, get_header, get_lease, get_robots_headers
from sitecrawler.items import PageVersion, utc_timestamp
from sitecrawler.middlewares.sitemaps import SitemapSeeder


class RevalidationMiddleware(CrawlComponent):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # A script's shell stays the same whatever it shows, and a user's pipeline is owed every page as it is read.
        if self.job.config.render or has_user_pipelines(crawler.settings):
            raise NotConfigured
        self._sitemaps = crawler.get_extension(SitemapSeeder)
        self._recipe = self.job.config.config_hash
        self._may_be_known = self.job.database.read(versions.are_there_any)

    async def process_request(self, request: Request) -> Response | None:
        if LEASE not in request.meta or (lease := get_lease(request)).task.is_image:
            return None
        task = lease.task
        lease.lastmod = await self._sitemaps.lastmod_of(task.url) if self._sitemaps and task.depth else None
        lease.stored = known = (
            self._find(task.url) if self._may_be_known and NEEDS_FULL_RESPONSE not in request.meta else None
        )
        if known and is_vouched_for(known.version, lease.lastmod):
            return Response(request.url, 304)
        if known:
            request.headers.update({name: text.encode("latin-1") for name, text in conditions(known.version).items()})
        return None

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if LEASE in request.meta and response.status == 304:
            if (known := get_lease(request).stored) and _must_be_read_again(response, known):
                return request.replace(
                    headers=build_headers(get_lease(request).task), meta=request.meta | {NEEDS_FULL_RESPONSE: True}
                )
            return HtmlResponse(response.url, 304, encoding="utf-8")  # a CrawlSpider follows the links of no other
        if LEASE in request.meta and response.status == 200:
            lease, dates = get_lease(request), (get_header(response, "Last-Modified"), get_header(response, "Date"))
            etag = get_reliable_etag(get_header(response, "ETag"), *dates)
            lease.version = PageVersion(self._recipe, etag, trusted_date(*dates), lease.lastmod, utc_timestamp())
        return response

    def _find(self, url: str) -> versions.StoredVersion | None:
        with stop_on_storage_error(self.job):
            known = self.job.database.read(versions.find, self.job.crawl_id, url)
        return known if known and known.version.recipe == self._recipe else None


def _must_be_read_again(response: Response, known: versions.StoredVersion) -> bool:
    """Return whether a 304 is for an older file than the stored one, or has robots rules that the stored one lacked."""
    if is_another_version(known.version, get_header(response, "Last-Modified")):
        return True
    directives = parse_robots_directives(get_robots_headers(response))
    return bool(directives & {"noindex", "none"} or ("nofollow" in directives and known.links.hrefs))
