"""Tests the screens for sources in process, on stored sources and on probes whose children are not started."""

import re
from datetime import timedelta
from html import unescape
from urllib.parse import urljoin

import pytest

from sitecrawler.config import chromium
from sitecrawler.i18n import Translator
from sitecrawler.runs.status import gather_status
from sitecrawler.search.collection import Collection
from sitecrawler.store import runs, sources
from sitecrawler.watch import actions
from sitecrawler.watch.causes import Cause, find_cause
from sitecrawler.watch.overview import describe_source, find_quiet_lists, get_recent_runs, list_sources
from sitecrawler.watch.probes import build_failure
from sitecrawler.watch.timetable import SourceTimetable
from sitecrawler.web.console.source_words import EXPLANATIONS, remove_terminal_advice
from tests.console.conftest import select
from tests.support.tender_site import TenderSite
from tests.support.user import wait_until

HELD_BACK = "Held back 9 pages.\nIf the site has really changed in this way, run once with --accept-changes."


def config_of(url):
    return f"start: {url}\nitems: li\n"


def add(console, name, problem=None):
    source_id = actions.add_list(console, config_of(f"http://a.test/{len(list_sources(console))}"), name=name)
    with console.database.writing() as connection:
        ending = runs.RunEnding.FAILED if problem else runs.RunEnding.FINISHED
        runs.finish_run(connection, runs.start_run(connection, source_id), ending, problem=problem)
    return source_id


def target_of(response):
    return urljoin(response.request.path, response.location)


def names_on(response):
    return [unescape(name) for name in re.findall(r'id="source-\d+"[^>]*><bdi>(.*?)</bdi>', response.text)]


@pytest.fixture
def answered(probes, monkeypatch):
    """Answer each probe at once, with two lists. An address with "down" in it fails."""

    def answer(_probe_id, request):
        url = "http://" + request["url"].removeprefix("http://")
        if "down" in url:
            return build_failure(Cause.DOWN, "HTTP 503")
        if "scripted" in url and not request["render"]:
            return build_failure(Cause.NO_LIST, "No list was found.")
        rows = [{"title": "<b>Row</b>", "url": "javascript:alert(1)", "published": None, "fields": {}}]
        shared = {"rows": rows, "row_count": 1, "paging": {}, "article": None, "warnings": ["This seems to be page 2."]}
        found = [shared | {"config": f"start: {url}\nitems: {tag} li\n", "heading": tag} for tag in ("ul", "ol")]
        if "home" in url:
            found[1]["more_url"] = "http://a.test/all"
        return {"failure": None, "url": url, "title": "One title for all", "candidates": found}

    monkeypatch.setattr(probes, "_run_child", answer)


def paste(client, text):
    """Paste some text, and return the page that shows the results once all are there."""
    path = target_of(client.submit("/sources/new", {"addresses": text}))
    wait_until(lambda: "data-poll" not in client.get(path).text)
    return client.get(path)


def test_sources_are_paged_worst_first_and_can_be_filtered(client, console):
    ids = [add(console, f"List {number}", "HTTP 503" if number == 3 else None) for number in range(30)]
    actions.pause(console, ids[5])
    first, second = names_on(client.get("/sources")), names_on(client.get("/sources?page=2"))
    assert (first[:2], len(first), len({*first, *second})) == (["List 3", "List 29"], 25, 30)
    assert names_on(client.get("/sources?show=attention")) == ["List 3"]
    assert names_on(client.get("/sources?show=paused&page=9")) == ["List 5"]
    assert names_on(client.get("/sources?find=LIST+17")) == ["List 17"]
    assert "No source matches" in client.get("/sources?find=heron").text


def test_a_list_that_has_gone_quiet_shows_in_the_list_of_sources(client, console):
    add(console, "Empty")
    find_quiet_lists(console)
    assert names_on(client.get("/sources?show=attention")) == ["Empty"]


def test_many_addresses_are_saved_together_under_unique_names_and_the_failed_one_stays(client, console, answered):
    page = paste(client, "a.test/1，a.test/2 a.test/down a.test/1")
    assert "&lt;b&gt;Row" in page.text
    assert "javascript:" not in page.text
    assert "seems to be page 2" in page.text
    form = {"draft": re.findall('name="draft" value="(.*?)"', page.text), "every": "3600", "kind": "list"}
    left = client.get(target_of(client.submit(page.request.path, form)))
    assert [(source.title, source.every) for source in list_sources(console)] == [
        ("ul - One title for all", 3600),
        ("ul - One title for all (a.test)", 3600),
    ]
    assert "a.test/down" in left.text
    assert "a.test/2" not in left.text
    client.submit(page.request.path, form)
    assert len(list_sources(console)) == 2
    assert "is watched already" in paste(client, "http://a.test/2/").text


def test_a_list_on_a_home_page_links_to_its_own_page(client, answered):
    assert select(paste(client, "a.test/home"), ".other .place a[href='http://a.test/all']") == ["a.test/all"]


def test_one_of_many_addresses_is_read_with_a_browser(client, answered):
    page = paste(client, "a.test/scripted a.test/down")
    (draft_id,) = re.findall('id="render-(.*?)"', page.text)
    client.submit(f"/sources/new/{draft_id}", {"action": "render", "back": "1"})
    wait_until(lambda: select(client.get(page.request.path), ".badge.good") == ["Ready"])


def test_run_now_finds_a_moved_deadline_that_would_wait_for_a_day(client, console, site, start_scheduler):
    def run_until(count):
        wait_until(lambda: [run.ending for run in get_recent_runs(console, source_id)] == ["finished"] * count, 60)

    tenders = TenderSite(site, 2)
    source_id = actions.add_list(console, f"{tenders.config}recheck: 3d\n", name="Tenders")
    start_scheduler()
    run_until(1)
    tenders.tenders["/t/1.html"].deadline += timedelta(days=5)
    tenders.tenders["/t/2.html"].withdrawal = "404"
    client.submit(f"/sources/{source_id}/run")
    run_until(2)
    assert tenders.tenders["/t/1.html"].title in client.get("/new?kind=changed").text
    assert client.get(f"/sources/{source_id}").text.count(">Withdrawn<") == 1


def test_several_lists_of_one_page_are_saved_and_a_refused_name_is_kept(client, console, answered):
    add(console, "Taken")
    path = paste(client, "a.test/home").request.path
    refused = client.submit(path, {"action": "save", "name": "Taken", "also": "1"})
    assert refused.status_code == 400
    assert 'value="Taken"' in refused.text
    assert 'value="1" checked' in refused.text
    client.submit(path, {"action": "save", "name": "Mine", "also": "1"})
    assert [source.title for source in list_sources(console)] == ["Taken", "Mine", "ol - One title for all"]


def test_another_list_is_chosen_or_looked_for_by_a_title_and_the_typed_name_stays(client, console, answered):
    path = paste(client, "a.test/home").request.path
    # Enter in the field for a title presses the button that saves.
    client.submit(path, {"action": "save", "name": "Mine", "every": "300", "example": "A title"})
    assert list_sources(console) == []
    wait_until(lambda: 'value="A title"' in client.get(path).text)
    client.submit(path, {"choice": "1"})
    client.submit(path, {"action": "save", "example": "A title"})
    [source] = list_sources(console)
    assert (source.title, source.every, "ol li" in actions.read_config(console, source.id)) == ("Mine", 300, True)


def test_pasted_addresses_outlast_a_restart_but_a_password_is_not_written(client, make_app, console, answered):
    path = paste(client, "a.test/down a.test/?password=hunter2").request.path
    restarted = make_app().test_client()
    restarted.log_in()
    assert "a.test/down" in restarted.get(path).text
    assert "hunter2" not in (console.database.folder.path / "drafts.json").read_text()


@pytest.mark.parametrize(
    "text", ["no address <here>", "http://me:secret@a.test/", " ".join(f"a.test/{number}" for number in range(101))]
)
def test_a_refused_paste_is_kept(client, text):
    refused = client.submit("/sources/new", {"addresses": text, "kind": "crawl"})
    assert refused.status_code == 400
    assert text in unescape(refused.text)
    assert 'value="crawl" checked' in refused.text


def test_what_is_new_says_plainly_why_a_source_is_broken(client, console):
    add(console, "Guarded", HELD_BACK)
    assert select(client.get("/new"), ".trouble li span") == [EXPLANATIONS[Cause.HELD_BACK].summary]


def test_settings_are_saved_and_a_bad_name_changes_nothing(client, console):
    path = f"/sources/{add(console, 'Old')}"
    assert client.submit(f"{path}/settings", {"name": " ", "every": "60"}).status_code == 400
    assert [(source.title, source.every) for source in list_sources(console)] == [("Old", 600)]
    client.submit(f"{path}/settings", {"name": "新 <名>", "every": "60"})
    assert [(source.title, source.every) for source in list_sources(console)] == [("新 <名>", 60)]


def test_a_config_is_written_by_hand_and_a_variable_is_refused_at_its_line(client, console):
    text = config_of("http://a.test/") + "name: ${HOME}\n"
    refused = client.submit("/sources/config", {"config": text, "action": "save"})
    assert refused.status_code == 400
    assert "Line 3: " in refused.text
    assert text in refused.text
    client.submit("/sources/config", {"config": text.replace("${HOME}", "Mine"), "action": "save"})
    assert [source.title for source in list_sources(console)] == ["Mine"]


def test_a_removed_source_is_not_reported_as_one_that_fails_to_run(client, console):
    source_id = actions.add_list(console, config_of("http://a.test/"))
    index = Collection(console.settings, is_public=False).index
    assert len(gather_status(console.database, index, console.settings)["lists"]) == 1
    client.submit(f"/sources/{source_id}/remove", {"data": "keep"})
    assert gather_status(console.database, index, console.settings)["lists"] == []


def test_accepted_changes_are_for_one_run_of_one_source(client, console):
    held, other = add(console, "Held", HELD_BACK), add(console, "Other")
    assert f"{held}/accept" in client.get(f"/sources/{held}").text
    client.submit(f"/sources/{held}/accept")
    timetable = SourceTimetable(console)

    def take_accepting():
        return {tuple(each.pending): "-aaccept_changes=True" in each.command for each in timetable.take_due([])}

    assert take_accepting() == {(held,): True, (other,): False}
    actions.run_now(console, held)
    assert list(take_accepting().values()) == [False]


def test_a_site_is_not_deleted_under_another_source(client, console):
    add(console, "Notices")
    site_id = actions.add_site(console, "a.test")
    refused = client.submit(f"/sources/{site_id}/remove", {"data": "delete"})
    assert refused.status_code == 400
    assert "Notices" in refused.text
    assert describe_source(console, site_id).every


@pytest.mark.parametrize("path", ["", "/config", "/repair", "/remove"])
def test_a_source_that_is_gone_leads_to_the_list(client, path):
    assert target_of(client.get(f"/sources/{10**30}{path}")) == "/sources"
    assert "no such source" in client.get("/sources").text


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_screen_advises_a_command(client, console, language):
    broken = add(console, "Broken", HELD_BACK)
    add(console, "Down", "timed out after 30 s (DOWNLOAD_TIMEOUT)")
    console.database.write(sources.edit, broken, warnings={"x": "To write one: sitecrawler infer http://a.test/"})
    for path in ("/status", "/sources", "/sources/1", "/sources/2"):
        page = client.get(path, query_string={"lang": language}).text
        assert not re.search(r"sitecrawler [a-z]+|--accept|DOWNLOAD_", page), path
    assert 'href="./sources/1"' in client.get("/status").text


def test_a_missing_browser_is_explained_once_and_in_plain_words(client, console, monkeypatch):
    monkeypatch.setattr(chromium, "find_spec", lambda _name: None)
    monkeypatch.setenv("PATH", "")
    source_id = add(console, "Scripted")
    warning = f"It has one page.\n{chromium.explain_missing_browser()}"
    console.database.write(sources.edit, source_id, warnings={"x": warning})
    page = client.get(f"/sources/{source_id}").text
    assert "It has one page.\nThis console has no browser." in page
    assert not re.search("render needs|apt install", page)


@pytest.mark.parametrize(
    ("message", "english"),
    [
        ("HTTP 429. If it has a rate limit, go slower: -s DOWNLOAD_DELAY=2", "HTTP 429."),
        (
            "its robots.txt gave HTTP 500 (if the site is yours, try -s ROBOTSTXT_OBEY=0)",
            "its robots.txt gave HTTP 500",
        ),
        ("http://a.test/x--render gave HTTP 404", "http://a.test/x--render gave HTTP 404"),
    ],
)
def test_terminal_advice_is_removed_in_both_languages(message, english):
    assert remove_terminal_advice(message) == english
    chinese = remove_terminal_advice(Translator("zh").translate_message(message))
    assert "HTTP" in chinese
    assert "-s " not in chinese


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Page 1 failed: http://a.test/ gave HTTP 404 Not Found", Cause.NOT_FOUND),
        ("Page 12 failed: http://a.test/12 gave HTTP 404 Not Found", Cause.LATER_PAGE),
        ("The list's detail pages fail, such as http://a.test/1: HTTP 404 Not Found", Cause.ITEM_PAGES),
        (HELD_BACK, Cause.HELD_BACK),
    ],
)
def test_a_list_whose_first_page_works_is_not_said_to_be_gone(message, cause):
    assert find_cause(message) is cause


def test_every_cause_is_explained():
    assert set(EXPLANATIONS) == set(Cause)
