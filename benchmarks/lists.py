"""Measures the CPU of checking 200 lists that have nothing new, against that of checking one.

python -m benchmarks.lists [--rounds N]
"""

import argparse
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import measure
from tests.support.board import KINDS, Board
from tests.support.site import Site

LISTS, SITES, ROWS, ROWS_A_PAGE = 200, 50, 45, 20
TARGET = 5


def main(rounds: int) -> bool:
    sites, kinds = [Site() for _ in range(SITES)], list(KINDS)
    boards = [Board(sites[at % SITES], kinds[at % len(kinds)], ROWS, ROWS_A_PAGE, f"b{at}") for at in range(LISTS)]
    with TemporaryDirectory() as folder:
        Path(folder, "lists").mkdir()
        for board in boards:
            Path(folder, "lists", board.file).write_text(board.config, "utf-8")
        collect = ("sitecrawler", "collect", "--nolog")
        first = measure(*collect, "lists", folder=folder)
        pairs = [
            [measure(*collect, config, folder=folder) for config in (f"lists/{boards[0].file}", "lists")]
            for _ in range(rounds)
        ]
    if any(len(board.detail_requests) != ROWS for board in boards):
        sys.exit("A row was missed, or fetched twice.")

    ratios = [many.cpu_seconds / one.cpu_seconds for one, many in pairs]
    print(f"{median(ratios):.2f}x the CPU of one list ({min(ratios):.2f} to {max(ratios):.2f}; target under {TARGET})")
    labels = ("1 list", f"{LISTS} lists", f"their first run, {LISTS * ROWS:,} rows")
    for label, costs in zip(labels, (*zip(*pairs, strict=True), [first]), strict=True):
        cpu, wall = median(cost.cpu_seconds for cost in costs), median(cost.wall_seconds for cost in costs)
        print(f"  {label:28} CPU {cpu:5.1f} s  wall {wall:5.1f} s  {max(cost.megabytes for cost in costs):4.0f} MB")
    return median(ratios) < TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    sys.exit(not main(parser.parse_args().rounds))
