"""Small operations on one channel of a picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageStat

from sitecrawler.images.info import ImageInfo

Plane = NDArray[np.floating[Any]]
# That of a JPEG block.
CELL = 8
_BAND_PIXELS = 1_000_000


def bands_of(channel: Image.Image) -> Iterator[Plane]:
    """Some rows of cells at a time, since floats for a whole photograph would take gigabytes."""
    rows = max(_BAND_PIXELS // channel.width // CELL, 1) * CELL
    for top in range(0, channel.height, rows):
        yield np.asarray(channel.crop((0, top, channel.width, min(top + rows, channel.height))), np.float32)


def soften(plane: Plane) -> Plane:
    padded = np.pad(plane, 1, "edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def highest_nearby(plane: Plane) -> Plane:
    padded = np.pad(plane, 1, "edge")
    rows = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def range_nearby(plane: Plane) -> Plane:
    return highest_nearby(plane) + highest_nearby(-plane)


def as_cells(plane: Plane, filling: float | None = None) -> Plane:
    """By row and column of cells, each a square. With no `filling`, the edge is repeated to fill the last ones."""
    margins = [(0, -side % CELL) for side in plane.shape]
    padded = np.pad(plane, margins, "edge") if filling is None else np.pad(plane, margins, constant_values=filling)
    return padded.reshape(len(padded) // CELL, CELL, -1, CELL).swapaxes(1, 2)


def from_cells(cells: Plane, like: Plane) -> Plane:
    return cells.swapaxes(1, 2).reshape(len(cells) * CELL, -1)[: like.shape[0], : like.shape[1]]


def highest_by_cell(plane: Plane) -> Plane:
    highest: Plane = as_cells(plane).max(axis=2).max(axis=2)
    return highest


# MERGED images.scaling: Scales a frame as nearly as can be in the way that a smaller one was scaled.


_FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX)
# Of what it loses at half a size, an enlargement from that size loses about 0.25 there, and a true original over 0.4.
_LOSS_OF_AN_ORIGINAL = 0.36


def shrunk_like(large: Image.Image, small: Image.Image) -> Image.Image:
    ours, theirs = luma_of(large), luma_of(small)
    return large.resize(small.size, min(_FILTERS, key=lambda each: _apart(ours.resize(small.size, each), theirs)))


def as_sharp_as(ours: Plane, theirs: Plane) -> Plane:
    """Other programs' filters differ from ours mostly in how sharp they leave an edge."""
    detail = ours - soften(ours)
    soft_detail = soften(detail)
    excess = (soften(ours - theirs) * soft_detail).sum() / (np.square(soft_detail).sum() + 1)
    fitted: Plane = ours - np.clip(excess, -1, 1) * detail
    return fitted


def has_finer_detail(large: Image.Image, small: Image.Image) -> bool:
    """False if `large` may be a mere enlargement."""
    luma, method = luma_of(large), Image.Resampling.LANCZOS
    sizes = small.size, (small.width // 2 + 1, small.height // 2 + 1)
    lost, lost_at_half = (_apart(luma, luma.resize(size, method).resize(luma.size, method)) for size in sizes)
    return lost > _LOSS_OF_AN_ORIGINAL * lost_at_half


def luma_of(image: Image.Image) -> Image.Image:
    return image.getchannel(0) if image.mode == "YCbCr" else image.convert("L")


def _apart(one: Image.Image, other: Image.Image) -> float:
    return ImageStat.Stat(ImageChops.difference(one, other)).rms[0]


# MERGED images.jpeg: Takes out of a difference whatever JPEG's rounding could have caused.
#
# A file states to what step it rounded each frequency of each block. So its noise has a known bound, and what is left
# beyond that bound was in the picture before.


_AT = np.arange(CELL)
_DCT = (np.cos((2 * _AT + 1) * _AT[:, None] * np.pi / 16) * np.where(_AT, 1 / 2, 8**-0.5)[:, None]).astype(np.float32)
_ROUNDS = 4


def steps_of(file: Image.Image) -> Plane:
    """For luma and for chroma. Zeros if it is no JPEG."""
    tables = list(getattr(file, "quantization", {}).values()) or [[0] * CELL * CELL]
    return np.array([tables[0], tables[-1]], np.float32).reshape(2, CELL, CELL)


def steps_between(source: ImageInfo, source_file: Image.Image, copy: ImageInfo, copy_file: Image.Image) -> Plane:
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


# MERGED images.difference: Measures how two frames of one size differ, cell by cell.


# Noise doubles at an edge of this contrast.
_TELLING_CONTRAST = 64
_FAINTEST_EDGE = 24
_PLAIN = 3
_MOST_MARKS = 3


@dataclass(frozen=True, slots=True)
class ChannelDifference:
    """Of one channel, in levels out of 255. It counts for less beside an edge, where noise gathers."""

    peak: float
    # What four in five of the cells with an edge stay under.
    usual: float
    # The peak of what no JPEG's rounding explains, and the next once the few highest are left aside.
    unexplained: float
    runner_up: float
    # What is unexplained in plain areas, where there is next to no noise.
    tint: float


def differences(source: Image.Image, copy: Image.Image, steps: Plane, *, is_scaled: bool) -> list[ChannelDifference]:
    """In luma and in each chroma, which is taken at half the size as lossy formats keep it."""
    ours, theirs = (image.convert("YCbCr").reduce(2) for image in (source, copy))
    blue, red = (_cells(ours.getchannel(at), theirs.getchannel(at), steps[1], is_scaled=True) for at in (1, 2))
    luma = _cells(luma_of(source), luma_of(copy), steps[0], is_scaled=is_scaled)
    # An edge between two colours disturbs luma too.
    rows, columns = luma[0].shape
    luma[0] += np.maximum(blue[0], red[0]).repeat(2, axis=0).repeat(2, axis=1)[:rows, :columns]
    return [_summed_up(*cells) for cells in (luma, blue, red)]


def _cells(source: Image.Image, copy: Image.Image, steps: Plane, *, is_scaled: bool) -> Plane:
    """For each cell: the contrast around it, the difference, and the part of that which is unexplained."""
    bands = []
    for ours, theirs in zip(bands_of(source), bands_of(copy), strict=True):
        contrast = np.maximum(_contrast(ours), _contrast(theirs))
        if is_scaled:
            ours = as_sharp_as(ours, theirs)
        whole = _strength(ours - theirs)
        bands.append([contrast, whole, _strength(beyond_rounding(ours, theirs, *steps)) if steps.any() else whole])
    return np.concatenate(bands, axis=1)


def _contrast(plane: Plane) -> Plane:
    return highest_nearby(highest_by_cell(plane) + highest_by_cell(-plane))


def _strength(difference: Plane) -> Plane:
    return highest_by_cell(np.abs(soften(difference)))


def _summed_up(contrast: Plane, whole: Plane, unexplained: Plane) -> ChannelDifference:
    noisiness = 1 + contrast / _TELLING_CONTRAST
    whole, unexplained = whole / noisiness, unexplained / noisiness
    usual = np.percentile(whole[contrast >= min(_FAINTEST_EDGE, contrast.max())], 80)
    peaks = np.sort(unexplained[unexplained == highest_nearby(unexplained)])[::-1][: _MOST_MARKS + 1]
    plain = unexplained[contrast <= _PLAIN]
    tint = np.percentile(plain, 90) if len(plain) else 0
    return ChannelDifference(*map(float, (whole.max(), usual, peaks[0], peaks[-1], tint)))
