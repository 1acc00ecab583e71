"""Runs the list spider's steps in this process, over loopback HTTP and into a real store.

Scrapy's engine is replaced by a small adapter, so a run takes milliseconds.
"""

import asyncio
import sqlite3
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.cookies import SimpleCookie

from sqlalchemy import select

from sitecrawler.alerts.subscriptions import subscribe
from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.config.folder import DataFolder
from sitecrawler.config.list_urls import normalize_list_url
from sitecrawler.exceptions import PageError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.images.gallery import Gallery
from sitecrawler.lists import list_queries
from sitecrawler.lists.adapter import Adapter, HttpResponse
from sitecrawler.lists.identity import identify_lists
from sitecrawler.lists.infer.draft import ConfigDraft
from sitecrawler.lists.infer.inference import infer_config
from sitecrawler.lists.list_run import CollectContext
from sitecrawler.lists.result import ListResult
from sitecrawler.lists.rows.page_buffer import PageBuffer
from sitecrawler.lists.runner import ListRunner
from sitecrawler.spiders.listcfg import ConfigListSpider
from sitecrawler.store.database import Database
from sitecrawler.store.schema import events
from tests.support.documents import read
from tests.support.stored_pages import stream_pages
from tests.support.user import path_of


class Collector:
    """Collects lists into the data folder under `home`, and reads back what was stored."""

    def __init__(self, home):
        self.home = home
        self.folder = DataFolder(home / "data")
        self.delivered = []
        self.webhook = None
        self._database = None

    def collect(self, board, extra="", *, full=False, interrupt_after=None):
        """Collect a Board with `extra` lines added to its config, and return the ListResult."""
        return self.collect_by(board.file, f"{board.config}\n{extra}", full=full, interrupt_after=interrupt_after)

    def infer(self, url, example=None, *, render=False):
        self._steps_left, self._jars = None, {}
        return asyncio.run(
            infer_config(self._build_adapter(), ConfigDraft(normalize_list_url(url), render=render), example)
        )

    def collect_by(self, file, text, *, full=False, interrupt_after=None):
        """Collect the config `text`, saved as `file`. `interrupt_after` cancels the run after so many I/O steps."""
        path = self.home / file
        path.write_text(text, "utf-8")
        catalog = read_catalog([str(path)])
        (config,) = catalog.lists
        result, self._steps_left, self._jars = ListResult(config), interrupt_after, {}
        with self.open() as database, suppress(asyncio.CancelledError):
            self._buffer, gallery = PageBuffer(database), Gallery(database, DuplicateLevel.SIMILAR)
            context = CollectContext(self._buffer, gallery, is_full=full)
            asyncio.run(self._run(context, catalog, result))
        return result

    def commit(self):
        """Commit the rows that an interrupted run has buffered, as its job would. Without this, it counts as killed."""
        with self.open():
            self._buffer.commit()

    def let_time_pass(self, span):
        """Simulate the passing of time, by moving the timestamps in the store back."""
        times = [("list_states", column) for column in ("unchecked_since", "unsure_since", "deep_pass_at")]
        times += [("list_rows", "due_at"), ("list_rows", "stored_at"), ("list_rows", "first_seen")]
        times += [("list_rows", "checked_at")]
        times += [("sources", "last_success_at"), ("runs", "started_at"), ("runs", "ended_at")]
        with closing(sqlite3.connect(self.folder.store)) as store, store:
            for table, column in times:
                earlier = f"strftime('%Y-%m-%dT%H:%M:%S+00:00', {column}, '-{span.total_seconds()} seconds')"
                store.execute(f"UPDATE {table} SET {column} = {earlier} WHERE {column} != ''")

    def pages(self):
        with self.open() as database, database.reading() as connection:
            return {path_of(page.url): page for _, page in stream_pages(connection)}

    def links(self):
        with self.open() as database, database.reading() as connection:
            return list(list_queries.stream_stored_rows(connection))

    def events(self):
        """Return the kind of each event, with its page's path or else its message."""
        with self.open() as database:
            found = database.fetch_all(select(*events.c["kind", "url", "message"]).order_by(events.c.id))
        return [(kind, path_of(url) if url else message) for kind, url, message in found]

    def open(self):
        """Return the database. A closed SQLite one is reused, as it reconnects and keeps its compiled statements."""
        if not self._database or self._database.folder != self.folder or self.folder.database_url:
            self._database = Database.open_or_create(self.folder)
        return self._database

    def _build_adapter(self):
        return Adapter(self._send, self._parse, self._process_item, self._read)

    async def _run(self, context, catalog, result):
        self._task = asyncio.current_task()
        adapter, database = self._build_adapter(), context.buffer.database
        await identify_lists(adapter, database, catalog, [result])
        if result.source:
            if self.webhook:
                database.write(subscribe, self.webhook.key, [result.source.id])
            await ListRunner(adapter, context, [[result]], ConfigListSpider().collect_list).run()

    async def _step(self):
        """Let other tasks run, and cancel the whole run if this is the step at which to interrupt it."""
        if self._steps_left is not None:
            self._steps_left -= 1
            if self._steps_left < 0:
                self._task.cancel()
                await asyncio.Event().wait()
        await asyncio.sleep(0)

    async def _parse(self, function, argument):
        return function(argument)

    async def _read(self, file):
        return read(file)

    async def _process_item(self, page):
        await self._step()
        self.delivered.append(path_of(page.url))
        self._buffer.add(page)
        self._buffer.add_images(page.url, page.image_urls)
        return True

    async def _send(self, prepared):
        await self._step()
        request, jar = prepared.request, self._jars.setdefault(prepared.cookie_jar, SimpleCookie())
        _, _, host, path = request.url.split("/", 3)
        if not host.startswith("127.0.0.1:"):
            raise PageError("no test leaves this machine")
        with closing(HTTPConnection(host)) as connection:
            cookies = {"Cookie": "; ".join(f"{name}={cookie.value}" for name, cookie in jar.items())}
            connection.request(request.method, f"/{path}", request.body or None, cookies | prepared.headers)
            response = connection.getresponse()
            body, status = response.read(), response.status
        headers = {name.lower(): value for name, value in response.getheaders()}
        jar.load(headers.get("set-cookie", ""))
        error = PageError(f"HTTP {status}", status, transient=status >= 500) if status >= 300 else None
        source = PageSource(request.url, body.decode(errors="replace"), "utf-8", headers)
        return HttpResponse(source, status, body, error)
