"""Resolves a list's ambiguous and yearless dates, from the other dates in their column and from their order."""

from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from statistics import median

from sitecrawler.extract.dates.list_dates import lacks_year, parse_list_date
from sitecrawler.extract.lazy_regex import lazy_regex

_TWO_DIGIT_DATE = lazy_regex(r"(?<![\d/.:-])(\d\d)([-/.])(\d\d)\2(\d\d)(?![\d:]|[-/.]\d)")
_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST = r"20\1-\3-\4", r"20\4-\3-\1", r"20\4-\1-\3"
# A list may date an announcement a little ahead. A reading that goes further into the future is wrong.
_MAX_DAYS_AHEAD = 60
# A row that is newer than the one above it by less than this is only out of order.
_MAX_DISORDER_DAYS = 120
# The rows above a newer one were pinned if they are this many times further apart than the rows after it.
_PINNED_SPACING = 4
_MAX_PINNED_ROWS = 5


def parse_date_column(
    texts: list[str], now: datetime, zone: tzinfo | None, *, is_chinese: bool
) -> list[str | None] | None:
    """Return the dates of a list's rows in ISO 8601, or None if each of `texts` can be read by itself.

    Those that cannot are dates such as 28-11-25, and dates with no year. Each that the column does not settle is None.
    """
    if texts and all(map(_TWO_DIGIT_DATE.search, texts)):
        return _parse_two_digit_dates(texts, now, zone, is_chinese)
    if len(texts) > 2 and all(lacks_year(text, now) for text in texts):
        dates = [parse_list_date(text, now, zone) or "" for text in texts]
        descents = sum((first > second) - (first < second) for first, second in pairwise(dates))
        return _assign_years(dates) if descents >= 0 else _assign_years(dates[::-1])[::-1]
    return None


def _parse_two_digit_dates(texts: list[str], now: datetime, zone: tzinfo | None, is_chinese: bool) -> list[str | None]:
    """Read dates such as 28-11-25 in the order of year, month and day that spans the fewest years, and is sorted.

    Of readings that fit equally well, a Chinese list takes the one with the year first, and any other the one that is
    recent. Otherwise there are no dates.
    """
    latest = (now + timedelta(days=_MAX_DAYS_AHEAD)).date().isoformat()
    a_year_ago = (now - timedelta(days=365)).date().isoformat()
    readings: dict[tuple[str, ...], tuple[int, ...]] = {}
    for order in (_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST):
        dates = tuple(parse_list_date(_TWO_DIGIT_DATE.sub(order, text, 1), now, zone) or "" for text in texts)
        if dates not in readings and all("" < each[:10] <= latest for each in dates):
            years = len({each[:4] for each in dates})
            in_order = max(sum(first >= second for first, second in pairwise(way)) for way in (dates, dates[::-1]))
            readings[dates] = (-years, in_order, is_chinese and order == _YEAR_FIRST, max(dates) >= a_year_ago)
    best = [dates for dates, score in readings.items() if score == max(readings.values())]
    return list(best[0]) if len(best) == 1 else [None] * len(texts)


def _assign_years(dates: list[str]) -> list[str | None]:
    """Move back by a year each part of a column that runs, newest first, into a further year.

    `dates` are all within the last twelve months. Where one is much newer than the one above it, either a year has
    passed, or the rows above it are pinned. Pinned rows are few, and further apart than the list's own.
    """
    days = [date.fromisoformat(each[:10]) for each in dates]
    gaps = [(first - second).days for first, second in pairwise(days)]
    results: list[str | None] = [dates[0]]
    years_back = 0
    for index, gap in enumerate(gaps):
        if gap < -_MAX_DISORDER_DAYS:
            above, below = ([each % 365 for each in part] for part in (gaps[: index + 1], gaps[index + 1 :]))
            may_be_pinned = index < _MAX_PINNED_ROWS and not years_back
            is_pinned = may_be_pinned and below and median(above) > _PINNED_SPACING * max(median(below), 1)
            if not is_pinned:
                if may_be_pinned and (index == 0 or min(gaps[:index]) < 0):
                    return results + [None] * (len(dates) - len(results))
                years_back += 1
        moved = f"{days[index + 1].year - years_back}{dates[index + 1][4:]}"
        results.append(None if years_back and moved[5:10] == "02-29" else moved)
    return results
