"""What the dump of each format holds. The dumping script and the test that opens a dump must agree on it."""

from tests.support.board import Board
from tests.support.site import files_in
from tests.support.user import CHECKOUT


def serve_demo_site(web):
    web.otherwise = files_in(CHECKOUT / "sitecrawler/commands/demo/site")


def serve_list(user, web):
    """Returns its config, which takes 4 of its 7 rows a run."""
    board = Board(web, rows=7)
    web.otherwise = board.answer
    return user.write("news.yaml", board.config.replace(board.base, "http://news.test/linked/") + "max_items: 4")
