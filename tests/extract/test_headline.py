"""Tests which text of a page becomes its title."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sitecrawler.crawl.suspects import FetchedPage, inspect_new_page
from sitecrawler.extract.headlines.finder import MAX_TITLE_LENGTH
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.extract.responses.soft_errors import SoftError

URL = "http://h.test/news/7.html"
MENU = "<ul>" + "".join(f'<li><a href="/{number}">Section {number}</a>' for number in range(8)) + "</ul>"
PROSE = "<p>" + "The harbour board met on Tuesday and agreed to dredge the channel before the storms. " * 5 + "</p>"
NOTICE = "<p>" + "根据有关规定，现对本单位办公楼维修改造项目进行公开招标，欢迎符合条件的供应商参加。" * 4 + "</p>"
ENGLISH = "Dredging of the channel starts in May"
CHINESE = "关于北堤码头维修工程的招标公告"
BYLINE = "<div>发布时间：2026-05-04 来源：办公室</div>"


def read(html, url=URL):
    return parse_page(HtmlSource(url, html))


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title> A &amp;\n B </title><h1>C</h1>", "A & B"),
        ('<title>某市政府</title><meta name="ArticleTitle" content="停水通知">', "停水通知"),
        ("<title></title><h1>Heading</h1>", "Heading"),
        ("<svg><title>icon</title></svg><h1>Heading</h1>", "Heading"),
        ("<p>none</p>", ""),
    ],
)
def test_title_comes_from_the_best_source(html, title):
    assert read(html).title == title


@pytest.mark.parametrize(
    ("title", "body"),
    [
        (f"{ENGLISH} - News - Harbour Authority", f"{MENU}<h1>{ENGLISH}</h1>{PROSE}"),
        (f"{ENGLISH} | Works | Harbour Authority", PROSE),
        (f"Harbour Authority: {ENGLISH}", f"<h1>Harbour Authority</h1>{MENU}<h2>{ENGLISH}</h2>{PROSE}"),
        (f"Harbour Authority » {ENGLISH}", f'<h1><a href="/">Harbour Authority</a></h1><h2>{ENGLISH}</h2>{PROSE}'),
        ("Harbour Authority", f"{MENU}<h1>{ENGLISH}</h1>{PROSE}"),
        ("Harbour Authority", f"<h1>Harbour Authority</h1>{MENU}<h2>{ENGLISH}</h2><p>May 4, 2026</p>{PROSE}"),
        ("Harbour Authority", f'<meta property="og:title" content="{ENGLISH}"><div>{ENGLISH}</div>{PROSE}'),
        ("Harbour Authority", f"<h1>Dredging of the channel<br>starts in May</h1>{PROSE}"),
    ],
)
def test_an_english_headline_is_told_from_the_names_of_its_site_and_section(title, body):
    assert read(f"<title>{title}</title>{body}").title == ENGLISH


@pytest.mark.parametrize(
    "title",
    [
        f"{CHINESE}-通知公告-东港市港务局",
        f"东港港务_{CHINESE}",
        "东港市港务局",
        "东港港务",
        "通知公告-东港港务",
        "信息详情",
        "",
    ],
)
@pytest.mark.parametrize(
    "headline",
    [
        f"<h3>{CHINESE}</h3>{BYLINE}",
        f"<div class=z1>{CHINESE}</div>{BYLINE}",
        f"<div class=art_tit>{CHINESE}</div><div>港务局 2026-05-04 09:15</div>",
        f"<div class=title>{CHINESE}</div>",
        f"<div>关于北堤码头维<br>修工程的招标公告</div>{BYLINE}",
        "<h1>关于北堤码头维<br>修工程的招标公告</h1>",
        f"<table><tr><td align=center><b>{CHINESE}</b><tr><td>作者：张三 发布日期：2026年5月4日</table>",
    ],
)
def test_a_chinese_headline_is_found_whatever_the_title_says(title, headline):
    above = f"<h1 class=logo>东港市港务局</h1>{MENU}<h2>通知公告</h2><p>当前位置：首页 > 通知公告 > 正文</p>"
    assert read(f"<title>{title}</title>{above}{headline}<div>{NOTICE}</div>").title == CHINESE


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("pg_dump", f"<h2>pg_dump</h2>{PROSE}", "pg_dump"),
        ("re — Patterns — Python 3.11.2 documentation", f"<h1>re — Patterns¶</h1>{PROSE}", "re — Patterns"),
        ("Install - Acme Widget Manual", f"<h1>Acme Widget Manual</h1><h2>Install</h2>{PROSE}", "Install"),
        ("Acme Manual - Install", f"<h1>Acme Manual</h1>{MENU}{PROSE}", "Acme Manual - Install"),
        ("Install", f"<h1>The Acme Widget Reference Manual</h1>{MENU}{PROSE}", "Install"),
        ("Notes on the latest release - 1.2", PROSE, "Notes on the latest release - 1.2"),
        ("惠园--一期工程公告-东港中学", f"<h3>惠园--一期工程公告</h3>{NOTICE}", "惠园--一期工程公告"),
        ("News - Page 2 - Harbour", f"<main><h1>News</h1>{PROSE}</main><p>© Harbour", "News - Page 2"),
        (f"Print: {ENGLISH}", f"<h1>{ENGLISH}</h1>{PROSE}", f"Print: {ENGLISH}"),
        ("首页-东港市港务局", MENU, "东港市港务局"),
        ("通知公告-东港市港务局", MENU, "通知公告"),
    ],
)
def test_manuals_lists_and_home_pages_keep_what_tells_them_apart(title, body, expected):
    assert read(f"<title>{title}</title>{body}").title == expected


@pytest.mark.parametrize(
    ("title", "body"),
    [
        (f"东港市港务局 通知公告 {CHINESE}", ""),
        (f"东港港务 部门动态 {CHINESE}", f"<p>{CHINESE}</p>{BYLINE}"),
        (f"{CHINESE} 东港市港务局", f"<p>{CHINESE}</p>"),
        (f"{CHINESE[:10]}...-东港市港务局", f"<p>{CHINESE}</p>"),
        ("东港市人民政府 通知公告", f"<p class=title>{CHINESE}</p>"),
        ("东港大学航运学院欢迎您", f"<p class=title>{CHINESE}</p>"),
        ("东港市港务局", f"<table><tr><td>索引号：<td>001<tr><td>标 题：<td>{CHINESE}</table>"),
    ],
)
def test_a_chinese_headline_is_told_from_names_that_no_separator_sets_off(title, body):
    assert read(f"<title>{title}</title>{MENU}{body}{NOTICE}").title == CHINESE


@pytest.mark.parametrize("markup", ["<h1>{} {}</h1>", "<p align=center>{}<p align=center>{}"])
def test_a_space_within_a_chinese_headline_does_not_split_it(markup):
    parts = ("东港市人民政府办公室", CHINESE)
    assert read(f"<title>{' '.join(parts)}</title>{MENU}{markup.format(*parts)}{NOTICE}").title == " ".join(parts)


@pytest.mark.parametrize("headline", ["王市长赴开发区调研港口物流中心", "东港市建成全省首个智慧航道管理平台"])
@pytest.mark.parametrize("markup", ["<div class=tit>{}</div>" + BYLINE, '<meta name="ArticleTitle" content="{}">'])
def test_a_headline_may_end_like_the_name_of_a_site(markup, headline):
    assert read(f"<title>东港市港务局</title>{MENU}{markup.format(headline)}{NOTICE}").title == headline


def test_a_notice_that_is_headed_only_by_its_kind_does_not_get_the_name_of_its_site():
    assert read(f"<title>东港市港务局</title>{MENU}<div class=tit>招标公告</div>{BYLINE}{NOTICE}").title == "招标公告"


def test_a_list_takes_neither_the_title_nor_the_date_of_its_first_entry():
    entries = (
        f'<div><h2>{ENGLISH} {day}</h2><p>May {day}, 2026</p><a href="/{day}">More</a></div>' for day in (9, 5, 2)
    )
    page = read(f"<title>Harbour</title>{''.join(entries)}")
    assert (page.title, page.published) == ("Harbour", None)


@pytest.mark.parametrize(
    ("title", "kind"), [("Sorry - 404 Not Found", SoftError.NOT_FOUND), ("Sorry | Please log in", SoftError.LOGIN)]
)
def test_an_error_page_that_only_its_title_gives_away_is_still_suspected(title, kind):
    html = f"<title>{title}</title>{MENU}<main><h1>Sorry</h1><p>Try our front page.</p></main>"
    assert inspect_new_page(FetchedPage(URL, read(html), html, is_start=False)).soft_error is kind


@pytest.mark.parametrize("markup", ["<title>{}</title>", "<h1>{}</h1>", '<meta name=ArticleTitle content="{}">'])
def test_a_title_of_a_megabyte_is_cut(markup):
    title = read(markup.format("tide - " * 150_000)).title
    assert title.startswith("tide")
    assert len(title) <= MAX_TITLE_LENGTH


PIECES = ["<title>", "</title>", "<h1>", "</h1>", "<h2>", "<p>", "<br>", "<a href=/>", "<pre>", "<td>", "<article>"]
PIECES += [
    " - ",
    "|",
    "_",
    "：",
    "首页",
    "News",
    CHINESE,
    ENGLISH,
    "2026-05-04",
    "发布时间：",
    "©",
    "。",
    "¶",
    " ",
    PROSE,
]


@seed(1)
@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_markup_gives_a_title_on_one_line_and_no_invented_date(html):
    page = read(html)
    assert page.title == " ".join(page.title.split())
    assert page.published in (None, "2026-05-04")
