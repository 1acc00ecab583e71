"""Measures the CPU and memory of a whole crawl against other crawlers in the same run, and the start-up of `search`.

pip install -c constraints.txt -r benchmarks/peers/requirements.txt
scripts/fetch-sites && python -m benchmarks.speed [--rounds N] [--peer NAME]...
"""

import argparse
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import BIN, Cost, measure
from tests.support.site import Site, files_in

HERE = Path(__file__).parent
PEERS = {
    "stock": "stock_spider.py",
    "trafilatura": "trafilatura_spider.py",
    "crawlee": "crawlee_crawler.py",
    "floor": "bare_loop.py",
}
# The target for each peer's CPU, as a multiple of ours.
TARGETS = {
    "postgresql": {"stock": 2.5, "trafilatura": 5, "crawlee": 1.8},
    "python": {"stock": 7, "trafilatura": 15, "crawlee": 5},
}
MOST_MEGABYTES = 250
SEARCH_TARGET = 0.5


def crawl(start: str) -> tuple[Cost, int]:
    """Crawl with one program, and return its cost and the number of pages that it stored."""
    with TemporaryDirectory() as folder:
        cost = measure("sitecrawler", "crawl", start, "--nolog", folder=folder)
        export = [BIN / "sitecrawler", "export", "pages", "-s", f"SITECRAWLER_DATA={folder}/data"]
        return cost, subprocess.check_output(export).count(b"\n")


def crawl_with(peer: str, start: str, pages: int) -> Cost:
    program = str(HERE / "peers" / PEERS[peer])
    command = ("python", program, start)
    if program.endswith("_spider.py"):
        command = ("scrapy", "runspider", program, "-a", f"start={start}", "-o", "-:jsonl", "-L", "ERROR")
    with TemporaryDirectory() as folder, Path(folder, "pages.jsonl").open("w+b") as output:
        cost = measure(*command, folder=folder, output=output)
        output.seek(0)
        # A spider fetches its start page twice.
        if (theirs := sum(1 for _ in output)) not in (pages, pages + 1):
            sys.exit(f"We stored {pages} pages, and {peer} got {theirs}.")
    return cost


def compare(name: str, peers: list[str], rounds: int) -> bool:
    costs: dict[str, list[Cost]] = {each: [] for each in ("sitecrawler", *peers)}
    with closing(Site()) as site:
        site.otherwise = files_in(HERE.parent / "build/sites" / name)
        start = site.url("/index.html")
        for _ in range(rounds):
            cost, pages = crawl(start)
            costs["sitecrawler"].append(cost)
            for peer in peers:
                costs[peer].append(crawl_with(peer, start, pages))

    print(f"{name}, {pages:,} pages")
    is_met = all(cost.megabytes < MOST_MEGABYTES for cost in costs["sitecrawler"])
    for each, own in costs.items():
        ratios = [theirs.cpu_seconds / ours.cpu_seconds for theirs, ours in zip(own, costs["sitecrawler"], strict=True)]
        cpu, wall = median(cost.cpu_seconds for cost in own), median(cost.wall_seconds for cost in own)
        target = TARGETS[name].get(each, 0)
        print(
            f"  {each:12} CPU {cpu:5.1f} s  wall {wall:5.1f} s  {max(cost.megabytes for cost in own):4.0f} MB"
            f"  {median(ratios):5.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
            + (f"  target {target}" if target else "")
        )
        is_met &= median(ratios) >= target
    return is_met


def compare_starts() -> bool:
    with closing(Site()) as site, TemporaryDirectory() as folder, Path(os.devnull).open("wb") as nowhere:
        site.otherwise = files_in(HERE.parent / "build/sites/postgresql")
        measure("sitecrawler", "crawl", site.url("/index.html"), "--nolog", folder=folder)
        commands = ("sitecrawler", "search", "--json", "vacuum"), ("scrapy", "version")
        pairs = [[measure(*each, folder=folder, output=nowhere).cpu_seconds for each in commands] for _ in range(11)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    print(f"search: CPU {ours:.2f} s, scrapy version {theirs:.2f} s, {ours / theirs:.2f}x  target {SEARCH_TARGET}")
    return ours / theirs < SEARCH_TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", action="append", choices=PEERS, help="default: all")
    options = parser.parse_args()
    # Real pages name pictures on other hosts.
    with closing(Site()) as fence:
        os.environ |= {"http_proxy": fence.url(), "https_proxy": fence.url()}
        outcomes = [compare(name, options.peer or list(PEERS), options.rounds) for name in TARGETS]
        sys.exit(not all([*outcomes, compare_starts()]))
