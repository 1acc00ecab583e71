"""Tests which pairs of image files count as similar, and which of the two is the better copy."""

import io
import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps, PngImagePlugin

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.images.comparison import SAME_PIXELS, ImageData, compare_images
from sitecrawler.images.crops import is_thumbnail_of
from sitecrawler.images.decoding import inspect_image
from sitecrawler.images.matcher import MAX_CANDIDATES, ImageHashIndex
from tests.support import drawing
from tests.support.drawing import CONVERSIONS, LOOK_ALIKES, animation, encode, on_white, scaled, scene
from tests.support.user import require


def get_distance(one, other, level=DuplicateLevel.SIMILAR):
    """Return the distance between two files, or None if they differ, and check that their order does not matter."""
    pair = ImageData(inspect_image(one), one), ImageData(inspect_image(other), other)
    found = compare_images(pair, level)
    assert (found is None) == (compare_images(pair[::-1], level) is None)
    return found and found.distance


def is_better(one, other):
    pair = ImageData(inspect_image(one), one), ImageData(inspect_image(other), other)
    results = [compare_images(each, DuplicateLevel.SIMILAR).first_is_better for each in (pair, pair[::-1])]
    assert results[0] != results[1]
    return results[0]


def transparent_disc(hidden_colour):
    image = Image.new("RGBA", (200, 150), (*hidden_colour, 0))
    ImageDraw.Draw(image).ellipse((20, 20, 150, 130), "teal")
    return image


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_a_scaled_or_compressed_copy_is_similar(conversion):
    assert get_distance(encode(scene(1), "BMP"), CONVERSIONS[conversion](scene(1))) is not None


@pytest.mark.parametrize("draw", LOOK_ALIKES)
def test_look_alikes_stay_different_under_every_conversion(draw):
    require(drawing.CHINESE_FONT.exists(), "run scripts/fetch-sites for a Chinese font")
    one, others = drawing.look_alike_files(draw, 0)
    if draw is drawing.one_coloured_digit:
        del others[drawing.THUMBNAIL]  # The docs state this limit.
    assert [conversion for conversion, other in others.items() if get_distance(one, other) is not None] == []


@pytest.mark.parametrize("seed", range(6))
def test_animations_with_the_same_first_frames_are_different(seed):
    assert get_distance(*drawing.animations_with_one_start(random.Random(seed))) is None


def test_an_animation_differs_from_its_first_frame_and_from_a_shorter_or_slower_version():
    frames = [scene(seed, (80, 60)) for seed in range(3)]
    whole = animation(frames, "PNG")
    assert get_distance(whole, animation(frames, "WEBP", lossless=True)) == SAME_PIXELS
    for other in (encode(frames[0]), animation(frames[:2], "PNG"), animation(frames, "PNG", duration=500)):
        assert get_distance(whole, other) is None


def test_lossless_files_that_differ_in_one_pixel_are_different():
    other = scene(1)
    other.putpixel((5, 5), tuple(level ^ 1 for level in other.getpixel((5, 5))))
    assert get_distance(encode(scene(1)), encode(other)) is None


def test_two_jpegs_from_one_program_are_told_apart_by_a_faint_mark():
    other = scene(1)
    other.paste(other.crop((100, 100, 106, 106)).point(lambda level: level + 14), (100, 100))
    assert get_distance(*(encode(each, "JPEG", quality=60) for each in (scene(1), other))) is None


def test_the_same_pixels_are_found_in_any_mode():
    grey, palette = scene(1).convert("L"), scene(1).quantize(50)
    for one, other in [
        (encode(grey), encode(grey.convert("RGBA"), "WEBP", lossless=True)),
        (encode(palette, "GIF"), encode(palette.convert("RGB"), "BMP")),
        (encode(transparent_disc((0, 0, 0))), encode(transparent_disc((255, 0, 255)))),
    ]:
        assert get_distance(one, other, DuplicateLevel.PIXELS) == SAME_PIXELS


def test_exif_rotation_is_applied_before_comparing():
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = encode(scene(1).transpose(Image.Transpose.ROTATE_90), "JPEG", quality=90, exif=exif)
    assert get_distance(turned, encode(scaled(scene(1), 0.5), "JPEG")) is not None


def test_a_copy_flattened_on_white_cannot_replace_an_image_with_a_white_shape():
    logo = transparent_disc((0, 0, 0))
    larger = encode(scaled(on_white(logo), 1.5))
    assert get_distance(encode(logo), larger) is not None
    ImageDraw.Draw(logo).text((160, 60), "A", "white", font_size=20)
    assert is_better(encode(logo), larger)
    assert get_distance(encode(logo), encode(on_white(logo))) is not None
    assert inspect_image(encode(logo)).quality > inspect_image(encode(on_white(logo))).quality


@pytest.mark.parametrize("kind", ["JPEG", "WEBP"])
def test_a_small_thumbnail_of_a_large_photograph_is_similar(kind):
    image = scene(1, (800, 600))
    assert get_distance(encode(image, "JPEG", quality=90), encode(scaled(image, 0.125), kind)) is not None


def test_a_16_bit_png_is_similar_to_its_8_bit_copy_but_never_equal():
    image = scene(1, (64, 48))
    rows = np.asarray(image).repeat(2, axis=2).reshape(48, -1)
    header, data = struct.pack(">IIBBBBB", 64, 48, 16, 2, 0, 0, 0), zlib.compress(np.insert(rows, 0, 0, axis=1))
    file = io.BytesIO()
    file.write(encode(image)[:8])
    for name, chunk in ((b"IHDR", header), (b"IDAT", data), (b"IEND", b"")):
        PngImagePlugin.putchunk(file, name, chunk)
    assert get_distance(file.getvalue(), encode(image)) == 0
    assert get_distance(file.getvalue(), encode(image), DuplicateLevel.PIXELS) is None


FRAMINGS = {
    "a square": lambda image: ImageOps.fit(image, (60, 60)),
    "a square from the left": lambda image: ImageOps.fit(image, (60, 60), centering=(0, 0)),
    "a strip": lambda image: ImageOps.fit(image, (120, 40), centering=(0.5, 0.3)),
    "a zoom": lambda image: ImageOps.fit(image, (80, 60), bleed=0.1),
    "padded": lambda image: ImageOps.pad(image, (60, 60), color="white"),
    "squashed": lambda image: image.resize((60, 60)),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_a_linked_thumbnail_may_be_cropped_but_must_show_the_same_picture(framing):
    thumbnail = encode(FRAMINGS[framing](scene(1)), "JPEG")
    assert [seed for seed in range(6) if is_thumbnail_of((thumbnail, encode(scene(seed), "JPEG")))] == [1]


def test_a_lossy_thumbnail_does_not_match_a_banner_with_small_text():
    image = Image.new("RGB", (640, 480), "ivory")
    image.paste(scene(1), (300, 200))
    assert get_distance(encode(image), encode(scaled(image, 0.25), "JPEG")) is not None
    ImageDraw.Draw(image).text((20, 20), "No. 2038", "black", font_size=12)
    assert get_distance(encode(image), encode(scaled(image, 0.25), "JPEG")) is None


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "GIF"])
@pytest.mark.parametrize("factor", [1, 0.5])
def test_a_slight_tint_makes_an_image_different(kind, factor):
    white, cream = (Image.new("RGB", (300, 200), colour) for colour in ("white", (255, 252, 240)))
    assert get_distance(encode(white), encode(scaled(cream, factor), kind)) is None


def test_a_palette_explains_a_difference_only_if_it_had_to_drop_colours():
    few = scene(1).quantize(40)
    other = few.convert("RGB")
    other.putpixel((5, 5), tuple(level ^ 1 for level in other.getpixel((5, 5))))
    assert get_distance(encode(few), encode(other)) is None


def test_an_original_is_not_replaced_by_what_was_made_from_it():
    photograph, chart = encode(scene(1), "JPEG"), drawing.other_data(random.Random(1))[0]
    assert is_better(photograph, encode(Image.open(io.BytesIO(photograph))))
    assert get_distance(encode(chart), encode(scaled(chart, 2, Image.Resampling.BICUBIC), "JPEG", quality=85)) is None
    assert is_better(encode(chart, "JPEG", quality=95), encode(scaled(chart, 0.5)))


@pytest.mark.parametrize("size", [(320, 200), (40, 30)], ids=["squashed", "tiny"])
def test_a_distorted_or_tiny_copy_does_not_match(size):
    assert get_distance(encode(scene(1)), encode(scene(1).resize(size))) is None


def test_the_best_copy_has_the_most_pixels_and_then_the_least_loss():
    small = scaled(scene(1), 0.5)
    files = [encode(scene(1), "JPEG"), encode(small), encode(small, "BMP"), encode(small, "JPEG", quality=90)]
    qualities = [inspect_image(file).quality for file in [*files, encode(small, "JPEG", quality=40)]]
    assert qualities == sorted(qualities, reverse=True)


def test_the_index_finds_near_hashes_and_prefers_an_equal_checksum():
    index, ours = ImageHashIndex(), bytes(8) + b"ours"
    ten_bits, eleven_bits = (bits.to_bytes(8) + b"else" for bits in (0x3FF, 0x7FF))
    index.add([(1, ours), (2, ten_bits), *((id_, eleven_bits) for id_ in range(3, 70_000)), (70_000, ten_bits)])
    assert sorted(index.find_nearest(ours)) == [1, 2, 70_000]
    index.add((id_, bytes(8) + b"else") for id_ in range(70_001, 71_000))
    assert (index.find_nearest(ours)[0], len(index.find_nearest(ours)), index.last_id) == (1, MAX_CANDIDATES, 70_999)
