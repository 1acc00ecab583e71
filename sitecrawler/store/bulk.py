"""Databases limit how many values one statement may name."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, Connection, Insert, Row, Select, Table, case

Value = TypeVar("Value")

_AT_ONCE = 500


def batched(values: Iterable[Value], size: int = _AT_ONCE) -> Iterator[list[Value]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


# MERGED store.streams: Reads a result that may be larger than memory.


def stream_rows(
    connection: Connection, query: Select[*tuple[Any, ...]], buffer_size: int = 1000
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Until its end, the connection can be asked nothing else."""
    yield from connection.execute(query.execution_options(stream_results=True, max_row_buffer=buffer_size))


# MERGED store.upserts: Inserts that change the row which is there already. Each database spells them in its own way.


def upsert(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], preserve: tuple[str, ...] = ()
) -> None:
    """Insert each row, or overwrite the one with its `key`, except for the columns to `keep`."""
    if rows:
        connection.execute(_overwriting(connection.dialect.name, table, preserve), rows)


def build_upsert(
    dialect: str,
    table: Table,
    unique: Sequence[str],
    changes: Callable[[Any], dict[str, Any]],
    only_if: Callable[[Any], ColumnElement[bool]] | None = None,
) -> Insert:
    """Both functions are given the columns of the offered row. A column that `only_if` reads must change last."""
    statement = importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    offered = statement.inserted if dialect == "mysql" else statement.excluded
    values, condition = changes(offered), only_if(offered) if only_if else None
    if dialect != "mysql":
        return cast(Insert, statement.on_conflict_do_update(index_elements=unique, set_=values, where=condition))
    # MySQL has no condition for the whole, and makes the changes one after another.
    if condition is not None:
        values = {name: case((condition, value), else_=table.c[name]) for name, value in values.items()}
    return cast(Insert, statement.on_duplicate_key_update(list(values.items())))


@cache
def _overwriting(dialect: str, table: Table, keep: tuple[str, ...]) -> Insert:
    names = [column.name for column in table.c if column.name not in ("id", "key", *keep)]
    return build_upsert(dialect, table, ["key"], lambda offered: {name: offered[name] for name in names})
