"""Ensures that only one store uses a data folder. Two would delete each other's images and rebuild each other's index.

A store in SQLite is a file in the folder. A store on a server leaves a marker file: see `DataFolder.write_marker`.
"""

import shlex
from pathlib import Path

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.exceptions import ConfigError


def check(folder: DataFolder, identity: str | None) -> None:
    """Raise ConfigError if a store whose id is not `identity` uses `folder`. Pass None for one not yet created."""
    with translate_file_errors(folder.path):
        others = _find_other_stores(folder, identity)
    if not others:
        return
    ours = f"the database {folder.store_location}" if folder.database_url else "a store in SQLite"
    hint = "" if folder.database_url else "To use that database, set SITECRAWLER_DATABASE. "
    raise ConfigError(
        f"The data folder {folder.path} is used by {' and '.join(others.values())}, so {ours} cannot write to it: "
        "each would delete the other's pictures and replace its index.\n"
        f"{hint}Give each database its own SITECRAWLER_DATA. If the other is no longer in use, or this folder is a "
        f"copy, move this out of it: {shlex.join(map(str, others))}"
    )


def claim(folder: DataFolder, identity: str) -> bool:
    """Create `folder` if needed, and claim it for the store with the id `identity`. Raise ConfigError if it is taken.

    Only a store on a server needs a marker file for that. Return True if this call created the file.
    """
    check(folder, identity)
    folder.create()
    with translate_file_errors(folder.path):
        for marker, database_name in folder.read_markers().items():
            if marker != folder.get_marker_path(identity) and _is_abandoned(folder, database_name):
                marker.unlink(missing_ok=True)
    is_new = folder.write_marker(identity)
    check(folder, identity)  # Another store may have claimed the folder at the same moment.
    return is_new


def _find_other_stores(folder: DataFolder, identity: str | None) -> dict[Path, str]:
    """Return a description of each other store that uses `folder`, keyed by its marker file or its SQLite file."""
    others = {}
    if folder.database_url and folder.has_sqlite_store:
        others[folder.store] = "a store in SQLite"
    for marker, database_name in folder.read_markers().items():
        if folder.database_url and identity and marker == folder.get_marker_path(identity):
            # A database that was filled from a dump has the identity of its original, so compare the names too.
            if database_name not in ("", folder.database_name):
                others[marker] = f'the database "{database_name}"'
        elif not _is_abandoned(folder, database_name):
            others[marker] = f'another database, "{database_name}"' if database_name else "another database"
    return others


def _is_abandoned(folder: DataFolder, database_name: str) -> bool:
    """Return whether a marker file names the folder's own database, and the folder has no index, images or files.

    Such a marker was left by a first run that was killed before it stored anything.
    """
    is_unused = not any(path.exists() for path in (folder.index, folder.images, folder.files))
    return bool(database_name) and database_name == folder.database_name and is_unused
