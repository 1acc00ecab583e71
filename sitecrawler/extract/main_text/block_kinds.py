"""Classifies a page's blocks by their tags and names, as an article, a sidebar, a menu and so on."""

import re
from enum import Enum, auto
from functools import lru_cache

from selectolax.lexbor import LexborNode

from sitecrawler.extract.keywords import FOOTER_NAME, NON_CONTENT_NAME
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import HEADING_TAGS, TextBlock, TextLayout
from sitecrawler.extract.main_text.tables import Table, count_table_lines
from sitecrawler.extract.tree import find_ancestor

BOILERPLATE_TAGS = frozenset(
    "audio button canvas dialog figcaption header menu nav noscript object select svg textarea video".split()
)
_BOILERPLATE_ROLES = frozenset("banner complementary contentinfo dialog menu navigation search".split())
# Common content management systems give these names to an article's body. The second line covers Chinese systems.
_BODY_NAME = lazy_regex(
    r"(?:article|entry|post|story|news)[-_]*(?:body|content|text)"
    r"|trs_u?editor|vsb_content|ucap-content|f_detail_content| zoom$"
)
# DocBook, Sphinx, Asciidoctor and Texinfo give a section of a manual exactly one of these classes.
_SECTION_CLASS = lazy_regex(
    r"(?:ref|simple|sub)*sect(?:ion|\d)|refentry|reference|chapter|appendix|preface|part|book|bibliography|glossary"
)
# These classes describe an article or its wrapper, whatever words follow: WordPress adds one for each of a post's tags,
# and Drupal one for the name of each field.
_DESCRIPTIVE_CLASS = lazy_regex(
    r"(?<!\S)(?:(?:tag|category|has|with|no|field--?name)-\S+|elementor-widget(?!-(?:share|post|nav))\S*)"
    r"|(?:[-_]with(?:out)?[-_]|(?<=[a-z])With(?:out)?[A-Z])\S*"
)
_DISCUSSION_NAME = lazy_regex(r"(?<![a-z])(?:comments|comment-?list|disqus|kommentare)(?![a-z])")
# These name the date of an article. Any other, such as "closing-date", is part of its text.
_DATE_NAME = lazy_regex(
    r"(?<!\S)(?:(?:post|entry|art|news|story|blog|pub|con(?:tent)?[-_]|update|modif|creat|head)\S*)?"
    r"(?<![a-z])date(?:[-_]+(?:time|line|header|posted|published|updated))?(?!\S)"
)
_EVENT_WORD = lazy_regex(
    r"\b(?:clos(?:es?|ing)|deadline|due|open(?:s|ing)|starts?|ends?|until|expir\w+|when|event)\b|截止|开标|报名|有效|举办",
    re.IGNORECASE,
)
_PANEL_NAME = lazy_regex(r"(?<![a-z])tabs?[-_]*(?:pane|item|con)|accordion|faq|answer|question", re.IGNORECASE)
_CONSENT_NAME = lazy_regex("cookie|consent|gdpr")
_NAVIGATION_NAME = lazy_regex("nav|menu|breadcrumb|pagination|related|calendar")
_COOKIE_WORD = lazy_regex("cookie", re.IGNORECASE)
_CONSENT_WORDS = lazy_regex(
    r"(?:\bus(?:es?|ing)(?: of)?|necessary|essential|party|verwende\w+|nutz\w+|utili[sz]\w+(?: des)?|使用) ?cookie"
    r"|cookies?[ -](?:policy|settings|preferences|notice)",
    re.IGNORECASE,
)
_CONSENT_BUTTON = lazy_regex(
    r"\b(?:accept(?: all)?(?: cookies)?|allow all|(?:i )?agree|got it|ok(?:ay)?|reject(?: all)?|decline|akzeptieren"
    r"|zustimmen|accepter|aceptar)\W*$|(?:同意|接受|知道了)$",
    re.IGNORECASE,
)
_HIDDEN_STYLE = lazy_regex(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CAMEL_CASE_BOUNDARY = lazy_regex(r"(?<=[a-z])(?=[A-Z])")
_MAX_BANNER_LINES = 8
_MAX_BUTTON_LENGTH = 40
_MIN_HIDDEN_TABLE_LINES = 12
# Only on a page of fewer characters can a cookie banner pass for the text.
_SHORT_PAGE = 4000


class BlockKind(Enum):
    """Enumerates the roles that an element's tag and attributes suggest, such as article body, sidebar or footer."""

    PLAIN = auto()
    MAIN = auto()
    BODY = auto()
    SIDEBAR = auto()
    FOOTER = auto()
    DATE = auto()
    BOILERPLATE = auto()
    DISCUSSION = auto()
    CONSENT = auto()
    HIDDEN = auto()


CONTENT_KINDS = (BlockKind.PLAIN, BlockKind.MAIN, BlockKind.BODY)


def classify_blocks(layout: TextLayout, tables: list[Table]) -> list[BlockKind]:
    """Return the role of each of the layout's blocks."""
    kinds = list(map(classify_block, layout.blocks))
    _correct_kinds(layout, tables, kinds)
    return kinds


def classify_block(block: TextBlock) -> BlockKind:
    tag, attributes = block.tag, block.node.attributes
    if tag == "header" and block.node.css_first("article :is(h1, h2, h3) > a"):
        return BlockKind.PLAIN  # This is the headline of one entry in a list, not the site's header.
    if _is_content_despite_tag(block):
        tag = "p"
    if not attributes:
        return _classify_by_names(tag)
    if _is_hidden(attributes) and not _is_panel(attributes):
        is_consent = _CONSENT_NAME.search(f"{attributes.get('class')} {attributes.get('id')}".lower())
        return BlockKind.CONSENT if is_consent else BlockKind.HIDDEN
    if "itemprop" in attributes and "articleBody" in (attributes["itemprop"] or ""):
        return BlockKind.BODY
    # An id is often derived from a heading or a term, so only that of a layout element is a hint of its role.
    layout_id = attributes.get("id") if block.tag in ("div", "ul", "table", "td") else None
    return _classify_by_names(tag, attributes.get("role"), attributes.get("class"), layout_id)


def is_section(block: TextBlock) -> bool:
    """Return whether a block is marked as a section, as those of a manual are."""
    if block.tag == "section":
        return block.node.attributes.keys() == {"id"}
    return block.tag == "div" and bool(_SECTION_CLASS.fullmatch(block.node.attrs.sget("class")))


def _is_content_despite_tag(block: TextBlock) -> bool:
    """Return whether a block is a section's <header>, the <button> of a question, or the caption of a table or code."""
    if block.tag not in ("header", "button", "figcaption") or (parent := block.node.parent) is None:
        return False
    node = block.node
    if block.tag == "figcaption":
        return parent.css_first("table, pre") is not None
    if block.tag == "button":
        is_heading = parent.tag in (*HEADING_TAGS, "dt", "summary") and parent.text().strip() == node.text().strip()
        is_question = "aria-expanded" in node.attrs and node.text().rstrip().endswith(("?", "？"))
        is_named = _PANEL_NAME.search(node.attrs.sget("class"))
        return bool(is_heading or is_question or is_named or node.css_first("h2, h3, h4, h5, h6"))
    if node.css_first("nav") or not find_ancestor(node, "section", "article", "main"):
        return False
    if node.css_first("h1"):
        return parent.tag == "section" and _has_sibling_of_its_tag(parent)
    return parent.tag == "section" or node.css_first("h2, h3, h4, h5, h6") is not None


def _has_sibling_of_its_tag(node: LexborNode) -> bool:
    siblings = node.parent.iter() if node.parent else ()
    return any(other.tag == node.tag and other.mem_id != node.mem_id for other in siblings)


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    if "hidden" in attributes and attributes["hidden"] != "until-found":
        return True
    return bool((style := attributes.get("style")) and _HIDDEN_STYLE.search(style))


def _is_panel(attributes: dict[str, str | None]) -> bool:
    """Return whether an element is the panel of a tab or an accordion, which a click reveals."""
    role = attributes.get("role")
    is_labelled = role == "region" and "aria-labelledby" in attributes
    return role == "tabpanel" or is_labelled or bool(_PANEL_NAME.search(attributes.get("class") or ""))


@lru_cache(maxsize=2048)
def _classify_by_names(
    tag: str, role: str | None = None, classes: str | None = None, layout_id: str | None = None
) -> BlockKind:
    name = _CAMEL_CASE_BOUNDARY.sub("-", f"{_DESCRIPTIVE_CLASS.sub('', classes or '')} {layout_id or ''}").lower()
    if tag == "main" or role == "main":
        return BlockKind.MAIN
    if tag == "div" and not role and _SECTION_CLASS.fullmatch(classes or ""):
        return BlockKind.PLAIN
    if tag != "body" and _CONSENT_NAME.search(name):
        return BlockKind.CONSENT
    if tag != "body" and _DISCUSSION_NAME.search(name):
        return BlockKind.DISCUSSION
    if tag == "aside" or "sidebar" in name:
        return BlockKind.SIDEBAR
    if tag == "footer" or FOOTER_NAME.search(name):
        return BlockKind.FOOTER
    if tag in BOILERPLATE_TAGS or role in _BOILERPLATE_ROLES or NON_CONTENT_NAME.search(name):
        return BlockKind.BOILERPLATE
    if tag not in ("dd", "dt", "li") and _DATE_NAME.search(name):
        return BlockKind.DATE
    return BlockKind.BODY if _BODY_NAME.search(name) else BlockKind.PLAIN


def _correct_kinds(layout: TextLayout, tables: list[Table], kinds: list[BlockKind]) -> None:
    """Correct in place the `kinds` that names have suggested, where a block's content or place shows otherwise.

    A table of data is named after its subject, such as dates or comments. A cookie banner may have no name at all.
    """
    lines, blocks = layout.lines, layout.blocks
    in_tables = count_table_lines(layout, tables)
    may_have_banner = sum(map(len, lines)) < _SHORT_PAGE and any(map(_COOKIE_WORD.search, lines))
    for position, (block, kind) in enumerate(zip(blocks, kinds, strict=True)):
        if may_have_banner and _is_cookie_banner(lines[block.start : block.end]) and block.tag != "body":
            # Only the smallest such block is the banner. The larger ones have the page's own short text too.
            kinds[position], may_have_banner = BlockKind.CONSENT, False
            continue
        if kind in CONTENT_KINDS or (block.tag in BOILERPLATE_TAGS and block.tag != "figcaption"):
            continue
        if kind is BlockKind.CONSENT:
            kinds[position] = kind = _classify_consent(layout, block)
        elif kind is BlockKind.DATE and any(map(_EVENT_WORD.search, lines[max(block.start - 1, 0) : block.end])):
            kinds[position] = kind = BlockKind.PLAIN
        table_lines = in_tables[block.end] - in_tables[block.start]
        is_table = 2 * table_lines > block.end - block.start
        if kind is BlockKind.HIDDEN:
            # A notice may have its summary in a table behind a tab. A hidden form or menu is no such table.
            if is_table and table_lines >= _MIN_HIDDEN_TABLE_LINES and not _has_controls(layout, block):
                kinds[position] = BlockKind.PLAIN
            continue
        if is_table and kind is not BlockKind.FOOTER:
            attributes = block.node.attributes
            is_navigation = _NAVIGATION_NAME.search(f"{attributes.get('class')} {attributes.get('role')}".lower())
            if not is_navigation and (block.tag == "td" or not _has_controls(layout, block)):
                kinds[position] = BlockKind.PLAIN


def _classify_consent(layout: TextLayout, block: TextBlock) -> BlockKind:
    """Return the role of a block that is named like a cookie banner, as a recipe or a consent form may be."""
    lines, attributes = layout.lines[block.start : block.end], block.node.attributes
    if _is_hidden(attributes) or "dialog" in (attributes.get("role") or ""):
        return BlockKind.CONSENT
    is_about_cookies = any(map(_CONSENT_WORDS.search, lines))
    has_button = any(len(line) <= _MAX_BUTTON_LENGTH and _CONSENT_BUTTON.search(line) for line in lines[-3:])
    if has_button and (is_about_cookies or _COOKIE_WORD.search(lines[0])):
        return BlockKind.CONSENT
    if find_ancestor(block.node, "main", "article"):
        return BlockKind.PLAIN
    return BlockKind.CONSENT if is_about_cookies and len(lines) <= _MAX_BANNER_LINES else BlockKind.BOILERPLATE


def _has_controls(layout: TextLayout, block: TextBlock) -> bool:
    """Return whether a block has the fields of a form, or is mostly links."""
    link_length = sum(layout.link_lengths[block.start : block.end])
    is_links = 2 * link_length > sum(map(len, layout.lines[block.start : block.end]))
    return is_links or block.node.css_first("input, select, textarea") is not None


def _is_cookie_banner(lines: list[str]) -> bool:
    """Return whether these lines are a few about cookies, and end with a button such as "Accept"."""
    if len(lines) > _MAX_BANNER_LINES or not any(map(_COOKIE_WORD.search, lines[:2])):
        return False
    long_lines = [line for line in lines if len(line) > _MAX_BUTTON_LENGTH]
    is_all_about_cookies = bool(long_lines) and all(map(_COOKIE_WORD.search, long_lines))
    return is_all_about_cookies and any(map(_CONSENT_BUTTON.search, lines[-3:]))
