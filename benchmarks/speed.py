"""CPU and memory of a whole crawl, stored and indexed, against a stock Scrapy spider in the same run.

scripts/fetch-sites && python -m benchmarks.speed [--rounds N] [--peer SPIDER.py]
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import BIN, Cost, measure
from tests.support.site import Site, files_in

HERE = Path(__file__).parent
TARGETS = {"postgresql": 1.5, "python": 4}
MOST_MEGABYTES = 250


def one_round(start: str, peer: Path) -> tuple[Cost, Cost]:
    with TemporaryDirectory() as folder:
        stock_options = ("-a", f"start={start}", "-o", "stock.jsonl", "-L", "ERROR")
        theirs = measure("scrapy", "runspider", str(peer), *stock_options, folder=folder)
        ours = measure("sitecrawler", "crawl", start, "--nolog", folder=folder)
        export = [BIN / "sitecrawler", "export", "pages", "-s", f"SITECRAWLER_DATA={folder}/data"]
        stored = subprocess.check_output(export).count(b"\n")
        # The peer fetches its start page twice.
        if stored < Path(folder, "stock.jsonl").read_bytes().count(b"\n") - 1:
            sys.exit(f"Only {stored} pages were stored, which is fewer than the peer's.")
    return ours, theirs


def compare(name: str, peer: Path, rounds: int) -> bool:
    site = Site()
    site.otherwise = files_in(HERE.parent / "build/sites" / name)
    pairs = [one_round(site.url("/index.html"), peer) for _ in range(rounds)]
    site.close()

    ratios = [theirs.cpu_seconds / ours.cpu_seconds for ours, theirs in pairs]
    print(f"{name}: {median(ratios):.2f}x less CPU ({min(ratios):.2f} to {max(ratios):.2f}; target {TARGETS[name]})")
    for label, costs in zip(("sitecrawler", "stock"), zip(*pairs, strict=True), strict=True):
        cpu, wall = median(cost.cpu_seconds for cost in costs), median(cost.wall_seconds for cost in costs)
        print(f"  {label:12} CPU {cpu:5.1f} s  wall {wall:5.1f} s  {max(cost.megabytes for cost in costs):4.0f} MB")
    return median(ratios) >= TARGETS[name] and all(ours.megabytes < MOST_MEGABYTES for ours, _ in pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer", type=Path, default=HERE / "stock_spider.py")
    options = parser.parse_args()
    verdicts = [compare(name, options.peer.resolve(), options.rounds) for name in TARGETS]
    sys.exit(not all(verdicts))
