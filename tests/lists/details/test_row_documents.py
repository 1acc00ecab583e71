"""Tests that the text of a row's attachments and linked documents is stored and searched."""

import sqlite3
from contextlib import closing
from dataclasses import astuple, replace

import pytest

from sitecrawler.store import attachments
from tests.support.board import Board, title
from tests.support.documents import OCTETS, docx, ofd, ofd_text, sample, zipped, zipped_by_windows
from tests.support.site import linking, served

FILES = "detail: {files: true}"


@pytest.fixture
def board(site):
    board = Board(site, rows=1)
    board.before_detail = lambda _: f"<p>详见附件</p>{linking('/download.jsp?id=1', '/locked.pdf', '/a.zip')}"
    site.pages["/download.jsp?id=1"] = served(sample("notice.docx"), OCTETS)
    site.pages["/locked.pdf"] = served(sample("locked.pdf"), OCTETS)
    site.pages["/a.zip"] = served(b"PK\x03\x04", OCTETS)
    return board


def test_a_notice_is_found_by_its_attachment_after_another_list_stores_it_again(site, board, user):
    summary = user.collect(user.write("a.yaml", f"{board.config}\n{FILES}"))
    assert "1 file saved, but not searched" in summary
    assert user.failures()["/locked.pdf"]["reason"] == "the PDF is encrypted"

    other = f"name: other\nstart: {site.url('/other')}\nitems: li\ndetail: {{images: img}}"
    site.pages["/other"] = f'<li><a href="{board.path(1)}">{title(1)}</a>'
    user.collect(user.write("b.yaml", other))
    assert site.hits[board.path(1)] == 2
    (hit,) = user.records("search", "--json", "逾期送达")
    assert (hit["url"], "逾期送达" in hit["snippet"]) == (site.url(board.path(1)), True)


def test_an_unreadable_attachment_is_saved_and_not_fetched_again(board, collector):
    result = collector.collect(board, FILES)
    assert (result.unread_files, result.failed, result.transient_failures, result.failing_rows) == (1, 0, 0, 0)
    (link,), (page,) = collector.links(), collector.pages().values()
    assert (link.state, link.due_at, len(page.files)) == ("stored", None, 3)


def test_a_row_that_is_a_document_has_its_text(board, collector):
    board.before_detail = lambda _: served(sample("notice.pdf"), OCTETS)
    collector.collect(board)
    (page,) = collector.pages().values()
    assert (page.title, page.content_type, "截止时间" in page.text) == (title(1), "application/pdf", True)


def test_a_full_run_reads_the_saved_files_of_a_row_that_lacks_their_text(site, board, collector):
    collector.collect(board, FILES)
    with closing(sqlite3.connect(collector.folder.store)) as store, store:
        store.execute("UPDATE list_rows SET kept = replace(kept, 'documents', '')")
        store.execute("UPDATE pages SET other_text = ''")
    for _ in range(2):
        collector.collect(board, FILES, full=True)
    (page,) = collector.pages().values()
    assert "逾期送达" in page.other_text
    assert (site.hits[board.path(1)], site.hits["/download.jsp?id=1"]) == (2, 1)


def test_attachments_have_their_links_texts_and_failed_ones_are_found(site, board, collector):
    links = {
        "/W0202612.pdf": "Annex 1 Specification.pdf",
        "/W0202613.pdf": "Download (PDF, 2 MB)",
        "/locked.pdf": "附件2",
        "/gone.pdf": "Annex 3",
    }
    html = "".join(f'<p>See <a href="{path}">{text}</a></p>' for path, text in links.items())
    board.before_detail = lambda _: f'{html}<img src="/gone.png">'
    site.pages["/W0202612.pdf"] = site.pages["/W0202613.pdf"] = served(sample("notice.pdf"), OCTETS)
    collector.collect(board, "detail: {files: true, images: all}")
    (page,) = collector.pages().values()
    assert [file["title"] for file in page.files] == ["Annex 1 Specification.pdf", "W0202613.pdf", "附件2"]

    def find_failed(**changes):
        with collector.open() as database:
            return [astuple(file) for file in database.read(attachments.find_failed, replace(page, **changes))]

    url = site.url("/gone.pdf")
    assert find_failed(markup=None) == [(url, "gone.pdf", "HTTP 404")]
    # Another page links to the same file.
    assert find_failed(url=site.url("/other"), markup=f'<a href="{url}">Annex 3</a>') == [(url, "Annex 3", "HTTP 404")]


def test_an_inferred_list_saves_and_reads_embedded_files_ofd_and_zips(site, collector):
    board = Board(site, rows=8)
    board.before_detail = lambda number: (
        f"<h1>{title(number)}</h1>"
        '<p>详见附件</p><object data="/get/1" type="application/pdf">Your browser shows no PDF</object>'
        '<iframe title="图纸" src="/js/viewer.html?file=%2Fa.ofd"></iframe>'
        '<a href="/b.zip"><img src="/zip.gif"></a> <a href="/b.zip">招标文件</a> <a href="/tool.zip">投标工具</a>'
        '<a href="/cdn-cgi/l/email-protection#1a">send the form.docx</a>'
    )
    site.pages["/get/1"] = served(sample("notice.pdf"), "application/pdf")
    site.pages["/a.ofd"] = served(ofd(ofd_text("北堤灯塔")), OCTETS)
    site.pages["/b.zip"] = served(zipped_by_windows({"报价表.docx": docx("疏浚工程")}), OCTETS)
    site.pages["/tool.zip"] = served(zipped({"tool.exe": "MZ"}), OCTETS)
    result = collector.collect_by(board.file, collector.infer(board.base).draft.to_yaml([], ""))
    assert (result.new, result.failed, result.unread_files) == (8, 0, 0)
    page = collector.pages()[board.path(1)]
    assert {file["title"] for file in page.files} == {"file.pdf", "图纸", "招标文件", "投标工具"}
    assert all(words in page.other_text for words in ("逾期送达", "北堤灯塔", "报价表.docx\n疏浚工程"))
