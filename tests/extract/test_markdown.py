"""Tests a page's Markdown, mostly by what markdown-it renders from it."""

import random
from html import escape

import pytest

from sitecrawler.extract.markdown import page_to_markdown
from sitecrawler.items import Page
from tests.support.manuals import CONTENT_SELECTORS, URL, find_losses, render, to_markdown
from tests.support.user import CHECKOUT, require


def convert(html, **source):
    return to_markdown(html, title="", content_selector="body", **source)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<h2>A <code>b_c</code></h2><p>pg_dump\n runs</p>", "## A `b_c`\n\npg_dump runs"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<pre class=language-sql>a\n  ```<br>b</pre>", "````sql\na\n  ```\nb\n````"),
        ("<dl><dt>term<dd><p>a<pre>b</pre></dl>", "term\n\na\n\n```\nb\n```"),
        ("<center>a</center><address>b</address><article>c</article>", "a\n\nb\n\nc"),
        ("<a href='../a (1).html#b'>a</a>", "[a](http://h.test/a%20%281%29.html#b)"),
        ("<a href=#b>a</a> <a href='javascript:x()'>c</a>", f"[a]({URL}#b) c"),
        ("<base href=/x/><a href=a>a</a>", "[a](http://h.test/x/a)"),
        ("a <img src=blank.gif data-src=b.jpg alt='[b]'>", "a ![\\[b\\]](http://h.test/docs/b.jpg)"),
        ("<b>采购</b><b>文件</b>，<b>注：</b>软件\n包", "**采购文件**，注：软件包"),
        ("2<sup>31</sup>", "2<sup>31</sup>"),
        ("<table><tr><td>menu<td><h2>a</h2><p>b<p>c<p>d</table>", "menu\n\n## a\n\nb\n\nc\n\nd"),
        (
            "<table><caption>T</caption><tr><th colspan=999999>a<th>b<tr><td rowspan=2>c|d<td><p>e<pre>f|\ng</pre>"
            "<tr><td>h</table>",
            "T\n\n| a |  | b |\n| --- | --- | --- |\n| c\\|d | e<br>`f\\|`<br>`g` |\n|  | h |",
        ),
    ],
)
def test_markup_becomes_markdown(html, markdown):
    assert convert(html) == markdown


def test_a_link_is_escaped_in_the_encoding_of_its_page():
    assert convert("<a href='?q=招'>a</a>", encoding="gbk") == f"[a]({URL}?q=%D5%D0)"


def test_crawled_text_stays_text():
    generator = random.Random(1)
    pieces = [*"*_`[]()<>#-+=|~\\!&. a1中", "<script>", "&amp;", "1. ", "---", "```", "![a](b)", "<a@b.c>", "\n"]
    for _ in range(300):
        lines = [" ".join("".join(generator.choices(pieces, k=6)).split()) or "a" for _ in range(3)]
        for form in ("<p>{}<p>{}<br>{}", "<table><tr><td>{}<td>{}<tr><td>{}<td>z</table>"):
            html = form.format(*map(escape, lines))
            rendered = render(convert(html)).body
            assert "".join(rendered.text().split()).removesuffix("z") == "".join("".join(lines).split()), html
            assert {node.tag for node in rendered.css("body *")} <= {*"p br table thead tbody tr th td".split()}, html


@pytest.mark.parametrize("html", ["<h1>Tides</h1><p>Text", "<p><b>Tides</b><p>Text", "<p>Text"])
def test_the_title_is_the_first_heading_and_is_not_repeated(html):
    assert to_markdown(html, title="Tides") == "# Tides\n\nText"


def test_a_page_without_markup_falls_back_to_its_text():
    page = Page(url=URL, site="h.test", title="A <b>", text="# one\na\tb\n1\t2", depth=0)
    assert page_to_markdown(page) == "# A \\<b>\n\n\\# one\n\n| a | b |\n| --- | --- |\n| 1 | 2 |"


def test_markup_that_is_nested_too_deeply_falls_back_to_the_text():
    assert convert("<div>" * 3000 + "<i>deep</i>") == "deep"


@pytest.mark.parametrize(
    "path",
    [
        "postgresql/datatype-datetime.html",
        "postgresql/functions-srf.html",
        "postgresql/sql-copy.html",
        "python/library/urllib.request.html",
        "python/library/struct.html",
    ],
)
def test_a_manuals_page_loses_no_table_code_block_or_section(path):
    file = CHECKOUT / "build/sites" / path
    require(file.exists(), "scripts/fetch-sites")
    counts, losses = find_losses(file.read_text("utf-8"), CONTENT_SELECTORS[path.partition("/")[0]])
    assert losses == []
    assert len(counts) > 1
