"""Tests that a row is known by its guid, its URL without volatile tokens, or its title and date."""

import itertools
import re
from datetime import date, timedelta

import pytest

from tests.support.board import framed
from tests.support.notices import NoticeList
from tests.support.site import Reply

LINKS_WITH_TOKENS = {
    "a time": "/news/item/{number}.html?t=17{count:08}",
    "a counter": "/news/item?id={number}&_={count}",
    "a signature": "/news/item?id={number}&xk={count:032x}&expires={count}",
}


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize("template", LINKS_WITH_TOKENS.values(), ids=LINKS_WITH_TOKENS)
def test_volatile_tokens_make_no_row_new(site, collector, hook, template, is_dated):
    notices, counter = NoticeList(site, is_dated=is_dated), itertools.count()
    notices.link = lambda number: template.format(number=number, count=next(counter))
    notices.pinned = [notices.made[2]]
    collector.collect_by("a.yaml", notices.config())
    notices.forget_requests()
    collector.collect_by("a.yaml", notices.config())
    assert (hook.send(), notices.list_requests, notices.detail_requests) == ([], [1, 2], [])
    new = notices.publish(2)
    notices.made[12].title += "（已取消）"
    collector.collect_by("a.yaml", notices.config())
    assert (hook.send(), len(collector.links()), sorted(notices.detail_requests)) == (new, 14, [12, *new])


def test_a_row_is_fetched_again_by_its_latest_link(site, collector):
    notices = NoticeList(site, 3)
    for token in ("1700000001", "1700000002"):
        notices.link = lambda number: f"/news/item/{number}.html?sign={token}"  # noqa: B023
        notices.before = lambda seen: "item" in seen.path and token not in seen.path and Reply("expired", 403)  # noqa: B023
        result = collector.collect_by("a.yaml", notices.config(extra="reset: true"))
        assert (result.new, result.failed, len(collector.pages())) == (3, 0, 3)


def test_one_signed_link_among_plain_ones_is_not_new(site, collector, hook):
    notices, counter = NoticeList(site, 4), itertools.count(1700000000)
    notices.link = lambda number: f"/news/item/{number}.html" + (f"?sign={next(counter)}" if number == 3 else "")
    for _ in range(2):
        collector.collect_by("a.yaml", notices.config())
    assert (hook.send(), len(collector.links())) == ([], 4)


def test_a_moved_row_is_known_by_its_new_link_when_its_title_changes(site, web, collector, hook):
    notices = NoticeList(site, 4)
    config = notices.config()
    collector.collect_by("a.yaml", config)
    notices.serve_on(web)
    collector.collect_by("a.yaml", config)
    for notice in notices.rows:
        notice.title = f"[通知] {notice.title}"
    collector.collect_by("a.yaml", config)
    assert (hook.send(), len(collector.links())) == ([], 4)


@pytest.mark.parametrize("link", ["/news/v2/item-{}/", "/news/1022/item/{}.html"])
def test_rows_are_known_by_title_and_date_when_a_site_changes_all_its_links(site, collector, hook, link):
    notices = NoticeList(site, 17)
    notices.link = "/news/1011/item/{}.html".format
    collector.collect_by("a.yaml", notices.config())
    notices.link = link.format
    for count, full in ((2, False), (4, False), (0, True)):
        new = notices.publish(count)
        collector.collect_by("a.yaml", notices.config(), full=full)
        assert hook.send() == new
    assert len(collector.links()) == 23


@pytest.mark.parametrize("link", ["/news/item/{}.html", "/news/item?id={}", "/news/item?t={}", "/news/item?id={:012}"])
@pytest.mark.parametrize("is_dated", [True, False])
def test_notices_that_share_a_title_and_a_date_are_each_announced(site, collector, hook, link, is_dated):
    notices = NoticeList(site, 0, is_dated=is_dated)
    notices.link = link.format
    for count in (7, 1, 6):
        new = notices.publish(count)
        for notice in notices.rows:
            notice.title, notice.day = ("招标公告", "中标公告", "变更公告")[notice.number % 3], "2020-01-01"
        collector.collect_by("a.yaml", notices.config())
        assert hook.send() == (new if count != 7 else [])


def test_reports_that_are_replaced_under_the_same_titles_are_announced(site, collector, hook):
    notices = NoticeList(site, 4)
    for notice in notices.rows:
        notice.day = str(date.today())
    collector.collect_by("a.yaml", notices.config())
    old, new = notices.rows[:], notices.publish(4)
    del notices.rows[4:]
    for notice, replaced in zip(notices.rows, old, strict=True):
        notice.title, notice.day = replaced.title, replaced.day
    collector.collect_by("a.yaml", notices.config())
    assert hook.send() == new


def collect_feed(site, collector, *items):
    """Collect a feed of (guid, number of the linked page, title, day of the month), and return its rows' titles."""
    entries = "".join(
        f'<item><guid isPermaLink="false">{guid}</guid><link>{site.url(f"/item/{number}.html")}</link>'
        f"<title>{title}</title><pubDate>{(day and f'{day:02} Jan 2020 08:00:00 GMT') or ''}</pubDate></item>"
        for guid, number, title, day in items
    )
    site.pages["/rss"] = Reply(f"<rss version='2.0'><channel>{entries}</channel></rss>", content_type="text/xml")
    site.otherwise = "<p>All of our services, and how they are doing today.</p>"
    assert not collector.collect_by("a.yaml", f"start: {site.url('/rss')}\nitems: item\ndetail: false").problems
    return sorted(page.title for page in collector.pages().values())


def test_a_feed_item_is_known_by_its_guid_whatever_its_link_and_title(site, collector, hook):
    collect_feed(site, collector, ("a", 1, "Draft", 1))
    assert (collect_feed(site, collector, ("a", 2, "Final", 1)), hook.send()) == (["Final"], [])


def test_items_with_their_own_guids_that_share_a_link_are_each_announced_once(site, collector, hook):
    first, second, third = ("a", 1, "Down", 1), ("b", 1, "Mended", 2), ("c", 1, "Down", 3)
    collect_feed(site, collector, first)
    for items, sent in (([second], [1]), ([third, second, first], [1]), ([third], [])):
        titles = collect_feed(site, collector, *items)
        assert hook.send() == sent
    assert titles == ["Down", "Down", "Mended"]


@pytest.mark.parametrize("days", [(1, 2), (None, None)])
def test_guids_that_keep_changing_or_are_reused_neither_repeat_nor_hide_an_item(site, collector, hook, days):
    collect_feed(site, collector, ("1", 1, "First", days[0]))
    titles = collect_feed(site, collector, ("1", 2, "Second", days[1]), ("2", 1, "First", days[0]))
    assert (titles, hook.send()) == (["First", "Second"], [2])


def test_cancelled_rows_with_dead_links_or_attachments_are_retitled_and_break_nothing(site, collector):
    notices = NoticeList(site, 3)
    notices.layout = '<div class="article">{}<a href="/dead.zip">附件.zip</a></div>'
    config = notices.config(extra="detail: {files: true}")
    for _ in range(5):
        collector.collect_by("a.yaml", config)
    for notice in notices.rows:
        notice.title += "（已取消）"
    notices.before = lambda seen: "item" in seen.path and Reply("gone", 404)
    assert collector.collect_by("a.yaml", config).problems == []
    assert {page.title for page in collector.pages().values()} == {notice.title for notice in notices.rows}


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_retitled_row_gets_its_new_title_and_one_event(site, collector, hook, is_deleted):
    notices = NoticeList(site)
    collector.collect_by("a.yaml", notices.config())
    notices.made[11].title += "（已取消）"
    notices.before = lambda seen: is_deleted and "item" in seen.path and Reply("gone", 404)
    for _ in range(2):
        assert not collector.collect_by("a.yaml", notices.config()).problems
    assert collector.pages()[notices.link(11)].title == notices.made[11].title
    assert (collector.events(), hook.send()) == ([("withdrawn" if is_deleted else "changed", notices.link(11))], [])


def test_a_view_counter_or_a_pin_in_a_title_causes_no_fetch(site, collector):
    notices, views = NoticeList(site, 3), itertools.count()
    plain = "".join(f'<li><a href="{notices.link(n)}">{notices.made[n].title}（{{}}）</a></li>' for n in (3, 2))
    pages = {"/news/": f'<li><a href="{notices.link(1)}">[置顶]{notices.made[1].title}</a></li>{plain}'}
    notices.size = 2
    notices.before = lambda seen: (
        seen.path in pages
        and framed(re.sub("{}", str(next(views)), pages[seen.path]), '<a class="next" href="?page=2">下一页</a>')
    )
    collector.collect_by("a.yaml", notices.config())
    notices.forget_requests()
    collector.collect_by("a.yaml", notices.config())
    assert notices.detail_requests == []
    collector.let_time_pass(timedelta(days=2))
    collector.collect_by("a.yaml", notices.config())
    assert sorted(notices.detail_requests) == [2, 3]


def test_a_row_that_gains_or_loses_its_link_stays_the_same_row(site, collector, hook):
    notices = NoticeList(site, 4)
    linked = notices.format_row
    for unlinked_number in (4, None, 3):
        notices.format_row = lambda notice: (
            re.sub("</?a.*?>", "", linked(notice)) if notice.number == unlinked_number else linked(notice)  # noqa: B023
        )
        collector.collect_by("a.yaml", notices.config())
    texts = "".join(page.text for page in collector.pages().values())
    assert (hook.send(), len(collector.links()), "word4x" in texts, "word3x" in texts) == ([], 4, True, True)
