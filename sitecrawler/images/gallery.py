"""The pictures of a data folder."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from enum import Enum, auto
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.exceptions import StorageError
from sitecrawler.images import queries, storage
from sitecrawler.images.info import ImageInfo, StoredImage
from sitecrawler.items import PageImages
from sitecrawler.stats import ImageStats
from sitecrawler.store import files, pages
from sitecrawler.store.bulk import batched
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.locks import Lock

if TYPE_CHECKING:
    from sitecrawler.images.matcher import ImageMatch, ImageMatcher

Result = TypeVar("Result")

_SECONDS_BETWEEN_TRIES = 0.01


class _BrokenLockError(Exception):
    """Another process may have kept or swept something meanwhile, so the picture is to be matched anew."""


class _Kinship(Enum):
    """What a fetched file is to those that were kept before."""

    NEW = auto()
    EQUAL = auto()
    SIMILAR = auto()


class Gallery:
    def __init__(self, database: Database, level: DuplicateLevel) -> None:
        self._database = database
        self._folder = database.folder
        self._level = level
        self._turn = asyncio.Lock()

    def filter_missing(self, urls: Sequence[str]) -> list[str]:
        """Those that no run has fetched, or whose file has gone."""
        paths = self._database.read(queries.get_file_paths, urls)
        return [url for url in urls if url not in paths or not all(map(self._exists, paths[url]))]

    async def add(self, url: str, content: bytes, stats: ImageStats) -> None:
        """Committed on return. Raises PageError for a bad picture, and StorageError."""
        picture = await self._matcher.inspect(content)
        if picture.is_icon:
            self._database.write(queries.save_image_url, url, picture, None, picture.sha256)
            stats.icons += 1
            return
        outcome = None
        while outcome is None:
            with suppress(_BrokenLockError):
                async with self._alone() as lock:
                    before = self._matcher.uncompared
                    outcome = await self._keep(url, picture, content, lock)
                    stats.uncompared += self._matcher.uncompared > before
                    self._sweep(lock)
        stats.new += outcome is _Kinship.NEW
        stats.duplicates += outcome is not _Kinship.NEW
        stats.similar += outcome is _Kinship.SIMILAR

    def add_linked_image(self, page: str, url: str) -> None:
        """For a link that showed only by its response that it leads to a picture."""
        self._database.write(pages.save_page_images, {page: PageImages(url, (url,))})

    def clean_up(self) -> None:
        """Remove what a killed run left behind, unless a live one is at work."""
        if self._folder.images.exists() and (lock := acquire_lock(self._database, "pictures")):
            try:
                with suppress(_BrokenLockError):
                    self._sweep(lock)
            finally:
                lock.release()

    async def find(self, content: bytes) -> list[int]:
        """The ids of the kept pictures that this is a copy of. Raises PageError."""
        picture = await self._matcher.inspect(content)
        # What was grouped as similar is not a copy at a stricter level.
        same = self._database.read(
            storage.find_best, picture.sha256, or_its_stand_in=self._level is DuplicateLevel.SIMILAR
        )
        matches = await self._matches(picture, content)
        return [kept.id for kept in (same, *(match.kept for match in matches)) if kept and self._exists(kept.path)]

    async def prune(self) -> tuple[list[int], int]:
        """Delete the files that are only similar to a best copy.

        Return the size of each, and how many were spared because their best copy's file is missing.
        """
        sizes: list[int] = []
        spared = 0
        # The last, empty batch finishes a prune that was killed. Between batches, a crawl may keep pictures.
        for hashes in (*batched(self._database.read(storage.get_unpruned_hashes)), []):
            try:
                async with self._alone() as lock:
                    found = self._database.read(storage.get_unpruned_paths, hashes)
                    paths = {sha256: path for sha256, path, best in found if self._exists(best)}
                    spared += len(found) - len(paths)
                    self._write(lock, partial(storage.mark_pruned, paths=paths))
                    sizes += self._sweep(lock)
            except _BrokenLockError:
                raise StorageError("The database has restarted. Run the same command again to finish.") from None
        return sizes, spared

    async def close(self) -> None:
        if "_matcher" in vars(self):
            await self._matcher.close()

    @cached_property
    def _matcher(self) -> "ImageMatcher":
        # Pillow and numpy would only slow the start-up of a run that meets no picture.
        from sitecrawler.images.matcher import ImageMatcher

        return ImageMatcher(self._level, self._load, self._folder.path)

    async def _keep(self, url: str, picture: ImageInfo, content: bytes, lock: Lock) -> _Kinship:
        """Record the URL, and write its file unless a kept one has equal pixels."""
        if equal := self._with_the_same_bytes(picture) or await self._equal_similar_file(picture, content):
            self._keep_as_equal(url, picture, equal, lock)
            return _Kinship.EQUAL
        matches = await self._matches(picture, content)
        better = next((match for match in matches if not match.is_outdone), None)
        if not better:
            # Of two files of one size and kind that were told apart, only the closer is its copy.
            kinds = {
                (each.kept.info.pixels, each.kept.info.is_lossy and each.kept.info.format): each
                for each in reversed(matches)
            }
            self._keep_as_best(url, picture, content, list(kinds.values()), lock)
        elif better.is_exact:
            self._keep_as_equal(url, picture, better.kept, lock)
        else:
            self._keep_as_similar(url, picture, content, better.kept, lock)
        if not matches:
            return _Kinship.NEW
        return _Kinship.EQUAL if matches[0].is_exact else _Kinship.SIMILAR

    def _keep_as_equal(self, url: str, picture: ImageInfo, equal: StoredImage, lock: Lock) -> None:
        def record(connection: Connection) -> None:
            # It may have had a file of its own, which is missing or pruned.
            if picture.sha256 != equal.info.sha256:
                storage.remove_similar(connection, picture.sha256)
                storage.regroup(connection, picture.sha256, equal.id, equal.info.sha256)
            queries.save_image_url(connection, url, picture, equal.id, equal.info.sha256)

        self._write(lock, record)

    def _keep_as_similar(self, url: str, picture: ImageInfo, content: bytes, best: StoredImage, lock: Lock) -> None:
        path = self._write_file(picture, content, lock, is_best=False)

        def record(connection: Connection) -> None:
            storage.add_similar(connection, picture, path, best.id)
            storage.regroup(connection, picture.sha256, best.id, picture.sha256)
            queries.save_image_url(connection, url, picture, best.id, picture.sha256)

        self._write(lock, record)

    def _keep_as_best(
        self, url: str, picture: ImageInfo, content: bytes, outdone: "list[ImageMatch]", lock: Lock
    ) -> None:
        """Put the file in `images`. Of those that it replaces, an equal one is deleted and a similar one is moved."""
        path = self._write_file(picture, content, lock, is_best=True)
        moved = {
            kept.id: self._write_file(kept.info, files.load(self._folder, kept.path), lock, is_best=False)
            for kept in (match.kept for match in outdone if not match.is_exact)
        }

        def record(connection: Connection) -> None:
            id_ = storage.add_best(connection, picture, path)
            storage.remove_similar(connection, picture.sha256)
            storage.regroup(connection, picture.sha256, id_, picture.sha256)
            for old in (match.kept for match in outdone):
                if old.id in moved:
                    storage.add_similar(connection, old.info, moved[old.id], id_)
                own = old.info if old.id in moved else picture
                storage.regroup(connection, old.info.sha256, id_, own.sha256)
                storage.mark_for_cleanup(connection, [old.path])
            queries.save_image_url(connection, url, picture, id_, picture.sha256)

        self._write(lock, record)

    def _write_file(self, picture: ImageInfo, content: bytes, lock: Lock, *, is_best: bool) -> str:
        """Write a file that stays loose until it is recorded, and return its path."""
        path = storage.build_path(self._folder, picture, is_best=is_best)
        self._write(lock, partial(storage.mark_for_cleanup, paths=[path]))
        storage.write_file(self._folder, path, content)
        return path

    def _sweep(self, lock: Lock) -> list[int]:
        if not self._database.read(storage.needs_cleanup, self._folder):
            return []
        return self._write(lock, partial(storage.clean_up_files, folder=self._folder))

    def _write(self, lock: Lock, work: Callable[[Connection], Result]) -> Result:
        def if_still_alone(connection: Connection) -> Result:
            if not lock.is_still_held():
                raise _BrokenLockError
            return work(connection)

        return self._database.write(if_still_alone)

    def _with_the_same_bytes(self, picture: ImageInfo) -> StoredImage | None:
        """Return the kept file with these bytes, or the equal one that was kept when they last came."""

        def candidates(connection: Connection) -> list[StoredImage]:
            own = (
                queries.get_own_sha256(connection, picture.sha256) if self._level is not DuplicateLevel.BYTES else None
            )
            found = []
            for sha256 in dict.fromkeys([picture.sha256, own or picture.sha256]):
                if best := storage.find_best(connection, sha256, or_its_stand_in=False):
                    found.append(best)
                elif self._level is DuplicateLevel.SIMILAR:  # at a stricter level, it is a picture of its own
                    found += storage.find_similar(connection, sha256)
            return found

        return next(filter(self._has_its_files, self._database.read(candidates)), None)

    async def _equal_similar_file(self, picture: ImageInfo, content: bytes) -> StoredImage | None:
        """Return the file in `similar` that has the same pixels. Only best copies are found by `_matches`."""
        if self._level is DuplicateLevel.SIMILAR and picture.fingerprint:
            candidates = self._database.read(storage.find_similar_by_fingerprint, picture.fingerprint)
            for kept in filter(self._has_its_files, candidates):
                if await self._matcher.compare(picture, content, kept, DuplicateLevel.PIXELS):
                    return kept
        return None

    def _has_its_files(self, kept: StoredImage) -> bool:
        """Return whether both this file and its best copy are there."""
        return self._exists(kept.path) and any(self._exists(best.path) for best in self._load([kept.id]))

    async def _matches(self, picture: ImageInfo, content: bytes) -> "list[ImageMatch]":
        """Also among what this and other processes have kept since the last look."""
        lookup = self._matcher.lookup
        if self._level is not DuplicateLevel.BYTES:
            self._database.read(
                lambda connection: lookup.add(storage.stream_fingerprints(connection, after=lookup.last_id))
            )
        return await self._matcher.matches(picture, content)

    def _load(self, ids: Sequence[int]) -> Iterable[StoredImage]:
        return self._database.read(storage.load_best, ids)

    def _exists(self, path: str) -> bool:
        return (self._folder.path / path).exists()

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[Lock]:
        """Or two copies that arrive together would each find the other missing."""
        async with self._turn:
            while not (lock := acquire_lock(self._database, "pictures")):
                await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
            try:
                yield lock
            finally:
                lock.release()
