"""Tests that crawls and lists tell a session id in `?sid=` from the id of a record."""

import uuid
from itertools import cycle

import pytest

from tests.support.board import article, framed
from tests.support.site import Reply, linking, redirect

IDS = ["a1" * 16, "b2" * 16]


def get_path(seen):
    return seen.path.partition("?")[0]


def test_a_records_id_is_kept_though_all_the_links_of_a_page_share_it(site, user):
    records = [f"/{tab}?sid={id_}" for id_ in IDS for tab in "abc"]
    site.pages = {"/": linking("/1", "/2"), "/1": linking(*records[:3]), "/2": linking(*records[3:])}
    site.pages |= {path: Reply(f"Record {path}", headers={"Set-Cookie": f"last_{path[3:]}"}) for path in records}
    site.pages |= dict.fromkeys(["/a", "/b", "/c"], "Choose a record")
    user.crawl(site.url())
    assert user.pages().keys() == {"/", "/1", "/2", *records}
    assert site.hits.total() == len(user.pages()) + 1


@pytest.mark.parametrize("kind", ["cookie", "no cookie", "ColdFusion", "by redirect", "by redirect from the start"])
def test_a_session_id_duplicates_no_page_within_or_between_crawls(site, user, kind):
    def page(seen):
        value = seen.values().get("sid") or uuid.uuid4().hex
        parameter = f"CFID=7&CFTOKEN={value}" if kind == "ColdFusion" else f"sid={value}"
        if get_path(seen) not in ("/", "/a", "/b"):
            return Reply(status=404)
        if kind.startswith("by redirect") and "sid" not in seen.values():
            return redirect(f"{'/a' if get_path(seen) == '/' and 'start' in kind else get_path(seen)}?{parameter}")
        headers = {"Set-Cookie": f"phpbb3_sid={value}"} if kind == "cookie" else {}
        return Reply(
            f"Page {get_path(seen)} {linking(*(f'/{name}?{parameter}' for name in ('', 'a', 'b')))}", headers=headers
        )

    site.otherwise = page
    for _ in range(2):
        site.log.clear()
        user.crawl(site.url())
        assert user.pages().keys() == ({"/a", "/b"} if "start" in kind else {"/", "/a", "/b"})
    if "redirect" not in kind:
        assert site.hits == {"/": 1 if kind == "cookie" else 2, "/a": 1, "/b": 1}


def test_a_featured_records_id_is_kept_though_each_visitor_gets_another(site, user):
    featured, records = cycle(IDS), [f"/{tab}?sid={id_}" for id_ in IDS for tab in "ab"]

    def home(seen):
        id_ = next(featured)
        return f'Featured: {id_[:2]} <a href="/a?sid={id_}">Read more</a> <a href="/b?sid={id_}">Comments</a>'

    site.pages = {"/": home} | {path: f"Record {path}" for path in [*records, "/a", "/b"]}
    user.crawl(site.url())
    assert user.pages().keys() == {"/", *records[:2]}


def test_a_page_whose_session_probe_fails_is_failed_and_its_links_are_not_followed(site, user):
    replies = iter([linking(f"/a?sid={IDS[0]}", f"/b?sid={IDS[0]}")])
    site.pages["/"] = lambda seen: next(replies, Reply(status=502))
    assert "502" in user.crawl(site.url(), "-s", "RETRY_TIMES=0", status=1)
    assert site.hits.keys() == {"/"}


class SessionBoard:
    """Serves a two-page list whose links all carry a `sid`. A visitor without one gets the result of `new_value`."""

    file = "board.yaml"

    def __init__(self, site, new_value, cookie=None):
        self.config = f"start: {site.url('/list')}\nitems: ul.list li\npages: {{next: a.next@href}}"
        self.new_value, self.cookie, self.count = new_value, cookie, 5
        site.otherwise = self.answer

    def answer(self, seen):
        values = seen.values()
        if get_path(seen) == "/view":
            return article(values["n"])
        sid, numbers = values.get("sid") or self.new_value(), range(self.count, 0, -1)
        shown = numbers[3:] if "page" in values else numbers[:3]
        rows = "".join(f'<li><a href="/view?n={n}&sid={sid}">关于第{n}号事项的通知</a></li>' for n in shown)
        pager = "" if "page" in values else f'<a class="next" href="/list?page=2&sid={sid}">下一页</a>'
        return Reply(framed(rows, pager), headers={"Set-Cookie": f"{self.cookie}={sid}"} if self.cookie else {})


@pytest.mark.parametrize(("cookie", "requests"), [("forum_sid", 1), (None, 2)])
def test_a_session_id_makes_no_row_new(site, collector, cookie, requests):
    board = SessionBoard(site, lambda: uuid.uuid4().hex[2:] + "a1", cookie)
    collector.collect(board)
    assert site.hits["/list"] == requests
    board.count += 1
    collector.collect(board)
    assert sorted(collector.delivered) == [f"/view?n={n}" for n in range(1, 7)]


def test_rows_keep_an_id_that_is_the_same_for_every_visitor(site, collector):
    collector.collect(SessionBoard(site, lambda: IDS[0]))
    assert collector.pages().keys() == {f"/view?n={n}&sid={IDS[0]}" for n in range(1, 6)}


def test_rows_are_recognized_after_an_unproven_session_id_changes(site, collector):
    board = SessionBoard(site, lambda: IDS[0])
    collector.collect(board)
    board.new_value, board.count = lambda: IDS[1], 6
    collector.collect(board)
    assert collector.delivered[5:] == [f"/view?n=6&sid={IDS[1]}"]
