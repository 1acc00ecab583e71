"""Checks that a run on a database server takes few round trips, since each may cost tens of milliseconds."""

import asyncio
from contextlib import closing

import pytest

from sitecrawler.config.environment import DuplicateLevel
from sitecrawler.config.folder import DataFolder
from sitecrawler.images import queries
from sitecrawler.images.gallery import Gallery
from sitecrawler.stats import ImageStats
from sitecrawler.store import pages, prefetch, runs, sources
from sitecrawler.store.bulk import stream_rows
from sitecrawler.store.database import Database
from sitecrawler.store.prefetch import StoredPages
from sitecrawler.store.schema import make_key
from tests.store.test_records import page, stored
from tests.support.board import Board
from tests.support.databases import DatabaseRelay
from tests.support.drawing import encode, scaled, scene
from tests.support.site import linking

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


def test_starting_a_run_deletes_only_the_oldest_runs_of_its_own_list(database):
    def start_runs(connection, name, count):
        source = sources.add(connection, sources.SourceKind.LIST, name, "h.test")
        return [runs.start_run(connection, source.id).run_id for _ in range(count)]

    few, many = database.write(start_runs, "few", 2), database.write(start_runs, "many", runs.MAX_LIST_RUNS + 2)
    assert [row.id for row in database.fetch_all(runs.runs.select().order_by("id"))] == few + many[2:]


def test_a_crawl_and_a_list_take_few_round_trips_in_a_first_and_a_second_run(postgresql, site, user):
    count, chain_length = 100, 20
    site.pages["/"] = linking(*(f"/{number}" for number in range(chain_length, count)))
    site.pages |= {f"/{number}": f"<title>Page {number}</title><p>leaf n{number}x</p>" for number in range(count)}
    for number in range(chain_length):
        site.pages[f"/{number + 1}"] += linking(f"/{number}")
    board = Board(site, rows=count, size=20)
    user.write(board.file, f"{board.config}reset: true\n")
    with closing(DatabaseRelay(postgresql, delay=0.006)) as relay:
        user.env["SITECRAWLER_DATABASE"] = relay.url(postgresql.new_database())
        commands = [("crawl", site.url("/"), "--depth", "99"), ("collect", board.file)] * 2
        for arguments, usual_trips in zip(commands, (110, 85, 130, 70), strict=True):
            relay.round_trips, site.log = 0, []
            user.run("sitecrawler", *arguments)
            assert len(site.hits) > count
            assert relay.round_trips < 1.5 * usual_trips  # On a busy machine, more timers fire.


def test_new_images_are_stored_in_a_batch_and_their_copies_are_still_found(relayed, relay):
    files = [encode(scene(seed)) for seed in range(12)]
    copies = [files[0], encode(scaled(scene(1), 0.5))]
    relayed.is_distant, gallery, stats = True, Gallery(relayed, DuplicateLevel.SIMILAR), ImageStats()

    async def add_all():
        await asyncio.gather(*(gallery.add(url, file, stats) for url, file in zip(URLS, files + copies, strict=False)))
        await gallery.close()

    asyncio.run(add_all())
    assert (stats.new, stats.duplicates, stats.similar) == (12, 2, 1)
    assert len(relayed.read(queries.get_file_paths, URLS)) == 14
    assert relay.round_trips < 120  # One at a time, they take over 300.
