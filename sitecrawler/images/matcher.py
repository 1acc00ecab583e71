"""Finds the stored images that a new image duplicates.

Three steps each cost more and see fewer candidates: a scan of perceptual hashes, a comparison of thumbnails, and a
comparison of the files themselves. Only the last step can confirm a match.
"""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.exceptions import PageError
from sitecrawler.extract.sandbox import Sandbox
from sitecrawler.images.comparison import SAME_PIXELS, ImageData, compare_images
from sitecrawler.images.crops import is_thumbnail_of
from sitecrawler.images.decoding import CHECKSUM, HASH, THUMBNAIL, inspect_image
from sitecrawler.images.info import HEAD_BYTES, ImageInfo, StoredImage
from sitecrawler.store.bulk import batched

logger = logging.getLogger(__name__)

MAX_CANDIDATES = 200
# If more stored images than this look alike, a duplicate may be missed, and is then stored as a new image.
_MAX_COMPARISONS = 8
_MAX_HAMMING_DISTANCE = 10
# These cap how far the thumbnails of duplicates differ, in any one value and in overall brightness.
_MAX_THUMBNAIL_DIFFERENCE, _MAX_BRIGHTNESS_DIFFERENCE = 48, 6
_THUMBNAIL_NOISE = 0.5
# These limits apply to decoding one image, or to comparing two.
_SANDBOX_MEGABYTES = 2048
_SANDBOX_SECONDS = 60
# A chunk of this many hashes stays in the CPU cache between the steps of a scan.
_CHUNK_SIZE = 1 << 15
_HEAD_TYPE = np.dtype([("hash", np.uint64), ("checksum", np.uint32)])


@dataclass(frozen=True, slots=True)
class ImageMatch:
    """Holds a stored image that a new image duplicates, with the result of comparing the two."""

    stored: StoredImage
    distance: float
    new_is_better: bool

    @property
    def is_exact(self) -> bool:
        return self.distance == SAME_PIXELS


class ImageMatcher:
    """Decodes images in a sandbox, and finds their duplicates among the stored images that were added to `index`.

    `level` sets how alike duplicates must be. `load` returns the stored images with the given ids. Their paths are
    relative to `root`.
    """

    def __init__(
        self, level: DuplicateLevel, load: Callable[[Sequence[int]], Iterable[StoredImage]], root: Path
    ) -> None:
        self.index = ImageHashIndex()
        # Counts the pairs that were treated as different because comparing them failed.
        self.uncompared = 0
        self._level = level
        self._load = load
        self._root = root
        self._sandbox = Sandbox(_SANDBOX_MEGABYTES, _SANDBOX_SECONDS, work="decoding")

    async def inspect(self, content: bytes) -> ImageData:
        """Validate an image file and return it with its metadata, or raise PageError."""
        return ImageData(await self._sandbox.run(inspect_image, content), content)

    async def find_matches(self, image: ImageData) -> list[ImageMatch]:
        """Return the one stored image with equal pixels, or else the similar ones, closest first.

        The caller must look for files with identical bytes itself.
        """
        matches, limit = [], math.inf
        for thumbnail_distance, stored in self.find_candidates(image.info):
            if thumbnail_distance > limit:
                break
            if match := await self.compare(image, stored, self._level):
                if match.is_exact:
                    return [match]
                matches.append(match)
                if not match.new_is_better:  # The image has its group, unless another is about as close.
                    limit = min(limit, 2 * max(thumbnail_distance, 0) + _THUMBNAIL_NOISE)
        return sorted(matches, key=lambda match: match.distance)

    def filter_unlike(self, infos: Sequence[ImageInfo]) -> list[ImageInfo]:
        """Return the images that need no comparison, as neither a stored image nor an earlier one comes near them."""
        if self._level is DuplicateLevel.BYTES:
            return list(infos)
        fingerprints = [info.fingerprint for info in infos if info.fingerprint]
        near_ids = sorted({id_ for fingerprint in fingerprints for id_ in self.index.find_nearest(fingerprint)})
        others = [stored.info.fingerprint or b"" for ids in batched(near_ids) for stored in self._load(ids)]
        unlike = []
        for info in infos:
            if not info.fingerprint or min(_compare_thumbnails(info.fingerprint, others), default=math.inf) == math.inf:
                unlike.append(info)
            if info.fingerprint:
                others.append(info.fingerprint)
        return unlike

    async def compare(self, image: ImageData, stored: StoredImage, level: DuplicateLevel) -> ImageMatch | None:
        """Compare an image with one stored file, and return the match, or None if they are no duplicates at `level`.

        A comparison that fails is logged and also gives None. It counts in `uncompared` unless the file is missing.
        """
        try:
            pair = image, ImageData(stored.info, (self._root / stored.path).read_bytes())
            result = await self._sandbox.run(partial(compare_images, level=level), pair)
        except (OSError, PageError) as error:
            logger.warning("Could not compare a picture with %s: %s", stored.path, error)
            if not isinstance(error, FileNotFoundError):
                self.uncompared += 1
            return None
        return ImageMatch(stored, result.distance, result.first_is_better) if result else None

    async def is_thumbnail(self, shown: StoredImage, target: StoredImage) -> bool:
        """Return True if an image that is shown inside a link to `target` is a smaller copy or a crop of it."""
        if not (shown.info.fingerprint and target.info.fingerprint and shown.info.pixels < target.info.pixels):
            return False
        try:
            pair = (self._root / shown.path).read_bytes(), (self._root / target.path).read_bytes()
            return await self._sandbox.run(is_thumbnail_of, pair)
        except (OSError, PageError) as error:
            logger.warning("Could not compare %s with %s: %s", shown.path, target.path, error)
            return False

    async def close(self) -> None:
        await self._sandbox.close()

    def find_candidates(self, info: ImageInfo) -> list[tuple[float, StoredImage]]:
        """Return the few stored images that may be duplicates, each after its thumbnail's distance, closest first."""
        if self._level is DuplicateLevel.BYTES or not info.fingerprint:
            return []
        nearest = list(self._load(self.index.find_nearest(info.fingerprint)))
        distances = _compare_thumbnails(info.fingerprint, [stored.info.fingerprint or b"" for stored in nearest])
        ranked = []
        for stored, distance in zip(nearest, distances, strict=True):
            if stored.info.fingerprint == info.fingerprint:  # It may have equal pixels, so it goes first.
                ranked.append((-1.0, -stored.id, stored))
            elif (
                self._level is DuplicateLevel.SIMILAR
                and distance < math.inf
                and info.may_differ_by_conversion(stored.info)
            ):
                ranked.append((distance, -stored.id, stored))
        return [(distance, stored) for distance, _, stored in sorted(ranked)[:_MAX_COMPARISONS]]


class ImageHashIndex:
    """Holds the perceptual hashes of all stored images in memory, at 16 bytes an image, and finds the nearest."""

    def __init__(self) -> None:
        self._count = 0
        self._ids = np.empty(0, np.uint32)
        self._hashes = np.empty(0, np.uint64)
        self._checksums = np.empty(0, np.uint32)

    @property
    def last_id(self) -> int:
        return int(self._ids[self._count - 1]) if self._count else 0

    def add(self, entries: Iterable[tuple[int, bytes]]) -> None:
        """Add (image id, fingerprint) pairs in ascending order of id. Only a fingerprint's first 12 bytes are used."""
        entries = iter(entries)
        while batch := list(islice(entries, _CHUNK_SIZE)):
            start, end = self._count, self._count + len(batch)
            if end > len(self._ids):
                for column in (self._ids, self._hashes, self._checksums):
                    column.resize(end + _CHUNK_SIZE, refcheck=False)
            heads = np.frombuffer(b"".join(fingerprint[:HEAD_BYTES] for _, fingerprint in batch), _HEAD_TYPE)
            self._ids[start:end] = [id_ for id_, _ in batch]
            self._hashes[start:end], self._checksums[start:end] = heads["hash"], heads["checksum"]
            self._count = end

    def find_nearest(self, fingerprint: bytes) -> list[int]:
        """Return the ids of up to MAX_CANDIDATES images whose perceptual hash is within a few bits of this one's.

        If there are more, the nearest are kept. An equal checksum counts as one bit nearer, since the pixels may be
        equal.
        """
        dhash, checksum = np.frombuffer(fingerprint[HASH], np.uint64), np.frombuffer(fingerprint[CHECKSUM], np.uint32)
        hashes = self._hashes[: self._count]
        distances = np.empty(self._count, np.uint8)
        for start in range(0, self._count, _CHUNK_SIZE):
            np.bitwise_count(hashes[start : start + _CHUNK_SIZE] ^ dhash, out=distances[start : start + _CHUNK_SIZE])
        positions = np.flatnonzero(distances <= _MAX_HAMMING_DISTANCE)[::-1]  # The newest wins a tie.
        if len(positions) > MAX_CANDIDATES:
            ranks = distances[positions] + (self._checksums[positions] != checksum)
            positions = positions[np.argsort(ranks, kind="stable")[:MAX_CANDIDATES]]
        return [int(id_) for id_ in self._ids[positions]]


def _compare_thumbnails(fingerprint: bytes, others: Sequence[bytes]) -> list[float]:
    """Return the variance of the difference between a fingerprint's 16 by 16 thumbnail and that of each other one.

    It is infinite where they differ too much for the images to be duplicates.
    """
    ours = np.frombuffer(fingerprint, np.uint8).astype(np.float32)
    difference = (np.frombuffer(b"".join(others), np.uint8).reshape(-1, len(ours)) - ours)[:, THUMBNAIL]
    is_close = np.abs(difference).max(axis=1) <= _MAX_THUMBNAIL_DIFFERENCE
    is_close &= np.abs(difference.mean(axis=1)) <= _MAX_BRIGHTNESS_DIFFERENCE
    return list(np.where(is_close, difference.var(axis=1), math.inf).tolist())
