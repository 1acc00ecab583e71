"""Groups the pictures in a folder of the user's. It changes nothing there."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.exceptions import PageError
from sitecrawler.extract.file_types import IMAGE_EXTENSIONS, has_image_signature
from sitecrawler.images.info import ImageInfo, StoredImage
from sitecrawler.images.matcher import ImageMatch, ImageMatcher

LARGEST_FILE = 200 * 2**20


@dataclass(slots=True)
class DuplicateGroup:
    best: Path
    best_size: int
    duplicates: list[Path] = field(default_factory=list)
    # Of all its files.
    total_size: int = 0


class DuplicateFinder:
    def __init__(self, folder: Path, level: DuplicateLevel, show_progress: Callable[[str], None]) -> None:
        self._folder = folder
        self._show_progress = show_progress
        self._level = level
        self._kept: dict[int, StoredImage] = {}
        self._first_with: dict[bytes, StoredImage] = {}
        self._matcher = ImageMatcher(level, lambda ids: (self._kept[each] for each in ids), Path())
        self.other_files = 0
        self.failures: list[tuple[Path, str]] = []

    @property
    def uncompared(self) -> int:
        return self._matcher.uncompared

    async def find_groups(self) -> list[DuplicateGroup]:
        """One for every picture to keep, by path."""
        try:
            return sorted(await self._group(await self._read()), key=lambda group: group.best)
        finally:
            await self._matcher.close()

    async def _read(self) -> list[tuple[Path, ImageInfo]]:
        paths, pictures = sorted(self._files()), []
        for number, path in enumerate(paths):
            self._show_progress(f"Reading {number:,} of {len(paths):,} files")
            try:
                if _may_be_a_picture(path):
                    pictures.append((path, await self._matcher.inspect(read_image_file(path))))
                else:
                    self.other_files += 1
            except (OSError, PageError) as error:
                self._note(path, error)
        return pictures

    async def _group(self, pictures: list[tuple[Path, ImageInfo]]) -> list[DuplicateGroup]:
        """The best come first, so that each duplicate is compared with the very file that is kept."""
        pictures = await self._best_first(pictures)
        groups: list[DuplicateGroup] = []
        group_of: dict[str, DuplicateGroup] = {}
        for number, (path, picture) in enumerate(pictures, 1):
            self._show_progress(f"Comparing {number:,} of {len(pictures):,} pictures")
            file = StoredImage(number, str(path), picture)
            try:
                match = None if picture.sha256 in group_of else await self._closest(file)
            except OSError as error:
                self._note(path, error)
                continue
            if group := group_of.get((match.kept.info if match else picture).sha256):
                group.duplicates.append(path)
            else:
                groups.append(group := DuplicateGroup(path, picture.size))
                self._kept[number] = file
                self._matcher.lookup.add([(number, picture.fingerprint)] if picture.fingerprint else [])
            group.total_size += picture.size
            group_of[picture.sha256] = group
        return groups

    async def _best_first(self, pictures: list[tuple[Path, ImageInfo]]) -> list[tuple[Path, ImageInfo]]:
        """A lossless file with the very pixels of a lossy one was made from it, and ranks just below it."""
        lossy = {each.fingerprint: StoredImage(0, str(path), each) for path, each in pictures if each.is_lossy}
        ranks = {}
        for path, picture in pictures:
            ranks[path] = picture.quality, True
            if not picture.is_lossy and (source := lossy.get(picture.fingerprint)):
                with suppress(OSError):  # it is noted when its turn comes
                    if await self._matcher.compare(picture, path.read_bytes(), source, self._level):
                        ranks[path] = source.info.quality, False
        return sorted(pictures, key=lambda each: ranks[each[0]], reverse=True)

    async def _closest(self, file: StoredImage) -> ImageMatch | None:
        """A file with the very pixels of an earlier one joins it, even if that is itself a duplicate."""
        picture = file.info
        if self._level is DuplicateLevel.BYTES or not picture.fingerprint:
            return None
        content, twin = Path(file.path).read_bytes(), self._first_with.setdefault(picture.fingerprint, file)
        if twin is not file and (match := await self._matcher.compare(picture, content, twin, DuplicateLevel.PIXELS)):
            return match
        return next(iter(await self._matcher.matches(picture, content)), None)

    def _files(self) -> Iterator[Path]:
        for parent, _, names in os.walk(self._folder, onerror=lambda error: self._note(Path(error.filename), error)):
            yield from (Path(parent, name) for name in names)

    def _note(self, path: Path, error: OSError | PageError) -> None:
        self.failures.append((path, error.strerror or "" if isinstance(error, OSError) else str(error)))


def read_image_file(path: Path) -> bytes:
    """Raises OSError or PageError."""
    if path.stat().st_size > LARGEST_FILE:
        raise PageError(f"the file is larger than {LARGEST_FILE:,} bytes")
    return path.read_bytes()


def _may_be_a_picture(path: Path) -> bool:
    # Whoever kept a link and deleted its "duplicate" would have nothing left.
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix[1:].lower() in IMAGE_EXTENSIONS or has_image_signature(file.read(16))
