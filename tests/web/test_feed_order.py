"""Tests which pages a feed holds, and in what order."""

from datetime import timedelta

import pytest
from lxml import etree
from sqlalchemy import update

from sitecrawler.items import utc_timestamp
from sitecrawler.search import searcher
from sitecrawler.search.query import SearchQuery, SortOrder
from sitecrawler.search.sync import sync_index
from sitecrawler.store import arrivals, pages
from sitecrawler.store.database import Database
from sitecrawler.store.schema import list_rows, make_key
from sitecrawler.store.schema import pages as pages_table
from tests.support.board import Board, title
from tests.support.history import History, url_of
from tests.web.conftest import serve_history


def read(history, query="", element="title"):
    reply = serve_history(history).get(f"feed.xml?{query}")
    assert reply.status_code == 200
    return [entry.findtext(f"{{*}}{element}") for entry in etree.fromstring(reply.data).findall("{*}entry")]


def named(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def days_ago(days):
    return utc_timestamp(-timedelta(days))


def test_a_back_dated_row_and_one_known_from_another_list_lead_a_long_lists_feed_once(database):
    history = History(database)
    ours, other = history.add_list("ours"), history.add_list("other")
    history.find(
        ours, named("old", 60), is_news=False, at=days_ago(9), dates=dict.fromkeys(named("old", 60), "2025-01-01")
    )
    history.find(other, ["shared"], at=days_ago(8), dates={"shared": "2001-01-01"})
    history.find(ours, ["late"], at=days_ago(1), dates={"late": "2000-01-01"})
    history.find(ours, ["shared"], dates={"shared": "2001-01-01"})
    history.sync()
    for query in ("list=ours", "list=ours&q=heron"):
        assert read(history, query) == ["shared", "late", *named("old", 48)]
        first, *rest = read(history, query, "updated")
        assert first > max(rest)
    assert read(history) == read(history, "q=heron") == ["late", "shared", *named("old", 48)]


def test_news_of_one_run_is_in_the_order_of_its_moments_or_else_of_the_list(history):
    dates = {"east": "2025-06-02T01:00:00+08:00", "west": "2025-06-01T20:00:00-05:00"}
    dates |= dict.fromkeys(["upper", "lower"], "2025-06-01")
    history.find(history.add_list("news"), ["a", "b", "upper", "east", "lower", "west"], dates=dates)
    assert read(history, "list=news") == ["a", "b", "west", "east", "upper", "lower"]


@pytest.mark.parametrize("query", ["", "q=heron", "site=h.test"])
def test_adding_a_long_list_leaves_a_feed_as_it_was(history, query):
    watched = history.add_list("watched")
    history.find(watched, ["old"], is_news=False, at=days_ago(3))
    history.find(watched, ["news"], at=days_ago(2))
    history.find(history.add_list("long"), named("backlog", 60), is_news=False)
    history.sync()
    assert read(history, query) == ["news", "old"]
    assert read(history, f"{query}&list=long") == named("backlog", 50)


@pytest.mark.parametrize("query", ["list=news", "q=heron"])
def test_a_feed_has_all_news_of_its_last_week_unless_it_has_a_limit(history, query):
    source = history.add_list("news")
    for prefix, count, age in (("stale", 5, 38), ("recent", 5, 36), ("new", 60, 30)):
        history.find(source, named(prefix, count), at=days_ago(age))
    history.sync()
    assert read(history, query) == named("new", 60) + named("recent", 5)
    assert [len(read(history, f"{query}&limit={limit}")) for limit in (3, 68)] == [3, 68]


def test_a_feed_ends_at_a_thousand_entries(history):
    history.find(history.add_list("news"), named("new", 1001), has_pages=False)
    assert read(history) == named("new", 1000)


def test_news_is_found_behind_many_batches_of_other_news_as_far_as_the_bound(history, monkeypatch):
    monkeypatch.setattr(arrivals, "_BATCH_SIZE", 7)
    source = history.add_list("news")
    history.find(source, ["egret"], at=days_ago(2))
    for run in range(6):
        history.find(source, named(f"run{run}-", 20), at=days_ago(1))
    history.find(history.add_list("long"), ["egret 2"], is_news=False)
    history.sync()
    assert (read(history, "q=egret"), len(read(history))) == (["egret"], 121)
    monkeypatch.setattr(arrivals, "MAX_ARRIVALS", 70)
    assert len(read(history)) == 70


def test_a_feed_with_no_words_needs_no_index_and_has_rows_with_no_page(history):
    source = history.add_list("news")
    history.find(source, ["old file"], is_news=False, has_pages=False, at=days_ago(2))
    history.find(source, ["file"], has_pages=False, dates={"file": "2020-01-01"})
    history.find(source, ["page"], site="b.test:81")
    assert read(history, "list=news") == ["page", "file", "old file"]
    assert read(history, element="summary") == ["heron", ""]
    assert (read(history, "site=b.test"), read(history, "until=2020-01-01")) == (["page"], ["file"])
    assert serve_history(history).get("feed.xml?q=heron").status_code == 503


def test_a_crawls_news_is_in_the_feed_unless_it_is_gone_or_a_near_duplicate(history):
    history.find(history.add_crawl(), ["kept", "gone", "copy"], has_rows=False)
    with history.database.writing() as connection:
        pages.remove_pages(connection, [make_key(url_of("gone"))])
        connection.execute(update(pages_table).where(pages_table.c.title == "copy").values(duplicate_of=url_of("kept")))
    assert read(history) == ["kept"]


def test_undated_rows_keep_the_lists_order_though_they_were_seen_and_stored_minutes_apart(database):
    history = History(database)
    source = history.add_list("news")
    history.sync()
    history.find(source, named("first", 4), is_news=False, at=days_ago(2))
    history.find(source, named("second", 4), is_news=False, at=days_ago(1))
    with database.writing() as connection:
        for table in (list_rows, pages_table):
            connection.execute(update(table).where(table.c.title == "second3").values(first_seen=days_ago(0.99)))
    expected = named("second", 4) + named("first", 4)
    for rebuild in (False, True):
        sync_index(database, history.index, print, rebuild=rebuild)
        assert [
            hit.title for hit in searcher.search(history.index, SearchQuery(order=SortOrder.NEWEST), 9).hits
        ] == expected
    assert read(history) == read(history, "list=news") == expected


def test_a_renamed_lists_feed_keeps_its_url_and_its_ids(site, collector):
    board = Board(site, rows=2)
    collector.collect(board, "name: before")
    with Database(collector.folder) as database:
        history = History(database)
        ids = read(history, "list=before", "id")
        for name in ("between", "after"):
            board.publish(1)
            collector.collect(board, f"name: {name}")
        history.sync()
        for name in ("before", "between", "after"):
            assert read(history, f"list={name}", "id")[2:] == ids
        assert read(history, "list=before&q=通知") == [title(number) for number in (4, 3, 2, 1)]
        assert "?list=after&amp;sort=newest" in serve_history(history).get("feed.xml?list=before").text


def test_undated_news_leads_the_newest_pages_and_undated_backlog_ends_them(database):
    history = History(database)
    ours = history.add_list("ours")
    history.find(ours, ["undated", "dated"], is_news=False, at=days_ago(2), dates={"dated": "2001-01-01"})
    history.find(ours, ["news"])
    history.sync()
    hits = serve_history(history).get("api/search").json["hits"]
    assert [hit["title"] for hit in hits] == ["news", "dated", "undated"]
