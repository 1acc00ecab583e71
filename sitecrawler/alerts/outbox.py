"""Queries the receivers' outbox, which is the `deliveries` table. An entry is deleted once its event is accepted."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from sitecrawler.alerts.subscriptions import select_unqueued
from sitecrawler.items import Page
from sitecrawler.store import pages
from sitecrawler.store.schema import deliveries, events, list_rows, subscriptions

_WITH_SUBSCRIPTION = deliveries.join(subscriptions, subscriptions.c.id == deliveries.c.subscription_id)
_IS_ENTRY = (deliveries.c.subscription_id == bindparam("subscription")) & (deliveries.c.event_id == bindparam("event"))


class Delivery(NamedTuple):
    """Holds one event that waits for a receiver, and how many attempts to send it have failed."""

    subscription_id: int
    event_id: int
    attempts: int


def count_pending(connection: Connection, receiver: str | None = None) -> int:
    """Return the number of new items that wait for `receiver`, or for any, whether or not they are queued yet."""
    queued = select(deliveries.c.event_id).select_from(_WITH_SUBSCRIPTION).where(subscriptions.c.is_active)
    queries = [queued, select_unqueued()]
    if receiver:
        queries = [query.where(subscriptions.c.receiver == receiver) for query in queries]
    return sum(connection.execute(select(func.count()).select_from(query.subquery())).scalar_one() for query in queries)


def list_pending(connection: Connection, receiver: str) -> list[Delivery]:
    """Return what is queued for `receiver`, with the fewest failed attempts first, and then in order of arrival.

    The items that arrived in one run of a list are in the list's order.
    """
    is_row = (list_rows.c.list_id == events.c.source_id) & (list_rows.c.key == events.c.key)
    tables = _WITH_SUBSCRIPTION.join(events, events.c.id == deliveries.c.event_id).outerjoin(list_rows, is_row)
    query = (
        select(deliveries).select_from(tables).where(subscriptions.c.receiver == receiver, subscriptions.c.is_active)
    )
    query = query.order_by(deliveries.c.attempts, events.c.run_id, list_rows.c.id, events.c.id)
    return [Delivery(*row) for row in connection.execute(query)]


def load_page(connection: Connection, delivery: Delivery) -> Page | None:
    """Return the page to send for a delivery, or None if it has been forgotten since."""
    event = connection.execute(select(events).where(events.c.id == delivery.event_id)).first()
    return pages.find_or_build(connection, event.url, event.source_id) if event else None


def mark_sent(connection: Connection, sent: Sequence[Delivery]) -> None:
    """Record that the receiver has accepted these events."""
    connection.execute(delete(deliveries).where(_IS_ENTRY), _to_parameters(sent))


def record_failed_attempt(connection: Connection, failed: Sequence[Delivery]) -> None:
    """Add one to the failed attempts of these events. Later deliveries send each of them last and alone."""
    connection.execute(
        update(deliveries).where(_IS_ENTRY).values(attempts=deliveries.c.attempts + 1), _to_parameters(failed)
    )


def _to_parameters(batch: Sequence[Delivery]) -> list[dict[str, int]]:
    return [{"subscription": delivery.subscription_id, "event": delivery.event_id} for delivery in batch]
