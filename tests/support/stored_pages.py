"""Reads all pages of a store, to check what a run has left there."""

from sqlalchemy import select

from sitecrawler.store import list_positions, schema
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.pages import LIST_NAMES, row_to_page


def stream_pages(connection):
    """Yield `(id, page)` in the order of first storage. Each page has its lists and its position."""
    query = list_positions.add_to_query(select(schema.pages, LIST_NAMES)).order_by(schema.pages.c.id)
    positions = list_positions.PositionReader(connection)
    rows = (row._mapping for row in stream_rows(connection, query, buffer_size=20))
    return ((row["id"], row_to_page(row, positions.read(row))) for row in rows)
