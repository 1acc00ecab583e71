"""Fills a store and writes it to tests/data, so that the tests of every later release can open and resume it.

python -m scripts.dump_format

For format N it writes the SQLite store (format-N.sql), its exports (format-N.json), and its schema on each kind of
server (format-N.postgresql.sql and format-N.mysql.sql). Run it after each change of the schema until N is released.
"""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import create_mock_engine

from sitecrawler.store.format_check import FORMAT
from sitecrawler.store.schema import metadata
from tests.support.formats import DEMO_CRAWL, DUMPS, EXPORTS, DumpedSites
from tests.support.site import Reply, Site
from tests.support.user import User


def fill_store(user: User, sites: DumpedSites) -> None:
    """Leave an unfinished crawl, a failed one, and lists with rows in every state that the webhook's outbox has."""
    user.crawl(*DEMO_CRAWL, "--max-pages", "5")
    user.crawl("down.test", status=1)
    user.collect(sites.write_config("news", extra="max_items: 4"))

    # This list never has a webhook. It has a single page at first.
    sites.boards["short"].count = 3
    sites.collect("short", has_webhook=False)
    time.sleep(1)
    sites.boards["short"].count = 6
    sites.collect("short", has_webhook=False)

    # Page 2 of this list always fails, so it stays in doubt whether rows 9 to 13 are new.
    jobs, tenders = sites.boards["jobs"], sites.boards["tenders"]
    jobs.before_list = lambda request: Reply("", 403) if "page=2" in request.path else None
    jobs.count = tenders.count = 7
    sites.collect("tenders", "mirror", "quiet", "jobs", status=1)

    # Rows 8, 9 and 11 are sent, and row 10 is refused.
    jobs.count, tenders.count = 13, 11
    sites.get_hook_status = lambda items: 400 if "tenders/10" in items else 204
    sites.collect("tenders", "quiet", "jobs", status=1)

    # Rows 12 and 13 wait for the receiver, and row 14 for its page.
    tenders.count = 14
    tenders.before_detail = lambda number: Reply("", 500) if number == 14 else None
    sites.get_hook_status = lambda items: 503
    sites.collect("tenders", "mirror", status=1)


def fill_alerts(user: User, sites: DumpedSites) -> None:
    """Leave notices with facts, and an alert that has sent one and has yet to send a change and a withdrawal."""
    sites.bids.count, sites.budgets = 2, {1: 100, 2: 200, 3: 300}
    config = sites.write_config("bids")
    user.collect(config)
    user.read("alert", "add", "large", "--query", "budget:>=100万", "--to", sites.robot.url)
    sites.bids.publish(1)
    user.collect(config)

    sites.budgets, sites.robot.keyword = {1: 150, 3: 300}, "absent"
    for _ in range(2):  # The second run confirms the withdrawal.
        user.collect(config, "--full", status=1)


def format_schema(dialect: str) -> str:
    """Return the statements that create the store on a server. Those for MySQL have MariaDB's collation."""
    statements = []
    engine = create_mock_engine(f"{dialect}://", lambda ddl, *_, **__: statements.append(ddl))
    engine.dialect.is_mariadb = True
    metadata.create_all(engine, checkfirst=False)
    lines = (" ".join(str(ddl.compile(dialect=engine.dialect)).split()) + ";\n" for ddl in statements)
    return "".join(sorted(lines, key=lambda line: (not line.startswith("CREATE TABLE"), line)))


def main() -> None:
    with closing(Site()) as web, TemporaryDirectory() as home:
        user = User(Path(home), proxy=web.url())
        sites = DumpedSites(user, web)
        fill_store(user, sites)
        fill_alerts(user, sites)
        with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
            dump = "\n".join([*store.iterdump(), f"PRAGMA user_version = {FORMAT};\n"])
        exports = {kind: user.records("export", kind) for kind in EXPORTS}
    files = {"sql": dump, "json": json.dumps(exports, ensure_ascii=False) + "\n"}
    files |= {"postgresql.sql": format_schema("postgresql+psycopg"), "mysql.sql": format_schema("mysql+pymysql")}
    for suffix, text in files.items():
        (DUMPS / f"format-{FORMAT}.{suffix}").write_text(text.replace(f"{home}/", ""), "utf-8")


if __name__ == "__main__":
    main()
