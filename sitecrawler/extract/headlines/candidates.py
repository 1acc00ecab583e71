"""Collects the texts of a page that may be its headline, and describes their markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sitecrawler.extract.headlines.title_parts import join_lines, make_key
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import HEADING_TAGS, TextBlock, TextLayout
from sitecrawler.extract.tree import find_ancestor, get_names

# A headline that is no <h1> is looked for this many lines above and below the start of the main text.
_LINES_ABOVE, _LINES_BELOW = 25, 20
_MIN_MENU_LINES, _MAX_MENU_LINES = 5, 300
_PARAGRAPH_BYTES = 80
_OPENING_LINES = 10
_MAX_FAR_HEADINGS = 30
_MAX_HEADLINE_LINES = 3
_MAX_HEADLINE_LENGTH = 250
# A text of this many bytes is long enough to be a headline on weak evidence: 8 Chinese characters, or about 4 words.
LONG_BYTES = 24
_DECORATION = "¶/ "
_TITLE_NAME = lazy_regex(r"tit(?:le)?(?![a-z])|title|headline|biaoti|(?<![a-z])bt(?![a-z])", re.IGNORECASE)
_LOGO_NAME = lazy_regex(r"logo|brand|(?:site|blog)[-_]?(?:title|name)", re.IGNORECASE)
_EMPHASIS = 'b, strong, big, font[size], [class*="tit"], [id*="tit" i], [style*="font-size"], [style*="bold"]'


@dataclass(frozen=True, slots=True)
class Candidate:
    """Holds a text that may be the headline: a short block, or one line of a longer one."""

    text: str
    lines: range
    # The element that holds just this text, or None if it is one line of a longer element.
    block: TextBlock | None

    @property
    def tag(self) -> str:
        return self.block.tag if self.block else ""

    @property
    def is_heading(self) -> bool:
        return self.tag in HEADING_TAGS

    @property
    def is_long(self) -> bool:
        return len(self.text.encode()) >= LONG_BYTES

    @property
    def is_article_heading(self) -> bool:
        """Return whether it is an <h1> inside an <article> or the <main> element."""
        return bool(self.block and self.tag == "h1" and find_ancestor(self.block.node, "article", "main"))

    @property
    def is_logo(self) -> bool:
        """Return whether its class or its parent's marks it as the site's name."""
        nodes = (self.block.node, self.block.node.parent) if self.block else ()
        return any(
            _LOGO_NAME.search(get_names(node)) for node in nodes if node and node.is_element_node and node.tag != "body"
        )

    @property
    def is_emphasized(self) -> bool:
        """Return whether its markup sets it off as a title: by its class, or as centred, bold or large."""
        if self.block is None:
            return False
        node = self.block.node
        is_centred = "center" in f"{node.tag} {node.attrs.sget('align')} {node.attrs.sget('style')}"
        if is_centred or _TITLE_NAME.search(get_names(node)):
            return True
        return any(make_key(inner.text()) == make_key(self.text) for inner in node.css(_EMPHASIS)[:5])


def find_text_start(layout: TextLayout, main_lines: list[int]) -> int:
    """Return the index of the main text's first line, or of the line after a menu that precedes its first paragraph.

    The main text of a short page is often the whole page.
    """
    lines = layout.lines
    first = start = main_lines[0] if main_lines else 0
    links = 0
    for index in main_lines[:_MAX_MENU_LINES]:
        if layout.is_mostly_links(index):
            links += 1
            continue
        if links >= _MIN_MENU_LINES:
            start = index
        links = 0
        if len(lines[index].encode()) >= _PARAGRAPH_BYTES:
            return start
    return first


def locate_headline(layout: TextLayout, text_start: int, headline: str) -> range:
    """Return the indexes of the lines that show `headline`, or an empty range if the page does not show it."""
    # Most pages open with their headline, which spares the search among all candidates.
    heading = find_opening_heading(layout, text_start)
    if heading and heading.tag == "h1" and heading.text == headline and not layout.link_lengths[heading.lines.start]:
        return heading.lines
    key = make_key(headline)
    # A heading is the best place, and a breadcrumb or a link the worst.
    best = max(
        (
            each
            for each in iter_candidates(layout, text_start)
            if len(each.text) >= len(key) and make_key(each.text) == key
        ),
        key=lambda each: (each.is_heading, not layout.link_lengths[each.lines.start]),
        default=None,
    )
    return best.lines if best else range(0)


def get_window(layout: TextLayout, start: int) -> range:
    return range(max(start - _LINES_ABOVE, 0), min(start + _LINES_BELOW, len(layout.lines)))


def iter_candidates(layout: TextLayout, text_start: int) -> Iterator[Candidate]:
    """Yield in order each <h1>, the headings above the main text, and the short blocks and lines near its start."""
    window, lines = get_window(layout, text_start), layout.lines
    first, last = window.start, window.stop
    blocks: dict[range, TextBlock | None] = {}
    covered: set[int] = set()
    near = [block for block in layout.blocks if first <= block.start < last]
    headings = [block for block in layout.blocks if block.tag in HEADING_TAGS]
    above = [block for block in headings if block.start < first][-_MAX_FAR_HEADINGS:]
    below = [block for block in headings if block.start >= last and block.tag == "h1"][:_MAX_FAR_HEADINGS]
    for block in above + near + below:
        span = range(block.start, block.end)
        # Children come first. A block of several lines counts only if <br> breaks them, or if it is a heading.
        if len(span) <= _MAX_HEADLINE_LINES and (block.tag in HEADING_TAGS or covered.isdisjoint(span)):
            blocks[span] = block
            covered.update(span)
    for index in window:
        blocks.setdefault(range(index, index + 1), None)
    for span in sorted(blocks, key=lambda span: span.start):
        if len(text := join_lines(lines[span.start : span.stop])) <= _MAX_HEADLINE_LENGTH:
            yield Candidate(text.strip(_DECORATION), span, blocks[span])


def find_opening_heading(layout: TextLayout, text_start: int) -> Candidate | None:
    """Return the first heading of one line among the main text's first lines, or None."""
    for block in layout.blocks:
        if block.end > text_start + _OPENING_LINES:
            break
        if block.tag in HEADING_TAGS and block.start >= text_start and block.end - block.start == 1:
            return Candidate(layout.lines[block.start].strip(_DECORATION), range(block.start, block.end), block)
    return None
