"""Reads and writes many rows at a time: in batches, as a stream, or as an upsert in any of the three SQL dialects."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, Connection, Insert, Row, Select, Table, case

Value = TypeVar("Value")


def batched(values: Iterable[Value], size: int = 500) -> Iterator[list[Value]]:
    """Split `values` into lists of at most `size`, because databases limit the parameters of one statement.

    SQLite before 3.32 allows 999, so a statement that uses its batch more than once needs a smaller size.
    """
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def stream_rows(
    connection: Connection, query: Select[*tuple[Any, ...]], buffer_size: int = 1000
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield a query's rows without loading them all. The connection can run nothing else until the last is read."""
    yield from connection.execute(query.execution_options(stream_results=True, max_row_buffer=buffer_size))


def upsert(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], preserve: tuple[str, ...] = ()
) -> None:
    """Insert each row, or overwrite the stored row that has the same `key`, except for the columns in `preserve`."""
    if rows:
        connection.execute(_build_overwrite(connection.dialect.name, table, preserve), rows)


def insert_missing(
    connection: Connection, table: Table, unique: tuple[str, ...], rows: Sequence[Mapping[str, Any]]
) -> None:
    """Insert each row unless one with its `unique` columns is stored, as it is when an outage repeats a commit."""
    if rows:
        connection.execute(_build_insert_missing(connection.dialect.name, table, unique), rows)


def build_upsert(
    dialect: str,
    table: Table,
    unique: Sequence[str],
    changes: Callable[[Any], dict[str, Any]],
    only_if: Callable[[Any], ColumnElement[bool]] | None = None,
) -> Insert:
    """Build an INSERT that updates the stored row instead when the `unique` columns conflict.

    `changes` returns the values to set, and `only_if` a condition for the update. Both receive the columns of the new
    row. MySQL assigns columns one after another, so a column that `only_if` reads must come last in `changes`.
    """
    statement = importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert(table).inline()  # It returns no id.
    new_row = statement.inserted if dialect == "mysql" else statement.excluded
    values = changes(new_row)
    condition = only_if(new_row) if only_if else None
    if dialect != "mysql":
        return cast(Insert, statement.on_conflict_do_update(index_elements=unique, set_=values, where=condition))
    if condition is not None:  # MySQL's upsert has no WHERE clause.
        values = {name: case((condition, value), else_=table.c[name]) for name, value in values.items()}
    return cast(Insert, statement.on_duplicate_key_update(list(values.items())))


@cache
def _build_insert_missing(dialect: str, table: Table, unique: tuple[str, ...]) -> Insert:
    return build_upsert(dialect, table, unique, lambda _: {unique[0]: table.c[unique[0]]})


@cache
def _build_overwrite(dialect: str, table: Table, preserve: tuple[str, ...]) -> Insert:
    names = [column.name for column in table.c if column.name not in ("id", "key", *preserve)]
    return build_upsert(dialect, table, ["key"], lambda new_row: {name: new_row[name] for name in names})
