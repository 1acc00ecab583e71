"""Validates a picture, every frame of it, and notes what matching it will take."""

import hashlib
import re

from PIL import Image

from sitecrawler.errors import PageError
from sitecrawler.images.decoding import as_shown, format_of, frames_of, opened
from sitecrawler.images.fingerprint import fingerprint_of
from sitecrawler.images.picture import Picture
from sitecrawler.images.svg import size_of_svg

_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<|\xff\xfe<|\xfe\xff\0<")
_BIT_DEPTH = 24


def inspect(content: bytes) -> Picture:
    """Raises PageError."""
    if not content:
        raise PageError("the file is empty")
    sha256 = hashlib.sha256(content).hexdigest()
    if _MARKUP.match(content):
        return Picture(sha256, "svg", *size_of_svg(content), len(content))
    with opened(content) as file:
        frames = frames_of(file)
        first = as_shown(next(frames))
        picture = Picture(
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
