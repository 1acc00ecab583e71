"""Tests which responses a crawl's guard holds back from the store, which it accepts, and how it recovers."""

from email.utils import parsedate_to_datetime

import pytest

from tests.support.changing_site import FAULTS, ChangingSite, bare
from tests.support.site import Reply, linking, redirect


@pytest.fixture
def harbour(site, parking_site):
    return ChangingSite(site, parking_site, pages=9)


def get_contents(user):
    return {path: (page["title"], page["text"], page["changed_at"]) for path, page in user.pages().items()}


def unknown_error_text(site, seen):
    return site.framed("Hoppla", f"<p>Hier gibt es gerade nichts. Vorgang {len(site.log)}</p>")


def paywall(site, seen):
    title = site.pages[seen.path][0]
    return site.framed(title, f"<h1>{title}</h1><p>Nur mit Abonnement.</p>")


def long_notice_under_each_title(site, seen):
    return site.framed(site.pages[seen.path][0], f"<p>{'Wir bauen gerade um und sind bald wieder da. ' * 40}</p>")


def long_notice_under_other_titles(site, seen):
    return site.framed(f"Read {seen.path}", f"<p>{'Wir bauen gerade um und sind bald wieder da. ' * 40}</p>")


def teaser(site, seen):
    title, text = site.pages[seen.path]
    return site.framed(title, f"<h1>{title}</h1><p>{text[:60]}…</p><p>Weiterlesen mit Abonnement.</p>")


def accidental_noindex(site, seen):
    return Reply(site.html(seen.path), headers={"X-Robots-Tag": "noindex"})


def redirect_to_login(site, seen):
    if seen.path.startswith("/login"):
        return FAULTS["login form"](site, seen)
    return redirect(f"/login?next={seen.path}")


INNER_PAGE_FAULTS = ["login form", "not found text", "empty body", "browser check", "404", "diverted to parking"]
INNER_PAGE_FAULTS += [
    unknown_error_text,
    long_notice_under_other_titles,
    paywall,
    accidental_noindex,
    redirect_to_login,
    lambda site, seen: redirect("/", 301),
]
INNER_PAGE_FAULTS = [lambda site, seen: Reply("no", 401), teaser, long_notice_under_each_title, *INNER_PAGE_FAULTS]
WHOLE_SITE_FAULTS = [
    "maintenance",
    "long foreign notice",
    "moved to parking",
    "diverted to parking",
    "empty body",
    unknown_error_text,
]


@pytest.mark.parametrize(
    ("spared", "faults"), [(["/"], INNER_PAGE_FAULTS), ([], WHOLE_SITE_FAULTS)], ids=["inner pages", "whole site"]
)
def test_a_failing_site_changes_no_stored_page_or_validator(harbour, user, spared, faults):
    user.crawl(harbour.url())
    before = get_contents(user)
    for fault in faults:
        harbour.fail(fault, spared)
        summary = user.crawl(harbour.url(), status=1)
        assert "Held back" in summary, fault
        assert "--accept-changes" in summary
        assert get_contents(user) == before, fault
    assert any(failure["reason"].startswith("held back") for failure in user.failures().values())

    harbour.recover()
    harbour.bodies_sent.clear()
    assert "0 new, 0 changed, 10 unchanged, 0 gone" in user.crawl(harbour.url())
    assert (harbour.bodies_sent, user.failures()) == ([], {})


def test_an_outage_late_in_a_crawl_is_not_taken_for_deleted_pages(site, parking_site, user):
    harbour = ChangingSite(site, parking_site, pages=20)
    user.crawl(harbour.url())
    harbour.fail("404", ["/"], after=18)
    assert "Held back" in user.crawl(harbour.url(), status=1)
    assert len(user.pages()) == 21


def test_an_outage_of_one_folder_is_noticed_although_the_latest_pages_are_elsewhere(site, parking_site, user):
    harbour = ChangingSite(site, parking_site, pages=6, notices=2)
    user.crawl(harbour.url())
    before, last = user.pages().keys(), list(harbour.pages)[-1]
    user.crawl(harbour.url(), "--max-pages", 4)
    assert site.hits[last] == 1
    harbour.fail("moved to parking", ["/", *harbour.list_paths, *harbour.notices])
    user.start("sitecrawler", "crawl", harbour.url()).communicate()
    assert (site.hits[last], user.pages().keys()) == (2, before)


@pytest.mark.parametrize("new_pages", [0, 1])
def test_a_late_outage_that_says_not_found_removes_and_adds_no_page(site, parking_site, user, new_pages):
    harbour = ChangingSite(site, parking_site, pages=10)
    user.crawl(harbour.url())
    for _ in range(new_pages):
        harbour.add_page()
    user.crawl(harbour.url(), "--max-pages", 11 if new_pages else 8)
    before = get_contents(user)
    harbour.fail("not found text")
    assert "Held back" in user.crawl(harbour.url(), status=1)
    assert get_contents(user) == before


def test_pages_that_all_redirect_to_one_page_of_another_site_have_not_moved(site, parking_site, user):
    harbour = ChangingSite(site, parking_site, pages=10)
    user.crawl(harbour.url())
    before = get_contents(user)
    harbour.fail("moved to parking", ["/", *list(harbour.pages)[3:]])
    assert "Held back 3 pages" in user.crawl(harbour.url(), status=1)
    assert get_contents(user) == before
    user.crawl(harbour.url(), "--accept-changes")
    assert len(user.pages()) == len(before) - 3


def test_an_error_that_keeps_a_long_disclaimer_is_held_back(site, user):
    disclaimer = "<p>本网站所发布的信息仅供参考，最终以正式文件为准，未经许可不得转载或用于其他用途，特此声明。</p>"
    site.pages = {
        f"/{n}": bare("港务局", f"<h1>第{n}号通知</h1><p>第{n}号泊位关闭。</p>{disclaimer}") for n in range(4)
    }
    start = site.pages["/"] = linking(*site.pages)
    user.crawl(site.url())
    before = get_contents(user)
    site.pages, site.otherwise = {"/": start, "/robots.txt": ""}, bare("港务局", f"<h1>出错了</h1>{disclaimer}")
    assert "Held back 4 pages" in user.crawl(site.url(), status=1)
    assert get_contents(user) == before


def test_pages_that_a_healthy_site_deletes_with_status_200_are_kept_and_fail_no_run(harbour, user):
    user.crawl(harbour.url())
    before, deleted = get_contents(user), list(harbour.pages)[:3]
    harbour.pages = {path: page for path, page in harbour.pages.items() if path not in deleted}
    harbour.fail(unknown_error_text, ["/", *harbour.pages])
    user.crawl(harbour.url())
    assert user.failures().keys() == set(deleted)
    assert [get_contents(user)[path] for path in deleted] == [before[path] for path in deleted]


def test_a_crawl_that_stops_early_stores_a_front_page_with_new_articles(harbour, user):
    user.crawl(harbour.url())
    harbour.pages.clear()
    for _ in range(9):
        harbour.add_page()
    assert "2 new, 1 changed" in user.crawl(harbour.url(), "--max-pages", 3)


def test_accept_changes_replaces_and_removes_for_one_run(harbour, user):
    user.crawl(harbour.url())
    harbour.fail("login form", ["/"])
    assert "9 changed" in user.crawl(harbour.url(), "--accept-changes")
    assert "10 unchanged" in user.crawl(harbour.url())
    harbour.fail("404", ["/"])
    user.crawl(harbour.url(), status=1)
    user.run("scrapy", "crawl", "generic", "-a", f"start={harbour.url()}", "-a", "accept_changes=true")
    assert list(user.pages()) == ["/"]

    assert "for one run" in user.crawl(harbour.url(), "--accept-changes", "--every", "1h", status=2)
    config = user.write("site.yaml", f"start: {harbour.url()}\naccept_changes: true")
    assert "for one run" in user.crawl("--config", config, status=2)


def test_real_changes_get_through_and_no_live_page_is_fetched_twice(site, parking_site, user):
    harbour = ChangingSite(site, parking_site, pages=15)

    def crawl():
        site.log.clear()
        summary = user.crawl(harbour.url())
        # A removal is preceded by a second request for that page, and by one health probe.
        assert sum(hits - 1 for path, hits in site.hits.items() if harbour.html(path)) <= 1
        assert max(site.hits.values()) <= 2
        assert {path: text in user.pages()[path]["text"] for path, (_, text) in harbour.pages.items()} == dict.fromkeys(
            harbour.pages, True
        )
        assert user.pages().keys() == {"/", *harbour.pages}
        return summary

    crawl()
    harbour.footer = "The site is down for maintenance on Sundays. Please log in to comment."
    assert "16 unchanged" in crawl()
    harbour.name, harbour.menu, harbour.footer = "Port authority", "Start", "All rights reserved"
    assert "1 changed, 15 unchanged" in crawl()  # Only the home page has the site's name in its title.
    harbour.pages = {path: (f"New {title}", harbour.new_text()) for path, (title, _) in harbour.pages.items()}
    assert "16 changed" in crawl()
    path, (title, text) = next(iter(harbour.pages.items()))
    harbour.pages[path] = f"{title} (unavailable)", f"{text} Closed for maintenance."
    assert "2 changed" in crawl()
    harbour.pages = dict(list(harbour.pages.items())[3:])
    assert "3 gone" in crawl()

    # The site is relaunched, with the same articles at other URLs and an entirely new home page.
    harbour.name = "Seaport"
    harbour.pages = {f"/article{path}": (text[:30], text) for path, (_, text) in harbour.pages.items()}
    assert "12 new, 1 changed, 0 unchanged, 12 gone" in crawl()


def test_pages_that_differ_only_in_their_figures_are_updated(harbour, user):
    for day in (1, 2):
        harbour.pages = {
            path: (title, f"{day}{path[3]} m, {day} kn, {day}0 t") for path, (title, _) in harbour.pages.items()
        }
        summary = user.crawl(harbour.url())
    assert "9 changed" in summary


def test_a_site_that_moves_to_another_host_is_followed(harbour, parking_site, user):
    user.crawl(harbour.url())
    parking_site.pages, parking_site.otherwise = {}, lambda seen: harbour.html(seen.path) or Reply(status=404)
    harbour.fail(lambda site, seen: redirect(parking_site.url(seen.path), 301))
    assert "10 new, 0 changed, 0 unchanged, 10 gone" in user.crawl(harbour.url())


@pytest.mark.parametrize(
    "block",
    [
        "captcha",
        "browser check",
        "maintenance",
        lambda site, seen: bare("Moment", "<form>Wie viel ist 3 + 4? <input name=answer></form>"),
    ],
)
def test_block_pages_are_not_stored_and_the_next_run_fetches_only_those_urls(harbour, site, user, block):
    spared = ["/", *list(harbour.pages)[:3]]
    harbour.fail(block, spared)
    assert "Held back 6 pages" in user.crawl(harbour.url(), status=1)
    assert user.pages().keys() == set(spared)
    harbour.recover()
    site.log.clear()
    user.crawl(harbour.url())
    assert (user.pages().keys(), len(site.hits)) == ({"/", *harbour.pages}, 6)


def test_a_first_crawl_stores_the_short_pages_that_ordinary_sites_have(site, user):
    guest_book = "<p>请输入验证码</p><form><textarea></textarea><input name=c></form>"
    for number in range(4):
        site.pages |= {
            f"/notice/{number}": bare(f"Maintenance {number}", f"<p>Down for maintenance on day {number}.</p>"),
            f"/broken/{number}": bare("Sorry", "<p>Page not found</p>"),
            f"/login?next={number}": bare("Sign in", "<form>Password <input type=password></form>"),
            f"/reply?to={number}": bare("留言", guest_book),
            f"/same/{number}": "One text",
        }
    site.pages |= {f"/page/{number}": f"Number {number}" for number in range(10)}
    site.pages["/"] = linking(*site.pages)
    user.crawl(site.url())
    # The one further request shows that the "not found" pages are no outage.
    assert (user.pages().keys(), site.hits.total()) == (site.pages.keys(), len(site.pages) + 1)


def test_a_maintenance_page_with_a_later_date_is_replaced_when_the_site_is_back(site, user):
    def dated(html, date):
        def answer(seen):
            since = seen.headers["If-Modified-Since"]
            if since and parsedate_to_datetime(since) >= parsedate_to_datetime(date):
                return Reply(status=304, content_type=None)
            return Reply(html, headers={"Last-Modified": date})

        return answer

    real = dated(bare("Harbour", f"<p>Tides and berths</p>{linking('/a')}"), "Mon, 01 Jun 2020 10:00:00 GMT")
    maintenance = dated(bare("Moment", f"<p>Gleich wieder da</p>{linking('/a')}"), "Tue, 02 Jun 2020 10:00:00 GMT")
    site.pages["/a"] = "heron"
    for start in (real, maintenance, maintenance, real):
        site.pages["/"] = start
        user.crawl(site.url())
    assert user.pages()["/"]["title"] == "Harbour"


def test_a_resumed_crawl_refetches_the_suspects_of_an_outage(harbour, user):
    user.crawl(harbour.url())
    before = get_contents(user)
    harbour.fail("404", ["/", *list(harbour.pages)[2:]])
    assert "2 pages that changed much or went away" in user.crawl(harbour.url(), "--max-pages", 4)
    harbour.recover()
    assert "0 gone" in user.crawl(harbour.url())
    assert get_contents(user) == before


def test_a_crawl_that_was_stopped_on_a_parked_domain_starts_afresh(harbour, user):
    user.crawl(harbour.url())
    harbour.fail("moved to parking")
    user.run("sitecrawler", "crawl", harbour.url(), "-s", "CLOSESPIDER_PAGECOUNT=4")
    harbour.recover()
    assert "Crawling" in user.crawl(harbour.url())
    assert len(user.records("export", "pages")) == 10


@pytest.mark.parametrize("encoding", ["utf-8", "big5"])
def test_a_page_in_another_encoding_than_it_declares_does_not_replace_a_good_one(site, user, encoding):
    html = "<title>招標公告</title><p>本項目採用公開招標方式，歡迎符合條件的供應商參加投標。</p>"
    site.pages["/"] = html
    user.crawl(site.url())
    site.pages["/"] = Reply(html.encode(encoding), content_type="text/html; charset=gbk")
    assert "Name the site's encoding" in user.crawl(site.url(), status=1)
    assert user.pages()["/"]["title"] == "招標公告"


def test_all_workers_report_the_same_held_back_pages(harbour, user, redis):
    user.env["SITECRAWLER_REDIS"] = redis.url
    user.crawl(harbour.url())
    before = get_contents(user)
    harbour.fail(unknown_error_text, ["/"])
    for process in [user.start("sitecrawler", "crawl", harbour.url()) for _ in range(2)]:
        assert "Held back 9 pages" in user.wait(process, status=1).stderr
    assert get_contents(user) == before


def test_a_warning_counts_a_replayed_page_once(site, parking_site, user):
    harbour = ChangingSite(site, parking_site, pages=3)
    user.crawl(site.url())
    harbour.pages["/p/1.html"] = ("Winter timetable", "Boats leave at nine.")
    assert "matched nothing on 4 pages" in user.crawl(site.url(), "--content", "#absent")
