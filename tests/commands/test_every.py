"""Tests the `--every` option, which repeats a run in child processes."""

import signal
import threading
from argparse import ArgumentTypeError

import psutil
import pytest

from sitecrawler.commands.launcher import parse_duration
from tests.support.board import Board
from tests.support.user import wait_until


def test_durations_are_parsed_and_bad_ones_refused():
    assert [parse_duration(text) for text in ("30s", "10m", "2H", "1d", "1h30m")] == [30, 600, 7200, 86_400, 5400]
    for text in ("", "10", "0s", "-5m", "1.5h", "30m1h", "5 minutes", "m", "９s", "9" * 30 + "d"):
        with pytest.raises(ArgumentTypeError, match="not a duration"):
            parse_duration(text)


def test_bad_arguments_end_the_loop(user):
    assert "not a duration" in user.crawl("site.test", "--every", "soon", status=2)
    assert "absent.yaml" in user.collect("absent.yaml", "--every", "1s", status=2)


def test_the_loop_survives_a_killed_round_and_a_broken_config(site, user):
    board, release = Board(site, rows=2), threading.Event()
    board.before_list = lambda request: release.wait(60) and None
    config = user.write("news.yaml", board.config)
    watch = user.start("sitecrawler", "collect", config, "--every", "1s", "--nolog")

    wait_until(lambda: board.list_requests)
    (first,) = psutil.Process(watch.pid).children()
    config.write_text("items: [")
    first.kill()
    assert any("killed by signal 9" in line for line in watch.stderr)
    assert any("failed with status 2" in line for line in watch.stderr)

    config.write_text(board.config)
    release.set()
    wait_until(lambda: len(board.detail_requests) == 2)
    watch.send_signal(signal.SIGINT)
    user.wait(watch)


def test_a_signal_interrupts_the_round_and_leaves_no_process(site, user):
    release = threading.Event()
    site.pages = {"/": '<a href="/slow">slow</a>', "/slow": lambda request: release.wait(60) and "late"}
    watch = user.start("sitecrawler", "crawl", site.url(), "--every", "1d")
    wait_until(lambda: site.hits["/slow"])
    descendants = psutil.Process(watch.pid).children(recursive=True)
    watch.terminate()
    assert "Interrupted" in user.wait(watch).stderr
    release.set()
    assert descendants
    assert not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in descendants)
