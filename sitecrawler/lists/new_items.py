"""Tells newly published rows from old rows that a run reaches for the first time, and queues them for the webhook.

The result is written to the `announcements` table in the same transaction as the rows. `alerts/outbox.py` reads it.
"""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy
from sqlalchemy import Connection, delete, insert, literal, select, update

from sitecrawler.items import Row
from sitecrawler.store.bulk import batched
from sitecrawler.store.schema import UNKNOWN_CONFIG_HASH, announcements, baselines, list_rows, make_key

# The states of an announcement: the row may be new, is new and waits for the webhook, or has been sent.
UNCONFIRMED, NEW, SENT = "doubtful", "news", "sent"


@dataclass(slots=True)
class NewItems:
    """Holds the keys of one list page's rows that are newly published, may be so, or are proven so by position."""

    new: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    # Rows that stand above a row that was stored before them. If they were unconfirmed, that proves them new.
    confirmed: list[str] = field(default_factory=list)


class NewItemDetector:
    """Classifies the unstored rows of a list, page by page, as newly published, unconfirmed or old.

    Two signs suggest that such a row is new. One is `has_baseline`, which means that the list has been read to its end
    with the current config. The other is that the row is not dated before the stored row above it. A row with both
    signs is new, and one with a single sign is unconfirmed. `unconfirmed_keys` are those that earlier runs left so.
    """

    def __init__(self, *, has_baseline: bool, unconfirmed_keys: Container[str]) -> None:
        self._has_baseline = has_baseline
        # Rows that an unfinished pass left unconfirmed. Their dates are ignored, as more new rows may stand below them.
        self._unconfirmed_keys = unconfirmed_keys
        self._seen_keys: set[str] = set()
        self._known_day_above = ""
        # A stack of (id, key), with rising ids, of the rows below which no earlier stored row has appeared yet.
        self._rows_above: list[tuple[float, str]] = []

    def classify(self, rows: Sequence[Row], stored_ids: Sequence[int | None]) -> NewItems:
        """Return the rows of a list page that are newly published, may be so, or are proven so by an older row below.

        `stored_ids` has each row's id in the store, or None. Pages must be given in order.
        """
        items = NewItems()
        for row, stored_id in zip(rows, stored_ids, strict=True):
            key = make_key(row.url)
            if key in self._seen_keys:  # Pinned rows may be on every page.
                continue
            self._seen_keys.add(key)
            day = (row.published or "")[:10]
            is_recent = not day or day >= self._known_day_above
            if stored_id is not None:
                if key not in self._unconfirmed_keys:
                    self._known_day_above = day
            elif self._has_baseline and is_recent:
                items.new.append(key)
            elif self._has_baseline or is_recent:
                items.unconfirmed.append(key)
            row_id = math.inf if stored_id is None else stored_id
            while self._rows_above and self._rows_above[-1][0] > row_id:
                items.confirmed.append(self._rows_above.pop()[1])
            self._rows_above.append((row_id, key))
        return items


def start_detection(
    connection: Connection, stored_list: sqlalchemy.Row[Any], config_hash: str
) -> NewItemDetector | None:
    """Return a detector of newly published rows, or None if the list has no stored rows, so that none counts as new.

    `stored_list` is the list's table row as the previous run left it. If that has a checkpoint, this first stores the
    outcome of the finished pass.
    """
    in_list = list_rows.c.list_id == stored_list.id
    is_unconfirmed = announcements.c.state == UNCONFIRMED
    if stored_list.whole_through:
        set_baseline(connection, stored_list.id, stored_list.recipe)
        # Rows that a finished pass never confirmed as new are old, so their announcements are deleted.
        checkpointed = select(list_rows.c.id).where(in_list, list_rows.c.id <= stored_list.whole_through)
        connection.execute(delete(announcements).where(is_unconfirmed, announcements.c.row_id.in_(checkpointed)))
    if not connection.scalar(select(list_rows.c.id).where(in_list).limit(1)):
        return None
    baseline_hash = connection.scalar(select(baselines.c.recipe).where(baselines.c.list_id == stored_list.id))
    keys = select(announcements.c.key).join(list_rows, list_rows.c.id == announcements.c.row_id)
    unconfirmed_keys = set(connection.scalars(keys.where(in_list, is_unconfirmed)))
    # After an upgrade the config is taken to be unchanged, because the other guess could miss a new row.
    has_baseline = baseline_hash in (config_hash, UNKNOWN_CONFIG_HASH)
    return NewItemDetector(has_baseline=has_baseline, unconfirmed_keys=unconfirmed_keys)


def set_baseline(connection: Connection, list_id: int, config_hash: str) -> None:
    """Record that a list has been read to its end with this config, so that rows found later are probably new."""
    connection.execute(delete(baselines).where(baselines.c.list_id == list_id))
    connection.execute(insert(baselines).values(list_id=list_id, recipe=config_hash))


def save_announcements(connection: Connection, list_id: int, items: NewItems) -> None:
    """Queue a list page's new rows for the webhook, and record those that may be new, to be queued once confirmed.

    Recorded rows that are in `items.confirmed` are queued now. A page that was sent for one list is not added for
    another.
    """
    row_ids = select(list_rows.c.id).where(list_rows.c.list_id == list_id)
    is_duplicate = (announcements.c.row_id == list_rows.c.id) | (announcements.c.state == SENT)
    is_unannounced = ~select(announcements).where(announcements.c.key == list_rows.c.key, is_duplicate).exists()
    for state, keys in ((NEW, items.new), (UNCONFIRMED, items.unconfirmed)):
        for batch in batched(keys):
            entries = row_ids.add_columns(list_rows.c.key, literal(state), literal(0))
            entries = entries.where(list_rows.c.key.in_(batch), is_unannounced)
            connection.execute(insert(announcements).from_select(["row_id", "key", "state", "setbacks"], entries))
    for batch in batched(items.confirmed):
        is_confirmed = announcements.c.row_id.in_(row_ids.where(list_rows.c.key.in_(batch)))
        connection.execute(
            update(announcements).where(announcements.c.state == UNCONFIRMED, is_confirmed).values(state=NEW)
        )
