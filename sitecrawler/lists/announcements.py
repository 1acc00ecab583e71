from typing import Any

from sqlalchemy import Connection, Row, delete, insert, literal, select, update

from sitecrawler.lists.new_items import Findings, NewItemDetector
from sitecrawler.store.bulk import batched
from sitecrawler.store.schema import announcements, baselines, list_rows

DOUBTFUL, NEWS, SENT = "doubtful", "news", "sent"


def start_detection(connection: Connection, found: Row[Any], recipe: str) -> NewItemDetector | None:
    """`found` is the list as the last run left it. None for its first walk, in which nothing is news."""
    its_baseline, its_rows = baselines.c.list_id == found.id, list_rows.c.list_id == found.id
    if found.whole_through:
        set_baseline(connection, found.id, found.recipe)
        # A whole walk has found no earlier row below them.
        judged = select(list_rows.c.id).where(its_rows, list_rows.c.id <= found.whole_through)
        connection.execute(
            delete(announcements).where(announcements.c.state == DOUBTFUL, announcements.c.row_id.in_(judged))
        )
    if not connection.scalar(select(list_rows.c.id).where(its_rows).limit(1)):
        return None
    was_whole = connection.scalar(select(baselines.c.recipe).where(its_baseline)) == recipe
    in_doubt = select(announcements.c.key).join(list_rows, list_rows.c.id == announcements.c.row_id)
    in_doubt = in_doubt.where(its_rows, announcements.c.state == DOUBTFUL)
    return NewItemDetector(was_whole=was_whole, in_doubt=set(connection.scalars(in_doubt)))


def set_baseline(connection: Connection, list_id: int, recipe: str) -> None:
    connection.execute(delete(baselines).where(baselines.c.list_id == list_id))
    connection.execute(insert(baselines).values(list_id=list_id, recipe=recipe))


def save_findings(connection: Connection, list_id: int, findings: Findings) -> None:
    """A page that was sent for one list is not sent again for another."""
    rows = select(list_rows.c.id).where(list_rows.c.list_id == list_id)
    is_covered = (announcements.c.row_id == list_rows.c.id) | (announcements.c.state == SENT)
    lacks_an_entry = ~select(announcements).where(announcements.c.key == list_rows.c.key, is_covered).exists()
    for state, keys in ((NEWS, findings.news), (DOUBTFUL, findings.doubtful)):
        for batch in batched(keys):
            entries = rows.add_columns(list_rows.c.key, literal(state), literal(0))
            entries = entries.where(list_rows.c.key.in_(batch), lacks_an_entry)
            connection.execute(insert(announcements).from_select(["row_id", "key", "state", "setbacks"], entries))
    for batch in batched(findings.confirmed):
        is_confirmed = announcements.c.row_id.in_(rows.where(list_rows.c.key.in_(batch)))
        connection.execute(
            update(announcements).where(announcements.c.state == DOUBTFUL, is_confirmed).values(state=NEWS)
        )
