"""Tests the reading of list configs from YAML and XML, and the errors for bad ones."""

import hashlib
import json
import re

import jsonschema
import pytest
import yaml

from scripts.list_schema import list_schema
from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.site import load_site_config
from sitecrawler.exceptions import ConfigError
from sitecrawler.lists.paging.page_requests import PageRequestBuilder
from tests.support.user import CHECKOUT

BLOG = (CHECKOUT / "configs/blog.xml").read_text("utf-8").replace("随笔", "朱镕基的随笔")  # 镕 is not in GB2312
NOTICES = (CHECKOUT / "configs/notices.yaml").read_text("utf-8")
DOCS = [CHECKOUT / name for name in ("README.md", "docs/guides/watch-lists.md", "docs/reference/configs.md")]
BASE = "start: http://h.test/\nitems: li\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read_lists(content, name=None):
        name = name or ("c.xml" if content.startswith("<") else "c.yaml")
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_catalog([name]).lists

    return read_lists


def task(item, rest=""):
    return f"<Task>\n{rest}\n<Item>{item}</Item></Task>"


def first_request(config):
    request = PageRequestBuilder(config).build_first().request
    return f"{request.method} {request.url} {request.body.decode()}".strip()


@pytest.mark.parametrize(
    ("name", "clean", "saved"),
    [
        ("c.yaml", NOTICES, NOTICES.replace("\n", "\r\n").encode("utf-8-sig")),
        ("c.yml", NOTICES, NOTICES.encode("utf-16")),
        ("c.xml", BLOG, BLOG.replace("\n", "\r\n").encode("utf-8-sig")),
        ("c.xml", BLOG, BLOG.encode("utf-16")),
        ("c.xml", BLOG, BLOG.replace("utf-8", "utf-16", 1).encode("utf-16")),
        ("c.XML", BLOG, BLOG.replace("utf-8", "GB2312", 1).encode("gbk")),
        ("c.xml", BLOG, BLOG.replace("utf-8", "GB2312", 1).encode("utf-8-sig")),
        ("c.xml", BLOG, f"\n{BLOG}".replace("LIST", "list").replace("PageList", "pagelist").encode()),
    ],
)
def test_a_config_means_the_same_however_it_is_saved(read, name, clean, saved):
    (one,), (other,) = read(clean.encode(), name), read(saved, name)
    assert (one.name, one.config_hash) == (other.name, other.config_hash)


def test_the_config_hash_is_computed_from_canonical_json(read):
    """If this fails, the hash of every stored list has changed, and each will be read to its end once more."""
    (config,) = read(f"{BASE}delay: 3\npages: {{next: a.next}}\ndetail: {{files: false}}".encode(), "c.yaml")
    canonical = (
        '{"items": {"expression": "li", "language": "css"}, '
        '"pages": {"next": {"expression": "a.next", "language": "css"}}, "start": "http://h.test/"}'
    )
    assert config.config_hash == hashlib.sha256(canonical.encode()).hexdigest()[:16]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BASE + "itmes: li", 'c.yaml:3: Unknown key "itmes". Did you mean "items"?'),
        (BASE + "pages:\n  nxet: a", 'c.yaml:4: Unknown key "pages.nxet". Did you mean "next"?'),
        (BASE + "content: p", 'c.yaml:3: Unknown key "content". Write "content" indented under "detail:".'),
        (BASE + "task: {}", 'c.yaml:3: Unknown key "task"'),
        (BASE + "lists:\n- name: a\n- name: b\n  delay: soon", 'c.yaml:6: Bad delay "soon"'),
        (BASE + "lists:\n- name: a\n- name: a", 'another list of h.test named "a"'),
        (BASE + "lists: yes", 'c.yaml:3: "lists" takes entries'),
        (BASE + "items: p", 'c.yaml:3: "items" is given twice'),
        (BASE + "detail:\n  content: #main", "c.yaml:4: YAML takes # for a comment"),
        (BASE + "name:\xa0a\ndelay: 1", "c.yaml:3: not valid YAML: this line has a full-width or no-break space"),
        (BASE + "name：a\ndelay: 1", "c.yaml:3: not valid YAML: this line has a full-width"),
        (BASE + "detail: maybe", 'c.yaml:3: Bad detail "maybe"'),
        (BASE + "fields:\n  a: 'div['", 'c.yaml:4: Bad fields.a "div[": not a CSS selector'),
        (BASE + "fields: {a: 'xpath://['}", "not XPath"),
        (BASE + "fields: {a: 're:('}", "not a regular expression"),
        (BASE + "fields: {a: 'json:标题'}", "not JMESPath"),
        (BASE + """fields: {a: 'xpath:re:test(., "(")'}""", "not XPath"),
        (BASE + "fields: {a: 'xpath:re:test(.)'}", "not XPath"),
        (BASE + r'name: "C:\U00110000"', "c.yaml: not valid YAML"),
        (BASE + r'name: "C:\Uffffffff"', "c.yaml: not valid YAML"),
        pytest.param(BASE + f"unwrap: json:{'(' * 2000}a", "not JMESPath", id="deep JMESPath"),
        pytest.param(
            task("", f"<ListPage><ListPageUrlRegex>{'(' * 2000}</ListPageUrlRegex></ListPage>"),
            "not a regular expression",
            id="deep regex",
        ),
        (BASE + "fields:\n  url: {template: '/v/{id}'}", 'c.yaml:3: Bad "fields": the template of "url" has {id}'),
        (BASE + "pages:\n  url: '{pgae}'", 'c.yaml:4: Bad pages.url "{pgae}": there is no placeholder'),
        (BASE + "pages: {url: '{offset}'}", 'c.yaml:3: Bad "pages": {offset} needs "size"'),
        (BASE + "pages: {url: '{next}'}", '{next} needs "next"'),
        (BASE + "pages: {url: more.html}", "needs a placeholder"),
        (BASE + "pages: {total: em}", 'add "next" or "url"'),
        (BASE + "pages: {form: {p: '{page}'}, json: {}}", "one body"),
        (BASE + "login: {form: {a: b}}", 'c.yaml:3: Missing "login.url"'),
        (BASE + "headers:\n  Key: '${ABSENT_VARIABLE}'", "c.yaml:4: the environment variable ABSENT_VARIABLE"),
        (BASE + "timezone: Mars/Olympus", "c.yaml:3: Bad timezone"),
        (BASE + "encoding: chinese-ish", "c.yaml:3: Bad encoding"),
        (BASE + "max_items: -1", "c.yaml:3: Bad max_items"),
        (BASE + "name: !!python/object/apply:os.getcwd []", "c.yaml:3: a config takes no YAML tags"),
        (BASE + "name: !include other.yaml", "c.yaml:3: a config takes no YAML tags"),
        (BASE + "pages: {json: &a [*a]}", "too large or too deep"),
        ("start: http://h.test/", 'c.yaml:1: Missing "items"'),
        ("items: li\npages: {url: '/p{page}'}", 'Missing "start"'),
        ("items: li\nstart: ftp://h.test/", "c.yaml:2: Bad start"),
        ("items: li\nstart: 'http://h.test/{page}'", 'belongs in "pages.url"'),
        (task("<PageList>http://h.test/?a=1&b=2</PageList>"), "c.xml:3: not valid XML"),
        (task("<PageList>http://h.test/?a=1&b=2</PageList>"), "Write & as &amp;"),
        (task("<PageLsit/>"), 'c.xml:3: Unknown element <PageLsit> in <Item>. Did you mean "PageList"?'),
        (task("", "<LoginUrl/>"), "c.xml:2: Unknown element <LoginUrl> in <Task>. It belongs in <CheckLogin>."),
        (task("", "<CollectModel>ALL</CollectModel>"), 'c.xml:2: <CollectModel> is "ALL", but should be LIST or PAGE'),
        (task("<NotCollect>nope</NotCollect>"), "should be true or false"),
        (task("", "<CollectModel>LIST</CollectModel>"), "c.xml:3: <PageList> is empty"),
        (task("<PageList>h.test/{page}</PageList>"), "<PageList> has {page}"),
        (task("<PageList>h.test/?{limit}</PageList>"), "needs <Parameters limit="),
        (task("<PageList>h.test</PageList><Parameters limit='x'/>"), '"x" is not a whole number'),
        (task("<PageList>/relative</PageList>"), "not an http or https address"),
        (task("<Location>h.test</Location><StartUrl>h.test/2</StartUrl>"), "needs {0}"),
        (task("", "<ListPage><ListPageUrlRegex>(a</ListPageUrlRegex></ListPage>"), "c.xml:2: Bad <ListPageUrlRegex>"),
        (task("", "<ListPage><ListPageUrlRegex>(a)</ListPageUrlRegex></ListPage>"), "needs a group (?<url>"),
        (task("", "<ListPage><ListPageUrlRegex><a/></ListPageUrlRegex></ListPage>"), "CDATA"),
        ("<Task/>", "has no <Item>"),
        ("<site/>", "the root of a list config is <Task>"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_key(read, content, message):
    with pytest.raises(ConfigError) as error:
        read(content)
    assert message in str(error.value)


def test_an_xml_entity_reads_no_file(read, tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    doctype = f'<!DOCTYPE Task [<!ENTITY x SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    with pytest.raises(ConfigError) as error:
        read(doctype + task("<Title>&x;</Title><PageList>h.test</PageList>"))
    assert "private words" not in str(error.value)


def test_lists_override_the_shared_keys(read):
    shared = BASE + "pages: {next: a.next}\nfields: {day: span}\ndetail: {content: p}\nlists:\n"
    one, two = read(
        shared + "- {name: one, fields: {by: em}}\n- {name: two, pages: {url: 'p{page}'}, detail: false}\n"
        "- {name: three, skip: true, items: 'div['}"
    )
    assert (list(one.fields), one.pages.next.expression, one.detail.content.expression) == (
        ["day", "by"],
        "a.next",
        "p",
    )
    assert (two.pages.next, two.pages.url, two.detail) == (None, "p{page}", None)


@pytest.mark.parametrize(
    ("content", "request_"),
    [
        ("items: li\nencoding: gbk\nstart: h.test/通?q=通知", "GET http://h.test/%E9%80%9A?q=%CD%A8%D6%AA"),
        (
            "items: li\nencoding: gbk\npages: {url: 'http://h.test/', form: {q: 通知, p: {page0}, e: , m: [1, 02]}}",
            "POST http://h.test/ q=%CD%A8%D6%AA&p=0&e=&m=1&m=02",
        ),
        (
            "items: li\npages: {url: 'http://h.test/', size: 5, json: {a: '{end}', b: 'p{page}', c: 1, d: '1', e: no}}",
            'POST http://h.test/ {"a": 5, "b": "p1", "c": 1, "d": "1", "e": "no"}',
        ),
        (
            task("<PageList>h.test/{CurrentPage}?{LIMIT}&amp;e={endNumber}</PageList><Parameters limit='9'/>"),
            "GET http://h.test/1?limit=9&e=9",
        ),
        (
            task("<PageList>h.test/?{currentPage}&amp;{startNumber}</PageList><Parameters limit='9' currentPage='3'/>"),
            "GET http://h.test/?currentPage=3&startNumber=19",
        ),
        (
            task(
                "<PageList>l</PageList><FormData>q=通知&amp;r=%CD%A8&amp;{currentPage}</FormData>",
                "<TaskHost>h.test/a/</TaskHost><DefaultEncode>gb2312</DefaultEncode><RequestMethod>Post</RequestMethod>",
            ),
            "POST http://h.test/a/l q=%CD%A8%D6%AA&r=%CD%A8&currentPage=1",
        ),
        (
            task("<PageList>h.test</PageList>", "<ListPage><TotalPageMark>Form</TotalPageMark></ListPage>"),
            "POST http://h.test/ currentPage=1",
        ),
    ],
)
def test_the_first_request_is_built_from_the_config(read, content, request_):
    assert first_request(*read(content)) == request_


def test_the_schema_file_is_current_and_accepts_the_example_configs():
    schema = json.loads((CHECKOUT / "configs/list.schema.json").read_text("utf-8"))
    assert schema == list_schema(), "python -m scripts.list_schema > configs/list.schema.json"
    for name in ("notices", "tenders", "members"):
        jsonschema.validate(yaml.safe_load((CHECKOUT / f"configs/{name}.yaml").read_bytes()), schema)
    jsonschema.validate({"items": "li", "detail": {"title": "h1"}, "lists": [{"name": "a", "detail": False}]}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"lists": [{"pages": {"nxet": "a"}}]}, schema)


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_the_list_configs_in_the_docs_are_valid(tmp_path, read, monkeypatch, doc):
    blocks = re.findall(r"```yaml\n(.*?)```", doc.read_text("utf-8"), re.DOTALL)
    examples = [block for block in blocks if not block.startswith("# A site config")]
    assert examples
    for example in examples:
        for variable in re.findall(r"\$\{(\w+)\}", example):
            monkeypatch.setenv(variable, "secret")
        if "\nrules:" in example:  # It is a crawl's.
            (path := tmp_path / "site.yaml").write_text(example, "utf-8")
            assert load_site_config({"config": path}).types
            continue
        assert read(example if re.search("^items:", example, re.MULTILINE) else f"{example}items: li")
