"""Tells a page's main text from its menus, sidebars and comments.

Every line gets a worth: prose counts for it, links and furniture against it. The main text is the smallest
box that holds nearly all the worth there is, less the furniture inside it.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import accumulate

from sitecrawler.extract.layout import TextBlock, TextLayout

_FURNITURE_TAGS = frozenset(
    "audio button canvas dialog figcaption header menu nav noscript object select svg textarea video".split()
)
_FURNITURE_ROLES = frozenset("banner complementary contentinfo dialog menu navigation search".split())
_FURNITURE_NAMES = re.compile(
    r"comment(?!ary)|disqus|breadcrumb|related|recommend|newsletter|subscri|social(?!.*embed)|shar(?:e|ing)"
    r"|promo|advert|sponsor|cookie|consent|popup|modal|caption|credit|byline|copyright|outbrain|taboola"
    r"|trending|popular|pagination|signup|gallery|slideshow|nav(?:bar|header|igation)|docnav"
    r"|(?<![a-z])(?:ads?|nav|menu|tags|meta|author|bio|widget|teaser|banner|date|rail)(?![a-z])"
    r"|(?<!\S)hidden(?!\S)"
)
_FOOTER_NAMES = re.compile(r"footer|(?<![a-z])foot(?![a-z])|(?<!\S)bottom(?!\S)")
# What common publishing systems call an article's body. Those on the second line are Chinese.
_BODY_NAMES = re.compile(
    r"(?:article|entry|post|story|news)[-_]*(?:body|content|text)"
    r"|trs_u?editor|vsb_content|ucap-content|f_detail_content| zoom$"
)
# The one class that DocBook, Sphinx, Asciidoctor and Texinfo give to a division of a manual.
_SECTION_CLASS = re.compile(r"(?:ref|simple|sub)*sect(?:ion|\d)|refentry|chapter|appendix|preface|part|book")
_SMALL_PRINT = re.compile("版权所有|ICP备|公网安备|网站标识码|建议使用.*浏览器|^[主承]办(?:单位)?[:：]|技术支持[:：]|©")
_ATTACHMENT = re.compile(r"^\W*附件|\.(?:pdf|docx?|xlsx?|wps|et|ofd|zip|rar)\W*$", re.IGNORECASE)
_CHINESE = re.compile("[\u4e00-\u9fff]{4}")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
# A text has more to it than its longest paragraph, list or table.
_PARTS_OF_A_TEXT = _HEADINGS | frozenset("blockquote dd dl li ol p pre table tbody tr ul".split())

# A line's first characters are worth little, because labels, dates and bylines are short.
_SHORT_LINE = 40
_SHORT_WORTH = 0.1
_LINK_COST = 0.7
_FURNITURE_COST = 0.3
_LONG_LINK = 30 * _LINK_COST
_LONGEST_SMALL_PRINT = 400
_NEARLY_ALL = 0.9
# Below this, a page is a list or a table of contents. One that marks its main part is believed sooner.
_LEAST_PROSE = 60
_LEAST_PROSE_IN_MAIN = 400


class _BlockKind(Enum):
    """What a box's tag and attributes say that it is."""

    PLAIN = auto()
    MAIN = auto()
    BODY = auto()
    SECTION = auto()
    SIDEBAR = auto()
    FOOTER = auto()
    FURNITURE = auto()


_KINDS_OF_TEXT = (_BlockKind.PLAIN, _BlockKind.MAIN, _BlockKind.BODY, _BlockKind.SECTION)


def find_main_lines(layout: TextLayout) -> list[int]:
    """The numbers of the lines that make up the main text."""
    if not layout.lines:
        return []
    worth = list(map(_worth, layout.lines, layout.link_lengths))
    kinds = list(map(_kind_of, layout.blocks))
    is_furniture = _discount_furniture(layout, kinds, worth)
    box = _main_box(layout, kinds, worth, is_furniture)
    numbers = range(box.start, box.end)
    return [number for number in numbers if not is_furniture[number]] or list(numbers)


def _worth(line: str, linked: int) -> float:
    # Length is in bytes: a Chinese character takes three, and says as much as three letters.
    length = len(line) if line.isascii() else len(line.encode())
    if len(line) < length < _LONGEST_SMALL_PRINT:
        if _SMALL_PRINT.search(line):
            return 0
        if linked and _ATTACHMENT.search(line):  # a notice's own, unlike other links
            return _SHORT_WORTH
    if not linked:
        return length * _SHORT_WORTH if length < _SHORT_LINE else length - _SHORT_LINE * (1 - _SHORT_WORTH)
    linked_share = linked / len(line)
    if linked_share > 0.5:
        return -length * linked_share * _LINK_COST
    return min(length * (1 - linked_share), _SHORT_LINE) * _SHORT_WORTH + max(length - _SHORT_LINE, 0)


def _discount_furniture(layout: TextLayout, kinds: list[_BlockKind], worth: list[float]) -> list[bool]:
    """Lower the `worth` of furniture and sidebars, and say which lines are furniture."""
    prose = [0.0, *accumulate([each if each > 0 else 0 for each in worth])]
    balance = [0.0, *accumulate(worth)]
    is_furniture = [False] * len(worth)
    for box, kind in zip(layout.blocks, kinds, strict=True):
        if kind in _KINDS_OF_TEXT:
            continue
        closes_the_page = kind is _BlockKind.FOOTER and box.start > len(worth) / 2
        # A name such as "has-sidebar" may be on a wrapper of the whole text.
        if prose[box.end] - prose[box.start] > max(prose[-1] / 2, _SHORT_LINE) and not closes_the_page:
            continue
        # A sidebar of prose is not the main text, but belongs to a text that surrounds it.
        is_note = kind is _BlockKind.SIDEBAR and balance[box.end] > balance[box.start]
        for number in range(box.start, box.end):
            is_furniture[number] |= not is_note
            worth[number] = -_FURNITURE_COST * len(layout.lines[number]) if is_furniture[number] else 0
    return is_furniture


def _kind_of(box: TextBlock) -> _BlockKind:
    if box.tag == "header" and box.node.css_first("article :is(h1, h2, h3) > a"):
        return _BlockKind.PLAIN  # the headline of one entry in a list
    if not (attributes := box.node.attributes):
        return _kind_named(box.tag)
    style = attributes.get("style")
    if "hidden" in attributes or (style and _HIDDEN_STYLE.search(style)):
        return _BlockKind.FURNITURE
    # In a manual, an id is made from the heading or term and says nothing of the layout.
    if box.tag == "section" and attributes.keys() == {"id"}:
        return _BlockKind.SECTION
    own_id = attributes.get("id") if box.tag in ("div", "ul", "table", "td") else None
    return _kind_named(box.tag, attributes.get("role"), attributes.get("class"), own_id)


@lru_cache(maxsize=2048)
def _kind_named(tag: str, role: str | None = None, classes: str | None = None, own_id: str | None = None) -> _BlockKind:
    name = _WORD_START.sub("-", f"{classes or ''} {own_id or ''}").lower()
    if tag == "main" or role == "main":
        return _BlockKind.MAIN
    if tag == "div" and not role and _SECTION_CLASS.fullmatch(classes or ""):
        return _BlockKind.SECTION
    if tag == "aside" or "sidebar" in name:
        return _BlockKind.SIDEBAR
    if tag == "footer" or _FOOTER_NAMES.search(name):
        return _BlockKind.FOOTER
    if tag in _FURNITURE_TAGS or role in _FURNITURE_ROLES or _FURNITURE_NAMES.search(name):
        return _BlockKind.FURNITURE
    return _BlockKind.BODY if _BODY_NAMES.search(name) else _BlockKind.PLAIN


def _main_box(layout: TextLayout, kinds: list[_BlockKind], worth: list[float], is_furniture: list[bool]) -> TextBlock:
    sums = [0.0, *accumulate(worth)]
    held = [sums[box.end] - sums[box.start] for box in layout.blocks]
    best = max(held)
    if best < _LEAST_PROSE_IN_MAIN:
        if _BlockKind.MAIN in kinds:
            return layout.blocks[kinds.index(_BlockKind.MAIN)]
        # The rows of a list are long links, where a menu's are short.
        rows = -sum(each for each, is_out in zip(worth, is_furniture, strict=True) if each < -_LONG_LINK and not is_out)
        if best < max(_LEAST_PROSE, rows / 3):
            return layout.blocks[-1]

    enough = best * _NEARLY_ALL
    core = next(box for box, own in zip(layout.blocks, held, strict=True) if own >= enough)
    around = [box for box in layout.blocks if box.start <= core.start and core.end <= box.end]
    # A manual's page is whole, however much of it is code, tables or links.
    headings = {box.start for box in layout.blocks if box.tag in _HEADINGS}
    if sections := [box for box in around if box.start in headings and _kind_of(box) is _BlockKind.SECTION]:
        return sections[-1]
    wholes = [box for box in around if box.tag not in _PARTS_OF_A_TEXT]
    named = (box for box in wholes[:3] if _kind_of(box) is _BlockKind.BODY)
    several_lines = (box for box in wholes[:2] if box.end - box.start > 1)
    if body := next(named, None):
        return body
    main = next(several_lines, wholes[0])
    if _CHINESE.search(max(layout.lines[core.start : core.end], key=len)):
        # A notice's address, tables and signature are short lines around its prose. It ends where links begin.
        for box in wholes[wholes.index(main) + 1 : -1]:
            if min(worth[box.start : main.start] + worth[main.end : box.end], default=1) <= 0:
                break
            main = box
    return main
