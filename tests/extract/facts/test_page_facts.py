"""Tests how a page's typed fields and a notice's own facts combine, and what a pipeline may do to them."""

import re
from datetime import date
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from itemadapter import ItemAdapter

from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.facts.page_facts import add_facts, read_field
from sitecrawler.items import Page
from sitecrawler.store.validation import InvalidItemError, build_page

TYPES = {"budget": FactType.MONEY, "deadline": FactType.DATE, "winners": FactType.TEXT}
TEXT = "项目编号：ZB-2026-001\n预算金额：120万元\n投标截止时间：2026年5月4日9时30分\n采购人：某某大学"


def read_notice(zone=None, **fields):
    page = Page(url="http://a.test/", site="a.test", title="家具采购项目招标公告", text=TEXT, depth=0, fields=fields)
    return page, add_facts(page, TYPES, zone)


def test_a_typed_field_wins_over_the_notice_even_if_it_does_not_fit():
    page, misfits = read_notice(budget="80万元", deadline="另行通知", winners="甲公司")
    assert (page.facts["budget"], page.facts["winners"], page.facts["kind"]) == (800000, ["甲公司"], "tender")
    assert (page.fact_quotes["budget"], misfits, "deadline" in page.facts) == ("80万元", ["deadline"], False)


def test_an_empty_field_leaves_the_notices_fact_and_a_typed_amount_brings_its_currency():
    page, misfits = read_notice(ZoneInfo("Asia/Shanghai"), budget="")
    assert (page.facts["budget"], page.facts["deadline"], misfits) == (1200000, "2026-05-04T09:30:00+08:00", [])
    page.fields = {"amount": "€500"}
    add_facts(page, {"amount": FactType.MONEY})
    assert (page.facts["amount"], page.facts["currency"], "budget" in page.facts) == (500, "EUR", False)


@pytest.mark.parametrize(
    ("text", "fact_type", "value"),
    [
        ("1777858200000", "date", "2026-05-04T09:30:00+08:00"),
        ("2026-05-04T01:30:00Z", "date", "2026-05-04T09:30:00+08:00"),
        ("20260504", "date", "2026-05-04"),
        ("99999999", "date", None),
        ("3 days ago", "date", None),
        ("9" * 20, "number", None),
        ("2026-05-04T01:30:00Z", "text", "2026-05-04T01:30:00Z"),
    ],
)
def test_a_field_is_read_in_the_sites_zone(text, fact_type, value):
    assert read_field(text, FactType(fact_type), ZoneInfo("Asia/Shanghai")) == value


def test_a_quote_goes_when_a_pipeline_edits_its_fact_or_removes_its_words():
    item = ItemAdapter(read_notice(budget="80万元", deadline="2026-05-04", winners="甲公司")[0]).asdict()
    assert build_page(item).fact_quotes.keys() == item["facts"].keys()
    item["facts"]["winners"].append("乙公司")
    del item["facts"]["deadline"]
    assert build_page(item).fact_quotes.keys() == item["facts"].keys() - {"winners"}
    assert build_page(item | {"title": "", "text": "Redacted"}).fact_quotes == {"budget": "80万元"}


def test_a_users_facts_are_converted():
    given = {"价格": Decimal("2.50"), "count": 3.0, "on": date(2026, 5, 4), "tags": {2, 1}, "none": None, "ok": True}
    given |= {"winners": "A", "number": 7, "deadline": "2026-05-04 09:30"}
    facts = build_page({"url": "http://a.test/", "facts": given}).facts
    assert repr(facts) == repr(
        {"价格": 2.5, "count": 3, "on": "2026-05-04", "tags": ["1", "2"], "ok": "true"}
        | {"winners": ["A"], "number": "7", "deadline": "2026-05-04T09:30:00"}
    )


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        (["a"], "facts is ['a'], expected a dict"),
        ({"a.b": 1}, "a key of facts is 'a.b'"),
        ({"a": float("nan")}, "facts[a] is nan"),
        ({"a": 10**400}, "a finite number"),
        ({"a": {"b": 1}}, "facts[a] is {'b': 1}"),
        ({"budget": "a lot"}, "facts[budget] is 'a lot', expected a number"),
        ({"deadline": "soon"}, "facts[deadline] is 'soon', expected a date"),
    ],
)
def test_a_fact_that_no_index_could_hold_is_refused(facts, message):
    with pytest.raises(InvalidItemError, match=re.escape(message)):
        build_page({"url": "http://a.test/", "facts": facts})
