"""Tests the buffer in which the rows of all lists wait for their commit."""

from sitecrawler.lists.rows import page_buffer
from tests.support.board import Board


def test_a_page_that_cannot_be_saved_fails_its_list_and_holds_up_no_other_row(site, collector, monkeypatch):
    board, save_pages = Board(site, rows=5), page_buffer.save_pages

    def fail_for_one_page(connection, batch, hints):
        if any(page.url.endswith(board.path(3)) for page in batch):
            raise ValueError("odd page")
        return save_pages(connection, batch, hints)

    with monkeypatch.context() as patch:
        patch.setattr(page_buffer, "save_pages", fail_for_one_page)
        result = collector.collect(board)
    assert (result.problems, result.new) == (["Unexpected error: ValueError('odd page')"], 4)
    assert board.paths - collector.pages().keys() == {board.path(3)}
    assert (collector.collect(board).new, collector.pages().keys()) == (1, board.paths)
