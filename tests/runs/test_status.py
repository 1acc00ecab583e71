"""Tests the health that `status` reports for lists and crawls, and the commands that it suggests."""

import shlex
from datetime import timedelta

import pytest
from sqlalchemy import event, insert, update

from sitecrawler.commands import status as command
from sitecrawler.items import utc_timestamp
from sitecrawler.runs.advice import Action, advise
from sitecrawler.runs.source_health import get_severity
from sitecrawler.runs.status import gather_status
from sitecrawler.store import runs, schema, sources
from sitecrawler.store.runs import RunEnding
from tests.support.board import Board
from tests.support.history import History

CRAWL = {"crawl": "c1", "start": "http://h.test/?a=1&b=2", "max_depth": 2}


def gather(history):
    history.sync()
    return gather_status(history.database, history.index, {})


def get_commands(history, **options):
    """Return the arguments of each suggested command, as a shell would split them."""
    return [shlex.split(line)[1:] for advice in advise(gather(history), **options) for line in advice.steps.values()]


@pytest.fixture
def printed(history, capsys):
    """Return a function that runs the command in this process, and returns its output."""

    def run(*arguments):
        command.run([*arguments, "-s", f"SITECRAWLER_DATA={history.database.folder.path}"])
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("ending", [None, RunEnding.INTERRUPTED])
def test_a_broken_source_shows_its_cause_while_it_runs_or_after_it_was_stopped(history, printed, ending):
    for source, values in ((history.add_list("news"), {}), (history.add_crawl(), CRAWL)):
        history.run(source, RunEnding.FAILED, "HTTP 503\nTry later.", **values)
        history.run(source, ending, **values)
    status = gather(history)
    for (record,) in (status["lists"], status["runs"]):
        assert (record["health"], record["problem"]) == ("broken", "HTTP 503\nTry later.")
    assert (get_severity(status), printed().count("  HTTP 503\n  Try later.")) == ("bad", 2)


@pytest.mark.parametrize(
    ("ending", "health"),
    [
        (None, "unfinished"),
        (RunEnding.INTERRUPTED, "unfinished"),
        (RunEnding.MAX_PAGES, "ok"),
        (RunEnding.FINISHED, "ok"),
    ],
)
def test_a_crawls_health_follows_its_last_run(history, ending, health):
    source = history.add_crawl()
    history.run(source, RunEnding.FAILED, "HTTP 503", **CRAWL)
    history.run(source, **CRAWL)
    history.run(source, ending, **CRAWL)
    status = gather(history)
    assert [record["health"] for record in status["runs"]] == [health]
    assert get_severity(status) == ("good" if health == "ok" else "warning")


def test_the_last_run_of_a_crawl_is_that_of_the_last_worker_to_leave(database):
    history = History(database)
    crawl, news = history.add_crawl(), history.add_list("news")
    first, joined = (history.run(crawl, **CRAWL).run_id for _ in range(2))
    _, collected = (history.run(news).run_id for _ in range(2))
    with database.writing() as connection:
        later = utc_timestamp(timedelta(minutes=1))
        connection.execute(update(schema.runs).where(schema.runs.c.id == first).values(ended_at=later))

    def get_ids(*arguments, **options):
        return [run.id for run in database.read(runs.get_last_runs, *arguments, **options).values()]

    assert get_ids() == [collected, first]
    assert (get_ids([crawl], after_id=first), get_ids(after_id=collected)) == ([joined], [])


def test_a_source_that_stands_for_a_bad_config_is_broken_with_its_cause(database):
    history = History(database)
    for add, name in ((history.add_list, "typo"), (history.add_crawl, "")):
        source = add(name, start=None, config=f"/my configs/{name or 'site'}.yaml")
        database.write(sources.edit, source, site="")
        database.write(runs.record_failed_run, source, "Unknown key")
    status = gather(history)
    assert [(each["health"], each["problem"]) for each in status["lists"] + status["runs"]] == [
        ("broken", "Unknown key")
    ] * 2
    assert get_commands(history) == [
        ["preview", "/my configs/typo.yaml"],
        ["collect", "/my configs/typo.yaml"],
        ["forget", "--list", "typo"],
        ["crawl", "--config", "/my configs/site.yaml"],
    ]


def test_a_url_with_no_list_is_not_advised_a_config_that_was_never_written(history):
    source = history.add_list("h.test", start=None, config="/nowhere/h.test.yaml")
    history.run(source, RunEnding.FAILED, "No list was found")
    assert [arguments[0] for arguments in get_commands(history)] == ["infer", "forget"]


def test_a_list_whose_first_run_never_started_is_unfinished(history, printed):
    history.add_list("news")
    assert [record["health"] for record in gather(history)["lists"]] == ["unfinished"]
    assert "sitecrawler collect CONFIG" in printed()


def test_warnings_and_moves_are_shown(history, printed):
    moved = {"moved_from": "h.test", "moved_to": "new.test", "config": "/lists/a.yaml"}
    history.find(history.add_list("news", warnings={"row:date": "No row has a date."}, **moved), ["a"])
    history.find(history.add_list("settled", "new.test", **moved), ["b"])
    assert [record["health"] for record in gather(history)["lists"]] == ["warning", "ok"]
    (advice,) = advise(gather(history))
    assert list(advice.steps) == [Action.UPDATE_START, Action.RUN_AGAIN]
    text = printed()
    assert ("  No row has a date." in text, text.count("moved from h.test to new.test")) == (True, 2)


def test_commands_are_quoted_and_repeat_the_settings(history, printed):
    name, config = "-it's $(odd)", "/my lists/-a;b.yaml"
    history.run(history.add_list(name, config=config))
    history.run(history.add_crawl(), **CRAWL)
    with history.database.writing() as connection:
        connection.execute(update(schema.runs).values(started_at=utc_timestamp(-timedelta(9))))
    assert get_commands(history) == [
        ["collect", config],
        ["forget", f"--list={name}", "--site", "h.test"],
        ["crawl", CRAWL["start"], "--depth", "2"],
        ["forget", "--site", "h.test"],
    ]
    assert get_commands(history, hide_folders=True)[0] == ["collect", "./-a;b.yaml"]
    assert "forget --site h.test -s 'USER_AGENT=a b' -s SITECRAWLER_DATA=" in printed("-s", "USER_AGENT=a b")


def test_a_secret_setting_is_not_repeated(history, printed):
    history.add_list("news")
    text = printed("-s", "SITECRAWLER_PASSWORD=hunter2", "-s", "SITECRAWLER_WEBHOOK=http://127.0.0.1/hunter2")
    assert ("'SITECRAWLER_PASSWORD=***'" in text, "hunter2" in text) == (True, False)


def test_an_empty_collection_says_how_to_add_a_source(printed):
    assert "sitecrawler collect URL" in printed()


def test_the_suggested_commands_check_and_remove_a_broken_list(site, user):
    config = user.write("my lists/it's.yaml", Board(site, rows=2).config.replace("ul.list", "ol.gone"))
    user.collect(config, status=1)
    lines = [line for line in user.read("status").splitlines() if line.startswith("    sitecrawler ")]
    preview, _, forget = map(shlex.split, lines)
    refused = user.run(*preview, status=1)
    assert "ol.gone" in refused.stdout + refused.stderr
    user.run(*forget)
    assert user.records("status", "--json")[0]["lists"] == []


def test_the_number_of_queries_does_not_grow_with_the_runs(history):
    source, statements = history.add_list("news"), []
    history.run(source)
    history.sync()
    with history.database.reading() as connection:
        event.listen(connection.engine, "before_cursor_execute", lambda *details: statements.append(details[2]))
    gather_status(history.database, history.index, {})
    count = len(statements)
    with history.database.writing() as connection:
        connection.execute(insert(schema.runs), [{"source_id": source, "started_at": utc_timestamp()}] * 99)
    statements.clear()
    gather_status(history.database, history.index, {})
    assert 0 < len(statements) <= count
