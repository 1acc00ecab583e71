"""Measures `crawl` and `collect` with a database 30 ms away, against the same server with no delay.

scripts/fetch-sites && python -m benchmarks.distant_database [--server postgresql|mariadb] [--case NAME] [--rows N]

The site answers at once, and the times are those of whole commands. Each case has a first run into an empty database,
and a second that fetches all again. Run it on an idle machine, since a busy one hides the delay.
"""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import measure
from tests.support.board import Board, article
from tests.support.databases import DatabaseRelay, DatabaseServer, MariaDB, PostgreSQL
from tests.support.drawing import encode, scene
from tests.support.site import Site, files_in, served, showing

DOCS = Path(__file__).parent.parent / "build/sites/postgresql"
ROUND_TRIP_SECONDS = 0.03
MIN_RATE, MAX_TRIPS = 0.5, 3
SERVERS = {"postgresql": PostgreSQL, "mariadb": MariaDB}
ROWS_A_PAGE = 20


def serve_manual(site: Site, folder: Path, rows: int) -> list[str]:
    site.otherwise = files_in(DOCS)
    return ["crawl", site.url("/index.html")]


def serve_gallery(site: Site, folder: Path, rows: int) -> list[str]:
    """Serve a fifth of `rows` pages, each with the site's logo and a picture of its own."""
    site.add_tree(count := rows // 5)
    site.pages["/logo.png"] = served(encode(scene(count)), "image/png")
    for number in range(count):
        site.pages[f"/{number}"] += showing("/logo.png", f"/{number}.jpg")
        site.pages[f"/{number}.jpg"] = served(encode(scene(number), "JPEG"))
    return ["crawl", site.url("/0"), "--depth", "10"]


def serve_list(site: Site, folder: Path, rows: int) -> list[str]:
    board = Board(site, rows=rows, size=ROWS_A_PAGE)
    board.before_detail = lambda number: article(number).replace("</p>", f"{showing('/logo.png')}</p>")
    site.pages["/logo.png"] = served(encode(scene(0)), "image/png")
    (folder / board.file).write_text(f"{board.config}detail: {{images: all}}\nreset: true\n", "utf-8")
    return ["collect", board.file]


# Each of these sets up a site, and returns the arguments of the command that reads it.
CASES = {
    "manual": serve_manual,
    "gallery": serve_gallery,
    "list": serve_list,
}


def run_case(server: DatabaseServer, case: str, rows: int, delay: float) -> list[tuple[float, int, int]]:
    """Return the seconds, the round trips and the pages fetched, for each of a case's runs."""
    results = []
    with TemporaryDirectory() as folder, closing(Site()) as site, closing(DatabaseRelay(server, delay)) as relay:
        setting = f"--set=SITECRAWLER_DATABASE={relay.url(server.new_database())}"
        arguments = CASES[case](site, Path(folder), rows)
        for _ in range(2):
            site.log.clear()
            relay.round_trips = 0
            cost = measure("sitecrawler", *arguments, setting, "--nolog", folder=folder)
            pages = [path for path in site.hits if not path.endswith((".png", ".jpg", ".svg"))]
            pages = [path for path in pages if "/item/" in path] if case == "list" else pages
            results.append((cost.wall_seconds, relay.round_trips, len(pages)))
    return results


def compare(name: str, cases: list[str], rows: int) -> bool:
    is_met = True
    with closing(SERVERS[name]()) as server:
        for case in cases:
            near, far = (run_case(server, case, rows, delay) for delay in (0, ROUND_TRIP_SECONDS))
            for run, (near_seconds, _, _), (seconds, trips, pages) in zip(("first", "second"), near, far, strict=True):
                rate = near_seconds / seconds
                is_case_met = rate >= MIN_RATE and trips < MAX_TRIPS * pages
                is_met &= is_case_met
                note = "" if is_case_met else " MISSED"
                print(
                    f"{name:10} {case:7} {run:6} run: {pages:5,} pages, {trips / pages:5.2f} round trips each, "
                    f"{rate:.2f} of the rate ({seconds:.1f} s to {near_seconds:.1f} s){note}"
                )
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", choices=SERVERS, action="append")
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_args()
    outcomes = [compare(name, options.case or list(CASES), options.rows) for name in options.server or SERVERS]
    print(f"Targets: under {MAX_TRIPS} round trips a page or row, and {MIN_RATE} of the rate")
    sys.exit(not all(outcomes))
