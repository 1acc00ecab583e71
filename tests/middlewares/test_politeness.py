"""Tests that a crawl obeys robots rules, delays and Retry-After, and reuses its connections."""

import itertools
import threading

from tests.support.site import Reply, linking, redirect, slowly


def request_intervals(server):
    return [later.time - earlier.time for earlier, later in itertools.pairwise(server.log)]


def test_nothing_forbidden_is_fetched_even_while_robots_txt_is_loading(site, user):
    private = [f"/private/{number}" for number in range(10)]
    site.pages = {
        "/robots.txt": redirect("/real/robots.txt"),
        "/real/robots.txt": slowly(
            0.3, Reply("User-agent: sitecrawler\nDisallow: /private", content_type="text/plain")
        ),
        "/": linking("/private/linked", "/sneaky"),
        "/sneaky": redirect("/private/redirected"),
    }
    summary = user.crawl(*map(site.url, private), site.url())
    assert site.hits == {"/": 1, "/sneaky": 1}
    assert "2 forbidden by robots.txt" in summary


def test_a_failing_robots_txt_forbids_everything_unless_robotstxt_obey_is_off(site, user):
    site.pages = {"/robots.txt": Reply(status=500), "/": "home"}
    assert "ROBOTSTXT_OBEY=0" in user.crawl(site.url(), status=1)
    assert not site.hits
    user.crawl(site.url(), "-s", "ROBOTSTXT_OBEY=0")
    assert site.hits == {"/": 1}


def test_noindex_and_nofollow_are_obeyed(site, user):
    site.pages = {
        "/": linking("/meta", "/header") + '<a rel="nofollow" href="/no1">x</a>',
        "/meta": '<meta name="robots" content="noindex">' + linking("/yes"),
        "/header": Reply(linking("/no2"), headers={"X-Robots-Tag": "nofollow"}),
        "/yes": "yes",
    }
    assert "1 marked noindex" in user.crawl(site.url())
    assert site.hits.keys() == site.pages.keys()
    assert user.pages().keys() == {"/", "/header", "/yes"}


def test_crawl_delay_spaces_the_requests(site, user):
    site.add_tree(5)
    site.pages["/robots.txt"] = Reply("User-agent: *\nCrawl-delay: 0.5", content_type="text/plain")
    user.crawl(site.url("/0"))
    assert sorted(seen.path for seen in site.log) == sorted([*site.pages, "/sitemap.xml"])
    assert min(request_intervals(site)) > 0.25


def test_a_remote_host_is_throttled_and_gets_the_user_agent_and_referer(user, web):
    web.pages = {"http://h.test/": linking(*"abcdefg")}
    user.crawl("h.test")
    assert sum(request_intervals(web)) > 8 * 0.2
    assert web.log[-1].headers["User-Agent"].startswith("sitecrawler/")
    assert web.log[-1].headers["Referer"] == "http://h.test/"


def test_retry_after_is_waited_for_and_the_page_is_not_lost(site, user):
    replies = iter([Reply(status=429, headers={"Retry-After": 1}), "at last"])
    site.pages["/"] = lambda request: next(replies)
    user.crawl(site.url())
    assert [seen.path for seen in site.log] == ["/robots.txt", "/", "/", "/sitemap.xml"]
    assert request_intervals(site)[1] >= 1
    assert user.pages()["/"]["text"] == "at last"


def test_a_host_with_a_retry_after_of_a_day_gets_no_more_requests(site, user):
    site.pages["/"] = Reply(status=503, headers={"Retry-After": 86400})
    assert "Retry-After" in user.crawl(site.url(), status=1)
    assert site.hits == {"/": 1}


def test_fetches_overlap_on_pooled_connections(site, user):
    all_eight = threading.Barrier(8, timeout=30)

    def wait_for_all_eight(request):
        all_eight.wait()
        return "page"

    paths = [f"/{number}" for number in range(40)]
    site.pages = {"/": linking(*paths)} | dict.fromkeys(paths, wait_for_all_eight)
    user.crawl(site.url())
    assert len(user.pages()) == 41
    assert len({seen.client_port for seen in site.log}) == 8
