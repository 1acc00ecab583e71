"""Separates a page's main text from its boilerplate: menus, sidebars, footers and comments.

Every line gets a score, which prose raises and links and boilerplate lower. The main text is the smallest block that
scores nearly as high as the best block, without the boilerplate inside it.
"""

from itertools import accumulate

from sitecrawler.extract.keywords import ATTACHMENT_LINE, SMALL_PRINT
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.block_kinds import (
    CONTENT_KINDS,
    BlockKind,
    classify_block,
    classify_blocks,
    is_section,
)
from sitecrawler.extract.main_text.fields import find_adjacent_fields
from sitecrawler.extract.main_text.layout import HEADING_TAGS, TextBlock, TextLayout
from sitecrawler.extract.main_text.tables import Table, count_table_lines

_CHINESE = lazy_regex("[\u4e00-\u9fff]{4}")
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
# Comments are left out however long they are, if the lines above them score this much.
_MIN_SCORE_ABOVE_COMMENTS = 200
# The share of the main block's score that an article's body must have for the text to end with it.
_MIN_BODY_SHARE = 0.5


def find_main_lines(layout: TextLayout, tables: list[Table]) -> list[int]:
    """Return the indexes of the lines that make up a page's main text."""
    if not layout.lines:
        return []
    scores = list(map(_score_line, layout.lines, layout.link_lengths))
    kinds = classify_blocks(layout, tables)
    is_boilerplate = _penalize_boilerplate(layout, kinds, scores)
    block = _find_main_block(layout, kinds, scores, is_boilerplate)
    indexes = range(block.start, _find_end(layout, tables, kinds, scores, block))
    above, below = find_adjacent_fields(layout, tables, indexes, is_boilerplate)
    return [*above, *([index for index in indexes if not is_boilerplate[index]] or indexes), *below]


def _score_line(line: str, link_length: int) -> float:
    """Score a line by how much prose it holds. A line that is mostly links gets a negative score."""
    # Length is measured in bytes, since a Chinese character takes three and carries as much as three letters.
    length = len(line) if line.isascii() else len(line.encode())
    if len(line) < length < _MAX_SMALL_PRINT_LENGTH:
        if SMALL_PRINT.search(line):
            return 0
        if link_length and ATTACHMENT_LINE.search(line):
            return _SHORT_WEIGHT
    if not link_length:
        return length * _SHORT_WEIGHT if length < _SHORT_LINE else length - _SHORT_LINE * (1 - _SHORT_WEIGHT)
    link_density = link_length / len(line)
    if link_density > 0.5:
        return -length * link_density * _LINK_PENALTY
    return min(length * (1 - link_density), _SHORT_LINE) * _SHORT_WEIGHT + max(length - _SHORT_LINE, 0)


def _find_end(
    layout: TextLayout, tables: list[Table], kinds: list[BlockKind], scores: list[float], main: TextBlock
) -> int:
    """Return the index after the main text: the end of `main`, or of the one article in it that has most of its prose.

    What follows such an article is more often teasers with their summaries than more of its text.
    """
    inner = [
        block
        for block, kind in zip(layout.blocks, kinds, strict=True)
        if (kind is BlockKind.BODY or block.tag == "article") and main.start <= block.start and block.end < main.end
    ]
    if not inner or _CHINESE.search(max(layout.lines[main.start : main.end], key=len)):
        return main.end
    prose_sums = [0.0, *accumulate([max(score, 0) for score in scores])]
    least = (prose_sums[main.end] - prose_sums[main.start]) * _MIN_BODY_SHARE
    body = next((block for block in inner if prose_sums[block.end] - prose_sums[block.start] > least), None)
    if body is None or least < _MIN_SCORE_TO_OVERRIDE_MAIN / 2:
        return main.end
    in_tables, name = count_table_lines(layout, tables), (body.tag, body.node.attrs.get("class"))
    later = [block for block in layout.blocks if body.end <= block.start < main.end]
    goes_on = any(block.tag == "pre" or (block.tag, block.node.attrs.get("class")) == name for block in later)
    return main.end if goes_on or in_tables[main.end] > in_tables[body.end] else body.end


def _penalize_boilerplate(layout: TextLayout, kinds: list[BlockKind], scores: list[float]) -> list[bool]:
    """Lower in place the `scores` of lines in menus, footers and sidebars, and return whether each is boilerplate.

    `kinds` gives the role of each of the layout's blocks.
    """
    is_boilerplate = [False] * len(scores)
    suspects = [(block, kind) for block, kind in zip(layout.blocks, kinds, strict=True) if kind not in CONTENT_KINDS]
    for block, kind in suspects:
        if kind in (BlockKind.CONSENT, BlockKind.DISCUSSION) and _is_beside_the_text(layout, block, kind, scores):
            for index in range(block.start, block.end):
                is_boilerplate[index], scores[index] = True, -_BOILERPLATE_PENALTY * len(layout.lines[index])
    prose_sums = [0.0, *accumulate([score if score > 0 else 0 for score in scores])]
    score_sums = [0.0, *accumulate(scores)]
    for block, kind in suspects:
        is_page_footer = kind is BlockKind.FOOTER and block.start > len(scores) / 2
        # A block with most of the prose is kept, because a class such as "has-sidebar" may wrap the whole text.
        prose = prose_sums[block.end] - prose_sums[block.start]
        if prose > max(prose_sums[-1] / 2, _SHORT_LINE) and not is_page_footer:
            continue
        # A sidebar of prose scores zero: it cannot be the main text, but it stays in a text that surrounds it.
        is_side_note = kind is BlockKind.SIDEBAR and score_sums[block.end] > score_sums[block.start]
        for index in range(block.start, block.end):
            is_boilerplate[index] |= not is_side_note
            scores[index] = -_BOILERPLATE_PENALTY * len(layout.lines[index]) if is_boilerplate[index] else 0
    return is_boilerplate


def _is_beside_the_text(layout: TextLayout, block: TextBlock, kind: BlockKind, scores: list[float]) -> bool:
    """Return whether a cookie banner or a discussion is boilerplate even if it has most of the page's prose."""
    if block.node.css_first("h1, main"):
        return False
    if kind is BlockKind.CONSENT:
        return True
    # Comments follow an article. What follows a headline directly is the article, whatever its name.
    start = max((each.end for each in layout.find_blocks("h1") if each.end <= block.start), default=0)
    return sum(max(score, 0) for score in scores[start : block.start]) > _MIN_SCORE_ABOVE_COMMENTS


def _find_main_block(
    layout: TextLayout, kinds: list[BlockKind], scores: list[float], is_boilerplate: list[bool]
) -> TextBlock:
    """Return the element that holds the main text: the smallest that scores nearly the best, widened to the whole text.

    A page with little prose gives its <main>, or else all of itself.
    """
    score_sums = [0.0, *accumulate(scores)]
    totals = [score_sums[block.end] - score_sums[block.start] for block in layout.blocks]
    best = max(totals)
    if best < _MIN_SCORE_TO_OVERRIDE_MAIN:
        if BlockKind.MAIN in kinds:
            return layout.blocks[kinds.index(BlockKind.MAIN)]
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
    ancestors = list(layout.iter_blocks_around(core.start, core.end - 1))
    # The outermost section around it is kept whole, however much of it is code, tables or links.
    heading_lines = {block.start for block in layout.find_blocks(*HEADING_TAGS)}
    for block in reversed(ancestors):
        if block.start in heading_lines and is_section(block):
            return block
    containers = [block for block in ancestors if block.tag not in _FRAGMENT_TAGS]
    for block in containers[:3]:
        if classify_block(block) is BlockKind.BODY:
            return block
    main = next((block for block in containers[:2] if block.end - block.start > 1), containers[0])
    if _has_twin_with_prose(layout, main, scores):
        main = next(block for block in containers if block.end - block.start > main.end - main.start)
    if _CHINESE.search(max(layout.lines[core.start : core.end], key=len)):
        # A Chinese notice has short lines around its prose (addressee, tables, signature). It ends where links begin.
        for block in containers[containers.index(main) + 1 : -1]:
            if min(scores[block.start : main.start] + scores[main.end : block.end], default=1) <= 0:
                break
            main = block
    return main


def _has_twin_with_prose(layout: TextLayout, main: TextBlock, scores: list[float]) -> bool:
    """Return whether the text goes on in a like element next to `main`, as on a page built of parts."""
    if not (classes := main.node.attrs.get("class")):
        return False
    neighbors = (block for block in layout.blocks if block.start == main.end or block.end == main.start)
    twins = (block for block in neighbors if block.tag == main.tag and block.node.attrs.get("class") == classes)
    return any(sum(scores[twin.start : twin.end]) > _MIN_PROSE_SCORE for twin in twins)
