"""Counts the copies that are found and the different pictures that are merged, beside three usual methods.

python -m benchmarks.duplicates FOLDER, for a folder made by benchmarks.picture_set
"""

import argparse
import hashlib
import io
import json
import random
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import BIN
from benchmarks.picture_set import COPIES
from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.formatting import format_table
from sitecrawler.images.comparison import SAME_PIXELS, ImageData, compare_images
from sitecrawler.images.decoding import inspect_image
from tests.support.drawing import LOOK_ALIKES, THUMBNAIL, animations_with_one_start, look_alike_files

EDITS = ["identical", *COPIES]
# The limits were set on seeds under 2,000.
FIRST_SEED = 2000
# docs/reference/pictures.md states these as a limit. Grouping them does not decide the exit status, but deleting one
# would.
PAST_THE_LIMIT = ("one_character", "one_coloured_digit", THUMBNAIL)
DELETED = "a file deleted"
Method = Callable[[bytes, bytes], bool]
_COSINES = np.cos(np.arange(8)[:, None] * (2 * np.arange(32) + 1) * np.pi / 64)


@lru_cache(maxsize=200)
def _pixels(content: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


@lru_cache(maxsize=200)
def _phash(content: bytes) -> np.ndarray:
    small = Image.fromarray(_pixels(content)).convert("L").resize((32, 32), Image.Resampling.LANCZOS)
    frequencies = _COSINES @ np.asarray(small) @ _COSINES.T
    return frequencies > np.median(frequencies)


def by_equal_pixels(one: bytes, other: bytes) -> bool:
    ours, theirs = _pixels(one), _pixels(other)
    return ours.shape == theirs.shape and (ours == theirs).all(axis=2).mean() >= 0.9


def by_our_last_step(one: bytes, other: bytes) -> dict[str, int]:
    """Return whether the two are grouped, and whether a crawl would delete one's file."""
    outcome = compare_images(
        (ImageData(inspect_image(one), one), ImageData(inspect_image(other), other)), DuplicateLevel.SIMILAR
    )
    return {
        "sitecrawler": int(outcome is not None),
        DELETED: int(outcome is not None and outcome.distance == SAME_PIXELS),
    }


PEERS: dict[str, Method] = {
    "SHA-256": lambda one, other: hashlib.sha256(one).digest() == hashlib.sha256(other).digest(),
    "equal pixels ≥ 0.9": by_equal_pixels,
    "pHash ≤ 10": lambda one, other: (_phash(one) != _phash(other)).sum() <= 10,
}


def real_pictures(folder: Path) -> tuple[dict[str, Counter[str]], int]:
    """Return each method's copies found (by kind of edit) and pairs merged, and the number of pictures."""
    labels = json.loads((folder / "labels.json").read_text())
    paths = {(label["group"], label["edit"]): folder / name for name, label in labels.items()}
    groups = sorted({group for group, _ in paths})
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    originals = {group: paths[group, "original"].read_bytes() for group in groups}
    for name, method in PEERS.items():
        counts[name].update(e for g in groups for e in EDITS if method(originals[g], paths[g, e].read_bytes()))
        counts[name]["merged"] = sum(method(*pair) for pair in combinations(originals.values(), 2))

    merged = set()
    for line in subprocess.check_output([BIN / "sitecrawler", "images", "dedupe", folder, "--json"]).splitlines():
        found = json.loads(line)
        members = [labels[Path(path).name] for path in (found["keep"], *found["duplicates"])]
        merged.update(combinations(sorted({member["group"] for member in members}), 2))
        with_original = {member["group"] for member in members if member["edit"] == "original"}
        counts["sitecrawler"].update(member["edit"] for member in members if member["group"] in with_original)
    counts["sitecrawler"]["merged"] = len(merged)
    return counts, len(groups)


def drawn_pairs(seeds: range) -> Iterator[tuple[str, bytes, bytes]]:
    for seed in seeds:
        for draw in LOOK_ALIKES:
            one, others = look_alike_files(draw, seed)
            yield from ((fate if fate == THUMBNAIL else draw.__name__, one, others[fate]) for fate in others)
        yield "animations", *animations_with_one_start(random.Random(seed))


def merges(pairs: Iterator[tuple[str, bytes, bytes]]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, one, other in pairs:
        counts[kind].update({"Pairs": 1} | {name: int(method(one, other)) for name, method in PEERS.items()})
        counts[kind].update(by_our_last_step(one, other))
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=30)
    options = parser.parse_args()

    counts, pictures = real_pictures(options.folder)
    overall = {name: sum(each[edit] for edit in EDITS) / len(EDITS) / pictures for name, each in counts.items()}
    rows = [
        [name, *(str(each[e]) for e in (*EDITS, "merged")), f"{overall[name]:.1%}"] for name, each in counts.items()
    ]
    print(format_table([[f"Of {pictures} pictures", *EDITS, "pairs merged", "all copies"], *rows]), end="\n\n")

    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    drawn, columns = merges(drawn_pairs(seeds)), ["Pairs", *PEERS, "sitecrawler", DELETED]
    rows = [[kind, *(str(n[c]) for c in columns)] for kind, n in drawn.items()]
    print(format_table([["Look-alikes merged", *columns], *rows]))

    ours = counts["sitecrawler"]
    is_whole = ours["identical"] == ours["lossless"] == pictures and overall["sitecrawler"] >= 0.97
    sys.exit(
        not is_whole
        or ours["merged"] > 0
        or any(counted[DELETED] for counted in drawn.values())
        or any(drawn[kind]["sitecrawler"] for kind in drawn if kind not in PAST_THE_LIMIT)
    )
