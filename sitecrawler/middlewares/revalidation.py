"""Sends conditional requests for stored pages, so that a page is downloaded again only if it has changed."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response

from sitecrawler.addon import has_user_callbacks, has_user_pipelines
from sitecrawler.component import CrawlComponent
from sitecrawler.crawl import versions
from sitecrawler.extensions.interrupt import stop_on_storage_error
from sitecrawler.extensions.sitemaps import SitemapSeeder
from sitecrawler.extract.page import parse_robots_directives
from sitecrawler.extract.responses.validators import build_conditional_headers, get_reliable_date, get_reliable_etag
from sitecrawler.http import LEASE, NEEDS_FULL_RESPONSE, build_headers, get_header, get_lease, get_robots_headers
from sitecrawler.items import PageVersion, utc_timestamp


class RevalidationMiddleware(CrawlComponent):
    """Downloader middleware that makes a stored page's request conditional, and records a 200's ETag and date.

    If a sitemap's lastmod shows that the page is unchanged, the middleware answers 304 itself. It is off if pages are
    rendered, or if a user's pipeline, subclass or spider middleware reads them.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # A rendered page can change while its HTML does not, and a user's code expects every page freshly parsed.
        if self.job.config.render or has_user_pipelines(crawler.settings) or has_user_callbacks(crawler):
            raise NotConfigured
        self._sitemaps = crawler.get_extension(SitemapSeeder)
        self._config_hash = self.job.config.config_hash
        self._has_stored_versions = self.job.database.read(versions.has_any)

    async def process_request(self, request: Request) -> Response | None:
        if LEASE not in request.meta or (lease := get_lease(request)).task.is_image:
            return None
        task = lease.task
        lease.lastmod = await self._sitemaps.get_lastmod(task.url) if self._sitemaps and task.depth else None
        may_revalidate = self._has_stored_versions and NEEDS_FULL_RESPONSE not in request.meta
        lease.stored = self._find_stored_version(task.url) if may_revalidate else None
        if lease.stored:
            if versions.is_unchanged_by_lastmod(lease.stored.version, lease.lastmod):
                return Response(request.url, 304)
            headers = build_conditional_headers(lease.stored.version.etag, lease.stored.version.last_modified)
            request.headers.update({name: value.encode("latin-1") for name, value in headers.items()})
        return None

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if LEASE not in request.meta:
            return response
        lease = get_lease(request)
        if response.status == 304:
            if lease.stored and _needs_full_response(response, lease.stored):
                meta = request.meta | {NEEDS_FULL_RESPONSE: True}
                return request.replace(headers=build_headers(lease.task), meta=meta)
            return HtmlResponse(response.url, 304, encoding="utf-8")  # CrawlSpider follows links only from this class.
        if response.status == 200:
            last_modified, date = get_header(response, "Last-Modified"), get_header(response, "Date")
            etag = get_reliable_etag(get_header(response, "ETag"), last_modified, date)
            reliable_date = get_reliable_date(last_modified, date)
            lease.version = PageVersion(self._config_hash, etag, reliable_date, lease.lastmod, utc_timestamp())
        return response

    def _find_stored_version(self, url: str) -> versions.StoredVersion | None:
        """Return the page's stored validators and links, or None if it has none or was parsed with other options."""
        with stop_on_storage_error(self.job):
            stored = self.job.batch.stored_versions.get(url)
        return stored if stored and stored.version.config_hash == self._config_hash else None


def _needs_full_response(response: Response, stored: versions.StoredVersion) -> bool:
    """Return True if a 304 cannot be trusted, so the page must be requested again without conditions.

    That is when its Last-Modified is older than the stored one, or its X-Robots-Tag says noindex or none, or says
    nofollow although links are stored.
    """
    if versions.is_rolled_back(stored.version, get_header(response, "Last-Modified")):
        return True
    directives = parse_robots_directives(get_robots_headers(response))
    return bool(directives & {"noindex", "none"} or ("nofollow" in directives and stored.links.hrefs))
