"""Tests the validation of image files, and the metadata that it returns."""

import random
import struct
import zlib
from contextlib import suppress

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sitecrawler.exceptions import PageError
from sitecrawler.images.decoding import inspect_image
from tests.support.drawing import animation, claiming_size, encode, scene

SMALL = scene(1, (48, 40))
FRAMES = [scene(seed, (48, 40)) for seed in range(3)]
FILES = {kind: encode(SMALL, kind) for kind in ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")}
FILES |= {f"{kind} animated": animation(FRAMES, kind) for kind in ("GIF", "PNG", "WEBP", "AVIF")}
FILES |= {
    "JPEG progressive": encode(SMALL, "JPEG", progressive=True),
    "JPEG CMYK": encode(SMALL.convert("CMYK"), "JPEG"),
}
FILES["SVG"] = b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" width="48" height="40px"><g/></svg>'


@pytest.mark.parametrize("name", FILES)
def test_format_and_size_come_from_the_content(name):
    info = inspect_image(FILES[name])
    assert (info.format, info.width, info.height) == (name.split()[0].lower(), 48, 40)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_truncated_anywhere_is_rejected(name):
    whole = FILES[name]
    between_frames = [at for at in range(len(whole)) if whole.startswith((b"!\xf9\x04", b"fcTL", b"ANMF"), at)]
    for length in [*random.Random(0).sample(range(len(whole) - 2), 60), *between_frames]:
        with pytest.raises(PageError):
            inspect_image(whole[:length])


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_either_decodes_or_raises_page_error(name):
    rng, read = random.Random(0), 0
    for _ in range(150):
        content = bytearray(FILES[name])
        content[rng.randrange(min(len(content), rng.choice([200, 10**6])))] = rng.randrange(256)
        with suppress(PageError):
            read += bool(inspect_image(bytes(content)))
    assert read < 150


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF"])
@pytest.mark.parametrize("tail", ["\r\n<!-- 统计 -->".encode("gbk") * 20, b"\0\r\n\x1a"], ids=["text", "bytes"])
def test_bytes_after_the_end_of_a_file_are_ignored(kind, tail):
    assert inspect_image(FILES[kind] + tail).fingerprint == inspect_image(FILES[kind]).fingerprint


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n<!DOCTYPE html><html><body><svg></svg><p>Not found", "a web page"),
        (b"<html><svg/></html>", "a web page"),
        (b"%PDF-1.4", "not a whole JPEG"),
        (encode(SMALL, "TIFF"), "not a whole JPEG"),
        (claiming_size(7072, 7072), "more than 50,000,000 pixels"),
        (claiming_size(100_000, 100_000), "more than 50,000,000 pixels"),
    ],
    ids=range(7),
)
def test_an_invalid_image_is_rejected_with_the_reason(content, reason):
    with pytest.raises(PageError, match=reason):
        inspect_image(content)


def test_an_svg_does_not_read_files(tmp_path):
    (tmp_path / "inner.xml").write_text("<g/>")
    with pytest.raises(PageError):
        inspect_image(f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{tmp_path}/inner.xml">]><svg>&e;</svg>'.encode())


def test_dimensions_follow_the_exif_rotation():
    exif = Image.Exif()
    exif[0x0112] = 6
    info = inspect_image(encode(SMALL, "JPEG", exif=exif))
    assert (info.width, info.height) == (40, 48)


def test_an_image_with_huge_metadata_is_accepted():
    history = PngInfo()
    history.add_itxt("XML:com.adobe.xmp", "<rdf:li/>" * 300_000, zip=True)
    assert inspect_image(encode(SMALL, pnginfo=history)).width == 48


def test_an_image_with_broken_metadata_is_accepted():
    chunk = b"eXIfnot exif"
    extra = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    assert inspect_image(FILES["PNG"][:33] + extra + FILES["PNG"][33:]).width == 48


@pytest.mark.parametrize(
    ("size", "is_icon"), [((1, 1), True), ((32, 32), True), ((900, 4), True), ((33, 33), False), ((120, 14), False)]
)
def test_tiny_and_thin_images_are_icons_but_a_line_of_text_is_not(size, is_icon):
    assert inspect_image(encode(Image.new("RGB", size))).is_icon == is_icon
