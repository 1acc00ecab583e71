"""Rules out the pages that cannot be procurement notices, by one quick test that needs none of the readers."""

from sitecrawler.extract.facts.notices.vocabulary import term
from sitecrawler.items import Page

MAX_TITLE_CHARACTERS = 200
# A Chinese notice shows what it is within this many characters, and an English one within its first line.
_CHINESE_CHARACTERS = 1500
_ENGLISH_CHARACTERS = 80
# A page with less text than this only presents its attachment.
_COVER_CHARACTERS = 200


def may_be_notice(page: Page) -> bool:
    """Return whether a page may be a procurement notice, or present one as its attachment."""
    return has_procurement_word(page.title[:MAX_TITLE_CHARACTERS], page.text) or is_cover(page)


def is_cover(page: Page) -> bool:
    """Return whether a page has attachments, and almost no text of its own."""
    return bool(page.files) and len(page.text) < _COVER_CHARACTERS


def has_procurement_word(title: str, text: str) -> bool:
    """Return whether the title or the top of the text has any word of procurement."""
    head = f"{title}\n{text[:_CHINESE_CHARACTERS]}"
    if not head.isascii() and term("prefilter.chinese").search(head):
        return True
    return bool(term("prefilter.english").search(head, 0, len(title) + _ENGLISH_CHARACTERS))
