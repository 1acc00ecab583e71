"""Defines the input and output of the document parsers, and detects a downloaded file's format."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.responses.file_types import FILE_EXTENSIONS, LEADING_PADDING, has_file_signature

MAX_CHARACTERS = 2_000_000
TRUNCATED_MESSAGE = f"its text was cut at {MAX_CHARACTERS:,} characters"
HEAD_BYTES = 1024

_OLD_OFFICE_EXTENSIONS = frozenset("doc dps et pps ppt rtf wps xls".split())
BINARY_EXTENSIONS = _OLD_OFFICE_EXTENSIONS | {"docx", "ofd", "pdf", "pptx", "xlsx"}
READABLE_EXTENSIONS = BINARY_EXTENSIONS | {"zip"}
TEXT_EXTENSIONS = frozenset(["csv", "md", "tsv", "txt"])

_OLD_OFFICE_TYPE = lazy_regex(r"/(?:x-|vnd\.)?(?:ms-?(?:word|excel|powerpoint)|rtf)$")
_NEW_FORMAT_TYPE = lazy_regex(r"/(?:x-)?(?:pdf|ofd)$|officedocument")
_TEXT_TYPES = ("text/plain", "text/csv", "text/markdown", "text/tab-separated-values")
_GENERIC_TYPE = lazy_regex(r"^$|octet-stream|download")

# A zip names its first member at byte 30, so an Office or OFD file is recognized before the download is complete.
_ZIPPED_DOCUMENT = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types]|\[trash]|OFD\.xml|(?:Doc_\d+|_rels|docProps|customXml|word|xl|ppt)/)", re.S
)
_ZIP_HEADER = re.compile(rb"PK\x03\x04.{22}(?P<name_length>..)..", re.S)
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
    # The heading, if the size of its type shows which it is.
    heading: str = ""
    # The page headers and footers, which are searched but give no title or date.
    margin_text: str = ""


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    """Holds the title, text and date of a document, and says how much of it could not be read."""

    content_type: str
    title: str
    text: str
    published: str | None
    # The reason why the end of the text is missing, if it is.
    loss_reason: str | None
    # The number of PDF or OFD pages that gave no text because they are scanned or unreadable.
    unread_pages: int
    may_be_garbled: bool = False
    # False if the document has no title or heading, so that the text of a link to it makes a better `title`.
    has_own_title: bool = True


class DocumentFormat(Enum):
    """Enumerates the formats of documents, each of which selects a parser. DAMAGED is for a file that fits none."""

    PDF = auto()
    OLD_OFFICE = auto()
    ZIPPED_DOCUMENT = auto()  # The file is a zip that begins as, or is named as, an Office or OFD file.
    ARCHIVE = auto()  # The file is any other zip. Only all of it shows whether it holds documents.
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
    extension = get_name_extension(file.name)
    media_type = file.content_type.partition(";")[0].strip().lower()
    claims_old_office = extension in _OLD_OFFICE_EXTENSIONS or bool(_OLD_OFFICE_TYPE.search(media_type))
    claims_document = claims_old_office or extension in BINARY_EXTENSIONS or bool(_NEW_FORMAT_TYPE.search(media_type))

    if head.startswith(b"%PDF-"):
        return DocumentFormat.PDF
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return DocumentFormat.OLD_OFFICE
    if _ZIPPED_DOCUMENT.match(head) or (head.startswith(b"PK\x03\x04") and extension in BINARY_EXTENSIONS):
        return DocumentFormat.ZIPPED_DOCUMENT
    # A JAR or an EPUB is a zip too.
    if _ZIP_HEADER.match(head) and (extension == "zip" or extension not in FILE_EXTENSIONS):
        return DocumentFormat.ARCHIVE
    if head.startswith(b"{\\rtf"):
        return DocumentFormat.RTF
    if has_file_signature(head):
        # The Content-Type is ignored here, because some download scripts send everything as application/msword.
        return DocumentFormat.DAMAGED if extension in BINARY_EXTENSIONS else None
    if claims_document and b"%PDF-" in head:
        return DocumentFormat.PDF
    if head.startswith(_UTF16_BOMS) or "utf-16" in file.content_type.lower() or not _CONTROL_BYTE.search(head):
        is_markup = _MARKUP.match(head)
        if is_markup and claims_old_office and extension not in BINARY_EXTENSIONS - _OLD_OFFICE_EXTENSIONS:
            return DocumentFormat.MARKUP
        if extension in TEXT_EXTENSIONS or (extension == "xls" and b"\t" in head):
            return DocumentFormat.TEXT
        is_unlabelled = not (extension or is_markup) and _GENERIC_TYPE.search(media_type)
        if head and not claims_document and (media_type in _TEXT_TYPES or is_unlabelled):
            return DocumentFormat.TEXT
    return DocumentFormat.DAMAGED if extension in BINARY_EXTENSIONS or (claims_document and not extension) else None


def get_name_extension(name: str) -> str:
    """Return the extension of a file's name in lower case, or "" if it has none."""
    return name.rpartition(".")[2].lower() if "." in name else ""


def list_first_members(body: bytes) -> list[str]:
    """Return the paths of the files that begin in the first HEAD_BYTES of a zip, with a character for each byte."""
    head = body[:HEAD_BYTES]
    spans = ((match.end(), int.from_bytes(match["name_length"], "little")) for match in _ZIP_HEADER.finditer(head))
    paths = (head[start : start + length].decode("latin-1") for start, length in spans if start + length <= len(head))
    return [path for path in paths if not (path.isascii() and path.endswith(("/", "\\")))]
