"""Checks how typed text is parsed, and where its terms are marked in a text."""

import random

import pytest

from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.highlighter import Highlighter
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import QueryTooLongError, parse_query
from tests.support.indexing import fill, found


def parse(text):
    return parse_query(text, SearchFilters())


@pytest.mark.parametrize(
    ("text", "required", "excluded"),
    [
        ("a b OR c d", "a & b|c & d", ""),
        ("a|b | c｜d", "a|b|c|d", ""),
        ('"a b"OR title:"c d"', '"a b"|title:"c d"', ""),
        ("a or b", "a & or & b", ""),
        ("OR", "OR", ""),
        ("| a OR", "a", ""),
        ("a -b OR c", "a", "b c"),
        ("Title：a -title:b title: c:d", "title:a & title: & c:d", "title:b"),
        ("psql -c --force e-mail - x", "psql & --force & e-mail & x", "c"),
        ("候鸟 －北堤", "候鸟", "北堤"),
        ("候鸟，-北堤", "候鸟", "北堤"),
        ("候鸟,-北堤", "候鸟", "北堤"),
        ("候鸟 -北堤、河口", "候鸟", "北堤 河口"),
        ("招标，采购|询价", "招标 & 采购|询价", ""),
        ("2026－001", "2026－001", ""),
    ],
)
def test_a_query_is_parsed_into_groups_and_exclusions(text, required, excluded):
    query = parse(text)
    assert " & ".join("|".join(map(str, group)) for group in query.required) == required
    assert " ".join(map(str, query.excluded)) == excluded


@pytest.mark.parametrize(
    "text", ["the." * 60_000, "the." * 129, "的" * 257, " ".join(f"w{number}" for number in range(129))], ids=len
)
def test_an_overlong_query_is_refused_with_the_limit(text):
    with pytest.raises(QueryTooLongError, match="1,000 characters and 128 words"):
        parse(text)


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("copy hoping", "<Copies> of a copyright, <hope> and <copied>"),
        ('"news"', "new <News>"),
        ("pg_dump", "<pg_dump>, pg_dumpall, mypg_dump"),
        ("file naive abc", "<ﬁle> <nai\u0308ve> <ＡＢＣ>"),
        ("国人 通知 图书馆", "中国，人民 <通 知> 市立<圖書館>"),
        ("debian软件 软件包", "<Debian 软件包>"),
    ],
)
def test_marks_are_found_in_the_text_as_it_is(query, marked):
    pieces = Highlighter(parse(query).terms).split(marked.replace("<", "").replace(">", ""))
    assert "".join(f"<{piece}>" if number % 2 else piece for number, piece in enumerate(pieces)) == marked


def test_a_text_is_marked_just_if_the_index_finds_it(tmp_path):
    rng = random.Random(3)
    words = "use used using us ties tie skies sky ability able relational relate hopping hop dying die Café cafes"
    pieces = [f"{word} " for word in words.split()] + [*"通知圖图，-_"]
    texts = ["".join(rng.choices(pieces, k=12)) for _ in range(60)]
    fill(index := EmbeddedIndex(tmp_path / "index"), *texts)
    for _ in range(150):
        text = rng.choice(["{}", '"{}"']).format(
            "-".join(rng.choices([*words.split(), "通知", "图"], k=rng.randint(1, 2)))
        )
        highlighter = Highlighter(parse(text).terms)
        marked = [
            n
            for n, each in enumerate(texts)
            if all(Highlighter([f.term]).find_marks(each) for f in highlighter.finders)
        ]
        assert sorted(found(index, text)) == marked, text
