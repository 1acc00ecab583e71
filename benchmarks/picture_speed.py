"""Measures the CPU of reading a picture against Scrapy's ImagesPipeline, and of a look-up against a bare numpy scan.

python -m benchmarks.picture_speed FOLDER, for a folder made by benchmarks.picture_set
"""

import io
import json
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageOps
from scrapy.pipelines.images import ImagesPipeline
from scrapy.utils.test import get_crawler

from sitecrawler.images.decoding import inspect_image
from sitecrawler.images.matcher import FingerprintIndex

ROUNDS = 7
KEPT = 1_000_000


def cpu_of(work: Callable[[bytes], object], inputs: list[bytes]) -> float:
    """Return the CPU time for each item, in milliseconds."""
    began = time.process_time()
    for each in inputs:
        work(each)
    return (time.process_time() - began) * 1000 / len(inputs)


def race(name: str, ours: Callable[[bytes], object], peer: Callable[[bytes], object], inputs: list[bytes]) -> float:
    pairs = [(cpu_of(ours, inputs), cpu_of(peer, inputs)) for _ in range(ROUNDS)]
    ratios = [mine / theirs for mine, theirs in pairs]
    mine, theirs = map(median, zip(*pairs, strict=True))
    print(f"{name}: {mine:.2f} ms against {theirs:.2f}; {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")
    return median(ratios)


def reading(folder: Path) -> bool:
    with TemporaryDirectory() as store:
        pipeline = ImagesPipeline(store, crawler=get_crawler(settings_dict={"TWISTED_REACTOR_ENABLED": False}))

    def convert(content: bytes) -> object:
        """Do what `ImagesPipeline.get_images` does for one file."""
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        return pipeline.convert_image(image, response_body=io.BytesIO(content))

    labels = json.loads((folder / "labels.json").read_text())
    ratios = []
    for edit in ("original", "jpeg75", "webp"):
        files = [(folder / name).read_bytes() for name, label in labels.items() if label["edit"] == edit]
        ratios.append(race(f"Reading, {edit}", inspect_image, convert, files))
    return max(ratios) <= 1


def looking_up() -> bool:
    heads = np.random.default_rng(0).integers(0, 256, (KEPT, 12), np.uint8)
    hashes = np.ascontiguousarray(heads[:, :8]).view(np.uint64).ravel()
    tracemalloc.start()
    lookup = FingerprintIndex()
    lookup.add((id_, head.tobytes()) for id_, head in enumerate(heads, 1))
    print(f"{KEPT:,} pictures hold {tracemalloc.get_traced_memory()[0] / 1e6:.1f} MB")
    tracemalloc.stop()

    def scan(head: bytes) -> object:
        return np.flatnonzero(np.bitwise_count(hashes ^ np.frombuffer(head[:8], np.uint64)) <= 10)

    return race("Look-up", lookup.find_nearest, scan, [head.tobytes() for head in heads[::5000]]) <= 2


if __name__ == "__main__":
    sys.exit(not all([reading(Path(sys.argv[1])), looking_up()]))
