"""Tests how notifications are worded, and that no text or URL can act as markup."""

import re
from dataclasses import replace
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.alerts.messages.escaping import escape_text, escape_url
from sitecrawler.alerts.messages.markup import write_text
from sitecrawler.alerts.messages.wording import DETAILS, Wording
from sitecrawler.alerts.notifications import MessageHeading
from sitecrawler.store.events import EventKind
from tests.support.notifications import make_notification

PIECES = [*"。＠<>@[]()!&#;:/.\\|=?_ \n\u200b\ud800中1", "www", "com", "http", "lt", "everyone"]
markup = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def describe(notification, language="en", detail=DETAILS[0]):
    return write_text([Wording(MessageHeading("", language)).describe(notification, detail)]).split("\n")


def describe_change(**values):
    return describe(make_notification(1, kind=EventKind.CHANGED, facts={"currency": "CNY"}, **values))[1]


def test_a_new_notice_reads_in_either_language():
    notification = make_notification(1, title="Servers", words=["rack", "server"])
    assert describe(notification)[:3] == [
        "Servers",
        "Budget ¥1,200,000 · Deadline 2027-01-31 09:30",
        "Source: 市采购网 · Matches: rack, server",
    ]
    assert describe(notification, "zh")[1:3] == [
        "预算 120万元 · 截止时间 2027-01-31 09:30",
        "来源：市采购网 · 匹配：rack、server",
    ]


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        ({"title": ["a", "b"], "budget": [1_200_000, 1_200_001]}, "Budget: ¥1,200,000 → ¥1,200,001"),
        ({"amount": [5, 5.5], "currency": ["USD", "EUR"]}, "Amount awarded: $5 → €5.50"),
        ({"fields.title": [None, "Dr"]}, "title: (none) → Dr"),
        ({"files": [["terms"], ["terms"]]}, "Attachments: terms (replaced)"),
        ({"withdrawn": [True, False]}, "The page is back."),
        ({"title": [f"{'甲' * 400}{word}{'乙' * 400}" for word in "一二"]}, f"Title: …{'甲' * 10}一{'乙' * 10}… → …"),
    ],
)
def test_a_change_gives_the_old_and_the_new_value(changes, line):
    assert describe_change(changes=changes).startswith(line)


def test_a_change_of_the_text_gives_a_few_words_around_it():
    old = (
        "The supplier must deliver all forty servers to the main campus within thirty days of signing, at its own cost."
    )
    old *= 2
    line = describe_change(diff=f"@@ -1,1 +1,1 @@\n-{old}\n+{old.replace('thirty', 'sixty', 1)}")
    assert re.fullmatch("Text: ….{5,30} within thirty days .{5,30}… → ….{5,30} within sixty days .{5,30}…", line)
    assert describe_change(diff="@@ -0,0 +1,1 @@\n+Lot 2 is cancelled.") == "Added: Lot 2 is cancelled."


def test_the_shortest_entry_still_has_the_most_urgent_change():
    changes = {"title": ["a", "b"], "deadline": ["2027-01-01", "2027-02-02"]}
    lines = describe(make_notification(1, kind=EventKind.CHANGED, changes=changes), detail=DETAILS[-1])
    assert lines[1:3] == ["Deadline: 2027-01-01 → 2027-02-02", "and 1 more change"]


def test_a_source_is_broken_with_its_cause_and_recovers_with_none():
    source = replace(make_notification(1), page=None)
    assert describe(replace(source, kind=EventKind.BROKEN, cause="HTTP 404")) == ["Source broken: 市采购网", "HTTP 404"]
    assert describe(replace(source, kind=EventKind.RECOVERED), "zh") == ["来源已恢复：市采购网"]


def test_a_cause_keeps_its_lines_and_a_long_one_its_start_and_end():
    def describe_cause(cause):
        return describe(replace(make_notification(1), page=None, kind=EventKind.BROKEN, cause=cause))[1:]

    assert describe_cause("HTTP 503\r\n\n  Ask <all>") == ["HTTP 503", "Ask ＜all＞"]
    assert describe_cause("\n".join("abcdefghijk")) == list("abcde…jk")
    first, middle, last = describe_cause(f"first\n{'long ' * 999}\nlast")
    assert (first, "…" in middle, len(middle) < DETAILS[0].cause_bytes, last) == ("first", True, True, "last")


def test_a_digest_says_so_in_its_heading():
    wording = Wording(MessageHeading("servers", is_digest=True))
    told = [make_notification(1), make_notification(2, kind=EventKind.WITHDRAWN)]
    draft = wording.draft(told, [wording.describe(one, DETAILS[0]) for one in told], (2, 3))
    assert draft.heading == "servers: Daily digest · 1 new, 1 withdrawn (2/3) · sitecrawler"


@pytest.mark.parametrize("text", ["1#楼 ZB_2027-01 (二次) 668.79万元", "R&D: 3.5 t/h, by 09:30. C# 50%!"])
def test_ordinary_text_is_left_as_it_is(text):
    assert escape_text(text, 100) == text


@given(markup, st.integers(8, 80))
def test_no_text_has_markup_or_an_address_after_escaping(text, max_bytes):
    escaped = escape_text(text, max_bytes)
    assert escaped.isprintable()
    assert not re.search(r"[][<>@＠\\|]|:/|\w\.[a-z]|[a-z]。[a-z]{2}|www\.|=\?", unescape(escaped))


@given(markup)
def test_no_url_can_end_its_link(text):
    assert not re.search(r"[][()<>@\\|\"'\s]", escape_url(f"http://me:password@a.test/{text}"))
