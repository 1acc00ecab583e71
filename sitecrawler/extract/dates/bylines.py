"""Tells from the words around a date whether a line of text dates its page, or only mentions a day."""

import re
from datetime import date
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.dates.formats import ANY_YEAR, WrittenDate, add_time_of_day, find_dates, may_hold_date
from sitecrawler.extract.keywords import CHINESE_WEEKDAY, ENGLISH_WEEKDAY
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.extract.main_text.layout import TextLayout

MAX_BYLINE_LENGTH = 200

_LABEL_END = r"[\s:：|\]】)）,-]*$"
_PUBLISHED_LABEL = lazy_regex(
    r"(?:(?:发\s?布|發[布佈]|发表|發表|发稿|添加|录入|创建|信息|上传|上网|加入|刊登|公开|公開|投稿|掲載)\s?(?:时\s?间|日\s?期|時間|于|於|日)"
    r"|公告(?:时间|日期)|(?:发布|发表)\s?[:：]|등록일?|작성일|입력"
    r"|\b(?:published|posted|publication date|publish date|date of publication|post (?:date|time)|release time"
    r"|written|created|date (?:published|posted)|(?:published|posted) date|for immediate release"
    r"|erscheinungsdatum|veröffentlichung(?:sdatum)?|date de publication"
    r"|veröffentlicht|publiziert|erstellt|geschrieben|verfasst|erschienen|gepostet|publié|mis en ligne|publicad[oa]"
    r"|pubblicato|gepubliceerd|geplaatst|opublikowano|publicerad|опубликовано)(?: (?:on|at|am|le|el|em|il|op|online))?)"
    + _LABEL_END,
    re.IGNORECASE,
)
# An official document is issued some days before it is published.
_ISSUED_LABEL = lazy_regex(rf"(?:发文|成文|印发|生成|公示|更正)(?:时间|日期){_LABEL_END}")
# An award or a correction gives the date of the notice that it follows, as in 招标公告发布日期 and 首次发布时间.
_NOTICE_LABEL = lazy_regex(
    rf"(?<![:：\w])(?:(?P<kind>\w{{0,12}})公告(?:发布|发出)?|(?P<earlier>原|首次|上次)\w{{0,4}}发布)(?:时间|日期){_LABEL_END}"
)
_OWN_NOTICE = lazy_regex(r"本?次?(?:通知|中标|成交|更正|变更)?(?:结果)?")
_SHORT_DATE = lazy_regex(
    r"((?:发布|发表|更新|添加|\b)(?:时间|日期)\s?[:：]\s?)(?:20)?([0-3]\d)-?([01]\d)-?([0-3]\d)(?![\d-])"
)
_UPDATED_LABEL = lazy_regex(
    r"(?:(?:更新|修改|修订|编辑)(?:时间|日期|時間|于|日)|更新|\b(?:updated?|modified|edited|revised|reviewed|stand"
    r"|aktualisiert|aktualisierung|geändert|bearbeitet|mise? à jour|modifié|a[ct]{1,2}ualizad[oa]|aggiornato)"
    rf"(?: (?:on|at|am|vom|le|el|em|il))?){_LABEL_END}",
    re.IGNORECASE,
)
_DEADLINE_WORDS = r"截[止至]|开标|结束|有效期|到期|\b(?:deadline|clos(?:es|ing)|expir\w+|due|until|apply by)\b"
DEADLINE_LABEL = lazy_regex(_DEADLINE_WORDS, re.IGNORECASE)
_DEADLINE_BEFORE = lazy_regex(
    rf"(?:{_DEADLINE_WORDS})(?:日期|时间|至|于|到| date| time| on| at| by)?{_LABEL_END}", re.IGNORECASE
)
_DEADLINE_AFTER = lazy_regex(r"[\s\d:]*前?截止(?!日期|时间|\s*[:：\d])")
_OTHER_LABEL = lazy_regex(
    rf"(?:{_DEADLINE_WORDS}|今天|今日|[至到自从于在]|[原次]公告\w*|\b(?:today|heute|since|from|to|before|after|of"
    r"|when|effective|starts?|ends?|born|died|accessed|retrieved|received|accepted|bis|ab|seit|du|au))"
    rf"(?: on| at| is| ist|是)?{_LABEL_END}",
    re.IGNORECASE,
)
# A label that only says "date". After another word, as in 开标时间 and "Event date", it is some other date.
_PLAIN_LABEL = lazy_regex(rf"(?:时\s?间|日\s?期|時間|\b(?:date|time|datum|fecha|data|дата)){_LABEL_END}", re.IGNORECASE)
# A plain label near one of these fields gives the day of an event.
_EVENT_WORDS = (
    r"地\s*[点點]|题\s*目|主\s*讲\s*人?|[报演]\s*[告讲]\s*人|主持人|嘉宾|会场"
    r"|\b(?:venue|location|where|place|speakers?|ort|lieu)"
)
_EVENT_FIELD = lazy_regex(rf"(?:{_EVENT_WORDS})\s*[:：】]|^\w{{0,2}}(?:{_EVENT_WORDS})$", re.IGNORECASE)
_DAY_WORD = lazy_regex("[时時日期周]|dat[eau]|time|fecha|дата")
_EVENT_LINES = 3
_ENDS_IN_WORD = lazy_regex(r"(?:[\u3400-\u9fff]|[A-Za-z] )$")
_WEEKDAY_BEFORE = lazy_regex(
    rf"\b(?:{ENGLISH_WEEKDAY}|(?:mon|diens|donners|frei|sams|sonn)tag"
    r"|mittwoch|\w+-feira|lunes|martes|miércoles|jueves|viernes|sábado|domingo"
    r"|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche)\b[., ]*(?:den |the )?$",
    re.IGNORECASE,
)
_CREDIT = lazy_regex(
    r"作者|来源|來源|编辑|责编|供稿"
    r"|发布(?:[人者]|单位|部门|机构)|撰稿|记者|人气|点击|浏览|阅读|访问量|\bposted\b|^(?:by|von|par|por) ",
    re.I,
)
_CREDIT_FIELD = lazy_regex(r"(?:作者|来源|來源|编辑|点击|浏览|阅读)\w{0,2}\s?[:：]")
# The older themes of WordPress date a post in a sentence under it.
_FILING_NOTE = lazy_regex(r"This entry was posted|Dieser (?:Beitrag|Eintrag|Artikel) wurde|Cette entrée a été publiée")
_CREDIT_LABEL = lazy_regex(rf"(?:作者|来源|來源|编辑){_LABEL_END}")
# This matches a footer, a Chinese sentence, the caption of an embedded post, and code.
_NOT_A_BYLINE = lazy_regex(r"©|copyright|版权所有|。|[上下]一[篇条]|\(@\w+\)|[=→{}]|\w\('|;$", re.IGNORECASE)
# These follow the date of an event, the start of a period, and the clock in a Chinese site's header.
_EVENT_SUFFIX = lazy_regex(
    rf"\s*(?:[(（]?{CHINESE_WEEKDAY}|[上下]午|[起至到前止，]|\d+点(?!击)|\d+时(?!间|\d+分)"
    r"|[-–—~～] ?\d+[日月]|[,|@·]? ?\d\d?:\d\d ?(?:[ap]m ?)?(?:[-–—~～]|to) ?\d\d?:\d\d(?<!-0\d:00))"
)
# A numbered item of a correction or an award gives the date of the earlier notice.
_NUMBERED_ITEM = lazy_regex(r"[(（]?(?:[一二三四五六七八九十]+|\d\d?)(?:[、)）]|[.．] ?[\u3400-\u9fff])")
_RANGE_START = lazy_regex(r"(?<![\d:])\d\d?\.? ?[-–] ?$")
_PERIOD_MARK = lazy_regex(r" ?(?:[-–—~～至到]+|to) ?")
_LOWER_CASE_WORD = lazy_regex(r"(?<![\w.@/])[a-zà-ÿа-я]{2,}\b")
_BYLINE_WORD = lazy_regex(
    "by|on|at|in|and|am|pm|um|von|und|par|le|de|por|el|mins?|minutes?|read|comments?|views|no|admin|posted|under|às"
)
_MAX_OTHER_WORDS = 2
# This matches a clause, or a run of Chinese that is too long for a name and does not end like an office's.
_CHINESE_PHRASE = lazy_regex(r"[，；]|[\u3400-\u9fff]{13,}+(?<![局室厅院会心处部司府])")
# A press release opens with "Karlsruhe, 12.11.2021. ", "LONDON (May 4, 2026) - " or its date alone.
_DATELINE_START = lazy_regex(r"(?:(?:[A-ZÀ-Þ][\w.]*+[ /,(–—-]*+){1,4}(?<=[,(–—-] |.[,(–—-])(?:den )?)?\(?")
_DATELINE_END = lazy_regex(r"\)?(?:[.:] | ?[–—|/-]| [„“\"«A-Z]|(?<=\)) )")
_DATELINE_LENGTH = 70
# This many dated lines with the same markup, within this many lines, are the rows of a list.
_MIN_ROWS, _LIST_LINES = 3, 60
_DAY_OF_MONTH = lazy_regex(r"(?<!\d)\d\d?(?!\d)")
_ISO_DATETIME = lazy_regex(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


class DateRole(Enum):
    """Enumerates the ways in which a line can date its page, the most reliable first."""

    PUBLISHED = auto()  # It is labelled as the date of publication.
    CREDITED = auto()  # It is beside an author, a source or a view count.
    BARE = auto()  # It stands alone, or beside a few names.
    ISSUED = auto()  # It is labelled as the date of a document or a notice, which may be published later.
    DATELINE = auto()  # It opens a paragraph.
    UPDATED = auto()  # It is labelled as the date of the last change.


class BylineDate(NamedTuple):
    """Holds a date that a line gives for its page, in ISO 8601."""

    value: str
    role: DateRole


def read_byline(
    line: str, previous_line: str = "", language: str = "", *, in_any_language: bool = False, is_event: bool = False
) -> list[BylineDate]:
    """Return the dates with which `line` dates its page. Deadlines, events and dates within sentences are left out.

    `previous_line` may hold the label of a date that starts the line. `is_event` says that the lines around it
    announce an event. See `find_dates` for the other arguments.
    """
    is_short = len(line) <= MAX_BYLINE_LENGTH
    text = _SHORT_DATE.sub(r"\g<1>20\2-\3-\4", line) if is_short else line[:_DATELINE_LENGTH]
    dates = find_dates(text, language, in_any_language=in_any_language)
    periods = [pair for pair in pairwise(dates) if _PERIOD_MARK.fullmatch(text, pair[0].end, pair[1].start)]
    results = []
    for written in dates:
        if any(written in period for period in periods):
            continue
        label = _get_label(text[: written.start], previous_line)
        role = _classify(text, written, label, is_event) if is_short else None
        if role is None and _is_dateline(text, written):
            role = DateRole.DATELINE
        if role:
            is_labelled = role is DateRole.PUBLISHED
            value = format_date(written.day, text[written.start :]) if is_labelled else written.day.isoformat()
            results.append(BylineDate(value, role))
    return results


def is_other_date(before: str, after: str, previous_line: str, *, is_event: bool) -> bool:
    """Return whether the text around a date shows that it is not the page's, but a deadline, an event or a mention."""
    label = _get_label(before, previous_line)
    if _PUBLISHED_LABEL.search(label) or _UPDATED_LABEL.search(label):
        return False
    if plain := _PLAIN_LABEL.search(label):
        return is_event or bool(_ENDS_IN_WORD.search(label[: plain.start()]))
    is_in_sentence = after.endswith((".", "。")) and _count_other_words(f"{before} {after}") > _MAX_OTHER_WORDS
    return bool(_OTHER_LABEL.search(label)) or (is_in_sentence and not _FILING_NOTE.match(before))


def announces_event(lines: list[str], index: int) -> bool:
    """Return whether the line at `index` may give an event's day, since a field near it names a venue or a speaker."""
    if not _DAY_WORD.search(f"{get_previous_line(lines, index)[-12:]} {lines[index][:MAX_BYLINE_LENGTH]}".lower()):
        return False
    nearby = lines[max(index - _EVENT_LINES, 0) : index + _EVENT_LINES + 1]
    return any(_EVENT_FIELD.search(line) for line in nearby if len(line) <= MAX_BYLINE_LENGTH)


def get_previous_line(lines: list[str], index: int) -> str:
    """Return the line that may label the one at `index`. Empty lines, and a colon on its own, are passed over."""
    nearest = reversed(lines[max(index - 2, 0) : index])
    return next((line for line in nearest if line.strip(":：")), "")


def is_byline(lines: list[str], index: int) -> bool:
    """Return whether the line at `index` is a short one that dates its page, or names its source and its author."""
    line = lines[index]
    if len(line) > MAX_BYLINE_LENGTH:
        return False
    if len(_CREDIT_FIELD.findall(line)) > 1:
        return True
    dates = read_byline(line, get_previous_line(lines, index)) if may_hold_date([line]) else []
    return any(found.role is not DateRole.DATELINE for found in dates)


def is_list_row(layout: TextLayout, index: int) -> bool:
    """Return whether a dated line belongs to an entry of a list, and so says nothing about the page.

    It does if several lines near it have a date in the same markup, and a link beside them. Related articles under a
    text may look like its byline too, but that text is much longer than their summaries.
    """
    lines, link_lengths = layout.lines, layout.link_lengths
    nearby = range(max(index - _LIST_LINES, 0), min(index + _LIST_LINES, len(lines)))
    dated = {
        other
        for other in nearby
        if len(lines[other]) <= MAX_BYLINE_LENGTH
        and ANY_YEAR.search(lines[other])
        and any(link_lengths[max(other - 2, 0) : other + 3])
    }
    if index not in dated or len(dated) < _MIN_ROWS:
        return False
    # Children come before their parents, so the last block to be assigned here is the innermost.
    blocks = [block for block in reversed(layout.blocks) if block.start < nearby.stop and nearby.start < block.end]
    nodes = {other: block.node for block in blocks for other in dated if block.start <= other < block.end}
    markup = _describe_markup(nodes[index])
    rows = [other for other in dated if _describe_markup(nodes[other]) == markup and _DAY_OF_MONTH.search(lines[other])]
    if len(rows) < _MIN_ROWS:
        return False
    first_gap, *gaps = (sum(map(len, lines[start:end])) for start, end in pairwise(sorted(rows)))
    return index > min(rows) or first_gap <= 2 * max(gaps) + 2 * MAX_BYLINE_LENGTH


def is_deadline(text: str, start: int, end: int) -> bool:
    """Return whether the date at `text[start:end]` is labelled as a deadline, as by 截止日期 or "Closing date"."""
    return bool(_DEADLINE_BEFORE.search(text[max(start - 30, 0) : start]) or _DEADLINE_AFTER.match(text, end))


def format_date(day: date, text: str) -> str:
    """Return `day` in ISO 8601, with the time of day only if `text`, which starts with the date, is ISO 8601 too."""
    return (add_time_of_day(day, text[10:]) if _ISO_DATETIME.match(text) else day).isoformat()


def _describe_markup(node: LexborNode | None) -> list[tuple[str | None, list[str]]]:
    """Return the tag and the first class, without its digits, of an element and of its three nearest ancestors."""
    steps: list[tuple[str | None, list[str]]] = []
    while node is not None and node.is_element_node and len(steps) < 4:
        steps.append((node.tag, re.findall(r"[^\s\d]+", node.attrs.sget("class"))[:1]))
        node = node.parent
    return steps


def _get_label(before: str, previous_line: str) -> str:
    """Return the text that may end in a date's label: what is `before` it on its line, or else the previous line."""
    if not before.strip(":： ") and (before.strip() or _is_label(previous_line)):
        before = previous_line + before
    return _WEEKDAY_BEFORE.sub("", before)


def _is_label(line: str) -> bool:
    if line.endswith(("于", "在", "至", "到", "自")):  # A Chinese sentence may be broken around each filled-in value.
        return True
    if len(line) > 30:
        return False
    labels = (_PUBLISHED_LABEL, _UPDATED_LABEL, _PLAIN_LABEL, DEADLINE_LABEL)
    return line.endswith((":", "：")) or any(label.search(line) for label in labels)


def _classify(line: str, written: WrittenDate, before: str, is_event: bool) -> DateRole | None:
    """Return the role of a date in a short line, or None if it is not the page's. `before` may end in its label."""
    after = line[written.end :]
    if _OTHER_LABEL.search(before) and not before.rstrip(" :：").endswith(("发布于", "发表于", "更新于", "创建于")):
        return None
    if _UPDATED_LABEL.search(before):
        return None if _NOT_A_BYLINE.search(line) else DateRole.UPDATED
    if (label := _NOTICE_LABEL.search(before)) and not _CREDIT_FIELD.search(line):
        is_own = not label["earlier"] and _OWN_NOTICE.fullmatch(label["kind"]) and not _NUMBERED_ITEM.match(before)
        return DateRole.ISSUED if is_own else None
    if label := _PUBLISHED_LABEL.search(before):
        # "The report was published on 5 May 2026" is about something else.
        is_in_sentence = label[0].islower() and _count_other_words(before[: label.start()])
        return None if is_in_sentence or _NUMBERED_ITEM.match(line) else DateRole.PUBLISHED
    if _FILING_NOTE.match(line):
        return DateRole.PUBLISHED
    is_credited = bool(_CREDIT.search(line))
    if (
        _NOT_A_BYLINE.search(line)
        or _RANGE_START.search(before)
        or (_EVENT_SUFFIX.match(after) and not _CREDIT_FIELD.search(line))
    ):
        return None
    if _ISSUED_LABEL.search(before):
        return None if _NUMBERED_ITEM.match(line) else DateRole.ISSUED
    if label := _PLAIN_LABEL.search(before):
        # Bylines often run together, as in 来源：办公室时间：2026-04-05.
        if (is_event or _ENDS_IN_WORD.search(before[: label.start()])) and not is_credited:
            return None
        before = before[: label.start()]
    elif before.rstrip().endswith((":", "：")) and not _CREDIT_LABEL.search(before):
        return None
    rest = f"{before} {after}"
    if (
        is_credited
        and ("，" not in rest or _CREDIT_FIELD.search(line))
        and _count_other_words(rest) <= 2 * _MAX_OTHER_WORDS
    ):
        return DateRole.CREDITED
    is_in_phrase = _CHINESE_PHRASE.search(rest) or (line[written.end - 1] == "日" and after[:1].isalpha())
    is_sentence = _count_other_words(rest) > (0 if line.endswith(".") else _MAX_OTHER_WORDS)
    return None if is_in_phrase or is_sentence else DateRole.BARE


def _is_dateline(text: str, written: WrittenDate) -> bool:
    return bool(_DATELINE_START.fullmatch(text, 0, written.start) and _DATELINE_END.match(text, written.end))


def _count_other_words(text: str) -> int:
    """Count the lower-case words in `text` that a byline would not have. A sentence has many."""
    return sum(not _BYLINE_WORD.fullmatch(word) for word in _LOWER_CASE_WORD.findall(text))
