"""Converts the records of format 4: its lists and crawls to sources, and its announcements to events and deliveries.

Whatever grows with the number of pages or runs is copied within the database, so that memory stays flat.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, case, func, insert, literal, select, update

from sitecrawler.extract.urls import get_site
from sitecrawler.items import Novelty, RowState
from sitecrawler.store import format4 as old
from sitecrawler.store.events import EventKind
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.schema import (
    UNKNOWN_CONFIG_HASH,
    UNKNOWN_RECEIVER,
    WEBHOOK_ALERT_ID,
    DeliveryState,
    deliveries,
    events,
    images,
    list_rows,
    list_states,
    runs,
    sources,
    subscriptions,
)
from sitecrawler.store.sources import SourceKind

# Format 4 stored this as a list's problem from the start of a run until its end.
_UNFINISHED = "running, or stopped before its end"

_IS_ITS_ROW = old.announcements.c.row_id == list_rows.c.id
_HAS_PAGE = list_rows.c.stored_at.is_not(None) & (list_rows.c.state != RowState.DROPPED)
_IS_NEWS = old.announcements.c.state == "news"
_HAS_EVENT = (old.announcements.c.state == "sent") | (_IS_NEWS & _HAS_PAGE)


def convert(connection: Connection) -> None:
    """Fill the new tables from those that were set aside, unless a migration that was killed later has done so.

    It changes no schema, so it commits as a whole in every database.
    """
    if not old.is_set_aside(connection) or _get_last_id(connection, sources):
        return
    lists = connection.execute(select(old.lists).order_by(old.lists.c.id)).all()
    _convert_lists(connection, lists)
    _convert_crawls(connection)
    _set_novelty(connection)
    _add_events(connection)
    _add_subscriptions(connection)
    _add_deliveries(connection)
    last_run_id = max(_get_last_id(connection, runs), connection.scalar(select(func.max(events.c.run_id))) or 0)
    if lists:
        values = [_build_list_run(stored) | {"id": last_run_id + number} for number, stored in enumerate(lists, 1)]
        connection.execute(insert(runs), values)
    if connection.dialect.name == "postgresql":  # The others continue above the highest id by themselves.
        for table in (sources, runs, events, subscriptions):
            sequence = func.pg_get_serial_sequence(table.name, "id")
            connection.execute(select(func.setval(sequence, _get_last_id(connection, table) + 1, False)))


def fill_image_hashes(connection: Connection) -> None:
    """Set `images.own_sha256`, which format 4 lacks."""
    connection.execute(update(images).where(images.c.own_sha256.is_(None)).values(own_sha256=images.c.sha256))


def _convert_lists(connection: Connection, lists: Sequence[Row[Any]]) -> None:
    """Add each list's source and checkpoint, under the id by which its rows refer to it."""
    first_ids = select(func.min(list_rows.c.id).label("id")).group_by(list_rows.c.list_id).subquery()
    query = select(list_rows.c.list_id, list_rows.c.referrer).join(first_ids, first_ids.c.id == list_rows.c.id)
    first_pages = {row.list_id: row.referrer for row in connection.execute(query)}
    with_baseline = set(connection.scalars(select(old.baselines.c.list_id)))
    for stored in lists:
        source = {"id": stored.id, "key": stored.crawl, "name": stored.name, "site": stored.site}
        source |= {"start": first_pages.get(stored.id), "last_success_at": stored.last_success_at}
        _add_source(connection, SourceKind.LIST, **source, problem=_get_problem(stored))
        state = {
            "source_id": stored.id,
            "complete_through": stored.whole_through,
            "checked_through": stored.checked_through,
            "unchecked_since": stored.unchecked_since,
            "unsure_since": stored.unsure_since,
            "is_oldest_first": stored.is_oldest_first,
            "baseline": UNKNOWN_CONFIG_HASH if stored.whole_through or stored.id in with_baseline else None,
        }
        connection.execute(insert(list_states), state)


def _get_problem(stored: Row[Any]) -> str | None:
    return None if stored.problem == _UNFINISHED else stored.problem


def _build_list_run(stored: Row[Any]) -> dict[str, object]:
    """Return the values of a list's last run, which is the only one that format 4 has a record of."""
    ending = ended_at = None
    if problem := _get_problem(stored):
        ending, ended_at = RunEnding.FAILED, stored.last_run_at
    elif stored.last_success_at and not stored.problem:
        ending, ended_at = RunEnding.FINISHED, max(stored.last_run_at, stored.last_success_at)
    values = {"source_id": stored.id, "started_at": stored.last_run_at, "ended_at": ended_at, "problem": problem}
    return values | {"ending": ending, "exit_status": ending.exit_status if ending else None}


def _convert_crawls(connection: Connection) -> None:
    """Add a source for each crawl id, and copy the runs with their ids. An interrupted run says nothing of health."""
    run = old.runs.c
    has_failed = run.ending == RunEnding.FAILED
    has_succeeded = run.ending.not_in([RunEnding.FAILED, RunEnding.INTERRUPTED])
    query = select(
        run.crawl,
        func.min(run.start),
        func.max(case((has_succeeded, run.ended_at))),
        func.max(case((has_failed, run.ended_at))),
        func.max(case((has_succeeded, run.id))),
        func.max(case((has_failed, run.id))),
    )
    crawls = connection.execute(query.group_by(run.crawl).order_by(func.min(run.id))).all()
    for source_id, crawl in enumerate(crawls, _get_last_id(connection, sources) + 1):
        key, start, succeeded_at, failed_at, success_id, failure_id = crawl
        is_broken = failed_at and (not succeeded_at or (failed_at, failure_id) > (succeeded_at, success_id))
        source = {"id": source_id, "key": key, "name": start, "site": get_site(start.split()[0]), "start": start}
        problem = "The run failed." if is_broken else None
        _add_source(connection, SourceKind.CRAWL, **source, problem=problem, last_success_at=succeeded_at)
    _copy(connection, runs, select(old.runs, sources.c.id.label("source_id")).join(sources, sources.c.key == run.crawl))


def _set_novelty(connection: Connection) -> None:
    """Set the novelty of the rows that have an announcement. A doubtful row that a finished pass covers is backlog."""
    checkpoint = select(old.lists.c.whole_through).where(old.lists.c.id == list_rows.c.list_id)
    is_unconfirmed = list_rows.c.id > checkpoint.correlate(list_rows).scalar_subquery()
    novelty = case(
        (_HAS_EVENT, Novelty.ANNOUNCED.value),
        (_IS_NEWS, Novelty.NEW.value),
        (is_unconfirmed, Novelty.UNCONFIRMED.value),
        else_=Novelty.BACKLOG.value,
    )
    # SQLite has UPDATE ... FROM only since 3.33.
    its_novelty = select(novelty).where(_IS_ITS_ROW).correlate(list_rows).scalar_subquery()
    is_announced = list_rows.c.id.in_(select(old.announcements.c.row_id))
    connection.execute(update(list_rows).where(is_announced).values(novelty=its_novelty))


def _add_events(connection: Connection) -> None:
    """Add a `new` event for each announced row, at the time when the row was found. A new fetch resets `stored_at`.

    Format 4 kept no runs of lists. So the rows that were found at one time share an unused run id, which is below those
    of all later runs, and keeps the arrivals in their order.
    """
    row = list_rows.c
    query = select(
        func.row_number().over(order_by=(row.first_seen, row.id)).label("id"),
        row.list_id.label("source_id"),
        (func.dense_rank().over(order_by=row.first_seen) + _get_last_id(connection, runs)).label("run_id"),
        literal(EventKind.NEW.value).label("kind"),
        row.first_seen.label("at"),
        row.key,
        row.url,
    )
    _copy(connection, events, query.where(row.novelty == Novelty.ANNOUNCED))


def _add_subscriptions(connection: Connection) -> None:
    """Subscribe the next receiver to each list that was run with a webhook, as having been offered all events so far.

    Only such a run wrote announcements, or the baseline of a list with a checkpoint. But any run wrote the baseline of
    a list that had a single page, which may have grown since. So a baseline counts only if it has the list's current
    config, and all rows of page 1 were found at one time. With a webhook, later ones would have announcements.
    """
    announced = select(list_rows.c.list_id).join(old.announcements, _IS_ITS_ROW).distinct()
    is_on_first_page = (list_rows.c.list_id == sources.c.id) & (list_rows.c.referrer == sources.c.start)
    arrivals = select(func.count(list_rows.c.first_seen.distinct())).where(is_on_first_page).scalar_subquery()
    is_its_baseline = (old.baselines.c.list_id == old.lists.c.id) & (old.baselines.c.recipe == old.lists.c.recipe)
    watched = select(sources.c.id).join(old.lists, old.lists.c.id == sources.c.id).join(old.baselines, is_its_baseline)
    watched = watched.where(old.lists.c.whole_through > 0, arrivals == 1)
    shared = {"receiver": UNKNOWN_RECEIVER, "is_active": True}
    shared |= {"after_event_id": 0, "last_event_id": _get_last_id(connection, events)}
    if list_ids := sorted({*connection.scalars(announced), *connection.scalars(watched)}):
        connection.execute(insert(subscriptions), [shared | {"id": each, "source_id": each} for each in list_ids])


def _add_deliveries(connection: Connection) -> None:
    """Queue the first event of each page that waits for the webhook. A page that is on several lists is sent once."""
    # Joined by its source too, an event would be looked up in SQLite among all of that source's events.
    tables = old.announcements.join(list_rows, _IS_ITS_ROW).join(events, events.c.key == list_rows.c.key)
    waiting = (
        select(func.min(events.c.id).label("event_id"), func.max(old.announcements.c.setbacks).label("attempts"))
        .select_from(tables)
        .where(_IS_NEWS, _HAS_PAGE)
        .group_by(events.c.key)
        .subquery()
    )
    shared = {"receiver": UNKNOWN_RECEIVER, "alert_id": WEBHOOK_ALERT_ID, "state": DeliveryState.DUE.value}
    constants = (literal(value).label(name) for name, value in shared.items())
    query = select(waiting, waiting.c.event_id.label("first_event_id"), *constants)
    query = query.join_from(waiting, events, events.c.id == waiting.c.event_id)
    _copy(connection, deliveries, query.join(subscriptions, subscriptions.c.source_id == events.c.source_id))


def _add_source(connection: Connection, kind: SourceKind, **values: object) -> None:
    connection.execute(insert(sources), {"kind": kind, "config_hash": UNKNOWN_CONFIG_HASH, "warnings": {}, **values})


def _copy(connection: Connection, table: Table, query: Select[*tuple[Any, ...]]) -> None:
    """Insert the rows of `query`, whose columns are named as those of `table`."""
    connection.execute(insert(table).from_select(query.selected_columns.keys(), query))


def _get_last_id(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.max(table.c.id))) or 0
