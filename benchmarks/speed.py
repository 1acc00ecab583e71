"""Measures the CPU, wall time and memory of whole crawls against a stock Scrapy spider, and the start-up of `search`.

scripts/fetch-sites && python -m benchmarks.speed [--rounds N] [--site NAME]... [--peer NAME]...

The other peers need: pip install -c constraints.txt -r benchmarks/peers/requirements.txt
"""

import argparse
import os
import re
import subprocess
import sys
from contextlib import closing
from importlib.metadata import entry_points
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measure import BIN, Cost, measure
from tests.support.site import Site, files_in

HERE = Path(__file__).parent
PEERS = {
    "stock": "stock_spider.py",
    "trafilatura": "trafilatura_spider.py",
    "crawlee": "crawlee_crawler.py",
    "floor": "bare_loop.py",
}
SEARCH_TARGET = 0.5


class Manual(NamedTuple):
    """Describes a site to crawl: a manual in build/sites, or only those of its pages that match `excerpt`."""

    folder: str
    start: str
    # The stock spider's CPU must be this many times ours.
    target: float | None
    excerpt: str | None = None


SITES = {
    "page": Manual("postgresql", "sql-select.html", None, excerpt="sql-select.html"),
    "sql": Manual("postgresql", "sql-commands.html", 2, excerpt="sql-*.html"),
    "postgresql": Manual("postgresql", "index.html", 3),
    "python": Manual("python", "index.html", 7),
}


def make_site(manual: Manual, scratch: Path) -> Path:
    """Return the folder to serve. An excerpt is written to `scratch`, without its links to the manual's other pages."""
    whole = HERE.parent / "build/sites" / manual.folder
    if not manual.excerpt:
        return whole
    names = {path.name for path in whole.glob(manual.excerpt)}
    local_link = re.compile(r' href="([\w.-]+\.html)[^"]*"')
    for name in names:
        html = local_link.sub(lambda link: link[0] if link[1] in names else "", (whole / name).read_text("utf-8"))
        (scratch / name).write_text(html, "utf-8")
    return scratch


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
    """Print each crawler's cost on a site, and also as a multiple of ours. Return whether the target is met."""
    manual = SITES[name]
    costs: dict[str, list[Cost]] = {each: [] for each in ("sitecrawler", *peers)}
    with closing(Site()) as site, TemporaryDirectory() as scratch:
        site.otherwise = files_in(make_site(manual, Path(scratch)))
        start = site.url(f"/{manual.start}")
        for _ in range(rounds):
            cost, pages = crawl(start)
            costs["sitecrawler"].append(cost)
            for peer in peers:
                costs[peer].append(crawl_with(peer, start, pages))

    print(f"{name}: {pages:,} stored" + (f", target {manual.target}x for stock's CPU" if manual.target else ""))
    cpu_ratios = {}
    for each, own in costs.items():
        pairs = list(zip(own, costs["sitecrawler"], strict=True))
        ratios = cpu_ratios[each] = [theirs.cpu_seconds / ours.cpu_seconds for theirs, ours in pairs]
        wall_ratio = median(theirs.wall_seconds / ours.wall_seconds for theirs, ours in pairs)
        print(
            f"  {each:12} CPU {median(cost.cpu_seconds for cost in own):6.2f} s"
            f" {median(ratios):5.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
            f"  wall {median(cost.wall_seconds for cost in own):6.2f} s {wall_ratio:5.2f}x"
            f"  {max(cost.megabytes for cost in own):4.0f} MB"
        )
    return manual.target is None or median(cpu_ratios["stock"]) >= manual.target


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
    parser.add_argument("--site", action="append", choices=SITES, help="default: all, and then `search`")
    parser.add_argument("--peer", action="append", choices=PEERS, default=["stock"], help="another, besides stock")
    options = parser.parse_args()
    if plugins := [each.value for each in entry_points(group="scrapy.commands")]:
        print(f"The `scrapy` command of the peers also imports these plugins, and ours does not: {', '.join(plugins)}")
    # Real pages name pictures on other hosts.
    with closing(Site()) as fence:
        os.environ |= {"http_proxy": fence.url(), "https_proxy": fence.url()}
        peers = list(dict.fromkeys(options.peer))
        outcomes = [compare(name, peers, options.rounds) for name in options.site or SITES]
        if not options.site:
            outcomes.append(compare_starts())
        sys.exit(not all(outcomes))
