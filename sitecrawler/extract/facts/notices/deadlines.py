"""Reads the deadline for bids, and tells it from the other dates of a notice."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

from sitecrawler.extract.dates.formats import find_dates
from sitecrawler.extract.facts.model import Fact
from sitecrawler.extract.facts.notices.notice import Notice, UnclearError
from sitecrawler.extract.facts.notices.vocabulary import term
from sitecrawler.extract.facts.values import find_moments, write_dates_in_digits
from sitecrawler.extract.lazy_regex import lazy_regex

# A date is sought this far from the words that announce it.
_REACH = 200
_MAX_MENTIONS = 300
_ENGLISH_TIME = lazy_regex(
    r"(?:[ ,(@T-]|at|by){0,6}(?:\d\d?(?:[:.]\d\d){0,2}(?i: ?(?:[ap]\.?m\.?|noon))?|[Nn]oon)"
    r"(?: ?\(?[A-Z]{3,4}\b\)?|Z)?(?:\+\d\d:?\d\d|(?<=:\d\d:\d\d)-\d\d:\d\d)?"
)
_TIME_FIRST = lazy_regex(r"(?:\d\d?(?:[:.]\d\d)? ?(?:[ap]\.?m\.?|noon)|\d\d?:\d\d|noon)[^\d\n]{0,32}$", re.IGNORECASE)


class _Mention(NamedTuple):
    moment: date
    passage: str
    # "old" or "new" in a correction, or "".
    age: str


class _Written(NamedTuple):
    moment: date
    start: int
    end: int
    ends_period: bool


def read_deadline(notice: Notice) -> Fact | None:
    """Return the deadline for bids, which in a correction is the new one."""
    mentions = [*_find_labelled(notice), *_find_in_columns(notice), *_find_in_sentences(notice)]
    mentions = mentions or list(_find_opening(notice)) or list(_find_labelled(notice, trust_headings=True))
    current = [mention for mention in mentions if mention.age == "new"]
    is_outdated = any(mention.age == "old" for mention in mentions) or term("change.undecided").search(notice.text.text)
    if notice.is_correction and is_outdated and not current:
        raise UnclearError
    if not (current := current or mentions):
        return None
    timed = [mention for mention in current if isinstance(mention.moment, datetime)]
    days = {mention.moment.isoformat()[:10] for mention in current}
    if len(days) > 1 or len({mention.moment.isoformat()[:16] for mention in timed}) > 1:
        raise UnclearError
    best = (timed or current)[0]
    return Fact(best.moment.isoformat(), notice.text.quote(best.passage))


def _find_labelled(notice: Notice, *, trust_headings: bool = False) -> Iterator[_Mention]:
    """Yield the date that follows each label of the deadline, before any other topic.

    Under a heading such as "Submission of bids", a lone time may be when it opens, so it needs `trust_headings`.
    """
    text = notice.text.text
    topics = list(_compile_topics().finditer(text))
    spans = pairwise([*(topic.start() for topic in topics), len(text)])
    wanted = ((topic, end) for topic, (_, end) in zip(topics, spans, strict=True) if topic.lastgroup != "other_topic")
    headers = {entry.header.replace(" ", "") for entry in notice.entries if entry.header}
    for topic, end in islice(wanted, _MAX_MENTIONS):
        line = text[text.rfind("\n", 0, topic.start()) + 1 : text.find("\n", topic.start())]
        if line.replace(" ", "") in headers or _is_for_something_else(text, topic):
            continue
        passage = write_dates_in_digits(text[topic.end() : min(end, topic.end() + _REACH)])
        dates = list(_find_dates(passage))
        is_label = topic.lastgroup == "label" or (trust_headings and _is_time_to_hand_in(topic[0], passage, dates))
        chosen, age = None, notice.text.get_age(topic.end())
        for previous_end, written in zip([0, *(written.end for written in dates)], dates, strict=False):
            lead = passage[previous_end : written.start]
            if (notice.is_correction or chosen) and _announces_change(lead):
                chosen, age = written, "new"
            elif chosen and notice.is_correction and not lead.strip():
                # These are the old and the new cell of a table whose layout is lost.
                chosen, age = written, "new" if age == "new" else "old"
            elif not chosen and _announces_deadline(lead, written, is_first=not previous_end, is_label=is_label):
                chosen = written
                age = "old" if notice.is_correction and term("change.old").search(lead) else age
        if chosen:
            if term("change.of_time").match(passage, chosen.end):
                age = "old"
            yield _Mention(chosen.moment, topic[0] + passage[: chosen.end], age)


def _is_time_to_hand_in(heading: str, passage: str, dates: list[_Written]) -> bool:
    """Return whether a heading has one time, to hand bids in by. A time to receive them or to bid is a start."""
    if len(dates) != 1 or not isinstance(dates[0].moment, datetime):
        return False
    return bool(term("deadline.hand_in").search(heading) and not term("deadline.start").match(passage, dates[0].end))


def _is_for_something_else(text: str, label: re.Match[str]) -> bool:
    """Return whether a label that names no bid follows a deposit or the like, in its sentence or in its heading."""
    if label[0].isascii() or term("deadline.bid").search(label[0]) or term("deadline.document").search(label[0]):
        return False
    *above, line = text[max(label.start() - _REACH, 0) : label.start()].split("\n")
    heading = next((other for other in (line, *reversed(above)) if term("layout.numbering").match(other)), "")
    context = f"{heading.partition(':')[0]} {line.rpartition('。')[2]}"
    return bool(term("deadline.other_submission").search(context) and not term("deadline.document").search(context))


def _find_opening(notice: Notice) -> Iterator[_Mention]:
    """Yield the time of opening, if the notice says that it is the deadline."""
    text = notice.text.text
    if term("deadline.same_as_opening").search(text):
        for label in islice(term("deadline.opening_label").finditer(text), _MAX_MENTIONS):
            passage = write_dates_in_digits(text[label.end() : label.end() + _REACH])
            written = next(_find_dates(passage), None)
            if written and term("deadline.lead").fullmatch(passage, 0, written.start):
                yield _Mention(written.moment, label[0] + passage[: written.end], notice.text.get_age(label.end()))


def _find_in_columns(notice: Notice) -> Iterator[_Mention]:
    """Yield the date in each cell of a table's column of deadlines."""
    for entry in notice.entries:
        if entry.row and term("deadline.label").fullmatch(entry.key):
            for written in _find_dates(write_dates_in_digits(entry.value)):
                yield _Mention(written.moment, f"{entry.label} {entry.value}", notice.text.get_age(entry.position))


def _announces_change(lead: str) -> bool:
    change = term("change.new").search(lead)
    return bool(
        change
        and term("deadline.change_lead").fullmatch(lead, change.end())
        and not term("change.old").search(lead, change.end())
    )


def _announces_deadline(lead: str, written: _Written, *, is_first: bool, is_label: bool) -> bool:
    if term("deadline.closing_lead").search(lead):
        return True
    is_direct = term("deadline.lead").fullmatch(lead) or term("deadline.time_lead").search(lead)
    return bool(is_first and is_direct and (is_label or written.ends_period))


def _find_in_sentences(notice: Notice) -> Iterator[_Mention]:
    """Yield each date before which, a sentence says, bids must be handed in."""
    text = notice.text.text
    for word in islice(term("deadline.before").finditer(text), _MAX_MENTIONS):
        passage = write_dates_in_digits(text[max(word.start() - _REACH // 2, 0) : word.start()])
        dates = list(_find_dates(passage))
        if not dates or not term("deadline.lead").fullmatch(
            passage[dates[-1].end :].removesuffix("之").removesuffix("以")
        ):
            continue
        lead = passage[: dates[-1].start]
        rest = term("deadline.before_submitting").match(text, word.start())
        if not rest and term("deadline.subject").search(lead):
            rest = term("deadline.before_arriving").match(text, word.start())
        if rest and not term("deadline.decoy").search(rest[0]):
            yield _Mention(dates[-1].moment, passage[dates[-1].start :] + rest[0], notice.text.get_age(word.start()))


def _find_dates(passage: str) -> Iterator[_Written]:
    """Yield the dates of a short passage with their times. A period counts as its end."""
    dates = find_dates(passage)
    period_start = None
    for written, limit in zip(dates, [*(other.start for other in dates[1:]), len(passage)], strict=False):
        start, is_english = written.start, passage.isascii()
        time = (_ENGLISH_TIME if is_english else term("deadline.time")).match(passage, written.end, limit)
        end = time.end() if time else written.end + passage.startswith("日", written.end)
        if is_english and not time and (earlier := _TIME_FIRST.search(passage, 0, start)):
            start = earlier.start()
        words, ends_period = passage[start:end], period_start is not None
        if dash := term("deadline.range").match(passage, end):
            if dash.end() == limit < len(passage):
                period_start = start
                continue
            if closing := term("deadline.time").match(passage, dash.end(), limit):
                words, end, ends_period = f"{passage[start : written.end]} {closing[0]}", closing.end(), True
            elif passage[dash.end() : dash.end() + 1].isdigit():
                continue
        ends_period = ends_period or bool(term("deadline.limit").match(passage, end))
        if moments := find_moments(words):
            moment = moments[0]
            # "2:00 to 3:00" after the word for afternoon does not end in the morning.
            if (
                ends_period
                and isinstance(moment, datetime)
                and moment.hour < 12
                and term("deadline.afternoon").search(passage, start, end)
            ):
                moment = moment.replace(hour=moment.hour + 12)
            yield _Written(moment, start if period_start is None else period_start, end, ends_period)
        period_start = None


@cache
def _compile_topics() -> re.Pattern[str]:
    topics = (f"(?P<{topic}>{term(f'deadline.{topic}').pattern})" for topic in ("label", "heading", "other_topic"))
    return re.compile("|".join(topics), re.IGNORECASE | re.MULTILINE)
