"""Decides whether a page's top-ranked links are really a list. Most articles and login pages have links too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from statistics import median_low

from sitecrawler.extract.keywords import ARTICLE_MARKS, FOOTER_WORDS, LOGIN_TITLE, LOGIN_URL_HINT
from sitecrawler.extract.responses.soft_errors import detect_soft_error
from sitecrawler.extract.text import remove_spaces
from sitecrawler.extract.urls import strip_origin
from sitecrawler.lists.infer.dates import iter_date_siblings
from sitecrawler.lists.infer.groups import MIN_TITLE_SIZE, Group, RowCandidate, is_heading_link
from sitecrawler.lists.infer.page import (
    Element,
    HtmlPage,
    count_utf8_bytes,
    get_direct_texts,
    get_kind,
    get_names,
    get_self_and_ancestors,
    mask_numbers,
    true_ratio,
)
from sitecrawler.lists.infer.ranking import BoilerplateDetector, RankedGroup, measure_url_uniformity
from sitecrawler.lists.parsing.anchors import HEADINGS

LOGIN_PAGE_REASON = (
    "It looks like a login page. Write the config yourself, with a login: see docs/reference/configs.md."
)
SCRIPTED_PAGE_REASON = (
    "It has next to no text, so a script may fill it in.\n"
    "Give the address that the script fetches, or try: sitecrawler infer URL --render"
)
ARTICLE_REASON = "It looks like an article. Give the address of the list that links to it."
_NO_GROUP_REASON = "It has no group of titled links outside its menus."

_LIST_NAME = re.compile("list|post|news|article|notice|entr[yi]|archive|blog", re.IGNORECASE)
_INLINE_TAGS = ("b", "strong", "em", "i", "span", "font", "code")
_NON_PROSE_TAGS = ("a", "head", "select", "noscript", "template")
_MAX_ERROR_LENGTH = 200
# These sizes are in UTF-8 bytes.
_MIN_SENTENCE_SIZE = 60
_MAX_INTRODUCTION_SIZE = 600
_LONG_ARTICLE_SIZE = 2500
_MIN_PAGE_SIZE = 200


@dataclass(frozen=True, slots=True)
class _TextBalance:
    """Holds the bytes of a page's text in the rows, the bytes of other prose, and the text outside the rows."""

    row_size: int
    prose_size: int
    outside_text: str


def find_rejection_reason(page: HtmlPage, best: RankedGroup | None, boilerplate: BoilerplateDetector) -> str | None:
    """Return None if `best`, the top-ranked group of links, is really a list, or else a message for the user.

    The message says that the page is a login page, an article, an error, filled in by a script, or has no list.
    """
    balance = _measure_text_balance(page, _get_row_tails(page, best) if best else {}, boilerplate)
    is_certain = bool(best and best.has_pager and best.is_dated)
    has_password_field = any(field.get("type", "").lower() == "password" for field in page.root.iter("input"))
    if (
        has_password_field
        and not is_certain
        and (LOGIN_TITLE.search(page.title) or LOGIN_URL_HINT.search(page.source.url))
    ):
        return LOGIN_PAGE_REASON
    if _is_article(page, best, balance):
        return ARTICLE_REASON
    if best and not is_certain and true_ratio(map(_is_in_running_text, best.rows)) > 0.4:
        return ARTICLE_REASON
    # Some themes name their main column like a sidebar: "widget", or "right-side".
    is_main_content = best and (is_certain or not best.is_boilerplate)
    if best and is_main_content and has_uniform_rows(best.rows) and (best.is_dated or _is_undated_list(best, balance)):
        return None
    if has_password_field:
        return LOGIN_PAGE_REASON
    text = page.get_text(page.root)
    if len(text) < _MAX_ERROR_LENGTH and detect_soft_error(text):
        return f'It says: "{text[:100]}". Try again later.'
    has_little_row_text = not is_main_content or balance.row_size < 5 * _MIN_PAGE_SIZE
    is_nearly_empty = has_little_row_text and count_utf8_bytes(balance.outside_text) < _MIN_PAGE_SIZE
    return SCRIPTED_PAGE_REASON if is_nearly_empty and page.root.find(".//script") is not None else _NO_GROUP_REASON


def has_uniform_rows(group: Group) -> bool:
    """Return True unless the rows are two or three <div>s with different classes.

    Those are a page's columns, which may each have a link and a date.
    """
    elements = [row.element for row in group]
    return len(elements) > 3 or elements[0].tag != "div" or len(set(map(get_kind, elements))) == 1


def has_long_titles(group: Group) -> bool:
    """Return whether most of a group's links are headings, or are longer than the entries of a menu."""
    are_long = (
        count_utf8_bytes(row.link.text) >= MIN_TITLE_SIZE or is_heading_link(row.link, row.element) for row in group
    )
    return true_ratio(are_long) > 0.5


def has_list_name(element: Element) -> bool:
    """Return whether an element's tag, class or id suggests a list, as "news" and "posts" do."""
    return bool(_LIST_NAME.search(get_names(element)))


def _get_row_tails(page: HtmlPage, best: RankedGroup) -> dict[Element, str]:
    """Return the elements that make up the rows, each with any text after it that belongs to the row.

    A row with no wrapper gets the byline and excerpt after it, whether those are elements or bare text.
    """
    rows = {row.element for row in best.rows}
    middle = best.rows[len(rows) // 2].element
    if not best.is_dated or not (middle.tag in (*HEADINGS, "dt") or any(iter_date_siblings(page, middle))):
        return dict.fromkeys(rows, "")
    following = [list(takewhile(lambda sibling: sibling not in rows, row.itersiblings("*"))) for row in rows]
    usual_count = median_low(map(len, following))
    return {each: each.tail or "" for each in rows.union(*(siblings[: 2 * usual_count] for siblings in following))}


def _measure_text_balance(page: HtmlPage, rows: dict[Element, str], boilerplate: BoilerplateDetector) -> _TextBalance:
    sizes = [count_utf8_bytes(page.get_text(row) + tail.strip()) for row, tail in rows.items()]
    # If the "rows" are really the sections of a page, one of them is its article. Its excess counts as prose.
    max_row_size = max(4 * median_low(sizes or [0]), _MAX_INTRODUCTION_SIZE)
    row_size = sum(min(size, max_row_size) for size in sizes)
    outside = list(_iter_outside_texts(page, rows, boilerplate))
    prose = (text for text in outside if count_utf8_bytes(text) >= _MIN_SENTENCE_SIZE and not FOOTER_WORDS.search(text))
    return _TextBalance(row_size, sum(map(count_utf8_bytes, prose)) + sum(sizes) - row_size, " ".join(outside))


def _iter_outside_texts(page: HtmlPage, rows: dict[Element, str], boilerplate: BoilerplateDetector) -> Iterator[str]:
    """Yield the text of each element that is outside the rows, the links and the boilerplate."""
    stack = [page.root]
    while stack:
        element = stack.pop()
        if element in rows or element.tag in _NON_PROSE_TAGS or boilerplate.is_boilerplate(element):
            continue
        if element.tag == "p" and element.find(".//a") is None:
            text = page.get_text(element)
        else:
            tails = (child.tail or "" for child in element if not rows.get(child))
            text = " ".join("".join([element.text or "", *tails]).split())
            stack += element.iterchildren("*")
        if text:
            yield text


def _is_article(page: HtmlPage, best: RankedGroup | None, balance: _TextBalance) -> bool:
    """Return whether a page is an article, and not a list whose rows are `best`.

    A long article is known by having much prose outside the rows. A short one needs several signs together, such as
    og:type, no dates or a URL like the rows', because a list page may have any one.
    """
    signs, is_dated = len(set(ARTICLE_MARKS.findall(balance.outside_text))), bool(best and best.is_dated)
    if best and best.has_pager:
        max_prose_ratio = 4 if is_dated and signs < 2 else 1.5
        return balance.prose_size > max(max_prose_ratio * balance.row_size, _MAX_INTRODUCTION_SIZE)
    if best and _has_url_like_rows(page, best.rows):
        signs += 2
    is_one_long_row = best and len(best.rows) == 1 and balance.row_size > _LONG_ARTICLE_SIZE
    if best and (is_one_long_row or _links_to_own_article(page, best.rows)):
        signs += 3
    is_declared_article = page.root.find(".//meta[@property='og:type'][@content='article']") is not None
    signs += sum((is_declared_article, balance.prose_size > balance.row_size / 4, not is_dated))
    return signs > 2 or balance.prose_size > max(min(balance.row_size, _LONG_ARTICLE_SIZE), _MAX_INTRODUCTION_SIZE)


def _has_url_like_rows(page: HtmlPage, group: Group) -> bool:
    """Return whether the page's URL differs from most rows' only in numbers, as an article's does from related ones."""
    own_path = mask_numbers(strip_origin(page.source.url))
    row_urls = (mask_numbers(page.resolve(row.link.target)) for row in group)
    return "0" in own_path and true_ratio(url.endswith(f"/{own_path}") for url in row_urls) > 0.5


def _links_to_own_article(page: HtmlPage, group: Group) -> bool:
    """Return whether up to three "rows" are an article and its comments: they link to one URL, by the page's title."""
    title = group[0].link.text
    has_page_title = len(group) < 4 and count_utf8_bytes(title) >= MIN_TITLE_SIZE and page.title.startswith(title)
    return has_page_title and len({page.resolve(row.link.target).split("/", 3)[-1] for row in group}) == 1


def _is_in_running_text(row: RowCandidate) -> bool:
    """Return whether a row's link is inside a sentence, or is a few words of a long passage, and so is not a title."""
    link = row.link.element
    following = link.getnext()
    ends_line = following is not None and following.tag == "br" and not (link.tail or "").strip()
    if is_heading_link(row.link, row.element) or (row.is_dated and ends_line):
        return False
    block = next((ancestor for ancestor in link.iterancestors() if ancestor.tag not in _INLINE_TAGS), row.element)
    texts = get_direct_texts(block)
    if block not in row.element.iter():
        # The block holds other rows too, so only the text on either side of this row counts.
        position = block.index(get_self_and_ancestors(row.element, block)[-1])
        texts = texts[position : position + 2]
    return (
        count_utf8_bytes(remove_spaces("".join(texts))) > _MIN_SENTENCE_SIZE
        or count_utf8_bytes("".join(map(str, row.element.itertext())).strip()) > 3 * _MAX_INTRODUCTION_SIZE
    )


def _is_undated_list(best: RankedGroup, balance: _TextBalance) -> bool:
    """Return whether a group with no dates is a list, as opposed to a menu or a table of contents."""
    group, lineage = best.rows, get_self_and_ancestors(best.rows[0].element)[:3]
    has_ids = true_ratio(re.search(r"\d", row.link.target) for row in group) > 0.8
    is_named = any(map(has_list_name, (*lineage, *lineage[0].iterchildren("*"))))
    has_list_markup = is_named or (has_ids and measure_url_uniformity(group) > 0.6)
    if best.has_pager:
        return has_long_titles(group) or has_list_markup
    if true_ratio("#" in row.link.target.replace("#/", "") for row in group) > 0.3:
        return False
    if any("toc" in get_names(element).split() for element in lineage):
        return False
    are_posts = all(row.element.tag == "article" for row in group)
    are_brief = len(group) > 2 and balance.row_size < len(group) * _MAX_INTRODUCTION_SIZE
    return (
        has_long_titles(group)
        and has_list_markup
        and (are_brief or are_posts)
        and balance.prose_size < balance.row_size
    )
