"""Checks that facts filter and show on the search page, in the API, in feeds and on the stored page."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support.history import url_of
from tests.support.stored_facts import get_today_in_china, store_notices
from tests.web.conftest import MARKUP, serve_history

ATOM = "{http://www.w3.org/2005/Atom}"


@pytest.fixture
def client(history):
    store_notices(history, buyer=MARKUP)
    return serve_history(history)


def load(client, path="/", **parameters):
    response = client.get(path, query_string=parameters)
    assert response.status_code == 200
    assert "<script>" not in response.text
    return LexborHTMLParser(response.text)


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def click(client, page, label):
    (link,) = (node for node in page.css("aside a, .chip") if node.text().strip() == label)
    return load(client, **parse_qs(urlsplit(link.attributes["href"]).query))


def test_the_links_filter_by_kind_deadline_and_budget_and_keep_the_words(client):
    page = load(client, q="school")
    steps = [
        ("Tender", {"roof", "desks", "fence"}),
        ("Still open", {"roof", "desks"}),
        ("Closes within 3 days", {"desks"}),
        ("1,000,000 or more", set()),
        ("Closes within 3 days ×", {"roof", "fence"}),
        ("Any type", {"roof", "fence"}),
        ("Any budget", {"roof", "desks", "fence", "bus", "book"}),
    ]
    for label, titles in steps:
        page = click(client, page, label)
        assert set(texts(page, "article h2")) == titles, label
    assert page.css_first("input[name=q]").attributes["value"] == "school"


def test_filters_are_offered_only_for_facts_that_some_match_has(client):
    assert texts(load(client, q="book"), "aside h2") == ["Site", "List", "Date"]
    assert texts(load(client, q="bus"), "aside h2") == ["Notice type", "Site", "List", "Date"]
    assert "Deadline" in texts(load(client, q="school", page=2), "aside h2")


def test_hits_and_arrivals_show_facts_in_the_reader_s_language(client):
    deadline = get_today_in_china() + timedelta(20)
    assert texts(load(client, q="budget:>500万"), ".facts") == [
        f"Tender Budget ¥6,687,920 Deadline {deadline} 20 days left Buyer {MARKUP[:60]}…"
    ]
    shown = texts(load(client, "/today", lang="zh"), ".facts")
    assert f"招标公告 预算 668.79万元 截止时间 {deadline} 还剩 20 天 采购人 {MARKUP[:60]}…" in shown


def test_the_stored_page_shows_each_fact_with_its_words(client):
    page = load(client, "/page", url=url_of("roof"), q="kind:tender")
    assert "¥6,687,920 The page says: 预算金额：668.792万元" in texts(page, ".fact-table dd")


def test_the_api_takes_any_fact_and_gives_typed_values(client):
    (hit,) = client.get("/api/search", query_string={"q": "price:<20"}).json["hits"]
    assert (hit["title"], hit["facts"]) == ("book", {"price": 19.5})


def test_a_feed_of_filters_alone_has_only_their_pages_and_an_id_of_its_own(client):
    def read(**parameters):
        feed = ElementTree.fromstring(client.get("/feed.xml", query_string=parameters).data)
        return feed.findtext(f"{ATOM}id"), [entry.findtext(f"{ATOM}summary") for entry in feed.iter(f"{ATOM}entry")]

    (first_id, [summary]), (second_id, others) = read(q="kind:award"), read(q="-kind:award", list="Notices")
    assert summary.startswith("Award · Amount awarded $1,250.50 · Awarded to Acme — ")
    assert len(others) == 4
    assert len({first_id, second_id, read(q="kind:tender")[0], read()[0]}) == 4


def test_a_fact_s_name_is_a_word_in_a_collection_without_notices(history):
    history.find(history.add_crawl(), ["kind:Pod", "agent:smith"], has_rows=False)
    history.sync()
    for text in ("kind:Pod", "agent:smith"):
        assert texts(load(serve_history(history), q=text), "article h2") == [text]


@pytest.mark.parametrize("path", ["/", "/api/search", "/feed.xml"])
def test_a_bad_value_is_refused_in_the_reader_s_language(client, path):
    response = client.get(path, query_string={"q": "school deadline:<soon", "lang": "zh"})
    assert response.status_code == 400
    assert "deadline 是日期" in response.text
