"""Compares crawls of real documentation sites with a breadth-first search that shares no code with the crawler."""

import random
from collections import deque
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin

import pytest

from tests.support.site import files_in, slowly
from tests.support.user import CHECKOUT, require


class AnchorParser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.hrefs = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if tag in ("a", "area") and attributes.get("href") and "nofollow" not in (attributes.get("rel") or ""):
            self.hrefs.append(attributes["href"].strip())


def find_depths(folder, limit):
    depths, todo = {"/index.html": 0}, deque(["/index.html"])
    while todo and depths[path := todo.popleft()] < limit:
        for href in AnchorParser((folder / unquote(path[1:])).read_text("utf-8")).hrefs:
            target = urldefrag(urljoin(path, href)).url
            is_page = target.endswith(".html") and (folder / unquote(target[1:])).is_file()
            if is_page and target not in depths:
                depths[target] = depths[path] + 1
                todo.append(target)
    return depths


@pytest.mark.parametrize(
    ("name", "limit", "query", "hit"),
    [
        ("postgresql", 16, '"create index"', "/sql-createindex.html"),
        ("python", 2, "itertools", "/library/itertools.html"),
        ("handbook", 16, "虚拟化", "/sect.virtualization.html"),
    ],
)
def test_the_same_pages_at_the_same_depths_however_responses_are_ordered(site, user, name, limit, query, hit):
    folder = CHECKOUT / "build/sites" / name
    require(folder.is_dir(), "needs the real sites: run scripts/fetch-sites")
    site.otherwise = lambda request: slowly(
        random.Random(request.path).choice([0] * 30 + [0.05, 0.7]), files_in(folder)
    )
    user.crawl(site.url("/index.html"), "--depth", limit)
    assert user.depths() == find_depths(folder, limit)
    assert max(site.hits.values()) == 1
    assert hit in user.search(query)[:3]
