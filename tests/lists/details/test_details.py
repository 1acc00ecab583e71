"""Tests how a row becomes a page: its detail page, further parts, attachments and retries."""

from datetime import timedelta

import pytest

from tests.support.board import Board, article, framed, task, title
from tests.support.notices import NoticeList
from tests.support.site import Reply, redirect

PDF = Reply(b"%PDF-1.4 one", content_type="application/pdf")


@pytest.fixture
def board(site):
    return Board(site, rows=1)


def get_only_page(collector):
    (page,) = collector.pages().values()
    return page


def test_a_page_has_its_title_text_date_and_fields(board, collector):
    board.before_detail = lambda _: "<h2>Full</h2><i>2026年4月5日</i><div id=t><p>a &lt;b</p><p>c</div><b>By Li</b>"
    collector.collect(board, "detail: {title: h2, content: '#t', published: i, fields: {by: 're:By (\\w+)'}}")
    page = get_only_page(collector)
    assert (page.title, page.text, page.published) == ("Full", "a <b\nc", "2026-04-05")
    assert (page.fields, page.list, page.other_text) == ({"by": "Li"}, "linked", "Full\n2026年4月5日\nBy Li")


@pytest.mark.parametrize(
    ("listed", "detail", "expected"),
    [
        ("关于放假的通知", "<title>某某大学</title><h1>某某大学</h1><p>正文", "关于放假的通知"),
        ("关于放假...", "<title>某某大学</title><div>关于放假安排的通知</div><p>正文", "关于放假安排的通知"),
        ("详情", "<title>招标公告 - 某某大学</title><h1>招标公告</h1><p>正文", "招标公告"),
    ],
)
def test_the_rows_title_is_used_unless_it_is_truncated_or_generic(board, collector, listed, detail, expected):
    board.before_list = lambda _: framed(f'<li><a href="item/1.html">{listed}</a>')
    board.before_detail = lambda _: detail
    collector.collect(board)
    assert get_only_page(collector).title == expected


def test_a_row_date_without_a_year_is_completed_from_the_detail_page(board, collector):
    board.before_list = lambda _: framed('<li><a href="item/1.html">One</a><span class="date">(04-15)</span>')
    board.before_detail = lambda _: '<meta name="PubDate" content="2019-04-15 10:30"><p>text'
    collector.collect(board, "timezone: Asia/Shanghai")
    assert get_only_page(collector).published == "2019-04-15T10:30:00+08:00"


def test_a_detail_may_be_json(board, collector):
    board.before_detail = lambda _: Reply('{"d": {"html": "<p>a</p><p>b</p>"}}', content_type="application/json")
    collector.collect(board, "detail: {content: 'json:d.html'}")
    assert get_only_page(collector).text == "a\nb"


def test_without_details_a_row_is_a_page_with_no_text(board, collector):
    collector.collect(board, "detail: false")
    assert (get_only_page(collector).title, get_only_page(collector).text, board.detail_requests) == (title(1), "", [])


def article_part(text, next_href):
    return f'<div class="article">{text}</div><a class="n" href="{next_href}">下一页</a>'


@pytest.mark.parametrize("last_leads_to", ["#", "/3", "/2", "/linked/item/1.html", "/4"])
def test_an_article_is_joined_from_its_parts(site, collector, last_leads_to):
    board = Board(site, rows=2)
    board.before_detail = lambda number: article_part("one", "/2") if number == 2 else None
    site.pages |= {"/2": article_part("two", "/3"), "/3": article_part("three", last_leads_to)}
    site.pages |= {f"/{n}": article_part("three", f"/{n + 1}") for n in range(4, 50)}
    result = collector.collect(board, "detail: {content: .article, next: a.n}")
    assert (collector.pages()[board.path(2)].text, result.failed) == ("one\ntwo\nthree", 0)
    assert site.hits.total() < 12


@pytest.mark.parametrize("label", ["下一页", "下一篇：另一篇"])
def test_the_next_article_is_not_taken_for_a_part(site, collector, label):
    board = Board(site)
    board.before_detail = lambda n: f'{article(n)}<a class="n" href="{n - 1}.html">{label}</a>'
    collector.collect(board, "detail: {content: .article, next: a.n}\nmax_items: 5")
    assert {page.text.count("word") for page in collector.pages().values()} == {1}


def test_parts_may_have_headings_of_their_own(site, board, collector):
    board.before_list = lambda _: framed('<li><a href="/a/7?p=1">One</a>')
    site.pages |= {
        f"/a/7?p={n}": f"<h1>Section {n}</h1>" + article_part(f"text {n}", f"?p={min(n + 1, 3)}") for n in (1, 2, 3)
    }
    collector.collect(board, "detail: {content: .article, next: a.n}")
    assert get_only_page(collector).text == "text 1\ntext 2\ntext 3"


@pytest.mark.parametrize(
    "text", ["本项目因投标人不足，异常终止。", "投标人请登录平台下载招标文件。", "An error was fixed."]
)
def test_a_short_notice_is_not_taken_for_an_error(board, collector, text):
    board.before_detail = lambda _: f"<p>{text}"
    collector.collect(board)
    assert get_only_page(collector).text == text


def test_stored_rows_are_fetched_when_details_are_turned_on(board, collector):
    collector.collect(board, "detail: false")
    collector.collect(board)
    assert "word1x" in get_only_page(collector).text


def test_an_article_with_a_failing_part_is_retried_by_the_next_run(site, board, collector):
    board.before_detail = lambda _: article_part("one", "/2")
    site.pages["/2"] = Reply("oops", 500)
    collector.collect(board, "detail: {content: .article, next: a.n}")
    assert collector.pages() == {}
    site.pages["/2"] = article_part("two", "#")
    collector.collect(board, "detail: {content: .article, next: a.n}")
    assert get_only_page(collector).text == "one\ntwo"


def test_attachments_are_saved_and_only_a_failed_one_is_fetched_again(site, board, collector):
    links = '<a href="/a.pdf">a</a><a href="/download.jsp?id=2">b</a><a href="/download/index.html">下载中心</a>'
    page = f'<p>text</p>{links}<footer><a href="/terms.pdf">terms</a></footer>'
    board.before_detail = lambda _: Reply(page, headers={"Set-Cookie": "seen=1"})
    site.pages |= {"/a.pdf": PDF, "/download.jsp?id=2": "<p>请输入验证码</p>"}
    result = collector.collect(board, "detail: {files: true}")
    assert (result.new, result.failed, collector.links()[0].state) == (1, 1, "incomplete")
    assert "captcha" in result.first_failures[0].reason

    def download(seen):
        is_allowed = seen.headers["Cookie"] == "seen=1" and seen.headers["Referer"] == site.url(board.path(1))
        return Reply(b"two", headers={"Content-Disposition": "attachment; filename=../a.pdf"}) if is_allowed else ""

    site.pages["/download.jsp?id=2"] = download
    result = collector.collect(board, "detail: {files: true}")
    assert (result.new, result.failing_rows, collector.links()[0].state) == (0, 0, "stored")
    paths = [collector.folder.path / file["path"] for file in get_only_page(collector).files]
    assert [(path.name, path.read_bytes()) for path in paths] == [("a.pdf", PDF.body), ("a.pdf", b"two")]
    assert (site.hits["/a.pdf"], site.hits["/terms.pdf"], site.hits["/download/index.html"]) == (1, 0, 0)


def test_the_file_that_a_row_links_to_is_saved(board, collector):
    board.before_detail = lambda _: PDF
    assert collector.collect(board, "detail: {content: .article}").problems == []
    page = get_only_page(collector)
    assert (page.title, page.content_type) == (title(1), "application/pdf")
    assert (collector.folder.path / page.files[0]["path"]).read_bytes() == PDF.body


@pytest.mark.parametrize(
    "stub", ['<meta http-equiv="refresh" content="0;url=/real">', "<script>location.href='/real'</script>"]
)
def test_a_meta_refresh_or_script_redirect_is_followed(site, board, collector, stub):
    board.before_detail, site.pages["/real"] = lambda _: stub, "<p>the real text"
    collector.collect(board)
    assert get_only_page(collector).text == "the real text"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (redirect("/"), "not to an article"),
        (redirect("/sign-in"), "a login page"),
        ("<p>访问过于频繁，请输入验证码", "验证码"),
        ("<h1>系统维护中</h1>", "维护"),
        ("<p>Microsoft OLE DB Provider 错误 80004005", "OLE DB"),
        (redirect("/linked/"), "not to an article"),
        (Reply(""), "empty"),
    ],
)
def test_a_soft_error_in_place_of_an_article_is_not_stored(site, board, collector, reply, reason):
    site.pages |= {"/": "<p>Welcome", "/sign-in": "<form><input type=password></form>" + "<p>Our terms." * 50}
    board.before_detail = lambda _: reply
    assert reason in collector.collect(board).first_failures[0].reason
    assert collector.pages() == {}


def test_a_content_selector_that_stops_matching_fails_the_list_and_loses_no_row(site, collector):
    board = Board(site, rows=60)
    (problem, _) = collector.collect(board, "detail: {content: .gone}").problems
    assert 'linked.yaml:6: "detail.content: .gone" matches nothing on' in problem
    assert (collector.pages(), len(board.detail_requests) < 30) == ({}, True)
    assert collector.collect(board, "detail: {content: .article}").new == 60


def test_a_row_on_another_site_is_read_without_the_selector(site, web, collector):
    board, web.pages["/x"] = Board(site, rows=2), "<p>elsewhere"
    board.before_list = lambda _: framed(board.items([1, 2]) + f'<li><a href="{web.url("/x")}">Three</a>')
    assert collector.collect(board, "detail: {content: .article}").problems == []
    assert collector.pages()["/x"].text == "elsewhere"


def test_a_failing_row_is_retried_with_backoff_and_then_given_up(site, collector):
    board = Board(site, rows=2)
    board.before_detail = lambda number: Reply("oops", 500) if number == 1 else None
    results = [collector.collect(board) for _ in range(8)]
    assert (board.detail_requests.count(1), results[-1].failed, results[-1].failing_rows) == (5, 0, 1)

    for _ in range(12):
        collector.let_time_pass(timedelta(days=3))
        collector.collect(board)
    link = collector.links()[1]
    assert (board.detail_requests.count(1), link.state, link.due_at, link.reason) == (12, "failed", None, "HTTP 500")

    board.before_detail = lambda _: None
    assert collector.collect(board, full=True).new == 1


def test_a_list_fails_if_all_its_new_rows_fail(site, collector):
    board = Board(site)
    board.before_detail = lambda _: Reply("no", 404)
    assert collector.collect(board).problems == ["Every one of the 23 new rows failed."]


def test_a_list_fails_if_three_new_rows_fail_in_successive_runs(board, collector):
    def publish_and_collect():
        board.publish(1)
        return collector.collect(board).problems

    collector.collect(board)
    board.before_detail = lambda _: Reply("no", 404)
    assert [publish_and_collect() for _ in range(4)] == [[], []] + [["The last 3 new rows have all failed."]] * 2
    assert collector.collect(board).problems == []  # Old dead links do not fail every run.
    board.before_detail = lambda number: number != 6 and Reply("no", 404)
    assert [publish_and_collect() for _ in range(2)] == [[], []]


def xml_board(site, detail):
    board = Board(site, "xml_by_page", rows=3)
    board.config = task("PAGE", "", f"<Location>{board.base}index.html</Location>", detail=detail).replace("SIZE", "5")
    return board


def test_an_xml_task_extracts_title_text_and_fields_with_its_regexes(site, collector):
    board = xml_board(
        site,
        "<PageTitleRegex><![CDATA[<H1>(?<all>关于(.*?)的)]]></PageTitleRegex><CollectCountMax>1</CollectCountMax>"
        "<PageContentRegex><![CDATA[<p>.*?</p>]]></PageContentRegex>"
        r"<PageInfoRegex><![CDATA[<title>(?<school>.*?)<|word(?<number>\d)]]></PageInfoRegex>",
    )
    collector.collect(board)
    page = get_only_page(collector)
    assert (page.title, page.fields) == ("第3号事项", {"school": "某某大学", "number": "3"})
    assert page.text == "各单位：现将有关事项通知如下，请遵照执行。word3x"


def test_an_info_regex_with_no_names_gives_the_field_info(site, collector):
    collector.collect(xml_board(site, r"<PageInfoRegex>word\d</PageInfoRegex><CollectCountMax>1</CollectCountMax>"))
    assert get_only_page(collector).fields == {"info": "word3"}


def test_an_xml_task_can_save_raw_pages_without_their_text(site, collector):
    board = xml_board(site, "<IsSaveAsFile>True</IsSaveAsFile><IsSaveDataBase>FALSE</IsSaveDataBase>")
    assert (collector.collect(board).new, collector.collect(board).new, collector.pages()) == (3, 0, {})
    path = collector.folder.path / collector.links()[0].path
    assert (path.name, "word3x" in path.read_text("utf-8")) == (f"{title(3)}.html", True)


def test_a_regex_that_misses_because_of_a_literal_space_gets_a_hint(site, collector):
    board = Board(site, "xml_form")
    board.config = board.config.replace(r"\s(?<totalRecord>\d+)\s", r" (?<totalRecord>\d+) ")
    result = collector.collect(board)
    assert (result.new, "a space in it matches nothing" in "".join(result.notes.values())) == (23, True)
    board.config = board.config.replace(r"<UL\s+class", "<ul class")
    assert "a space in it matches nothing" in collector.collect(board).problems[0]


def test_a_full_run_fetches_again_what_a_corrected_selector_reads(site, collector):
    notices = NoticeList(site, 3)
    collector.collect_by("a.yaml", notices.config(extra="detail: {content: .by}"))
    corrected = notices.config(extra="detail: {content: .article}")
    assert [collector.collect_by("a.yaml", corrected, full=full).new for full in (False, True, True)] == [0, 3, 0]
    assert ("word2x" in collector.pages()[notices.link(2)].text, collector.events()) == (True, [])


def test_a_second_list_fetches_a_stored_page_again_for_its_own_fields(site, collector):
    notices = NoticeList(site, 3)
    collector.collect_by("a.yaml", notices.config("a"))
    collector.collect_by("b.yaml", notices.config("b", "detail: {fields: {author: .by}}"))
    assert [page.fields for page in collector.pages().values()] == [{"author": "办公室"}] * 3


def test_a_new_notice_gets_the_replaced_form_that_an_incomplete_one_also_links(site, collector):
    notices = NoticeList(site, 1)
    config = notices.config(extra="detail: {files: true}")
    notices.layout = '<div class="article">{}<a href="/form.zip">表格.zip</a> <a href="/dead.zip">附件.zip</a></div>'
    for body in (b"PK old", b"PK new"):
        site.pages["/form.zip"] = Reply(body, content_type="application/zip")
        collector.collect_by("a.yaml", config)
        notices.publish()
    saved = [collector.pages()[notices.link(number)].files[0]["path"] for number in (1, 2)]
    assert [(collector.folder.path / path).read_bytes() for path in saved] == [b"PK old", b"PK new"]
