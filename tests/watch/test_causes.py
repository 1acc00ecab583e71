"""Ties the words by which failures are sorted to the messages that the program really gives."""

import ast
import re
from pathlib import Path

import pytest

import sitecrawler
from sitecrawler.http import http_error
from sitecrawler.watch.causes import PHRASES, Cause, find_cause
from tests.support.board import Board, framed
from tests.support.site import Reply

PACKAGE = Path(sitecrawler.__file__).parent
MESSAGE_FILES = """config/certificates config/reader config/yaml_reader crawl/frontier crawl/scope
    extract/selection/selectors extract/responses/soft_errors http lists/adapter lists/infer/guess lists/infer/inference
    lists/infer/suggestions lists/paging/paginator lists/rows/row_outcomes lists/fetching/session middlewares/bans
    middlewares/private_hosts middlewares/redirects middlewares/robots watch/rounds watch/scheduler
    watch/timetable""".split()


def read_messages(node):
    """Yield each string under a node that is no docstring, with a 2 for each value of an f-string."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "2" for part in node.values)
        for child in ast.iter_child_nodes(node):
            yield from read_messages(child)


def test_each_phrase_is_in_a_message_that_gets_its_cause():
    files = (PACKAGE / f"{name}.py" for name in MESSAGE_FILES)
    messages = {text for path in files for text in read_messages(ast.parse(path.read_bytes())) if " " in text}
    messages |= {str(http_error(status)) for status in (401, 403, 404, 503)} | {"a.yaml:3: not valid YAML"}
    unused = [
        phrase
        for cause, phrases in PHRASES.items()
        for phrase in phrases
        if not any(find_cause(message) is cause for message in filter(re.compile(phrase).search, messages))
    ]
    assert unused == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=401), Cause.LOGIN),
        ('<title>登录</title><form><input name="user"><input type="password" name="pw"></form>', Cause.LOGIN),
        (Reply(status=403), Cause.BLOCKED),
        (Reply(status=404), Cause.NOT_FOUND),
        (Reply(status=502), Cause.DOWN),
        (framed("<p>各单位：现将有关事项通知如下，请遵照执行。</p>"), Cause.MISMATCH),
    ],
)
def test_a_failed_list_gets_its_cause_whatever_it_is_named(site, collector, reply, cause):
    board = Board(site, rows=2, name="login-block")
    board.before_list = lambda _: reply
    assert find_cause("\n".join(collector.collect(board).problems)) is cause
