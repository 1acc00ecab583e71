"""Tests that a table's rows of data become lines, and that a table which lays out a page does not."""

import random

import pytest

from sitecrawler.extract.main_text.tables import place_cells
from sitecrawler.extract.page import HtmlSource, parse_page
from tests.support.site import linking


def read_rows(table):
    text = parse_page(HtmlSource("http://h.test/", f"<table>{table}</table>", content_selector="body")).text
    return [line.split("\t") for line in text.split("\n")]


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("<tr><th>a<th>b<th>c<tr><td>1<td> <td>3<tr><td><td>2<td>", [["a", "b", "c"], ["1", "", "3"], ["", "2", ""]]),
        ("<tr><td rowspan=2>a<td>b<tr><td>c", [["a", "b"], ["", "c"]]),
        ("<tr><td colspan=2>a<td>b<tr><td>1<td>2<td>3", [["a", "", "b"], ["1", "2", "3"]]),
        ("<tr><td><p>a<p>b<td><pre>x\n\ty</pre><tr><td>c<td>d", [["a b", "x y"], ["c", "d"]]),
        ("<tr><td colspan=99999999999 rowspan=65534>a<td colspan=x>b<tr><td colspan=-1>c", [["a", "b"], ["", "c"]]),
    ],
)
def test_a_row_is_a_line_with_each_cell_in_its_column(table, rows):
    assert read_rows(table) == rows


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("<tr><td>menu<td><p>a<p>b<p>c<p>d", [["menu"], ["a"], ["b"], ["c"], ["d"]]),
        ("<tr><td>menu<td><table><tr><td>a<td>b</table>", [["menu"], ["a", "b"]]),
        ("<tr><td><td>a<br>b<td>", [["a"], ["b"]]),
    ],
)
def test_a_layout_table_keeps_its_paragraphs_apart(table, rows):
    assert read_rows(table) == rows


def test_spans_never_put_two_cells_in_one_column_or_add_many_blanks():
    generator = random.Random(1)
    sizes = [1, 1, 1, 2, 3, 999_999]
    staircase = [[(1, 999_999)]] * 2000
    tables = [
        [[tuple(generator.choices(sizes, k=2)) for _ in range(generator.randrange(9))] for _ in range(40)]
        for _ in range(100)
    ]
    for spans in (staircase, *tables):
        placed = place_cells(spans)
        assert [len(set(row)) for row in placed] == [len(row) for row in spans]
        assert all(list(row) == sorted(row) for row in placed)
        assert sum(row[-1] for row in placed if row) <= 20 * sum(map(len, spans))


def test_a_table_of_a_million_cells_costs_only_its_page(site, user):
    site.pages |= {
        "/": linking("/huge", "/next"),
        "/huge": "<table>" + ("<tr>" + "<td>1" * 1000) * 1000,
        "/next": "Text",
    }
    user.crawl(site.url())
    assert user.failures()["/huge"]["reason"] == "parsing took more than 320 MB"
    assert user.pages().keys() == {"/", "/next"}


def test_a_row_that_holds_a_table_of_data_stays_layout_when_the_content_is_beside_that_table():
    grid = "<table><tr><td>1<td>2<tr><td>3<td>4</table>"
    html = f"<table><tr><td>{grid}<td class=text><p>a<p>b<tr><td>x<td>y</table>"
    assert parse_page(HtmlSource("http://h.test/", html, content_selector=".text")).text == "a\nb"
