"""Checks that a run on a database server takes few round trips, since each may cost tens of milliseconds."""

from contextlib import closing

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.store import pages, prefetch
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.database import Database
from sitecrawler.store.prefetch import StoredPages
from sitecrawler.store.schema import make_key
from tests.store.test_records import page, stored
from tests.support.databases import DatabaseRelay

URLS = [f"http://h.test/{number}" for number in range(40)]


@pytest.fixture
def relay(database_server):
    with closing(DatabaseRelay(database_server)) as opened:
        yield opened


@pytest.fixture
def relayed(database_server, relay, tmp_path):
    with Database.open_or_create(DataFolder(tmp_path, relay.url(database_server.new_database()))) as database:
        relay.round_trips = 0
        yield database


def test_writes_are_sent_with_their_commit_and_an_error_undoes_those_already_sent(relayed, relay):
    relayed.write(pages.save, [page(url, text="%s; 100% \\'") for url in URLS])
    assert relay.round_trips <= 3  # One would do, but an idle connection is tested, and the locks' has a heartbeat.

    def remove_and_fail(connection):
        raise ValueError(pages.remove_pages(connection, map(make_key, URLS)))

    with pytest.raises(ValueError, match=str(len(URLS))):
        relayed.write(remove_and_fail)
    assert [saved.text for saved in stored(relayed)] == ["%s; 100% \\'"] * len(URLS)


@pytest.mark.parametrize("size", [1, 7, 40])
def test_a_stream_gives_every_row_whatever_its_chunks(postgresql, tmp_path, size):
    with Database.open_or_create(DataFolder(tmp_path, postgresql.new_database())) as database:
        database.write(pages.save, [page(url) for url in URLS])
        query = pages.pages.select().order_by("id")
        assert database.read(lambda connection: [row.url for row in stream_rows(connection, query, size)]) == URLS


def test_a_prefetched_page_is_read_again_once_it_is_forgotten_or_old(database, monkeypatch):
    first, short, long, missing, forgotten = URLS[:5]
    texts = {first: "x" * 60_000, short: "old", long: "x" * 60_000, forgotten: "old"}
    database.write(pages.save, [page(url, text=text) for url, text in texts.items()])
    lookup = StoredPages(database)
    lookup.expect(URLS[:5])
    assert lookup.get(first).text == texts[first]
    database.write(pages.save, [page(url, text="new") for url in URLS[:5]])
    lookup.forget([forgotten])
    assert [lookup.get(url).text for url in (short, long, forgotten)] == ["old", "new", "new"]
    assert lookup.get(missing) is None
    monkeypatch.setattr(prefetch, "_MAX_AGE_SECONDS", 0)
    assert [lookup.get(url).text for url in (short, missing)] == ["new", "new"]
