"""Measures the CPU and memory of a job and of its export, at a tenth of its size and at full size.

python -m benchmarks.scale pages|rows|pictures [--size N] [--keep FOLDER]

For pages it also times searches, `status` and the console's screens on both stores.
"""

import argparse
import json
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from benchmarks import large_site
from benchmarks.large_site import WORDS_A_PAGE, get_word
from benchmarks.measure import Cost, measure


class Job(NamedTuple):
    size: int
    command: str
    start: str
    exported: str
    max_megabytes: int


JOBS = {
    "pages": Job(1_000_000, "crawl", "/page/0", "pages", max_megabytes=300),
    "rows": Job(100_000, "collect", "/list/0", "pages", max_megabytes=400),
    "pictures": Job(50_000, "crawl", "/album/0", "images", max_megabytes=400),
}
MAX_CPU_RATIO = 11
# A read of the full store may take this many times the CPU of `scrapy version`, which does nothing but start.
MAX_READ_RATIO = 2
LIST = "{name: notices, start: '%s', pages: {next: a.next}, items: li, detail: {content: article}}"
# These are on about 0.1%, 3% and 1% of the pages.
QUERIES = (get_word(30_000), get_word(1000), f"{get_word(300)} {get_word(400)}")
# Every page has these. To count the matches is then most of a search, so they are shown but held to no limit.
WORST_QUERIES = ("notice", f"{get_word(0)} {get_word(1)}")
SCREENS = ("/", "/new", "/sources", "/sources/1", "/status", "/alerts", "/feed.xml")
ROUNDS = 3


def count_whole_records(job: str, export: BinaryIO) -> int:
    with export:
        return sum(job == "pictures" or json.loads(line)["text"].count("w") == WORDS_A_PAGE for line in export)


def measure_export(job: str, folder: Path) -> tuple[Cost, int]:
    """Return the cost of the export, and how many of its records are whole. It is read from a pipe, to spare a disk."""
    read_end, write_end = os.pipe()
    with ThreadPoolExecutor() as pool, os.fdopen(write_end, "wb") as output:
        whole = pool.submit(count_whole_records, job, os.fdopen(read_end, "rb"))
        cost = measure("sitecrawler", "export", JOBS[job].exported, folder=str(folder), output=output)
    return cost, whole.result()


def count_indexed(folder: Path) -> int:
    from sitecrawler.config.folder import DataFolder
    from sitecrawler.search.embedded.index import EmbeddedIndex
    from sitecrawler.search.query import Term

    return EmbeddedIndex(DataFolder(folder / "data").index).count_pages([Term("notice")])[1][0]


def time_screens(folder: Path) -> dict[str, float]:
    """Return the CPU seconds of each screen of the console, and of its search for each query."""
    from benchmarks import console
    from sitecrawler.config.folder import DataFolder
    from sitecrawler.store.database import Database

    data = folder / "data"
    with Database(DataFolder(data)) as database, console.log_in(database, {"SITECRAWLER_DATA": str(data)}) as client:
        paths = (*(f"/?q={query}" for query in (*QUERIES, *WORST_QUERIES)), *SCREENS)
        requests = {path: partial(client.get, path) for path in paths}
        requests["an alert's preview"] = console.prepare_preview(client, QUERIES[1])
        return {name: console.measure(request, ROUNDS) / 1000 for name, request in requests.items()}


def time_command(folder: Path, *command: str) -> float:
    """Return the least CPU seconds that a command takes in a few runs."""
    with Path(os.devnull).open("wb") as output:
        return min(measure(*command, folder=str(folder), output=output).cpu_seconds for _ in range(ROUNDS))


def call_in_child(function: Callable[[Path], Any], folder: Path) -> Any:
    """Call a function that makes large imports, since a command's peak memory is never less than ours at its start."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, folder).result()


def time_reads(folder: Path) -> dict[str, float]:
    """Print and return the CPU seconds of searches, `status` and the console's screens."""
    times = {}
    for command in (*(f"search {query}" for query in (*QUERIES, *WORST_QUERIES)), "status"):
        times[command] = time_command(folder, "sitecrawler", *command.split())
        print(f"  {command:24} {times[command]:6.2f} s")
    for name, seconds in call_in_child(time_screens, folder).items():
        times[name] = seconds
        print(f"  {name:24} {seconds:6.2f} s")
    return times


def run(job: str, size: int, folder: Path) -> dict[str, Cost]:
    """Run the job and its export in `folder`, print and return their costs, and exit unless every record is whole."""
    _, command, start, _, _ = JOBS[job]
    source = large_site.serve(size) + start
    folder.mkdir(parents=True)
    if command == "collect":
        (folder / "list.yaml").write_text(LIST % source)
        source = "list.yaml"
    print(f"{size:,} {job}")
    work = measure("sitecrawler", command, source, folder=str(folder), interval=0.25)
    print(f"  {command:8} {work.cpu_seconds:.1f} s of CPU, {work.wall_seconds:.1f} s in all, {work.megabytes:.0f} MB")
    export, whole = measure_export(job, folder)
    print(f"  {'export':8} {export.cpu_seconds:.1f} s of CPU, {export.megabytes:.0f} MB")
    is_pictures = job == "pictures"
    found = len(list(folder.glob("data/images/*/*.jpg"))) if is_pictures else call_in_child(count_indexed, folder)
    print(f"  {whole:,} are exported whole, and {found:,} {'have a file' if is_pictures else 'are indexed'}")
    if whole != size or found != size:
        sys.exit(f"There should be {size:,}.")
    return {command: work, "export": export}


def judge_cost(name: str, small: Cost, large: Cost, max_megabytes: int) -> bool:
    ratio = large.cpu_seconds / small.cpu_seconds
    print(f"{name:8} CPU {small.cpu_seconds:.1f} to {large.cpu_seconds:.1f} s: {ratio:.2f}x (target {MAX_CPU_RATIO})")
    print(f"{'':8} {small.megabytes:.0f} to {large.megabytes:.0f} MB (target {max_megabytes})")
    return ratio <= MAX_CPU_RATIO and large.megabytes < max_megabytes


def judge_reads(small: dict[str, float], large: dict[str, float], yardstick: float) -> bool:
    print(f"Reads, against `scrapy version`, which takes {yardstick:.2f} s (target {MAX_READ_RATIO})")
    held = [name for name in large if not name.endswith(WORST_QUERIES)]
    for name, seconds in large.items():
        note = "" if name in held else ", with no target"
        print(f"  {name:24} {small[name]:5.2f} to {seconds:5.2f} s: {seconds / yardstick:.2f}x{note}")
    return all(large[name] <= MAX_READ_RATIO * yardstick for name in held)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--size", type=int)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave both stores in this new folder")
    parser.add_argument("--reads-only", action="store_true", help="only time the reads, on the stores of --keep")
    options = parser.parse_args()
    if options.keep and options.keep.exists() != options.reads_only:
        parser.error(f"{options.keep} {'does not exist' if options.reads_only else 'exists already'}")
    if options.reads_only and not (options.keep and options.job == "pages"):
        parser.error("--reads-only needs the job pages, and --keep")
    sys.stdout.reconfigure(line_buffering=True)
    job, costs, reads = JOBS[options.job], [], []
    with TemporaryDirectory() as scratch:
        for size in ((options.size or job.size) // 10, options.size or job.size):
            folder = (options.keep or Path(scratch)).absolute() / str(size)
            costs.append({} if options.reads_only else run(options.job, size, folder))
            if options.job == "pages":
                reads.append(time_reads(folder))
        small, large = costs
        outcomes = [judge_cost(name, small[name], large[name], job.max_megabytes) for name in large]
        if reads:
            outcomes.append(judge_reads(*reads, time_command(Path(scratch), "scrapy", "version")))
    sys.exit(0 if all(outcomes) else "A target is missed.")


if __name__ == "__main__":
    main()
