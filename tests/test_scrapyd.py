"""Tests that `scrapyd-deploy` sends the project to a real Scrapyd, which then runs both spiders from the egg."""

import json
import os
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from zipfile import ZipFile

import pytest
import urllib3

from tests.support.board import Board
from tests.support.site import slowly
from tests.support.user import CHECKOUT, path_of, require, wait_until


class Scrapyd:
    """Runs Scrapyd on a free loopback port, with the user's home as its folder."""

    def __init__(self, user):
        self._home = user.home
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/"
        user.write("scrapyd.conf", f"[scrapyd]\nhttp_port = {port}\npoll_interval = 0.1\nitems_dir = items\n")
        env = {name: value for name, value in user.env.items() if name != "SITECRAWLER_DATA"} | {"HOME": user.home}
        log = user.home / "scrapyd.log"
        with log.open("w") as file:
            options = {"env": env, "stdout": file, "stderr": file, "start_new_session": True}
            self._process = user.start(sys.executable, "-m", "scrapyd", **options)
        wait_until(lambda: "Launcher] Scrapyd" in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)  # The group has its jobs too.
        self._process.wait()

    def call(self, method, action, **fields):
        answer = urllib3.request(
            method, f"{self.url}{action}.json", fields={"project": "sitecrawler", **fields}, timeout=60
        ).json()
        assert answer["status"] == "ok", answer
        return answer

    def schedule(self, spider, **arguments):
        return self.call("POST", "schedule", spider=spider, **arguments)["jobid"]

    def wait(self, job):
        """Return the log of a job when it has ended, and the paths of the pages in its feed."""

        def find_finished():
            time.sleep(0.1)
            return [each for each in self.call("GET", "listjobs")["finished"] if each["id"] == job]

        wait_until(find_finished)
        (finished,) = find_finished()
        log = urllib3.request("GET", self.url + finished["log_url"].lstrip("/"), timeout=60).data.decode()
        assert "Traceback" not in log, log
        lines = (line for feed in self._home.glob(f"items/*/*/{job}.jl") for line in feed.read_bytes().splitlines())
        return log, {path_of(json.loads(line)["url"]) for line in lines}


@pytest.fixture
def scrapyd(user):
    require(find_spec("scrapyd") and find_spec("scrapyd_client"), "pip install scrapyd scrapyd-client")
    server = Scrapyd(user)
    yield server
    server.close()


def list_files(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(path) for path in paths if "__pycache__" not in path.parts}


def deploy_edited_clone(user, scrapyd):
    """Deploy a copy of the checkout that differs from the installed package in its user agent."""
    clone = user.home / "clone"
    shutil.copytree(CHECKOUT / "sitecrawler", clone / "sitecrawler", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, clone)
    config, replaced, rest = (CHECKOUT / "scrapy.cfg").read_text().partition("http://localhost:6800/")
    assert replaced
    (clone / "scrapy.cfg").write_text(config + scrapyd.url + rest)
    with (clone / "sitecrawler/settings.py").open("a") as file:
        file.write('USER_AGENT = "deployed"\n')
    files = list_files(clone)
    answer = user.run(sys.executable, "-m", "scrapyd_client.deploy", cwd=clone).stdout
    assert json.loads(answer)["spiders"] == 2
    assert list_files(clone) == files
    with ZipFile(next(user.home.glob("eggs/sitecrawler/*.egg"))) as egg:
        assert set(egg.namelist()) >= {name for name in files if name.startswith("sitecrawler/")}


def test_scrapyd_runs_both_spiders_from_the_egg_and_each_job_has_its_log(site, user, scrapyd):
    deploy_edited_clone(user, scrapyd)
    site.add_tree(30)
    tree = site.pages.copy()
    site.pages["/29"] = slowly(60, "too late")
    board = Board(site, rows=7)
    user.write("notices.yaml", board.config)

    cancelled = scrapyd.schedule("generic", start=site.url("/0"))
    wait_until(lambda: site.hits.keys() == tree.keys())
    scrapyd.call("POST", "cancel", job=cancelled)
    log, first_pages = scrapyd.wait(cancelled)
    assert "Interrupted" in log, log

    site.pages |= tree
    crawl = scrapyd.schedule("generic", start=site.url("/0"))
    lists = scrapyd.schedule("listcfg", config="notices.yaml")
    mistake = scrapyd.schedule("generic", start=site.url("/0"), depth="deep")
    log, pages = scrapyd.wait(crawl)
    assert ("Resuming" in log, "Finished" in log, site.hits["/0"]) == (True, True, 1), log
    assert first_pages | pages == tree.keys()
    log, pages = scrapyd.wait(lists)
    assert ("7 new items on 1 list" in log, pages) == (True, board.paths), log
    log, _ = scrapyd.wait(mistake)
    assert 'depth "deep"' in log, log

    assert (user.pages().keys(), user.search("n29x")) == (tree.keys() | board.paths, ["/29"])
    assert {seen.headers["User-Agent"] for seen in site.log} == {"deployed"}
