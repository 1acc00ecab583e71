"""The files of kept pictures, for whoever holds the lock on them.

A file is listed as loose before it is written and after it is replaced. So a kill leaves no record without its file,
and a file without a record only until the next sweep. A file is moved by writing it anew and letting the old one loose.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path, PurePosixPath
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.images.info import HEAD_BYTES, ImageInfo, StoredImage
from sitecrawler.store.files import write_atomically
from sitecrawler.store.schema import images, loose_files, picture_heads, pictures, similar_files


def get_similar_folder(folder: DataFolder) -> Path:
    """Return the folder of the files that are only similar to one in `images`."""
    return folder.path / "similar"


def build_path(folder: DataFolder, picture: ImageInfo, *, is_best: bool) -> str:
    """Return where the file belongs, within the data folder."""
    ending = "jpg" if picture.format == "jpeg" else picture.format
    parent = folder.images if is_best else get_similar_folder(folder)
    return f"{parent.name}/{picture.sha256[:2]}/{picture.sha256}.{ending}"


def mark_for_cleanup(connection: Connection, paths: Sequence[str]) -> None:
    """Have the next sweep delete these files, unless they are on record by then."""
    if paths:
        connection.execute(insert(loose_files), [{"path": path} for path in paths])


def unmark_for_cleanup(connection: Connection, path: str) -> None:
    connection.execute(delete(loose_files).where(loose_files.c.path == path))


def write_file(folder: DataFolder, path: str, content: bytes) -> None:
    write_atomically(folder.path / path, content, temp_path=folder.new_temp_image_path())


def needs_cleanup(connection: Connection, folder: DataFolder) -> bool:
    return bool(connection.scalar(select(loose_files.c.path).limit(1)) or folder.find_temp_images())


def clean_up_files(connection: Connection, folder: DataFolder) -> list[int]:
    """Delete the half-written files and the loose ones that no record names. Return the size of each."""
    # A worker with a folder of its own lists a file that it lacks, though this folder may have it on record.
    loose = connection.scalars(select(loose_files.c.path)).all()
    unrecorded = [folder.path / path for path in loose if not _is_recorded(connection, path)]
    sizes = []
    for path in (*folder.find_temp_images(), *unrecorded):
        with translate_file_errors(path), suppress(FileNotFoundError):
            size = path.stat().st_size
            path.unlink()
            sizes.append(size)
    connection.execute(delete(loose_files))
    return sizes


def _is_recorded(connection: Connection, path: str) -> bool:
    sha256 = PurePosixPath(path).stem
    return any(
        connection.scalar(select(table.c.path).where(table.c.sha256 == sha256)) == path
        for table in (pictures, similar_files)
    )


# MERGED store.pictures: The best copy of each picture, one row for each file.


_KEPT = select(*pictures.c[("id", "path", *(each.name for each in fields(ImageInfo)))])


def find_best(connection: Connection, sha256: str, *, or_its_stand_in: bool) -> StoredImage | None:
    row = connection.execute(_KEPT.where(pictures.c.sha256 == sha256)).first()
    if not row and or_its_stand_in:
        query = _KEPT.join(images, images.c.picture_id == pictures.c.id).where(images.c.sha256 == sha256)
        row = connection.execute(query.order_by(images.c.id).limit(1)).first()
    return _kept(row) if row else None


def load_best(connection: Connection, ids: Sequence[int]) -> list[StoredImage]:
    query = _KEPT.where(pictures.c.id.in_(ids)).order_by(pictures.c.id)
    return [_kept(row) for row in connection.execute(query)] if ids else []


def stream_fingerprints(connection: Connection, after: int) -> Iterator[tuple[int, bytes]]:
    """Their heads alone, by id."""
    query = select(picture_heads).where(picture_heads.c.id > after)
    yield from connection.execute(query.order_by(picture_heads.c.id).execution_options(stream_results=True))


def add_best(connection: Connection, picture: ImageInfo, path: str) -> int:
    """Record the file at `path` as a best copy, and return its id."""
    # It has a row already if its file had gone.
    old = _ids_with(connection, picture.sha256)
    remove_best(connection, old)
    result = connection.execute(insert(pictures), asdict(picture) | {"path": path})
    assert result.inserted_primary_key is not None
    id_ = int(result.inserted_primary_key[0])
    if picture.fingerprint:
        connection.execute(insert(picture_heads), {"id": id_, "head": picture.fingerprint[:HEAD_BYTES]})
    _move_copies(connection, old, id_)
    unmark_for_cleanup(connection, path)
    return id_


def regroup(connection: Connection, sha256: str, picture_id: int, own_sha256: str) -> None:
    """Make the best copy with `picture_id` stand for the file with `sha256`, and for all that this stood for.

    `own_sha256` is of the kept file that has its pixels.
    """
    old = [id_ for id_ in _ids_with(connection, sha256) if id_ != picture_id]
    remove_best(connection, old)
    _move_copies(connection, old, picture_id)
    changes = {"picture_id": picture_id, "own_sha256": own_sha256}
    connection.execute(update(images).where(images.c.own_sha256 == sha256).values(changes))


def remove_best(connection: Connection, ids: Sequence[int]) -> None:
    """Delete the records of these best copies. Their files and their URLs are left to the caller."""
    if ids:
        for table in (pictures, picture_heads):
            connection.execute(delete(table).where(table.c.id.in_(ids)))


def get_image_totals(connection: Connection) -> dict[str, int]:
    files, size = connection.execute(select(func.count(), func.coalesce(func.sum(pictures.c.size), 0))).one()
    urls = connection.execute(select(func.count(images.c.picture_id))).scalar_one()
    return {"urls": urls, "files": files, "bytes": int(size)}


def _ids_with(connection: Connection, sha256: str) -> list[int]:
    return list(connection.scalars(select(pictures.c.id).where(pictures.c.sha256 == sha256)))


def _move_copies(connection: Connection, old_ids: Sequence[int], new_id: int) -> None:
    if old_ids:
        for table in (images, similar_files):
            connection.execute(update(table).where(table.c.picture_id.in_(old_ids)).values(picture_id=new_id))


def _kept(row: Sequence[Any]) -> StoredImage:
    return StoredImage(row[0], row[1], ImageInfo(*row[2:]))


# MERGED store.similar_files: The files that are only similar to a best copy. They stay until the user prunes them,
# since a match may be wrong.


_MOST_CANDIDATES = 8
_UNPRUNED = similar_files.c.path.is_not(None)


def find_similar(connection: Connection, sha256: str) -> list[StoredImage]:
    """Return the file with these bytes, if there is one."""
    return _load(connection, similar_files.c.sha256 == sha256)


def find_similar_by_fingerprint(connection: Connection, fingerprint: bytes) -> list[StoredImage]:
    """Return the files that may have the same pixels as the picture with `fingerprint`."""
    return _load(connection, similar_files.c.head == fingerprint[:HEAD_BYTES].hex(), _MOST_CANDIDATES)


def find_similar_to_best(connection: Connection, picture_id: int) -> list[StoredImage]:
    """Return the files that are similar to the best copy with `picture_id`."""
    return _load(connection, similar_files.c.picture_id == picture_id)


def add_similar(connection: Connection, picture: ImageInfo, path: str, picture_id: int) -> None:
    """Record the file at `path` as similar to the best copy with `picture_id`."""
    remove_similar(connection, picture.sha256)
    head = (picture.fingerprint or b"")[:HEAD_BYTES].hex()
    connection.execute(insert(similar_files), asdict(picture) | {"path": path, "picture_id": picture_id, "head": head})
    unmark_for_cleanup(connection, path)


def remove_similar(connection: Connection, sha256: str) -> None:
    """Delete a file's record, if it has one, and leave the file to the next sweep."""
    mark_for_cleanup(connection, [kept.path for kept in find_similar(connection, sha256)])
    connection.execute(delete(similar_files).where(similar_files.c.sha256 == sha256))


def get_unpruned_hashes(connection: Connection) -> list[str]:
    """Return the hashes of all that have not been pruned."""
    return list(connection.scalars(select(similar_files.c.sha256).where(_UNPRUNED)))


def get_unpruned_paths(connection: Connection, hashes: Sequence[str]) -> list[tuple[str, str, str]]:
    """Return the hash, the path and the best copy's path of each of these that has not been pruned."""
    query = select(*similar_files.c["sha256", "path"], pictures.c.path).where(similar_files.c.sha256.in_(hashes))
    query = query.join_from(similar_files, pictures, pictures.c.id == similar_files.c.picture_id).where(_UNPRUNED)
    return [(row[0], row[1], row[2]) for row in connection.execute(query)]


def mark_pruned(connection: Connection, paths: dict[str, str]) -> None:
    """Leave these files, given by hash, to the next sweep. Their records stay, so that no run fetches them again."""
    mark_for_cleanup(connection, list(paths.values()))
    connection.execute(update(similar_files).where(similar_files.c.sha256.in_(paths)).values(path=None))


def _load(connection: Connection, condition: ColumnElement[bool], limit: int | None = None) -> list[StoredImage]:
    query = select(*similar_files.c[("picture_id", "path", *(each.name for each in fields(ImageInfo)))])
    query = query.where(condition, _UNPRUNED).order_by(similar_files.c.id.desc()).limit(limit)
    return [StoredImage(row[0], row[1], ImageInfo(*row[2:])) for row in connection.execute(query)]
