"""Tests that a crawl resumes and loses nothing, however it was stopped."""

import random
import resource
import signal
import threading

import psutil
import pytest

from sitecrawler.store.database import BATCH_SIZE
from tests.support.site import Reply, linking, redirect
from tests.support.user import wait_until

IN_FLIGHT = 8


@pytest.fixture
def release_hang(site):
    """Add a page /hang to the site, and return the event that it waits for before it answers."""
    release = threading.Event()
    site.pages |= {
        "/": linking("/quick", "/hang"),
        "/quick": "heron",
        "/hang": lambda request: release.wait(120) and "late",
    }
    yield release
    release.set()


def test_three_kills_lose_no_page_from_store_or_index(site, user):
    site.add_tree(1000)
    for moment in sorted(random.Random(0).sample(range(900), 3)):
        process = user.start("sitecrawler", "crawl", site.url("/0"))
        wait_until(lambda: len(site.log) > moment)  # noqa: B023
        children = psutil.Process(process.pid).children()
        process.kill()
        process.communicate()
        wait_until(lambda: all(map(has_ended, children)))  # noqa: B023
    user.crawl(site.url("/0"))
    assert user.pages().keys() == site.pages.keys()
    assert sorted(user.search("leaf")) == sorted(site.pages)
    assert site.hits.total() <= 1000 + 3 * (BATCH_SIZE + IN_FLIGHT)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_slow_page_pending_without_waiting_for_it(site, user, release_hang, stop):
    command = ("sitecrawler", "crawl", site.url(), "-s", "DOWNLOAD_TIMEOUT=600")
    process = user.start(*command)
    wait_until(lambda: {"/quick", "/hang"} <= site.hits.keys())
    process.send_signal(stop)
    assert "Interrupted" in user.wait(process, status=1, timeout=30).stderr
    assert user.failures() == {}
    release_hang.set()
    assert "Resuming" in user.run(*command).stderr
    assert site.hits == {"/": 1, "/quick": 1, "/hang": 2}


def test_an_interrupt_does_not_wait_out_a_crawl_delay(site, user):
    site.pages["/robots.txt"] = Reply("User-agent: *\nCrawl-delay: 200", content_type="text/plain")
    process = user.start("sitecrawler", "crawl", site.url())
    wait_until(lambda: site.log)
    process.send_signal(signal.SIGINT)
    assert "1 URL still queued" in user.wait(process, status=1, timeout=30).stderr


def test_a_running_crawl_blocks_the_same_crawl_but_not_search_or_other_crawls(site, user, release_hang):
    first = user.start("sitecrawler", "crawl", site.url(), "-s", "DOWNLOAD_TIMEOUT=600")
    wait_until(lambda: "/hang" in site.hits)
    assert "Another process is already running this crawl" in user.crawl(site.url(), "--restart", status=1)
    wait_until(lambda: user.search("heron") == ["/quick"])
    site.pages["/other"] = "egret"
    user.crawl(site.url("/other"))
    assert first.poll() is None
    release_hang.set()
    user.wait(first)
    assert user.pages().keys() == site.pages.keys()


def test_max_pages_stores_exactly_so_many_and_the_next_run_continues(site, user):
    site.add_tree(30)
    site.pages["/0"] += linking("/broken")
    for limit, total in [(1, 1), (12, 13), (12, 25)]:
        assert "Stopped at max_pages" in user.crawl(site.url("/0"), "--max-pages", limit)
        assert len(user.pages()) == total
    assert "Finished" in user.crawl(site.url("/0"))
    assert site.hits == dict.fromkeys([*site.pages, "/broken"], 1)


def test_restart_drops_the_queue_and_keeps_the_pages(site, user):
    site.add_tree(10)
    user.crawl(site.url("/0"), "--max-pages", 3)
    user.crawl(site.url("/0"), "--max-pages", 1, "--restart")
    assert (site.hits["/0"], len(user.pages())) == (2, 3)


def test_a_closespider_limit_ends_the_run_without_error_and_the_next_resumes(site, user):
    site.add_tree(100)
    assert "CLOSESPIDER limit" in user.crawl(site.url("/0"), "-s", "CLOSESPIDER_ITEMCOUNT=1")
    user.crawl(site.url("/0"))
    assert site.hits == dict.fromkeys(site.pages, 1)


def test_after_too_many_server_errors_the_next_run_fetches_only_those(site, user):
    site.add_tree(20)
    healthy = dict(site.pages)
    site.pages |= dict.fromkeys(["/18", "/19"], Reply(status=503))
    assert "2 of 20 pages failed" in user.crawl(site.url("/0"), status=1)
    site.pages, site.log = healthy, []
    user.crawl(site.url("/0"))
    assert (site.hits, user.failures()) == ({"/18": 1, "/19": 1}, {})


def test_pages_that_stay_broken_do_not_keep_the_rest_from_being_crawled_again(site, user):
    site.pages = {"/": linking("/broken"), "/broken": Reply(status=500)}
    for _ in range(3):
        user.crawl(site.url(), status=1)
    assert site.hits["/"] == 2


@pytest.mark.parametrize("kilobytes", [1, 150, 600])
def test_a_full_disk_is_reported_and_the_next_run_loses_nothing(site, user, kilobytes):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024,) * 2)

    site.add_tree(150)
    site.pages = {path: html + "filler " * 1000 for path, html in site.pages.items()}
    user.env["PYTHONDONTWRITEBYTECODE"] = "1"
    message = user.run("sitecrawler", "crawl", site.url("/0"), status=1, preexec_fn=limit_files).stderr
    assert "disk is not full" in message
    user.crawl(site.url("/0"))
    assert sorted(user.search("leaf")) == sorted(site.pages)


def test_a_resumed_crawl_gets_its_session_cookie_again(site, user):
    site.add_tree(20)
    pages, site.pages = site.pages, {"/0": Reply(site.pages["/0"], headers={"Set-Cookie": "s=1"})}
    site.otherwise = lambda request: pages.get(request.path, "") if "Cookie" in request.headers else redirect("/0")
    for total in (5, 10):
        user.crawl(site.url("/0"), "--max-pages", 5)
        assert len(user.pages()) == total


def test_a_pause_while_the_cookie_is_fetched_again_does_not_hang_the_crawl(site, user):
    start = Reply(linking("/a"), headers={"Set-Cookie": "s=1"})
    answers = [start, Reply(status=429, headers={"Retry-After": "0.3"}), start]
    site.pages = {"/": lambda request: answers.pop(0), "/a": "heron"}
    user.crawl(site.url(), "--max-pages", 1)
    user.crawl(site.url(), "-s", "CLOSESPIDER_TIMEOUT=10")
    assert (user.pages().keys(), site.log[-1].headers["Cookie"]) == ({"/", "/a"}, "s=1")


def test_resuming_into_an_outage_fails_however_few_pages_it_reaches(site, user):
    site.pages = {f"/{number}": linking(number + 1) for number in range(30)}
    user.crawl(site.url("/0"), "--depth", 99, "--max-pages", 25)
    site.pages["/25"] = Reply(status=503)
    assert "stored nothing" in user.crawl(site.url("/0"), "--depth", 99, status=1)


def test_another_crawl_of_the_same_page_does_not_change_what_a_paused_one_follows(site, user):
    site.pages = {"/": f"<nav>{linking('/menu')}</nav><main>{linking('/story')}</main>", "/story": "story"}
    user.crawl(site.url(), "--links", "main", "--max-pages", 1)
    user.crawl(site.url(), "--depth", 0)
    user.crawl(site.url(), "--links", "main")
    assert site.hits == {"/": 2, "/story": 1}
