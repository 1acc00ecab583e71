"""Tests how crawls and lists back off after HTTP 429 and 503."""

import signal
from contextlib import closing
from itertools import pairwise

from tests.support.board import Board
from tests.support.drawing import encode, scene
from tests.support.site import Reply, Site, linking, served, showing
from tests.support.user import wait_until


def limit(seconds=None, status=429):
    return Reply("slow down", status, {"Retry-After": seconds})


def in_sequence(*replies):
    """Return a page handler that gives the replies in order, and then repeats the last one."""
    remaining = list(replies)
    return lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def test_a_pause_affects_only_its_host_and_loses_no_page(site, user):
    def busy(seen):
        return limit(1) if len(other.hits) < 40 else "at last"

    with closing(Site()) as other:
        other.add_tree(40)
        site.pages, site.otherwise = {"/": linking(*"abcdefghijklmnopqrst"), "/robots.txt": ""}, busy
        # With so few download slots, the other host gets none unless the paused requests release theirs.
        summary = user.crawl(site.url(), other.url("/0"), "-s", "CONCURRENT_REQUESTS=4")
    assert "61 pages" in summary
    tries = [seen.time for seen in site.log if seen.path == "/a"]
    assert all(later - earlier >= 1 for earlier, later in pairwise(tries))


def test_a_429_or_503_uses_up_no_retries_of_a_page_or_robots_txt(site, user):
    rules = Reply("User-agent: *\nDisallow: /no", content_type="text/plain")
    site.pages = {"/": linking("/a", "/no"), "/a": in_sequence(limit("junk"), limit(-1, 503), limit(), "a")}
    site.pages["/robots.txt"] = in_sequence(limit(0.1), limit(0.1, 503), limit(0.1), rules)
    assert "2 pages" in user.crawl(site.url())
    assert site.hits == {"/": 1, "/a": 4}


def test_a_retry_after_of_hours_ends_the_run_and_the_next_run_resumes_it(site, user):
    site.add_tree(40)
    healthy, site.pages = site.pages, {}
    site.otherwise = lambda seen: limit(7200) if len(site.log) > 10 else healthy.get(seen.path, "")
    assert "Retry-After" in user.crawl(site.url("/0"), status=1)
    assert len(site.log) <= 10 + 8
    site.pages, site.log = healthy | {"/robots.txt": ""}, []
    assert "Resuming" in user.crawl(site.url("/0"))
    assert (len(user.pages()), site.hits["/0"]) == (40, 0)


def test_a_long_pause_is_announced_and_ctrl_c_ends_it(site, user):
    board = Board(site)
    board.before_detail = lambda _: limit(200)
    site.pages["/"] = limit(200)
    for command in (("crawl", site.url()), ("collect", user.write("news.yaml", board.config))):
        process = user.start("sitecrawler", *command)
        wait_until(lambda process=process: "Pausing it for" in process.stderr.readline())
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in user.wait(process, status=1, timeout=60).stderr


def test_a_rate_limited_image_host_does_not_fail_the_crawl(site, user):
    with closing(Site()) as recovering, closing(Site()) as refusing:
        recovering.pages["/1.png"] = in_sequence(*[limit(0.1)] * 4, served(encode(scene(1))))
        refusing.otherwise = limit(7200)
        site.pages["/"] = showing(recovering.url("/1.png"), *(refusing.url(f"/{number}.jpg") for number in range(20)))
        assert "1 new picture, 20 failed" in user.crawl(site.url())
        assert len(refusing.log) == 1


def test_collect_and_preview_back_off_too(site, user):
    board = Board(site, rows=7)
    config = user.write("news.yaml", board.config)
    for command in ("preview", "collect"):
        board.before_list, board.before_detail = (in_sequence(*[limit(0.05)] * 4, None) for _ in range(2))
        summary = user.run("sitecrawler", command, config).stderr
    assert "7 new items" in summary


def test_the_http_cache_stores_no_error_response(site, user):
    site.pages = {
        "/": linking("/a", "/b"),
        "/a": in_sequence(limit(0.1), "a"),
        "/b": in_sequence(Reply(status=500), "b"),
    }
    cache = ("-s", "HTTPCACHE_ENABLED=1", "-s", f"HTTPCACHE_DIR={user.home / 'cache'}")
    for _ in range(2):
        assert "3 pages" in user.crawl(site.url(), *cache)
        assert site.hits == {"/": 1, "/a": 2, "/b": 2}
