"""Whether a frame has print so small that, in a thumbnail, another digit would be lost in the noise."""

import numpy as np
from PIL import Image

from sitecrawler.images.planes import CELL, as_cells, bands_of, highest_nearby
from sitecrawler.images.scaling import luma_of

_FAINTEST_INK, _LEAST_INK = 60, 4
_ROUGHEST_GROUND, _LEAST_GROUND = 10, 30


def has_small_print(image: Image.Image) -> bool:
    """Thin, sharp strokes on a plain ground, in two cells side by side. Half of all photographs have those too."""
    for band in bands_of(luma_of(image)):
        # Spreading the ground and drawing it back wipes out strokes of a pixel or two, and leaves the rest.
        dark, light = (-highest_nearby(-highest_nearby(each)) - each for each in (band, -band))
        is_print = (as_cells(np.maximum(dark, light), 0) >= _FAINTEST_INK).sum(axis=(2, 3)) >= _LEAST_INK
        cells = as_cells(band)[is_print].reshape(-1, CELL * CELL)
        is_ground = np.abs(cells - np.median(cells, axis=1, keepdims=True)) <= _ROUGHEST_GROUND
        is_print[is_print] = is_ground.sum(axis=1) >= _LEAST_GROUND
        if (is_print[:, 1:] & is_print[:, :-1]).any():
            return True
    return False
