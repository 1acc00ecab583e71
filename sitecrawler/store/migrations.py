"""Creates the tables of a new store, or migrates a store from format 4 to the current format."""

import secrets

from sqlalchemy import Connection, delete, insert, inspect, select, update
from sqlalchemy.schema import CreateColumn

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.store.format_check import FORMAT
from sitecrawler.store.schema import images, metadata, store_info


def get_identity_if_current(connection: Connection) -> str | None:
    """Return the store's random id, or None if the store must first be created or migrated."""
    if not inspect(connection).has_table(store_info.name):
        return None
    return connection.scalars(select(store_info.c.identity).where(store_info.c.format == FORMAT)).first()


def migrate(connection: Connection, folder: DataFolder) -> str:
    """Create the tables, columns and indexes that are missing, update old rows, commit, and return the store's id.

    MySQL commits each schema change separately. So every step can be repeated, and the format number is written last.
    """
    if folder.database_url:
        _claim_database(connection, folder)
    else:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT}")
    metadata.create_all(connection)
    _add_own_sha256(connection)
    for table in metadata.tables.values():
        for index in table.indexes:
            index.create(connection, checkfirst=True)
    connection.execute(update(images).where(images.c.own_sha256.is_(None)).values(own_sha256=images.c.sha256))
    identity: str | None = connection.scalar(select(store_info.c.identity))
    # Only a new store marks the folder, because a read-only command may migrate an old store from any folder.
    if not identity:
        identity = secrets.token_hex(16)
        folder.write_marker(identity)
    connection.execute(delete(store_info))
    connection.execute(insert(store_info).values(identity=identity, format=FORMAT))
    connection.commit()
    return identity


def _add_own_sha256(connection: Connection) -> None:
    """Add the column `images.own_sha256`, which format 4 lacks."""
    column = images.c.own_sha256
    if column.name not in {existing["name"] for existing in inspect(connection).get_columns(images.name)}:
        connection.exec_driver_sql(f"ALTER TABLE {images.name} ADD COLUMN {CreateColumn(column).compile(connection)}")


def _claim_database(connection: Connection, folder: DataFolder) -> None:
    """Raise if another program's tables have our names. Otherwise create the table that marks the database as ours.

    That table is created first and filled last, so that a half-created store is not mistaken for another program's.
    """
    existing = set(inspect(connection).get_table_names()) & metadata.tables.keys()
    if existing and store_info.name not in existing:
        raise StorageError(
            f"The database {folder.store_location} has tables of another program: {', '.join(sorted(existing))}. "
            "Give sitecrawler a database of its own."
        )
    store_info.create(connection, checkfirst=True)
