"""Tests which files have equal pixels, so that one of them may be deleted."""

import io

import pytest
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.images.comparison import SAME_PIXELS, have_equal_pixels
from tests.images.test_comparison import get_distance
from tests.support.drawing import animation, encode, scene

STILL, FRAMES = scene(1, (80, 60)), [scene(seed, (80, 60)).quantize(50).convert("RGB") for seed in range(2)]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
AVIF = encode(STILL, "AVIF")


def with_chunks(**chunks):
    info = PngInfo()
    for name, data in chunks.items():
        info.add(name.encode(), data)
    return encode(STILL, pnginfo=info)


def solid(mode, colour, kind="PNG", **options):
    return encode(Image.new(mode, (40, 40), colour), kind, **options)


def with_orientation(image, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(image, exif=exif)


def decoded(content):
    return encode(Image.open(io.BytesIO(content)).convert("RGB"))


def patched(content, after, offset, value):
    at = content.index(after) + len(after) + offset
    return content[:at] + bytes([value]) + content[at + 1 :]


def with_second_view(seed):
    return encode(STILL, "MPO", save_all=True, append_images=[scene(seed, STILL.size)])


UNEQUAL = {
    "a faint colour": (solid("RGBA", (100, 0, 0, 2)), solid("RGBA", (140, 0, 0, 2))),
    "opacity": (solid("RGBA", (0, 0, 0, 254)), solid("RGBA", (0, 0, 0, 255))),
    "orientation": (with_orientation(STILL, 3), encode(STILL)),
    "a profile": (encode(STILL, icc_profile=PROFILE), encode(STILL)),
    "gamma": (with_chunks(gAMA=(100_000).to_bytes(4)), encode(STILL)),
    "a PNG's colour space": (with_chunks(cICP=bytes([9, 16, 0, 1])), encode(STILL)),
    "an AVIF's colour space": (patched(AVIF, b"colrnclx", 1, 12), AVIF),
    "ink": (solid("CMYK", (255, 255, 255, 255), "JPEG"), solid("CMYK", (0, 0, 0, 255), "JPEG")),
    "a second view": (with_second_view(2), with_second_view(3)),
    "a later frame": (animation(FRAMES, "PNG"), animation([FRAMES[0], STILL], "PNG")),
    "timing": (animation(FRAMES, "PNG"), animation(FRAMES, "PNG", duration=105)),
    "looping": (animation(FRAMES), animation(FRAMES, loop=0)),
}
EQUAL = {
    "a comment": (with_chunks(tEXt=b"Comment\0hello"), encode(STILL)),
    "sRGB stated or implied": (with_chunks(sRGB=b"\0", gAMA=(45455).to_bytes(4)), encode(STILL)),
    "one profile": (encode(STILL, icc_profile=PROFILE), encode(STILL, "WEBP", lossless=True, icc_profile=PROFILE)),
    "with_orientation upright": (with_orientation(STILL.rotate(180), 3), encode(STILL)),
    "an AVIF of 8 bits": (AVIF, decoded(AVIF)),
    "played twice": (animation(FRAMES, loop=1), animation(FRAMES, "PNG", loop=2)),
}


@pytest.mark.parametrize("difference", UNEQUAL)
def test_files_that_differ_in_anything_shown_are_not_equal(difference):
    assert get_distance(*UNEQUAL[difference], DuplicateLevel.PIXELS) is None


@pytest.mark.parametrize("case", EQUAL)
def test_files_that_show_the_same_are_equal(case):
    assert get_distance(*EQUAL[case], DuplicateLevel.PIXELS) == SAME_PIXELS


def test_an_avif_of_more_than_8_bits_equals_no_other_file():
    deep = AVIF + b"\0\0\0\x0ffreeav1C\x81\0\x40"  # Pillow cannot write such a file.
    assert (have_equal_pixels(AVIF, AVIF), have_equal_pixels(deep, deep)) == (True, False)


def test_a_copy_that_lost_its_profile_is_still_similar():
    assert get_distance(*UNEQUAL["a profile"]) == 0
