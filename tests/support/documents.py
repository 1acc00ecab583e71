"""Provides valid and broken test documents. Those on disk are made by scripts/make-test-documents."""

import zipfile
from functools import cache
from io import BytesIO
from pathlib import Path

from PIL import Image

from sitecrawler.extensions.sandboxes import decode_file
from sitecrawler.extract.documents.files import DocumentFormat, DownloadedFile, detect_format
from sitecrawler.extract.documents.parser import parse_document

OCTETS = "application/octet-stream"
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
OFD = 'xmlns:ofd="http://www.ofdspec.org/2016"'


def sample(name):
    return (Path(__file__).parents[1] / "data/documents" / name).read_bytes()


def read(file):
    """Parse a document in this process, without the sandbox. Return None if the file is not a document."""
    kind = detect_format(file)
    return kind and parse_document(
        kind, decode_file(file)[0] if kind in (DocumentFormat.TEXT, DocumentFormat.MARKUP) else "", file
    )


def read_as(name, body, encoding=None):
    return read(DownloadedFile("http://example.org/download", name, OCTETS, body, encoding))


def scan():
    Image.new("L", (60, 80)).save(result := BytesIO(), "PDF")
    return result.getvalue()


def zipped(members):
    with zipfile.ZipFile(result := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return result.getvalue()


def zipped_by_windows(members, encoding="gbk"):
    """Return a zip whose names are in a code page and not marked as UTF-8, which `zipfile` cannot write."""
    names = {chr(ord("A") + number) * len(name.encode(encoding)): name for number, name in enumerate(members)}
    body = zipped({ascii_name: members[name] for ascii_name, name in names.items()})
    for ascii_name, name in names.items():
        body = body.replace(ascii_name.encode(), name.encode(encoding))
    return body


def with_member_field(body, offset, value):
    """Return a zip with these bytes at an offset in the directory entry of its last member."""
    start = body.rindex(b"PK\x01\x02") + offset
    return body[:start] + value + body[start + len(value) :]


def encrypted_zip():
    return with_member_field(zipped({"a.pdf": bytes(range(256))}), 8, b"\1")


def unzipped(body):
    with zipfile.ZipFile(BytesIO(body)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def docx_with(members):
    return zipped(unzipped(sample("notice.docx")) | members)


def docx(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    return docx_with({"word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>"})


def pdf(*lines, title=""):
    """Return a PDF of one page, with a line for each (font size, text)."""
    shown = " ".join(f"/F {size} Tf 0 -30 Td ({text}) Tj" for size, text in lines)
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 800]/Resources{font}/Contents 4 0 R>>",
        f"<</Length {len(shown) + 16}>>\nstream\nBT 20 790 Td {shown} ET\nendstream",
        f"<</Title({title})>>",
    ]
    numbered = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{numbered}trailer\n<</Root 1 0 R/Info 5 0 R>>\n%%EOF".encode()


def ofd_text(text, x=20, y=20, size=5, steps=""):
    """Return an OFD text object. `steps` are the attributes that place the characters after the first."""
    code = f'<ofd:TextCode X="0" Y="{size}" {steps}>{text}</ofd:TextCode>'
    return f'<ofd:TextObject Boundary="{x} {y} 170 9" Font="1" Size="{size}">{code}</ofd:TextObject>'


def ofd_page(objects, before=""):
    return f"<ofd:Page {OFD}>{before}<ofd:Content><ofd:Layer>{objects}</ofd:Layer></ofd:Content></ofd:Page>"


def ofd(*pages, title="", common="", members=None):
    """Return an OFD file with a page for each string of objects. `members` are added to it, or replace its own."""
    listed = "".join(f'<ofd:Page BaseLoc="Pages/Page_{number}/Content.xml"/>' for number in range(len(pages)))
    info = f"<ofd:DocInfo><ofd:Title>{title}</ofd:Title></ofd:DocInfo><ofd:DocRoot>Doc_0/Document.xml</ofd:DocRoot>"
    document = f"<ofd:CommonData>{common}</ofd:CommonData><ofd:Pages>{listed}</ofd:Pages>"
    parts = {f"Doc_0/Pages/Page_{number}/Content.xml": ofd_page(page) for number, page in enumerate(pages)}
    parts["Doc_0/Document.xml"] = f"<ofd:Document {OFD}>{document}</ofd:Document>"
    parts["OFD.xml"] = f"<ofd:OFD {OFD}><ofd:DocBody>{info}</ofd:DocBody></ofd:OFD>"
    return zipped(dict(reversed(parts.items())) | (members or {}))


@cache
def zip_bomb():
    return docx_with({"word/document.xml": bytes(110 << 20)})


@cache
def flat_bomb():
    return zipped({"a.txt": b"a" * (110 << 20)})


@cache
def ofd_bomb():
    return ofd("", members={"Doc_0/Pages/Page_0/Content.xml": b" " * (110 << 20)})


def nested_bomb(levels):
    """Return zips inside zips, 16 in each, that end in `flat_bomb` or in a small file."""
    body = zipped({"a.txt": "a"}) if levels > 2 else flat_bomb()
    for _ in range(levels):
        body = zipped({f"{number}.zip": body for number in range(16)})
    return body
