"""Inserts that change the row which is there already. Each database spells them in its own way."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Insert, Table, case


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], keep: tuple[str, ...] = ()) -> None:
    """Insert each row, or overwrite the one with its `key`, except for the columns to `keep`."""
    if rows:
        connection.execute(_overwriting(connection.dialect.name, table, keep), rows)


def insert_or_change(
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
    return insert_or_change(dialect, table, ["key"], lambda offered: {name: offered[name] for name in names})
