"""What is known of a picture once it has been read, and which of two copies is the better."""

from dataclasses import dataclass

LARGEST_ICON = 32
THICKEST_LINE = 4
# In a smaller copy too little is left to tell what it is a copy of.
MOST_SHRINKING = 5
# Of a fingerprint: its hash and its checksum.
HEAD_BYTES = 12


@dataclass(frozen=True, slots=True)
class ImageInfo:
    sha256: str
    format: str
    # As shown, so after any rotation. An SVG may state no size.
    width: int | None
    height: int | None
    size: int
    is_lossy: bool = False
    has_palette: bool = False
    has_transparency: bool = False
    # See fingerprint.py. Without one, it is matched by its bytes alone.
    fingerprint: bytes | None = None

    @property
    def is_icon(self) -> bool:
        """Or a tracking pixel, a spacer or a rule."""
        if self.width is None or self.height is None:
            return False
        return max(self.width, self.height) <= LARGEST_ICON or min(self.width, self.height) <= THICKEST_LINE

    @property
    def pixels(self) -> int:
        return (self.width or 0) * (self.height or 0)

    @property
    def quality(self) -> tuple[int, bool, bool, bool, int]:
        """Higher for the better copy. More bytes are more detail in a lossy file, and only waste in a lossless one."""
        size = self.size if self.is_lossy else -self.size
        return self.pixels, self.has_transparency, not self.is_lossy, not self.has_palette, size

    def may_be_variant_of(self, other: "ImageInfo") -> bool:
        """Whether scaling, compression or fewer colours could account for a difference in pixels."""
        ours, theirs = ((each.width or 0, each.height or 0) for each in (self, other))
        if ours == theirs:
            is_reduced = (self.has_palette, self.has_transparency) != (other.has_palette, other.has_transparency)
            return is_reduced or self.is_lossy or other.is_lossy
        (width, height), (large_width, large_height) = sorted([ours, theirs])
        # Each side may have been rounded either way.
        is_in_proportion = abs(width * large_height - height * large_width) <= large_width + large_height
        return is_in_proportion and height <= large_height and large_width <= (width + 1) * MOST_SHRINKING


@dataclass(frozen=True, slots=True)
class StoredImage:
    """A picture's file."""

    # That of its best copy, which it may be itself.
    id: int
    path: str
    info: ImageInfo
