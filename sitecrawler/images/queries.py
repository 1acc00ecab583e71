"""Records what each image URL returned, and queries images with their pages for exports and the web gallery."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, case, func, select

from sitecrawler.config.environment import MinimumSize
from sitecrawler.extract.urls import get_site
from sitecrawler.images.info import ImageInfo, compute_similarity
from sitecrawler.images.revalidation import Delivery, keep_old_version
from sitecrawler.items import Image, utc_timestamp
from sitecrawler.store import failures, page_pictures
from sitecrawler.store.bulk import batched, stream_rows, upsert
from sitecrawler.store.pages import select_page_keys
from sitecrawler.store.schema import images, make_key, matches_site, page_images, pages, pictures, similar_files

# A URL's own file is the stored file that has exactly its pixels. It is in either images/ or similar/.
_OWN_FILE_IS_BEST = images.c.own_sha256 == pictures.c.sha256
_OWN_FILE_IS_SIMILAR = images.c.own_sha256 == similar_files.c.sha256
_SELECT_PATHS = (
    select(images.c.url, pictures.c.path, similar_files.c.path)
    .join_from(images, pictures, images.c.picture_id == pictures.c.id, isouter=True)
    .outerjoin(similar_files, _OWN_FILE_IS_SIMILAR)
    .where(images.c.key.in_(bindparam("keys", expanding=True)))
    .where(images.c.picture_id.is_(None) | _OWN_FILE_IS_BEST | similar_files.c.id.is_not(None))
)
_SELECT_DUE = select(*images.c["url", "stale_since", "is_too_small", "width", "height"]).where(
    images.c.key.in_(bindparam("keys", expanding=True)), images.c.stale_since.is_not(None) | images.c.is_too_small
)
# The gallery reads no more of the pages that show an image, since a logo is on every page.
_MAX_USES = 200
_IS_CURRENT = images.c.replaced_by.is_(None)


@dataclass(frozen=True, slots=True)
class ResultSlice:
    """Holds some of a query's rows, and the total number of its rows."""

    total: int
    rows: list[Row[*tuple[Any, ...]]]


@dataclass(frozen=True, slots=True)
class ImageDetail:
    """Holds an image's highest-quality file, some of the URLs of it and its duplicates, and some pages that show it."""

    file: Row[*tuple[Any, ...]]
    copies: ResultSlice
    pages: ResultSlice
    alt: str | None
    caption: str | None
    is_gone: bool


@dataclass(frozen=True, slots=True)
class SimilarFile:
    """Holds a near-duplicate's file, and how like its best copy it is."""

    file: Row[*tuple[Any, ...]]
    similarity: float | None


def save_image_url(
    connection: Connection, url: str, delivery: Delivery, info: ImageInfo, best_id: int | None, own_sha256: str | None
) -> None:
    """Record a downloaded image URL, and clear any earlier failure of it.

    `best_id` is the id of the highest-quality file among the image and its duplicates, or None if it is too small to
    have a file. `own_sha256` is the hash of the stored file with the image's exact pixels.
    """
    row = build_image_row(url, delivery, info, best_id, own_sha256)
    upsert(connection, images, [row | {"old_sha256": keep_old_version(connection, url, info.sha256)}])
    failures.save(connection, "", {url: None})
    if best_id:
        page_pictures.queue_pages_with(connection, url)


def build_image_row(
    url: str, delivery: Delivery, info: ImageInfo, best_id: int | None, own_sha256: str | None
) -> dict[str, object]:
    """Return the row of `images` for the first download of a URL. The arguments are those of `save_image_url`."""
    row = {name: getattr(info, name) for name in ("sha256", "format", "width", "height")} | asdict(delivery)
    row |= {"key": make_key(url), "url": url, "site": get_site(url), "fetched_at": utc_timestamp()}
    row |= dict.fromkeys(("stale_since", "is_removed", "is_placeholder", "replaced_by", "old_sha256"))
    row["is_too_small"] = None if best_id or info.is_icon else True
    return row | {"picture_id": best_id, "own_sha256": own_sha256}


def get_file_paths(connection: Connection, urls: Sequence[str]) -> dict[str, list[str]]:
    """Map each of `urls` that was downloaded to the paths of the files that should exist for it.

    Those are the highest-quality file of its image and, if the URL gave a near-duplicate that the user has not deleted,
    that file too. An icon has none. Store format 4 kept no near-duplicates, so such a URL is left out, as if it was
    never downloaded.
    """
    rows = (row for keys in batched(map(make_key, urls)) for row in connection.execute(_SELECT_PATHS, {"keys": keys}))
    return {url: [path for path in paths if path] for url, *paths in rows}


def find_due(connection: Connection, urls: Sequence[str], minimum: MinimumSize) -> set[str]:
    """Return those of `urls` that were downloaded but are stale, or were too small for a higher minimum than this."""
    rows = (row for keys in batched(map(make_key, urls)) for row in connection.execute(_SELECT_DUE, {"keys": keys}))
    return {row.url for row in rows if row.stale_since or not minimum.rejects(row.width, row.height)}


def get_sha256(connection: Connection, url: str) -> str | None:
    """Return the hash of the file that a URL last gave, or None."""
    sha256: str | None = connection.scalar(select(images.c.sha256).where(images.c.key == make_key(url)))
    return sha256


def get_referrer_policies(connection: Connection, uses: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Return for each `(page's URL, image's URL)` the referrer policy under which that page shows the image, or ""."""
    query = select(*page_images.c["page_key", "image_key", "referrer_policy"])
    query = query.where(page_images.c.page_key.in_({make_key(page_url) for page_url, _ in uses}))
    found = {(row[0], row[1]): row[2] for row in connection.execute(query.where(page_images.c.referrer_policy > ""))}
    return {(page_url, url): found.get((make_key(page_url), make_key(url)), "") for page_url, url in uses}


def pick_most_common(texts: Iterable[str | None]) -> str | None:
    """Return the most common text that is not empty, and of equally common ones the longest, or None."""
    counts = Counter(text for text in texts if text)
    return max(counts, key=lambda text: (counts[text], len(text), text), default=None)


def get_own_sha256(connection: Connection, sha256: str) -> str | None:
    """Return the hash of the file with equal pixels that was kept when these bytes were last downloaded, or None."""
    query = select(images.c.own_sha256).where(images.c.sha256 == sha256)
    own_sha256: str | None = connection.scalar(query.order_by(images.c.id.desc()).limit(1))
    return own_sha256


def stream_images(
    connection: Connection, site: str | None = None, on_list: str | None = None, among: set[int] | None = None
) -> Iterator[Image]:
    """Yield the record of each image URL that is not an icon, of all, or of a site, a list or some groups."""
    return _stream_records(connection, _matches_filters(site, on_list), among)


def find_best_ids(connection: Connection, site: str | None, on_list: str | None) -> list[int]:
    """Return the ids of the best copies of a site's or a list's images, or of all, newest first."""
    query = select(images.c.picture_id).where(images.c.picture_id.is_not(None), _matches_filters(site, on_list))
    return list(connection.scalars(query.distinct().order_by(images.c.picture_id.desc())))


def stream_by_best_ids(connection: Connection, ids: Sequence[int]) -> Iterator[Image]:
    """Yield the record of each image URL that gave one of the stored images with these ids, or a duplicate of it."""
    return _stream_records(connection, images.c.picture_id.in_(ids) & _IS_CURRENT)


def has_images(connection: Connection) -> bool:
    return connection.scalar(select(pictures.c.id).limit(1)) is not None


def find_newest(
    connection: Connection, site: str | None, on_list: str | None, among: set[int] | None, limit: int, offset: int
) -> tuple[int, list[str]]:
    """Return the number of distinct images of a site or list, or of all, and one page of their hashes, newest first.

    `among` limits them to the best copies with these ids.
    """
    query = select(pictures.c.sha256).order_by(pictures.c.id.desc())
    if among is not None:
        ids = [id_ for id_ in find_best_ids(connection, site, on_list) if id_ in among]
        return len(ids), list(connection.scalars(query.where(pictures.c.id.in_(ids[offset : offset + limit]))))
    if site or on_list:
        query = query.where(pictures.c.id.in_(select(images.c.picture_id).where(_matches_filters(site, on_list))))
    result = _fetch_slice(connection, query, limit, offset)
    return result.total, [sha256 for (sha256,) in result.rows]


def get_image_detail(connection: Connection, sha256: str, limit: int, offset: int = 0) -> ImageDetail | None:
    """Return the file in images/ with this hash, the URLs of it and its duplicates, and the pages that show it.

    Return None if there is no such file. `limit` and `offset` apply to both lists, since a logo is on every page.
    """
    query = select(*pictures.c["id", "sha256", "path", "format", "width", "height", "size", "fingerprint"])
    if not (file := connection.execute(query.where(pictures.c.sha256 == sha256)).first()):
        return None
    in_group = images.c.picture_id == file.id
    urls = select(*images.c["url", "format", "width", "height"]).where(in_group).order_by(images.c.id)
    page_keys = select(page_images.c.page_key).join(images, images.c.key == page_images.c.image_key).where(in_group)
    titles = select(*pages.c["url", "title"]).where(pages.c.key.in_(page_keys)).order_by(pages.c.key)
    uses = select(*page_images.c["alt", "caption"], images.c.is_removed, pages.c.withdrawn_at).where(in_group)
    uses = uses.join_from(images, page_images, images.c.key == page_images.c.image_key)
    rows = connection.execute(uses.join(pages, pages.c.key == page_images.c.page_key).limit(_MAX_USES)).all()
    return ImageDetail(
        file,
        _fetch_slice(connection, urls, limit, offset),
        _fetch_slice(connection, titles, limit, offset),
        pick_most_common(row.alt for row in rows),
        pick_most_common(row.caption for row in rows),
        is_gone=len(rows) < _MAX_USES and all(row.is_removed or row.withdrawn_at for row in rows),
    )


def find_best_sha256(connection: Connection, sha256: str) -> str | None:
    """Return the hash of the best copy of the downloaded or similar file with this hash, or None."""
    for table in (images, similar_files):
        query = select(pictures.c.sha256).join(table, table.c.picture_id == pictures.c.id)
        if best := connection.scalar(query.where(table.c.sha256 == sha256).limit(1)):
            return str(best)
    return None


def get_similar_files(
    connection: Connection, image: ImageDetail, limit: int, offset: int = 0
) -> tuple[int, list[SimilarFile]]:
    """Return the number of an image's near-duplicates that are still in similar/, and some of them, largest first."""
    query = select(*similar_files.c["path", "format", "width", "height", "size", "fingerprint"])
    query = query.where(similar_files.c.picture_id == image.file.id, similar_files.c.path.is_not(None))
    found = _fetch_slice(connection, query.order_by(similar_files.c.width.desc(), similar_files.c.id), limit, offset)
    best = image.file.fingerprint
    return found.total, [SimilarFile(row, compute_similarity(row.fingerprint, best)) for row in found.rows]


def _matches_filters(site: str | None, on_list: str | None) -> ColumnElement[bool]:
    """Return the SQL condition for image URLs of this site and list. Either filter may be None.

    An image belongs to its own site, and to the sites and lists of the pages that show it.
    """
    shown = select(page_images.c.image_key).join_from(page_images, pages, pages.c.key == page_images.c.page_key)
    condition: ColumnElement[bool] = _IS_CURRENT
    if site:
        condition &= matches_site(images.c.site, site) | images.c.key.in_(shown.where(matches_site(pages.c.site, site)))
    if on_list:
        condition &= images.c.key.in_(shown.where(pages.c.key.in_(select_page_keys(on_list))))
    return condition


def _stream_records(
    connection: Connection, condition: ColumnElement[bool], among: set[int] | None = None
) -> Iterator[Image]:
    query = (
        select(images.c.url, pages.c.url, *images.c["sha256", "format", "width", "height"], pictures.c.path)
        .add_columns(case((_OWN_FILE_IS_BEST, pictures.c.path), else_=similar_files.c.path))
        .add_columns(similar_files.c.fingerprint, pictures.c.fingerprint, images.c.is_removed)
        .add_columns(images.c.picture_id, pages.c.withdrawn_at, *page_images.c["alt", "caption"])
        .join_from(images, pictures, images.c.picture_id == pictures.c.id)
        .outerjoin(similar_files, _OWN_FILE_IS_SIMILAR)
        .outerjoin(page_images, page_images.c.image_key == images.c.key)
        .outerjoin(pages, pages.c.key == page_images.c.page_key)
        .where(condition)
        .order_by(images.c.id)
    )
    # The query returns one row for each page that shows an image.
    for url, group in groupby(stream_rows(connection, query), itemgetter(0)):
        rows: list[Any] = list(group)
        if among is not None and rows[0].picture_id not in among:
            continue
        sha256, format_, width, height, path, own_path, *fingerprints = rows[0][2:10]
        similarity = 1.0 if own_path == path else compute_similarity(*fingerprints)
        page_urls = sorted({row[1] for row in rows} - {None})
        is_gone = all(row.is_removed or row.withdrawn_at or not row[1] for row in rows)
        alt, caption = pick_most_common(row.alt for row in rows), pick_most_common(row.caption for row in rows)
        yield Image(url, page_urls, sha256, format_, width, height, path, own_path, similarity, is_gone, alt, caption)


def _fetch_slice(connection: Connection, query: Select[*tuple[Any, ...]], limit: int, offset: int) -> ResultSlice:
    total = connection.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    return ResultSlice(total, list(connection.execute(query.limit(limit).offset(offset))))
