"""Records what is wrong with a crawl, so that `status` shows it until it is mended."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from sitecrawler.config.site import SiteConfig
from sitecrawler.extract.page import ParsedPage
from sitecrawler.store import sources
from sitecrawler.store.runs import record_failed_run
from sitecrawler.store.schema import failures, runs
from sitecrawler.store.sources import SourceKind

_SELECTOR_KEYS = ("content", "links")
_MAX_QUOTED_FAILURES = 3


class SelectorTracker:
    """Counts the HTML pages on which the `content` and `links` selectors have matched, to find a dead selector."""

    def __init__(self, config: SiteConfig) -> None:
        self._selectors: dict[str, str] = {key: text for key in _SELECTOR_KEYS if (text := getattr(config, key))}
        self._crawl = config.crawl_id
        self._parsed_count = 0
        self._not_modified_count = 0
        self._matches = Counter[str]()

    @property
    def stats(self) -> dict[str, int]:
        """Return the counts to store with the run, where the other runs of its round look for them."""
        return {f"{key}_matches": self._matches[key] for key in self._selectors}

    def add_page(self, parsed: ParsedPage) -> None:
        self._parsed_count += 1
        self._matches["content"] += not parsed.content_missed
        self._matches["links"] += not parsed.links_missed

    def add_not_modified(self) -> None:
        self._not_modified_count += 1

    def save_warnings(self, connection: Connection, source_id: int, previous_run_id: int) -> None:
        """Store a warning for each selector that has matched in no run after `previous_run_id`, and clear the others.

        A 304 shows nothing about a selector, so a run with mostly such responses adds no warning and keeps an old one.
        """
        query = select(runs.c.stats).where(runs.c.crawl == self._crawl, runs.c.id > previous_run_id)
        round_stats = [self.stats, *filter(None, connection.scalars(query))] if self._selectors else []
        old, warnings = sources.get(connection, source_id).warnings, {}
        for key, selector in self._selectors.items():
            message = f'The "{key}" selector "{selector}" matches nothing on any page.'
            has_matched = any(stats.get(f"{key}_matches") for stats in round_stats)
            if not has_matched and (self._parsed_count > self._not_modified_count or old.get(key) == message):
                warnings[key] = message
        if warnings != old:
            sources.edit(connection, source_id, warnings=warnings)


def describe_failures(connection: Connection, crawl: str, *, has_start_page: bool) -> list[str]:
    """Return a line for each of the first few failures that can fail a crawl, whichever worker has met them."""
    query = select(failures.c.url, failures.c.reason).where(failures.c.crawl == crawl)
    query = query.where(failures.c.is_transient) if has_start_page else query
    rows = connection.execute(query.order_by(failures.c.url).limit(_MAX_QUOTED_FAILURES))
    return [f"{url}: {reason}" for url, reason in rows]


def record_broken_config(connection: Connection, paths: Sequence[Path], problem: str) -> None:
    """Record a failed run for the crawl whose config file is at one of these paths, if there is such a crawl."""
    files = [str(path.resolve()) for path in paths]
    for source in sources.get_all(connection, SourceKind.CRAWL):
        if source.config in files:
            record_failed_run(connection, source.id, problem)
