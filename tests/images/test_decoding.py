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
    picture = inspect_image(FILES[name])
    assert (picture.format, picture.width, picture.height) == (name.split()[0].lower(), 48, 40)


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_anywhere_is_refused(name):
    whole = FILES[name]
    between_frames = [at for at in range(len(whole)) if whole.startswith((b"!\xf9\x04", b"fcTL", b"ANMF"), at)]
    for length in [*random.Random(0).sample(range(len(whole) - 2), 60), *between_frames]:
        with pytest.raises(PageError):
            inspect_image(whole[:length])


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_picture_or_a_reason(name):
    chance, read = random.Random(0), 0
    for _ in range(150):
        content = bytearray(FILES[name])
        content[chance.randrange(min(len(content), chance.choice([200, 10**6])))] = chance.randrange(256)
        with suppress(PageError):
            read += bool(inspect_image(bytes(content)))
    assert read < 150


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF"])
@pytest.mark.parametrize("tail", ["\r\n<!-- 统计 -->".encode("gbk") * 20, b"\0\r\n\x1a"], ids=["text", "bytes"])
def test_what_a_server_appends_does_no_harm(kind, tail):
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
def test_what_is_no_picture_is_named(content, reason):
    with pytest.raises(PageError, match=reason):
        inspect_image(content)


def test_an_svg_does_not_read_files(tmp_path):
    (tmp_path / "inner.xml").write_text("<g/>")
    with pytest.raises(PageError):
        inspect_image(f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{tmp_path}/inner.xml">]><svg>&e;</svg>'.encode())


def test_a_photograph_is_measured_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = inspect_image(encode(SMALL, "JPEG", exif=exif))
    assert (picture.width, picture.height) == (40, 48)


def test_bloated_metadata_does_not_cost_the_picture():
    history = PngInfo()
    history.add_itxt("XML:com.adobe.xmp", "<rdf:li/>" * 300_000, zip=True)
    assert inspect_image(encode(SMALL, pnginfo=history)).width == 48


def test_broken_metadata_does_not_cost_the_picture():
    chunk = b"eXIfnot exif"
    extra = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    assert inspect_image(FILES["PNG"][:33] + extra + FILES["PNG"][33:]).width == 48


@pytest.mark.parametrize(
    ("size", "is_an_icon"), [((1, 1), True), ((32, 32), True), ((900, 4), True), ((33, 33), False), ((120, 14), False)]
)
def test_icons_and_rules_are_told_from_a_line_of_text(size, is_an_icon):
    assert inspect_image(encode(Image.new("RGB", size))).is_icon == is_an_icon
