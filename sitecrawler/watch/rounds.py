"""Defines a round of `watch`, and records its start and its end, with the failures that its runs could not record."""

from collections.abc import Sequence
from datetime import timedelta
from enum import Enum
from pathlib import Path

from sqlalchemy import Connection, func, select

from sitecrawler.config.catalog import ListCatalog
from sitecrawler.credentials import redact_urls
from sitecrawler.exceptions import ConfigError
from sitecrawler.items import utc_timestamp
from sitecrawler.store import runs, schedules, schema, sources
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.events import EventLog
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.schedules import Hold, ScheduledSource
from sitecrawler.store.sources import SourceKind
from sitecrawler.watch.scheduler import Round

NOT_REPEATABLE_MESSAGE = (
    "This source cannot be repeated, because it is a spider of your own, or its command held a secret or is unknown. "
    "Give its config to sitecrawler watch."
)
# A crawl that stored nothing has still advanced if it got this many responses, as when its pages are unchanged.
_MIN_RESPONSES_TO_RESUME = 10
_QUOTED_OUTPUT_LINES = 5
_COLUMNS = schema.sources.c


class Lane(Enum):
    """Enumerates the kinds of round. Each has its own bound on children, so that slow ones hold up no quick one."""

    QUICK_LISTS = "quick lists"
    SLOW_LISTS = "slow lists"  # Their last run was long or unfinished, or they have had none.
    CRAWLS = "crawls"


class SourceRound(Round):
    """Runs one crawl or some lists. `pending` has those whose run has not been seen to end."""

    def __init__(self, command: list[str], limit: float, lane: Lane, due: Sequence[ScheduledSource]) -> None:
        super().__init__(command, limit, keeps_output=True)
        self.lane = lane
        self.due = due
        self.pending = {source.id: source for source in due}
        self.started_at = utc_timestamp()
        # The round's runs and new sources have higher ids than these.
        self.last_run_id = self.last_source_id = 0


def is_repeatable(source: ScheduledSource) -> bool:
    return bool(source.config or (source.kind == SourceKind.CRAWL and source.arguments))


def is_locked(database: Database, source: ScheduledSource) -> bool:
    """Return True if any process is running the source, such as a command or the child of a killed `watch`."""
    name = source.key
    if source.kind == SourceKind.CRAWL:
        of_source = (schema.runs.c.source_id == source.id) & schema.runs.c.crawl.is_not(None)
        last = database.fetch_all(
            select(schema.runs.c.crawl).where(of_source).order_by(schema.runs.c.id.desc()).limit(1)
        )
        name = last[0].crawl if last else name
    if lock := acquire_lock(database, name):
        lock.release()
    return lock is None


def resume_unfinished(connection: Connection) -> None:
    """Make each scheduled source due whose last round was cut short, so that it does not wait a whole interval."""
    last_runs = runs.get_last_runs(connection)
    for source in schedules.find(connection, _COLUMNS.due_at.is_not(None)):
        run = last_runs.get(source.id)
        if not run or run.ending in (None, RunEnding.INTERRUPTED) or source.progress == {}:
            sources.edit(connection, source.id, due_at=utc_timestamp())


def start_round(connection: Connection, started: SourceRound) -> None:
    """Move each source on to its next time, and clear its progress. That stays empty if the child never reaches it."""
    started.last_run_id = connection.scalar(select(func.max(schema.runs.c.id))) or 0
    started.last_source_id = connection.scalar(select(func.max(_COLUMNS.id))) or 0
    for source in schedules.find(connection, _COLUMNS.id.in_(started.pending)):
        is_scheduled = source.schedule and not source.hold
        due_at = utc_timestamp(timedelta(seconds=source.schedule or 0)) if is_scheduled else None
        sources.edit(connection, source.id, due_at=due_at, progress={})


def record_round(connection: Connection, ended: SourceRound, pending: Sequence[ScheduledSource]) -> None:
    """Give each source that a round has left without a result either a failed run or, if it is to resume, its time."""
    _pass_on_schedules(connection, ended)
    last_runs = runs.get_last_runs(connection, [source.id for source in pending], after_id=ended.last_run_id)
    for source in schedules.find(connection, _COLUMNS.id.in_([source.id for source in pending])):
        run = last_runs.get(source.id)
        if source.hold == Hold.REMOVED or (run and run.ending not in (None, RunEnding.INTERRUPTED)):
            continue
        if ended.was_stopped or (ended.has_timed_out and run and _has_advanced(source)):
            if run and not run.ending:
                runs.finish_run(connection, EventLog(source.id, run.id), RunEnding.INTERRUPTED)
            if source.hold == ended.pending[source.id].hold:
                sources.edit(connection, source.id, due_at=utc_timestamp())
        elif run:
            counts = {name: (source.progress or {}).get(name, 0) for name in ("stored", "failed")}
            log = EventLog(source.id, run.id)
            runs.finish_run(connection, log, RunEnding.FAILED, problem=_describe_failure(ended), **counts)
        elif problem := _explain_missing_run(source, ended):
            runs.record_failed_run(connection, source.id, problem)
    for source in schedules.find(connection, _COLUMNS.id.in_([source.id for source in ended.due])):
        if source.progress == {} and (source.id not in ended.pending or not ended.was_stopped):
            sources.edit(connection, source.id, progress=None)


def _pass_on_schedules(connection: Connection, ended: SourceRound) -> None:
    """Give the sources that were new in a round's config files the schedule of those files' other sources."""
    by_file = {source.config: source for source in ended.due if source.config and source.schedule and not source.hold}
    for source in schedules.find(connection, _COLUMNS.config.in_(by_file), _COLUMNS.schedule.is_(None)):
        old = by_file[source.config or ""]
        # A source with no start URL only stood for its file, whose lists may have run under another path before.
        if not source.hold and (source.id > ended.last_source_id or not old.start):
            due_at = utc_timestamp(timedelta(seconds=old.schedule or 0))
            sources.edit(connection, source.id, schedule=old.schedule, due_at=due_at)


def _has_advanced(source: ScheduledSource) -> bool:
    """Return True if a run that met the time limit has done work that the next one need not do again."""
    counts = source.progress or {}
    has_responses = source.kind == SourceKind.CRAWL and counts.get("requests", 0) >= _MIN_RESPONSES_TO_RESUME
    return has_responses or bool(counts.get("stored"))


def _explain_missing_run(source: ScheduledSource, ended: SourceRound) -> str | None:
    """Return why a round has not run a source, or None if the source's config says to skip it."""
    if source.kind == SourceKind.CRAWL and not is_repeatable(source):
        return "Its config file now describes another crawl."
    if source.kind == SourceKind.LIST and source.config and not ended.has_timed_out:
        catalog = ListCatalog()
        try:
            catalog.add(Path(source.config))
        except ConfigError:
            return _describe_failure(ended)
        if any(name == source.name for name, _ in catalog.skipped) or not (source.start or catalog.lists):
            return None
        if source.start and all(config.name not in (source.name, source.label) for config in catalog.lists):
            return f"{source.config} no longer has this list."
    return _describe_failure(ended)


def _describe_failure(ended: SourceRound) -> str:
    if ended.status == 0 and not ended.has_timed_out:
        return "The round ended without running this source to its end."
    lines = [] if ended.has_timed_out else ended.output.splitlines()[-_QUOTED_OUTPUT_LINES:]
    return redact_urls("\n".join([f"{ended.describe_exit()}.", *lines]))
