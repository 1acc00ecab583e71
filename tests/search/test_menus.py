"""Checks that a site's menus neither match nor exclude, while other text outside the main content is still found."""

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.search.backends import open_index
from sitecrawler.search.sync import sync_index
from sitecrawler.store import outbox, pages
from sitecrawler.store.database import Database
from tests.support.indexing import found, page

MENU = "首页 招标公告 中标公告\n政策法规\n联系电话：12345"
PAGES = [
    {"text": "空调采购", "other_text": f"{MENU}\n当前位置：首页 > 货物\n下一篇：校服中标"},
    {"text": "校服采购中标", "other_text": MENU},
    {"text": "桌椅采购", "other_text": f"{MENU}\n报名地点\n\f报价.pdf\n政策法规"},
]
FOUND = {"中标": [1], "采购 -中标": [0, 2], "招标": [], "货物": [], "报名地点": [2], "法规": [2], "12345": [0, 1, 2]}


@pytest.mark.parametrize("rebuild", [False, True])
def test_menus_neither_match_nor_exclude_even_on_the_page_that_was_indexed_first(backend, tmp_path, rebuild):
    index = open_index(backend | {"SITECRAWLER_DATA": tmp_path})
    with Database.open_or_create(DataFolder(tmp_path)) as database:
        for number, fields in enumerate(PAGES):
            with database.writing() as connection:
                pages.save(connection, [page(number, fields)])
                outbox.add(connection, [str(number)])
            sync_index(database, index, print, rebuild=rebuild)
        assert database.read(outbox.count_pages) == 0
    assert {text: sorted(found(index, text)) for text in FOUND} == FOUND


def test_a_line_that_two_of_a_few_pages_share_is_no_menu(backend, tmp_path):
    index = open_index(backend | {"SITECRAWLER_DATA": tmp_path})
    tags = ["Bergamot", "Bergamot", "Jasmine", "Mint"]
    batch = [page(number, {"text": f"Tea {number}", "other_text": f"Shop\n{tag}"}) for number, tag in enumerate(tags)]
    with Database.open_or_create(DataFolder(tmp_path)) as database:
        with database.writing() as connection:
            pages.save(connection, batch)
        sync_index(database, index, print)
    assert (sorted(found(index, "bergamot")), found(index, "shop")) == ([0, 1], [])
