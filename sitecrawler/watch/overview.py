"""Reads the sources with their health, schedule, runs and progress, for the console's screens."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, func, select

from sitecrawler.config.browser import get_browser_folder
from sitecrawler.credentials import redact_urls
from sitecrawler.items import FAILURE_FIELDS, FactValue, Failure, utc_timestamp
from sitecrawler.lists.list_queries import DAYS_CONSIDERED, get_days_with_new_rows, has_gone_quiet
from sitecrawler.runs.source_health import Health, get_health_record
from sitecrawler.store import schedules, schema, sources
from sitecrawler.store.runs import RunRecord, get_last_runs
from sitecrawler.store.schedules import Hold, ScheduledSource
from sitecrawler.store.sources import Source, SourceKind
from sitecrawler.watch.actions import get_source
from sitecrawler.watch.causes import Cause, find_cause
from sitecrawler.watch.console import Console
from sitecrawler.watch.rounds import is_repeatable

# A run that has published no progress for this long is taken for dead.
_STALE_AFTER = timedelta(seconds=15)
_LATEST_ITEMS = 8


class SourceState(StrEnum):
    """Enumerates what a source is doing: running, due but waiting for its turn, or waiting for its time or a person."""

    RUNNING = "running"
    QUEUED = "queued"
    SCHEDULED = "scheduled"
    PAUSED = "paused"
    UNSCHEDULED = "unscheduled"


@dataclass(frozen=True, slots=True)
class RunSummary:
    """Holds one run. `ending` is a RunEnding, or None if the run is going or was killed."""

    id: int
    started_at: str
    ended_at: str | None
    ending: str | None
    stored: int
    failed: int
    problem: str | None
    cause: Cause | None


@dataclass(frozen=True, slots=True)
class LatestItem:
    """Holds a list's row or a crawl's page. `page_id` is None if no page is stored for the row."""

    title: str
    url: str
    published: str | None
    facts: dict[str, FactValue] | None
    page_id: int | None
    withdrawn_at: str | None


@dataclass(frozen=True, slots=True)
class SourceSummary:
    """Holds what a screen shows of a source. Times are in UTC, as ISO 8601."""

    id: int
    kind: str
    title: str
    # The name by which search and alerts know a list.
    name: str
    site: str
    url: str | None
    state: SourceState
    # This is None until the source's first run has ended.
    health: Health | None
    problem: str | None
    cause: Cause | None
    warnings: list[str]
    moved_to: str | None
    # The seconds between runs.
    every: int | None
    next_run_at: str | None
    last_run: RunSummary | None
    last_success_at: str | None
    # While it runs: `requests`, `stored`, `failed`, and a list's `pages` or a crawl's `queued`. It is empty at first.
    progress: dict[str, int] | None
    is_from_browser: bool
    is_repeatable: bool


def list_sources(console: Console) -> list[SourceSummary]:
    """Return all sources, oldest first. Whether a list has gone quiet is as `find_quiet_lists` last found it."""
    with console.database.reading() as connection:
        stored = {source.id: source for kind in SourceKind for source in sources.get_all(connection, kind)}
        last_runs, scheduled = get_last_runs(connection), schedules.find(connection)
    summarizer = _Summarizer(console)
    listed = (source for source in scheduled if source.hold != Hold.REMOVED and source.id in stored)
    return [summarizer.summarize(source, stored[source.id], last_runs.get(source.id)) for source in listed]


def describe_source(console: Console, source_id: int) -> SourceSummary:
    """Return one source, with the live progress of its run. Raises SourceError if there is none with this id."""
    source = get_source(console, source_id)
    with console.database.reading() as connection:
        stored, run = sources.get(connection, source_id), get_last_runs(connection, [source_id]).get(source_id)
        if run and source.kind == SourceKind.LIST:
            _update_quiet_state(connection, console, run)
    return _Summarizer(console).summarize(source, stored, run)


def find_quiet_lists(console: Console) -> None:
    """Find out which lists have gone quiet. That takes a query for each, which is too slow for a screen of them all."""
    with console.database.reading() as connection:
        for run in get_last_runs(connection).values():
            if not run.crawl:
                _update_quiet_state(connection, console, run)


def count_items(console: Console, shown: Sequence[SourceSummary]) -> dict[int, int]:
    """Return how many rows each of these lists has, and how many pages each crawl's site has, by the source's id."""
    list_id, site = schema.list_rows.c.list_id, schema.pages.c.site
    ids = [source.id for source in shown if source.kind == SourceKind.LIST]
    sites = {source.site for source in shown if source.kind == SourceKind.CRAWL}
    with console.database.reading() as connection:
        rows = dict(connection.execute(select(list_id, func.count()).where(list_id.in_(ids)).group_by(list_id)).all())
        pages = dict(connection.execute(select(site, func.count()).where(site.in_(sites)).group_by(site)).all())
    return {each.id: rows.get(each.id, 0) if each.id in ids else pages.get(each.site, 0) for each in shown}


def get_latest_items(console: Console, source: SourceSummary) -> list[LatestItem]:
    """Return a list's newest rows, or the pages of a crawl's site that were fetched last."""
    rows, pages = schema.list_rows.c, schema.pages.c
    stored = (pages.facts, pages.id, pages.withdrawn_at)
    if source.kind == SourceKind.LIST:
        query = select(rows.title, rows.url, rows.published, *stored).where(rows.list_id == source.id)
        query = query.outerjoin_from(schema.list_rows, schema.pages, pages.key == rows.key)
        query = query.order_by(rows.published.is_(None), rows.published.desc(), rows.run_id.desc(), rows.id)
    else:
        query = select(pages.title, pages.url, pages.published, *stored).where(pages.site == source.site)
        query = query.order_by(pages.fetched_at.desc())
    return [LatestItem(*row) for row in console.database.fetch_all(query.limit(_LATEST_ITEMS))]


def get_recent_runs(console: Console, source_id: int, limit: int = 20) -> list[RunSummary]:
    """Return a source's last runs, newest first."""
    query = select(schema.runs).where(schema.runs.c.source_id == source_id).order_by(schema.runs.c.id.desc())
    return list(map(_summarize_run, console.database.fetch_all(query.limit(limit))))


def get_failures(console: Console, source_id: int, limit: int = 50) -> list[Failure]:
    """Return the first of the URLs whose last fetch by a source has failed."""
    source, failures = get_source(console, source_id), schema.failures
    crawls = select(schema.runs.c.crawl).where(schema.runs.c.source_id == source_id)
    query = select(*failures.c[(*FAILURE_FIELDS, "is_transient")]).order_by(failures.c.url).limit(limit)
    query = query.where((failures.c.crawl == source.key) | failures.c.crawl.in_(crawls))
    return [Failure(*row) for row in console.database.fetch_all(query)]


class _Summarizer:
    """Builds summaries that are all as of one moment."""

    def __init__(self, console: Console) -> None:
        self._active_ids, self._quiet_lists = console.active_ids, console.quiet_lists
        self._browser_folder = f"{get_browser_folder(console.database.folder)}{os.sep}"
        self._now, self._stale_before = utc_timestamp(), utc_timestamp(-_STALE_AFTER)

    def summarize(self, source: ScheduledSource, stored: Source, run: RunRecord | None) -> SourceSummary:
        progress = dict(source.progress or {})
        is_alive = progress.pop("at", "") > self._stale_before and run is not None and not run.ending
        state = SourceState.RUNNING if is_alive or source.id in self._active_ids else self._get_idle_state(source)
        # A run that is going says nothing of health yet, and neither does a pause.
        shows_health = run is not None and state not in (SourceState.RUNNING, SourceState.PAUSED)
        _, is_quiet = self._quiet_lists.get(source.id, (0, False))
        record = get_health_record(stored, run, is_quiet=is_quiet)
        health = record["health"]
        if health in (Health.UNFINISHED, Health.UNWATCHED) and not shows_health:
            health = Health.WARNING if stored.warnings else Health.OK if stored.last_success_at else None
        problem = record["problem"] if stored.problem else None
        url = (source.start or source.arguments.get("start") or "").partition(" ")[0]
        return SourceSummary(
            id=source.id,
            kind=source.kind,
            title=source.title,
            name=source.name,
            site=source.site,
            url=redact_urls(url) or None,
            state=state,
            health=health,
            problem=problem,
            cause=find_cause(problem) if problem else None,
            warnings=record["warnings"],
            moved_to=stored.moved_to if stored.moved_to != stored.site else None,
            every=source.schedule,
            next_run_at=source.due_at,
            last_run=_summarize_run(run) if run else None,
            last_success_at=stored.last_success_at,
            progress=progress if state is SourceState.RUNNING else None,
            is_from_browser=(source.config or "").startswith(self._browser_folder),
            is_repeatable=is_repeatable(source),
        )

    def _get_idle_state(self, source: ScheduledSource) -> SourceState:
        if source.due_at:
            return SourceState.QUEUED if source.due_at <= self._now else SourceState.SCHEDULED
        return SourceState.PAUSED if source.hold else SourceState.UNSCHEDULED


def _summarize_run(run: RunRecord | Row[Any]) -> RunSummary:
    problem = redact_urls(run.problem) if run.problem else None
    counts = run.stored or 0, run.failed or 0
    cause = find_cause(problem) if problem else None
    return RunSummary(run.id, run.started_at, run.ended_at, run.ending, *counts, problem, cause)


def _update_quiet_state(connection: Connection, console: Console, run: RunRecord) -> None:
    """Record whether a list has gone quiet, once for each run that has ended."""
    if run.ending and console.quiet_lists.get(run.source_id, (0, False))[0] != run.id:
        days = map(date.fromisoformat, get_days_with_new_rows(connection, run.source_id, DAYS_CONSIDERED))
        console.quiet_lists[run.source_id] = run.id, has_gone_quiet(list(days), date.fromisoformat(run.started_at[:10]))
