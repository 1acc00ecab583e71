"""Everything that is wanted from a document. It runs in the sandbox, and imports only the parser that it needs."""

import re

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.documents.files import CUT, MOST_CHARACTERS, Contents, File, Parsed
from sitecrawler.documents.kinds import Kind
from sitecrawler.documents.titles import title_of
from sitecrawler.documents.typeset import as_typed, unwrapped
from sitecrawler.errors import PageError
from sitecrawler.extract.dates import find_published
from sitecrawler.extract.landmarks import Landmarks
from sitecrawler.extract.layout import lay_out, tidy
from sitecrawler.extract.media import PADDING

_LINE = re.compile(r"[^\n\r\v\f]+")
_OFFICE_XML = re.compile(r"<\?mso-application|<(?:w:wordDocument|pkg:package|(?:ss:)?Workbook)\b")
# A date stands at the top, or under the signature.
_FIRST_LINES, _LAST_LINES = 8, 3


def read_document(kind: Kind, decoded: str, file: File) -> Contents:
    """`decoded` is the text of the kinds that have an encoding. Raises PageError."""
    parsed = _parse(kind, decoded, PADDING.sub(b"", file.body))
    lines, is_cut = _lines(parsed.text)
    if not lines:
        raise PageError("the document has no text: it may hold only pictures, or be corrupt")
    if kind is Kind.PDF:
        lines = list(map(as_typed, lines))
    text = "\n".join(lines)
    ends = lines[:_FIRST_LINES] + lines[_FIRST_LINES:][-_LAST_LINES:]
    return Contents(
        content_type=parsed.content_type,
        title=title_of(parsed.stated_title, lines, file.name),
        text=(unwrapped(text) if kind is Kind.PDF else text)[:MOST_CHARACTERS],
        published=find_published(Landmarks(LexborHTMLParser("")), ends, _FIRST_LINES, file.url),
        loss=CUT if is_cut else parsed.loss,
        unread_pages=parsed.unread_pages,
    )


def _parse(kind: Kind, decoded: str, body: bytes) -> Parsed:
    if kind is Kind.DAMAGED:
        raise PageError("the document is corrupt: its content is not what its name or type says")
    if kind is Kind.TEXT:
        return Parsed("text/plain", decoded)
    if kind is Kind.MARKUP and not _OFFICE_XML.search(decoded[:2000]):
        tree = LexborHTMLParser(decoded)
        assert tree.root is not None
        return Parsed("text/html", "\n".join(lay_out(tree.root).lines))
    if kind is Kind.RTF:
        from striprtf.striprtf import rtf_to_text

        text = rtf_to_text(body.decode("latin-1"), errors="replace")  # type: ignore[no-untyped-call]
        # RTF spells a rare character as two halves.
        return Parsed("application/rtf", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    if kind is Kind.PDF:
        from sitecrawler.documents.pdf import parse_pdf

        return parse_pdf(body)

    from sitecrawler.documents import office

    if kind is Kind.MARKUP:
        return office.parse_office_xml(decoded)
    return office.parse_old_office(body) if kind is Kind.OLD_OFFICE else office.parse_zipped_office(body)


def _lines(text: str) -> tuple[list[str], bool]:
    """Tidied, as far as the limit, and whether there was more."""
    lines, characters = [], -1
    for found in _LINE.finditer(text):
        if line := tidy(found[0][: 2 * MOST_CHARACTERS]):
            lines.append(line)
            characters += len(line) + 1
        if characters > MOST_CHARACTERS or len(found[0]) > 2 * MOST_CHARACTERS:
            return lines, True
    return lines, False
