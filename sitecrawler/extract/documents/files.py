"""Defines the input and output of the document parsers, and detects a downloaded file's format."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from sitecrawler.extract.file_types import LEADING_PADDING, has_file_signature

MAX_CHARACTERS = 2_000_000
TRUNCATED_MESSAGE = f"its text was cut at {MAX_CHARACTERS:,} characters"
HEAD_BYTES = 1024

_OLD_OFFICE_EXTENSIONS = frozenset("doc dps et pps ppt rtf wps xls".split())
READABLE_EXTENSIONS = _OLD_OFFICE_EXTENSIONS | {"docx", "pdf", "pptx", "xlsx"}
_TEXT_EXTENSIONS = ("csv", "md", "tsv", "txt")

_OLD_OFFICE_TYPE = re.compile(r"/(?:x-|vnd\.)?(?:ms-?(?:word|excel|powerpoint)|rtf)$")
_PDF_OR_OOXML_TYPE = re.compile(r"/(?:x-)?pdf$|officedocument")
_TEXT_TYPES = ("text/plain", "text/csv", "text/markdown", "text/tab-separated-values")
_GENERIC_TYPE = re.compile(r"^$|octet-stream|download")

# A zip names its first member at byte 30, so an Office file is recognized before the download is complete.
_OFFICE_ZIP = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types]|\[trash]|(?:_rels|docProps|customXml|word|xl|ppt)/)", re.S
)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
_MARKUP = re.compile(rb"(?:\xff\xfe|\xfe\xff)?[\0\s]*<")


@dataclass(frozen=True, slots=True)
class DownloadedFile:
    """Holds the body and the metadata of a downloaded file that may be a document."""

    url: str
    name: str
    # The Content-Type header with its charset. It is empty for a file that an earlier run saved to disk.
    content_type: str
    body: bytes = field(repr=False)
    # The encoding that the user configured for the site.
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class RawDocument:
    """Holds the output of one format's parser, before the text is normalized and a title is chosen."""

    content_type: str
    text: str
    metadata_title: str = ""
    unread_pages: int = 0
    loss_reason: str | None = None


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    """Holds the title, text and date of a document, and says how much of it could not be read."""

    content_type: str
    title: str
    text: str
    published: str | None
    # The reason why the end of the text is missing, if it is.
    loss_reason: str | None
    # The number of PDF pages that gave no text because they are scanned or unreadable.
    unread_pages: int
    may_be_garbled: bool = False


class DocumentFormat(Enum):
    """Enumerates the formats of documents, each of which selects a parser. DAMAGED is for a file that fits none."""

    PDF = auto()
    OLD_OFFICE = auto()
    ZIPPED_OFFICE = auto()
    RTF = auto()
    MARKUP = auto()  # The file is HTML or XML with an Office extension or type. Office opens such files.
    TEXT = auto()
    DAMAGED = auto()  # The name or type claims a document, but the content is none of the above.


def detect_format(file: DownloadedFile) -> DocumentFormat | None:
    """Return the format of `file`: DAMAGED if it only claims to be a document, and None if it does not even that.

    The file's magic bytes decide, and its name and Content-Type count only where they are inconclusive. Only the first
    HEAD_BYTES of the body are needed.
    """
    head = LEADING_PADDING.sub(b"", file.body[:HEAD_BYTES])
    extension = file.name.rpartition(".")[2].lower() if "." in file.name else ""
    media_type = file.content_type.partition(";")[0].strip().lower()
    claims_old_office = extension in _OLD_OFFICE_EXTENSIONS or bool(_OLD_OFFICE_TYPE.search(media_type))
    claims_document = (
        claims_old_office or extension in READABLE_EXTENSIONS or bool(_PDF_OR_OOXML_TYPE.search(media_type))
    )

    if head.startswith(b"%PDF-"):
        return DocumentFormat.PDF
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return DocumentFormat.OLD_OFFICE
    if _OFFICE_ZIP.match(head) or (head.startswith(b"PK\x03\x04") and extension in READABLE_EXTENSIONS):
        return DocumentFormat.ZIPPED_OFFICE
    if head.startswith(b"{\\rtf"):
        return DocumentFormat.RTF
    if has_file_signature(head):
        # The Content-Type is ignored here, because some download scripts send everything as application/msword.
        return DocumentFormat.DAMAGED if extension in READABLE_EXTENSIONS else None
    if claims_document and b"%PDF-" in head:
        return DocumentFormat.PDF
    if head.startswith(_UTF16_BOMS) or "utf-16" in file.content_type.lower() or not _CONTROL_BYTE.search(head):
        is_markup = _MARKUP.match(head)
        if is_markup and claims_old_office and extension not in READABLE_EXTENSIONS - _OLD_OFFICE_EXTENSIONS:
            return DocumentFormat.MARKUP
        if extension in _TEXT_EXTENSIONS or (extension == "xls" and b"\t" in head):
            return DocumentFormat.TEXT
        is_unlabelled = not (extension or is_markup) and _GENERIC_TYPE.search(media_type)
        if head and not claims_document and (media_type in _TEXT_TYPES or is_unlabelled):
            return DocumentFormat.TEXT
    return DocumentFormat.DAMAGED if extension in READABLE_EXTENSIONS or (claims_document and not extension) else None
