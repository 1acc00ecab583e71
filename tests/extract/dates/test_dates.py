"""Tests the publication date that is read from a page or a document."""

import subprocess
import sys

import pytest

from sitecrawler.extract.dates.finder import find_document_date
from sitecrawler.extract.page import HtmlSource, parse_page

HEADLINE = "<h1>Dredging starts in May</h1>"
PROSE = "<p>" + "The harbour board met on Tuesday and agreed to dredge the channel before the storms. " * 5 + "</p>"


def read(html, url="http://h.test/"):
    return parse_page(HtmlSource(url, html))


def read_article(byline, *, language="", head="", above="", below=""):
    start = f'<html lang="{language}"><title>Dredging starts in May</title>{head}<body>{above}'
    return read(f"{start}<article>{HEADLINE}<div>{byline}</div>{PROSE * 3}{below}</article>").published


@pytest.mark.parametrize(
    ("html", "published"),
    [
        ('<meta property="article:published_time" content="2026-04-05T08:30:00+08:00">', "2026-04-05T08:30:00+08:00"),
        ('<meta name="PubDate" content="2026-04-05 08:30">', "2026-04-05T08:30:00"),
        ('<meta name="PubDate" content="2026/4/5 8:30">', "2026-04-05"),
        ('<script type="application/ld+json">{"datePublished": "2026-04-05"}</script>', "2026-04-05"),
        ('<meta name="date" content="2026-04-05 08:30:00 +0800">', "2026-04-05T08:30:00+08:00"),
        ('<meta name="date" content="2026-04-05 08:30 PM">', "2026-04-05T20:30:00"),
        ('<meta name="date" content="9999-12-31T23:59:59-12:00">', None),
        ('<time datetime="2026-04-05">Sunday</time>', "2026-04-05"),
        ("<p>来源：办公室 发布时间：2026年4月5日 点击：12</p>", "2026-04-05"),
        ("<p>会议时间：2026年5月1日</p><p>发布日期：2026-04-05</p>", "2026-04-05"),
        ("<table><tr><td>发布日期：</td><td>2026.04.05</td></table>", "2026-04-05"),
        ("<p>Posted on April 5th, 2026 by the editor</p>", "2026-04-05"),
        ("<p>5 Apr 2026</p>", "2026-04-05"),
        ("<p>Closing date: 30 June 2026</p><p>Published: 5 April 2026</p>", "2026-04-05"),
        ("<p>Date: 5 April 2026</p><footer>Updated <time>2026-06-30</time></footer>", "2026-04-05"),
        ("<p>By Ann, April 5, 2026</p><div id=comments><time>2026-06-30</time></div>", "2026-04-05"),
        ("<p>2026年12月25日 星期五</p><p>作者：张三 2026-04-05</p>", "2026-04-05"),
        ("<p>点击数：12 更新时间：2026-4-5</p>", "2026-04-05"),
        ("<p>2026-04-05 10:20</p><p>时间：2026年5月20日上午</p>", "2026-04-05"),
        ("<p>Event date: 30 June 2026</p>", None),
        ("<p>2026年5月20日，县长到我校视察。</p>", None),
        ("<p>甲 发布时间：2026-04-05</p><p>乙 发布时间：2026-04-04</p>", None),
        ("<p>截止时间：2026年5月1日</p>", None),
        ("<p>Date: 04/05/2026</p>", None),
        ('<meta name="date" content="2026-02-30"><meta name="pubdate" content="1970-01-01 00:00">', None),
        ("<p>2026-04-05</p><p>2026-04-04</p>", None),
        ("<p>It was signed on 5 April 2026, long after the talks.</p>", None),
    ],
)
def test_publication_date_is_found_only_when_unambiguous(html, published):
    assert read(html).published == published


@pytest.mark.parametrize(
    ("path", "published"),
    [("2026/04/05/post/", "2026-04-05"), ("202604/t20260405_123.html", "2026-04-05"), ("item/2026040512", None)],
)
def test_publication_date_is_found_in_the_url(path, published):
    assert read("<p>text</p>", f"http://h.test/{path}").published == published


@pytest.mark.parametrize(
    ("byline", "language", "published"),
    [
        ("港务局 2026-05-04 09:15", "", "2026-05-04"),
        ("Monday, May 4, 2026", "", "2026-05-04"),
        ("Ann Lee · May 4, 2026 · 6 min read", "", "2026-05-04"),
        ("Published: 21/07/2026", "", "2026-07-21"),
        ("02.11.2021", "", "2021-11-02"),
        ("31. Oktober 2023", "", "2023-10-31"),
        ("Tue, 04/07/2026 - 16:20", "", "2026-04-07"),
        ("Sat, 04/07/2026 - 16:20", "", "2026-07-04"),
        ("Submitted by ann on Tue, 04/07/2026 - 16:20", "", "2026-04-07"),
        ("04/07/2026", "fr", "2026-07-04"),
        ("04/07/2026", "en-US", None),
        ("02.11.21", "de", "2021-11-02"),
        ("jeudi 13 juin 2019, par Anne", "", "2019-06-13"),
        ("2026년 5월 4일", "", "2026-05-04"),
        ("5 listopada 2021", "pl", "2021-11-05"),
        ("5 мая 2021 г.", "ru", "2021-05-05"),
        ("5 maggio 2021", "en-US", "2021-05-05"),
        ("5 boats 2021", "", None),
        ('By Ann <time datetime="2026-05-04">3 hours ago</time>', "", "2026-05-04"),
        ("Posted May 4, 2026, updated May 9, 2026", "", "2026-05-04"),
        ("Updated May 9, 2026", "", "2026-05-09"),
        ("Karlsruhe, 12.11.2021. " + "Der Hafen wird ausgebaggert. " * 9, "", "2021-11-12"),
        ("<span>东港日报</span><span>2026-05-04</span><span>09:15</span>", "", "2026-05-04"),
        ("<span>2026-05-04</span><span>新华网</span>", "", "2026-05-04"),
        ("作者：张三；来源：本站；时间：2026-05-04", "", "2026-05-04"),
        ("成文日期：2026-05-01 发布日期：2026-05-04", "", "2026-05-04"),
        ("发布时间：26-05-04", "", "2026-05-04"),
        ("发布于 Mon May 04 09:15:00 CST 2026", "", "2026-05-04"),
        ("<p>Share" * 15 + "<p>May 4, 2026", "", "2026-05-04"),
        ("<table><tr><td>开标日期<td>截止日期<tr><td>2026-05-04<td>2026-06-01</table>", "", None),
        ("Deadline: May 4, 2026", "", None),
        ("4-6 May 2026", "", None),
        ("开标时间：2026-05-04 09:15", "", None),
        ("<p>获取招标文件，并于<p>2026年05月04日 09:00<p>前递交", "", None),
        ("The report was published on 4 May 2026 and drew fire.", "", None),
        ("<pre>INSERT INTO t VALUES ('2026-05-04');</pre>", "", None),
    ],
)
def test_a_date_under_the_headline_counts_if_it_is_a_byline(byline, language, published):
    assert read_article(byline, language=language) == published


@pytest.mark.parametrize(
    "markup",
    [
        '<p itemprop="datePublished">4 May 2026</p>',
        '<p itemprop="datePublished" content="2026-05-04">Monday</p>',
        '<time>2026-06-01</time><time>2026-06-02</time><time itemprop="datePublished">2026-05-04</time>',
        '<abbr class="published" title="2026-05-04">Monday</abbr>',
        "<p>Published on 4 May 2026</p>",
        "<p>Stand: 04.05.2026</p>",
        "<p>This entry was posted in Works on May 4, 2026 by ann.</p>",
        "<p>东港市港务局</p><p>2026年5月4日</p>",
        '<script>var page = {"publishedDate": "2026-05-04"}</script>',
    ],
)
def test_a_marked_date_is_found_far_from_the_headline(markup):
    assert read_article("", below=markup) == "2026-05-04"


@pytest.mark.parametrize(
    ("byline", "modified", "published"),
    [
        ("May 5, 2026", "", "2026-05-05T02:00:00+00:00"),
        ("May 4, 2026", "", "2026-05-04"),
        ("By Ann Lee, May 9, 2026", "", "2026-05-09"),
        ("Date: May 20, 2026", "", "2026-05-05T02:00:00+00:00"),
        ("成文日期：2026-04-20", "", "2026-05-05T02:00:00+00:00"),
        ("招标公告发布日期：2026年04月01日", "", "2026-05-05T02:00:00+00:00"),
        ("By Ann Lee, May 9, 2026", "2026-05-09", "2026-05-05T02:00:00+00:00"),
        ("Updated May 9, 2026", "", "2026-05-05T02:00:00+00:00"),
        ("By Ann Lee, December 9, 2026", "", "2026-05-05T02:00:00+00:00"),
    ],
)
def test_a_byline_corrects_the_metadata_unless_it_dates_a_revision(byline, modified, published):
    head = '<meta property="article:published_time" content="2026-05-05T02:00:00Z">'
    head += f'<meta property="article:modified_time" content="{modified}">'
    assert read_article(byline, head=head) == published


@pytest.mark.parametrize(
    ("above", "published"),
    [
        ("<p>Monday, May 4, 2026</p>", "2026-05-04"),
        ("<header>Monday, May 4, 2026</header>", None),
        ("<p>今天是：2026年5月4日</p>", None),
        ("<p>2026年5月4日 星期一</p>", None),
    ],
)
def test_the_clock_in_a_sites_header_is_not_a_byline(above, published):
    assert read_article("", above=above) == published


@pytest.mark.parametrize(
    "markup",
    [
        "<div class=comment>May 4, 2026</div>",
        "<footer>Last updated on May 4, 2026</footer>",
        "<table><tr><td>Oakland<td>2026-05-04</table>",
        "<blockquote>Ann Lee, May 4, 2026</blockquote>",
    ],
)
def test_a_date_in_a_comment_a_footer_or_a_table_under_the_text_does_not_count(markup):
    assert read_article("", below=markup) is None


def read_notice(top="", *, above="", end=""):
    menu = "<ul>" + '<li><a href="/">机构概况</a>' * 6 + "</ul>"
    text = "<p>根据有关规定，现对本单位办公楼维修改造项目进行公开招标，欢迎符合条件的供应商参加。</p>" * 4
    notice = f"<div><h1>关于北堤码头维修工程的通知</h1><div>{top}</div><div>{text}{end}</div></div>"
    return read(f"<title>东港市港务局</title>{menu}{above}{notice}<p>版权所有", "http://h.test/7.html").published


@pytest.mark.parametrize(
    "byline",
    [
        "发布时间：２０２６年５月４日",
        "２０２６－０５－０４",
        "二〇二六年五月四日",
        "2026年5月4日 星期一 09:15",
        "日期：20260504",
        "<p>发布日期<p>： 2026-05-04",
        "<p>发布日期<p>：<p>2026-05-04",
        "<p>04<p>2026-05",
        "<p>2026<p>05/04",
        "<p>05-04<p>2026",
        "<p>04<p>5月<p>2026",
        "<p>May<p>4<p>2026",
        "<b>04</b><i>2026.05</i>",
        "<b>2026</b><i>05/04</i><i>09:15:03</i>",
        "栏目：招标公告发布时间：2026-05-04",
        "<p>2026-05-04<p>主讲人：王教授<p>时间：2026年5月20日 14:00<p>地点：报告厅",
        "<p>时间：2026-05-04<p>主讲人：王教授<p>时间：5月20日<p>地点：报告厅",
        "<p>2026-05-04 09:15<p>招标公告发布日期：2026年04月01日",
        "<p>2026-05-04 09:15<p>公告日期：2026年04月01日",
        "<p>首次公告日期：2026-04-01" + "<p>事项" * 14 + "<p>更正日期：2026-05-04",
        "<p>栏目" * 14 + "<p>【信息时间：2026-05-04】" + "<p>事项" * 14,
    ],
)
def test_the_byline_of_a_chinese_notice_is_read_in_any_form(byline):
    assert read_notice(byline) == "2026-05-04"


@pytest.mark.parametrize(
    "fields",
    [
        "<p>主讲人：王教授<p>时间：2026年5月20日 14:00",
        "时间：2026年5月20日 地点：报告厅",
        "时间：2026年5月20日 星期三",
        "时间：2026年5月20日 14:00-16:00",
        "<p>2026年5月20日 星期三<p>地点：报告厅",
        "<p>Date: May 20, 2026<p>Venue: Pier 4",
        "<table><tr><td>采购公告日期<td>2026-04-01</table>",
        "首次发布日期：2026-04-01",
        "1.公告发布日期：2026-04-01",
        "<table><tr><td>序号<td>年月<tr><td>1<td>2026.05</table>",
    ],
)
def test_an_event_or_an_earlier_notice_does_not_date_a_page_and_its_signature_does(fields):
    attachments = "<p>附件：" + "<p>检查情况统计表.doc" * 5
    assert read_notice(fields) is None
    assert read_notice(fields, end=f"<p>东港市港务局<p>二○二六年五月二十四日{attachments}") == "2026-05-24"


@pytest.mark.parametrize(
    "markup",
    [
        "<div>Closing date</div><div>{}</div>",
        "<div>Start date</div><div>{}</div>",
        "<p>Apply by {}</p>",
        "<p>When: {0} - {0}</p>",
        "<dl><dt>Date<dd>{}<dt>Location<dd>Pier 4</dl>",
        "<p>The lock reopens on {} after the works are done.</p>",
    ],
)
def test_a_time_element_does_not_count_if_its_label_gives_it_another_meaning(markup):
    time = '<time datetime="2027-02-01">1 February 2027</time>'
    assert read_article(markup.format(time)) is None
    assert read_article("", below=markup.format(time)) is None


@pytest.mark.parametrize(
    ("markup", "published"),
    [
        ("<h3>Deadline</h3>\n<p>{}</p>", None),
        ("<dl><dt>Closing date</dt><dd><i class=icon></i> <span>{}</span></dd></dl>", None),
        ("<table><tr><th>投标截止时间<td>：<td>{}</table>", None),
        ("<p>Apply by {}</p>", None),
        ("<p>Event date: {}</p>", None),
        ("<p>Published: {}</p>", "2027-02-01"),
        ("<p>By Ann Lee {}</p>", "2027-02-01"),
        ("{}", "2027-02-01"),
    ],
)
def test_an_empty_time_element_is_judged_by_its_label_too(markup, published):
    assert read_article(markup.format('<time datetime="2027-02-01"></time>')) == published


@pytest.mark.parametrize(
    "clock", ["<table><tr><td>2026年12月31日<td>站内搜索</table>", "<p>2026-12-31<p>当前位置：首页"]
)
def test_a_clock_with_no_telling_markup_is_known_by_its_place(clock):
    assert read_notice(above=clock) is None
    assert read_notice(above=clock, end="<p>东港市港务局<p>2026年5月4日") == "2026-05-04"


@pytest.mark.parametrize("count", [1, 2, 6])
@pytest.mark.parametrize("boxes", ["<p>1{}<p>2026-05", "<p>1{}<p>May<p>2026"])
def test_the_date_boxes_of_a_list_do_not_date_it(boxes, count):
    row = f'<li><div>{boxes}</div><a href="/7">关于北堤码头维修工程的通知</a><p>现对本项目进行公开招标。'
    rows = "".join(map(row.format, range(count)))
    assert read(f"<title>通知公告</title><h2>通知公告</h2><ul>{rows}</ul>").published is None


def test_related_articles_do_not_make_a_byline_a_row_of_a_list():
    entry = '<article><h2><a href="/{0}">Another story</a></h2><div>May {0}, 2026</div></article>'
    article = f'<article>{HEADLINE}<div>May 4, 2026</div><a href="/share">Share</a>{PROSE * 3}</article>'
    related = "".join(map(entry.format, (3, 2, 1)))
    assert read(article + related).published == "2026-05-04"
    assert read(f"<h1>News</h1>{related}").published is None


@pytest.mark.parametrize(
    ("lines", "published"),
    [
        (["Annual report", "4 May 2026", *["Text."] * 20], "2026-05-04"),
        (["招标公告", *["正文。"] * 20, "港务局", "2026年5月4日"], "2026-05-04"),
        (["招标公告", "截止时间：", "2026年5月4日"], None),
        (["通知", *["正文。"] * 20, "港务局", "二〇二六年十月三十日"], "2026-10-30"),
        (["讲座", "时间：2026年5月20日", "地点：报告厅"], None),
        ([], None),
    ],
)
def test_a_document_is_dated_at_its_top_or_under_its_signature(lines, published):
    assert find_document_date(lines, "http://h.test/a.pdf") == published


def test_dateparser_is_not_loaded_for_a_page_that_does_not_need_it():
    program = (
        "import sys; from sitecrawler.extract.page import HtmlSource, parse_page;"
        "parse_page(HtmlSource('http://h.test/', '<h1>Python 3, 2008</h1><p>It came on 3 December 2008 at last.'));"
        "sys.exit('dateparser' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
