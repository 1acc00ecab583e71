"""Decodes two image files and decides whether they have equal pixels, are similar, or show different images."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from PIL import Image, ImageChops

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.images.decoding import iter_frames, normalize_frame, open_image
from sitecrawler.images.difference import get_pair_quantization, get_quantization, has_finer_detail
from sitecrawler.images.info import ImageInfo
from sitecrawler.images.planes import Frame, Plane
from sitecrawler.images.similarity import compute_distance, loses_shapes_on_white

SAME_PIXELS = -1.0

# This LRU cache holds decoded still images, oldest first. With what is computed from it, a pixel takes about 20 bytes.
_STILLS: dict[tuple[str, bool], Frame] = {}
_MAX_CACHED_STILLS, _MAX_CACHED_PIXELS = 32, 6_000_000
_MAX_DISTANCE_TO_RETRY = 3
# A GIF measures time in hundredths of a second.
_GIF_TICK_MILLISECONDS = 10
_PNG_BIT_DEPTH_OFFSET = 24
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
    if distance > 1:
        return None
    better, worse = (first, second) if first_is_better else (second, first)
    if worse.info.has_transparency and not better.info.has_transparency and loses_shapes_on_white(_decode_first(worse)):
        # The larger file lacks those shapes. So it is the worse copy, unless it has more detail, and then neither is.
        return None if _has_finer_detail(better, worse) else ImageComparison(distance, not first_is_better)
    return None if _may_be_lossy_enlargement(better, worse) else ImageComparison(distance, first_is_better)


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
    """Return True if Pillow drops a part of the file: low bits, a gain map, a second view or a loop count."""
    if file.format == "PNG":
        return content[_PNG_BIT_DEPTH_OFFSET] == 16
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
        return all(
            None not in pair
            and _have_same_timing(*map(_get_duration, pair))
            and _are_equal_premultiplied(*map(normalize_frame, pair))
            for pair in pairs
        )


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
    is_lossier = large.info.is_lossy and not small.info.is_lossy
    return is_lossier and large.info.pixels != small.info.pixels and not _has_finer_detail(large, small)


def _has_finer_detail(large: ImageData, small: ImageData) -> bool:
    return has_finer_detail(_decode_first(large).on_white, (small.info.width or 0, small.info.height or 0))


def _compute_worst_distance(first: ImageData, second: ImageData, *, source_in_ycbcr: bool) -> float:
    """Return the largest visual distance between corresponding frames, stopping at one above 1 (not similar).

    The larger file is taken to be the source and the other its copy. If the sizes are equal, the copy is the one with
    the coarser quantization. With `source_in_ycbcr`, a JPEG source is decoded without conversion to RGB. The result is
    infinite if the frames differ in number or timing.
    """
    (source, source_steps), (copy, copy_steps) = sorted(
        ((image, _read_quantization(image)) for image in (first, second)),
        key=lambda entry: (-entry[0].info.pixels, entry[1].sum()),
    )
    steps = get_pair_quantization(source.info, source_steps, copy.info, copy_steps)
    worst, is_lossy = 0.0, source.info.is_lossy or copy.info.is_lossy
    frames = _decode(source, in_ycbcr=source_in_ycbcr), _decode(copy, in_ycbcr=bool(steps.any()))
    for large, small in zip_longest(*frames):
        if not large or not small or not _have_same_timing(large[1], small[1]):
            return math.inf
        worst = max(worst, compute_distance(large[0], small[0], steps, is_lossy=is_lossy))
        if worst > 1:
            break
    return worst


def _read_quantization(image: ImageData) -> Plane:
    if image.info.format != "jpeg":
        return get_quantization(None)
    with open_image(image.content) as file:
        return get_quantization(file)


def _decode(image: ImageData, *, in_ycbcr: bool) -> Iterator[tuple[Frame, float | None]]:
    """Yield each frame with its duration. The latest stills are kept, since each is compared with several files.

    `in_ycbcr` gives a JPEG's values before any colour is clipped to fit RGB.
    """
    key = image.info.sha256, in_ycbcr and image.info.format == "jpeg"
    if key not in _STILLS:
        with open_image(image.content) as file:
            if in_ycbcr and file.mode == "RGB":
                file.draft("YCbCr", None)
            if _is_animated(file):
                yield from ((Frame(normalize_frame(frame)), _get_duration(frame)) for frame in iter_frames(file))
                return
            _STILLS[key] = Frame(normalize_frame(next(iter_frames(file))))
    _STILLS[key] = still = _STILLS.pop(key)
    while (
        len(_STILLS) > _MAX_CACHED_STILLS or sum(math.prod(f.image.size) for f in _STILLS.values()) > _MAX_CACHED_PIXELS
    ):
        del _STILLS[next(iter(_STILLS))]
    yield still, None


def _decode_first(image: ImageData) -> Frame:
    return next(_decode(image, in_ycbcr=False))[0]


def _get_duration(frame: Image.Image) -> float | None:
    return frame.info.get("duration", 0) if _is_animated(frame) else None


def _have_same_timing(first: float | None, second: float | None) -> bool:
    """Return True if either frame is a still, or their durations differ by less than 10 ms."""
    return first is None or second is None or abs(first - second) < _GIF_TICK_MILLISECONDS


def _is_animated(file: Image.Image) -> bool:
    return getattr(file, "is_animated", False)
