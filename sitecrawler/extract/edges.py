"""Trims the lines that a site's template puts at either end of an article, such as a breadcrumb or a print button."""

import re
from collections.abc import Iterator, Sequence

from sitecrawler.extract.boilerplate import strip_boilerplate
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.tables import Table

# This many lines at each end are looked at, but none beyond a line of prose.
_EDGE_LINES = 12
_MAX_LINE_LENGTH = 200
_MIN_PROSE_BYTES = 200
# A breadcrumb may have each of its steps on a line of its own.
_MAX_STEP_LENGTH = 20

_BREADCRUMB = re.compile(
    r"\W*(?:(?:[您你]的?)?(?:当前|现在|目前|所在|當前)+的?位置|[您你]的位置|位置\s*[:：]\s*(?:网站)?[首主]页"
    r"|you are here\b|(?:(?:网站)?[首主][页頁]|home)\s*(?:[>›»→/]|->))",
    re.IGNORECASE,
)
_BREADCRUMB_SEPARATOR = re.compile(r"[>›»→]+")
_PROMPT = re.compile(
    r"\W*(?:(?:微信|手机)?扫一扫|扫描?(?:二维)?码(?:在手机|关注|分享|查看|浏览|阅读)|长按.{0,6}二维码|用?(?:微信|手机)扫"
    r"|scan (?:the |this )?qr|分享(?:到|至|本文|\W*$)|[上下前后]一[篇条则]\s*(?:[:：]|$)"
    r"|(?:previous|next) (?:post|article|story)\s*(?::|$)|share(?: this(?: \w+)?| on \w+)?\W*$)",
    re.IGNORECASE,
)
_PRINT_BUTTON = re.compile(r"打印(?:本页|此页|本文|信息|文章|\s*[\]】|])|\| ?print\b|\bprint ?\|", re.IGNORECASE)
_CREDIT_LABEL = (
    "(?:信息|文章|稿件|新闻|内容)?来源|作者|(?:责任)?编辑|责编|供稿|拟稿|撰稿人?|摄影|审核人?|[初复终]审|校对|录入|发布[人者]"
    "|(?:发布|发表|更新|添加)(?:时间|日期)|(?:浏览|点击|阅读|访问)(?:次数|量|数|率|人次)?|字[体号](?:大小)?"
    "|source|(?:photo|image)(?: credits?)?|tags"
)
_CREDIT = re.compile(rf"\W*(?:(?:时间|日期)?[\d\s:：/.年月日-]{{8,30}}\W*)?(?:{_CREDIT_LABEL})\s*[:：]", re.IGNORECASE)
_FIGURES = re.compile(r"[\d\s:/.年月日-]+")
# A notice may state such a fact on the line of its source, which is then kept.
_FACT = re.compile("编号|文号|金额|预算|截止|采购人|招标人")


def trim_edges(layout: TextLayout, tables: list[Table], indexes: list[int]) -> list[int]:
    """Return `indexes` without the breadcrumbs, buttons, QR-code prompts and source lines near their start and end.

    A row of a table is never trimmed, and neither is the whole text.
    """
    ends = (indexes[:_EDGE_LINES], indexes[: -_EDGE_LINES - 1 : -1])
    trimmed = {index for end in ends for index in _iter_template_lines(layout, end)}
    if trimmed:
        # A label's date or count may be on the next line.
        values = (index + 1 for index in trimmed if layout.lines[index].endswith((":", "：")))
        trimmed |= {index for index in values if index < len(layout.lines) and _FIGURES.fullmatch(layout.lines[index])}
        grids = [row.filled for table in tables if table.is_grid for row in table.rows if row.is_data]
        code = [[block] for block in layout.blocks if block.tag == "pre"]
        for blocks in (*grids, *code):
            trimmed.difference_update(range(blocks[0].start, blocks[-1].end))
    return ([index for index in indexes if index not in trimmed] or indexes) if trimmed else indexes


def _iter_template_lines(layout: TextLayout, indexes: Sequence[int]) -> Iterator[int]:
    for index in indexes:
        line = layout.lines[index]
        if len(line) <= _MAX_LINE_LENGTH and _is_template_line(line, layout.link_lengths[index]):
            yield index
        elif len(line.encode()) >= _MIN_PROSE_BYTES:
            return


def _is_template_line(line: str, link_length: int) -> bool:
    if "。" in line:
        return False
    if _BREADCRUMB.match(line) or _PROMPT.match(line) or (_CREDIT.match(line) and not _FACT.search(line)):
        return True
    is_links = 2 * link_length > len(line)
    if line in ("|", "｜") or (is_links and line.endswith((">", "›", "»")) and len(line) < _MAX_STEP_LENGTH):
        return True
    if is_links and _PRINT_BUTTON.search(line):
        return True
    if link_length and "<" not in line and len(steps := _BREADCRUMB_SEPARATOR.split(line)) > 2:
        # All steps are links, except perhaps the last, which is the page's own title.
        return sum(len(step.strip()) for step in steps[:-1]) <= link_length and not line.endswith(".")
    # "Close" or "Print" alone may be a heading or a term, unless it is a link.
    return bool(link_length or not line.isascii() or " " in line) and not strip_boilerplate(line)
