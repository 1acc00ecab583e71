"""Measures the crawler's CPU for a crawl into a search server, against one into the embedded index in the same run.

scripts/with-search-server python -m benchmarks.server_crawl [--rounds N]
"""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import Cost, measure
from tests.support.search_server import Relay, SearchServer
from tests.support.site import Site, files_in

SITES = Path(__file__).parent.parent / "build/sites"
TARGET = 1.2
CLIENTS = ("direct", "official client")


def crawl(start: str, *settings: str) -> Cost:
    with TemporaryDirectory() as folder:
        return measure("sitecrawler", "crawl", start, "--nolog", *(f"--set={each}" for each in settings), folder=folder)


def crawl_into_a_server(start: str, client: str) -> Cost:
    with closing(SearchServer()) as server, closing(Relay(server)) as relay:
        url = server.url if client == "direct" else relay.url()
        cost = crawl(start, f"SITECRAWLER_ELASTICSEARCH={url}", f"SITECRAWLER_INDEX={server.alias}")
        if not server.count():
            sys.exit("No page reached the server.")
    return cost


def compare(name: str, rounds: int) -> bool:
    with closing(Site()) as site:
        site.otherwise = files_in(SITES / name)
        start = site.url("/index.html")
        trials = [(crawl(start), *(crawl_into_a_server(start, client) for client in CLIENTS)) for _ in range(rounds)]
    embedded, *others = zip(*trials, strict=True)
    print(f"{name}: embedded {median(cost.cpu_seconds for cost in embedded):.1f} s")
    outcomes = []
    for client, costs in zip(CLIENTS, others, strict=True):
        ratios = [cost.cpu_seconds / peer.cpu_seconds for cost, peer in zip(costs, embedded, strict=True)]
        megabytes = max(cost.megabytes for cost in costs)
        print(f"  {client:16} {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f}), {megabytes:.0f} MB")
        outcomes.append(median(ratios) <= TARGET)
    return all(outcomes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    outcomes = [compare(name, rounds) for name in ("postgresql", "python", "handbook")]
    sys.exit(not all(outcomes))
