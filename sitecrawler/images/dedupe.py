"""Groups the duplicate images in any folder, for `sitecrawler images dedupe`. It changes no file."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.exceptions import PageError
from sitecrawler.extract.responses.file_types import IMAGE_EXTENSIONS, has_image_signature
from sitecrawler.images.comparison import ImageData
from sitecrawler.images.info import StoredImage
from sitecrawler.images.matcher import ImageHashIndex, ImageMatch, ImageMatcher

T = TypeVar("T")

_MAX_FILE_BYTES = 200 * 2**20
# Each process may take up to 2 GB for the largest images.
_MAX_PROCESSES = 4


@dataclass(slots=True)
class DuplicateGroup:
    """Holds the highest-quality file of one image, and the files that duplicate it. Sizes are in bytes."""

    best: Path
    best_size: int
    duplicates: list[Path] = field(default_factory=list)
    total_size: int = 0


class DuplicateFinder:
    """Reads all images under a folder, and groups those that are duplicates, with a decoding process for each core.

    `show_progress` is called with the name of a step, the number of files that it has done, and their total.
    """

    def __init__(self, folder: Path, level: DuplicateLevel, show_progress: Callable[[str, int, int], None]) -> None:
        # Counts the files that are not images.
        self.other_files = 0
        # Each entry is a path that could not be read or decoded, and the reason.
        self.failures: list[tuple[Path, str]] = []
        self._folder = folder
        self._level = level
        self._show_progress = show_progress
        # A file's id is its place in this list, which is sorted by falling quality before any file is grouped.
        self._files: list[StoredImage] = []
        self._groups: list[DuplicateGroup] = []
        self._grouped = 0
        self._matchers = [
            ImageMatcher(level, lambda ids: (self._files[id_] for id_ in ids), Path())
            for _ in range(min(os.cpu_count() or 1, _MAX_PROCESSES))
        ]

    @property
    def uncompared(self) -> int:
        """Return the number of pairs that were treated as different because comparing them failed."""
        return sum(matcher.uncompared for matcher in self._matchers)

    async def find_groups(self) -> list[DuplicateGroup]:
        """Return each distinct image in the folder with its duplicates, if any, sorted by the path of its best file.

        Files that cannot be read are added to `failures`. The decoding processes are closed afterwards.
        """
        try:
            self._files = await self._sort_best_first(await self._inspect_files())
            await self._run_in_parallel(self._group, self._split_into_clusters())
        finally:
            await asyncio.gather(*(matcher.close() for matcher in self._matchers))
        self.failures.sort()
        return sorted(self._groups, key=lambda group: group.best)

    async def _run_in_parallel(self, work: Callable[[ImageMatcher, T], Awaitable[None]], items: Iterable[T]) -> None:
        """Do `work` for each item, with whichever matcher is free."""
        remaining = iter(items)

        async def drain(matcher: ImageMatcher) -> None:
            for item in remaining:
                await work(matcher, item)

        await asyncio.gather(*map(drain, self._matchers))

    async def _inspect_files(self) -> list[StoredImage]:
        paths, files = sorted(self._iter_files()), []

        async def inspect(matcher: ImageMatcher, number: int) -> None:
            self._show_progress("Reading", number, len(paths))
            try:
                if _may_be_image(path := paths[number]):
                    files.append(StoredImage(number, str(path), (await matcher.inspect(read_image_file(path))).info))
                else:
                    self.other_files += 1
            except (OSError, PageError) as error:
                self._add_failure(paths[number], error)

        await self._run_in_parallel(inspect, range(len(paths)))
        return sorted(files, key=lambda file: file.id)

    async def _sort_best_first(self, files: list[StoredImage]) -> list[StoredImage]:
        """Number the files by falling quality, so that each is later compared with the best among its duplicates.

        A lossless file with exactly the pixels of a lossy one was made from it, and ranks just below it.
        """
        lossy = {file.info.fingerprint: file for file in files if file.info.is_lossy}
        ranks = {file.id: (file.info.quality, True) for file in files}

        async def rank(matcher: ImageMatcher, file: StoredImage) -> None:
            if not file.info.is_lossy and (source := lossy.get(file.info.fingerprint)):
                with suppress(OSError):  # Grouping reads the file again, and records the failure.
                    if await matcher.compare(_load(file), source, self._level):
                        ranks[file.id] = source.info.quality, False

        await self._run_in_parallel(rank, files)
        ranked = sorted(files, key=lambda file: ranks[file.id], reverse=True)
        return [replace(file, id=id_) for id_, file in enumerate(ranked)]

    def _split_into_clusters(self) -> list[list[StoredImage]]:
        """Split the files into clusters whose fingerprints rule out a duplicate in any other, each sorted by id.

        Clusters are grouped side by side, and a cluster's files stay decoded while they are compared.
        """
        matcher, clusters = self._matchers[0], [[file] for file in self._files]
        first_by_key: dict[bytes | str, StoredImage] = {}
        for file in self._files:
            self._show_progress("Sorting", file.id, len(self._files))
            first = first_by_key.setdefault(file.info.fingerprint or file.info.sha256, file)
            for other in (first, *(stored for _, stored in matcher.find_candidates(file.info))):
                smaller, larger = sorted((clusters[file.id], clusters[other.id]), key=len)
                if smaller is not larger:
                    larger += smaller
                    for member in smaller:
                        clusters[member.id] = larger
            if file.info.fingerprint:
                matcher.index.add([(file.id, file.info.fingerprint)])
        distinct = {id(cluster): cluster for cluster in clusters}.values()
        return [sorted(cluster, key=lambda file: file.id) for cluster in distinct]

    async def _group(self, matcher: ImageMatcher, cluster: list[StoredImage]) -> None:
        matcher.index = ImageHashIndex()
        group_by_hash: dict[str, DuplicateGroup] = {}
        first_by_fingerprint: dict[bytes | None, StoredImage] = {}
        for file in cluster:
            self._grouped += 1
            self._show_progress("Comparing", self._grouped, len(self._files))
            path, info = Path(file.path), file.info
            first = first_by_fingerprint.setdefault(info.fingerprint, file)
            try:
                is_known = file is cluster[0] or info.sha256 in group_by_hash
                match = None if is_known else await self._find_closest(matcher, file, first)
            except OSError as error:
                self._add_failure(path, error)
                continue
            if not (group := group_by_hash.get(match.stored.info.sha256 if match else info.sha256)):
                self._groups.append(group := DuplicateGroup(path, info.size))
                if info.fingerprint and len(cluster) > 1:
                    matcher.index.add([(file.id, info.fingerprint)])
            elif match and match.new_is_better and info.pixels < match.stored.info.pixels:
                # The best copy so far is an enlargement of this file, which takes its place in the index too.
                group.duplicates.append(group.best)
                group.best, group.best_size = path, info.size
                self._files[match.stored.id] = replace(file, id=match.stored.id)
            else:
                group.duplicates.append(path)
            group.total_size += info.size
            group_by_hash[info.sha256] = group

    async def _find_closest(self, matcher: ImageMatcher, file: StoredImage, first: StoredImage) -> ImageMatch | None:
        """Return a match with `first` if the pixels are equal, or else with the most similar best copy, or None.

        `first` is the first file with the same fingerprint. The result is always None if only bytes are compared.
        """
        if self._level is DuplicateLevel.BYTES or not file.info.fingerprint:
            return None
        image = _load(file)
        if first is not file and (match := await matcher.compare(image, first, DuplicateLevel.PIXELS)):
            return match
        return next(iter(await matcher.find_matches(image)), None)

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


def _load(file: StoredImage) -> ImageData:
    return ImageData(file.info, Path(file.path).read_bytes())


def _may_be_image(path: Path) -> bool:
    # Symbolic links are skipped, because a user who kept the link and deleted its "duplicate" would lose the image.
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix[1:].lower() in IMAGE_EXTENSIONS or has_image_signature(file.read(16))
