"""Recognizes the parts of a page that differ from one request to the next: counters, clocks, countdowns and tokens.

A number is taken for one of these only by its label, its element or its place in a byline, since any other may be a
deadline or an amount.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from sitecrawler.extract.dates.formats import MONTH
from sitecrawler.extract.keywords import WEEKDAY
from sitecrawler.extract.lazy_regex import lazy_regex
from sitecrawler.items import Page

_NUMBER = r"\d+(?:,\d{3})*"
_NUMBER_GROUP = lazy_regex(f"({_NUMBER})")
_COUNT = r"\d[\d,]{0,12}(?:\.\d{1,2})?(?:[kmw](?![a-z])|万)?\+?"
# A count is never the start of a date, a time or a measure.
_COUNT_END = r"(?![\d年月日天元%]|[-/.:,]\d|\s?(?:days?|hours?|minutes?|分钟|小时|万元|[人次个]?以[上下内]))"
# A specification may ask for a number of visits.
_NOT_A_REQUIREMENT = "(?<!并发|支持|最大|同时|日均|年均|承载)"
_CHINESE_COUNTED = (
    "浏览|瀏覽|阅读|閱讀|阅览|点击|點擊|點閱|访问|訪問|查看|下载|下載|评论|点赞|收藏|转发|分享|播放|关注|围观"
)
_COUNTER_NAME = (
    rf"(?:{_CHINESE_COUNTED})(?:总?次数|次數|人次|人数|人數|总?量|总?数|數|率)|人气|人氣|热度|访客数|在线人数|当前在线"
    r"|(?:page ?)?views|(?:view|hit|read|click|visit|visitor|comment|download)s?[ _-]?(?:count(?:er)?|num)"
    r"|hits|clicks|pv|online now"
)
# These words also occur in sentences, so they name a counter only before a colon or a bracket, or all alone.
_COUNTER_WORD = rf"{_CHINESE_COUNTED}|阅|赞|visits|visitors|reads?|viewed|likes|comments|downloads|shares"
_COUNTER_LABEL = lazy_regex(rf"\W*(?:total )?(?:{_COUNTER_NAME}|{_COUNTER_WORD})\W*", re.IGNORECASE)
_COUNTER = (
    rf"(?<![a-z]){_NOT_A_REQUIREMENT}(?:{_COUNTER_NAME})[\s:：(（\[【]{{0,4}}{_COUNT}{_COUNT_END}"
    rf"|(?<![a-z])(?:{_COUNTER_WORD})\s?[:：(（\[【]\s{{0,2}}{_COUNT}{_COUNT_END}(?!\s?\d)"
    rf"|(?:(?<!\w)|已被?|被)(?:{_CHINESE_COUNTED})[了过]?\s?{_COUNT}\s?(?:人?次|(?!\S))"
    rf"|{_COUNT}\s?(?:人次?|次|条|个)\s?已?(?:浏览|瀏覽|阅读|閱讀|点击|评论|点赞|看过|在线)(?!\w)"
    rf"|(?<![\d/.:-]){_COUNT} (?:(?:page ?)?views?|hits?|reads|likes?|comments?|downloads?|(?:users|visitors) online)"
    r"\b(?! [a-z]|\s?[:：])"
    rf"|(?:viewed|read|seen|visited|accessed|downloaded) (?:{_COUNT} times?|by {_COUNT} (?:people|users|visitors))"
    rf"|{_COUNT} (?:people|users) (?:are viewing|have (?:viewed|read))|visitor (?:number|no\.|#) ?{_COUNT}"
    rf"|^(?:visits|visitors|reads|likes) {_COUNT}$|(?<!\S){_COUNT} ?(?:浏览|阅读|点击|评论|点赞)(?!\S)"
    rf"|第\s?{_COUNT}\s?[位个](?:访客|访问者|浏览者|读者)|(?:👁\ufe0f?|👀|👍)\s?{_COUNT}"
)
# A count may have only an icon for its label. The whole class must match, since Drupal gives any value `views-field`.
_COUNTER_CLASS = (
    r"(?:(?:post|article|page|news|item|entry|meta|icon|fa|bi|glyphicon)[-_]?)?"
    r"(?:views|hits|clicks|visits|pv|eye(?:-open)?|(?:view|read|hit|click|visit)s?[-_]?(?:count(?:er)?|num|times))"
)
_COUNTER_ELEMENT = lazy_regex(
    rf' (?:class|id)="(?:[^"]{{0,200}} )?{_COUNTER_CLASS}(?: [^"]{{0,200}})?"[^<>]{{0,200}}>'
    rf"(?:\s|</?(?:i|span|b|em|strong|img)\b[^<>]{{0,200}}>){{0,12}}({_NUMBER})\s?次?\s*<",
    re.IGNORECASE,
)
# A count with no label stands apart from the words of its line, though it may follow a date with no space between.
_UNLABELLED_COUNT = lazy_regex(
    rf"(?:^|(?<=[\s|｜·\[【(（])|(?<=\d日)|(?<=-\d\d-\d\d)|(?<=\d\d:\d\d))({_NUMBER})\s?人?次(?!\w)", re.IGNORECASE
)
_CREDIT = lazy_regex(r"(?:作者|来源|來源|编辑|供稿|发布(?:者|人|时间|日期))\s?[:：]", re.IGNORECASE)
_FREQUENCY_LABEL = lazy_regex(r"(?:次数|次數|频[次率]|数量|不少于|至少|每[日天周月季年]度?|[:：])\W*$", re.IGNORECASE)
_SHORT_LABEL = lazy_regex(r"[^\d:：]{1,8}", re.IGNORECASE)

_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year)s?|[smhd]"
_CHINESE_UNIT = "秒钟?|分[钟鐘]?|个?小[时時]|时|天|周|个月|個月|年"
_TIME = r"\d\d?[:：]\d\d(?:[:：]\d\d(?:\.\d{1,6})?)?(?:\s?[ap]m\b)?"
_DURATION = rf"(?:\d{{1,6}}\s?(?:(?:{_UNIT})(?![a-z])|{_CHINESE_UNIT})(?:,? and |[, ]{{0,2}})|{_TIME}){{1,5}}"
# In a sentence, such as "截止3天前提出", a span of time is a term of the notice.
_AGE = (
    rf"\b(?:about |over )?(?:\d{{1,3}} ?|an? |a few )(?:{_UNIT}) ago\b|\bjust now\b"
    rf"|(?:(?<!\w)|(?<=发布于|更新于|发表于)|(?<=发布|更新))(?:(?:\d{{1,3}}|半)\s?(?:{_CHINESE_UNIT})以?前|刚刚)"
    r"(?=发布|更新|[^\w，。；]|$)"
)
_COUNTDOWN = (
    r"(?:倒计时|倒計時|剩余时间|剩餘時間|剩余天数|[还仅]剩余?|(?<!\w)剩余|距离?[^\s，。]{1,12}?(?:还有|剩余|[:：])"
    r"|countdown|(?:time|days) (?:left|remaining)|(?:closes|closing|ends|expires) in)"
    rf"[\s:：]{{0,3}}(?:{_DURATION}|\d{{1,3}}$)"
    rf"|{_DURATION}(?:left|remaining|to go)\b|{_DURATION}后(?:截止|结束|开标)(?![\w，。])"
)

_MONTH = MONTH.replace("?P<month>", "?:")
_DATE = (
    r"\d{4}\s?[-/.年]\s?\d\d?\s?[-/.月]\s?\d\d?(?:\s?日)?|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?月\d\d?日"
    rf"|\b(?:{_MONTH})\.? \d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d\d?(?:st|nd|rd|th)? (?:{_MONTH})\.?,? \d{{4}}"
)
_MOMENT_PART = rf"{_DATE}|{_TIME}|\d\d?[时点]\d\d?分(?:\d\d?秒)?|{WEEKDAY}|农历\w{{2,10}}"
_MOMENT = rf"(?:{_MOMENT_PART})(?:(?:[\s,，T]|at|[上下]午){{0,4}}(?:{_MOMENT_PART})){{0,3}}"
_CLOCK_NAME = (
    r"今天是|今日是|现在是|現在是|(?:当前|當前|现在|現在|系统|服务器|打印|今天|今日)(?:的|北京)?(?:时间|時間|日期)是?"
    r"|(?<!\w)(?:今天|今日)(?=[:：])|today is|today(?=:)|today's date|it is now|(?<!\w)now(?=:)"
    r"|(?:current|server|system) (?:date and time|time|date)(?: is)?|(?:generated|rendered|printed|served)(?: at| on)?"
)
_CLOCK = (
    rf"(?:{_CLOCK_NAME})[\s:：]{{0,3}}{_MOMENT}"
    r"|(?:(?:generated|rendered|processed|loaded) in|(?:执行|页面|查询)(?:时间|耗时))[\s:：]{0,3}[\d.]{1,12}"
)
_TOKEN = (
    r"(?<=[?&;])(?:\w{0,12}(?:sess(?:ion)?_?id|token)|session|sid|sign(?:ature)?|nonce|expires|timestamp|ts|_t?|rand|rnd)"
    r"=[\w.%+=-]{1,500}|/\(S\(\w{24}\)\)|\b(?:trace|ray|request) id:? (?=\d*[a-f])[\da-f-]{16,40}\b"
)
_VOLATILE = lazy_regex("|".join((_COUNTER, _AGE, _COUNTDOWN, _CLOCK, _TOKEN)), re.IGNORECASE)
_ANY_AGE = lazy_regex(rf"{_AGE}|(?<!\w)(?:今天|昨天|前天|today|yesterday)(?!\w)", re.IGNORECASE)
_MOMENT_GROUP = lazy_regex(f"({_MOMENT})", re.IGNORECASE)
_ENDS_IN_MOMENT = lazy_regex(rf"(?:{_MOMENT})\W*$", re.IGNORECASE)
# A date with one of these words near it is a term of the notice, even if it happens to be today.
_TERM_WORD = lazy_regex(
    r"截[止至]|开[标启始]|递交|提交|投标|报[名价]|有效|期限|结束|举行|召开|[至止前]"
    r"|\b(?:deadline|due|clos|until|through|before|by\b|open|expir|end|start|submi|bid|meeting)",
    re.IGNORECASE,
)
_DATE_LABEL = lazy_regex(r"时间|日期|\b(?:date|time|when)\b|[:：]$", re.IGNORECASE)
_BARE_CLOCK = lazy_regex(rf"\d:\d\d:\d\d|{WEEKDAY}", re.IGNORECASE)
_RECENT_DAY = lazy_regex(rf"(?<!\w)(?:今天|昨天|前天|today|yesterday)(?:,? ?(?:at )?{_TIME})?(?![\w'])", re.IGNORECASE)
# Lists put these beside a title for its first days, or while it is pinned.
_BADGE = lazy_regex(
    r"[\[【(（]\s?(?:new|hot|top|pinned|新|最新|热|置顶)!?\s?[\]】)）]|(?:\s|(?<=[^\x00-\x7f]))(?:NEW|HOT|new)!?$|^置顶"
)
_TRAILING_COUNT = lazy_regex(r"(.*)[\[(（](?!(?:19|20)\d\d\D)(\d{1,9})[\])）]")
# A tender that is repeated may number its rounds as a list counts a title's readers, but only up to about this.
_MAX_ROUND = 5
_NOT_WORD = lazy_regex(r"[\W_]+")
_MAX_LABEL_LENGTH = 40
_MAX_BYLINE_LENGTH = 100
_MAX_ZONE_OFFSET = timedelta(hours=14)
_MAX_CLOCK_ERROR_MINUTES = 3


class TimedText(NamedTuple):
    """Holds a text, and the time at which the site showed it."""

    text: str
    at: str


def remove_volatile(text: str) -> str:
    """Return a line without its counters, ages, countdowns, labelled clocks and session tokens."""
    stable = _VOLATILE.sub("", text)
    if len(text) > _MAX_BYLINE_LENGTH or _TERM_WORD.search(stable.replace("前天", "")):
        return stable
    return _VOLATILE.sub("", _RECENT_DAY.sub("", stable))


def remove_badges(title: str) -> str:
    """Return a title without what is volatile, and without marks such as "NEW"."""
    return _BADGE.sub("", remove_volatile(title).strip()).strip()


def differs_in_view_count(old_title: str, new_title: str) -> bool:
    """Return True if two titles differ only in a view count in brackets at their end, and not in a tender's round."""
    old, new = _TRAILING_COUNT.fullmatch(old_title), _TRAILING_COUNT.fullmatch(new_title)
    if not (old and new and old[1] == new[1]):
        return False
    before, after = int(old[2]), int(new[2])
    return after > before and not (after == before + 1 and 1 < after <= _MAX_ROUND)


def is_counter_tick(before: str, after: str, old: Page, new: Page) -> bool:
    """Return True if two texts differ only in numbers that the two versions' markup has in a counter's element.

    A number that also stands elsewhere in the text may be a quantity that has changed in the same way.
    """
    old_parts, new_parts = (_NUMBER_GROUP.split(text) for text in (before, after))
    if old_parts[::2] != new_parts[::2]:
        return False
    ticks = set(zip(_find_counts(old.markup or ""), _find_counts(new.markup or ""), strict=False))
    changed = [(first, second) for first, second in zip(old_parts, new_parts, strict=True) if first != second]
    return all(pair in ticks and _is_unique(pair, old, new) for pair in changed)


def is_unlabelled_counter_tick(before: str, after: str, previous_line: str) -> bool:
    """Return True if two lines differ only in a rising count that has no label, as "137次" alone or in a byline does.

    In a sentence, in a table's row or under a label such as 巡检次数, such a number is a term of the notice.
    """
    if len(before) > _MAX_BYLINE_LENGTH or re.search("[\t，。；]", before):
        return False
    old, new = (_UNLABELLED_COUNT.search(text) for text in (before, after))
    if not (old and new) or int(new[1].replace(",", "")) < int(old[1].replace(",", "")):
        return False
    left, right = before[: old.start()], before[old.end() :]
    if (left, right) != (after[: new.start()], after[new.end() :]):
        return False
    if _FREQUENCY_LABEL.search(left.strip() or previous_line[-_MAX_LABEL_LENGTH:]):
        return False
    if not left.strip() and _SHORT_LABEL.fullmatch(previous_line):
        return False
    is_alone = not _NOT_WORD.sub("", _MOMENT_GROUP.sub("", left + right))
    follows_date = _ENDS_IN_MOMENT.search(left) and not _TERM_WORD.search(left)
    return is_alone or bool(follows_date) or _CREDIT.search(before) is not None


def remove_volatile_lines(lines: Sequence[str]) -> Iterator[str]:
    """Yield what is stable of each line, which is "" if nothing is.

    A value's label may be the line above it, or the heading of its column.
    """
    previous, counter_columns, width = "", set[int](), 0
    for line in lines:
        cells = line.split("\t")
        if len(cells) != width:
            counter_columns, width = set(), len(cells)
        kept = "\t".join(
            cell for index, cell in enumerate(cells) if index not in counter_columns or not _is_count(cell)
        )
        if width == 1 or not any(map(_is_count, cells)):
            labels = {index for index, cell in enumerate(cells) if is_counter_name(cell)}
            counter_columns = labels if width == 1 else labels or counter_columns
        label = previous if len(previous) <= _MAX_LABEL_LENGTH else ""
        stable = remove_volatile(kept)
        is_labelled = label and stable == line and _VOLATILE.fullmatch(f"{label} {line}")
        is_bare_clock = _BARE_CLOCK.search(line) and _MOMENT_GROUP.fullmatch(line) and not _labels_a_date(label)
        yield "" if is_labelled or is_bare_clock or (stable != line and not _NOT_WORD.sub("", stable)) else stable
        previous = line


def is_counter_name(name: str) -> bool:
    """Return True if a field or a column with this name counts views, comments or the like."""
    return len(name) <= _MAX_LABEL_LENGTH and _COUNTER_LABEL.fullmatch(name) is not None


def find_volatile(text: str) -> list[str]:
    """Return the counters, ages, countdowns, labelled clocks and session tokens in a text, with their labels."""
    return [match[0] for line in text.split("\n") for match in _VOLATILE.finditer(line)]


def has_age(text: str) -> bool:
    """Return True if a text dates something relative to now, as "3 hours ago" does."""
    return any(_ANY_AGE.search(line) for line in text.split("\n"))


def mentions_day(text: str, day: str) -> bool:
    """Return True if a text has the date `day`, which starts with YYYY-MM-DD, in any usual form."""
    return any(_is_on_day(moment, date.fromisoformat(day[:10])) for moment in _MOMENT_GROUP.findall(text))


def is_clock_tick(old: TimedText, new: TimedText, label: str = "") -> bool:
    """Return True if two lines differ only in dates and times that were the present when each line was seen."""
    old_parts, new_parts = _MOMENT_GROUP.split(old.text), _MOMENT_GROUP.split(new.text)
    if old_parts[::2] != new_parts[::2] or (len(label) <= _MAX_LABEL_LENGTH and _TERM_WORD.search(label)):
        return False
    return all(
        old_parts[index] == new_parts[index]
        or (
            not _TERM_WORD.search(f"{old_parts[index - 1][-_MAX_LABEL_LENGTH:]} {old_parts[index + 1][:4]}")
            and _is_now(old_parts[index], old.at)
            and _is_now(new_parts[index], new.at)
        )
        for index in range(1, len(old_parts), 2)
    )


@lru_cache(maxsize=2)
def _find_counts(markup: str) -> list[str]:
    return _COUNTER_ELEMENT.findall(markup)


def _is_unique(counts: tuple[str, str], old: Page, new: Page) -> bool:
    """Return True if the old count is only once in the old text, or the new one only once in the new."""
    pairs = zip(counts, (old, new), strict=True)
    return any(_NUMBER_GROUP.findall(page.text).count(count) <= 1 for count, page in pairs)


def _is_count(text: str) -> bool:
    return re.fullmatch(rf"{_COUNT}\s?次?", text, re.IGNORECASE) is not None


def _labels_a_date(line: str) -> bool:
    return bool(_TERM_WORD.search(line) or _DATE_LABEL.search(line))


def _is_now(moment: str, seen_at: str) -> bool:
    """Return True if a date, a time or both were the present at `seen_at`, in some time zone."""
    now = datetime.fromisoformat(seen_at)
    if time := re.search(r"\d[:：时点](\d\d?)", moment):
        error = (int(time[1]) - now.minute) % 30  # Nearly all time zones are a whole number of half hours from UTC.
        if min(error, 30 - error) > _MAX_CLOCK_ERROR_MINUTES:
            return False
    days = {(now + shift * _MAX_ZONE_OFFSET).date() for shift in (-1, 0, 1)}
    return not re.search(_DATE, moment, re.IGNORECASE) or any(_is_on_day(moment, day) for day in days)


def _is_on_day(moment: str, day: date) -> bool:
    if not (written := re.search(_DATE, moment, re.IGNORECASE)):
        return False
    numbers = [int(number) for number in re.findall(r"\d+", written[0])]
    if month := re.search(_MONTH, written[0], re.IGNORECASE):
        return month[0][:3].lower() == day.ctime()[4:7].lower() and numbers == [day.day, day.year]
    year, month_number, day_number = day.timetuple()[:3]
    forms = ([year, month_number, day_number], [day_number, month_number, year], [month_number, day_number, year])
    return numbers in (*forms, [month_number, day_number])
