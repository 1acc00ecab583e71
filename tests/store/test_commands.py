"""Runs the real commands against each database server."""

import json
import threading
from urllib.request import ProxyHandler, build_opener

from tests.support.board import Board
from tests.support.drawing import encode, scaled, scene
from tests.support.site import linking, served, showing
from tests.support.user import read_until, wait_until


def test_every_command_works(database_server, site, user):
    user.env["SITECRAWLER_DATABASE"] = database_server.new_database()
    site.pages = {"/": showing("/small", "/large") + linking("/a", "/A", "/gone"), "/a": "黑脸琵鹭 😀", "/A": "stork"}
    site.pages |= {"/small": served(encode(scaled(scene(1), 0.5))), "/large": served(encode(scene(1)))}
    assert "another data folder" not in user.crawl(site.url())
    board = Board(site, rows=7)
    assert "7 new items" in user.collect(user.write("news.yaml", board.config))

    assert user.pages().keys() == {"/", "/a", "/A"} | board.paths
    assert user.links("--list", "news").keys() == board.paths
    assert {image["path"] for image in user.images("--site", "127.0.0.1").values()} == user.picture_files()
    (kept,) = user.picture_files()
    assert user.run("sitecrawler", "images", "find", user.data / kept).stdout.split() == [site.url()]
    (status,) = user.records("status", "--json")
    assert (status["index_lag"], status["sites"][0]["failures"], status["lists"][0]["rows"]) == (0, 1, 7)
    assert "10 pages" in user.run("sitecrawler", "index", "sync", "-s", "SITECRAWLER_DATA=elsewhere").stdout

    searched = user.run("python", "-X", "importtime", "-c", _SEARCH)
    assert site.url("/a") in searched.stdout
    assert ("sqlalchemy" in searched.stderr, "out of sync" in searched.stderr) == (False, False)

    address, browser = user.serve(), build_opener(ProxyHandler({}))
    for path, shown in {"images": kept, "status": "/gone", "feed.xml?list=news": "word7x"}.items():
        assert shown in browser.open(address + path).read().decode()
    assert json.load(browser.open(f"{address}api/search?q=stork"))["total"] == 1
    assert not (user.data / "store.sqlite").exists()


_SEARCH = "import sys; from sitecrawler.commands import main; sys.argv[1:] = ['search', '琵鹭']; main()"


def test_a_crawl_and_a_collection_survive_a_crash_of_the_server(database_server, site, user):
    user.env["SITECRAWLER_DATABASE"] = database_server.new_database()
    site.add_tree(80)
    board, arrivals, is_down = Board(site, rows=20), [], threading.Event()

    def wait_for_outage(page):
        arrivals.append(page)
        is_down.wait(60)
        return page

    site.pages["/10"] = lambda _, page=site.pages["/10"]: wait_for_outage(page)
    board.before_detail = lambda number: wait_for_outage(None) if number == 10 else None
    runs = [
        user.start("sitecrawler", *arguments)
        for arguments in (("crawl", site.url("/0")), ("collect", user.write("news.yaml", board.config)))
    ]
    wait_until(lambda: len(arrivals) == 2)
    with database_server.stopped(crash=True):
        is_down.set()
        for run in runs:
            read_until(run.stderr, "Waiting up to")
    for run in runs:
        user.wait(run)
    assert user.pages().keys() == {f"/{number}" for number in range(80)} | board.paths
    assert (len(user.search("leaf")), set(site.hits.values()) <= {1, 2}) == (80, True)


def test_a_run_that_cannot_reach_its_database_fetches_nothing(postgresql, site, user):
    url = postgresql.new_database()
    output = user.crawl(site.url(), "-L", "DEBUG", "-s", f"SITECRAWLER_DATABASE={url}x", status=1)
    assert ("does not exist" in output, "s3cr" in output, site.log) == (True, False, [])
