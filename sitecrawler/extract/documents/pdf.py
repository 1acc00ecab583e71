"""Extracts the text of a PDF, and counts the pages whose text cannot be extracted."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2 as pdfium
from pypdfium2 import raw

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import MAX_CHARACTERS, TRUNCATED_MESSAGE, RawDocument
from sitecrawler.extract.documents.fixed_layout import (
    HEADING_PAGES,
    MAX_CHARACTERS_ON_SCAN,
    SizedLine,
    find_heading,
    is_unmapped,
    remove_page_number,
)
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.text import remove_spaces

_LINE = lazy_regex(r"\S[^\r\n]*")


def parse_pdf(body: bytes) -> RawDocument:
    """Extract the text and the title of a PDF. Raises PageError if it is encrypted, corrupt or has no text."""
    try:
        pdf = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        is_encrypted = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise PageError("the PDF is encrypted" if is_encrypted else "the PDF is corrupt") from error
    with closing(pdf):
        texts: list[str] = []
        unread, characters, loss_reason = 0, 0, None
        for number in range(len(pdf)):
            text, is_unread = _extract_page(pdf, number)
            texts.append(text)
            unread += is_unread
            characters += len(text)
            # Twice the limit is read, since much of the text may be whitespace that is removed later.
            if characters > 2 * MAX_CHARACTERS:
                loss_reason = TRUNCATED_MESSAGE
                break
        if unread == len(pdf) or not any(map(str.strip, texts)):
            raise PageError("the PDF has no text that can be read: it may be scanned")
        first_pages = (number for number, text in enumerate(texts[:HEADING_PAGES]) if text)
        heading = find_heading([line for number in first_pages for line in _measure_lines(pdf, number)])
        title = pdf.get_metadata_value("Title")
        return RawDocument("application/pdf", "\n".join(texts), title, unread, loss_reason, heading)


def _extract_page(pdf: pdfium.PdfDocument, number: int) -> tuple[str, bool]:
    """Return one page's text, and True if the page is scanned or unreadable, so that its real text is missing."""
    try:
        with closing(pdf[number]) as page:
            text: str = page.get_textpage().get_text_range()
            if is_unmapped(text):
                return "", True
            is_scan = len(remove_spaces(text)) <= MAX_CHARACTERS_ON_SCAN and _is_covered_by_images(page)
    except pdfium.PdfiumError:
        return "", True
    return remove_page_number(text).replace("\ufffe", ""), is_scan  # PDFium gives U+FFFE for a line-end hyphen.


def _measure_lines(pdf: pdfium.PdfDocument, number: int) -> Iterator[SizedLine]:
    """Yield the lines of a page, each with the size at which its first character is drawn."""
    with suppress(pdfium.PdfiumError), closing(pdf[number]) as page:
        text_page, matrix = page.get_textpage(), raw.FS_MATRIX()
        for line in _LINE.finditer(text_page.get_text_range()):
            index = raw.FPDFText_GetCharIndexFromTextIndex(text_page, line.start())
            if raw.FPDFText_GetMatrix(text_page, index, matrix):
                size = raw.FPDFText_GetFontSize(text_page, index) * math.hypot(matrix.c, matrix.d)
                yield SizedLine(line[0].replace("\ufffe", ""), size)


def _is_covered_by_images(page: pdfium.PdfPage) -> bool:
    """Return whether images cover more than a third of a page."""
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 3)
