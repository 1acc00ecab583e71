"""Tests that rows which are put in far down a list, or behind an empty page, are found without a full run."""

import re
from datetime import timedelta

import pytest

from sitecrawler.lists.paging.checkpoint import DEEP_PASS_PAGES
from tests.support.board import RECORDS, Board, as_json, framed
from tests.support.notices import NoticeList


def collect(collector, notices):
    """Collect the list, and return the numbers of the list pages that were requested."""
    notices.forget_requests()
    result = collector.collect_by("a.yaml", notices.config())
    assert (result.problems, result.notes) == ([], {})
    return notices.list_requests


@pytest.mark.parametrize("position", [12, 33], ids=["on page 3", "at the end"])
@pytest.mark.parametrize("is_dated", [True, False])
def test_a_row_far_down_is_found_at_once_if_the_count_rises(site, collector, hook, position, is_dated):
    notices = NoticeList(site, 33, is_dated=is_dated, is_counted=True)
    collect(collector, notices)
    new = [notices.insert(position), *notices.publish()]
    assert (len(collect(collector, notices)), hook.send()) == (4 if position == 12 else 7, new)
    assert collect(collector, notices) == [1, 2]


def test_a_count_that_new_rows_on_top_explain_costs_no_more_pages(site, collector):
    notices = NoticeList(site, 33, is_counted=True)
    collect(collector, notices)
    notices.publish(2)
    assert collect(collector, notices) == [1, 2]


def test_a_killed_run_does_not_forget_that_the_count_rose(site, collector, hook):
    notices = NoticeList(site, 33, is_counted=True)
    collect(collector, notices)
    new = [notices.insert(25), *notices.publish()]
    collector.collect_by("a.yaml", notices.config(), interrupt_after=2)
    collect(collector, notices)
    assert hook.send() == new


def test_a_count_of_pages_that_rises_finds_the_rows_at_the_end(site, collector):
    board = Board(site, "webplus", rows=20)
    collector.collect(board)
    board.count = 22
    board.on = lambda page: [*range(20, 0, -1), 21, 22][(page - 1) * 5 :][:5]
    assert collector.collect(board).new == 2


def test_a_row_far_down_is_found_within_a_week_by_a_bounded_pass(site, collector, hook):
    notices = NoticeList(site, 2 * DEEP_PASS_PAGES + 9)
    notices.size = 2
    collect(collector, notices)
    collector.let_time_pass(timedelta(days=1))
    collect(collector, notices)
    new = notices.insert(5)
    collector.let_time_pass(timedelta(days=3))
    assert (collect(collector, notices), hook.send()) == ([1, 2], [])
    collector.let_time_pass(timedelta(days=4))
    assert (len(collect(collector, notices)), hook.send()) == (DEEP_PASS_PAGES, [new])
    assert collect(collector, notices) == [1, 2]


def test_an_old_row_that_scrolls_into_a_one_page_list_is_not_news(site, collector, hook):
    board = Board(site, rows=9)
    board.config = re.sub("pages:.*\n", "", board.config)
    for rows in ([9, 8, 7], [9, 7, 6]):
        board.before_list = lambda _: framed(board.items(rows))  # noqa: B023
        collector.collect(board)
    assert (len(collector.pages()), hook.send()) == (4, [])


@pytest.mark.parametrize("empty_pages", [{1}, {2}, {1, 2, 4, 5}])
def test_an_empty_page_with_a_fresh_cursor_is_followed(site, collector, empty_pages):
    board = Board(site, rows=15)
    chunks = iter([[15, 14, 13, 12, 11], [10, 9, 8, 7, 6], [5, 4, 3, 2, 1]])
    pages = [[] if number in empty_pages else next(chunks) for number in range(1, 4 + len(empty_pages))]

    def answer(seen):
        index = int(seen.values()["after"] or 0)
        return as_json({"rows": board.records(pages[index]), "cursor": index + 1 if index + 1 < len(pages) else None})

    board.before_list = answer
    config = f"pages: {{url: '{board.base}api?after={{next}}', next: 'json:cursor'}}\nitems: json:rows\n{RECORDS}"
    result = collector.collect_by("a.yaml", config)
    assert (result.new, result.problems, result.notes) == (15, [], {})


def test_a_cursor_that_never_ends_costs_nothing_when_nothing_is_new(site, collector):
    board = Board(site, rows=3)

    def answer(seen):
        index = int(seen.values()["after"] or 0)
        return as_json({"rows": [] if index else board.records([3, 2, 1]), "cursor": index + 1})

    board.before_list = answer
    config = f"pages: {{url: '{board.base}api?after={{next}}', next: 'json:cursor'}}\nitems: json:rows\n{RECORDS}"
    assert collector.collect_by("a.yaml", config).new == 3
    board.forget_requests()
    assert (collector.collect_by("a.yaml", config).problems, len(board.list_requests)) == ([], 2)
