"""Tests that a list's health tells the truth: broken until it is mended, with warnings, or quiet."""

import json
from datetime import date, timedelta

import pytest

from sitecrawler.lists.list_queries import has_gone_quiet
from tests.support.notices import NoticeList
from tests.support.site import Reply

TODAY = date(2026, 6, 1)


@pytest.mark.parametrize(
    ("days_ago", "is_quiet"),
    [
        pytest.param([10, 11, 12, 13], False, id="daily, over a holiday"),
        pytest.param([15, 16, 17, 18], True, id="daily, and stopped"),
        pytest.param([15, 16, 17, 900], True, id="an old pinned row does not lengthen the usual gap"),
        pytest.param([100, 130, 160], False, id="monthly"),
        pytest.param([160, 190, 220], True, id="monthly, and stopped"),
        pytest.param([0], False, id="undated, first collected today"),
        pytest.param([], True, id="never had a row"),
    ],
)
def test_a_list_is_quiet_relative_to_its_usual_gap_between_rows(days_ago, is_quiet):
    assert has_gone_quiet([TODAY - timedelta(days) for days in days_ago], TODAY) is is_quiet


CONTENT = "detail: {content: .article}"


def get_statuses(user):
    return json.loads(user.read("status", "--json"))["lists"]


@pytest.mark.parametrize("new_rows", [1, 5])
@pytest.mark.parametrize("mended_by", ["the site", "the config"])
def test_a_changed_layout_is_broken_until_it_is_mended(site, collector, hook, user, new_rows, mended_by):
    notices = NoticeList(site, 3)
    collector.collect_by("a.yaml", notices.config(extra=CONTENT))
    notices.layout, new = "<main>{}</main>", notices.publish(new_rows)
    for days in (0, 0, 0, 0, 0, 0, 0, *[3] * 7):
        collector.let_time_pass(timedelta(days))
        assert collector.collect_by("a.yaml", notices.config(extra=CONTENT)).problems
    (status,) = get_statuses(user)
    assert (status["health"], ".article" in status["problem"], hook.send()) == ("broken", True, [])

    if mended_by == "the site":
        notices.layout = '<div class="article">{}</div>'
    extra = CONTENT if mended_by == "the site" else "detail: {content: main}"
    assert not collector.collect_by("a.yaml", notices.config(extra=extra)).problems
    assert (get_statuses(user)[0]["problem"], hook.send()) == (None, new)
    assert [kind for kind, _ in collector.events()] == ["broken", *["new"] * new_rows, "recovered"]


@pytest.mark.parametrize(("status", "new_rows", "fails_run"), [(500, 1, False), (500, 3, True), (404, 3, False)])
def test_failing_details_stay_broken_in_their_backoff(site, collector, hook, user, status, new_rows, fails_run):
    notices = NoticeList(site, 3)
    collector.collect_by("a.yaml", notices.config())
    new = notices.publish(new_rows)
    notices.before = lambda seen: "item" in seen.path and Reply("no", status)
    for _ in range(7):
        result = collector.collect_by("a.yaml", notices.config())
    assert (bool(result.problems), f"HTTP {status}" in get_statuses(user)[0]["problem"]) == (fails_run, True)
    notices.before = lambda seen: None
    collector.collect_by("a.yaml", notices.config())
    assert (get_statuses(user)[0]["problem"], hook.send()) == (None, new)


def test_a_new_row_with_a_dead_link_is_a_warning_and_is_announced_when_given_up(site, collector, hook, user):
    notices = NoticeList(site, 3)
    collector.collect_by("a.yaml", notices.config())
    new = notices.publish()
    site.pages[notices.link(4)] = Reply("no", 404)
    collector.collect_by("a.yaml", notices.config())
    assert (get_statuses(user)[0]["health"], hook.send()) == ("warning", [])
    for _ in range(11):
        collector.let_time_pass(timedelta(days=3))
        collector.collect_by("a.yaml", notices.config())
    assert (get_statuses(user)[0]["warnings"], hook.send()) == ([], new)


def test_an_attachment_that_fails_the_run_is_a_warning_until_it_is_fetched(site, collector, user):
    notices = NoticeList(site, 1)
    notices.layout = '<div class="article">{}<a href="/form.txt">form.txt</a></div>'
    config = notices.config(extra="detail: {content: .article, files: true}")
    site.pages["/form.txt"] = Reply("no", 503)
    collector.collect_by("a.yaml", config)
    (status,) = get_statuses(user)
    assert (status["health"], "which is over 5%" in status["warnings"][0]) == ("warning", True)
    site.pages["/form.txt"] = Reply("A form", content_type="text/plain")
    collector.collect_by("a.yaml", config)
    assert get_statuses(user)[0]["warnings"] == []


def test_a_url_that_has_never_worked_is_broken_until_it_does(site, user):
    user.collect(site.url("/news/"), status=1)
    (status,) = get_statuses(user)
    assert (status["health"], status["site"], "404" in status["problem"]) == ("broken", site.host, True)
    NoticeList(site)
    user.collect(site.url("/news/"))
    assert [(status["problem"], status["rows"]) for status in get_statuses(user)] == [(None, 12)]


def test_a_config_with_a_typo_is_broken_until_it_is_corrected_or_deleted(site, user):
    def collect(*arguments, status):
        user.collect(*arguments, status=status)
        return {each["name"]: "itmes" in (each["problem"] or "") for each in get_statuses(user)}

    good, other = NoticeList(site, 2).config(), NoticeList(site, 2, folder="bids").config("bids")
    for name, text in (("a", good), ("b", other.replace("items", "itmes")), ("c", "itmes: li")):
        user.write(f"lists/{name}.yaml", text)
    assert collect("lists", status=1) == {"news": False, "b": True, "c": True}
    assert collect(user.write("lists/a.yaml", good.replace("items", "itmes")), status=2)["news"]
    user.write("lists/a.yaml", good)
    user.write("lists/b.yaml", other)
    (user.home / "lists/c.yaml").unlink()
    assert collect("lists", status=0) == {"news": False, "bids": False}


def test_a_selector_that_matches_in_no_row_is_a_warning_until_it_matches(site, collector, user):
    notices = NoticeList(site)
    config = notices.config()
    for notices.is_dated in (True, False, False, True):
        collector.collect_by("a.yaml", config)
        (status,) = get_statuses(user)
        assert (status["health"] == "warning", "span.date" in "".join(status["warnings"])) == (
            not notices.is_dated,
        ) * 2


def test_a_dead_detail_field_stays_a_warning_through_runs_with_nothing_new(site, collector, user):
    notices = NoticeList(site, 2)
    config = notices.config(extra="detail: {fields: {body: .article}}")
    collector.collect_by("a.yaml", config)
    for layout, new_rows, has_warning in (("{}", 1, True), ("{}", 0, True), ('<p class="article">a</p>{}', 1, False)):
        notices.layout = layout
        notices.publish(new_rows)
        collector.collect_by("a.yaml", config)
        assert bool(get_statuses(user)[0]["warnings"]) is has_warning


def test_dates_that_only_the_detail_pages_have_count_for_the_newest_item(site, collector, user):
    notices = NoticeList(site, 3, is_dated=False)
    notices.layout = "<time>2020-03-05</time>{}"
    collector.collect_by("a.yaml", notices.config(extra="detail: {published: time}"))
    assert [(status["newest_item"], status["health"]) for status in get_statuses(user)] == [("2020-03-05", "quiet")]


def test_one_new_row_that_always_fails_is_announced_in_the_end_and_stops_breaking_its_list(site, collector, hook, user):
    notices = NoticeList(site, 3)
    site.pages |= {notices.link(old): Reply("no", 404) for old in (1, 2)}
    collector.collect_by("a.yaml", notices.config())
    new, site.pages[notices.link(4)] = notices.publish(), Reply("no", 500)
    for _ in range(4):
        collector.collect_by("a.yaml", notices.config())
        collector.let_time_pass(timedelta(days=2))
    assert (hook.send(), get_statuses(user)[0]["problem"]) == (new, None)


@pytest.mark.parametrize("line", ["headers: {Authorization:Bearer sesame}", "name: !sesame x", "name: *sesame"])
def test_the_cause_of_a_bad_config_quotes_no_value_that_may_be_a_secret(site, user, line):
    user.write("lists/a.yaml", NoticeList(site, 1).config())
    user.write("lists/b.yaml", f"start: a.test\nitems: li\n{line}")
    assert "sesame" not in user.collect("lists", status=1) + user.read("status", "--json")


def test_a_short_list_of_which_no_detail_has_ever_worked_is_broken(site, collector, user):
    notices = NoticeList(site, 2)
    for status, is_broken in ((404, True), (404, True), (None, False)):
        notices.before = lambda seen: status and "item" in seen.path and Reply("no", status)  # noqa: B023
        collector.collect_by("a.yaml", notices.config())
        assert (get_statuses(user)[0]["health"] == "broken") is is_broken
