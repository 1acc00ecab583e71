"""Scales a frame as nearly as can be in the way that a smaller one was scaled."""

import numpy as np
from PIL import Image, ImageChops, ImageStat

from sitecrawler.images.planes import Plane, soften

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
