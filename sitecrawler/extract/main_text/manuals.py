"""Finds the main text of a page of a manual, which is all that is in its sections.

Scores and class names mislead there: a section may be mostly code or links, and is named after its subject.
"""

from selectolax.lexbor import LexborNode

from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.block_kinds import BOILERPLATE_TAGS, BlockKind, classify_block, is_section
from sitecrawler.extract.main_text.layout import HEADING_TAGS, TextBlock, TextLayout
from sitecrawler.extract.text import remove_spaces

_GUTTER_NAME = lazy_regex("linenos|gutter")
_CHECKED_TAGS = (BOILERPLATE_TAGS | {"div", "footer"}) - {"figcaption", "header"}


def find_manual_lines(layout: TextLayout) -> list[int]:
    """Return the indexes of the lines in a manual's sections, without menus and hidden parts. Other pages have none."""
    sections = _find_outermost_sections(layout)
    if not sections:
        return []
    start, end = sections[-1].start, sections[0].end
    if sum(section.end - section.start for section in sections) < end - start:  # There is text between the sections.
        return []
    is_named = any(section.node.attrs.get("class") not in (None, "section") for section in sections)
    if not ((is_named and _has_most_prose(layout, start, end)) or sections[-1].node.css_first("a.headerlink")):
        return []
    checked = [block for block in layout.find_blocks(*_CHECKED_TAGS) if start <= block.start < end]
    left_out = {index for block in filter(_is_left_out, checked) for index in range(block.start, block.end)}
    return [index for index in range(start, end) if index not in left_out] if left_out else list(range(start, end))


def remove_line_numbers(layout: TextLayout) -> bool:
    """Remove the numbers that a highlighter sets beside code, and return True if there were any.

    With them, the code would be read as a row of a table.
    """
    numbers: dict[int, LexborNode] = {}
    for block in layout.find_blocks("pre"):
        if layout.lines[block.start].lstrip()[:1].isdigit():
            cell = block.node.parent
            cell = cell.parent if cell is not None and cell.tag == "div" else cell
            is_gutter = cell is not None and cell.tag == "td" and _GUTTER_NAME.search(cell.attrs.sget("class"))
            nodes = [cell] if cell is not None and is_gutter else block.node.css("span.linenos")
            numbers |= {node.mem_id: node for node in nodes if remove_spaces(node.text()).isdecimal()}
    for node in numbers.values():
        node.decompose(recursive=False)
    return bool(numbers)


def _find_outermost_sections(layout: TextLayout) -> list[TextBlock]:
    """Return the sections that open with a heading and are in no other, from the last to the first."""
    heading_lines = {block.start for block in layout.find_blocks(*HEADING_TAGS)}
    sections: list[TextBlock] = []
    position = len(layout.blocks)
    while (position := position - 1) >= 0:
        block = layout.blocks[position]
        if block.start in heading_lines and is_section(block):
            sections.append(block)
            position = layout.count_blocks_before(block.start)
    return sections


def _has_most_prose(layout: TextLayout, start: int, end: int) -> bool:
    """Return whether the lines `start:end` have most of the page's characters that are outside links."""
    inside = sum(map(len, layout.lines[start:end])) - sum(layout.link_lengths[start:end])
    return 2 * inside > sum(map(len, layout.lines)) - sum(layout.link_lengths)


def _is_left_out(block: TextBlock) -> bool:
    if block.tag != "div":
        return block.tag != "button" or classify_block(block) is not BlockKind.PLAIN
    attributes = block.node.attrs
    return ("style" in attributes or "hidden" in attributes) and classify_block(block) is BlockKind.HIDDEN
