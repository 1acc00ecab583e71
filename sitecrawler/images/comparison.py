"""Decodes two image files and decides whether they have equal pixels, are similar, or show different images."""

import math
import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from PIL import Image, ImageChops

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.images.decoding import flatten, iter_frames, normalize_frame, open_image
from sitecrawler.images.difference import get_pair_quantization, get_quantization, has_finer_detail
from sitecrawler.images.info import ImageInfo
from sitecrawler.images.similarity import compute_distance

SAME_PIXELS = -1.0

_MAX_DISTANCE_TO_RETRY = 3
# A GIF measures time in hundredths of a second.
_GIF_TICK_MILLISECONDS = 10
# Matches the AV1 configuration of an AVIF that has more than 8 bits per channel.
_HIGH_DEPTH_AVIF = re.compile(rb"av1C\x81.[\x40-\x7f\xc0-\xff]", re.DOTALL)
# These capture a file's colour primaries and transfer function. An AVIF's are ignored if sRGB or unspecified.
_COLOUR_CODE_POINTS = {
    "AVIF": re.compile(rb"colrnclx(?!\0[\x01\x02]\0[\x02\x0d])(.{4})", re.DOTALL),
    "PNG": re.compile(rb"\0\0\0\x04cICP(.{4})", re.DOTALL),
}


@dataclass(frozen=True, slots=True)
class ImageData:
    """Holds the bytes of an image file with its metadata."""

    info: ImageInfo
    content: bytes


@dataclass(frozen=True, slots=True)
class ImageComparison:
    """Holds how far apart two files of the same image are, and which has the higher quality."""

    # The distance is SAME_PIXELS for equal files, and from 0 to 1 for similar ones.
    distance: float
    first_is_better: bool


def compare_images(pair: tuple[ImageData, ImageData], level: DuplicateLevel) -> ImageComparison | None:
    """Return how close two image files are and which has the higher quality, or None if they are not duplicates.

    Equal pixels always count. A scaled or recompressed copy counts only if `level` is SIMILAR. Raises PageError if
    either file cannot be decoded.
    """
    first, second = pair
    first_is_better = first.info.quality > second.info.quality
    if first.info.fingerprint == second.info.fingerprint:
        is_equal = have_equal_pixels(first.content, second.content)
        if is_equal or (level is DuplicateLevel.SIMILAR and _have_nearly_equal_pixels(first, second)):
            # A lossless file with exactly the pixels of a lossy one was made from it, so the lossy one is the original.
            if first.info.is_lossy != second.info.is_lossy:
                first_is_better = first.info.is_lossy
            return ImageComparison(SAME_PIXELS if is_equal else 0.0, first_is_better)
    if level is not DuplicateLevel.SIMILAR or not _can_explain_differences(first, second):
        return None
    distance = _compute_worst_distance(first, second, source_in_ycbcr=False)
    # Two JPEGs may both come from a third file. The larger one's raw YCbCr channels are then closer to that file.
    if 1 < distance < _MAX_DISTANCE_TO_RETRY and first.info.format == second.info.format == "jpeg":
        distance = _compute_worst_distance(first, second, source_in_ycbcr=True)
    better, worse = (first, second) if first_is_better else (second, first)
    if distance > 1 or _may_be_lossy_enlargement(better, worse):
        return None
    return ImageComparison(distance, first_is_better)


def have_equal_pixels(first: bytes, second: bytes) -> bool:
    """Return True if two files have the same frames, timing, opacity and colour space. Raises PageError.

    Only this test may cause a file to be deleted, so it is False if Pillow cannot decode all of either file, as with a
    10-bit AVIF. Other metadata does not count, nor does the colour of a fully transparent pixel.
    """
    with open_image(first) as file, open_image(second) as other:
        if _is_partly_decoded(file, first) or _is_partly_decoded(other, second):
            return False
        if _get_colour_space(file, first) != _get_colour_space(other, second):
            return False
        if _count_plays(file) != _count_plays(other):
            return False
        is_animated = _is_animated(file)
        for frame, other_frame in zip_longest(iter_frames(file), iter_frames(other)):
            if frame is None or other_frame is None or not _are_equal_frames(frame, other_frame):
                return False
            if is_animated and frame.info.get("duration") != other_frame.info.get("duration"):
                return False
        return True


def _is_partly_decoded(file: Image.Image, content: bytes) -> bool:
    """Return True if Pillow drops a part of the file: low bits, a gain map, a second view or a loop count.

    A 16-bit PNG loses bits too, but is not detected here, because its pixels are never compared.
    """
    if file.format == "AVIF":
        has_gain_map = b"tmap" in content[: int.from_bytes(content[:4])]  # The first box lists the file's brands.
        return has_gain_map or _is_animated(file) or bool(_HIGH_DEPTH_AVIF.search(content))
    return "mp" in file.info


def _get_colour_space(file: Image.Image, content: bytes) -> tuple[object, ...]:
    """Return all metadata that maps the file's values to colours. A file with none is sRGB."""
    pattern = _COLOUR_CODE_POINTS.get(str(file.format))
    match = pattern.search(content) if pattern else None
    code_points = match[1] if match else None
    curve = {} if "srgb" in file.info else file.info  # A PNG's sRGB chunk overrides its gamma and chromaticity.
    return file.info.get("icc_profile") or None, code_points, curve.get("gamma"), curve.get("chromaticity")


def _count_plays(file: Image.Image) -> int:
    """Return how many times an animation is played, or 0 if it loops forever. A GIF stores only the repeats."""
    loop: int | None = file.info.get("loop")
    if loop is None or not _is_animated(file):
        return 1
    return loop + 1 if loop and file.format == "GIF" else loop


def _are_equal_frames(first: Image.Image, second: Image.Image) -> bool:
    # CMYK is compared before conversion, because several mixes of ink give the same RGB colour.
    if "CMYK" in (first.mode, second.mode) and (first.mode != second.mode or first.tobytes() != second.tobytes()):
        return False
    first, second = normalize_frame(first), normalize_frame(second)
    if first.size != second.size:
        return False
    pixels, other_pixels = (np.asarray(image.convert("RGBA")) for image in (first, second))
    differs = (pixels.view(np.uint32) != other_pixels.view(np.uint32))[..., 0]
    is_visible = (pixels[..., 3] | other_pixels[..., 3]) > 0
    return not (differs & is_visible).any()


def _have_nearly_equal_pixels(first: ImageData, second: ImageData) -> bool:
    """Return True if all frames match, apart from colour profiles and the rounding of opacity and of time."""
    with open_image(first.content) as file, open_image(second.content) as other:
        pairs = zip_longest(iter_frames(file), iter_frames(other))
        return all(_have_same_timing(*pair) and _are_equal_premultiplied(*map(normalize_frame, pair)) for pair in pairs)


def _are_equal_premultiplied(first: Image.Image, second: Image.Image) -> bool:
    if first.size != second.size or (first.mode == "RGBA") != (second.mode == "RGBA"):
        return False
    mode = "RGBa" if first.mode == "RGBA" else "RGB"
    first, second = (image if image.mode == mode else image.convert(mode) for image in (first, second))
    return ImageChops.difference(first, second).getbbox(alpha_only=False) is None


def _can_explain_differences(first: ImageData, second: ImageData) -> bool:
    """Return True if scaling, lossy compression or fewer colours could explain why the two files differ in pixels."""
    if not first.info.may_differ_by_conversion(second.info):
        return False
    kind, other_kind = ((info.pixels, info.has_transparency, info.is_lossy) for info in (first.info, second.info))
    if kind != other_kind or first.info.is_lossy:
        return True
    # The only difference left is that one has a palette, which changes nothing if the other's colours all fit in it.
    with open_image((second if first.info.has_palette else first).content) as file:
        return file.getcolors(256) is None


def _may_be_lossy_enlargement(large: ImageData, small: ImageData) -> bool:
    """Return True if `large` is lossy, `small` is lossless and of another size, and `large` has no more detail.

    `large` may then be an enlargement of `small`, or a blurry original of which that is a thumbnail. So neither may
    replace the other.
    """
    if not large.info.is_lossy or small.info.is_lossy or large.info.pixels == small.info.pixels:
        return False
    with open_image(large.content) as large_file, open_image(small.content) as small_file:
        return not has_finer_detail(flatten(normalize_frame(large_file), "white"), normalize_frame(small_file))


def _compute_worst_distance(first: ImageData, second: ImageData, *, source_in_ycbcr: bool) -> float:
    """Return the largest visual distance between corresponding frames, stopping at one above 1 (not similar).

    The larger file is taken to be the source and the other its copy. If the sizes are equal, the copy is the one with
    the coarser quantization. With `source_in_ycbcr`, a JPEG source is decoded without conversion to RGB. The result is
    infinite if the frames differ in number or timing.
    """
    with open_image(first.content) as first_file, open_image(second.content) as second_file:
        (source, source_file), (copy, copy_file) = sorted(
            [(first.info, first_file), (second.info, second_file)],
            key=lambda entry: (-entry[0].pixels, get_quantization(entry[1]).sum()),
        )
        steps = get_pair_quantization(source, source_file, copy, copy_file)
        # Decoding to YCbCr gives a JPEG's values before any colour is clipped to fit RGB.
        if steps.any() and copy_file.mode == "RGB":
            copy_file.draft("YCbCr", None)
        if source_in_ycbcr and source_file.mode == "RGB":
            source_file.draft("YCbCr", None)
        worst, is_lossy = 0.0, source.is_lossy or copy.is_lossy
        for large, small in zip_longest(iter_frames(source_file), iter_frames(copy_file)):
            if not _have_same_timing(large, small):
                return math.inf
            distance = compute_distance(normalize_frame(large), normalize_frame(small), steps, is_lossy=is_lossy)
            worst = max(worst, distance)
            if worst > 1:
                break
        return worst


def _have_same_timing(first: Image.Image | None, second: Image.Image | None) -> bool:
    """Return True if both frames exist and, if both are animated, their durations differ by less than 10 ms."""
    if first is None or second is None:
        return False
    if not _is_animated(first) or not _is_animated(second):
        return True
    return bool(abs(first.info.get("duration", 0) - second.info.get("duration", 0)) < _GIF_TICK_MILLISECONDS)


def _is_animated(file: Image.Image) -> bool:
    return getattr(file, "is_animated", False)
