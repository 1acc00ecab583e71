"""Finds the stored source that a crawl's config describes, so that a crawl keeps its history when its config changes.

A crawl's id changes with most of its options, since it names a queue. Its source changes only with what is crawled.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select

from sitecrawler.config.site import SiteConfig
from sitecrawler.crawl.events import CrawlEvents
from sitecrawler.crawl.task import CrawlTask, TaskOutcome
from sitecrawler.extract.urls import get_site, strip_origin
from sitecrawler.store import fact_types, sources
from sitecrawler.store.runs import start_run
from sitecrawler.store.schema import UNKNOWN_CONFIG_HASH, runs
from sitecrawler.store.sources import Source, SourceKind


def start_crawl_run(connection: Connection, config: SiteConfig) -> CrawlEvents:
    """Record the start of a run under the crawl's source, and return the writer of its events."""
    source = identify_crawl(connection, config)
    fact_types.declare(connection, source.id, config.types)
    values = {"crawl": config.crawl_id, "start": source.start, "max_depth": config.depth}
    return CrawlEvents(connection, start_run(connection, source.id, **values), config.crawl_id)


def identify_crawl(connection: Connection, config: SiteConfig) -> Source:
    """Return the source of a crawl, after adding it to the store or bringing it up to date with the config."""
    stored = sources.get_all(connection, SourceKind.CRAWL)[::-1]
    if not config.start:
        same = (source for source in stored if not source.start and source.config_hash == config.scope_hash)
        values: dict[str, Any] = {"start": "", "config_hash": config.scope_hash}
        return next(same, None) or sources.add(connection, SourceKind.CRAWL, config.title, "", **values)
    source = next(_find_candidates(connection, config, stored), None)
    start, site = " ".join(config.start), get_site(config.start[0])
    values = {"start": start, "config_hash": config.scope_hash}
    if config.file:
        values["config"] = config.file
        for other in stored:
            if other.config == config.file and other is not source:  # The file now describes another crawl.
                sources.edit(connection, other.id, config=None)
    if source is None:
        return sources.add(connection, SourceKind.CRAWL, config.title, site, **values)
    if not _shares_site(config, source):
        values |= {"moved_from": source.site, "moved_to": site}
    sources.edit(connection, source.id, name=config.title, site=site, **values)
    return replace(source, name=config.title, site=site, **values)


def record_first_site(connection: Connection, source_id: int, site: str) -> None:
    """Give a source that has no start URLs the site of its first page, by which `forget --site` finds it."""
    if not sources.get(connection, source_id).site:
        sources.edit(connection, source_id, site=site)


def find_home_site(start_url: str, start_tasks: Iterable[CrawlTask]) -> str | None:
    """Return the site that has served a start URL's page, directly or after permanent redirects only, or else None."""
    tasks = {task.url: task for task in start_tasks}
    for task in tasks.values():
        is_permanent = all(url in tasks and tasks[url].outcome is TaskOutcome.REDIRECT for url in task.via)
        if task.outcome is TaskOutcome.PAGE and (*task.via, task.url)[0] == start_url and is_permanent:
            return get_site(task.url)
    return None


def record_home_site(connection: Connection, source: Source, home_site: str) -> None:
    """Record a move if the first start URL has led to another site, and undo it once the old site serves it again."""
    if home_site != source.site:
        sources.edit(connection, source.id, moved_from=source.site, moved_to=home_site)
    elif home_site == source.moved_from:
        sources.edit(connection, source.id, moved_from=None, moved_to=None)


def _find_candidates(connection: Connection, config: SiteConfig, stored: list[Source]) -> Iterator[Source]:
    """Yield the sources that the config may describe, best first: by crawl id, by config file, and by scope."""
    source_id = connection.scalar(select(runs.c.source_id).where(runs.c.crawl == config.crawl_id).limit(1))
    yield from (source for source in stored if source.id == source_id)
    site = get_site(config.start[0])
    for source in stored:
        is_of_file = config.file and source.config == config.file
        if is_of_file and (_shares_site(config, source) or site == source.moved_to or _has_same_paths(config, source)):
            yield source
    for source in stored:
        if set(_get_start_urls(source)) == set(config.start) and _has_same_scope(connection, config, source):
            yield source
    for source in stored:  # The user has typed the address to which the old one redirects.
        if source.moved_to == site and _has_same_paths(config, source) and source.config_hash == config.scope_hash:
            yield source


def _has_same_scope(connection: Connection, config: SiteConfig, source: Source) -> bool:
    """Return True if a source has the config's scope, allow, deny and links.

    Format 4 stored only the crawl's id, so for its sources this holds only if nothing but the depth differs.
    """
    if source.config_hash != UNKNOWN_CONFIG_HASH:
        return source.config_hash == config.scope_hash
    old_runs = connection.execute(select(runs.c.crawl, runs.c.max_depth).where(runs.c.source_id == source.id)).all()
    return any(config.model_copy(update={"depth": depth}).crawl_id == crawl for crawl, depth in old_runs)


def _shares_site(config: SiteConfig, source: Source) -> bool:
    return not set(map(get_site, config.start)).isdisjoint(map(get_site, _get_start_urls(source)))


def _has_same_paths(config: SiteConfig, source: Source) -> bool:
    return set(map(strip_origin, config.start)) == set(map(strip_origin, _get_start_urls(source)))


def _get_start_urls(source: Source) -> list[str]:
    return (source.start or "").split()
