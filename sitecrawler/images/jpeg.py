"""Takes out of a difference whatever JPEG's rounding could have caused.

A file states to what step it rounded each frequency of each block. So its noise has a known bound, and what is left
beyond that bound was in the picture before.
"""

import numpy as np
from PIL import Image

from sitecrawler.images.picture import Picture
from sitecrawler.images.planes import CELL, Plane, as_cells, from_cells

_AT = np.arange(CELL)
_DCT = (np.cos((2 * _AT + 1) * _AT[:, None] * np.pi / 16) * np.where(_AT, 1 / 2, 8**-0.5)[:, None]).astype(np.float32)
_ROUNDS = 4


def steps_of(file: Image.Image) -> Plane:
    """For luma and for chroma. Zeros if it is no JPEG."""
    tables = list(getattr(file, "quantization", {}).values()) or [[0] * CELL * CELL]
    return np.array([tables[0], tables[-1]], np.float32).reshape(2, CELL, CELL)


def steps_between(source: Picture, source_file: Image.Image, copy: Picture, copy_file: Image.Image) -> Plane:
    """For luma and for chroma: the copy's steps and the source's. Zeros unless they account for the noise."""
    is_scaled = source.pixels != copy.pixels
    if not is_scaled and source.is_lossy and source.format != "jpeg":
        return np.zeros((2, 2, CELL, CELL), np.float32)
    return np.stack([steps_of(copy_file), steps_of(source_file) * (not is_scaled)], axis=1)


def beyond_rounding(source: Plane, copy: Plane, steps: Plane, earlier_steps: Plane) -> Plane:
    """`source - copy`, less what the copy's rounding to `steps` explains, and the source's to `earlier_steps`."""
    # Decoding cut off whatever rang past black or white, so there the error is known in one direction only.
    # Past the picture's edge it is not known at all.
    least = as_cells(np.where(copy >= 255, -np.inf, source - copy), -np.inf)
    most = as_cells(np.where(copy <= 0, np.inf, source - copy), np.inf)
    frequencies, bound = _DCT @ (as_cells(source) - 128) @ _DCT.T, (steps + earlier_steps) / 2
    explained = _DCT.T @ (frequencies - steps * np.round(frequencies / np.maximum(steps, 1))) @ _DCT
    for _ in range(_ROUNDS):
        explained = _DCT.T @ np.clip(_DCT @ np.clip(explained, least, most) @ _DCT.T, -bound, bound) @ _DCT
    return from_cells(np.clip(explained, least, most) - explained, source)
