"""Makes a store, or brings an older one to the current format."""

import secrets

from sqlalchemy import Connection, delete, insert, inspect, select

from sitecrawler.errors import StorageError
from sitecrawler.folder import FORMAT, DataFolder
from sitecrawler.store.schema import metadata, store


def identity_if_current(connection: Connection) -> str | None:
    if not inspect(connection).has_table(store.name):
        return None
    identity: str | None = connection.scalar(select(store.c.identity).where(store.c.format == FORMAT))
    return identity


def make_current(connection: Connection, folder: DataFolder) -> str:
    """Returns the store's identity. So far formats only add, so creating what is missing serves all."""
    if folder.database_url:
        _claim_the_names(connection, folder)
    else:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")
    metadata.create_all(connection)
    for index in (index for table in metadata.tables.values() for index in table.indexes):
        index.create(connection, checkfirst=True)
    identity: str = connection.scalar(select(store.c.identity)) or secrets.token_hex(16)
    folder.meet(identity)
    connection.execute(delete(store))
    connection.execute(insert(store).values(identity=identity, format=FORMAT))
    connection.commit()
    return identity


def _claim_the_names(connection: Connection, folder: DataFolder) -> None:
    """The store's own table is made first and filled last, because MySQL commits each table and index by itself."""
    present = set(inspect(connection).get_table_names()) & metadata.tables.keys()
    if present and store.name not in present:
        raise StorageError(
            f"The database {folder.place} has tables of another program: {', '.join(sorted(present))}. "
            "Give sitecrawler a database of its own."
        )
    store.create(connection, checkfirst=True)
