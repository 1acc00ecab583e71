"""Measures the time and peak memory of migrating a large store of format 4, in SQLite, PostgreSQL and MariaDB.

python -m benchmarks.migration [sqlite] [postgresql] [mariadb] [--size N]
"""

import argparse
import sys
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from sqlalchemy import insert, select

from benchmarks.measure import measure
from sitecrawler.config.folder import DataFolder
from sitecrawler.store.bulk import batched
from sitecrawler.store.schema import make_key
from tests.support.databases import MariaDB, PostgreSQL
from tests.support.formats import connect, continue_sequences, reflect, restore

MAX_MEGABYTES = 300
LISTS = 200
# These ids are above those of the dump, to which the records are added.
FIRST_ID = 1000
SERVERS = {"sqlite": None, "postgresql": PostgreSQL, "mariadb": MariaDB}
TEXT = "".join(map(chr, Random(0).choices(range(0x4E00, 0x5E00), k=200_000)))
OPEN_STORE = """
import pathlib, sys
from sitecrawler.config.folder import DataFolder
from sitecrawler.store.database import Database
Database(DataFolder(pathlib.Path(sys.argv[1]), sys.argv[2])).close()
"""


def build_records(number: int) -> dict[str, dict[str, object]]:
    """Return the values of a page, its row, its announcement and its image, by table. A page has 5 kB on average."""
    random, list_id = Random(number), FIRST_ID + number % LISTS
    site = f"site{list_id}.test"
    url = f"http://{site}/notices/{number}.html"
    key, start = make_key(url), random.randrange(len(TEXT) // 2)
    moment = (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=number)).isoformat()
    shared = {"id": number, "key": key, "url": url, "site": site}
    listed = shared | {"title": TEXT[start : start + 30], "first_seen": moment}
    texts = {"text": TEXT[start : start + int(random.lognormvariate(6.8, 1))], "other_text": TEXT[:200]}
    return {
        "pages": listed | texts | {"list": f"list{list_id}", "changed_at": moment, "fetched_at": moment},
        "list_rows": listed | {"list_id": list_id, "referrer": f"http://{site}/notices/", "stored_at": moment},
        "announcements": {"row_id": number, "key": key, "state": "news" if number % 10 == 0 else "sent", "setbacks": 0},
        "images": shared | {"url": f"{url}.png", "sha256": key * 2, "format": "png", "fetched_at": moment},
    }


def build_store(folder: DataFolder, size: int) -> None:
    """Restore the dump of format 4, and add `size` pages on lists to it. Other values are copied from its records."""
    restore(folder, 4)
    with connect(folder) as connection:
        tables = reflect(connection)
        first_rows = {name: connection.execute(select(table)).mappings().first() for name, table in tables.items()}
        defaults = {name: dict(row or {}) for name, row in first_rows.items()}
        for list_id in range(FIRST_ID, FIRST_ID + LISTS):
            values = {"id": list_id, "crawl": f"{list_id:016}", "name": f"list{list_id}", "site": f"site{list_id}.test"}
            connection.execute(insert(tables["lists"]), defaults["lists"] | values | {"whole_through": FIRST_ID + size})
        for batch in batched(map(build_records, range(FIRST_ID, FIRST_ID + size))):
            for name in batch[0]:
                connection.execute(insert(tables[name]), [defaults[name] | records[name] for records in batch])
        continue_sequences(connection, tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="*", metavar="DATABASE", help=", ".join(SERVERS))
    parser.add_argument("--size", type=int, default=100_000, help="the number of pages")
    options = parser.parse_args()
    peaks = []
    for name in options.databases or SERVERS:
        with ExitStack() as stack:
            home, server = stack.enter_context(TemporaryDirectory()), SERVERS[name]
            url = stack.enter_context(closing(server())).new_database() if server else ""
            build_store(folder := DataFolder(Path(home) / "data", url), options.size)
            cost = measure("python", "-c", OPEN_STORE, str(folder.path), url, folder=home)
        print(f"{name}: {options.size:,} pages in {cost.wall_seconds:.1f} s, {cost.megabytes:.0f} MB", flush=True)
        peaks.append(cost.megabytes)
    if max(peaks) >= MAX_MEGABYTES:
        sys.exit(f"The migration took {MAX_MEGABYTES} MB or more.")


if __name__ == "__main__":
    main()
