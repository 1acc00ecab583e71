"""Tests the reading of a site config from spider arguments, YAML and XML."""

import pytest

from sitecrawler.config.site import load_site_config
from sitecrawler.exceptions import ConfigError

YAML = "start:\n  - a.test\n  - https://b.test/x\ndepth: 3\ndeny: [no, '新闻']\ncontent: '#main'\nlinks:\n"
XML = """<?xml version="1.0" encoding="{}"?>
<Site><!-- two starts --><Start>a.test</Start><start> https://b.test/x </start>
<depth>3</depth><deny>no</deny><deny><![CDATA[新闻]]></deny><content>#main</content><links/></Site>"""
SAME = {"start": "a.test https://b.test/x", "depth": "3", "deny": ["no", "新闻"], "content": "#main"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("site.yaml", YAML.encode()),
        ("site.yml", YAML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("site.yaml", YAML.encode("utf-16")),
        ("site.xml", XML.format("utf-8").encode("utf-8-sig")),
        ("site.XML", XML.format("gb2312").encode("gbk")),
        ("site.xml", ("\n" + XML.format("utf-8")).encode()),
    ],
)
def test_a_file_means_the_same_however_it_is_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert load_site_config({"config": tmp_path / name}).model_dump() == load_site_config(SAME).model_dump()


def test_arguments_win_over_a_file_found_under_configs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs/site.yaml").write_text(YAML, "utf-8")
    config = load_site_config({"config": "site.yaml", "depth": "0", "start": "c.test"})
    assert (config.depth, config.start, config.content) == (0, ("http://c.test/",), "#main")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": " "}, 'Missing "start"'),
        ({"dpeth": "2"}, 'Unknown argument "dpeth". Did you mean "depth"?'),
        ({"url": "a.test"}, "The arguments are: start, depth"),
        ({"depth": "two"}, 'Bad depth "two"'),
        ({"depth": "-1"}, 'Bad depth "-1"'),
        ({"depth": ["1", "2"]}, '"depth" takes one value'),
        ({"max_pages": "0"}, 'Bad max_pages "0"'),
        ({"scope": "site"}, "'host', 'domain' or 'path'"),
        ({"allow": "("}, "not a regular expression"),
        ({"allow": "a{99999999999}"}, "not a regular expression"),
        ({"content": "div["}, "not a CSS selector"),
        ({"encoding": "chinese-ish"}, "not an encoding"),
        ({"restart": "maybe"}, 'Bad restart "maybe"'),
        ({"start": "ftp://a.test"}, "not an http or https address"),
        ({"start": "a.test/\udcff"}, "Bad start"),
        ({"config": "absent.yaml"}, "no config file absent.yaml"),
    ],
)
def test_a_bad_argument_is_rejected_with_the_reason(arguments, message):
    with pytest.raises(ConfigError) as error:
        load_site_config({"start": "a.test"} | arguments)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.yaml", b"start: a.test\nmaxpages: 3", 's.yaml:2: Unknown argument "maxpages". Did you mean "max_pages"?'),
        ("s.yaml", b"start: a.test\n\ndepth: deep", 's.yaml:3: Bad depth "deep"'),
        ("s.yaml", b"start: a.test\ndeny: a\ndeny: b", 's.yaml:3: "deny" is given twice'),
        ("s.yaml", b"start: a.test\ndeny:\n- (\n- b", 's.yaml:3: Bad deny "("'),
        ("s.yaml", b"start: a.test\ndeny: !private", "s.yaml:2: a config takes no YAML tags"),
        ("s.yaml", b"start: a.test\ndeny: {a: b}", 's.yaml:2: "deny" takes text or a list of texts'),
        ("s.yaml", b"start: a.test\ncontent: #main", "s.yaml:2: YAML takes # for a comment"),
        ("s.yaml", b"start: a.test\n\tdepth: 1", "s.yaml:2: not valid YAML"),
        ("s.yaml", "start: a.test # 新闻".encode("gbk"), "Save it as UTF-8"),
        ("s.yaml", b"", "is empty"),
        ("s.yaml", b"a.test", "expected lines of"),
        ("s.xml", b"<site>\n<start>a.test/?a&b</start></site>", "s.xml:2: not valid XML"),
        ("s.xml", b'<site depth="1"><start>a.test</start></site>', "not as attributes"),
        ("s.xml", b"<site><start><url>a.test</url></start></site>", "repeat the element"),
    ],
)
def test_a_bad_file_is_rejected_with_its_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ConfigError) as error:
        load_site_config({"config": tmp_path / name})
    assert message in str(error.value)


def test_the_crawl_id_depends_on_the_depth_but_not_on_the_page_limit():
    plain = load_site_config({"start": "a.test"}).crawl_id
    assert load_site_config({"start": "http://a.test/", "max_pages": 5, "restart": True, "depth": 16}).crawl_id == plain
    assert load_site_config({"start": "a.test", "depth": 2}).crawl_id != plain
