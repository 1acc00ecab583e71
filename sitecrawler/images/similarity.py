"""Whether a frame has print that a lossy copy blurs so much that another digit would be lost in the noise."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from sitecrawler.images.decoding import laid_on
from sitecrawler.images.difference import (
    CELL,
    ChannelDifference,
    Plane,
    as_cells,
    bands_of,
    differences,
    has_finer_detail,
    highest_by_cell,
    highest_nearby,
    luma_of,
    range_nearby,
    shrunk_like,
)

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


# MERGED images.transparency: Whether a picture with transparency and one without may be matched as they look on
# white.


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


# MERGED images.similarity: Whether two frames differ by no more than scaling and compression account for.
#
# Those leave noise along every edge, where another digit leaves one mark. So a difference must be small, and must also
# not stand out from the rest of the difference. docs/benchmarks.md says what the limits were set on.


@dataclass(frozen=True, slots=True)
class _Thresholds:
    luma: float
    chroma: float
    # A mark stands out if it passes the runner-up so many times, and by so much.
    times: float
    margin: float


# By whether the smaller frame lost detail, which fades a mark, and whether a JPEG's steps account for its noise.
_LIMITS = {
    (False, False): _Thresholds(luma=6.0, chroma=8.0, times=2.6, margin=0.9),
    (False, True): _Thresholds(luma=3.0, chroma=3.4, times=2.2, margin=0.7),
    (True, False): _Thresholds(luma=2.8, chroma=5.0, times=2.0, margin=0.35),
    (True, True): _Thresholds(luma=1.5, chroma=2.4, times=2.0, margin=0.35),
}
_MARGIN_IN_CHROMA, _MARGIN_IN_LOSSY_CHROMA = 0.7, 1.5
_MOST_TINT = 2.6
_THUMBNAIL_SHRINKING = 2.2
# Many marks hide each other, but not from the rest of a picture that hardly differs at all.
_TIMES_THE_USUAL, _MARGINS_OVER_THE_USUAL = 9, 2.5


def distance(large: Image.Image, small: Image.Image, steps: Plane, *, is_lossy: bool) -> float:
    """Over 1 for different frames."""
    see_through = [image for image in (large, small) if image.mode == "RGBA"]
    if len(see_through) == 1 and not may_be_judged_on_white(
        *see_through, is_the_one_kept=see_through[0].size == large.size
    ):
        return math.inf
    grounds = ("white", "black") if len(see_through) == 2 else ("white",)
    worst = 0.0
    for ground in grounds:
        ours = laid_on(ground, large)
        worst = max(worst, _opaque_distance(ours, laid_on(ground, small), steps, is_lossy=is_lossy))
        if worst <= 1 and is_lossy and _would_hide_a_digit(ours, small):
            return math.inf
    return worst


def _would_hide_a_digit(large: Image.Image, small: Image.Image) -> bool:
    """In the noise of a lossy pair."""
    is_a_thumbnail = large.width > small.width * _THUMBNAIL_SHRINKING
    return (is_a_thumbnail and has_small_print(large)) or has_print_in_colour_alone(large)


def _opaque_distance(large: Image.Image, small: Image.Image, steps: Plane, *, is_lossy: bool) -> float:
    is_scaled = large.size != small.size
    luma, *chromas = differences(shrunk_like(large, small) if is_scaled else large, small, steps, is_scaled=is_scaled)
    chroma_margin = _MARGIN_IN_LOSSY_CHROMA if is_lossy else _MARGIN_IN_CHROMA

    def share_of(limits: _Thresholds) -> float:
        shares = (_share(each, limits.chroma, limits.times, chroma_margin) for each in chromas)
        return max(_share(luma, limits.luma, limits.times, limits.margin), *shares)

    loose, tight = (share_of(_LIMITS[is_faded, bool(steps.any())]) for is_faded in (False, True))
    # Looking for detail is slow, so it is left until it decides.
    return tight if is_scaled and loose <= 1 < tight and has_finer_detail(large, small) else loose


def _share(found: ChannelDifference, most: float, times: float, margin: float) -> float:
    return max(
        found.unexplained / most,
        found.tint / _MOST_TINT,
        found.unexplained / (margin + times * found.runner_up),
        found.peak / (_MARGINS_OVER_THE_USUAL * margin + _TIMES_THE_USUAL * found.usual),
    )
