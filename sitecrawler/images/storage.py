"""Writes and deletes image files, and keeps their records.

The highest-quality file of each image, its best copy, is in `pictures`, and its near-duplicates are in `similar_files`.
A caller that writes must hold the lock LOCK_NAME. A file is marked for cleanup, in `loose_files`, before it is written
and again when it is replaced. So a killed process never leaves a record without its file, and leaves a file without a
record only until the next cleanup. A file is moved by writing a new one and marking the old one.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path, PurePosixPath
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from sitecrawler.config.folder import DataFolder, translate_file_errors
from sitecrawler.images.info import HEAD_BYTES, ImageInfo, StoredImage
from sitecrawler.store.files import write_once
from sitecrawler.store.schema import images, loose_files, make_key, picture_heads, pictures, similar_files

LOCK_NAME = "pictures"
_MAX_FINGERPRINT_MATCHES = 8
_INFO_COLUMNS = [field.name for field in fields(ImageInfo)]
_SELECT_BEST = select(*pictures.c[("id", "path", *_INFO_COLUMNS)])
_SELECT_SIMILAR = select(*similar_files.c[("picture_id", "path", *_INFO_COLUMNS)])
_NOT_PRUNED = similar_files.c.path.is_not(None)


def get_similar_folder(folder: DataFolder) -> Path:
    """Return the folder for near-duplicates, such as thumbnails, of the files in images/."""
    return folder.path / "similar"


def build_path(folder: DataFolder, info: ImageInfo, *, is_best: bool) -> str:
    """Return an image file's path within the data folder: under images/ if `is_best`, or else under similar/."""
    extension = "jpg" if info.format == "jpeg" else info.format
    parent = folder.images if is_best else get_similar_folder(folder)
    return f"{parent.name}/{info.sha256[:2]}/{info.sha256}.{extension}"


def write_file(folder: DataFolder, path: str, content: bytes) -> None:
    """Write an image file atomically, unless it already exists."""
    write_once(folder.path / path, content, temp_path=folder.new_temp_image_path())


def mark_for_cleanup(connection: Connection, paths: Sequence[str]) -> None:
    """Make the next cleanup delete these files, unless a record names them by then."""
    if paths:
        connection.execute(insert(loose_files), [{"path": path} for path in paths])


def unmark_for_cleanup(connection: Connection, path: str) -> None:
    connection.execute(delete(loose_files).where(loose_files.c.path == path))


def needs_cleanup(connection: Connection, folder: DataFolder) -> bool:
    """Return True if any image file is marked for deletion, or was left half written."""
    return bool(connection.scalar(select(loose_files.c.path).limit(1)) or folder.find_temp_images())


def clean_up_files(connection: Connection, folder: DataFolder) -> list[int]:
    """Delete the half-written image files, and those marked for deletion that no record names.

    Clear all marks, and return the size of each deleted file.
    """
    # A marked file may be on record: a worker with its own data folder marks a file that only its folder lacks.
    marked = connection.scalars(select(loose_files.c.path)).all()
    unrecorded = [folder.path / path for path in marked if not _is_recorded(connection, path)]
    sizes = []
    for path in (*folder.find_temp_images(), *unrecorded):
        with translate_file_errors(path), suppress(FileNotFoundError):
            size = path.stat().st_size
            path.unlink()
            sizes.append(size)
    for path in unrecorded:
        delete_thumbnail(folder, path.name)
    connection.execute(delete(loose_files))
    return sizes


def delete_thumbnail(folder: DataFolder, image_path: str) -> None:
    path = folder.get_thumbnail_path(image_path)
    with translate_file_errors(path):
        path.unlink(missing_ok=True)


def mark_placeholders(connection: Connection, urls: Sequence[str], sha256: str) -> None:
    """Record that these URLs gave a placeholder with this hash, and drop its file unless another URL has it."""
    has_url = images.c.key.in_(map(make_key, urls))
    values = {"picture_id": None, "own_sha256": None, "is_too_small": None, "is_placeholder": True}
    connection.execute(update(images).where(has_url).values(values))
    if connection.scalar(select(images.c.id).where(images.c.own_sha256 == sha256).limit(1)):
        return
    remove_similar(connection, sha256)
    best = find_best(connection, sha256, via_duplicates=False)
    if best and not connection.scalar(select(images.c.id).where(images.c.picture_id == best.id).limit(1)):
        remove_best(connection, [best.id])
        mark_for_cleanup(connection, [best.path])


def find_best(connection: Connection, sha256: str, *, via_duplicates: bool) -> StoredImage | None:
    """Return the record of the file in images/ with this hash, or None.

    With `via_duplicates`, the hash may also be that of any downloaded duplicate or near-duplicate of the file.
    """
    row = connection.execute(_SELECT_BEST.where(pictures.c.sha256 == sha256)).first()
    if not row and via_duplicates:
        query = _SELECT_BEST.join(images, images.c.picture_id == pictures.c.id).where(images.c.sha256 == sha256)
        row = connection.execute(query.order_by(images.c.id).limit(1)).first()
    return _to_stored_image(row) if row else None


def load_best(connection: Connection, ids: Sequence[int]) -> list[StoredImage]:
    """Return the records of the files in images/ with these ids, leaving out any id that has no record."""
    query = _SELECT_BEST.where(pictures.c.id.in_(ids)).order_by(pictures.c.id)
    return [_to_stored_image(row) for row in connection.execute(query)] if ids else []


def stream_fingerprints(connection: Connection, after_id: int) -> Iterator[tuple[int, bytes]]:
    """Yield (id, perceptual hash and checksum) for each file in images/ with an id above `after_id`, by id."""
    query = select(picture_heads).where(picture_heads.c.id > after_id)
    yield from connection.execute(query.order_by(picture_heads.c.id).execution_options(stream_results=True))


def add_best(connection: Connection, info: ImageInfo, path: str) -> int:
    """Record the file at `path` as the highest-quality file of its image, and return its new id.

    It replaces any record with the same hash, takes over that record's duplicates, and is no longer marked for
    deletion.
    """
    # The image has a record already if its file had disappeared and was downloaded again.
    old_ids = _find_best_ids(connection, info.sha256)
    remove_best(connection, old_ids)
    result = connection.execute(insert(pictures), asdict(info) | {"path": path})
    assert result.inserted_primary_key is not None
    best_id = int(result.inserted_primary_key[0])
    if info.fingerprint:
        connection.execute(insert(picture_heads), {"id": best_id, "head": info.fingerprint[:HEAD_BYTES]})
    _move_group_members(connection, old_ids, best_id)
    unmark_for_cleanup(connection, path)
    return best_id


def regroup(connection: Connection, sha256: str, best_id: int, own_sha256: str) -> None:
    """Record the URLs whose pixels are stored in the file `sha256` as duplicates of the image `best_id`.

    If that file was the highest-quality file of another image, its record is deleted and all its duplicates move along.
    `own_sha256` is the hash of the stored file that from now on has those URLs' exact pixels.
    """
    old_ids = [id_ for id_ in _find_best_ids(connection, sha256) if id_ != best_id]
    remove_best(connection, old_ids)
    _move_group_members(connection, old_ids, best_id)
    changes = {"picture_id": best_id, "own_sha256": own_sha256}
    connection.execute(update(images).where(images.c.own_sha256 == sha256).values(changes))


def remove_best(connection: Connection, ids: Sequence[int]) -> None:
    """Delete the records of these files in images/. The caller must deal with the files and their URLs."""
    if ids:
        for table in (pictures, picture_heads):
            connection.execute(delete(table).where(table.c.id.in_(ids)))


def get_image_totals(connection: Connection) -> dict[str, int]:
    """Return the number of image URLs that are not icons, and the number and total size of the files in images/."""
    files, size = connection.execute(select(func.count(), func.coalesce(func.sum(pictures.c.size), 0))).one()
    urls = connection.execute(
        select(func.count(images.c.picture_id)).where(images.c.replaced_by.is_(None))
    ).scalar_one()
    return {"urls": urls, "files": files, "bytes": int(size)}


def find_similar(connection: Connection, sha256: str) -> list[StoredImage]:
    """Return the record of the near-duplicate with this hash, if it is still in similar/, as a list of one or none."""
    return _load_similar(connection, similar_files.c.sha256 == sha256)


def find_similar_by_fingerprint(connection: Connection, fingerprint: bytes) -> list[StoredImage]:
    """Return up to 8 files in similar/ with this fingerprint's hash and checksum, which may have the same pixels."""
    return _load_similar(connection, similar_files.c.head == fingerprint[:HEAD_BYTES].hex(), _MAX_FINGERPRINT_MATCHES)


def find_similar_to_best(connection: Connection, best_id: int) -> list[StoredImage]:
    """Return the near-duplicates of the image `best_id` that are still in similar/, newest first."""
    return _load_similar(connection, similar_files.c.picture_id == best_id)


def add_similar(connection: Connection, info: ImageInfo, path: str, best_id: int) -> None:
    """Record the file at `path` as a near-duplicate of the image `best_id`, and unmark it for deletion."""
    remove_similar(connection, info.sha256)
    head = (info.fingerprint or b"")[:HEAD_BYTES].hex()
    connection.execute(insert(similar_files), asdict(info) | {"path": path, "picture_id": best_id, "head": head})
    unmark_for_cleanup(connection, path)


def remove_similar(connection: Connection, sha256: str) -> None:
    """Delete the record of the near-duplicate with this hash, if there is one, and mark its file for deletion."""
    mark_for_cleanup(connection, [stored.path for stored in find_similar(connection, sha256)])
    connection.execute(delete(similar_files).where(similar_files.c.sha256 == sha256))


def get_similar_hashes(connection: Connection) -> list[str]:
    """Return the hashes of all near-duplicate images whose files are still in similar/."""
    return list(connection.scalars(select(similar_files.c.sha256).where(_NOT_PRUNED)))


def get_similar_paths(connection: Connection, hashes: Sequence[str]) -> list[tuple[str, str, str]]:
    """Return (hash, path, path of the better file it duplicates) for each of `hashes` that is still in similar/."""
    query = select(*similar_files.c["sha256", "path"], pictures.c.path).where(similar_files.c.sha256.in_(hashes))
    query = query.join_from(similar_files, pictures, pictures.c.id == similar_files.c.picture_id).where(_NOT_PRUNED)
    return [(row[0], row[1], row[2]) for row in connection.execute(query)]


def mark_pruned(connection: Connection, paths: dict[str, str]) -> None:
    """Mark near-duplicate files, given as hash to path, for deletion.

    Their records stay, without a path, so that no run downloads them again.
    """
    mark_for_cleanup(connection, list(paths.values()))
    connection.execute(update(similar_files).where(similar_files.c.sha256.in_(paths)).values(path=None))


def _is_recorded(connection: Connection, path: str) -> bool:
    sha256 = PurePosixPath(path).stem
    return any(
        connection.scalar(select(table.c.path).where(table.c.sha256 == sha256)) == path
        for table in (pictures, similar_files)
    )


def _find_best_ids(connection: Connection, sha256: str) -> list[int]:
    return list(connection.scalars(select(pictures.c.id).where(pictures.c.sha256 == sha256)))


def _move_group_members(connection: Connection, old_ids: Sequence[int], new_id: int) -> None:
    if old_ids:
        for table in (images, similar_files):
            connection.execute(update(table).where(table.c.picture_id.in_(old_ids)).values(picture_id=new_id))


def _load_similar(
    connection: Connection, condition: ColumnElement[bool], limit: int | None = None
) -> list[StoredImage]:
    query = _SELECT_SIMILAR.where(condition, _NOT_PRUNED).order_by(similar_files.c.id.desc()).limit(limit)
    return [_to_stored_image(row) for row in connection.execute(query)]


def _to_stored_image(row: Sequence[Any]) -> StoredImage:
    return StoredImage(row[0], row[1], ImageInfo(*row[2:]))
