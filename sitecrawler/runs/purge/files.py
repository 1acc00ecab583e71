"""The files of what is forgotten. They are listed as their records go, so that a kill cannot strand them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select, update

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.images import storage
from sitecrawler.images.storage import get_similar_folder
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.store import files, schema
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.database import Database
from sitecrawler.store.schema import images, leftovers, list_rows, pages, pictures, similar_files


def note(connection: Connection, subject: PurgeTarget, paths: Iterable[str]) -> None:
    connection.execute(insert(leftovers), [{"subject": subject.key, "path": path} for path in (None, *paths)])


def is_under_way(connection: Connection, subject: PurgeTarget) -> bool:
    return bool(connection.scalar(select(leftovers.c.subject).where(leftovers.c.subject == subject.key).limit(1)))


def unused(connection: Connection, subject: PurgeTarget) -> set[str]:
    noted = select(leftovers.c.path).where(leftovers.c.subject == subject.key, leftovers.c.path.is_not(None))
    if paths := set(connection.scalars(noted)):
        for column in (pictures.c.path, similar_files.c.path, list_rows.c.path):
            paths.difference_update(
                path for (path,) in stream_rows(connection, select(column).where(column.is_not(None)))
            )
        attached = stream_rows(connection, select(pages.c.files).where(pages.c.files != []))
        paths.difference_update(file["path"] for (each,) in attached for file in each)
    return paths


def is_within(folder: DataFolder, path: str) -> bool:
    """Not if a link on its way leads out of the data folder, or to anything there but files and pictures."""
    place = (folder.path / path).parent.resolve()
    ours = folder.files, folder.images, get_similar_folder(folder)
    return any(place.is_relative_to(folder.path.resolve() / own.name) for own in ours)


def remove(folder: DataFolder, path: str) -> bool:
    """Returns whether it was there."""
    file = folder.path / path
    try:
        file.unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise StorageError(f"Cannot remove {file}: {error.strerror}.") from error
    with suppress(OSError):  # unless they are empty
        for parent in file.relative_to(folder.path).parents[:-2]:
            (folder.path / parent).rmdir()
    return True


def finish(connection: Connection, subject: PurgeTarget) -> None:
    connection.execute(delete(leftovers).where(leftovers.c.subject == subject.key))


# MERGED forgetting.best_copies: Replaces a best copy that only forgotten URLs had, while other URLs still lead to it.
#
# The replacement is recorded where it lies, in `similar/`, in the transaction that removes the records. It is moved to
# `images/` afterwards. So a kill leaves no record without its file, and none that leads to the forgotten one.


def remove_unowned(connection: Connection, folder: DataFolder, ids: Sequence[int]) -> set[str]:
    """Remove those of these best copies whose pixels no URL has, and return the paths of the files to delete.

    The best of its similar files takes the place of each. If there is none, the URLs that led to it are removed
    too, so that the next run that meets them fetches them again.
    """
    is_owned = select(images).where(images.c.own_sha256 == schema.pictures.c.sha256).exists()
    unowned = connection.scalars(select(schema.pictures.c.id).where(schema.pictures.c.id.in_(ids), ~is_owned)).all()
    paths = set()
    for old in storage.load_best(connection, unowned):
        paths.add(old.path)
        present = [
            each for each in storage.find_similar_to_best(connection, old.id) if (folder.path / each.path).exists()
        ]
        if best := max(present, key=lambda each: each.info.quality, default=None):
            storage.remove_similar(connection, best.info.sha256)
            new_id = storage.add_best(connection, best.info, best.path)
            storage.regroup(connection, old.info.sha256, new_id, best.info.sha256)
        else:
            for table in (images, schema.similar_files):
                connection.execute(delete(table).where(table.c.picture_id == old.id))
            storage.remove_best(connection, [old.id])
    return paths


def move_promoted(database: Database) -> None:
    """Copy the best copies that still lie in `similar/` to `images/`, and leave the old files to the next sweep."""
    folder = database.folder
    is_misplaced = schema.pictures.c.path.startswith(f"{storage.get_similar_folder(folder).name}/")
    for (id_,) in database.fetch_all(select(schema.pictures.c.id).where(is_misplaced)):
        (kept,) = database.read(storage.load_best, [id_])
        if (folder.path / kept.path).exists():
            path = storage.build_path(folder, kept.info, is_best=True)
            database.write(storage.mark_for_cleanup, [path])
            storage.write_file(folder, path, files.load(folder, kept.path))
            database.write(_record_move, kept.path, path, id_)


def _record_move(connection: Connection, old_path: str, path: str, picture_id: int) -> None:
    connection.execute(update(schema.pictures).where(schema.pictures.c.id == picture_id).values(path=path))
    storage.unmark_for_cleanup(connection, path)
    storage.mark_for_cleanup(connection, [old_path])
