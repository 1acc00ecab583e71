"""Checks how filters on facts are parsed, and that every back end finds the same pages with them."""

import operator
import random
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from sitecrawler.extract.facts.model import PROCUREMENT_TYPES, FactType
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.embedded.memory_index import find_in_memory
from sitecrawler.search.fact_filters import MAX_VALUE_LENGTH, FactFilterError
from sitecrawler.search.fact_keys import encode_number
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.server.fact_fields import FactFields
from tests.support.indexing import fill, numbers, page, search, write

TYPES = PROCUREMENT_TYPES | {"price": FactType.NUMBER, "价格": FactType.MONEY, "closes": FactType.DATE}
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "": operator.eq}


def parse(text):
    return parse_query(text, SearchFilters(), fact_types=TYPES)


def found(index, text, **changes):
    return sorted(numbers(searcher.search(index, replace(parse(text), **changes), 1000)))


@pytest.fixture
def index(backend, tmp_path):
    return open_index(backend | {"SITECRAWLER_DATA": tmp_path})


@pytest.fixture
def set_time_zone(monkeypatch):
    def set_zone(zone):
        patch.setenv("TZ", zone)
        time.tzset()

    with monkeypatch.context() as patch:
        yield set_zone
    time.tzset()


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("budget:>=1000000 school", "school budget:>=1000000"),
        ("budget：＞100万", "budget:>100万"),
        ("ＢＵＤＧＥＴ：》＝１，０００", "budget:>=１，０００"),
        ("budget: > 100 万 学校", "学校 budget:>100 万"),
        ("budget≥5 price<20", "budget:>=5 price:<20"),
        (
            "学校budget:>100万deadline:<+7d，kind:中标，－buyer:大学",
            "学校 budget:>100万 deadline:<+7d kind:award -buyer:大学",
        ),
        ("kind:tender OR kind:award|school x", "x kind:tender OR kind:award OR school"),
        ("-kind:award OR kind:tender", "-kind:award -kind:tender"),
        ("buyer:“City of York” buyer:《大学》", 'buyer:"City of York" buyer:《大学》'),
        ("deadline:<2027-01-31 09:30 bridge", "bridge deadline:<2027-01-31 09:30"),
        ("价格:<20", "价格:<20"),
    ],
)
def test_filters_are_parsed_as_people_type_them(text, parsed):
    query = parse(text)
    assert str(query) == parsed
    assert query.required_facts or query.excluded_facts


@pytest.mark.parametrize(
    "text",
    ["cost:>5", '"budget:>5"', "user-agent:curl", "kind: Deployment", "budget:", "总价格:5", "http://h.test/?number:1",
     "title:budget:5", "--number:5"],
)  # fmt: skip
def test_what_is_no_filter_is_parsed_as_if_there_were_no_facts(text):
    assert parse(text) == parse_query(text, SearchFilters(), fact_types={})
    assert parse(text).required


@pytest.mark.parametrize(
    "text",
    ["budget:>lots", "budget:>", "budget:100-500万", "budget:1.2.3", "budget:<>5", "budget:>2027-01-31", "price:nan",
     "budget:>万", "deadline:<2027-02-30", "deadline:<soon", "deadline:<100万", "deadline:<01/02/2027", "deadline:<+1m",
     "deadline:2027-01-31T25:00", "kind:awrd", "buyer:>5", 'buyer:""', "buyer:" + "大" * 201],
    ids=lambda text: text[:30],
)  # fmt: skip
def test_a_value_that_does_not_fit_is_refused_with_an_example(text):
    with pytest.raises(
        FactFilterError, match=f"filter “{text[:20].replace('+', '.')}.*”. {text.partition(':')[0]} is "
    ):
        parse(f"school {text}")


def test_any_text_is_parsed_or_refused_and_a_filter_survives_being_written_out():
    rng, filters = random.Random(1), 0
    pieces = [
        *(f"{name}:" for name in TYPES),
        *' ：<>=》-|"“，,*\\\x00万大',
        " ",
        " OR ",
        "1",
        "2027-01-31",
        "+7d",
        "award",
    ]
    for _ in range(6000):
        try:
            query = parse("".join(rng.choices(pieces, k=rng.randint(1, 7))))
        except FactFilterError:
            continue
        for each in (*query.excluded_facts, *(group[0] for group in query.required_facts)) if query else ():
            if hasattr(each, "ranges"):
                filters += 1
                assert parse(str(each)).required_facts == ((each,),)
    assert filters > 300


def test_the_keys_of_numbers_sort_as_the_numbers_do():
    rng = random.Random(2)
    values = [0.0, *(rng.uniform(-1, 1) * 10 ** rng.randint(-9, 18) for _ in range(2000))]
    assert sorted(values, key=encode_number) == sorted(values)
    assert encode_number(-0.0) == encode_number(0)


NOTICES = [
    ("school roof", {"kind": "tender", "budget": 1_000_000, "deadline": "2027-01-31T09:30:00", "buyer": "北京大學"}),
    ("school desks", {"kind": "tender", "budget": 6_687_900, "deadline": "2027-01-30", "buyer": "City of  York"}),
    ("bridge", {"kind": "award", "amount": 1250.5, "winners": ["Acme (UK) Ltd", "A*B"], "buyer": "大学城管委会"}),
    ("school trip", {}),
    ("book", {"price": 0, "closes": "2027-02-01T01:00:00+08:00"}),
    ("odd", {"price": "cheap", "budget": "many", "deadline": "2027-02-30", "buyer": "长" * 40_000, "a.b": 1, "": 2}),
]
MATCHES = {
    "budget:>=1000000": [0, 1],
    "budget:>100万": [1],
    "budget:668.79万元": [1],
    "budget:<=一百万": [0],
    "amount:$1,250.50": [2],
    "price:<20": [4],
    "price:>-1 price:<0.5": [4],
    "deadline:<2027-01-31": [1],
    "deadline:<=2027-01-31": [0, 1],
    "deadline:2027年1月31日": [0],
    "deadline:>2027-01-30": [0],
    "deadline:>2027-01-30T18:00": [0, 1],
    "deadline:>2027-01-31T09:30": [],
    "deadline:2027-01": [0, 1],
    "deadline:>2026": [0, 1],
    "closes:2027-02-01": [4],
    "closes:2027-01-31T17:00Z": [4],
    "kind:award": [2],
    "buyer:大学": [0, 2],
    "buyer:=北京大学": [0],
    "buyer:=北京": [],
    'buyer:"city of york"': [1],
    "buyer:t": [1],
    "winners:（uk）": [2],
    "winners:a*b": [2],
    "winners:a*d OR winners:a?b OR winners:\\": [],
    "amount:*": [2],
    "-budget:*": [2, 3, 4],
    "school budget:>100万": [1],
    "school -budget:>100万": [0, 3],
    "kind:tender -roof": [1],
    "-kind:tender -kind:award -odd": [3, 4],
    "kind:award OR budget:>100万": [1, 2],
    "kind:award OR trips": [2, 3],
    "school kind:award OR trip": [3],
    "buyer:大学 kind:tender -deadline:<2027": [0],
}


def test_filters_find_the_pages_whose_facts_pass(index):
    fill(index, *({"text": text, "facts": facts} for text, facts in NOTICES))
    assert {text: found(index, text) for text in MATCHES} == MATCHES
    assert found(index, "kind:tender", page_ids=frozenset([1, 2])) == [1]
    assert found(index, "-kind:tender", page_ids=frozenset([1, 2])) == [2]
    assert search(index, "kind:award").hits[0].facts == NOTICES[2][1]

    assert not write(index, {0: page(0, {"facts": {"kind": "cancellation"}}), 1: None})
    assert (found(index, "budget:>0"), found(index, "kind:废标")) == ([], [0])


def test_a_withdrawn_notice_is_closed_but_still_matches_an_alert(index):
    facts = {"facts": {"deadline": "2999-01-01"}}
    withdrawn = facts | {"withdrawn_at": "2020-01-01T00:00:00+00:00"}
    fill(index, facts, withdrawn)
    assert [found(index, f"deadline:{value}") for value in (">now", "<now", "2999-01")] == [[0], [1], [0, 1]]
    assert search(index, "deadline:<now").hits[0].withdrawn_at == withdrawn["withdrawn_at"]
    assert find_in_memory({1: page(1, withdrawn)}, [parse_query("deadline:>now", SearchFilters())]) == [{1}]


def test_relative_dates_count_whole_days_and_now_is_an_instant(index, set_time_zone):
    set_time_zone("CST-8")
    now = datetime.now().replace(microsecond=0)
    in_new_york = (now + timedelta(hours=1)).astimezone(UTC).replace(tzinfo=None) - timedelta(hours=5)
    deadlines = [
        now - timedelta(days=400),
        now - timedelta(hours=1),
        now.date(),
        f"{in_new_york.isoformat()}-05:00",
        now.date() + timedelta(6),
        now.date() + timedelta(7),
    ]
    fill(index, *({"facts": {"deadline": str(each).replace(" ", "T")}} for each in deadlines))
    assert found(index, "deadline:<+7d") == found(index, "deadline:< 7d") == [0, 1, 2, 3, 4]
    assert found(index, "deadline:>=now deadline:<=+1w") == [2, 3, 4, 5]
    assert found(index, "deadline:<-30d") == [0]


@pytest.mark.parametrize("deadline", ["2027-01-31T23:59:59", "2027-01-31"])
def test_a_chinese_notice_closes_by_the_time_in_china(index, deadline):
    notices = [
        {"kind": "tender", "buyer": "某大学"},
        {"kind": "tender", "currency": "CNY"},
        {"kind": "tender", "buyer": "某大学", "deadline": "2027-01-31T23:59:59+00:00"},
    ]
    fill(index, *({"facts": {"deadline": deadline} | facts} for facts in notices))
    assert found(index, "deadline:>2027-01-31T15:58Z") == found(index, "deadline:2027-01-31") == [0, 1, 2]
    assert found(index, "deadline:>2027-01-31T16:00Z") == [2]


def test_a_server_s_date_field_is_in_china_s_time_only_for_a_chinese_notice(set_time_zone):
    def convert(**facts):
        return FactFields({}).build_values(facts | {"deadline": "2027-01-31T09:00"})["fact_values"]["deadline"]

    set_time_zone("EST5")
    assert convert(kind="tender", buyer="某大学") == ["2027-01-31T01:00:00+00:00"]
    assert convert(kind="tender", buyer="York") == convert(venue="東京") == ["2027-01-31T14:00:00+00:00"]


def test_relaxing_keeps_every_filter(index):
    fill(index, *({"text": text, "facts": facts} for text, facts in NOTICES))
    results = search(index, "shcool furniture budget:>100万", relax=True)
    assert (numbers(results), results.relaxation.corrected) == ([1], {"shcool": "school"})
    assert numbers(search(index, "shcool -kind:tender", relax=True)) == [3]
    assert not search(index, "school kind:correction", relax=True).total
    assert not search(index, "buyer:yrok", relax=True).total


def test_random_comparisons_agree_with_python(index):
    rng = random.Random(3)
    values = {
        "price": [rng.choice([1, -1, 100]) * rng.randint(0, 999) / 4 for _ in range(12)],
        "closes": [str(date(2026, 12, 20) + timedelta(rng.randrange(20))) for _ in range(12)],
    }
    pages = [{name: rng.choice(some) for name, some in values.items() if rng.random() < 0.8} for _ in range(40)]
    fill(index, *({"facts": facts} for facts in pages))

    def choose():
        name, sign = rng.choice(list(values)), rng.choice(list(OPERATORS))
        value = rng.choice(values[name])
        passing = {n for n, facts in enumerate(pages) if name in facts and OPERATORS[sign](facts[name], value)}
        return f"{name}:{sign}{value}", passing

    for _ in range(30):
        (a, in_a), (b, in_b), (c, in_c), (d, in_d) = (choose() for _ in range(4))
        assert found(index, f"{a} OR {b} {c} -{d}") == sorted((in_a | in_b) & in_c - in_d)


def test_the_largest_filters_that_are_allowed_can_be_run(index):
    fill(index, {"facts": {"buyer": "大" * 300, "price": 7, "deadline": "2999-01-01"}}, "other")
    assert found(index, "buyer:" + "大" * MAX_VALUE_LENGTH) == [0]
    assert found(index, "|".join(f"price:{number}" for number in range(110))) == [0]
    assert found(index, " ".join(f"-deadline:<{hours}h" for hours in range(1, 66))) == [0, 1]
