"""Measures how often a query's right page comes first, for our search and for Pagefind on the same pages.

python -m benchmarks.relevance QUERIES.json [--server] [--site NAME=START_FILE] [--keep FOLDER]

The file is a list of {"site", "query", "expected": [URL paths]}. A query of five or more words counts as a question, as
does one whose "kind" says so. Every third query is also reported apart: leave those unseen while you tune the ranking.
Pagefind needs `pip install -r benchmarks/peers/requirements.txt` and Chromium, and --server $TEST_SEARCH_SERVER.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from benchmarks.measure import measure
from sitecrawler.config.folder import DataFolder
from sitecrawler.items import Page
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.sync import stream_indexed_pages
from sitecrawler.store.database import Database
from tests.support.search_server import SearchServer
from tests.support.site import Site, files_in

SITES = Path(__file__).parent.parent / "build/sites"
START_FILES = {
    "postgresql": SITES / "postgresql/index.html",
    "python": SITES / "python/index.html",
    "debian-zh": SITES / "reference/index.zh-cn.html",
    "handbook": SITES / "handbook/index.html",
}
HITS = 10
PAGEFIND_SEARCH = f"""async query => {{
    const found = await (await import("/pagefind/pagefind.js")).search(query);
    return Promise.all(found.results.slice(0, {HITS}).map(async result => (await result.data()).url));
}}"""

# Takes a query, and returns the URLs of its first hits.
Engine = Callable[[str], list[str]]


def crawl(start: Path, folder: Path) -> list[tuple[int, Page]]:
    """Return the pages of the site around the file `start`, and crawl it unless `folder` already has them."""
    if not folder.exists():
        folder.mkdir(parents=True)
        with closing(Site()) as site:
            site.otherwise = files_in(start.parent)
            measure(
                "sitecrawler", "crawl", site.url(f"/{start.name}"), "--images", "none", "--nolog", folder=str(folder)
            )
    with Database(DataFolder(folder / "data")) as database, database.reading() as connection:
        return [(number, page) for number, page in stream_indexed_pages(connection) if "html" in page.content_type]


@contextmanager
def ours(pages: list[tuple[int, Page]], settings: dict[str, str]) -> Iterator[Engine]:
    with TemporaryDirectory() as folder:
        index = open_index(settings | {"SITECRAWLER_DATA": folder})
        index.rebuild(pages, "stamp", print)

        def search(text: str) -> list[str]:
            query = parse_query(text, SearchFilters())
            return [hit.url for hit in searcher.search(index, query, HITS, relax=True).hits] if query else []

        yield search


@contextmanager
def ours_on_a_server(pages: list[tuple[int, Page]]) -> Iterator[Engine]:
    with (
        closing(SearchServer()) as server,
        ours(pages, {"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": server.alias}) as search,
    ):
        yield search


@contextmanager
def pagefind(pages: list[tuple[int, Page]], start: Path) -> Iterator[Engine]:
    """Index the files of `pages` with Pagefind's defaults, and search them from the start page in a browser."""
    with TemporaryDirectory() as folder, closing(Site()) as site, sync_playwright() as playwright:
        for path in {start.name, *(urlsplit(page.url).path.lstrip("/") for _, page in pages)}:
            if (start.parent / path).is_file():
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(start.parent / path, Path(folder, path))
        subprocess.run([sys.executable, "-m", "pagefind", "--site", folder, "--silent"], check=True)
        site.otherwise = files_in(Path(folder))
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline]).new_page()
        tab.goto(site.url(f"/{start.name}"))
        yield lambda text: tab.evaluate(PAGEFIND_SEARCH, text)


def find_rank(urls: list[str], expected: list[str]) -> int | None:
    """Return the place of the first right page from 1, or one past the last place, or None if there is no hit."""
    paths = [urlsplit(url).path for url in urls]
    return next((rank for rank, path in enumerate(paths, 1) if path in expected), HITS + 1) if urls else None


def is_question(query: dict[str, Any]) -> bool:
    return query.get("kind") == "question" or len(query["query"].split()) >= 5


def report(queries: list[dict[str, Any]], ranks: dict[str, dict[int, int | None]]) -> None:
    print(f"{'':38}{'Queries':>8}{'First':>8}{'In three':>10}{'No hit':>8}")
    for part, remainders in (("all", (0, 1, 2)), ("set aside", (2,))):
        for kind, wanted in (("Short", False), ("Questions", True)):
            numbers = [n for n, query in enumerate(queries) if n % 3 in remainders and is_question(query) == wanted]
            for engine, by_number in ranks.items() if numbers else ():
                found = [rank for number in numbers if (rank := by_number[number])]
                first, three = (sum(rank <= place for rank in found) / len(numbers) for place in (1, 3))
                label = f"{kind}, {part}: {engine}"
                print(f"{label:38}{len(numbers):8}{first:8.0%}{three:10.0%}{len(numbers) - len(found):8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--server", action="store_true", help="also search on a server")
    parser.add_argument("--site", action="append", default=[], metavar="NAME=START_FILE", help="a further site")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the crawled pages here for the next run")
    options = parser.parse_args()
    starts = START_FILES | {name: Path(path) for name, path in (site.split("=", 1) for site in options.site)}
    queries = json.loads(options.queries.read_text(encoding="utf-8"))
    ranks: dict[str, dict[int, int | None]] = defaultdict(dict)
    with TemporaryDirectory() as scratch:
        for name in dict.fromkeys(query["site"] for query in queries):
            pages = crawl(starts[name], (options.keep or Path(scratch)) / name)
            engines = {"embedded": ours(pages, {}), "Pagefind": pagefind(pages, starts[name])}
            for engine, opened in (engines | ({"server": ours_on_a_server(pages)} if options.server else {})).items():
                with opened as search:
                    for number, query in enumerate(queries):
                        if query["site"] == name:
                            ranks[engine][number] = find_rank(search(query["query"]), query["expected"])
    report(queries, ranks)


if __name__ == "__main__":
    main()
