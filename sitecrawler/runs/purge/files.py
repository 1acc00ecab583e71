"""Deletes the files of a purged site or list, and replaces each purged image by its best remaining near-duplicate.

The files are listed in the `leftovers` table by the transaction that removes their records, so that a kill cannot
strand them.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select, update

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.extract.urls import get_host
from sitecrawler.images import storage
from sitecrawler.runs.feed_journal import ItemOrigin, erase_items
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.store import files
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.database import Database
from sitecrawler.store.schema import images, leftovers, list_rows, make_key, pages, pictures, similar_files


def record_leftovers(connection: Connection, target: PurgeTarget, paths: Iterable[str]) -> None:
    """Note the files to delete after the commit. An extra row without a path marks the purge as unfinished."""
    connection.execute(insert(leftovers), [{"subject": target.key, "path": path} for path in (None, *paths)])


def has_unfinished_purge(connection: Connection, target: PurgeTarget) -> bool:
    """Return True if an earlier purge has removed the target's records, but did not reach its end."""
    return bool(connection.scalar(select(leftovers.c.subject).where(leftovers.c.subject == target.key).limit(1)))


def delete_leftovers(database: Database, target: PurgeTarget, notify: Callable[[str], None]) -> int:
    """Delete the files of the target's removed records, except those still in use, and return how many it deleted.

    A path that leads out of the data folder's own subfolders is left alone, and reported through `notify`.
    """
    folder, count = database.folder, 0
    for path in sorted(database.read(_find_unused_leftovers, target)):
        if not _is_in_own_folders(folder, path):
            notify(f"{path} is left alone: it leads out of the files and pictures in {folder.path}.")
        elif _delete_file(folder, path):
            count += 1
    return count


def erase_feed_items(database: Database, target: PurgeTarget) -> None:
    """Erase the target's items from the journals of unfinished feeds, except those that another list has too."""

    def should_erase(origin: ItemOrigin) -> bool:
        if origin.is_from_list:
            is_removed = select(target.row_filter).select_from(list_rows).where(list_rows.c.key == make_key(origin.url))
            if rows := database.fetch_all(is_removed):
                return all(removed for (removed,) in rows)
        return bool(origin.url) and target.matches_host(get_host(origin.url))

    try:
        erase_items(database.folder, should_erase)
    except OSError as error:
        raise StorageError(f"Cannot remove {error.filename}: {error.strerror}.") from error


def clear_leftovers(connection: Connection, target: PurgeTarget) -> None:
    """Drop the stored list of files to delete for the target, which marks its purge as finished."""
    connection.execute(delete(leftovers).where(leftovers.c.subject == target.key))


def replace_orphaned_best_copies(connection: Connection, folder: DataFolder, ids: Sequence[int]) -> set[str]:
    """Remove the records of those images in `ids` that no remaining URL serves, and return their files' paths.

    Each is the best copy in a group of near-duplicates, and the next best is promoted in its place. That file stays in
    `similar/` until `move_promoted_images` runs, so that a kill leaves no record without its file or pointing at the
    purged one. If there is none, the group's URLs are removed, so that a later run fetches them again.
    """
    has_url = select(images).where(images.c.own_sha256 == pictures.c.sha256).exists()
    orphan_ids = connection.scalars(select(pictures.c.id).where(pictures.c.id.in_(ids), ~has_url)).all()
    paths = set()
    for orphan in storage.load_best(connection, orphan_ids):
        paths.add(orphan.path)
        similar = storage.find_similar_to_best(connection, orphan.id)
        on_disk = [file for file in similar if (folder.path / file.path).exists()]
        if best := max(on_disk, key=lambda file: file.info.quality, default=None):
            storage.remove_similar(connection, best.info.sha256)
            new_id = storage.add_best(connection, best.info, best.path)
            storage.regroup(connection, orphan.info.sha256, new_id, best.info.sha256)
        else:
            for table in (images, similar_files):
                connection.execute(delete(table).where(table.c.picture_id == orphan.id))
            storage.remove_best(connection, [orphan.id])
    return paths


def move_promoted_images(database: Database) -> None:
    """Copy the near-duplicates that replaced purged images from `similar/` to `images/`, and update their records.

    The old files are marked for a later cleanup to delete.
    """
    folder = database.folder
    is_misplaced = pictures.c.path.startswith(f"{storage.get_similar_folder(folder).name}/")
    for (best_id,) in database.fetch_all(select(pictures.c.id).where(is_misplaced)):
        (best,) = database.read(storage.load_best, [best_id])
        if (folder.path / best.path).exists():
            path = storage.build_path(folder, best.info, is_best=True)
            database.write(storage.mark_for_cleanup, [path])
            storage.write_file(folder, path, files.load(folder, best.path))
            database.write(_record_move, best.path, path, best_id)


def _record_move(connection: Connection, old_path: str, new_path: str, best_id: int) -> None:
    connection.execute(update(pictures).where(pictures.c.id == best_id).values(path=new_path))
    storage.unmark_for_cleanup(connection, new_path)
    storage.mark_for_cleanup(connection, [old_path])


def _find_unused_leftovers(connection: Connection, target: PurgeTarget) -> set[str]:
    noted = select(leftovers.c.path).where(leftovers.c.subject == target.key, leftovers.c.path.is_not(None))
    if paths := set(connection.scalars(noted)):
        for column in (pictures.c.path, similar_files.c.path, list_rows.c.path):
            in_use = stream_rows(connection, select(column).where(column.is_not(None)))
            paths.difference_update(path for (path,) in in_use)
        attached = stream_rows(connection, select(pages.c.files).where(pages.c.files != []))
        paths.difference_update(file["path"] for (page_files,) in attached for file in page_files)
    return paths


def _is_in_own_folders(folder: DataFolder, path: str) -> bool:
    """Return True if the path, with its symlinks resolved, is in the data folder's files/, images/ or similar/."""
    parent = (folder.path / path).parent.resolve()
    subfolders = folder.files, folder.images, storage.get_similar_folder(folder)
    return any(parent.is_relative_to(folder.path.resolve() / subfolder.name) for subfolder in subfolders)


def _delete_file(folder: DataFolder, path: str) -> bool:
    """Delete a file and any subfolders that this leaves empty. Return False if the file did not exist."""
    file = folder.path / path
    if not file.is_relative_to(folder.files):
        storage.delete_thumbnail(folder, path)
    try:
        file.unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise StorageError(f"Cannot remove {file}: {error.strerror}.") from error
    with suppress(OSError):  # The first folder that is not empty ends the loop.
        for parent in file.relative_to(folder.path).parents[:-2]:
            (folder.path / parent).rmdir()
    return True
