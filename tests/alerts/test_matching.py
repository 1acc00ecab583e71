"""Tests which events an alert matches, and that it agrees with the search."""

import random
from urllib.parse import urlsplit

import pytest
from sqlalchemy import update

from sitecrawler.alerts import matching
from sitecrawler.alerts.preview import preview_alert
from sitecrawler.alerts.rules import AlertError
from sitecrawler.extract.facts.model import FactType
from sitecrawler.runs.purge import purge
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.sync import sync_index
from sitecrawler.store import fact_types, runs, schema, sources
from sitecrawler.store.events import EventKind
from tests.support.alerts import FakeCrawl, JsonReceiver, add_alert, describe, send
from tests.support.notices import NoticeList

WORDS = "bridge bridges repair repaired School roof café 大学 招标 采購 设备 通知".split()
QUERIES = [
    "bridge",
    '"bridge"',
    "repairing -roof",
    "title:school",
    "cafe OR 设备",
    "采购 大学",
    '"school bridge" OR "roof repair" OR "repair bridge"',
    "footer",
    "sitemap",
    "budget:>=50万",
    "招标 budget:<300000 OR kind:award",
    "-kind:award",
    "buyer:大学",
]


def test_an_alert_matches_what_the_search_shows(site, store, crawl, backend):
    rng, receivers = random.Random(22), [JsonReceiver(site, f"/{number}") for number in range(len(QUERIES))]
    alerts = [add_alert(store, to, name=query, query=query).alert for query, to in zip(QUERIES, receivers, strict=True)]
    for number in range(40):
        title, text, buyer = (" ".join(rng.choices(WORDS, k=count)) for count in (2, 5, 2))
        facts = {"budget": rng.randrange(10**6), "kind": rng.choice(["tender", "award"]), "buyer": buyer}
        crawl.save(number, title, text, facts=facts, other_text="sitemap" + "\nfooter" * (number == 7))
    send(store)
    index = open_index(backend | {"SITECRAWLER_DATA": store.folder.path})
    sync_index(store, index, print)
    for alert, receiver in zip(alerts, receivers, strict=True):
        shown = {hit.url for hit in searcher.search(index, parse_query(alert.query, SearchFilters()), 100).hits}
        assert sorted(receiver.take()) == sorted(f"new {urlsplit(url).path}" for url in shown), alert.query
        assert {page.url for page in store.read(preview_alert, alert).pages} == shown
        assert len(shown) < 40
        assert shown or alert.query == "sitemap"


def test_only_later_events_of_its_kinds_and_sites_are_sent_in_every_database(database, receiver, monkeypatch):
    monkeypatch.setattr(matching, "_BATCH_EVENTS", 2)
    ours, theirs = FakeCrawl(database, "ours.test:8080"), FakeCrawl(database, "theirs.test")
    ours.save("old")
    add_alert(database, receiver, sites=["https://www.ours.test/"], kinds=["new", "withdrawn"], query="notice")
    for crawl in (ours, theirs):
        crawl.save("a")
        crawl.save("old", text="Another text.")
        crawl.withdraw("a")
    ours.save("a")
    assert (send(database).problems, receiver.take()) == ([], ["new /a", "withdrawn /a", "new /a"])
    assert (send(database).problems, receiver.take()) == ([], [])


@pytest.mark.parametrize(
    ("query", "before", "after"),
    [
        ("budget:>100万", {"facts": {"budget": 2 * 10**6}}, {"facts": {"budget": 10**5}, "text": "Less."}),
        ("budget:>100万", {"facts": {"budget": 2 * 10**6}}, {"text": "None."}),
        ("title:bridge", {"title": "Bridge"}, {"title": "Road"}),
        ("bridge", {"text": "Works\nA bridge\nEnd"}, {"text": "Works\nA road\nEnd"}),
        ("bridge", {"fields": {"lot": "bridge"}}, {"fields": {"lot": "road"}}),
        ("works -cancelled", {"text": "Works"}, {"text": "Works\nThey are cancelled"}),
    ],
)
def test_a_change_into_or_out_of_the_query_is_sent(store, crawl, receiver, query, before, after):
    crawl.save("leaves", **before)
    crawl.save("enters", **after)
    crawl.save("other", **after | {"published": None})
    add_alert(store, receiver, query=query)
    crawl.save("leaves", **after)
    crawl.save("enters", **before)
    crawl.save("other", **after | {"fields": after.get("fields", {}) | {"room": "B"}})
    send(store)
    assert receiver.take() == ["changed /leaves", "changed /enters"]


def test_a_page_that_matched_when_it_was_new_is_sent_although_it_has_changed_since(store, crawl, receiver):
    add_alert(store, receiver, query="bridge", kinds=["new"])
    crawl.save("a", "Bridge")
    crawl.save("a", "Road")
    send(store)
    assert receiver.take() == ["new /a"]


def test_a_crawls_near_duplicate_is_not_sent(store, crawl, receiver):
    add_alert(store, receiver)
    crawl.save("a")
    crawl.save("copy")
    with store.writing() as connection:
        connection.execute(update(schema.pages).where(schema.pages.c.url.endswith("copy")).values(duplicate_of="a"))
    send(store)
    assert receiver.take() == ["new /a"]


def test_an_item_of_several_alerts_and_lists_reaches_a_receiver_once(site, collector, store, receiver):
    notices, other = NoticeList(site, 2), JsonReceiver(site, "/other")
    for name in ("one", "two"):
        collector.collect_by(f"{name}.yaml", notices.config(name))
    add_alert(store, receiver, name="all")
    add_alert(store, receiver, name="daily", digest="09:00")
    add_alert(store, receiver, other, name="second", lists=["two"])
    notices.publish()
    for name, sent in (("one", [["new /news/item/3.html"], []]), ("two", [[], ["new /news/item/3.html"]])):
        collector.collect_by(f"{name}.yaml", notices.config(name))
        send(store)
        assert [receiver.take(), other.take()] == sent
    assert describe(store, "daily")["receivers"][0]["held_for_digest"] == 0
    # A withdrawal counts for every list of the page, whichever list has seen it.
    (first_list,) = store.read(sources.find_lists, "one")
    log = store.write(runs.start_run, first_list)
    store.write(log.add_for_pages, EventKind.WITHDRAWN, [site.url("/news/item/3.html")])
    send(store)
    assert receiver.take() == other.take() == ["withdrawn /news/item/3.html"]


def test_a_renamed_list_stays_watched_and_a_forgotten_one_matches_nothing(site, collector, store, crawl, receiver):
    notices = NoticeList(site, 2)
    collector.collect_by("a.yaml", notices.config("old"))
    add_alert(store, receiver, lists=["old"])
    notices.publish()
    collector.collect_by("a.yaml", notices.config("new"))
    send(store)
    assert (receiver.take(), describe(store)["lists"]) == (["new /news/item/3.html"], ["new"])
    purge(store, open_index({"SITECRAWLER_DATA": store.folder.path}), None, PurgeTarget(list_name="new"), print)
    crawl.save("a")
    send(store)
    assert (receiver.take(), "has been forgotten" in describe(store)["warnings"][0]) == ([], True)


def test_a_list_may_be_named_before_the_first_run_and_sends_no_backlog(site, collector, store, receiver):
    notices = NoticeList(site, 2)
    add_alert(store, receiver, lists=["news"])
    assert "collected so far" in describe(store)["warnings"][0]
    for _ in range(2):
        collector.collect_by("a.yaml", notices.config("news"))
        notices.publish()
    send(store)
    assert (receiver.take(), describe(store)["warnings"]) == (["new /news/item/3.html"], [])
    with pytest.raises(AlertError, match='Did you mean "news"'):
        add_alert(store, receiver, lists=["nwes"])


def test_a_comparison_with_no_fact_is_refused_or_before_the_first_run_warned_of(site, collector, store, receiver):
    add_alert(store, receiver, query="预算:>100万")
    assert 'fact "预算"' in describe(store)["warnings"][0]
    collector.collect_by("a.yaml", NoticeList(site, 1).config())
    with pytest.raises(AlertError, match='Did you mean "budget"'):
        add_alert(store, receiver, query="budgte:>5")
    add_alert(store, receiver, query='电梯Budget:>5 "a:>b" 10:30')
    assert describe(store)["warnings"] == []


def test_a_site_stays_watched_after_a_move(store, receiver):
    add_alert(store, receiver, sites=["old.test"])
    crawl = FakeCrawl(store, "new.test")
    store.write(sources.edit, crawl.id, moved_from="old.test", moved_to="new.test")
    crawl.save("a")
    send(store)
    assert receiver.take() == ["new /a"]


def test_a_query_that_no_longer_parses_fails_the_run_and_loses_nothing(store, crawl, receiver):
    store.write(fact_types.declare, crawl.id, {"price": FactType.NUMBER})
    add_alert(store, receiver, query="price:>5")
    store.write(fact_types.declare, crawl.id, {"price": FactType.DATE})
    crawl.save("a", facts={"price": 7})
    assert ("query is mended" in send(store).problems[0], len(describe(store)["warnings"])) == (True, 1)
    store.write(fact_types.declare, crawl.id, {"price": FactType.NUMBER})
    assert (send(store).problems, receiver.take()) == ([], ["new /a"])
