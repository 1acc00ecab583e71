"""Tests the decision whether a response is a page or a file."""

import pytest

from sitecrawler.extract.responses.file_types import BodyType, classify_body


@pytest.mark.parametrize(
    ("content_type", "disposition", "body", "expected"),
    [
        ("Text/HTML; charset=gbk", "", b"<p>", BodyType.HTML),
        ("text/html charset=gbk", "", b"<p>", BodyType.HTML),
        ("text/htmlcharset=gb2312", "", b"<p>", BodyType.HTML),
        ("text/html", 'inline; filename="notice, attachment 1.html"', b"<p>", BodyType.HTML),
        ("", "", "\r\n<html>".encode("utf-16"), BodyType.UNDECLARED),
        ("application/xhtml+xml", "", b"", BodyType.HTML),
        ("text/html", "inline; filename=attachment.html", b"<p>", BodyType.HTML),
        ("text/html", "Attachment; filename=a.xls", b"<table>", BodyType.FILE),
        ("text/html", "", b"\r\n%PDF-1.4", BodyType.FILE),
        ("application/json", "", b"{}", BodyType.TEXT),
        ("application/rss+xml", "", b"<rss>", BodyType.TEXT),
        ("image/svg+xml", "", b"<svg>", BodyType.FILE),
        ("application/vnd.ms-htmlhelp", "", b"ITSF", BodyType.FILE),
        ("", "", b"<p>", BodyType.UNDECLARED),
        ("", "", "<p>".encode("utf-16"), BodyType.UNDECLARED),
        ("", "", b"\1\0\2", BodyType.FILE),
    ],
)
def test_body_is_classified_by_headers_and_signature(content_type, disposition, body, expected):
    assert classify_body(content_type, disposition, body) is expected
