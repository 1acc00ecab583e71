"""A picture in 780 bytes: enough to rule out nearly every other, and never enough to call two the same.

It is a hash of 8 bytes, a checksum of 4, and a sketch of 16 by 16 pixels.
"""

import zlib

from PIL import Image

from sitecrawler.images.decoding import laid_on
from sitecrawler.images.picture import HEAD_BYTES

HASH, CHECKSUM, SKETCH = slice(0, 8), slice(8, HEAD_BYTES), slice(HEAD_BYTES, None)

_SIDE = 16


def fingerprint_of(image: Image.Image) -> bytes:
    """Files with the same pixels get the same one."""
    # Multiplied by their opacity, the colours that do not show count for nothing.
    small = (image.convert("RGBa") if image.mode == "RGBA" else image).resize(
        (_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=4
    )
    small = small.convert("RGBA")
    sketch = laid_on("white", small)
    grey = sketch.convert("L").resize((9, 8), Image.Resampling.BILINEAR).tobytes()
    # A plain dHash leaves the bits of a flat area to noise.
    rises = [grey[at + 1] > grey[at] + 2 for at in range(len(grey)) if at % 9 < 8]
    hash_ = sum(rise << bit for bit, rise in enumerate(reversed(rises)))
    return hash_.to_bytes(8) + zlib.crc32(small.tobytes()).to_bytes(4) + sketch.tobytes()
