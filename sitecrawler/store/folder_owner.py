"""Keeps a data folder to one store. Two would delete each other's pictures and rebuild each other's index.

A store in SQLite is in the folder itself. One on a server leaves a marker file there: see `DataFolder.meet`.
"""

import shlex
from pathlib import Path

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.exceptions import ConfigError


def check(folder: DataFolder, identity: str | None) -> None:
    """Raise if another store uses `folder`. `identity` is None for a store that has yet to be made."""
    with translate_file_errors(folder.path):
        others = _other_stores(folder, identity)
    if not others:
        return
    ours = f"the database {folder.store_location}" if folder.database_url else "a store in SQLite"
    theirs = " and ".join(others.values())
    hint = "" if folder.database_url else "To use that database, set SITECRAWLER_DATABASE. "
    raise ConfigError(
        f"The data folder {folder.path} is used by {theirs}, so {ours} cannot write to it: "
        "each would delete the other's pictures and replace its index.\n"
        f"{hint}Give each database its own SITECRAWLER_DATA. If the other is no longer in use, or this folder is a "
        f"copy, move this out of it: {shlex.join(map(str, others))}"
    )


def claim(folder: DataFolder, identity: str) -> bool:
    """Make `folder` if need be, and mark it as this store's. Return whether it was not marked so before."""
    check(folder, identity)
    folder.create()
    with translate_file_errors(folder.path):
        for marker, name in folder.read_markers().items():
            if marker != folder.get_marker_path(identity) and _is_abandoned(folder, name):
                marker.unlink(missing_ok=True)
    is_new = folder.write_marker(identity)
    check(folder, identity)  # another store may have come at the same moment
    return is_new


def _other_stores(folder: DataFolder, identity: str | None) -> dict[Path, str]:
    """Return the file that shows each other store, and words for that store."""
    others = {}
    if folder.database_url and folder.has_sqlite_store:
        others[folder.store] = "a store in SQLite"
    for marker, name in folder.read_markers().items():
        if folder.database_url and identity and marker == folder.get_marker_path(identity):
            # A database that was filled from a dump has the identity of its original.
            if name not in ("", folder.database_name):
                others[marker] = f'the database "{name}"'
        elif not _is_abandoned(folder, name):
            others[marker] = f'another database, "{name}"' if name else "another database"
    return others


def _is_abandoned(folder: DataFolder, name: str) -> bool:
    """Tell whether a marker is left from a first run on this database that was killed before it stored anything."""
    is_unused = not any(path.exists() for path in (folder.index, folder.images, folder.files))
    return bool(name) and name == folder.database_name and is_unused
