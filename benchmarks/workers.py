"""Compares four workers with one on a slow site, and one worker's CPU with that of stock scrapy-redis.

scripts/fetch-sites && python -m benchmarks.workers [--rounds N]
"""

import argparse
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import measure
from tests.support.redis_server import RedisServer
from tests.support.site import Site, files_in, slowly

HERE = Path(__file__).parent
PAGES, LATENCY, WORKERS, TARGET = 4000, 0.25, 4, 3.5
SCRAPY_REDIS = ("SCHEDULER=scrapy_redis.scheduler.Scheduler", "DUPEFILTER_CLASS=scrapy_redis.dupefilter.RFPDupeFilter")


def crawl(start: str, redis: RedisServer) -> tuple[str, ...]:
    return "sitecrawler", "crawl", start, "--nolog", f"--set=SITECRAWLER_REDIS={redis.url}"


def crawl_with_the_peer(start: str, redis: RedisServer) -> tuple[str, ...]:
    settings = (f"--set={each}" for each in (*SCRAPY_REDIS, f"REDIS_URL={redis.url}", "LOG_LEVEL=ERROR"))
    return (
        "scrapy",
        "runspider",
        str(HERE / "peers/stock_spider.py"),
        "-a",
        f"start={start}",
        "-o",
        "stock.jsonl",
        *settings,
    )


def pages_a_second(workers: int) -> float:
    """Return the pages a second, from the start of the first process to the end of the last."""
    with closing(Site()) as site, TemporaryDirectory() as folder, closing(RedisServer(Path(folder, "redis"))) as redis:
        site.add_tree(PAGES)
        site.pages = {path: slowly(LATENCY, page) for path, page in site.pages.items()}
        began = time.monotonic()
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda _: measure(*crawl(site.url("/0"), redis), folder=folder), range(workers)))
        if site.hits != dict.fromkeys(site.pages, 1):
            sys.exit("Not every page was fetched exactly once.")
        return PAGES / (time.monotonic() - began)


def cpu_a_page(command_for: Callable[[str, RedisServer], tuple[str, ...]]) -> float:
    """Return the CPU time for each page in milliseconds, including that of Redis."""
    with closing(Site()) as site, TemporaryDirectory() as folder, closing(RedisServer(Path(folder, "redis"))) as redis:
        site.otherwise = files_in(HERE.parent / "build/sites/postgresql")
        cost = measure(*command_for(site.url("/index.html"), redis), folder=folder)
        used = redis.client.info("cpu")
        pages = sum(path.endswith(".html") for path in site.hits)
        return 1000 * (cost.cpu_seconds + used["used_cpu_user"] + used["used_cpu_sys"]) / pages


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    pairs = [(cpu_a_page(crawl), cpu_a_page(crawl_with_the_peer)) for _ in range(parser.parse_args().rounds)]
    ours, theirs = map(median, zip(*pairs, strict=True))
    ratio = median(our / their for our, their in pairs)
    print(f"CPU a page: {ours:.1f} ms, stock scrapy-redis {theirs:.1f} ms, {ratio:.2f}x (target: at most 1)")
    one, several = pages_a_second(1), pages_a_second(WORKERS)
    print(f"Pages a second: one {one:.0f}, {WORKERS} workers {several:.0f}, {several / one:.2f}x (target {TARGET})")
    sys.exit(ratio > 1 or several / one < TARGET)
