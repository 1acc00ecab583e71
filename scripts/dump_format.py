"""Has a release of sitecrawler fill a store, and writes that store to tests/data, for the tests of the migration.

python -m scripts.dump_format [CHECKOUT_OF_THE_RELEASE]

For format N it writes the SQLite store (format-N.sql), the release's exports of it (format-N.json), and its schema on
each kind of server (format-N.postgresql.sql and format-N.mysql.sql).
"""

import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.formats import DEMO_CRAWL, DUMPS, EXPORTS, DumpedSites
from tests.support.site import Reply, Site
from tests.support.user import CHECKOUT, User

# The release runs this, so that the statements are its own. Those for MySQL have MariaDB's collation.
_PRINT_SCHEMA = """
import sys
from sqlalchemy import create_mock_engine
from sitecrawler.store.schema import metadata

statements = []
engine = create_mock_engine(sys.argv[1] + "://", lambda ddl, *_, **__: statements.append(ddl))
engine.dialect.is_mariadb = True
metadata.create_all(engine, checkfirst=False)
lines = (" ".join(str(ddl.compile(dialect=engine.dialect)).split()) + ";" for ddl in statements)
print(*sorted(lines, key=lambda line: (not line.startswith("CREATE TABLE"), line)), sep="\\n")
"""


def use_release(user: User, checkout: Path) -> None:
    """Make the user's commands run the code in `checkout`."""
    user.env["PYTHONPATH"] = os.pathsep.join([str(checkout.resolve()), user.env["PYTHONPATH"]])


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


def main() -> None:
    with closing(Site()) as web, TemporaryDirectory() as home:
        user = User(Path(home), proxy=web.url())
        use_release(user, Path(sys.argv[1]) if sys.argv[1:] else CHECKOUT)
        fill_store(user, DumpedSites(user, web))
        with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
            (number,) = store.execute("PRAGMA user_version").fetchone()
            dump = "\n".join([*store.iterdump(), f"PRAGMA user_version = {number};\n"])
        outputs = {kind: user.run("sitecrawler", "export", kind).stdout for kind in EXPORTS}
        exports = {kind: list(map(json.loads, output.splitlines())) for kind, output in outputs.items()}
        files = {"sql": dump, "json": json.dumps(exports, ensure_ascii=False) + "\n"}
        for dialect in ("postgresql+psycopg", "mysql+pymysql"):
            files[f"{dialect.partition('+')[0]}.sql"] = user.run("python", "-c", _PRINT_SCHEMA, dialect).stdout
    for suffix, text in files.items():
        (DUMPS / f"format-{number}.{suffix}").write_text(text.replace(f"{home}/", ""), "utf-8")


if __name__ == "__main__":
    main()
