"""Stores a batch of images that resemble no stored image, with a few statements for all of them.

Most downloads are of that kind. Comparing and storing one by itself takes some twenty round trips to a database server.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection, bindparam, delete, select, union_all

from sitecrawler.config.folder import DataFolder
from sitecrawler.images import queries, storage
from sitecrawler.images.info import HEAD_BYTES
from sitecrawler.images.revalidation import Delivery
from sitecrawler.images.writer import ImageWriter
from sitecrawler.store import failures, page_pictures
from sitecrawler.store.bulk import batched, insert_missing, upsert
from sitecrawler.store.schema import images, loose_files, make_key, picture_heads, pictures, similar_files

if TYPE_CHECKING:
    from sitecrawler.images.comparison import ImageData

_TRACE_COLUMNS = (*images.c["key", "sha256", "own_sha256"], pictures.c.sha256, *similar_files.c["sha256", "head"])
_SELECT_TRACES = union_all(
    *(select(column).where(column.in_(bindparam("traces", expanding=True))).distinct() for column in _TRACE_COLUMNS)
)
_TRACES_PER_QUERY = 999 // len(_TRACE_COLUMNS)


@dataclass(slots=True, eq=False)
class PendingImage:
    """Holds a downloaded image while it waits for its batch."""

    url: str
    delivery: Delivery
    image: "ImageData"
    is_stored: bool = False
    # It is False if the image is known to have no thumbnail link that waits to be checked.
    may_be_linked: bool = True

    @property
    def traces(self) -> set[str]:
        """Return the values by which the store would know the URL, the bytes, or a similar file's equal pixels."""
        info = self.image.info
        return {make_key(self.url), info.sha256} | (
            {info.fingerprint[:HEAD_BYTES].hex()} if info.fingerprint else set()
        )


def filter_unknown(connection: Connection, batch: Sequence[PendingImage]) -> list[PendingImage]:
    """Return the images whose `traces` are neither in the store nor shared with an earlier image of the batch.

    One that came by a redirect is left out too, since it may be a placeholder.
    """
    known, unknown = set[str](), []
    for traces in batched((trace for pending in batch for trace in pending.traces), _TRACES_PER_QUERY):
        known.update(connection.scalars(_SELECT_TRACES, {"traces": traces}))
    for pending in batch:
        if known.isdisjoint(pending.traces) and not pending.delivery.redirected_to:
            unknown.append(pending)
        known |= pending.traces
    return unknown


def store(writer: ImageWriter, folder: DataFolder, batch: Sequence[PendingImage]) -> None:
    """Write the files to images/ and record them. Each path is noted first, so that a kill leaves no stray file."""
    paths = {pending: storage.build_path(folder, pending.image.info, is_best=True) for pending in batch}
    writer.write(partial(storage.mark_for_cleanup, paths=list(paths.values())))
    for pending, path in paths.items():
        storage.write_file(folder, path, pending.image.content)
    writer.write(partial(_record, paths=paths))


def _record(connection: Connection, paths: dict[PendingImage, str]) -> None:
    files = [asdict(pending.image.info) | {"path": path} for pending, path in paths.items()]
    insert_missing(connection, pictures, ("sha256",), files)
    has_hash = pictures.c.sha256.in_([pending.image.info.sha256 for pending in paths])
    ids = {row.sha256: row.id for row in connection.execute(select(*pictures.c["sha256", "id"]).where(has_hash))}
    heads, rows = [], []
    for pending in paths:
        info = pending.image.info
        rows.append(queries.build_image_row(pending.url, pending.delivery, info, ids[info.sha256], info.sha256))
        if info.fingerprint:
            heads.append({"id": ids[info.sha256], "head": info.fingerprint[:HEAD_BYTES]})
    insert_missing(connection, picture_heads, ("id",), heads)
    upsert(connection, images, rows)
    connection.execute(delete(loose_files).where(loose_files.c.path.in_(paths.values())))
    failures.save(connection, "", dict.fromkeys(pending.url for pending in paths))
    page_pictures.queue_pages_with(connection, *(pending.url for pending in paths))
