"""Tests which source a crawl belongs to, and what the store records of its health."""

from collections import Counter

import pytest
from sqlalchemy import select

from sitecrawler.config.folder import DataFolder
from sitecrawler.config.site import load_site_config
from sitecrawler.crawl.identity import identify_crawl
from sitecrawler.store import runs, schema, sources
from sitecrawler.store.database import Database
from tests.support.changing_site import ChangingSite
from tests.support.site import Reply, redirect

START = "start: http://a.test/docs/\n"


def read_table(user, table):
    with Database(DataFolder(user.data)) as database:
        return database.fetch_all(select(table).order_by(table.c.id))


@pytest.fixture
def store(tmp_path):
    with Database.open_or_create(DataFolder(tmp_path / "data")) as database:
        yield database


@pytest.fixture
def identify(store, tmp_path):
    """Return a function that records a crawl's run, from the text of a file and arguments, and gives its source."""

    def start_run(text=None, **arguments):
        if text:
            (path := tmp_path / "site.yaml").write_text(text)
            arguments["config"] = path
        config = load_site_config(arguments)
        source = store.write(identify_crawl, config)
        store.write(runs.start_run, source.id, crawl=config.crawl_id, start=source.start, max_depth=config.depth)
        return source

    return start_run


@pytest.mark.parametrize(
    ("edited", "is_same", "moved_to"),
    [
        (f"{START}allow: /api/", True, None),
        ("start: https://www.a.test/manual/", True, None),
        ("start: http://b.test/docs/", True, "b.test"),
        ("start: http://b.test/shop/", False, None),
    ],
)
def test_a_config_file_keeps_its_source_unless_it_starts_somewhere_unrelated(
    identify, store, edited, is_same, moved_to
):
    old, new = identify(START), identify(edited)
    assert (new.id == old.id, new.moved_to, new.name) == (is_same, moved_to, edited.split()[1])
    assert store.read(sources.get, old.id).config == (new.config if is_same else None)


@pytest.mark.parametrize(
    ("arguments", "is_same"),
    [
        ({"depth": 2}, True),
        ({"content": "main", "images": "none"}, True),
        ({"allow": "/a"}, False),
        ({"links": "nav"}, False),
    ],
)
def test_the_same_start_is_the_same_source_only_with_the_same_scope(identify, arguments, is_same):
    assert (identify(start="http://a.test/").id == identify(start="http://a.test/", **arguments).id) is is_same


def test_a_file_of_shared_options_does_not_join_the_crawls_that_use_it(identify):
    assert identify("depth: 2", start="http://a.test/").id != identify("depth: 2", start="http://b.test/").id


def test_a_source_of_format_4_is_found_with_another_depth(identify, store):
    old = identify(start="http://a.test/")
    store.write(sources.edit, old.id, config_hash=schema.UNKNOWN_CONFIG_HASH)
    assert identify(start="http://a.test/", allow="/a").id != old.id
    assert identify(start="http://a.test/", depth=3).id == old.id


def test_a_permanent_redirect_of_the_start_is_a_move_and_a_temporary_one_is_not(site, web, user, identify):
    web.pages["/"] = "The new home."
    for status, moved_to in ((302, None), (301, web.host)):
        site.pages["/"] = redirect(web.url(), status)
        user.crawl(site.url())
        [source] = read_table(user, schema.sources)
        assert (source.site, source.moved_to) == (site.host, moved_to)
    assert identify(start=web.url()).id == source.id


def test_a_crawl_is_broken_with_its_cause_until_it_is_mended(site, user):
    text = f"start: {site.url('/?token=s3cr3t9x')}\n"
    config = user.write("site.yaml", text)
    site.otherwise = Reply(status=404)
    user.crawl("--config", config, status=1)
    assert "}: HTTP 404" in read_table(user, schema.sources)[0].problem
    site.otherwise = "Welcome."
    user.crawl("--config", config)
    user.crawl("--config", config, "--depth", "x", status=2)
    assert read_table(user, schema.sources)[0].problem is None

    config.write_text(text.replace("http", "ftp"))
    user.crawl("--config", config, status=2)
    [source], history = read_table(user, schema.sources), read_table(user, schema.runs)
    assert "site.yaml:1: Bad start" in source.problem
    assert [(run.ending, bool(run.crawl)) for run in history] == [
        ("failed", True),
        ("finished", True),
        ("failed", False),
    ]
    assert history[1].stats.items() >= {"pages/stored": 1, "pages/new": 1}.items()
    assert [event.kind for event in read_table(user, schema.events)] == ["broken", "recovered", "broken"]
    assert "s3cr3t9x" not in repr([source, history, read_table(user, schema.events)])


def test_each_worker_records_the_cause_that_one_of_them_has_met(site, user, workers):
    site.pages["/"] = lambda seen: workers.wait_for(2) or Reply(status=404)
    workers.finish(workers.start(2, "crawl", site.url()), status=1)
    assert Counter(run.problem.split(": ")[-1][:8] for run in read_table(user, schema.runs)) == {"HTTP 404": 2}
    assert [event.kind for event in read_table(user, schema.events)] == ["broken"]


def test_a_selector_that_matches_on_no_page_is_a_warning_until_it_is_mended(site, parking_site, user):
    changing = ChangingSite(site, parking_site, pages=3)

    def crawl(content):
        user.crawl(site.url(), "--content", content, "--links", "ul")
        [source] = read_table(user, schema.sources)
        return source.warnings

    assert (
        crawl("article")
        == crawl("article")
        == {"content": 'The "content" selector "article" matches nothing on any page.'}
    )
    assert crawl("main p") == {}
    del changing.pages["/p/1.html"]  # Only the home page, which has no such element, is read again.
    assert crawl("main p") == {}
