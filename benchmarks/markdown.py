"""Counts the tables, code blocks and sections of two manuals that are lost in their Markdown.

The Markdown is rendered by markdown-it, and compared with the element that holds each page's content.

scripts/fetch-sites && python -m benchmarks.markdown
"""

import sys
from collections import Counter
from pathlib import Path

from tests.support.manuals import CONTENT_SELECTORS, find_losses

SITES = Path(__file__).parent.parent / "build/sites"


def measure(name: str) -> int:
    """Print what a manual's Markdown loses, apart for the pages that were held out, and return how much that is."""
    paths = sorted((SITES / name).rglob("*.html"))
    parts = {"tuned on": [path for number, path in enumerate(paths) if number % 3], "held out": paths[::3]}
    lost_count = 0
    for part, part_paths in parts.items():
        totals, lost = Counter[str](), Counter[str]()
        for path in part_paths:
            counts, losses = find_losses(path.read_text("utf-8"), CONTENT_SELECTORS[name])
            totals += counts
            lost.update(kind for kind, _ in losses)
            for kind, text in losses if part == "tuned on" else ():
                print(f"  {path.name}: {kind} {text[:60]}")
        figures = ", ".join(f"{lost[kind]} of {total:,} {kind}s" for kind, total in sorted(totals.items()))
        print(f"{name} ({part}, {len(part_paths)} pages) loses {figures}")
        lost_count += lost.total()
    return lost_count


if __name__ == "__main__":
    sys.exit(sum(map(measure, CONTENT_SELECTORS)) > 0)
