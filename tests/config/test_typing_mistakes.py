"""Tests that a value is rejected if it was typed in a way that would silently mean something else."""

import pytest

from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.site import load_site_config
from sitecrawler.exceptions import ConfigError

START = "start: http://a.test/\n"


def write_config(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    return str(tmp_path / name)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("deny: “/private/”", "curly quotes"),
        ("deny: [‘/a’, ‘/b’]", "curly quotes"),
        ("deny: “/a”, “/b”", "its quotes"),
        ("ban_marker: ”访问过于频繁”", "curly quotes"),
        ("links: a[title=“News”]", "curly quotes"),
        ("deny: 「/a」", "quotes 「」"),
        ("deny: 「/a」「/b」", "quotes 「」"),
        ("deny: [『/a』, /b]", "quotes 『』"),
        ("allow: «/a»", "quotes «»"),
        ("allow: 《/a》", "quotes 《》"),
        ("deny: /a, /b", "several patterns"),
        ("deny: /a,/b", "several patterns"),
        ("allow: /a /b", "several patterns"),
        ("deny: print，login", "several patterns"),
        ("deny: /a | /b", "several patterns"),
        ("deny: |\n  /a\n  /b", "several patterns"),
    ],
)
def test_a_mistyped_site_config_is_rejected_with_the_line_and_the_cause(tmp_path, line, cause):
    with pytest.raises(ConfigError, match=rf"(?s)site.yaml:2: .*{cause}"):
        load_site_config({"config": write_config(tmp_path, "site.yaml", START + line)})


@pytest.mark.parametrize("pattern", [r"/a|/b", r"/\d{1,3}/", r"[^,/ ]+$", r"/my folder/", r"/a\,/b", r"ids=1,2"])
def test_a_pattern_may_have_commas_and_spaces_of_its_own(pattern):
    assert load_site_config({"start": "a.test", "deny": pattern}).deny == (pattern,)


@pytest.mark.parametrize(
    "line", ["pages:\n  url: “?page={page}”", "pages:\n  next: a[title=“下一页”]@href", "headers:\n  Cookie: ‘a=1’"]
)
def test_a_list_config_refuses_curly_quotes(tmp_path, line):
    with pytest.raises(ConfigError, match=r"list.yaml:4: .*curly quotes"):
        read_catalog([write_config(tmp_path, "list.yaml", f"{START}items: li\n{line}")])


def test_a_list_config_refuses_a_url_in_brackets(tmp_path):
    with pytest.raises(ConfigError, match=r"list.yaml:4: .*quotes 「」"):
        read_catalog([write_config(tmp_path, "list.yaml", f"{START}items: li\npages:\n  url: 「?page={{page}}」")])


@pytest.mark.parametrize("name", ["“十四五”规划", "'“招标”'", "《公报》", "「通知」"])
def test_curly_quotes_may_be_part_of_a_value(tmp_path, name):
    (config,) = read_catalog([write_config(tmp_path, "list.yaml", f"{START}items: li\nname: {name}")]).lists
    assert config.name == name.strip("'")
