"""Deletes the changes and withdrawals that are too old or too many to keep, unless a receiver may still need them."""

from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, exists, func, select

from sitecrawler.items import utc_timestamp
from sitecrawler.store import changes
from sitecrawler.store.changes import IS_CHANGE
from sitecrawler.store.events import EventLog
from sitecrawler.store.schema import DeliveryState, alerts, deliveries, events

MAX_AGE = timedelta(days=365)
MAX_CHANGES_PER_PAGE = 100

_IS_UNSENT = (
    select(deliveries).where(deliveries.c.event_id == events.c.id, deliveries.c.state != DeliveryState.SENT).exists()
)
_IS_UNMATCHED = select(alerts).where(alerts.c.last_event_id < events.c.id).exists()
_IS_DONE = ~_IS_UNSENT & ~_IS_UNMATCHED


def may_need_pruning(log: EventLog) -> ColumnElement[bool]:
    """Return a condition that holds if `prune_history` may find work. Testing it in another query spares two."""
    return exists().where(IS_CHANGE, _is_old(log)) | exists().where(IS_CHANGE, events.c.run_id == log.run_id)


def prune_history(connection: Connection, log: EventLog) -> None:
    """Delete a source's changes that are over a year old, and the oldest of each page that this run has changed."""
    changes.remove(connection, _is_old(log) & _IS_DONE)
    changed_keys = select(events.c.key).where(events.c.run_id == log.run_id, IS_CHANGE)
    crowded = select(events.c.key).where(events.c.key.in_(changed_keys), IS_CHANGE).group_by(events.c.key)
    for key in connection.scalars(crowded.having(func.count() > MAX_CHANGES_PER_PAGE)).all():
        newest_first = select(events.c.id).where(events.c.key == key, IS_CHANGE).order_by(events.c.id.desc())
        oldest_kept = connection.scalar(newest_first.offset(MAX_CHANGES_PER_PAGE - 1).limit(1))
        changes.remove(connection, (events.c.key == key) & (events.c.id < oldest_kept) & _IS_DONE)


def _is_old(log: EventLog) -> ColumnElement[bool]:
    return (events.c.source_id == log.source_id) & (events.c.at < utc_timestamp(-MAX_AGE))
