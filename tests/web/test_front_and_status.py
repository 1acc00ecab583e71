"""Tests what the front page says of today's arrivals, and what the status page says of the sources' health."""

import os
import time
from datetime import UTC, date, datetime, timedelta
from unittest.mock import patch

import pytest
from lxml import html

from sitecrawler.runs.advice import ACTION_LABELS, Action
from sitecrawler.runs.source_health import Health
from sitecrawler.store import sources
from sitecrawler.store.runs import RunEnding
from sitecrawler.web.labels import ENDING_LABELS, HEALTH_LABELS
from tests.web.conftest import LOCAL, MARKUP, PUBLIC, serve_history


def visit(history, path, access=LOCAL, language="en"):
    history.sync()
    reply = serve_history(history, access).get(path, headers={"Accept-Language": language})
    assert reply.status_code == 200
    return html.fromstring(reply.text)


def texts(page, selector):
    return [" ".join(element.text_content().split()) for element in page.cssselect(selector)]


@pytest.fixture
def midnight():
    """Put the server eight hours east of UTC, and return the start of its day."""
    with patch.dict(os.environ, TZ="CST-8"):
        time.tzset()
        yield datetime.fromisoformat(date.today().isoformat()).astimezone(UTC)
    time.tzset()


def test_the_front_page_shows_what_arrived_in_the_servers_day_with_its_list(history, midnight):
    source = history.add_list(MARKUP)
    history.find(source, ["yesterday"], at=(midnight - timedelta(seconds=1)).isoformat())
    history.find(source, ["upper", "lower"], at=midnight.isoformat())
    history.find(history.add_list("long"), ["backlog"], is_news=False)
    history.find(history.add_crawl(), ["crawled"], has_rows=False)
    page = visit(history, "/")
    assert texts(page, ".today h2") == ["3 items arrived today"]
    assert texts(page, ".today li > a") == ["crawled", "upper", "lower"]
    assert (texts(page, ".today .origin"), texts(page, ".today time")[1]) == (["h.test", MARKUP, MARKUP], "00:00")
    assert not any(texts(visit(history, path), ".today") for path in ("/?q=heron", "/?list=long", "/?page=2"))


def test_with_nothing_today_the_front_page_says_when_the_last_item_arrived(history, midnight):
    source = history.add_list("news")
    history.find(source, ["backlog"], is_news=False)
    assert "first run is not news" in texts(visit(history, "/"), ".today")[0]
    assert texts(visit(history, "/", PUBLIC), ".today") == []
    history.find(source, ["old"], at="2020-03-04T20:30:00+00:00")
    assert texts(visit(history, "/"), ".today") == [
        "Nothing has arrived today The last item arrived on 2020-03-05 04:30."
    ]


def test_all_of_a_busy_days_arrivals_can_be_reached(history):
    history.find(history.add_list("news"), [str(number) for number in range(103)], has_pages=False)
    page = visit(history, "/")
    assert (len(texts(page, ".today li")), texts(page, "a[href='./today']")) == (10, ["See all 103"])
    assert texts(visit(history, "/today?page=2"), ".today li > a") == ["100", "101", "102"]


def test_the_front_page_links_to_the_status_page_only_if_it_is_served_and_a_source_is_broken(history):
    source = history.add_list("news")
    history.find(source, ["a"])
    assert not texts(visit(history, "/"), "a[href='./status']")
    history.run(source, RunEnding.FAILED, "HTTP 503")
    assert texts(visit(history, "/"), "a[href='./status']")
    assert not texts(visit(history, "/", PUBLIC), ".notice")


def test_the_banner_has_the_colour_of_the_worst_source(history):
    def get_colours():
        return [banner.get("class").split()[-1] for banner in visit(history, "/status").cssselect(".notice")]

    assert get_colours() == []
    source = history.add_list("news")
    history.find(source, ["a"])
    assert get_colours() == ["good"]
    history.run(source, None)
    assert get_colours() == ["warning"]
    history.run(source, RunEnding.FAILED, "HTTP 503")
    history.run(source, None)
    assert (get_colours(), texts(visit(history, "/status"), ".problem")) == (["bad"], ["HTTP 503"])


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_status_page_shows_causes_warnings_moves_and_commands_but_no_folder_secret_or_markup(history, language):
    config = "/srv/hidden: lists/my news.yaml"
    values = {"config": config, "moved_from": "h.test", "moved_to": "new.test"}
    source = history.add_list(MARKUP, warnings={"row:date": f"{config}:4: no date in {MARKUP}"}, **values)
    history.find(source, ["a"])
    history.run(source, RunEnding.FAILED, f"{config}:2: http://me:hunter2@h.test/ failed")
    crawl = history.add_crawl(start="http://h.test/?api_key=hunter2")
    history.run(crawl, RunEnding.FAILED, "Cannot write /srv/hidden/store.sqlite")
    page = visit(history, "/status", language=language)
    assert texts(page, ".problem") == [
        "my news.yaml:2: http://me:***@h.test/ failed",
        f"my news.yaml:4: no date in {MARKUP}",
        "Cannot write store.sqlite",
    ]
    assert "new.test" in texts(page, ".move")[0]
    assert "sitecrawler preview 'my news.yaml'" in texts(page, "code")
    source_text = html.tostring(page, encoding="unicode")
    assert ("hidden" in source_text, "hunter2" in source_text, page.cssselect("script, img")) == (False, False, [])


def test_the_status_page_names_a_users_spider_beside_its_start(history):
    source = history.add_crawl()
    history.database.write(sources.edit, source, name="guides")
    history.run(source, crawl="id")
    assert "http://h.test/ (guides)" in texts(visit(history, "/status"), "td")


def test_every_state_and_action_has_words():
    assert (HEALTH_LABELS.keys(), ACTION_LABELS.keys()) == (set(Health), set(Action))
    assert ENDING_LABELS.keys() == {*RunEnding, None}
