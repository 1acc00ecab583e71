"""Tests that each change which a crawl finds gives exactly one event, and that backlog gives none."""

import random

import pytest
from sqlalchemy import select

from sitecrawler.config.folder import DataFolder
from sitecrawler.store.database import Database
from sitecrawler.store.schema import events
from tests.support.changing_site import ChangingSite
from tests.support.site import Reply, linking, redirect, slowly
from tests.support.user import path_of, wait_until

PIPELINE = """
class Pipeline:
    def process_item(self, item):
        return {name: getattr(item, name) for name in ("url", "site", "title", "depth")} | {"text": item.text.upper()}
"""


@pytest.fixture
def changing(site, parking_site):
    return ChangingSite(site, parking_site, pages=8)


@pytest.fixture
def take_events(user):
    """Return a function that gives the (kind, path) of the events since its last call, but for the home page's."""
    last_id = 0

    def take():
        nonlocal last_id
        with Database(DataFolder(user.data)) as database:
            rows = database.fetch_all(select(events).where(events.c.id > last_id, events.c.url.is_not(None)))
        last_id = max((row.id for row in rows), default=last_id)
        return sorted((row.kind, path) for row in rows if (path := path_of(row.url)) != "/")

    return take


def edit(articles, path):
    title, text = articles[path]
    articles[path] = (title, f"{text} An addition.")
    return ("changed", path)


def test_each_change_gives_one_event_even_through_a_kill(site, changing, user, take_events):
    rng = random.Random(17)
    user.env["SITECRAWLER_WEBHOOK"] = site.url("/hook")
    for _ in range(70):
        changing.add_page()
    user.crawl(site.url(), "--max-pages", 30)
    user.crawl(site.url())
    assert take_events() == []
    for is_killed in (False, True):
        chosen, before = rng.sample(sorted(changing.pages), 24), set(changing.pages)
        expected = [edit(changing.pages, path) for path in chosen[4:]]
        for path in chosen[:4]:
            del changing.pages[path]
            changing.add_page()
        expected += [("withdrawn" if path in before else "new", path) for path in before ^ changing.pages.keys()]
        found = []
        if is_killed:
            # The site stalls partway, so the kill comes after a commit and before the end.
            changing.fail(lambda *_: slowly(60, ""), after=50)
            crawl = user.start("sitecrawler", "crawl", site.url())
            wait_until(lambda found=found: found.extend(take_events()) or found)
            crawl.kill()
            crawl.communicate()
            changing.recover()
            found += take_events()
            assert 0 < len(found) < len(expected)
        user.crawl(site.url())
        assert sorted(found + take_events()) == sorted(expected)
    assert not site.hits["/hook"]


def test_workers_share_the_backlog_and_the_news(site, changing, user, workers, take_events):
    workers.finish(workers.start(2, "crawl", site.url()))
    changing.add_page()
    expected = [edit(changing.pages, "/p/1.html"), ("new", "/p/9.html")]
    workers.finish(workers.start(2, "crawl", site.url()))
    assert take_events() == expected


def test_a_deeper_crawl_or_another_reading_of_a_page_is_no_news(site, changing, user, take_events):
    user.write("shout.py", PIPELINE)
    user.env["PYTHONPATH"] += f":{user.home}"
    piped = ["--content", "body", "-s", 'ITEM_PIPELINES={"shout.Pipeline": 1}']
    user.crawl(site.url(), "--depth", 0)
    user.crawl(site.url())
    assert "9 changed" in user.crawl(site.url(), *piped[:2])
    assert "9 changed" in user.crawl(site.url(), *piped)
    expected = [edit(changing.pages, "/p/1.html")]
    user.crawl(site.url(), *piped)
    assert take_events() == expected


def test_a_moved_page_is_no_news_but_one_that_redirects_to_the_home_page_is_withdrawn(
    site, changing, user, take_events
):
    user.crawl(site.url())
    site.pages |= {"/moved": changing.html("/p/1.html"), "/p/1.html": redirect("/moved", 301)}
    site.pages["/p/2.html"] = redirect("/", 301)
    assert "2 gone" in user.crawl(site.url())
    assert take_events() == [("withdrawn", "/p/2.html")]


def test_a_site_that_moves_to_another_domain_gives_no_event(site, web, changing, user, take_events):
    user.crawl(site.url())
    web.otherwise = site.otherwise
    site.otherwise = lambda seen: redirect(web.url(seen.path), 301)
    user.crawl(site.url())
    assert take_events() == []
    changing.add_page()
    user.crawl(site.url())
    assert take_events() == [("new", "/p/9.html")]


def test_backlog_that_has_failed_is_no_news_but_a_new_page_that_has_failed_is(site, user, take_events):
    site.pages |= {"/": linking("/old", "/unborn"), "/old": Reply(status=401), "/late": Reply(status=401)}
    user.crawl(site.url())
    site.pages["/"] += linking("/late")
    user.crawl(site.url())
    site.pages |= {path: f"The text of {path}. {linking('/child')}" for path in ("/old", "/child")}
    site.pages |= {"/late": "It came late.", "/unborn": "It is here now."}
    user.crawl(site.url())
    assert take_events() == [("new", "/late"), ("new", "/unborn")]


def test_an_edit_of_a_listed_page_gives_one_event(site, parking_site, user, collector, take_events):
    changing = ChangingSite(site, parking_site, pages=1, notices=2)
    collector.collect_by("news.yaml", changing.config)
    user.crawl(site.url())
    assert take_events() == []
    expected = [edit(changing.notices, "/news/2.html")]
    user.crawl(site.url())
    collector.collect_by("news.yaml", changing.config)
    assert take_events() == expected
