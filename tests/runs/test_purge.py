"""Tests `sitecrawler forget`, which purges a site or a list."""

import shlex
import threading
from contextlib import closing

import pytest
from sqlalchemy import func, select

from sitecrawler.commands import forget as command
from sitecrawler.config.folder import DataFolder
from sitecrawler.config.services import parse_webhook
from sitecrawler.exceptions import ConfigError, SitecrawlerError, StorageError
from sitecrawler.runs.purge import purge, resolve_list
from sitecrawler.runs.purge.target import PurgeTarget
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.store.database import Database, acquire_lock
from sitecrawler.store.schema import metadata, sources
from sitecrawler.store.sources import SourceKind
from sitecrawler.store.sources import add as add_source
from tests.support.board import Board, article
from tests.support.drawing import encode, scene
from tests.support.site import Reply, Site, linking, served, showing
from tests.support.user import wait_until

FILES = "detail: {files: true}"


def make_board_with_files(site, name, rows=2):
    board = Board(site, rows=rows, name=name)
    links = f'<a href="/{name}.txt">附件一.txt</a><a href="/form.txt">附件二.txt</a>'
    board.before_detail = lambda number: article(number).replace("</p>", f"{links}</p>")
    site.pages |= {f"/{stem}.txt": served(f"File {stem}", "text/plain") for stem in (name, "form")}
    return board


def run_purge(folder, index=None, **target):
    with Database(folder) as database:
        return +purge(database, index or EmbeddedIndex(folder.index), None, PurgeTarget(**target), print)


def list_files(folder):
    return sorted(path.read_text().split()[1] for path in folder.files.rglob("*") if path.is_file())


def get_nonempty_tables(folder):
    with Database(folder) as database:
        sizes = {
            name: database.fetch_all(select(func.count()).select_from(table)) for name, table in metadata.tables.items()
        }
    return {name for name, [(size,)] in sizes.items() if size} - {"sitecrawler_store", "index_stamps"}


def test_purging_a_list_removes_only_what_no_other_list_has(site, collector, database_url):
    folder = collector.folder = DataFolder(collector.folder.path, database_url)
    collector.webhook = parse_webhook(site.url("/hook"), "hook")
    one, two = make_board_with_files(site, "one"), make_board_with_files(site, "two")
    collector.collect(one, FILES)
    collector.collect(two, FILES)
    collector.collect_by("three.yaml", f"{two.config}\n{FILES}")
    two.publish(2)
    site.pages[two.path(4)] = Reply(status=404)
    collector.collect(two, FILES)

    removed = run_purge(folder, list_name="two")
    assert removed == {"list": 1, "list row": 4, "page": 1, "kept": 2, "failure": 1, "waiting webhook item": 1}
    assert (collector.pages()[two.path(1)].list, list_files(folder)) == ("three", ["form", "one", "two"])
    assert run_purge(folder, list_name="three")["file"] == 1
    assert (collector.pages().keys(), list_files(folder)) == (one.paths, ["form", "one"])
    with pytest.raises(ConfigError, match='Did you mean "one"'):
        run_purge(folder, list_name="ones")

    run_purge(folder, site="127.0.0.1")
    assert (get_nonempty_tables(folder), list(folder.files.iterdir())) == (set(), [])
    assert collector.collect(one, FILES).new == 2


def test_a_list_name_on_two_sites_is_refused_until_the_site_is_given(site, web, user, collector):
    for server in (site, web):
        collector.collect_by(f"{server.server_port}.yaml", f"name: 通知公告\n{Board(server, rows=2).config}")
    command = ["sitecrawler", "forget", "--list", "通知公告"]
    for vague in ([], ["--site", "127.0.0.1"]):
        refusal, *commands = user.run(*command, *vague, status=2).stderr.splitlines()
        assert "nothing was removed" in refusal
        assert sorted(map(shlex.split, commands)) == sorted([*command, "--site", server.host] for server in (site, web))
    assert site.host in user.run(*command, "--site", "other.test", status=2).stderr
    assert len(user.records("export", "pages")) == 4

    assert f"on {site.host}: " in user.run(*command, "--site", site.host).stdout
    assert [page["site"] for page in user.records("export", "pages")] == [web.host] * 2
    user.run(*command, "--site", "127.0.0.1")
    assert get_nonempty_tables(collector.folder) == set()


def test_a_site_without_a_port_can_be_told_from_the_same_host_with_one(database):
    for site in ("a.test", "a.test:81"):
        database.write(add_source, SourceKind.LIST, "news", site)
    target = database.read(resolve_list, PurgeTarget(list_name="news", list_site="a.test"), "")
    purge(database, EmbeddedIndex(database.folder.index), None, target, print)
    assert database.fetch_all(select(sources.c.site)) == [("a.test:81",)]


def test_a_list_that_links_to_a_purged_site_collects_its_rows_again(site, web, collector):
    board, elsewhere = Board(site, rows=12), Board(web)
    board.path = lambda number: web.url(elsewhere.path(number))
    collector.collect(board)
    assert run_purge(collector.folder, site=web.host) == {"page": 12, "list row": 12}
    assert collector.collect(board).new == 12


def test_a_list_is_not_purged_while_it_is_being_collected(site, collector):
    source = collector.collect(Board(site, rows=2)).source
    with Database(collector.folder) as database:
        lock = acquire_lock(database, source.key)
        for target in ({"list_name": source.name}, {"site": site.host}):
            with pytest.raises(SitecrawlerError, match="at work"):
                run_purge(collector.folder, **target)
        lock.release()
    assert len(collector.pages()) == 2


def test_a_second_purge_finishes_an_interrupted_one(site, collector, tmp_path):
    folder = collector.folder
    collector.collect(make_board_with_files(site, "one"), FILES)
    stuck = next(folder.files.rglob("*.txt"))
    stuck.unlink()
    stuck.mkdir()
    with pytest.raises(StorageError, match="Cannot remove"):
        run_purge(folder, list_name="one")
    stuck.rmdir()
    with pytest.raises(StorageError, match="again to finish"):
        run_purge(folder, EmbeddedIndex(folder.store / "nowhere"), list_name="one")
    run_purge(folder, list_name="one")
    assert (get_nonempty_tables(folder), list_files(folder)) == (set(), [])


def test_no_file_outside_the_data_folder_is_touched(site, collector, tmp_path, capsys):
    folder = collector.folder
    collector.collect(make_board_with_files(site, "one"), FILES)
    folder.files.symlink_to(folder.files.rename(tmp_path / "elsewhere"))
    run_purge(folder, list_name="one")
    assert (len(list((tmp_path / "elsewhere").rglob("*.txt"))), "left alone" in capsys.readouterr().out) == (2, True)


@pytest.mark.parametrize(
    "arguments", ["", "--site a.test --site b.test --list b", "--list a --list b", "--site a.test/page.html"]
)
def test_the_arguments_must_name_exactly_one_whole_site_or_list(arguments, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        command.run([*arguments.split(), "-s", f"SITECRAWLER_DATA={tmp_path}"])


def test_purging_a_site_removes_it_from_the_index_and_keeps_shared_images(site, user, collector):
    folder, board = collector.folder, Board(site, rows=2)
    with closing(Site()) as other:
        site.pages["/"] = f"heron {showing('/1.png', '/2.png', other.url('/no.png'))}{linking('/no', board.path(1))}"
        other.pages["/"] = f"heron {showing('/2.png')}"
        site.pages["/1.png"] = served(encode(scene(1)))
        site.pages["/2.png"] = other.pages["/2.png"] = served(encode(scene(2)))
        user.crawl(site.url(), other.url())
    collector.collect(board)
    assert run_purge(folder, list_name=board.name)["kept"] == 1
    assert collector.pages()[board.path(1)].list is None

    output = user.run("sitecrawler", "forget", "--site", site.host).stdout
    assert all(part in output for part in ("2 pages", "2 image URLs", "2 failures", "1 file", "1 run")), output
    assert [hit["url"] for hit in user.records("search", "--json", "heron")] == [other.url()]
    assert len(user.picture_files()) == 1
    run_purge(folder, site=other.host)
    assert (get_nonempty_tables(folder), user.picture_files()) == (set(), set())


@pytest.mark.parametrize("is_shared", [False, True])
def test_an_unfinished_queue_is_purged_only_when_no_crawl_is_running(site, user, request, is_shared, capsys):
    redis = request.getfixturevalue("redis") if is_shared else None
    settings = {"SITECRAWLER_DATA": str(user.data), "SITECRAWLER_REDIS": redis.url if redis else ""}
    user.env |= settings
    arguments = ["--site", site.host, *(f"--set={name}={value}" for name, value in settings.items())]
    release = threading.Event()
    site.pages = {"/": linking("/slow"), "/slow": lambda request: release.wait(60) and "late"}
    crawl = user.start("sitecrawler", "crawl", site.url())
    wait_until(lambda: site.hits["/slow"])
    with pytest.raises(SitecrawlerError, match="at work"):
        command.run(arguments)
    crawl.terminate()
    user.wait(crawl, status=1)
    release.set()
    command.run(arguments)
    assert "1 unfinished queue" in capsys.readouterr().out
    assert get_nonempty_tables(DataFolder(user.data)) == set()
    assert not is_shared or redis.crawl_keys() == []


@pytest.mark.parametrize("by", ["old site", "new site", "name and old site"])
def test_a_list_that_has_moved_is_purged_whole(site, web, collector, by):
    collector.webhook = parse_webhook(site.url("/hook"), "hook")
    collector.collect(Board(site, rows=3))
    moved = Board(web, rows=4)
    assert collector.collect(moved).source.moved_from == site.host
    if by == "name and old site":
        with Database(collector.folder) as database:
            target = database.read(resolve_list, PurgeTarget(list_name=moved.name, list_site=site.host), "")
        run_purge(collector.folder, list_name=target.list_name, list_site=target.list_site)
    else:
        run_purge(collector.folder, site=site.host if by == "old site" else web.host)
    assert get_nonempty_tables(collector.folder) == set()


@pytest.mark.parametrize("by", ["old site", "new site"])
def test_a_crawl_that_has_moved_is_purged_whole_but_another_of_its_site_is_kept(site, web, user, by):
    folder, (named, other) = DataFolder(user.data), ((site, web) if by == "old site" else (web, site))
    for server in (site, web):
        server.pages |= {"/": linking("/a", "/broken"), "/a": "A page.", "/blog/": "A blog."}
        user.crawl("--config", user.write("site.yaml", f"start: {server.url()}"))
    user.crawl(other.url("/blog/"))
    assert run_purge(folder, site=named.host) == {"page": 4, "failure": 2, "run": 2}
    assert list(user.pages()) == ["/blog/"]
    with Database(folder) as database:
        assert database.fetch_all(select(sources.c.name)) == [(other.url("/blog/"),)]
        assert database.fetch_all(select(func.count()).select_from(metadata.tables["outlinks"])) == [(1,)]


def test_the_source_of_a_bad_config_or_a_failed_url_can_be_purged(site, user):
    user.collect(site.url("/nothing/"), status=1)
    user.collect(user.write("bad.yaml", "start: ["), status=2)
    assert (
        run_purge(DataFolder(user.data), list_name="bad")
        == run_purge(DataFolder(user.data), site=site.host)
        == {"list": 1}
    )
    assert get_nonempty_tables(DataFolder(user.data)) == set()
