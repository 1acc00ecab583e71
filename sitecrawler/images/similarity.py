"""Decides whether two frames differ by no more than scaling and lossy compression can explain.

Those leave noise along every edge, whereas a changed digit leaves one local peak. So a difference must be small, and
must also not stand out from the rest of the difference. docs/benchmarks.md describes the data behind the thresholds.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from sitecrawler.images.decoding import flatten
from sitecrawler.images.difference import (
    CELL,
    ChannelDifference,
    Plane,
    dilate,
    get_luma,
    has_finer_detail,
    iter_bands,
    max_per_cell,
    measure_differences,
    scale_to_match,
    split_into_cells,
)

_Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class _Thresholds:
    """Holds how much two similar frames may differ, in luma and chroma, beyond what JPEG compression explains."""

    luma: float
    chroma: float
    # The highest peak may not exceed `factor` times the runner-up, plus `margin`.
    factor: float
    margin: float


# The key is two flags: whether scaling lost detail, which weakens a peak, and whether JPEG tables bound the noise.
_THRESHOLDS = {
    (False, False): _Thresholds(luma=6.0, chroma=8.0, factor=2.6, margin=0.9),
    (False, True): _Thresholds(luma=3.0, chroma=3.4, factor=2.2, margin=0.7),
    (True, False): _Thresholds(luma=2.8, chroma=5.0, factor=2.0, margin=0.35),
    (True, True): _Thresholds(luma=1.5, chroma=2.4, factor=2.0, margin=0.35),
}
_CHROMA_MARGIN, _LOSSY_CHROMA_MARGIN = 0.7, 1.5
_MAX_TINT = 2.6
# Many peaks raise the runner-up and so hide each other, but they still stand out from the typical difference.
_TYPICAL_FACTOR, _TYPICAL_MARGIN_FACTOR = 9, 2.5
_MIN_THUMBNAIL_SCALE = 2.2

_MAX_ALPHA_CHECK_PIXELS = 4_000_000
_MIN_ALPHA_EDGE, _MIN_VISIBLE_EDGE = 16, 8
# This is fewer pixels than the outline of a full stop.
_MAX_STRAY_PIXELS = 12


def compute_distance(large: Image.Image, small: Image.Image, steps: Plane, *, is_lossy: bool) -> float:
    """Return a visual distance that is at most 1 if `small` may be a scaled or compressed copy of `large`.

    `steps` are the pair's JPEG quantization tables, and `is_lossy` is true if either file is lossy. The distance is
    infinite if transparency or lossy compression could hide a real difference, as in small text.
    """
    transparent = [image for image in (large, small) if image.mode == "RGBA"]
    if len(transparent) == 1 and not _can_compare_on_white(transparent[0], is_best=transparent[0].size == large.size):
        return math.inf
    worst = 0.0
    for background in ("white", "black") if len(transparent) == 2 else ("white",):
        flat = flatten(large, background)
        worst = max(worst, _compute_opaque_distance(flat, flatten(small, background), steps, is_lossy=is_lossy))
        if worst <= 1 and is_lossy and _noise_may_hide_text(flat, small):
            return math.inf
    return worst


def _compute_opaque_distance(large: Image.Image, small: Image.Image, steps: Plane, *, is_lossy: bool) -> float:
    is_scaled = large.size != small.size
    source = scale_to_match(large, small) if is_scaled else large
    luma, *chromas = measure_differences(source, small, steps, is_scaled=is_scaled)
    chroma_margin = _LOSSY_CHROMA_MARGIN if is_lossy else _CHROMA_MARGIN

    def score(limits: _Thresholds) -> float:
        chroma_scores = (_score_channel(chroma, limits.chroma, limits.factor, chroma_margin) for chroma in chromas)
        return max(_score_channel(luma, limits.luma, limits.factor, limits.margin), *chroma_scores)

    loose, strict = (score(_THRESHOLDS[lost_detail, bool(steps.any())]) for lost_detail in (False, True))
    # The test for lost detail is slow, so it runs only if it decides the result.
    return strict if is_scaled and loose <= 1 < strict and has_finer_detail(large, small) else loose


def _score_channel(difference: ChannelDifference, limit: float, factor: float, margin: float) -> float:
    """Return the highest ratio of any measure of a channel's difference to its limit. Above 1 means not similar.

    `limit` caps the highest peak. `factor` and `margin` cap how far that peak may stand out from the other peaks.
    """
    return max(
        difference.unexplained / limit,
        difference.tint / _MAX_TINT,
        difference.unexplained / (margin + factor * difference.fourth_peak),
        difference.peak / (_TYPICAL_MARGIN_FACTOR * margin + _TYPICAL_FACTOR * difference.typical),
    )


def _can_compare_on_white(image: Image.Image, *, is_best: bool) -> bool:
    """Return True if a transparent image may be matched with an opaque one by how it looks on white.

    That is not so if nothing of it shows on white, as with a white logo. If only some of its shapes show, the match
    needs `is_best`, which says that this image is the one of the two that would be kept.
    """
    image = image.reduce(int((image.width * image.height / _MAX_ALPHA_CHECK_PIXELS) ** 0.5) + 1)
    alpha = np.asarray(image.getchannel("A"), np.float32)
    darkest = np.asarray(flatten(image, "white")).min(axis=2).astype(np.float32)
    is_visible = dilate(_local_range(darkest)) >= _MIN_VISIBLE_EDGE
    if not is_visible.any():
        return False
    if is_best:
        return True
    # Fully transparent rows and columns are left out, because the edge of a margin or a gutter is no shape.
    used = np.ix_(alpha.any(axis=1), alpha.any(axis=0))
    is_hidden_edge = (_local_range(alpha[used]) >= _MIN_ALPHA_EDGE) & ~is_visible[used]
    return bool(is_hidden_edge.sum() <= _MAX_STRAY_PIXELS)


def _local_range(plane: Plane) -> Plane:
    """Return the maximum minus the minimum of each pixel's 3 by 3 neighbourhood."""
    return dilate(plane) + dilate(-plane)


def _noise_may_hide_text(large: Image.Image, small: Image.Image) -> bool:
    """Return True if `large` has text in which a lossy copy the size of `small` could hide a changed digit.

    That is small text if `small` is much smaller, or text that differs from its background only in colour.
    """
    is_thumbnail = large.width > small.width * _MIN_THUMBNAIL_SCALE
    return (is_thumbnail and _has_small_text(large)) or _has_chroma_only_text(large)


def _has_small_text(image: Image.Image) -> bool:
    """Return True if the image has thin, sharp strokes on a flat background. Many photographs have those too."""
    for luma in iter_bands(get_luma(image)):
        has_ink = _count_per_cell(_find_strokes(luma, width=2) >= 60) >= 4
        if _has_adjacent_cells(_filter_flat_cells(has_ink, luma, min_pixels=30), count=2):
            return True
    return False


def _has_chroma_only_text(image: Image.Image) -> bool:
    """Return True if a line of text differs from its background in colour but hardly in brightness.

    Lossy formats store colour coarsely, and at half the size.
    """
    for luma, blue, red in zip(*map(iter_bands, image.convert("YCbCr").split()), strict=True):
        has_ink = _count_per_cell(np.maximum(_find_strokes(blue, width=4), _find_strokes(red, width=4)) >= 20) >= 6
        has_ink &= max_per_cell(_find_strokes(luma, width=4)) < 40
        on_flat = _filter_flat_cells(_filter_flat_cells(has_ink, blue, min_pixels=20), red, min_pixels=20)
        if _has_adjacent_cells(on_flat, count=4):
            return True
    return False


def _find_strokes(plane: Plane, width: int) -> Plane:
    """Return the contrast of each pixel that is in a vertical stroke up to `width` wide, dark or light.

    Text has many such strokes in a row, and a rule or an edge does not.
    """
    # A horizontal closing, which is a dilation and then an erosion, removes exactly those strokes.
    dark, light = (-_dilate_rows(-_dilate_rows(signed, width), width) - signed for signed in (plane, -plane))
    return np.maximum(dark, light)


def _dilate_rows(plane: Plane, width: int) -> Plane:
    padded = np.pad(plane, [(0, 0), (width // 2, width // 2)], "edge")
    return reduce(np.maximum, (padded[:, shift : shift + plane.shape[1]] for shift in range(width + 1)))


def _count_per_cell(pixels: _Mask) -> NDArray[np.intp]:
    counts: NDArray[np.intp] = split_into_cells(pixels.astype(np.float32), 0).sum(axis=(2, 3)).astype(np.intp)
    return counts


def _filter_flat_cells(selected: _Mask, plane: Plane, min_pixels: int) -> _Mask:
    """Return the mask of those `selected` 8 by 8 blocks in which `min_pixels` or more are near the block's median."""
    cells, result = split_into_cells(plane)[selected].reshape(-1, CELL * CELL), selected.copy()
    result[selected] = (np.abs(cells - np.median(cells, axis=1, keepdims=True)) <= 9).sum(axis=1) >= min_pixels
    return result


def _has_adjacent_cells(cells: _Mask, count: int) -> bool:
    """Return True if some row of the mask has `count` true values side by side."""
    return cells.shape[1] >= count and bool(sliding_window_view(cells, count, axis=1).all(axis=2).any())
