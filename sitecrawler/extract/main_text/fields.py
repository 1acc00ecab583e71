"""Finds the labelled fields and attachments that a site's template sets beside the element with a notice's prose.

They are too short to score as prose, yet they state its deadline, its region or its contact.
"""

from collections.abc import Iterator

from sitecrawler.extract.keywords import ATTACHMENT_LINE, SMALL_PRINT, VIEW_COUNT_LABEL
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import TextLayout
from sitecrawler.extract.main_text.tables import Table

_LABEL = lazy_regex(r"[\w\s/()（）]{2,24}[:：]$")
_CHINESE_FIELD = lazy_regex(r"\W*[\u4e00-\u9fff ]{2,10}[:：]\s*\S")
_LABEL_NAME = lazy_regex(r"label(?![a-z])")
_MAX_LABEL_LENGTH = 40
_MAX_FIELD_LINES = 12
# This many other lines, such as a byline or a print button, may stand between the text and a field.
_MAX_GAP = 3


def find_adjacent_fields(
    layout: TextLayout, tables: list[Table], text: range, is_boilerplate: list[bool]
) -> tuple[list[int], list[int]]:
    """Return the indexes of the fields just above the lines `text`, and of the fields and attachments just below."""
    lines, link_lengths = layout.lines, layout.link_lengths
    if len(text) == len(lines):
        return [], []
    fields = {index for field in _iter_fields(layout, tables) if _is_text(layout, field) for index in field}
    above: list[int] = []
    below: list[int] = []
    gap = 0
    for index in reversed(range(text.start)):
        is_field = index in fields or (_CHINESE_FIELD.match(lines[index]) and _is_text(layout, range(index, index + 1)))
        if is_field and not is_boilerplate[index]:
            above.append(index)
        elif (gap := gap + 1) > _MAX_GAP or link_lengths[index]:
            break
    gap = attachments_end = 0
    for index in range(text.stop, len(lines)):
        line = lines[index]
        # The links under the label "附件" need not have a file's name.
        is_listed = index < attachments_end and link_lengths[index] and not _CHINESE_FIELD.match(line)
        is_attachment = ATTACHMENT_LINE.search(line) and any(link_lengths[index : index + 2])
        if is_attachment and not link_lengths[index]:
            attachments_end = next(layout.iter_blocks_around(index, index + 1)).end
        # Further down, labelled lines are the footer's.
        if (is_attachment or is_listed or (index in fields and not gap)) and not is_boilerplate[index]:
            below.append(index)
        elif (gap := gap + 1) > _MAX_GAP:
            break
        else:
            attachments_end = 0
    return above[::-1], below


def _iter_fields(layout: TextLayout, tables: list[Table]) -> Iterator[range]:
    """Yield the lines of each table row, definition list and other element that opens with a label."""
    lines = layout.lines
    for table in tables:
        for row in table.rows:
            if row.is_data and (_LABEL.match(lines[row.filled[0].start]) or (table.is_grid and len(row.filled) > 1)):
                yield range(row.filled[0].start, row.filled[-1].end)
    label_line = None
    for block in layout.blocks:
        if block.end - block.start == 1:
            if len(lines[block.start]) <= _MAX_LABEL_LENGTH and (
                block.tag == "dt" or _LABEL_NAME.search(block.node.attrs.sget("class"))
            ):
                label_line = block.start
        elif block.start == label_line or block.tag == "dl":
            label_line = None
            if block.end - block.start <= _MAX_FIELD_LINES:
                yield range(block.start, block.end)


def _is_text(layout: TextLayout, field: range) -> bool:
    """Return whether a field is not a menu under a label, a footer's small print or a view counter."""
    lines = layout.lines[field.start : field.stop]
    # A contact's address or a file's name is a link too.
    is_menu = 2 * sum(layout.link_lengths[field.start : field.stop]) > sum(map(len, lines)) and not any(
        "@" in line or ATTACHMENT_LINE.search(line) for line in lines
    )
    return not is_menu and not any(SMALL_PRINT.search(line) or VIEW_COUNT_LABEL.search(line) for line in lines)
