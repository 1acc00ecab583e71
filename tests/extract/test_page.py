"""Tests the extraction of a page's visible text and main text."""

import pytest

from sitecrawler.extract.page import HtmlSource, parse_page

SENTENCE = "The harbour board met on Tuesday and agreed to dredge the channel before the winter storms arrive."
MENU = "".join(f'<li><a href="/{number}">Section {number}</a></li>' for number in range(12))


def read(html, url="http://h.test/", **source):
    return parse_page(HtmlSource(url, html, **source))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>un<b>break</b>able</p><p>next</p>", "unbreakable\nnext"),
        ("<b>two</b> <i>words</i><br>below", "two words\nbelow"),
        ("<table><tr><td>a</td><td>b</td></table>", "a\tb"),
        ("<pre>if x:\n    <span>y</span></pre>", "if x:\n    y"),
        ("<p>软件\n   包 and\nmore</p>", "软件包 and more"),
        ("a<script>b</script><style>c</style><template>d</template><!-- e -->f", "af"),
        ("<p>hy&shy;phen \x1b[2J&nbsp;&#x9b;end</p>", "hyphen [2J ›end"),
        ("<a href=a>Pricing</a><a href=b>Careers</a> <a href=c>link</a>s", "Pricing Careers links"),
        ("Einstein<sup>2</sup> 21<sup>st</sup> km<sup>2</sup> left<img>right", "Einstein 2 21st km2 left right"),
        ("<label>Name</label><input value=no><label>Code</label><input type=submit value=Go>", "Name Code Go"),
        ("<ruby>汉<rt>hàn</rt>字<rt>zì</rt></ruby>招标 \n\n <span>公告</span>", "汉字招标公告"),
        ('<object data="a.swf"/><p>after</p>', "after"),
        ("", ""),
    ],
)
def test_text_is_extracted_as_a_browser_displays_it(html, text):
    assert read(html).text == text


def test_article_is_separated_from_boilerplate_and_no_text_is_lost():
    page = read(
        f"<ul>{MENU}</ul><div><p>{SENTENCE}</p><div class='share-bar'>Share this</div><p>{SENTENCE}</p></div>"
        f"<div id='comments'><p>I disagree with all of this, and here is a long reason why I do.</p></div>"
        "<footer>All rights reserved</footer>"
    )
    assert page.text == f"{SENTENCE}\n{SENTENCE}"
    for words in ("Section 11", "Share this", "I disagree", "All rights reserved"):
        assert words in page.other_text


def test_a_notice_in_a_layout_table_keeps_its_table_attachment_and_signature():
    notice = [
        "各单位：",
        "根据学校采购管理办法，现将图书馆空调维修项目的评审结果公示如下，公示期为三个工作日，如有异议请书面提出。",
        "附件：评审表.doc",
        "资产管理处",
    ]
    page = read(
        f"<table><tr><td><ul>{MENU}</ul></td><td><p>{notice[0]}</p><p>{notice[1]}</p>"
        "<table><tr><td>中标单位</td><td>蓝天公司</td></tr></table>"
        f"<p><a href='a.doc'>{notice[2]}</a></p><p>{notice[3]}</p></td></tr></table>"
    )
    assert page.text.splitlines() == [*notice[:2], "中标单位\t蓝天公司", *notice[2:]]


TENDER_TEXT = "根据有关规定，现对本单位办公楼维修改造项目进行公开招标，欢迎符合资格条件的供应商前来参加投标。" * 3
FILES = "".join(f"<p><a href={n}.doc>附件{n}：某某市事业单位公开招聘报名登记表.doc</a>" for n in range(9))


@pytest.mark.parametrize(
    "notice",
    [
        f"<div><div><p>{TENDER_TEXT}<p>{TENDER_TEXT}</div></div>",
        f"<table><tr><td><p>{TENDER_TEXT}<p>{TENDER_TEXT}</table>",
        f"<p>{TENDER_TEXT}{FILES}",
        "<table><tr><td>中标单位<td>蓝天公司</table>",
    ],
)
def test_a_notice_keeps_the_short_lines_around_its_prose(notice):
    small_print = "<p>主办：某某市人民政府办公室 地址：人民路100号<p>建议使用1366×768分辨率 IE9.0以上浏览器访问"
    text = read(f"<ul>{MENU}</ul><div><p>各单位：</p>{notice}<p>资产管理处</div><div>{small_print * 2}</div>").text
    assert {"各单位：", "资产管理处"} <= set(text.splitlines())
    assert TENDER_TEXT not in notice or ("Section" not in text and "主办" not in text)


@pytest.mark.parametrize("section", ["div class=sect1", "div class=section", "section"])
def test_a_manuals_page_keeps_its_short_and_oddly_named_sections(section):
    tag = section.split()[0]
    page = read(
        f"<ul>{MENU}</ul><{section} id=slots><h1>Slots</h1><{section} id=description><p>{SENTENCE * 9}<p>Note.</{tag}>"
        f"<{section} id=subscriptions><h2>Subscriptions</h2><pre>DROP s;</pre></{tag}></{tag}>"
    )
    assert page.text.splitlines() == ["Slots", (SENTENCE * 9).strip(), "Note.", "Subscriptions", "DROP s;"]


def test_a_list_page_keeps_its_list():
    assert read(f"<nav>Home</nav><ul>{MENU}</ul>").text.splitlines() == [f"Section {n}" for n in range(12)]


def test_a_list_of_headlines_beats_an_unmarked_footer():
    rows = "".join(f"<li><a href='{n}'>关于做好第{n}批招生录取工作的通知</a></li>" for n in range(20))
    footer = "<div>地址：某省某市大学南路八十八号行政楼三层招生办公室，邮编二二五零零九</div>"
    assert "第19批" in read(f"<ul>{rows}</ul>{footer}").text


def test_wrapper_with_a_misleading_class_is_not_boilerplate():
    assert read(f"<div class='has-comments'><p>{SENTENCE}</p></div><nav>Home</nav>").text == SENTENCE


def test_a_content_selector_takes_every_match_once():
    page = read(f"<p>{SENTENCE}</p><div class=c>a <b class=c>b</b></div>x<span class=c>c</span>", content_selector=".c")
    assert (page.text.split(), page.content_missed) == (["a", "b", "c"], False)
    assert SENTENCE in page.other_text


def test_a_content_selector_that_misses_is_reported_and_loses_nothing():
    page = read(f"<p>{SENTENCE}</p>", content_selector="#gone")
    assert (page.text, page.content_missed) == (SENTENCE, True)
