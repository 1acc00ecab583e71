"""Checks that on SQLite a process which is frozen while it holds a lock makes others wait briefly, and say why."""

import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.store import lock_heartbeats, retry
from sitecrawler.store.database import Database
from tests.support.user import read_until

FREEZE = "import filelock, os, sys; (lock := filelock.FileLock(sys.argv[1])).acquire(); print(flush=True); input()"


@pytest.fixture
def store(user):
    with Database.open_or_create(DataFolder(user.data)) as database:
        yield database


@contextmanager
def frozen_with_the_index(store):
    command = [sys.executable, "-c", FREEZE, store.folder.get_lock_path("index")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            holder.stdout.readline()
            holder.send_signal(signal.SIGSTOP)
            yield
        finally:
            holder.kill()


@contextmanager
def frozen_in_a_write(store):
    with closing(sqlite3.connect(store.folder.store, check_same_thread=False)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        yield


def test_the_wait_for_a_lock_outlasts_a_busy_holder_but_not_a_frozen_one(store, monkeypatch):
    monkeypatch.setattr(lock_heartbeats, "_BEAT_SECONDS", 0.02)
    monkeypatch.setattr(lock_heartbeats, "MAX_SILENT_SECONDS", 1)
    with Database(store.folder) as other:

        def hold():
            lock = other.locks.acquire("index", wait=False)
            is_held.set()
            threading.Event().wait(1.5)
            lock.release()

        is_held = threading.Event()
        threading.Thread(target=hold).start()
        assert is_held.wait(30)
        store.locks.acquire("index", wait=True).release()
    with frozen_with_the_index(store), pytest.raises(StorageError, match=r"holds .*index\.lock, and has been frozen"):
        store.locks.acquire("index", wait=True)


def test_a_frozen_writer_is_waited_for_only_once(store, monkeypatch, capsys):
    monkeypatch.setattr(retry, "SQLITE_TIMEOUT", 0.5)
    monkeypatch.setattr(retry, "_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(retry, "_ANNOUNCE_AFTER_SECONDS", 0)
    monkeypatch.setattr(retry, "_stopped_waiting", threading.Event())
    for _ in range(2):
        with frozen_in_a_write(store):
            for _ in range(3):
                with pytest.raises(StorageError, match="Another program is holding it"):
                    store.write(lambda connection: None)
        assert capsys.readouterr().err.count("Waiting up to") == 1
        store.write(lambda connection: None)


@pytest.mark.parametrize("freeze", [frozen_with_the_index, frozen_in_a_write])
def test_a_crawl_says_what_it_waits_for_and_ends_on_sigterm(store, site, user, freeze):
    is_asked, is_frozen = threading.Event(), threading.Event()
    site.pages["/"] = lambda request: is_asked.set() or (is_frozen.wait(60) and "<p>heron")
    crawl = user.start("sitecrawler", "crawl", site.url())
    assert is_asked.wait(60)
    with freeze(store):
        is_frozen.set()
        read_until(crawl.stderr, "for another process")
        crawl.terminate()
        user.wait(crawl, status=1, timeout=20)
