"""Stores the alerts, each with its progress through the events."""

import stat
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from sitecrawler.alerts import outbox
from sitecrawler.alerts.rules import Alert, AlertError, SavedReceiver, WatchedList
from sitecrawler.config.folder import DataFolder
from sitecrawler.config.values import suggest_name
from sitecrawler.extract.text import normalize_space
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventKind, get_last_id
from sitecrawler.store.schema import alerts, runs


@dataclass(frozen=True, slots=True)
class SaveResult:
    """Says whether an alert has replaced an earlier one, and how many events waited only for receivers that it lost."""

    alert: Alert
    has_replaced: bool = False
    dropped: int = 0


def get_all(connection: Connection) -> list[Alert]:
    """Return every alert, oldest first."""
    found = []
    for row in connection.execute(select(alerts).order_by(alerts.c.id)).mappings():
        values: dict[str, Any] = dict(row) | {
            "lists": tuple(WatchedList(**each) for each in row["lists"]),
            "sites": tuple(row["sites"]),
            "kinds": tuple(map(EventKind, row["kinds"])),
            "receivers": tuple(SavedReceiver(**each) for each in row["receivers"]),
        }
        found.append(Alert(**values))
    return found


def get(connection: Connection, name: str) -> Alert:
    """Return the alert with this name, or raise AlertError."""
    by_name = {alert.name: alert for alert in get_all(connection)}
    if alert := by_name.get(normalize_space(name)):
        return alert
    advice = suggest_name(name, list(by_name), "alerts") if by_name else "None has been added yet."
    raise AlertError("name", f'There is no alert "{name}". {advice}')


def save(database: Database, alert: Alert, *, replacing: str | None = None) -> SaveResult:
    """Store an alert, in place of any that has its name, or of the one called `replacing`. Raises AlertError.

    A new alert starts from now. A replaced one keeps its progress, and what waited for a receiver that it has lost goes
    to those that it has gained, since a URL changes with its token.
    """
    if not alert.receivers:
        raise AlertError("receivers", "An alert needs a receiver.")
    _make_store_private(database.folder)
    return database.write(_save, alert, replacing)


def remove(connection: Connection, name: str) -> int:
    """Delete an alert, and return how many events waited for it. Raises AlertError."""
    alert = get(connection, name)
    connection.execute(delete(alerts).where(alerts.c.id == alert.id))
    return outbox.drop(connection, alert.id, [receiver.key for receiver in alert.receivers])


def edit(connection: Connection, /, alert_id: int, **values: object) -> None:
    """Set the given columns of an alert."""
    connection.execute(update(alerts).where(alerts.c.id == alert_id), values)


def set_private_access(connection: Connection, *, is_allowed: bool) -> None:
    """Set whether the receivers from a browser may reach private addresses, whichever process sends to them."""
    for alert in get_all(connection):
        receivers = [each if each.is_trusted else replace(each, allows_private=is_allowed) for each in alert.receivers]
        edit(connection, alert.id, receivers=[asdict(receiver) for receiver in receivers])


def _save(connection: Connection, alert: Alert, replacing: str | None) -> SaveResult:
    namesake = next((other for other in get_all(connection) if other.name == alert.name), None)
    old = namesake if replacing is None else get(connection, replacing)
    if namesake and namesake != old:
        raise AlertError("name", f'There is an alert "{alert.name}" already.')
    alert = replace(alert, next_digest_at=alert.get_next_digest(datetime.now(UTC)))
    if not old:
        last_run_id = connection.scalar(select(func.max(runs.c.id))) or 0
        alert = replace(alert, last_event_id=get_last_id(connection), after_run_id=last_run_id)
        connection.execute(insert(alerts), _to_row(alert))
        return SaveResult(get(connection, alert.name))
    alert = replace(alert, id=old.id, last_event_id=old.last_event_id, after_run_id=old.after_run_id)
    if (alert.digest, alert.time_zone) == (old.digest, old.time_zone):
        alert = replace(alert, next_digest_at=old.next_digest_at)
    elif not alert.digest:
        outbox.release_held(connection, alert.id)
    edit(connection, alert.id, **_to_row(alert))
    old_keys, new_keys = ({receiver.key for receiver in each.receivers} for each in (old, alert))
    lost, gained = old_keys - new_keys, new_keys - old_keys
    outbox.copy(connection, alert.id, lost, gained)
    dropped = outbox.drop(connection, alert.id, lost)
    return SaveResult(alert, has_replaced=True, dropped=0 if gained else dropped)


def _to_row(alert: Alert) -> dict[str, object]:
    return {name: value for name, value in asdict(alert).items() if name != "id"}


def _make_store_private(folder: DataFolder) -> None:
    """Make an SQLite store unreadable to other users if its folder is not, since it is about to hold tokens."""
    for suffix in ("", "-wal", "-shm"):
        path = folder.store.with_name(folder.store.name + suffix)
        # The file may be missing or another user's, or be on a file system that has no modes.
        with suppress(OSError):
            if folder.path.stat().st_mode & stat.S_IXOTH:
                path.chmod(stat.S_IMODE(path.stat().st_mode) & ~stat.S_IRWXO)
