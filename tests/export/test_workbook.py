"""Tests that a workbook has typed cells and working links, and that crawled text stays text in it."""

import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.export import workbook
from sitecrawler.export.workbook import Link, Money, SheetColumn, WorkbookTooLargeError, write_workbook


def write(cells):
    """Write a row for each cell, and return the file with the number of links that were left out."""
    file = io.BytesIO()
    return file, write_workbook(
        file, "Sheet", [SheetColumn("=heading", lambda cell: cell), SheetColumn("n", lambda _: 1)], cells
    )


def read_back(*cells):
    return [row[0] for row in openpyxl.load_workbook(write(cells)[0]).active.iter_rows(min_row=2)]


def test_numbers_and_dates_are_typed_unless_excel_would_change_them():
    cells = [Money(6687920), -1.5, date(2027, 1, 31), datetime(2027, 1, 31, 9, 30), 10**17 + 1, date(1850, 5, 1), "007"]
    assert [(cell.value, cell.number_format) for cell in read_back(*cells)] == [
        (6687920, "#,##0.00"),
        (-1.5, "General"),
        (datetime(2027, 1, 31), "yyyy-mm-dd"),
        (datetime(2027, 1, 31, 9, 30), "yyyy-mm-dd hh:mm"),
        ("100000000000000001", "General"),
        ("1850-05-01", "General"),
        ("007", "General"),
    ]


@pytest.mark.parametrize(
    "text", ["=1+1", "{=1+1}", "@SUM(1)", "http://h.test/", "<r><t>a</t></r></is><f>1+1</f><is><r><t>b</t></r>"]
)
def test_text_is_never_a_formula_a_link_or_markup(text):
    plain, linked = read_back(text, Link(text, "http://h.test/"))
    assert (plain.value, plain.data_type, plain.hyperlink) == (text, "s", None)
    assert (linked.value, linked.data_type) == (text, "s")
    assert b"<f>" not in zipfile.ZipFile(write([text])[0]).read("xl/worksheets/sheet1.xml")


@given(st.text(st.characters(), min_size=1))
def test_any_text_gives_a_workbook_that_opens(text):
    assert [cell.data_type for cell in read_back(text, Link(text, f"http://h.test/{text}"))] == ["s", "s"]


def test_a_long_text_is_marked_as_cut():
    (cell,) = read_back("𠮷" * 20_000)
    assert cell.value.endswith("JSON Lines has the whole text]")
    assert len(cell.value.encode("utf-16-le")) <= 2 * 32_767


def test_only_web_addresses_that_excel_accepts_are_links():
    urls = ["http://h.test/通知 1?a=%20&b", "file:///etc/passwd", "external:c:/a.exe", "http://h.test/" + "字" * 300]
    cells = read_back(*(Link("title", url) for url in urls))
    assert [cell.value for cell in cells] == ["title"] * 4
    targets = [cell.hyperlink and cell.hyperlink.target for cell in cells]
    assert targets == ["http://h.test/%E9%80%9A%E7%9F%A5%201?a=%20&b", None, None, None]


def test_rows_beyond_the_limit_on_links_keep_their_text(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_LINKS", 2)
    file, unlinked = write([Link(str(number), "http://h.test/") for number in range(5)])
    cells = [row[0] for row in openpyxl.load_workbook(file).active.iter_rows(min_row=2)]
    assert (unlinked, "".join(cell.value for cell in cells)) == (3, "01234")
    assert [bool(cell.hyperlink) for cell in cells] == [True, True, False, False, False]


def test_more_rows_than_a_sheet_holds_are_refused(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 2)
    write(["a", "b"])
    with pytest.raises(WorkbookTooLargeError, match="one site, list or range of days"):
        write(["a", "b", "c"])
