"""Tests which pages a pass through a list requests, where it stops, and that it skips no row."""

import random
import re
from collections import Counter
from datetime import timedelta
from itertools import cycle

import pytest

from sitecrawler.lists.paging.stop_reasons import StopReason
from tests.support.board import KINDS, Board, framed, next_link, page_of
from tests.support.site import Reply

# These kinds use the last row's number as their cursor, so their lists cannot have pinned rows.
CURSORS = ("json_cursor", "json_cursor_repeats")


@pytest.mark.parametrize("rows", [1, 7, 20])
@pytest.mark.parametrize("kind", KINDS)
def test_every_row_is_collected_once(site, collector, kind, rows):
    board = Board(site, kind, rows)
    result = collector.collect(board)
    assert (result.problems, result.new, result.pages) == ([], rows, board.last_page)
    assert collector.pages().keys() == board.paths
    assert sorted(board.detail_requests) == list(range(1, rows + 1))
    assert len(board.list_requests) <= board.last_page + 4


@pytest.mark.parametrize(("kind", "on_every_page"), list(zip(KINDS, cycle([False, True]))))
def test_later_runs_fetch_only_what_is_new(site, collector, kind, on_every_page):
    board = Board(site, kind, rows=25)
    board.pinned, board.pins_every_page = [3, 20, 11], on_every_page
    assert collector.collect(board).notes == {}

    board.forget_requests()
    assert collector.collect(board).stop_reason is StopReason.CAUGHT_UP
    assert (len(board.list_requests), board.detail_requests) == (2, [])

    board.forget_requests()
    board.publish(7)
    assert collector.collect(board).new == 7
    assert sorted(board.detail_requests) == list(range(26, 33))
    assert len(board.list_requests) <= 4


def test_pinned_rows_that_fill_page_1_do_not_end_a_run(site, collector):
    board = Board(site, "wordpress")
    board.on = lambda page: [1, 2, 3, 5, 4] if page == 1 else board.span((page - 2) * 5, 5)
    collector.collect(board)
    board.publish(7)
    assert collector.collect(board).new == 7


def test_a_list_that_grows_at_its_end_is_read_to_the_end(site, collector):
    board = Board(site)
    board.on = lambda page: list(range(1, board.count + 1))[(page - 1) * 5 :][:5]
    board.items = lambda numbers: re.sub("2020-01-(0.|1[01])", "2020-01-01", Board.items(board, numbers))
    collector.collect(board)
    board.publish(4)
    assert collector.collect(board).new == 4


def test_max_items_is_exact_and_the_next_run_continues(site, collector):
    board = Board(site)
    results = [collector.collect(board, "max_items: 7") for _ in range(5)]
    assert [result.new for result in results] == [7, 7, 7, 2, 0]
    assert (results[0].stop_reason, results[0].pages, results[-1].stop_reason) == (
        StopReason.MAX_ITEMS,
        2,
        StopReason.CAUGHT_UP,
    )
    assert sorted(board.detail_requests[:7]) == list(range(17, 24))


def test_full_finds_a_row_inserted_on_an_old_page(site, collector):
    board = Board(site)
    collector.collect(board)
    board.on = lambda page: Board.on(board, page) + ([99] if page == 4 else [])
    assert collector.collect(board).new == 0
    assert collector.collect(board, full=True).new == 1
    assert len(board.detail_requests) == 24


def test_reset_collects_everything_again(site, collector):
    board = Board(site)
    collector.collect(board)
    assert collector.collect(board, "reset: true").new == 23
    assert set(Counter(board.detail_requests).values()) == {2}
    assert len(collector.links()) == 23


def test_a_changed_config_reads_the_whole_list_again(site, collector):
    board = Board(site, "webplus")
    right, board.config = board.config, board.config.replace("em.all_pages", "'xpath:2'")
    assert collector.collect(board).new == 10
    board.config = right
    assert collector.collect(board).new == 13


def test_no_row_is_lost_while_the_next_selector_stops_matching(site, collector):
    board = Board(site)
    collector.collect(board)
    board.publish(12)
    board.before_list = lambda seen: board.html(1, "<button>more</button>")
    assert 'a.next@href" matches nothing' in collector.collect(board).problems[0]
    board.before_list = lambda seen: None
    board.publish(5)
    collector.collect(board)
    assert collector.pages().keys() == board.paths


FAULTY_RESPONSES = {
    "server error": Reply("oops", 500),
    "forbidden": Reply("no", 403),
    "not found": Reply("no", 404),
    "blank": Reply(""),
    "maintenance": Reply("<h1>系统维护中</h1>"),
    "maintenance in the site's frame": Reply(framed("", "系统繁忙，请稍后再试")),
    "script challenge": Reply("<script>document.cookie = solve()</script>"),
    "error in JSON": Reply('{"code": 500, "data": null, "rows": null}'),
}


@pytest.mark.parametrize("fault", FAULTY_RESPONSES)
@pytest.mark.parametrize("kind", ["linked", "trs", "wordpress", "jpaas", "json_offset", "json_cursor", "xml_by_page"])
def test_a_page_that_fails_is_never_taken_for_the_end(site, collector, kind, fault):
    board = Board(site, kind)
    board.before_list = lambda seen: FAULTY_RESPONSES[fault] if len(board.list_requests) == 3 else None
    result = collector.collect(board)
    assert result.problems or (result.stop_reason is StopReason.UNSURE and result.notes)
    board.before_list = lambda seen: None
    assert collector.collect(board).problems == []
    assert collector.pages().keys() == board.paths


LOOKS_LIKE_THE_END = {
    "an empty frame": lambda board, page: framed(""),
    "no more pages": lambda board, page: Reply("no", 404),
    "no pager": lambda board, page: board.html(page),
    "page 1": lambda board, page: board.html(1),
}


@pytest.mark.parametrize("fault", LOOKS_LIKE_THE_END)
@pytest.mark.parametrize("kind", ["linked", "empty_reply"])
def test_a_pass_that_ends_before_the_known_rows_does_not_advance_the_checkpoint(site, collector, kind, fault):
    board = Board(site, kind, rows=60)
    collector.collect(board)
    board.publish(25)
    board.before_list = lambda seen: LOOKS_LIKE_THE_END[fault](board, page_of(seen)) if page_of(seen) > 2 else None
    collector.collect(board)
    board.before_list = lambda seen: None
    collector.collect(board)
    assert collector.pages().keys() == board.paths


@pytest.mark.parametrize("fault", [*LOOKS_LIKE_THE_END, "a row is deleted"])
def test_rows_that_the_first_pass_missed_are_found_by_the_recheck(site, collector, fault):
    board = Board(site, "empty_reply")
    respond = LOOKS_LIKE_THE_END.get(fault, lambda board, page: framed(board.items(board.span(page * 5 - 4, 5))))
    board.before_list = lambda seen: respond(board, page_of(seen)) if page_of(seen) > 2 else None
    collector.collect(board)
    board.before_list = lambda seen: None
    collector.let_time_pass(timedelta(hours=2))
    collector.collect(board)
    assert collector.pages().keys() == board.paths

    collector.let_time_pass(timedelta(hours=2))
    collector.collect(board)
    collector.let_time_pass(timedelta(hours=2))
    board.forget_requests()
    collector.collect(board)
    assert len(board.list_requests) == 2


def test_an_end_that_stays_uncertain_for_a_day_is_accepted(site, collector):
    board = Board(site, "empty_reply", rows=20)
    board.before_list = lambda seen: "<div class=home>Welcome</div>" if page_of(seen) > 4 else None
    assert [collector.collect(board).stop_reason for _ in range(2)] == [StopReason.UNSURE, StopReason.UNSURE]
    collector.let_time_pass(timedelta(hours=25))
    assert [collector.collect(board).stop_reason for _ in range(2)] == [StopReason.UNSURE, StopReason.CAUGHT_UP]


@pytest.mark.parametrize(
    "page_4",
    [
        "<h1>系统维护中</h1>",
        framed("", next_link("?page=5")),
        framed("".join(f'<li><a href="javascript:view({n})">Row</a>' for n in (1, 2))),
    ],
)
def test_a_failed_page_after_a_short_page_is_not_taken_for_the_end(site, collector, page_4):
    board = Board(site, rows=33)
    faulty = {3: framed(board.items(board.on(3)[:4]), next_link("?page=4")), 4: page_4}
    board.before_list = lambda seen: faulty.get(page_of(seen))
    assert collector.collect(board).problems
    board.before_list = lambda seen: None
    collector.collect(board)
    assert collector.pages().keys() == board.paths


@pytest.mark.parametrize(
    ("rows", "past_the_end"), [(23, Reply("no", 403)), (23, Reply("oops", 500)), (20, "<p>页面不存在</p>")]
)
def test_an_error_response_past_the_last_page_ends_the_list(site, collector, rows, past_the_end):
    board = Board(site, "empty_reply", rows)
    board.before_list = lambda seen: past_the_end if page_of(seen) > board.last_page else None
    result = collector.collect(board)
    assert (result.stop_reason, result.new, result.problems) == (StopReason.EMPTY, rows, [])


def test_a_config_with_no_paging_does_not_claim_to_have_reached_the_last_page(site, collector):
    board = Board(site)
    unpaged = collector.collect_by("one.yaml", f"{{name: one, start: '{board.base}index.html', items: li}}")
    assert (unpaged.stop_reason, unpaged.pages, unpaged.problems) == (StopReason.UNPAGED, 1, [])
    assert collector.collect(board).stop_reason is StopReason.LAST_PAGE


def test_links_that_hold_the_page_number_do_not_make_a_list_endless(site, collector):
    board = Board(site, "last_page_repeats")
    board.before_list = lambda seen: board.html(min(page_of(seen), 5)).replace('.html"', f'.html?p={page_of(seen)}"')
    result = collector.collect(board, "detail: false")
    assert (result.new, "under other links" in "".join(result.notes.values())) == (23, True)


def test_pages_with_the_same_titles_are_not_the_same_page(site, collector):
    board = Board(site)
    board.items = lambda numbers: "".join(f'<li><a href="item/{n}.html">Row {n % 5}</a>' for n in numbers)
    assert collector.collect(board).new == 23


def test_a_menu_that_is_taken_for_the_rows_fails_the_list(site, collector):
    board = Board(site, "xml_without_regexes")
    board.items = lambda numbers: "".join(f'<li><a href="item/{n}.html">{n}号</a>' for n in numbers)
    topics = "".join(f'<p><a href="/topic/{n}">本月最受欢迎的第{n}个专题</a>' for n in range(9))
    board.before_list = lambda seen: f"<div>{topics}</div>{board.html(page_of(seen))}"
    assert "taken for rows are the same on page 2" in collector.collect(board).problems[0]


def test_a_small_list_that_mentions_login_or_maintenance_is_collected(site, collector):
    board = Board(site)
    board.before_list = lambda seen: framed('<li><a href="a">系统维护通知</a>', "<input type=password>")
    result = collector.collect(board, "detail: false")
    assert (result.new, result.problems) == (1, [])


def test_the_last_page_is_reached_when_page_1_is_served_twice(site, collector):
    board = Board(site, "xml_by_page_from_one", rows=20)
    board.config = board.config.replace("<![CDATA[]]>", r"<![CDATA[(?<totalPage>\d+)页]]>")
    board.before_list = lambda seen: board.html(page_of(seen), "4页")
    assert collector.collect(board).new == 20


def test_the_next_link_is_told_from_others_of_its_class(site, collector):
    board = Board(site)
    previous = '<a class="next" href="?page=1">上页</a>'
    board.before_list = lambda seen: board.html(page := page_of(seen), previous + next_link(f"?page={page + 1}"))
    assert collector.collect(board).new == 23


def test_a_next_link_that_is_a_script_fails_the_list(site, collector):
    board = Board(site)
    board.before_list = lambda seen: board.html(1, next_link("javascript:goPage(2)"))
    assert "gives a script" in collector.collect(board).problems[0]


@pytest.mark.parametrize(("kind", "published"), list(zip(KINDS, cycle([12, 5, 1]))))
def test_no_row_is_skipped_when_rows_are_published_during_a_pass(site, collector, kind, published):
    board = Board(site, kind, rows=24)
    board.before_list = lambda seen: board.publish(published if len(board.list_requests) == 3 else 0)
    assert collector.collect(board).problems == []
    assert collector.pages().keys() >= {board.path(number) for number in range(1, 25)}


def test_a_site_that_ignores_the_page_number_fails_the_list(site, collector):
    board = Board(site, "webplus")
    board.before_list = lambda seen: board.html(1, '<em class="all_pages">5</em>')
    assert "Every page has the rows of page 1" in collector.collect(board).problems[0]


def test_a_page_size_that_the_site_caps_fails_offset_paging_but_not_numbered_paging(site, collector):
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


def test_a_list_that_shuffles_its_rows_ends_the_pass(site, collector):
    board, shuffle = Board(site, "wordpress"), random.Random(1)
    board.before_list = lambda seen: framed(board.items(shuffle.sample(range(1, 24), 8)))
    assert collector.collect(board).stop_reason is StopReason.MOVED


def test_a_next_selector_that_finds_the_previous_link_is_noted(site, collector):
    board = Board(site)
    board.config = board.config.replace(board.base, f"{board.base}?page=1")
    board.before_list = lambda seen: board.html(page_of(seen), f'<a class="next" href="?page={3 - page_of(seen)}">')
    assert "back to an earlier one" in "".join(collector.collect(board).notes.values())


@pytest.mark.parametrize("kind", KINDS)
def test_no_row_is_lost_under_random_faults_interrupts_and_new_rows(site, collector, kind):
    rng = random.Random(kind)
    board = Board(site, kind, rows=rng.randint(1, 25), size=rng.randint(2, 5))
    if kind not in CURSORS and rng.random() < 0.5:
        board.pinned = rng.sample(range(1, board.count + 1), min(board.count, rng.randint(1, 3)))
        board.pins_every_page = rng.random() < 0.5

    faults = [FAULTY_RESPONSES[name] for name in ("server error", "forbidden", "maintenance")] + [Reply("busy", 503)]

    def disturb_list(seen):
        if rng.random() < 0.15:
            board.publish(rng.choice([1, 2, board.size, 2 * board.size, 2 * board.size + 1]))
        return rng.choice(faults) if rng.random() < 0.08 else None

    def disturb_detail(number):
        is_failing = board.detail_requests.count(number) < 4 and rng.random() < 0.2
        return rng.choice([Reply("oops", 500), Reply("gone", 404), Reply("")]) if is_failing else None

    board.before_list, board.before_detail = disturb_list, disturb_detail
    for _ in range(6):
        limit = rng.choice([0, 0, 1, 4, 9])
        extra = f"max_items: {limit}" if limit and board.file.endswith("yaml") else ""
        interrupt_after = rng.choice([None, None, rng.randint(0, 8), rng.randint(0, 40)])
        collector.collect(board, extra, interrupt_after=interrupt_after)
        collector.commit()
        board.publish(rng.choice([0, 1, board.size, 11]))

    board.before_list = board.before_detail = lambda _: None
    assert collector.collect(board).problems == []
    assert collector.pages().keys() == board.paths
    assert Counter(collector.delivered) == Counter(board.paths)
    assert Counter(link.state for link in collector.links()) == {"stored": board.count}
