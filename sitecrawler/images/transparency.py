"""Whether a picture with transparency and one without may be matched as they look on white."""

import numpy as np
from PIL import Image

from sitecrawler.images.decoding import laid_on
from sitecrawler.images.planes import highest_nearby, range_nearby

_MOST_PIXELS_LOOKED_AT = 4_000_000
_FAINTEST_SHAPE, _FAINTEST_EDGE = 16, 8
# Fewer than the outline of a full stop.
_STRAY_PIXELS = 12


def may_be_judged_on_white(image: Image.Image, *, is_the_one_kept: bool) -> bool:
    """Not if nothing of it shows there, as with a white logo. If only some does, the other must not replace it."""
    image = image.reduce(int((image.width * image.height / _MOST_PIXELS_LOOKED_AT) ** 0.5) + 1)
    opacity = np.asarray(image.getchannel("A"), np.float32)
    darkest = np.asarray(laid_on("white", image)).min(axis=2).astype(np.float32)
    is_seen = highest_nearby(range_nearby(darkest)) >= _FAINTEST_EDGE
    if is_the_one_kept or not is_seen.any():
        return bool(is_seen.any())
    # An empty margin or gutter is no shape.
    used = np.ix_(opacity.any(axis=1), opacity.any(axis=0))
    return bool(((range_nearby(opacity[used]) >= _FAINTEST_SHAPE) & ~is_seen[used]).sum() <= _STRAY_PIXELS)
