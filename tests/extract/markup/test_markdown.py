"""Tests a page's Markdown, mostly by what markdown-it renders from it."""

import random
import re
from html import escape

import pytest

from sitecrawler.extract.markup.markdown import html_to_markdown, page_to_markdown
from sitecrawler.extract.markup.sanitizer import sanitize_markup
from sitecrawler.items import Page
from tests.support.manuals import CONTENT_SELECTORS, RENDERER, URL, find_losses, render, to_markdown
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
        ("<strike>5月10日</strike>5月20日", "~~5月10日~~5月20日"),
        ("<span style='text-decoration: line-through'>（一）</span>二", "<del>（一）</del>二"),
        ("<del><p>a<ul><li>b</ul></del>", "~~a~~\n\n- ~~b~~"),
        ("Go!<a href=/a>a</a> Go!", "Go\\![a](http://h.test/a) Go!"),
        ("<pre><div>a;</div><div>b;<br></div><div>c;</div>\nd;</pre>", "```\na;\nb;\nc;\nd;\n```"),
        ("<h2>Comments start with #</h2>", "## Comments start with \\#"),
        ("<a href=/a><br><h3>a</h3></a>", "### [a](http://h.test/a)"),
        ("a<b>\u2028(b)</b>", "a **(b)**"),
        ("<a href='/?a&amp;copy;&amp;b'>a</a>", "[a](http://h.test/?a&amp;copy;&b)"),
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


NESTED_TAGS = [
    *("a href=/link", "a href=/link", "a id=q", "ol start=3"),
    *"a b i del s sup sub span code code kbd pre pre p div h2 h3 ul li li blockquote dl dd section figcaption".split(),
]
HOSTILE_TEXTS = [
    *"!`\\|<&[]()*~#-=:1 \n\t\xa0a",
    *("<img src=x onerror=y>", "img src=x>", "<script>", "< ", "<1@b.c>", "![a](//e.test)", "[a]: //e.test", "]: "),
    *("```", "~~~", "\n\n", "    ", "-|-", "\\|", "1. ", "> ", "<!--"),
]


def make_nested_markup(generator, depth):
    parts = []
    for _ in range(generator.randint(1, 3)):
        roll = generator.random()
        if not depth or roll < 0.3:
            parts.append(escape("".join(generator.choices(HOSTILE_TEXTS, k=generator.randint(0, 3)))))
        elif roll < 0.4:
            parts.append(generator.choice(["<br>", "<br>", "<hr>", "<img src=/picture alt='!]`<'>"]))
        elif roll < 0.45:
            cells = (make_nested_markup(generator, depth - 1) for _ in range(2))
            parts.append("<table><tr><th>{}<th>a<tr><td>b<td>{}</table>".format(*cells))
        else:
            tag = generator.choice(NESTED_TAGS)
            parts.append(f"<{tag}>{make_nested_markup(generator, depth - 1)}</{tag.split()[0]}>")
    return "".join(parts)


def check_nested_markup(html):
    markdown = html_to_markdown(sanitize_markup(html, URL), URL)
    for block in RENDERER.parse(markdown):
        assert block.type != "html_block", html
        for token in block.children or ():
            assert token.type != "html_inline" or re.fullmatch("<br>|</?(sup|sub|del)>", token.content), html
            assert token.type != "image" or token.attrs["src"] == "http://h.test/picture", html
            assert token.type != "link_open" or token.attrs["href"] == "http://h.test/link", html


@pytest.mark.parametrize(
    "html",
    [
        "<a href=/link><pre>{}</pre></a>",
        "<del><pre>{}</pre></del>",
        "<ul><li><sup><pre>a\n\n{}</pre></sup></ul>",
        "<sup><br>{}</sup>",
        "<code>a</code><a id=q><code>`{}</code></a>",
        "a<li><pre>{}</pre>",
    ],
)
def test_code_in_odd_places_stays_code(html):
    check_nested_markup(html.format(escape("<img src=x onerror=y>")))


def test_nested_markup_gains_no_html_image_or_link():
    generator = random.Random(1)
    for _ in range(1500):
        check_nested_markup(make_nested_markup(generator, 4))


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
