"""Ends the job, and prints its summary."""

import shlex

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES

from sitecrawler.component import Component
from sitecrawler.output.terminal import plural, say


class Closing(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Not spider_closed: feeds are still being written then, and may yet fail.
        crawler.signals.connect(self._finish, signals.engine_stopped)

    def _finish(self) -> None:
        stats, settings = self.crawler.stats, self.crawler.settings
        if errors := stats.get_value("log_count/ERROR"):
            self.job.errors.append(f"Scrapy's log has {plural(errors, 'unexpected error')}.")
        is_given = settings.getpriority("SITECRAWLER_DATA") == SETTINGS_PRIORITIES["cmdline"]
        options = f" -s {shlex.quote('SITECRAWLER_DATA=' + settings['SITECRAWLER_DATA'])}" if is_given else ""
        summary = self.job.finish(stats.get_value("finish_reason", "unknown"), options)
        if settings.getbool("LOG_ENABLED") or self.job.exit_status:
            say(summary)
