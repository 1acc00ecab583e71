"""Measures the CPU and memory of a job and of its export, at a tenth of its size and at full size.

python -m benchmarks.scale pages|rows|pictures [--size N]
"""

import argparse
import io
import json
import sys
from collections import deque
from datetime import date, timedelta
from functools import partial
from itertools import accumulate
from pathlib import Path
from random import Random
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks.measure import BIN, Cost, measure
from tests.support.site import Reply, Seen, Site, linking, served, showing

MOST_CPU, MOST_MEMORY, MOST_MEGABYTES = 11, 1.5, 400
# The full size, the command, where it starts, and what is exported.
JOBS = {
    "pages": (100_000, "crawl", "/page/0", "pages"),
    "rows": (100_000, "collect", "/list/0", "pages"),
    "pictures": (50_000, "crawl", "/album/0", "images"),
}
SITECRAWLER = str(BIN / "sitecrawler")
WORDS = 50_000
ZIPF = list(accumulate(1 / rank for rank in range(1, WORDS + 1)))
ROWS_A_PAGE, PICTURES_A_PAGE = 20, 25
LIST = "{name: notices, start: '%s', pages: {next: a.next}, items: li, detail: {content: article}}"


def article(number: int) -> str:
    """Return 400 random words, with frequencies as uneven as those of a language."""
    words = [f"w{word:x}" for word in Random(number).choices(range(WORDS), cum_weights=ZIPF, k=400)]
    paragraphs = "".join(f"<p>{' '.join(words[at : at + 50])}.</p>" for at in range(0, len(words), 50))
    return f"<title>Notice {number}</title><article><h1>Notice {number}</h1>{paragraphs}</article>"


def links(number: int, count: int) -> str:
    """Return a page that links to a menu, to its ten child pages and to twenty random pages."""
    targets = [*range(20), *range(10 * number + 1, 10 * number + 11), *Random(-number).choices(range(count), k=20)]
    return f"<nav>{linking(*(f'/page/{each}' for each in targets if each < count))}</nav>"


def listing(number: int, size: int) -> str:
    rows = range(number * ROWS_A_PAGE, min((number + 1) * ROWS_A_PAGE, size))
    day = date(2025, 1, 1) - timedelta(days=number)
    items = "".join(f'<li><a href="/row/{row}">Notice {row}</a> <span>{day}</span></li>' for row in rows)
    pager = f'<a class="next" href="/list/{number + 1}">Next</a>' if rows.stop < size else ""
    return f"<ul>{items}</ul>{pager}"


def picture(number: int) -> bytes:
    blots, file = Image.frombytes("RGB", (6, 6), Random(number).randbytes(108)), io.BytesIO()
    blots.resize((128, 96), Image.Resampling.BICUBIC).save(file, "JPEG")
    return file.getvalue()


def album(number: int, size: int) -> str:
    shown = range(number * PICTURES_A_PAGE, min((number + 1) * PICTURES_A_PAGE, size))
    below = (each for each in range(10 * number + 1, 10 * number + 11) if each * PICTURES_A_PAGE < size)
    return showing(*(f"/picture/{each}" for each in shown)) + linking(*(f"/album/{each}" for each in below))


def answer(size: int, request: Seen) -> Reply | str:
    match request.path.split("/")[1:]:
        case "page", number:
            return article(int(number)) + links(int(number), size)
        case "list", number:
            return listing(int(number), size)
        case "row", number:
            return article(int(number))
        case "album", number:
            return album(int(number), size)
        case "picture", number:
            return served(picture(int(number)))
    return Reply(status=404)


def count_whole(job: str, folder: str) -> set[int]:
    """Return how many records were exported, and how many are indexed or have a file of their own."""
    with Path(folder, "export.jsonl").open() as export:
        exported = sum(job == "pictures" or len(json.loads(line)["text"].split()) >= 400 for line in export)
    if job == "pictures":
        return {exported, sum(1 for _ in Path(folder, "data/images").rglob("*.jpg"))}
    search = [SITECRAWLER, "search", "--json", "--limit", str(exported + 1), "notice"]
    with Popen(search, cwd=folder, stdout=PIPE) as hits:
        return {exported, sum(1 for _ in hits.stdout)}


def run(job: str, size: int) -> tuple[Cost, Cost]:
    site = Site()
    # A child's peak memory is never less than ours at its start, so no requests are kept.
    site.otherwise, site.log = partial(answer, size), deque(maxlen=0)
    _, command, start, exported = JOBS[job]
    with TemporaryDirectory() as folder:
        Path(folder, "list.yaml").write_text(LIST % site.url(start))
        source = "list.yaml" if command == "collect" else site.url(start)
        work = measure("sitecrawler", command, source, "--nolog", folder=folder)
        export = measure("/bin/sh", "-c", f'exec "$0" export {exported} > export.jsonl', SITECRAWLER, folder=folder)
        if (counts := count_whole(job, folder)) != {size}:
            sys.exit(f"Of {size:,} {job}, only {min(counts):,} are whole.")
    site.close()
    return work, export


def judge(name: str, small: Cost, large: Cost) -> bool:
    cpu, memory = large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes
    print(f"{name:8} CPU {small.cpu_seconds:5.1f} to {large.cpu_seconds:5.1f} s: {cpu:.1f}x (target {MOST_CPU})")
    print(f"{'':8} {small.megabytes:.0f} to {large.megabytes:.0f} MB: {memory:.2f}x (target {MOST_MEMORY})")
    return cpu <= MOST_CPU and memory <= MOST_MEMORY and large.megabytes < MOST_MEGABYTES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--size", type=int)
    options = parser.parse_args()
    full = options.size or JOBS[options.job][0]
    outcomes = list(map(judge, (options.job, "export"), run(options.job, full // 10), run(options.job, full)))
    sys.exit(not all(outcomes))
