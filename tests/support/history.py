"""Writes the history of sources straight into a store, so that a test needs no site and no run."""

import pytest
from sqlalchemy import insert, update

from sitecrawler.config.folder import DataFolder
from sitecrawler.items import Page, utc_timestamp
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.sync import sync_index
from sitecrawler.store import runs, sources
from sitecrawler.store.database import Database
from sitecrawler.store.events import EventKind
from sitecrawler.store.runs import RunEnding
from sitecrawler.store.saving import save_pages
from sitecrawler.store.schema import events, list_rows, make_key
from sitecrawler.store.sources import SourceKind


def url_of(title, site="h.test"):
    return f"http://{site}/{title}"


class History:
    """Adds sources, and runs that find pages. Each page is named by its title."""

    def __init__(self, database):
        self.database = database
        self.index = EmbeddedIndex(database.folder.index)
        self.settings = {"SITECRAWLER_DATA": str(database.folder.path)}
        self.settings["SITECRAWLER_DATABASE"] = database.folder.database_url or ""

    def add_list(self, name, site="h.test", **values):
        return self.database.write(sources.add, SourceKind.LIST, name, site, **{"start": url_of("", site)} | values).id

    def add_crawl(self, site="h.test", **values):
        start = url_of("", site)
        return self.database.write(sources.add, SourceKind.CRAWL, start, site, **{"start": start} | values).id

    def run(self, source, ending=RunEnding.FINISHED, problem=None, **crawl_values):
        """Record a run that finds nothing. With no `ending`, it is still going or was killed."""
        log = self.database.write(runs.start_run, source, **crawl_values)
        if ending:
            self.database.write(runs.finish_run, log, ending, problem=problem)
        return log

    def find(self, source, titles, *, is_news=True, at=None, dates=None, has_pages=True, has_rows=True, site="h.test"):
        """Record a run that finds these rows, top first. Their pages are stored in the opposite order."""
        log, at, dates = self.run(source), at or utc_timestamp(), dates or {}
        found = [{"url": url_of(t, site), "site": site, "title": t, "published": dates.get(t)} for t in titles]
        row = {"list_id": source, "run_id": log.run_id, "fields": {}, "referrer": "", "state": "stored", "kept": ""}
        row |= {"attempts": 0, "first_seen": at, "stored_at": at}
        with self.database.writing() as connection:
            if has_rows:
                connection.execute(insert(list_rows), [row | each | {"key": make_key(each["url"])} for each in found])
            if has_pages:
                save_pages(connection, [Page(**each, text="heron", depth=1, fetched_at=at) for each in found[::-1]])
            if is_news:
                log.add_for_pages(connection, EventKind.NEW, [each["url"] for each in found[::-1]])
                connection.execute(update(events).where(events.c.run_id == log.run_id).values(at=at))

    def sync(self):
        sync_index(self.database, self.index, print)


@pytest.fixture
def history(tmp_path):
    with Database.open_or_create(DataFolder(tmp_path / "data")) as database:
        yield History(database)
