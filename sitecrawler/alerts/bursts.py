"""Loads the events that are due for a receiver, and groups them into bursts, which are packed into messages."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, select

from sitecrawler.alerts import saved_alerts
from sitecrawler.alerts.notifications import MessageHeading, Notification
from sitecrawler.alerts.outbox import OutboxEntry
from sitecrawler.alerts.receivers import Receiver
from sitecrawler.alerts.receivers.packing import TextReceiver
from sitecrawler.alerts.rules import Alert, AlertError, get_service_language, read_query
from sitecrawler.credentials import redact_urls
from sitecrawler.extract.facts.model import FactType
from sitecrawler.items import Page
from sitecrawler.search.folding import fold
from sitecrawler.search.highlighter import TermFinder
from sitecrawler.store.changes import Event, load_events
from sitecrawler.store.events import EventKind
from sitecrawler.store.fact_types import get_fact_types
from sitecrawler.store.schema import WEBHOOK_ALERT_ID, sources
from sitecrawler.store.sources import SourceKind

# More alerts than this share their messages, since one for each would use up a service's rate limit.
_MAX_SEPARATE_ALERTS = 3


@dataclass(slots=True)
class Burst:
    """Holds notifications that go under one heading, and their entries in the outbox by event's id."""

    heading: MessageHeading
    notifications: list[Notification] = field(default_factory=list)
    entries: dict[int, OutboxEntry] = field(default_factory=dict)


def load_bursts(
    connection: Connection, due: Sequence[OutboxEntry], receiver: Receiver
) -> tuple[list[Burst], list[OutboxEntry]]:
    """Return the bursts of these entries, and the entries whose event or page has been forgotten since.

    Events that have failed before go in bursts of their own, so that they block no other. A JSON webhook gets one burst
    for each of them. That would flood a chat, so there they share one, except that the first goes alone if no other
    event is due: its answer shows whether the chat works at all.
    """
    built_in = Alert(name="", language=get_service_language(receiver.label))
    alerts = {alert.id: alert for alert in saved_alerts.get_all(connection)} | {WEBHOOK_ALERT_ID: built_in}
    matched_by = {each.event_id: [alerts.get(alert_id, built_in) for alert_id in each.alert_ids] for each in due}
    notifications = _load_notifications(connection, matched_by)
    headings = {event_id: matched_by[event_id][0].heading for event_id in notifications}
    is_for_people = isinstance(receiver, TextReceiver)
    shared = _share_headings(headings.values()) if is_for_people else {}
    bursts: dict[tuple[MessageHeading, bool] | int, Burst] = {}
    for entry in due:
        if heading := headings.get(entry.event_id):
            heading = shared.get(heading, heading)
            has_failed = entry.attempts > 0
            goes_alone = has_failed and (not is_for_people or not bursts)
            burst = bursts.setdefault(entry.event_id if goes_alone else (heading, has_failed), Burst(heading))
            burst.notifications.append(notifications[entry.event_id])
            burst.entries[entry.event_id] = entry
    return list(bursts.values()), [entry for entry in due if entry.event_id not in notifications]


def _share_headings(headings: Iterable[MessageHeading]) -> dict[MessageHeading, MessageHeading]:
    """Map the headings of alerts that are too many to keep apart to one that names the first of them."""
    alike = defaultdict(list)
    for heading in dict.fromkeys(headings):
        alike[replace(heading, alert="")].append(heading)
    shared: dict[MessageHeading, MessageHeading] = {}
    for common, group in alike.items():
        if len(group) > _MAX_SEPARATE_ALERTS:
            names = ", ".join(heading.alert for heading in group[:_MAX_SEPARATE_ALERTS] if heading.alert)
            shared |= dict.fromkeys(group, replace(common, alert=f"{names} +{len(group) - _MAX_SEPARATE_ALERTS}"))
    return shared


def _load_notifications(connection: Connection, matched_by: Mapping[int, Sequence[Alert]]) -> dict[int, Notification]:
    """Return by id the notification of each event that still has its source and its page."""
    found = [event for event in load_events(connection, list(matched_by)) if event.page or not event.url]
    query = select(*sources.c["id", "kind", "name", "site", "problem"])
    by_id = {row.id: row for row in connection.execute(query.where(sources.c.id.in_({e.source_id for e in found})))}
    fact_types = get_fact_types(connection)
    queries = {alert.query for alerts in matched_by.values() for alert in alerts}
    finders = {text: make_finders(text, fact_types) for text in queries}

    def describe(event: Event) -> Notification:
        source = by_id[event.source_id]
        own_finders = [finder for alert in matched_by[event.id] for finder in finders[alert.query]]
        return Notification(
            event_id=event.id,
            kind=event.kind,
            source=source.name if source.kind == SourceKind.LIST else source.site or redact_urls(source.name),
            at=event.at,
            page=event.page,
            changes=event.changes,
            diff=event.diff,
            words=find_words(event.page, own_finders) if event.page and own_finders else (),
            cause=redact_urls(source.problem or event.message or "") if event.kind == EventKind.BROKEN else "",
        )

    return {event.id: describe(event) for event in found if event.source_id in by_id}


def make_finders(text: str, fact_types: Mapping[str, FactType]) -> list[TermFinder]:
    """Return a finder for each word of an alert's query. A query that cannot be read has none."""
    with suppress(AlertError):  # The query has matched, and has gone bad since.
        if query := read_query(text, fact_types):
            return [TermFinder(term, limit=1) for term in query.terms]
    return []


def find_words(page: Page, finders: Sequence[TermFinder]) -> list[str]:
    """Return the words of a query that the page has."""
    title, rest = fold(page.title), fold("\n".join([page.text, *page.fields.values(), page.other_text]))
    found = (each for each in finders if each.find(title) or (not each.term.in_title and each.find(rest)))
    return list(dict.fromkeys(finder.term.text for finder in found))
