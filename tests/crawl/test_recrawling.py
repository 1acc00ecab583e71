"""Tests that a second crawl rewrites changed pages, removes deleted ones, and touches nothing else."""

import json
import sqlite3
import zlib
from contextlib import closing

import pytest

from sitecrawler.extract.responses.validators import get_reliable_etag
from tests.support.board import Board
from tests.support.drawing import encode, scene
from tests.support.site import Reply, linking, redirect, served, showing

MAINTENANCE = '<meta name="robots" content="noindex"><title>通知</title>系统维护中，请稍后再试'


def serve_with_etags(site):
    """Make the site send and honour ETags. Return its pages, and a log of the paths whose bodies it has sent."""
    pages, sent = site.pages, []

    def answer(seen):
        if not isinstance(page := pages.get(seen.path, Reply(status=404)), str):
            return page
        tag = f'"{zlib.crc32(page.encode())}"'
        if seen.headers["If-None-Match"] == tag:
            return Reply(status=304, content_type=None)
        sent.append(seen.path)
        return Reply(page, headers={"ETag": tag})

    site.pages, site.otherwise = {}, answer
    return pages, sent


def get_index_stamp(user):
    with closing(sqlite3.connect(user.data / "index.sqlite")) as index:
        return index.execute("SELECT stamp FROM stamp").fetchall()


def test_an_unchanged_site_sends_no_body_and_causes_no_write_to_the_index(site, user):
    site.add_tree(30)
    pages, sent = serve_with_etags(site)
    pages["/9"] += showing("/late.png")
    user.crawl(site.url("/0"))
    before, stamp = user.pages(), get_index_stamp(user)
    sent.clear()
    user.crawl(site.url("/0"))
    assert (sent, get_index_stamp(user)) == ([], stamp)
    pages["/late.png"] = served(encode(scene(1)), "image/png")
    assert "0 new, 0 changed, 30 unchanged, 0 gone" in user.crawl(site.url("/0"), "-o", "feed.jsonl")
    assert (sent, list(user.images())) == ([], ["/late.png"])
    fed = {page["url"]: page for page in map(json.loads, (user.home / "feed.jsonl").read_text().splitlines())}
    assert [fed[page["url"]] | {"fetched_at": ""} for page in before.values()] == [
        page | {"fetched_at": ""} for page in before.values()
    ]

    pages |= {"/29": f"<p>heron</p>{linking('/30')}", "/30": "egret"}
    assert "1 new, 1 changed, 29 unchanged, 0 gone" in user.crawl(site.url("/0"), "--depth", 9)
    moved = {path for path, page in user.pages().items() if page["changed_at"] != before.get(path, page)["changed_at"]}
    assert (sent, moved, user.search("heron"), user.search("n29x")) == (["/29", "/30"], {"/29"}, ["/29"], [])

    sent.clear()
    user.crawl(site.url("/0"), "--content", "p")
    assert len(sent) == 31


@pytest.mark.parametrize("are_links_kept", [True, False])
def test_pages_that_are_gone_are_removed_and_pages_that_fail_are_kept(site, user, are_links_kept):
    removed = {
        "/404": Reply(status=404),
        "/410": Reply(status=410),
        "/noindex": '<meta name="robots" content="noindex">bird',
        "/moved": redirect("/new", 301),
        "/moved-away": redirect("http://elsewhere.test/", 301),
        "/sent-home": redirect("/", 302),
        "/soft-404": "Page not found",
    }
    failing = {
        "/same": "bird /same",
        "/403": Reply(status=403),
        "/500": Reply(status=500),
        "/detour": redirect("/same", 302),
        "/moved-into-an-outage": redirect("/500", 301),
        "/maintenance": MAINTENANCE,
    }
    filler = {f"/{number}": f"Number {number}" for number in range(60)}
    site.pages |= {path: f"bird {path}" for path in removed | failing} | filler
    site.pages["/"] = linking(*site.pages)
    user.crawl(site.url())
    site.pages |= removed | failing | {"/new": "bird /new"} | ({} if are_links_kept else {"/": linking(*filler)})
    assert "7 gone" in user.crawl(site.url(), status=int(are_links_kept))
    assert user.pages().keys() - filler.keys() == {"/", "/new", *failing}
    assert set(user.search("bird")) == {"/new", *failing}
    broken_links = {"/404", "/410"} if are_links_kept else set()
    assert user.failures().keys() == {"/403", "/500", "/maintenance", *broken_links}


def test_a_narrower_crawl_does_not_check_stored_pages_beyond_its_reach(site, user):
    site.add_tree(21)
    site.pages["/apart"] = "heron"
    user.crawl(site.url("/0"))
    del site.pages["/20"]
    for arguments, expected_requests in ((["--depth", 1], 5), (["--max-pages", 3], 3)):
        site.log.clear()
        user.crawl(site.url("/0"), *arguments)
        assert len(site.hits) == expected_requests
    site.log.clear()
    user.crawl(site.url("/apart"))
    assert (list(site.hits), len(user.pages())) == (["/apart"], 22)


def test_a_deleted_start_page_is_removed_if_another_start_page_works(site, user):
    site.pages |= {"/a": "heron", "/b": "egret"}
    user.crawl(site.url("/a"), site.url("/b"), "--depth", 0)
    del site.pages["/b"]
    user.crawl(site.url("/a"), site.url("/b"), "--depth", 0)
    assert list(user.pages()) == ["/a"]


def test_workers_find_what_is_gone_on_a_database_server(site, user, redis, database_server):
    user.env |= {"SITECRAWLER_REDIS": redis.url, "SITECRAWLER_DATABASE": database_server.new_database()}
    site.add_tree(10)
    pages, sent = serve_with_etags(site)
    user.crawl(site.url("/0"))
    sent.clear()
    pages["/2"] = "No links."
    del pages["/9"]
    assert "0 new, 1 changed, 8 unchanged, 1 gone" in user.crawl(site.url("/0"))
    assert (sent, user.search("n9x")) == (["/2"], [])


NOTICE = (
    "<p>The harbour office invites bids for dredging the north channel, to be finished before the winter comes.</p>"
)


def test_a_304_with_noindex_removes_the_page_and_a_new_attachment_ends_a_duplicate(site, user):
    def heron(headers):
        return lambda seen: Reply(status=304, headers=headers) if seen.headers["If-None-Match"] else whole(headers)

    def whole(headers):
        return Reply("heron", headers=headers | {"ETag": '"1"'})

    site.pages = {"/": linking("/a", "/b", "/c", "/heron"), "/heron": heron({})}
    site.pages |= {"/a": NOTICE + linking("/1.zip"), "/b": NOTICE + linking("/2.zip"), "/c": NOTICE + linking("/2.zip")}
    user.crawl(site.url())
    assert sorted(user.search("dredging")) == ["/a", "/b"]
    site.pages |= {"/heron": heron({"X-Robots-Tag": "noindex"}), "/c": NOTICE + linking("/3.zip")}
    assert "4 unchanged, 1 gone" in user.crawl(site.url())
    assert sorted(user.search("dredging")) == ["/a", "/b", "/c"]


def test_a_crawled_page_is_parsed_again_after_its_list_is_forgotten(site, user, collector):
    board = Board(site, rows=1)
    collector.collect(board)
    user.env["SITECRAWLER_DATA"] = str(collector.folder.path)
    pages, _ = serve_with_etags(site)
    pages[board.path(1)] = "heron"
    user.crawl(site.url(board.path(1)))
    user.run("sitecrawler", "forget", "--list", board.name)
    assert "1 changed" in user.crawl(site.url(board.path(1)))


@pytest.mark.parametrize(
    ("etag", "second", "is_trusted"), [('"5ed4d1a0-8"', 0, False), ('"5ed4d1a0-8"', 1, True), ('"hash"', 0, True)]
)
def test_a_time_based_etag_is_not_trusted_in_the_second_of_the_response(etag, second, is_trusted):
    date = "Mon, 01 Jun 2020 10:00:0{} GMT".format
    assert bool(get_reliable_etag(etag, date(0), date(second))) == is_trusted


def test_every_crawl_of_a_script_shell_suggests_rendering(site, user):
    pages, _ = serve_with_etags(site)
    pages["/"] = '<div id="app"></div><script src="/app.js"></script>'
    assert ["--render" in user.crawl(site.url()) for _ in range(2)] == [True, True]
