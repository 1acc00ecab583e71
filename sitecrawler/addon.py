"""Defines the Scrapy add-ons that install the project's components for each kind of run.

A spider enables its add-on with `enable_addon`. Naming the add-ons or the components in `settings.py` would not do:
`-s ADDONS=...` or `-s ITEM_PIPELINES=...` would then replace them instead of adding to them, and `scrapy shell` would
no longer be a stock Scrapy.
"""

import math
from typing import Any, ClassVar, Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.python import global_object_name

from sitecrawler import compat
from sitecrawler.config.environment import find_chromium
from sitecrawler.extract.hosts import split_host
from sitecrawler.items import PAGE_FIELDS
from sitecrawler.replaced_settings import LEASING_SCHEDULER, REFERRER_POLICY, refuse_replaced_settings

_DOWNLOADING: dict[str, object] = {
    "RETRY_GIVE_UP_LOG_LEVEL": "INFO",  # The summary and `export failures` already report these.
    # With HTTPCACHE_ENABLED, a cached error would be the response to every retry, and a cached 304 could reach a data
    # folder that does not have the page.
    "HTTPCACHE_IGNORE_HTTP_CODES": [304, 401, 403, 407, 408, 429, *range(500, 600)],
    "REFERRER_POLICY": REFERRER_POLICY,  # This applies to the redirects that Scrapy follows itself.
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
        # These two see a response after decompression and before a retry. The ban check comes first, because a block
        # page may have status 503.
        "sitecrawler.middlewares.backoff.BackoffMiddleware": 560,
        "sitecrawler.middlewares.bans.BanMiddleware": 570,
        # This runs after `http_proxy` is applied, and before the host's robots.txt is requested.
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
_STORING: dict[str, object] = {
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
_FOLLOWING_LINKS: dict[str, object] = {
    "SCHEDULER": LEASING_SCHEDULER,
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
_COLLECTING_LISTS: dict[str, object] = {
    "CONCURRENT_REQUESTS": 100,  # The requests of lists are spread over many hosts.
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.robots.CachedRobotsMiddleware": 770},
    "ITEM_PIPELINES": {"sitecrawler.pipelines.webhook.WebhookPipeline": 920},
}
# The low order makes it the last middleware to see a response.
_RENDERING: dict[str, object] = {
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.rendering.middleware.RenderMiddleware": 50}
}
_DRY_RUN: dict[str, object] = {"DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.robots.RobotsMiddleware": 770}}


class Addon:
    """Base class of the add-ons, which apply groups of settings without overriding what the user has set.

    They add their components before the user's add-ons run, which may then reorder or disable them. `FinalAddon`
    applies the other settings.
    """

    setting_groups: ClassVar[tuple[dict[str, object], ...]]

    def update_settings(self, settings: BaseSettings) -> None:
        self.add_components(settings)
        compat.set_cookie_domain_splitter(split_host)
        if not settings.getbool("REMOTE_CONTROL_ENABLED"):
            # This extension would import all of aiohttp.
            compat.remove_stock_extension(settings, "scrapy.extensions.remote_control.RemoteControl")

    def add_components(self, settings: BaseSettings) -> None:
        """Add each component that its setting does not name yet, either by its path or by its class."""
        for group in self.setting_groups:
            for name, value in group.items():
                if isinstance(value, dict):
                    classes = {global_object_name(key) for key in settings[name] if isinstance(key, type)}
                    for component, order in value.items():
                        if component not in classes:
                            settings[name].setdefault(component, order)

    def set_defaults(self, settings: BaseSettings) -> None:
        """Set each single-valued setting that still has Scrapy's default."""
        for group in self.setting_groups:
            for name, value in group.items():
                if not isinstance(value, dict) and not settings.getpriority(name):
                    settings.set(name, value, "spider")


class FinalAddon:
    """Runs after the user's add-ons, to check their settings and to restore the components that they have removed.

    An add-on that sets ITEM_PIPELINES replaces the whole dict, which would leave a run that stores nothing.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        for addon in self._crawler.addons.addons:
            if isinstance(addon, Addon):
                addon.add_components(settings)
                _check_settings(settings, type(addon), may_have_media_pipeline=has_user_pipelines(settings))
                addon.set_defaults(settings)


class CrawlAddon(Addon):
    """Installs the components that crawl a site and store its pages."""

    setting_groups = (_DOWNLOADING, _STORING, _FOLLOWING_LINKS)


class ListAddon(Addon):
    """Installs the components that collect lists, store their pages and call the webhook."""

    setting_groups = (_DOWNLOADING, _STORING, _COLLECTING_LISTS)


class DryRunAddon(Addon):
    """Installs the components that download pages without storing anything, for `preview` and `infer`."""

    setting_groups = (_DOWNLOADING, _DRY_RUN)


class RenderAddon(Addon):
    """Installs the middleware that runs pages' scripts in Chromium."""

    setting_groups = (_RENDERING,)


def enable_addon(settings: BaseSettings, addon: type[Addon], *, render: bool = False) -> None:
    """Add `addon` to the ADDONS setting, ahead of the user's own add-ons.

    Raise ConfigError for a setting that the run would ignore. With `render`, also add RenderAddon, and raise
    ConfigError at once if Chromium or Playwright is missing.
    """
    # FinalAddon checks again, but by then the spider has opened the store and recorded the start of a run.
    _check_settings(settings, addon, may_have_media_pipeline=has_user_pipelines(settings) or bool(settings["ADDONS"]))
    settings["ADDONS"].setdefault(FinalAddon, math.inf)
    settings["ADDONS"].setdefault(addon, -2)
    if render:
        find_chromium()
        settings["ADDONS"].setdefault(RenderAddon, -1)


def _check_settings(settings: BaseSettings, addon: type[Addon], *, may_have_media_pipeline: bool) -> None:
    """Raise ConfigError for the settings of replaced components, if `addon` is that of a crawl or of lists."""
    if issubclass(addon, CrawlAddon | ListAddon):
        is_crawl = issubclass(addon, CrawlAddon)
        refuse_replaced_settings(settings, is_crawl=is_crawl, may_have_media_pipeline=may_have_media_pipeline)


def has_user_pipelines(settings: BaseSettings) -> bool:
    """Return True if ITEM_PIPELINES names any pipeline from outside this project, even a disabled one."""
    return any(not str(name).startswith("sitecrawler.") for name in settings["ITEM_PIPELINES"])


def pop_scrapyd_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove and return the spider arguments that Scrapyd adds, such as `_job`, which begin with an underscore."""
    return {name: arguments.pop(name) for name in list(arguments) if name.startswith("_")}
