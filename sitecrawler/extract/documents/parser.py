"""Extracts the title, text and date of a document. This runs in the sandbox, and imports parsers on demand."""

import unicodedata
from dataclasses import replace
from functools import partial

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.exceptions import PageError
from sitecrawler.extract.dates.finder import find_document_date
from sitecrawler.extract.documents.archive import parse_archive
from sitecrawler.extract.documents.files import (
    BINARY_EXTENSIONS,
    MAX_CHARACTERS,
    TRUNCATED_MESSAGE,
    DocumentFormat,
    DownloadedFile,
    ParsedDocument,
    RawDocument,
    detect_format,
    get_name_extension,
)
from sitecrawler.extract.documents.titles import choose_title
from sitecrawler.extract.documents.zip_package import UnpackBudget, ZipPackage
from sitecrawler.extract.encodings import detect_encoding
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import build_layout
from sitecrawler.extract.responses.file_types import LEADING_PADDING
from sitecrawler.extract.text import normalize_space

_LINE = lazy_regex(r"[^\n\r\v\f]+")
_OFFICE_XML = lazy_regex(r"<\?mso-application|<(?:w:wordDocument|pkg:package|(?:ss:)?Workbook)\b")

_MAX_NESTED_ARCHIVES = 3
# Text takes at most four bytes for a character.
_MAX_TEXT_MEMBER_BYTES = 4 * MAX_CHARACTERS
_FIXED_LAYOUT_TYPES = ("application/pdf", "application/ofd")
# A zip is an Office file if it has one of these.
_OFFICE_PARTS = frozenset(["word/document.xml", "xl/workbook.xml", "ppt/presentation.xml"])

# Fonts use one glyph for a character and its radical, and many PDFs map that glyph to the radical's code point.
_RADICALS = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
# NFKC has no mapping for these radicals, except that it maps the last to a traditional character.
_RADICALS |= {
    pair[0]: pair[1]
    for pair in """⺎兀 ⺒巳 ⺓幺 ⺟母 ⺠民 ⻁虎 ⻄西 ⻅见 ⻆角 ⻉贝 ⻋车 ⻑長 ⻓长 ⻔门
    ⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 ⻝食 ⻡首 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄
    ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 ⻳龟 ⼾户""".split()
}
_RADICAL = lazy_regex(f"[{''.join(_RADICALS)}]")
_COMPATIBILITY_IDEOGRAPHS = lazy_regex("[\uf900-\ufaff]+")
_CJK_CHARACTER = "[\u3005\u3007\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
_SPACE_IN_CHINESE = lazy_regex(f"(?<={_CJK_CHARACTER}) (?={_CJK_CHARACTER})")
_NEWLINE_IN_CHINESE = lazy_regex(f"(?:(?<={_CJK_CHARACTER})|(?<=[，、]))\n(?={_CJK_CHARACTER})")


def parse_document(kind: DocumentFormat, decoded: str, file: DownloadedFile) -> ParsedDocument | None:
    """Extract the title, text and date of a document. Raises PageError if it has no readable text.

    For the TEXT and MARKUP formats, the caller passes the file's text as `decoded`. The others are read from its body.
    Returns None for a zip that holds no documents.
    """
    return _parse(kind, decoded, file, UnpackBudget(), depth=0)


def normalize_chinese(line: str) -> str:
    """Make Chinese from a PDF searchable: use the standard form of each character, and remove spaces between them."""
    line = _RADICAL.sub(lambda match: _RADICALS[match[0]], line)
    return _SPACE_IN_CHINESE.sub(
        "", _COMPATIBILITY_IDEOGRAPHS.sub(lambda match: unicodedata.normalize("NFC", match[0]), line)
    )


def join_wrapped_chinese(text: str) -> str:
    """Remove the line breaks between Chinese characters, so that a phrase that wraps in a PDF can be found.

    A PDF marks no paragraphs, and table cells wrap at any width, so this may also join a heading to the next line.
    """
    return _NEWLINE_IN_CHINESE.sub("", text)


def _parse(
    kind: DocumentFormat, decoded: str, file: DownloadedFile, budget: UnpackBudget, depth: int
) -> ParsedDocument | None:
    """Parse a file that is inside `depth` zips. What a zip is, is decided by its members and not by its name."""
    body = LEADING_PADDING.sub(b"", file.body)
    if kind not in (DocumentFormat.ZIPPED_DOCUMENT, DocumentFormat.ARCHIVE):
        return _build_document(_run_parser(kind, decoded, body), file)
    package = ZipPackage(body, budget, file.encoding)
    if "ofd.xml" in map(str.lower, package.paths):
        from sitecrawler.extract.documents.ofd import parse_ofd

        return _build_document(parse_ofd(package), file)
    has_content_types = "[Content_Types].xml" in package.paths
    if not _OFFICE_PARTS.isdisjoint(package.paths) or (has_content_types and kind is DocumentFormat.ZIPPED_DOCUMENT):
        from sitecrawler.extract.documents.office import parse_zipped_office

        return _build_document(parse_zipped_office(package), file)
    if depth == _MAX_NESTED_ARCHIVES:
        raise PageError(f"it has zips nested over {_MAX_NESTED_ARCHIVES} deep, as a zip bomb does")
    document = parse_archive(package, file, partial(_parse_member, budget=budget, depth=depth + 1))
    if not document and get_name_extension(file.name) in BINARY_EXTENSIONS:
        raise PageError("it is a zip archive without documents, and not what its name says")
    return document


def _parse_member(file: DownloadedFile, budget: UnpackBudget, depth: int) -> ParsedDocument | None:
    """Parse a file from a zip, or return None if it is empty or no document."""
    budget.count_file()
    if not file.body or not (kind := detect_format(file)):
        return None
    if kind not in (DocumentFormat.TEXT, DocumentFormat.MARKUP):
        return _parse(kind, "", file, budget, depth)
    start = file.body[:_MAX_TEXT_MEMBER_BYTES]
    decoded = start.decode(detect_encoding(start, file.encoding), "replace")
    document = _build_document(_run_parser(kind, decoded, b""), file)
    return replace(document, loss_reason=TRUNCATED_MESSAGE) if len(start) < len(file.body) else document


def _build_document(raw: RawDocument, file: DownloadedFile) -> ParsedDocument:
    """Normalize a parser's text, and choose the title and the date. Raises PageError if there is no text."""
    (lines, is_truncated), (margin_lines, _) = _split_lines(raw.text), _split_lines(raw.margin_text)
    if not (lines or margin_lines):
        raise PageError("the document has no text: it may hold only pictures, or be corrupt")
    heading, text = normalize_space(raw.heading), "\n".join(lines + margin_lines)
    if raw.content_type in _FIXED_LAYOUT_TYPES:
        heading, lines = normalize_chinese(heading), list(map(normalize_chinese, lines))
        text = join_wrapped_chinese("\n".join(lines))
    title, has_own_title = choose_title(raw.metadata_title, lines, file.name, heading)
    return ParsedDocument(
        content_type=raw.content_type,
        title=title,
        text=text[:MAX_CHARACTERS],
        published=find_document_date(lines, file.url),
        loss_reason=TRUNCATED_MESSAGE if is_truncated else raw.loss_reason,
        unread_pages=raw.unread_pages,
        has_own_title=has_own_title,
    )


def _run_parser(kind: DocumentFormat, decoded: str, body: bytes) -> RawDocument:
    if kind is DocumentFormat.DAMAGED:
        raise PageError("the document is corrupt: its content is not what its name or type says")
    if kind is DocumentFormat.TEXT:
        return RawDocument("text/plain", decoded)
    if kind is DocumentFormat.MARKUP and not _OFFICE_XML.search(decoded[:2000]):
        tree = LexborHTMLParser(decoded)
        assert tree.root is not None
        return RawDocument("text/html", "\n".join(build_layout(tree.root).lines))
    if kind is DocumentFormat.RTF:
        from striprtf.striprtf import rtf_to_text

        text = rtf_to_text(body.decode("latin-1"), errors="replace")  # type: ignore[no-untyped-call]
        # RTF encodes a rare character as a surrogate pair, which the round trip through UTF-16 joins.
        return RawDocument("application/rtf", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    if kind is DocumentFormat.PDF:
        from sitecrawler.extract.documents.pdf import parse_pdf

        return parse_pdf(body)

    from sitecrawler.extract.documents import office

    return office.parse_office_xml(decoded) if kind is DocumentFormat.MARKUP else office.parse_old_office(body)


def _split_lines(text: str) -> tuple[list[str], bool]:
    """Return the normalized, non-empty lines of `text` up to MAX_CHARACTERS, and True if the text was longer."""
    lines, characters = [], -1
    for match in _LINE.finditer(text):
        if line := normalize_space(match[0][: 2 * MAX_CHARACTERS]):
            lines.append(line)
            characters += len(line) + 1
        if characters > MAX_CHARACTERS or len(match[0]) > 2 * MAX_CHARACTERS:
            return lines, True
    return lines, False
