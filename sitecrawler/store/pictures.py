"""The kept pictures, one row for each file."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from sitecrawler.images.picture import HEAD_BYTES, Kept, Picture
from sitecrawler.store.schema import images, loose_files, picture_heads, pictures

_KEPT = select(*pictures.c[("id", "path", *(each.name for each in fields(Picture)))])


def find(connection: Connection, sha256: str, *, or_its_stand_in: bool) -> Kept | None:
    row = connection.execute(_KEPT.where(pictures.c.sha256 == sha256)).first()
    if not row and or_its_stand_in:
        query = _KEPT.join(images, images.c.picture_id == pictures.c.id).where(images.c.sha256 == sha256)
        row = connection.execute(query.order_by(images.c.id).limit(1)).first()
    return _kept(row) if row else None


def load(connection: Connection, ids: Sequence[int]) -> list[Kept]:
    query = _KEPT.where(pictures.c.id.in_(ids)).order_by(pictures.c.id)
    return [_kept(row) for row in connection.execute(query)] if ids else []


def fingerprints(connection: Connection, after: int) -> Iterator[tuple[int, bytes]]:
    """Their heads alone, by id."""
    query = select(picture_heads).where(picture_heads.c.id > after)
    yield from connection.execute(query.order_by(picture_heads.c.id).execution_options(stream_results=True))


def add(connection: Connection, picture: Picture, path: str, in_place_of: Sequence[Kept]) -> int:
    """Returns its id. The URLs of the pictures that it replaces lead to it, and their files are let loose."""
    # It has a row already if its file had gone.
    old = [*connection.scalars(select(pictures.c.id).where(pictures.c.sha256 == picture.sha256))]
    old += [kept.id for kept in in_place_of]
    if old:
        connection.execute(delete(pictures).where(pictures.c.id.in_(old)))
    result = connection.execute(insert(pictures), asdict(picture) | {"path": path})
    assert result.inserted_primary_key is not None
    id_ = int(result.inserted_primary_key[0])
    if picture.fingerprint:
        connection.execute(insert(picture_heads), {"id": id_, "head": picture.fingerprint[:HEAD_BYTES]})
    if old:
        connection.execute(delete(picture_heads).where(picture_heads.c.id.in_(old)))
        connection.execute(update(images).where(images.c.picture_id.in_(old)).values(picture_id=id_))
    if in_place_of:
        connection.execute(insert(loose_files), [{"path": kept.path} for kept in in_place_of])
    connection.execute(delete(loose_files).where(loose_files.c.path == path))
    return id_


def totals(connection: Connection) -> dict[str, int]:
    files, size = connection.execute(select(func.count(), func.coalesce(func.sum(pictures.c.size), 0))).one()
    urls = connection.execute(select(func.count(images.c.picture_id))).scalar_one()
    return {"urls": urls, "files": files, "bytes": int(size)}


def _kept(row: Sequence[Any]) -> Kept:
    return Kept(row[0], row[1], Picture(*row[2:]))
