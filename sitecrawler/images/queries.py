"""Image URLs: what each gave, and which pages show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, case, func, select, true

from sitecrawler.extract.urls import get_site
from sitecrawler.images.info import ImageInfo
from sitecrawler.items import Image, utc_timestamp
from sitecrawler.store import failures, list_membership
from sitecrawler.store.bulk import batched, stream_rows, upsert
from sitecrawler.store.schema import images, make_key, matches_site, page_images, pages, pictures, similar_files

_IS_THE_BEST = images.c.own_sha256 == pictures.c.sha256
_ITS_SIMILAR_FILE = images.c.own_sha256 == similar_files.c.sha256
_OWN_PATH = case((_IS_THE_BEST, pictures.c.path), else_=similar_files.c.path)
_PATHS = (
    select(images.c.url, pictures.c.path, similar_files.c.path)
    .join_from(images, pictures, images.c.picture_id == pictures.c.id, isouter=True)
    .outerjoin(similar_files, _ITS_SIMILAR_FILE)
    .where(images.c.key.in_(bindparam("keys", expanding=True)))
    .where(images.c.picture_id.is_(None) | _IS_THE_BEST | similar_files.c.id.is_not(None))
)
_SHOWN = page_images.join(pages, pages.c.key == page_images.c.page_key)


def save_image_url(
    connection: Connection, url: str, picture: ImageInfo, picture_id: int | None, own_sha256: str
) -> None:
    own = {name: getattr(picture, name) for name in ("sha256", "format", "width", "height")}
    row = {
        "key": make_key(url),
        "url": url,
        "site": get_site(url),
        "picture_id": picture_id,
        "fetched_at": utc_timestamp(),
    }
    upsert(connection, images, [row | own | {"own_sha256": own_sha256}])
    failures.save(connection, "", {url: None})


def get_file_paths(connection: Connection, urls: Sequence[str]) -> dict[str, list[str]]:
    """Return the files that each fetched URL should have: its best copy, and its own unless that is pruned.

    An icon has none. A URL whose own file was deleted on a guess, before format 5, is left out as if never fetched.
    """
    rows = (row for keys in batched(map(make_key, urls)) for row in connection.execute(_PATHS, {"keys": keys}))
    return {url: [path for path in paths if path] for url, *paths in rows}


def get_own_sha256(connection: Connection, sha256: str) -> str | None:
    """Return the hash of the file that was kept when these bytes last came."""
    query = select(images.c.own_sha256).where(images.c.sha256 == sha256)
    own: str | None = connection.scalar(query.order_by(images.c.id.desc()).limit(1))
    return own


def stream_images(connection: Connection, site: str | None = None, on_list: str | None = None) -> Iterator[Image]:
    return _records(connection, matches_filters(site, on_list))


def matches_filters(site: str | None, on_list: str | None) -> ColumnElement[bool]:
    """An image is of the sites of its pages, and of its own."""
    shown = select(page_images.c.image_key).select_from(_SHOWN)
    is_on_site = matches_site(images.c.site, site) | images.c.key.in_(shown.where(matches_site(pages.c.site, site)))
    is_listed = (
        images.c.key.in_(shown.where(pages.c.key.in_(list_membership.select_page_keys(on_list)))) if on_list else true()
    )
    return (is_on_site if site else true()) & is_listed


def stream_by_best_ids(connection: Connection, ids: Sequence[int]) -> Iterator[Image]:
    return _records(connection, images.c.picture_id.in_(ids))


def _records(connection: Connection, condition: ColumnElement[bool]) -> Iterator[Image]:
    query = (
        select(images.c.url, pages.c.url, *images.c["sha256", "format", "width", "height"], pictures.c.path)
        .add_columns(_OWN_PATH)
        .join_from(images, pictures, images.c.picture_id == pictures.c.id)
        .outerjoin(similar_files, _ITS_SIMILAR_FILE)
        .outerjoin(page_images, page_images.c.image_key == images.c.key)
        .outerjoin(pages, pages.c.key == page_images.c.page_key)
        .where(condition)
        .order_by(images.c.id)
    )
    for url, group in groupby(stream_rows(connection, query), itemgetter(0)):
        rows: list[Sequence[Any]] = list(group)
        yield Image(url, sorted({row[1] for row in rows} - {None}), *rows[0][2:])


# MERGED store.exhibits: A kept picture with its copies and its pages, a few at a time: a logo is on every page of its
# site.


@dataclass(frozen=True, slots=True)
class ResultSlice:
    total: int
    rows: list[Row[*tuple[Any, ...]]]


@dataclass(frozen=True, slots=True)
class ImageDetail:
    file: Row[*tuple[Any, ...]]
    copies: ResultSlice
    pages: ResultSlice


def find_newest(
    connection: Connection, site: str | None, on_list: str | None, limit: int, offset: int
) -> tuple[int, list[str]]:
    """How many pictures there are, and the hashes of some."""
    query = select(pictures.c.sha256).order_by(pictures.c.id.desc())
    if site or on_list:
        query = query.where(pictures.c.id.in_(select(images.c.picture_id).where(matches_filters(site, on_list))))
    part = _part(connection, query, limit, offset)
    return part.total, [sha256 for (sha256,) in part.rows]


def get_image_detail(connection: Connection, sha256: str, limit: int, offset: int = 0) -> ImageDetail | None:
    query = select(*pictures.c["id", "sha256", "path", "format", "width", "height", "size"])
    if not (file := connection.execute(query.where(pictures.c.sha256 == sha256)).first()):
        return None
    is_a_copy = images.c.picture_id == file.id
    copies = select(*images.c["url", "format", "width", "height"]).where(is_a_copy).order_by(images.c.id)
    showing = select(page_images.c.page_key).join(images, images.c.key == page_images.c.image_key).where(is_a_copy)
    its_pages = select(*pages.c["url", "title"]).where(pages.c.key.in_(showing)).order_by(pages.c.key)
    return ImageDetail(file, _part(connection, copies, limit, offset), _part(connection, its_pages, limit, offset))


def get_similar_files(connection: Connection, picture_id: int, limit: int, offset: int) -> ResultSlice:
    """Return some of the files that are only similar to a best copy."""
    query = select(*similar_files.c["path", "format", "width", "height", "size"]).order_by(similar_files.c.id)
    query = query.where(similar_files.c.picture_id == picture_id, similar_files.c.path.is_not(None))
    return _part(connection, query, limit, offset)


def _part(connection: Connection, query: Select[*tuple[Any, ...]], limit: int, offset: int) -> ResultSlice:
    total = connection.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    return ResultSlice(total, list(connection.execute(query.limit(limit).offset(offset))))
