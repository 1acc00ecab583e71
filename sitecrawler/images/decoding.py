"""Turns a file into frames as a browser shows them, within limits."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import AvifImagePlugin, ExifTags, Image, ImageOps, ImageSequence, PngImagePlugin, UnidentifiedImageError

from sitecrawler.errors import PageError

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
