"""Tests several worker processes that share one crawl through Redis."""

import re
import signal
import threading
from itertools import pairwise
from urllib.request import urlopen

import pytest

from tests.support.drawing import encode, scene
from tests.support.redis_server import PASSWORD
from tests.support.site import Reply, linking, served, showing, slowly
from tests.support.user import wait_until


def serve_tree(site, workers, *, pages, worker_count, seconds=0.02):
    """Serve a serve_tree of pages and return its start URL, which answers once `worker_count` workers have joined."""
    site.add_tree(pages)
    site.pages = {path: slowly(seconds, page) for path, page in site.pages.items()}
    first = site.pages["/0"]
    site.pages["/0"] = lambda seen: workers.wait_for(worker_count) or first
    return site.url("/0")


def parse_stored_counts(summaries):
    return [int(re.search(r"Stored +(\d+)", summary)[1]) for summary in summaries]


def test_workers_fetch_each_page_and_image_once_and_the_next_command_starts_afresh(site, user, redis, workers):
    start = serve_tree(site, workers, pages=120, worker_count=2)
    images = {f"/{n}.png": served(encode(scene(1), compress_level=n), "image/png") for n in range(8)}
    site.pages |= images | {f"/{100 + n}": f"<p>leaf</p>{showing(path)}" for n, path in enumerate(images)}
    shares = parse_stored_counts(workers.finish(workers.start(2, "crawl", start)))
    assert (sum(shares), all(shares)) == (120, True)
    assert site.hits == dict.fromkeys(site.pages, 1)
    assert (len(user.search("leaf")), user.images().keys(), len(user.picture_files())) == (120, images.keys(), 1)
    assert redis.crawl_keys() == []

    site.pages["/0"] = "Nothing is left."
    assert "Crawling" in user.crawl(start)
    assert site.hits["/0"] == 2


def test_the_survivor_of_three_finishes_what_two_killed_workers_held(site, user, workers):
    start = serve_tree(site, workers, pages=400, worker_count=3, seconds=0.05)
    (survivor,) = workers.start(1, "crawl", start)
    wait_until(lambda: site.log)
    doomed = workers.start(2, "crawl", start)
    for moment, process in zip((100, 200), doomed, strict=True):
        wait_until(lambda: len(site.log) > moment)  # noqa: B023
        process.kill()
    workers.finish([survivor])
    assert sorted(page["url"] for page in user.records("export", "pages")) == sorted(map(site.url, site.pages))
    assert sorted(user.search("leaf")) == sorted(site.pages)
    assert [run["ending"] for run in user.records("status", "--json")[0]["runs"]] == ["finished"]


def test_max_pages_and_the_delay_apply_to_all_workers_together(site, user, workers):
    start = serve_tree(site, workers, pages=40, worker_count=2, seconds=0)
    command = ("crawl", start, "--max-pages", 21)
    summaries = workers.finish(workers.start(2, *command, "-s", "DOWNLOAD_DELAY=0.1"))
    assert sum(parse_stored_counts(summaries)) == len(site.hits) == 21
    # A request arrives a little after the rate limiter admits it, so single intervals may be short.
    times = sorted(seen.time for seen in site.log if seen.path not in ("/0", "/robots.txt"))
    assert sum(later - earlier for earlier, later in pairwise(times)) > 0.1 * 15
    assert "Resuming" in user.crawl(*command[1:])
    assert site.hits == dict.fromkeys(site.pages, 1)


def test_workers_wait_for_a_redis_that_comes_back_with_an_earlier_state(site, user, redis, workers):
    processes = workers.start(2, "crawl", serve_tree(site, workers, pages=300, worker_count=2, seconds=0.05))
    wait_until(lambda: len(site.log) > 30)
    redis.client.save()
    wait_until(lambda: len(site.log) > 150)
    redis.kill()
    for process in processes:
        assert any("Waiting up to" in line for line in process.stderr)
    redis.start()
    workers.finish(processes)
    assert user.pages().keys() == site.pages.keys()


def test_a_redis_that_comes_back_empty_is_not_taken_for_a_finished_crawl(site, user, redis, workers):
    processes = workers.start(1, "crawl", serve_tree(site, workers, pages=300, worker_count=1, seconds=0.05))
    wait_until(lambda: len(site.log) > 10)
    redis.kill()
    redis.start()
    assert "no longer has this crawl" in workers.finish(processes, status=1)[0]


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [("down", 1, "cannot be reached"), ("password", 1, "refused the login"), ("scheme", 2, "Bad SITECRAWLER_REDIS")],
)
def test_an_unusable_redis_is_reported_before_any_request(site, user, redis, fault, status, words):
    urls = {"password": redis.url.replace(PASSWORD, f"{PASSWORD}x"), "scheme": redis.url.replace("redis", "http")}
    if fault == "down":
        redis.kill()
    summary = user.crawl(site.url(), "-s", f"SITECRAWLER_REDIS={urls.get(fault, redis.url)}", status=status)
    assert (words in summary, PASSWORD in summary, site.log) == (True, False, [])


def test_a_page_that_kills_its_workers_fails_and_all_others_are_stored(site, user, workers):
    site.add_tree(12)
    assert workers.run_until_one_survives("/7", "crawl", site.url("/0")) == 4
    assert user.pages().keys() == site.pages.keys() - {"/7"}
    assert "workers died" in user.failures()["/7"]["reason"]


def test_status_shows_workers_and_queue_and_one_that_leaves_gives_its_leases_back(site, user, workers):
    release = threading.Event()
    site.pages |= {"/": linking("/held"), "/held": lambda seen: release.wait(120) and "late"}
    user.env["SITECRAWLER_LEASE_SECONDS"] = "600"
    (first,) = workers.start(1, "crawl", site.url())
    wait_until(lambda: "/held" in site.hits)
    (status,) = user.records("status", "--json")
    assert [(crawl["queued"], [worker["pid"] for worker in crawl["workers"]]) for crawl in status["shared"]] == [
        (1, [first.pid])
    ]
    assert f"process {first.pid}: 1 lease" in user.run("sitecrawler", "status").stdout
    with urlopen(f"{user.serve()}status") as page:
        assert "Shared between workers" in page.read().decode()
    assert "another store" in user.crawl(site.url(), "-s", f"SITECRAWLER_DATA={user.home / 'other'}", status=2)

    (second,) = workers.start(1, "crawl", site.url(), "--restart")
    workers.wait_for(2)
    first.send_signal(signal.SIGTERM)
    workers.finish([first], status=1)
    release.set()
    assert "with no restart" in workers.finish([second])[0]
    assert (user.pages().keys(), site.hits["/"]) == (site.pages.keys(), 1)


def test_every_worker_gets_the_start_pages_cookie(site, user, workers):
    paths = [f"/{number}" for number in range(60)]
    site.pages["/"] = lambda seen: workers.wait_for(2) or Reply(linking(*paths), headers={"Set-Cookie": "in=1"})
    site.otherwise = lambda seen: slowly(0.05, "Welcome" if seen.headers["Cookie"] else Reply(status=404))
    assert all(parse_stored_counts(workers.finish(workers.start(2, "crawl", site.url()))))
    assert user.pages().keys() == {"/", *paths}
