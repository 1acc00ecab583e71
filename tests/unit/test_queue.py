"""The suite that every queue back end must pass."""

import pytest

from sitecrawler.frontier.queue import Counts
from sitecrawler.frontier.sql_queue import SqlQueue
from sitecrawler.frontier.task import Outcome, Result, Task

A, B, C = "http://h.test/a", "http://h.test/b", "http://other.test/c"


@pytest.fixture
def new_queue(database):
    return lambda crawl="one": SqlQueue(database, crawl)


@pytest.fixture
def queue(new_queue):
    opened = new_queue()
    assert not opened.open(restart=False)
    return opened


def claim(queue):
    return queue.claim("h.test", max_depth=9, limit=10)


def test_tasks_are_claimed_once_by_host_and_shallowest_first(queue):
    tasks = [Task(A, 2, B, via=(C,)), Task(B, 1), Task(C, 0)]
    queue.update([*tasks, Task(A, 3)], [])
    assert sorted(queue.hosts(9)) == ["h.test", "other.test"]
    assert claim(queue) == [tasks[1], tasks[0]]
    assert (claim(queue), queue.hosts(9), queue.waiting(9), queue.starts()) == ([], ["other.test"], 3, [tasks[2]])


def test_a_task_that_is_too_deep_waits_to_be_found_shallower(queue):
    queue.update([Task(A, 10)], [])
    assert (claim(queue), queue.counts(9)) == ([], Counts(waiting=0, too_deep=1, outcomes={}))
    queue.update([Task(A, 9)], [])
    assert claim(queue) == [Task(A, 9)]


@pytest.mark.parametrize("is_found_while_leased", [True, False])
def test_a_fetched_task_found_shallower_comes_back_with_its_outcome(queue, is_found_while_leased):
    queue.update([Task(A, 5)], [])
    steps = [([], [Result(*claim(queue), Outcome.PAGE)]), ([Task(A, 2)], [])]
    for step in reversed(steps) if is_found_while_leased else steps:
        queue.update(*step)
    assert claim(queue) == [Task(A, 2, outcome=Outcome.PAGE)]


def test_urls_with_one_outcome_can_be_queued_again(queue):
    queue.update([Task(A), Task(B)], [])
    queue.update([], map(Result, claim(queue), [Outcome.DETOUR, Outcome.PAGE]))
    queue.requeue(Outcome.DETOUR)
    assert claim(queue) == [Task(A)]


def test_reopening_takes_back_leases_and_unreached_urls_only(queue, new_queue):
    queue.update([Task(f"{A}{number}") for number in range(4)], [])
    page, broken, unreached, leased = claim(queue)
    queue.update([], [Result(page, Outcome.PAGE), Result(broken, Outcome.FAILED), Result(unreached, Outcome.UNREACHED)])
    assert (queue.outcome(page.url), queue.outcome(leased.url)) == (Outcome.PAGE, None)
    queue.close(keep=True)
    again = new_queue()
    assert again.open(restart=False)
    assert claim(again) == [unreached, leased]


@pytest.mark.parametrize(("keep", "restart"), [(False, False), (True, True)])
def test_a_dropped_crawl_starts_empty_and_leaves_others_alone(queue, new_queue, keep, restart):
    other = new_queue("other")
    for each in (queue, other):
        each.update([Task(A)], [])
    queue.close(keep=keep)
    again = new_queue()
    assert not again.open(restart=restart)
    assert (claim(again), claim(other)) == ([], [Task(A)])
