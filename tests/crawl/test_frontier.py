"""The frontier on random sites, with answers in random order and kills at random moments."""

import random
from collections import deque

import pytest

from sitecrawler.config.site import load_site_config
from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.items import Outlinks, Page
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.store import pages


def random_site(chance, size=80):
    urls = [f"http://h.test/{number}" for number in range(size)]
    site = {url: Outlinks(hrefs=tuple(chance.sample(urls, chance.randint(1, 3)))) for url in urls}
    return site | {url: Outlinks(redirects=(chance.choice(urls[:-10]),)) for url in urls[-10:]}


def least_depths(site, start, limit):
    depths, todo = {}, deque([(start, 0)])
    while todo:
        url, depth = todo.popleft()
        if url not in depths and depth <= limit:
            depths[url] = depth
            todo.extendleft((target, depth) for target in site[url].redirects)
            todo.extend((target, depth + 1) for target in site[url].hrefs)
    return {url: depth for url, depth in depths.items() if not site[url].redirects}


def answer(job, lease, links):
    task = lease.task
    lease.record(TaskOutcome.REDIRECT if links.redirects else TaskOutcome.PAGE, links)
    if not links.redirects:
        job.batch.add_page(Page(url=task.url, site="h.test", title="", text="", depth=task.depth))
    clicks = map(task.follow_link, job.follower.filter_links(task, links.hrefs))
    for found in [*clicks, *job.follower.follow_redirects(task, links.redirects)]:
        job.frontier.enqueue(found)
    job.frontier.acknowledge(lease)


@pytest.mark.parametrize("seed", range(15))
def test_every_page_ends_at_its_least_depth(tmp_path, seed):
    chance = random.Random(seed)
    site, limit = random_site(chance), chance.randint(3, 9)
    config = load_site_config({"start": "h.test/0", "depth": limit})
    job, in_flight = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=8), []
    while in_flight := [*in_flight, *iter(job.frontier.lease, None)]:
        # Mostly the newest first, so that long paths overtake short ones.
        lease = in_flight.pop(chance.choice([-1, -1, -1, chance.randrange(len(in_flight))]))
        answer(job, lease, site[lease.task.url])
        if chance.random() < 0.02:
            job.queue.close(keep=True)
            job, in_flight = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=8), []

    with job.database.reading() as connection:
        stored = {page.url: page.depth for _, page in pages.stream(connection)}
    assert stored == least_depths(site, config.start[0], limit)
    job.finish("finished", "")
    assert job.exit_status == 0


def test_a_page_that_the_store_refuses_is_not_acknowledged(tmp_path):
    config = load_site_config({"start": "h.test"})
    job = CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=1)
    with job.database.writing() as connection:
        connection.exec_driver_sql("CREATE TRIGGER refuse BEFORE INSERT ON pages BEGIN SELECT RAISE(FAIL, 'no'); END")
    answer(job, job.frontier.lease(), Outlinks())
    job.finish("finished", "")
    assert job.exit_status == 1
    assert CrawlJob(config, {"SITECRAWLER_DATA": tmp_path}, per_host=1).frontier.lease().task.url == "http://h.test/"
