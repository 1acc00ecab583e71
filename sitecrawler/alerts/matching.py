"""Reads the events that the alerts have not seen yet, and queues each one that matches for the alert's receivers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from sitecrawler.alerts import outbox, saved_alerts
from sitecrawler.alerts.outbox import Match
from sitecrawler.alerts.page_matching import find_matching_events
from sitecrawler.alerts.rules import Alert, AlertError, read_query
from sitecrawler.alerts.scope import Scope, get_scopes
from sitecrawler.search.query import SearchQuery
from sitecrawler.store.changes import Event, load_events
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventKind
from sitecrawler.store.fact_types import get_fact_types
from sitecrawler.store.schema import DeliveryState, alerts, events, list_rows, make_key

_BATCH_EVENTS = 250


def queue_events(database: Database) -> list[str]:
    """Queue the matches among all unread events. Return a sentence for each alert whose query no longer parses.

    Such an alert reads nothing, so it loses nothing. Matching holds no lock. If another process has read the same
    events or edited the alert meanwhile, the result is discarded.
    """
    while True:
        queries, problems = database.read(_read_queries)
        last_id, matches = database.read(_match_batch, queries)
        if last_id is None:
            return problems
        database.write(_queue_matches, matches, last_id)


def release_digests(database: Database, all_alerts: Iterable[Alert]) -> None:
    """Make the held events due of each alert whose digest's time has come, however long ago."""
    now = datetime.now(UTC)
    if any(_is_digest_due(alert, now) for alert in all_alerts):
        database.write(_release_digests, now)


def make_matches(alert: Alert, event_id: int) -> list[Match]:
    """Return the entries that queue an event for each of an alert's receivers."""
    state = DeliveryState.HELD if alert.digest else DeliveryState.DUE
    return [Match(receiver.key, alert.id, event_id, state) for receiver in alert.receivers]


def _read_queries(connection: Connection) -> tuple[dict[Alert, SearchQuery | None], list[str]]:
    queries, problems, fact_types = {}, [], get_fact_types(connection)
    for alert in saved_alerts.get_all(connection):
        try:
            queries[alert] = read_query(alert.query, fact_types)
        except AlertError as error:
            problems.append(f'The alert "{alert.name}" waits until its query is mended. {error}')
    return queries, problems


def _match_batch(
    connection: Connection, queries: dict[Alert, SearchQuery | None]
) -> tuple[int | None, dict[Alert, list[int]]]:
    """Return the id of the last of the next unread events, or None if there is none, and each reader's matches."""
    if not queries:
        return None, {}
    unread = select(events.c.id).where(events.c.id > min(alert.last_event_id for alert in queries))
    if not (event_ids := connection.scalars(unread.order_by(events.c.id).limit(_BATCH_EVENTS)).all()):
        return None, {}
    batch = load_events(connection, event_ids)
    source_ids = _find_sources(connection, batch)
    readers = [alert for alert in queries if alert.last_event_id < event_ids[-1]]
    watched = {
        alert: [event for event in batch if _is_watched(event, alert, scope, source_ids.get(event.id, ()))]
        for alert, scope in zip(readers, get_scopes(connection, readers), strict=True)
    }
    searches = {alert: query for alert in readers if (query := queries[alert]) and watched[alert]}
    candidates = {event.id: event for alert in searches for event in watched[alert]}
    found = find_matching_events(connection, list(candidates.values()), list(searches.values()))
    for alert, matching_ids in zip(searches, found, strict=True):
        watched[alert] = [event for event in watched[alert] if not event.page or event.id in matching_ids]
    return event_ids[-1], {alert: [event.id for event in each] for alert, each in watched.items()}


def _find_sources(connection: Connection, batch: Sequence[Event]) -> dict[int, Collection[int]]:
    """Return the sources for which each event of a page counts. An event of a crawl's near-duplicate has none.

    A page is new only where it was found to be. But it is changed on all its lists, whichever has seen that first.
    """
    keys = {event.id: make_key(event.url) for event in batch if event.url}
    lists = defaultdict(set)
    for key, list_id in connection.execute(
        select(*list_rows.c["key", "list_id"]).where(list_rows.c.key.in_(keys.values()))
    ):
        lists[key].add(list_id)
    return {
        event.id: {event.source_id, *(() if event.kind == EventKind.NEW else lists[keys[event.id]])}
        for event in batch
        if event.page and (lists[keys[event.id]] or not event.page.duplicate_of)
    }


def _is_watched(event: Event, alert: Alert, scope: Scope, source_ids: Collection[int]) -> bool:
    """Return True if an event is unread and of the alert's kinds and sources. `breaks.py` queues `broken` events."""
    if event.id <= alert.last_event_id:
        return False
    if event.page and source_ids:
        return event.kind in alert.kinds and scope.covers(source_ids, event.page.site)
    return event.kind == EventKind.RECOVERED and EventKind.BROKEN in alert.kinds


def _queue_matches(connection: Connection, matches: dict[Alert, list[int]], last_id: int) -> None:
    """Queue the matches of the alerts that are still as they were read, and move those past the event `last_id`."""
    unchanged = [alert for alert in saved_alerts.get_all(connection) if alert in matches]
    told = _find_told_receivers(connection, {event_id for alert in unchanged for event_id in matches[alert]})
    entries = (match for alert in unchanged for event_id in matches[alert] for match in make_matches(alert, event_id))
    outbox.add(
        connection, [match for match in entries if match.event_id not in told or match.receiver in told[match.event_id]]
    )
    is_read = alerts.c.id.in_([alert.id for alert in unchanged])
    connection.execute(alerts.update().where(is_read).values(last_event_id=last_id))


def _find_told_receivers(connection: Connection, event_ids: Collection[int]) -> dict[int, set[str]]:
    """Return, for each `recovered` event among these, the receivers that were told of the break before it."""
    recoveries = select(events.c.id, events.c.source_id).where(events.c.kind == EventKind.RECOVERED)
    breaks = select(events.c.id).where(events.c.kind == EventKind.BROKEN).order_by(events.c.id.desc()).limit(1)
    told = {}
    for event_id, source_id in connection.execute(recoveries.where(events.c.id.in_(event_ids))).all():
        break_id = connection.scalar(breaks.where(events.c.source_id == source_id, events.c.id < event_id))
        told[event_id] = outbox.get_receivers(connection, break_id) if break_id else set()
    return told


def _is_digest_due(alert: Alert, now: datetime) -> bool:
    return alert.next_digest_at is not None and datetime.fromisoformat(alert.next_digest_at) <= now


def _release_digests(connection: Connection, now: datetime) -> None:
    for alert in saved_alerts.get_all(connection):
        if _is_digest_due(alert, now):
            outbox.release_held(connection, alert.id)
            saved_alerts.edit(connection, alert.id, next_digest_at=alert.get_next_digest(now))
