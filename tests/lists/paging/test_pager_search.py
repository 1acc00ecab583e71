"""Tests lists that had one page when their config was written, and have grown a pager since."""

import re
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import select

from sitecrawler.lists.infer.missing_pager import add_pages_section
from sitecrawler.store.database import Database
from sitecrawler.store.schema import events
from tests.support.board import Board, framed, next_link, page_of
from tests.support.collector import Collector
from tests.support.site import Reply


class GrowingBoard(Board):
    """Serves 10 rows a page. Rows up to `archived` show only once there is a pager."""

    def __init__(self, site, rows=7, *, archived=0, is_dated=True, is_oldest_first=False, states_count=False):
        super().__init__(site, rows=rows, size=10)
        self.config = f"name: news\nstart: {self.base}\nitems: ul.list li\n"
        self.has_pager = True

        def serve(_, seen):
            has_pager = self.has_pager and self.count - archived > self.size
            numbers = sorted(range(1 if has_pager else archived + 1, self.count + 1), reverse=not is_oldest_first)
            page = page_of(seen) if has_pager else 1
            pager = next_link(f"?page={page + 1}") if has_pager and page < self.last_page else ""
            pager += f"共{len(numbers)}条" if states_count else ""
            items = self.items(numbers[(page - 1) * self.size :][: self.size])
            return framed(items if is_dated else re.sub("<span.*?</span>", "", items), pager)

        self._serve = serve


def collect_inferred(collector, board, **options):
    """Collect a board by a config in the place of an inferred one, which keeps what a run has added to it."""
    path = collector.folder.configs / "news.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    return collector.collect_by(path, path.read_text() if path.exists() else board.config, **options)


def collect_kept(collector, board, **options):
    return collector.collect(board, **options)


def get_announced(collector):
    with Database(collector.folder) as database:
        urls = database.fetch_all(select(events.c.url).where(events.c.kind == "new"))
    return sorted(int(url.rpartition("/")[2].removesuffix(".html")) for (url,) in urls)


def test_a_list_collected_by_its_url_gets_the_pager_in_its_config(site, user, collector):
    board = GrowingBoard(site)
    url = f"{board.base}?token=s3cr3t9xq"
    user.collect(url)
    [path] = collector.folder.configs.iterdir()
    path.write_text(f"{path.read_text()}delay: 0  # mine")
    board.publish(13)
    assert '"pages" was added' in user.collect(url)
    assert get_announced(collector) == list(range(8, 21))
    text = path.read_text()
    assert ("# mine\n" in text, "\npages:" in text, "No pager" in text, "s3cr3t9xq" in text) == (
        True,
        True,
        False,
        False,
    )
    board.publish(20)
    assert "caught up" in user.collect(url)
    assert get_announced(collector) == list(range(8, 41))


def test_a_config_of_the_users_is_left_alone_and_the_missing_lines_are_shown(site, user, collector):
    board = GrowingBoard(site, rows=37, archived=30)
    path = user.write("news.yaml", board.config)
    user.collect(path)
    board.publish(13)
    assert "pages:" in user.collect(path)
    assert (get_announced(collector), len(user.pages()), path.read_text()) == (list(range(38, 51)), 20, board.config)
    assert max(map(page_of, board.list_requests)) <= 3


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize(("collect", "stored"), [(collect_inferred, 50), (collect_kept, 20)])
def test_every_new_row_is_announced_and_no_archived_one(site, collector, collect, stored, is_dated):
    board = GrowingBoard(site, rows=37, archived=30, is_dated=is_dated)
    collect(collector, board)
    board.publish(13)
    collect(collector, board)
    assert (get_announced(collector), len(collector.pages())) == (list(range(38, 51)), stored)
    board.forget_requests()
    collect(collector, board)
    assert len(board.list_requests) == (2 if collect is collect_inferred else 1)


@pytest.mark.parametrize("collect", [collect_inferred, collect_kept])
@pytest.mark.parametrize("full", [False, True])
def test_a_run_that_is_killed_at_any_request_loses_no_row(site, tmp_path, collect, full):
    for step in count(1):
        collector, board = Collector(tmp_path / str(step)), GrowingBoard(site, rows=4, archived=2)
        collector.home.mkdir()
        collect(collector, board)
        board.publish(12)
        board.forget_requests()
        collect(collector, board, full=full, interrupt_after=step)
        has_passed_pagination = bool(board.detail_requests)
        collect(collector, board)
        assert get_announced(collector) == list(range(5, 17))
        if has_passed_pagination:
            break


@pytest.mark.parametrize("collect", [collect_inferred, collect_kept])
def test_a_pager_that_fails_is_looked_for_again(site, collector, collect):
    board = GrowingBoard(site)
    collect(collector, board)
    board.publish(13)
    board.before_list = lambda seen: page_of(seen) > 1 and Reply(status=503)
    collect(collector, board)
    board.before_list = lambda seen: None
    collect(collector, board)
    assert get_announced(collector) == list(range(8, 21))


@pytest.mark.parametrize("sign", ["count", "week", "full"])
def test_a_list_that_grows_at_its_end_is_followed(site, collector, sign):
    board = GrowingBoard(site, rows=10, is_oldest_first=True, states_count=sign == "count")
    collect_inferred(collector, board)
    board.publish(3)
    if sign == "week":
        for _ in range(2):
            collector.let_time_pass(timedelta(days=4))
            collect_inferred(collector, board)
    else:
        collect_inferred(collector, board, full=sign == "full")
    assert get_announced(collector) == [11, 12, 13]


@pytest.mark.parametrize(("collect", "has_pages"), [(collect_inferred, True), (collect_kept, False)])
def test_rows_that_leave_page_1_bring_a_pager_only_to_an_inferred_config(site, collector, collect, has_pages):
    board = GrowingBoard(site)
    collect(collector, board)
    board.publish(5)
    assert collect(collector, board).pages == (2 if has_pages else 1)
    assert get_announced(collector) == list(range(8, 13))


@pytest.mark.parametrize("collect", [collect_inferred, collect_kept])
def test_a_run_with_nothing_new_costs_one_request_even_at_a_recheck(site, collector, collect):
    board = GrowingBoard(site, states_count=True)
    board.has_pager = False
    collect(collector, board)
    board.publish(13)
    collect(collector, board)
    board.forget_requests()
    for _ in range(2):
        collect(collector, board)
        collector.let_time_pass(timedelta(hours=2))
    assert len(board.list_requests) == 2


def test_no_more_than_30_pages_are_read_for_a_config_of_the_users(site, collector):
    board = GrowingBoard(site, is_dated=False)
    collector.collect(board)
    board.publish(400)
    result = collector.collect(board)
    assert (result.pages, result.new, "may be missing" in str(result.notes)) == (30, 10, True)


@pytest.mark.parametrize("text", ["{start: 'http://a.test/'}", "- start: http://a.test/", "start: x\npages: {}"])
def test_a_file_that_cannot_take_the_section_is_not_edited(text):
    assert add_pages_section(text, {"next": "a@href"}) is None


@pytest.mark.parametrize("collect", [collect_inferred, collect_kept])
@pytest.mark.parametrize("first_page", [range(1, 11), range(10, 0, -1)], ids=["rising", "falling"])
def test_rows_behind_a_new_next_link_are_found_at_once_while_page_1_stays_the_same(
    site, collector, collect, first_page
):
    board = GrowingBoard(site, 10)

    def serve(seen):
        if page_of(seen) == 2:
            return framed(board.items(range(11, board.count + 1)))
        return framed(board.items(first_page), next_link("?page=2") if board.count > 10 else "")

    board.before_list = serve
    collect(collector, board)
    board.publish(3)
    collect(collector, board)
    assert get_announced(collector) == [11, 12, 13]
    if collect is collect_kept or first_page.step > 0:
        board.publish(1)
        collect(collector, board)
        assert get_announced(collector) == [11, 12, 13, 14]


def test_a_list_that_grows_at_its_end_is_still_followed_after_a_refusal(site, collector):
    board = GrowingBoard(site, 9, is_oldest_first=True)
    for new_rows, is_refused in ((0, False), (2, False), (1, True), (0, False)):
        board.publish(new_rows)
        board.before_list = lambda seen: is_refused and page_of(seen) == 2 and Reply(status=403)  # noqa: B023
        collect_kept(collector, board)
    assert get_announced(collector) == [10, 11, 12]


def test_a_pager_that_is_missing_once_does_not_pass_for_a_new_one(site, collector):
    board = GrowingBoard(site, 30, is_dated=False)
    for board.has_pager in (True, False, True):
        collect_kept(collector, board)
    assert (get_announced(collector), len(collector.links())) == ([], 10)
