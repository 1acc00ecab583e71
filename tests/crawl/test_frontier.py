"""Tests the frontier on random sites, with responses in random order and kills at random moments."""

import random
from collections import deque

import pytest

from sitecrawler.config.site import load_site_config
from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.items import Outlinks, Page
from sitecrawler.runs.crawl_job import CrawlJob
from tests.support.stored_pages import stream_pages


def random_site(rng, size=80):
    urls = [f"http://h.test/{number}" for number in range(size)]
    site = {url: Outlinks(hrefs=tuple(rng.sample(urls, rng.randint(1, 3)))) for url in urls}
    return site | {url: Outlinks(redirects=(rng.choice(urls[:-10]),)) for url in urls[-10:]}


def find_lowest_depths(site, start, limit):
    depths, todo = {}, deque([(start, 0)])
    while todo:
        url, depth = todo.popleft()
        if url not in depths and depth <= limit:
            depths[url] = depth
            todo.extendleft((target, depth) for target in site[url].redirects)
            todo.extend((target, depth + 1) for target in site[url].hrefs)
    return {url: depth for url, depth in depths.items() if not site[url].redirects}


def complete_lease(job, lease, links):
    """Do what the spider and its components would do with a response that has these links."""
    task = lease.task
    lease.record(TaskOutcome.REDIRECT if links.redirects else TaskOutcome.PAGE, links)
    if not links.redirects:
        job.batch.add_page(Page(url=task.url, site="h.test", title="", text="", depth=task.depth))
    children = map(task.follow_link, job.follower.filter_links(task, links.hrefs))
    for found in [*children, *job.follower.follow_redirects(task, links.redirects)]:
        job.frontier.enqueue(found)
    job.frontier.acknowledge(lease)


@pytest.mark.parametrize("seed", range(15))
def test_every_page_is_stored_at_its_lowest_depth(tmp_path, seed):
    rng = random.Random(seed)
    site, limit = random_site(rng), rng.randint(3, 9)
    config = load_site_config({"start": "h.test/0", "depth": limit})
    job, in_flight = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=8), []
    while in_flight := [*in_flight, *iter(job.frontier.lease, None)]:
        # The newest lease usually finishes first, so that long paths overtake short ones.
        lease = in_flight.pop(rng.choice([-1, -1, -1, rng.randrange(len(in_flight))]))
        complete_lease(job, lease, site[lease.task.url])
        if rng.random() < 0.02:
            job.queue.close(keep=True)
            job, in_flight = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=8), []

    with job.database.reading() as connection:
        stored = {page.url: page.depth for _, page in stream_pages(connection)}
    assert stored == find_lowest_depths(site, config.start[0], limit)
    job.finish("finished", "")
    assert job.exit_status == 0


def test_downloads_go_on_while_pages_wait_for_the_parser_but_not_without_end(tmp_path):
    config = load_site_config({"start": [f"h.test/{number}" for number in range(20)]})
    job = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=2)
    for _ in range(4):
        first, second = iter(job.frontier.lease, None)
        job.frontier.end_download(first)
        assert job.frontier.lease() is None
        job.frontier.end_download(second)
    assert job.frontier.lease() is None
    complete_lease(job, first, Outlinks())
    assert len(list(iter(job.frontier.lease, None))) == 1


def test_a_slow_download_holds_only_its_own_slot(tmp_path):
    config = load_site_config({"start": [f"h.test/{number}" for number in range(20)]})
    job = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=2)
    job.frontier.lease()
    for _ in range(19):
        (quick,) = iter(job.frontier.lease, None)
        job.frontier.end_download(quick)
        complete_lease(job, quick, Outlinks())


def test_a_page_that_the_store_refuses_is_not_acknowledged(tmp_path):
    config = load_site_config({"start": "h.test"})
    job = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=1)
    with job.database.writing() as connection:
        connection.exec_driver_sql("CREATE TRIGGER refuse BEFORE INSERT ON pages BEGIN SELECT RAISE(FAIL, 'no'); END")
    complete_lease(job, job.frontier.lease(), Outlinks())
    job.finish("finished", "")
    assert job.exit_status == 1
    assert CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=1).frontier.lease().task.url == "http://h.test/"
