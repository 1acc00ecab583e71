"""Runs the commands with SITECRAWLER_ELASTICSEARCH set: logins, outages, and switching from one index to another."""

import socket
import sqlite3
import ssl
from base64 import b64encode
from contextlib import closing

import pytest
import trustme

from tests.support.board import Board
from tests.support.drawing import encode, scene
from tests.support.search_server import Relay, is_bulk
from tests.support.site import Reply, linking
from tests.support.user import wait_until

PASSWORD = "s3cr@t/#?+wörd"


@pytest.fixture(autouse=True)
def three_pages(site):
    site.pages = {"/": "<p>heron</p>" + linking("/a", "/b"), "/a": "<p>egret</p>", "/b": "<p>stork</p>"}


@pytest.fixture
def on_server(user, server, relay):
    user.env |= {"SITECRAWLER_ELASTICSEARCH": relay.url(), "SITECRAWLER_INDEX": server.alias}


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_pages_reach_the_server_while_the_crawl_runs(on_server, site, user, server):
    site.pages["/b"] = lambda seen: wait_until(lambda: server.count() == 2, 25) or "<p>stork</p>"
    user.crawl(site.url())
    assert (user.search("stork"), (user.data / "index.sqlite").exists()) == (["/b"], False)


def test_only_changes_and_removals_are_sent(on_server, site, user, server, relay):
    user.crawl(site.url())
    site.pages["/a"] = "<p>ibis</p>"
    relay.log.clear()
    user.crawl(site.url())
    assert sum(seen.body.count(b"\n") for seen in relay.log if is_bulk(seen)) == 2
    with closing(sqlite3.connect(user.data / "store.sqlite")) as store, store:
        store.execute("INSERT INTO outbox (page_id) SELECT id FROM pages WHERE text = 'stork'")
        store.execute("DELETE FROM pages WHERE text = 'stork'")
    user.run("sitecrawler", "index", "sync")
    assert [user.search(word) for word in ("ibis", "egret", "stork")] == [["/a"], [], []]


def test_a_collected_list_is_indexed_on_the_server(on_server, site, user):
    user.collect(user.write("news.yaml", Board(site, rows=7).config))
    assert len(user.search("--list", "news", "--since", "2020-01-05", "通知")) == 4


def test_sync_fills_a_new_server_and_a_search_warns_when_its_index_is_out_of_sync(site, user, server):
    user.crawl(site.url())
    there = ("-s", f"SITECRAWLER_ELASTICSEARCH={server.url}", "-s", f"SITECRAWLER_INDEX={server.alias}")
    assert "index sync" in user.run("sitecrawler", "search", "heron", *there, status=1).stderr
    assert "Indexed 3 pages" in user.run("sitecrawler", "index", "sync", *there).stdout
    assert "out of sync" not in user.run("sitecrawler", "search", "heron").stderr

    site.pages["/a"] = "<p>ibis</p>"
    assert f"-s SITECRAWLER_INDEX={server.alias} WORDS" in user.crawl(site.url(), *there)
    assert "out of sync" in user.run("sitecrawler", "search", "ibis").stderr
    user.run("sitecrawler", "index", "sync")
    assert user.search("ibis") == user.search("ibis", *there) == ["/a"]


def test_an_outage_in_mid_crawl_loses_nothing(on_server, site, user, server, relay):
    def go_down(seen):
        wait_until(lambda: user.records("status", "--json")[0]["index_lag"] == 0 and server.count() == 1, 25)
        relay.meddle = lambda seen: Reply("<h1>Bad Gateway</h1>", 502)
        return "<p>egret</p>" + linking("/b")

    site.pages |= {"/": "<p>heron</p>" + linking("/a"), "/a": go_down}
    assert "2 pages waiting" in user.crawl(site.url(), status=1)
    (status,) = user.records("status", "--json")
    assert (status["index_lag"], "502" in status["index_problem"]) == (2, True)
    relay.meddle = lambda seen: None
    searched = user.run("sitecrawler", "search", "heron", "--json")
    assert ("2 pages waiting" in searched.stderr, len(searched.stdout.splitlines())) == (True, 1)
    assert "Indexed 2 pages" in user.run("sitecrawler", "index", "sync").stdout
    assert (server.count(), "waiting" in user.run("sitecrawler", "search", "heron").stderr) == (3, False)


def test_a_server_that_comes_back_empty_is_filled_by_the_next_run(on_server, site, user, server):
    user.crawl(site.url())
    server.close()
    user.crawl(site.url())
    assert server.count() == 3


def test_a_rejected_page_is_reported_and_blocks_no_other(on_server, site, user, server, relay):
    relay.reject_items(lambda document: 400 if document["text"] == "egret" else None)
    summary = user.crawl(site.url(), status=1)
    assert (f"{site.url('/a')}: 400" in summary, "1 page waiting" in summary, server.count()) == (True, True, 2)
    assert site.url("/a") in user.run("sitecrawler", "index", "rebuild", status=1).stderr
    relay.meddle = lambda seen: None
    user.run("sitecrawler", "index", "sync")
    assert server.count() == 3


def test_another_folders_pages_are_replaced_only_on_request(on_server, site, user, server):
    user.crawl(site.url())
    user.env["SITECRAWLER_DATA"] = str(user.home / "other")
    assert "another data folder" in user.crawl(site.url("/a"), status=2)
    assert server.count() == 3
    user.run("sitecrawler", "index", "rebuild")
    user.crawl(site.url("/a"))
    assert server.count() == 1


@pytest.mark.parametrize("what", ["nothing", "a web site"])
def test_a_wrong_server_url_is_reported_before_the_crawl_and_the_pages_are_stored(site, web, user, closed_port, what):
    web.pages["/"] = "<h1>It works</h1>"
    host = f"127.0.0.1:{closed_port}" if what == "nothing" else web.host
    setting = f"SITECRAWLER_ELASTICSEARCH=http://elastic:{PASSWORD}@{host}"
    output = user.crawl(site.url(), "-s", setting, "-L", "DEBUG", status=1)
    assert output.index(f"at http://{host}") < output.index("Crawling http")
    assert ("at least 3 pages waiting" in output, "s3cr" in output, "wörd" in output) == (True, False, False)


def test_a_password_or_an_api_key_is_sent_and_a_wrong_one_stops_the_run_before_it_fetches(site, user, server, relay):
    accepted = [
        f"Basic {b64encode(f'elastic:{PASSWORD}'.encode()).decode()}",
        f"ApiKey {b64encode(b'id:key').decode()}",
    ]
    relay.meddle = lambda seen: seen.headers["Authorization"] not in accepted and relay.error(401, "security_exception")
    user.env |= {"SITECRAWLER_INDEX": server.alias, "SITECRAWLER_ELASTICSEARCH": f"elastic:hunter2@{relay.host}"}
    output = user.crawl(site.url(), status=2)
    assert ("refused the password" in output, "hunter2" in output, site.log) == (True, False, [])
    assert "USER:PASSWORD@" in output  # The advice must not be masked like a real login.

    user.env["SITECRAWLER_ELASTICSEARCH"] = f"http://elastic:{PASSWORD}@{relay.host}/"
    user.crawl(site.url())
    user.env |= {"SITECRAWLER_ELASTICSEARCH": relay.url(), "SITECRAWLER_ELASTICSEARCH_API_KEY": "id:key"}
    assert user.search("egret") == ["/a"]


@pytest.mark.parametrize("product", ["elasticsearch", "opensearch"])
def test_a_server_works_with_a_private_ca_a_path_prefix_and_rights_to_only_the_index(site, user, server, product):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(user.home / "ca.pem")

    def meddle(seen):
        seen.path = seen.path.split("/es", 1)[1]
        return seen.path == "/" and relay.error(403, "security_exception")

    with closing(Relay(server, tls)) as relay:
        relay.meddle = meddle
        if product == "opensearch":
            relay.pose_as_opensearch()
        user.env |= {"SITECRAWLER_ELASTICSEARCH": relay.url("/es/"), "SITECRAWLER_INDEX": server.alias}
        assert "SITECRAWLER_ELASTICSEARCH_CA" in user.crawl(site.url(), status=2)
        user.env["SITECRAWLER_ELASTICSEARCH_CA"] = "ca.pem"
        user.crawl(site.url())
        assert user.search("egret") == ["/a"]


def test_a_missing_client_names_its_extra(on_server, site, user):
    user.env["PYTHONPATH"] = str(user.write("hidden/elasticsearch.py", "raise ImportError").parent)
    assert "pip install '.[elasticsearch]'" in user.crawl(site.url(), status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-s", "SITECRAWLER_ELASTICSEARCH=ftp://me:hunter2@h.test"], "Bad SITECRAWLER_ELASTICSEARCH"),
        (["-s", "SITECRAWLER_ELASTICSEARCH=http://me:hunter2"], "Bad SITECRAWLER_ELASTICSEARCH"),
        (["-s", "SITECRAWLER_INDEX=logs-*"], "Bad SITECRAWLER_INDEX"),
        (["-s", "SITECRAWLER_INDEX=News"], "lower-case"),
        (["-s", "SITECRAWLER_ELASTICSEARCH=h.test", "-s", "SITECRAWLER_ELASTICSEARCH_CA=none.pem"], "No such file"),
        (["-s", "SITECRAWLER_ELASTICSEARCH=h.test", "-s", "SITECRAWLER_ELASTICSEARCH_API_KEY=a hunter2"], "key alone"),
        (["-s", "https://me:hunter2@h.test"], "NAME=VALUE"),
        (["https://me:hunter2@h.test"], "unrecognized"),
    ],
)
def test_a_bad_setting_is_named_without_its_password(user, arguments, cause):
    output = user.run("sitecrawler", "index", "sync", *arguments, status=2).stderr
    assert (cause in output, "hunter2" in output) == (True, False)


def test_a_page_has_the_urls_of_its_pictures_whenever_they_arrive(on_server, site, user, server):
    def get_pictures():
        hits = server.ask("GET", f"/{server.alias}/_search?q=image_urls:*")["hits"]["hits"]
        return {hit["_source"]["url"]: hit["_source"]["image_urls"] for hit in hits}

    site.pages |= {f"/{seed}.png": Reply(encode(scene(seed)), content_type="image/png") for seed in (1, 2)}
    site.pages["/a"] = "<p>egret</p><img src=2.png><img src=1.png><img src=missing.png>"
    user.crawl(site.url(), "--images", "none")
    assert get_pictures() == {}
    user.crawl(site.url())
    assert get_pictures() == {site.url("/a"): [site.url("/1.png"), site.url("/2.png")]}
    site.pages["/b"] = "<p>stork</p><footer><img src=1.png></footer>"
    user.crawl(site.url())
    expected = {site.url("/a"): [site.url("/1.png"), site.url("/2.png")], site.url("/b"): [site.url("/1.png")]}
    assert get_pictures() == expected
    user.run("sitecrawler", "index", "rebuild")
    assert get_pictures() == expected
