"""Decides whether a small image is a thumbnail of a large one, which may be cropped, padded or squashed.

The test is coarse, and misses a changed word. So it only checks what a page has already said by a link.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps

from sitecrawler.images.decoding import flatten, normalize_frame, open_image

_WORKING_SIZE, _COMPARED_SIZE = (160, 160), (16, 16)
# Centred crops are tried at these fractions of the largest crop that fits.
_ZOOMS = (1, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7)
# The largest crop is also moved from one edge to the other, in this many steps.
_STEPS = 16
# The difference may be this share of the thumbnail's own contrast, plus a margin for compression noise.
_MAX_RELATIVE_DIFFERENCE, _NOISE_MARGIN = 0.3, 1.5


def is_thumbnail_of(pair: tuple[bytes, bytes]) -> bool:
    """Return True if the first image file shows all or most of the second. Raises PageError."""
    thumbnail, original = map(_decode_reduced, pair)
    pixels = np.asarray(thumbnail.resize(_COMPARED_SIZE, Image.Resampling.BILINEAR), np.float32)
    limit = _MAX_RELATIVE_DIFFERENCE * pixels.std(axis=(0, 1)).mean() + _NOISE_MARGIN
    views = _iter_views(original, thumbnail.size)
    return any(np.sqrt(np.square(pixels - np.asarray(view)).mean()) <= limit for view in views)


def _decode_reduced(content: bytes) -> Image.Image:
    with open_image(content) as file:
        file.draft(None, _WORKING_SIZE)
        image = flatten(normalize_frame(file), "white").convert("RGB")
    image.thumbnail(_WORKING_SIZE)
    return image


def _iter_views(original: Image.Image, size: tuple[int, int]) -> Iterator[Image.Image]:
    """Yield the usual ways to fit `original` into a frame of `size`, each reduced for comparing."""
    for whole in (original, *(ImageOps.pad(original, size, color=colour) for colour in ("white", "black"))):
        yield whole.resize(_COMPARED_SIZE, Image.Resampling.BILINEAR)
    scale = min(original.width / size[0], original.height / size[1])
    crops = [(zoom, 0.5) for zoom in _ZOOMS] + [(1, step / _STEPS) for step in range(_STEPS + 1)]
    for zoom, place in crops:
        width, height = min(size[0] * scale * zoom, original.width), min(size[1] * scale * zoom, original.height)
        left, top = (original.width - width) * place, (original.height - height) * place
        yield original.resize(_COMPARED_SIZE, Image.Resampling.BILINEAR, (left, top, left + width, top + height))
