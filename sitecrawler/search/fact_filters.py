"""Reads the comparison in a filter such as `budget:>100万` or `deadline:<+7d`, and gives the keys that pass it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from sitecrawler.exceptions import ConfigError
from sitecrawler.extract.facts.amounts import Amount, find_amounts
from sitecrawler.extract.facts.model import FactType
from sitecrawler.formatting import sanitize_line, truncate
from sitecrawler.i18n import N_, Translator
from sitecrawler.search import fact_keys
from sitecrawler.search.fact_keys import KeyRange, Scale

# A search server refuses a longer pattern as too complex.
MAX_VALUE_LENGTH = 200
KINDS = ("tender", "award", "correction", "cancellation")

# A Chinese keyboard types 《 and 》 on the keys of < and >.
_OPERATOR_FORMS = str.maketrans({"《": "<", "》": ">", "≤": "<=", "≥": ">="})
_KINDS_IN_CHINESE = {
    **dict.fromkeys(("招标", "采购"), "tender"),
    **dict.fromkeys(("中标", "成交"), "award"),
    **dict.fromkeys(("更正", "变更"), "correction"),
    **dict.fromkeys(("废标", "流标", "终止"), "cancellation"),
}
_DATE = re.compile(
    r"(?P<year>\d{4})(?:[-/.年](?P<month>\d\d?)(?:[-/.月](?P<day>\d\d?)[日号]?"
    r"(?:[t ]?(?<!\d)(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d)?)(?P<zone>z|[-+]\d\d:?\d\d)?)?|月)?|年)?"
)
# The plus may be missing, since it stands for a space in a URL.
_OFFSET = re.compile(r"(?P<count>[-+]?\d{1,5})(?P<unit>[hdw天周]|小时)")
_DAYS_IN_UNIT = {"d": 1, "天": 1, "w": 7, "周": 7}
_NAMED_OFFSETS = {"now": "0h", "现在": "0h", "today": "0d", "今天": "0d", "tomorrow": "1d", "明天": "1d"}
# This sorts after every character of an encoded number or time.
_AFTER = "~"

_NUMBER_ADVICE = N_("{name} is a number, as in {name}:>=1000000 or {name}:<100万.")
_ADVICE = {
    FactType.NUMBER: _NUMBER_ADVICE,
    FactType.MONEY: _NUMBER_ADVICE,
    FactType.DATE: N_("{name} is a date, as in {name}:<2027-01-31, {name}:<+7d or {name}:>now."),
    FactType.TEXT: N_("{name} is text of up to 200 characters, as in {name}:word or {name}:=whole, and has no < or >."),
}
_KIND_ADVICE = N_(
    '{name} is tender, award, correction or cancellation. A config’s own value goes in quotes, as in {name}:"other".'
)


class FactFilterError(ConfigError):
    """Raised for a filter whose value does not fit its fact. Ignoring the filter would silently find other pages."""

    def __init__(self, typed: str, name: str, fact_type: FactType) -> None:
        self._typed, self._name = truncate(sanitize_line(typed), 80), name
        self._advice = _KIND_ADVICE if name == "kind" else _ADVICE[fact_type]
        super().__init__(self.describe(Translator("en")))

    def describe(self, translator: Translator) -> str:
        return translator.gettext(
            "Cannot read the filter “{typed}”. {advice} To search for it as words, put it in quotes.",
            typed=self._typed,
            advice=translator.gettext(self._advice, name=self._name),
        )


@dataclass(frozen=True, slots=True)
class FactFilter:
    """Holds a comparison with one fact. A page passes if it has a key in any of `ranges`, so never without the fact."""

    name: str
    # It is "", "=", "<", "<=", ">" or ">=".
    operator: str
    # This is the value as it was typed, with its quotes.
    value: str
    ranges: tuple[KeyRange, ...] = field(compare=False, repr=False)

    def __str__(self) -> str:
        """Return the filter as it would be typed."""
        return f"{self.name}:{self.operator}{self.value}"


def parse_filter(name: str, fact_type: FactType, operator: str, value: str, now: datetime) -> FactFilter:
    """Return the filter for a typed operator and value, which may be in double quotes. Raise FactFilterError.

    A relative date counts from `now`, which is this machine's local time.
    """
    if fact_type is FactType.TEXT and operator.startswith("《"):
        operator, value = "", operator + value
    operator = unicodedata.normalize("NFKC", operator).translate(_OPERATOR_FORMS)
    is_quoted, text = value.startswith('"'), fact_keys.encode_text(value.strip('"'))
    try:
        if operator not in ("", "=", "<", "<=", ">", ">=") or not 0 < len(text) <= MAX_VALUE_LENGTH:
            raise ValueError(value)
        if text == "*" and not (operator or is_quoted):
            ranges = [fact_keys.select_all(fact_keys.get_prefix(name))]
        elif fact_type is FactType.TEXT:
            if name == "kind" and not is_quoted:
                value = text = _read_kind(text)
            ranges = [_match_text(name, operator, text)]
        elif fact_type is FactType.DATE:
            ranges = [_compare(name, scale, operator, start) for scale, start in _read_period(text, now)]
        else:
            ranges = [_compare(name, Scale.NUMBER, operator, fact_keys.encode_number(_read_number(value.strip('" '))))]
    except (ValueError, OverflowError):
        raise FactFilterError(f"{name}:{operator}{value}", name, fact_type) from None
    return FactFilter(name, operator, value, tuple(ranges))


def _read_kind(text: str) -> str:
    if (kind := _KINDS_IN_CHINESE.get(text.removesuffix("公告"), text)) not in KINDS:
        raise ValueError(text)
    return kind


def _match_text(name: str, operator: str, text: str) -> KeyRange:
    """Return the keys whose text contains `text`, or with the operator = is all of it."""
    prefix = fact_keys.get_prefix(name, Scale.TEXT)
    if operator == "=":
        # No text has a tab, and none has a character that sorts before one.
        return KeyRange(prefix + text, f"{prefix}{text}\t")
    # A wildcard at either end asks for what is done anyway.
    if operator or not (part := text.strip("*")):
        raise ValueError(text)
    return fact_keys.select_all(prefix, part)


def _compare(name: str, scale: Scale, operator: str, start: str) -> KeyRange:
    """Return the keys before, among or after those that begin with `start`, as a day's times do with its date."""
    prefix = fact_keys.get_prefix(name, scale)
    lowest, first, after_last, highest = prefix, prefix + start, prefix + start + _AFTER, prefix + _AFTER
    bounds = {"<": (lowest, first), "<=": (lowest, after_last), ">": (after_last, highest), ">=": (first, highest)}
    return KeyRange(*bounds.get(operator, (first, after_last)))


def _read_number(text: str) -> float:
    """Return the number that is all of `text`. To pick one out of 100-500万 would mislead."""
    text = unicodedata.normalize("NFKC", text).replace("。", ".")
    match list(find_amounts(text)):
        case [Amount(value=value, start=0, end=end)] if end == len(text):
            return float(value)
    raise ValueError(text)


def _read_period(text: str, now: datetime) -> Iterator[tuple[Scale, str]]:
    """Yield how the keys of a year, month, day, minute or instant begin, on each scale that it is compared on."""
    if offset := _OFFSET.fullmatch(_NAMED_OFFSETS.get(text, text).replace("−", "-")):
        count = int(offset["count"])
        if days := _DAYS_IN_UNIT.get(offset["unit"]):
            yield Scale.WALL_CLOCK, (now.date() + timedelta(days * count)).isoformat()
        else:
            yield from _encode_instant(now + timedelta(hours=count))
        return
    if not (match := _DATE.fullmatch(text)):
        raise ValueError(text)
    day = date(int(match["year"]), int(match["month"] or 1), int(match["day"] or 1))
    if not match["hour"]:
        yield Scale.WALL_CLOCK, "-".join(day.isoformat().split("-")[: 1 + bool(match["month"]) + bool(match["day"])])
        return
    clock = f"{day}T{int(match['hour']):02}{match['minutes']}"
    moment = datetime.fromisoformat(clock + (match["zone"] or "").upper())
    if moment.tzinfo:
        yield from ((scale, start[: len(clock)]) for scale, start in _encode_instant(moment))
    else:
        yield Scale.WALL_CLOCK, clock


def _encode_instant(moment: datetime) -> Iterator[tuple[Scale, str]]:
    """Yield an instant in UTC for the times that name their zone, and in this machine's zone for all others."""
    yield Scale.UTC_TIME, fact_keys.encode_time(moment.astimezone(UTC))
    yield Scale.LOCAL_TIME, fact_keys.encode_time(moment.astimezone())
