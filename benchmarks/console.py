"""Measures the CPU time of the console's screens with 500 sources and 100,000 pages, against the search page's.

Run it with: python -m benchmarks.console [--sources 500] [--pages 100000] [--keep FOLDER]
"""

import argparse
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, insert, update
from werkzeug.test import TestResponse

from benchmarks.queries import made_up_facts
from sitecrawler.alerts import saved_alerts
from sitecrawler.alerts.rules import AlertForm, build_alert, read_receiver
from sitecrawler.config.folder import DataFolder
from sitecrawler.extract.changes.comparison import Change
from sitecrawler.items import Page, utc_timestamp
from sitecrawler.search.backends import open_index
from sitecrawler.search.collection import Collection
from sitecrawler.search.sync import sync_index
from sitecrawler.store import pages, runs, schema, sources
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventKind
from sitecrawler.watch.console import Console
from sitecrawler.watch.probes import Probes
from sitecrawler.web.access import AccessPolicy
from sitecrawler.web.console.app import create_console_app
from sitecrawler.web.console.credentials import Credentials
from tests.console.conftest import ConsoleClient, read_field

_GOODS = ("服务器", "存储设备", "物业服务", "医疗设备", "实验仪器", "办公家具", "软件开发", "绿化工程", "图书", "电梯")
_RUNS_PER_SOURCE = 20
_ALERTS = 20
_ROUNDS = 9
_MAX_RATIO = 2
# The yardstick is a search for a word that a tenth of the pages have.
_SEARCH = "/?q=服务器"
_SCREENS = (
    *("/new", "/new?unread=1", "/new?kind=changed", "/new?kind=withdrawn", "/new?source=7", "/new/arrivals?after=1"),
    *("/alerts", "/alerts/new", "/alerts/1", "/sources", "/sources/7", "/sources/new", "/status"),
)


def add_source(connection: Connection, number: int, size: int, chance: random.Random) -> None:
    """Store a list whose pages are all unread news, which is the worst case. Every fiftieth list is broken."""
    site, now = f"site{number}.test", utc_timestamp()
    values = {"start": f"http://{site}/", "schedule": 600, "due_at": now}
    source = sources.add(connection, sources.SourceKind.LIST, f"第{number}单位采购公告", site, **values)
    for _ in range(_RUNS_PER_SOURCE):
        runs.finish_run(connection, log := runs.start_run(connection, source.id), runs.RunEnding.FINISHED)
    if number % 50 == 0:
        runs.finish_run(connection, runs.start_run(connection, source.id), runs.RunEnding.FAILED, problem="HTTP 503")
    found = [
        {"url": f"http://{site}/{row}", "site": site, "title": f"第{row}批{chance.choice(_GOODS)}采购公告"}
        for row in range(size)
    ]
    row = {"list_id": source.id, "run_id": log.run_id, "fields": {}, "referrer": "", "state": "stored", "kept": ""}
    row |= {"attempts": 0, "first_seen": now, "stored_at": now}
    connection.execute(insert(schema.list_rows), [row | each | {"key": schema.make_key(each["url"])} for each in found])
    text = "受采购人委托，现对本项目进行公开招标，欢迎符合条件的供应商参加。\n" * 10
    shared = {"text": text, "depth": 1, "list": source.name, "first_seen": now}
    pages.save(connection, [Page(**each, **shared, facts=made_up_facts(chance)) for each in found])
    log.add_for_pages(connection, EventKind.NEW, [each["url"] for each in found])
    log.add_changes(connection, {found[0]["url"]: Change({"budget": [100_000, 250_000]}, "")})


def fill(database: Database, settings: dict[str, str], source_count: int, page_count: int) -> None:
    chance = random.Random(1)
    for number in range(source_count):
        database.write(add_source, number, page_count // source_count, chance)
    sync_index(database, open_index(settings), print, rebuild=True)
    for number in range(_ALERTS):
        receivers = [read_receiver(f"http://127.0.0.1/robot/send?access_token={number}")]
        form = AlertForm(name=f"alert {number}", receivers=receivers, query="服务器 budget:>=50万")
        saved_alerts.save(database, database.read(build_alert, form))


def measure(request: Callable[[], TestResponse], rounds: int = _ROUNDS) -> float:
    """Return the median CPU time of a request in milliseconds."""
    times = []
    for _ in range(rounds):
        began = time.process_time()
        response = request()
        times.append(time.process_time() - began)
        if response.status_code != 200:
            sys.exit(f"{response.request.path} answered {response.status}")
    return 1000 * median(times)


@contextmanager
def log_in(database: Database, settings: dict[str, str]) -> Iterator[ConsoleClient]:
    """Yield a client that is logged in to the console of this store."""
    console, access = Console(database, settings), AccessPolicy("127.0.0.1", "127.0.0.1")
    collection, credentials = Collection(settings, is_public=False), Credentials(database.folder, "benchmark")
    with closing(Probes(console)) as probes:
        app = create_console_app(collection, console, probes, credentials, access)
        client = ConsoleClient(app, app.response_class)
        client.log_in("benchmark")
        yield client


def prepare_preview(client: ConsoleClient, words: str) -> Callable[[], TestResponse]:
    """Return the request for the preview of an alert for `words`."""
    token = read_field(client.get("/new"), "csrf_token")
    form = {"words": words, "events": "new", "action": "preview", "csrf_token": token}
    return partial(client.post, "/alerts/new", data=form)


def compare(database: Database, settings: dict[str, str]) -> list[str]:
    """Print the time of each screen, and return those that are too slow."""
    with log_in(database, settings) as client:
        database.write(lambda connection: connection.execute(update(schema.events).values(is_read=None)))
        times = {path: measure(partial(client.get, path)) for path in (_SEARCH, "/", *_SCREENS)}
        times["an alert's preview"] = measure(prepare_preview(client, "服务器"))
        database.write(lambda connection: connection.execute(update(schema.events).values(is_read=True)))
        times["/new?unread=1, all read"] = measure(partial(client.get, "/new?unread=1"))
    for name, milliseconds in times.items():
        print(f"{name:28} {milliseconds:6.0f} ms ({milliseconds / times[_SEARCH]:.2f}x)")
    return [name for name, milliseconds in times.items() if milliseconds > _MAX_RATIO * times[_SEARCH]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=500)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build the store here, or use the one that is")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = DataFolder(options.keep or Path(scratch))
        settings, is_built = {"SITECRAWLER_DATA": str(folder.path)}, folder.has_sqlite_store
        with Database.open_or_create(folder) as database:
            if not is_built:
                fill(database, settings, options.sources, options.pages)
            if slow := compare(database, settings):
                sys.exit(f"Over {_MAX_RATIO} times the search page: {', '.join(slow)}")


if __name__ == "__main__":
    main()
