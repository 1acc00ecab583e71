"""Small operations on one channel of a picture."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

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
