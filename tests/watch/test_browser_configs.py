"""Tests what a config from the browser may do, and how it is edited."""

import random
from pathlib import Path

import pytest
import yaml

from sitecrawler.config.catalog import read_catalog
from sitecrawler.exceptions import ConfigError
from sitecrawler.watch import actions
from sitecrawler.watch.causes import Cause
from sitecrawler.watch.config_texts import check_text, set_keys
from sitecrawler.watch.console import Refusal, SourceError
from sitecrawler.watch.overview import list_sources
from sitecrawler.watch.registration import Registration
from tests.support.board import Board
from tests.support.site import redirect, showing
from tests.watch.conftest import after_runs, result_of

LIST = "start: http://news.test/\nitems: li\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (LIST + "headers: {X-Key: '${HOME}'}", 3),
        (LIST + 'name: "\\x24{HOME}"', 3),
        (LIST + "cookies: jar.txt", 3),
        (LIST + "DOWNLOAD_DELAY: 0", 3),
        ("items: li\nstart: file:///absent.html", 2),
        ('<?xml version="1.0"?>\n<!DOCTYPE Task [<!ENTITY x SYSTEM "absent.txt">]><Task>&x;</Task>', 2),
        (LIST + "lists: [{name: a}, {name: b}]", None),
    ],
)
def test_a_config_with_more_powers_is_refused_with_its_line(console, user, text, line):
    with pytest.raises(SourceError) as refusal:
        actions.add_list(console, text)
    assert (refusal.value.kind, refusal.value.line) == (Refusal.BAD_CONFIG, line)
    assert "/tmp" not in str(refusal.value)
    assert (list_sources(console), list(user.data.rglob("*.*ml"))) == ([], [])


def test_a_saved_config_reads_no_variable_wherever_it_is_run(console, user):
    path = Path(actions.get_source(console, actions.add_list(console, LIST, name="../../x")).config)
    assert path.is_relative_to(user.data)
    moved = user.write("moved.yaml", "headers: {X-Key: '${HOME}'}\n" + path.read_text())
    path.write_text(LIST + "headers: {X-Key: '${HOME}'}")
    for each in (path, moved):
        with pytest.raises(ConfigError, match="cannot read the environment variable HOME"):
            read_catalog([str(each)])


def test_a_command_line_config_is_copied_if_it_is_plain_and_else_hidden(console, user):
    plain, secret = user.write("plain.yaml", LIST), user.write("key.yaml", LIST + "headers: {X-Key: '${HOME}'}")
    for _ in range(2):  # A restart with the same arguments keeps the copy.
        Registration(console, [str(plain), str(secret)]).add_all()
        plain_id, secret_id = (source.id for source in list_sources(console))
        for refused in (
            lambda key: actions.read_config(console, key),
            lambda key: actions.save_config(console, key, LIST),
        ):
            with pytest.raises(SourceError, match="Edit its file instead"):
                refused(secret_id)
        actions.save_config(console, plain_id, set_keys(actions.read_config(console, plain_id), {"delay": 2}))
    assert (plain.read_text(), actions.read_config(console, plain_id)) == (LIST, LIST + "name: plain\ndelay: 2\n")


def test_a_source_is_added_once_and_keeps_its_id_when_it_comes_back(console):
    for add in (
        lambda: actions.add_list(console, LIST, name="News"),
        lambda: actions.add_site(console, "news.test"),
    ):
        source_id = add()
        with pytest.raises(SourceError) as refusal:
            add()
        assert (refusal.value.kind, refusal.value.source_id) == (Refusal.DUPLICATE, source_id)
        actions.remove(console, source_id)
        assert add() == source_id
    actions.trust_certificate(console, source_id)
    assert "insecure: true" in actions.read_config(console, source_id)
    with pytest.raises(SourceError, match="another site"):
        actions.save_config(console, source_id, "start: http://other.test/x")
    with pytest.raises(SourceError, match='also remove "News"'):
        actions.remove(console, source_id, with_data=True)


def test_setting_keys_changes_no_others():
    generator = random.Random(1)
    values = ["x", "a: b # c", "two\nlines\n", ["p", "q"], {"k": {"deep": ["1"]}, "z": "通知"}, []]
    for _ in range(200):
        old = {key: generator.choice(values) for key in generator.sample("abcde", 3)}
        changes = {key: generator.choice([*values, None]) for key in generator.sample("abcde", 2)}
        style = {"default_flow_style": generator.choice([False, None]), "default_style": generator.choice([None, "|"])}
        text = "# kept\n" + yaml.safe_dump(yaml.safe_load(repr(old).replace("\\n", " ")), **style)
        expected = {key: value for key, value in (yaml.safe_load(text) | changes).items() if value is not None}
        assert yaml.safe_load(set_keys(text, changes)) == expected


def test_an_exposed_console_reaches_no_private_address(site, web, user, console, probes, start_scheduler, monkeypatch):
    user.resolve({"public.test": "203.0.113.7", "inner.test": "127.0.0.1"})  # Only the test's proxy is sent these.
    monkeypatch.setenv("TEST_HOSTS", user.env["TEST_HOSTS"])
    board, inner = Board(site, rows=2), f"http://inner.test:{site.server_port}"
    added_on_loopback = actions.add_list(console, board.config)
    console.is_exposed = True
    with pytest.raises(SourceError) as refusal:
        actions.add_site(console, site.url())
    assert refusal.value.kind is Refusal.PRIVATE_ADDRESS

    web.pages["http://public.test/"] = showing(site.url("/a.png")) + '<a href="/out">out</a>'
    web.pages["http://public.test/out"] = redirect(site.url())
    by_name = actions.add_list(console, board.config.replace(site.url(""), inner), name="inner")
    assert "SITECRAWLER_ALLOW_PRIVATE" in user.collect(actions.get_source(console, by_name).config, status=1)
    crawl_id, probe_id = actions.add_site(console, "http://public.test/"), probes.start_infer(inner)
    start_scheduler()
    assert after_runs(console, added_on_loopback).cause is Cause.PRIVATE_ADDRESS
    assert after_runs(console, crawl_id).last_run.stored == 1
    assert result_of(probes, probe_id)["failure"]["kind"] == Cause.PRIVATE_ADDRESS
    assert (site.log, [seen.path for seen in web.log if "public.test" not in seen.path]) == ([], [])


def test_the_editor_gets_no_secret_and_saving_keeps_them(console, probes, monkeypatch):
    text = (
        "name: News\nstart: http://news.test/?page=1&access_token=SECRET1abc9Z\nitems: li\n"
        "headers:\n  Authorization: Bearer SECRET2\n  Accept: text/html\n"
        "login: {url: 'http://news.test/in', form: {user: me, password: 'SECRET''3'}}\n"
    )
    source_id = actions.add_list(console, text)
    shown = actions.read_config(console, source_id)
    assert ("SECRET" in shown, "text/html" in shown, "user: me" in shown) == (False, True, True)
    check_text(shown, "list")
    actions.save_config(console, source_id, shown + "delay: 2\n")
    assert actions.read_whole_config(console, source_id) == text + "delay: 2\n"
    monkeypatch.setattr(probes, "_start", dict)
    assert probes.start_preview(shown, "list", source_id).items() >= {"text": shown, "config": text}.items()
    with pytest.raises(SourceError, match="Type the secret itself"):
        actions.add_list(console, shown, name="A copy")


def test_a_config_whose_file_is_lost_can_be_written_anew(console):
    source_id = actions.add_list(console, LIST, name="News")
    Path(actions.get_source(console, source_id).config).unlink()
    assert actions.read_config(console, source_id) == ""
    actions.save_config(console, source_id, LIST + "name: News\n")
    assert actions.read_config(console, source_id) == LIST + "name: News\n"
