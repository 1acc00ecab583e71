"""Serves the sites of each format's dump, and loads a dump into any database. `scripts/dump_format.py` writes them."""

import json
import sqlite3
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from sqlalchemy import Boolean, MetaData, create_engine, func, insert, select

from sitecrawler.store.server import get_server
from tests.support.board import Board, title
from tests.support.chat_services import SECRET, FakeDingTalk
from tests.support.site import Reply, files_in
from tests.support.user import CHECKOUT

DUMPS = CHECKOUT / "tests/data"
EXPORTS = ("pages", "links", "failures", "images", "changes")
DEMO_CRAWL = ("demo.test", "demo.test/gone")


class DumpedSites:
    """Serves the demo site, some lists and two receivers through the proxy `web`, as they are after a dump was written.

    The list `mirror` shows the same rows as `tenders`. `bids` has procurement notices, and is not in format 4's dump.
    """

    def __init__(self, user, web):
        self._user = user
        self._serve_demo_site = files_in(CHECKOUT / "sitecrawler/commands/demo/site")
        counts = {"news": 7, "tenders": 14, "jobs": 13, "quiet": 7, "short": 6}
        self.boards = {name: Board(web, rows=count, name=name) for name, count in counts.items()}
        self.boards["mirror"] = self.boards["tenders"]
        self.bids = Board(web, rows=4, name="bids")
        self.bids.before_detail = self._show_bid
        # These are in 万元, by row. A notice without one has been withdrawn.
        self.budgets = {1: 150, 3: 300, 4: 400}
        self.webhook = "http://hook.test/hook"
        # This gets the items of a request to the webhook, such as "tenders/8", and returns the status to answer with.
        self.get_hook_status = lambda items: 204
        self.accepted = []
        web.otherwise = self._answer
        self.robot = FakeDingTalk(web, secret=SECRET)
        self.robot.url = self.robot.url.replace(web.url("/"), "http://robot.test/")

    def write_config(self, name, *, file=None, host="news.test", extra=""):
        """Write the config of a list, and return its path. The list is named after `file`, if that is given."""
        board = self._get_board(name)
        text = board.config.replace(board.base, f"http://{host}/{name}/") + extra
        return self._user.write(f"{file or name}.yaml", text)

    def collect(self, *names, has_webhook=True, status=0):
        options = ["-s", f"SITECRAWLER_WEBHOOK={self.webhook}"] if has_webhook else []
        return self._user.collect(*map(self.write_config, names), *options, status=status)

    def _answer(self, request):
        url = urlsplit(request.path)
        if url.hostname == "demo.test":
            return self._serve_demo_site(request)
        if url.hostname == "hook.test":
            return self._receive(request)
        board = self._get_board(url.path.split("/")[1])
        return board.answer(request) if board else Reply("no such page", 404)

    def _get_board(self, name):
        return self.bids if name == "bids" else self.boards.get(name)

    def _show_bid(self, number):
        if number not in self.budgets:
            return Reply("no such page", 404)
        lines = f"项目编号：ZB-{number}", "采购人：某某大学", f"预算金额：{self.budgets[number]}万元"
        lines += ("投标截止时间：2020年5月4日9时30分",)
        return f"<h1>{title(number)}招标公告</h1><div>{''.join(f'<p>{line}</p>' for line in lines)}</div>"

    def _receive(self, request):
        paths = (urlsplit(page["url"]).path for page in json.loads(request.body)["pages"])
        items = [path.removeprefix("/").replace("/item", "").removesuffix(".html") for path in paths]
        if (status := self.get_hook_status(items)) == 204:
            self.accepted += items
        return Reply(status=status)


@contextmanager
def connect(folder):
    """Open a transaction on the folder's store as it is, without migrating it."""
    if folder.database_url:
        server = get_server(folder.database_url)
        engine = create_engine(f"{server.dialect}://", creator=lambda: server.connect(may_idle=True))
    else:
        engine = create_engine(f"sqlite:///{folder.store}")
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def reflect(connection):
    metadata = MetaData()
    metadata.reflect(connection)
    return metadata.tables


def restore(folder, number):
    """Fill the empty store of `folder` from the dump of a format, with the schema that this format has there."""
    folder.path.mkdir(exist_ok=True)
    with closing(sqlite3.connect(":memory:" if folder.database_url else folder.store)) as dump:
        dump.executescript((DUMPS / f"format-{number}.sql").read_text("utf-8"))
        if folder.database_url:
            with connect(folder) as connection:
                _copy_to_server(dump, connection, number)
            (identity,) = dump.execute("SELECT identity FROM sitecrawler_store").fetchone()
            folder.get_marker_path(identity).touch()


def continue_sequences(connection, tables):
    """Make PostgreSQL number new rows above those that were inserted with their ids."""
    if connection.dialect.name == "postgresql":
        for table in tables.values():
            if "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                connection.execute(select(func.setval(sequence, func.max(table.c.id))))


def _copy_to_server(dump, connection, number):
    schema = (DUMPS / f"format-{number}.{connection.dialect.name}.sql").read_text("utf-8")
    for statement in schema.split(";")[:-1]:
        connection.exec_driver_sql(statement)
    tables = reflect(connection)
    dump.row_factory = sqlite3.Row
    for name, table in tables.items():
        flags = [column.name for column in table.c if isinstance(column.type, Boolean)]
        rows = dump.execute(f"SELECT * FROM {name}")
        if values := [dict(row) | {flag: bool(row[flag]) for flag in flags} for row in rows]:
            connection.execute(insert(table), values)
    continue_sequences(connection, tables)
