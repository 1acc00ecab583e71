"""Tests inferred row selectors, by checking which rows the real list parser reads with them."""

import re
from contextlib import suppress
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecrawler.exceptions import NoListError
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.lists.infer.draft import ConfigDraft
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.parsing.list_parser import parse_list_page
from tests.support.layouts import MENU, PROSE, each, items, page, plain

URL = "http://example.org/tzgg/"
ROWS, OLD = items(), items(20, newest=90)
PAGER = '<div class="pages"><b>1</b><a href="?page=2">2</a><a href="?page=2">下一页</a></div>'
BREADCRUMB = '当前位置：<a href="/">首页</a> &gt; <a href="/info/7.html">政府采购信息公告</a>'


def infer_rows(html, example=None, url=URL, on=None):
    """Infer selectors from `html`, and return the (path, title, day) of each row that they read there or in `on`."""
    rows = guess_config(PageSource(url, html), example).rows
    found = parse_list_page(ConfigDraft(url, rows).config, PageSource(url, on or html), None).rows
    return [
        (row.url.removeprefix("http://example.org"), row.title, row.published and row.published[:10]) for row in found
    ]


def expected(rows=ROWS):
    return [(row.url, row.title, str(row.d)) for row in rows]


def ul(template, rows=None):
    return f"<ul>{each(f'<li>{template}</li>', rows)}</ul>"


def by_year(heading, template):
    years = {row.d.year: [other for other in ROWS if other.d.year == row.d.year] for row in ROWS}
    return "".join(heading.format(year) + template(rows) for year, rows in years.items())


def panel(name, rows):
    return f'<div class="box"><div class="hd"><h3>{name}</h3><a href="/more/">更多</a></div>{plain(rows)}</div>'


LAYOUTS = {
    "plain": plain(),
    "no classes": ul("<span>{r.d}</span>{r.a}"),
    "a label before the title": ul('<a href="/col/1/">[通知]</a>{r.a}<em>[{r.d}]</em>'),
    "a label with no brackets": ul('<a class="c" href="/col/1/">教务处通知公告</a> | {r.a}<i>{r.d:%Y/%m/%d}</i>'),
    "the date as loose text": ul("·{r.a} ({r.d}) 点击：52"),
    "the date in the link": ul('<a href="{r.url}"><span>{r.d}</span>{r.title}</a>'),
    "title and date in elements in the link": ul('<a href="{r.url}"><em>{r.title}</em><span>{r.d}</span></a>'),
    "a date split over elements": ul(
        '<div class="d"><p>{r.d:%d}</p><p>{r.d:%Y-%m}</p></div><div class="t">{r.a}</div>'
    ),
    "the year in an element of its own": ul('<div class="d"><b>{r.d:%m-%d}</b><i>{r.d:%Y}</i></div><h3>{r.a}</h3>'),
    "a date in three elements": ul("<div><span>{r.d:%d}</span><span>{r.d:%b}</span><span>{r.d:%Y}</span></div>{r.a}"),
    "a day beside its month and year": ul("<div><h6>{r.d:%d}</h6><p>{r.d:%b}.{r.d:%Y}</p></div>{r.a}"),
    "a date on both sides of the title": ul('<b>{r.d:%d}</b>{r.a}<span class="ym">{r.d:%Y-%m}</span>'),
    "a date in three bare numbers": ul("<i>{r.d:%d}</i><i>{r.d:%m}</i><i>{r.d:%Y}</i>{r.a}"),
    "a date in parts, in a card": ul('<a href="{r.url}"><b>{r.d:%m-%d}</b><i>{r.d:%Y}</i><p>{r.title}</p></a>'),
    "the day of issue before that of publishing": ul("{r.a}<p>成文日期：2020-01-01</p><span>{r.d}</span>"),
    "the time of an event before that of publishing": ul("{r.a}<p>时间：2025-01-01</p><span>发布于 {r.d}</span>"),
    "the year in a longer heading": by_year("<h2>Posts of {}</h2>", lambda rows: ul("{r.a}<i>{r.d:%B %d}</i>", rows)),
    "the month in a heading": "".join(
        f"<h3>{month}</h3>" + ul("<span>{r.d.day}</span> {r.a}", list(rows))
        for month, rows in groupby(ROWS, lambda row: f"{row.d:%B %Y}")
    ),
    "the day in a heading": each('<h3>{r.d:%A, %B %d, %Y}</h3><hr><div class="post">{r.a}</div>'),
    "day, month and year": ul("{r.a}<span>{r.d:%d/%m/%Y}</span>"),
    "a year of two digits, first": ul("{r.a}<span>{r.d:%y/%m/%d}</span>"),
    "a year of two digits, last": ul("{r.a}<span>{r.d:%d.%m.%y}</span>"),
    "a year of two digits, after dashes": ul("{r.a}<span>{r.d:%m-%d-%y}</span>"),
    "a year after an apostrophe": ul("{r.a}<span>{r.d:%b %d '%y}</span>"),
    "a day above its month and year": ul("<div><b>{r.d:%d}</b><i>{r.d:%m/%Y}</i></div>{r.a}"),
    "a month in Chinese": ul("<div><b>{r.d:%d}</b><i>{r.d:%b}</i><i>{r.d:%Y}</i></div>{r.a}")
    .replace("Jan", "一月")
    .replace("Dec", "十二月"),
    "a month in Spanish": ul("{r.a}<i>{r.d:%d de %b de %Y}</i>").replace("Jan", "enero").replace("Dec", "diciembre"),
    "the date in the next item": f"<ul>{each('<li>{r.a}</li><li>{r.d}</li>')}</ul>",
    "the date in the next line of a table": "<table>"
    + each("<tr><td>{r.a}</td></tr><tr><td>发布时间：{r.d} 浏览：7</td></tr>")
    + "</table>",
    "a commentary beside some titles": "<ul>"
    + "".join(
        f"<li>{row.a}"
        + (f'<a href="/jd?id={row.n}">图解：{row.title}</a>' if row.n % 2 else "")
        + f"<i>{row.d}</i></li>"
        for row in ROWS
    )
    + "</ul>",
    "a category in a heading above the title": ul('<a href="{r.url}"><h5>通知</h5><h3>{r.title}</h3></a><i>{r.d}</i>'),
    "a code before the title": each(
        '<div data-href="{r.url}"><p>ZFCG-2024-{r.n}-GK-01</p><p>{r.title}</p><p>{r.d}</p></div>'
    ),
    "a buyer before the title": "<table>"
    + each('<tr><td>第{r.n}人民医院</td><td>{r.title}</td><td>{r.d}</td><td><a href="{r.url}">查看</a></td></tr>')
    + "</table>",
    "a date in words": ul('<h2>{r.a}</h2><p>Posted by <a href="/author/li/">Li</a> on {r.d:%B %d, %Y}</p>'),
    "a date in an attribute": ul('{r.a}<time datetime="{r.d}T08:00:00">3 years ago</time>'),
    "the year in a heading": by_year("<h2>{}</h2>", lambda rows: ul("<span>{r.d:%m-%d}</span>{r.a}", rows)),
    "the year in a heading, in English": by_year(
        '<div class="year"><span>{}</span></div>',
        lambda rows: each("<article>{r.a}<time>{r.d:%d %b}</time></article>", rows),
    ),
    "a truncated title, whole in its link": ul('<a href="{r.url}" title="{r.title}">{r.cut}</a><span>{r.d}</span>'),
    "a truncated title after a label": ul('<a href="{r.url}" title="{r.title}">[通知]{r.cut}</a><span>{r.d}</span>'),
    "a truncated title before a badge": ul(
        '<a href="{r.url}" title="{r.title}">[市]{r.cut}<b>[报名中]</b></a><i>{r.d}</i>'
    ),
    "a truncated title, whole in its row": "<ul>"
    + each('<li title="{r.title}"><a href="{r.url}">{r.cut}</a>{r.d}</li>')
    + "</ul>",
    "a padded title attribute": ul('<a href="{r.url}" title="{r.title}&#10;点击数：7">{r.title}</a><span>{r.d}</span>'),
    "a card as one link": each(
        '<a class="card" href="{r.url}"><img src="/{r.n}.jpg"><div class="x"><span>新闻</span><div>{r.title}</div>'
        f"<p>{{r.n}}{PROSE}</p><span>{{r.d}}</span></div></a>"
    ),
    "a card with a split date": ul(
        '<a href="{r.url}" title="{r.title}"><div class="date"><b>{r.d:%d}</b><i>{r.d:%Y.%m}</i></div>'
        f'<div class="txt"><h4>{{r.cut}}</h4><p>2020年3月5日，{PROSE}</p></div></a>'
    ),
    "an image, a title and a link to more": ul(
        '<a href="{r.url}"><img src="/{r.n}.jpg"></a><p>{r.a}</p><span>{r.d}</span><a href="{r.url}">[详细]</a>'
    ),
    "a title that is no link": each(
        f'<div class="post"><h3>{{r.title}}</h3><time>{{r.d}}</time><p>{PROSE}</p>'
        '<a href="{r.url}">Read more</a></div>'
    ),
    "excerpts full of links": each(
        '<div class="post"><small>{r.d}</small><h2>{r.a}</h2><ul>'
        + "".join(f'<li><a href="/ref/{{r.n}}-{n}.html">{PROSE[n:]}</a> 2019-01-0{n + 1}</li>' for n in range(4))
        + "</ul></div>"
    ),
    "a table with a heading and a pager": '<table class="t"><tr><td>序号</td>'
    + '<td><a href="?sort=t">标题</a></td><td>截止日期</td>'
    + "<td>发布日期</td></tr>"
    + each("<tr><td>{r.n}</td><td>{r.a}</td><td>2025-01-31</td><td>{r.d}</td></tr>")
    + f'<tr><td colspan="4">{PAGER}</td></tr></table>',
    "a table with two links in a row": "<table>"
    + each('<tr><td><a href="/org?id={r.n}">第{r.n}采购中心</a></td><td>{r.a}</td><td>{r.d}</td></tr>')
    + "</table>",
    "a table whose link says only details": "<table>"
    + each('<tr><td>ZB-{r.n}</td><td>{r.title}</td><td>{r.d}</td><td><a href="{r.url}">查看</a></td></tr>')
    + "</table>",
    "a table for each row": each(
        '<table width="98%"><tr><td><img src="/dot.gif"></td><td>{r.a}</td><td>{r.d}</td></tr></table>'
    ),
    "tables in tables": '<table><tr><td><table><tr><td><a href="/a/">学院简介</a></td></tr>'
    + '<tr><td><a href="/b/">师资队伍</a>'
    + "</td></tr></table></td><td><table>"
    + each('<tr><td>{r.a}</td><td>{r.d}</td></tr><tr><td colspan="2"><hr></td></tr>')
    + "</table></td></tr></table>",
    "rows in several lists": plain(ROWS[:3]) + "<hr>" + plain(ROWS[3:7]) + "<hr>" + plain(ROWS[7:]),
    "rows in a grid": "".join(
        '<div class="row">' + each('<div class="col-4"><h5>{r.a}</h5>{r.d}</div>', ROWS[at : at + 3]) + "</div>"
        for at in (0, 3, 6)
    ),
    "terms and definitions": f"<dl>{each('<dt>{r.a}</dt><dd>{r.d}</dd>')}</dl>",
    "definitions and terms": f"<dl>{each('<dt>{r.d}</dt><dd>{r.a}</dd>')}</dl>",
    "terms with excerpts": f"<dl>{each(f'<dt>{{r.a}}</dt><dd>{{r.d}}</dd><dd>{PROSE * 2}</dd>')}</dl>",
    "terms with weekdays": f"<dl>{each('<dt>{r.d:%a %d %B %Y}</dt><dd>{r.a}</dd>')}</dl>",
    "headings, bylines and excerpts with no wrapper": each(
        f'<h2>{{r.a}}</h2><p>On {{r.d:%B %d, %Y}} by <a href="/li/">Li</a></p><p>{PROSE * 2}</p>'
    ),
    "paragraphs with an excerpt on their second line": each(f"<p><b>{{r.d}}</b> {{r.a}}<br>{PROSE}</p>"),
    "rows that slide in": each('<div class="post slide-up">{r.a}<i>{r.d}</i></div>'),
    "links between line breaks": each("{r.a} [{r.d}]<br>"),
    "rows in a script's CDATA": '<script type="text/xml"><datastore><recordset>'
    + each("<record><![CDATA[<li>{r.a}<b>{r.d}</b></li>]]></record>")
    + "</recordset></datastore></script>",
    "a table's rows in CDATA": '<script type="text/xml"><datastore>'
    + '<nextgroup><![CDATA[<a href="/p.jsp"></a>]]></nextgroup>'
    + each("<record><![CDATA[<tr><td>{r.a}</td><td>{r.d}</td></tr>]]></record>")
    + "</datastore></script>",
    "rows that open on a click": "<table>"
    + each("""<tr onclick="window.open('{r.url}')"><td>{r.n}</td><td>{r.title}</td><td>{r.d}</td></tr>""")
    + "</table>",
    "rows that call the page's function": ul(
        """<a href="javascript:view('7', '{r.n}')">{r.title}</a><span>{r.d}</span>"""
    )
    + "<script>function view(col, id) { window.open('/info/' + id + '.html'); }</script>",
    "rows that pass their URL to a function": ul("""<a onclick="show(this, '{r.url}')">{r.title}</a><i>{r.d}</i>"""),
    "rows with their URL in a data attribute": each(
        '<div class="news" data-href="{r.url}"><p>{r.title}</p><p>{r.d}</p></div>'
    ),
    "a featured row above the rest": each(
        f'<div class="headline"><h2>{{r.a}}</h2><p>{PROSE}</p><div class="day">{{r.d}}</div></div>', ROWS[:1]
    )
    + plain(ROWS[1:]),
    "a featured row in an aside": each("<aside><h2>{r.a}</h2><i>{r.d}</i></aside>", ROWS[:1]) + plain(ROWS[1:]),
    "featured cards side by side": '<div class="pics">'
    + each('<div class="pic"><h3>{r.a}</h3><time>{r.d}</time></div>', ROWS[:3])
    + f"</div>{plain(ROWS[3:])}",
    "a featured row among the rest": "<ul>"
    + each(f'<li class="top"><div><h2>{{r.a}}</h2><p>{PROSE}</p><i>{{r.d}}</i></div></li>', ROWS[:1])
    + each("<li>{r.a}<span>{r.d}</span></li>", ROWS[1:])
    + "</ul>",
    "a link to more among the rows": plain().replace("</ul>", '<li><a href="/more/">更多&gt;&gt;</a></li></ul>'),
    "a breadcrumb in a box above": f'<div class="dq">{BREADCRUMB}</div>{plain()}',
    "a breadcrumb in the rows' table": f"<table><tr><td>{BREADCRUMB}</td></tr>"
    + each("<tr><td>{r.a}</td><td>{r.d}</td></tr>")
    + "</table>",
    "a breadcrumb with icons among the rows": ul("{r.a}<span>{r.d}</span>").replace(
        "<ul>", '<ul><li><a href="/">市财政局</a><i></i><a href="/info/7.html">政府采购信息公告</a></li>'
    ),
    "a breadcrumb that is a list": '<ul><li>首页<i></i></li><li><a href="/info/7.html">政府采购信息公告</a></li></ul>'
    + ul("{r.a}<span>{r.d}</span>"),
    "summaries as bare text": each(f"<span>{{r.d}}</span><h3>{{r.a}}</h3>{PROSE}"),
    "dates, titles and summaries with no wrapper": each(f"<p>{{r.d}}</p><p>{{r.a}}</p><p>{PROSE}</p>"),
    "dates before headings whose summaries name a day": each(
        f"<b>{{r.d}}</b><br><h2>{{r.a}}</h2><p>2020年3月5日，{PROSE}</p>"
    ),
    "dates after the summaries": each(f"<h2>{{r.a}}</h2><p>{PROSE}</p><p>{PROSE}</p><small>{{r.d}}</small>"),
    "pinned rows with one more link": "<ul>"
    + each('<li><span><a href="/top/">置顶</a></span>{r.a}<span>{r.d}</span></li>', ROWS[:2])
    + each("<li>{r.a}<span>{r.d}</span></li>", ROWS[2:])
    + "</ul>",
    "pinned rows with one more cell": "<table>"
    + each('<tr><td><a href="/info/9.html">专题</a></td><td>{r.a}</td><td>{r.d}</td></tr>', ROWS[:2])
    + each("<tr><td>{r.a}</td><td>{r.d}</td></tr>", ROWS[2:])
    + "</table>",
    "hashed classes and ids": '<div id="list-83712" class="css-1x9f3k2">'
    + each('<div class="Card_root__x7KpQ post-{r.n}"><h3 class="sc-bdVaJa">{r.a}</h3><span>{r.d}</span></div>')
    + "</div>",
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("beside", ["", ul("{r.a}", OLD)], ids=["alone", "beside more links"])
def test_the_rows_of_each_layout_are_read(name, beside):
    assert infer_rows(page(LAYOUTS[name], beside)) == expected()


@pytest.mark.parametrize("count", [2, 3])
def test_a_short_list_wins_over_a_menu(count):
    assert infer_rows(page(plain(ROWS[:count]), f"<ul>{MENU}</ul>")) == expected(ROWS[:count])


@pytest.mark.parametrize("sidebar", [f"<aside>{plain(OLD)}</aside>", plain(OLD)], ids=["named", "unnamed"])
def test_a_paged_list_wins_over_a_longer_dated_sidebar(sidebar):
    assert infer_rows(page(plain(ROWS[:5]) + PAGER, sidebar)) == expected(ROWS[:5])


def test_a_list_with_no_dates_is_read():
    assert infer_rows(page(ul("{r.a}"))) == [(row.url, row.title, None) for row in ROWS]


@pytest.mark.parametrize(
    "text", ["1 - 3 Tage", "Lieferzeit: 2-4 Werktage", "10-14 days", "3-5个工作日", "1-2 semaines"]
)
def test_a_range_of_numbers_is_no_date(text):
    assert {day for *_, day in infer_rows(page(ul(f"{{r.a}}<span>{text}</span>")))} == {None}


@pytest.mark.parametrize("text", ["1-3", "01 - 03", "1-3 天津", "1-3 Wed", "[1/3]"])
def test_a_month_and_day_is_not_taken_for_a_range(text):
    assert {day[5:] for *_, day in infer_rows(page(ul(f"{{r.a}}<span>{text}</span>")))} == {"01-03"}


HEADINGS = ("序号", "项目编号", "项目名称", "采 购 人", "预算（万元）", "截止日期", "点击数", "操作")
CELLS = ("{r.n}", "ZB-{r.n}", "{r.a}", "第{r.n}医院", "{r.n}.5", "2025-01-31", "7", '<a href="{r.url}">查看</a>')


def line(row, cell, texts):
    return f"<{row}>{''.join(f'<{cell}>{text}</{cell}>' for text in texts)}</{row}>"


TABLES = {
    "a head": f"<table><thead>{line('tr', 'th', HEADINGS)}</thead>{each(line('tr', 'td', CELLS))}</table>",
    "a caption row": f"<table><tr><td>表</td></tr>{line('tr', 'td', HEADINGS)}{each(line('tr', 'td', CELLS))}</table>",
    "two tables": f"<table>{line('tr', 'td', HEADINGS)}</table><table>{each(line('tr', 'td', CELLS))}</table>",
    "no table": f"{line('div', 'b', HEADINGS)}<ul>{each(line('li', 'span', CELLS))}</ul>",
}


@pytest.mark.parametrize("name", TABLES)
def test_each_column_is_a_field_and_a_deadline_is_not_the_date(name):
    source = PageSource(URL, page(TABLES[name]))
    row = parse_list_page(ConfigDraft(URL, guess_config(source).rows).config, source, None).rows[0]
    assert (row.title, row.published) == (ROWS[0].title, None)
    assert row.fields == {
        "项目编号": "ZB-124",
        "采购人": "第124医院",
        "预算（万元）": "124.5",
        "截止日期": "2025-01-31",
    }


NAMES = ["通知公告", "学院新闻", "学术讲座", "招标采购", "人才招聘"]
PANELS = [(name, f'<a href="/c/{n}/">更多&gt;</a>', plain(items(5, 90 - 5 * n))) for n, name in enumerate(NAMES)]
HOME_PAGES = {
    "panels": "".join(f"<div><div><span>{name}</span>{more}</div>{rows}</div>" for name, more, rows in PANELS),
    "no wrappers": "".join(f"<h2>{name}</h2>{more}{rows}" for name, more, rows in PANELS),
    "tabs": "".join(f"<h3>{name}{more}</h3>" for name, more, _ in PANELS) + "".join(rows for *_, rows in PANELS),
    "linked headings": "".join(
        f"<div><h3>{more.replace('更多&gt;', name)}</h3>{rows}</div>" for name, more, rows in PANELS
    ),
    "images": "".join(
        f"<div><h3>{name}</h3>{rows}{more.replace('更多&gt;', '<img src=more.gif>')}</div>"
        for name, more, rows in PANELS
    ),
}


@pytest.mark.parametrize("name", HOME_PAGES)
def test_each_list_of_a_home_page_is_offered_with_its_more_page(name):
    html = page(HOME_PAGES[name])
    guess = guess_config(PageSource(URL, html))
    offered = {section.heading: section.more_url for section in guess.sections}
    assert offered == {name: f"http://example.org/c/{n}/" for n, name in enumerate(NAMES)}
    assert all(url in "".join(each.text for each in guess.warnings) for url in offered.values())
    for section in guess.sections:
        assert infer_rows(html, section.example) == expected(items(5, 90 - 5 * NAMES.index(section.heading)))


def test_rows_may_link_to_files_and_other_hosts():
    other = {ROWS[1].url: "/upload/2024/a.pdf", ROWS[4].url: "https://mp.example.com/s?x=1"}
    html = plain().replace(ROWS[1].url, other[ROWS[1].url]).replace(ROWS[4].url, other[ROWS[4].url])
    assert infer_rows(page(html)) == [(other.get(url, url), *rest) for url, *rest in expected()]


def test_the_year_is_taken_from_the_url_if_the_row_shows_none():
    html = ul('<a href="./{r.d:%Y%m}/t{r.n}.html">{r.title}</a><span>({r.d:%m-%d})</span>')
    assert [day for *_, day in infer_rows(page(html))] == [str(row.d) for row in ROWS]


def test_a_row_whose_url_has_no_year_gets_no_date():
    html = ul('<a href="/{r.d:%Y/%m%d}/{r.n}.htm">{r.title}</a><span>{r.d:%m-%d}</span>')
    html = html.replace(f"/{ROWS[0].d:%Y/%m%d}/", "https://mp.example.com/s/")
    assert [day for *_, day in infer_rows(page(html))] == [None, *(str(row.d) for row in ROWS[1:])]


def test_a_short_list_in_the_column_before_is_not_featured():
    assert infer_rows(page(plain(), plain(OLD[:3]).replace("list", "news"))) == expected()


def test_a_menu_of_years_is_no_heading():
    years = '<ul><li><a href="/2024/">2024</a></li><li><a href="/2022/">2022</a></li></ul>'
    html = years + ul('<a href="/{r.d:%Y/%m}/{r.n}.html">{r.title}</a><span>{r.d:%m-%d}</span>')
    assert [day for *_, day in infer_rows(page(html))] == [str(row.d) for row in ROWS]


def test_a_serial_number_is_not_taken_for_a_day():
    rows = "".join(f"<li><b>{at}</b>{row.a}<i>2024-01</i></li>" for at, row in enumerate(ROWS, 1))
    assert {day for *_, day in infer_rows(page(f"<ul>{rows}</ul>"))} == {None}


def test_a_row_under_an_empty_link_is_dated():
    html = each('<div class="entry"><h3>{r.title}</h3><p>{r.d}</p><a href="{r.url}"></a></div>')
    assert (
        infer_rows(page(html + f"<p>{PROSE}</p>" * 3, head='<meta property="og:type" content="article">')) == expected()
    )


def test_short_titles_win_over_recommendations():
    html = ul('<a href="{r.url}">周报{r.n}</a><span>{r.d}</span>', ROWS[:4]) + f"<p>{PROSE}</p>" * 3
    found = infer_rows(page(html, f"<div><h3>推荐阅读</h3>{ul('{r.a}', OLD[:8])}</div>"))
    assert [url for url, *_ in found] == [row.url for row in ROWS[:4]]


def test_selectors_use_no_name_that_another_page_or_build_would_change():
    html = page(LAYOUTS["hashed classes and ids"])
    rebuilt = html.replace("83712", "9").replace("1x9f3k2", "z").replace("x7KpQ", "b").replace("bdVaJa", "c")
    assert infer_rows(html, on=rebuilt) == expected()


@pytest.mark.parametrize(("example", "rows"), [(ROWS[2].title, ROWS), (OLD[1].title[:8], OLD[:6])])
def test_an_example_picks_among_lists_that_differ_only_in_their_headings(example, rows):
    assert infer_rows(page(panel("通知公告", ROWS) + panel("学院新闻", OLD[:6])), example) == expected(rows)


def test_a_second_list_gives_a_warning():
    html = page(panel("通知公告", ROWS) + panel("学院新闻", OLD[:6]))
    assert infer_rows(html) == expected()
    assert f'--example "{OLD[0].title}"' in guess_config(PageSource(URL, html)).warnings[0].text


def test_another_list_is_named_by_a_title_that_only_it_has():
    html = page(panel("通知公告", ROWS) + panel("学院新闻", [ROWS[0], *OLD[:5]]))
    assert guess_config(PageSource(URL, html)).other_list_titles == [OLD[0].title]


def test_the_panels_of_a_front_page_are_not_rows():
    panels = (
        f'<div class="box"><h3><a href="/c/{n}/">栏目{chr(65 + n)}</a></h3>{plain(items(5, 90 - 5 * n))}</div>'
        for n in range(9)
    )
    assert len(infer_rows(page("".join(panels)))) == 5


def test_a_full_example_title_matches_a_truncated_one():
    html = page(plain(OLD), ul('<a href="{r.url}">{r.cut}</a>'))
    assert [url for url, *_ in infer_rows(html, ROWS[1].title)] == [row.url for row in ROWS]


BYLINE = "<h1>关于放假的通知</h1><div>发布时间：2024-01-05 来源：办公室 点击数：12</div>"
LOGIN = '<form><input name="user"><input type="password" name="pw"><a href="/forgot">忘记密码</a></form>'
NO_LISTS = {
    "a long article beside the latest news": (page(BYLINE + f"<p>{PROSE}</p>" * 9, plain()), "an article"),
    "a short article beside the latest news": (page(f"{BYLINE}<p>{PROSE}</p>", plain()), "an article"),
    "an article in several pages": (page(BYLINE + f"<p>{PROSE}</p>" * 9 + PAGER, plain()), "an article"),
    "an article with attachments": (
        page(f"{BYLINE}<p>{PROSE}</p>" + ul('<a href="/f/{r.n}.doc">附件{r.n}：申报书模板及填写说明.doc</a>')),
        "an article",
    ),
    "an article and its comments": (
        page(
            each(f'<div class="part"><h2>{{r.a}}</h2><i>{{r.d}}</i><p>{PROSE * 5}</p></div>', ROWS[:1])
            + each(
                '<div class="part"><h2><a href="{r.url}#respond">取消对本文的回复</a></h2><i>{r.d}</i></div>', ROWS[:1]
            ),
            head=f"<title>{ROWS[0].title}</title>",
        ),
        "an article",
    ),
    "an article that cites": (page(each(f"<p>{PROSE}{{r.a}}{PROSE}</p>")), "an article"),
    "an article with links to the next": (
        page(
            f"<p>{PROSE * 5}{ROWS[0].a} {ROWS[1].a}</p>"
            '<ul class="pager"><li><a href="/p7/">Previous post</a></li>'
            '<li class="next"><a href="/p9/">Next post</a></li></ul>'
        ),
        "an article",
    ),
    "a scripted page with a large menu": (
        page(
            '<script src="/list.js"></script>',
            '<div class="nav">' + ul('<a href="{r.url}">第{r.n}教研室</a>', OLD) + "</div>",
        ),
        "--render",
    ),
    "a scripted page with its rows in a template": (
        page(f"<template>{PROSE * 9}</template><script></script>"),
        "--render",
    ),
    "a table of contents": (f'<dl class="toc">{each(f"<dt>{{r.a}} {PROSE[:12]}</dt>")}</dl>', "no group"),
    "a login page": (page(LOGIN), "a login page"),
    "a login page with notices": (page(LOGIN, plain(ROWS[:4]), "<title>用户登录</title>"), "a login page"),
    "a scripted page": ('<div id="app"></div><script src="/app.js"></script>', "--render"),
    "a scripted page with a menu": (page('<ul id="list"></ul><script src="/list.js"></script>'), "--render"),
    "a scripted page with a sidebar": (
        page('<ul id="list"></ul><script src="/l.js"></script>', f"<aside>{plain()}</aside>"),
        "--render",
    ),
    "a frame": (page('<iframe src="inner.jsp?col=5"></iframe>'), "Try: http://example.org/tzgg/inner.jsp?col=5"),
    "a notice of maintenance": ("<p>系统维护中</p>", "系统维护中"),
    "nothing": ("", "no group"),
    "JSON that is no list": ('{"code": 401, "errors": [{"field": "token"}]}', "JSON"),
}


@pytest.mark.parametrize("name", NO_LISTS)
def test_a_page_with_no_list_is_rejected_with_a_reason(name):
    html, reason = NO_LISTS[name]
    with pytest.raises(NoListError) as raised:
        guess_config(PageSource(URL, html))
    assert reason in str(raised.value)


def test_an_example_that_is_not_on_the_page_is_an_error():
    with pytest.raises(NoListError, match='No link on it is called "无此标题"'):
        guess_config(PageSource(URL, page(plain())), "无此标题")


def test_an_example_works_on_a_page_whose_links_all_have_different_markup():
    html = page(LAYOUTS["a featured row above the rest"] + PAGER, ul("{r.a}", OLD))
    assert [url for url, *_ in infer_rows(html, OLD[0].title)] == [row.url for row in OLD]


def test_a_list_may_have_a_login_box_and_an_introduction():
    assert infer_rows(page(f"<p>{PROSE}</p>{plain()}", LOGIN)) == expected()


PIECES = re.findall(r"<[^<>]*>|[^<>]+", "".join([*LAYOUTS.values(), PAGER, LOGIN]))


@settings(max_examples=50)
@given(st.sampled_from(list(LAYOUTS.values())), st.lists(st.tuples(st.integers(0, 999), st.sampled_from(PIECES))))
def test_broken_markup_gives_a_valid_config_or_none(layout, damage):
    pieces = re.findall(r"<[^<>]*>|[^<>]+", layout + PAGER)
    for at, piece in damage:
        pieces[at % len(pieces)] = piece
    with suppress(NoListError):
        found = guess_config(PageSource(URL, "".join(pieces)))
        assert all(ConfigDraft(URL, found.rows, strategy).config for strategy in (None, *found.strategies))


RESPONSES = {
    "RSS": '<?xml version="1.0"?><rss xmlns:atom="http://www.w3.org/2005/Atom"><channel><link>/</link>'
    + each(
        "<item><title>{r.title}</title><link>{r.url}</link><pubDate>{r.d:%a, %d %b %Y} 12:00:00 +0000</pubDate></item>"
    )
    + "</channel></rss>",
    "Atom": '<feed xmlns="http://www.w3.org/2005/Atom">'
    + each(
        '<entry><link rel="replies" href="/c/{r.n}"/><link href="{r.url}"/><title>{r.title}</title>'
        "<updated>2025-01-01T00:00:00Z</updated><published>{r.d}T12:00:00Z</published></entry>"
    )
    + "</feed>",
    "JSON": '{"tags": [{"name": "a", "url": "/t/a"}], "data": {"文章": ['
    + each(
        '{{"pic": "/{r.n}.jpg", "docUrl": "{r.url}", "bt": "{r.title}", "endTime": "2025-01-01", "fbrq": "{r.d}"}},'
    )[:-1]
    + "]}}",
    "JSONP": "cb(["
    + each('{{"link": "{r.url}", "title": {{"rendered": "{r.title}"}}, "date": "{r.d}"}},')[:-1]
    + "]);",
}


@pytest.mark.parametrize("name", RESPONSES)
def test_the_rows_of_feeds_and_json_are_read(name):
    assert infer_rows(RESPONSES[name]) == expected()
