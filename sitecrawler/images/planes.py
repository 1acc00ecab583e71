"""Holds a decoded frame as arrays, and has the array operations that comparing needs.

A plane is one channel of a frame, and a cell is a block of 8 by 8 pixels in it, as in a JPEG.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageStat

from sitecrawler.images.decoding import flatten

Plane = NDArray[Any]
CELL = 8
PREVIEW_SIDE = 48

_FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR, Image.Resampling.BOX)


class Frame:
    """Holds a decoded frame, and keeps what is computed from it, since a best copy is compared with many files."""

    def __init__(self, image: Image.Image) -> None:
        self.image = image
        # These are the results of the last call of `scale_to_match`, by filter.
        self._scaled_lumas: dict[Image.Resampling, Image.Image] = {}
        self._scaled: dict[Image.Resampling, Frame] = {}

    @cached_property
    def on_white(self) -> "Frame":
        return Frame(flatten(self.image, "white"))

    @cached_property
    def luma(self) -> Image.Image:
        return self.image.getchannel(0) if self.image.mode == "YCbCr" else self.image.convert("L")

    @cached_property
    def preview(self) -> Plane:
        return np.asarray(self.luma.resize((PREVIEW_SIDE, PREVIEW_SIDE), Image.Resampling.BILINEAR), np.int16)

    @cached_property
    def planes(self) -> list[Plane]:
        """Return the Y, Cb and Cr planes. Chroma has half the size, as lossy formats store it."""
        _, blue, red = self.image.reduce(2).convert("YCbCr").split()
        return [np.asarray(channel) for channel in (self.luma, blue, red)]

    @cached_property
    def contrasts(self) -> list[Plane]:
        """Return each channel's local contrast: the maximum minus the minimum of each cell, dilated by one cell."""
        return [dilate(reduce_cells(np.maximum, plane) - reduce_cells(np.minimum, plane)) for plane in self.planes]

    def scale_to_match(self, small: "Frame") -> "Frame":
        """Return this frame at the size of `small`, scaled with the resampling filter that comes closest to `small`."""
        size = small.image.size
        if not self._scaled_lumas or self._scaled_lumas[_FILTERS[0]].size != size:
            self._scaled_lumas, self._scaled = {each: self.luma.resize(size, each) for each in _FILTERS}, {}
        method = min(_FILTERS, key=lambda each: measure_rms_difference(self._scaled_lumas[each], small.luma))
        if method not in self._scaled:
            self._scaled = {method: Frame(self.image.resize(size, method))}
        return self._scaled[method]


def measure_rms_difference(first: Image.Image, second: Image.Image) -> float:
    return ImageStat.Stat(ImageChops.difference(first, second)).rms[0]


def pad_to_cells(plane: Plane) -> Plane:
    """Repeat the last row and column until the plane is made of whole cells, as a JPEG encoder does."""
    below, right = -plane.shape[0] % CELL, -plane.shape[1] % CELL
    return _repeat_edges(plane, 0, below, right) if below or right else plane


def reduce_cells(operation: np.ufunc, plane: Plane) -> Plane:
    """Reduce each cell to one value, with `np.maximum` for example."""
    plane = pad_to_cells(plane)
    for _ in range(2):  # Reducing whole rows is many times faster than reducing within them.
        plane = np.ascontiguousarray(operation.reduce(plane.reshape(-1, CELL, plane.shape[1]), axis=1).T)
    return plane


def dilate(plane: Plane) -> Plane:
    """Replace each value with the largest in its 3 by 3 neighbourhood."""
    padded = _repeat_edges(plane, 1, 1, 1)
    rows = np.maximum(np.maximum(padded[:-2], padded[1:-1]), padded[2:])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])


def blur(plane: Plane) -> Plane:
    """Apply a 3 by 3 binomial blur to a plane of floats."""
    plane = _repeat_edges(plane, 1, 1, 1)
    for _ in range(2):
        plane = plane[1:] + plane[:-1]
        plane = plane[:, 1:] + plane[:, :-1]
    return plane / 16


def _repeat_edges(plane: Plane, before: int, below: int, right: int) -> Plane:
    """Repeat the first row and column `before` times, and the last ones too. `np.pad` takes several times as long."""
    rows = np.concatenate([plane[:1]] * before + [plane] + [plane[-1:]] * below)
    return np.concatenate([rows[:, :1]] * before + [rows, rows[:, -1:].repeat(right, axis=1)], axis=1)
