"""Selects where a row stands on its list, which orders the pages that have no date or the same date."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import FromClause, Label, Select, case, func, select

from sitecrawler.items import ListPosition
from sitecrawler.store.schema import list_rows, pages


def build_columns(rows: FromClause) -> tuple[Label[Any], ...]:
    """Return the fields of a ListPosition as columns for a query on `rows`, which is `list_rows` or an alias of it."""
    same_run = list_rows.alias()
    times = select(same_run.c.first_seen).where(
        same_run.c.run_id == rows.c.run_id, same_run.c.list_id == rows.c.list_id
    )
    earliest = times.order_by(same_run.c.first_seen).limit(1).scalar_subquery()
    # The runs of migrated rows are not known, so each of those keeps its own time.
    found_at = case((rows.c.run_id == 0, rows.c.first_seen), else_=earliest)
    return found_at.label("found_at"), rows.c.run_id.label("row_run_id"), rows.c.id.label("row_id")


def add_to_query(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Return a query on `pages` that also selects each page's position on the first list that had it."""
    first_row, any_row = list_rows.alias(), list_rows.alias()
    first_id = select(func.min(any_row.c.id)).where(any_row.c.key == pages.c.key).correlate(pages).scalar_subquery()
    is_first_row = (first_row.c.key == pages.c.key) & (first_row.c.id == first_id)
    return query.outerjoin_from(pages, first_row, is_first_row).add_columns(*build_columns(first_row))


def read(row: Mapping[Any, Any]) -> ListPosition | None:
    """Return the position in a query's result, or None if it was not selected or the page is on no list."""
    return ListPosition(row["found_at"], row["row_run_id"], row["row_id"]) if row.get("row_id") else None
