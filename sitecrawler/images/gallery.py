"""Adds downloaded images to the data folder, and keeps the best file of each set of duplicates in images/."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from sitecrawler.config.environment import DuplicateLevel, MinimumSize
from sitecrawler.exceptions import LockLostError, StorageError
from sitecrawler.images import new_images, placeholders, queries, revalidation, storage, thumbnail_links
from sitecrawler.images.counts import ImageCounter, Relation
from sitecrawler.images.info import ImageInfo, StoredImage
from sitecrawler.images.new_images import PendingImage
from sitecrawler.images.revalidation import Delivery
from sitecrawler.images.writer import ImageSource, ImageWriter
from sitecrawler.items import PageImages
from sitecrawler.stats import ImageStats
from sitecrawler.store import page_pictures
from sitecrawler.store.bulk import batched
from sitecrawler.store.database import BATCH_SIZE, Database, acquire_lock
from sitecrawler.store.schema import make_key

if TYPE_CHECKING:
    from sitecrawler.images.comparison import ImageData
    from sitecrawler.images.matcher import ImageMatch, ImageMatcher


_LOCK_RETRY_SECONDS = 0.01
# With a distant database, a batch of images is closed when none is being decoded, or has come for this long.
_LINGER_SECONDS = 0.05
_REMEMBERED_URLS = 20_000


class Gallery:
    """Stores the images of one data folder. It drops exact duplicates, and sets near-duplicates aside in similar/.

    Images are matched and stored one at a time, under a lock that other processes respect. Otherwise two duplicates
    that arrive together would both be stored as new.
    """

    def __init__(self, database: Database, level: DuplicateLevel, minimum: MinimumSize | None = None) -> None:
        self.minimum = minimum or MinimumSize()
        self._database = database
        self._folder = database.folder
        self._level = level
        self._local_lock = asyncio.Lock()
        self._counter = ImageCounter()
        self._waiting: list[PendingImage] = []
        self._decoding_count = 0
        # These URLs had no file when they were last looked up, and this process has not stored one since.
        self._lacking_urls: set[str] = set()

    def filter_missing(self, urls: Sequence[str]) -> list[str]:
        """Return the image URLs that need downloading: those never fetched, due again, or whose file is lost."""
        lacking = self._find_lacking(urls)
        due = self._database.read(queries.find_due, urls, self.minimum) if len(lacking) < len(urls) else set()
        return [url for url in urls if url in lacking or url in due]

    def is_missing(self, url: str) -> bool:
        """Return whether an image needs downloading. It may be True for one that another process has just stored."""
        return url in self._lacking_urls or bool(self.filter_missing([url]))

    def get_conditions(self, url: str) -> dict[str, str]:
        """Return the headers of a conditional request for an image, or none unless its files are there."""
        if url in self._lacking_urls or self._find_lacking([url]):
            return {}
        return self._database.read(revalidation.get_conditions, url)

    def record_status(self, url: str, status: int, stats: ImageStats) -> bool:
        """Record a response without a file. Return True if it says that a stored image has not changed."""
        if status in (404, 410) and self._database.read(queries.get_sha256, url):
            self._database.write(revalidation.mark_removed, url)
        if is_unchanged := status == 304 and bool(self.get_conditions(url)):
            self._database.write(revalidation.mark_unchanged, url)
            stats.known += 1
        return is_unchanged

    async def add(self, url: str, content: bytes, stats: ImageStats, delivery: Delivery | None = None) -> None:
        """Validate and store a downloaded image, and count it in `stats`. The records are committed on return.

        A tiny image, such as an icon, or an exact duplicate is recorded but gets no file. An image that is better than
        a stored duplicate replaces it. Raises PageError for an invalid image or a placeholder, and StorageError.
        """
        try:
            await self._add(url, await self._inspect(content), stats, delivery or Delivery())
        finally:
            self._lacking_urls.discard(url)

    def add_linked_image(self, page: str, url: str) -> None:
        """Record that a page shows the image at `url`, for a link whose response turned out to be an image."""
        self._database.write(page_pictures.update, {page: PageImages(url, (url,))})

    async def find(self, content: bytes) -> list[int]:
        """Return the ids of the files in images/ that an image file duplicates. Raises PageError if it is invalid."""
        image = await self._matcher.inspect(content)
        # A file that was grouped as similar is no duplicate at a stricter level.
        via_duplicates = self._level is DuplicateLevel.SIMILAR
        same_bytes = self._database.read(storage.find_best, image.info.sha256, via_duplicates=via_duplicates)
        found = [same_bytes, *(match.stored for match in await self._find_matches(image))]
        return [stored.id for stored in found if stored and self._exists(stored.path)]

    async def prune(self) -> tuple[list[int], int]:
        """Delete the files in similar/, each of which is a near-duplicate of a better file in images/.

        Return the size of each deleted file, and the number that were spared because that better file is missing.
        Raises StorageError if the database restarts.
        """
        sizes: list[int] = []
        spared = 0
        # The lock is released between batches, so that a crawl can go on. The last, empty batch finishes any earlier
        # prune that was killed.
        for hashes in (*batched(self._database.read(storage.get_similar_hashes)), []):
            try:
                async with self._open_writer() as writer:
                    rows = self._database.read(storage.get_similar_paths, hashes)
                    paths = {sha256: path for sha256, path, best_path in rows if self._exists(best_path)}
                    spared += len(rows) - len(paths)
                    writer.write(partial(storage.mark_pruned, paths=paths))
                    sizes += writer.delete_unused_files()
            except LockLostError:
                raise StorageError("The database has restarted. Run the same command again to finish.") from None
        return sizes, spared

    def clean_up(self) -> None:
        """Delete the files that a killed run left behind. Do nothing if another process holds the lock."""
        if self._folder.images.exists() and (lock := acquire_lock(self._database, storage.LOCK_NAME)):
            try:
                with suppress(LockLostError):
                    ImageWriter(self._database, lock).delete_unused_files()
            finally:
                lock.release()

    async def close(self) -> None:
        """Group the thumbnails whose pages were committed after both their files, and stop the decoding process."""
        try:
            with suppress(StorageError):  # The run reports that itself, and the next one groups them.
                await self._group_thumbnails()
        finally:
            await self.stop_decoding()

    async def stop_decoding(self) -> None:
        if "_matcher" in vars(self):
            await self._matcher.close()

    @cached_property
    def _matcher(self) -> "ImageMatcher":
        # Pillow and numpy are imported late, since they would slow the start of a run that finds no image.
        from sitecrawler.images.matcher import ImageMatcher

        return ImageMatcher(self._level, self._load_best, self._folder.path)

    async def _inspect(self, content: bytes) -> "ImageData":
        self._decoding_count += 1
        try:
            return await self._matcher.inspect(content)
        finally:
            self._decoding_count -= 1

    async def _add(self, url: str, image: "ImageData", stats: ImageStats, delivery: Delivery) -> None:
        info = image.info
        if info.is_icon or self.minimum.rejects(info.width, info.height):
            self._database.write(queries.save_image_url, url, delivery, info, None, info.sha256)
            stats.icons += 1
            return
        pending = PendingImage(url, delivery, image)
        await self._store_if_new(pending)
        relation = Relation.NEW if pending.is_stored else await self._compare_and_store((url, delivery), image, stats)
        self._counter.count(url, stats, relation)
        has_grouped = pending.may_be_linked and await self._group_thumbnails(url)
        if has_grouped and relation is Relation.NEW and self._counter.take_back(url):
            self._counter.count(url, stats, Relation.SIMILAR)

    async def _store_if_new(self, pending: PendingImage) -> None:
        """Store an image if it is like no other, in one batch with those that wait too. That sets its `is_stored`."""
        self._waiting.append(pending)
        is_growing = self._database.is_distant
        while is_growing and pending in self._waiting and (count := len(self._waiting)) < BATCH_SIZE:
            await asyncio.sleep(_LINGER_SECONDS)
            is_growing = self._decoding_count > 0 or len(self._waiting) > count
        with suppress(LockLostError):
            while pending in self._waiting:
                async with self._open_writer() as writer:
                    batch, self._waiting = self._waiting[:BATCH_SIZE], self._waiting[BATCH_SIZE:]
                    self._store_new(batch, writer)

    def _store_new(self, batch: list[PendingImage], writer: ImageWriter) -> None:
        if not (batch and (unknown := self._database.read(new_images.filter_unknown, batch))):
            return
        self._refresh_index()
        unlike = {info.sha256 for info in self._matcher.filter_unlike([pending.image.info for pending in unknown])}
        if not (new := [pending for pending in unknown if pending.image.info.sha256 in unlike]):
            return
        new_images.store(writer, self._folder, new)
        for pending in new:
            pending.is_stored = True
        links = self._database.read(thumbnail_links.find_ungrouped, *(pending.url for pending in new))
        for pending in new:
            pending.may_be_linked = any(make_key(pending.url) in link for link in links)

    async def _compare_and_store(self, source: ImageSource, image: "ImageData", stats: ImageStats) -> Relation:
        url, info = source[0], image.info
        is_known = self._database.read(queries.get_sha256, url) == info.sha256 and bool(self._get_paths(url))
        relation = None
        while relation is None:
            with suppress(LockLostError):
                async with self._open_writer() as writer:
                    self._reject_placeholder(source, info, writer)
                    uncompared_before = self._matcher.uncompared
                    relation = await self._store(source, image, writer)
                    if self._matcher.uncompared > uncompared_before:
                        stats.uncompared += 1
                    writer.delete_unused_files()
        return Relation.UNCHANGED if is_known and relation is Relation.EQUAL else relation

    def _find_lacking(self, urls: Sequence[str]) -> set[str]:
        """Return the URLs that were never fetched, or whose file has disappeared."""
        paths = self._database.read(queries.get_file_paths, urls)
        lacking = {url for url in urls if url not in paths or not all(map(self._exists, paths[url]))}
        if len(self._lacking_urls) > _REMEMBERED_URLS:
            self._lacking_urls.clear()
        self._lacking_urls |= lacking
        return lacking

    def _get_paths(self, url: str) -> list[str]:
        return self._database.read(queries.get_file_paths, [url]).get(url, [])

    def _reject_placeholder(self, source: ImageSource, info: ImageInfo, writer: ImageWriter) -> None:
        """Raise PlaceholderError if an image is a placeholder, once all URLs that gave it are marked for a retry."""
        url, delivery = source
        if found := self._database.read(placeholders.find_placeholders, url, delivery.redirected_to, info):
            earlier = writer.mark_placeholders(source, info, found)
            for download in earlier:
                self._counter.take_back(download.url)
            raise placeholders.PlaceholderError(earlier)

    async def _store(self, source: ImageSource, image: "ImageData", writer: ImageWriter) -> Relation:
        """Record an image's URL, and return whether the image is new, equal to a stored one, or a near-duplicate.

        The file goes to images/, replacing worse duplicates, unless a stored duplicate is at least as good. In that
        case it goes to similar/, or is not written if their pixels are equal.
        """
        if equal := self._find_by_bytes(image.info) or await self._find_equal_similar_file(image):
            writer.store_as_equal(source, image.info, equal)
            return Relation.EQUAL
        matches = await self._find_matches(image)
        better = next((match for match in matches if not match.new_is_better), None)
        if not better:
            writer.store_as_best(source, image, _pick_closest_of_each_kind(matches))
        elif better.is_exact:
            writer.store_as_equal(source, image.info, better.stored)
        else:
            writer.store_as_similar(source, image, better.stored)
        if not matches:
            return Relation.NEW
        return Relation.EQUAL if matches[0].is_exact else Relation.SIMILAR

    async def _group_thumbnails(self, *urls: str) -> bool:
        """Group each thumbnail with the original that it links to, and return True if there was any.

        `urls` limit that to the links from and to those images.
        """
        if self._level is not DuplicateLevel.SIMILAR:
            return False
        has_grouped = False
        for link in self._database.read(thumbnail_links.find_ungrouped, *urls):
            with suppress(LockLostError):
                async with self._open_writer() as writer:
                    match self._database.read(thumbnail_links.load_best_copies, link):
                        case [shown, target] if await self._matcher.is_thumbnail(shown, target):
                            writer.move_to_similar(shown, target)
                            has_grouped = True
                        case _:
                            writer.write(partial(thumbnail_links.remove, link=link))
        return has_grouped

    def _find_by_bytes(self, info: ImageInfo) -> StoredImage | None:
        """Return the stored file with these bytes, or the equal file that was kept when they were last downloaded.

        Return None if there is none on disk. A file in similar/ counts only if near-duplicates are being matched.
        """

        def load_candidates(connection: Connection) -> list[StoredImage]:
            hashes = [info.sha256]
            if self._level is not DuplicateLevel.BYTES:
                hashes.append(queries.get_own_sha256(connection, info.sha256) or info.sha256)
            candidates = []
            for sha256 in dict.fromkeys(hashes):
                if best := storage.find_best(connection, sha256, via_duplicates=False):
                    candidates.append(best)
                elif self._level is DuplicateLevel.SIMILAR:  # At a stricter level, a similar file is a separate image.
                    candidates += storage.find_similar(connection, sha256)
            return candidates

        return next(filter(self._exists_with_best, self._database.read(load_candidates)), None)

    async def _find_equal_similar_file(self, image: "ImageData") -> StoredImage | None:
        """Return a file in similar/ that has the same pixels, or None. `_find_matches` searches only images/."""
        if self._level is DuplicateLevel.SIMILAR and image.info.fingerprint:
            candidates = self._database.read(storage.find_similar_by_fingerprint, image.info.fingerprint)
            for stored in filter(self._exists_with_best, candidates):
                if await self._matcher.compare(image, stored, DuplicateLevel.PIXELS):
                    return stored
        return None

    async def _find_matches(self, image: "ImageData") -> "list[ImageMatch]":
        """Return the files in images/ that the image duplicates, closest first, even those just added by others."""
        self._refresh_index()
        return await self._matcher.find_matches(image)

    def _refresh_index(self) -> None:
        index = self._matcher.index
        if self._level is not DuplicateLevel.BYTES:
            self._database.read(lambda connection: index.add(storage.stream_fingerprints(connection, index.last_id)))

    def _load_best(self, ids: Sequence[int]) -> Iterable[StoredImage]:
        return self._database.read(storage.load_best, ids)

    def _exists(self, path: str) -> bool:
        return (self._folder.path / path).exists()

    def _exists_with_best(self, stored: StoredImage) -> bool:
        """Return True if both this file and the highest-quality file among its duplicates are on disk."""
        return self._exists(stored.path) and any(self._exists(best.path) for best in self._load_best([stored.id]))

    @asynccontextmanager
    async def _open_writer(self) -> AsyncIterator[ImageWriter]:
        """Wait until no other task or process is storing an image, and keep them out until the block ends."""
        async with self._local_lock:
            while not (lock := acquire_lock(self._database, storage.LOCK_NAME)):
                self._database.locks.check_holder(storage.LOCK_NAME)
                await asyncio.sleep(_LOCK_RETRY_SECONDS)
            try:
                yield ImageWriter(self._database, lock)
            finally:
                lock.release()


def _pick_closest_of_each_kind(matches: "list[ImageMatch]") -> "list[ImageMatch]":
    """Return the first match for each pixel count and lossy format. All lossless formats count as one.

    `matches` are sorted closest first. Two stored files of one such kind were already found to be different images, so
    a new image cannot duplicate both.
    """
    closest = {}
    for match in reversed(matches):
        info = match.stored.info
        closest[info.pixels, info.format if info.is_lossy else None] = match
    return list(closest.values())
