"""Tests the list spider through the real commands."""

import json
import signal
import sqlite3
import threading
from collections import Counter
from contextlib import closing

import pytest

from tests.support.board import KINDS, Board, article, day, framed, title
from tests.support.site import Reply, Site, slowly
from tests.support.user import CHECKOUT, wait_until


def save_config(user, board, extra=""):
    return user.write(f"lists/{board.file}", f"{board.config}\n{extra}")


def get_summary_row(summary, name):
    """Return the cells of a list's line in the summary's table, without its name."""
    return [line.split(None, 4)[1:] for line in summary.splitlines() if line.startswith(f"{name} ")][-1]


def test_a_folder_with_every_kind_of_pagination_is_collected(site, user):
    boards = [Board(site, kind) for kind in KINDS]
    for board in boards:
        save_config(user, board)
    user.write("lists/off.yaml", "skip: true")
    summary = user.collect("lists")
    assert get_summary_row(summary, "off")[3] == "skipped"
    assert all(get_summary_row(summary, board.name)[:3] == ["5", "23", "0"] for board in boards), summary
    pages = user.pages()
    assert pages.keys() == {path for board in boards for path in board.paths}
    for board in boards:
        page = pages[board.path(7)]
        assert (page["list"], page["title"], "word7x" in page["text"]) == (board.name, title(7), True)
        assert page["published"] == (None if "<ListPageUrlRegex>" in board.config else day(7))
    assert user.search("--list", "hanweb", "word7x") == ["/hanweb/item/7.html"]
    assert "Note" not in summary


def test_only_what_is_new_is_fetched(site, user):
    board = Board(site, rows=60)
    board.pinned = [1, 2, 3]
    command = ("scrapy", "crawl", "listcfg", "-a", f"config={save_config(user, board)}", "-o", "-:jsonl")
    assert len(user.run(*command).stdout.splitlines()) == 60
    site.log.clear()
    assert user.run(*command).stdout == ""
    assert len(site.log) == 2

    board.forget_requests()
    board.publish(7)
    assert {json.loads(line)["title"] for line in user.run(*command).stdout.splitlines()} == {
        title(number) for number in range(61, 68)
    }
    assert (len(board.detail_requests), len(board.list_requests)) == (7, 3)

    board.forget_requests()
    user.run(*command, "-a", "full=true")
    assert (len(board.detail_requests), len(board.list_requests)) == (0, 14)


def test_a_url_on_two_lists_is_fetched_once_and_belongs_to_both(site, user):
    board = Board(site, rows=6)
    for name in ("one", "two"):
        user.write(f"lists/{name}.yaml", board.config)
    user.collect("lists")
    user.collect(user.write("three.yaml", board.config + "detail: false"))
    assert sorted(board.detail_requests) == [1, 2, 3, 4, 5, 6]
    assert len(user.records("export", "pages")) == 6
    for name in ("one", "two", "three"):
        assert user.pages("--list", name).keys() == user.links("--list", name).keys() == board.paths
        assert user.search("--list", name, "word3x") == [board.path(3)]
    for command in (["export", "pages"], ["search", "word3x"]):
        assert 'Did you mean "three"?' in user.run("sitecrawler", *command, "--list", "tree", status=2).stderr
    assert user.search("--list", "three", "absent") == []


def test_a_crawl_leaves_a_page_as_its_list_stored_it(site, user):
    board = Board(site, rows=2)
    user.collect(save_config(user, board, "detail: {content: h1, fields: {school: title}}"))
    before = user.pages()[board.path(1)]
    user.crawl(board.base)
    after = user.pages()[board.path(1)]
    assert after | {"fetched_at": ""} == before | {"fetched_at": ""}
    assert user.search("--list", "linked", "word1x") == [board.path(1)]


def test_a_gbk_site_gets_its_forms_and_queries_in_gbk(site, user):
    def listing(seen):
        values = seen.values("gbk")
        if seen.method == "POST" and (values["q"], values["栏目"]) != ("通知", "镕"):
            return Reply(status=500)
        page = values.get("p", "1")
        rows = f'<li><a href="/view?名=第{page}">镕{page}</a>' if page < "3" else ""
        return Reply(f'<meta charset="gb2312">{framed(rows)}'.encode("gbk"), content_type="text/html")

    def view(seen):
        return Reply(f"<p>正文{seen.values('gbk')['名']}".encode("gbk"), content_type="text/html; charset=iso-8859-1")

    site.otherwise = lambda seen: view if seen.path.startswith("/view") else listing
    paging = "pages: {url: '?q=通知', form: {栏目: 镕, p: '{page}'}}"
    user.collect(user.write("c.yaml", f"start: {site.url()}\nitems: .list li\n{paging}\ndetail: {{encoding: gbk}}"))
    assert [(page["title"], page["text"]) for page in user.pages().values()] in (
        [("镕1", "正文第1"), ("镕2", "正文第2")],
        [("镕2", "正文第2"), ("镕1", "正文第1")],
    )


def test_garbled_rows_stay_pending_until_the_encoding_is_named(site, user):
    board = Board(site, rows=2)
    board.before_detail = lambda number: Reply(article(number).encode("gbk"))
    assert "Name the site's encoding" in user.collect(save_config(user, board), status=1)
    assert (user.pages(), {link["state"] for link in user.links().values()}) == ({}, {"pending"})
    user.collect(save_config(user, board, "detail: {encoding: gbk}"))
    assert len(user.search("遵照执行")) == 2


def test_a_broken_list_comes_first_in_the_status_and_its_cause_fits_the_table(site, user):
    working, broken = Board(site, rows=3, name="working"), Board(site, rows=12, name="broken")
    broken.before_list = lambda seen: Reply("no", 404) if "page=2" in seen.path else None
    for board in (working, broken):
        save_config(user, board)
    assert get_summary_row(user.collect("lists", status=1), "broken")[3] == "FAILED: Page 2 failed: HTTP 404 Not Found"
    status = user.read("status")
    assert status.index("\nbroken ") < status.index("\nworking ")


def test_each_broken_list_fails_alone_and_the_next_run_carries_on(site, user):
    names = ("working", "redesigned", "down", "slow_regex", "no_content")
    working, redesigned, down, slow_regex, no_content = boards = [Board(site, rows=7, name=name) for name in names]
    redesigned.before_list = lambda _: "<div>a new look</div>"
    down.before_list = lambda seen: Reply("oops", 503) if "page=2" in seen.path else None
    slow_regex.before_list = lambda _: "a" * 60 + "b"
    no_content.before_detail = lambda _: "<p>a new look"
    for board in boards:
        save_config(user, board, "detail: {content: .article}")
    user.write("lists/slow_regex.yaml", f"start: {slow_regex.base}\nitems: 're:(a|aa)+$'")
    user.write("lists/typo.yaml", "itmes: li")
    user.write("lists/off.yaml", "skip: true")

    summary = user.collect("lists", "--nolog", status=1)
    assert 'lists/redesigned.yaml:3: "items: ul.list li" matches nothing on' in summary
    assert "page=2: HTTP 503" in summary
    assert 'lists/slow_regex.yaml:2: "items: re:(a|aa)+$" timed out' in summary
    assert '"detail.content: .article" matches nothing on' in summary
    assert 'lists/typo.yaml:1: Unknown key "itmes"' in summary
    assert {line.split()[0] for line in summary.splitlines() if "FAILED" in line} == {*names[1:], "typo.yaml"}
    assert not [line for line in summary.splitlines() if line.startswith(("working", "off"))]
    (status,) = user.records("status", "--json")
    assert {entry["name"] for entry in status["lists"] if entry["last_success_at"]} == {"working"}
    assert {entry["name"] for entry in status["lists"] if entry["last_new_at"]} == {"working", "down", "no_content"}
    assert [record["url"] for record in user.records("export", "failures", "--list", "down")] == [f"{down.base}?page=2"]
    assert Counter(link["state"] for link in user.links().values()) == {"stored": 12, "pending": 7}

    (user.home / "lists/typo.yaml").unlink()
    for board in boards:
        board.before_list = board.before_detail = lambda _: None
        save_config(user, board, "detail: {content: .article}")
    assert user.collect("lists", "--nolog") == ""
    assert user.pages().keys() == {path for board in boards for path in board.paths}
    assert (user.failures(), len(working.detail_requests)) == ({}, 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["working.yaml", "typo.yaml"], 'typo.yaml:1: Unknown key "itmes"'),
        (["absent.yaml"], "no config file absent.yaml"),
        (["working.yaml", "-a", "ful=1"], 'Did you mean "full"?'),
        (["http://127.0.0.1:1/?p={page}"], "give the address of page 1"),
        ([], 'Missing "config"'),
    ],
)
def test_a_config_error_exits_2_before_any_request(site, user, arguments, message):
    user.write("working.yaml", Board(site).config)
    user.write("typo.yaml", "itmes: li")
    assert message in user.collect(*arguments, status=2)
    assert (site.log, user.data.exists()) == ([], False)


@pytest.mark.parametrize(("failing", "status"), [(Reply("no", 404), 0), (Reply("oops", 500), 1)])
def test_broken_links_are_listed_but_server_errors_fail_the_run(site, user, failing, status):
    board = Board(site)
    board.before_detail = lambda number: failing if number < 4 else None
    assert get_summary_row(user.collect(save_config(user, board), status=status), "linked")[:3] == ["5", "20", "3"]
    assert user.failures().keys() == {board.path(number) for number in (1, 2, 3)}


def test_hosts_are_collected_concurrently(user):
    sites = [Site() for _ in range(12)]
    barrier = threading.Barrier(len(sites), timeout=20)
    for number, site in enumerate(sites):
        board = Board(site, rows=1, name=f"list{number}")
        board.before_list = lambda _: barrier.wait() and None
        save_config(user, board)
    user.collect("lists")
    for site in sites:
        site.close()
    assert len(user.records("export", "pages")) == 12


def test_delay_and_robots_txt_are_obeyed(site, user):
    board, site.pages["/robots.txt"] = Board(site, rows=3), "User-agent: *\nDisallow: /linked/item/2"
    user.collect(save_config(user, board, "delay: 0.3"))
    assert "robots.txt" in user.failures()[board.path(2)]["reason"]
    assert site.log[-1].time - site.log[0].time > 0.6
    site.pages["/robots.txt"] = ""
    user.collect("lists")
    assert user.pages().keys() == board.paths


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_killed_again_and_again_loses_no_row(site, user, stop):
    board = Board(site, rows=150)
    board.before_detail = lambda number: slowly(0.03, article(number))
    board.before_list = lambda _: threading.Event().wait(0.02) or None
    config = save_config(user, board)
    for log, count in (("list_requests", 9), ("detail_requests", 30), ("list_requests", 2), ("detail_requests", 50)):
        board.forget_requests()
        process = user.start("sitecrawler", "collect", config)
        wait_until(lambda log=log, count=count: len(getattr(board, log)) >= count)
        process.send_signal(stop)
        user.wait(process, status=-stop if stop is signal.SIGKILL else 1)
        board.publish(12)
    user.collect(config)
    assert sorted(page["url"] for page in user.records("export", "pages")) == sorted(map(site.url, board.paths))
    assert set(user.search("通知")) == board.paths


def test_a_list_is_collected_by_one_process_at_a_time(site, user):
    board, release = Board(site), threading.Event()
    board.before_list = lambda _: release.wait(60) and None
    first = user.start("sitecrawler", "collect", save_config(user, board))
    wait_until(lambda: board.list_requests)
    assert "Another process is collecting this list" in user.collect("lists", status=1)
    release.set()
    user.wait(first)
    assert len(board.detail_requests) == 23


def test_a_scrapy_limit_stops_a_run_that_the_next_continues(site, user):
    board = Board(site, rows=60)
    assert "CLOSESPIDER" in user.collect(save_config(user, board), "-s", "CLOSESPIDER_ITEMCOUNT=5")
    assert 5 <= len(user.search("通知")) == len(user.pages()) < 60
    user.collect("lists")
    assert user.pages().keys() == board.paths


def test_a_pipeline_may_drop_a_page_or_fail_on_one(site, user):
    board = Board(site, rows=3)
    user.write(
        "mine.py",
        "from scrapy.exceptions import DropItem\nclass Picky:\n  def process_item(self, page):\n"
        "    if 'word1x' in page.text: raise DropItem('')\n"
        "    if 'word2x' in page.text: raise KeyError\n    return page\n",
    )
    user.env["PYTHONPATH"] = str(user.home)
    setting = 'ITEM_PIPELINES={"mine.Picky": 1}'
    summary = user.collect(save_config(user, board), "-s", setting, "--logfile", "log", status=1)
    assert ("Correct the pipeline" in summary, "same command" in summary) == (True, False)
    assert [link["state"] for link in user.links().values()] == ["stored", "failed", "dropped"]


def test_a_store_that_cannot_be_written_fails_the_run_and_loses_nothing(site, user):
    board = Board(site, rows=1)
    user.collect(save_config(user, board))
    board.publish(20)
    with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
        store.execute("CREATE TRIGGER full BEFORE INSERT ON pages BEGIN SELECT raise(ABORT, 'disk is full'); END")
        assert "disk is full" in user.collect("lists", status=1)
        store.execute("DROP TRIGGER full")
    user.collect("lists")
    assert user.pages().keys() == board.paths


def test_preview_shows_rows_the_next_request_and_one_detail_and_stores_nothing(site, user):
    board = Board(site, "aspnet")
    shown = user.run("sitecrawler", "preview", save_config(user, board)).stdout
    assert f"{day(19)}  {title(19)}  {site.url(board.path(19))}" in shown
    assert f"POST {board.base}list.aspx" in shown
    assert "__EVENTARGUMENT=2" in shown
    assert "word23x" in shown
    assert (len(board.list_requests), board.detail_requests, user.data.exists()) == (1, [23], False)

    failed = user.run("sitecrawler", "preview", save_config(user, board, "detail: {content: .gone}"), status=1)
    assert (title(19) in failed.stdout, '.gone" matches nothing' in failed.stderr) == (True, True)


@pytest.mark.parametrize("config", ["items: ol li", "items: li\ndetail: {content: .gone}"])
def test_the_summary_advises_correcting_the_config_when_a_selector_misses(site, user, config):
    site.pages = {"/": "<ul><li><a href=/1>First notice</a></ul>", "/1": "Text"}
    summary = user.collect(user.write("a.yaml", f"start: {site.url()}\n{config}"), status=1)
    assert "Correct the config, and check it with: sitecrawler preview" in summary
    assert "same command" not in summary


def test_the_summary_advises_running_again_when_a_list_is_unavailable(site, user):
    summary = user.collect(user.write("a.yaml", f"start: {site.url('/gone')}\nitems: li"), status=1)
    assert ("same command again" in summary, "Correct the config" in summary) == (True, False)


def test_control_characters_and_formulas_are_escaped_in_the_terminal_and_in_csv(site, user):
    board = Board(site, rows=1)
    board.before_list = lambda _: framed('<li><a href="item/1.html">=1+1\x1b[2J\u202e</a>')
    config = save_config(user, board, 'name: "a\\e[2J"')
    shown = user.run("sitecrawler", "preview", config).stdout + user.collect(config)
    assert not {"\x1b", "\u202e"} & set(shown + user.run("sitecrawler", "status").stdout)
    assert ",'=1+1" in user.run("sitecrawler", "export", "links", "--format", "csv").stdout


def test_the_examples_run_against_the_demo(user):
    demo = user.start("sitecrawler", "demo", "--port", "0")
    url = demo.stdout.readline().split()[-1]
    for example in (CHECKOUT / "configs").iterdir():
        user.write(f"configs/{example.name}", example.read_text("utf-8").replace("http://127.0.0.1:8765/", url))
    assert "Note" not in user.collect("configs")
    pages = user.records("export", "pages")
    assert Counter(page["list"] for page in pages) == {
        "随笔": 23,
        "通知公告": 12,
        "Tenders": 9,
        "Minutes": 5,
        "招标采购": 5,
    }
    assert all(page["text"] and len(page["files"]) == (page["list"] == "通知公告") for page in pages)
    assert "0 new items on 1 list" in user.collect("blog.xml")
