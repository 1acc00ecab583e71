"""Finds, among all kept pictures, the few that may be like a new one. It holds 16 bytes for each."""

import logging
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
from sitecrawler.images.decoding import CHECKSUM, HASH, SKETCH, inspect_image
from sitecrawler.images.info import HEAD_BYTES, ImageInfo, StoredImage

MAX_CANDIDATES = 200
_MOST_BITS_APART = 10
_MOST_LEVELS_APART = 48
# So many hashes stay in the processor's cache from one step of the scan to the next.
_CHUNK = 1 << 15
_HEAD = np.dtype([("hash", np.uint64), ("checksum", np.uint32)])


class FingerprintIndex:
    def __init__(self) -> None:
        self._count = 0
        self._ids = np.empty(0, np.uint32)
        self._hashes = np.empty(0, np.uint64)
        self._checksums = np.empty(0, np.uint32)

    @property
    def last_id(self) -> int:
        return int(self._ids[self._count - 1]) if self._count else 0

    def add(self, pictures: Iterable[tuple[int, bytes]]) -> None:
        """Each is an id, higher than the last, and at least the head of a fingerprint."""
        pictures = iter(pictures)
        while batch := list(islice(pictures, _CHUNK)):
            start, end = self._count, self._count + len(batch)
            if end > len(self._ids):
                for column in (self._ids, self._hashes, self._checksums):
                    column.resize(end + _CHUNK, refcheck=False)
            heads = np.frombuffer(b"".join(fingerprint[:HEAD_BYTES] for _, fingerprint in batch), _HEAD)
            self._ids[start:end] = [id_ for id_, _ in batch]
            self._hashes[start:end], self._checksums[start:end] = heads["hash"], heads["checksum"]
            self._count = end

    def find_nearest(self, fingerprint: bytes) -> list[int]:
        """The ids of the nearest. However many look alike, those that may have the same pixels come first."""
        ours, checksum = np.frombuffer(fingerprint[HASH], np.uint64), np.frombuffer(fingerprint[CHECKSUM], np.uint32)
        hashes = self._hashes[: self._count]
        apart = np.empty(self._count, np.uint8)
        for start in range(0, self._count, _CHUNK):
            np.bitwise_count(hashes[start : start + _CHUNK] ^ ours, out=apart[start : start + _CHUNK])
        places = np.flatnonzero(apart <= _MOST_BITS_APART)[::-1]  # of equals, the newest
        if len(places) > MAX_CANDIDATES:
            ranks = apart[places] + (self._checksums[places] != checksum)
            places = places[np.argsort(ranks, kind="stable")[:MAX_CANDIDATES]]
        return [int(id_) for id_ in self._ids[places]]


def sketches_apart(ours: bytes, theirs: bytes) -> float | None:
    """How far apart two sketches are, or None if too far for copies. Below 0 if the pixels may be the same."""
    if ours == theirs:
        return -1
    difference = np.frombuffer(ours[SKETCH], np.uint8).astype(np.int16) - np.frombuffer(theirs[SKETCH], np.uint8)
    return float(difference.var()) if np.abs(difference).max() <= _MOST_LEVELS_APART else None


# MERGED gallery.matcher: Finds the kept pictures that a new one is a copy of, in three steps that each cost more and
# see fewer.


logger = logging.getLogger(__name__)

# What reading one picture, or comparing two, may take.
_MEGABYTES = 2048
_SECONDS = 60
# Past so many look-alikes a copy may be missed, and is then kept.
_MOST_COMPARED = 8


@dataclass(frozen=True, slots=True)
class ImageMatch:
    kept: StoredImage
    distance: float
    # Whether the new picture is the better copy.
    is_outdone: bool

    @property
    def is_exact(self) -> bool:
        return self.distance == SAME_PIXELS


class ImageMatcher:
    def __init__(
        self, level: DuplicateLevel, load: Callable[[Sequence[int]], Iterable[StoredImage]], root: Path
    ) -> None:
        """`load` gives the pictures with the ids that `lookup` was told. Their paths are under `root`."""
        self.lookup = FingerprintIndex()
        # The pairs that stayed apart because comparing them failed.
        self.uncompared = 0
        self._level = level
        self._load = load
        self._root = root
        self._sandbox = Sandbox(_MEGABYTES, _SECONDS, work="decoding")

    async def inspect(self, content: bytes) -> ImageInfo:
        """Raises PageError."""
        return await self._sandbox.run(inspect_image, content)

    async def matches(self, picture: ImageInfo, content: bytes) -> list[ImageMatch]:
        """Return the one with equal pixels, or else the similar ones, closest first.

        Files with the same bytes are for the caller to find.
        """
        found = []
        for kept in self._likeliest(picture):
            if match := await self.compare(picture, content, kept, self._level):
                if match.is_exact:
                    return [match]
                found.append(match)
        return sorted(found, key=lambda match: match.distance)

    async def compare(
        self, picture: ImageInfo, content: bytes, kept: StoredImage, level: DuplicateLevel
    ) -> ImageMatch | None:
        try:
            pair = ImageData(picture, content), ImageData(kept.info, (self._root / kept.path).read_bytes())
            verdict = await self._sandbox.run(partial(compare_images, level=level), pair)
        except (OSError, PageError) as error:
            logger.warning("Could not compare a picture with %s: %s", kept.path, error)
            self.uncompared += not isinstance(error, FileNotFoundError)
            return None
        return ImageMatch(kept, verdict.distance, verdict.first_is_better) if verdict else None

    async def close(self) -> None:
        await self._sandbox.close()

    def _likeliest(self, picture: ImageInfo) -> list[StoredImage]:
        if self._level is DuplicateLevel.BYTES or not (ours := picture.fingerprint):
            return []
        ranked = []
        for kept in self._load(self.lookup.find_nearest(ours)):
            theirs = kept.info.fingerprint or b""
            may_match = self._level is DuplicateLevel.SIMILAR and picture.may_be_variant_of(kept.info)
            if (theirs == ours or may_match) and (apart := sketches_apart(ours, theirs)) is not None:
                ranked.append((apart, -kept.id, kept))
        return [kept for _, _, kept in sorted(ranked)[:_MOST_COMPARED]]
