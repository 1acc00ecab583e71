"""Separates a page's main text from its boilerplate: menus, sidebars, footers and comments.

Every line gets a score, which prose raises and links and boilerplate lower. The main text is the smallest block that
scores nearly as high as the best block, without the boilerplate inside it.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import accumulate

from sitecrawler.extract.keywords import FOOTER_NAME, NON_CONTENT_NAME, SMALL_PRINT
from sitecrawler.extract.layout import HEADING_TAGS, TextBlock, TextLayout
from sitecrawler.extract.tables import Table

_BOILERPLATE_TAGS = frozenset(
    "audio button canvas dialog figcaption header menu nav noscript object select svg textarea video".split()
)
_BOILERPLATE_ROLES = frozenset("banner complementary contentinfo dialog menu navigation search".split())
# Common content management systems give these names to an article's body. The second line covers Chinese systems.
_BODY_NAME = re.compile(
    r"(?:article|entry|post|story|news)[-_]*(?:body|content|text)"
    r"|trs_u?editor|vsb_content|ucap-content|f_detail_content| zoom$"
)
# DocBook, Sphinx, Asciidoctor and Texinfo give a section of a manual exactly one of these classes.
_SECTION_CLASS = re.compile(r"(?:ref|simple|sub)*sect(?:ion|\d)|refentry|chapter|appendix|preface|part|book")
_ATTACHMENT = re.compile(r"^\W*附件|\.(?:pdf|docx?|xlsx?|wps|et|ofd|zip|rar)\W*$", re.IGNORECASE)
_CHINESE = re.compile("[\u4e00-\u9fff]{4}")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
# These are never chosen as the main block, because a text is more than its longest paragraph, list or table.
_FRAGMENT_TAGS = HEADING_TAGS | frozenset("blockquote dd dl li ol p pre table tbody tr ul".split())

# The first bytes of a line have a low weight, because labels, dates and bylines are short.
_SHORT_LINE = 40
_SHORT_WEIGHT = 0.1
_LINK_PENALTY = 0.7
_BOILERPLATE_PENALTY = 0.3
_LONG_LINK_SCORE = -30 * _LINK_PENALTY
_MAX_SMALL_PRINT_LENGTH = 400
_NEARLY_BEST = 0.9
# A page that scores below this is a list or a table of contents, and is kept whole.
_MIN_PROSE_SCORE = 60
# On a page that scores below this, a <main> element is trusted over the scores.
_MIN_SCORE_TO_OVERRIDE_MAIN = 400


class _BlockKind(Enum):
    """Enumerates the roles that an element's tag and attributes suggest, such as article body, sidebar or footer."""

    PLAIN = auto()
    MAIN = auto()
    BODY = auto()
    SECTION = auto()
    SIDEBAR = auto()
    FOOTER = auto()
    BOILERPLATE = auto()


_CONTENT_KINDS = (_BlockKind.PLAIN, _BlockKind.MAIN, _BlockKind.BODY, _BlockKind.SECTION)


def find_main_lines(layout: TextLayout, tables: list[Table]) -> list[int]:
    """Return the indexes of the lines that make up a page's main text."""
    if not layout.lines:
        return []
    scores = list(map(_score_line, layout.lines, layout.link_lengths))
    kinds = list(map(_classify_block, layout.blocks))
    is_boilerplate = _penalize_boilerplate(layout, kinds, scores)
    block = _find_main_block(layout, kinds, scores, is_boilerplate)
    indexes = range(block.start, block.end)
    return [index for index in indexes if not is_boilerplate[index]] or list(indexes)


def _score_line(line: str, link_length: int) -> float:
    """Score a line by how much prose it holds. A line that is mostly links gets a negative score."""
    # Length is measured in bytes, since a Chinese character takes three and carries as much as three letters.
    length = len(line) if line.isascii() else len(line.encode())
    if len(line) < length < _MAX_SMALL_PRINT_LENGTH:
        if SMALL_PRINT.search(line):
            return 0
        if link_length and _ATTACHMENT.search(line):  # Unlike other links, an attachment is part of the text.
            return _SHORT_WEIGHT
    if not link_length:
        return length * _SHORT_WEIGHT if length < _SHORT_LINE else length - _SHORT_LINE * (1 - _SHORT_WEIGHT)
    link_density = link_length / len(line)
    if link_density > 0.5:
        return -length * link_density * _LINK_PENALTY
    return min(length * (1 - link_density), _SHORT_LINE) * _SHORT_WEIGHT + max(length - _SHORT_LINE, 0)


def _classify_block(block: TextBlock) -> _BlockKind:
    if block.tag == "header" and block.node.css_first("article :is(h1, h2, h3) > a"):
        return _BlockKind.PLAIN  # This is the headline of one entry in a list, not the site's header.
    if not (attributes := block.node.attributes):
        return _classify_by_names(block.tag)
    style = attributes.get("style")
    if "hidden" in attributes or (style and _HIDDEN_STYLE.search(style)):
        return _BlockKind.BOILERPLATE
    # Manuals derive ids from headings and terms, so only the id of a layout element is a hint of its role.
    if block.tag == "section" and attributes.keys() == {"id"}:
        return _BlockKind.SECTION
    layout_id = attributes.get("id") if block.tag in ("div", "ul", "table", "td") else None
    return _classify_by_names(block.tag, attributes.get("role"), attributes.get("class"), layout_id)


@lru_cache(maxsize=2048)
def _classify_by_names(
    tag: str, role: str | None = None, classes: str | None = None, layout_id: str | None = None
) -> _BlockKind:
    name = _CAMEL_CASE_BOUNDARY.sub("-", f"{classes or ''} {layout_id or ''}").lower()
    if tag == "main" or role == "main":
        return _BlockKind.MAIN
    if tag == "div" and not role and _SECTION_CLASS.fullmatch(classes or ""):
        return _BlockKind.SECTION
    if tag == "aside" or "sidebar" in name:
        return _BlockKind.SIDEBAR
    if tag == "footer" or FOOTER_NAME.search(name):
        return _BlockKind.FOOTER
    if tag in _BOILERPLATE_TAGS or role in _BOILERPLATE_ROLES or NON_CONTENT_NAME.search(name):
        return _BlockKind.BOILERPLATE
    return _BlockKind.BODY if _BODY_NAME.search(name) else _BlockKind.PLAIN


def _penalize_boilerplate(layout: TextLayout, kinds: list[_BlockKind], scores: list[float]) -> list[bool]:
    """Lower in place the `scores` of lines in menus, footers and sidebars, and return whether each is boilerplate.

    `kinds` gives the role of each of the layout's blocks.
    """
    prose_sums = [0.0, *accumulate([score if score > 0 else 0 for score in scores])]
    score_sums = [0.0, *accumulate(scores)]
    is_boilerplate = [False] * len(scores)
    for block, kind in zip(layout.blocks, kinds, strict=True):
        if kind in _CONTENT_KINDS:
            continue
        is_page_footer = kind is _BlockKind.FOOTER and block.start > len(scores) / 2
        # A block with most of the prose is kept, because a class such as "has-sidebar" may wrap the whole text.
        prose = prose_sums[block.end] - prose_sums[block.start]
        if prose > max(prose_sums[-1] / 2, _SHORT_LINE) and not is_page_footer:
            continue
        # A sidebar of prose scores zero: it cannot be the main text, but it stays in a text that surrounds it.
        is_side_note = kind is _BlockKind.SIDEBAR and score_sums[block.end] > score_sums[block.start]
        for index in range(block.start, block.end):
            is_boilerplate[index] |= not is_side_note
            scores[index] = -_BOILERPLATE_PENALTY * len(layout.lines[index]) if is_boilerplate[index] else 0
    return is_boilerplate


def _find_main_block(
    layout: TextLayout, kinds: list[_BlockKind], scores: list[float], is_boilerplate: list[bool]
) -> TextBlock:
    """Return the element that holds the main text: the smallest that scores nearly the best, widened to the whole text.

    A page with little prose gives its <main>, or else all of itself.
    """
    score_sums = [0.0, *accumulate(scores)]
    totals = [score_sums[block.end] - score_sums[block.start] for block in layout.blocks]
    best = max(totals)
    if best < _MIN_SCORE_TO_OVERRIDE_MAIN:
        if _BlockKind.MAIN in kinds:
            return layout.blocks[kinds.index(_BlockKind.MAIN)]
        # The rows of a list are long links, while the links of a menu are short.
        lines = zip(scores, is_boilerplate, strict=True)
        row_weight = -sum(score for score, is_excluded in lines if score < _LONG_LINK_SCORE and not is_excluded)
        if best < max(_MIN_PROSE_SCORE, row_weight / 3):
            return layout.blocks[-1]
    threshold = best * _NEARLY_BEST
    core = next(block for block, total in zip(layout.blocks, totals, strict=True) if total >= threshold)
    return _widen_to_whole_text(layout, core, scores)


def _widen_to_whole_text(layout: TextLayout, core: TextBlock, scores: list[float]) -> TextBlock:
    """Return `core`, the element with the densest prose, or the ancestor that adds the same text's short lines."""
    ancestors = [block for block in layout.blocks if block.start <= core.start and core.end <= block.end]
    # A manual's outermost section is kept whole, however much of it is code, tables or links.
    heading_lines = {block.start for block in layout.blocks if block.tag in HEADING_TAGS}
    for block in reversed(ancestors):
        if block.start in heading_lines and _classify_block(block) is _BlockKind.SECTION:
            return block
    containers = [block for block in ancestors if block.tag not in _FRAGMENT_TAGS]
    for block in containers[:3]:
        if _classify_block(block) is _BlockKind.BODY:
            return block
    main = next((block for block in containers[:2] if block.end - block.start > 1), containers[0])
    if _CHINESE.search(max(layout.lines[core.start : core.end], key=len)):
        # A Chinese notice has short lines around its prose (addressee, tables, signature). It ends where links begin.
        for block in containers[containers.index(main) + 1 : -1]:
            if min(scores[block.start : main.start] + scores[main.end : block.end], default=1) <= 0:
                break
            main = block
    return main
