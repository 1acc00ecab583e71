"""Tests that near-duplicates leave the search index, and return when they stop being duplicates."""

import pytest

from sitecrawler.items import Page
from sitecrawler.search import searcher
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.near_duplicates import marking
from sitecrawler.search.query import SearchFilters, SortOrder
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.sync import get_index_lag, sync_index
from sitecrawler.store import outbox, pages, schema
from sitecrawler.store.database import Database
from sitecrawler.store.pages import remove_pages
from tests.support.board import Board
from tests.support.site import Reply, linking
from tests.support.user import path_of

SITE = "http://127.0.0.1:1"
TEXT = "The harbour office invites bids for dredging the north channel, which is to be finished before the winter."


@pytest.fixture
def index(database):
    return EmbeddedIndex(database.folder.index, use_wal=True)


def save(database, *paths, text=TEXT, **more):
    batch = [Page(url=SITE + path, site="127.0.0.1:1", title="", text=text, depth=0, **more) for path in paths]
    database.write(pages.save, batch)
    database.write(outbox.add, [page.url for page in batch])


def hits(database, index, **options):
    sync_index(database, index, print, **options)
    found = searcher.search(index, parse_query("dredging", SearchFilters(), SortOrder.RELEVANCE), 10)
    return sorted(path_of(hit.url) for hit in found.hits)


def test_duplicates_are_recomputed_when_a_page_changes_or_is_removed(database, index):
    save(database, "/a", "/b", "/c", "/d")
    assert (hits(database, index), database.read(marking.count_duplicates), sync_index(database, index, print)) == (
        ["/a"],
        3,
        0,
    )
    save(database, "/d", canonical=SITE + "/b")
    assert hits(database, index) == ["/b"]
    save(database, "/b", text=f"{TEXT} Cancelled.")
    assert hits(database, index) == ["/a", "/b"]
    save(database, "/d", text=f"{TEXT}\nLot 2")
    assert hits(database, index) == ["/a", "/b", "/d"]

    database.write(remove_pages, [schema.make_key(SITE + "/a")])
    assert (hits(database, index), database.read(marking.count_duplicates)) == (["/b", "/c", "/d"], 0)


def test_rebuilt_index_leaves_duplicates_out(database, index, tmp_path):
    save(database, "/a", "/b")
    assert hits(database, index, rebuild=True) == ["/a"]
    assert get_index_lag(database, EmbeddedIndex(tmp_path / "unbuilt", use_wal=True)) == (1, None)


def test_change_during_marking_is_not_lost(database, index, monkeypatch):
    save(database, "/a", "/b")
    with monkeypatch.context() as patch:
        find = marking.find_duplicates
        patch.setattr(marking, "find_duplicates", lambda found: save(database, "/b", text="dredging") or find(found))
        sync_index(database, index, print)
    assert hits(database, index) == ["/a", "/b"]


def test_duplicate_on_a_list_becomes_the_original_even_if_its_fetch_fails(site, collector):
    board = Board(site, rows=1)
    board.before_detail = lambda _: Reply(status=500)
    urls = [site.url("/a"), site.url(board.path(1))]
    with Database.open_or_create(collector.folder) as database:
        database.write(pages.save, [Page(url=url, site=site.host, title="", text=TEXT, depth=0) for url in urls])
        marking.mark_duplicates(database)
        assert [page.duplicate_of for page in collector.pages().values()] == [None, urls[0]]
        collector.collect(board)
        marking.mark_duplicates(database)
        assert [page.duplicate_of for page in collector.pages().values()] == [urls[1], None]


def test_crawled_duplicates_give_one_hit_and_a_second_crawl_changes_nothing(site, user, backend):
    user.env |= backend
    site.pages = {
        "/": linking("/a", "/print/story", "/story"),
        "/story": f"<nav>Home</nav><p>{TEXT}</p>",
        "/a": Reply(f"<nav>Home</nav><p>{TEXT}</p>", headers={"Link": "</story>; rel=canonical"}),
        "/print/story": f"<p>{TEXT}</p><button>Print</button>",
    }

    def crawl():
        assert "2 pages left out of search" in user.crawl(site.url())
        return {path: (page["duplicate_of"], page["changed_at"]) for path, page in user.pages().items()}

    first = crawl()
    assert first["/a"][0] == first["/print/story"][0] == site.url("/story")
    assert (crawl(), user.search("dredging")) == (first, ["/story"])
    assert "left out" not in user.crawl(site.url("/missing"), status=1)


def test_notices_with_their_own_scan_or_attachment_stay_searchable_with_any_selectors(site, user, backend):
    user.env |= backend
    own = {f"/scan/{n}": f"<img src=/{n}.jpg>" for n in (1, 2)} | {f"/n/{n}": linking(f"/f/{n}") for n in (1, 2)}
    own["/n/2?from=menu"] = own["/n/2"]
    site.pages = {path: f"<p>{TEXT}</p>{markup}" for path, markup in own.items()} | {"/": f"<nav>{linking(*own)}</nav>"}
    user.crawl(site.url(), "--images", "none", "--links", "nav")
    assert sorted(user.search("dredging")) == ["/n/1", "/n/2", "/scan/1", "/scan/2"]
    site.pages["/scan/2"] = site.pages["/scan/1"]
    assert "6 unchanged" in user.crawl(site.url(), "--images", "none", "--links", "nav")
    assert sorted(user.search("dredging")) == ["/n/1", "/n/2", "/scan/1"]
