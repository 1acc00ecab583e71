"""Tests that sanitized markup runs nothing and loads nothing from elsewhere, and keeps its anchors."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.markup.sanitizer import sanitize_markup
from sitecrawler.extract.page import HtmlSource, parse_page

URL = "http://h.test/a/b.html"


@pytest.mark.parametrize(
    "markup",
    [
        "<script>run()</script><style>@import 'http://x.test'</style><link rel=stylesheet href=//x.test>",
        "<p onclick=run() style='background:url(//x.test)' class=notice>",
        "<a href=' jAva\tscript:run()'>a</a><a href='data:text/html,run()'>b</a>",
        "<iframe src=//x.test></iframe><object data=//x.test></object><video poster=//x.test src=//x.test></video>",
        "<svg><image href=//x.test src=//x.test /><a xlink:href='javascript:run()'>a</a></svg>",
        "<form action=//x.test><input type=image src=//x.test><button formaction=//x.test>a</button></form>",
        "<meta http-equiv=refresh content='0;url=//x.test'><base href=//x.test><table background=//x.test><td>a",
        "<noscript><p title='</noscript><img src=data:x onerror=run()>'></noscript>",
    ],
)
def test_nothing_active_is_left(markup):
    tree = LexborHTMLParser(sanitize_markup(markup, URL, lambda urls: {}))
    assert {node.tag for node in tree.css("body *")} <= {"a", "div", "p", "table", "tbody", "tr", "td"}
    assert [value for node in tree.css("body *") for value in node.attributes.values() if value] == []


def test_an_image_is_shown_from_the_store_or_else_is_a_link():
    markup = "<img src=a.jpg srcset='//x.test/a.jpg 2x'><img src=b.jpg alt=Map><img src=icon.gif>"
    stored = {"http://x.test/a.jpg": "images/a.jpg", "http://h.test/a/icon.gif": ""}
    html = sanitize_markup(markup, URL, lambda urls: stored)
    assert html == '<img src="images/a.jpg"><a href="http://h.test/a/b.jpg">[Map]</a>'


def test_the_anchors_of_sections_are_kept():
    html = (
        "<nav>Home</nav><div id=wrapper><section id=section><span id=label></span><h1 id=heading>A</h1>"
        "<a name=named></a><h2>B</h2><dl><dt id=term>C<dd><a href=#term>D</a><a href=#top>E</a></dl></section></div>"
    )
    tree = LexborHTMLParser(sanitize_markup(parse_page(HtmlSource(URL, html)).markup, URL))
    assert [node.id for node in tree.css("[id]")] == ["wrapper", "section", "label", "heading", "named", "term"]
    assert [link.attrs["href"] for link in tree.css("a[href]")] == ["#term", f"{URL}#top"]
