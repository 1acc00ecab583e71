"""Changes the image files and their records together, in an order that a kill at any point cannot harm."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from sitecrawler.exceptions import LockLostError
from sitecrawler.images import queries, revalidation, storage
from sitecrawler.images.info import ImageInfo, StoredImage
from sitecrawler.images.placeholders import Download
from sitecrawler.images.revalidation import Delivery
from sitecrawler.store import files, page_pictures, statement_buffer
from sitecrawler.store.database import Database
from sitecrawler.store.locks import Lock

if TYPE_CHECKING:
    from sitecrawler.images.comparison import ImageData
    from sitecrawler.images.matcher import ImageMatch

T = TypeVar("T")
# An image's URL, and how it was served.
ImageSource = tuple[str, Delivery]


class ImageWriter:
    """Carries out what the gallery decides while it holds `lock`. Each method raises LockLostError if that is lost."""

    def __init__(self, database: Database, lock: Lock) -> None:
        self._database = database
        self._folder = database.folder
        self._lock = lock

    def store_as_equal(self, source: ImageSource, info: ImageInfo, equal: StoredImage) -> None:
        """Point the URL at a stored file with equal pixels, and write no file."""

        def record(connection: Connection) -> None:
            # These bytes may once have had a file of their own, which is now missing or pruned.
            if info.sha256 != equal.info.sha256:
                storage.remove_similar(connection, info.sha256)
                storage.regroup(connection, info.sha256, equal.id, equal.info.sha256)
            queries.save_image_url(connection, *source, info, equal.id, equal.info.sha256)

        self.write(record)

    def store_as_similar(self, source: ImageSource, image: "ImageData", best: StoredImage) -> None:
        """Write the image to similar/, and record it and its URL as a near-duplicate of the better file `best`."""
        info = image.info
        path = self._write_file(info, image.content, is_best=False)

        def record(connection: Connection) -> None:
            storage.add_similar(connection, info, path, best.id)
            storage.regroup(connection, info.sha256, best.id, info.sha256)
            queries.save_image_url(connection, *source, info, best.id, info.sha256)

        self.write(record)

    def store_as_best(self, source: ImageSource, image: "ImageData", replaced: "list[ImageMatch]") -> None:
        """Write the image to images/ and record its URL, in place of the worse duplicates in `replaced`.

        Each of those is marked for deletion, and is first copied to similar/ unless its pixels are equal.
        """
        info = image.info
        path = self._write_file(info, image.content, is_best=True)
        moved = {
            old.id: self._write_file(old.info, files.load(self._folder, old.path), is_best=False)
            for old in (match.stored for match in replaced if not match.is_exact)
        }

        def record(connection: Connection) -> None:
            best_id = storage.add_best(connection, info, path)
            storage.remove_similar(connection, info.sha256)
            storage.regroup(connection, info.sha256, best_id, info.sha256)
            for old in (match.stored for match in replaced):
                if old.id in moved:
                    storage.add_similar(connection, old.info, moved[old.id], best_id)
                own_sha256 = old.info.sha256 if old.id in moved else info.sha256
                storage.regroup(connection, old.info.sha256, best_id, own_sha256)
                storage.mark_for_cleanup(connection, [old.path])
            queries.save_image_url(connection, *source, info, best_id, info.sha256)

        self.write(record)

    def move_to_similar(self, old: StoredImage, best: StoredImage) -> None:
        """Make a best copy, and all its duplicates, near-duplicates of `best`."""
        path = self._write_file(old.info, files.load(self._folder, old.path), is_best=False)

        def record(connection: Connection) -> None:
            storage.add_similar(connection, old.info, path, best.id)
            storage.regroup(connection, old.info.sha256, best.id, old.info.sha256)
            storage.mark_for_cleanup(connection, [old.path])

        self.write(record)
        self.delete_unused_files()

    def mark_placeholders(self, source: ImageSource, info: ImageInfo, found: Sequence[Download]) -> list[Download]:
        """Record that these downloads gave a placeholder, mark them for a retry, and drop the placeholder's file.

        The first of `found` is the download from `source`. Return the others that had passed for pictures until now.
        """
        url = source[0]
        earlier = [download for download in found[1:] if not download.is_placeholder]
        urls = [url, *(download.url for download in earlier)]

        def record(connection: Connection) -> None:
            if queries.get_sha256(connection, url) != info.sha256 or not found[0].is_placeholder:
                queries.save_image_url(connection, *source, info, None, None)
            for each in urls:
                page_pictures.queue_pages_with(connection, each)
            storage.mark_placeholders(connection, urls, info.sha256)
            revalidation.mark_stale(connection, urls)

        self.write(record)
        self.delete_unused_files()
        return earlier

    def delete_unused_files(self) -> list[int]:
        """Delete the half-written and replaced files, and return their sizes."""
        if not self._database.read(storage.needs_cleanup, self._folder):
            return []
        return self.write(partial(storage.clean_up_files, folder=self._folder))

    def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction, or raise LockLostError if the lock is no longer held."""

        def run_if_locked(connection: Connection) -> T:
            statement_buffer.flush(connection)
            if not self._lock.is_still_held():
                raise LockLostError
            return work(connection)

        return self._database.write(run_if_locked)

    def _write_file(self, info: ImageInfo, content: bytes, *, is_best: bool) -> str:
        """Write an image to images/ if `is_best`, or else to similar/, and return its path within the data folder.

        The file is marked so that the next cleanup deletes it, unless a record names it by then.
        """
        path = storage.build_path(self._folder, info, is_best=is_best)
        self.write(partial(storage.mark_for_cleanup, paths=[path]))
        storage.write_file(self._folder, path, content)
        return path
