"""Implements the built-in alert of SITECRAWLER_WEBHOOK, which tells of the new items of the lists that are run with it.

Its receiver is subscribed to each such list. So it gets what a run by hand has found on them too, but nothing of a list
that the user keeps from it. The store has only a hash of its URL.
"""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, insert, select, update

from sitecrawler.alerts import outbox
from sitecrawler.alerts.outbox import Match
from sitecrawler.config.environment import get_webhook_url
from sitecrawler.store.bulk import batched
from sitecrawler.store.events import EventKind, get_last_id
from sitecrawler.store.schema import (
    UNKNOWN_RECEIVER,
    WEBHOOK_ALERT_ID,
    DeliveryState,
    deliveries,
    events,
    subscriptions,
)

_IS_UNSENT = (deliveries.c.alert_id == WEBHOOK_ALERT_ID) & (deliveries.c.state != DeliveryState.SENT)


def get_webhook_key(settings: Mapping[Any, Any]) -> str | None:
    """Return the key of the receiver in SITECRAWLER_WEBHOOK, or None if that is not set. Raises ConfigError."""
    if not (url := get_webhook_url(settings)):
        return None
    # A run with no alert does not pay for this import.
    from sitecrawler.alerts.receivers import parse_receiver

    return parse_receiver(url, "SITECRAWLER_WEBHOOK").key


def subscribe(connection: Connection, receiver: str, source_ids: Collection[int]) -> None:
    """Make `receiver` the one that gets the events of these sources.

    If a source had another, this one takes over its progress and its waiting events, since a webhook's URL changes with
    its token. Any other source is read from the time of the receiver's last run, or from now if there was none.
    """
    for table in (subscriptions, deliveries):
        connection.execute(update(table).where(table.c.receiver == UNKNOWN_RECEIVER).values(receiver=receiver))
    stored = connection.execute(select(subscriptions)).all()
    own = {row.source_id: row for row in stored if row.receiver == receiver}
    active = {row.source_id: row for row in stored if row.is_active}
    changed_ids = [source_id for source_id in source_ids if not (source_id in own and own[source_id].is_active)]
    start = max((row.last_event_id for row in own.values() if row.is_active), default=get_last_id(connection))
    for source_id in changed_ids:
        if source_id in own:
            continue
        previous = active.get(source_id)
        after_id, last_id = (previous.after_event_id, previous.last_event_id) if previous else (start, start)
        values = {"receiver": receiver, "source_id": source_id, "after_event_id": after_id, "last_event_id": last_id}
        connection.execute(insert(subscriptions), values | {"is_active": True})
        if previous:
            waiting = select(deliveries.c.event_id).where(_IS_UNSENT, deliveries.c.receiver == previous.receiver)
            event_ids = connection.scalars(waiting.where(_is_of_sources([source_id])))
            outbox.add(connection, [Match(receiver, WEBHOOK_ALERT_ID, event_id) for event_id in event_ids])
    for batch in batched(changed_ids):
        statement = update(subscriptions).where(subscriptions.c.source_id.in_(batch))
        connection.execute(statement.values(is_active=subscriptions.c.receiver == receiver))
        state = case((deliveries.c.receiver == receiver, DeliveryState.DUE.value), else_=DeliveryState.HELD.value)
        connection.execute(update(deliveries).where(_IS_UNSENT, _is_of_sources(batch)).values(state=state))


def count_waiting(connection: Connection) -> int:
    """Return the number of new items that wait for the webhook, whether or not they are queued yet."""
    queued = select(deliveries.c.event_id).where(_IS_UNSENT, deliveries.c.state == DeliveryState.DUE)
    counts = (select(func.count()).select_from(query.subquery()) for query in (queued, _select_unqueued()))
    return sum(connection.execute(count).scalar_one() for count in counts)


def get_active_receivers(connection: Connection) -> set[str]:
    """Return the receivers that some list was last run with."""
    return set(connection.scalars(select(subscriptions.c.receiver).where(subscriptions.c.is_active).distinct()))


def is_behind(connection: Connection, receiver: str) -> bool:
    """Return True if events have been written since `queue_events` was last called for `receiver`."""
    query = select(func.min(subscriptions.c.last_event_id))
    last_read = connection.scalar(query.where(subscriptions.c.receiver == receiver, subscriptions.c.is_active))
    return last_read is not None and last_read < get_last_id(connection)


def queue_events(connection: Connection, receiver: str) -> None:
    """Queue the new items that have not been queued for `receiver` yet, and move its progress past all events."""
    is_own = (subscriptions.c.receiver == receiver) & subscriptions.c.is_active
    event_ids = connection.scalars(_select_unqueued().where(is_own))
    outbox.add(connection, [Match(receiver, WEBHOOK_ALERT_ID, event_id) for event_id in event_ids])
    connection.execute(update(subscriptions).where(is_own).values(last_event_id=get_last_id(connection)))


def _select_unqueued() -> Select[int]:
    """Return a query for the event ids of the new items that are yet to be queued for a receiver.

    A page that is on several of a receiver's lists is taken only for the first on which it was new.
    """
    earlier, its_subscription = events.alias(), subscriptions.alias()
    was_announced = (
        select(earlier.c.id)
        .join(its_subscription, its_subscription.c.source_id == earlier.c.source_id)
        .where(earlier.c.key == events.c.key, earlier.c.id < events.c.id, earlier.c.kind == EventKind.NEW)
        .where(its_subscription.c.receiver == subscriptions.c.receiver, its_subscription.c.is_active)
        .where(earlier.c.id > its_subscription.c.after_event_id)
        .exists()
    )
    is_unread = (events.c.source_id == subscriptions.c.source_id) & (events.c.id > subscriptions.c.last_event_id)
    query = select(events.c.id).join_from(subscriptions, events, is_unread)
    return query.where(subscriptions.c.is_active, events.c.kind == EventKind.NEW, ~was_announced)


def _is_of_sources(source_ids: Collection[int]) -> ColumnElement[bool]:
    return exists().where(events.c.id == deliveries.c.event_id, events.c.source_id.in_(source_ids))
