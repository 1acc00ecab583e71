"""Tests the workers that take their start URLs from Redis, as those of scrapy-redis do."""

import json

import pytest

from tests.support.site import Reply, linking
from tests.support.user import read_until

KEY = "generic:start_urls"


def test_a_worker_waits_and_takes_each_url_as_a_crawl_of_its_own(site, parking_site, user, redis):
    def push_second_url(request):
        redis.client.lpush(KEY, json.dumps({"url": parking_site.url()}))
        return linking(parking_site.url("/linked"))

    site.pages |= {"/": linking("/a"), "/a": push_second_url}
    parking_site.pages["/"] = "Second"
    feed = user.home / "feed.jsonl"
    worker = user.start("scrapy", "crawl", "generic", "-s", f"REDIS_URL={redis.url}", "-O", feed)
    read_until(worker.stderr, "Waiting for a URL")
    redis.client.lpush(KEY, site.url())
    read_until(worker.stderr, "Waiting for a URL")
    worker.terminate()
    user.wait(worker)
    assert (site.hits, parking_site.hits) == ({"/": 1, "/a": 1}, {"/": 1})
    assert (len(feed.read_text().splitlines()), redis.client.llen(KEY), redis.crawl_keys()) == (3, 0, [])
    assert {run["start"] for run in json.loads(user.read("status", "--json"))["runs"]} == {
        site.url(),
        parking_site.url(),
    }


def test_a_worker_that_finds_urls_leaves_when_they_are_done_and_fails_if_one_did(site, user, redis, workers):
    site.pages |= {"/good": "heron", "/dead": Reply(status=404), "/long": linking("/1", "/2"), "/1": "1", "/2": "2"}
    site.pages["/down"] = Reply(status=500)
    redis.client.lpush(
        KEY, site.url("/dead"), site.url("/down"), "ftp://not a URL", site.url("/long"), site.url("/good")
    )
    assert f"Removed from {KEY}" in user.crawl("--max-pages", "2", status=1)
    assert user.pages().keys() == {"/good", "/long", "/1"}
    assert set(redis.client.lrange(KEY, 0, -1)) == {site.url("/long"), site.url("/down")}


def test_the_url_of_a_killed_worker_is_finished_by_another(site, user, redis, workers):
    site.add_tree(30)
    redis.client.lpush(KEY, site.url("/0"))
    assert workers.run_until_one_survives("/20", "crawl") == 4
    assert (len(user.pages()), redis.client.llen(KEY)) == (29, 0)


def test_a_worker_leaves_after_its_idle_time(user, workers):
    assert "Waiting" in user.crawl("-s", "MAX_IDLE_TIME_BEFORE_CLOSE=0.3")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--depth", "x"), "Bad depth"),
        (("-O", "a.json"), "Each crawl"),
        (("-s", "MAX_IDLE_TIME_BEFORE_CLOSE=x"), "seconds"),
    ],
)
def test_a_bad_option_is_refused_before_any_url_is_taken(site, user, redis, workers, arguments, said):
    redis.client.lpush(KEY, site.url())
    assert said in user.crawl(*arguments, status=2)
    assert (redis.client.llen(KEY), site.log) == (1, [])
