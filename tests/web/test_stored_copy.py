"""Tests the way of a page's markup from a crawl or a list to its Markdown and its stored copy."""

from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from sitecrawler.config.folder import DataFolder
from sitecrawler.store import schema
from sitecrawler.store.database import Database
from tests.support.board import Board, title
from tests.support.documents import OCTETS, sample
from tests.support.drawing import encode, scene
from tests.support.site import served
from tests.web.conftest import make_client

TOKEN = "s3cr3t9xq"
TABLE = "<table><tr><th>Berth<th>Fee<tr><td>North<td>12</table>"


def get_copy(user, url):
    return LexborHTMLParser(make_client(user).get("/page", query_string={"url": url}).text).css_first("article")


def test_a_crawled_page_is_exported_and_shown_with_its_structure(site, user):
    site.pages["/"] = (
        f"<h1>Fees</h1><p onclick=run()>See the <a href='rules#a'>rules</a>.</p>{TABLE}"
        "<img src=map.png alt=Map><img src=gone.jpg alt=Pier><script>run()</script>"
    )
    site.pages["/map.png"] = served(encode(scene(1)), "image/png")
    user.crawl(site.url(), "--depth", "0")
    assert "markdown" not in user.pages()["/"]
    assert user.pages("--markdown")["/"]["markdown"] == (
        f"# Fees\n\nSee the [rules]({site.url('/rules#a')}).\n\n| Berth | Fee |\n| --- | --- |\n| North | 12 |\n\n"
        f"![Map]({site.url('/map.png')})![Pier]({site.url('/gone.jpg')})"
    )
    copy = get_copy(user, site.url())
    assert [node.text() for node in copy.css("h1, .copy th, .copy a")] == ["Fees", "rules", "Berth", "Fee", "[Pier]"]
    (image,) = copy.css("img")
    assert make_client(user).get(f"/{image.attrs['src']}").mimetype == "image/png"
    assert "run()" not in copy.html


def test_text_that_a_pipeline_removes_is_in_neither(site, user):
    site.pages["/"] = f"<h1>Fees</h1><p>Call <b>555</b>-0199.</p>{TABLE}"
    user.write(
        "mine.py",
        "class Redact:\n  def process_item(self, page):\n"
        "    page.text = page.text.replace('555-0199', 'us')\n    return page\n",
    )
    user.env["PYTHONPATH"] = str(user.home)
    user.crawl(site.url(), "-s", 'ITEM_PIPELINES={"mine.Redact": 1}')
    markdown = user.pages("--markdown")["/"]["markdown"]
    assert markdown == "# Fees\n\nCall us.\n\n| Berth | Fee |\n| --- | --- |\n| North | 12 |"
    assert "0199" not in get_copy(user, site.url()).text()
    with Database(DataFolder(user.data)) as database:
        assert database.fetch_all(select(schema.pages.c.markup)) == [(None,)]


def test_a_lists_article_has_all_its_parts_and_attachments_and_no_secret(site, user):
    board = Board(site, rows=1)
    links = f"<a href=/a.docx>Annex 1</a> <a href=/gone.pdf>Annex 2</a> <a href='/x?token={TOKEN}'>Portal</a>"
    board.before_detail = lambda _: f"<h1>{title(1)}</h1><div class=c><p>{links}</div><a class=n href=/p/2>Next</a>"
    site.pages["/p/2"] = f"<h1>{title(1)}</h1><div class=c>{TABLE}<p><a href=terms>Terms</a></div><p>Footer"
    site.pages["/a.docx"] = served(sample("notice.docx"), OCTETS)
    config = board.config.replace(board.base, f"{board.base}?token={TOKEN}")
    user.collect(user.write("a.yaml", f"{config}\ndetail: {{content: .c, next: a.n, files: true}}"))

    markdown = user.pages("--markdown")[board.path(1)]["markdown"]
    article, attachment = markdown.split("\n\n## Annex 1\n\n")
    assert article.endswith(f"| North | 12 |\n\n[Terms]({site.url('/p/terms')})")
    assert "逾期送达" in attachment
    copy = get_copy(user, site.url(board.path(1)))
    *_, saved, failed = (node.text() for node in copy.css(".about dd"))
    assert [saved, failed] == ["Annex 1", "Annex 2 Download failed HTTP 404 Not Found"]
    assert "逾期送达" in copy.css_first(".attachments").text()
    assert TOKEN not in markdown + copy.html
