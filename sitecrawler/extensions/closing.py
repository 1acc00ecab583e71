"""Finishes the job when Scrapy's engine stops, and prints the run's summary."""

import logging
import shlex

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.component import Component, announce, find_job, get_job
from sitecrawler.config.environment import DATA_LOCATION_SETTINGS
from sitecrawler.config.services import redact_login
from sitecrawler.extensions.alerts import AlertSending
from sitecrawler.formatting import pluralize
from sitecrawler.runs.spider_job import SpiderJob
from sitecrawler.stats import is_over_failure_limit

# This key in Scrapy's stats has the reason why the store could not be opened for a user's own spider.
STORE_ERROR = "sitecrawler/store_error"


class ClosingSummary(Component):
    """Extension that opens the job, finishes it and prints its summary. With `--nolog` it prints only a failure's.

    The alerts are sent last, so that they can tell of how the run has ended.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.job = get_job(crawler)
        self._close_reason = "unknown"
        self.alerts = AlertSending(crawler)
        crawler.signals.connect(self.alerts.start, signals.spider_opened)
        crawler.signals.connect(self._complete_stats, signals.spider_closed)
        # spider_closed would be too early, since feeds are still being written then and may yet fail.
        crawler.signals.connect(self._finish, signals.engine_stopped)

    def _complete_stats(self, reason: str) -> None:
        self._close_reason = reason
        self.job.complete_stats(reason)

    async def _finish(self) -> None:
        settings = self.crawler.settings
        if problem := _describe_logged_errors(self.crawler):
            self.job.add_error(problem)
        self.alerts.prepare_to_finish()
        summary = self.job.finish(self._close_reason, _format_location_options(settings))
        if settings.getbool("LOG_ENABLED") or self.job.exit_status:
            announce(settings, summary, logging.ERROR if self.job.exit_status else logging.INFO)
        await self.alerts.finish(is_interrupted=self._close_reason in ("shutdown", "unknown"))


def get_exit_status(crawler: Crawler) -> int:
    """Return the exit status of a finished run: that of its job, or else 1 if it was interrupted or has failed."""
    if job := find_job(crawler):
        return job.exit_status
    stats = crawler.stats
    is_interrupted = stats.get_value("finish_reason") == "shutdown"
    return int(bool(is_interrupted or stats.get_value(STORE_ERROR) or _describe_logged_errors(crawler)))


def _describe_logged_errors(crawler: Crawler) -> str | None:
    """Return a sentence on the errors that Scrapy has met if they fail the run, or else None.

    With our scheduler or lists any error is a bug. The stock scheduler also logs each failed download as one, so there
    those fail the run only if they are over the limit for failures, or if nothing was scraped.
    """
    stats, job = crawler.stats.get_stats(), find_job(crawler)
    crashes = stats.get("spider_exceptions/count", 0)
    errors = max(stats.get("log_count/ERROR", 0), crashes)  # A high LOG_LEVEL keeps errors out of the log's count.
    has_stock_errors = job is None or isinstance(job, SpiderJob)
    if crashes or is_over_failure_limit(errors, stats.get("response_received_count", 0) if has_stock_errors else 0):
        return f"Scrapy's log has {pluralize(errors, 'unexpected error')}."
    failures = stats.get("httperror/response_ignored_count", 0) + stats.get("downloader/exception_count", 0)
    if has_stock_errors and failures and not (stats.get("item_scraped_count") or stats.get("item_dropped_count")):
        return f"Nothing was scraped, and {pluralize(failures, 'request')} failed."
    return None


def _format_location_options(settings: BaseSettings) -> str:
    """Return this run's `-s` options that locate its data, without passwords, for use in suggested commands."""
    names = (name for name in DATA_LOCATION_SETTINGS if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"])
    return "".join(f" -s {shlex.quote(f'{name}={redact_login(settings[name])}')}" for name in names)
