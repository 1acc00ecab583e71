"""Decides whether a store may write to an index on a search server.

A copy of a store has the same random id and sync tokens (stamps) as its original, so the index also records where its
store is.
"""

import socket
from collections.abc import Collection, Sequence
from pathlib import Path

from sitecrawler.config.folder import DataFolder
from sitecrawler.config.services import parse_database_url
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.search.index import LastWrite, SearchIndex, StoreLocation
from sitecrawler.store.database import Database
from sitecrawler.store.format_check import read_sqlite_identity
from sitecrawler.store.outbox import is_own_stamp


def get_location(folder: DataFolder) -> StoreLocation:
    """Return where the store of `folder` is. All folders that use one database on a server get the same location."""
    if folder.database_url:
        address = parse_database_url(folder.database_url)
        return StoreLocation(address.origin, address.name)
    return StoreLocation(socket.gethostname(), str(folder.path.resolve()), str(folder.store.stat().st_ino))


def check_owner(database: Database, index: SearchIndex, writes: Sequence[LastWrite], stamps: Collection[str]) -> None:
    """Raise MisconfiguredIndexError if the index's last `writes` came from another store, or another copy of this one.

    `stamps` are the sync tokens that this store accepts. A store that has moved passes if the index has one of them.
    """
    store_location = database.folder.store_location
    if not all(is_own_stamp(write.stamp, stamps) for write in writes):
        raise MisconfiguredIndexError(
            f"{index} holds the pages of another data folder or database than {store_location}.\n"
            "Give each its own SITECRAWLER_INDEX. To replace those pages instead: sitecrawler index rebuild"
        )
    check_not_a_copy(database, index, writes)
    if writes and not any(_is_own_write(database, write, stamps) for write in writes):
        raise MisconfiguredIndexError(
            f"{index} was last written from {writes[0].location or 'another copy of this store'}, "
            f"and {store_location} may be a copy of that.\n"
            "Give a copy its own SITECRAWLER_INDEX. If it was moved or restored instead: sitecrawler index rebuild"
        )


def check_not_a_copy(database: Database, index: SearchIndex, writes: Sequence[LastWrite]) -> None:
    """Raise MisconfiguredIndexError if this data folder is a copy of one that still exists and wrote the index."""
    for write in writes:
        if write.location and _has_original(write.location, database):
            raise MisconfiguredIndexError(
                f"{index} belongs to the data folder {write.location.name}, "
                f"and {database.folder.path} is a copy of that.\n"
                "Give the copy its own SITECRAWLER_INDEX. If it is to replace the original, move that away first."
            )


def is_same_store(write: LastWrite, here: StoreLocation, *, is_in_sync: bool) -> bool:
    """Return whether the store at `here` made `write`, an index's last write.

    It did if the write's location has the same host and name. Otherwise `is_in_sync` (the store accepts the write's
    sync token) must be true, and a recorded location must have the same database name or, for SQLite, the same host or
    inode. The caller has already checked that this location does not hold the original of this store.
    """
    there = write.location
    if there is None:  # An earlier release recorded no location.
        return is_in_sync
    if (there.host, there.name) == (here.host, here.name):
        return True
    if here.inode is None:  # Each machine may have its own name for a database server.
        return is_in_sync and there.name == here.name
    # The folder has moved on its machine, or the machine has a new name, as a container has at each start.
    return is_in_sync and (there.host == here.host or there.inode == here.inode)


def _is_own_write(database: Database, write: LastWrite, valid_stamps: Collection[str]) -> bool:
    here, there = get_location(database.folder), write.location
    # A folder that this user cannot read may still hold the original, unless its store had the same inode as ours.
    if there and there.inode != here.inode and _has_original(there, database) is None:
        return False
    return is_same_store(write, here, is_in_sync=write.stamp in valid_stamps)


def _has_original(location: StoreLocation, database: Database) -> bool | None:
    """Return whether `location` is another folder whose store has this store's id, or None if access is denied."""
    if location.inode is None:
        return False
    other = DataFolder(Path(location.name))
    try:
        return not other.store.samefile(database.folder.store) and read_sqlite_identity(other) == database.identity
    except PermissionError:
        return None
    except (OSError, StorageError):  # The other store is gone or damaged.
        return False
