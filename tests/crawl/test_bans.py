"""Runs of 403s, and block pages, for crawls and lists."""

from contextlib import closing

import pytest

from tests.support.board import Board
from tests.support.drawing import encode, scene
from tests.support.site import Reply, Site, linking, redirect, served, showing

CAPTCHA = "<title>安全验证</title><p>请输入验证码".encode("gbk")
BANS = {
    "403": Reply("no", 403),
    "captcha": Reply(CAPTCHA, content_type="text/html"),
    "plain text": Reply(CAPTCHA, 503, content_type="text/plain; charset=gbk"),
    "redirect": redirect("/verify"),
}


@pytest.mark.parametrize("ban", BANS)
def test_a_ban_stops_the_crawl_and_costs_no_page_and_no_picture(site, user, ban):
    site.add_tree(40)
    healthy = site.pages | {"/1": site.pages["/1"] + showing("/1.png"), "/1.png": served(encode(scene(1)))}
    site.pages = {"/verify": BANS["captcha"], "/robots.txt": ""}
    site.otherwise = lambda seen: BANS[ban] if len(site.log) > 6 else healthy[seen.path]
    command = (site.url("/0"), "--ban-marker", "输入验证码")
    for _ in range(2 if ban == "403" else 1):
        assert f"Banned by {site.host}" in user.crawl(*command, status=1)
    site.otherwise = lambda seen: healthy[seen.path]
    user.crawl(*command)
    assert user.images().keys() == {"/1.png"}
    titles = {page["title"] for page in user.pages().values()}
    assert (titles, user.failures()) == ({f"Page {number}" for number in range(40)}, {})


def test_a_section_for_members_is_no_ban_also_when_a_run_begins_with_it(site, user):
    site.pages, site.otherwise = {"/": linking(*range(30))}, BANS["403"]
    user.crawl(site.url(), "--max-pages", 1)
    assert "30 URLs" in user.crawl(site.url())
    assert {site.hits[f"/{number}"] for number in range(30)} == {1}


def test_a_ban_on_one_site_lets_the_crawl_of_another_finish(site, user):
    with closing(Site()) as other:
        other.add_tree(60)
        site.pages, site.otherwise = {"/": linking(*range(30)), "/robots.txt": ""}, BANS["captcha"]
        summary = user.crawl(site.url(), other.url("/0"), "-a", "ban_marker=验证码", status=1)
    assert ("61 pages" in summary, "30 URLs still queued" in summary, len(site.hits) <= 9) == (True, True, True)


@pytest.mark.parametrize("ban", ["403", "redirect"])
def test_a_ban_stops_the_lists_of_its_site_alone_and_their_rows_stay_owed(site, user, ban):
    with closing(Site()) as other:
        board, elsewhere = Board(site, rows=20), Board(other, rows=6, name="elsewhere")
        board.before_list = board.before_detail = lambda _: BANS[ban] if len(board.detail_requests) > 3 else None
        site.pages["/verify"] = BANS["captcha"]
        for each in (board, elsewhere):
            user.write(f"lists/{each.file}", f"{each.config}\nban_marker: [Blocked, 验证码]")
        summary = user.collect("lists", status=1)
        assert (f"Banned by {site.host}" in summary, "1 list failed" in summary) == (True, True)
        states = [link["state"] for link in user.links().values()]
        assert (set(states), states.count("stored") <= 6 + 3) == ({"stored", "pending"}, True)

        board.before_list = board.before_detail = lambda _: None
        user.collect("lists")
    assert user.pages().keys() == board.paths | elsewhere.paths
