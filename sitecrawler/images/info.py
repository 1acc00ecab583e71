"""Defines the metadata of an image file, and ranks files by quality. This module needs neither Pillow nor numpy."""

import math
from dataclasses import dataclass

# The head of a fingerprint is its perceptual hash and its checksum. See `decoding.compute_fingerprint`.
HEAD_BYTES = 12

# A similarity of 1 is reserved for equal pixels.
_MAX_INEXACT_SIMILARITY = 0.999
_MAX_ICON_SIDE = 32
_MAX_LINE_THICKNESS = 4
# A copy that is scaled down further, and to a shorter side, has too little detail to tell what it is a copy of.
_MAX_SCALE_FACTOR, _MIN_THUMBNAIL_SIDE = 5, 40


@dataclass(frozen=True, slots=True)
class ImageInfo:
    """Holds an image file's hash, format, dimensions and other metadata. The fields are also database columns."""

    sha256: str
    format: str
    # The dimensions are as displayed, after any EXIF rotation. An SVG may have none.
    width: int | None
    height: int | None
    # The file's length in bytes.
    size: int
    is_lossy: bool = False
    has_palette: bool = False
    has_transparency: bool = False
    # An image without a fingerprint is matched only by its bytes.
    fingerprint: bytes | None = None

    @property
    def is_icon(self) -> bool:
        """Return True if the image is too small or thin to store: an icon, a tracking pixel, a spacer or a rule."""
        if self.width is None or self.height is None:
            return False
        return max(self.width, self.height) <= _MAX_ICON_SIDE or min(self.width, self.height) <= _MAX_LINE_THICKNESS

    @property
    def pixels(self) -> int:
        return (self.width or 0) * (self.height or 0)

    @property
    def quality(self) -> tuple[int, bool, bool, bool, int]:
        """Return a sort key that is higher for the better of two files that show the same image."""
        # More bytes mean more detail in a lossy file, but only waste in a lossless one.
        size = self.size if self.is_lossy else -self.size
        return self.pixels, self.has_transparency, not self.is_lossy, not self.has_palette, size

    def may_differ_by_conversion(self, other: "ImageInfo") -> bool:
        """Return True if scaling, lossy compression or fewer colours could explain why the two differ in pixels."""
        size, other_size = ((info.width or 0, info.height or 0) for info in (self, other))
        if size == other_size:
            is_reduced = (self.has_palette, self.has_transparency) != (other.has_palette, other.has_transparency)
            return is_reduced or self.is_lossy or other.is_lossy
        (width, height), (large_width, large_height) = sorted([size, other_size])
        # Scaling may have rounded each side up or down.
        has_same_aspect = abs(width * large_height - height * large_width) <= large_width + large_height
        has_detail = large_width <= (width + 1) * _MAX_SCALE_FACTOR or min(width, height) >= _MIN_THUMBNAIL_SIDE
        return has_same_aspect and height <= large_height and has_detail


@dataclass(frozen=True, slots=True)
class StoredImage:
    """Holds an image file's path and metadata, and the id of the highest-quality file among it and its duplicates."""

    # The id of the best copy in the file's group, which may be this file itself.
    id: int
    path: str
    info: ImageInfo


def compute_similarity(fingerprint: bytes | None, best_fingerprint: bytes | None) -> float | None:
    """Return how like its best copy a near-duplicate is, from 0 to 0.999, or None if either has no fingerprint.

    It is 1 less the root mean square difference of the fingerprints' thumbnails. It needs neither file, so it stays
    right after a prune, and when another file becomes the best copy.
    """
    if not fingerprint or not best_fingerprint:
        return None
    thumbnail, best_thumbnail = fingerprint[HEAD_BYTES:], best_fingerprint[HEAD_BYTES:]
    difference = math.dist(thumbnail, best_thumbnail) / math.sqrt(len(thumbnail)) / 255
    return min(round(1 - difference, 3), _MAX_INEXACT_SIMILARITY)
