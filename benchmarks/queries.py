"""Measures query latency at 100,000 pages on both back ends, against a scan of the store in the same run.

scripts/with-search-server python -m benchmarks.queries [--pages N]
"""

import argparse
import random
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measure import measure
from sitecrawler.config.folder import DataFolder
from sitecrawler.items import FactValue, Page, utc_timestamp
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.sync import sync_index
from sitecrawler.store import pages
from sitecrawler.store.database import Database
from tests.support.search_server import SearchServer
from tests.support.site import Site, files_in
from tests.support.stored_pages import stream_pages

SITES = Path(__file__).parent.parent / "build/sites"
TEXTS = {
    "a rare word": "pgbench",
    "two words": "vacuum index",
    "three words": "create index concurrently",
    "a phrase": '"foreign key"',
    "the commonest word": "the",
    "a Chinese word": "防火墙",
    "the commonest character": "的",
    "a typo": "vaccum",
    "a question": "how do I restore a backup",
    "a kind": "kind:award",
    "a budget": "budget:>100万",
    "a buyer": "buyer:大学",
    "three facts": "kind:tender budget:>100万 deadline:>2024",
    "a word and a fact": "vacuum budget:>100万",
    "a common word and a fact": "的 kind:tender",
    "without a fact": "-kind:award",
}
QUERIES = {name: parse_query(text, SearchFilters()) for name, text in TEXTS.items()} | {
    "site and date, newest": parse_query("table", SearchFilters(site="s6.test", since="2020-01-01"), SortOrder.NEWEST),
    "no words, newest": SearchQuery(order=SortOrder.NEWEST),
}


def real_pages(name: str) -> list[Page]:
    with closing(Site()) as site, TemporaryDirectory() as folder:
        site.otherwise = files_in(SITES / name)
        measure("sitecrawler", "crawl", site.url("/index.html"), "--images", "none", "--nolog", folder=folder)
        with Database(DataFolder(Path(folder, "data"))) as database, database.reading() as connection:
            return [page for _, page in stream_pages(connection)]


def made_up_facts(chance: random.Random) -> dict[str, FactValue]:
    """Make the facts of a notice. Giving them to every page is the worst case for a filter."""
    return {
        "kind": chance.choice(["tender", "tender", "award", "correction"]),
        "number": f"ZB-{chance.randrange(10**8)}",
        "buyer": f"第{chance.randrange(5000)}{chance.choice(['大学', '中学', '人民医院', '管理局'])}",
        "budget": round(10 ** chance.uniform(4, 8)),
        "currency": "CNY",
        "deadline": f"{date(2010, 1, 1) + timedelta(chance.randrange(6000))}T09:30:00",
    }


def made_up_pages(count: int) -> Iterator[Page]:
    """Make pages of 40 consecutive real lines under a real title, from the English and Chinese sites in turn."""
    chance, chance_of_facts = random.Random(1), random.Random(2)
    sources = [real_pages(name) for name in ("postgresql", "handbook")]
    all_lines = [[line for page in source for line in page.text.splitlines()] for source in sources]
    for number in range(count):
        lines, site = all_lines[number % 2], f"s{number % 40}.test"
        first = chance.randrange(len(lines) - 40)
        yield Page(
            url=f"http://{site}/{number}",
            site=site,
            title=chance.choice(sources[number % 2]).title,
            text="\n".join(lines[first : first + 40]),
            depth=1,
            published=str(date(2010, 1, 1) + timedelta(chance.randrange(6000))),
            facts=made_up_facts(chance_of_facts),
            first_seen=utc_timestamp(),
        )


def milliseconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * median(times)


def compare(folder: DataFolder, server: SearchServer, count: int) -> bool:
    on_server = {"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": server.alias}
    indexes = [open_index({"SITECRAWLER_DATA": folder.path}), open_index(on_server)]
    with Database.open_or_create(folder) as database:
        stream = made_up_pages(count)
        while batch := list(islice(stream, 1000)):
            with database.writing() as connection:
                pages.save(connection, batch)
        builds = [
            milliseconds(partial(sync_index, database, index, print, rebuild=True), 1) / 1000 for index in indexes
        ]
    print(f"{count:,} pages in {folder.store.stat().st_size / 1e6:.0f} MB, indexed in", *(f"{s:.0f} s" for s in builds))
    with closing(sqlite3.connect(folder.store)) as store:
        scan = milliseconds(
            lambda: store.execute("SELECT count(*) FROM pages WHERE text LIKE '%pgbench%'").fetchall(), 5
        )
    print(f"A scan of the store for one word: {scan:.0f} ms\n{'':24} {'Matches':>8} {'Embedded':>18} {'Server':>18}")

    agree = True
    for name, query in QUERIES.items():
        assert query
        totals = {searcher.search(index, query, 10, relax=True).total for index in indexes}
        agree &= len(totals) == 1
        times = [milliseconds(partial(searcher.search, index, query, 10, relax=True), 31) for index in indexes]
        print(f"{name:24} {max(totals):8,}", *(f"{each:6.0f} ms ({each / scan:5.2f}x)" for each in times))
    return agree


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    with TemporaryDirectory() as path, closing(SearchServer()) as search_server:
        if not compare(DataFolder(Path(path)), search_server, parser.parse_args().pages):
            sys.exit("The back ends disagree on how many pages match.")
