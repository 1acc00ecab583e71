"""Everything that is wanted from a document. It runs in the sandbox, and imports only the parser that it needs."""

import re
import unicodedata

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
# A date stands at the top, or under the signature.
_FIRST_LINES, _LAST_LINES = 8, 3


def parse_document(kind: DocumentFormat, decoded: str, file: DownloadedFile) -> ParsedDocument:
    """`decoded` is the text of the kinds that have an encoding. Raises PageError."""
    parsed = _parse(kind, decoded, LEADING_PADDING.sub(b"", file.body))
    lines, is_cut = _lines(parsed.text)
    if not lines:
        raise PageError("the document has no text: it may hold only pictures, or be corrupt")
    if kind is DocumentFormat.PDF:
        lines = list(map(normalize_chinese, lines))
    text = "\n".join(lines)
    ends = lines[:_FIRST_LINES] + lines[_FIRST_LINES:][-_LAST_LINES:]
    return ParsedDocument(
        content_type=parsed.content_type,
        title=choose_title(parsed.metadata_title, lines, file.name),
        text=(unwrap_chinese(text) if kind is DocumentFormat.PDF else text)[:MAX_CHARACTERS],
        published=find_publication_date(ElementIndex(LexborHTMLParser("")), ends, _FIRST_LINES, file.url),
        loss_reason=TRUNCATED_MESSAGE if is_cut else parsed.loss_reason,
        unread_pages=parsed.unread_pages,
    )


def _parse(kind: DocumentFormat, decoded: str, body: bytes) -> RawDocument:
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
        # RTF spells a rare character as two halves.
        return RawDocument("application/rtf", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    if kind is DocumentFormat.PDF:
        from sitecrawler.extract.documents.pdf import parse_pdf

        return parse_pdf(body)

    from sitecrawler.extract.documents import office

    if kind is DocumentFormat.MARKUP:
        return office.parse_office_xml(decoded)
    return office.parse_old_office(body) if kind is DocumentFormat.OLD_OFFICE else office.parse_zipped_office(body)


def _lines(text: str) -> tuple[list[str], bool]:
    """Tidied, as far as the limit, and whether there was more."""
    lines, characters = [], -1
    for found in _LINE.finditer(text):
        if line := normalize_space(found[0][: 2 * MAX_CHARACTERS]):
            lines.append(line)
            characters += len(line) + 1
        if characters > MAX_CHARACTERS or len(found[0]) > 2 * MAX_CHARACTERS:
            return lines, True
    return lines, False


# MERGED documents.titles: Picks a document's title. The one that it states is often a program's default, or a file's
# name.


_LONGEST = 120
_LINES_TRIED = 5
_JUNK = re.compile(
    rf"""^microsoft\ (?:office\ )?(?:word|excel|powerpoint)\ - | ^新建 | ^[a-z]:\\ | [\ufffd] | [\xa1-\xff]{{4}}
    | \.(?:{"|".join(sorted(READABLE_EXTENSIONS))}|txt|dvi|tex|indd|cdr|html?)$
    | ^[\W\d_]* (?:
        untitled(?:\ document)? | unnamed | unknown | anonymous | unspecified | none | title | (?:word\ )?document
        | (?:powerpoint\ )?(?:presentation|演示文稿) | slide | sheet | book | print | about:blank
        | 无标题 | 未命名 | 标题 | 文档 | 幻灯片 | 工作[簿表] | 下载 | 附[件表录]?[一二三四五六七八九十]*
    )? [\W\d_]*$""",
    re.IGNORECASE | re.VERBOSE,
)
_ENDING = re.compile(r"\.[A-Za-z0-9]{1,8}$")


def choose_title(stated: str, lines: list[str], file_name: str) -> str:
    stem = _ENDING.sub("", file_name)
    # W020260405123.pdf was named by a program, and 招标文件.pdf by a person.
    is_worded = " " in stem or not stem.isascii()
    candidates = map(normalize_space, (stated, stem * is_worded, *lines[:_LINES_TRIED]))
    title = next((each for each in candidates if not _JUNK.search(each)), file_name)
    return title if len(title) <= _LONGEST else f"{title[:_LONGEST]}…"


# MERGED documents.typeset: Undoes what typesetting does to Chinese, so that a phrase in a PDF is found.


# Fonts share one shape between a character and its radical, and many PDFs name the radical.
_RADICALS = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0x2F00, 0x2FD6)}
# Unicode gives no such form for these, and for the last only the traditional one.
_RADICALS |= {
    pair[0]: pair[1]
    for pair in """⺎兀 ⺒巳 ⺓幺 ⺟母 ⺠民 ⻁虎 ⻄西 ⻅见 ⻆角 ⻉贝 ⻋车 ⻑長 ⻓长 ⻔门
    ⻗雨 ⻘青 ⻙韦 ⻚页 ⻛风 ⻜飞 ⻝食 ⻡首 ⻢马 ⻣骨 ⻤鬼 ⻥鱼 ⻦鸟 ⻧卤 ⻨麦 ⻩黄
    ⻪黾 ⻫斉 ⻬齐 ⻭歯 ⻮齿 ⻯竜 ⻰龙 ⻱龜 ⻲亀 ⻳龟 ⼾户""".split()
}
_RADICAL = re.compile(f"[{''.join(_RADICALS)}]")
_COMPATIBLE = re.compile("[\uf900-\ufaff]+")
_CHARACTER = "[\u3005\u3007\u3041-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
_GAP = re.compile(f"(?<={_CHARACTER}) (?={_CHARACTER})")
_WRAP = re.compile(f"(?:(?<={_CHARACTER})|(?<=[，、]))\n(?={_CHARACTER})")


def normalize_chinese(line: str) -> str:
    line = _RADICAL.sub(lambda found: _RADICALS[found[0]], line)
    return _GAP.sub("", _COMPATIBLE.sub(lambda found: unicodedata.normalize("NFC", found[0]), line))


def unwrap_chinese(text: str) -> str:
    """A PDF has no paragraphs, and a table's cell wraps at any width. So a heading may be joined to what follows."""
    return _WRAP.sub("", text)
