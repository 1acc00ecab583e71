"""Tests finding the pagination of a list that had one page when its config was written."""

import asyncio

import pytest

from sitecrawler.config.lists import ListConfig
from sitecrawler.lists.fetching.client import HttpClient
from sitecrawler.lists.fetching.session import ListSession
from sitecrawler.lists.infer.missing_pager import infer_paging
from sitecrawler.lists.result import ListResult
from tests.support.layouts import each, items, page, plain
from tests.support.site import Reply

FIRST, SECOND = items(10), items(3, newest=114)
PAGER = '<div class="pages"><b>1</b><a href="/n/?p=2">2</a><a href="/n/?p=2">下一页</a></div>'


@pytest.fixture
def find_paging(site, collector):
    def find(**keys):
        collector._steps_left, collector._jars = None, {}
        adapter = collector._build_adapter()
        config = ListConfig(name="n", start=site.url("/n/"), **{"items": "ul.list li"} | keys)
        return asyncio.run(infer_paging(HttpClient(adapter, ListSession(adapter, config), ListResult(config))))

    return find


def test_a_new_pager_is_found_and_tested_with_the_headers_of_the_config(site, find_paging):
    site.pages |= {"/n/": page(plain(FIRST) + PAGER), "/n/?p=2": page(plain(SECOND))}
    assert find_paging(headers={"X-Key": "k"}).pages["next"]
    assert site.hits == {"/n/": 1, "/n/?p=2": 1}
    assert {seen.headers["X-Key"] for seen in site.log} == {"k"}


def test_a_pager_is_found_for_rows_that_only_the_config_can_read(site, find_paging):
    row = '<p data-id="{r.n}">{r.title}</p>'
    site.pages |= {"/n/": each(row, FIRST) + PAGER, "/n/?p=2": each(row, SECOND)}
    assert find_paging(items="p", fields={"id": "@data-id", "url": {"template": "/v/{id}"}})


@pytest.mark.parametrize(
    ("first", "others"),
    [
        (page(plain(FIRST)), Reply(status=404)),
        (page(plain(FIRST) + PAGER), page(plain(FIRST) + PAGER)),
        (page(plain(FIRST) + PAGER), Reply(status=500)),
        (Reply(status=503), Reply(status=404)),
        ("", Reply(status=404)),
        ('{"error": 1}', Reply(status=404)),
    ],
    ids=["no pager", "same rows", "page 2 fails", "page 1 fails", "blank", "no list"],
)
def test_a_list_with_no_working_pager_has_no_paging(site, find_paging, first, others):
    site.pages["/n/"], site.otherwise = first, others
    assert find_paging() is None
