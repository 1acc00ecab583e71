"""Draws test images, and pairs of different images that look alike."""

import io
import math
import random
import struct
import zlib

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from tests.support.user import CHECKOUT

CHINESE_FONT = CHECKOUT / "build/sites/fonts/wqy-microhei.ttc"
WORDS = "tender notice annual report budget meeting results opening closed spring autumn campus river bridge".split()
# Each pair differs by a stroke or two.
TWINS = "己已 未末 土士 日曰 人入 天夫 大太 王玉 千干 午牛 一二 二三 万方 元无".split()
DIGITS = "38 68 08 56 17 09 89 35 06 27".split()


def encode(image, kind="PNG", **options):
    buffer = io.BytesIO()
    (on_white(image) if kind == "JPEG" and image.mode == "RGBA" else image).save(buffer, kind, **options)
    return buffer.getvalue()


def on_white(image):
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def scaled(image, factor, method=Image.Resampling.LANCZOS):
    return image.resize((round(image.width * factor), round(image.height * factor)), method)


def scene(seed, size=(320, 240)):
    """Draw soft shapes with a little grain, which compress as a photograph does."""
    rng = random.Random(seed)
    image = Image.frombytes("RGB", (4, 3), rng.randbytes(36)).resize(size, Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(image)
    for _ in range(12):
        x, y, radius = rng.randrange(size[0]), rng.randrange(size[1]), rng.randint(4, max(min(size) // 4, 4))
        draw.ellipse((x - radius, y - radius, x + radius, y + radius), fill=tuple(rng.randbytes(3)))
    grain = Image.frombytes("L", size, rng.randbytes(size[0] * size[1])).convert("RGB")
    return Image.blend(image.filter(ImageFilter.GaussianBlur(1)), grain, 0.04)


def animation(frames, kind="GIF", **options):
    return encode(frames[0], kind, save_all=True, append_images=frames[1:], **{"duration": 100} | options)


def _banners(rng, lines, font_file=None):
    """Draw a banner for each of `lines`, all with the same heading and background."""
    size, points = (rng.randint(400, 900), rng.randint(120, 400)), rng.choice([12, 14, 16, 20, 28, 40])
    is_dark = rng.random() < 0.5
    background = Image.new("RGB", size, tuple(rng.randint(*(0, 110) if is_dark else (200, 255)) for _ in range(3)))
    if rng.random() < 0.4:
        background = Image.blend(background, scene(rng.random(), size), 0.3)
    ink = tuple(rng.randint(*(200, 255) if is_dark else (0, 110)) for _ in range(3))
    font = ImageFont.truetype(font_file, points) if font_file else ImageFont.load_default(points)
    ImageDraw.Draw(background).text((20, 8), " ".join(rng.sample(WORDS, 3)), ink, font_size=32)
    place = rng.randint(5, 60), rng.randint(55, size[1] - points - 10)
    banners = [background.copy() for _ in lines]
    for banner, line in zip(banners, lines, strict=True):
        ImageDraw.Draw(banner).text(place, line, ink, font)
    return banners


def other_line(rng):
    words = rng.sample(WORDS, 6)
    return _banners(rng, [" ".join(words[:3]), " ".join(words[3:])])


def other_chinese_line(rng):
    lines = rng.sample(
        ["关于校园招标的通知", "关于校园中标的通知", "关于校园招标的公告", "二季度采购结果公示", "三季度采购结果公示"],
        2,
    )
    return _banners(rng, lines, CHINESE_FONT)


def one_character(rng):
    return _banners(rng, [f"通知{character}公告" for character in rng.choice(TWINS)], CHINESE_FONT)


def one_digit(rng):
    number = rng.randrange(100)
    return _banners(rng, [f"No. 2{number}{digit}4" for digit in rng.choice(DIGITS)])


def one_coloured_digit(rng):
    """Draw two dates that differ in a digit, in ink about as bright as the background. Lossy formats blur that."""
    luma, angle, size = rng.randint(70, 180), rng.uniform(0, 2 * math.pi), (600, 300)
    background, ink = (
        Image.new("YCbCr", size, (level, *(round(128 + reach * side(angle)) for side in (math.cos, math.sin))))
        for level, reach in ((luma, 40), (luma + rng.randint(-60, 60), -rng.randint(10, 60)))
    )
    background = Image.blend(background.convert("RGB"), scene(rng.random(), size), rng.choice([0, 0.3]))
    background.paste(scene(rng.random(), (600, 60)))
    pair, points = [background.copy(), background.copy()], rng.choice([12, 14, 18, 20, 28])
    for image, digit in zip(pair, rng.choice(DIGITS), strict=True):
        ImageDraw.Draw(image).text(
            (60, 200), f"2023-05-1{digit}", ink.convert("RGB").getpixel((0, 0)), font_size=points
        )
    return pair


def poster(digit):
    """Return a JPEG with one blue digit on red, which hardly shows in the luma channel."""
    image = Image.new("RGB", (600, 400), (200, 30, 30))
    ImageDraw.Draw(image).text((60, 40), "Spring concert", "white", font_size=48)
    ImageDraw.Draw(image).text((60, 250), f"Hall {digit}", (30, 70, 255), font_size=12)
    return encode(image, "JPEG", quality=60)


def other_colour(rng):
    """Draw two banners that differ in the colour, but not the brightness, of one patch."""
    (banner,) = _banners(rng, ["status"])
    side, x, y = rng.choice([10, 16, 40, 100]), rng.randint(200, 290), rng.randint(0, 20)
    luma, blue, red = rng.randint(90, 170), rng.randint(100, 130), rng.randint(100, 130)
    shift = rng.choice([(25, 0), (0, 25), (40, -25), (-25, 40)])
    pair = [banner.copy(), banner.copy()]
    for image, chroma in zip(pair, [(blue, red), (blue + shift[0], red + shift[1])], strict=True):
        image.paste(Image.new("YCbCr", (side, side), (luma, *chroma)).convert("RGB"), (x, y))
    return pair


def other_data(rng):
    """Draw two bar or line charts that differ in one value."""
    values, is_bars = [rng.randint(30, 220) for _ in range(rng.randint(5, 14))], rng.random() < 0.5
    changed, colour = list(values), tuple(rng.randint(0, 190) for _ in range(3))
    changed[rng.randrange(len(values))] += rng.choice([-20, -8, -4, 4, 8, 20])
    pair = []
    for data in (values, changed):
        pair.append(Image.new("RGB", (520, 300), "white"))
        draw, points = ImageDraw.Draw(pair[-1]), [(50 + 32 * at, 270 - value) for at, value in enumerate(data)]
        for level in range(0, 250, 50):
            draw.line((35, 270 - level, 510, 270 - level), "#ddd")
            draw.text((8, 264 - level), str(level), "black")
        for x, y in points if is_bars else ():
            draw.rectangle((x - 10, y, x + 10, 270), colour)
        draw.line([] if is_bars else points, colour, 2)
    return pair


def white_logos(rng):
    """Draw two white logos on transparency. The second has another word or none, and may be flattened on white."""
    words, points = rng.sample(WORDS, 2), rng.choice([20, 36, 56])
    pair = [Image.new("RGBA", (360, 120), (255, 255, 255, 0)) for _ in words]
    for logo, word in zip(pair, (words[0], rng.choice([words[1], ""])), strict=True):
        ImageDraw.Draw(logo).text((110, 30), word, "white", font_size=points)
    return [pair[0], on_white(pair[1]) if rng.random() < 0.3 else pair[1]]


def white_words_beside_a_mark(rng):
    pair = [Image.new("RGBA", (360, 120), (255, 255, 255, 0)) for _ in range(2)]
    for logo, word in zip(pair, rng.sample([*WORDS, ""], 2), strict=True):
        ImageDraw.Draw(logo).text((110, 30), word, "white", font_size=36)
        ImageDraw.Draw(logo).ellipse((15, 20, 95, 100), "crimson")
    return pair


LOOK_ALIKES = (
    other_line,
    other_chinese_line,
    one_character,
    one_digit,
    one_coloured_digit,
    other_colour,
    other_data,
    white_logos,
    white_words_beside_a_mark,
)

THUMBNAIL = "a quarter, JPEG 75"
# These are the conversions that an image may go through when another site copies it.
CONVERSIONS = {
    "as drawn": encode,
    "JPEG 75": lambda image: encode(image, "JPEG", quality=75),
    "JPEG 40": lambda image: encode(image, "JPEG", quality=40),
    "WebP 80": lambda image: encode(image, "WEBP", quality=80),
    "halved": lambda image: encode(scaled(image, 0.5)),
    "halved, JPEG 75": lambda image: encode(scaled(image, 0.5, Image.Resampling.BICUBIC), "JPEG", quality=75),
    "a third": lambda image: encode(scaled(image, 1 / 3, Image.Resampling.BILINEAR)),
    "enlarged": lambda image: encode(scaled(image, 1.5, Image.Resampling.BICUBIC)),
}


def look_alike_files(draw, seed):
    """Return the first image of a pair as a PNG, and the second after each conversion, by name."""
    one, other = draw(random.Random(seed))
    conversions = CONVERSIONS | {THUMBNAIL: lambda image: CONVERSIONS["JPEG 75"](scaled(image, 0.25))}
    # A JPEG has the mark alone, and is then a true copy of either logo.
    names = [name for name in conversions if draw is not white_words_beside_a_mark or "JPEG" not in name]
    return encode(one), {name: conversions[name](other) for name in names}


def animations_with_one_start(rng):
    """Return two animation files that differ only in their last frame."""
    first, ours, theirs = _banners(rng, ["coming soon", *(f"in {digit} days" for digit in rng.choice(DIGITS))])
    kind, lead = rng.choice(["GIF", "WEBP", "PNG"]), [first, first.rotate(180)][: rng.randint(1, 2)]
    return animation([*lead, ours], kind), animation([*lead, theirs], kind)


def claiming_size(width, height):
    """Return a PNG of a few bytes whose header claims these dimensions."""
    content = encode(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
