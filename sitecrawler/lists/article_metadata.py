"""Chooses an article's title and date from those of its row and its detail page. This runs in the sandbox."""

from sitecrawler.config.lists import ListConfig
from sitecrawler.extract.keywords import PLACEHOLDER_TITLES
from sitecrawler.extract.list_dates import convert_to_zone, get_local_now, parse_list_date
from sitecrawler.extract.nodes import ElementNode, MarkupNode
from sitecrawler.extract.page import ParsedPage
from sitecrawler.extract.selectors import Selector
from sitecrawler.items import Row
from sitecrawler.lists.anchors import ELLIPSIS, is_in_boilerplate

_MIN_TRUNCATED_LENGTH = 10
_MAX_TITLE_LENGTH = 200


def complete_title(row_title: str, parsed: ParsedPage, page: MarkupNode) -> str:
    """Return a list row's title, or its detail page's title if the list truncated it or showed only "Details".

    A title counts as truncated if it ends in an ellipsis, or if a heading continues it in the middle of a word.
    The row's title is preferred because a page's own <title> is often just the site's name.
    """
    stem = ELLIPSIS.sub("", row_title)
    lines = f"{parsed.text}\n{parsed.other_text}".splitlines()
    if stem == row_title and row_title in lines and row_title.lower() not in PLACEHOLDER_TITLES:
        return row_title
    headings = find_headings(page)
    if not stem or stem.lower().strip("[]【】>» ") in PLACEHOLDER_TITLES:
        return max(headings, key=len) or parsed.title or row_title
    if stem != row_title:
        candidates = [*headings, *lines, parsed.title]
    elif len(stem) >= _MIN_TRUNCATED_LENGTH:
        # Without an ellipsis, a title counts as truncated only if a heading continues it with no break.
        candidates = [heading for heading in headings if heading[len(stem) :][:1].isalpha()]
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
