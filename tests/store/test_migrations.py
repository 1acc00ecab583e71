"""Checks that a store of each format opens whole in every database, and that its migration survives a kill."""

import json
import re
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import pytest
from sqlalchemy import Engine, Index, MetaData, event, inspect, select, update

from sitecrawler.config.folder import DataFolder
from sitecrawler.exceptions import StorageError
from sitecrawler.store import migration_progress, schema
from sitecrawler.store.database import Database
from sitecrawler.store.format_check import FORMAT, OLDEST_FORMAT, check_format
from tests.images.test_gallery import KilledError, add_images, check_records, find_missing, list_files, load_records
from tests.support.board import Board, framed
from tests.support.formats import DEMO_CRAWL, DUMPS, DumpedSites, connect, reflect, restore
from tests.support.site import Reply
from tests.support.user import wait_until

WAITING = ["tenders/10", "tenders/12", "tenders/13"]
# The page of row 14 can be fetched now, and so can page 2 of `jobs`, which proves its rows 8 to 13 new.
RESUMED = [*WAITING, "tenders/14", *(f"jobs/{number}" for number in range(8, 14))]


@pytest.fixture
def sites(user, web):
    return DumpedSites(user, web)


@pytest.fixture
def old_folder(tmp_path):
    """Return a data folder with the last release's store in SQLite."""
    restore(folder := DataFolder(tmp_path / "data"), OLDEST_FORMAT)
    return folder


@pytest.fixture
def any_old_folder(tmp_path, database_url):
    """Return a data folder with the last release's store in each database."""
    restore(folder := DataFolder(tmp_path / "data", database_url), OLDEST_FORMAT)
    return folder


@pytest.fixture
def second_folder(request, tmp_path, database_url):
    """Return another data folder, with an empty database of the same kind."""
    kind = request.node.callspec.params["database_url"]
    return DataFolder(tmp_path / "second", database_url and request.getfixturevalue(kind).new_database())


@contextmanager
def before_each_statement(callback):
    def listener(_connection, _cursor, statement, *_):
        callback(statement.strip())

    event.listen(Engine, "before_cursor_execute", listener)
    try:
        yield
    finally:
        event.remove(Engine, "before_cursor_execute", listener)


def execute(folder, *statements):
    with connect(folder) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def query(folder, statement):
    with connect(folder) as connection:
        return connection.exec_driver_sql(statement).all()


def read_format(folder):
    """Return the number by which the last release decides whether it may open the store."""
    return query(folder, "SELECT format FROM sitecrawler_store" if folder.database_url else "PRAGMA user_version")[0][0]


def read_tables(folder):
    with connect(folder) as connection:
        tables = reflect(connection).items()
        return {name: sorted(connection.execute(select(table)), key=repr) for name, table in tables}


def describe_schema(folder):
    with connect(folder) as connection:
        inspector = inspect(connection)
        described = {
            name: (
                {column["name"]: repr(column) for column in inspector.get_columns(name)},
                sorted(map(repr, inspector.get_indexes(name))),
                sorted(map(repr, inspector.get_unique_constraints(name))),
                inspector.get_pk_constraint(name),
            )
            for name in inspector.get_table_names()
        }
        if connection.dialect.name == "postgresql":
            described["sequences"] = sorted(inspector.get_sequence_names())
        elif connection.dialect.name == "sqlite":
            statement = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
            described["sequences"] = sorted(connection.exec_driver_sql(statement).scalars())
        return described


def check_exports(user, number):
    """Check that each record is exported as the format's own release did, apart from keys that are newer."""
    for kind, records in json.loads((DUMPS / f"format-{number}.json").read_text("utf-8")).items():
        pairs = zip(records, user.records("export", kind), strict=True)
        assert [{name: new[name] for name in old} for old, new in pairs] == records


def test_a_store_of_format_5_opens_whole_and_resumes(user, web, sites, database_url, second_folder):
    restore(folder := DataFolder(user.data, database_url), 5)
    user.env["SITECRAWLER_DATABASE"] = database_url
    check_exports(user, 5)
    Database.open_or_create(second_folder).close()
    assert describe_schema(folder) == describe_schema(second_folder), "Run python -m scripts.dump_format"

    user.crawl(*DEMO_CRAWL)
    assert (sum("demo.test" in url for url in web.hits.elements()), len(user.pages("--site", "demo.test"))) == (2, 7)

    sites.collect(*sites.boards)
    assert sorted(sites.accepted) == sorted(RESUMED)
    sites.collect("bids", has_webhook=False)
    # The alert had sent row 3, and had yet to send the change of row 1 and the withdrawal of row 2.
    assert sorted(re.findall(r"/bids/item/(\d)", sites.robot.text)) == ["1", "2", "4"]
    assert sorted(user.search("budget:>200万")) == [f"http://news.test/bids/item/{row}.html" for row in (3, 4)]


def test_a_migrated_store_has_the_schema_of_a_new_one(any_old_folder, second_folder):
    Database(any_old_folder).close()
    Database.open_or_create(second_folder).close()
    assert describe_schema(any_old_folder) == describe_schema(second_folder)


def test_a_stored_notice_gets_its_facts_and_no_event(any_old_folder):
    text = "项目编号：ZB-1\n预算金额：120万元\n投标截止时间：2026年5月4日9时30分"
    execute(any_old_folder, f"UPDATE pages SET title = '家具采购项目招标公告', text = '{text}' WHERE id = 2")
    with Database(any_old_folder) as database:
        [(page_id, facts, quotes)] = database.fetch_all(
            select(*schema.pages.c["id", "facts", "fact_quotes"]).where(schema.pages.c.facts.is_not(None))
        )
    assert (page_id, facts["kind"], quotes.keys()) == (2, "tender", facts.keys())
    assert query(any_old_folder, "SELECT id FROM events WHERE kind = 'changed'") == []


def test_a_store_migrates_whole_with_its_queue_and_its_waiting_items(user, web, sites, any_old_folder):
    user.env["SITECRAWLER_DATABASE"] = any_old_folder.database_url
    check_exports(user, OLDEST_FORMAT)
    assert json.loads(user.read("status", "--json"))["webhook_waiting"] == len(WAITING)
    [(last_event, last_run)] = query(any_old_folder, "SELECT MAX(id), MAX(run_id) FROM events")

    user.crawl(*DEMO_CRAWL)
    assert (web.hits.total(), len(user.pages("--site", "demo.test"))) == (2, 7)

    sites.collect(*sites.boards)
    assert sorted(sites.accepted) == sorted(RESUMED)
    assert json.loads(user.read("status", "--json"))["webhook_waiting"] == 0
    assert len(user.search("--list", "news", "通知")) == 7
    later = query(any_old_folder, f"SELECT kind, run_id FROM events WHERE id > {last_event}")
    assert {kind for kind, _ in later} == {"new", "recovered"}
    assert min(run_id for _, run_id in later) > last_run
    assert query(any_old_folder, "SELECT COUNT(*) FROM sources") == [(len(sites.boards) + 2,)]


def test_a_crawl_gives_old_pages_their_markup_and_announces_nothing(user, web, sites, any_old_folder):
    user.env["SITECRAWLER_DATABASE"] = any_old_folder.database_url
    execute(any_old_folder, "UPDATE versions SET etag = 'same'")
    answer = web.otherwise
    web.otherwise = lambda seen: Reply(status=304) if seen.headers.get("If-None-Match") else answer(seen)
    before = query(any_old_folder, "SELECT url, changed_at FROM pages WHERE site = 'demo.test'")
    for _ in range(2):  # The first run finishes the crawl that was interrupted.
        user.crawl(*DEMO_CRAWL)
    after = query(any_old_folder, "SELECT url, changed_at FROM pages WHERE markup IS NOT NULL")
    assert set() < set(before) <= set(after)
    assert query(any_old_folder, "SELECT url FROM events WHERE kind = 'changed'") == []


def test_announcements_become_events_in_order_of_arrival(old_folder):
    execute(old_folder, "UPDATE lists SET whole_through = 39 WHERE name = 'jobs'")
    Database(old_folder).close()
    novelties = dict(query(old_folder, "SELECT novelty, COUNT(*) FROM list_rows GROUP BY novelty"))
    assert (novelties["unconfirmed"], novelties["new"], novelties["announced"]) == (3, 2, 9)
    arrivals = query(old_folder, "SELECT at, run_id FROM events ORDER BY id")
    times, run_ids = ({arrival[index] for arrival in arrivals} for index in (0, 1))
    assert arrivals == sorted(arrivals)
    assert sorted(set(arrivals)) == list(zip(sorted(times), sorted(run_ids), strict=True))
    queued = query(old_folder, "SELECT url, attempts FROM deliveries JOIN events ON id = event_id ORDER BY url")
    assert [attempts for _, attempts in queued] == [1, 0, 0]


@pytest.mark.parametrize(
    ("change", "subscribed"),
    [
        ("SELECT 1", {"tenders", "mirror", "jobs", "quiet"}),
        ("DELETE FROM announcements", {"quiet"}),
    ],
)
def test_only_lists_that_were_run_with_a_webhook_are_subscribed(old_folder, change, subscribed):
    execute(old_folder, change)
    Database(old_folder).close()
    names = query(old_folder, "SELECT name FROM subscriptions JOIN sources ON sources.id = source_id")
    assert {name for (name,) in names} == subscribed


def test_each_source_keeps_its_health(user, old_folder):
    execute(old_folder, "UPDATE lists SET problem = 'running, or stopped before its end' WHERE name = 'news'")
    status = json.loads(user.read("status", "--json"))
    problems = {each["name"]: (each["problem"] or "")[:7] for each in status["lists"]}
    assert problems == dict.fromkeys(("tenders", "mirror", "quiet", "short"), "") | {
        "jobs": "Page 2 ",
        "news": "running",
    }
    assert [run["ending"] for run in status["runs"]] == ["failed", "max_pages"]
    assert query(old_folder, "SELECT site FROM sources WHERE problem IS NOT NULL") == [("news.test",), ("down.test",)]


def test_a_queue_without_a_run_resumes(user, web, sites, old_folder):
    execute(old_folder, "DELETE FROM runs")
    user.crawl(*DEMO_CRAWL)
    assert (web.hits.total(), len(user.pages("--site", "demo.test"))) == (2, 7)


def test_a_list_that_is_renamed_or_moved_or_has_no_row_keeps_its_history(user, sites, old_folder):
    execute(old_folder, "DELETE FROM list_rows WHERE list_id = (SELECT id FROM lists WHERE name = 'news')")
    sites.boards["quiet"].publish(1)
    sites.boards["short"].publish(1)
    configs = [sites.write_config("quiet", file="renamed"), sites.write_config("short", host="moved.test")]
    user.collect(*configs, sites.write_config("news"), "-s", f"SITECRAWLER_WEBHOOK={sites.webhook}")
    assert sorted(sites.accepted) == ["quiet/8", "short/7", *WAITING]
    assert query(old_folder, "SELECT COUNT(*) FROM sources WHERE kind = 'list'") == [(len(sites.boards),)]


def test_a_renamed_list_whose_first_request_is_not_its_address_keeps_its_history(site, collector):
    board = Board(site, "json_cursor")
    collector.collect(board)
    first_page = "(SELECT referrer FROM list_rows ORDER BY id LIMIT 1)"
    execute(collector.folder, f"UPDATE sources SET config = NULL, config_hash = '', start = {first_page}")
    board.publish(1)
    assert collector.collect_by("renamed.yaml", board.config).new == 1
    assert query(collector.folder, "SELECT name FROM sources") == [("renamed",)]


def test_a_back_dated_row_is_announced_by_the_first_run_after_an_upgrade(sites, old_folder):
    board = sites.boards["quiet"]
    board.before_list = lambda request: framed(board.items([7, 6, 0, 5, 4, 3, 2, 1]))
    sites.collect("quiet")
    assert sorted(sites.accepted) == ["quiet/0", *WAITING]


def test_a_migration_that_is_killed_before_each_kind_of_statement_loses_nothing(any_old_folder, second_folder):
    untouched, killed_at = read_tables(any_old_folder), set()
    commits_midway = any_old_folder.database_url.startswith("mysql")  # There, each table counts as another kind.

    def kill_at_a_new_kind(statement):
        words = statement.split()
        kind = tuple(words[: 3 if commits_midway and words[0] != "CREATE" else 2])
        if words[0] in ("CREATE", "ALTER", "INSERT", "UPDATE", "DELETE", "DROP") and kind not in killed_at:
            killed_at.add(kind)
            raise KilledError

    while True:
        try:
            with before_each_statement(kill_at_a_new_kind):
                Database(any_old_folder).close()
            break
        except KilledError:
            check_format(any_old_folder)
            if (found := read_format(any_old_folder)) <= FORMAT:
                count = query(any_old_folder, "SELECT COUNT(*) FROM announcements")[0][0]
                assert (found, count) == (OLDEST_FORMAT, len(untouched["announcements"]))

    assert len(killed_at) >= 9
    restore(second_folder, OLDEST_FORMAT)
    Database(second_folder).close()
    assert read_tables(any_old_folder) == read_tables(second_folder)
    assert describe_schema(any_old_folder) == describe_schema(second_folder)


def test_a_small_migration_prints_one_line_and_a_new_store_none(old_folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(migration_progress, "QUIET_SECONDS", 60)
    for folder in (old_folder, old_folder, DataFolder(tmp_path / "new")):
        Database.open_or_create(folder).close()
    output, messages = capsys.readouterr()
    assert (output, messages.count("\n"), f"to format {FORMAT}" in messages) == ("", 1, True)


def test_a_long_migration_shows_its_progress_and_a_second_process_waits(any_old_folder, capsys, monkeypatch):
    monkeypatch.setattr(migration_progress, "QUIET_SECONDS", 0)
    may_go_on, messages = Event(), []

    def wait_for(words):
        wait_until(lambda: messages.append(capsys.readouterr().err) or words in "".join(messages))

    def pause(statement):
        if statement.startswith("INSERT INTO events"):
            may_go_on.wait(60)

    with before_each_statement(pause), ThreadPoolExecutor() as pool:
        first = pool.submit(Database, any_old_folder)
        wait_for("step 4 of 8: converting")
        second = pool.submit(Database, any_old_folder)
        wait_for("Waiting for another process")
        assert not second.done()
        may_go_on.set()
        with first.result() as one, second.result() as other:
            assert one.identity == other.identity
    wait_for("Upgraded in")
    assert "".join(messages).count("to format") == 1


def test_a_migration_waits_for_the_last_statement_of_a_killed_one(mariadb, tmp_path):
    restore(folder := DataFolder(tmp_path / "data", mariadb.new_database()), OLDEST_FORMAT)
    statements = []

    def note_lock_and_die(_connection, _cursor, statement, parameters, *_):
        if "GET_LOCK" in statement:
            statements.append((statement, parameters))
            raise KilledError

    event.listen(Engine, "before_cursor_execute", note_lock_and_die)
    with pytest.raises(KilledError):
        Database(folder)
    event.remove(Engine, "before_cursor_execute", note_lock_and_die)
    with ThreadPoolExecutor() as pool:
        with connect(folder) as lingering:
            lingering.exec_driver_sql(*statements[0])
            opened = pool.submit(Database, folder)
            time.sleep(0.3)
            assert read_format(folder) == OLDEST_FORMAT
        opened.result().close()
    assert read_format(folder) == FORMAT


def test_a_store_that_a_newer_release_migrates_meanwhile_is_refused(old_folder):
    def migrate_further(statement):
        if "FROM sitecrawler_store" in statement:
            with closing(sqlite3.connect(old_folder.store)) as store:
                store.execute(f"PRAGMA user_version = {FORMAT + 1}")

    with before_each_statement(migrate_further), pytest.raises(StorageError, match="newer version"):
        Database(old_folder)
    assert read_format(old_folder) == FORMAT + 1


def test_every_command_refuses_a_store_of_a_newer_release_and_changes_nothing(user, web, sites, any_old_folder):
    user.env["SITECRAWLER_DATABASE"] = any_old_folder.database_url
    execute(any_old_folder, f"UPDATE sitecrawler_store SET format = {FORMAT + 1}")
    if not any_old_folder.database_url:
        execute(any_old_folder, f"PRAGMA user_version = {FORMAT + 1}")

    def take_snapshot():
        files = {path: path.is_file() and (path.stat().st_mtime_ns, path.read_bytes()) for path in user.data.rglob("*")}
        return files, read_tables(any_old_folder)

    before = take_snapshot()
    commands = [("collect", sites.write_config("news")), ("collect", "http://news.test/news/"), ("crawl", "demo.test")]
    commands += [("status",), ("search", "heron"), ("export", "pages"), ("forget", "--site", "demo.test")]
    commands += [("serve", "--port", 0), ("index", "rebuild")]
    for command in commands:
        assert "written by a newer version" in user.run("sitecrawler", *command, status=1).stderr, command
    user.collect(user.write("news.yaml", "start: [unclosed"), status=2)
    assert (take_snapshot(), web.log) == (before, [])


def test_an_index_of_an_earlier_layout_is_rebuilt_by_the_first_search(user, old_folder):
    with closing(sqlite3.connect(user.data / "index.sqlite")) as index:
        index.executescript("CREATE TABLE stamp (stamp); CREATE TABLE pages (id, url); PRAGMA user_version = 1")
    assert "from another version" in user.run("sitecrawler", "search", "heron").stderr
    assert user.search("黑脸琵鹭") == ["http://demo.test/guide/birds.html"]


@pytest.mark.parametrize("number", range(1, OLDEST_FORMAT))
def test_a_store_of_an_unreleased_format_is_refused_and_left_unchanged(user, site, old_folder, number):
    execute(old_folder, f"PRAGMA user_version = {number}")
    before = old_folder.store.read_bytes()
    assert "cannot upgrade" in user.crawl(site.url(), status=1)
    assert (old_folder.store.read_bytes(), site.log) == (before, [])


def downgrade_images(database):
    """Give the store two similar images as format 4 kept them: the smaller is deleted, and neither has its own hash."""
    add_images(database, "large", "small")
    (database.folder.path / load_records(database)["http://a.test/small"].own_path).unlink()
    with database.writing() as connection:
        for table in (schema.similar_files, schema.private_sites, schema.suspects):
            table.drop(connection)
        Index("ix_images_own_sha256", schema.images.to_metadata(MetaData()).c.own_sha256).drop(connection)
        connection.exec_driver_sql("ALTER TABLE images DROP COLUMN own_sha256")
        connection.execute(update(schema.store_info).values(format=4))
        if not database.folder.database_url:
            connection.exec_driver_sql("PRAGMA user_version = 4")


def test_an_image_that_format_4_deleted_as_similar_is_fetched_again(database):
    downgrade_images(database)
    with Database(database.folder) as upgraded:
        assert upgraded.fetch_all(select(schema.store_info)) == [(database.identity, FORMAT)]
        large, small = load_records(upgraded).values()
        assert (large.own_path, small.path, small.own_path) == (large.path, large.path, None)
        assert find_missing(upgraded) == ["small"]
        add_images(upgraded, "small")
        check_records(upgraded)
        assert (list_files(upgraded), find_missing(upgraded)) == ((["large"], ["small"]), [])


def test_a_reader_without_a_data_folder_upgrades_a_server(postgresql, tmp_path):
    restore(folder := DataFolder(tmp_path / "data", postgresql.new_database()), OLDEST_FORMAT)
    with Database(DataFolder(tmp_path / "none", folder.database_url)) as reader:
        assert (read_format(folder), reader.folder.path.exists()) == (FORMAT, False)
