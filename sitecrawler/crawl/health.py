"""Records what is wrong with a crawl, so that `status` shows it until it is fixed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from sitecrawler.config.site import SiteConfig
from sitecrawler.extract.page import ParsedPage
from sitecrawler.store import misfits, sources
from sitecrawler.store.runs import record_failed_run
from sitecrawler.store.schema import failures, runs
from sitecrawler.store.sources import Source, SourceKind

_SELECTOR_KEYS = ("content", "links")
# These start the keys of a rule and of its fields, which go on with the rule's position.
_RULE, _FIELD = "rule:", "field:"
_MAX_QUOTED_FAILURES = 3


class SelectorTracker:
    """Counts the pages on which the config's selectors and rules have matched, to find one that is dead."""

    def __init__(self, config: SiteConfig) -> None:
        self._config = config
        # Each selector, rule and field of a rule has a key, and the warning to give if it is dead.
        self._messages = {
            key: f'The "{key}" selector "{selector}" matches nothing on any page.'
            for key in _SELECTOR_KEYS
            if (selector := getattr(config, key))
        }
        for position, rule in enumerate(config.rules):
            subject = f'rule "{rule.match.expression}"' if rule.match.expression else 'rule with no "match"'
            self._messages[f"{_RULE}{position}"] = f"The {subject} matches the URL of no page."
            for name in rule.fields:
                message = f'The field "{name}" is empty on every page of the {subject}.'
                self._messages[f"{_FIELD}{position}:{name}"] = message
        self._not_modified_count = 0
        self._tries = Counter[str]()
        self._matches = Counter[str]()

    @property
    def stats(self) -> dict[str, int]:
        """Return the counts to store with the run, where the other runs of its round look for them."""
        return {f"{key}_matches": self._matches[key] for key in self._messages}

    def add_page(self, parsed: ParsedPage) -> None:
        self._tries.update(_SELECTOR_KEYS)
        self._matches["content"] += not parsed.content_missed
        self._matches["links"] += not parsed.links_missed

    def add_rule_results(self, found: Mapping[int, Sequence[str]]) -> None:
        """Count a page, given the fields that each matching rule has found on it, by the rule's position."""
        for position, rule in enumerate(self._config.rules):
            self._tries[f"{_RULE}{position}"] += 1
            if position in found:
                self._matches[f"{_RULE}{position}"] += 1
                self._tries.update(f"{_FIELD}{position}:{name}" for name in rule.fields)
                self._matches.update(f"{_FIELD}{position}:{name}" for name in found[position])

    def add_not_modified(self) -> None:
        self._not_modified_count += 1

    def save_warnings(self, connection: Connection, source: Source, previous_run_id: int) -> None:
        """Store a warning for each selector that has matched in no run after `previous_run_id`, and clear the others.

        The warnings about the rules' types are brought up to date too.
        """
        query = select(runs.c.stats).where(runs.c.crawl == self._config.crawl_id, runs.c.id > previous_run_id)
        round_stats = [self.stats, *filter(None, connection.scalars(query))] if self._messages else []
        old, warnings = source.warnings, {}
        for key, message in self._messages.items():
            has_matched = any(stats.get(f"{key}_matches") for stats in round_stats)
            if not has_matched and (self._has_tried_enough(key) or old.get(key) == message):
                warnings[key] = message
        if warnings != old:
            sources.edit(connection, source.id, warnings=warnings)
        if self._config.types or any(key.startswith(misfits.WARNING_PREFIX) for key in old):
            misfits.save_warnings(connection, source.id, self._config.types)

    def _has_tried_enough(self, key: str) -> bool:
        """Return True if the run has read enough pages to call a selector dead. A 304 shows nothing about one.

        A rule may be meant for a single page, which any 304 may be.
        """
        if key.startswith(_RULE) and self._not_modified_count:
            return False
        return self._tries[key] > self._not_modified_count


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
