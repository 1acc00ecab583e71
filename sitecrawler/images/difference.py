"""Measures how two frames of one size differ, cell by cell."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from sitecrawler.images.jpeg import beyond_rounding
from sitecrawler.images.planes import Plane, bands_of, highest_by_cell, highest_nearby, soften
from sitecrawler.images.scaling import as_sharp_as, luma_of

# Noise doubles at an edge of this contrast.
_TELLING_CONTRAST = 64
_FAINTEST_EDGE = 24
_PLAIN = 3
_MOST_MARKS = 3


@dataclass(frozen=True, slots=True)
class Difference:
    """Of one channel, in levels out of 255. It counts for less beside an edge, where noise gathers."""

    peak: float
    # What four in five of the cells with an edge stay under.
    usual: float
    # The peak of what no JPEG's rounding explains, and the next once the few highest are left aside.
    unexplained: float
    runner_up: float
    # What is unexplained in plain areas, where there is next to no noise.
    tint: float


def differences(source: Image.Image, copy: Image.Image, steps: Plane, *, is_scaled: bool) -> list[Difference]:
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


def _summed_up(contrast: Plane, whole: Plane, unexplained: Plane) -> Difference:
    noisiness = 1 + contrast / _TELLING_CONTRAST
    whole, unexplained = whole / noisiness, unexplained / noisiness
    usual = np.percentile(whole[contrast >= min(_FAINTEST_EDGE, contrast.max())], 80)
    peaks = np.sort(unexplained[unexplained == highest_nearby(unexplained)])[::-1][: _MOST_MARKS + 1]
    plain = unexplained[contrast <= _PLAIN]
    tint = np.percentile(plain, 90) if len(plain) else 0
    return Difference(*map(float, (whole.max(), usual, peaks[0], peaks[-1], tint)))
