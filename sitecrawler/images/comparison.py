"""Decides, from the two files themselves, whether one picture is a copy of another."""

import math
import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from PIL import Image, ImageChops

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.images.decoding import as_shown, frames_of, laid_on, opened
from sitecrawler.images.difference import has_finer_detail, steps_between, steps_of
from sitecrawler.images.info import ImageInfo
from sitecrawler.images.similarity import distance

SAME_PIXELS = -1.0
_WORTH_A_SECOND_LOOK = 3
# A GIF counts time in hundredths of a second.
_TICK_MILLISECONDS = 10


@dataclass(frozen=True, slots=True)
class ImageData:
    info: ImageInfo
    content: bytes


@dataclass(frozen=True, slots=True)
class ImageComparison:
    # SAME_PIXELS, or from 0 to 1.
    distance: float
    first_is_better: bool


def compare_images(pair: tuple[ImageData, ImageData], level: DuplicateLevel) -> ImageComparison | None:
    """Return how close two copies are, or None if they are different pictures. Raises PageError."""
    one, other = pair
    is_better = one.info.quality > other.info.quality
    if one.info.fingerprint == other.info.fingerprint:
        is_equal = have_equal_pixels(one.content, other.content)
        if is_equal or (level is DuplicateLevel.SIMILAR and _decode_alike(one, other)):
            # A lossless file with the very pixels of a lossy one was made from it.
            is_mixed = one.info.is_lossy != other.info.is_lossy
            return ImageComparison(SAME_PIXELS if is_equal else 0.0, one.info.is_lossy if is_mixed else is_better)
    if level is not DuplicateLevel.SIMILAR or not _may_differ(one, other):
        return None
    found = _distance(one, other, is_source_as_coded=False)
    # A JPEG may not be the copy's source but its sibling, and then its own channels are nearer to what both came from.
    if 1 < found < _WORTH_A_SECOND_LOOK and one.info.format == other.info.format == "jpeg":
        found = _distance(one, other, is_source_as_coded=True)
    if found > 1 or _may_be_a_lossy_enlargement(*(pair if is_better else pair[::-1])):
        return None
    return ImageComparison(found, is_better)


def _may_differ(one: ImageData, other: ImageData) -> bool:
    if not one.info.may_be_variant_of(other.info):
        return False
    ours, theirs = ((each.pixels, each.has_transparency, each.is_lossy) for each in (one.info, other.info))
    if ours != theirs or one.info.is_lossy:
        return True
    # So one has a palette, which explains nothing if all the other's colours would fit in it.
    with opened((other if one.info.has_palette else one).content) as file:
        return file.getcolors(256) is None


def _may_be_a_lossy_enlargement(large: ImageData, small: ImageData) -> bool:
    """Of a lossless file. Or it is a soft original and that its thumbnail, so neither may replace the other."""
    if not large.info.is_lossy or small.info.is_lossy or large.info.pixels == small.info.pixels:
        return False
    with opened(large.content) as ours, opened(small.content) as theirs:
        return not has_finer_detail(laid_on("white", as_shown(ours)), as_shown(theirs))


def _distance(one: ImageData, other: ImageData, *, is_source_as_coded: bool) -> float:
    with opened(one.content) as first, opened(other.content) as second:
        files = [(one.info, first), (other.info, second)]
        # Of two of one size, the coarser is taken for the copy.
        (source, large), (copy, small) = sorted(files, key=lambda each: (-each[0].pixels, steps_of(each[1]).sum()))
        steps = steps_between(source, large, copy, small)
        for file in [small] * bool(steps.any()) + [large] * is_source_as_coded:
            if file.mode == "RGB":
                file.draft("YCbCr", None)  # before any colour is cut to fit RGB
        worst, is_lossy = 0.0, source.is_lossy or copy.is_lossy
        for ours, theirs in zip_longest(frames_of(large), frames_of(small)):
            if not _are_in_step(ours, theirs):
                return math.inf
            if (worst := max(worst, distance(as_shown(ours), as_shown(theirs), steps, is_lossy=is_lossy))) > 1:
                break
        return worst


def _decode_alike(one: ImageData, other: ImageData) -> bool:
    """Return whether the frames match, leaving aside colour profiles and the rounding of opacity and of time."""
    with opened(one.content) as first, opened(other.content) as second:
        pairs = zip_longest(frames_of(first), frames_of(second))
        return all(_are_in_step(*pair) and _look_the_same(*map(as_shown, pair)) for pair in pairs)


def _look_the_same(one: Image.Image, other: Image.Image) -> bool:
    if one.size != other.size or (one.mode == "RGBA") != (other.mode == "RGBA"):
        return False
    mode = "RGBa" if one.mode == "RGBA" else "RGB"
    one, other = (image if image.mode == mode else image.convert(mode) for image in (one, other))
    return ImageChops.difference(one, other).getbbox(alpha_only=False) is None


def _are_in_step(one: Image.Image | None, other: Image.Image | None) -> bool:
    """Whether both files have this frame, and show it for as long."""
    if one is None or other is None:
        return False
    is_moving = getattr(one, "is_animated", False) and getattr(other, "is_animated", False)
    return not is_moving or abs(one.info.get("duration", 0) - other.info.get("duration", 0)) < _TICK_MILLISECONDS


# MERGED images.equality: Tests whether two files show exactly the same, which is the only ground on which one of them
# is deleted.


# The AV1 configuration of an AVIF, with the flag for more than 8 bits set.
_DEEP_AVIF = re.compile(rb"av1C\x81.[\x40-\x7f\xc0-\xff]", re.DOTALL)
# An AVIF's colour primaries and transfer function, unless they are sRGB's or unspecified.
_AVIF_COLOURS = re.compile(rb"colrnclx(?!\0[\x01\x02]\0[\x02\x0d])(.{4})", re.DOTALL)
_PNG_COLOURS = re.compile(rb"\0\0\0\x04cICP(.{4})", re.DOTALL)


def have_equal_pixels(one: bytes, other: bytes) -> bool:
    """Return whether two files have the same frames, timing, opacity and colour space. Raises PageError.

    Other metadata does not count, nor does the colour of a pixel that is wholly transparent.
    """
    with opened(one) as first, opened(other) as second:
        if _is_decoded_in_part(first, one) or _is_decoded_in_part(second, other):
            return False
        if _colour_space(first, one) != _colour_space(second, other) or _plays(first) != _plays(second):
            return False
        is_animated = getattr(first, "is_animated", False)
        for ours, theirs in zip_longest(frames_of(first), frames_of(second)):
            if ours is None or theirs is None or not _are_equal_frames(ours, theirs):
                return False
            if is_animated and ours.info.get("duration") != theirs.info.get("duration"):
                return False
        return True


def _is_decoded_in_part(file: Image.Image, content: bytes) -> bool:
    """Return whether Pillow leaves out some of the file: low bits, a gain map, a second view or a loop count.

    A 16-bit PNG is such a file too, but has no fingerprint and so is never compared.
    """
    if file.format == "AVIF":
        has_a_gain_map = b"tmap" in content[: int.from_bytes(content[:4])]  # among the brands of its first box
        return has_a_gain_map or getattr(file, "is_animated", False) or bool(_DEEP_AVIF.search(content))
    return "mp" in file.info


def _colour_space(file: Image.Image, content: bytes) -> tuple[object, ...]:
    """Return all that says which colours the file's numbers stand for. Saying nothing means sRGB."""
    code_points = {"AVIF": _AVIF_COLOURS, "PNG": _PNG_COLOURS}.get(str(file.format))
    stated = code_points.search(content) if code_points else None
    curve = {} if "srgb" in file.info else file.info  # a PNG's sRGB chunk overrides both
    return file.info.get("icc_profile") or None, stated and stated[1], curve.get("gamma"), curve.get("chromaticity")


def _plays(file: Image.Image) -> int:
    """Return how often an animation is played, or 0 for without end. A GIF counts only the repeats."""
    loop: int | None = file.info.get("loop")
    if loop is None or not getattr(file, "is_animated", False):
        return 1
    return loop + 1 if loop and file.format == "GIF" else loop


def _are_equal_frames(one: Image.Image, other: Image.Image) -> bool:
    # Several mixes of ink give one colour in RGB.
    if "CMYK" in (one.mode, other.mode) and (one.mode != other.mode or one.tobytes() != other.tobytes()):
        return False
    one, other = as_shown(one), as_shown(other)
    if one.size != other.size:
        return False
    ours, theirs = (np.asarray(image.convert("RGBA")) for image in (one, other))
    differs = (ours.view(np.uint32) != theirs.view(np.uint32))[..., 0]
    return not (differs & ((ours[..., 3] | theirs[..., 3]) > 0)).any()
