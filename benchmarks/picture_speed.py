"""Measures the CPU of reading, looking up and deduping pictures, each against a peer, and how deduping scales.

python -m benchmarks.picture_speed FOLDER, for a folder made by benchmarks.picture_set
"""

import io
import json
import resource
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import imagehash
import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scrapy.pipelines.images import ImagesPipeline
from scrapy.utils.test import get_crawler

from benchmarks.measure import BIN
from sitecrawler.images.decoding import inspect_image
from sitecrawler.images.matcher import ImageHashIndex

ROUNDS = 7
KEPT = 1_000_000
LOOK_ALIKES = 100, 1000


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
    lookup = ImageHashIndex()
    lookup.add((id_, head.tobytes()) for id_, head in enumerate(heads, 1))
    print(f"{KEPT:,} pictures hold {tracemalloc.get_traced_memory()[0] / 1e6:.1f} MB")
    tracemalloc.stop()

    def scan(head: bytes) -> object:
        return np.flatnonzero(np.bitwise_count(hashes ^ np.frombuffer(head[:8], np.uint64)) <= 10)

    return race("Look-up", lookup.find_nearest, scan, [head.tobytes() for head in heads[::5000]]) <= 2


def cpu_of_dedupe(folder: Path) -> float:
    """Return the CPU seconds of `images dedupe`, with its start and its decoding processes."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([BIN / "sitecrawler", "images", "dedupe", folder], check=True, capture_output=True)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def deduping(folder: Path) -> bool:
    names = json.loads((folder / "labels.json").read_text())
    imagehash.phash(Image.new("L", (8, 8)))  # Its first call imports SciPy.
    began = time.process_time()
    for name in names:
        imagehash.phash(Image.open(folder / name))
    theirs, ours = time.process_time() - began, cpu_of_dedupe(folder)
    print(f"Deduping {len(names):,} files: {ours:.1f} s against {theirs:.1f} for pHash; {ours / theirs:.2f}x")
    return ours <= 5 * theirs


def scaling() -> bool:
    """Dedupe tickets that differ only in their number, so that each is compared with as many others as is allowed."""
    seconds = []
    for count in LOOK_ALIKES:
        with TemporaryDirectory() as folder:
            for number in range(count):
                ticket = Image.new("RGB", (240, 120), "ivory")
                ImageDraw.Draw(ticket).text((20, 20), f"Spring concert\nNo. {number:05}", "navy", font_size=20)
                ticket.save(Path(folder, f"{number}.jpg"))
            seconds.append(cpu_of_dedupe(Path(folder)))
    few, many = seconds
    print(
        f"Deduping {LOOK_ALIKES[0]} and {LOOK_ALIKES[1]:,} look-alikes: {few:.1f} and {many:.1f} s; {many / few:.1f}x"
    )
    return many <= 11 * few


if __name__ == "__main__":
    pictures = Path(sys.argv[1])
    sys.exit(not all([reading(pictures), looking_up(), deduping(pictures), scaling()]))
