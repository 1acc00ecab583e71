"""Extracts text from old and new Word, Excel and PowerPoint files, and from WPS files in the same formats."""

import re
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import office_oxide
from lxml import etree

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import RawDocument
from sitecrawler.extract.documents.zip_package import ZipPackage
from sitecrawler.extract.lazy_regex import lazy_regex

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
_MEDIA_PART = lazy_regex(r"\w+/(?:media|fonts)/")
_WORD_MARGIN_PART = lazy_regex(r"word/(?:header|footer)\w*\.xml")
_PRINT_MARGINS = re.compile(rb"<((?:\w+:)?headerFooter)\b[^<>]*+(?<!/)>.*?(?:</\1>|\Z)", re.DOTALL)
# Excel and PowerPoint write a control character as _x000D_, and the underscore of such a text as _x005F_.
_ESCAPE = lazy_regex(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_PROPERTIES = "docProps/core.xml"
# office_oxide inserts this notice into text that it has truncated.
_TRUNCATION_NOTICE = lazy_regex(r"\[(?:output|workbook) truncated: [^]]*]")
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


def parse_zipped_office(package: ZipPackage) -> RawDocument:
    """Parse a .docx, .xlsx or .pptx file. Raises PageError if it is corrupt, a zip bomb or another kind of zip.

    office_oxide mixes page headers and footers into the text, so it is given a copy of the file without them.
    """
    folders = (path.partition("/")[0] for path in package.paths)
    if not (extension := next(filter(None, map(_FORMAT_BY_FOLDER.get, folders)), None)):
        raise PageError("it is a zip archive, and no Word, Excel or PowerPoint file")
    package.check_size(path for path in package.paths if not _MEDIA_PART.match(path))
    title, margin_lines = "", []
    with ZipFile(copy := BytesIO(), "w") as archive:
        for path in package.paths:
            part = b"" if _MEDIA_PART.match(path) else package.read(path)
            if path == _PROPERTIES and (root := _parse_xml(part)) is not None:
                title = root.findtext("{*}title") or ""
            elif _WORD_MARGIN_PART.fullmatch(path) and (root := _parse_xml(part)) is not None:
                margin_lines += _get_paragraphs(root)
                del root[:]
                part = etree.tostring(root)
            elif path.startswith("xl/"):
                part = _PRINT_MARGINS.sub(b"", part, count=1)
            archive.writestr(path, part)
    document = _extract_text(copy.getvalue(), extension, title)
    text = document.text if extension == "docx" else _ESCAPE.sub(lambda code: chr(int(code[1], 16)), document.text)
    return replace(document, text=text, margin_text="\n".join(dict.fromkeys(margin_lines)))


def parse_office_xml(xml: str) -> RawDocument:
    """Parse the single-file XML formats of Word and Excel, which report generators save as .doc and .xls."""
    if (root := _parse_xml(xml.lstrip().encode())) is None:
        raise PageError(_CORRUPT)
    rows = [" ".join("".join(map(str, cell.itertext())) for cell in row) for row in root.iter("{*}Row")]
    return RawDocument(_CONTENT_TYPES["xls" if rows else "doc"], "\n".join(_get_paragraphs(root) + rows))


def _get_paragraphs(root: etree._Element) -> list[str]:
    """Return the text of each paragraph in Word's XML, with a space for each tab and line break."""
    return [
        "".join(run.text or " " for run in paragraph.iter("{*}t", "{*}tab", "{*}br")) for paragraph in root.iter("{*}p")
    ]


def _parse_xml(source: bytes) -> etree._Element | None:
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True)
    try:
        return etree.fromstring(source, parser)
    except etree.XMLSyntaxError:
        return None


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
