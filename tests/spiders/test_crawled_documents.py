"""Tests how a crawl stores the documents that it finds."""

import gzip
import itertools

from tests.support.documents import OCTETS, sample, scan, zip_bomb, zipped
from tests.support.site import Reply, linking, served
from tests.support.user import CHECKOUT, require


def test_documents_are_pages_and_bad_ones_are_failures(site, user):
    megabytes = itertools.count()
    archive = itertools.chain([zipped({"a": "a"})], (bytes(2**20) for _ in itertools.islice(megabytes, 1000)))
    named = {"Content-Disposition": f"attachment; filename={'设备清单.xls'.encode('gbk').decode('latin-1')}"}
    good = {
        "/a.pdf": served(sample("notice.pdf"), "application/pdf"),
        "/download.jsp?id=1": Reply(sample("notice.doc")),
        "/download.jsp?id=2": Reply(sample("goods.xls"), headers=named, content_type=OCTETS),
        "/get/3": Reply(gzip.compress(sample("talk.pptx")), headers={"Content-Encoding": "gzip"}, content_type=OCTETS),
        "/a.txt": served("声学验潮仪".encode("utf-16"), "text/plain"),
    }
    bad = {
        "/locked.pdf": served(sample("locked.pdf"), OCTETS),
        "/scan.pdf": served(scan(), OCTETS),
        "/bomb.docx": served(zip_bomb(), OCTETS),
        "/corrupt.xlsx": served(b"\1" * 5000, OCTETS),
        "/large": served(b"%PDF-" + bytes(11 << 20), OCTETS),
        "/long.txt": served((b"word " * 99 + b"end\n") * 5000, "text/plain"),
    }
    others = {
        "/archive": served(archive, OCTETS),
        "/film": served(bytes(11 << 20), OCTETS),
        "/private.pdf": Reply(sample("notice.pdf"), headers={"X-Robots-Tag": "noindex"}),
    }
    site.pages = {"/": linking(*good, *bad, *others)} | good | bad | others
    summary = user.crawl(site.url())

    pages, failures = user.pages(), user.failures()
    assert pages.keys() == {"/", "/long.txt", *good}
    assert set(user.search("验潮仪")) == good.keys()
    sheet = pages["/download.jsp?id=2"]
    assert (sheet["title"], sheet["content_type"], sheet["depth"]) == ("设备清单", "application/vnd.ms-excel", 1)
    assert failures.keys() == bad.keys()
    assert "larger than" in failures["/large"]["reason"]
    assert "2 not HTML" in summary
    assert next(megabytes) < 12


def test_documents_can_be_left_out(site, user):
    site.pages = {"/": linking("/a.pdf", "/get", "/a.txt"), "/get": Reply(sample("notice.pdf"))}
    site.pages["/a.txt"] = served("words", "text/plain")
    assert "3 not HTML" in user.crawl(site.url(), "-a", "documents=false")
    assert "/a.pdf" not in site.hits


def test_a_real_chinese_pdf_is_found_by_its_words(site, user):
    path = CHECKOUT / "build/sites/reference/debian-reference.zh-cn.pdf"
    require(path.exists(), "run scripts/fetch-sites")
    site.pages["/book"] = served(path.read_bytes(), OCTETS)
    user.crawl(site.url("/book"))
    # The book breaks a line inside 登录.
    (hit,) = user.records("search", "--json", "允许独立登录账户")
    assert hit["title"] == "Debian 参考手册"
    assert "允许独立登录账户" in hit["snippet"]
