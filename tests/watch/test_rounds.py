"""Tests how `watch` runs its sources, with real child processes."""

import signal
import threading
import urllib.request
from pathlib import Path

import psutil

from sitecrawler.watch import actions
from sitecrawler.watch.causes import Cause
from sitecrawler.watch.overview import SourceState, describe_source, get_recent_runs, list_sources
from sitecrawler.watch.timetable import SourceTimetable
from tests.support.board import Board
from tests.support.site import linking, slowly
from tests.support.user import read_until, wait_until
from tests.watch.conftest import after_runs


def rounds_of(process):
    return [child for child in process.children() if "crawl" in child.cmdline()]


def test_watch_adds_its_sources_serves_and_leaves_an_orphans_list_alone(site, user, console):
    by_file, by_url, release = Board(site, rows=2, name="a"), Board(site, rows=5, name="b"), threading.Event()
    by_file.before_detail = lambda _: release.wait(60) and None
    user.write("lists/a.yaml", by_file.config)
    user.write("lists/bad.yaml", "items: [")
    command = ("sitecrawler", "watch", "lists", by_url.base, "--every", "1h", "--port", 0)
    watch = user.start(*command)
    assert urllib.request.urlopen(watch.stdout.readline().split()[-1]).status == 200
    assert "Another sitecrawler watch" in user.run(*command, status=1).stderr
    wait_until(lambda: by_file.detail_requests and len(by_url.detail_requests) > 5)
    [orphan] = rounds_of(psutil.Process(watch.pid))
    watch.kill()
    watch.wait()

    [held] = [source for source in list_sources(console) if source.name == "a"]
    assert all(held.id not in each.pending for each in SourceTimetable(console).take_due([]))
    release.set()
    wait_until(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)
    found = {source.name: (source.every, source.cause) for source in list_sources(console)}
    assert found == {"a": (3600, None), "bad": (3600, Cause.CONFIG), f"{site.host}/b": (3600, None)}

    watch = user.start(*command)
    read_until(watch.stdout, "Watching 3 sources")
    watch.send_signal(signal.SIGINT)
    user.wait(watch)


def test_a_slow_list_holds_up_no_other_and_its_killed_round_is_a_failed_run(site, console, start_scheduler):
    slow, quick, release = Board(site, rows=2, name="slow"), Board(site, rows=2, name="quick"), threading.Event()
    slow.before_list = lambda _: release.wait(60) and None
    slow_id, quick_id = (actions.add_list(console, board.config, name=board.name) for board in (slow, quick))
    start_scheduler()
    after_runs(console, quick_id)
    [shared] = rounds_of(psutil.Process())
    quick.publish(1)
    actions.run_now(console, quick_id)
    actions.run_now(console, slow_id)
    assert after_runs(console, quick_id, 2).last_run.stored == 1
    assert (len(slow.list_requests), describe_source(console, slow_id).state) == (1, SourceState.RUNNING)
    assert "requests" in describe_source(console, slow_id).progress

    shared.kill()
    release.set()
    assert after_runs(console, slow_id, 2).problem is None
    assert get_recent_runs(console, slow_id)[1].problem == "The round was killed by signal 9."


def test_at_the_time_limit_a_crawl_that_gets_on_resumes_and_a_stuck_list_fails(site, console, start_scheduler):
    release, stuck = threading.Event(), Board(site, rows=2)
    stuck.before_list = lambda _: release.wait(60) and None
    site.pages |= {"/": linking("/last"), "/last": lambda _: release.wait(60) and "The end"}
    crawl_id, list_id = actions.add_site(console, site.url()), actions.add_list(console, stuck.config)
    timetable = SourceTimetable(console)
    rounds = timetable.take_due([])
    threads = [threading.Thread(target=each.run) for each in rounds]
    for thread in threads:
        thread.start()
    wait_until(lambda: stuck.list_requests and describe_source(console, crawl_id).progress.get("stored"))
    for each, thread in zip(rounds, threads, strict=True):
        each.has_timed_out = True
        each._events.put(None)
        thread.join()
        timetable.finish(each)
    release.set()
    start_scheduler()
    assert after_runs(console, crawl_id, 2).problem is None
    assert (site.hits["/"], describe_source(console, list_id).cause) == (1, Cause.TIME_LIMIT)


def test_a_crawl_from_the_command_line_waits_to_be_scheduled_and_keeps_its_options(
    site, user, console, start_scheduler
):
    site.pages |= {"/": linking("/a", "/private"), "/a": linking("/deep")}
    user.crawl(site.url(), "--depth", 1, "--deny", "private", "-s", "USER_AGENT=mine")
    start_scheduler()
    [source] = list_sources(console)
    assert source.state is SourceState.UNSCHEDULED
    actions.set_schedule(console, source.id, 3600)
    assert after_runs(console, source.id, 2).state is SourceState.SCHEDULED
    assert site.hits == {"/": 2, "/a": 2}
    assert {seen.headers["User-Agent"] for seen in site.log} == {"mine"}


def test_a_list_is_renamed_and_then_removed_while_it_runs(site, user, collector, console, start_scheduler):
    board = Board(site, rows=2)
    source_id = actions.add_list(console, board.config, name="Old")
    config = Path(actions.get_source(console, source_id).config)
    collector.collect_by(config, config.read_text())
    actions.rename(console, source_id, "通知: new")
    collector.collect_by(config, config.read_text())
    assert [(source.id, source.name) for source in list_sources(console)] == [(source_id, "通知: new")]

    board.before_list = slowly(30, None)
    board.forget_requests()
    start_scheduler()
    wait_until(lambda: board.list_requests)
    assert actions.remove(console, source_id, with_data=True)["page"] == 2
    assert (list_sources(console), user.pages(), config.exists()) == ([], {}, False)


def test_a_child_that_cannot_start_is_a_failed_run(site, console, start_scheduler, monkeypatch):
    monkeypatch.setattr("sys.executable", "/absent/python")
    source_id = actions.add_site(console, site.url())
    start_scheduler()
    assert after_runs(console, source_id).problem.startswith("Cannot start /absent/python")
