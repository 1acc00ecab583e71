"""Serves the site and the list in each format's dump, for the script that writes a dump and the tests that open it."""

from tests.support.board import Board
from tests.support.site import files_in
from tests.support.user import CHECKOUT


def serve_demo_site(web):
    web.otherwise = files_in(CHECKOUT / "sitecrawler/commands/demo/site")


def serve_list(user, web):
    """Serve a list of 7 rows, and return the path of a config that collects 4 of them a run."""
    board = Board(web, rows=7)
    web.otherwise = board.answer
    return user.write("news.yaml", board.config.replace(board.base, "http://news.test/linked/") + "max_items: 4")
