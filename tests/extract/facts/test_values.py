import random
from decimal import Decimal

import cn2an
import pytest

from sitecrawler.extract.facts.model import FactType
from sitecrawler.extract.facts.values import read_money, read_value


@pytest.mark.parametrize(
    ("text", "value", "currency"),
    [
        ("668.79万", 6687900, None),
        ("￥668.790000 万元（人民币）", 6687900, "CNY"),
        ("1.2亿元", 120000000, "CNY"),
        ("3千万美元", 30000000, "USD"),
        ("35（万元）", 350000, "CNY"),
        ("１２，０００元", 12000, "CNY"),
        ("人民币壹拾万零柒仟元整", 107000, "CNY"),
        ("壹佰贰拾叁圆零伍分", 123.05, "CNY"),
        ("一百万", 1000000, None),
        ("668.79万元（6,687,920元）", 6687920, "CNY"),
        ("贰万元整（¥20000.00）", 20000, "CNY"),
        ("Price: $1,250.50 with tax", 1250.5, "USD"),
        ("$5 CAD", 5, "CAD"),
        ("-$5", -5, "USD"),
        ("$.99", 0.99, "USD"),
        ("1.250,50 €", 1250.5, "EUR"),
        ("1.250 €", 1250, "EUR"),
        ("1\xa0250,50 EUR", 1250.5, "EUR"),
        ("CHF 1'250.50", 1250.5, "CHF"),
        ("£1.2m", 1200000, "GBP"),
        ("€1.250 million", 1250000, "EUR"),
        ("₹1,25,000", 125000, "INR"),
        ("0.125", 0.125, None),
        ("1234.567万元", 12345670, "CNY"),
        ("5百亿元", 50_000_000_000, "CNY"),
        ("5佰万元", 5000000, "CNY"),
        ("100  万元", 1000000, "CNY"),
        ("$5 millions", 5000000, "USD"),
        ("$1.5 trillion", 1_500_000_000_000, "USD"),
        ("三千五元", 3500, "CNY"),
        ("5000元万达广场", 5000, "CNY"),
    ],
)
def test_money_is_read_exactly_with_its_currency(text, value, currency):
    read = read_value(text, FactType.MONEY)
    assert (read, type(read), read_money(text).currency) == (value, type(value), currency)


@pytest.mark.parametrize(
    "text",
    ["", "面议", "统一定价", "100-200万", "$5 to $9", "5-5.01", "3元 5元", "1.2.3", "12,34,5", "5%", "5k", "9" * 30],
)
def test_an_unclear_text_is_no_money(text):
    assert read_value(text, FactType.MONEY) is None


@pytest.mark.parametrize(
    "text",
    "一点五亿元|零点五万元|几十万元|壹万伍元|100余万元|100多万|(万元)100|100(单位:万元)|100w|$3 hundred".split("|"),
)
def test_part_of_a_number_is_not_taken_for_the_whole(text):
    assert read_value(text, FactType.MONEY) is None


@pytest.mark.parametrize(
    ("text", "value"),
    [("1,204 views", 1204), ("-3.5", -3.5), ("12%", 12), ("1.5万", 15000), ("5 kg", 5), ("2026-05-04", None)],
)
def test_numbers_are_read(text, value):
    assert read_value(text, FactType.NUMBER) == value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2026-05-04", "2026-05-04"),
        ("2026-05-04T09:30:15+08:00", "2026-05-04T09:30:15+08:00"),
        ("2026年5月4日 9点30分（北京时间）", "2026-05-04T09:30:00"),
        ("2026 年 05 月 04 日（星期一）下午 2 时", "2026-05-04T14:00:00"),
        ("2026年5月4日09时30分15秒", "2026-05-04T09:30:15"),
        ("2026年5月4日上午9：30", "2026-05-04T09:30:00"),
        ("2026年5月4日中午1点", "2026-05-04T13:00:00"),
        ("2026年5月4日中午11:30", "2026-05-04T11:30:00"),
        ("2026年5月4日晚八点一刻", "2026-05-04T20:15:00"),
        ("2026年5月4日晚上12点", "2026-05-04"),
        ("2026年5月4日九时零五分", "2026-05-04T09:05:00"),
        ("2026年5月4日 3:00 下午", "2026-05-04T15:00:00"),
        ("2026年5月4日 9:00 下午2:00", "2026-05-04T09:00:00"),
        ("二〇二六年五月十四日", "2026-05-14"),
        ("May 4, 2026 at 2 p.m. EDT", "2026-05-04T14:00:00-04:00"),
        ("12 noon on 4 May 2026", "2026-05-04T12:00:00"),
        ("04/05/2026", None),
        ("2026-05-04 至 2026-05-09", None),
        ("2026年5月4日至9日", None),
        ("2026-02-30", None),
        ("soon", None),
    ],
)
def test_dates_are_read(text, value):
    assert read_value(text, FactType.DATE) == value


def test_any_amount_reads_back_in_each_way_of_writing_it():
    rng = random.Random(21)
    for _ in range(300):
        amount = Decimal(rng.randrange(100, 10 ** rng.randint(3, 12))) / 100
        european = f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))
        for text in (f"${amount:,.2f}", european, f"{amount / 10000:f}万元", cn2an.an2cn(str(amount), "rmb")):
            assert read_money(text).value == amount, text


def test_no_text_raises():
    rng = random.Random(21)
    pieces = [*"019,. -:$€万亿元角壹拾佰零十二年月日时点分半٣²", "2026", "2026年5月4日", "pm", "million"]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 12)))
        assert isinstance(read_value(text, FactType.MONEY), int | float | None)
        assert isinstance(read_value(text, FactType.DATE), str | None)
