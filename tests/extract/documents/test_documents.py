"""Tests format detection and text extraction for PDF, Office and plain-text documents."""

import asyncio
import os
import signal
from io import BytesIO

import psutil
import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.settings import Settings

from sitecrawler.exceptions import PageError
from sitecrawler.extensions import sandboxes
from sitecrawler.extract.documents.files import (
    HEAD_BYTES,
    MAX_CHARACTERS,
    TRUNCATED_MESSAGE,
    DocumentFormat,
    DownloadedFile,
    detect_format,
)
from sitecrawler.extract.documents.parser import join_wrapped_chinese, normalize_chinese
from sitecrawler.extract.documents.titles import choose_title
from tests.support.documents import OCTETS, WORD, docx_with, ofd, pdf, read, sample, scan, unzipped, zip_bomb, zipped

SENTENCE = "投标文件应当在截止时间以前密封送达观测站办公室，逾期送达的文件不予受理。"


def file(body, name="download", content_type=OCTETS, encoding=None):
    return DownloadedFile("http://example.org/download", name, content_type, body, encoding)


@pytest.mark.parametrize("padding", [b"", b"\r\n\r\n"])
@pytest.mark.parametrize(
    ("name", "content_type"),
    [
        ("notice.pdf", "pdf"),
        ("notice.doc", "msword"),
        ("notice.docx", "document"),
        ("notice.rtf", "rtf"),
        ("goods.xls", "excel"),
        ("goods.xlsx", "sheet"),
        ("talk.pptx", "presentation"),
    ],
)
def test_each_format_is_parsed_regardless_of_its_name(name, content_type, padding):
    contents = read(file(padding + sample(name), "1.wps", "text/html"))
    assert contents.content_type.endswith(content_type)
    assert "声学验潮仪" in contents.text
    assert "heron buoy" in contents.text
    assert (contents.loss_reason, contents.unread_pages) == (None, 0)
    if name.startswith("notice"):
        assert SENTENCE in contents.text
        assert (contents.title, contents.published) == ("潮汐观测站设备采购公告", "2026-04-05")


@pytest.mark.parametrize(
    ("body", "name", "content_type", "kind"),
    [
        (sample("goods.xlsx")[:HEAD_BYTES], "get", "application/zip", DocumentFormat.ZIPPED_DOCUMENT),
        (zipped({"a.docx": "a"}), "get", "application/msword", DocumentFormat.ARCHIVE),
        (zipped({"a.docx": "a"}), "a.jar", OCTETS, None),
        (b"Rar!\x1a", "a.zip", OCTETS, None),
        (ofd(""), "get", OCTETS, DocumentFormat.ZIPPED_DOCUMENT),
        (b"\0\0\0\x18ftypmp42", "get", OCTETS, None),
        (b"\0\0\0\x18ftypmp42", "a.mp4", "application/msword", None),
        (b"\x89PNG", "a.pdf", OCTETS, DocumentFormat.DAMAGED),
        (b"words", "get", "application/pdf", DocumentFormat.DAMAGED),
        (b"<p>log in", "a.pdf", "application/msword", DocumentFormat.DAMAGED),
        (b"", "a.docx", OCTETS, DocumentFormat.DAMAGED),
        (b"<table>", "get", "application/vnd.ms-excel", DocumentFormat.MARKUP),
        (b"a\tb", "a.xls", OCTETS, DocumentFormat.TEXT),
        (b"words", "get", OCTETS, DocumentFormat.TEXT),
        (b"words", "a.js", OCTETS, None),
        (b"<p>a page", "get", OCTETS, None),
        (b"{}", "get", "application/json", None),
        (b"\0\1", "get", "text/plain", None),
    ],
)
def test_format_is_detected_from_signature_name_and_type(body, name, content_type, kind):
    assert detect_format(file(body, name, content_type)) is kind


@pytest.mark.parametrize("text", ["关于放假的通知", SENTENCE])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    ("content_type", "site_encoding"),
    [("text/plain", None), ("text/plain;charset=utf-8", None), (f"{OCTETS};charset=ISO-8859-1", None), ("", "gbk")],
)
def test_plain_text_is_decoded_from_common_encodings(text, encoding, content_type, site_encoding):
    assert read(file(f"{text}\r\n\r\n".encode(encoding), "a.txt", content_type, site_encoding)).text == text


def test_markup_saved_under_an_office_name_is_parsed():
    html = '<meta charset="gbk"><table><tr><td>名称<td>验潮仪</table>'.encode("gbk")
    xml = "<Workbook><Row><Cell><Data>名称</Data></Cell><Cell><Data>验潮仪</Data></Cell></Row></Workbook>".encode()
    paragraphs = "<w:p><w:t>名</w:t><w:t>称</w:t></w:p><w:p><w:t>验潮仪</w:t></w:p>"
    word = f'<w:wordDocument xmlns:w="w">{paragraphs}</w:wordDocument>'
    for body in (html, xml, word.encode()):
        assert read(file(body, "a.xls")).text.split() == ["名称", "验潮仪"]


@pytest.mark.parametrize(
    ("typeset", "typed"),
    [
        ("截\n止时间", "截止时间"),
        ("招 标 公 告", "招标公告"),
        ("⼈⺠ 部⻔ ⽤\n⼾", "人民部门用户"),
        ("完毕。\n其次 two\nwords", "完毕。\n其次 two\nwords"),
    ],
)
def test_chinese_from_a_pdf_is_normalized_and_unwrapped(typeset, typed):
    assert join_wrapped_chinese(normalize_chinese(typeset)) == typed


@pytest.mark.parametrize(
    ("metadata_title", "lines", "name", "title"),
    [
        ("Annual report", ["Contents"], "a b.pdf", "Annual report"),
        ("Untitled-1", ["某某局文件"], "采购需求.pdf", "采购需求"),
        ("report.docx", ["- 1 -", "附件2：", "报名表"], "W020260405.pdf", "报名表"),
        ("¹ØÓÚ·Å¼Ù", ["Sheet1", "名单"], "附件一.xls", "名单"),
        ("W020260405123", ["Fee schedule"], "7.pdf", "Fee schedule"),
        ("final_report", ["Fee schedule"], "7.pdf", "Fee schedule"),
        ("Cover art.psd", ["Fee schedule"], "7.pdf", "Fee schedule"),
        ("fees", ["Fee schedule"], "Fees.pdf", "Fee schedule"),
        ("A", ["# Fee schedule"], "7.pdf", "Fee schedule"),
        ("的", ["某某市港务局文件", "港务〔2026〕12号", "关于停航的通知"], "7.pdf", "关于停航的通知"),
    ],
)
def test_first_meaningful_title_is_chosen(metadata_title, lines, name, title):
    assert choose_title(metadata_title, lines, name) == (title, True)


@pytest.mark.parametrize(
    "lines",
    [
        ["12"],
        [SENTENCE],
        ["Bids are due at the harbour office by noon."],
        ["The harbour office invites bids for the supply and the upkeep of twelve acoustic", "tide gauges."],
    ],
)
def test_a_document_that_opens_without_a_heading_has_no_title_of_its_own(lines):
    title, is_own = choose_title("", lines, "7.pdf")
    assert (title, is_own) == ("7.pdf" if lines == ["12"] else lines[0], False)


def test_a_pdfs_heading_is_known_by_its_size_and_joined_if_it_wraps():
    body = [(10, "Bids are due at the harbour office by noon on the last day.")] * 3
    made = pdf((8, "Harbour Office"), (18, "Supply of acoustic"), (18, "tide gauges"), *body, title="1")
    assert read(file(made)).title == "Supply of acoustic tide gauges"
    with_section = pdf((10, "Tide gauges"), (14, "1. Scope"), *body, (14, "Terms"))
    assert read(file(with_section)).title == "Tide gauges"


def test_a_word_page_header_is_searched_but_is_not_the_title():
    parts = unzipped(sample("notice.docx"))
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/header"
    for name, before, added in [
        (
            "word/_rels/document.xml.rels",
            "</Relationships>",
            f'<Relationship Id="h" Type="{kind}" Target="header1.xml"/>',
        ),
        ("word/document.xml", "<w:pgSz", '<w:headerReference w:type="default" r:id="h"/>'),
    ]:
        parts[name] = parts[name].decode().replace(before, added + before)
    parts["word/header1.xml"] = f"<w:hdr {WORD}><w:p><w:r><w:t>Harbour Agency</w:t></w:r></w:p></w:hdr>"
    contents = read(file(zipped(parts)))
    assert contents.title == "潮汐观测站设备采购公告"
    assert contents.text == f"{read(file(sample('notice.docx'))).text}\nHarbour Agency"


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_a_workbook_is_read_without_escapes_or_print_footers(separator):
    parts = unzipped(sample("goods.xlsx"))
    assert b"Page &amp;P" in parts["xl/worksheets/sheet1.xml"]
    strings = parts["xl/sharedStrings.xml"]
    parts["xl/sharedStrings.xml"] = strings.replace(b"heron buoy", b"heron_x000D_\nbuoy_x005F_x000D_")
    body = zipped({name.replace("/", separator): part for name, part in sorted(parts.items(), reverse=True)})
    assert read(file(body)).text == "goods\n名称 数量\n声学验潮仪 12\nheron\nbuoy_x000D_ 3"


def test_unclosed_print_footers_take_no_quadratic_time():
    body = zipped(unzipped(sample("goods.xlsx")) | {"xl/other.xml": "<headerFooter>" * 500_000})
    assert "heron buoy" in read(file(body)).text


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: sample("locked.pdf"), "encrypted"),
        (lambda: sample("notice.pdf")[:900], "corrupt"),
        (lambda: sample("notice.docx")[:3000], "corrupt"),
        (lambda: sample("notice.doc")[:3000], "cannot be read"),
        (lambda: docx_with({"word/document.xml": "<document/>"}), "no text|cannot be read"),
        (scan, "scanned"),
        (zip_bomb, "zip bomb"),
    ],
)
def test_unreadable_document_fails_with_its_reason(make, reason):
    with pytest.raises(PageError, match=reason):
        read(file(make()))


@given(st.binary(max_size=40), st.sampled_from([b"\xff\xfe", b"{\\rtf1 ", b"a" * HEAD_BYTES]))
def test_extracted_text_is_normalized_for_storage(body, start):
    contents = read(file(start + b"ab" * 8 + body, "a.txt"))
    assert min(contents.text.replace("\n", "").encode()) >= 32


def test_partly_read_document_reports_what_is_missing():
    joined = pdfium.PdfDocument(sample("notice.pdf"))
    joined.import_pages(pdfium.PdfDocument(scan()))
    joined.new_page(100, 100)
    joined.save(mixed := BytesIO())
    assert read(file(mixed.getvalue())).unread_pages == 1

    long = read(file((b"word " * 99 + b"end\n") * 5000))
    assert (len(long.text), long.loss_reason) == (MAX_CHARACTERS, TRUNCATED_MESSAGE)


@pytest.mark.parametrize(("fault", "reason"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "did not end")])
def test_parser_crash_or_hang_fails_only_that_document(fault, reason):
    async def read_three():
        reader, sound = sandboxes.DocumentReader(Settings()), file(b"words")
        others = set(psutil.Process().children())
        await reader.read(sound)
        (child,) = set(psutil.Process().children()) - others
        os.kill(child.pid, signal.SIGSTOP)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(reader, "_seconds", 0.3 if fault is signal.SIGSTOP else 60)
            struck = asyncio.create_task(reader.read(sound))
            await asyncio.sleep(0)
            os.kill(child.pid, fault)
            if fault is not signal.SIGSTOP:
                os.kill(child.pid, signal.SIGCONT)
            with pytest.raises(PageError, match=reason) as caught:
                await struck
        assert not caught.value.transient
        assert (await reader.read(sound)).text == "words"
        await reader.close()

    asyncio.run(read_three())
