"""Prints a store of the current format as SQL, for tests/data: the demo site, crawled halfway, and half a list.

python -m scripts.dump_format > tests/data/format-N.sql
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.formats import serve_demo_site, serve_list
from tests.support.site import Site
from tests.support.user import User

if __name__ == "__main__":
    web = Site()
    serve_demo_site(web)
    with TemporaryDirectory() as home:
        user = User(Path(home), proxy=web.url())
        user.crawl("demo.test", "demo.test/gone", "--max-pages", "5")
        user.collect(serve_list(user, web))
        with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
            print(*store.iterdump(), sep="\n")
            print(f"PRAGMA user_version = {store.execute('PRAGMA user_version').fetchone()[0]};")
