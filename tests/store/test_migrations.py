"""Checks that a store of each released format is migrated in every database, by any command, and after a kill."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import Engine, Index, MetaData, event, select, update

from sitecrawler.config.folder import DataFolder
from sitecrawler.store import schema
from sitecrawler.store.database import Database
from sitecrawler.store.format_check import FORMAT, OLDEST_FORMAT
from tests.alerts.test_webhook import FakeReceiver
from tests.images.test_gallery import KilledError, add_images, check_records, find_missing, list_files, load_records
from tests.support.board import Board, framed
from tests.support.formats import serve_demo_site, serve_list
from tests.support.user import CHECKOUT


def restore(user, number):
    user.data.mkdir()
    with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
        store.executescript((CHECKOUT / f"tests/data/format-{number}.sql").read_text("utf-8"))


@pytest.mark.parametrize("number", range(OLDEST_FORMAT, FORMAT))
def test_a_half_crawled_store_of_each_format_opens_and_resumes(user, web, number):
    restore(user, number)
    assert user.pages()["http://demo.test/guide/birds.html"]["published"] == "2026-03-12"
    assert user.failures().keys() == {"http://demo.test/gone"}

    serve_demo_site(web)
    user.crawl("demo.test", "demo.test/gone")
    assert (web.hits.total(), len(user.pages("--site", "demo.test"))) == (2, 7)
    assert user.search("黑脸琵鹭") == ["http://demo.test/guide/birds.html"]


@pytest.mark.parametrize("number", range(OLDEST_FORMAT, FORMAT))
def test_a_half_collected_list_of_each_format_resumes(user, web, number):
    restore(user, number)
    assert "3 new items" in user.collect(serve_list(user, web))
    assert len(user.search("--list", "news", "通知")) == 7


def test_an_index_of_an_earlier_layout_is_rebuilt_by_the_first_search(user):
    restore(user, OLDEST_FORMAT)
    with closing(sqlite3.connect(user.data / "index.sqlite")) as index:
        index.executescript("CREATE TABLE stamp (stamp); CREATE TABLE pages (id, url); PRAGMA user_version = 1")
    assert "from another version" in user.run("sitecrawler", "search", "heron").stderr
    assert user.search("黑脸琵鹭") == ["http://demo.test/guide/birds.html"]


@pytest.mark.parametrize("number", range(1, OLDEST_FORMAT))
def test_a_store_of_an_unreleased_format_is_refused_and_left_unchanged(user, site, number):
    restore(user, OLDEST_FORMAT)
    with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
        store.execute(f"PRAGMA user_version = {number}")
    before = (user.data / "store.sqlite").read_bytes()
    assert "cannot upgrade" in user.crawl(site.url(), status=1)
    assert ((user.data / "store.sqlite").read_bytes(), site.log) == (before, [])


def test_a_back_dated_row_is_announced_by_the_first_run_after_an_upgrade(site, collector):
    board, hook = Board(site), FakeReceiver(site, collector)
    board.before_list = lambda request: framed(board.items([9, 5, 4]))
    collector.collect(board)
    with closing(sqlite3.connect(collector.folder.store)) as store:
        store.executescript("UPDATE lists SET recipe = 'older'; UPDATE baselines SET recipe = 'older'")
        store.executescript("UPDATE sitecrawler_store SET format = 4")
    Database(collector.folder).close()

    board.before_list = lambda request: framed(board.items([9, 7, 5, 4]))
    collector.collect(board)
    assert hook.send() == [7]


def make_format_4(database):
    """Turn the store into format 4, with two similar images of which the smaller was deleted, as that format did."""
    add_images(database, "large", "small")
    (database.folder.path / load_records(database)["http://a.test/small"].own_path).unlink()
    with database.writing() as connection:
        for table in (schema.similar_files, schema.private_sites, schema.suspects):
            table.drop(connection)
        Index("ix_images_own_sha256", schema.images.to_metadata(MetaData()).c.own_sha256).drop(connection)
        connection.exec_driver_sql("ALTER TABLE images DROP COLUMN own_sha256")
        connection.execute(update(schema.store_info).values(format=4))
        if not database.folder.database_url:
            connection.exec_driver_sql("PRAGMA user_version = 4")


@pytest.mark.parametrize("killed_at", ["CREATE INDEX ix_images_own_sha256", "INSERT INTO sitecrawler_store"])
def test_an_upgrade_that_was_killed_is_finished_by_a_reader(database, killed_at):
    make_format_4(database)

    def die(_connection, _cursor, statement, *_):
        if statement.startswith(killed_at):
            raise KilledError

    event.listen(Engine, "before_cursor_execute", die)
    try:
        with pytest.raises(KilledError):
            Database(database.folder)
    finally:
        event.remove(Engine, "before_cursor_execute", die)

    with Database(database.folder) as upgraded:
        assert upgraded.fetch_all(select(schema.store_info)) == [(database.identity, FORMAT)]
        large, small = load_records(upgraded).values()
        assert (large.own_path, small.path, small.own_path) == (large.path, large.path, None)
        assert find_missing(upgraded) == ["small"]
        add_images(upgraded, "small")
        check_records(upgraded)
        assert (list_files(upgraded), find_missing(upgraded)) == ((["large"], ["small"]), [])


def test_a_reader_without_a_data_folder_upgrades_a_server(postgresql, tmp_path):
    with Database.open_or_create(DataFolder(tmp_path / "data", postgresql.new_database())) as database:
        make_format_4(database)
    with Database(DataFolder(tmp_path / "none", database.folder.database_url)) as reader:
        assert (len(load_records(reader)), reader.folder.path.exists()) == (2, False)
