"""Tests which links, client-side redirects and robots directives are found on a page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.links.finder import find_markdown_links
from sitecrawler.extract.page import HtmlSource, parse_page

TOKEN = "a1" * 16
PROSE = "<p>" + "Enough words that nobody takes this page for a stub. " * 5 + "</p>"


def links(html, **source):
    found = parse_page(HtmlSource("http://h.test/d/", html, **source)).links
    return tuple([url.removeprefix("http://h.test") for url in urls] for urls in (found.hrefs, found.redirects))


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        ("<a href=t>x</a><A HREF='u'>x</A><a\nhref = \"v\">", ["/d/t", "/d/u", "/d/v"]),
        ('<a href="t?a=1&amp;b=2&copy=3">', ["/d/t?a=1&b=2&copy=3"]),
        ('<a href="t#a"><a href="t#b"><a href="#top"><a href=""><a name=x>', ["/d/t"]),
        ('<map><area href="t"></map>', ["/d/t"]),
        (f'<!-- {"x" * 5000} --><base href="/ok/"><base href="/no/"><a href="t">', ["/ok/t"]),
        ('<base target="_blank"><a href="t">', ["/d/t"]),
        ('<frame src="t">', ["/d/t"]),
        ('<FRAMESET><FRAME src="t"><frameset><frame src="u"></frameset></FRAMESET>', ["/d/t", "/d/u"]),
        ('<iframe src="t"></iframe><embed src="film">', ["/d/t"]),
        ('</body></html><a href="t">', ["/d/t"]),
        ('<link rel="Next" href="t"><link rel="stylesheet" href="u">', ["/d/t"]),
        ('<a href="/cdn-cgi/l/email-protection#a1b2">[email protected]</a>', []),
        ('<embed src="t.pdf#page=2"><object data="get/7" type="application/pdf"></object>', ["/d/get/7", "/d/t.pdf"]),
        ('<object classid="clsid:1"><param name="SRC" value="t.pdf"><param name="a" value="u.pdf">', ["/d/t.pdf"]),
        ('<embed src="a.swf"><embed src="download?id=1" type="video/mp4"><embed src="down/a.mp3?x=1">', []),
        ('<embed src="download.jsp?id=1">', ["/d/download.jsp?id=1"]),
        ('<iframe src="/js/web/viewer.html?file=../t.pdf#zoom=1"></iframe>', ["/js/t.pdf"]),
        ('<a href="/viewer.html?a=1&file=%2Fget%3Fid%3D7%26n%3D%25E4">', ["/get?id=7&n=%E4"]),
        ('<embed src="viewer.html?file=/附件 1.pdf">', ["/%E9%99%84%E4%BB%B6%201.pdf"]),
        ('<iframe src="//docs.test/gview?url=http://h.test/t.docx"></iframe>', ["/t.docx"]),
        (
            '<a href="view.php?file=t.pdf"><a href="viewer.html?file=7">',
            ["/d/view.php?file=t.pdf", "/d/viewer.html?file=7"],
        ),
        ('<div pdfsrc="t.pdf"></div><script>PDFObject.embed("u.pdf", "#a")</script>', ["/d/t.pdf", "/d/u.pdf"]),
        ('<script>window.location="t"</script>', ["/d/t"]),
        ("<script>if (a) { top.location.href = 't' } else location.replace('\\/u')</script>", ["/d/t", "/u"]),
        ("<tr><td><b onclick=\"window.open('t')\">x</b><a href=\"javascript:location='u'\">", ["/d/t", "/d/u"]),
        ('<script>location = "t?id=" + id; var location = "u"; shop.location = "v"; location == "w"</script>', []),
        ('<script>\n  // location = "t"\n</script><!-- <a href="u"> -->', []),
        ('<script>x = \'<b data-location="t">\'\n/* old:\nlocation = "u" */</script>', []),
        ("<a href=\" javascript:window.navigate('t')\" onclick=\"parent.main.location='u'\">", ["/d/t", "/d/u"]),
        ('<meta http-equiv="refresh" content="8; url=t">', ["/d/t"]),
        (f'<a href="t?sid={TOKEN}"><a href="u?sid={TOKEN}">', [f"/d/t?sid={TOKEN}", f"/d/u?sid={TOKEN}"]),
        ('<meta http-equiv="refresh" content="60; url=t">', ["/d/t"]),
        ('<noscript><meta http-equiv="refresh" content="0; url=t"></noscript>', ["/d/t"]),
        ('<a rel="external NoFollow" href="t"></a><a rel="next" href="u">', ["/d/u"]),
        ('<meta name="ROBOTS" content="index, NOFOLLOW"><a href="t">', []),
        ('<meta name="otherbot" content="nofollow"><a href="t">', ["/d/t"]),
    ],
)
def test_links_are_found_in_anchors_frames_and_scripts(html, paths):
    clicks, forwards = links(PROSE + html)
    assert (sorted(clicks), forwards) == (paths, [])


@pytest.mark.parametrize(
    "html",
    [
        '<meta http-equiv="refresh" content="0;url=t">',
        "<META HTTP-EQUIV=Refresh CONTENT=\"3 ; URL = 't'\">",
        '<meta http-equiv="refresh" content="0.5,t">',
        '<script>window.location="t"</script>Please wait',
        "<body onload=\"location.href='t'\">",
    ],
)
def test_client_side_redirects_are_found(html):
    assert links(html)[1] == ["/d/t"]


def test_refresh_header_redirects_only_if_it_has_a_url():
    assert links('<meta http-equiv="refresh" content="5">', refresh_header="0; url=/t") == ([], ["/t"])


def test_script_is_not_a_redirect_on_a_page_with_other_links():
    html = '<script>if (partner) location = "http://other.test/"</script><frame src="t">'
    assert links(html) == (["http://other.test/", "/d/t"], [])


def test_script_is_not_a_redirect_inside_a_named_function():
    assert links('<script>function out() { location = "t" }</script>') == (["/d/t"], [])


def test_links_selector_limits_the_links():
    html = '<a href="no">x</a><ul class="news"><li><a href="t">x</a></ul><a class="next" href="u">x</a>'
    assert links(html, links_selector=".news, a.next")[0] == ["/d/t", "/d/u"]


def test_a_self_closed_script_in_xhtml_hides_nothing():
    assert links('<script src="a.js"/><a href="t">x</a>', is_xhtml=True)[0] == ["/d/t"]


@pytest.mark.parametrize(
    ("header", "is_noindex"),
    [
        ("noindex", True),
        ("None", True),
        ("sitecrawler: noarchive, noindex", True),
        ("otherbot: nofollow, noindex", False),
        ("max-image-preview: none", False),
        ("max-snippet:20, noindex", True),
    ],
)
def test_x_robots_tag_sets_noindex_only_for_this_crawler(header, is_noindex):
    assert parse_page(HtmlSource("http://h.test/", "x", robots_headers=(header,))).noindex is is_noindex


SOUP = [
    *"<p> </p> <pre> <table> <td> <svg> <b> </b> <br> <frame <frameset> <select> <a href= <script> </script>".split(),
    *("<meta http-equiv=refresh content=", "<base href=", "location='", "\\u", "d800", "<time>", "2026-13-45", "0;"),
    *"\"'>\x00\x1b\x02洪. \n",
]


@given(st.lists(st.sampled_from(SOUP), max_size=40).map("".join))
def test_any_markup_gives_web_links_and_clean_text(html):
    page = parse_page(HtmlSource("http://h.test/", html))
    assert all(url.startswith("http") for url in page.links.hrefs + page.links.redirects)
    assert (page.title + page.text + page.other_text).replace("\n", "").isprintable()


def test_a_page_that_is_a_viewer_links_to_its_document():
    assert parse_page(HtmlSource("http://h.test/viewer.html?file=t.pdf", PROSE)).links.hrefs == ("http://h.test/t.pdf",)


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ('- [A](t.md): notes\n- [B [1]](/u "Title")\n- [C](<v w>)', ["/d/t.md", "/u", "/d/v%20w"]),
        ("[A](http://h.test/t_(1)#top) and [B][b]\n[b]: /u\n[note]: words", ["/t_(1)", "/u"]),
        ("http://h.test/t\nSee <http://h.test/u>, (http://h.test/v). 见http://h.test/w。", ["/t", "/u", "/v", "/w"]),
        ("[![logo](logo.png)](t) [top](#top) [mail](mailto:a@h.test)\n```\ncall[0](u)\n```", ["/d/t"]),
    ],
)
def test_links_are_found_in_markdown(text, paths):
    assert list(find_markdown_links("http://h.test/d/", text)) == [f"http://h.test{path}" for path in paths]


@given(st.lists(st.sampled_from([*"[]()<>!: \n#", "http://", "a.b", "```", "viewer.html?file=", "%"]), max_size=30))
def test_any_markdown_gives_only_web_urls(pieces):
    assert all(url.startswith("http://") for url in find_markdown_links("http://h.test/", "".join(pieces)))
