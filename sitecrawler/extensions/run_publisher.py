"""Publishes in the store what the console needs to know of a run: its live counts, and how to repeat it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.utils.asyncio import create_looping_call

from sitecrawler.component import Component
from sitecrawler.config.reader import find_config
from sitecrawler.config.site import SiteConfig
from sitecrawler.exceptions import SitecrawlerError
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.store import schedules
from sitecrawler.store.schema import sources
from sitecrawler.watch import IS_WATCH_ROUND

if TYPE_CHECKING:
    from sitecrawler.runs.collect_job import CollectJob

_INTERVAL_SECONDS = 1.5
# Only these settings are stored. Others may hold secrets, name code to run, or say where one run's output goes.
_REPEATED_SETTINGS = re.compile(
    "(AUTOTHROTTLE|CLOSESPIDER|CONCURRENT|IMAGES_MIN|RETRY_(ENABLED|TIMES|HTTP)|ROBOTSTXT_(OBEY|USER))[A-Z_]*"
    "|DOWNLOAD_(DELAY|DELAY_JITTER|MAXSIZE|TIMEOUT|TLS_M[A-Z_]*|VERIFY_CERTIFICATES)|USER_AGENT|COOKIES_ENABLED"
    "|SITECRAWLER_DUPLICATES"
)
_ONE_RUN_ARGUMENTS = ("restart", "accept_changes")


class RunPublisher(Component):
    """Stores the counts of each running source every few seconds, and once the options that its run was given.

    The command creates it, because only the command knows the spider's arguments as they were typed.
    """

    def __init__(self, crawler: Crawler, arguments: Mapping[str, Any]) -> None:
        super().__init__(crawler)
        self._arguments = dict(arguments)
        self._seen_ids: set[int] = set()
        self._timer = create_looping_call(self._publish)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def _open(self) -> None:
        self._timer.start(max(_INTERVAL_SECONDS, self.job.database.commit_seconds), now=False)
        self._publish()

    def _close(self) -> None:
        self._timer.stop()
        self._publish()

    def _publish(self) -> None:
        with suppress(SitecrawlerError):  # The job meets the same error, and reports it.
            progress, options = self._get_progress(), self._get_new_options()
            if progress or options:
                with self.job.database.writing() as connection:
                    for source_id, counts in progress.items():
                        schedules.save_progress(connection, source_id, counts)
                    for source_id, values in options.items():
                        schedules.save_options(connection, source_id, values)
                self._seen_ids |= options.keys()

    def _get_progress(self) -> dict[int, dict[str, int]]:
        job = self.job
        if isinstance(job, CrawlJob):
            requests = self.crawler.stats.get_value("response_received_count", 0)
            counts = {"requests": requests, "stored": job.batch.pages_added, "failed": job.stats.failed}
            return {job.source_id: counts | {"queued": job.count_queued()}}
        return {
            each.source.id: {"requests": each.requests, "stored": each.new, "failed": each.failed, "pages": each.pages}
            for each in cast("CollectJob", job).results
            if each.source and not each.is_done
        }

    def _get_new_options(self) -> dict[int, dict[str, Any]]:
        """Return the options to store for each source that has none from this run yet. A round of `watch` has none."""
        job, settings = self.job, self.crawler.settings
        if settings.getbool(IS_WATCH_ROUND):
            return {}
        if isinstance(job, CrawlJob):
            arguments = {job.source_id: self._get_crawl_arguments(job.config)}
        else:
            arguments = self._get_list_arguments(cast("CollectJob", job))
        if not (new_ids := arguments.keys() - self._seen_ids):
            return {}
        typed = (name for name in settings if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"])
        repeated = {str(name): str(settings[name]) for name in typed if _REPEATED_SETTINGS.fullmatch(str(name))}
        return {source_id: {"arguments": arguments[source_id], "settings": repeated} for source_id in new_ids}

    def _get_list_arguments(self, job: CollectJob) -> dict[int, dict[str, Any]]:
        """Return the arguments of each list. One whose config could not be inferred has its URL, unless secret."""
        shared = {"insecure": True} if job.catalog.insecure else {}
        arguments: dict[int, dict[str, Any]] = {each.source.id: shared for each in job.results if each.source}
        cookies = {"cookies": str(file.path.expanduser().resolve())} if (file := job.catalog.cookie_file) else {}
        for each in job.results:
            if each.source and any(map(job.catalog.has_cookies_for, each.config.credential_urls)):
                arguments[each.source.id] = shared | cookies
        for url, path in job.catalog.to_infer.items():
            if job.errors and not job.catalog.url_secrets[path] and not path.exists():
                with job.database.reading() as connection:
                    for source in schedules.find(connection, sources.c.config == str(path.resolve())):
                        arguments[source.id] = shared | cookies | {"start": url}
        return arguments

    def _get_crawl_arguments(self, config: SiteConfig) -> dict[str, Any]:
        """Return the arguments that repeat a crawl from any folder, or none if they would put a secret in the store."""
        arguments = {
            name: value for name, value in self._arguments.items() if name[0] != "_" and name not in _ONE_RUN_ARGUMENTS
        }
        if "start" in arguments and config.secrets:
            return {}
        if "start" in arguments:
            arguments["start"] = list(config.start)
        for name in arguments.keys() & {"config", "cookies"}:
            arguments[name] = str(find_config(str(arguments[name])).resolve())
        return arguments
