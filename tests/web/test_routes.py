"""Tests the API, the feeds, the stored files and the responses to bad requests."""

import re
import sqlite3
from contextlib import closing
from urllib.parse import quote, urlencode

import feedparser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from sitecrawler.web.status_views import strip_folders
from tests.support.board import Board, title
from tests.web.conftest import MARKUP, Served, make_client

LIST = quote("通知 & <i>news")


def test_the_api_gives_the_total_the_hits_and_the_counts(collection):
    answer = collection.get(f"api/search?q={quote('通知')}&sort=newest&limit=3&page=2").json()
    assert (answer["total"], [hit["title"] for hit in answer["hits"]]) == (23, [title(20), title(19), title(18)])
    assert answer["lists"] == [{"list": "通知 & <i>news", "total": 23}]
    hit = answer["hits"][0]
    assert ("".join(hit["snippet_parts"]), hit["snippet_parts"][1]) == (hit["snippet"], "通知")
    assert collection.get(f"api/search?list={LIST}&since=2020-01-03&until=2020-01-04").json()["total"] == 2
    assert collection.get("api/search?q=-heron").json()["total"] == 0


def test_a_stored_text_and_a_feed_entry_do_not_repeat_the_title(site, user):
    site.pages["/"] = "<title>Tides</title><h1>Tides</h1><p>They turn twice a day.</p>"
    user.crawl(site.url())
    assert user.records("export", "pages")[0]["text"].startswith("Tides\n")
    served = Served(user.serve(), site, user)
    for path in ("feed.xml", f"page?url={site.url()}"):
        assert re.findall("<p[^>]*>(.*)</p>", served.get(path).data.decode()) == ["They turn twice a day."]


def test_no_query_breaks_a_page_a_feed_or_the_api(collection):
    @settings(max_examples=40)
    @given(st.text() | st.lists(st.sampled_from([*"<>&\"'\x00\x1b\uffff%{}-", MARKUP])).map("".join))
    def ask(typed):
        query = urlencode({"q": "heron " + typed})
        assert "total" in collection.get(f"api/search?{query}").json()
        assert etree.fromstring(collection.get(f"feed.xml?{query}").data).findtext("{*}title").startswith("heron")
        assert not re.search(rb"<script|<img|[\x00\x1b]", collection.get(f"?{query}").data)

    ask()


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("?page=0", "page"),
        ("?page=1001", "page"),
        pytest.param("images?page=" + "9" * 5000, "page", id="huge"),
        ("status?page=x", "page"),
        ("?since=2026-02-30", "since"),
        ("?sort=<b>", "sort"),
        ("images?site=a%20b", "site"),
        ("api/search?q=a&limit=101", "limit"),
        ("api/search?until=soon", "until"),
        ("api/search?list=%00", "list"),
        ("feed.xml?list=no+such+list", "list"),
        ("feed.xml?site=no-such.test", "site"),
        ("feed.xml?q=-heron", "q"),
        ("feed.xml?q=" + quote("通知", encoding="gbk"), "q"),
        ("?list=%FF", "list"),
        ("page", "url"),
    ],
)
def test_a_bad_parameter_gets_a_400_that_names_it(collection, path, name):
    reply = collection.get(path)
    assert (reply.status, f"“{name}”" in reply.data.decode()) == (400, True)
    assert not path.startswith("api") or reply.json()["parameter"] == name


@pytest.mark.parametrize(
    "path",
    [
        "files/..%2Fstore.sqlite",
        "files/%2E%2E/%2E%2E/secret",
        "files/%2F{home}/secret",
        "files/link",
        "files/%00",
        pytest.param("files/" + "x" * 5000, id="long"),
        "images/%2E%2E/store.sqlite",
        "images/nothing",
        "static/..%2Fapp.py",
        "page?url=file://{home}/secret",
    ],
)
def test_nothing_but_stored_files_can_be_read(collection, path):
    secret = collection.user.write("secret", "secret")
    if not (link := collection.user.data / "files/link").is_symlink():
        link.symlink_to(secret)
    assert collection.get(path.format(home=collection.user.home)).status == 404


@pytest.mark.parametrize("path", ["", "api/search", "feed.xml", "status", "images"])
def test_loopback_server_rejects_other_host_names(collection, path):
    refused = collection.get(path, Host="rebound.test:8000")
    assert (refused.status, b"Host header" in refused.data) == (400, True)
    assert collection.get(path, Host="localhost:8000").status == 200


def test_the_status_page_names_a_config_without_its_folder(site, user):
    site.pages["/"] = '<form><input name="user"><input type="password" name="password"></form>'
    config = user.write("my lists/news.yaml", f"start: {site.url()}\nitems: li\n")
    assert str(config) in user.collect(config, status=1)
    page = Served(user.serve(), site, user).get("status").data.decode()
    assert ("news.yaml" in page, user.home.name in page, "my lists" in page) == (True, False, False)


@pytest.mark.parametrize(
    ("problem", "shown"),
    [
        ("Add a login to ../lists/a.XML.", "Add a login to a.XML."),
        ("OSError('/srv/data/x')", "OSError('x')"),
        ('http://h.test/a/b.xml gave text/html, and "//ul/li" matched nothing', None),
        ("build it: url: {template: '/view/{id}'}", None),
    ],
)
def test_strip_folders_keeps_urls_and_selectors(problem, shown):
    assert strip_folders(problem) == (shown or problem)


def test_server_is_read_only(collection):
    assert {collection.get("api/search", method).status for method in ("POST", "PUT", "DELETE")} == {405}


@pytest.mark.parametrize(
    ("accept_language", "language"),
    [("zh-CN,en;q=0.9", "zh-Hans"), ("de,zh-TW;q=0.5,en;q=0.4", "zh-Hans"), ("en-GB,zh;q=0.9", "en"), ("zh;q=0", "en")],
)
def test_language_is_the_first_accepted_one_with_a_translation(collection, accept_language, language):
    reply = collection.get("", Accept_Language=accept_language)
    assert f'<html lang="{language}"'.encode() in reply.data
    assert reply.headers["Vary"] == "Accept-Language, Cookie"


def test_the_language_switch_keeps_the_search_and_outranks_the_browser(collection):
    client, english = make_client(collection.user), {"Accept-Language": "en"}
    [switch] = etree.HTML(client.get("/?q=heron&lang=unknown", headers=english).text).cssselect("a.language")
    assert (switch.text, switch.get("lang"), switch.get("href")) == ("中文", "zh-Hans", "?q=heron&lang=zh")
    for path in (f"/{switch.get('href')}", "/images"):
        assert '<html lang="zh-Hans">' in client.get(path, headers=english).text
    assert '<html lang="en">' in client.get("/?lang=en", headers={"Accept-Language": "zh"}).text


def test_server_works_on_each_back_end_and_shows_later_runs(backend, site, user):
    user.env |= backend
    board = Board(site, rows=2)
    config = user.write("news.yaml", board.config)
    user.collect(config)
    served = Served(user.serve(), site, user)
    board.publish(1)
    user.collect(config)
    assert [entry.title for entry in feedparser.parse(served.get("feed.xml?list=news").data).entries] == [
        title(n) for n in (3, 2, 1)
    ]
    assert b"<mark>word3x</mark>" in served.get("?q=word3x").data


def test_in_an_outage_visitors_get_a_503_and_no_page_names_the_server(server, relay, site, user):
    user.env |= {"SITECRAWLER_ELASTICSEARCH": f"http://me:hunter2@{relay.host}", "SITECRAWLER_INDEX": server.alias}
    site.pages["/"] = "<p>heron</p>"
    user.crawl(site.url())
    served = Served(user.serve(), site, user)
    relay.meddle = lambda seen: relay.error(503, "cluster_block_exception")
    page, status = served.get("?q=heron"), served.get("status")
    assert (page.status, relay.host.encode() in page.data) == (503, False)
    assert (status.status, b"at least 0 pages" in status.data, relay.host.encode() in status.data) == (200, True, False)
    relay.meddle = lambda seen: None
    assert served.get("api/search?q=heron").json()["total"] == 1


def test_status_page_flags_a_list_that_is_no_longer_run(site, user):
    user.collect(user.write("news.yaml", Board(site, rows=2).config))
    with closing(sqlite3.connect(user.data / "store.sqlite")) as store, store:
        store.execute("UPDATE runs SET started_at = '2020-01-04T00:00:00+00:00'")
    assert user.records("status", "--json")[0]["lists"][0]["health"] == "unwatched"


def test_server_listens_on_loopback_and_reports_a_port_in_use(collection):
    assert collection.url.startswith("http://127.0.0.1:")
    port = collection.site.server_port
    assert "--port" in collection.user.run("sitecrawler", "serve", "--port", port, status=2).stderr
