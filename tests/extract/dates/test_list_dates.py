"""Tests the parsing of the date formats that lists use."""

from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.extract.dates.list_dates import parse_list_date

CHINA = timezone(timedelta(hours=8))
NOW = datetime(2026, 4, 20, 1, 0, tzinfo=CHINA)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026年4月5日", "2026-04-05"),
        ("[ 2026-04-15 ]", "2026-04-15"),
        ("发布时间：２０２６／４／５ 来源：本站", "2026-04-05"),
        ("2026.04.15 14:30", "2026-04-15T14:30:00+08:00"),
        ("2026年4月5日 下午3:05", "2026-04-05T15:05:00+08:00"),
        ("2026-04-14T20:00:00Z", "2026-04-15T04:00:00+08:00"),
        ("Tue, 14 Apr 2026 20:00:00 GMT", "2026-04-15T04:00:00+08:00"),
        ("Dec 31, 2019", "2019-12-31"),
        ("20260415", "2026-04-15"),
        ("26-04-15", "2026-04-15"),
        ("15 2026-04", "2026-04-15"),
        ("2026 04-15", "2026-04-15"),
        ("04/15 2025", "2025-04-15"),
        ("15/04/2026", "2026-04-15"),
        ("05 04/2026", "2026-04-05"),
        ("Apr 5 '24", "2024-04-05"),
        ("十一月 5, 2025", "2025-11-05"),
        ("5. März 2026", "2026-03-05"),
        ("5. November 2025", "2025-11-05"),
        ("5 de abril de 2026", "2026-04-05"),
        ("2026년 4월 5일", "2026-04-05"),
        ("(04-15)", "2026-04-15"),
        ("12月30日", "2025-12-30"),
        ("02-29", "2024-02-29"),
        ("昨天", "2026-04-19"),
        ("前天 12:30", "2026-04-18T12:30:00+08:00"),
        ("3小时前", "2026-04-19T22:00:00+08:00"),
        ("半小时前", "2026-04-20T00:30:00+08:00"),
        ("2 days ago", "2026-04-18"),
        ("1776211200000", "2026-04-15T08:00:00+08:00"),
        ("/Date(1776211200000)/", "2026-04-15T08:00:00+08:00"),
        ("2026041512", "2026-04-15"),
        ("4月5日前", "2026-04-05"),
        ("2026-04-14 20:00:00 +0000", "2026-04-15T04:00:00+08:00"),
        ("2026-04-14 20:00:00.5+00", "2026-04-15T04:00:00+08:00"),
        ("April 14, 2026 at 8:00 p.m. UTC", "2026-04-15T04:00:00+08:00"),
        ("2026-04-14T15:00-05:00", "2026-04-15T04:00:00+08:00"),
        ("2026-04-14 09:00-11:30", "2026-04-14T09:00:00+08:00"),
        ("Tue, 14 Apr 2026 08:00 PM", "2026-04-14T20:00:00+08:00"),
        ("Tue, 14 Apr 2026 20:00:00 GMT+8", "2026-04-14T20:00:00+08:00"),
        ("Tue, 14 Apr 2026 20:00:00 CST", "2026-04-14T20:00:00+08:00"),
        ("Tue, 14 Apr 2026 20:00:00 EDT", "2026-04-15T08:00:00+08:00"),
        ("Tue, 14 Apr 26 20:00:00 -0000", "2026-04-15T04:00:00+08:00"),
        ("01 Nov 23", "2023-11-01"),
        ("Jan 1, 18", "2018-01-01"),
        ("98-04-15", "1998-04-15"),
        ("1.5小时前", "2026-04-19T23:30:00+08:00"),
        ("1小时20分钟前", "2026-04-19T23:40:00+08:00"),
        ("1 week, 2 days ago", "2026-04-11"),
        ("大前天", "2026-04-17"),
        ("the day before yesterday", "2026-04-18"),
        ("1 year, 3 days ago", None),
        ("1,200 days ago", None),
        ("几十天前", None),
        ("113年4月5日", None),
        ("October 15, 200608:42", None),
        ("9999-12-31 00:00:00", None),
        ("二十天前", None),
        ("04/05/2026", None),
        ("2026-13-45", None),
        ("0001-01-01T00:00:00", None),
        ("浏览 1234 次", None),
        ("", None),
    ],
)
def test_date_formats_are_parsed(text, expected):
    assert parse_list_date(text, NOW, CHINA) == expected


def test_time_has_no_offset_when_the_zone_is_unknown():
    assert parse_list_date("2026-04-15 14:30", NOW) == "2026-04-15T14:30:00"


@given(
    st.dates(date(1990, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y年%-m月%-d日", "%Y/%-m/%-d", "%d %Y-%m", "%B %-d, %Y", "%Y%m%d"]),
    st.sampled_from(["{}", "[{}]", "日期：{} 点击：12"]),
)
def test_date_round_trips_through_every_format(day, date_format, template):
    assert parse_list_date(template.format(day.strftime(date_format)), NOW) == day.isoformat()


@given(st.text("0129-/.: 年月日前小时天TZ+", max_size=24))
def test_any_text_gives_a_valid_date_or_none(text):
    found = parse_list_date(text, NOW, CHINA)
    assert found is None or datetime.fromisoformat(found).year > 1970


@pytest.mark.parametrize("day", ["%Y-%m-%d", "%Y/%-m/%-d", "%Y年%-m月%-d日", "%B %-d, %Y,", "%a, %d %b %Y", "%d-%b-%y"])
@pytest.mark.parametrize("clock", ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%-I:%M %p", "%I:%M:%S%P"])
def test_time_round_trips_through_every_clock_format_and_zone(day, clock):
    for hours, date_format in [
        (8, ""),
        (0, " Z"),
        (0, " UTC"),
        (-5, " %z"),
        (5.5, "%z"),
        (-3, " GMT-3"),
        (9, " +09:00"),
    ]:
        for hour in (0, 9, 12, 23):
            moment = datetime(2025, 12, 31, hour, 5, tzinfo=timezone(timedelta(hours=hours)))
            text = moment.strftime(f"{day} {clock}{date_format}")
            assert parse_list_date(text, NOW, CHINA) == moment.astimezone(CHINA).isoformat(), text
