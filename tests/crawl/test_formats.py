"""Data that a release stored opens in every later one."""

import sqlite3
from contextlib import closing

import pytest

from sitecrawler.folder import FORMAT
from tests.support.site import files_in
from tests.support.user import CHECKOUT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_half_crawled_store_of_each_format_opens_and_resumes(user, web, number):
    user.data.mkdir()
    with closing(sqlite3.connect(user.data / "store.sqlite")) as store:
        store.executescript((CHECKOUT / f"tests/data/format-{number}.sql").read_text("utf-8"))
    assert user.pages()["http://demo.test/guide/birds.html"]["published"] == "2026-03-12"
    assert user.failures().keys() == {"http://demo.test/gone"}

    web.otherwise = files_in(CHECKOUT / "sitecrawler/demo_site")
    user.crawl("demo.test", "demo.test/gone")
    assert (web.hits.total(), len(user.pages())) == (2, 7)
    assert user.search("黑脸琵鹭") == ["http://demo.test/guide/birds.html"]
