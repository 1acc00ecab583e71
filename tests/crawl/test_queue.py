"""Holds the tests that every implementation of TaskQueue must pass."""

from dataclasses import replace

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.crawl.queue import QueueCounts
from sitecrawler.crawl.redis_queue import RedisQueue
from sitecrawler.crawl.sql_queue import SqlQueue
from sitecrawler.crawl.task import CrawlTask, TaskOutcome, TaskResult
from sitecrawler.store.database import Database
from sitecrawler.store.redis_connection import RedisConnection
from sitecrawler.store.shared_queue import QueueSpec, SharedQueue
from tests.support.databases import SERVERS

A, B, C = "http://h.test/a", "http://h.test/b", "http://other.test/c"


@pytest.fixture(params=["sqlite", *SERVERS, "redis"])
def new_queue(request, tmp_path):
    server = None if request.param == "sqlite" else request.getfixturevalue(request.param)
    if request.param == "redis":
        connection = RedisConnection({"SITECRAWLER_REDIS": server.url})
        yield lambda crawl="one": RedisQueue(
            SharedQueue(connection, QueueSpec(crawl, "", 9, TaskOutcome.TRANSIENT_FAILURE), "s", 60)
        )
    else:
        with Database.open_or_create(DataFolder(tmp_path, server.new_database() if server else "")) as database:
            yield lambda crawl="one": SqlQueue(database, crawl)


@pytest.fixture
def queue(new_queue):
    opened = new_queue()
    assert not opened.open(restart=False)
    return opened


def claim(queue):
    return queue.claim("h.test", max_depth=9, limit=10)


def test_tasks_are_claimed_once_by_host_and_shallowest_first(queue):
    tasks = [CrawlTask(A, 2, B, via=(C,)), CrawlTask(B, 1), CrawlTask(C, 0)]
    queue.update([*tasks, CrawlTask(A, 3)], [])
    assert sorted(queue.get_hosts(9)) == ["h.test", "other.test"]
    assert claim(queue) == [tasks[1], tasks[0]]
    assert (claim(queue), queue.get_hosts(9), queue.count_waiting(9), queue.get_start_tasks()) == (
        [],
        ["other.test"],
        3,
        [tasks[2]],
    )


def test_a_task_that_is_too_deep_waits_to_be_found_shallower(queue):
    queue.update([CrawlTask(A, 10)], [])
    assert (claim(queue), queue.is_finished(9), queue.is_finished(10)) == ([], True, False)
    assert replace(queue.get_counts(9), stored_by_all=None) == QueueCounts(waiting=0, too_deep=1, outcomes={})
    queue.update([CrawlTask(A, 9)], [])
    assert claim(queue) == [CrawlTask(A, 9)]


@pytest.mark.parametrize("is_found_while_leased", [True, False])
def test_a_fetched_task_found_shallower_comes_back_with_its_outcome(queue, is_found_while_leased):
    queue.update([CrawlTask(A, 5)], [])
    steps = [([], [TaskResult(*claim(queue), TaskOutcome.PAGE)]), ([CrawlTask(A, 2)], [])]
    for step in reversed(steps) if is_found_while_leased else steps:
        queue.update(*step)
    assert claim(queue) == [CrawlTask(A, 2, outcome=TaskOutcome.PAGE)]


def test_new_links_are_leased_before_a_distant_queue_has_them_and_a_kill_loses_none(database):
    database.is_distant, queue = True, SqlQueue(database, "one")
    queue.open(restart=False)
    start, link, other = CrawlTask(A), CrawlTask(B, 2), CrawlTask(f"{B}2", 2)
    queue.update([start], [])
    assert not queue.claim_found("h.test", 9, [link])  # The start task comes first.
    assert claim(queue) == [start]
    assert not queue.claim_found("h.test", 9, [link, CrawlTask(A, 1)])
    assert not queue.claim_found("h.test", 9, [link, link])
    assert queue.claim_found("h.test", 9, [link, other])
    assert (queue.claim_found("h.test", 9, [link]), queue.count_waiting(9)) == (False, 3)
    queue.update([CrawlTask(B, 1)], [TaskResult(start, TaskOutcome.PAGE), TaskResult(link, TaskOutcome.PAGE)])
    shallower = CrawlTask(B, 1, outcome=TaskOutcome.PAGE)
    assert claim(queue) == [shallower]
    queue.close(keep=True)  # This writes nothing.
    resumed = SqlQueue(database, "one")
    assert resumed.open(restart=False)
    assert claim(resumed) == [shallower, other]
    assert not resumed.claim_found("h.test", 9, [start])


def test_urls_with_one_outcome_can_be_queued_again(queue):
    queue.update([CrawlTask(A), CrawlTask(B)], [])
    queue.update([], map(TaskResult, claim(queue), [TaskOutcome.TEMPORARY_REDIRECT, TaskOutcome.PAGE]))
    queue.requeue(TaskOutcome.TEMPORARY_REDIRECT)
    assert claim(queue) == [CrawlTask(A)]


def test_reopening_requeues_only_leases_and_transient_failures(queue, new_queue):
    queue.update([CrawlTask(f"{A}{number}") for number in range(4)], [])
    page, broken, unreached, leased = claim(queue)
    queue.update(
        [],
        [
            TaskResult(page, TaskOutcome.PAGE),
            TaskResult(broken, TaskOutcome.FAILED),
            TaskResult(unreached, TaskOutcome.TRANSIENT_FAILURE),
        ],
    )
    assert (queue.get_outcome(page.url), queue.get_outcome(leased.url)) == (TaskOutcome.PAGE, None)
    assert queue.filter_unfetched([page.url, leased.url, broken.url, C]) == [leased.url, C]
    queue.close(keep=True)
    reopened = new_queue()
    assert reopened.open(restart=False)
    assert claim(reopened) == [unreached, leased]


@pytest.mark.parametrize(("keep", "restart"), [(False, False), (True, True)])
def test_a_dropped_crawl_starts_empty_and_leaves_others_alone(queue, new_queue, keep, restart):
    other = new_queue("other")
    other.open(restart=False)
    for crawl_queue in (queue, other):
        crawl_queue.update([CrawlTask(A)], [])
    queue.update([], [TaskResult(*claim(queue), TaskOutcome.TRANSIENT_FAILURE)])
    queue.close(keep=keep)
    reopened = new_queue()
    assert not reopened.open(restart=restart)
    assert (claim(reopened), claim(other)) == ([], [CrawlTask(A)])
