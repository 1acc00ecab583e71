"""Reads Word, Excel and PowerPoint files, old and new, and those of WPS, which are the same inside."""

import re
import zlib
from io import BytesIO
from zipfile import BadZipFile, ZipFile

import office_oxide
from lxml import etree

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import RawDocument

MOST_UNPACKED_BYTES = 100 * 1024 * 1024

_ZIPPED = "application/vnd.openxmlformats-officedocument"
_CONTENT_TYPES = {
    "doc": "application/msword",
    "xls": "application/vnd.ms-excel",
    "ppt": "application/vnd.ms-powerpoint",
    "docx": f"{_ZIPPED}.wordprocessingml.document",
    "xlsx": f"{_ZIPPED}.spreadsheetml.sheet",
    "pptx": f"{_ZIPPED}.presentationml.presentation",
}
_FORMAT_BY_FOLDER = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}
_PROPERTIES = "docProps/core.xml"
# The parser puts it in the text.
_NOTICE_OF_A_CUT = re.compile(r"\[(?:output|workbook) truncated: [^]]*]")
_ENCRYPTED = "the Office file is encrypted"
_CORRUPT = "the Office file is corrupt"


def parse_old_office(body: bytes) -> RawDocument:
    """Its stated title is left alone: the parser gives that in the wrong encoding."""
    # A new file with a password is kept inside one of the old kind.
    if "EncryptedPackage".encode("utf-16-le") in body:
        raise PageError(_ENCRYPTED)
    return _parse(body, "doc")  # the parser tells the three old formats apart


def parse_zipped_office(body: bytes) -> RawDocument:
    try:
        with ZipFile(BytesIO(body)) as archive:
            members = archive.infolist()
            # Pictures and films may be stored as they are, so only what unpacking adds is counted.
            if sum(member.file_size for member in members) - len(body) > MOST_UNPACKED_BYTES:
                raise PageError(f"it unpacks to over {MOST_UNPACKED_BYTES >> 20} MiB, as a zip bomb does")
            properties = archive.read(_PROPERTIES) if _PROPERTIES in archive.namelist() else b""
    except (BadZipFile, UnicodeError, zlib.error) as error:
        raise PageError(f"{_CORRUPT}: {error}") from error
    folders = (member.filename.partition("/")[0] for member in members)
    if not (named := next(filter(None, map(_FORMAT_BY_FOLDER.get, folders)), None)):
        raise PageError("it is a zip archive, and no Word, Excel or PowerPoint file")
    root = _xml(properties) if properties else None
    return _parse(body, named, "" if root is None else root.findtext("{*}title") or "")


def parse_office_xml(xml: str) -> RawDocument:
    """Word's and Excel's single XML files, which report generators save as .doc and .xls."""
    if (root := _xml(xml.lstrip().encode())) is None:
        raise PageError(_CORRUPT)
    paragraphs = ["".join(run.text or "" for run in each.iter("{*}t")) for each in root.iter("{*}p")]
    rows = [" ".join("".join(map(str, cell.itertext())) for cell in row) for row in root.iter("{*}Row")]
    return RawDocument(_CONTENT_TYPES["xls" if rows else "doc"], "\n".join(paragraphs + rows))


def _xml(source: bytes) -> etree._Element | None:
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True)
    return etree.fromstring(source, parser)


def _parse(body: bytes, named: str, title: str = "") -> RawDocument:
    try:
        document = office_oxide.Document.from_bytes(body, named)  # type: ignore[arg-type]
        text, notices = _NOTICE_OF_A_CUT.subn("", document.plain_text())
        is_cut = notices or (document.format in ("doc", "ppt") and document.to_ir()["metadata"].get("text_truncated"))
    except office_oxide.OfficeOxideError as error:
        is_locked = re.search("encrypt|password", str(error), re.IGNORECASE)
        raise PageError(_ENCRYPTED if is_locked else f"the Office file cannot be read: {error}") from error
    loss = "only a part of the Office file could be read" if is_cut else None
    return RawDocument(_CONTENT_TYPES[document.format], text, title, loss_reason=loss)
