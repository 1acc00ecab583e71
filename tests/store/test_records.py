"""Checks that SQLite, PostgreSQL and MySQL store, compare and sort records in the same way."""

import random

import pytest
from sqlalchemy import insert, update

from sitecrawler.config.folder import DataFolder
from sitecrawler.crawl.sql_queue import SqlQueue
from sitecrawler.crawl.task import CrawlTask
from sitecrawler.exceptions import StorageError
from sitecrawler.items import Failure, Outlinks, Page
from sitecrawler.lists import list_queries
from sitecrawler.store import failures, outbox, outlinks, pages, robots_cache, schema, sources
from sitecrawler.store.database import Database
from sitecrawler.store.format_check import FORMAT
from tests.support.board import Board
from tests.support.stored_pages import stream_pages

LONG = "http://h.test/" + "长" * 3000
URLS = [f"http://h.test/{path}" for path in ("a", "A", "a ", "á", "_", "😀", "😁", "B")] + [f"{LONG}b", f"{LONG}a"]


def page(url="http://h.test/", **overrides):
    return Page(url=url, **{"site": "h.test", "title": "", "text": "", "depth": 0} | overrides)


def stored(database):
    return database.read(lambda connection: [saved for _, saved in stream_pages(connection)])


def test_urls_that_are_long_or_nearly_alike_stay_apart_and_sort_by_code_point(database):
    for title in ("first", "second"):
        database.write(pages.save, [page(url, title=title, first_seen=title) for url in URLS])
        database.write(failures.save, "crawl", {url: Failure(url, title, 500, url, True) for url in URLS})
    assert [(saved.url, saved.title, saved.first_seen) for saved in stored(database)] == [
        (url, "second", "first") for url in URLS
    ]
    assert [database.read(pages.find, url).url for url in URLS] == URLS
    assert database.read(lambda connection: list(failures.stream(connection))) == [
        Failure(url, "second", 500, url, True) for url in sorted(URLS)
    ]


def test_any_text_round_trips_with_nul_and_lone_surrogates_replaced(database):
    def page_with(text):
        fields = {"z": text, text: "a", "a": ""}
        return page(
            title=text, text=text, other_text=text, list=text, fields=fields, files=[{text: text}], fetched_at=""
        )

    harmless = "通知😀 'q' \"d\" %s %(x)s :y ? \\ \\u0000 \r\n\x1a\uffff "
    database.write(pages.save, [page_with(f"\0{harmless}\\\0\udc80\ud83d")])
    (found,), expected = stored(database), page_with(f"\ufffd{harmless}\\\ufffd\ufffd\ufffd")
    assert (found, list(found.fields)) == (expected, list(expected.fields))
    assert database.read(pages.find, "http://h.test/\0\udc80") is None


def test_records_larger_than_a_mysql_packet_round_trip(database):
    text = "".join(f"第{number}号事项的通知 " for number in range(700_000))
    links, body = Outlinks(tuple(f"http://h.test/{number}" for number in range(50_000))), bytes(range(256)) * 2000
    large = page(text=text, other_text=text[:100_000])
    assert len(text.encode()) > 2**24
    database.write(pages.save, [large])
    database.write(outlinks.save, "crawl", {large.url: links})
    database.write(robots_cache.save, large.url, body)
    is_intact = stored(database) == [large] and database.read(outlinks.find, "crawl", large.url) == links
    assert is_intact
    assert database.read(robots_cache.find, large.url) == body


def test_a_record_too_large_for_mysql_is_an_error_and_not_an_outage(mariadb, tmp_path):
    noise = random.Random(0).randbytes(1_500_000).hex()
    mariadb.execute(f"SET GLOBAL max_allowed_packet = {2**20}")
    try:
        folder = DataFolder(tmp_path, mariadb.new_database())
        with Database.open_or_create(folder) as database, pytest.raises(StorageError, match="max_allowed_packet"):
            database.write(pages.save, [page(text=noise)])
    finally:
        mariadb.execute("SET GLOBAL max_allowed_packet = DEFAULT")


def test_ids_have_64_bits(database):
    database.write(pages.save, [page()])
    database.write(lambda connection: connection.execute(update(schema.pages).values(id=2**40)))
    database.write(lambda connection: connection.execute(insert(schema.outbox).values(id=2**50, page_id=2**40)))
    taken, changes = database.read(outbox.read_batch, database.read(outbox.get_entry_ids), 1000)
    assert (taken, changes[2**40].url) == (1, page().url)


def test_a_link_to_an_impossibly_long_host_can_be_queued_and_recorded_as_failed(database):
    task, queue = CrawlTask(f"http://{'a' * 5000}.test/"), SqlQueue(database, "crawl")
    queue.update([task], [])
    assert queue.claim(*queue.get_hosts(0), 0, 9) == [task]
    database.write(failures.save, "crawl", {task.url: Failure(task.url, "no such host", None, None, True)})
    assert list(database.read(failures.count_by_site).values()) == [1]


def test_lists_whose_names_are_nearly_alike_stay_apart(database, collector, site):
    collector.folder, board = database.folder, Board(site, rows=2)
    for number in range(5):
        collector.collect_by(f"list{number}.yaml", board.config)
    names = ["news", "News", "news ", "😀" * 300, "😁" * 300]
    with database.writing() as connection:
        for number, name in enumerate(names):
            connection.execute(update(schema.sources).where(schema.sources.c.name == f"list{number}").values(name=name))
    with database.reading() as connection:
        assert (
            list_queries.get_list_names(connection)
            == sorted(source.name for source in sources.get_all(connection, sources.SourceKind.LIST))
            == sorted(names)
        )
        assert [[link.list for link in list_queries.stream_stored_rows(connection, name=name)] for name in names] == [
            [n, n] for n in names
        ]
    assert [saved.lists for saved in stored(database)] == [tuple(sorted(names))] * 2


def test_a_store_keeps_its_identity_and_a_newer_one_is_refused(database, tmp_path):
    with Database(database.folder) as again, Database.open_or_create(DataFolder(tmp_path)) as other:
        assert again.identity == database.identity != other.identity
    with database.writing() as connection:
        connection.execute(update(schema.store_info).values(format=FORMAT + 1))
        if not database.folder.database_url:
            connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(StorageError, match="newer version"):
        Database.open_or_create(database.folder)
