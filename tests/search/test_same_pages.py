"""The embedded index and a server match the same pages."""

import random
import re

import pytest

from sitecrawler.search.backends import open_index
from sitecrawler.search.query import SearchFilters, parse_query
from tests.support.indexing import fill, found
from tests.support.site import files_in
from tests.support.user import CHECKOUT, require


def both(server, folder):
    on_server = {"SITECRAWLER_ELASTICSEARCH": server.url, "SITECRAWLER_INDEX": server.alias}
    return open_index({"SITECRAWLER_DATA": folder}), open_index(on_server)


def test_on_random_mixtures_of_scripts(server, tmp_path):
    chance = random.Random(5)
    pieces = [*"通知公𠮷がカ・ー한⼈，。 \n_-.'é\u0301ßİΣςЖЁй３Ａ²①ﬁ🤗\ue000กิ", " ", "running", "pages", "x", "12"]
    texts = ["".join(chance.choices(pieces, k=40)) for _ in range(60)]
    embedded, on_server = both(server, tmp_path)
    fill(embedded, *texts)
    fill(on_server, *texts)
    queries = [f'"{chance.choice(texts)[chance.randrange(35) :][: chance.randint(1, 9)]}"' for _ in range(300)]
    expected = {query: set(found(embedded, query)) for query in queries}
    assert {query: set(found(on_server, query)) for query in queries} == expected
    assert sum(map(bool, expected.values())) > 100


@pytest.mark.parametrize("name", ["postgresql", "handbook"])
def test_on_a_real_site(server, site, user, name):
    folder = CHECKOUT / "build/sites" / name
    require(folder.is_dir(), "needs the real sites: run scripts/fetch-sites")
    site.otherwise = files_in(folder)
    on_server = ("-s", f"SITECRAWLER_ELASTICSEARCH={server.url}", "-s", f"SITECRAWLER_INDEX={server.alias}")
    user.crawl(site.url("/index.html"), "--images", "none", "--max-pages", 100, *on_server)
    user.run("sitecrawler", "index", "sync")
    texts = [page["text"] for page in user.pages().values()]
    assert server.count() == len(texts)

    chance = random.Random(name)

    def words(count):
        some = re.findall(r"[一-龥]{1,3}|[^\s\"一-龥]+", chance.choice(texts))
        return " ".join(some[chance.randrange(len(some)) :][:count])

    shapes = (lambda: words(1), lambda: words(2), lambda: f'"{words(3)}"', lambda: f"{words(1)} -{words(1)}")
    queries = filter(None, (parse_query(shape(), SearchFilters()) for _ in range(20) for shape in shapes))
    indexes = both(server, user.data)
    with_hits = 0
    for query in queries:
        totals = {index.search(query, 0).total for index in indexes}
        assert len(totals) == 1, query
        if 0 < totals.pop() <= 30:
            embedded, served = ({(hit.url, hit.snippet) for hit in index.search(query, 30).hits} for index in indexes)
            assert embedded == served, query
            with_hits += 1
    assert with_hits > 20
