"""A picture in 780 bytes: enough to rule out nearly every other, and never enough to call two the same.

It is a hash of 8 bytes, a checksum of 4, and a sketch of 16 by 16 pixels.
"""

import zlib

import numpy as np
from PIL import Image

from sitecrawler.images.decoding import laid_on
from sitecrawler.images.picture import HEAD_BYTES

HASH, CHECKSUM, SKETCH = slice(0, 8), slice(8, HEAD_BYTES), slice(HEAD_BYTES, None)

_SIDE = 16
_MOST_DIFFERENCE = 48


def fingerprint_of(image: Image.Image) -> bytes:
    """Files with the same pixels get the same one."""
    # Multiplied by their opacity, the colours that do not show count for nothing.
    small = (image.convert("RGBa") if image.mode == "RGBA" else image).resize(
        (_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=4
    )
    sketch = laid_on("white", small.convert("RGBA"))
    grey = np.asarray(sketch.convert("L").resize((9, 8), Image.Resampling.BILINEAR), np.int16)
    # A plain dHash leaves the bits of a flat area to noise.
    rises = np.packbits(grey[:, 1:] > grey[:, :-1] + 2)
    return rises.tobytes() + zlib.crc32(small.convert("RGBA").tobytes()).to_bytes(4) + sketch.tobytes()


def sketches_apart(ours: bytes, theirs: bytes) -> float | None:
    """How far apart two sketches are, or None if too far for copies. Below 0 if the pixels may be the same."""
    if ours == theirs:
        return -1
    difference = np.frombuffer(ours[SKETCH], np.uint8).astype(np.int16) - np.frombuffer(theirs[SKETCH], np.uint8)
    return float(difference.var()) if np.abs(difference).max() <= _MOST_DIFFERENCE else None
