"""Finds, among all kept pictures, the few that may be like a new one. It holds 16 bytes for each."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from sitecrawler.images.fingerprint import CHECKSUM, HASH, SKETCH
from sitecrawler.images.picture import HEAD_BYTES

MOST_CANDIDATES = 200
_MOST_BITS_APART = 10
_MOST_LEVELS_APART = 48
# So many hashes stay in the processor's cache from one step of the scan to the next.
_CHUNK = 1 << 15
_HEAD = np.dtype([("hash", np.uint64), ("checksum", np.uint32)])


class Lookup:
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

    def near(self, fingerprint: bytes) -> list[int]:
        """The ids of the nearest. However many look alike, those that may have the same pixels come first."""
        ours, checksum = np.frombuffer(fingerprint[HASH], np.uint64), np.frombuffer(fingerprint[CHECKSUM], np.uint32)
        hashes = self._hashes[: self._count]
        apart = np.empty(self._count, np.uint8)
        for start in range(0, self._count, _CHUNK):
            np.bitwise_count(hashes[start : start + _CHUNK] ^ ours, out=apart[start : start + _CHUNK])
        places = np.flatnonzero(apart <= _MOST_BITS_APART)[::-1]  # of equals, the newest
        if len(places) > MOST_CANDIDATES:
            ranks = apart[places] + (self._checksums[places] != checksum)
            places = places[np.argsort(ranks, kind="stable")[:MOST_CANDIDATES]]
        return [int(id_) for id_ in self._ids[places]]


def sketches_apart(ours: bytes, theirs: bytes) -> float | None:
    """How far apart two sketches are, or None if too far for copies. Below 0 if the pixels may be the same."""
    if ours == theirs:
        return -1
    difference = np.frombuffer(ours[SKETCH], np.uint8).astype(np.int16) - np.frombuffer(theirs[SKETCH], np.uint8)
    return float(difference.var()) if np.abs(difference).max() <= _MOST_LEVELS_APART else None
