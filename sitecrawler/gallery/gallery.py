"""The pictures of a data folder."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from sitecrawler.gallery.tally import ImageTally
from sitecrawler.images.picture import Kept, Level, Picture
from sitecrawler.items import Shown
from sitecrawler.store import images, picture_files, pictures
from sitecrawler.store.database import Database
from sitecrawler.store.locks import Lock, take_lock

if TYPE_CHECKING:
    from sitecrawler.gallery.matcher import Match, Matcher

Result = TypeVar("Result")

_SECONDS_BETWEEN_TRIES = 0.01


class _BrokenLockError(Exception):
    """Another process may have kept or swept something meanwhile, so the picture is to be matched anew."""


class Gallery:
    def __init__(self, database: Database, level: Level) -> None:
        self._database = database
        self._folder = database.folder
        self._level = level
        self._turn = asyncio.Lock()

    def lacking(self, urls: Sequence[str]) -> list[str]:
        """Those that no run has fetched, or whose file has gone."""
        paths = self._database.read(images.paths_of, urls)
        return [url for url in urls if url not in paths or not self._exists(paths[url])]

    async def add(self, url: str, content: bytes, tally: ImageTally) -> None:
        """Committed on return. Raises PageError for a bad picture, and StorageError."""
        picture = await self._matcher.inspect(content)
        if picture.is_an_icon:
            self._database.write(images.save, url, picture, None)
            tally.icons += 1
            return
        is_new = None
        while is_new is None:
            with suppress(_BrokenLockError):
                async with self._alone() as lock:
                    before = self._matcher.uncompared
                    is_new = await self._keep(url, picture, content, lock)
                    tally.uncompared += self._matcher.uncompared > before
                    self._sweep(lock)
        tally.new += is_new
        tally.copies += not is_new

    def note_link(self, page: str, url: str) -> None:
        """For a link that showed only by its response that it leads to a picture."""
        self._database.write(images.save_shown, {page: Shown(url, (url,))})

    def tidy(self) -> None:
        """Remove what a killed run left behind, unless a live one is at work."""
        if self._folder.images.exists() and (lock := take_lock(self._database, "pictures")):
            try:
                with suppress(_BrokenLockError):
                    self._sweep(lock)
            finally:
                lock.release()

    async def find(self, content: bytes) -> list[int]:
        """The ids of the kept pictures that this is a copy of. Raises PageError."""
        picture = await self._matcher.inspect(content)
        same = self._with_the_same_bytes(picture)
        matches = await self._matches(picture, content)
        return [kept.id for kept in (same, *(match.kept for match in matches)) if kept]

    async def close(self) -> None:
        if "_matcher" in vars(self):
            await self._matcher.close()

    @cached_property
    def _matcher(self) -> "Matcher":
        # Pillow and numpy would only slow the start-up of a run that meets no picture.
        from sitecrawler.gallery.matcher import Matcher

        return Matcher(self._level, self._load, self._folder.path)

    async def _keep(self, url: str, picture: Picture, content: bytes, lock: Lock) -> bool:
        """Returns whether the picture is a new one."""
        better, outdone = self._with_the_same_bytes(picture), list[Kept]()
        if not better:
            matches = await self._matches(picture, content)
            better = next((match.kept for match in matches if not match.is_outdone), None)
            # Of two files of one size and kind that were told apart, only the closer is its copy.
            kinds = {
                (each.kept.picture.pixels, each.kept.picture.is_lossy and each.kept.picture.format): each.kept
                for each in reversed(matches)
            }
            outdone = list(kinds.values())
        if better:
            self._write(lock, lambda connection: images.save(connection, url, picture, better.id))
            return False
        path = self._write(lock, lambda connection: picture_files.announce(connection, self._folder, picture))
        picture_files.write(self._folder, path, content)

        def record(connection: Connection) -> None:
            images.save(connection, url, picture, pictures.add(connection, picture, path, in_place_of=outdone))

        self._write(lock, record)
        return not outdone

    def _sweep(self, lock: Lock) -> None:
        if self._database.read(picture_files.needs_sweeping, self._folder):
            self._write(lock, lambda connection: picture_files.sweep(connection, self._folder))

    def _write(self, lock: Lock, work: Callable[[Connection], Result]) -> Result:
        def if_still_alone(connection: Connection) -> Result:
            if not lock.is_unbroken():
                raise _BrokenLockError
            return work(connection)

        return self._database.write(if_still_alone)

    def _with_the_same_bytes(self, picture: Picture) -> Kept | None:
        # What was dropped as similar is not a copy at a stricter level.
        kept = self._database.read(pictures.find, picture.sha256, or_its_stand_in=self._level is Level.SIMILAR)
        return kept if kept and self._exists(kept.path) else None

    async def _matches(self, picture: Picture, content: bytes) -> "list[Match]":
        """Also among what this and other processes have kept since the last look."""
        lookup = self._matcher.lookup
        if self._level is not Level.BYTES:
            self._database.read(lambda connection: lookup.add(pictures.fingerprints(connection, after=lookup.last_id)))
        return await self._matcher.matches(picture, content)

    def _load(self, ids: Sequence[int]) -> Iterable[Kept]:
        return self._database.read(pictures.load, ids)

    def _exists(self, path: str | None) -> bool:
        return path is None or (self._folder.path / path).exists()

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[Lock]:
        """Or two copies that arrive together would each find the other missing."""
        async with self._turn:
            while not (lock := take_lock(self._database, "pictures")):
                await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
            try:
                yield lock
            finally:
                lock.release()
