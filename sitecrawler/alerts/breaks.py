"""Queues the news that a source is broken, once it has failed several times in a row."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from sitecrawler.alerts import outbox, saved_alerts
from sitecrawler.alerts.matching import make_matches
from sitecrawler.alerts.rules import Alert
from sitecrawler.alerts.scope import get_scopes
from sitecrawler.store import sources
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventKind, EventLog
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.schema import events, runs

_FAILURES_BEFORE_ALERT = 3
_KILLED = "Its runs are killed or stopped before their end."


def queue_breaks(database: Database, alerts: Iterable[Alert]) -> bool:
    """Queue the `broken` event of each source that keeps failing, for the receivers that have not had it yet.

    Return False if there is no such source, or no alert that would tell of one.
    """
    if not (any(EventKind.BROKEN in alert.kinds for alert in alerts) and database.read(_find_failing_sources)):
        return False
    database.write(_queue_breaks)
    return True


def _queue_breaks(connection: Connection) -> None:
    alerts = [alert for alert in saved_alerts.get_all(connection) if EventKind.BROKEN in alert.kinds]
    scopes = get_scopes(connection, alerts)
    matches = []
    for source_id, run_id in _find_failing_sources(connection).items():
        site = sources.get(connection, source_id).site
        for alert, scope in zip(alerts, scopes, strict=True):
            # A break that is older than the alert is backlog, until the source fails again.
            if run_id > alert.after_run_id and scope.covers([source_id], site):
                matches += make_matches(alert, _ensure_broken_event(connection, EventLog(source_id, run_id)))
    outbox.add(connection, matches)


def _find_failing_sources(connection: Connection) -> dict[int, int]:
    """Return the id of the latest failed run of each source that has failed too often since its last success."""
    successes = select(runs.c.source_id, func.max(runs.c.id).label("id")).where(runs.c.exit_status == 0)
    last = successes.group_by(runs.c.source_id).subquery()
    query = select(*runs.c["id", "source_id", "ending", "has_joined"]).outerjoin(
        last, last.c.source_id == runs.c.source_id
    )
    by_source = defaultdict(list)
    for run in connection.execute(query.where(runs.c.id > func.coalesce(last.c.id, 0)).order_by(runs.c.id)):
        by_source[run.source_id].append(run)
    failures = {source_id: _list_failures(each) for source_id, each in by_source.items()}
    return {source_id: ids[-1] for source_id, ids in failures.items() if len(ids) >= _FAILURES_BEFORE_ALERT}


def _list_failures(source_runs: Sequence[Row[*tuple[Any, ...]]]) -> list[int]:
    """Return the id of each run that has failed or was killed. Workers that ran together count as one run.

    A run that has no end was killed if a later one has started without joining it. An interrupted crawl proves nothing.
    """
    endings: dict[int, set[str | None]] = {}
    for run in source_runs:
        if not run.has_joined:
            endings[run.id] = set()
        if endings:
            endings[next(reversed(endings))].add(run.ending)
    last_id = max(endings, default=0)
    return [key for key, each in endings.items() if RunEnding.FAILED in each or (each == {None} and key != last_id)]


def _ensure_broken_event(connection: Connection, log: EventLog) -> int:
    """Return the id of the event of a source's present break. Killed runs have left none, so write it if need be."""
    is_of_health = (events.c.source_id == log.source_id) & events.c.kind.in_([EventKind.BROKEN, EventKind.RECOVERED])
    latest = select(events.c.id, events.c.kind).where(is_of_health).order_by(events.c.id.desc()).limit(1)
    event = connection.execute(latest).first()
    if not event or event.kind != EventKind.BROKEN:
        problem = sources.get(connection, log.source_id).problem or _KILLED
        sources.edit(connection, log.source_id, problem=problem)
        log.add_for_source(connection, EventKind.BROKEN, problem)
    return int(connection.execute(latest).one().id)
