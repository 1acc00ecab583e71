"""Turns a file into frames as a browser shows them, within limits."""

import hashlib
import io
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from lxml import etree
from PIL import AvifImagePlugin, ExifTags, Image, ImageOps, ImageSequence, PngImagePlugin, UnidentifiedImageError

from sitecrawler.exceptions import PageError
from sitecrawler.images.info import HEAD_BYTES, ImageInfo

MOST_PIXELS = 50_000_000
MOST_PIXELS_IN_ALL_FRAMES = 1_000_000_000

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")

# Pillow checks this before it makes room for a picture, and again when a later frame grows.
Image.MAX_IMAGE_PIXELS = MOST_PIXELS
# Photoshop leaves megabytes of history in a file.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
# Each thread would reserve memory that counts against the sandbox's limit.
AvifImagePlugin.DEFAULT_MAX_THREADS = 1


@contextmanager
def opened(content: bytes) -> Iterator[Image.Image]:
    """Raises PageError, also for what goes wrong in decoding inside the block."""
    with warnings.catch_warnings(action="ignore"):  # of broken metadata
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            yield Image.open(io.BytesIO(content), formats=_FORMATS)
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise PageError(f"the picture has more than {MOST_PIXELS:,} pixels") from error
        except UnidentifiedImageError as error:
            raise PageError("not a whole JPEG, PNG, GIF, WebP, AVIF, BMP or SVG picture") from error
        except (OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError, struct.error) as error:
            raise PageError(f"the picture is cut short or damaged: {error}") from error


def format_of(file: Image.Image) -> str:
    # A phone's JPEG may carry a preview or a depth map, which Pillow calls MPO.
    return "jpeg" if file.format == "MPO" else str(file.format).lower()


def frames_of(file: Image.Image) -> Iterator[Image.Image]:
    """Each is decoded, and good until the next is asked for."""
    for count, frame in enumerate([file] if file.format == "MPO" else ImageSequence.Iterator(file), 1):
        if count * frame.width * frame.height > MOST_PIXELS_IN_ALL_FRAMES:
            raise PageError(f"the animation has more than {MOST_PIXELS_IN_ALL_FRAMES:,} pixels in all")
        frame.load()
        yield frame


def as_shown(frame: Image.Image) -> Image.Image:
    """Upright, and in RGBA only if something shows through. Else in RGB, or as decoded if that is L or YCbCr."""
    if _is_turned(frame):
        frame = ImageOps.exif_transpose(frame)
    if frame.has_transparency_data:
        frame = frame if frame.mode == "RGBA" else frame.convert("RGBA")
        if frame.getchannel("A").getextrema() != (255, 255):
            return frame
    return frame if frame.mode in ("RGB", "L", "YCbCr") else frame.convert("RGB")


def laid_on(ground: str, image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    flat = Image.new("RGB", image.size, ground)
    flat.paste(image, mask=image)
    return flat


def _is_turned(frame: Image.Image) -> bool:
    try:
        return bool(frame.getexif().get(ExifTags.Base.Orientation, 1) != 1)
    except (SyntaxError, ValueError, struct.error):
        return False  # a browser shows a picture whose metadata is broken


# MERGED images.fingerprint: A picture in 780 bytes: enough to rule out nearly every other, and never enough to call
# two the same.
#
# It is a hash of 8 bytes, a checksum of 4, and a sketch of 16 by 16 pixels.


HASH, CHECKSUM, SKETCH = slice(0, 8), slice(8, HEAD_BYTES), slice(HEAD_BYTES, None)

_SIDE = 16


def fingerprint_of(image: Image.Image) -> bytes:
    """Files with the same pixels get the same one."""
    # Multiplied by their opacity, the colours that do not show count for nothing.
    small = (image.convert("RGBa") if image.mode == "RGBA" else image).resize(
        (_SIDE, _SIDE), Image.Resampling.BILINEAR, reducing_gap=4
    )
    small = small.convert("RGBA")
    sketch = laid_on("white", small)
    grey = sketch.convert("L").resize((9, 8), Image.Resampling.BILINEAR).tobytes()
    # A plain dHash leaves the bits of a flat area to noise.
    rises = [grey[at + 1] > grey[at] + 2 for at in range(len(grey)) if at % 9 < 8]
    hash_ = sum(rise << bit for bit, rise in enumerate(reversed(rises)))
    return hash_.to_bytes(8) + zlib.crc32(small.tobytes()).to_bytes(4) + sketch.tobytes()


# MERGED images.svg: Reads an SVG file as far as it takes to know that it is one, and whole.


_PIXELS = re.compile(r"\s*(\d{1,7}(?:\.\d+)?)(?:px)?\s*")


def size_of_svg(content: bytes) -> tuple[int | None, int | None]:
    """Its width and height, where it states them in pixels. Raises PageError for any other markup."""
    # Drawing programs declare entities of their own, and embed photographs as one long attribute.
    options = {"resolve_entities": "internal", "no_network": True, "huge_tree": True}
    try:
        root = etree.fromstring(content.lstrip(), etree.XMLParser(**options))  # type: ignore[arg-type]
    except etree.XMLSyntaxError as error:
        if b"<svg" in content and not re.search(rb"(?i)<(?:html|body|!doctype html)", content[:2048]):
            raise PageError(f"the picture is cut short or damaged: {error.msg}") from error
        root = None
    if root is None or etree.QName(root).localname != "svg":
        raise PageError("a web page, not a picture")
    width, height = (_PIXELS.fullmatch(root.get(name) or "") for name in ("width", "height"))
    return (round(float(width[1])), round(float(height[1]))) if width and height else (None, None)


# MERGED images.inspection: Validates a picture, every frame of it, and notes what matching it will take.


_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<|\xff\xfe<|\xfe\xff\0<")
_BIT_DEPTH = 24


def inspect_image(content: bytes) -> ImageInfo:
    """Raises PageError."""
    if not content:
        raise PageError("the file is empty")
    sha256 = hashlib.sha256(content).hexdigest()
    if _MARKUP.match(content):
        return ImageInfo(sha256, "svg", *size_of_svg(content), len(content))
    with opened(content) as file:
        frames = frames_of(file)
        first = as_shown(next(frames))
        picture = ImageInfo(
            sha256,
            format_of(file),
            *first.size,
            len(content),
            is_lossy=_is_lossy(file, content),
            has_palette=file.mode in ("P", "1"),
            has_transparency=first.mode == "RGBA",
            # Pillow keeps only 8 bits of 16.
            fingerprint=None if file.format == "PNG" and content[_BIT_DEPTH] == 16 else fingerprint_of(first),
        )
        for _ in frames:
            pass
        if not _has_its_end(picture.format, content):
            raise PageError("the picture is cut short or damaged: its end is missing")
    return picture


def _is_lossy(file: Image.Image, content: bytes) -> bool:
    if file.format == "WEBP":
        first_picture = re.search(rb"VP8([ L])", content)
        return first_picture is not None and first_picture[1] == b" "
    return format_of(file) in ("jpeg", "avif")


def _has_its_end(format_: str, content: bytes) -> bool:
    """Pillow takes an animation that is cut between two frames for a shorter one. Some servers append text."""
    if format_ == "gif":
        return re.search(rb"\0;(?:[\s -\xff]*|\0*|.{1,64})\Z", content[-4096:], re.DOTALL) is not None
    return format_ != "png" or content.rfind(b"\0\0\0\0IEND\xaeB`\x82") > 0
