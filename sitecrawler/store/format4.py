"""Defines the tables of format 4 that the migration replaces, sets them aside under other names, and drops them."""

from sqlalchemy import Boolean, Column, Connection, MetaData, Table, inspect

from sitecrawler.store.columns import Number, Utf8Text

_PREFIX = "format4_"
_metadata = MetaData()


def _define(name: str, *, numbers: str, texts: str, flags: str = "") -> Table:
    """Return a table under the name that it has once it is set aside. Each argument lists the columns of one type."""
    return Table(
        _PREFIX + name,
        _metadata,
        *(Column(column, Number) for column in numbers.split()),
        *(Column(column, Utf8Text) for column in texts.split()),
        *(Column(column, Boolean) for column in flags.split()),
    )


announcements = _define("announcements", numbers="row_id setbacks", texts="key state")
baselines = _define("baselines", numbers="list_id", texts="recipe")
lists = _define(
    "lists",
    numbers="id whole_through checked_through",
    texts="crawl name site recipe unchecked_since unsure_since last_run_at last_success_at problem",
    flags="is_oldest_first",
)
runs = _define(
    "runs",
    numbers="id max_depth exit_status stored failed",
    texts="crawl start started_at ended_at ending",
    flags="got_cookies",
)


def set_aside(connection: Connection) -> None:
    """Rename the tables, so that a process of the last release that is still running cannot write what would be lost.

    A table is known by its columns, since the current format has a `runs` too, and another program may have a `lists`.
    """
    inspector = inspect(connection)
    existing = set(inspector.get_table_names())
    for table in _metadata.tables.values():
        name = table.name.removeprefix(_PREFIX)
        if name in existing and {column["name"] for column in inspector.get_columns(name)} == set(table.c.keys()):
            connection.exec_driver_sql(f"ALTER TABLE {name} RENAME TO {table.name}")
            if connection.dialect.name == "postgresql":  # These would keep names that the new table should have.
                connection.exec_driver_sql(f"ALTER INDEX IF EXISTS {name}_pkey RENAME TO {table.name}_pkey")
                connection.exec_driver_sql(f"ALTER SEQUENCE IF EXISTS {name}_id_seq RENAME TO {table.name}_id_seq")


def is_set_aside(connection: Connection) -> bool:
    """Return True if all of the tables have been set aside, and none has been dropped yet."""
    return _metadata.tables.keys() <= set(inspect(connection).get_table_names())


def drop(connection: Connection) -> None:
    _metadata.drop_all(connection)
