"""Reads a PDF's text, and counts the pages that keep theirs from us."""

import re
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import MAX_CHARACTERS, TRUNCATED_MESSAGE, RawDocument

# A scan may have a page number, or the name of the scanner's app.
_MOST_ON_A_SCAN = 20
# What a font gives that does not say which characters its shapes are.
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_PAGE_NUMBER = r"(?:[-—–] *\d+ *[-—–]|\d{1,3}(?: */ *\d+)?|第 *\d+ *页(?:[ ,，/]*共 *\d+ *页)?)"
_NUMBER_AT_AN_EDGE = re.compile(rf"\A *{_PAGE_NUMBER} *\r\n|\r\n *{_PAGE_NUMBER}\s*\Z")


def parse_pdf(body: bytes) -> RawDocument:
    try:
        pdf = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise PageError("the PDF is encrypted" if is_locked else "the PDF is corrupt") from error
    with closing(pdf):
        texts: list[str] = []
        unread, characters, loss = 0, 0, None
        for number in range(len(pdf)):
            text, is_unread = _read(pdf, number)
            texts.append(text)
            unread += is_unread
            # Twice over, since much of it may be white space.
            if (characters := characters + len(text)) > 2 * MAX_CHARACTERS:
                loss = TRUNCATED_MESSAGE
                break
        if unread == len(pdf) or not any(map(str.strip, texts)):
            raise PageError("the PDF has no text that can be read: it may be scanned")
        return RawDocument("application/pdf", "\n".join(texts), pdf.get_metadata_value("Title"), unread, loss)


def _read(pdf: pdfium.PdfDocument, number: int) -> tuple[str, bool]:
    """A page's text, and whether the page shows words that are not in it."""
    try:
        with closing(pdf[number]) as page:
            text: str = page.get_textpage().get_text_range()
            visible = len("".join(text.split()))
            if len(_UNMAPPED.findall(text)) > visible / 4:
                return "", True
            is_scan = visible <= _MOST_ON_A_SCAN and _is_mostly_pictures(page)
    except pdfium.PdfiumError:
        return "", True
    # A page's number stands in the middle of the word that runs on to the next. U+FFFE is a hyphen at a line's end.
    return _NUMBER_AT_AN_EDGE.sub("", text).replace("\ufffe", ""), is_scan


def _is_mostly_pictures(page: pdfium.PdfPage) -> bool:
    boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > page.get_width() * page.get_height() / 3)
