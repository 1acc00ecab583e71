"""Tests how the titles and dates of a list's rows are cleaned, completed and settled by their column."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sitecrawler.config.lists import ListConfig
from sitecrawler.extract.dates.list_columns import parse_date_column
from sitecrawler.extract.headlines.finder import MAX_TITLE_LENGTH
from sitecrawler.extract.responses.page_source import PageSource
from sitecrawler.items import Row
from sitecrawler.lists.infer.guess import guess_config
from sitecrawler.lists.parsing.article_parser import parse_article
from sitecrawler.lists.parsing.list_parser import parse_list_page

URL = "http://h.test/news/"
NOW = datetime(2026, 5, 10, tzinfo=UTC)


def parse_rows(text, **keys):
    return parse_list_page(ListConfig(name="n", start=URL, **keys), PageSource(URL, text), None).rows


def parse_feed_item(item):
    feed = f'<rss version="2.0"><channel><item><link>{URL}1</link>{item}</item></channel></rss>'
    return parse_rows(feed, items="item")[0]


@pytest.mark.parametrize(("zone", "offset"), [("CET", "+01:00"), ("JST", "+09:00"), ("AEST", "+10:00"), ("IST", "")])
def test_a_feeds_zone_abbreviation_is_kept_unless_it_is_ambiguous(zone, offset):
    row = parse_feed_item(f"<title>Tides</title><pubDate>Mon, 04 May 2026 09:15:00 {zone}</pubDate>")
    assert row.published == f"2026-05-04T09:15:00{offset}"


@pytest.mark.parametrize("title", ["Ann&#8217;s boat", "Ann&amp;#8217;s boat", "<![CDATA[Ann&#8217;s boat]]>"])
def test_an_rss_title_is_text(title):
    assert parse_feed_item(f"<title>{title}</title>").title == "Ann’s boat"


def test_an_atom_title_of_type_html_is_text():
    entry = '<entry><link href="/1"/><title type="html">Ann&amp;#8217;s &lt;em&gt;boat&lt;/em&gt;</title></entry>'
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'
    assert parse_rows(feed, items="entry", fields={"title": "title"})[0].title == "Ann’s boat"


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Ann&#8217;s boat &amp; crew", "Ann’s boat & crew"),
        ("<font color='red'>招标</font>公<br/>告", "招标公告"),
        ("Vec<T> and <b> in R&D", "Vec<T> and <b> in R&D"),
        ("x" * 1_000_000, "x" * (MAX_TITLE_LENGTH - 1) + "…"),
    ],
    ids=["entities", "tags", "no markup", "a megabyte"],
)
def test_a_json_title_is_text_within_the_limit(title, expected):
    text = json.dumps([{"title": title, "url": "/1"}])
    assert parse_rows(text, items="json:@", fields={"title": "json:title", "url": "json:url"})[0].title == expected


@pytest.mark.parametrize("headline", ["<div class=title>{}</div>", "<div>{}</div>", "<h3>{}</h3>"])
def test_a_cut_title_is_completed_by_the_headline_and_not_by_a_paragraph(headline):
    title = "东港市北堤码头维修工程招标公告"
    text = (
        "<p>东港市北堤码头维修工程已由市发改委批准建设，现进行公开招标。</p>" + "<p>欢迎符合条件的供应商参加投标。" * 9
    )
    html = f"<title>东港市港务局</title>{headline.format(title)}<p>发布时间：2026-05-04</p><div id=zoom>{text}</div>"
    row = Row(url=f"{URL}1", title="东港市北堤码头维修...", published=None, fields={})
    assert parse_article(ListConfig(name="n", start=URL, items="li"), PageSource(row.url, html), row).title == title


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("28-11-25 15-11-25 03-11-25", "2025-11-28 2025-11-15 2025-11-03"),
        ("25-11-20 25-11-15 25-11-03", "2025-11-20 2025-11-15 2025-11-03"),
        ("11/28/25 11/15/25 11/03/25", "2025-11-28 2025-11-15 2025-11-03"),
        ("15-11-20 15-11-20", "None None"),
        ("04-20 01-15 10-02 06-30 03-01 09-12", "2026-04-20 2026-01-15 2025-10-02 2025-06-30 2025-03-01 2024-09-12"),
        ("09-12 03-01 06-30 10-02 01-15 04-20", "2024-09-12 2025-03-01 2025-06-30 2025-10-02 2026-01-15 2026-04-20"),
        # The first rows are pinned, or out of order.
        ("09-01 05-08 05-06 05-03 05-01", "2025-09-01 2026-05-08 2026-05-06 2026-05-03 2026-05-01"),
        ("05-08 04-20 05-01 04-10", "2026-05-08 2026-04-20 2026-05-01 2026-04-10"),
        # The first row may be pinned, or the others may be a year older.
        ("06-20 04-01 01-15 11-01", "2025-06-20 None None None"),
    ],
)
def test_a_column_settles_the_order_of_numbers_and_the_missing_years(texts, expected):
    assert " ".join(map(str, parse_date_column(texts.split(), NOW, None, is_chinese=False))) == expected


@seed(1)
@settings(max_examples=100, deadline=None)
@given(st.lists(st.integers(20, 70), min_size=3, max_size=25))
def test_a_steady_column_with_no_years_gets_the_right_ones(gaps):
    days = [date(2026, 5, 10) - timedelta(sum(gaps[: index + 1])) for index in range(len(gaps))]
    days = [day for day in days if (day.month, day.day) != (2, 29)]
    assert parse_date_column([f"{day:%m-%d}" for day in days], NOW, None, is_chinese=False) == list(map(str, days))


def test_rows_take_the_dates_that_their_column_settles():
    html = "".join(f'<li><a href="{day}">Row {day}</a><i>{day}-11-25</i>' for day in ("28", "15", "03"))
    rows = parse_rows(html, items="li", fields={"published": "i"})
    assert [row.published for row in rows] == ["2025-11-28", "2025-11-15", "2025-11-03"]


@pytest.mark.parametrize(
    ("start", "row", "items", "published"),
    [
        ("<ul>", "<li>{link}<span>截止日期：2026-06-0{n}</span>", "li", None),
        ("<ul>", "<li>{link}<b>Closing date:</b> <span>{n} June 2026</span>", "li", None),
        ("<table><tr><th>名称<th>截止日期", "<tr><td>{link}<td>2026-06-0{n}", "tr", None),
        (
            "<table><tr><th>名称<th>截止日期<th>日期",
            "<tr><td>{link}<td>2026-06-0{n}<td>2026-05-0{n}",
            "tr",
            "2026-05-08",
        ),
        ("<ul>", "<li>{link}<span>2026-05-0{n}</span>", "li", "2026-05-08"),
    ],
)
def test_a_deadline_is_not_a_rows_date(start, row, items, published):
    link = '<a href="/news/{0}.html">北堤码头第{0}期维修工程招标报名即将截止</a>'
    html = start + "".join(row.format(link=link.format(n), n=n) for n in range(8, 0, -1))
    assert parse_rows(html, items=items)[0].published == published
    inferred = parse_rows(html, **guess_config(PageSource(URL, html)).rows.to_dict())
    assert inferred[0].published == published
