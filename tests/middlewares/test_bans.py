"""Tests how crawls and lists detect a ban, from repeated 403s or from a block page."""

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
    "redirect to a 403": redirect("/denied"),
}


@pytest.mark.parametrize("ban", ["403", "redirect", "redirect to a 403"])
def test_a_ban_stops_the_crawl_and_loses_no_page_or_image(site, user, ban):
    site.add_tree(40)
    healthy = site.pages | {"/1": site.pages["/1"] + showing("/1.png"), "/1.png": served(encode(scene(1)))}
    healthy["/sitemap.xml"] = Reply(status=404)
    site.pages = {"/verify": BANS["captcha"], "/denied": BANS["403"], "/robots.txt": ""}
    site.otherwise = lambda seen: BANS[ban] if len(site.log) > 6 else healthy[seen.path]
    command = (site.url("/0"), "--ban-marker", "输入验证码")
    banned = [user.crawl(*command, status=1) for _ in range(2 if ban == "403" else 1)]
    assert all(f"Banned by {site.host}" in summary and "Failed   0 URLs" in summary for summary in banned)
    site.otherwise = lambda seen: healthy[seen.path]
    assert "1 new picture" in banned[0] + user.crawl(*command)
    assert {page["title"] for page in user.pages().values()} == {f"Page {number}" for number in range(40)}


def test_a_members_only_section_is_not_a_ban_even_if_a_resumed_run_starts_in_it(site, user):
    site.pages, site.otherwise = {"/": linking(*range(30))}, BANS["403"]
    user.crawl(site.url(), "--max-pages", 1)
    assert "30 URLs" in user.crawl(site.url())
    assert {site.hits[f"/{number}"] for number in range(30)} == {1}


def test_a_ban_on_one_site_lets_the_crawl_of_another_finish(site, user):
    with closing(Site()) as other:
        other.add_tree(60)
        site.pages, site.otherwise = {"/": linking(*range(30)), "/robots.txt": ""}, BANS["plain text"]
        summary = user.crawl(site.url(), other.url("/0"), "-a", "ban_marker=验证码", status=1)
    assert ("61 pages" in summary, "30 URLs still queued" in summary, len(site.hits) <= 9) == (True, True, True)


def test_a_ban_stops_only_the_lists_of_its_site_and_their_rows_stay_pending(site, user):
    def ban_after_three_rows(board, reply):
        board.before_list = board.before_detail = lambda _: reply if len(board.detail_requests) > 3 else None

    with closing(Site()) as second, closing(Site()) as third:
        boards = [Board(server, rows=12, name=f"list{i}") for i, server in enumerate((site, second, third))]
        ban_after_three_rows(boards[0], BANS["403"])
        ban_after_three_rows(boards[1], BANS["redirect"])
        second.pages["/verify"] = BANS["captcha"]
        for board in boards:
            user.write(f"lists/{board.file}", f"{board.config}\nban_marker: [Blocked, 验证码]")
        summary = user.collect("lists", status=1)
        assert (f"Banned by {site.host}" in summary, "2 lists failed" in summary) == (True, True)
        states = [link["state"] for link in user.links().values()]
        assert (set(states), states.count("stored") in range(12, 12 + 3 + 3 + 1)) == ({"stored", "pending"}, True)

        for board in boards:
            ban_after_three_rows(board, None)
        user.collect("lists")
    assert user.pages().keys() == {path for board in boards for path in board.paths}
