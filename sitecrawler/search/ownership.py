"""Decides whether a store may write to an index on a server.

A copy of a store has the identity and the stamps of its original. So the index also records where its store is.
"""

import socket
from collections.abc import Collection, Sequence
from pathlib import Path

from sitecrawler.config.folder import DataFolder
from sitecrawler.config.services import parse_database_url
from sitecrawler.exceptions import MisconfiguredIndexError, StorageError
from sitecrawler.search.index import LastWrite, SearchIndex, StoreLocation
from sitecrawler.store import outbox
from sitecrawler.store.database import Database
from sitecrawler.store.format_check import read_sqlite_identity


def get_location(folder: DataFolder) -> StoreLocation:
    """Return where the store of `folder` is. All folders on one database server have the same location."""
    if folder.database_url:
        address = parse_database_url(folder.database_url)
        return StoreLocation(address.origin, address.name)
    return StoreLocation(socket.gethostname(), str(folder.path.resolve()), str(folder.store.stat().st_ino))


def check_owner(database: Database, index: SearchIndex, writers: Sequence[LastWrite], known: Collection[str]) -> None:
    """Raise unless the index was written by this store, whose stamps are `known`. It may have moved since."""
    folder = database.folder
    if not all(outbox.is_own_stamp(writer.stamp, known) for writer in writers):
        raise MisconfiguredIndexError(
            f"{index} holds the pages of another data folder or database than {folder.store_location}.\n"
            "Give each its own SITECRAWLER_INDEX. To replace those pages instead: sitecrawler index rebuild"
        )
    check_not_a_copy(database, index, writers)
    if writers and not any(_may_continue(database, writer, known) for writer in writers):
        raise MisconfiguredIndexError(
            f"{index} was last written from {writers[0].location or 'another copy of this store'}, "
            f"and {folder.store_location} may be a copy of that.\n"
            "Give a copy its own SITECRAWLER_INDEX. If it was moved or restored instead: sitecrawler index rebuild"
        )


def is_same_store(writer: LastWrite, here: StoreLocation, *, is_in_sync: bool) -> bool:
    """Tell whether the store `here` is the one that wrote the index, given that no original of it is in sight."""
    there = writer.location
    if there is None:  # an earlier release recorded none
        return is_in_sync
    if (there.host, there.name) == (here.host, here.name):
        return True
    if here.inode is None:  # each machine may have its own name for a database server
        return is_in_sync and there.name == here.name
    # The folder has moved on its machine, or the machine has a new name, as a container has at each start.
    return is_in_sync and (there.host == here.host or there.inode == here.inode)


def check_not_a_copy(database: Database, index: SearchIndex, writers: Sequence[LastWrite]) -> None:
    """Raise if the folder that wrote the index is still there, and this folder is a copy of it."""
    for writer in writers:
        if writer.location and _holds_the_original(writer.location, database):
            raise MisconfiguredIndexError(
                f"{index} belongs to the data folder {writer.location.name}, "
                f"and {database.folder.path} is a copy of that.\n"
                "Give the copy its own SITECRAWLER_INDEX. If it is to replace the original, move that away first."
            )


def _may_continue(database: Database, writer: LastWrite, known: Collection[str]) -> bool:
    here, there = get_location(database.folder), writer.location
    # A folder that is closed to this user may still hold the original. The same inode shows that it does not.
    if there and there.inode != here.inode and _holds_the_original(there, database) is None:
        return False
    return is_same_store(writer, here, is_in_sync=writer.stamp in known)


def _holds_the_original(location: StoreLocation, database: Database) -> bool | None:
    """Tell whether `location` is another folder with this store in it. None if this user may not look."""
    if location.inode is None:
        return False
    other = DataFolder(Path(location.name))
    try:
        return not other.store.samefile(database.folder.store) and read_sqlite_identity(other) == database.identity
    except PermissionError:
        return None
    except (OSError, StorageError):  # gone or damaged
        return False
