"""Documents, sound and bad. Those on disk are made by scripts/make-test-documents."""

import zipfile
from io import BytesIO
from pathlib import Path

from PIL import Image

from sitecrawler.document_reader import decode
from sitecrawler.documents.kinds import Kind, kind_of
from sitecrawler.documents.reading import read_document

OCTETS = "application/octet-stream"


def sample(name):
    return (Path(__file__).parents[1] / "data/documents" / name).read_bytes()


def read(file):
    """In this process."""
    kind = kind_of(file)
    return kind and read_document(kind, decode(file)[0] if kind in (Kind.TEXT, Kind.MARKUP) else "", file)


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
