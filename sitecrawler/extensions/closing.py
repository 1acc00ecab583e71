"""Ends the job, and prints its summary."""

import shlex

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitecrawler.component import Component
from sitecrawler.config.services import redact_login
from sitecrawler.formatting import pluralize, print_message

_LEAD_TO_THE_DATA = [
    f"SITECRAWLER_{name}" for name in ("DATA", "DATABASE", "ELASTICSEARCH", "ELASTICSEARCH_CA", "INDEX")
]


class ClosingSummary(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Not spider_closed: feeds are still being written then, and may yet fail.
        crawler.signals.connect(self._finish, signals.engine_stopped)

    def _finish(self) -> None:
        stats, settings = self.crawler.stats, self.crawler.settings
        if errors := stats.get_value("log_count/ERROR"):
            self.job.errors.append(f"Scrapy's log has {pluralize(errors, 'unexpected error')}.")
        summary = self.job.finish(stats.get_value("finish_reason", "unknown"), _options_to_repeat(settings))
        if settings.getbool("LOG_ENABLED") or self.job.exit_status:
            print_message(summary)


def _options_to_repeat(settings: BaseSettings) -> str:
    """Those that lead another command to this run's data, without a password."""
    given = (name for name in _LEAD_TO_THE_DATA if settings.getpriority(name) == SETTINGS_PRIORITIES["cmdline"])
    return "".join(f" -s {shlex.quote(f'{name}={redact_login(settings[name])}')}" for name in given)
