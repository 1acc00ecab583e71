"""Reads where a row stands on its list, which orders the pages that have no date or the same date."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Label, Select, func, select

from sitecrawler.items import ListPosition
from sitecrawler.store.schema import list_rows, pages


def get_columns(rows: FromClause) -> tuple[Label[Any], ...]:
    """Return the columns that PositionReader needs from `rows`, which is `list_rows` or an alias of it."""
    return tuple(rows.c[name].label(f"row_{name}") for name in ("id", "run_id", "first_seen"))


def add_to_query(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Return a query on `pages` that also selects those columns of each page's row on the first list that had it."""
    first_row, any_row = list_rows.alias(), list_rows.alias()
    first_id = select(func.min(any_row.c.id)).where(any_row.c.key == pages.c.key).correlate(pages).scalar_subquery()
    is_first_row = (first_row.c.key == pages.c.key) & (first_row.c.id == first_id)
    return query.outerjoin_from(pages, first_row, is_first_row).add_columns(*get_columns(first_row))


class PositionReader:
    """Reads the positions of the list rows that meet `condition`, or of any, from the results of a query.

    It loads the time of each run's first row beforehand, because a subquery would look it up again for every row.
    """

    def __init__(self, connection: Connection, condition: ColumnElement[bool] | None = None) -> None:
        # The runs of migrated rows are not known, so each of those keeps its own time.
        query = select(list_rows.c.run_id, func.min(list_rows.c.first_seen)).where(list_rows.c.run_id != 0)
        if condition is not None:
            run_ids = select(list_rows.c.run_id).where(condition).distinct().subquery()
            query = query.join(run_ids, run_ids.c.run_id == list_rows.c.run_id)
        self._times: dict[int, str] = dict(connection.execute(query.group_by(list_rows.c.run_id)).all())

    def read(self, row: Mapping[Any, Any]) -> ListPosition | None:
        """Return the position in one result, or None if its page is on no list."""
        if row["row_id"] is None:
            return None
        return ListPosition(self._times.get(row["row_run_id"], row["row_first_seen"]), row["row_run_id"], row["row_id"])
