"""Finishes the job when Scrapy's engine stops, and prints the run's summary."""

import shlex

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.component import Component
from sitecrawler.config.environment import DATA_LOCATION_SETTINGS
from sitecrawler.config.services import redact_login
from sitecrawler.formatting import pluralize, print_message


class ClosingSummary(Component):
    """Extension that finishes the job and prints its summary. With `--nolog` it prints only if the run failed."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # spider_closed would be too early, since feeds are still being written then and may yet fail.
        crawler.signals.connect(self._finish, signals.engine_stopped)

    def _finish(self) -> None:
        stats, settings = self.crawler.stats, self.crawler.settings
        if errors := stats.get_value("log_count/ERROR"):
            self.job.errors.append(f"Scrapy's log has {pluralize(errors, 'unexpected error')}.")
        summary = self.job.finish(stats.get_value("finish_reason", "unknown"), _format_location_options(settings))
        if settings.getbool("LOG_ENABLED") or self.job.exit_status:
            print_message(summary)


def _format_location_options(settings: BaseSettings) -> str:
    """Return this run's `-s` options that locate its data, without passwords, for use in suggested commands."""
    names = (name for name in DATA_LOCATION_SETTINGS if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"])
    return "".join(f" -s {shlex.quote(f'{name}={redact_login(settings[name])}')}" for name in names)
