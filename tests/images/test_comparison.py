import io
import random

import pytest
from PIL import Image, ImageDraw

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.images.comparison import SAME_PIXELS, ImageData, compare_images
from sitecrawler.images.decoding import inspect_image
from sitecrawler.images.matcher import MAX_CANDIDATES, FingerprintIndex
from tests.support import drawing
from tests.support.drawing import FATES, LOOK_ALIKES, animation, encode, on_white, scaled, scene
from tests.support.user import require


def compared(one, other, level=DuplicateLevel.SIMILAR):
    pair = ImageData(inspect_image(one), one), ImageData(inspect_image(other), other)
    found = compare_images(pair, level)
    assert (found is None) == (compare_images(pair[::-1], level) is None)
    return found and found.distance


def is_better(one, other):
    pair = ImageData(inspect_image(one), one), ImageData(inspect_image(other), other)
    verdicts = [compare_images(each, DuplicateLevel.SIMILAR).first_is_better for each in (pair, pair[::-1])]
    assert verdicts[0] != verdicts[1]
    return verdicts[0]


def cut_out(hidden_colour):
    image = Image.new("RGBA", (200, 150), (*hidden_colour, 0))
    ImageDraw.Draw(image).ellipse((20, 20, 150, 130), "teal")
    return image


@pytest.mark.parametrize("fate", FATES)
def test_a_scaled_or_compressed_copy_is_similar(fate):
    assert compared(encode(scene(1), "BMP"), FATES[fate](scene(1))) is not None


@pytest.mark.parametrize("draw", LOOK_ALIKES)
def test_look_alikes_stay_apart_whatever_becomes_of_one(draw):
    require(drawing.CHINESE_FONT.exists(), "run scripts/fetch-sites for a Chinese font")
    one, others = drawing.look_alike_files(draw, 0)
    if draw is drawing.one_coloured_digit:
        del others[drawing.THUMBNAIL]  # a stated limit
    assert [fate for fate, other in others.items() if compared(one, other) is not None] == []


@pytest.mark.parametrize("seed", range(6))
def test_animations_that_share_their_start_stay_apart(seed):
    assert compared(*drawing.animations_with_one_start(random.Random(seed))) is None


def test_an_animation_is_not_its_first_frame_or_a_part_or_a_slower_one():
    frames = [scene(seed, (80, 60)) for seed in range(3)]
    whole = animation(frames, "PNG")
    assert compared(whole, animation(frames, "WEBP", lossless=True)) == SAME_PIXELS
    for other in (encode(frames[0]), animation(frames[:2], "PNG"), animation(frames, "PNG", duration=500)):
        assert compared(whole, other) is None


def test_between_lossless_files_one_pixel_is_a_difference():
    other = scene(1)
    other.putpixel((5, 5), tuple(level ^ 1 for level in other.getpixel((5, 5))))
    assert compared(encode(scene(1)), encode(other)) is None


def test_two_jpegs_from_one_program_are_told_apart_by_a_faint_mark():
    other = scene(1)
    other.paste(other.crop((100, 100, 106, 106)).point(lambda level: level + 14), (100, 100))
    assert compared(*(encode(each, "JPEG", quality=60) for each in (scene(1), other))) is None


def test_the_same_pixels_are_found_in_any_mode():
    grey, palette = scene(1).convert("L"), scene(1).quantize(50)
    for one, other in [
        (encode(grey), encode(grey.convert("RGBA"), "WEBP", lossless=True)),
        (encode(palette, "GIF"), encode(palette.convert("RGB"), "BMP")),
        (encode(cut_out((0, 0, 0))), encode(cut_out((255, 0, 255)))),
    ]:
        assert compared(one, other, DuplicateLevel.PIXELS) == SAME_PIXELS


def test_a_photograph_that_was_turned_upright_is_a_copy():
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = encode(scene(1).transpose(Image.Transpose.ROTATE_90), "JPEG", quality=90, exif=exif)
    assert compared(turned, encode(scaled(scene(1), 0.5), "JPEG")) is not None


def test_a_copy_on_white_cannot_replace_a_picture_with_a_white_shape():
    logo = cut_out((0, 0, 0))
    larger = encode(scaled(on_white(logo), 1.5))
    assert compared(encode(logo), larger) is not None
    ImageDraw.Draw(logo).text((160, 60), "A", "white", font_size=20)
    assert compared(encode(logo), larger) is None
    assert compared(encode(logo), encode(on_white(logo))) is not None
    assert inspect_image(encode(logo)).quality > inspect_image(encode(on_white(logo))).quality


def test_a_lossy_thumbnail_is_no_copy_of_a_picture_with_small_print():
    picture = scene(1, (640, 480))
    assert compared(encode(picture), encode(scaled(picture, 0.25), "JPEG")) is not None
    ImageDraw.Draw(picture).text((20, 20), "No. 2038", "black", font_size=12)
    assert compared(encode(picture), encode(scaled(picture, 0.25), "JPEG")) is None


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "GIF"])
@pytest.mark.parametrize("factor", [1, 0.5])
def test_cream_is_not_white(kind, factor):
    white, cream = (Image.new("RGB", (300, 200), colour) for colour in ("white", (255, 252, 240)))
    assert compared(encode(white), encode(scaled(cream, factor), kind)) is None


def test_a_palette_excuses_a_difference_only_if_it_had_to_drop_colours():
    few = scene(1).quantize(40)
    other = few.convert("RGB")
    other.putpixel((5, 5), tuple(level ^ 1 for level in other.getpixel((5, 5))))
    assert compared(encode(few), encode(other)) is None


def test_an_original_is_not_replaced_by_what_was_made_from_it():
    photograph, chart = encode(scene(1), "JPEG"), drawing.other_data(random.Random(1))[0]
    assert is_better(photograph, encode(Image.open(io.BytesIO(photograph))))
    assert compared(encode(chart), encode(scaled(chart, 2, Image.Resampling.BICUBIC), "JPEG", quality=85)) is None
    assert is_better(encode(chart, "JPEG", quality=95), encode(scaled(chart, 0.5)))


@pytest.mark.parametrize("size", [(320, 200), (40, 30)], ids=["squashed", "tiny"])
def test_some_scaling_leaves_no_copy(size):
    assert compared(encode(scene(1)), encode(scene(1).resize(size))) is None


def test_the_best_copy_has_the_most_pixels_and_then_the_least_loss():
    small = scaled(scene(1), 0.5)
    files = [encode(scene(1), "JPEG"), encode(small), encode(small, "BMP"), encode(small, "JPEG", quality=90)]
    merits = [inspect_image(file).quality for file in [*files, encode(small, "JPEG", quality=40)]]
    assert merits == sorted(merits, reverse=True)


def test_a_lookup_gives_the_near_hashes_and_among_many_those_with_our_checksum():
    lookup, ours = FingerprintIndex(), bytes(8) + b"ours"
    ten_bits, eleven_bits = (bits.to_bytes(8) + b"else" for bits in (0x3FF, 0x7FF))
    lookup.add([(1, ours), (2, ten_bits), *((id_, eleven_bits) for id_ in range(3, 70_000)), (70_000, ten_bits)])
    assert sorted(lookup.find_nearest(ours)) == [1, 2, 70_000]
    lookup.add((id_, bytes(8) + b"else") for id_ in range(70_001, 71_000))
    assert (lookup.find_nearest(ours)[0], len(lookup.find_nearest(ours)), lookup.last_id) == (1, MAX_CANDIDATES, 70_999)
