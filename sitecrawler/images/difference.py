"""Measures how two frames differ, after removing what scaling and JPEG quantization can explain.

A plane is one channel of a frame as an array of floats, and a cell is a block of 8 by 8 pixels in it. `steps` are the
quantization steps from a JPEG's tables, or zeros for any other format.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageStat

from sitecrawler.images.info import ImageInfo

Plane = NDArray[np.floating[Any]]
# A cell has the side of a JPEG block.
CELL = 8

_BAND_PIXELS = 1_000_000
_CONTRAST_THAT_DOUBLES_NOISE = 64
_MIN_EDGE_CONTRAST = 24
_MAX_FLAT_CONTRAST = 3
_PEAKS_TO_SKIP = 3

_FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX)
# In `has_finer_detail`, the ratio of the two losses is about 0.25 for an enlargement, and over 0.4 for an original.
_MIN_LOSS_RATIO_OF_ORIGINAL = 0.36

_INDEX = np.arange(CELL)
_DCT_SCALE = np.where(_INDEX, 1 / 2, 8**-0.5)[:, None]
_DCT = (np.cos((2 * _INDEX + 1) * _INDEX[:, None] * np.pi / 16) * _DCT_SCALE).astype(np.float32)
_PROJECTION_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class ChannelDifference:
    """Summarizes how one channel differs between two frames, in levels out of 255.

    A difference is discounted near an edge, because noise gathers there.
    """

    # The largest difference in any cell.
    peak: float
    # The 80th percentile of the difference in the cells that have an edge.
    typical: float
    # The largest difference that JPEG quantization does not explain.
    unexplained: float
    # The next largest local peak of the unexplained difference, after the few highest.
    fourth_peak: float
    # The 90th percentile of the unexplained difference in flat areas, which have almost no noise.
    tint: float


def measure_differences(
    source: Image.Image, copy: Image.Image, steps: Plane, *, is_scaled: bool
) -> list[ChannelDifference]:
    """Return the differences in Y, Cb and Cr between two frames of the same size.

    `steps` are the pair's JPEG quantization tables. `is_scaled` says that `source` was resized to fit `copy`, so that a
    difference in sharpness is discounted. Chroma is compared at half the size, as lossy formats store it.
    """
    half_source, half_copy = (image.convert("YCbCr").reduce(2) for image in (source, copy))
    blue, red = (
        _measure_cells(half_source.getchannel(index), half_copy.getchannel(index), steps[1], is_scaled=True)
        for index in (1, 2)
    )
    luma = _measure_cells(get_luma(source), get_luma(copy), steps[0], is_scaled=is_scaled)
    # An edge between two colours adds noise to luma too, so its contrast is added.
    rows, columns = luma[0].shape
    luma[0] += np.maximum(blue[0], red[0]).repeat(2, axis=0).repeat(2, axis=1)[:rows, :columns]
    return [_summarize(*cells) for cells in (luma, blue, red)]


def scale_to_match(large: Image.Image, small: Image.Image) -> Image.Image:
    """Scale `large` to the size of `small`, with the resampling filter that comes closest to `small`."""
    large_luma, small_luma = get_luma(large), get_luma(small)
    best_filter = min(_FILTERS, key=lambda method: _rms_difference(large_luma.resize(small.size, method), small_luma))
    return large.resize(small.size, best_filter)


def has_finer_detail(large: Image.Image, small: Image.Image) -> bool:
    """Return True if `large` has detail that does not fit in the size of `small`, and so is no mere enlargement.

    The test compares what `large` loses on a round trip through that size with what it loses through half that size.
    """
    luma, method = get_luma(large), Image.Resampling.LANCZOS
    sizes = small.size, (small.width // 2 + 1, small.height // 2 + 1)
    loss, loss_at_half = (_rms_difference(luma, luma.resize(size, method).resize(luma.size, method)) for size in sizes)
    return loss > _MIN_LOSS_RATIO_OF_ORIGINAL * loss_at_half


def get_quantization(file: Image.Image) -> Plane:
    """Return a JPEG's quantization tables for luma and for chroma, or zeros if the file is no JPEG."""
    tables = list(getattr(file, "quantization", {}).values()) or [[0] * CELL * CELL]
    return np.array([tables[0], tables[-1]], np.float32).reshape(2, CELL, CELL)


def get_pair_quantization(
    source: ImageInfo, source_file: Image.Image, copy: ImageInfo, copy_file: Image.Image
) -> Plane:
    """Return the quantization tables that bound the noise between two files, indexed by [luma or chroma, file].

    The copy's table comes first. The source's is zeros if the copy is scaled. All are zeros if an unscaled source is
    in another lossy format, whose noise has no known bound.
    """
    is_scaled = source.pixels != copy.pixels
    if not is_scaled and source.is_lossy and source.format != "jpeg":
        return np.zeros((2, 2, CELL, CELL), np.float32)
    copy_steps = get_quantization(copy_file)
    source_steps = np.zeros_like(copy_steps) if is_scaled else get_quantization(source_file)
    return np.stack([copy_steps, source_steps], axis=1)


def get_luma(image: Image.Image) -> Image.Image:
    return image.getchannel(0) if image.mode == "YCbCr" else image.convert("L")


def iter_bands(channel: Image.Image) -> Iterator[Plane]:
    """Yield a channel as float arrays in horizontal strips, since floats for a whole photograph take gigabytes."""
    rows = max(_BAND_PIXELS // channel.width // CELL, 1) * CELL
    for top in range(0, channel.height, rows):
        yield np.asarray(channel.crop((0, top, channel.width, min(top + rows, channel.height))), np.float32)


def split_into_cells(plane: Plane, fill: float | None = None) -> Plane:
    """Split a 2D array into 8 by 8 blocks, indexed [row, column, y, x]. It is padded with `fill`, or else its edge."""
    margins = [(0, -side % CELL) for side in plane.shape]
    padded = np.pad(plane, margins, "edge") if fill is None else np.pad(plane, margins, constant_values=fill)
    return padded.reshape(len(padded) // CELL, CELL, -1, CELL).swapaxes(1, 2)


def max_per_cell(plane: Plane) -> Plane:
    maxima: Plane = split_into_cells(plane).max(axis=2).max(axis=2)
    return maxima


def dilate(plane: Plane) -> Plane:
    """Replace each value with the largest in its 3 by 3 neighbourhood."""
    padded = np.pad(plane, 1, "edge")
    rows = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def _measure_cells(source: Image.Image, copy: Image.Image, steps: Plane, *, is_scaled: bool) -> Plane:
    """Return three arrays with a value for each 8 by 8 block of one channel in two frames.

    They are the contrast nearby, the difference, and the part of it that the JPEG quantization `steps` cannot explain.
    With `is_scaled`, the source's sharpness is first matched to the copy's.
    """
    bands = []
    for source_band, copy_band in zip(iter_bands(source), iter_bands(copy), strict=True):
        contrast = np.maximum(_measure_contrast(source_band), _measure_contrast(copy_band))
        if is_scaled:
            source_band = _match_sharpness(source_band, copy_band)
        total = unexplained = _measure_strength(source_band - copy_band)
        if steps.any():
            unexplained = _measure_strength(_remove_quantization_noise(source_band, copy_band, *steps))
        bands.append([contrast, total, unexplained])
    return np.concatenate(bands, axis=1)


def _summarize(contrast: Plane, total: Plane, unexplained: Plane) -> ChannelDifference:
    noise = 1 + contrast / _CONTRAST_THAT_DOUBLES_NOISE
    total, unexplained = total / noise, unexplained / noise
    typical = np.percentile(total[contrast >= min(_MIN_EDGE_CONTRAST, contrast.max())], 80)
    peaks = np.sort(unexplained[unexplained == dilate(unexplained)])[::-1][: _PEAKS_TO_SKIP + 1]
    flat = unexplained[contrast <= _MAX_FLAT_CONTRAST]
    tint = np.percentile(flat, 90) if len(flat) else 0
    return ChannelDifference(*map(float, (total.max(), typical, peaks[0], peaks[-1], tint)))


def _measure_contrast(plane: Plane) -> Plane:
    """Return, for each 8 by 8 block, the widest range of values within that block or any one of its neighbours."""
    return dilate(max_per_cell(plane) + max_per_cell(-plane))


def _measure_strength(difference: Plane) -> Plane:
    """Return the largest absolute difference in each 8 by 8 block, after a blur that damps single pixels' noise."""
    return max_per_cell(np.abs(_blur(difference)))


def _match_sharpness(source: Plane, copy: Plane) -> Plane:
    """Sharpen or blur `source` to fit `copy`, since resampling filters differ mostly in how sharp they leave edges."""
    detail = source - _blur(source)
    soft_detail = _blur(detail)
    excess = (_blur(source - copy) * soft_detail).sum() / (np.square(soft_detail).sum() + 1)
    fitted: Plane = source - np.clip(excess, -1, 1) * detail
    return fitted


def _remove_quantization_noise(source: Plane, copy: Plane, copy_steps: Plane, source_steps: Plane) -> Plane:
    """Return `source - copy`, less the part that JPEG quantization with these steps could have caused.

    Quantization moves each DCT coefficient by at most half its step. So any difference beyond that bound was in the
    images before they were compressed.
    """
    # Decoding clipped whatever overshot black or white, so there the error is known in one direction only.
    # Beyond the frame's edge it is not known at all.
    lowest = split_into_cells(np.where(copy >= 255, -np.inf, source - copy), -np.inf)
    highest = split_into_cells(np.where(copy <= 0, np.inf, source - copy), np.inf)
    coefficients = _DCT @ (split_into_cells(source) - 128) @ _DCT.T
    bound = (copy_steps + source_steps) / 2
    explained = _DCT.T @ (coefficients - copy_steps * np.round(coefficients / np.maximum(copy_steps, 1))) @ _DCT
    # Alternate between the two constraints: the observed difference in pixels, and the bound on each coefficient.
    for _ in range(_PROJECTION_ROUNDS):
        explained = _DCT.T @ np.clip(_DCT @ np.clip(explained, lowest, highest) @ _DCT.T, -bound, bound) @ _DCT
    cells = np.clip(explained, lowest, highest) - explained
    remainder: Plane = cells.swapaxes(1, 2).reshape(len(cells) * CELL, -1)[: source.shape[0], : source.shape[1]]
    return remainder


def _blur(plane: Plane) -> Plane:
    """Apply a 3 by 3 binomial blur."""
    padded = np.pad(plane, 1, "edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def _rms_difference(first: Image.Image, second: Image.Image) -> float:
    return ImageStat.Stat(ImageChops.difference(first, second)).rms[0]
