"""Where a walk ends, and what it asks for on the way."""

import random
from collections import Counter

import pytest

from sitecrawler.lists.walk import Stop
from tests.support.board import KINDS, Board, framed, page_of
from tests.support.site import Reply

# Their cursor is the last row's number, so they have no page of which rows could be pinned.
CURSORS = ("json_cursor", "json_cursor_repeats")


@pytest.mark.parametrize("rows", [1, 7, 20, 23])
@pytest.mark.parametrize("kind", KINDS)
def test_every_row_is_collected_once(site, collector, kind, rows):
    board = Board(site, kind, rows)
    result = collector.collect(board)
    assert (result.problems, result.new, result.pages) == ([], rows, board.last_page)
    assert collector.pages().keys() == board.paths
    assert sorted(board.detail_requests) == list(range(1, rows + 1))
    assert len(board.list_requests) <= board.last_page + 4


@pytest.mark.parametrize("on_every_page", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_later_runs_fetch_only_what_is_new(site, collector, kind, on_every_page):
    board = Board(site, kind, rows=60)
    board.pinned, board.pins_every_page = [3, 20, 11], on_every_page
    assert collector.collect(board).notes == {}

    board.forget_requests()
    assert collector.collect(board).stop is Stop.CAUGHT_UP
    assert (len(board.list_requests), board.detail_requests) == (2, [])

    board.forget_requests()
    board.publish(7)
    assert collector.collect(board).new == 7
    assert sorted(board.detail_requests) == list(range(61, 68))
    assert len(board.list_requests) <= 4


def test_pinned_rows_that_fill_page_1_do_not_end_a_run(site, collector):
    board = Board(site, "wordpress")
    board.on = lambda page: [1, 2, 3, 5, 4] if page == 1 else board.span((page - 2) * 5, 5)
    collector.collect(board)
    board.publish(7)
    assert collector.collect(board).new == 7


def test_a_list_that_grows_at_its_end_is_walked_to_it(site, collector):
    board = Board(site)
    board.on = lambda page: list(range(1, board.count + 1))[(page - 1) * 5 :][:5]
    collector.collect(board)
    board.publish(4)
    assert collector.collect(board).new == 4


def test_max_items_is_exact_and_the_next_run_continues(site, collector):
    board = Board(site)
    results = [collector.collect(board, "max_items: 7") for _ in range(5)]
    assert [result.new for result in results] == [7, 7, 7, 2, 0]
    assert (results[0].stop, results[0].pages, results[-1].stop) == (Stop.MAX_ITEMS, 2, Stop.CAUGHT_UP)
    assert sorted(board.detail_requests[:7]) == list(range(17, 24))


def test_full_finds_a_row_that_was_put_in_far_down(site, collector):
    board = Board(site)
    collector.collect(board)
    board.on = lambda page: Board.on(board, page) + [99] * (page == 4)
    assert collector.collect(board).new == 0
    assert collector.collect(board, full=True).new == 1
    assert len(board.detail_requests) == 24


def test_reset_collects_everything_again(site, collector):
    board = Board(site)
    collector.collect(board)
    assert collector.collect(board, "reset: true").new == 23
    assert set(Counter(board.detail_requests).values()) == {2}
    assert len(collector.links()) == 23


def test_a_config_that_is_put_right_walks_the_list_again(site, collector):
    board = Board(site, "webplus")
    right, board.config = board.config, board.config.replace("em.all_pages", "'xpath:2'")
    assert collector.collect(board).new == 10
    board.config = right
    assert collector.collect(board).new == 13


def test_a_next_link_that_stops_matching_leaves_no_hole(site, collector):
    board = Board(site)
    collector.collect(board)
    board.publish(12)
    board.before_list = lambda seen: board.html(1, "<button>more</button>")
    assert 'a.next@href" matches nothing' in "".join(collector.collect(board).notes.values())
    board.before_list = lambda seen: None
    board.publish(5)
    collector.collect(board)
    assert collector.pages().keys() == board.paths


TROUBLES = {
    "server error": Reply("oops", 500),
    "forbidden": Reply("no", 403),
    "not found": Reply("no", 404),
    "blank": Reply(""),
    "maintenance": Reply("<h1>系统维护中</h1>"),
    "maintenance in the site's frame": Reply(framed("", "系统繁忙，请稍后再试")),
    "script challenge": Reply("<script>document.cookie = solve()</script>"),
    "error in JSON": Reply('{"code": 500, "data": null, "rows": null}'),
}


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("kind", ["linked", "trs", "wordpress", "jpaas", "json_offset", "json_cursor", "xml_by_page"])
def test_a_page_that_fails_is_never_taken_for_the_end(site, collector, kind, trouble):
    board = Board(site, kind)
    board.before_list = lambda seen: TROUBLES[trouble] if len(board.list_requests) == 3 else None
    result = collector.collect(board)
    assert result.problems or (result.stop is Stop.UNSURE and result.notes)
    board.before_list = lambda seen: None
    assert collector.collect(board).problems == []
    assert collector.pages().keys() == board.paths


@pytest.mark.parametrize("published", [1, 5, 12])
@pytest.mark.parametrize("kind", KINDS)
def test_rows_published_during_a_walk_push_none_out_of_it(site, collector, kind, published):
    board = Board(site, kind, rows=24)
    board.before_list = lambda seen: board.publish(published * (len(board.list_requests) == 3))
    assert collector.collect(board).problems == []
    assert collector.pages().keys() >= {board.path(number) for number in range(1, 25)}


def test_a_site_that_ignores_the_page_number_fails_the_list(site, collector):
    board = Board(site, "webplus")
    board.before_list = lambda seen: board.html(1, '<em class="all_pages">5</em>')
    assert "Every page has the rows of page 1" in collector.collect(board).problems[0]


def test_a_size_that_the_site_does_not_grant(site, collector):
    by_offset = Board(site, "hanweb", size=10)
    by_offset.span = lambda offset, limit: Board.span(by_offset, offset, 5)
    assert "Set the size to 5" in collector.collect(by_offset).problems[0]

    by_page = Board(site, "xml_form", size=10)
    by_page.size = 5
    assert collector.collect(by_page).new == 23


def test_a_total_with_no_size_is_not_reached_early_by_pinned_rows(site, collector):
    board = Board(site, "dedecms")
    board.config = board.config.replace("total: 're:共 (\\d+) 页'", "total_items: .pager")
    board.pinned = [101, 102, 103]
    assert (collector.collect(board).new, len(board.list_requests)) == (26, 5)


def test_pages_that_repeat_in_ever_new_ways_end_the_walk(site, collector):
    board, shuffle = Board(site, "wordpress"), random.Random(1)
    board.before_list = lambda seen: framed(board.items(shuffle.sample(range(1, 24), 8)))
    assert collector.collect(board).stop is Stop.MOVED


def test_a_next_selector_that_finds_the_previous_link_is_noted(site, collector):
    board = Board(site)
    board.config = board.config.replace(board.base, f"{board.base}?page=1")
    board.before_list = lambda seen: board.html(page_of(seen), f'<a class="next" href="?page={3 - page_of(seen)}">')
    assert "back to an earlier one" in "".join(collector.collect(board).notes.values())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_no_hole_ever(site, collector, kind, seed):
    chance = random.Random(f"{kind} {seed}")
    board = Board(site, kind, rows=chance.randint(1, 25), size=chance.randint(2, 5))
    if kind not in CURSORS and chance.random() < 0.5:
        board.pinned = chance.sample(range(1, board.count + 1), min(board.count, chance.randint(1, 3)))
        board.pins_every_page = chance.random() < 0.5

    def trouble_the_list(seen):
        if chance.random() < 0.15:
            board.publish(chance.choice([1, 2, board.size, 2 * board.size, 2 * board.size + 1]))
        return Reply("oops", chance.choice([500, 503, 403])) if chance.random() < 0.08 else None

    def trouble_a_detail(number):
        is_failing = board.detail_requests.count(number) < 4 and chance.random() < 0.2
        return chance.choice([Reply("oops", 500), Reply("gone", 404), Reply("")]) if is_failing else None

    board.before_list, board.before_detail = trouble_the_list, trouble_a_detail
    for _ in range(6):
        limit = chance.choice([0, 0, 1, 4, 9]) * board.file.endswith("yaml")
        interrupt_after = chance.choice([None, None, chance.randint(0, 8), chance.randint(0, 40)])
        collector.collect(board, f"max_items: {limit}" * bool(limit), interrupt_after=interrupt_after)
        board.publish(chance.choice([0, 1, board.size, 11]))

    board.before_list = board.before_detail = lambda _: None
    assert collector.collect(board).problems == []
    assert collector.pages().keys() == board.paths
    assert Counter(collector.delivered) == Counter(board.paths)
    assert Counter(link.state for link in collector.links()) == {"stored": board.count}
