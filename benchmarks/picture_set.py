"""Makes a labelled set out of real pictures: each as it is, and in seven copies.

python -m benchmarks.picture_set SOURCE... FOLDER [--count N]
"""

import argparse
import io
import json
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from PIL import Image, ImageOps

from tests.support.drawing import CONVERSIONS, encode, on_white

COPIES = {
    "lossless": lambda image: encode(image, "WEBP", lossless=True, method=0),
    "jpeg40": CONVERSIONS["JPEG 40"],
    "jpeg75": CONVERSIONS["JPEG 75"],
    "webp": CONVERSIONS["WebP 80"],
    "half": CONVERSIONS["halved"],
    "larger": CONVERSIONS["enlarged"],
}


def originals(sources: list[Path]) -> Iterator[tuple[bytes, Image.Image]]:
    paths = sorted(path for source in sources for path in source.rglob("*") if path.suffix in (".jpg", ".png"))
    random.Random(0).shuffle(paths)
    seen = set()
    for path in paths:
        content = path.read_bytes()
        file = Image.open(io.BytesIO(content))
        image = on_white(ImageOps.exif_transpose(file))
        is_usable = min(image.size) >= 100 and max(image.size) <= 1200 and not file.mode.startswith("I")
        if is_usable and (pixels := hash(image.tobytes())) not in seen:
            seen.add(pixels)
            yield content, image


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=120)
    options = parser.parse_args()
    options.folder.mkdir()
    labels = {}
    for group, (content, image) in enumerate(islice(originals(options.sources), options.count)):
        files = {"original": content, "identical": content} | {edit: make(image) for edit, make in COPIES.items()}
        for edit, file in files.items():
            (options.folder / f"{group}-{edit}").write_bytes(file)
            labels[f"{group}-{edit}"] = {"group": group, "edit": edit}
    (options.folder / "labels.json").write_text(json.dumps(labels))
