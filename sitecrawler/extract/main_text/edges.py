"""Trims the lines that a site's template puts at either end of an article, such as a breadcrumb or a print button."""

import re
from collections.abc import Iterator, Sequence

from sitecrawler.extract.boilerplate import strip_boilerplate
from sitecrawler.extract.keywords import VIEW_COUNT_LABEL, VIEW_COUNT_NAME
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import TextLayout
from sitecrawler.extract.main_text.tables import Table

# This many lines at each end are looked at, but none beyond a line of prose.
_EDGE_LINES = 12
_MAX_LINE_LENGTH = 200
_MIN_PROSE_BYTES = 200
# A breadcrumb may have each of its steps on a line of its own.
_MAX_STEP_LENGTH = 20

# A line is matched whole, because a notice's own lines may open with the same words.
_BREADCRUMB_LABEL = lazy_regex(
    r"\W*(?:(?:[您你]的?)?(?:当前|现在|目前|所在|當前)+的?位置是?|[您你]的位置"
    r"|位置(?=\W*(?:网站)?[首主]页)|you are here\b)\W*",
    re.IGNORECASE,
)
_HOME_STEP = lazy_regex(r"\W*(?:(?:网站)?[首主][页頁]|home)\s*(?:[>›»→]|->|(?P<slash>/))", re.IGNORECASE)
_BREADCRUMB_SEPARATOR = lazy_regex(r"[>›»→]+")
_MENU_SEPARATORS = lazy_regex(r"[\W_]+")
_PROMPT_WORD = (
    "扫一扫|扫描?|长按|识别|[上下]方|二维码|码|使?用|在|手机[端上]?|微信|打开|查看|浏览|阅读|关注|分享|到|至|给|当前"
    r"|[本此该][页文]|页面?|全文|文章|我们|官方|公众号|新浪|腾讯|微博|朋友圈|好友|qq|空间|人人网|更多|即可|\W"
)
_PROMPT = lazy_regex(
    rf"(?=.{{0,6}}(?:扫|长按|分享))(?:{_PROMPT_WORD})++|\W*share(?: this(?: \w+)?| on \w+)?\W*"
    r"|\W*scan (?:the |this )?qr(?: code)?(?: to (?:follow us|share|(?:open|read|view) (?:this page|on \w+ ?\w*)))?\W*",
    re.IGNORECASE,
)
_ADJACENT_ARTICLE = lazy_regex(
    r"\W*(?:[上下前后]一[篇条则]|(?:previous|next) (?:post|article|story))\s*(?:[:：]|$)"
    r"(?P<none>\W*(?:暂?无|没有了?)?\W*$)?",
    re.IGNORECASE,
)
_PRINT_BUTTON = lazy_regex(r"打印(?:本页|此页|本文|信息|文章|\s*[\]】|])|\| ?print\b|\bprint ?\|", re.IGNORECASE)
# Only a template uses these labels.
_TEMPLATE_LABEL = (
    "(?:信息|文章|稿件|新闻|内容)来源|(?:责任)?编辑|责编|供稿|拟稿|撰稿人?|[初复终]审|审批|校对|录入|发布[人者]"
    f"|(?:发布|发表|添加)(?:时间|日期)|{VIEW_COUNT_NAME}|字[体号](?:大小)?"
    "|(?:photo|image)(?: credits?)?|tags"
)
# A list of prizes or of funds uses these too.
_SHARED_LABEL = "来源|作者|摄影|审核人?|更新(?:时间|日期)|source"
_CREDIT_LABEL = rf"(?:{_TEMPLATE_LABEL}|(?P<shared>{_SHARED_LABEL}))\s*[:：]"
_CREDIT = lazy_regex(rf"\W*(?:(?:时间|日期)?[\d\s:：/.年月日-]{{8,30}}\W*)?{_CREDIT_LABEL}", re.IGNORECASE)
_CREDIT_PART = lazy_regex(
    rf"{_CREDIT_LABEL}|(?:时间|日期|分享到?|栏目|保护视力色|https?)\s*[:：]|\d(?:[:：]\d\d)+", re.IGNORECASE
)
_FIGURES = lazy_regex(r"[\d\s:/.年月日-]+")
# A notice may state such a fact on the line of its source, which is then kept.
_FACT = lazy_regex(r"编号|文号|金额|预算|截止|采购人|招标人|[\d万亿] ?元|[$€£¥￥] ?\d")
# What is left of a source line without its labels is names and dates. These show another field or a sentence instead.
_OTHER_TEXT = lazy_regex(r"[:：，；]|资金|经费|拨款|自筹|\d%|[日时点][前起至]")
_ENTRY = lazy_regex(r"\W*[\w ]{1,12}[:：]\s*\S|.{0,12}《.*》\W*$")


def trim_edges(layout: TextLayout, tables: list[Table], indexes: list[int]) -> list[int]:
    """Return `indexes` without the menus, breadcrumbs, buttons, QR-code prompts and source lines at either end.

    A row of a table is never trimmed, and neither is the whole text.
    """
    ends = (indexes[:_EDGE_LINES], indexes[: -_EDGE_LINES - 1 : -1])
    trimmed = {index for end in ends for index in _iter_template_lines(layout, end)}
    trimmed.update(_find_opening_menu(layout, indexes))
    if trimmed:
        # A label's date or count may be on the next line.
        values = (index + 1 for index in trimmed if layout.lines[index].endswith((":", "：")))
        trimmed |= {index for index in values if index < len(layout.lines) and _FIGURES.fullmatch(layout.lines[index])}
        grids = [row.filled for table in tables if table.is_grid for row in table.rows if row.is_data]
        code = [[block] for block in layout.find_blocks("pre")]
        for blocks in (*grids, *code):
            trimmed.difference_update(range(blocks[0].start, blocks[-1].end))
    return ([index for index in indexes if index not in trimmed] or indexes) if trimmed else indexes


def _find_opening_menu(layout: TextLayout, indexes: list[int]) -> range:
    """Return the lines above the headline, if the text starts at the top of the page and they are all links.

    A page with little prose is kept whole, and its menu may have no tag or class that says what it is.
    """
    if not indexes or indexes[0]:
        return range(0)
    above = range(min((block.start for block in layout.find_blocks("h1")), default=0))
    lines = ((_MENU_SEPARATORS.sub("", layout.lines[index]), layout.link_lengths[index]) for index in above)
    return above if all(link_length >= len(line) for line, link_length in lines) else range(0)


def _iter_template_lines(layout: TextLayout, indexes: Sequence[int]) -> Iterator[int]:
    for index in indexes:
        line = layout.lines[index]
        is_short = len(line) <= _MAX_LINE_LENGTH
        if is_short and _is_template_line(line, layout.link_lengths[index]) and not _is_in_entry(layout, index):
            yield index
        elif len(line.encode()) >= _MIN_PROSE_BYTES:
            return


def _is_in_entry(layout: TextLayout, index: int) -> bool:
    """Return whether a line such as "作者：…" is a field of an entry in the text, and not the page's own credit.

    It is if it follows another field or a work's title, or if its label recurs nearby with another value.
    """
    line, credit = layout.lines[index], _CREDIT.match(layout.lines[index])
    if not credit or not all(label["shared"] for label in re.finditer(_CREDIT_LABEL, line, re.IGNORECASE)):
        return False
    nearby = layout.lines[max(index - _EDGE_LINES, 0) : index + _EDGE_LINES]
    if any(other != line and other.startswith(credit[0]) for other in nearby):
        return True
    previous = layout.lines[index - 1] if index else ""
    return bool(_ENTRY.match(previous)) and not _is_template_line(previous, layout.link_lengths[index - 1])


def _is_breadcrumb(line: str, link_length: int) -> bool:
    if label := _BREADCRUMB_LABEL.match(line):
        steps = line[label.end() :]
        return bool(link_length or not steps or _BREADCRUMB_SEPARATOR.search(steps) or re.search("[首主][页頁]", steps))
    return bool((home := _HOME_STEP.match(line)) and (link_length or not home["slash"]))


def _is_template_line(line: str, link_length: int) -> bool:
    if "。" in line:
        return False
    if _is_breadcrumb(line, link_length) or _PROMPT.fullmatch(line):
        return True
    if (adjacent := _ADJACENT_ARTICLE.match(line)) and (link_length or adjacent["none"] is not None):
        return True
    if _CREDIT.match(line):
        is_only_credits = VIEW_COUNT_LABEL.search(line) or not _OTHER_TEXT.search(_CREDIT_PART.sub(" ", line))
        return bool(is_only_credits) and not _FACT.search(line)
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
