"""Extracts the text of a PDF, and counts the pages whose text cannot be extracted."""

import re
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from sitecrawler.exceptions import PageError
from sitecrawler.extract.documents.files import MAX_CHARACTERS, TRUNCATED_MESSAGE, RawDocument

# A scanned page may still have a little text, such as its number or the name of the scanning app.
_MAX_CHARACTERS_ON_SCAN = 20
# A font with no mapping from glyphs to Unicode gives these characters.
_UNMAPPED = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_PAGE_NUMBER = r"(?:[-—–] *\d+ *[-—–]|\d{1,3}(?: */ *\d+)?|第 *\d+ *页(?:[ ,，/]*共 *\d+ *页)?)"
_PAGE_NUMBER_LINE = re.compile(rf"\A *{_PAGE_NUMBER} *\r\n|\r\n *{_PAGE_NUMBER}\s*\Z")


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
        return RawDocument("application/pdf", "\n".join(texts), pdf.get_metadata_value("Title"), unread, loss_reason)


def _extract_page(pdf: pdfium.PdfDocument, number: int) -> tuple[str, bool]:
    """Return one page's text, and True if the page is scanned or unreadable, so that its real text is missing."""
    try:
        with closing(pdf[number]) as page:
            text: str = page.get_textpage().get_text_range()
            visible = len("".join(text.split()))
            if len(_UNMAPPED.findall(text)) > visible / 4:
                return "", True
            is_scan = visible <= _MAX_CHARACTERS_ON_SCAN and _is_covered_by_images(page)
    except pdfium.PdfiumError:
        return "", True
    # A page number would split a word that continues on the next page. PDFium gives U+FFFE for a line-end hyphen.
    return _PAGE_NUMBER_LINE.sub("", text).replace("\ufffe", ""), is_scan


def _is_covered_by_images(page: pdfium.PdfPage) -> bool:
    """Return whether images cover more than a third of a page."""
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 3)
