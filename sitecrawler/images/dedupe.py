"""Groups the duplicate images in any folder, for `sitecrawler images dedupe`. It changes no file."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.exceptions import PageError
from sitecrawler.extract.file_types import IMAGE_EXTENSIONS, has_image_signature
from sitecrawler.images.comparison import ImageData
from sitecrawler.images.info import ImageInfo, StoredImage
from sitecrawler.images.matcher import ImageMatch, ImageMatcher

_MAX_FILE_BYTES = 200 * 2**20


@dataclass(slots=True)
class DuplicateGroup:
    """Holds the highest-quality file of one image, and the files that duplicate it. Sizes are in bytes."""

    best: Path
    best_size: int
    duplicates: list[Path] = field(default_factory=list)
    total_size: int = 0


class DuplicateFinder:
    """Reads all images under a folder, and groups those that are duplicates."""

    def __init__(self, folder: Path, level: DuplicateLevel, show_progress: Callable[[str], None]) -> None:
        # Counts the files that are not images.
        self.other_files = 0
        # Each entry is a path that could not be read or decoded, and the reason.
        self.failures: list[tuple[Path, str]] = []
        self._folder = folder
        self._level = level
        self._show_progress = show_progress
        self._best_by_id: dict[int, StoredImage] = {}
        self._first_by_fingerprint: dict[bytes, StoredImage] = {}
        self._matcher = ImageMatcher(level, lambda ids: (self._best_by_id[id_] for id_ in ids), Path())

    @property
    def uncompared(self) -> int:
        """The number of pairs that were treated as different because comparing them failed."""
        return self._matcher.uncompared

    async def find_groups(self) -> list[DuplicateGroup]:
        """Return each distinct image in the folder with its duplicates, if any, sorted by the path of its best file.

        Files that cannot be read are added to `failures`. The decoding process is closed afterwards.
        """
        try:
            images = await self._sort_best_first(await self._inspect_files())
            return sorted(await self._group(images), key=lambda group: group.best)
        finally:
            await self._matcher.close()

    async def _inspect_files(self) -> list[tuple[Path, ImageInfo]]:
        paths, images = sorted(self._iter_files()), []
        for number, path in enumerate(paths):
            self._show_progress(f"Reading {number:,} of {len(paths):,} files")
            try:
                if _may_be_image(path):
                    images.append((path, (await self._matcher.inspect(read_image_file(path))).info))
                else:
                    self.other_files += 1
            except (OSError, PageError) as error:
                self._add_failure(path, error)
        return images

    async def _sort_best_first(self, images: list[tuple[Path, ImageInfo]]) -> list[tuple[Path, ImageInfo]]:
        """Return the images by falling quality, so that each is later compared with the best file among its duplicates.

        A lossless file with exactly the pixels of a lossy one was made from it, and ranks just below it.
        """
        lossy = {info.fingerprint: StoredImage(0, str(path), info) for path, info in images if info.is_lossy}
        ranks = {}
        for path, info in images:
            ranks[path] = info.quality, True
            if not info.is_lossy and (source := lossy.get(info.fingerprint)):
                with suppress(OSError):  # Grouping reads the file again, and records the failure.
                    if await self._matcher.compare(ImageData(info, path.read_bytes()), source, self._level):
                        ranks[path] = source.info.quality, False
        return sorted(images, key=lambda image: ranks[image[0]], reverse=True)

    async def _group(self, images: list[tuple[Path, ImageInfo]]) -> list[DuplicateGroup]:
        groups: list[DuplicateGroup] = []
        group_by_hash: dict[str, DuplicateGroup] = {}
        for number, (path, info) in enumerate(images, 1):
            self._show_progress(f"Comparing {number:,} of {len(images):,} pictures")
            file = StoredImage(number, str(path), info)
            try:
                match = None if info.sha256 in group_by_hash else await self._find_closest(file)
            except OSError as error:
                self._add_failure(path, error)
                continue
            if group := group_by_hash.get(match.stored.info.sha256 if match else info.sha256):
                group.duplicates.append(path)
            else:
                group = DuplicateGroup(path, info.size)
                groups.append(group)
                self._best_by_id[number] = file
                if info.fingerprint:
                    self._matcher.index.add([(number, info.fingerprint)])
            group.total_size += info.size
            group_by_hash[info.sha256] = group
        return groups

    async def _find_closest(self, file: StoredImage) -> ImageMatch | None:
        """Return an earlier file with equal pixels, or else the most similar of the distinct images so far, or None.

        The result is always None if only bytes are compared. The file is remembered for later calls.
        """
        if self._level is DuplicateLevel.BYTES or not file.info.fingerprint:
            return None
        image = ImageData(file.info, Path(file.path).read_bytes())
        earlier = self._first_by_fingerprint.setdefault(file.info.fingerprint, file)
        if earlier is not file and (match := await self._matcher.compare(image, earlier, DuplicateLevel.PIXELS)):
            return match
        return next(iter(await self._matcher.find_matches(image)), None)

    def _iter_files(self) -> Iterator[Path]:
        tree = os.walk(self._folder, onerror=lambda error: self._add_failure(Path(error.filename), error))
        for parent, _, names in tree:
            yield from (Path(parent, name) for name in names)

    def _add_failure(self, path: Path, error: OSError | PageError) -> None:
        self.failures.append((path, (error.strerror or "") if isinstance(error, OSError) else str(error)))


def read_image_file(path: Path) -> bytes:
    """Return a file's bytes. Raises PageError if it is too large, and OSError if it cannot be read."""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise PageError(f"the file is larger than {_MAX_FILE_BYTES:,} bytes")
    return path.read_bytes()


def _may_be_image(path: Path) -> bool:
    # Symbolic links are skipped, because a user who kept the link and deleted its "duplicate" would lose the image.
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix[1:].lower() in IMAGE_EXTENSIONS or has_image_signature(file.read(16))
