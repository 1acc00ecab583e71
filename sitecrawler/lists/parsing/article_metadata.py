"""Chooses an article's title and date from those of its row and its detail page. This runs in the sandbox."""

import re

from sitecrawler.config.lists import ListConfig
from sitecrawler.extract.dates.list_dates import convert_to_zone, get_local_now, parse_list_date
from sitecrawler.extract.headlines.finder import limit_title
from sitecrawler.extract.keywords import PLACEHOLDER_TITLES
from sitecrawler.extract.page import ParsedPage
from sitecrawler.extract.selection.nodes import ElementNode, MarkupNode
from sitecrawler.extract.selection.selectors import Selector
from sitecrawler.items import Row
from sitecrawler.lists.parsing.anchors import ELLIPSIS, is_in_boilerplate

_MIN_TRUNCATED_LENGTH = 10
_MAX_TITLE_LENGTH = 200
_SENTENCE = re.compile(r"[。；]|[.:：]$|\w{3}\. [A-Z]")


def complete_title(row_title: str, parsed: ParsedPage, page: MarkupNode) -> str:
    """Return a list row's title, or its detail page's title if the list truncated it or showed only "Details".

    A title counts as truncated if it ends in an ellipsis, or if a heading continues it in the middle of a word.
    The row's title is preferred because a page may show no headline, and have only the site's name as its title.
    """
    stem = ELLIPSIS.sub("", row_title)
    lines = f"{parsed.text}\n{parsed.other_text}".splitlines()
    if stem == row_title and row_title in lines and row_title.lower() not in PLACEHOLDER_TITLES:
        return row_title
    headings = find_headings(page)
    if not stem or stem.lower().strip("[]【】>» ") in PLACEHOLDER_TITLES:
        return limit_title(max(headings, key=len)) or parsed.title or row_title
    if stem != row_title:
        # A paragraph may open with the same words, so a line of the text counts only if it is no sentence.
        phrases = [line for line in lines if line.startswith(stem) and not _SENTENCE.search(line, len(stem))]
        # If the headline begins with one of them, it may still have the site's name at its end.
        in_headline = [phrase for phrase in phrases if parsed.title.startswith(f"{phrase} ")]
        candidates = [*headings, *in_headline, parsed.title, *phrases]
    elif len(stem) >= _MIN_TRUNCATED_LENGTH:
        # Without an ellipsis, a title counts as truncated only if a heading continues it with no break.
        candidates = [heading for heading in (*headings, parsed.title) if heading[len(stem) :][:1].isalpha()]
    else:
        return row_title
    longer = (text for text in candidates if text.startswith(stem) and len(stem) < len(text) <= _MAX_TITLE_LENGTH)
    return next((text for text in longer if not ELLIPSIS.search(text)), row_title)


def find_headings(page: MarkupNode) -> list[str]:
    """Return the texts of the <h1> elements outside the boilerplate, or [""] if there are none."""
    return [ElementNode(h1).text for h1 in page.tree.xpath("//h1") if not is_in_boilerplate(h1.root)] or [""]


def extract_date(page: MarkupNode, selector: Selector, config: ListConfig) -> str | None:
    now = get_local_now(config.timezone)
    dates = (parse_list_date(node.text, now, config.timezone) for node in page.select(selector))
    return next(filter(None, dates), None)


def choose_date(row: Row, parsed: ParsedPage, config: ListConfig) -> str | None:
    """Return the row's date if the config's `fields.published` gave one, or else the page's date, or else the row's.

    The page's date still wins if it is the same day of an earlier year, because a list may show only "04-15".
    """
    page_date = convert_to_zone(parsed.published, config.timezone) if parsed.published else None
    if not (page_date and row.published):
        return page_date or row.published
    is_earlier_year = page_date[4:10] == row.published[4:10] and page_date[:4] < row.published[:4]
    return page_date if is_earlier_year or "published" not in config.fields else row.published
