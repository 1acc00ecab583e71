"""Provides valid and broken test documents. Those on disk are made by scripts/make-test-documents."""

import zipfile
from io import BytesIO
from pathlib import Path

from PIL import Image

from sitecrawler.extensions.sandboxes import decode_file
from sitecrawler.extract.documents.files import DocumentFormat, detect_format
from sitecrawler.extract.documents.parser import parse_document

OCTETS = "application/octet-stream"


def sample(name):
    return (Path(__file__).parents[1] / "data/documents" / name).read_bytes()


def read(file):
    """Parse a document in this process, without the sandbox. Return None if the file is not a document."""
    kind = detect_format(file)
    return kind and parse_document(
        kind, decode_file(file)[0] if kind in (DocumentFormat.TEXT, DocumentFormat.MARKUP) else "", file
    )


def scan():
    Image.new("L", (60, 80)).save(pdf := BytesIO(), "PDF")
    return pdf.getvalue()


def zipped(members):
    with zipfile.ZipFile(result := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return result.getvalue()


def docx_with(members):
    with zipfile.ZipFile(BytesIO(sample("notice.docx"))) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist()} | members)


def zip_bomb():
    return docx_with({"word/document.xml": bytes(101 << 20)})
