"""Tests that a list keeps its history through a new name, an edited config and a move, and is taken for no other."""

import json
from datetime import date, timedelta

import pytest

from tests.support.board import framed
from tests.support.notices import NoticeList
from tests.support.site import Reply
from tests.support.user import path_of


def get_lists(user):
    return {status["name"]: status for status in json.loads(user.read("status", "--json"))["lists"]}


def test_a_renamed_list_announces_its_news_and_leaves_no_old_name(site, collector, hook, user):
    notices = NoticeList(site)
    collector.collect_by("a.yaml", notices.config("old"))
    user.read("index", "sync")
    new = notices.publish()
    notices.forget_requests()
    result = collector.collect_by("a.yaml", notices.config("new"))
    assert (hook.send(), notices.detail_requests, list(get_lists(user))) == (new, new, ["new"])
    assert '"old" has this name now' in "".join(result.notes.values())
    assert {page.list for page in collector.pages().values()} == {"new"}
    user.read("index", "sync")
    assert len(user.search("--list", "new", "通知")) == 13


def test_a_list_named_after_its_file_follows_the_renamed_file(site, collector, hook, user):
    notices = NoticeList(site)
    config = notices.config().removeprefix("name: news\n")
    collector.collect_by("old.yaml", config)
    (collector.home / "old.yaml").unlink()
    new = notices.publish()
    collector.collect_by("new.yaml", config)
    assert (hook.send(), list(get_lists(user))) == (new, ["new"])


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_redirect_to_a_new_domain_announces_only_new_rows(site, web, collector, hook, user, is_dated):
    notices = NoticeList(site, 30, is_dated=is_dated)
    config = notices.config()
    collector.collect_by("a.yaml", config)
    notices.serve_on(web)
    new = notices.publish(2)
    result = collector.collect_by("a.yaml", config)
    assert f"moved from {site.host} to {web.host}" in "".join(result.notes.values())
    assert (hook.send(), get_lists(user)["news"]["moved_to"]) == (new, web.host)
    assert not collector.collect_by("a.yaml", config, full=True).notes
    assert (hook.send(), len(collector.links())) == ([], 32)


@pytest.mark.parametrize("name", ["news", "another name"])
@pytest.mark.parametrize("count", [2, 11])
def test_a_start_edited_to_a_new_domain_mends_the_same_list(site, web, collector, hook, user, name, count):
    notices = NoticeList(site, 30)
    collector.collect_by("a.yaml", notices.config())
    notices.before = lambda _: Reply("gone", 404)
    assert collector.collect_by("a.yaml", notices.config()).problems
    notices.serve_on(web)
    notices.before = lambda _: None
    new = [*notices.publish(count), notices.insert(count + 3, "2019-06-01")]
    collector.collect_by("a.yaml", notices.config(name))
    (status,) = get_lists(user).values()
    assert (hook.send(), len(collector.pages())) == (new, 30 + len(new))
    assert (status["name"], status["site"], status["moved_from"], status["problem"]) == (
        name,
        web.host,
        site.host,
        None,
    )


def test_a_mistyped_new_domain_breaks_the_list_and_loses_nothing(site, web, collector, hook, user):
    notices = NoticeList(site)
    collector.collect_by("a.yaml", notices.config())
    new = notices.publish()
    assert "HTTP 404" in collector.collect_by("a.yaml", notices.config(site=web)).problems[0]
    assert [status["health"] for status in get_lists(user).values()] == ["broken"]
    collector.collect_by("a.yaml", notices.config())
    assert (hook.send(), get_lists(user)["news"]["problem"]) == (new, None)


def test_a_list_given_by_its_url_follows_its_new_url(site, web, user):
    notices = NoticeList(site)
    user.collect(site.url("/news/"))
    notices.serve_on(web)
    user.collect(site.url("/news/"))
    notices.publish(2)
    assert "2 new items" in user.collect(web.url("/news/"))
    assert [status["site"] for status in get_lists(user).values()] == [web.host]


@pytest.mark.parametrize(
    ("file", "name", "is_same_site"),
    [("a.yaml", "news", False), ("a.yaml", "other", True), ("b.yaml", "news", True), ("b.yaml", "news", False)],
)
def test_lists_with_different_rows_stay_apart(site, web, collector, hook, user, file, name, is_same_site):
    first, second = NoticeList(site), NoticeList(site if is_same_site else web, folder="bids", is_dated=False)
    for expected_rows in ([12, 12], [13, 13]):
        collector.collect_by("a.yaml", first.config())
        collector.collect_by(file, second.config(name))
        assert [status["rows"] for status in json.loads(user.read("status", "--json"))["lists"]] == expected_rows
        first.publish()
        second.publish()
    assert hook.send() == [13, 13]


def test_two_sites_with_the_same_rows_stay_apart_while_both_have_a_config(site, web, collector):
    ids = {collector.collect_by(f"{each.host}.yaml", NoticeList(each).config()).source.id for each in (site, web)}
    assert (len(ids), len(collector.links())) == (2, 24)


def test_a_skipped_list_is_not_taken_over_by_its_twin(site, user):
    shared = NoticeList(site).config().removeprefix("name: news\n")
    user.collect(user.write("a.yaml", f"{shared}lists:\n- name: one"))
    user.collect(user.write("a.yaml", f"{shared}lists:\n- {{name: one, skip: true}}\n- name: two"))
    assert list(get_lists(user)) == ["one", "two"]


def test_two_configs_that_claim_one_stored_list_change_nothing(site, user):
    notices = NoticeList(site)
    user.collect(user.write("lists/old.yaml", notices.config("old")).parent)
    (user.home / "lists/old.yaml").unlink()
    for name in ("a", "b"):
        user.write(f"lists/{name}.yaml", notices.config(name))
    before = get_lists(user), user.links()
    (number,) = notices.publish()
    assert '"a" in lists/a.yaml and "b" in lists/b.yaml each claim' in user.collect("lists", status=1)
    assert (get_lists(user), user.links()) == before

    user.collect("lists/b.yaml")
    assert (list(get_lists(user)), user.links()[path_of(site.url(notices.link(number)))]["list"]) == (["b"], "b")


def test_neither_of_two_lists_with_one_name_is_collected(site, user):
    notices, others = NoticeList(site), NoticeList(site, folder="bids")
    user.write("lists/a.yaml", notices.config())
    user.collect("lists")
    user.write("lists/a copy.yaml", notices.config())
    before = get_lists(user)
    notices.publish()
    assert "another list of 127.0.0.1" in user.collect("lists", status=2)
    assert get_lists(user) == before

    user.write("lists/bids.yaml", others.config("bids"))
    user.collect("lists", status=1)
    lists = get_lists(user)
    assert (lists["news"]["rows"], lists["news"]["health"], lists["bids"]["rows"]) == (12, "broken", 12)


def test_a_second_file_with_a_lists_name_and_rows_is_refused(site, collector):
    notices = NoticeList(site)
    collector.collect_by("a.yaml", notices.config())
    result = collector.collect_by("b.yaml", notices.config().replace("/news/\n", "/news/?page=2\n"))
    assert ("both claim to be the list" in result.problems[0], len(collector.links())) == (True, 12)


def test_a_moved_list_is_recognised_by_a_single_row_of_the_same_config(site, web, collector, hook):
    notices = NoticeList(site, 5)
    collector.collect_by("a.yaml", notices.config())
    notices.serve_on(web)
    new = notices.publish(4)
    del notices.rows[5:]
    collector.collect_by("a.yaml", notices.config())
    assert hook.send() == new


def test_the_news_of_a_redesigned_list_with_no_known_row_is_told_by_its_date(site, collector, hook):
    notices = NoticeList(site, 3)
    collector.collect_by("a.yaml", notices.config())
    collector.let_time_pass(timedelta(days=4))
    notices.rows.clear()
    notices.publish(3)
    new = notices.insert(0, str(date.today() - timedelta(days=1)))
    result = collector.collect_by("a.yaml", notices.config().replace("ul.list li", ".list > li"))
    assert (hook.send(), "None of the rows was known" in "".join(result.notes.values())) == ([new], True)


@pytest.mark.parametrize(
    "empty",
    [framed("", "暂无数据" + "<p>版权所有 某某大学</p>" * 40), framed("", "No current vacancies")],
    ids=["among menus", "in English"],
)
def test_the_first_row_of_a_list_that_was_empty_is_news(site, collector, hook, empty):
    notices = NoticeList(site, 0)
    notices.before = lambda _: not notices.rows and empty
    collector.collect_by("a.yaml", notices.config())
    new = notices.publish()
    collector.collect_by("a.yaml", notices.config())
    assert hook.send() == new


def test_a_list_keeps_its_history_when_its_file_name_and_domain_change_at_once(site, web, collector, hook):
    notices = NoticeList(site)
    collector.collect_by("old.yaml", notices.config("old"))
    (collector.home / "old.yaml").unlink()
    notices.serve_on(web)
    new = notices.publish()
    collector.collect_by("new.yaml", notices.config("new"))
    assert (hook.send(), len(collector.links())) == (new, 13)


def test_a_backlog_of_today_that_takes_several_runs_is_not_news(site, collector, hook):
    notices = NoticeList(site, 17)
    for notice in notices.rows:
        notice.day = str(date.today())
    while collector.collect_by("a.yaml", notices.config(extra="max_items: 4")).new:
        pass
    assert (len(collector.pages()), hook.send()) == (17, [])
