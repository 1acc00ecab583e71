"""Tests that `export` and the search page's download give each field and fact a column."""

import csv
import io
from dataclasses import replace
from datetime import datetime

import openpyxl
import pytest

from sitecrawler.config.environment import get_data_folder
from sitecrawler.items import Page
from sitecrawler.search.embedded.index import EmbeddedIndex
from sitecrawler.search.sync import sync_index
from sitecrawler.store.database import Database
from sitecrawler.store.saving import save_pages
from sitecrawler.web import downloads
from tests.web.conftest import get_settings, make_client

PAGE = Page(url="http://h.test/0", site="h.test", title="Herons", text="A grey heron wades.", depth=1)
PAGES = [
    replace(PAGE, published="2026-03-01", fields={"price": "-5", "=note": "=1+1"}, facts={"price": -5}),
    replace(
        PAGE,
        url="http://h.test/1",
        title="空调招标公告",
        text="A tender for air conditioners.",
        published="2026-04-01",
        fields={"price": "面议"},
        facts={"deadline": "2026-05-06T09:30:00+08:00", "kind": "tender", "budget": 6687920, "winners": ["甲", "乙"]},
    ),
]


@pytest.fixture
def stored(user):
    with Database(get_data_folder(get_settings(user)), for_run=True) as database:
        database.write(save_pages, PAGES)
        sync_index(database, EmbeddedIndex(database.folder.index), print)


def read_rows(content):
    headings, *rows = openpyxl.load_workbook(io.BytesIO(content)).active.iter_rows()
    return [dict(zip((cell.value for cell in headings), row, strict=True)) for row in rows]


def export_workbook(user, *arguments):
    path = user.home / "export.xlsx"
    with path.open("wb") as file:
        user.run("sitecrawler", "export", *arguments, "--format", "xlsx", stdout=file)
    return read_rows(path.read_bytes())


def test_a_workbook_has_a_typed_column_for_each_field_and_fact_in_the_language_of_the_locale(user, stored):
    user.env |= {"LANGUAGE": "zh_CN"}
    plain, notice = export_workbook(user, "pages")
    assert (notice["标题"].value, notice["标题"].hyperlink.target) == ("空调招标公告", "http://h.test/1")
    values = [cell.value for cell in notice.values()][1:7]
    assert values == [datetime(2026, 4, 1), "招标公告", 6687920, datetime(2026, 5, 6, 9, 30), "甲、乙", "面议"]
    assert (plain["price"].value, plain["=note"].value, plain["=note"].data_type) == (-5, "=1+1", "s")
    (found,) = export_workbook(user, "pages", "--query", "budget:>100万", "--language", "en")
    assert (found["Budget"].value, "=note" in found) == (6687920, False)


def test_csv_has_the_fields_and_facts_after_the_columns_of_json_lines(user, stored):
    text = user.run("sitecrawler", "export", "pages", "--format", "csv").stdout
    plain, notice = csv.DictReader(io.StringIO(text[1:]))
    facts = [f"facts.{name}" for name in ("kind", "budget", "deadline", "winners", "price")]
    added = ["fields.price", "fields.=note", *facts]
    assert list(plain) == [*user.records("export", "pages")[0], *added]
    assert [plain[name] for name in added] == ["'-5", "'=1+1", "", "", "", "", "-5"]
    assert (notice["facts.budget"], notice["facts.deadline"]) == ("6687920", "2026-05-06T09:30:00+08:00")


def test_the_search_page_links_to_its_own_results_as_a_workbook_newest_first(user, stored):
    client = make_client(user)

    def download(parameters):
        link = client.get(f"/?{parameters}").text.partition('href="./export.xlsx')[2].partition('"')[0]
        reply = client.get("/export.xlsx" + link.replace("&amp;", "&"))
        assert reply.headers["Content-Disposition"].startswith("attachment")
        return [row["Title"].value for row in read_rows(reply.data)]

    assert download("site=h.test") == ["空调招标公告", "Herons"]
    assert download("q=kind:tender") == ["空调招标公告"]
    assert download("q=herron") == ["Herons"]
    assert read_rows(client.get("/export.xlsx?q=herron").data) == []


def test_a_second_download_is_told_to_come_back(user, stored, monkeypatch):
    monkeypatch.setattr(downloads, "_WAIT_SECONDS", 0)
    with downloads._writing:
        reply = make_client(user).get("/export.xlsx")
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "30")
