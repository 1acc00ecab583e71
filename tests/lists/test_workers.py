"""Several processes, one run over lists."""

import signal
import threading
import time

from tests.lists.test_login import PASSWORD, Gate
from tests.support.board import Board
from tests.support.site import Reply
from tests.support.user import wait_until


def board_for(site, user, workers, company, extra="", **shape):
    """Its list answers once `company` workers have joined."""
    board = Board(site, **shape)
    board.before_list = lambda seen: workers.wait_for(company)
    board.before_detail = lambda number: time.sleep(0.05)
    return board, user.write(f"lists/{board.file}", board.config + extra)


def test_one_worker_walks_a_list_and_all_fetch_its_rows(site, user, redis, workers):
    board, config = board_for(site, user, workers, 2, rows=80, size=20)
    ports = set()
    board.before_detail = lambda number: ports.add(site.log[-1].client_port) or time.sleep(0.1)
    for summary in workers.finish(workers.start(2, "collect", config)):
        assert "80 new items" in summary
    assert (len(board.list_requests), sorted(board.detail_requests)) == (4, list(range(1, 81)))
    assert len(ports) > 8  # more connections than one worker opens
    assert (user.pages().keys(), redis.crawl_keys()) == (board.paths, [])

    board.before_list = lambda seen: None
    board.publish(3)
    assert "3 new items" in user.collect(config)


def test_the_survivor_of_three_finishes_the_walk_and_the_rows(site, user, workers):
    board, config = board_for(site, user, workers, 3, rows=150, size=50)
    *doomed, survivor = workers.start(3, "collect", config)
    wait_until(lambda: board.detail_requests)
    board.before_list = lambda seen: None
    for moment, process in zip((20, 60), doomed, strict=True):
        wait_until(lambda: len(board.detail_requests) > moment)  # noqa: B023
        process.kill()
    workers.finish([survivor])
    assert sorted(page["url"] for page in user.records("export", "pages")) == sorted(map(site.url, board.paths))
    assert [each["problem"] for each in user.records("status", "--json")[0]["lists"]] == [None]


def test_a_broken_list_fails_every_worker_and_max_items_holds_for_all(site, user, workers):
    board, config = board_for(site, user, workers, 2, "max_items: 12\n", rows=40)
    user.write("lists/broken.yaml", f"start: {board.base}\nitems: table tr\n")
    for summary in workers.finish(workers.start(2, "collect", config.parent), status=1):
        assert "matches nothing" in summary
    assert len(user.pages()) == len(board.detail_requests) == 12


def test_a_worker_that_has_not_seen_the_list_gets_its_cookie_first(site, user, workers):
    board, config = board_for(site, user, workers, 2, rows=60, size=60)
    board.before_list = lambda seen: workers.wait_for(2) or Reply(board.html(1), headers={"Set-Cookie": "in=1; Path=/"})
    pages, refusal = site.otherwise, Reply(status=404)
    site.otherwise = lambda seen: refusal if "item" in seen.path and not seen.headers["Cookie"] else pages
    workers.finish(workers.start(2, "collect", config))
    assert (user.pages().keys(), len(board.list_requests)) == (board.paths, 2)


def test_a_login_stays_with_one_worker(site, user, workers):
    board, _ = board_for(site, user, workers, 2, rows=10)
    gate, user.env["SITE_PASSWORD"] = Gate(site, board), PASSWORD
    workers.finish(workers.start(2, "collect", user.write("gated.yaml", gate.config)))
    assert (user.pages().keys(), len(gate.posts)) == (board.paths, 1)


def test_a_row_that_kills_its_workers_is_given_up(site, user, workers):
    board, config = board_for(site, user, workers, 1, rows=5)
    assert workers.run_until_one_survives(board.path(3), "collect", config) == 4
    assert user.pages().keys() == board.paths - {board.path(3)}
    assert "workers died" in user.failures()[board.path(3)]["reason"]


def test_a_walker_that_is_taken_for_dead_fails_no_list(site, user, workers):
    board, config = board_for(site, user, workers, 1, rows=5)
    release = threading.Event()
    board.before_list = lambda seen: release.wait(120) and None
    (walker,) = workers.start(1, "collect", config)
    wait_until(lambda: board.list_requests)
    walker.send_signal(signal.SIGSTOP)
    (other,) = workers.start(1, "collect", config)
    wait_until(lambda: other.poll() is not None or workers.holds_a_lease(other))
    walker.send_signal(signal.SIGCONT)
    release.set()
    workers.finish([walker, other])
    assert user.pages().keys() == board.paths


def test_a_worker_that_has_had_no_page_notices_a_ban(site, user, workers):
    board, config = board_for(site, user, workers, 1, rows=40, size=40)
    board.before_detail = lambda number: time.sleep(0 if number > 38 else 120)
    (walker,) = workers.start(1, "collect", config)
    wait_until(lambda: len(board.detail_requests) == 10)
    board.before_list = board.before_detail = lambda _: Reply(status=403)
    (other,) = workers.start(1, "collect", config)
    workers.wait_for(2)
    walker.kill()
    assert "FAILED" in workers.finish([other], status=1)[0]
    assert len(user.failures()) <= 8
