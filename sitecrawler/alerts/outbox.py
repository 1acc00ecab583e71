"""Queries the receivers' outbox, which is the `deliveries` table.

An entry stays after it is sent, so that a receiver is not told the same news again through another alert or list.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from sitecrawler.store.bulk import batched
from sitecrawler.store.events import EventKind
from sitecrawler.store.schema import DeliveryState, deliveries, events, list_rows

_IS_DUE = deliveries.c.state == DeliveryState.DUE
_IS_UNSENT = deliveries.c.state.in_([DeliveryState.DUE, DeliveryState.HELD])
_IS_NEWS = (deliveries.c.receiver == bindparam("to")) & (deliveries.c.first_event_id == bindparam("news"))
_COUNT_NEWS = func.count(deliveries.c.first_event_id.distinct())


class Match(NamedTuple):
    """Says that an alert has an event for a receiver."""

    receiver: str
    alert_id: int
    event_id: int
    state: DeliveryState = DeliveryState.DUE


class OutboxEntry(NamedTuple):
    """Holds one event that is due for a receiver, the alerts that have matched it, and its failed attempts."""

    first_event_id: int
    event_id: int
    alert_ids: list[int]
    attempts: int


def add(connection: Connection, matches: Sequence[Match]) -> None:
    """Queue the matches, except those whose news their alert has queued or their receiver has been sent already."""
    first_ids = _find_first_events(connection, {match.event_id for match in matches})
    queued, sent = set(), set()
    for batch in batched(set(first_ids.values())):
        for row in connection.execute(select(deliveries).where(deliveries.c.first_event_id.in_(batch))):
            queued.add((row.first_event_id, row.receiver, row.alert_id))
            if row.state == DeliveryState.SENT:
                sent.add((row.first_event_id, row.receiver))
    rows = []
    for match in matches:
        first_id = first_ids.get(match.event_id)  # The event's source may have been forgotten meanwhile.
        key = first_id, match.receiver, match.alert_id
        if first_id and key not in queued and (first_id, match.receiver) not in sent:
            queued.add(key)
            rows.append(match._asdict() | {"first_event_id": first_id, "attempts": 0})
    if rows:
        connection.execute(insert(deliveries), rows)


def get_receivers(connection: Connection, event_id: int) -> set[str]:
    """Return the receivers for which a source's event has been queued, whether or not it is sent yet."""
    return set(connection.scalars(select(deliveries.c.receiver).where(deliveries.c.first_event_id == event_id)))


def count_due(connection: Connection) -> dict[str, int]:
    """Return how many events are due for each receiver that has any."""
    query = select(deliveries.c.receiver, _COUNT_NEWS.label("total")).where(_IS_DUE).group_by(deliveries.c.receiver)
    return {row.receiver: row.total for row in connection.execute(query)}


def count_unsent(connection: Connection) -> dict[tuple[int, str, str], int]:
    """Return the number of unsent events by alert's id, receiver and state."""
    columns = deliveries.c["alert_id", "receiver", "state"]
    rows = connection.execute(select(*columns, func.count().label("total")).where(_IS_UNSENT).group_by(*columns))
    return {(row.alert_id, row.receiver, row.state): row.total for row in rows}


def list_due(connection: Connection, receiver: str) -> list[OutboxEntry]:
    """Return what is due for `receiver`, with the fewest failed attempts first, and then in order of arrival.

    The items that arrived in one run of a list are in the list's order.
    """
    is_row = (list_rows.c.list_id == events.c.source_id) & (list_rows.c.key == events.c.key)
    tables = deliveries.outerjoin(events, events.c.id == deliveries.c.event_id).outerjoin(list_rows, is_row)
    query = select(deliveries).select_from(tables).where(_IS_DUE, deliveries.c.receiver == receiver)
    order = events.c.run_id, func.coalesce(list_rows.c.id, 0), events.c.id, deliveries.c.alert_id
    found: dict[int, OutboxEntry] = {}
    for row in connection.execute(query.order_by(deliveries.c.attempts, *order)):
        entry = found.setdefault(row.first_event_id, OutboxEntry(row.first_event_id, row.event_id, [], row.attempts))
        entry.alert_ids.append(row.alert_id)
    return list(found.values())


def mark_sent(connection: Connection, receiver: str, sent: Iterable[OutboxEntry]) -> None:
    """Record that the receiver has accepted these events, for every alert that has matched them."""
    statement = update(deliveries).where(_IS_NEWS).values(state=DeliveryState.SENT)
    connection.execute(statement, _to_parameters(receiver, sent))


def record_failed_attempt(connection: Connection, receiver: str, failed: Iterable[OutboxEntry]) -> None:
    """Add one to the failed attempts of these events. They are then sent last, and apart from the others."""
    statement = update(deliveries).where(_IS_NEWS).values(attempts=deliveries.c.attempts + 1)
    connection.execute(statement, _to_parameters(receiver, failed))


def release_held(connection: Connection, alert_id: int) -> None:
    """Make the events due that an alert holds for its digest."""
    is_held = (deliveries.c.alert_id == alert_id) & (deliveries.c.state == DeliveryState.HELD)
    connection.execute(update(deliveries).where(is_held).values(state=DeliveryState.DUE))


def copy(connection: Connection, alert_id: int, old: Collection[str], new: Collection[str]) -> None:
    """Give an alert's `new` receivers the entries of its `old` ones: what waits, and which breaks they were told of."""
    query = select(deliveries, events.c.kind).join(events, events.c.id == deliveries.c.event_id)
    query = query.where(deliveries.c.alert_id == alert_id, deliveries.c.receiver.in_(old))
    rows = connection.execute(query.where(_IS_UNSENT | (events.c.kind == EventKind.BROKEN))).all()
    rows = sorted(rows, key=lambda row: row.state == DeliveryState.SENT)
    add(connection, [Match(receiver, alert_id, row.event_id, row.state) for receiver in new for row in rows])


def drop(connection: Connection, alert_id: int, receivers: Collection[str]) -> int:
    """Delete what an alert has not yet sent to these receivers, and return the number of events."""
    conditions = _IS_UNSENT, deliveries.c.alert_id == alert_id, deliveries.c.receiver.in_(receivers)
    count = connection.execute(select(_COUNT_NEWS).where(*conditions)).scalar_one()
    connection.execute(delete(deliveries).where(*conditions))
    return count


def _find_first_events(connection: Connection, event_ids: Collection[int]) -> dict[int, int]:
    """Map each event to the first that told the same news, since a page is new or withdrawn on each of its lists."""
    first_ids: dict[int, int] = {}
    for batch in batched(event_ids):
        keys = {
            row.id: row.key
            for row in connection.execute(select(events.c.id, events.c.key).where(events.c.id.in_(batch)))
        }
        first_ids |= {event_id: event_id for event_id in keys if event_id not in first_ids}
        history = select(*events.c["id", "key", "kind"]).where(events.c.key.in_(set(keys.values()) - {None}))
        firsts: dict[str, dict[str, int]] = defaultdict(dict)
        for event_id, key, kind in connection.execute(history.order_by(events.c.id)):
            # A withdrawal ends a page's arrival, and any other event ends its withdrawal.
            firsts[key].pop(EventKind.NEW if kind == EventKind.WITHDRAWN else EventKind.WITHDRAWN, None)
            if kind != EventKind.CHANGED:
                first_ids[event_id] = firsts[key].setdefault(kind, event_id)
    return {event_id: first_ids[event_id] for event_id in event_ids if event_id in first_ids}


def _to_parameters(receiver: str, batch: Iterable[OutboxEntry]) -> list[dict[str, object]]:
    return [{"to": receiver, "news": entry.first_event_id} for entry in batch]
