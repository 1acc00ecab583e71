"""Finds text so small or faint that a small or lossy copy of its frame would not show a changed digit."""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sitecrawler.images.planes import CELL, Frame, Plane, pad_to_cells, reduce_cells

# A copy that is scaled down by more than these factors loses small text.
_MAX_LOSSY_SCALE, _MAX_LOSSLESS_SCALE = 2.2, 5
# A banner or a chart has at least this share of flat cells. In a busier frame, thin strokes are seldom text.
_MIN_FLAT_SHARE, _MAX_FLAT_CONTRAST = 0.35, 12
_MIN_CHROMA_CONTRAST = 10


def may_lose_text(frame: Frame, scale: float, *, is_lossy: bool) -> bool:
    """Return True if a copy that is `scale` times smaller than the frame could hide a change in its text."""
    luma_contrast, *chroma_contrasts = frame.contrasts
    if (luma_contrast <= _MAX_FLAT_CONTRAST).mean() < _MIN_FLAT_SHARE:
        return False
    if scale > (_MAX_LOSSY_SCALE if is_lossy else _MAX_LOSSLESS_SCALE) and _has_small_text(frame):
        return True
    is_coloured = np.max(chroma_contrasts) >= _MIN_CHROMA_CONTRAST
    return is_coloured and (is_lossy or scale > _MAX_LOSSLESS_SCALE) and _has_chroma_only_text(frame)


def _has_small_text(frame: Frame) -> bool:
    """Return True if the frame has thin, sharp strokes on a flat background. Many photographs have those too."""
    luma = frame.planes[0]
    has_ink = reduce_cells(np.add, _find_strokes(luma, width=2) >= 60) >= 4
    return _has_adjacent_cells(_filter_flat_cells(has_ink, luma, min_pixels=30), count=2)


def _has_chroma_only_text(frame: Frame) -> bool:
    """Return True if a line of text differs from its background in colour but hardly in brightness.

    Lossy formats store colour coarsely, and at half the size.
    """
    luma, blue, red = map(np.asarray, frame.image.convert("YCbCr").split())
    has_ink = reduce_cells(np.add, np.maximum(_find_strokes(blue, width=4), _find_strokes(red, width=4)) >= 20) >= 6
    has_ink &= reduce_cells(np.maximum, _find_strokes(luma, width=4)) < 40
    on_flat = _filter_flat_cells(_filter_flat_cells(has_ink, blue, min_pixels=20), red, min_pixels=20)
    return _has_adjacent_cells(on_flat, count=4)


def _find_strokes(plane: Plane, width: int) -> Plane:
    """Return the contrast of each pixel that is in a vertical stroke up to `width` wide, dark or light.

    Text has many such strokes in a row, and a rule or an edge does not.
    """

    def slide(operation: np.ufunc, rows: Plane) -> Plane:
        return reduce(operation, (rows[:, shift : rows.shape[1] - width + shift] for shift in range(width + 1)))

    # A horizontal closing removes exactly the dark strokes, and an opening the light ones.
    padded = np.pad(plane, [(0, 0), (width, width)], "edge")
    closed, opened = slide(np.minimum, slide(np.maximum, padded)), slide(np.maximum, slide(np.minimum, padded))
    strokes: Plane = np.maximum(closed - plane, plane - opened)
    return strokes


def _filter_flat_cells(selected: Plane, plane: Plane, min_pixels: int) -> Plane:
    """Return the mask of those `selected` cells in which `min_pixels` or more are near the cell's median."""
    cells = pad_to_cells(plane).reshape(len(selected), CELL, -1, CELL).swapaxes(1, 2)[selected].reshape(-1, CELL**2)
    result = selected.copy()
    result[selected] = (np.abs(cells - np.median(cells, axis=1, keepdims=True)) <= 9).sum(axis=1) >= min_pixels
    return result


def _has_adjacent_cells(cells: Plane, count: int) -> bool:
    """Return True if some row of the mask has `count` true values side by side."""
    return cells.shape[1] >= count and bool(sliding_window_view(cells, count, axis=1).all(axis=2).any())
