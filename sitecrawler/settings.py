"""Defaults and wiring. docs/reference/commands.md says what each setting does for a crawl."""

import os

from sitecrawler import __version__
from sitecrawler.items import PAGE_FIELDS

SITECRAWLER_DATA = os.environ.get("SITECRAWLER_DATA") or "data"

BOT_NAME = "sitecrawler"
SPIDER_MODULES = ["sitecrawler.spiders"]
COMMANDS_MODULE = "sitecrawler.commands.overrides"

USER_AGENT = f"sitecrawler/{__version__}"
# Without Scrapy's "Accept-Language: en", a site answers in its own language.
DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
ROBOTSTXT_OBEY = True
DOWNLOAD_DELAY_JITTER = 0

DOWNLOAD_MAXSIZE = 10 * 1024 * 1024
DOWNLOAD_WARNSIZE = 0
DOWNLOAD_TIMEOUT = 30
DOWNLOAD_VERIFY_CERTIFICATES = True

# A name keeps the address at which it was found to be public.
DNSCACHE_SIZE = 1_000_000

# Both listen on a port.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

# The spiders of this project add groups of what follows to the settings above. Standing apart, they leave
# `scrapy shell` a stock Scrapy, and `-s ITEM_PIPELINES=...` adds to the store instead of replacing it.
_fetching: dict[str, object] = {
    "RETRY_GIVE_UP_LOG_LEVEL": "INFO",  # it is in the summary and in `export failures`
    # With HTTPCACHE_ENABLED, a refusal would answer each retry, and a 304 a folder that lacks the page.
    "HTTPCACHE_IGNORE_HTTP_CODES": [304, 401, 403, 407, 408, 429, *range(500, 600)],
    "REFERRER_POLICY": "origin-when-cross-origin",  # for the redirects that Scrapy follows itself
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "DOWNLOAD_HANDLERS": {
        "http": "sitecrawler.handlers.HttpHandler",
        "https": "sitecrawler.handlers.HttpHandler",
    },
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
        "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": None,
        "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": None,
        "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": None,
        "sitecrawler.middlewares.credentials.CredentialsMiddleware": 410,
        "sitecrawler.middlewares.compression.CompressionMiddleware": 590,
        "sitecrawler.middlewares.proxies.EnvironmentProxyMiddleware": 750,
        # They see a response once it is decompressed, and before it is retried. A block page may have status 503.
        "sitecrawler.middlewares.backoff.BackoffMiddleware": 560,
        "sitecrawler.middlewares.bans.BanMiddleware": 570,
        # After Scrapy has applied `http_proxy`, and before a host is asked for its robots.txt.
        "sitecrawler.middlewares.private_hosts.PrivateHostsMiddleware": 760,
        "sitecrawler.middlewares.throttle.ThrottleMiddleware": 950,
        "sitecrawler.middlewares.proxies.ProxyPoolMiddleware": 990,
    },
    "SPIDER_MIDDLEWARES": {
        "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
        "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None,
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "EXTENSIONS": {
        "sitecrawler.extensions.interrupt.InterruptHandler": 0,
        "sitecrawler.extensions.access.SiteAccess": 0,
    },
}
_storing: dict[str, object] = {
    "CONCURRENT_ITEMS": 1,
    "FEED_EXPORT_ENCODING": "utf-8",
    "FEED_EXPORT_FIELDS": PAGE_FIELDS,
    "FEED_EXPORTERS": {"csv": "sitecrawler.exporters.SpreadsheetExporter"},
    "ITEM_PIPELINES": {
        "sitecrawler.pipelines.store.StorePipeline": 900,
        "sitecrawler.pipelines.index.IndexPipeline": 910,
    },
    "EXTENSIONS": {
        "sitecrawler.extensions.feed_errors.FeedErrors": 0,
        "sitecrawler.extensions.progress.ProgressDisplay": 0,
        "sitecrawler.extensions.closing.ClosingSummary": 0,
    },
}
_following_links: dict[str, object] = {
    "SCHEDULER": "sitecrawler.scheduler.LeasingScheduler",
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": None,
        "sitecrawler.middlewares.robots.RobotsMiddleware": 770,
        "sitecrawler.middlewares.revalidation.RevalidationMiddleware": 780,
        "sitecrawler.middlewares.replay.ReplayMiddleware": 790,
        "sitecrawler.middlewares.content_types.ContentTypeMiddleware": 540,
        "sitecrawler.middlewares.redirects.CrawlRedirectMiddleware": 600,
        "sitecrawler.middlewares.sessions.SessionMiddleware": 650,
    },
    "SPIDER_MIDDLEWARES": {
        "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
        "sitecrawler.middlewares.leases.LeaseMiddleware": 0,
    },
    "EXTENSIONS": {"sitecrawler.middlewares.sitemaps.SitemapSeeder": 0},
}
_watching_lists: dict[str, object] = {
    "CONCURRENT_REQUESTS": 100,  # they are spread over many hosts
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.robots.CachedRobotsMiddleware": 770},
    "ITEM_PIPELINES": {"sitecrawler.pipelines.webhook.WebhookPipeline": 920},
}
# The last to see a response.
_rendering: dict[str, object] = {
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.rendering.middleware.RenderMiddleware": 50}
}
_keeping_nothing: dict[str, object] = {
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.robots.RobotsMiddleware": 770}
}

for_crawling = (_fetching, _storing, _following_links)
for_collecting = (_fetching, _storing, _watching_lists)
for_previewing = (_fetching, _keeping_nothing)
for_rendering = (_rendering,)
