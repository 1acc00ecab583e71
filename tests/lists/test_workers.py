"""Tests several worker processes that share the lists of one run through Redis."""

import json
import signal
import threading
import time

from tests.lists.fetching.test_login import PASSWORD, LoginWall
from tests.support.board import Board
from tests.support.site import Reply
from tests.support.user import read_until, wait_until


def make_board(site, user, workers, worker_count, extra="", **options):
    """Return a board and the path of its config. Its list answers only once `worker_count` workers have joined."""
    board = Board(site, **options)
    board.before_list = lambda seen: workers.wait_for(worker_count)
    board.before_detail = lambda number: time.sleep(0.05)
    return board, user.write(f"lists/{board.file}", board.config + extra)


def test_one_worker_collects_a_list_and_all_report_it(site, user, redis, workers):
    board, config = make_board(site, user, workers, 2, rows=80, size=20)
    for summary in workers.finish(workers.start(2, "collect", config)):
        assert "80 new items" in summary
    assert (len(board.list_requests), sorted(board.detail_requests)) == (4, list(range(1, 81)))
    assert (user.pages().keys(), redis.crawl_keys()) == (board.paths, [])

    board.before_list = lambda seen: None
    board.publish(3)
    assert "3 new items" in user.collect(config)


def test_workers_split_the_lists_and_collect_none_twice(site, user, workers):
    boards, release = [Board(site, rows=3, name=f"list{number}") for number in range(6)], threading.Event()
    for board in boards:
        board.before_list = lambda seen: release.wait(120) and None
        user.write(f"lists/{board.file}", board.config)
    processes = workers.start(2, "collect", "lists")
    wait_until(lambda: all(map(workers.holds_a_lease, processes)))
    release.set()
    for summary in workers.finish(processes):
        assert "18 new items on 6 lists" in summary
    assert [(len(board.list_requests), sorted(board.detail_requests)) for board in boards] == [(1, [1, 2, 3])] * 6


def test_the_list_of_a_killed_worker_is_taken_over_and_loses_no_row(site, user, workers):
    board, config = make_board(site, user, workers, 3, rows=150, size=50)
    processes = workers.start(3, "collect", config)
    wait_until(lambda: board.detail_requests)
    board.before_list = lambda seen: None
    for request_count in (20, 60):
        wait_until(lambda: len(board.detail_requests) > request_count)  # noqa: B023
        (holder,) = filter(workers.holds_a_lease, processes)
        holder.kill()
        holder.communicate()
        processes.remove(holder)
    workers.finish(processes)
    assert sorted(page["url"] for page in user.records("export", "pages")) == sorted(map(site.url, board.paths))
    assert [status["problem"] for status in user.records("status", "--json")[0]["lists"]] == [None]


def test_rows_in_flight_when_scrapy_closes_a_worker_go_to_another_worker(site, user, workers):
    board, first, rest = Board(site, rows=3), threading.Event(), threading.Event()
    board.before_detail = lambda number: (first if number == 1 else rest).wait(120) and None
    config = user.write("lists/a.yaml", board.config)
    (closing,) = workers.start(1, "collect", config, "-s", "CLOSESPIDER_ITEMCOUNT=1", "-L", "INFO")
    wait_until(lambda: len(board.detail_requests) == 3)
    (staying,) = workers.start(1, "collect", config)
    workers.wait_for(2)
    first.set()
    read_until(closing.stderr, "Closing spider")
    rest.set()
    workers.finish([closing, staying])
    assert user.pages().keys() == board.paths


def test_a_broken_list_fails_every_worker_and_max_items_applies_to_all_together(site, user, workers):
    board, config = make_board(site, user, workers, 2, "max_items: 12\n", rows=40)
    user.write("lists/broken.yaml", f"start: {board.base}\nitems: table tr\n")
    for summary in workers.finish(workers.start(2, "collect", config.parent), status=1):
        assert "matches nothing" in summary
    assert len(user.pages()) == len(board.detail_requests) == 12


def test_only_one_worker_logs_in(site, user, workers):
    board, _ = make_board(site, user, workers, 2, rows=10)
    wall, user.env["SITE_PASSWORD"] = LoginWall(site, board), PASSWORD
    workers.finish(workers.start(2, "collect", user.write("login.yaml", wall.config)))
    assert (user.pages().keys(), len(wall.posts)) == (board.paths, 1)


def test_a_list_that_kills_four_workers_fails_and_its_rows_stay_pending(site, user, workers):
    board, config = make_board(site, user, workers, 1, rows=1)
    user.write("killer.py", "import os\nclass Pipeline:\n  def process_item(self, item):\n    os._exit(9)\n")
    user.env |= {"PYTHONPATH": f"{user.env['PYTHONPATH']}:{user.home}", "SITECRAWLER_LEASE_SECONDS": "0.2"}
    for _ in range(4):
        workers.finish(workers.start(1, "collect", config, "-s", 'ITEM_PIPELINES={"killer.Pipeline": 1}'), status=9)
    assert "4 workers died" in user.collect(config, status=1)
    assert "4 workers died" in user.records("status", "--json")[0]["lists"][0]["problem"]
    user.collect(config)
    assert user.pages().keys() == board.paths


def test_a_worker_that_freezes_while_paginating_fails_no_list(site, user, workers):
    board, config = make_board(site, user, workers, 1, rows=5)
    release = threading.Event()
    board.before_list = lambda seen: release.wait(120) and None
    (frozen,) = workers.start(1, "collect", config)
    wait_until(lambda: board.list_requests)
    frozen.send_signal(signal.SIGSTOP)
    (other,) = workers.start(1, "collect", config)
    wait_until(lambda: other.poll() is not None or workers.holds_a_lease(other))
    frozen.send_signal(signal.SIGCONT)
    release.set()
    workers.finish([frozen, other])
    assert user.pages().keys() == board.paths


def test_a_worker_that_takes_over_a_list_notices_a_ban(site, user, workers):
    board, config = make_board(site, user, workers, 1, rows=40, size=40)
    board.before_detail = lambda number: time.sleep(0 if number > 38 else 120)
    (first,) = workers.start(1, "collect", config)
    wait_until(lambda: len(board.detail_requests) == 10)
    board.before_list = board.before_detail = lambda _: Reply(status=403)
    (other,) = workers.start(1, "collect", config)
    workers.wait_for(2)
    first.kill()
    assert "FAILED" in workers.finish([other], status=1)[0]
    assert len(user.failures()) <= 8


def test_a_queue_in_which_release_0_1_left_single_rows_is_finished(site, user, redis, workers):
    board, config = make_board(site, user, workers, 1, rows=3)
    release = threading.Event()
    board.before_list = lambda seen: release.wait(120) and None
    processes = workers.start(1, "collect", config)
    wait_until(lambda: board.list_requests)
    prefix = redis.client.keys("*:entries")[0].removesuffix("entries")
    entry = {"lane": "rows:x", "depth": 1, "data": [1, False], "number": 2}
    redis.client.hset(f"{prefix}entries", "rows:x:1", json.dumps(entry))
    redis.client.zadd(f"{prefix}queue", {f"rows:x {2:010} {2:012} rows:x:1": 0})
    release.set()
    workers.finish(processes)
    assert (user.pages().keys(), redis.crawl_keys()) == (board.paths, [])
