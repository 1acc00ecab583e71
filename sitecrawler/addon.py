"""Defines the Scrapy add-ons that install the project's components for each kind of run.

`settings.py` names ProjectAddon, which serves every spider. Each of our spiders also enables an add-on of its own with
`enable_addon`. Listing those components in `settings.py` would not do: `-s DOWNLOADER_MIDDLEWARES=...` would then
replace them instead of adding to them, and a user's own spider would no longer run on a stock Scrapy.
"""

from typing import ClassVar, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.python import global_object_name

from sitecrawler import compat
from sitecrawler import settings as default_settings
from sitecrawler.config.chromium import find_chromium
from sitecrawler.extract.hosts import split_host
from sitecrawler.feed_settings import check_feeds
from sitecrawler.replaced_settings import (
    LEASING_SCHEDULER,
    REFERRER_POLICY,
    refuse_replaced_settings,
    refuse_user_spider_settings,
    uses_leasing_scheduler,
)

_DOWNLOADING: dict[str, object] = {
    "RETRY_GIVE_UP_LOG_LEVEL": "INFO",  # The summary and `export failures` already report these.
    # With HTTPCACHE_ENABLED, a cached error would be the response to every retry, and a cached 304 could reach a data
    # folder that does not have the page.
    "HTTPCACHE_IGNORE_HTTP_CODES": [304, 401, 403, 407, 408, 429, *range(500, 600)],
    "REFERRER_POLICY": REFERRER_POLICY,  # This applies to the redirects that Scrapy follows itself.
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "DOWNLOAD_HANDLERS": {
        "http": "sitecrawler.handlers.http.HttpHandler",
        "https": "sitecrawler.handlers.http.HttpHandler",
    },
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
        "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": None,
        "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": None,
        "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": None,
        "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": None,
        "sitecrawler.middlewares.user_requests.UserRequestMiddleware": 10,
        "sitecrawler.middlewares.credentials.CredentialsMiddleware": 410,
        "sitecrawler.middlewares.compression.CompressionMiddleware": 590,
        "sitecrawler.middlewares.cookies.CookiesMiddleware": 700,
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
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "EXTENSIONS": {
        "sitecrawler.extensions.interrupt.InterruptHandler": 0,
        "sitecrawler.extensions.access.SiteAccess": 0,
    },
}
_PIPELINES: dict[str, object] = {"ITEM_PIPELINES": default_settings.ITEM_PIPELINES}
_RESUMING: dict[str, object] = {
    "EXTENSIONS": {
        "scrapy.extensions.feedexport.FeedExporter": None,
        # The job must have finished before the exporter decides whether to keep its journal.
        "sitecrawler.extensions.closing.ClosingSummary": -1,
        "sitecrawler.extensions.feeds.ResumingFeedExporter": 0,
        "sitecrawler.extensions.feed_errors.FeedErrors": 0,
    },
}
_STORING: dict[str, object] = {
    "CONCURRENT_ITEMS": 1,
    "FEED_EXPORT_ENCODING": "utf-8",
    "FEED_EXPORTERS": {"csv": "sitecrawler.exporters.SpreadsheetExporter"},
    "EXTENSIONS": {"sitecrawler.extensions.progress.ProgressDisplay": 0},
}
_LEASING: dict[str, object] = {"SPIDER_MIDDLEWARES": {"sitecrawler.middlewares.leases.LeaseMiddleware": 0}}
# These protect the downloads of the image pipeline in a user's own spider.
_GUARDING_IMAGES: dict[str, object] = {
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.private_hosts.PrivateHostsMiddleware": 760},
    "EXTENSIONS": {"sitecrawler.extensions.interrupt.InterruptHandler": 0},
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
        "sitecrawler.middlewares.logins.middleware.LoginPageMiddleware": 40,
        "sitecrawler.middlewares.logins.middleware.LoginMiddleware": 995,
    },
    "SPIDER_MIDDLEWARES": {
        "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None,
        "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
    },
    "EXTENSIONS": {"sitecrawler.extensions.sitemaps.SitemapSeeder": 0},
}
_COLLECTING_LISTS: dict[str, object] = {
    "CONCURRENT_REQUESTS": 100,  # The requests of lists are spread over many hosts.
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.robots.CachedRobotsMiddleware": 770},
}
# The low order has it see a response after the middlewares that may reject it.
_RENDERING: dict[str, object] = {
    "DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.rendering.middleware.RenderMiddleware": 50}
}
_DRY_RUN: dict[str, object] = {"DOWNLOADER_MIDDLEWARES": {"sitecrawler.middlewares.robots.RobotsMiddleware": 770}}


class Addon:
    """Base class of the add-ons, which apply groups of settings without overriding what the user has set.

    They add their components before the user's add-ons run, which may then reorder or disable them. `ProjectAddon`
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


class ProjectAddon:
    """Runs after the user's add-ons, to check their settings and to restore the components that they have removed.

    Setting ITEM_PIPELINES, in an add-on or anywhere else, replaces the whole dict, which would leave a run that stores
    nothing.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        """Give our pipelines the priority of a default, or Scrapy would ignore an add-on that sets ITEM_PIPELINES."""
        if settings.getdict("ITEM_PIPELINES") == default_settings.ITEM_PIPELINES:
            del settings["ITEM_PIPELINES"]
            settings.set("ITEM_PIPELINES", BaseSettings(default_settings.ITEM_PIPELINES, "default"), "default")

    def update_settings(self, settings: BaseSettings) -> None:
        addons = [addon for addon in self._crawler.addons.addons if isinstance(addon, Addon)]
        is_user_spider = not addons and self._crawler.spider is not None and not compat.is_inspected(self._crawler)
        if is_user_spider:
            addons = [LeasedSpiderAddon() if uses_leasing_scheduler(settings) else UserSpiderAddon()]
        for addon in addons:
            addon.add_components(settings)
            _check_settings(settings, addon, self._crawler.spider)
            addon.set_defaults(settings)
        if not any(isinstance(addon, CrawlAddon | LeasedSpiderAddon) for addon in addons):
            _use_stock_scheduler(settings)


class UserSpiderAddon(Addon):
    """Installs the pipelines for a user's own spider."""

    setting_groups = (_PIPELINES, _GUARDING_IMAGES)


class LeasedSpiderAddon(Addon):
    """Installs the pipelines, and what our scheduler needs, for a user's own spider that has chosen that scheduler."""

    setting_groups = (_PIPELINES, _GUARDING_IMAGES, _RESUMING, _LEASING)


class CrawlAddon(Addon):
    """Installs the components that crawl a site and store its pages."""

    setting_groups = (_DOWNLOADING, _PIPELINES, _RESUMING, _STORING, _LEASING, _FOLLOWING_LINKS)


class ListAddon(Addon):
    """Installs the components that collect lists and store their pages."""

    setting_groups = (_DOWNLOADING, _PIPELINES, _RESUMING, _STORING, _COLLECTING_LISTS)


class DryRunAddon(Addon):
    """Installs the components that download pages without storing anything, for `preview` and `infer`."""

    setting_groups = (_DOWNLOADING, _DRY_RUN)


class InspectionAddon(Addon):
    """Installs nothing, since a command such as `scrapy parse` only calls a spider's callbacks, on a stock Scrapy."""

    setting_groups = ()


class RenderAddon(Addon):
    """Installs the middleware that runs pages' scripts in Chromium."""

    setting_groups = (_RENDERING,)


def enable_addon(settings: BaseSettings, addon: type[Addon], *, render: bool = False) -> None:
    """Add `addon` to the ADDONS setting, ahead of the user's own add-ons.

    With `render`, also add RenderAddon, and raise ConfigError at once if Chromium or Playwright is missing.
    """
    if settings.frozen:  # This is `scrapy shell`.
        return
    enable_project_addon(settings)
    settings["ADDONS"].setdefault(addon, -2)
    if render:
        find_chromium()
        settings["ADDONS"].setdefault(RenderAddon, -1)


def enable_project_addon(settings: BaseSettings) -> None:
    """Add ProjectAddon to the ADDONS setting again, if the user has replaced that."""
    if ProjectAddon not in settings["ADDONS"]:
        for name, order in default_settings.ADDONS.items():
            settings["ADDONS"].setdefault(name, order)


def has_user_pipelines(settings: BaseSettings) -> bool:
    """Return True if ITEM_PIPELINES enables any pipeline from outside this project."""
    return _has_user_components(settings["ITEM_PIPELINES"])


def has_user_callbacks(crawler: Crawler) -> bool:
    """Return True if a user's spider, subclass or spider middleware may read responses and yield items or requests."""
    is_ours = crawler.spidercls.__module__ in ("sitecrawler.spiders.generic", "sitecrawler.spiders.listcfg")
    return not is_ours or _has_user_components(crawler.settings["SPIDER_MIDDLEWARES"])


def has_user_code(crawler: Crawler) -> bool:
    """Return True if the run has any spider, component or add-on from outside this project."""
    names = ("ADDONS", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS", "ITEM_PIPELINES")
    return has_user_callbacks(crawler) or any(_has_user_components(crawler.settings[name]) for name in names)


def _has_user_components(components: BaseSettings) -> bool:
    names = (
        key if isinstance(key, str) else global_object_name(key)
        for key, order in components.items()
        if order is not None
    )
    return any(not name.startswith("sitecrawler.") for name in names)


def _check_settings(settings: BaseSettings, addon: Addon, spider: Spider | None) -> None:
    """Raise ConfigError for a setting that the components of `addon` would ignore, or a feed that they would spoil."""
    may_have_media_pipeline = has_user_pipelines(settings)
    if isinstance(addon, CrawlAddon | ListAddon):
        is_crawl = isinstance(addon, CrawlAddon)
        refuse_replaced_settings(settings, is_crawl=is_crawl, may_have_media_pipeline=may_have_media_pipeline)
    elif isinstance(addon, UserSpiderAddon | LeasedSpiderAddon):
        refuse_user_spider_settings(settings, may_have_media_pipeline=may_have_media_pipeline)
    if _RESUMING in addon.setting_groups:
        check_feeds(settings, spider)


def _use_stock_scheduler(settings: BaseSettings) -> None:
    """Undo a project-wide choice of our scheduler, for a run that has no use for its queue, such as one of lists."""
    if uses_leasing_scheduler(settings):
        settings.set("SCHEDULER", "scrapy.core.scheduler.Scheduler", "cmdline")
