"""Makes a store, or brings an older one to the current format."""

import secrets

from sqlalchemy import Connection, delete, insert, inspect, select, update
from sqlalchemy.schema import CreateColumn

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.store.format_check import FORMAT
from sitecrawler.store.schema import images, metadata, store_info


def identity_if_current(connection: Connection) -> str | None:
    if not inspect(connection).has_table(store_info.name):
        return None
    identity: str | None = connection.scalar(select(store_info.c.identity).where(store_info.c.format == FORMAT))
    return identity


def make_current(connection: Connection, folder: DataFolder) -> str:
    """Create the tables, columns and indexes that are missing, and return the store's identity.

    MySQL commits each of those by itself. So every step can be repeated, and the format's number is written last.
    """
    if folder.database_url:
        _claim_the_names(connection, folder)
    else:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")
    metadata.create_all(connection)
    _add_own_sha256(connection)
    for index in (index for table in metadata.tables.values() for index in table.indexes):
        index.create(connection, checkfirst=True)
    connection.execute(update(images).where(images.c.own_sha256.is_(None)).values(own_sha256=images.c.sha256))
    identity: str | None = connection.scalar(select(store_info.c.identity))
    # Only a new store marks the folder: a command that only reads may upgrade an old one from any folder.
    if not identity:
        identity = secrets.token_hex(16)
        folder.write_marker(identity)
    connection.execute(delete(store_info))
    connection.execute(insert(store_info).values(identity=identity, format=FORMAT))
    connection.commit()
    return identity


def _add_own_sha256(connection: Connection) -> None:
    """Add the column that the table of images lacks before format 5."""
    column = images.c.own_sha256
    if column.name not in {each["name"] for each in inspect(connection).get_columns(images.name)}:
        connection.exec_driver_sql(f"ALTER TABLE {images.name} ADD COLUMN {CreateColumn(column).compile(connection)}")


def _claim_the_names(connection: Connection, folder: DataFolder) -> None:
    """The store's own table is made first and filled last, because MySQL commits each table and index by itself."""
    present = set(inspect(connection).get_table_names()) & metadata.tables.keys()
    if present and store_info.name not in present:
        raise StorageError(
            f"The database {folder.store_location} has tables of another program: {', '.join(sorted(present))}. "
            "Give sitecrawler a database of its own."
        )
    store_info.create(connection, checkfirst=True)
