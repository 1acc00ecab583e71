"""Tests how a crawl stores the documents that it finds."""

import gzip
import itertools
import random

from tests.support.documents import (
    OCTETS,
    docx,
    encrypted_zip,
    flat_bomb,
    nested_bomb,
    ofd,
    ofd_bomb,
    ofd_text,
    pdf,
    sample,
    scan,
    zip_bomb,
    zipped,
    zipped_by_windows,
)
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


def test_embedded_documents_and_zips_are_read_and_bad_ones_cost_only_themselves(site, user):
    good = {
        "/embedded.pdf": sample("notice.pdf"),
        "/viewed.pdf": sample("notice.pdf"),
        "/a.ofd": ofd(ofd_text("声学验潮仪采购")),
        "/tender.zip": zipped_by_windows({"招标文件/设备清单.xls": sample("goods.xls")}),
    }
    bad = {
        "/flat.zip": (flat_bomb(), "zip bomb"),
        "/nested.zip": (nested_bomb(2), "zip bomb"),
        "/bomb.ofd": (ofd_bomb(), "zip bomb"),
        "/dense.ofd": (ofd("<a/>" * (20 << 20)), "took more than 640 MB"),
        "/climbs.zip": (zipped({"../../escaped.txt": "words"}), "climbs out"),
        "/locked.zip": (encrypted_zip(), "encrypted"),
        "/large.zip": (zipped({"a.pdf": random.Random(1).randbytes(2000)}) + bytes(11 << 20), "larger than"),
    }
    bodies = good | {path: body for path, (body, _) in bad.items()}
    embeds = '<embed src="embedded.pdf"><iframe src="/js/viewer.html?file=%2Fviewed.pdf"></iframe>'
    site.pages = {path: served(body, OCTETS) for path, body in bodies.items()}
    site.pages["/"] = embeds + linking("/a.ofd", "/tender.zip", "/cdn-cgi/l/email-protection#1a", *bad)
    user.crawl(site.url())

    assert user.pages().keys() == {"/", *good}
    assert "招标文件/设备清单.xls" in user.pages()["/tender.zip"]["text"]
    assert all("验潮仪" in user.pages()[path]["text"] for path in ["/embedded.pdf", "/a.ofd"])
    failures = user.failures()
    assert failures.keys() == bad.keys()
    for path, (_, reason) in bad.items():
        assert reason in failures[path]["reason"]


def test_zips_of_software_are_skipped_and_large_ones_are_not_downloaded(site, user):
    software = zipped({"tool/setup.py": random.Random(1).randbytes(2000), "tool/README.txt": "words"})
    sent = {"/undeclared.zip": itertools.count(), "/declared.zip": itertools.count()}
    site.pages = {"/": linking("/small.zip", "/medium.zip", *sent), "/small.zip": served(software, "application/zip")}
    # This one would be a failure if it were downloaded whole, since it is corrupt.
    site.pages["/medium.zip"] = served(software + bytes(2 << 20), "application/zip")
    for path, megabytes in sent.items():
        body = itertools.chain([software], (bytes(2**20) for _ in itertools.islice(megabytes, 1000)))
        site.pages[path] = Reply(body, content_type="application/zip")
    site.pages["/declared.zip"].headers["Content-Length"] = str(len(software) + (1000 << 20))
    assert "4 not HTML" in user.crawl(site.url())
    assert not user.failures()
    assert all(next(megabytes) < 12 for megabytes in sent.values())


def test_a_document_without_a_heading_has_its_links_text_and_keeps_it(site, user):
    sentence = "Bids are due at the harbour office by noon."
    index = '<a href="W01.pdf">Download</a> <a href="W01.pdf">Terms of bidding</a> <a href="get?id=2.docx">Form</a>'
    site.pages = {
        "/": Reply(index, headers={"ETag": '"1"'}),
        "/W01.pdf": served(pdf((10, sentence), title="W01"), OCTETS),
        "/get?id=2.docx": served(docx("Entry form", sentence), OCTETS),
    }
    for _ in range(2):
        user.crawl(site.url())
        titles = {path: page["title"] for path, page in user.pages().items() if path != "/"}
        assert titles == {"/W01.pdf": "Terms of bidding", "/get?id=2.docx": "Entry form"}
        site.pages["/"] = Reply(b"", status=304)
    assert site.hits["/W01.pdf"] == 2


def test_a_crawl_follows_a_markdown_start_and_pages_named_only_by_link_next(site, user):
    site.pages = {
        "/llms.txt": served("# Harbour\n\n- [Tides](tides.md): times\n- [News](/news/1)", "text/plain"),
        "/tides.md": served("# Tides\n\nSee [the source](../source.c).", "text/markdown"),
        "/news/1": '<head><link rel="next" href="2"></head><p>Dredging begins.',
        "/news/2": "<p>The ferry is back.",
    }
    user.crawl(site.url("/llms.txt"))
    assert (user.pages().keys(), user.failures()) == (site.pages.keys(), {})
