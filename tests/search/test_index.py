"""Checks the behaviour that every search back end must have."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.items import ListPosition
from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.embedded import found_pages
from sitecrawler.search.highlighter import Highlighter
from sitecrawler.search.query import SearchFilters, SearchQuery, SortOrder, Term
from sitecrawler.search.query_parser import MAX_QUERY_LENGTH, MAX_TERMS, parse_query
from tests.support.indexing import fill, found, numbers, page, search, write


@pytest.fixture
def index(backend, tmp_path):
    return open_index(backend | {"SITECRAWLER_DATA": tmp_path})


TEXTS = [
    "The quick crawler indexes pages",
    "Pages crawl past, quick and slow",
    "中国人民银行发布招标公告",
    "中国，人民。Debian软件包 ２０２６年",
    "Café pg_dump --force 3.11 hello🤗 NOT near",
    "通 知 ひらがなカタカナ",
    "John's ﬁle: nai\u0308ve ΛΌΓΟΣ Straße ⼈口 a.b@c.org " + "x" * 40_000,
]


MATCHES = [
    ("INDEXING page", [0]),
    ("quick pages", [0, 1]),
    ('"quick crawler"', [0]),
    ("“crawler quick”", []),
    ('"pages crawl', [1]),
    ("quick -slow", [0]),
    ('quick -"quick crawler" -absent', [1]),
    ("-quick", []),
    ("国", [2, 3]),
    ("国人", [2]),
    ("人民 -招标", [3]),
    ("公告，银行", [2]),
    ('"中国，人民"', [3]),
    ("debian软件", [3]),
    ('"Debian 软件包"', [3]),
    ("2026年", [3]),
    ("ｄｅｂｉａｎ", [3]),
    ("cafe pg_dump --force 3.11 hello", [4]),
    ("NOT NEAR", [4]),
    ("quick * ( ^", [0, 1]),
    ("通知 がなカ", [5]),
    ("dump 11", [4]),
    ("john file naive λόγος straße 人口 c.org", [6]),
    ("strasse", []),
    ("", []),
    ('"indexes page"', []),
    ('"Indexes pages"', [0]),
    ("indexed-page", [0]),
    ('quick -"crawl"', [0]),
    ("crawler OR slow", [0, 1]),
    ("past crawler|slow", [1]),
    ('招标 OR "debian 软件" -银行', [3]),
    ("人民 －招标", [3]),
    ("人民，-招标", [3]),
    ("人民 -软件、招标", []),
    ("中國 銀行", [2]),
    ("title:quick", []),
]


def test_queries_match_words_phrases_exclusions_and_chinese(index):
    fill(index, *TEXTS)
    assert [(query, sorted(found(index, query))) for query, _ in MATCHES] == MATCHES


def test_any_run_of_chinese_finds_exactly_the_pages_that_contain_it(index):
    rng = random.Random(1)
    texts = ["".join(rng.choices("招标公告中国人民𠮷" * 3 + "，。\n、", k=60)) for _ in range(40)]
    fill(index, *texts)
    for _ in range(80):
        run = "".join(rng.choices("招标公告中国人民𠮷", k=rng.randint(1, 4)))
        assert sorted(found(index, run)) == [number for number, text in enumerate(texts) if run in text]


def test_a_combining_mark_or_a_variation_selector_does_not_part_a_word(index):
    marked = [f"葛{mark}城市" for mark in "\u0301\u0332\u20dd\u302a\ufe00\ufe0f\U000e0100"]
    fill(index, "葛，城市", "葛城市", *marked, *({"title": text, "text": "通知"} for text in marked))
    for query in ("葛城", '"葛城市"', marked[-1], f'"{marked[1]}"'):
        assert sorted(found(index, query)) == list(range(1, 16))
    assert Highlighter([Term("葛城")]).split(f"在{marked[-1]}") == ("在", "葛\U000e0100城", "市")


def test_a_quoted_word_is_found_only_as_written(index):
    fill(index, "the news", "a new one")
    assert (found(index, '"news"'), found(index, '"new"'), found(index, "news")) == ([0], [1], [0, 1])


def test_title_restricts_a_word_a_phrase_or_an_exclusion(index):
    fill(index, {"title": "Grey herons", "text": "egret"}, {"title": "Egret", "text": "grey heron"})
    queries = ("title:heron", 'title:"grey herons"', "heron -title:egret", "title:stork OR title:egret")
    assert [found(index, query) for query in queries] == [[0], [0], [0], [1]]


def test_simplified_and_traditional_characters_match_each_other(index):
    fill(index, "市立圖書館開放", "市立图书馆开放")
    for text in ("图书馆", "圖書館"):
        snippets = {hit.snippet.highlight("<", ">") for hit in search(index, text).hits}
        assert snippets == {"市立<圖書館>開放", "市立<图书馆>开放"}


def test_fields_and_attachments_match_and_exclude_but_other_text_only_matches(index):
    attached = {"other_text": "\fa.pdf\n中标", "files": [{"url": "u", "path": "files/a.pdf"}]}
    pages = [{"fields": {"kind": "中标"}}, attached, {"other_text": "中标"}]
    fill(index, *(fields | {"text": "采购"} for fields in pages))
    assert (sorted(found(index, "中标")), found(index, "采购 -中标")) == ([0, 1, 2], [2])


def test_the_title_outranks_the_text_and_the_text_what_is_outside_it(index):
    long_page = {"title": "heron", "text": "filler " * 2000}
    fill(index, {"other_text": "heron heron"}, {"text": "heron"}, long_page, *["filler"] * 50)
    assert found(index, "heron") == [2, 1, 0]


def test_a_title_with_all_the_words_wins_even_if_most_pages_have_one(index):
    pages = [{"title": "ALTER VIEW", "text": "alter table " * 5}, {"title": "ALTER TABLE", "text": "word " * 500}]
    fill(index, *pages, *["table"] * 9)
    assert found(index, "alter table") == [1, 0]


def test_site_and_date_filters_restrict_the_hits(index):
    fill(
        index,
        {"text": "heron", "site": "h.test", "published": "2025-12-31T23:00:00+08:00"},
        {"text": "heron", "site": "h.test:8080"},
        {"text": "heron", "site": "h.test.org", "published": "2026-03-01"},
    )
    assert found(index, "heron", site="h.test") == [0, 1]
    assert found(index, "heron", site="h.test:8080") == [1]
    assert found(index, "heron", since="2026-01-01") == [2, 1]
    assert found(index, "heron", since="2025-12-31", until="2026-01-01") == [0, 1]
    assert found(index, "heron", site="h.*") == []


def test_a_query_can_be_restricted_to_given_pages(index):
    fill(index, *({"text": "egret" if n % 3 else "a heron", "site": f"{n % 2}.test"} for n in range(1200)))
    given = frozenset([*range(200, 1200), 2**40])
    results = searcher.search(
        index, SearchQuery(((Term("heron"),),), filters=SearchFilters(site="0.test"), page_ids=given), len(given)
    )
    assert [hit.page_id for hit in results.hits] == numbers(results) == list(range(204, 1200, 6))
    assert {hit.snippet.highlight("<", ">") for hit in results.hits} == {"a <heron>"}
    assert (results.total, results.sites) == (166, {"0.test": 166})
    assert numbers(searcher.search(index, SearchQuery(page_ids=frozenset([7, 3])), 9)) == [3, 7]


def test_a_restriction_to_no_pages_matches_nothing(index):
    fill(index, "heron")
    assert [
        searcher.search(index, SearchQuery(words, page_ids=frozenset()), 9).total for words in ((), ((Term("heron"),),))
    ] == [0, 0]


def test_counts_cover_all_that_matches_and_a_page_counts_on_each_of_its_lists(index):
    fill(
        index,
        {"text": "heron", "site": "a.test", "lists": ("通知 公告", "News")},
        {"text": "heron", "site": "b.test", "lists": ("News",)},
        {"text": "heron", "site": "b.test"},
        {"text": "egret", "site": "c.test", "lists": ("Other",)},
    )
    results = searcher.search(index, SearchQuery(((Term("heron"),),)), 1)
    assert list(results.sites.items()) == [("b.test", 2), ("a.test", 1)]
    assert list(results.lists.items()) == [("News", 2), ("通知 公告", 1)]
    assert (found(index, "heron", on_list="通知 公告"), found(index, "heron", on_list="news")) == ([0], [])


def test_a_hit_names_all_its_lists_and_no_site_or_list_is_left_uncounted(index):
    fill(index, *({"text": "heron", "site": f"{n}.test", "lists": ("All", f"List {n}")} for n in range(60)))
    results = search(index, "heron")
    assert (len(results.sites), len(results.lists), results.hits[0].lists) == (60, 61, ("All", "List 0"))


def test_dated_pages_lead_those_with_no_date_or_one_in_the_future(index):
    days = [None, "2999-01-01", "2025-12-30", "2020-01-01"]
    fill(index, *({"text": "heron", "published": day} for day in days))
    assert found(index, "heron", SortOrder.NEWEST) == [2, 3, 0, 1]
    assert found(index, "heron", since="2025-12-25") == [2, 0, 1]
    assert found(index, "heron", since="2026-01-02") == []


def test_news_with_no_date_counts_as_published_when_it_was_found(index):
    kinds = [(None, False), (None, True), ("2025-12-30", False), ("2999-01-01", True), ("2026-01-03", False)]
    fill(index, *({"text": "heron", "published": day, "is_news": is_news} for day, is_news in kinds))
    assert found(index, "heron", SortOrder.NEWEST) == [4, 1, 3, 2, 0]
    assert found(index, "heron", since="2025-12-25") == [1, 2, 3, 4, 0]


def test_newest_hits_sort_by_publication_however_late_they_were_found(index):
    days = ["2025-06-01", "2025-06-02T08:00:00+08:00", None, "2025-06-02T09:00:00+08:00"]
    found_late = {"published": "2020-01-01", "first_seen": "2026-01-02T00:00:00+00:00"}
    fill(index, *({"published": day} for day in days), found_late)
    results = searcher.search(index, SearchQuery(order=SortOrder.NEWEST), 9)
    assert numbers(results) == [3, 1, 0, 4, 2]
    assert index.find_ids(SearchQuery()) == [hit.page_id for hit in results.hits]


@pytest.mark.parametrize("published", [None, "2025-06-01"])
def test_pages_with_no_date_or_the_same_date_sort_by_run_and_then_in_the_lists_order(index, published):
    early, late = "2026-01-01T08:00:00+00:00", "2026-01-01T08:05:00+00:00"
    positions = [(early, 1, 2), (late, 2, 5), (early, 1, 1), (late, 3, 6), (late, 2, 4), (early, 1, 3)]
    stored = (
        {"first_seen": f"2026-01-01T09:0{n}:00+00:00", "position": ListPosition(*p)} for n, p in enumerate(positions)
    )
    fill(index, *(fields | {"published": published} for fields in stored))
    assert numbers(searcher.search(index, SearchQuery(order=SortOrder.NEWEST), 9)) == [3, 4, 1, 2, 0, 5]


def test_a_search_can_leave_out_the_pages_stored_after_one(index):
    fill(index, *["heron"] * 4)
    for words in ((), ((Term("heron"),),)):
        assert [numbers(searcher.search(index, SearchQuery(words, max_page_id=last), 9)) for last in (0, 2)] == [
            [0],
            [0, 1, 2],
        ]


def test_newest_sorts_by_the_moment_while_filters_use_the_pages_own_day(index):
    dates = ["2025-06-02T01:00:00+08:00", "2025-06-01T20:00:00-05:00", "2025-06-01", "2025-06-01T18:00:00Z"]
    dates += ["2025-06-01T11:59:00+00:00", "1969-07-20", "last week"]
    fill(index, *({"text": "heron", "published": published} for published in dates))
    assert found(index, "heron", SortOrder.NEWEST) == [1, 3, 0, 2, 4, 5, 6]
    assert found(index, "heron", SortOrder.NEWEST, since="2025-06-01", until="2025-06-01") == [1, 3, 2, 4]


def test_a_time_with_no_zone_is_sorted_as_local_time(index):
    with patch.dict(os.environ, TZ="CST-8"):
        time.tzset()
        fill(index, {"published": "2025-06-01T09:00:00"}, {"published": "2025-06-01T02:00:00Z"})
    time.tzset()
    assert numbers(searcher.search(index, SearchQuery(order=SortOrder.NEWEST), 9)) == [1, 0]


@pytest.mark.parametrize("order", SortOrder)
def test_paging_gives_each_hit_once(index, order):
    fill(index, *("heron " * (number % 7 + 1) for number in range(250)))
    query = SearchQuery(((Term("heron"),),), order=order)
    whole = numbers(searcher.search(index, query, 10**12))
    assert sorted(whole) == list(range(250))
    assert [
        hit for offset in (0, 120, 240, 360) for hit in numbers(searcher.search(index, query, 120, offset))
    ] == whole


def test_fields_of_any_name_are_found_and_clash_with_nothing(index):
    clashing = [{"a": "2026-01-01", "a.b": "egret", "": "x", "_id": "1", "title": "y" * 40_000}, {"a": "soon"}]
    many = {f"name{number}": "heron" for number in range(2000)}
    fill(index, *({"fields": fields} for fields in (*clashing, many)), {"text": "stork", "published": "last week"})
    assert [found(index, word) for word in ("egret", "soon", "heron", "stork")] == [[0], [1], [2], [3]]


def test_a_word_at_the_end_of_a_very_long_page_is_found_and_shown(index):
    fill(index, "many words here. " * 70_000 + "The heron wades. " + "通 " * 20_000)
    (hit,) = searcher.search(index, SearchQuery(((Term("heron"),),)), 1).hits
    assert "The <heron> wades." in hit.snippet.highlight("<", ">")


def test_writing_a_page_again_replaces_it(index):
    fill(index, "old words", "old too")
    assert write(index, {0: page(0, "new words")}) == {}
    assert (found(index, "old"), found(index, "new"), index.get_stamp()) == ([1], [0], "second")


def test_a_removed_page_is_neither_found_nor_counted(index):
    fill(index, {"text": "heron", "lists": ("News",)}, "heron")
    assert write(index, {0: None, 99: None}) == {}
    results = searcher.search(index, SearchQuery(), 9)
    assert (found(index, "heron"), results.total, results.lists) == ([1], 1, {})


def test_search_has_no_gap_while_the_index_is_rebuilt(index):
    fill(index, *["heron"] * 20)
    with ThreadPoolExecutor() as pool:
        rebuilding = pool.submit(lambda: [fill(index, *["heron"] * 20) for _ in range(5)])
        totals = set()
        while not (totals and rebuilding.done()):
            totals.add(searcher.search(index, SearchQuery(((Term("heron"),),)), 3).total)
    assert (totals, rebuilding.exception()) == ({20}, None)


def test_a_rebuild_that_is_cut_short_leaves_the_index_as_it_was(index):
    def pages():
        yield 5, page(5, "egret")
        raise KeyboardInterrupt

    fill(index, "heron")
    with pytest.raises(KeyboardInterrupt):
        index.rebuild(pages(), "second", print)
    assert (found(index, "heron"), found(index, "egret"), index.get_stamp()) == ([0], [], "first")


def test_the_total_counts_past_the_limit(index):
    fill(index, *["heron"] * 5)
    results = searcher.search(index, SearchQuery(((Term("heron"),),)), 2)
    assert (results.total, len(results.hits)) == (5, 2)


PASSAGES = [
    ("A heron. " + "word " * 200 + "Grey herons wade. " + "word " * 200, "heron grey", "<Grey> <herons> wade."),
    ("字" * 300 + "现将招标，公告如下" + "字" * 300, "招标 公告", "现将<招标>，<公告>如下"),
    ({"text": "main words", "other_text": "Contact us"}, "contact", "<Contact> us"),
    ("The hen. " * 9000 + "The heron wades.", "the heron", "<The> <heron> wades."),
    ("天" * 4997 + "招标公告" + "地" * 500, "招标公告", "<招标公告>"),
    ({"title": "Heron", "text": "First words"}, "heron", "First words"),
    ({"title": "Egret", "text": "Egret\nWhite"}, "egret", "<Egret> White"),
    ({"title": "Stork", "text": "Stork\nA stork nests."}, "stork", "^A <stork> nests."),
    (
        {"title": "Crane", "text": "It opens", "fields": {"a": "crane"}, "other_text": "\fcrane.pdf"},
        "crane",
        "^It opens",
    ),
    ({"title": "Notice", "text": "It opens", "fields": {"buyer": "Swan school"}}, "swan", "^<Swan> school"),
    ("<b>ibis</b> &amp; co", "ibis", "<b><ibis></b> &amp; co"),
]


def test_a_snippet_shows_the_best_passage(index):
    fill(index, *(fields for fields, _, _ in PASSAGES))
    for number, (_, text, passage) in enumerate(PASSAGES):
        (hit,) = (
            hit for hit in searcher.search(index, parse_query(text, SearchFilters()), 99).hits if hit.url == str(number)
        )
        assert passage in "^" + hit.snippet.highlight("<", ">")
        assert len(str(hit.snippet)) < 200


OPERATORS = [*"\"'-*^:(){}+,\\ \x00\udc80，国\u30fb\u3099\ue000\u200d", "AND", "OR", "NOT", "NEAR(", "quick"]
OPERATORS += ["title:", "|", "－", "、", "how do ", "怎么", "的", "quik", "craw", "ﬁ", "\u0301", "ß", "İ", "_", "."]


def test_any_text_is_accepted_as_a_query(index):
    fill(index, *TEXTS)

    @given(st.text() | st.lists(st.sampled_from(OPERATORS)).map("".join))
    def check(text):
        assert set(numbers(search(index, text, relax=True))) <= set(range(len(TEXTS)))

    check()
    assert found(index, "quick " + " ".join(f"-w{number}" for number in range(100))) in ([0, 1], [1, 0])
    assert found(index, " ".join(f"w{number}" for number in range(100))) == []


@pytest.mark.parametrize("unit", ["the.", "pages-", "的", "国人，", "qx{} ", "quick{}|", "use-use{} ", "wherefor{} "])
def test_the_longest_queries_are_answered(index, unit):
    fill(index, *TEXTS, "use uses used using useful usefully usefulness page paged paging " * 50)
    count = (MAX_TERMS - 1) // (2 if unit.startswith("use-") else 1)
    text = "how " + "".join(unit.format(chr(97 + n % 26) + chr(97 + n // 26)) for n in range(count))
    results = search(index, text[:MAX_QUERY_LENGTH], relax=True)
    assert len(results.hits) == results.total


@pytest.mark.parametrize("title", ["", "Grey heron"])
def test_a_word_on_very_many_pages_leads_with_titles_and_gives_each_page_once(tmp_path, monkeypatch, title):
    monkeypatch.setattr(found_pages, "MAX_SCORED_PAGES", 50)
    monkeypatch.setattr(found_pages, "MAX_SCORED_FOR_SEVERAL_WORDS", 50)
    monkeypatch.setattr(found_pages, "SAMPLE_SIZE", 30)
    index = open_index({"SITECRAWLER_DATA": tmp_path})
    fill(index, "heron", {"title": "Heron"}, *[{"title": title, "text": "a heron"}] * 200)
    paged = [hit for offset in range(0, 210, 30) for hit in numbers(search(index, "heron", 30, offset))]
    assert (paged[0], sorted(paged)) == (1, list(range(202)))
    paged = [hit for offset in range(0, 210, 30) for hit in numbers(search(index, "a heron", 30, offset))]
    assert sorted(paged) == list(range(2, 202))
    assert found(index, "heron -title:grey -a") == [1, 0]
