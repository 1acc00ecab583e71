"""Tests what a config reads from one list page, and the URLs and file names that are built from it."""

from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.config.lists import ListConfig
from sitecrawler.exceptions import SelectorError
from sitecrawler.extract.responses.download_names import choose_file_name, sanitize_file_name
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.extract.urls import join_url
from sitecrawler.lists.fetching.templates import fill_url_template
from sitecrawler.lists.parsing.list_parser import parse_list_page

URL = "http://h.test/a/"


def parse(text, encoding="utf-8", headers=None, **keys):
    config = ListConfig(name="n", start=URL, **{"items": "li"} | keys)
    return parse_list_page(config, PageSource(URL, text, encoding, headers or {}), None)


def parse_rows(text, **keys):
    return [(row.url.removeprefix(URL), row.title) for row in parse(text, **keys).rows]


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ('<li><a href="1" title="A long title">A long…</a><li>heading', {}, [("1", "A long title")]),
        ('<li><a href="1" title="Opens a window">One</a>', {}, [("1", "One")]),
        ('<li><a href="1"><img src=x></a><a href="1">One</a>', {}, [("1", "One")]),
        ('<li>[<a href="c/">News</a>] <a href="1">Row one</a>', {}, [("1", "Row one")]),
        ('<li><a href="c/">[News]</a><a href="1">Row one</a>', {}, [("1", "Row one")]),
        ('<li><a href="1">[Row one]</a><a href="1.pdf">pdf</a>', {}, [("1", "[Row one]")]),
        ('<li><a href="1"><span>04-15</span>One</a>', {}, [("1", "One")]),
        ('<a href="1"><div><h3>One</h3><p>More</p></div></a>', {"items": "div"}, [("1", "One")]),
        ('<base href="b/"><li><a href="1;jsessionid=7#top">One</a>', {}, [("b/1", "One")]),
        ('<li><a href="#/n/1">One</a><li><a href="#/n/2">Two</a>', {}, [("#/n/1", "One"), ("#/n/2", "Two")]),
        ("<li onclick=\"location.href='1'\">One", {}, [("1", "One")]),
        ("<li><a href=\"javascript:openWin('./1.html', 2)\">One</a>", {}, [("1.html", "One")]),
        ("<li><a onclick=\"window.open('1')\">One</a>", {"fields": {"url": "a@onclick"}}, [("1", "One")]),
        ('<li><a href="?q=通">One</a>', {"encoding": "gb18030"}, [("?q=%CD%A8", "One")]),
        ('<li><a href="?a=1&amp;copy=2">One</a>', {"fields": {"url": 're:href="(.*?)"'}}, [("?a=1&copy=2", "One")]),
        ('<li data-Id="7">One', {"fields": {"i": "@data-Id", "url": {"template": "v/{i}"}}}, [("v/7", "One")]),
        ('<table><tr><td><a href="1">One</a></table>', {"items": "table > tbody > tr"}, [("1", "One")]),
        ('<table><tr><td><a href="1">One</a></table>', {"items": "table > tr"}, [("1", "One")]),
        ('<tr><td><a href="1">One</a></td></tr>', {"items": "tr"}, [("1", "One")]),
        ('<html><body></body></html><li><a href="1">One</a>', {}, [("1", "One")]),
        (
            '<li><a href="1"></a><b>One</b><li><a href="2"></a><b>Two</b>',
            {"items": "xpath://li", "fields": {"title": "xpath://b"}},
            [("1", "One"), ("2", "Two")],
        ),
        ('<a href="1"><b>One</b></a>', {"items": "re:<a .*?</a>"}, [("1", "One")]),
        ("<rss><item><title>One</title><link>1</link></item></rss>", {"items": "item"}, [("1", "One")]),
        ('[{"url": "1", "title": "<b> \\ud83d"}]', {"items": "json:@"}, [("1", "<b> ?")]),
        ('var d = {"r": [{"url": "1", "title": "(x)"}]};', {"unwrap": "jsonp", "items": "json:r"}, [("1", "(x)")]),
        ('try{f([{"url": "1"}]);}catch(e){}', {"unwrap": "jsonp", "items": "json:@"}, [("1", "")]),
        ('<script id=d>[{"url": "1"}]</script>', {"unwrap": "#d", "items": "json:@"}, [("1", "")]),
    ],
)
def test_a_row_gets_its_url_and_title(text, keys, expected):
    assert parse_rows(text, **keys) == expected


ITEMS = "".join(f'<li><a href="n/{n}.html">Row {n}</a> 2026-04-0{n}</li>' for n in (1, 2))
UNDATED = "".join(f'<li><a href="n/{n}.html">Row {n}</a>' for n in (1, 2))
COLUMNS = "".join(f'<li><a href="c/{n}">栏目{n}</a>' for n in range(8))
MENU = "".join(f'<li><a href="c/{n}.html">A section of the site, number {n}</a>' for n in range(9))


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (f'<ul class="menu">{MENU}</ul><ul>{ITEMS}</ul><p><a href="p2">2</a><a href="p2">下一页</a>', [1, 2]),
        (f'<div><h2><a href="n/0.html">Row 0</a></h2></div><ul>{ITEMS}</ul>', [0, 1, 2]),
        (f"<table><tr><td>{ITEMS.replace('<li>', '').replace('</li>', '<br>')}</table>", [1, 2]),
        (f"<datastore><record><![CDATA[{ITEMS}]]></record></datastore>", [1, 2]),
        (f'<ul><li><a href="/">Home</a><li><a href="/about">About</a></ul><ul>{UNDATED}</ul>', [1, 2]),
        (f'<ul class="top">{COLUMNS}</ul><ul class="posts">{UNDATED}<li><a href="p2">Page 2</a></ul>', [1, 2]),
        ('<ul class="news"><li><a href="n/1.html">Row 1</a></ul>', [1]),
        (f"<nav><ul>{MENU}</ul></nav><p>An article", []),
        ('<div class="archive"><a href="/tags/">By Tag</a><a href="/years/">By Year</a></div>', []),
        ('<div class="main"><div class="news"><a href="/news/all.html">定期公告</a></div></div>', []),
    ],
)
def test_with_no_selector_the_rows_are_the_main_group_of_links(text, numbers):
    found = parse_list_page(ListConfig.model_construct(name="n", start=URL), PageSource(URL, text), None)
    assert [(row.url, row.title) for row in found.rows] == [(f"{URL}n/{n}.html", f"Row {n}") for n in numbers]


def test_with_no_selector_a_last_page_of_one_row_is_read_where_page_1_had_its_rows():
    config, sidebar = ListConfig.model_construct(name="n", start=URL), f"<ol>{MENU}</ol>"
    items = "".join(f'<li><a href="n/{n}.html">The notice with number {n}</a> 2026-04-0{n}</li>' for n in range(2, 9))
    first = parse_list_page(config, PageSource(URL, f"{sidebar}<ul>{items}</ul>"), None)
    last_page = PageSource(URL, f'{sidebar}<ul><li><a href="n/1.html">Row 1</a></ul>')
    assert len(first.rows) == 7
    assert parse_list_page(config, last_page, first.row_location).urls == {f"{URL}n/1.html"}


def test_fields_and_a_date_that_is_split_over_elements_are_read():
    text = '<li><p><b>15</b><i>2026-04</i></p><a href="1">One</a><em>Dean</em>'
    fields = {"published": "p", "by": "em", "absent": "u", "line": {"template": "{title} by {by}"}}
    (row,) = parse(text, fields=fields).rows
    assert (row.published, row.fields) == ("2026-04-15", {"by": "Dean", "line": "One by Dean"})


@pytest.mark.parametrize("columns", [1, 3])
def test_rows_that_share_their_first_link_are_refused(columns):
    with pytest.raises(SelectorError, match="have the same link"):
        parse_rows("".join(f'<li><a href="c{n % columns}/">News</a><a href="{n}">Row {n}</a>' for n in range(5)))


def test_a_notice_that_is_in_two_categories_is_one_row():
    text = "".join(f'<li><a href="1">A notice</a><a href="c{n}/">Col {n}</a>' for n in range(2))
    assert parse_rows(text) == [("1", "A notice")]


def test_a_row_whose_link_cannot_be_read_is_noted():
    found = parse('<li><a href="1">One</a><li><a href="javascript:view(2)">Two</a><li class="group">heading')
    assert found.notes == {"unlinked": f"1 of the rows on {URL} gave no link, such as: Two"}


@pytest.mark.parametrize(
    ("pager", "pages", "count"),
    [("5", 5, 5), ("共 23 条 1/5 页", 5, 23), ("共1,234条，共 62 页", 62, 1234), ("Page 1 of 9", 9, 9)],
)
def test_the_totals_of_pages_and_rows_are_told_apart(pager, pages, count):
    found = parse(f"<p>{pager}</p>", pages={"url": "{page}", "total": "p", "total_items": "p"})
    assert (found.total_pages, found.total_rows) == (pages, count)


@pytest.mark.parametrize(
    ("pager", "count"),
    [
        ("共 123 条", 123),
        ('共&nbsp;<b class="n">1,234</b>&nbsp;条记录 1/62 页', 1234),
        ("共 123 条 <p>共 45 条评论</p> <p>留言：共 67 条</p>", 123),
        ("Showing 1 to 2 of <b>123</b> entries", 123),
        ("<b>123</b> results", 123),
        ("<p>The 2024 results are out</p>", None),
        ("Total: <b>17</b>", 17),
        ("<span>17 items</span>", 17),
        ("Showing 1-5 of 17", 17),
        ("总数：17 总计 9 页", 17),
        ("Total: 9 pages", None),
        ("共 9 页", None),
        ("共 1 条", None),
    ],
)
def test_the_count_of_rows_that_a_page_states_is_read(pager, count):
    assert parse(f"<ul>{ITEMS}</ul>{pager}").stated_rows == count


@pytest.mark.parametrize(
    ("members", "headers", "count"),
    [
        ('"total": 12', {}, 12),
        ('"page": {"totalPages": 3, "total_count": "12"}', {}, 12),
        ('"total": true, "note": "共 12 条"', {}, None),
        ('"ok": 1', {"x-wp-total": "12"}, 12),
    ],
)
def test_the_count_of_rows_that_an_api_states_is_read(members, headers, count):
    assert parse(f'{{"r": [{{"url": "1"}}], {members}}}', headers=headers, items="json:r").stated_rows == count


def test_the_count_that_a_config_reads_outranks_the_stated_one():
    assert parse(f"{ITEMS}<p>7</p>共 9 条", pages={"url": "{page}", "total_items": "p"}).stated_rows == 7


def test_fields_that_give_nothing_in_any_row_are_named():
    found = parse(f"{ITEMS}<b>Dean</b>", fields={"published": "time", "by": "em", "link": "a"})
    assert list(found.dead_fields) == ["published", "by"]
    assert list(found.dead_fields.values()) == list(found.notes.values())


@pytest.mark.parametrize(
    ("link", "expected"), [('<?p=1>; rel="prev", <?p=3>; rel="next"', f"{URL}?p=3"), ('<?p=1>; rel="prev"', None)]
)
def test_only_the_next_link_of_a_link_header_is_followed(link, expected):
    assert parse("", headers={"link": link}, pages={"next": "header:Link"}).next == expected


@given(st.text(st.characters(codec="utf-8", exclude_characters="%"), min_size=1))
def test_a_value_in_a_url_template_is_escaped(value):
    url = urlsplit(join_url(URL, fill_url_template("/v?a={x}&b=1", {"x": value}, "utf-8")))
    assert parse_qs(url.query) == {"a": [value], "b": ["1"]}
    path = fill_url_template("/v/x{x}.html", {"x": value.replace("=", "")}, "utf-8")
    assert unquote(urlsplit(path).path) == f"/v/x{value.replace('=', '')}.html"


@pytest.mark.parametrize(
    ("url", "disposition", "name"),
    [
        ("d.jsp?id=1", 'attachment; filename="a b.doc"', "a b.doc"),
        ("d.jsp", "attachment;filename=%E9%80%9A%E7%9F%A5.doc", "通知.doc"),
        ("d.jsp", "attachment; filename=" + "放假通知.doc".encode("gbk").decode("latin-1"), "放假通知.doc"),
        ("d.jsp", 'attachment; filename="' + "通知.doc".encode().decode("latin-1") + '"', "通知.doc"),
        ("d.jsp", "attachment; filename=x.doc; filename*=UTF-8''%E9%80%9A.doc", "通.doc"),
        ("d.jsp", 'attachment; filename="../../x.doc"', "x.doc"),
        ("d.jsp", "attachment; filename=CON.txt", "_CON.txt"),
        ("f/%E9%80%9A.pdf?v=1", "", "通.pdf"),
        ("d.jsp?id=1", "", "附件一.pdf"),
    ],
)
def test_a_file_is_named_by_its_header_or_url_or_label(url, disposition, name):
    headers = {"content-disposition": disposition, "content-type": "application/pdf"}
    assert choose_file_name(PageSource(URL + url, "", headers=headers), "附件一") == name


@given(st.text(max_size=400) | st.text("./\\ -a", max_size=8))
def test_any_name_is_made_safe(name):
    safe = sanitize_file_name(name)
    assert 0 < len(safe.encode()) < 200
    assert safe[0] not in ".-"
    assert not set(safe) & set('/\\:*?"<>|\0\n')
