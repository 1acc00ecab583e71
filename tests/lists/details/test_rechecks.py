"""Tests that a list fetches its items again, and that each amendment and withdrawal gives exactly one event."""

import random
from datetime import timedelta

import pytest

from sitecrawler.config.folder import DataFolder
from sitecrawler.lists.details import recheck_schedule
from sitecrawler.store import changes
from tests.support.board import Board
from tests.support.site import Reply
from tests.support.tender_site import WITHDRAWALS, TenderSite
from tests.support.user import path_of, wait_until

DAY = timedelta(days=1)
WATCHED = "recheck: 30d\ndetail: {files: true}\n"


@pytest.fixture
def collect(collector):
    return lambda tenders, extra=WATCHED, **options: collector.collect_by("t.yaml", tenders.config + extra, **options)


@pytest.fixture
def take_changes(collector):
    """Return a function that gives the records of `export changes` since its last call."""
    taken = []

    def take():
        with collector.open() as database, database.reading() as connection:
            records = list(changes.stream_changes(connection))[len(taken) :]
        taken.extend(records)
        return records

    return take


def summarize(records):
    return sorted((record.kind, path_of(record.url)) for record in records)


@pytest.mark.parametrize("seed", range(2))
def test_each_amendment_and_withdrawal_gives_one_event_through_kills(site, collector, collect, take_changes, seed):
    rng, tenders = random.Random(seed), TenderSite(site, 8, seed=seed)

    def run_both(**options):
        collect(tenders, **options)
        collector.collect_by("other.yaml", f"name: other\nstart: {site.url('/?all')}\nitems: li\n{WATCHED}", **options)

    run_both()
    for _ in range(4):
        expected = []
        for path in rng.sample(sorted(tenders.tenders), 4):
            tender, kind = tenders.tenders[path], "changed"
            if tender.withdrawal:
                tender.withdrawal = None
            elif len(expected) == 3:
                tender.withdrawal, kind = rng.choice(WITHDRAWALS), "withdrawn"
            else:
                name = rng.choice(["deadline", "quantity", "region", "terms", "title"])
                setattr(tender, name, getattr(tender, name) + {"deadline": DAY, "quantity": 1}.get(name, " anew"))
            expected.append((kind, path))
        tenders.publish()
        collector.let_time_pass(DAY)
        run_both(interrupt_after=rng.randrange(30))
        run_both()
        assert summarize(take_changes()) == sorted(expected)


def test_a_recheck_that_is_killed_for_real_loses_and_repeats_no_event(site, user, collector, collect, take_changes):
    tenders = TenderSite(site, 12)
    collect(tenders)
    *amended, gone = list(tenders.tenders)[::2]
    for path in amended:
        tenders.tenders[path].deadline += DAY
    tenders.tenders[gone].withdrawal = "404"
    collector.let_time_pass(DAY)
    for request_count in (10, 12):
        goal, run = len(site.log) + request_count, user.start("sitecrawler", "collect", "t.yaml")
        wait_until(lambda goal=goal: len(site.log) >= goal)
        run.kill()
        run.communicate()
    collect(tenders)
    assert summarize(take_changes()) == sorted([("withdrawn", gone), *(("changed", path) for path in amended)])


@pytest.mark.parametrize(
    ("withdrawal", "extra"),
    [*((each, "") for each in WITHDRAWALS), (WITHDRAWALS[3], "detail: {content: 'main:has(.closes)'}")],
)
def test_a_withdrawn_item_keeps_its_copy_until_it_returns(site, collector, collect, take_changes, withdrawal, extra):
    tenders, extra = TenderSite(site, 3), f"recheck: 30d\n{extra}"
    collect(tenders, extra)
    tender = tenders.tenders["/t/2.html"]
    tender.withdrawal = withdrawal
    tenders.unlisted.add("/t/1.html")
    results = [collect(tenders, extra, full=True) for _ in range(2)]
    assert [(result.withdrawn, result.failed, result.problems) for result in results] == [(1, 0, []), (0, 0, [])]
    assert summarize(take_changes()) == [("withdrawn", "/t/2.html")]
    page = collector.pages()["/t/2.html"]
    assert page.withdrawn_at
    assert tender.text in page.text
    tender.withdrawal = None
    collect(tenders, extra, full=True)
    assert [record.changes for record in take_changes()] == [{"withdrawn": [True, False]}]
    assert not collector.pages()["/t/2.html"].withdrawn_at


@pytest.mark.parametrize(
    ("reply", "count"), [(Reply("", 404), 2), ("<p>系统维护中，请稍后再试</p>", 2), ("<p>页面不存在</p>", 4)]
)
def test_an_outage_of_the_articles_is_no_withdrawal(site, collect, take_changes, reply, count):
    tenders = TenderSite(site, count)
    collect(tenders)
    tenders.before = lambda seen: seen.path != "/" and reply
    assert all(collect(tenders, full=True).failed == count for _ in range(3))
    tenders.before = lambda _: None
    assert not collect(tenders).failing_rows
    assert take_changes() == []


def test_one_404_is_no_withdrawal_and_a_lone_item_needs_two_runs(site, collector, collect, take_changes, database_url):
    collector.folder = DataFolder(collector.folder.path, database_url)
    tenders = TenderSite(site, 1)
    collect(tenders)
    replies = [Reply("", 404)]
    tenders.before = lambda seen: seen.path == "/t/1.html" and replies and replies.pop()
    assert not collect(tenders, full=True).failed
    tenders.tenders["/t/1.html"].withdrawal = "404"
    assert [collect(tenders, full=True).withdrawn for _ in range(2)] == [0, 1]
    tenders.publish(), tenders.publish(), collect(tenders), take_changes()
    replies = [Reply("", 404)]
    tenders.before = lambda seen: seen.path == "/t/2.html" and replies and replies.pop()
    assert not collect(tenders, full=True).failed
    assert (replies, take_changes()) == ([], [])


@pytest.mark.parametrize("is_on_own_site", [True, False])
def test_a_lone_item_is_not_withdrawn_while_the_rest_of_its_site_fails_too(site, web, collector, is_on_own_site):
    host = site if is_on_own_site else web
    site.pages["/list"] = f'<li><a href="{host.url("/1")}">Dredging of the outer channel</a> 2026-05-04</li>'
    host.pages["/1"] = "<h1>Dredging of the outer channel</h1><p>The harbour office invites bids for the works.</p>"
    config = f"start: {site.url('/list')}\nitems: li\nrecheck: 30d"
    collector.collect_by("a.yaml", config)
    del host.pages["/1"]
    assert [collector.collect_by("a.yaml", config, full=True).withdrawn for _ in range(3)] == [0, 0, 0]
    host.pages["/"] = "<h1>The harbour office</h1>"
    assert collector.collect_by("a.yaml", config, full=True).withdrawn == 1


def test_items_are_withdrawn_on_a_site_whose_links_have_www(site, user, take_changes):
    tenders = TenderSite(site, 4)
    user.resolve({"www.tenders.test": "127.0.0.1"})
    user.env["no_proxy"] += ",www.tenders.test"
    user.write("t.yaml", tenders.config.replace("127.0.0.1", "www.tenders.test") + "recheck: 30d")
    user.collect("t.yaml")
    tenders.tenders["/t/1.html"].withdrawal = tenders.tenders["/t/2.html"].withdrawal = "404"
    user.collect("t.yaml", "--full")
    assert [record.kind for record in take_changes()] == ["withdrawn"] * 2


def test_a_new_heading_is_a_change_even_if_the_row_keeps_its_title(site, collector, take_changes):
    title = "Dredging of the outer channel"
    site.pages["/"] = f'<li><a href="/1">{title}</a></li>'
    for number, heading in enumerate([title, title, f"{title} (cancelled)", f"{title} (cancelled)"]):
        related = f'<aside><a href="/">Dredging of channel {number}</a></aside>'
        site.pages["/1"] = f"{related}<h1>{heading}</h1><main>Bids are invited.</main>"
        config = f"start: {site.url()}\nitems: li\nrecheck: 30d\ndetail: {{content: main}}"
        collector.collect_by("t.yaml", config, full=True)
    assert [record.changes for record in take_changes()] == [{"title": [title, f"{title} (cancelled)"]}]


@pytest.mark.parametrize(("extra", "sent"), [("recheck: 3d", []), (WATCHED, ["/t/1.html", "/t/2.html"])])
def test_rechecks_are_daily_and_conditional_and_spare_the_pipelines(site, collector, collect, extra, sent):
    tenders = TenderSite(site, 2, is_noisy=False)
    collect(tenders, extra), collect(tenders, extra)
    assert site.hits["/t/1.html"] == 1
    tenders.bodies_sent.clear(), collector.delivered.clear(), collector.let_time_pass(DAY)
    collect(tenders, extra), collect(tenders, extra)
    assert site.hits["/t/1.html"] == 2
    assert sorted(set(tenders.bodies_sent) - {"/"}) == sent
    assert collector.delivered == []


@pytest.mark.parametrize(("recheck", "hits"), [("", [1, 3]), ("recheck: 2d", [2, 3]), ("recheck: off", [1, 1])])
def test_an_item_is_rechecked_for_its_period_or_until_its_deadline(site, collector, collect, recheck, hits):
    tenders = TenderSite(site, 2)
    extra = f"{recheck}\ndetail: {{fields: {{deadline: 're:close on ([\\d-]+)'}}}}\ntypes: {{deadline: date}}"
    tenders.tenders["/t/1.html"].deadline = "a day to be announced"
    for days in (0, 1, 40):
        collector.let_time_pass(days * DAY) if days else None
        collect(tenders, extra)
    assert [site.hits[path] for path in tenders.tenders] == hits


def test_only_the_newest_of_an_archive_are_rechecked_daily(site, collector, monkeypatch):
    monkeypatch.setattr(recheck_schedule, "_BACKLOG_ROWS", 3)
    board = Board(site, rows=12)
    collector.collect(board, "recheck: 30d")
    board.forget_requests(), collector.let_time_pass(DAY)
    collector.collect(board, "recheck: 30d")
    assert sorted(board.detail_requests) == [10, 11, 12]
    board.forget_requests()
    collector.collect(board, "recheck: 30d", full=True)
    assert len(board.detail_requests) == 12


def test_a_run_on_request_rechecks_only_the_latest_rows(site, collector, monkeypatch):
    monkeypatch.setattr(recheck_schedule, "_LATEST_ROWS", 2)
    board = Board(site, rows=5)
    collector.collect(board, "recheck: 30d")
    with collector.open() as database:
        database.write(recheck_schedule.expire_latest_checks, 1)
    board.forget_requests()
    collector.collect(board, "recheck: 30d")
    assert sorted(board.detail_requests) == [4, 5]


def test_an_amended_row_counts_at_once_but_a_new_config_does_not(site, collect, take_changes):
    tenders = TenderSite(site, 4)
    collect(tenders, "")
    tenders.tenders["/t/1.html"].region = "South"
    assert collect(tenders, "").changed == 1
    assert [record.changes for record in take_changes()] == [{"region": ["North", "South"]}]
    tenders.config = tenders.config.replace("region: .region", "region: a, area: .region")
    tenders.tenders["/t/2.html"].quantity = 12
    for is_full in (False, True, True):
        collect(tenders, "recheck: 30d\ndetail: {content: body}", full=is_full)
    (record,) = take_changes()
    assert (path_of(record.url), record.changes) == ("/t/2.html", {})
    assert "\n-Quantity: 10\n+Quantity: 12" in record.diff


def test_a_row_that_gives_its_age_keeps_its_date(site, collector, take_changes):
    for age in ("3 hours ago", "2 weeks ago", "2020-01-01", "2020-01-01"):
        site.pages["/"] = f'<li><a href="/1">Dredging</a> <i>{age}</i></li>'
        collector.collect_by("t.yaml", f"start: {site.url()}\nitems: li\nfields: {{published: i}}\ndetail: false")
    assert take_changes() == []
    site.pages["/"] = site.pages["/"].replace("01-01", "01-02")
    collector.collect_by("t.yaml", f"start: {site.url()}\nitems: li\nfields: {{published: i}}\ndetail: false")
    assert [record.changes["published"][1] for record in take_changes()] == ["2020-01-02"]


def test_a_dead_attachment_is_no_change_and_hides_none(site, collector, collect, take_changes):
    tenders = TenderSite(site, 2)
    tenders.before = lambda seen: seen.path == "/f/1.txt" and Reply("", 404)
    collect(tenders)
    tenders.before = lambda seen: seen.path.startswith("/f/") and Reply("", 404)
    tenders.tenders["/t/1.html"].quantity = 11
    collect(tenders, full=True)
    tenders.before = lambda _: None
    collect(tenders, full=True)
    assert summarize(take_changes()) == [("changed", "/t/1.html")]
    assert all(page.files for page in collector.pages().values())
