"""Creates the tables of a new store, or migrates a store from format 4 to the current format.

SQLite and PostgreSQL do that in one transaction. MySQL commits each schema change separately, so every step can be
repeated, and from the first to the last the store has a format number that no release takes for a usable one.
"""

import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, insert, inspect, select, update
from sqlalchemy.schema import CreateColumn

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.store import format4, format4_pages, format4_records, statement_buffer
from sitecrawler.store.format_check import FORMAT, MIGRATING, get_folder_server
from sitecrawler.store.migration_progress import Step, run_with_progress
from sitecrawler.store.schema import metadata, store_info

_POLL_SECONDS = 0.1


def get_identity(connection: Connection) -> str | None:
    """Return the store's random id, whatever its format, or None if the store has not been created."""
    return connection.scalar(select(store_info.c.identity)) if inspect(connection).has_table(store_info.name) else None


def get_identity_if_current(connection: Connection) -> str | None:
    """Return the store's random id, or None if the store must first be created or migrated."""
    if not inspect(connection).has_table(store_info.name):
        return None
    return connection.scalars(select(store_info.c.identity).where(store_info.c.format == FORMAT)).first()


def migrate(connection: Connection, folder: DataFolder) -> str:
    """Create the store or bring it to the current format, commit, and return its id. The caller holds the lock."""
    with _outlast_killed_migration(connection, folder):
        if identity := get_identity_if_current(connection):
            return identity
        tables = _begin(connection, folder)
        if tables and (identity := connection.scalar(select(store_info.c.identity))):
            connection.execute(update(store_info).values(format=MIGRATING + FORMAT))
            title = f"Upgrading {folder.store_location} to format {FORMAT}. Older releases will no longer open it."
            run_with_progress(connection, title, _STEPS)
        else:
            if tables:  # A first run was killed, perhaps one of the last release.
                for step in _STEPS:
                    step.run(connection)
            else:
                others = [table for table in metadata.tables.values() if table is not store_info]
                metadata.create_all(connection, others, checkfirst=False)
            # Only a new store marks the folder, because a read-only command may migrate an old store from any folder.
            identity = secrets.token_hex(16)
            folder.write_marker(identity)
        connection.execute(delete(store_info))
        connection.execute(insert(store_info).values(identity=identity, format=FORMAT))
        statement_buffer.commit(connection)
    return identity


@contextmanager
def _outlast_killed_migration(connection: Connection, folder: DataFolder) -> Iterator[None]:
    """Wait until a server has ended the last statement of a killed migration, which may still add a column or an index.

    It takes a lock on the migration's own `connection`, which a server frees only when that connection's last statement
    has ended. The store's other locks have a separate connection, and so end at the kill.
    """
    if not (server := get_folder_server(folder)):
        yield
        return
    lock_id = (zlib.crc32(f"{server.address.name} migration".encode()),)
    while not connection.exec_driver_sql(server.try_lock_sql, lock_id).scalar():
        time.sleep(_POLL_SECONDS)
    yield
    connection.exec_driver_sql(server.unlock_sql, lock_id)


def _begin(connection: Connection, folder: DataFolder) -> set[str]:
    """Begin the transaction, create the table that marks the database as ours, and return our tables that existed.

    That table is created first and filled last, so that a half-created store is not mistaken for another program's.
    Raise StorageError if another program's tables have our names.
    """
    if folder.database_url:
        statement_buffer.begin(connection, may_idle=True)
    else:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")
    existing = set(inspect(connection).get_table_names()) & metadata.tables.keys()
    if store_info.name not in existing:
        if existing and folder.database_url:
            raise StorageError(
                f"The database {folder.store_location} has tables of another program: {', '.join(sorted(existing))}. "
                "Give sitecrawler a database of its own."
            )
        store_info.create(connection)
    return existing


def _create_tables(connection: Connection) -> None:
    """Create the missing tables, and add the missing columns to the others. No database rewrites a table for that."""
    inspector = inspect(connection)
    existing = set(inspector.get_table_names())
    for table in metadata.tables.values():
        if table.name not in existing:
            table.create(connection)
            continue
        names = {column["name"] for column in inspector.get_columns(table.name)}
        for column in table.c:
            if column.name not in names:
                definition = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")


def _create_indexes(connection: Connection) -> None:
    inspector = inspect(connection)
    for table in metadata.tables.values():
        names = {index["name"] for index in inspector.get_indexes(table.name)} if table.indexes else set()
        for index in table.indexes:
            if index.name not in names:
                index.create(connection)


_STEPS = (
    Step("setting the old tables aside", format4.set_aside),
    Step("adding tables and columns", _create_tables),
    Step("building indexes", _create_indexes),
    Step("converting lists, runs and webhook items", format4_records.convert),
    Step("checking pages", format4_pages.repair),
    Step("reading the facts of notices", format4_pages.read_facts),
    Step("updating images", format4_records.fill_image_hashes),
    Step("removing the old tables", format4.drop),
)
