"""Measures the peak memory of a crawl of eight hostile pages of one kind, beside a crawl of ordinary pages.

python -m benchmarks.hostile
"""

import gzip
import itertools
import sys
from tempfile import TemporaryDirectory

from benchmarks.measure import Cost, measure
from tests.support.site import Reply, Site, linking

MOST_MEGABYTES = 600
JUST_UNDER_THE_LIMIT = 10_400_000
KINDS = {
    "none": lambda: "<p>An ordinary page.</p>",
    "endless body": lambda: lambda request: Reply(itertools.repeat(b"x" * 65536, 30_000)),
    "gzip bomb": lambda: Reply(gzip.compress(bytes(2**24)) * 100, headers={"Content-Encoding": "gzip"}),
    "deep nesting": lambda: "<div>" * 200_000,
    "swelling tree": lambda: "<p>" + "".join(f"<b id={number}>" for number in range(1000)) + "<p>x" * 20_000,
    "10 MB of tags": lambda: "<p>x" * (JUST_UNDER_THE_LIMIT // 4),
    "10 MB of text": lambda: ("<p>" + "word " * 199 + "字") * (JUST_UNDER_THE_LIMIT // 1001),
    "10 MB of Chinese": lambda: ("<p>" + "招标公告，" * 66) * (JUST_UNDER_THE_LIMIT // 993),
}


def crawl(kind: str) -> Cost:
    site = Site()
    site.pages["/"] = linking(*range(8))
    site.pages |= dict.fromkeys((f"/{number}" for number in range(8)), KINDS[kind]())
    with TemporaryDirectory() as folder:
        cost = measure("sitecrawler", "crawl", site.url(), "--nolog", folder=folder)
    site.close()
    return cost


if __name__ == "__main__":
    peaks = {}
    for kind in KINDS:
        cost = crawl(kind)
        peaks[kind] = cost.megabytes
        print(f"{kind:17} {cost.megabytes:4.0f} MB  {cost.megabytes / peaks['none']:.1f}x  {cost.wall_seconds:5.1f} s")
    sys.exit(max(peaks.values()) >= MOST_MEGABYTES)
