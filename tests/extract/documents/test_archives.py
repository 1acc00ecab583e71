"""Tests which zips are read as documents, and that bad ones are refused."""

import tracemalloc
import zipfile
from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import MAX_CHARACTERS, TRUNCATED_MESSAGE
from tests.support.documents import (
    docx,
    encrypted_zip,
    flat_bomb,
    nested_bomb,
    ofd,
    ofd_bomb,
    ofd_text,
    read_as,
    sample,
    scan,
    with_member_field,
    zip_bomb,
    zipped,
    zipped_by_windows,
)


def test_each_document_is_read_under_its_path():
    members = {
        "papers/": "",
        "papers/notice.pdf": sample("notice.pdf"),
        "papers/more.zip": zipped({"plan.ofd": ofd(ofd_text("北堤灯塔"))}),
        "read me.txt": "关于放假的通知".encode("gbk"),
        "drawing.dwg": "AC1015",
        "__MACOSX/papers/._notice.pdf": "\0\5",
        "~$notice.docx": "\0\5",
    }
    document = read_as("7.zip", zipped(members))
    assert document.text.startswith("papers/notice.pdf\n潮汐观测站")
    assert document.text.endswith("papers/more.zip\nplan.ofd\n北堤灯塔\nread me.txt\n关于放假的通知")
    assert (document.content_type, document.published, document.loss_reason) == ("application/zip", "2026-04-05", None)


@pytest.mark.parametrize(
    ("name", "encoding", "site_encoding"),
    [
        ("招标文件/附件1.txt", "gbk", None),
        ("施工图纸.txt", "gbk", "utf-8"),
        ("合同.txt", "gbk", None),
        ("乗客名单.txt", "gbk", None),  # The second byte of 乗 is that of a backslash.
        ("招标文件.txt", "utf-8", "gbk"),
        ("招標文件.txt", "big5", "big5"),
    ],
)
def test_names_that_are_not_marked_as_utf8_are_decoded(name, encoding, site_encoding):
    assert read_as("a.zip", zipped_by_windows({name: "words"}, encoding), site_encoding).text == f"{name}\nwords"


@pytest.mark.parametrize(
    ("name", "members", "title", "is_own"),
    [
        ("招标文件.zip", ["a.docx", "b.docx"], "招标文件", True),
        ("7.zip", ["a.docx"], "Entry form", True),
        ("7.zip", ["a.docx", "b.docx"], "Entry form", False),
    ],
)
def test_the_title_is_the_zips_name_or_that_of_its_only_document(name, members, title, is_own):
    document = read_as(name, zipped(dict.fromkeys(members, docx("Entry form"))))
    assert (document.title, document.has_own_title) == (title, is_own)


@pytest.mark.parametrize("names", [["tool.exe", "README.txt"], ["a.jpg"], ["lib.zip", "LICENSE"]])
def test_a_zip_without_documents_is_no_document(names):
    assert read_as("a.zip", zipped(dict.fromkeys(names, zipped({"a.py": "words"})))) is None


def test_a_document_that_cannot_be_read_is_named_and_the_others_are_kept():
    document = read_as("a.zip", zipped({"a.pdf": sample("locked.pdf"), "b.pdf": scan(), "c.docx": docx("Entry form")}))
    assert document.text == "c.docx\nEntry form"
    assert document.loss_reason == "the PDF is encrypted (in a.pdf), and other files were not read in full either"


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_two_files_of_one_name_are_both_read():
    with zipfile.ZipFile(body := BytesIO(), "w") as archive:
        archive.writestr("a.txt", "first")
        archive.writestr("a.txt", "second")
    assert read_as("a.zip", body.getvalue()).text == "a.txt\nfirst\na (2).txt\nsecond"


def test_a_zip_past_a_limit_keeps_its_beginning():
    many = read_as("a.zip", zipped({f"{number}.txt": "words" for number in range(1005)}))
    assert (many.text.count("words"), "over 1,000 documents" in many.loss_reason) == (1000, True)
    long = read_as("a.zip", zipped({f"{number}.txt": ("word " * 99 + "\n") * 1500 for number in range(4)}))
    assert (len(long.text), long.loss_reason) == (MAX_CHARACTERS, TRUNCATED_MESSAGE)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (flat_bomb, "unpacks to over 100 MiB"),
        (zip_bomb, "unpacks to over 100 MiB"),
        (ofd_bomb, "unpacks to over 100 MiB"),
        (lambda: flat_bomb().replace(b"a.txt", b"a.bin"), "unpacks to over 100 MiB"),
        (lambda: nested_bomb(2), "unpacks to over 100 MiB"),
        (lambda: nested_bomb(5), "nested over 3 deep"),
        (lambda: with_member_field(flat_bomb(), 24, (9).to_bytes(4, "little")), "corrupt"),  # It understates its size.
        (lambda: with_member_field(zipped({"a.txt": "a"}), 10, b"\x0c"), "compression method 12"),
        (lambda: zipped({"a.txt": "a", "../b.txt": "b"}), "climbs out"),
        (lambda: zipped({"a\\..\\..\\b.txt": "b"}), "climbs out"),
        (encrypted_zip, "encrypted, and needs a password"),
        (lambda: zipped({"a.txt": "words"})[:-30], "corrupt"),
    ],
)
def test_a_bad_zip_is_refused_with_its_reason_and_without_unpacking_it(make, reason):
    body = make()
    tracemalloc.start()
    try:
        with pytest.raises(PageError, match=reason):
            read_as("a.zip", body)
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()


@given(st.data())
def test_a_damaged_zip_gives_its_text_or_a_page_error(data):
    body = bytearray(zipped({"a.txt": "words", "b.ofd": ofd(ofd_text("北堤灯塔"))}))
    for position, byte in data.draw(
        st.dictionaries(st.integers(0, len(body) - 1), st.integers(0, 255), max_size=4)
    ).items():
        body[position] = byte
    with suppress(PageError):
        document = read_as("a.zip", bytes(body))
        assert document is None or "words" in document.text or "北堤灯塔" in document.text
