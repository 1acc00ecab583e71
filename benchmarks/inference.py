"""Counts the saved real lists that get a right config from their URL alone, and times inference against parsing.

python -m benchmarks.inference [--rounds N]
"""

import argparse
import gc
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

from sitecrawler.exceptions import ListError, NoListError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.selection.nodes import MarkupNode
from sitecrawler.lists.infer.guess import guess_config
from tests.support.collector import Collector
from tests.support.real_lists import NAMES, REMEDY, Score, infer_and_score, serve
from tests.support.site import Site

MOST_WRONG, MOST_PARSES = 1, 20
# Every third list by name was held out until the first measurement.
HELD_OUT = NAMES[2::3]


def score(name: str) -> Score:
    with closing(Site()) as site, TemporaryDirectory() as folder, suppress(ListError):
        return infer_and_score(site, Collector(Path(folder)), name)
    return Score(rows=0, extra_rows=0, titles=0, dates=0, is_paged=False)


def parses(name: str, rounds: int) -> float:
    """Return the CPU time of inferring from page 1, as a multiple of the time to parse that page."""
    with closing(Site()) as site:
        url = site.url(quote(serve(site, name)["start"], safe="/?&=%"))
        document = PageSource(url, build_opener(ProxyHandler({})).open(url).read().decode())
    caches = [each for each in gc.get_objects() if type(each).__name__ == "_lru_cache_wrapper"]

    def seconds(work: Callable[[], object]) -> float:
        for cache in caches:
            cache.cache_clear()
        began = time.process_time()
        with suppress(NoListError):
            work()
        return time.process_time() - began

    return median(
        seconds(lambda: guess_config(document)) / seconds(lambda: MarkupNode(document.text).tree) for _ in range(rounds)
    )


def main(rounds: int) -> bool:
    if not NAMES:
        sys.exit(f"There are no lists: {REMEDY}.")
    scores, costs = {name: score(name) for name in NAMES}, {name: parses(name, rounds) for name in NAMES}
    print(f"{'':18} {'Rows':>5}  Extra Titles  Dates  Paged Parses")
    for name, each in scores.items():
        shares = " ".join(f"{share:6.0%}" for share in (each.rows, each.extra_rows, each.titles, each.dates))
        paged, outcome = "yes" if each.is_paged else "no", "" if each.is_right else "  WRONG"
        print(f"{name:17} {shares} {paged:>6} {costs[name]:6.1f}{outcome}")
    for label, names in (("All", NAMES), ("Held out", HELD_OUT)):
        print(f"{label}: {sum(scores[name].is_right for name in names)} of {len(names)} right")
    print(f"Parses: median {median(costs.values()):.1f}, most {max(costs.values()):.1f} (target {MOST_PARSES})")
    return sum(not each.is_right for each in scores.values()) <= MOST_WRONG and max(costs.values()) <= MOST_PARSES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    sys.exit(not main(parser.parse_args().rounds))
