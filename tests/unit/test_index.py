"""The suite that every search back end must pass."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.items import Page
from sitecrawler.search.embedded import EmbeddedIndex
from sitecrawler.search.query import parse_query


@pytest.fixture
def index(tmp_path):
    return EmbeddedIndex(tmp_path / "index")


def fill(index, *pages):
    defaults = {"site": "h.test", "title": "", "text": "", "depth": 0, "first_seen": "2026-01-01"}
    fields = (page if isinstance(page, dict) else {"text": page} for page in pages)
    index.rebuild(((at, Page(url=str(at), **defaults | each)) for at, each in enumerate(fields)), "first")


def found(index, text, **filters):
    return [int(hit.url) for hit in index.search(parse_query(text, **filters), 1000).hits]


TEXTS = [
    "The quick crawler indexes pages",
    "Pages crawl past, quick and slow",
    "中国人民银行发布招标公告",
    "中国，人民。Debian软件包 ２０２６年",
    "Café pg_dump --force 3.11 hello🤗 NOT near",
    "通 知 ひらがなカタカナ",
]


@pytest.mark.parametrize(
    ("query", "pages"),
    [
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
        ("title:quick", []),
        ("quick * ( ^", [0, 1]),
        ("通知 がなカ", [5]),
        ("", []),
    ],
)
def test_matching(index, query, pages):
    fill(index, *TEXTS)
    assert sorted(found(index, query)) == pages


def test_any_run_of_chinese_is_found_exactly_where_it_stands(index):
    chance = random.Random(1)
    texts = ["".join(chance.choices("招标公告中国人民𠮷" * 3 + "，。\n、", k=60)) for _ in range(40)]
    fill(index, *texts)
    for _ in range(200):
        run = "".join(chance.choices("招标公告中国人民𠮷", k=chance.randint(1, 4)))
        assert sorted(found(index, run)) == [at for at, text in enumerate(texts) if run in text]


def test_the_title_outranks_the_text_and_the_text_the_menus(index):
    long_page = {"title": "heron", "text": "filler " * 2000}
    fill(index, {"other_text": "heron heron"}, {"text": "heron"}, long_page, *["filler"] * 50)
    assert found(index, "heron") == [2, 1, 0]


def test_a_title_with_all_the_words_wins_even_if_most_pages_have_one(index):
    pages = [{"title": "ALTER VIEW", "text": "alter table " * 5}, {"title": "ALTER TABLE", "text": "word " * 500}]
    fill(index, *pages, *["table"] * 9)
    assert found(index, "alter table") == [1, 0]


def test_filters(index):
    fill(
        index,
        {"text": "heron", "site": "h.test", "published": "2025-12-31T23:00:00+08:00"},
        {"text": "heron", "site": "h.test:8080"},
        {"text": "heron", "site": "h.test.org", "published": "2026-03-01"},
    )
    assert found(index, "heron", site="h.test") == [0, 1]
    assert found(index, "heron", site="h.test:8080") == [1]
    assert found(index, "heron", since="2026-01-01") == [1, 2]


def test_writing_a_page_again_replaces_it(index):
    fill(index, "old words", "old too")
    index.write([(0, Page(url="0", site="h.test", title="", text="new words", depth=0))], "second")
    assert (found(index, "old"), found(index, "new"), index.stamp()) == ([1], [0], "second")


def test_the_total_counts_past_the_limit(index):
    fill(index, *["heron"] * 5)
    results = index.search(parse_query("heron"), 2)
    assert (results.total, len(results.hits)) == (5, 2)


@pytest.mark.parametrize(
    ("page", "query", "passage"),
    [
        ("A heron. " + "word " * 200 + "Grey herons wade. " + "word " * 200, "heron grey", "<Grey> <herons> wade."),
        ("字" * 300 + "现将招标，公告如下" + "字" * 300, "招标 公告", "现将<招标>，<公告>如下"),
        ({"text": "main words", "other_text": "Contact us"}, "contact", "<Contact> us"),
        pytest.param("The hen. " * 9000 + "The heron wades.", "the heron", "<The> <heron> wades.", id="long"),
        pytest.param("天" * 4997 + "招标公告" + "地" * 500, "招标公告", "<招标公告>", id="where passages meet"),
        ({"title": "Heron", "text": "First words"}, "heron", "First words"),
    ],
)
def test_a_snippet_shows_the_best_passage(index, page, query, passage):
    fill(index, page)
    (hit,) = index.search(parse_query(query), 1).hits
    assert passage in hit.snippet.highlighted("<", ">")
    assert len(str(hit.snippet)) < 200


OPERATORS = [*"\"'-*^:(){}+,\\ \x00\udc80，国\u30fb\u3099\ue000\u200d", "AND", "OR", "NOT", "NEAR(", "quick"]


def test_no_query_is_an_error(index):
    fill(index, *TEXTS)

    @given(st.text() | st.lists(st.sampled_from(OPERATORS)).map("".join))
    def search(text):
        assert set(found(index, text)) <= set(range(len(TEXTS)))

    search()
    assert found(index, "quick " + " ".join(f"-w{number}" for number in range(3000))) in ([0, 1], [1, 0])
    assert found(index, " ".join(f"w{number}" for number in range(3000))) == []
