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


PROSE = f"<p>{SENTENCE} {SENTENCE}</p>" * 3
NOTICE = f"<p>{TENDER_TEXT}</p>" * 2
GRID = "<table {}><tr><th>Input<th>Meaning<tr><td class=date>epoch<td class=comment>1970-01-01</table>"


def read_lines(html, **source):
    """Return the lines of a page's text, after checking that its markup has the same."""
    page = read(html, **source)
    assert read(page.markup, content_selector="body").text == page.text
    return page.text.split("\n")


@pytest.mark.parametrize("name", ["DATATYPE-DATETIME-DATE-TABLE", "comment-syntax", "subscription-plans"])
@pytest.mark.parametrize("table", [GRID.format("id={}"), f"<div class=table id={{}}>{GRID.format('')}</div>"])
def test_a_table_is_kept_whatever_it_is_named(table, name):
    lines = read_lines(f"<ul>{MENU}</ul><div>{PROSE}{table.format(name)}{PROSE}</div>")
    assert lines[3:5] == ["Input\tMeaning", "epoch\t1970-01-01"]


def test_a_notice_keeps_the_table_behind_its_tab():
    rows = "".join(f"<tr><td>第{number}包<td>{number}万元" for number in range(8))
    form = rows.replace("万元", "<input>元")
    tabs = f"<div style='display:none'><table>{rows}</table></div><div hidden><table>{form}</table></div>"
    lines = read_lines(f"<ul>{MENU}</ul><div>{NOTICE}{tabs}</div>")
    assert lines[2:] == [f"第{number}包\t{number}万元" for number in range(8)]


@pytest.mark.parametrize(
    "line",
    [
        "当前位置：<a href=/>首页</a> - 通知公告",
        "<a href=/>Home</a> › <a href=/n>News</a> › Dredging",
        "<a href=/>市政府</a> &gt; <a href=/n>通知</a> &gt; 正文",
        "【<a href=#>打印本页</a>】【<a href=#>关闭窗口</a>】",
        "<a href=#>Print this page</a>",
        "扫一扫在手机打开当前页",
        "来源：办公室 发布时间：2026-04-05 浏览次数：12",
        "2026-04-05 10:20 来源：办公室",
        "（责任编辑：某某）",
        "Source: Harbour Board",
    ],
)
@pytest.mark.parametrize("form", ["<p>{0}</p>{1}<p>{0}</p>", "{0}<br>{1}{0}"])
def test_template_lines_at_the_ends_of_an_article_are_left_out(form, line):
    html = f"<ul>{MENU}</ul><div class=article-content>{form.format(line, NOTICE)}</div>"
    assert read_lines(html) == [TENDER_TEXT] * 2
    assert read(line).text in read(html).other_text


@pytest.mark.parametrize(
    "line",
    [
        "资金来源：财政资金",
        "来源：采购中心 项目编号：ZB-17",
        "Ann (&lt;<a href=mailto:a@h.test>a@h.test</a>&gt;) and Bo (&lt;<a href=mailto:b@h.test>b@h.test</a>&gt;)",
        "<table><tr><td>书名：<td>海港<tr><td>作者：<td>某某</table>",
        "<pre>source: harbour.csv</pre>",
    ],
)
def test_content_that_resembles_a_template_line_is_kept(line):
    assert read(f"<div>{NOTICE}<div>{line}</div></div>").text.endswith(read(line, content_selector="body").text)


def test_a_permalink_sign_is_left_out():
    html = "<h2>Usage<a class=headerlink href=#usage>¶</a></h2><p>See ¶ 4 and <a href=/law>§</a></p>"
    assert read_lines(html) == ["Usage", "See ¶ 4 and §"]


BANNER = "We use cookies to give you the best experience on our website, and to show you relevant advertising. " * 3


@pytest.mark.parametrize("attributes", ["id=cookie-notice", "class=consent role=dialog", "class=bar"])
def test_a_cookie_banner_is_not_the_text_of_a_short_page(attributes):
    banner = f"<div {attributes}><p>{BANNER}</p><button>Accept all</button></div>"
    assert read_lines(f"{banner}<div><h1>Hours</h1><p>Open 9 to 5.</p></div>") == ["Hours", "Open 9 to 5."]


def test_a_cookie_policy_is_the_text_of_its_page():
    html = f"<ul>{MENU}</ul><div class=cookie-policy><h1>Cookies</h1><p>{BANNER}</p></div>"
    assert read_lines(html) == ["Cookies", BANNER.strip()]


def test_comments_are_left_out_even_if_they_are_longer_than_the_article():
    assert len(read_lines(f"<div>{PROSE}</div><div id=comments>{PROSE * 5}</div>")) == 3


def test_an_article_that_react_streams_replaces_its_placeholder():
    html = (
        '<main><!--$?--><template id="B:0"></template><p>Loading...</p><!--/$--></main>'
        '<div hidden id="S:0"><h1>Hours</h1><template id="P:1"></template></div>'
        '<div hidden id="S:1"><p>Open 9 to 5.</p></div><div hidden>Menu</div>'
    )
    assert read_lines(html) == ["Hours", "Open 9 to 5."]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<span class=label>Material</span><span class=value>Steel</span>", "Material Steel"),
        ("<span class=label><b>SKU</b></span><span class=value>42</span>", "SKU 42"),
        ("<span class=gray>Color</span><span class=bold>Red</span>", "Color Red"),
        ("<span class=big>T</span><span class=rest>he</span>", "The"),
        ("<span class=logo-a>Power</span><span class=logo-b>Point</span>", "PowerPoint"),
        ("<span style=color:red>Java</span><span>Script</span>", "JavaScript"),
        ("<span class=label>招</span><span class=value>标</span>", "招标"),
    ],
)
def test_spans_are_separate_words_only_if_they_are_a_label_and_its_value(html, text):
    assert read_lines(html) == [text]


@pytest.mark.parametrize(
    ("html", "lines"),
    [
        ("<h1>关于办公楼维修的招<br>标公告</h1>", ["关于办公楼维修的招标公告"]),
        ("<div class=art_title><b>维修的招 <br></b>\n <b>标公告</b></div>", ["维修的招标公告"]),
        ("<p align=center>维修的招<br>标公告</p>", ["维修的招标公告"]),
        ("<div class=title>招标公告<br>日期：2026年4月5日</div>", ["招标公告", "日期：2026年4月5日"]),
        ("<p>甲公司<br>乙公司</p>", ["甲公司", "乙公司"]),
    ],
)
def test_a_chinese_headline_is_not_broken_by_a_line_break(html, lines):
    assert read_lines(html) == lines


def test_sibling_sections_of_a_manual_are_all_kept():
    section = "<section id={0}><h1>{0}<a class=headerlink href=#{0}>¶</a></h1>{1}</section>"
    contents = "<nav>Contents</nav><div class=deprecated-date>Since 3.4</div>"
    html = f"<div>{section.format('first', PROSE * 9)}{section.format('second', contents)}</div><ul>{MENU}</ul>"
    assert read_lines(html)[-2:] == ["second", "Since 3.4"]


INSERTS = (
    "<p><a href=/harbour-board-rejects-a-new-ferry>Harbour board rejects a new ferry</a></p><p>Advertisement</p>"
    "<p>Related: <a href=/more>Storms</a></p><p>Follow us on Twitter <a href=//t.test>@harbour</a></p>"
)
REFERENCES = (
    "<p><a href=/plan.pdf>The plan for the channel</a></p><p><a href=//law.test>The act on harbour works</a></p>"
)


def test_a_declared_article_loses_its_teasers_but_not_its_references():
    body = f"<div><h1>Dredging</h1><p>By Ann Lee</p>{PROSE}{INSERTS}{PROSE}{REFERENCES}</div>"
    lines = read_lines(f"<meta property=og:type content=article>{body}")
    assert lines == [f"{SENTENCE} {SENTENCE}"] * 6 + ["The plan for the channel", "The act on harbour works"]
    assert "Harbour board rejects a new ferry" in read_lines(body)


def test_the_text_ends_with_the_article_that_has_most_of_it():
    cards = f"<div class=card><p>Next up. {SENTENCE}</p></div>" * 4
    assert len(read_lines(f"<main><article>{PROSE * 2}</article><div>{cards}</div></main>")) == 6


def test_the_markup_has_no_scripts_or_boilerplate_but_keeps_a_captioned_image():
    figure = "<figure><img src=a.jpg><figcaption>Photo by Ann</figcaption></figure>"
    share = "<div class=share><img src=icon.png>Share</div>"
    markup = read(f"<div>{PROSE}<script>run()</script><!-- note -->{figure}{share}{PROSE}</div>").markup
    assert markup == f'<div><div>{PROSE}<figure><img src="a.jpg"></figure>{PROSE}</div></div>'


@pytest.mark.parametrize("name", ["forum-detail", "consent-form-guidance", "course-cookies", "public-comments"])
@pytest.mark.parametrize("wrapper", ["main", "div"])
def test_a_body_is_kept_whatever_it_is_named(wrapper, name):
    body = f"<div class={name}>{PROSE * 2}<p>Bake the cookies.</div>"
    html = f"<div class=banner>{PROSE}</div><{wrapper}><h1>Oats</h1><p>From the canteen.</p>{body}</{wrapper}>"
    assert read_lines(html)[-1] == "Bake the cookies."


@pytest.mark.parametrize(
    "lines",
    [
        ["来源：中央财政专项资金300万元"],
        ["来源：学校自筹"],
        ["目前位置：海滨路东侧三号泊位"],
        ["微信扫码缴费，每人80元，5月10日前完成"],
        ["扫码查看停水范围：一号楼、二号楼"],
        ["分享到各班级群"],
        ["下一条：投标人须自带样品"],
        ["更新时间：5月10日22时至24时"],
        ["发布人：后勤处 维修地点：三号楼"],
        ["一等奖：《我的港口》", "作者：王小明"],
        ["我的港口", "作者：王小明", "潮汐", "作者：李小红"],
        ["Scan the QR code to pay by 10 May"],
        ["Home / away tickets"],
    ],
)
def test_a_line_that_only_opens_like_a_template_line_is_kept(lines):
    assert read_lines(f"<div>{NOTICE}<p>{'<p>'.join(lines)}</div>")[2:] == lines


@pytest.mark.parametrize(
    "line",
    [
        "作者：某某",
        "分享到：微信 新浪微博",
        "下一条：没有了",
        "日期：2026-04-05 16:02:43 发布人：某某 浏览量：423 操作：打印",
    ],
)
def test_a_whole_template_line_is_left_out(line):
    assert read_lines(f"<div>{NOTICE}<p>{line}</div>") == [TENDER_TEXT] * 2


@pytest.mark.parametrize(
    "html",
    [
        "<p><a href=/apply/>The supplier registration form</a>",
        "<p><a href=/2026/form/>Fill in the supplier registration form</a>",
        "<h2>Lots</h2><ul><li><a href=/2026/lot-1/>Lot 1 has two pilot boats</a></ul>",
        "<p>Related: bids close on 20 May, see <a href=/x/>rules</a>.",
        "<p><a href=//forms.test>Click here to get the form</a>",
        "<h2>Loading</h2><p>Berth 4 only.",
        "<figure><table><tr><td>Lot<td>500</table><figcaption>Prices exclude VAT</figcaption></figure>",
    ],
)
def test_a_declared_article_keeps_its_own_links_headings_and_table_captions(html):
    lines = read_lines(f"<meta property=og:type content=article><div>{PROSE * 2}{html}</div>")
    assert lines[6:] == read_lines(html, content_selector="body")


@pytest.mark.parametrize(
    "field",
    [
        "<div class=field--name-closing-date><div class=field__label>Closing date</div><div>10 May 2026</div></div>",
        "<dl><dt>Contact<dd>Ann Lee 555 0100</dl>",
        "<table><tr><td>所属行业：<td><td>所属地区：<td>江苏</table>",
    ],
)
@pytest.mark.parametrize("form", ["{0}<div class=post-body>{1}</div>", "<div class=post-body>{1}</div>{0}"])
def test_a_labelled_field_beside_the_body_is_kept(form, field):
    lines = read_lines(f"<ul>{MENU}</ul><div>{form.format(field, PROSE)}</div><ul>{MENU}</ul>")
    assert [line for line in lines if SENTENCE not in line] == read_lines(field, content_selector="body")


@pytest.mark.parametrize(
    ("html", "is_kept"),
    [
        ("<p class=post-date>10 May 2026</p>", False),
        ("<p class=date>Deadline: 10 May 2026</p>", True),
        ("<p class=closing-date>10 May 2026</p>", True),
    ],
)
def test_only_an_articles_own_date_is_left_out_by_its_class(html, is_kept):
    assert ("10 May" in read(f"<div>{PROSE}{html}{PROSE}</div>").text) == is_kept


@pytest.mark.parametrize(
    "files",
    [
        "<ul><li>附件【<a href=/get?id=2>报名表.doc</a>】已下载次</ul>",
        "<p>附件下载：<p><a href=/get?id=2>报名表</a><p><a href=/get?id=3>岗位表</a></p>",
    ],
)
def test_the_attachments_beside_the_body_are_kept(files):
    html = f"<div><div id=vsb_content>{NOTICE}</div>{files}<p>上一条：<a href=/1>放假通知</a></div><ul>{MENU}</ul>"
    assert read_lines(html)[2:] == read_lines(files, content_selector="body")


@pytest.mark.parametrize(
    "html",
    [
        "<h2 class='anchor anchorWithStickyNavbar_LWe7'>Fees</h2>",
        "<div role=tabpanel hidden><pre>Fees</pre></div>",
        "<div class=faq-answer style='display:none'>Fees</div>",
        "<h2><button>Fees</button></h2>",
        "<section><header><h2>Fees</h2></header></section>",
        "<table><tr><td class=linenos><pre>1</pre><td class=code><pre>Fees</pre></table>",
        "<pre><span class=linenos>1</span>Fees</pre>",
    ],
)
def test_headings_questions_tabs_and_code_are_kept(html):
    assert read_lines(f"<main>{PROSE}{html}<button>Copy</button>{PROSE}</main>")[3:-3] == ["Fees"]


def test_struck_text_does_not_run_into_its_replacement():
    assert read_lines("截止：<strike>5月10日</strike>5月20日，<s>上午</s><!---->。") == [
        "截止：5月10日 5月20日，上午。"
    ]


@pytest.mark.parametrize(
    ("cell", "count"), [("关于航道疏<br>浚工程的通知", 1), ("办公楼维修招<br>标公告", 1), ("甲公司<br>乙公司", 2)]
)
def test_a_centered_cell_is_joined_only_if_it_is_a_headline(cell, count):
    assert len(read_lines(f"<table><tr><td align=center><font size=5><b>{cell}</b></font></table>")) == count


def test_a_text_goes_on_in_a_like_element():
    html = f"<ul>{MENU}</ul><div><div class=part>{PROSE * 9}</div><div class=part><p>Last. {SENTENCE * 2}</div></div>"
    assert read_lines(html)[-1].startswith("Last.")


def test_a_page_with_little_prose_loses_the_unnamed_menu_above_its_headline():
    page = read("<div><a href=a>Home</a> | <a href=b>Awards</a></div><h1>Desks</h1><p>We need ten.</p>")
    assert (page.text, page.other_text) == ("Desks\nWe need ten.", "Home | Awards")
    assert read("<p>Closes on <a href=a>Monday</a></p><h1>Desks</h1>").text == "Closes on Monday\nDesks"
