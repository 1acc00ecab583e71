"""Tests that feeds are valid Atom, and keep their ids."""

import re
from dataclasses import replace
from urllib.parse import quote

import feedparser
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from sitecrawler.config.folder import DataFolder
from sitecrawler.items import Page
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.sync import sync_index
from sitecrawler.store.database import Database
from sitecrawler.store.saving import save_pages
from sitecrawler.web.feeds import build_entry
from sitecrawler.web.iri import to_iri
from tests.support.board import title
from tests.web.conftest import MARKUP, PUBLIC, make_client

LIST = quote("通知 & <i>news")
FIRST_SEEN, CHANGED = "2026-04-14T06:00:00+00:00", "2026-04-15T01:00:00+00:00"
PAGE = Page(url="http://h.test/", site="h.test", title="", text="", depth=0, first_seen=FIRST_SEEN, changed_at=CHANGED)


def get_links(xml):
    return {link.get("rel"): link.get("href") for link in etree.fromstring(xml).findall("{*}link")}


def test_a_feed_holds_a_list_newest_first_and_is_sent_only_when_it_has_changed(collection):
    reply = collection.get(f"feed.xml?list={LIST}")
    feed = feedparser.parse(reply.data)
    assert (feed.bozo, feed.version, feed.feed.title, len(feed.entries)) == (False, "atom10", "通知 & <i>news", 23)
    entry = feed.entries[1]
    assert (entry.title, entry.published[:10], "word22x" in entry.content[0].value) == (title(22), "2020-01-23", True)
    assert entry.link == entry.id == collection.site.url("/linked/item/22.html")
    assert collection.get(f"feed.xml?list={LIST}", If_None_Match=reply.headers["ETag"]).status == 304
    assert len(feedparser.parse(collection.get(f"feed.xml?list={LIST}&q=word7x").data).entries) == 1


def test_crawled_text_stays_text_in_a_feed(collection):
    feed = etree.fromstring(collection.get("feed.xml?q=hostile").data)
    assert feed.findtext("{*}entry/{*}title").startswith(MARKUP)
    assert (MARKUP in feed.findtext(".//{*}p"), feed.findall(".//{*}script")) == (True, [])


def test_a_feed_of_a_known_site_may_be_empty(collection):
    assert collection.get("feed.xml?site=127.0.0.1&q=nowhere").status == 200


@pytest.mark.parametrize(
    "url",
    [
        "https://h.test/a/b.html?x=1&y=%e4%B8%AD+z;k=(1),*!$'~@:/?#top",
        "http://[::1]:8080/",
        "http://me:pw@bücher.test:80/通知/𠮷?",
        "urn:isbn:0451450523",
    ],
)
def test_an_ordinary_url_is_its_entrys_id(url):
    assert build_entry(replace(PAGE, url=url), "").id == url


@pytest.mark.parametrize(
    ("url", "iri"),
    [
        ("http://h.test/a|b c?d[0]={^}", "http://h.test/a%7Cb%20c?d%5B0%5D=%7B%5E%7D"),
        ("http://h.test/100%?a=%2&b=%20", "http://h.test/100%25?a=%252&b=%20"),
        ('http://[::1]/[1]#a#"\\`', "http://[::1]/%5B1%5D#a%23%22%5C%60"),
        ("http://a@b@h|.test:81/\n\u202e\uffff", "http://a%40b@h%7C.test:81/%0A%E2%80%AE%EF%BF%BF"),
    ],
)
def test_what_an_iri_may_not_hold_is_escaped_in_the_id_and_the_link(url, iri):
    entry = build_entry(replace(PAGE, url=url), "")
    assert (entry.id, entry.link) == (iri, iri)


@given(st.text() | st.text("%[]#@:/?|aF0 \n"))
def test_escaping_is_complete_after_one_pass(text):
    iri = to_iri(f"http://{text}")
    assert to_iri(iri) == iri
    assert not re.search(r'[\x00-\x20"<>\\^`{|}\x7f-\x9f]|%(?![0-9A-Fa-f]{2})|#.*#', iri)


@pytest.mark.parametrize(("url", "scheme"), [("notice 7", "urn:uuid:"), ("javascript:alert(1)", "javascript:")])
def test_a_page_with_no_web_url_has_an_id_and_no_link(url, scheme):
    entry = build_entry(replace(PAGE, url=url), "")
    assert (entry.id.startswith(scheme), entry.link) == (True, None)


@pytest.mark.parametrize(
    ("published", "stamped"),
    [
        ("2026-04-13", "2026-04-13T12:00:00+00:00"),
        ("2026-04-15", CHANGED),
        ("2999-01-01T00:00:00+08:00", CHANGED),
        ("2026-04-15T08:30:00+08:00", "2026-04-15T08:30:00+08:00"),
        ("1900-01-01T08:05:43+08:05:43", "1900-01-01T00:00:00+00:00"),
        ("0001-01-01T00:00:00+08:00", FIRST_SEEN),
        ("last week", FIRST_SEEN),
        (None, FIRST_SEEN),
    ],
)
def test_an_entry_is_never_published_after_it_was_updated(published, stamped):
    entry = build_entry(replace(PAGE, published=published), "")
    assert (entry.published, entry.updated) == (stamped, CHANGED)


def test_no_control_character_reaches_a_feed(user):
    odd = "a\x01\x0b\x1b\x7f\x85\ufffe\uffffb"
    page = replace(PAGE, url=f"http://h.test/|{odd}", site=odd, title=odd, text=f"heron {odd}", list=odd)
    with Database.open_or_create(DataFolder(user.data)) as database:
        database.write(save_pages, [page])
        sync_index(database, EmbeddedIndex(database.folder.index), print)
    reply = make_client(user).get("feed.xml?q=heron+%01%1B%EF%BF%BF&limit=5%0B")
    assert etree.fromstring(reply.data).findtext("{*}entry/{*}id").startswith("http://h.test/%7Ca%01%0B")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", reply.text)


def test_a_feeds_id_stays_what_readers_have_stored(collection):
    feed = etree.fromstring(collection.get("feed.xml?q=heron+-egret&site=127.0.0.1&since=2020-01-01&limit=3").data)
    assert feed.findtext("{*}id") == "urn:uuid:66ee9587-a532-5ebb-9b76-f1994768cd55"


def test_a_feeds_own_links_are_absolute_and_ignore_forwarding_headers(collection):
    reply = collection.get("feed.xml?q=a|b&limit=3", X_Forwarded_Host="other.test", X_Forwarded_Prefix="/other")
    root = collection.url
    assert get_links(reply.data) == {
        "self": f"{root}feed.xml?q=a%7Cb&limit=3",
        "alternate": f"{root}?q=a%7Cb&sort=newest",
    }


def test_behind_a_proxy_a_feeds_own_links_start_with_the_public_url(collection):
    process = collection.user.start("sitecrawler", "serve", "--port", 0, "--public-url", "https://h.test/my search")
    proxied = replace(collection, url=process.stdout.readline().split()[-1])
    root = "https://h.test/my%20search/"
    assert get_links(proxied.get("feed.xml").data) == {"self": f"{root}feed.xml", "alternate": f"{root}?sort=newest"}


@pytest.mark.parametrize("url", ["/search/", "ftp://h.test/", "https://me:pw@h.test/", "https://h.test/?a=1"])
def test_a_bad_public_url_is_refused(user, url):
    assert "--public-url" in user.run("sitecrawler", "serve", "--public-url", url, status=2).stderr


@pytest.mark.parametrize("host", ["h.test/other", "me@h.test", 'h.test"><x'])
def test_a_host_header_that_is_no_host_gets_no_feed(collection, host):
    assert make_client(collection.user, PUBLIC).get("feed.xml", headers={"Host": host}).status_code == 400


def test_a_reader_in_another_container_gets_the_feed_by_a_name_with_an_underscore(collection):
    reply = make_client(collection.user, PUBLIC).get("feed.xml", headers={"Host": "news_crawler:8000"})
    assert get_links(reply.data)["self"] == "http://news_crawler:8000/feed.xml"
