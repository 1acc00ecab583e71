"""Tests `export`, `search`, `status`, `index`, the demo and Scrapy's own commands, as a user runs them."""

import csv
import io
import json
import os
import pty
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from sitecrawler.commands.options import get_settings_module
from sitecrawler.exceptions import ConfigError
from tests.support.site import linking, slowly
from tests.support.user import CHECKOUT

RECORD = [
    *("url", "site", "title", "text", "depth", "published", "content_type", "list", "fields", "files"),
    *("duplicate_of", "first_seen", "changed_at", "fetched_at", "facts", "withdrawn_at"),
]


@pytest.fixture
def crawled(site, user):
    site.pages = {
        "/": "<title>Herons</title><p>A grey heron wades.</p>" + linking("/tender", "/gone"),
        "/tender": "<title>=1+1\x1b]0;x\x07</title><p>发布时间：2020-04-05 \x1b[2J[bold]招标 heron html\u202e</p>",
    }
    user.crawl(site.url(), "-o", "feed.jsonl", "-o", "feed.csv")


def test_records_have_the_documented_fields_in_exports_and_feeds(site, user, crawled):
    page = user.pages()["/tender"]
    assert list(page) == RECORD
    assert (page["site"], page["published"], page["content_type"]) == (site.host, "2020-04-05", "text/html")
    assert page in map(json.loads, (user.home / "feed.jsonl").read_text("utf-8").splitlines())
    gone = {"url": site.url("/gone"), "reason": "HTTP 404 Not Found", "status": 404, "referrer": site.url()}
    assert user.records("export", "failures") == [gone]
    mistyped = user.run("sitecrawler", "export", "pages", "--site", "127.0.0.2")
    assert (mistyped.stdout, mistyped.stderr) == (
        "",
        f'No page of "127.0.0.2" is stored. Did you mean "{site.host}"?\n',
    )
    assert len(user.records("export", "pages", "--site", "127.0.0.1")) == 2


def test_csv_opens_in_excel_as_text_whatever_the_locale(site, user, crawled):
    site.pages["/"] += "字" * 40_000
    user.crawl(site.url(), "-o", "feed.csv")
    user.env |= {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    exported = user.run("sitecrawler", "export", "pages", "--format", "csv").stdout
    for text, count in [(exported, 2), ((user.home / "feed.csv").read_text("utf-8"), 4)]:
        assert text.rindex("\ufeff") == 0
        rows = list(csv.DictReader(io.StringIO(text[1:])))
        assert (len(rows), list(rows[0])) == (count, RECORD)
        assert rows[1]["title"].startswith("'=1+1")
        assert "招标" in rows[1]["text"]
        assert 32_000 < max(len(row["text"]) for row in rows) <= 32_767


def test_search_applies_exclusions_and_filters_and_explains_no_hits(site, user, crawled):
    (hit, _) = user.records("search", "--json", "heron")
    assert list(hit) == ["url", "title", "snippet", "score", "section", "facts", "withdrawn_at"]
    assert user.search("heron") == ["/", "/tender"]
    assert (
        user.search("heron", "-html")
        == user.search("heron -招标")
        == user.search("heron", "--since=2021-01-01")
        == ["/"]
    )
    assert user.search("heron", "--site", "other.test") == user.search('"') == user.search("-s") == []
    assert "A grey [heron] wades." in user.run("sitecrawler", "search", "heron").stdout
    assert "No page matches" in user.run("sitecrawler", "search", "absent\udcff").stderr
    message = user.run("sitecrawler", "search", "heron", "--site", "other.test", "--since", "2021-01-01").stderr
    assert "No page on other.test published since 2021-01-01 matches" in message
    assert 'No page of "other.test" is stored.' in message


def run_on_terminal(user, *command):
    controller, terminal = pty.openpty()
    process = user.start(*command, stdout=terminal, stderr=terminal)
    os.close(terminal)
    screen = b""
    with suppress(OSError):  # Linux raises this when the other end has closed.
        while chunk := os.read(controller, 4096):
            screen += chunk
    os.close(controller)
    user.wait(process)
    return screen.decode()


def test_a_terminal_gets_highlights_and_no_crawled_escape_codes(user, crawled):
    user.env.pop("NO_COLOR", None)
    screen = run_on_terminal(user, "sitecrawler", "search", "招标")
    assert "[2J[bold]\x1b[1;31m招标\x1b[0m" in screen
    assert not re.search("\x07|\u202e|\x1b(?!\\[[\\d;]+m)", screen)


def test_a_terminal_gets_live_progress_and_a_pipe_plain_lines(site, user):
    site.pages = {"/": linking("/slow"), "/slow": slowly(1.5, "slow")}
    screen = run_on_terminal(user, "sitecrawler", "crawl", site.url())
    assert re.search(r"1 done, 1 in flight, 0 queued, 0 failed, [\d.]+ pages/s\x1b\[K\r", screen)
    assert "[scrapy." not in screen
    assert "\x1b" not in user.crawl(site.url())


def test_status_shows_sites_runs_and_the_index(site, user):
    assert "Nothing has been crawled" in user.run("sitecrawler", "status", status=1).stderr
    site.add_tree(10)
    user.crawl(site.url("/0"), "--max-pages", 1)
    (status,) = user.records("status", "--json")
    assert [(record["site"], record["pages"]) for record in status["sites"]] == [(site.host, 1)]
    assert [(record["ending"], record["queued"]) for record in status["runs"]] == [("max_pages", 4)]
    assert "The index is in sync" in user.run("sitecrawler", "status").stdout


def test_a_second_crawl_keeps_first_seen_and_moves_changed_at_only_on_change(site, user, crawled):
    before = user.pages()
    site.pages |= {"/": slowly(1.1, "<p>An egret now.</p>" + linking("/tender"))}
    user.crawl(site.url())
    after = user.pages()
    assert [page["first_seen"] for page in after.values()] == [page["first_seen"] for page in before.values()]
    assert after["/"]["changed_at"] > before["/"]["changed_at"]
    assert after["/tender"]["changed_at"] == before["/tender"]["changed_at"] < after["/tender"]["fetched_at"]
    assert (user.search("wades"), user.search("egret"), user.failures()) == ([], ["/"], {})


def test_a_deleted_index_is_noticed_and_sync_fills_it(user, crawled):
    (user.data / "index.sqlite").unlink()
    assert "sitecrawler index" in user.run("sitecrawler", "search", "heron", status=1).stderr
    assert user.records("status", "--json")[0]["index_lag"] == 2
    assert "Indexed 2 pages" in user.run("sitecrawler", "index", "sync").stdout
    assert user.search("heron") == ["/", "/tender"]


def test_sync_rebuilds_the_index_for_a_store_restored_from_a_backup(site, user, crawled):
    backup = (user.data / "store.sqlite").read_bytes()
    site.pages["/"] = "An egret now."
    user.crawl(site.url())
    (user.data / "store.sqlite").write_bytes(backup)
    user.run("sitecrawler", "index", "sync")
    assert (user.search("wades"), user.search("egret")) == (["/"], [])


def test_a_damaged_index_does_not_block_a_crawl_and_rebuild_fixes_it(site, user, crawled):
    (user.data / "index.sqlite").write_bytes(b"not a database" * 100)
    site.pages["/gone"] = "back again"
    assert "sitecrawler index rebuild" in user.crawl(site.url(), status=1)
    assert "/gone" in user.pages()
    user.run("sitecrawler", "index", "rebuild")
    assert user.search("again") == ["/gone"]


def test_a_folder_from_a_newer_version_is_left_untouched(site, user, crawled):
    store = user.data / "store.sqlite"
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 99")
    before = store.read_bytes()
    for command in (["crawl", site.url()], ["search", "x"], ["export", "pages"], ["status"], ["index", "sync"]):
        assert "newer version" in user.run("sitecrawler", *command, status=1).stderr
    assert store.read_bytes() == before


def test_a_closed_pipe_is_no_error_but_a_full_disk_is(user, crawled):
    process = user.start("sitecrawler", "export", "pages")
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (0, "")
    if not os.access("/dev/full", os.W_OK):
        pytest.skip("needs /dev/full")
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert "No space left" in user.run("sitecrawler", "export", "pages", stdout=full, status=1).stderr


def test_suggested_commands_repeat_the_data_folder_option(site, user):
    site.pages["/"] = "heron"
    summary = user.crawl(site.url(), "-s", "SITECRAWLER_DATA=my data?#%")
    assert "sitecrawler search -s 'SITECRAWLER_DATA=my data?#%' WORDS" in summary
    assert user.search("-s", "SITECRAWLER_DATA=my data?#%", "heron") == ["/"]
    assert not user.data.exists()


def test_scrapys_own_commands_and_options_work(site, user):
    site.pages["/"] = "<title>Home</title>"
    assert user.run("scrapy", "list").stdout.split() == ["generic", "listcfg"]
    assert user.run("scrapy", "shell", site.url(), "-c", "response.css('title::text').get()").stdout.strip() == "Home"
    assert not user.data.exists()
    result = user.run("sitecrawler", "crawl", site.url(), "-L", "DEBUG", "-o", "-:jsonl")
    assert json.loads(result.stdout)["title"] == "Home"
    assert "Crawled (200)" in result.stderr


PIPELINE = """
from scrapy.exceptions import DropItem

class Mine:
    def process_item(self, page):
        if page.title == "Page 1":
            raise DropItem("unwanted")
        if page.title == "Page 2":
            raise ValueError("a bug of mine")
        page.title = page.title.upper()
        page.fields["checked"] = "yes"
        return page
"""


def test_a_users_pipeline_runs_before_the_store_and_its_bugs_fail_the_job(site, user):
    site.add_tree(6)
    (user.home / "mine.py").write_text(PIPELINE)
    user.env["PYTHONPATH"] = str(user.home)
    process = user.start("sitecrawler", "crawl", site.url("/0"), "-s", 'ITEM_PIPELINES={"mine.Mine": 100}')
    summary = process.communicate()[1]
    assert "1 dropped by a pipeline" in summary
    assert ("Correct the pipeline" in summary, "same command" in summary) == (True, False)
    assert process.returncode == 1
    assert [page["title"] for _, page in sorted(user.pages().items())] == ["PAGE 0", "PAGE 3", "PAGE 4", "PAGE 5"]
    assert user.pages()["/0"]["fields"] == {"checked": "yes"}
    assert "a bug of mine" in user.failures()["/2"]["reason"]


def test_the_demo_finds_english_and_chinese(user):
    user.env.pop("START", None)
    shown = user.run("python", CHECKOUT / "scripts/demo.py", stderr=subprocess.STDOUT).stdout
    assert "shorebirds [migrate]" in shown
    assert "54 new items on 5 lists" in shown
    assert "关于观鸟屋临时关闭的通知" in shown.partition("$ sitecrawler search --list")[2]


def test_the_demo_searches_a_users_site(site, user):
    site.pages["/"] = "<title>My harbour</title><p>The harbour is closed.</p>"
    user.env["START"] = site.url()
    assert "The [harbour] is closed." in user.run("python", CHECKOUT / "scripts/demo.py").stdout


@pytest.mark.parametrize("wrong", ["herons_settings.py", "herons.settings", "./herons_settings", "egrets_settings"])
def test_a_settings_module_is_found_beside_scrapy_cfg_and_a_missing_one_is_named(tmp_path, monkeypatch, wrong):
    (tmp_path / "scrapy.cfg").touch()
    (tmp_path / "herons_settings.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "herons_settings")
    assert get_settings_module() == "herons_settings"
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", wrong)
    with pytest.raises(ConfigError, match=f'names "{wrong}", but there is no such module'):
        get_settings_module()


def test_a_subclass_is_named_in_the_status_and_its_misspelt_argument_is_refused(site, user):
    site.pages = {"/": "<p>A grey heron wades.</p>"}
    source = "from sitecrawler.spiders import generic\nclass Mine(generic.GenericSpider): name, arguments = 'mine', "
    start = f"-astart={site.url()}"
    refusal = user.run("scrapy", "runspider", user.install("wrong", source + "{'dept': 1}"), start, status=2).stderr
    assert 'Did you mean "depth"?' in refusal
    user.run("scrapy", "runspider", user.install("right", source + "{'depth': 1}"), start, "-atopic=birds")
    assert f"{site.url()} (mine) " in user.run("sitecrawler", "status").stdout
