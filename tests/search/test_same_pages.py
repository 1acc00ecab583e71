"""Checks that the embedded index and a search server match the same pages."""

import random
import re

import pytest

from sitecrawler.search import searcher
from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters
from sitecrawler.search.query_parser import parse_query
from tests.support.indexing import fill, found
from tests.support.site import files_in
from tests.support.user import CHECKOUT, require


def open_both_indexes(server, folder):
    on_server = {"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": server.alias}
    return open_index({"SITECRAWLER_DATA": folder}), open_index(on_server)


def test_both_back_ends_agree_on_random_mixtures_of_scripts(server, tmp_path):
    rng = random.Random(5)
    pieces = [*"通知公𠮷がカ・ー한⼈，。 \n_-.'é\u0301ßİΣςЖЁй３Ａ²①ﬁ🤗\ue000กิ", " ", "running", "pages", "x", "12"]
    texts = ["".join(rng.choices(pieces, k=40)) for _ in range(60)]
    embedded, on_server = open_both_indexes(server, tmp_path)
    fill(embedded, *texts)
    fill(on_server, *texts)
    queries = [f'"{rng.choice(texts)[rng.randrange(35) :][: rng.randint(1, 9)]}"' for _ in range(300)]
    expected = {query: set(found(embedded, query)) for query in queries}
    assert {query: set(found(on_server, query)) for query in queries} == expected
    assert sum(map(bool, expected.values())) > 100


@pytest.mark.parametrize("name", ["postgresql", "handbook"])
def test_both_back_ends_agree_on_a_real_site(server, site, user, name):
    folder = CHECKOUT / "build/sites" / name
    require(folder.is_dir(), "needs the real sites: run scripts/fetch-sites")
    site.otherwise = files_in(folder)
    on_server = ("-s", f"SITECRAWLER_ELASTICSEARCH={server.url}", "-s", f"SITECRAWLER_INDEX={server.alias}")
    user.crawl(site.url("/index.html"), "--images", "none", "--max-pages", 100, *on_server)
    # Which lines are menus is judged by the pages stored so far, so both indexes are built from all of them.
    user.run("sitecrawler", "index", "rebuild", *on_server)
    user.run("sitecrawler", "index", "sync")
    texts = [page["text"] for page in user.pages().values()]
    assert server.count() == len(texts)

    rng = random.Random(name)

    def words(count):
        some = re.findall(r"[一-龥]{1,3}|[^\s\"一-龥]+", rng.choice(texts))
        return " ".join(some[rng.randrange(len(some)) :][:count])

    shapes = (lambda: words(1), lambda: words(2), lambda: f'"{words(3)}"', lambda: f"{words(1)} -{words(1)}")
    queries = filter(None, (parse_query(shape(), SearchFilters()) for _ in range(20) for shape in shapes))
    indexes = open_both_indexes(server, user.data)
    with_hits = 0
    for query in queries:
        totals = {searcher.search(index, query, 0).total for index in indexes}
        assert len(totals) == 1, query
        if 0 < totals.pop() <= 30:
            embedded, served = (
                {(hit.url, hit.snippet) for hit in searcher.search(index, query, 30).hits} for index in indexes
            )
            assert embedded == served, query
            with_hits += 1
    assert with_hits > 20
