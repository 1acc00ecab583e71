"""Tracks how far each receiver has read the events of each source, and queues the events that it has yet to get.

A receiver is subscribed to the sources that are run with it. So it gets what a run by hand has found on them too, but
nothing of a source that the user keeps from it.
"""

from collections.abc import Collection

from sqlalchemy import Connection, Select, func, insert, literal, select, update

from sitecrawler.store.bulk import batched
from sitecrawler.store.events import EventKind, get_last_id
from sitecrawler.store.schema import UNKNOWN_RECEIVER, deliveries, events, subscriptions


def subscribe(connection: Connection, receiver: str, source_ids: Collection[int]) -> None:
    """Make `receiver` the one that gets the events of these sources.

    If a source had another, this one takes over its progress and its waiting events, since a webhook's URL changes with
    its token. Any other source is read from the time of the receiver's last run, or from now if there was none.
    """
    connection.execute(
        update(subscriptions).where(subscriptions.c.receiver == UNKNOWN_RECEIVER).values(receiver=receiver)
    )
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
        result = connection.execute(insert(subscriptions), values | {"is_active": True})
        if previous and result.inserted_primary_key:
            waiting = select(literal(result.inserted_primary_key[0]), deliveries.c.event_id, literal(0))
            waiting = waiting.where(deliveries.c.subscription_id == previous.id)
            connection.execute(insert(deliveries).from_select(list(deliveries.c), waiting))
    for batch in batched(changed_ids):
        statement = update(subscriptions).where(subscriptions.c.source_id.in_(batch))
        connection.execute(statement.values(is_active=subscriptions.c.receiver == receiver))


def select_unqueued() -> Select[int, int]:
    """Return a query for the (subscription id, event id) of the new items that are yet to be queued for a receiver.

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
    query = select(subscriptions.c.id.label("subscription_id"), events.c.id.label("event_id"))
    query = query.join_from(subscriptions, events, is_unread)
    return query.where(subscriptions.c.is_active, events.c.kind == EventKind.NEW, ~was_announced)


def is_behind(connection: Connection, receiver: str) -> bool:
    """Return True if events have been written since `queue_events` was last called for `receiver`."""
    query = select(func.min(subscriptions.c.last_event_id))
    last_read = connection.scalar(query.where(subscriptions.c.receiver == receiver, subscriptions.c.is_active))
    return last_read is not None and last_read < get_last_id(connection)


def queue_events(connection: Connection, receiver: str) -> None:
    """Queue the new items that `receiver` has not been offered yet, and move its progress past all events."""
    is_own = (subscriptions.c.receiver == receiver) & subscriptions.c.is_active
    unqueued = select_unqueued().where(is_own).add_columns(literal(0))
    connection.execute(insert(deliveries).from_select(list(deliveries.c), unqueued))
    connection.execute(update(subscriptions).where(is_own).values(last_event_id=get_last_id(connection)))
