"""Tests the list guard, which keeps a row pending while its link gives something other than its article."""

from datetime import timedelta

import pytest

from tests.support.board import Board, article
from tests.support.changing_site import FAULTS, ChangingSite, bare
from tests.support.site import Reply, linking
from tests.support.user import path_of


@pytest.fixture
def harbour(site, parking_site):
    return ChangingSite(site, parking_site, pages=0, notices=5)


@pytest.fixture
def collect(harbour, collector):
    return lambda extra="", **options: collector.collect_by("news.yaml", harbour.config + extra, **options)


def get_row_states(collector):
    return {path_of(link.url): link.state for link in collector.links()}


def not_found_with_title_in_sidebar(site, seen):
    latest = f'<aside><a href="{seen.path}">{site.notices[seen.path][0]}</a></aside>'
    return site.framed("Harbour", f"<p>This article does not exist.</p>{latest}")


def error_in_unknown_language(site, seen):
    return site.framed("Hoppla", "<p>Hier gibt es gerade nichts.</p>")


SOFT_ERRORS = [
    "login form",
    "not found text",
    "browser check",
    "captcha",
    "maintenance",
    "long foreign notice",
    "for sale",
]


@pytest.mark.parametrize("extra", ["", "detail: {content: main}"])
@pytest.mark.parametrize(
    "fault",
    [*SOFT_ERRORS, "empty body", "moved to parking", not_found_with_title_in_sidebar, error_in_unknown_language],
)
def test_a_new_row_stays_pending_until_its_article_is_there(harbour, collector, collect, fault, extra):
    collect(extra)
    before, path = collector.pages(), harbour.publish()
    harbour.fail(fault, ["/news/"])
    for _ in range(6):
        assert collect(extra).problems
    assert (collector.pages(), get_row_states(collector)[path]) == (before, "pending")
    harbour.recover()
    result = collect(extra)
    assert (result.new, result.problems) == (1, [])
    assert harbour.notices[path][1] in collector.pages()[path].text


def test_the_rows_of_a_first_run_that_all_give_one_text_stay_pending(harbour, collector, collect):
    harbour.fail(error_in_unknown_language, ["/news/"])
    assert "as other rows did" in collect().problems[0]
    assert (collector.pages(), set(get_row_states(collector).values())) == ({}, {"pending"})


@pytest.mark.parametrize("shows_titles", [True, False])
@pytest.mark.parametrize(
    "text",
    ["Closed.", "见附件 {}", "Lot {0} is offered for tender. Bids for lot {0} close at noon. Budget {0}0000 yuan."],
)
def test_very_short_notices_and_notices_from_one_template_are_stored(harbour, collector, collect, text, shows_titles):
    harbour.notices.clear()
    if not shows_titles:
        text = text.replace("Closed.", "Closed {}.")
        harbour.fail(lambda site, seen: site.framed("Notice", f"<p>{site.notices[seen.path][1]}</p>"), ["/news/"])
    for count in (6, 1):
        for _ in range(count):
            harbour.publish(text=text.format(len(harbour.notices)))
        result = collect()
        assert (result.new, result.problems) == (count, [])


def test_a_notice_about_maintenance_or_with_a_reworded_title_is_stored(harbour, collect):
    collect()
    harbour.publish("Portal down for maintenance", "The portal is down for maintenance. Try again later.")
    path = harbour.publish("[Works] Dredging of the north channel in May")
    page = harbour.framed("Harbour", "<h1>North channel dredging in May</h1><p>It begins on Monday.</p>")
    harbour.fail(lambda site, seen: page if seen.path == path else site.html(seen.path))
    result = collect()
    assert (result.new, result.problems) == (2, [])


@pytest.mark.parametrize(
    "main",
    [
        '<img src="/poster.jpg">',
        '<a href="/tender.pdf">Download</a>',
        "<h1>Leisure centre update</h1><p>No swimming on Friday.</p>",
        None,
    ],
)
def test_a_real_notice_without_its_rows_title_is_stored(harbour, collect, main):
    collect()
    harbour.publish("Pool shut on Friday for repairs")
    feature = bare("Festival", f"<p>{harbour.new_text() * 5}</p>{linking(*'abcdef')}")
    harbour.fail(lambda site, seen: site.framed("Harbour", main) if main else feature, ["/news/"])
    result = collect()
    assert (result.new, result.problems) == (1, [])


def test_a_page_held_back_on_weak_evidence_is_stored_after_days(harbour, collector, collect):
    collect()
    path = harbour.publish()
    harbour.fail(lambda site, seen: bare("Names", '<img src="/logo2.png"><p>Get this name</p>'), ["/news/"])
    assert collect().problems
    collector.let_time_pass(timedelta(days=4))
    assert (collect().problems, get_row_states(collector)[path]) == ([], "stored")


def test_one_error_under_the_titles_of_several_rows_is_held_back(harbour, collect):
    collect()
    for _ in range(3):
        harbour.publish(text="系统维护中，请稍后再试")
    assert "under its title" in collect().problems[0]


def test_a_row_that_is_held_back_for_days_becomes_a_broken_link(harbour, collector, collect):
    collect()
    path = harbour.publish()
    harbour.fail("not found text", ["/news/"])
    assert collect().problems
    collector.let_time_pass(timedelta(days=4))
    assert (collect().problems, get_row_states(collector)[path]) == ([], "failed")


def test_a_stored_article_is_kept_when_it_is_read_again_during_an_outage(harbour, collector, collect):
    collect()
    before = collector.pages()
    harbour.fail(error_in_unknown_language, ["/news/"])
    assert collect("reset: true").problems
    assert collector.pages() == before


def test_accept_changes_stores_a_row_and_full_repairs_it(harbour, user):
    config = user.write("news.yaml", harbour.config)
    user.collect(config)
    path = harbour.publish()
    harbour.fail("for sale", ["/news/"])
    assert "--accept-changes" in user.collect(config, status=1)
    user.collect(config, "--accept-changes")
    assert "for sale" in user.pages()[path]["text"]
    harbour.recover()
    harbour.bodies_sent.clear()
    user.collect(config, "--full")
    assert harbour.notices[path][1] in user.pages()[path]["text"]
    assert harbour.bodies_sent == ["/news/", path]


@pytest.mark.parametrize("extra", ["encoding: gbk", "encoding: gbk\ndetail: false", "detail: {encoding: gbk}"])
def test_rows_stay_pending_when_a_gbk_site_moves_to_utf_8(site, user, extra):
    config = user.write("a.yaml", Board(site, rows=1).config + extra)
    assert "Name the site's encoding" in user.collect(config, status=1)
    assert user.pages() == {}


def test_one_undecodable_byte_does_not_hold_a_notice_back(site, user):
    board = Board(site, rows=1)
    board.before_detail = lambda number: Reply(article(number).encode().replace(b"word", b"\xe9\x80word"))
    assert "1 new item" in user.collect(user.write("a.yaml", board.config))


def test_workers_store_untitled_articles_and_hold_back_errors(harbour, user, redis):
    user.env["SITECRAWLER_REDIS"] = redis.url
    config, broken = user.write("news.yaml", harbour.config), next(iter(harbour.notices))
    harbour.fail(
        lambda site, seen: (
            FAULTS["captcha"](site, seen) if seen.path == broken else bare("", site.notices[seen.path][1])
        ),
        ["/news/"],
    )
    assert "4 new items" in user.collect(config, status=1)
    assert user.links()[broken]["state"] == "pending"
