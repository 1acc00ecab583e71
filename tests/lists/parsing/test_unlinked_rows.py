"""Tests which matches with no link become rows, with a written config and with an inferred one."""

import json

import pytest

from sitecrawler.config.lists import ListConfig
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.infer.draft import ConfigDraft
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.parsing.list_parser import parse_list_page
from sitecrawler.lists.rows.row_urls import is_unlinked, make_unlinked_url
from tests.support.layouts import each, items, page

URL = "http://example.org/tzgg/"
ROWS = items()
LIST_ROW = "<li>{r.a}<span>{r.d}</span></li>"
TABLE_ROW = "<tr><td>{r.n}</td><td>{r.a}</td><td>{r.d}</td></tr>"


def parse(text, location=None, **keys):
    config = ListConfig(name="n", start=URL, **{"items": "li, tr"} | keys)
    return parse_list_page(config, PageSource(URL, text), location)


def unlinked_titles(found):
    return [row.title for row in found.rows if is_unlinked(row.url)]


@pytest.mark.parametrize("positions", [(2, 5), (0, 7)])
@pytest.mark.parametrize("bare", ["{r.title}", "<span>{r.title}</span>", "<a>{r.title}</a>"])
@pytest.mark.parametrize(
    ("container", "template"),
    [
        ('<ul class="list">{}</ul>', LIST_ROW),
        ("<ul>{}</ul>", "<li>{r.a} [{r.d}]</li>"),
        ("<ul>{}</ul>", "<li><span>{r.d:%Y年%m月%d日}</span>{r.a}</li>"),
        ("<table><tr><td>序号</td><td>标题</td><td>日期</td></tr>{}</table>", TABLE_ROW),
        ("<div>{}</div>", '<div class="item"><h3>{r.a}</h3><time>{r.d:%b %d, %Y}</time></div>'),
    ],
)
def test_dated_rows_with_no_link_are_rows_of_an_inferred_list(container, template, bare, positions):
    rows = (each(template.replace("{r.a}", bare) if n in positions else template, [r]) for n, r in enumerate(ROWS))
    source = PageSource(URL, page(container.format("".join(rows))))
    found = parse_list_page(ConfigDraft(URL, guess_config(source).rows).config, source, None)
    assert [(row.title, row.published) for row in found.rows] == [(r.title, str(r.d)) for r in ROWS]
    assert [found.rows[n].url for n in positions] == [
        make_unlinked_url(URL, ROWS[n].title, str(ROWS[n].d)) for n in positions
    ]
    assert not found.notes


@pytest.mark.parametrize(
    ("template", "other"),
    [
        (TABLE_ROW, "<tr><th>No.</th><th>Title of the notice</th><th>2026-04-05</th></tr>"),
        (TABLE_ROW, "<tr><td>序号</td><td>标题</td><td>发布日期</td></tr>"),
        (TABLE_ROW, '<tr><td colspan="3">Notices of the spring term</td></tr>'),
        (LIST_ROW, "<li><hr></li>"),
        (LIST_ROW, "<li>2026年4月5日 星期日</li>"),
        (LIST_ROW, "<li><span>Sunday, April 5, 2026</span> (3 items)</li>"),
        (LIST_ROW, "<li>没有更多数据了</li>"),
        (LIST_ROW, "<li>Last updated: <span>2026-04-05</span></li>"),
    ],
)
def test_headers_separators_and_remarks_are_no_rows(template, other):
    found = parse(other + each(template) + other)
    assert (len(found.rows), found.notes) == (8, {})


@pytest.mark.parametrize(
    ("row", "fields", "title"),
    [
        ("<li>2026年5月1日停电通知<span>2026-04-05</span>", {}, "2026年5月1日停电通知"),
        ("<li>Closed<span>3 days ago</span><i>17 views</i>", {"published": "span"}, "Closed"),
        ("<li>停电通知<span>2026-04-05 週日</span><i>浏览次数：17</i>", {}, "停电通知"),
        ("<li>停電通知<span>2026-04-05</span><i>點閱率：17</i>", {}, "停電通知"),
        ("<li><b>Closed</b> by the dean <span>2026-04-05</span>", {"title": "b"}, "Closed"),
    ],
)
def test_the_title_is_the_text_without_the_date_unless_a_field_gives_it(row, fields, title):
    assert unlinked_titles(parse(each(LIST_ROW) + row, fields=fields)) == [title]


def test_an_undated_match_is_a_row_if_it_has_the_rows_structure_and_is_otherwise_noted():
    row = '<li>{r.a}<span class="by">Dean</span></li>'
    assert unlinked_titles(parse(each(row) + '<li>The library is closed<span class="by"></span>')) == [
        "The library is closed"
    ]
    found = parse(each("<li>{r.a}</li>") + "<li>The library is closed")
    assert not unlinked_titles(found)
    assert "The library is closed" in found.notes["unlinked"]


def test_the_excerpt_after_each_row_is_no_row():
    found = parse(each("<tr><td>{r.a}</td></tr><tr><td>An excerpt of the notice with number {r.n}</td></tr>"))
    assert (len(found.rows), found.notes) == (8, {})


@pytest.mark.parametrize("count", [1, 8])
def test_the_dated_byline_after_each_row_is_no_row(count):
    text = each("<tr><td>{r.a}</td></tr><tr><td>Posted by the dean on {r.d}</td></tr>", items(count))
    assert len(parse(text, fields={"published": "xpath:following-sibling::tr[1]"}).rows) == count


def test_a_json_record_with_no_link_is_a_row():
    records = [{"url": r.url if r.n % 4 else None, "title": r.title, "day": str(r.d)} for r in ROWS]
    found = parse(json.dumps(records), items="json:@", fields={"published": "json:day"})
    assert (len(found.rows), unlinked_titles(found), found.notes) == (8, [ROWS[0].title, ROWS[4].title], {})


def test_a_json_list_with_some_records_that_have_no_link_is_inferred():
    records = [{"id": r.n, "url": r.url if r.n % 4 else "", "title": r.title, "date": str(r.d)} for r in ROWS]
    text = json.dumps(records)
    found = parse(text, **guess_config(PageSource(URL, text)).rows.to_dict())
    assert (len(found.rows), len(unlinked_titles(found))) == (8, 2)


@pytest.mark.parametrize(
    ("template", "fields"),
    [(LIST_ROW, {"url": "h2 a"}), ('<li><a href="javascript:view({r.n})">{r.title}</a><span>{r.d}</span></li>', {})],
)
def test_links_that_cannot_be_read_do_not_make_a_list_of_rows_with_no_link(template, fields):
    first = parse(each("<li><h2>{r.a}</h2><span>{r.d}</span></li>"), fields=fields)
    for location in (None, first.row_location):
        found = parse(each(template), location, fields=fields)
        assert not found.rows
        assert found.signature.has_unlinked_rows


def test_only_a_later_page_may_hold_nothing_but_rows_with_no_link():
    text = each("<li>{r.title}<span>{r.d}</span></li>", items(2, newest=90))
    assert not parse(text).rows
    assert len(unlinked_titles(parse(text, parse(each(LIST_ROW)).row_location))) == 2
