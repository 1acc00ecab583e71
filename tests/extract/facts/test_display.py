"""Checks how facts are worded for English and Chinese readers."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sitecrawler.extract.facts.display import count_days_left, describe_facts, format_summary, format_value
from sitecrawler.i18n import Translator

ENGLISH, CHINESE = Translator("en"), Translator("zh")


@pytest.mark.parametrize(
    ("name", "value", "currency", "english", "chinese"),
    [
        ("budget", 6_687_920, "CNY", "¥6,687,920", "668.792万元"),
        ("budget", 1_000_000.0, "CNY", "¥1,000,000", "100万元"),
        ("amount", 125_000_000, "CNY", "¥125,000,000", "1.25亿元"),
        ("amount", 9800.5, "CNY", "¥9,800.50", "9,800.50元"),
        ("amount", 1250.5, "USD", "$1,250.50", "$1,250.50"),
        ("amount", 50_000, "CAD", "50,000 CAD", "50,000 CAD"),
        ("budget", 50_000, None, "50,000", "5万"),
        ("budget", "open", "CNY", "open", "open"),
        ("price", 19.99, "CNY", "19.99", "19.99"),
        ("kind", "award", None, "Award", "中标公告"),
        ("winners", ["A", "B"], None, "A, B", "A、B"),
        ("deadline", "2027-01-31T09:30:00", None, "2027-01-31 09:30", "2027-01-31 09:30"),
        ("closes", "2027-01-31T14:00-05:00", None, "2027-01-31 14:00 UTC-05:00", "2027-01-31 14:00 UTC-05:00"),
    ],
)
def test_a_value_is_worded_exactly_in_each_language(name, value, currency, english, chinese):
    assert [format_value(name, value, each, currency) for each in (ENGLISH, CHINESE)] == [english, chinese]


@pytest.mark.parametrize(
    ("deadline", "days"),
    [("2027-01-30", -1), ("2027-01-31T09:00:00", -1), ("2027-01-31", 0), ("2027-02-01T08:00:00", 1), ("soon", None)],
)
def test_days_left_are_calendar_days_and_a_day_lasts_until_its_end(deadline, days):
    assert count_days_left(deadline, datetime(2027, 1, 31, 10)) == days


def test_a_deadline_with_a_zone_passes_at_its_own_time():
    now = datetime.fromisoformat("2027-01-31T02:00+00:00")
    assert [count_days_left(f"2027-01-31T09:00{zone}", now) for zone in ("+08:00", "-05:00")] == [-1, 1]


@pytest.mark.parametrize(("minutes", "is_closed"), [(-5, True), (5, False)])
def test_a_chinese_notice_closes_by_the_time_in_china(minutes, is_closed):
    deadline = datetime.now(ZoneInfo("Asia/Shanghai")) + timedelta(minutes=minutes)
    facts = {"kind": "tender", "buyer": "某大学", "deadline": f"{deadline:%Y-%m-%dT%H:%M}"}
    assert ("(closed)" in format_summary(facts, ENGLISH, with_days_left=True)) == is_closed


def test_a_summary_rounds_and_leaves_out_what_only_the_full_list_has():
    facts = {"lot": 3, "deadline": "2020-01-31", "currency": "CNY", "budget": 6_687_920, "kind": "tender", "agent": "A"}
    assert format_summary(facts, CHINESE) == "招标公告 · 预算 668.79万元 · 截止时间 2020-01-31 · lot 3"
    assert format_summary(facts, ENGLISH, with_days_left=True) == (
        "Tender · Budget ¥6,687,920 · Deadline 2020-01-31 (closed) · lot 3"
    )
    assert [fact.name for fact in describe_facts(facts, ENGLISH)] == ["kind", "agent", "budget", "deadline", "lot"]
