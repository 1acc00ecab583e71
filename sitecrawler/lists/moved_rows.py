"""Knows a list's rows again after their site has moved to or from https or www, or changed a session id."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import bindparam, select

from sitecrawler.extract.session_ids import find_session_candidate, remove_parameter
from sitecrawler.extract.urls import get_url_variants
from sitecrawler.items import Row, RowState
from sitecrawler.store.bulk import batched
from sitecrawler.store.database import Database
from sitecrawler.store.schema import list_rows, make_key

_ROWS = select(list_rows.c.url, list_rows.c.title, list_rows.c.state, list_rows.c.stored_at).where(
    list_rows.c.list_id == bindparam("list"), list_rows.c.key.in_(bindparam("keys", expanding=True))
)
# With three keys for each, this stays under every database's limit on parameters.
_ROWS_AT_ONCE = 500


def as_first_stored(database: Database, list_id: int, rows: Sequence[Row]) -> dict[str, Row]:
    """By its present URL, each of these unknown rows that is stored under an earlier one, with that URL."""
    moved: dict[str, Row] = {}
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        spellings = [(url, row) for row in rows[start : start + _ROWS_AT_ONCE] for url in get_url_variants(row.url)]
        found = database.fetch_all(_ROWS.params(list=list_id, keys=[make_key(url) for url, _ in spellings]))
        # A row that failed may be had only at its new address.
        titles = {each.url: each.title for each in found if each.stored_at and each.state != RowState.FAILED}
        # The title guards against a host whose www is another site.
        moved |= {row.url: replace(row, url=url) for url, row in spellings if titles.get(url) == row.title}
    return moved | _under_another_session_id(database, list_id, rows)


def _under_another_session_id(database: Database, list_id: int, rows: Sequence[Row]) -> dict[str, Row]:
    """Find the rows that are stored with the same title and date, and another value of an id that they all share.

    That proves a session which a probe cannot, such as one that is tied to the visitor's address.
    """
    if len(rows) < 2 or not (parameter := find_session_candidate(row.url for row in rows)):
        return {}
    stored = {}
    for titles in batched({row.title for row in rows}):
        query = select(*list_rows.c["url", "title", "published"]).where(
            list_rows.c.list_id == list_id, list_rows.c.title.in_(titles), list_rows.c.state == RowState.STORED
        )
        for url, title, published in database.fetch_all(query):
            old = find_session_candidate([url])
            stored[remove_parameter(url, old) if old else url, title, published] = url
    found = ((row, stored.get((remove_parameter(row.url, parameter), row.title, row.published))) for row in rows)
    return {row.url: replace(row, url=url) for row, url in found if url and parameter in row.url}
