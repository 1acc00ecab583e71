"""Tells what a file is by its first bytes. Its name and type decide only where those leave it open."""

import re
from enum import Enum, auto

from sitecrawler.documents.files import File
from sitecrawler.extract.media import PADDING, has_file_signature

HEAD_BYTES = 1024

_OLD_OFFICE_ENDINGS = frozenset("doc dps et pps ppt rtf wps xls".split())
READ_ENDINGS = _OLD_OFFICE_ENDINGS | {"docx", "pdf", "pptx", "xlsx"}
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


class Kind(Enum):
    PDF = auto()
    OLD_OFFICE = auto()
    ZIPPED_OFFICE = auto()
    RTF = auto()
    MARKUP = auto()  # HTML or XML under an Office name, which Office opens
    TEXT = auto()
    DAMAGED = auto()  # called a document, and none of the above


def kind_of(file: File) -> Kind | None:
    """None if it is no document. The first HEAD_BYTES of its body are enough."""
    head = PADDING.sub(b"", file.body[:HEAD_BYTES])
    ending = file.name.rpartition(".")[2].lower() if "." in file.name else ""
    media_type = file.content_type.partition(";")[0].strip().lower()
    is_called_old = ending in _OLD_OFFICE_ENDINGS or bool(_OLD_OFFICE_TYPE.search(media_type))
    is_called_one = is_called_old or ending in READ_ENDINGS or bool(_OTHER_READ_TYPE.search(media_type))

    if head.startswith(b"%PDF-"):
        return Kind.PDF
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return Kind.OLD_OFFICE
    if _OFFICE_ZIP.match(head) or (head.startswith(b"PK\x03\x04") and ending in READ_ENDINGS):
        return Kind.ZIPPED_OFFICE
    if head.startswith(b"{\\rtf"):
        return Kind.RTF
    if has_file_signature(head):
        # Some download scripts call all that they send application/msword.
        return Kind.DAMAGED if ending in READ_ENDINGS else None
    if is_called_one and b"%PDF-" in head:
        return Kind.PDF
    if head.startswith(_UTF16_MARKS) or "utf-16" in file.content_type.lower() or not _CONTROL_BYTE.search(head):
        is_markup = _MARKUP.match(head)
        if is_markup and is_called_old and ending not in READ_ENDINGS - _OLD_OFFICE_ENDINGS:
            return Kind.MARKUP
        if ending in _TEXT_ENDINGS or (ending == "xls" and b"\t" in head):
            return Kind.TEXT
        is_unlabelled = not (ending or is_markup) and _SAYS_NOTHING.search(media_type)
        if head and not is_called_one and (media_type in _TEXT_TYPES or is_unlabelled):
            return Kind.TEXT
    return Kind.DAMAGED if ending in READ_ENDINGS or (is_called_one and not ending) else None
