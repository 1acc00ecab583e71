"""Checks that work and memory do not grow with the collection, by counting steps and records instead of seconds."""

import pytest

from sitecrawler.alerts import preview
from sitecrawler.alerts.rules import AlertForm, build_alert, read_receiver
from sitecrawler.config.folder import DataFolder
from sitecrawler.config.site import load_site_config
from sitecrawler.crawl.task import CrawlTask
from sitecrawler.items import Failure, Page
from sitecrawler.lists import list_queries
from sitecrawler.runs.crawl_job import CrawlJob
from sitecrawler.search.near_duplicates import marking
from sitecrawler.store import arrivals, failures, pages
from sitecrawler.store.database import Database
from sitecrawler.web.today import find_today
from tests.support.board import Board
from tests.support.history import History
from tests.support.stored_pages import stream_pages

DISCLAIMER = "Nothing on this site is advice, and the office answers for none of it. " * 3


def count_steps(folder, work):
    """Return how many steps of SQLite's virtual machine a second call of `work` takes."""
    steps = []
    with Database(folder) as database, database.writing() as connection:
        work(connection)
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        work(connection)
    return len(steps)


def test_clearing_the_failures_of_one_row_reads_no_others(tmp_path):
    urls = [f"http://h.test/{number}" for number in range(500)]
    with Database.open_or_create(folder := DataFolder(tmp_path)) as database:
        database.write(failures.save, "crawl", {url: Failure(url, "gone", 404, f"{url}/row", False) for url in urls})
    referrer = "http://h.test/7/row"
    assert count_steps(folder, lambda store: failures.clear_for_referrer(store, "crawl", referrer=referrer)) < 100


def test_the_health_of_a_list_reads_no_rows_of_another(site, collector):
    def steps():
        return count_steps(collector.folder, lambda store: list_queries.get_days_with_new_rows(store, source.id, 5))

    source = collector.collect(Board(site, rows=1, name="small")).source
    alone = steps()
    collector.collect(Board(site, rows=20, size=20, name="large"))
    assert steps() < alone + 20


def test_todays_arrivals_are_read_no_further_than_the_reach(history, monkeypatch):
    def find(connection):
        return find_today(connection, 3, reach=10)

    monkeypatch.setattr(arrivals, "_BATCH_SIZE", 5)
    source, steps = history.add_list("news"), []
    for run, size in enumerate((20, 300)):
        history.find(source, [f"{run}-{number}" for number in range(size)])
        history.find(source, [f"last {run}"])
        steps.append(count_steps(history.database.folder, find))
    today = history.database.read(find)
    assert [arrival.item.title[:2] for arrival in today.arrivals] == ["la", "1-", "1-"]
    assert (today.total, today.has_more) == (10, True)
    assert steps[1] < 1.2 * steps[0]


def test_a_preview_takes_both_ends_of_a_source_and_the_front_page_the_last_arrivals(database, monkeypatch):
    def get_titles(**scope):
        form = AlertForm(name="a", receivers=[read_receiver("http://127.0.0.1/hook")], **scope)
        return {page.title for page in database.read(preview.preview_alert, database.read(build_alert, form)).pages}

    monkeypatch.setattr(preview, "_CANDIDATES_AT_EACH_END", 1)
    history = History(database)
    first, second = history.add_list("first"), history.add_list("second", "b.test:81")
    for title in "abc":
        history.find(first, [title])
    history.find(second, ["d"], site="b.test:81")
    assert get_titles(lists=["first"]) == {"a", "c"}
    assert get_titles(lists=["first"], sites=["b.test"]) == {"a", "c", "d"}
    assert get_titles() == set("abcd")  # The first pages of each site are added to the ends of the store.
    today = database.read(find_today, 10, reach=3)
    assert ([arrival.item.title for arrival in today.arrivals], today.has_more) == (["d", "c", "b"], True)


@pytest.mark.parametrize("flags_in_one_pass", [1, 100])
def test_pages_that_share_their_longest_line_are_not_all_loaded_at_once(database, monkeypatch, flags_in_one_pass):
    def save(texts):
        defaults = {"site": "h.test", "title": "", "depth": 0}
        batch = [Page(url=f"http://h.test/{name}", text=f"{DISCLAIMER}\n{texts[name]}", **defaults) for name in texts]
        database.write(pages.save, batch)
        marking.mark_duplicates(database)
        stored = database.read(lambda connection: list(stream_pages(connection)))
        return {page.url[-1]: page.duplicate_of[-1] for _, page in stored if page.duplicate_of}

    group_sizes, find = [], marking.find_duplicates
    monkeypatch.setattr(marking, "find_duplicates", lambda found: group_sizes.append(len(found)) or find(found))
    monkeypatch.setattr(marking, "MAX_GROUP_SIZE", 2)
    monkeypatch.setattr(marking, "_MAX_FLAGS_IN_ONE_PASS", flags_in_one_pass)
    lots = {name: f"All bids are to be sealed.\nLot {lot}" for name, lot in zip("abcde", "11234", strict=True)}
    assert save(lots | {"f": lots["c"] + "\nPrint this page"}) == {"b": "a", "f": "c"}
    assert save({"b": "Withdrawn"}) == {"f": "c"}
    assert max(group_sizes) == 2


def test_the_progress_line_counts_a_long_queue_less_often(tmp_path, site, monkeypatch):
    job = CrawlJob(load_site_config({"start": site.url()}), {"SITECRAWLER_DATA": str(tmp_path)}, per_host=1)
    lines = []
    for seconds, found in ((0, range(2000)), (0.05, range(2001)), (0.1, ())):
        monkeypatch.setattr(CrawlJob, "seconds", seconds)
        job.queue.update((CrawlTask(site.url(f"/{number}")) for number in found), ())
        lines.append(job.get_progress()[1].split(", ")[2])
    job.finish("shutdown", "")
    assert lines == ["2,000 queued", "2,000 queued", "2,001 queued"]
