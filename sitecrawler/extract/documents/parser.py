"""Extracts the title, text and date of a document. This runs in the sandbox, and imports parsers on demand."""

import re
import unicodedata
from html import escape

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.exceptions import PageError
from sitecrawler.extract.dates import find_publication_date
from sitecrawler.extract.documents.files import (
    MAX_CHARACTERS,
    READABLE_EXTENSIONS,
    TRUNCATED_MESSAGE,
    DocumentFormat,
    DownloadedFile,
    ParsedDocument,
    RawDocument,
)
from sitecrawler.extract.element_index import ElementIndex
from sitecrawler.extract.file_types import LEADING_PADDING
from sitecrawler.extract.layout import build_layout
from sitecrawler.extract.text import normalize_space

_LINE = re.compile(r"[^\n\r\v\f]+")
_OFFICE_XML = re.compile(r"<\?mso-application|<(?:w:wordDocument|pkg:package|(?:ss:)?Workbook)\b")
# A document's date is at the top, or under the signature at the end.
_FIRST_LINES, _LAST_LINES = 8, 3

_MAX_TITLE_LENGTH = 120
_TITLE_LINES = 5
_USELESS_TITLE = re.compile(
    rf"""^microsoft\ (?:office\ )?(?:word|excel|powerpoint)\ - | ^新建 | ^[a-z]:\\ | [\ufffd] | [\xa1-\xff]{{4}}
    | \.(?:{"|".join(sorted(READABLE_EXTENSIONS))}|txt|dvi|tex|indd|cdr|html?)$
    | ^[\W\d_]* (?:
        untitled(?:\ document)? | unnamed | unknown | anonymous | unspecified | none | title | (?:word\ )?document
        | (?:powerpoint\ )?(?:presentation|演示文稿) | slide | sheet | book | print | about:blank
        | 无标题 | 未命名 | 标题 | 文档 | 幻灯片 | 工作[簿表] | 下载 | 附[件表录]?[一二三四五六七八九十]*
    )? [\W\d_]*$""",
    re.IGNORECASE | re.VERBOSE,
)
_FILE_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,8}$")

# Fonts use one glyph for a character and its radical, and many PDFs map that glyph to the radical's code point.
_RADICALS = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
# NFKC has no mapping for these radicals, except that it maps the last to a traditional character.
_RADICALS |= {
    pair[0]: pair[1]
    for pair in """⺎兀 ⺒巳 ⺓幺 ⺟母 ⺠民 ⻁虎 ⻄西 ⻅见 ⻆角 ⻉贝 ⻋车 ⻑長 ⻓长 ⻔门
    ⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 ⻝食 ⻡首 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄
    ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 ⻳龟 ⼾户""".split()
}
_RADICAL = re.compile(f"[{''.join(_RADICALS)}]")
_COMPATIBILITY_IDEOGRAPHS = re.compile("[\uf900-\ufaff]+")
_CJK_CHARACTER = "[\u3005\u3007\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
_SPACE_IN_CHINESE = re.compile(f"(?<={_CJK_CHARACTER}) (?={_CJK_CHARACTER})")
_NEWLINE_IN_CHINESE = re.compile(f"(?:(?<={_CJK_CHARACTER})|(?<=[，、]))\n(?={_CJK_CHARACTER})")


def parse_document(kind: DocumentFormat, decoded: str, file: DownloadedFile) -> ParsedDocument:
    """Extract the title, text and date of a document. Raises PageError if it has no readable text.

    For the TEXT and MARKUP formats, the caller passes the file's text as `decoded`. The others are read from its body.
    """
    raw = _run_parser(kind, decoded, LEADING_PADDING.sub(b"", file.body))
    lines, is_truncated = _split_lines(raw.text)
    if not lines:
        raise PageError("the document has no text: it may hold only pictures, or be corrupt")
    if kind is DocumentFormat.PDF:
        lines = list(map(normalize_chinese, lines))
    text = "\n".join(lines)
    return ParsedDocument(
        content_type=raw.content_type,
        title=choose_title(raw.metadata_title, lines, file.name),
        text=(unwrap_chinese(text) if kind is DocumentFormat.PDF else text)[:MAX_CHARACTERS],
        published=_find_date(lines, file.url),
        loss_reason=TRUNCATED_MESSAGE if is_truncated else raw.loss_reason,
        unread_pages=raw.unread_pages,
    )


def choose_title(metadata_title: str, lines: list[str], file_name: str) -> str:
    """Return a document's title, shortened if long: the first meaningful candidate, or else `file_name`.

    The candidates are `metadata_title`, the file name's stem if it has a space or non-ASCII text, and the first
    `lines`. The title in the metadata is often useless: a program's default, or the name of another file.
    """
    candidates = [metadata_title]
    stem = _FILE_EXTENSION.sub("", file_name)
    # A person chose a name such as 招标文件.pdf, while a program generated W020260405123.pdf.
    if " " in stem or not stem.isascii():
        candidates.append(stem)
    candidates += lines[:_TITLE_LINES]
    title = next((text for text in map(normalize_space, candidates) if not _USELESS_TITLE.search(text)), file_name)
    return title if len(title) <= _MAX_TITLE_LENGTH else f"{title[:_MAX_TITLE_LENGTH]}…"


def normalize_chinese(line: str) -> str:
    """Make Chinese from a PDF searchable: use the standard form of each character, and remove spaces between them."""
    line = _RADICAL.sub(lambda match: _RADICALS[match[0]], line)
    return _SPACE_IN_CHINESE.sub(
        "", _COMPATIBILITY_IDEOGRAPHS.sub(lambda match: unicodedata.normalize("NFC", match[0]), line)
    )


def unwrap_chinese(text: str) -> str:
    """Remove the line breaks between Chinese characters, so that a phrase that wraps in a PDF can be found.

    A PDF marks no paragraphs, and table cells wrap at any width, so this may also join a heading to the next line.
    """
    return _NEWLINE_IN_CHINESE.sub("", text)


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

    if kind is DocumentFormat.MARKUP:
        return office.parse_office_xml(decoded)
    return office.parse_old_office(body) if kind is DocumentFormat.OLD_OFFICE else office.parse_zipped_office(body)


def _find_date(lines: list[str], url: str) -> str | None:
    """Return the date in a document's first or last lines, which are read as those of a page, or else in its URL."""
    edge_lines = lines[:_FIRST_LINES] + lines[_FIRST_LINES:][-_LAST_LINES:]
    root = LexborHTMLParser("".join(f"<p>{escape(line)}</p>" for line in edge_lines)).root
    assert root is not None
    return find_publication_date(ElementIndex(root), build_layout(root), [_FIRST_LINES], "", url)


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
