"""Whether a frame has print that a lossy copy blurs so much that another digit would be lost in the noise."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from sitecrawler.images.planes import CELL, Plane, as_cells, bands_of, highest_by_cell
from sitecrawler.images.scaling import luma_of

Cells = NDArray[np.bool_]


def has_small_print(image: Image.Image) -> bool:
    """Thin, sharp strokes on a plain ground. Many photographs have those too."""
    for luma in bands_of(luma_of(image)):
        has_ink = _count(_strokes(luma, width=2) >= 60) >= 4
        if _has_a_run(_on_plain_ground(has_ink, luma, least=30), length=2):
            return True
    return False


def has_print_in_colour_alone(image: Image.Image) -> bool:
    """A line of it, about as bright as its ground. Lossy formats keep colour coarsely, and at half the size."""
    for luma, blue, red in zip(*map(bands_of, image.convert("YCbCr").split()), strict=True):
        has_ink = _count(np.maximum(_strokes(blue, width=4), _strokes(red, width=4)) >= 20) >= 6
        has_ink &= highest_by_cell(_strokes(luma, width=4)) < 40
        if _has_a_run(_on_plain_ground(_on_plain_ground(has_ink, blue, least=20), red, least=20), length=4):
            return True
    return False


def _strokes(plane: Plane, width: int) -> Plane:
    """How far each pixel of an upright stroke stands out. Print has many in a row, and a rule or an edge has not."""
    # Spreading the ground sideways and drawing it back wipes out only those.
    dark, light = (-_spread(-_spread(signed, width), width) - signed for signed in (plane, -plane))
    return np.maximum(dark, light)


def _spread(plane: Plane, width: int) -> Plane:
    padded = np.pad(plane, [(0, 0), (width // 2, width // 2)], "edge")
    return reduce(np.maximum, (padded[:, at : at + plane.shape[1]] for at in range(width + 1)))


def _count(pixels: Cells) -> NDArray[np.intp]:
    counts: NDArray[np.intp] = as_cells(pixels.astype(np.float32), 0).sum(axis=(2, 3)).astype(np.intp)
    return counts


def _on_plain_ground(chosen: Cells, plane: Plane, least: int) -> Cells:
    """The chosen cells that have at least so many pixels of nearly one level."""
    cells, plain = as_cells(plane)[chosen].reshape(-1, CELL * CELL), chosen.copy()
    plain[chosen] = (np.abs(cells - np.median(cells, axis=1, keepdims=True)) <= 9).sum(axis=1) >= least
    return plain


def _has_a_run(cells: Cells, length: int) -> bool:
    """Of so many side by side."""
    return cells.shape[1] >= length and bool(sliding_window_view(cells, length, axis=1).all(axis=2).any())
