"""A file on its way to a parser, and what comes back."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from sitecrawler.extract.file_types import LEADING_PADDING, has_file_signature

MAX_CHARACTERS = 2_000_000
TRUNCATED_MESSAGE = f"its text was cut at {MAX_CHARACTERS:,} characters"


@dataclass(frozen=True, slots=True)
class DownloadedFile:
    url: str
    name: str
    # The header, with its charset. Empty for a file that an earlier run saved.
    content_type: str
    body: bytes = field(repr=False)
    # The one that the user has named for the site.
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class RawDocument:
    """As a parser gives it."""

    content_type: str
    text: str
    metadata_title: str = ""
    unread_pages: int = 0
    loss_reason: str | None = None


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    content_type: str
    title: str
    text: str
    published: str | None
    # Why the end of its text is missing.
    loss_reason: str | None
    unread_pages: int
    may_be_garbled: bool = False


# MERGED documents.kinds: Tells what a file is by its first bytes. Its name and type decide only where those leave it
# open.


HEAD_BYTES = 1024

_OLD_OFFICE_ENDINGS = frozenset("doc dps et pps ppt rtf wps xls".split())
READABLE_EXTENSIONS = _OLD_OFFICE_ENDINGS | {"docx", "pdf", "pptx", "xlsx"}
_TEXT_ENDINGS = ("csv", "md", "tsv", "txt")

_OLD_OFFICE_TYPE = re.compile(r"/(?:x-|vnd\.)?(?:ms-?(?:word|excel|powerpoint)|rtf)$")
_OTHER_READ_TYPE = re.compile(r"/(?:x-)?pdf$|officedocument")
_TEXT_TYPES = ("text/plain", "text/csv", "text/markdown", "text/tab-separated-values")
_SAYS_NOTHING = re.compile(r"^$|octet-stream|download")

# A zip names its first member at byte 30, which tells an Office file from an archive before either is whole.
_OFFICE_ZIP = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types]|\[trash]|(?:_rels|docProps|customXml|word|xl|ppt)/)", re.S
)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_MARKUP = re.compile(rb"(?:\xff\xfe|\xfe\xff)?[\0\s]*<")


class DocumentFormat(Enum):
    PDF = auto()
    OLD_OFFICE = auto()
    ZIPPED_OFFICE = auto()
    RTF = auto()
    MARKUP = auto()  # HTML or XML under an Office name, which Office opens
    TEXT = auto()
    DAMAGED = auto()  # called a document, and none of the above


def detect_format(file: DownloadedFile) -> DocumentFormat | None:
    """None if it is no document. The first HEAD_BYTES of its body are enough."""
    head = LEADING_PADDING.sub(b"", file.body[:HEAD_BYTES])
    ending = file.name.rpartition(".")[2].lower() if "." in file.name else ""
    media_type = file.content_type.partition(";")[0].strip().lower()
    is_called_old = ending in _OLD_OFFICE_ENDINGS or bool(_OLD_OFFICE_TYPE.search(media_type))
    is_called_one = is_called_old or ending in READABLE_EXTENSIONS or bool(_OTHER_READ_TYPE.search(media_type))

    if head.startswith(b"%PDF-"):
        return DocumentFormat.PDF
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return DocumentFormat.OLD_OFFICE
    if _OFFICE_ZIP.match(head) or (head.startswith(b"PK\x03\x04") and ending in READABLE_EXTENSIONS):
        return DocumentFormat.ZIPPED_OFFICE
    if head.startswith(b"{\\rtf"):
        return DocumentFormat.RTF
    if has_file_signature(head):
        # Some download scripts call all that they send application/msword.
        return DocumentFormat.DAMAGED if ending in READABLE_EXTENSIONS else None
    if is_called_one and b"%PDF-" in head:
        return DocumentFormat.PDF
    if head.startswith(_UTF16_MARKS) or "utf-16" in file.content_type.lower() or not _CONTROL_BYTE.search(head):
        is_markup = _MARKUP.match(head)
        if is_markup and is_called_old and ending not in READABLE_EXTENSIONS - _OLD_OFFICE_ENDINGS:
            return DocumentFormat.MARKUP
        if ending in _TEXT_ENDINGS or (ending == "xls" and b"\t" in head):
            return DocumentFormat.TEXT
        is_unlabelled = not (ending or is_markup) and _SAYS_NOTHING.search(media_type)
        if head and not is_called_one and (media_type in _TEXT_TYPES or is_unlabelled):
            return DocumentFormat.TEXT
    return DocumentFormat.DAMAGED if ending in READABLE_EXTENSIONS or (is_called_one and not ending) else None
