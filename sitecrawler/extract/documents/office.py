"""Extracts text from old and new Word, Excel and PowerPoint files, and from WPS files in the same formats."""

import re
import zlib
from io import BytesIO
from zipfile import BadZipFile, ZipFile

import office_oxide
from lxml import etree

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import RawDocument

_MAX_UNPACKED_BYTES = 100 * 1024 * 1024

_OOXML = "application/vnd.openxmlformats-officedocument"
_CONTENT_TYPES = {
    "doc": "application/msword",
    "xls": "application/vnd.ms-excel",
    "ppt": "application/vnd.ms-powerpoint",
    "docx": f"{_OOXML}.wordprocessingml.document",
    "xlsx": f"{_OOXML}.spreadsheetml.sheet",
    "pptx": f"{_OOXML}.presentationml.presentation",
}
_FORMAT_BY_FOLDER = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}
_PROPERTIES = "docProps/core.xml"
# office_oxide inserts this notice into text that it has truncated.
_TRUNCATION_NOTICE = re.compile(r"\[(?:output|workbook) truncated: [^]]*]")
_ENCRYPTED = "the Office file is encrypted"
_CORRUPT = "the Office file is corrupt"


def parse_old_office(body: bytes) -> RawDocument:
    """Extract the text of a binary .doc, .xls or .ppt file. Raises PageError if it is encrypted or unreadable.

    Its title is not read, because office_oxide decodes that wrongly.
    """
    # A password-protected .docx, .xlsx or .pptx file is stored inside a container of the old format.
    if "EncryptedPackage".encode("utf-16-le") in body:
        raise PageError(_ENCRYPTED)
    return _extract_text(body, "doc")  # office_oxide detects which of the three old formats it is.


def parse_zipped_office(body: bytes) -> RawDocument:
    """Parse a .docx, .xlsx or .pptx file. Raises PageError if it is corrupt, a zip bomb or another kind of zip."""
    try:
        with ZipFile(BytesIO(body)) as archive:
            members = archive.infolist()
            # Images and videos may be stored uncompressed, so only the growth from unpacking is counted.
            if sum(member.file_size for member in members) - len(body) > _MAX_UNPACKED_BYTES:
                raise PageError(f"it unpacks to over {_MAX_UNPACKED_BYTES >> 20} MiB, as a zip bomb does")
            properties = archive.read(_PROPERTIES) if _PROPERTIES in archive.namelist() else b""
    except (BadZipFile, UnicodeError, zlib.error) as error:
        raise PageError(f"{_CORRUPT}: {error}") from error
    folders = (member.filename.partition("/")[0] for member in members)
    if not (extension := next(filter(None, map(_FORMAT_BY_FOLDER.get, folders)), None)):
        raise PageError("it is a zip archive, and no Word, Excel or PowerPoint file")
    root = _parse_xml(properties) if properties else None
    return _extract_text(body, extension, "" if root is None else root.findtext("{*}title") or "")


def parse_office_xml(xml: str) -> RawDocument:
    """Parse the single-file XML formats of Word and Excel, which report generators save as .doc and .xls."""
    if (root := _parse_xml(xml.lstrip().encode())) is None:
        raise PageError(_CORRUPT)
    paragraphs = ["".join(run.text or "" for run in paragraph.iter("{*}t")) for paragraph in root.iter("{*}p")]
    rows = [" ".join("".join(map(str, cell.itertext())) for cell in row) for row in root.iter("{*}Row")]
    return RawDocument(_CONTENT_TYPES["xls" if rows else "doc"], "\n".join(paragraphs + rows))


def _parse_xml(source: bytes) -> etree._Element | None:
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True)
    return etree.fromstring(source, parser)


def _extract_text(body: bytes, extension: str, title: str = "") -> RawDocument:
    try:
        document = office_oxide.Document.from_bytes(body, extension)  # type: ignore[arg-type]
        text, notices = _TRUNCATION_NOTICE.subn("", document.plain_text())
        is_truncated = notices or (
            document.format in ("doc", "ppt") and document.to_ir()["metadata"].get("text_truncated")
        )
    except office_oxide.OfficeOxideError as error:
        is_encrypted = re.search("encrypt|password", str(error), re.IGNORECASE)
        raise PageError(_ENCRYPTED if is_encrypted else f"the Office file cannot be read: {error}") from error
    loss_reason = "only a part of the Office file could be read" if is_truncated else None
    return RawDocument(_CONTENT_TYPES[document.format], text, title, loss_reason=loss_reason)
