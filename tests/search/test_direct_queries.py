"""Checks that an index on a server is right when it is queried directly, as Kibana and users' programs do."""

import json
import random
from datetime import date, timedelta

import pytest

from sitecrawler.commands.kibana.saved_objects import build_saved_objects
from sitecrawler.extract.facts.model import FactType
from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import parse_query
from sitecrawler.search.server import fact_fields
from sitecrawler.search.server.field_names import MAX_NAMES, MAX_NAMES_PER_PAGE, MAX_NAMES_PER_SOURCE
from tests.support.indexing import fill, page, write
from tests.support.kibana_queries import from_kql, from_lucene

TEXTS = {
    "tender": "图书馆发布招标公告。",
    "apart": "招生工作的标准，公开告知。中国，人民",
    "traditional": "圖書館：通 知",
    "mixed": "2024年A股市场用pg_restore恢复，人々がサーバーを, SK하이닉스",
    "dump": "Run pg_dump, and then read the configuration.",
    "parts": "A pg module can dump its keys to a foreign table, version 3 or 11.",
    "names": "Query pg_catalog.pg_stat_activity or os.path.join() in 3.11.2: a foreign key. Café's object.__init__",
}


def open_on(server):
    return open_index({"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": server.alias})


def search(server, **body):
    return server.ask("POST", f"/{server.alias}/_search", {"size": 1000} | body)


def matching(server, query):
    return sorted(int(hit["_source"]["url"]) for hit in search(server, query=query)["hits"]["hits"])


def count_values(server, field):
    buckets = search(server, aggs={"all": {"terms": {"field": field}}})["aggregations"]["all"]["buckets"]
    return {bucket["key"]: bucket["doc_count"] for bucket in buckets}


def get_mapped_names(server):
    (index,) = server.ask("GET", f"/{server.alias}/_mapping").values()
    return set(index["mappings"]["properties"]["fields"].get("properties", ()))


@pytest.fixture
def index(server):
    return open_on(server)


@pytest.mark.parametrize("translate", [from_kql, from_lucene])
def test_what_is_typed_in_kibana_finds_the_right_pages(index, server, translate):
    fill(index, *TEXTS.values())
    expected = {
        "招标": "tender",
        "招": "tender apart",
        "招标公告": "tender",
        "text:发布招标": "tender",
        '"招标公告"': "tender",
        "国人": "",
        "中国人民": "",
        '"国人"': "",
        "招标，通知": "tender traditional",
        "图书馆": "tender traditional",
        "圖書館": "tender traditional",
        "招标*": "tender",
        "*招标*": "tender",
        "2024年a股": "mixed",
        "Ａ股市场": "mixed",
        "B股": "",
        "用pg_restore恢复": "mixed",
        "人々": "mixed",
        "サーバー": "mixed",
        "sk하이닉스": "mixed",
        "pg_dump": "dump",
        "dump": "dump parts",
        "pg_stat_activity": "names",
        "os.path": "names",
        "3.11": "names",
        "__init__": "names",
        "foreign-key": "names",
        '"foreign keys"': "names",
        "key": "parts names",
        "cafe": "names",
        "configured": "dump",
        "text:configurat*": "dump",
        "Configurat*": "dump",
        "*figuration": "dump",
        "pg_stat*": "names",
        "pg_*": "mixed dump names",
        "os.pa*": "names",
        "h.test": "",
    }
    names = list(TEXTS)
    assert {text: " ".join(names[n] for n in matching(server, translate(text))) for text in expected} == expected


def test_an_unquoted_run_of_chinese_finds_exactly_its_substring(index, server):
    rng = random.Random(3)
    texts = ["".join(rng.choices("招标公告𠮷々〇がカー한，。\n", k=30)) for _ in range(40)]
    fill(index, *texts)
    words = {word for text in texts for word in text.replace("，", " ").replace("。", " ").split()}
    for word in rng.sample(sorted({word[: rng.randint(1, 5)] for word in sorted(words)}), 80):
        assert matching(server, from_kql(word)) == [n for n, text in enumerate(texts) if word in text], word


def test_kibana_can_highlight_a_match_in_a_huge_text(index, server):
    fill(index, "发布招标公告的通知, and pg_dump. " + "x" * 40_000 + " filler" * 150_000)
    highlight = {"fields": {"text": {}}, "pre_tags": ["["], "post_tags": ["]"]}
    (hit,) = search(server, query=from_kql("招标 pg_dump"), highlight=highlight, _source=False)["hits"]["hits"]
    assert "发布[招标]公告的通知, and [pg_dump]" in hit["highlight"]["text"][0]


def test_a_lists_fields_can_be_queried_and_aggregated(index, server):
    fill(index, {"fields": {"author": "Li Ming"}}, {"fields": {"author": "Wang", "采购人": "某大学"}})
    write(
        index, {2: page(2, {"fields": {"author": "Wang", "price.net": "12"}}), 3: page(3, {"fields": {"author": ""}})}
    )
    expected = {
        'fields.author:"Li Ming"': [0],
        "fields.author:Li*": [0],
        "fields.author:*": [0, 1, 2],
        "fields.采购人:*大学*": [1],
        "fields.price_net:12": [2],
        "ming": [0],
    }
    assert {text: matching(server, from_kql(text)) for text in expected} == expected
    assert count_values(server, "fields.author") == {"Wang": 2, "Li Ming": 1}
    offered = server.ask("GET", f"/{server.alias}/_field_caps?fields=fields.*")["fields"]
    assert offered["fields.author"]["keyword"]["aggregatable"]


def test_no_name_or_value_clashes_and_each_is_kept_as_it_is(index, server):
    names = [
        "a",
        "a.b",
        "a_b",
        "a..",
        ".",
        "",
        " ",
        " a ",
        "*",
        "_id",
        "type",
        "properties",
        "a\nb",
        "名" * 500,
        "${x}",
    ]
    values = ["12", "2026-01-01", "word", "{}", "𠮷" * 4001, "鸟" * 11_000]
    records = [dict.fromkeys(names, value) for value in values]
    fill(index, {"fields": records[0]})
    assert write(index, {n: page(n, {"fields": fields}) for n, fields in enumerate(records)}) == {}
    assert [server.ask("GET", f"/{server.alias}/_doc/{n}")["_source"]["fields"] for n in range(6)] == records
    for name in ("a", "a_b", "_id", "type", "properties"):
        assert count_values(server, f"fields.{name}") == dict.fromkeys(values[:4], 1)


def test_thousands_of_names_leave_room_for_others_and_can_still_be_filtered(index, server):
    many = {"fields": {"author": "Li"} | {f"n{n}": "x" for n in range(3000)}}
    fill(index, many, {"fields": {"editor": "Wang"}})
    assert len(get_mapped_names(server)) == MAX_NAMES_PER_PAGE + 1
    write(index, {n: page(n, {"fields": {f"one{n}": "x"}}) for n in range(2, 50)})
    assert len(get_mapped_names(server)) == MAX_NAMES_PER_SOURCE
    write(index, {200: page(200, {"list": "tenders", "fields": {"buyer": "Zhao"}})})
    write(
        index, {n: page(n, {"list": f"l{n}", "fields": {f"{n}-{m}": "x" for m in range(99)}}) for n in range(201, 220)}
    )
    assert len(get_mapped_names(server)) == MAX_NAMES
    typed = ["fields.author:Li", "fields.editor:Wang", "fields.buyer:Zhao", 'field_pairs:"n2999=x"']
    assert [matching(server, from_kql(text)) for text in typed] == [[0], [1], [200], [0]]


@pytest.mark.parametrize("zone", ["America/New_York", "Pacific/Honolulu", "Asia/Shanghai", "Pacific/Auckland"])
def test_a_date_with_no_time_is_on_its_day_in_a_histogram(index, server, zone):
    fill(index, {"published": "2026-03-05"})
    days = {"date_histogram": {"field": "date", "calendar_interval": "1d", "time_zone": zone, "format": "yyyy-MM-dd"}}
    response = search(server, aggs={"days": days})
    assert [bucket["key_as_string"] for bucket in response["aggregations"]["days"]["buckets"]] == ["2026-03-05"]
    assert response["hits"]["hits"][0]["_source"]["published"] == "2026-03-05"


def test_facts_are_typed_fields_and_no_odd_value_fails_a_page(index, server):
    odd = [
        float("1e308"),
        10**400,
        "",
        "长" * 40_000,
        "0000-00-00",
        "9999-12-31T23:59-12:00",
        [],
        ["a", 1],
        {"a": 1},
        None,
    ]
    fill(
        index,
        {"facts": {"budget": 9, "buyer": "某大学", "price": 2.5, "closes": "2027-01-31T09:00+08:00", "colour": "red"}},
        {"facts": {"budget": 10.5, "winners": ["A", "B"], "price": 20, "closes": "2027-03-01"}},
        *({"facts": dict.fromkeys(["amount", "deadline", "kind", "closes", "a.b", " ", "*"], each)} for each in odd),
    )
    assert not write(index, {20: page(20, {"facts": {"price": "cheap", "colour": 5, "late": 1}})})
    assert search(server, aggs={"all": {"sum": {"field": "facts.budget"}}})["aggregations"]["all"]["value"] == 19.5
    assert count_values(server, "facts.winners") == {"A": 1, "B": 1}
    queries = ["facts.price < 10", "facts.closes < 2027-01-31T02:00:00Z", "facts.colour:red", "facts.buyer:*大学*"]
    assert [matching(server, from_kql(text)) for text in queries] == [[0]] * 4
    assert matching(server, from_kql("facts.late >= 1")) == [20]
    assert server.ask("GET", f"/{server.alias}/_doc/20")["_source"]["facts"]["price"] == "cheap"


def test_facts_and_fields_together_stay_within_the_limit_and_all_facts_filter(index, server):
    names = [[f"n{source}x{n}" for n in range(MAX_NAMES_PER_PAGE)] for source in range(10)]
    fill(
        index,
        *({"site": some[0], "fields": dict.fromkeys(some, "a"), "facts": dict.fromkeys(some, 1)} for some in names),
    )
    (mapping,) = server.ask("GET", f"/{server.alias}/_mapping").values()
    assert len(get_mapped_names(server)) == MAX_NAMES
    assert len(mapping["mappings"]["properties"]["facts"]["properties"]) == fact_fields.MAX_NAMES
    query = parse_query("n9x0:1", SearchFilters(), fact_types={"n9x0": FactType.NUMBER})
    assert [each.page_id for each, _ in index.find(query, 10).pages] == [9]


def test_the_dashboard_counts_each_open_notice_once(index, server):
    deadlines = (str(date.today() + timedelta(days)) for days in (-2, 1, 5, 20, 90))
    fill(index, *({"facts": {"deadline": day}} for day in deadlines))
    saved = {each["id"]: each["attributes"] for each in build_saved_objects("a")}
    layer = saved["sitecrawler-a-open-notices-by-deadline"]["state"]["datasourceStates"]["formBased"]["layers"]["pages"]
    periods = [each["input"]["query"] for each in layer["columns"]["buckets"]["params"]["filters"]]
    assert [matching(server, from_kql(text)) for text in periods] == [[1], [2], [3], [4]]
    source = json.loads(saved["sitecrawler-a-open-notices"]["kibanaSavedObjectMeta"]["searchSourceJSON"])
    hits = search(server, query=from_kql(source["query"]["query"]), sort=[{"facts.deadline": "desc"}], fields=["*"])
    assert [hit["_source"]["url"] for hit in hits["hits"]["hits"]] == list("4321")
    assert "facts.deadline" in hits["hits"]["hits"][0]["fields"]
