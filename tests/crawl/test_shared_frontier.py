"""Tests frontiers that share one Redis, which may lose recent writes or presume a worker dead."""

import random
import threading
from contextlib import suppress
from urllib.parse import quote

import pytest
from redis import ResponseError

from sitecrawler.config.site import load_site_config
from sitecrawler.exceptions import ConfigError, OutageError, StorageError
from sitecrawler.items import Outlinks
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.store.rate_limiter import open_rate_limiter
from sitecrawler.store.redis_connection import RedisConnection
from tests.crawl.test_frontier import complete_lease, find_lowest_depths, random_site
from tests.support.stored_pages import stream_pages
from tests.support.user import wait_until


def save(client):
    return {key: client.dump(key) for key in client.scan_iter()}


def restore(client, saved):
    client.flushdb()
    for key, value in saved.items():
        client.restore(key, 0, value)


@pytest.mark.parametrize("seed", range(8))
def test_every_page_is_stored_at_its_lowest_depth(tmp_path, redis, seed):
    rng = random.Random(seed)
    site, limit = random_site(rng), rng.randint(3, 9)
    config = load_site_config({"start": "h.test/0", "depth": limit})
    settings = {"SITECRAWLER_DATA": tmp_path, "SITECRAWLER_REDIS": redis.url}
    in_flight = {CrawlJob(config, settings, per_host=4): [] for _ in range(3)}
    saved, faults = save(redis.client), [rng.choice(["save", "restore", "death"]) for _ in range(3)]
    while in_flight:
        job, leases = rng.choice(list(in_flight.items()))
        job.frontier.refresh_hosts()
        leases += iter(job.frontier.lease, None)
        if leases:
            lease = leases.pop(rng.choice([-1, -1, rng.randrange(len(leases))]))
            complete_lease(job, lease, site[lease.task.url])
        elif not job.frontier.expects_more:
            job.finish("finished", "")
            assert job.exit_status == 0
            del in_flight[job]
        if faults and len(in_flight) == 3 and rng.random() < 0.1:
            if (fault := faults.pop()) == "save":
                saved = save(redis.client)
            elif fault == "restore":
                restore(redis.client, saved)
            else:
                (workers,) = redis.client.keys("*:workers")
                redis.client.zadd(workers, {redis.client.zrange(workers, 0, 0)[0]: 0})

    with job.database.reading() as connection:
        stored = {page.url: page.depth for _, page in stream_pages(connection)}
    assert (stored, redis.crawl_keys()) == (find_lowest_depths(site, config.start[0], limit), [])


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_rate_limiter_spaces_requests_and_never_shortens_a_pause(redis, is_shared):
    settings = {"SITECRAWLER_REDIS": redis.url if is_shared else ""}
    one = open_rate_limiter(settings)
    other = open_rate_limiter(settings) if is_shared else one
    assert (one.acquire("a", 100), other.acquire("b", 100), other.acquire("a", 0)) == (0, 0, 0)
    assert 50 < other.acquire("a", 100) <= 100
    one.pause("b", 1000)
    other.pause("b", 1)
    assert (other.acquire("b", 0) > 900, one.acquire("b", 0) > 900, one.acquire("a", 0)) == (True, True, 0)


def test_a_worker_that_was_frozen_while_another_finished_sees_a_finished_crawl(tmp_path, redis):
    config = load_site_config({"start": "h.test/0"})
    settings = {"SITECRAWLER_DATA": tmp_path, "SITECRAWLER_REDIS": redis.url}
    frozen = CrawlJob(config, settings, per_host=1)
    (workers,) = redis.client.keys("*:workers")
    (name,) = redis.client.zrange(workers, 0, -1)
    other = CrawlJob(config, settings, per_host=1)
    redis.client.zadd(workers, {name: 0})
    for job in (other, frozen):
        while (lease := job.frontier.lease()) or job.frontier.expects_more:
            if lease:
                complete_lease(job, lease, Outlinks())
        job.finish("finished", "")
    assert (other.exit_status, frozen.exit_status, redis.crawl_keys()) == (0, 0, [])


def test_a_redis_password_needs_no_escaping_and_is_never_shown(redis):
    password, place = "1/a#b?c@[密", f"127.0.0.1:{redis.port}/0"
    redis.client.config_set("requirepass", password)
    for url in (f"redis://:{password}@{place}", f"redis://{place}?password={quote(password, safe='@')}"):
        assert RedisConnection({"SITECRAWLER_REDIS": url}).name == f"redis://{place}"
    with pytest.raises(StorageError, match=f"Redis at redis://{place} refused the login"):
        RedisConnection({"SITECRAWLER_REDIS": f"redis://{password}@{place}"})
    with pytest.raises(ConfigError, match=r"Bad option .* 'timeuot'"):
        RedisConnection({"SITECRAWLER_REDIS": f"{redis.url}?timeuot=1"})


def test_a_redis_that_may_evict_the_queue_is_refused(tmp_path, redis):
    redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    settings = {"SITECRAWLER_DATA": tmp_path, "SITECRAWLER_REDIS": redis.url}
    with pytest.raises(ConfigError, match="noeviction"):
        CrawlJob(load_site_config({"start": "h.test"}), settings, per_host=4)
    assert redis.crawl_keys() == []


def test_a_redis_that_is_busy_with_a_script_is_waited_for(redis):
    def spin():
        with suppress(ResponseError):
            redis.client.eval("while true do end", 0)

    def is_outage():
        try:
            connection.call(connection.client.ping)
        except OutageError:
            return True

    connection = RedisConnection({"SITECRAWLER_REDIS": redis.url})
    redis.client.config_set("lua-time-limit", 1)
    spinner = threading.Thread(target=spin)
    spinner.start()
    try:
        wait_until(is_outage)
    finally:
        connection.client.script_kill()
        spinner.join()
    assert connection.call_with_retry(connection.client.ping)
