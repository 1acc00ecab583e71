"""Tests that a feed is whole after a run is resumed, or is refused before its file is touched."""

import json
import pickle

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.items import Page
from sitecrawler.runs.feed_journal import FeedJournal, ItemOrigin
from tests.support.board import Board
from tests.support.workers import KILLER


def read_urls(path):
    return [json.loads(line)["url"] for line in path.read_text().splitlines()]


def test_an_appended_feed_has_every_page_after_a_kill(site, user):
    site.add_tree(100)
    user.install("killer", KILLER.format(path="/90"))
    user.crawl(site.url("/0"), "-o", "feed.jsonl", "-s", 'ITEM_PIPELINES={"killer.Pipeline": 1}', status=9)
    assert "Resuming" in user.crawl(site.url("/0"), "-o", "feed.jsonl")
    assert set(read_urls(user.home / "feed.jsonl")) == set(map(site.url, site.pages))


def test_an_overwritten_feed_has_the_pages_of_the_whole_crawl_once(site, user):
    site.add_tree(10)
    for limit, count in [("6", 6), ("20", 10), ("3", 3)]:
        user.crawl(site.url("/0"), "-O", "feed.jsonl", "--max-pages", limit)
        urls = read_urls(user.home / "feed.jsonl")
        assert len(urls) == len(set(urls)) == count
        assert len(list(user.data.glob("feeds/*"))) == (count != 10)


@pytest.mark.parametrize("name", ["%(name)s.json", "feed.xml"])
def test_appending_to_a_json_or_xml_file_is_refused(site, user, name):
    feed = user.write(name % {"name": "generic"}, "[]")
    assert "-O" in user.crawl(site.url(), "-o", name, status=2)
    assert (feed.read_text(), site.log, user.data.exists()) == ("[]", [], False)


def test_a_forgotten_site_leaves_the_journal_and_the_others_stay(site, web, user):
    site.add_tree(4)
    web.pages["http://other.test/"] = '<p>Another site</p><a href="/1">More</a>'
    user.crawl(site.url("/0"), "-O", "a.jsonl", "--max-pages", "2")
    user.crawl("http://other.test/", "-O", "b.jsonl", "--max-pages", "1")
    user.read("forget", "--site", site.host)
    erased, kept = sorted(path.read_text().strip() for path in user.data.glob("feeds/*"))
    assert (erased, kept.count("http://other.test/")) == ("", 1)


def test_a_forgotten_list_leaves_the_journal(site, user):
    user.write("news.yaml", Board(site, rows=2, name="news").config)
    user.collect("news.yaml")
    journal = FeedJournal(DataFolder(user.data), "unfinished", keep=False)
    for path in user.pages():
        journal.add(ItemOrigin(site.url(path), is_page=True, is_from_list=True), pickle.dumps("of the list"))
    journal.add(ItemOrigin(site.url("/crawled"), is_page=True), pickle.dumps("of a crawl"))
    journal.close(keep=True)
    user.read("forget", "--list", "news")
    journal = FeedJournal(DataFolder(user.data), "unfinished", keep=True)
    assert list(journal.read_earlier_items()) == ["of a crawl"]
    journal.close(keep=False)


def test_a_journal_that_a_kill_has_cut_anywhere_gives_its_complete_items(tmp_path):
    items = [{"price": 1}, Page(url="http://h.test/", site="", title="", text="", depth=0)]
    journal, ends = FeedJournal(DataFolder(tmp_path), "journal", keep=False), []
    for item in items:
        journal.add(ItemOrigin(), pickle.dumps(item))
        ends.append(journal.path.stat().st_size)
    journal.close(keep=True)
    whole = journal.path.read_bytes()
    for length in range(len(whole) + 1):
        journal.path.write_bytes(whole[:length])
        journal = FeedJournal(DataFolder(tmp_path), "journal", keep=True)
        journal.add(ItemOrigin(), pickle.dumps({"price": 2}))
        assert list(journal.read_earlier_items()) == items[: sum(end <= length for end in ends)]
        journal.close(keep=False)
