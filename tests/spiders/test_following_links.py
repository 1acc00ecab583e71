"""Tests which pages a crawl fetches, and at what depth."""

import itertools
import uuid

import pytest

from tests.support.site import Reply, linking, redirect, slowly


def test_links_that_stock_scrapy_misses_or_mangles_are_followed(site, user):
    site.pages = {
        "/d/": linking("base", "slash", "frame", "script", "late", "gbk", "t"),
        "/d/base": f'<!-- {"x" * 5000} --><base href="/ok/"><a href="t">x</a>',
        "/d/slash": '<a href="\\a\\t">x</a>',
        "/d/frame": '<frameset><frame src="t1"></frameset>',
        "/d/script": '<script>window.location="t2"</script>',
        "/d/late": '<html><body></body></html><a href="t3?a[]=1|2">x</a>',
        "/d/gbk": Reply('<meta charset="gb2312"><a href="t?q=洪">x</a>'.encode("gbk"), content_type="text/html"),
        "/d/t": lambda request: linking(f"t;jsessionid={uuid.uuid4().hex}"),
    }
    targets = ["/ok/t", "/a/t", "/d/t1", "/d/t2", "/d/t3?a[]=1|2", "/d/t?q=%BA%E9"]
    site.pages |= dict.fromkeys(targets, "reached")
    user.run("scrapy", "crawl", "generic", "-a", f"start={site.url('/d/')}", "-a", "_job=from-scrapyd")
    assert site.hits == dict.fromkeys(site.pages, 1)
    assert user.pages().keys() == site.pages.keys()


def test_an_endless_chain_ends_at_the_depth_limit_and_the_summary_says_so(site, user):
    site.otherwise = lambda request: linking(f"?t={int(request.path.partition('=')[2] or 0) + 1}")
    summary = user.crawl(site.url("/d/"))
    assert sorted(user.depths().values()) == list(range(17))
    assert "at the depth limit of 16, with 1 URL beyond it" in summary


def test_a_short_path_that_answers_last_still_sets_the_depths(site, user):
    site.pages = {
        "/": linking("/slow", "/long1"),
        "/slow": slowly(1, linking("/moved")),
        "/long1": linking("/long2"),
        "/long2": linking("/moved"),
        "/moved": redirect("/hidden"),
        "/hidden": '<meta name="robots" content="noindex">' + linking("/a"),
        "/a": linking("/b"),
        "/b": linking("/c"),
    }
    user.crawl(site.url(), "--depth", 4)
    assert user.depths() == {"/": 0, "/slow": 1, "/long1": 1, "/long2": 2, "/a": 3, "/b": 4}
    assert site.hits == dict.fromkeys(site.pages, 1)


def test_a_redirect_adds_no_depth_and_its_target_is_fetched_once(site, user, web):
    site.pages = {
        "/": linking("/old", "/older", "/new", "/refresh", "/gbk", "/away", "/rar", "/mail"),
        "/old": redirect("/new#top", 301),
        "/older": redirect("old", 308),
        "/new": "new",
        "/refresh": '<meta http-equiv="refresh" content="0;url=/after">',
        "/after": "after",
        "/gbk": redirect("/q?w=洪".encode("gbk").decode("latin-1")),
        "/q?w=%BA%E9": "found",
        "/away": redirect("http://other.test/"),
        "/rar": redirect("/a.rar"),
        "/mail": redirect("mailto:a@other.test"),
    }
    summary = user.crawl(site.url(), "--depth", 1)
    assert user.depths() == {"/": 0, "/new": 1, "/refresh": 1, "/after": 1, "/q?w=%BA%E9": 1}
    assert site.hits.keys() == site.pages.keys()
    assert (site.hits["/new"], web.log) == (1, [])
    assert "URLs redirected" in summary


def test_a_page_that_redirects_back_to_itself_for_a_cookie_or_a_session_is_stored(site, user):
    def require_cookie(cookie, bounce, page):
        return lambda request: page if cookie in request.headers.get("Cookie", "") else bounce

    site.pages = {
        "/": require_cookie("a=1", redirect("/", Set_Cookie="a=1"), linking("/gated", "/java")),
        "/gated": require_cookie("b=1", redirect("/gate"), linking("/inside")),
        "/gate": redirect("/gated", Set_Cookie="b=1"),
        "/inside": "inside",
        "/java": redirect("/java;jsessionid=42"),
        "/java;jsessionid=42": "java",
    }
    user.crawl(site.url())
    assert user.depths() == {"/": 0, "/gated": 1, "/java": 1, "/inside": 2}
    assert user.failures() == {}


def test_the_scope_follows_where_the_start_redirects(user, web):
    web.pages = {
        "http://old.test/": redirect("http://stub.test/"),
        "http://stub.test/": '<script>location.replace("http://new.test/")</script>',
        "http://new.test/": linking("/a", "http://www.new.test/b", "http://sub.new.test/", "http://new.test:81/"),
        "http://new.test/a": "a",
        "http://www.new.test/b": "b",
    }
    summary = user.crawl("old.test", "-s", "DOWNLOAD_DELAY=0")
    assert web.hits == dict.fromkeys(web.pages, 1)
    assert "2 outside the scope" in summary
    assert "The start led to new.test, stub.test" in summary


def test_path_scope_is_the_folders_in_which_the_starts_land_whichever_answers_first(site, user):
    site.pages = {
        "/docs": slowly(0.5, redirect("/docs/")),
        "/docs/": linking("/outside"),
        "/blog/index.html": linking("/docs/only-linked-from-the-blog", "/outside"),
        "/docs/only-linked-from-the-blog": "found",
    }
    user.crawl(site.url("/docs"), site.url("/blog/index.html"), "--scope", "path")
    assert site.hits == dict.fromkeys(site.pages, 1)


def test_a_config_file_narrows_the_crawl_and_picks_the_text(site, user):
    site.pages = {
        "/": f"<nav>{linking('/n/menu')}</nav><main><p id=t>chosen</p>{linking('/n/1', '/n/1?print', '/about')}</main>",
        "/n/1": "neither selector matches here",
    }
    (user.home / "site.yaml").write_text(f"start: {site.url()}\nallow: /n/\ndeny: print\nlinks: main\ncontent: '#t'")
    summary = user.crawl("--config", "site.yaml")
    assert site.hits == dict.fromkeys(site.pages, 1)
    assert user.pages()["/"]["text"] == "chosen"
    for note in ("1 matched deny", "1 did not match allow", '"content" selector matched nothing on 1 page'):
        assert note in summary


def test_files_are_not_downloaded_and_pages_with_odd_headers_are(site, user):
    megabytes = itertools.count()
    film = (bytes(2**20) for sent in megabytes if sent < 1000)
    site.pages = {
        "/": linking("/a.rar", "/film", "/download.jsp", "/untyped", "/mistyped", "/missing"),
        "/film": Reply(itertools.islice(film, 1000), content_type="video/mp4"),
        "/download.jsp": Reply(b"Rar!\x1a ..."),
        "/untyped": Reply("<p>untyped</p>", content_type=None, headers={"Age ": 1, "X Y": 2, "Long": "x" * 20_000}),
        "/mistyped": Reply("<p>mistyped</p>", content_type="text/html,charset=utf-8"),
        "/missing": Reply("{}", 404, content_type="application/json"),
    }
    summary = user.crawl(site.url())
    assert user.pages().keys() == {"/", "/untyped", "/mistyped"}
    assert user.failures().keys() == {"/missing"}
    assert "/a.rar" not in site.hits
    assert next(megabytes) < 12
    assert "3 not HTML" in summary


@pytest.mark.parametrize("limits", [[], [5, 5]])
@pytest.mark.parametrize("back_to", ["/", "/3"])
def test_pages_that_share_one_cookie_check_are_all_stored(site, user, back_to, limits):
    def gated(request):
        return "in" if "s=1" in request.headers["Cookie"] else redirect("/gate", Set_Cookie="balancer=1")

    paths = [f"/{number}" for number in range(12)]
    site.pages = {"/": Reply(linking(*paths), headers={"Set-Cookie": "language=en"})} | dict.fromkeys(paths, gated)
    site.pages |= {"/gate": slowly(0.2, redirect(back_to, Set_Cookie="s=1")), "/0": slowly(0.6, gated)}
    for total in itertools.accumulate(limits):
        user.crawl(site.url(), "--max-pages", 5)
        assert len(user.pages()) == total
    user.crawl(site.url())
    assert user.depths() == {"/": 0} | dict.fromkeys(paths, 1)


def test_the_page_that_a_cookie_check_leads_back_to_counts_once(site, user):
    def gated(request):
        return "in" if "s=1" in request.headers.get("Cookie", "") else redirect("/gate")

    site.pages = {"/": linking("/a"), "/a": gated, "/gate": redirect("/a", Set_Cookie="s=1")}
    summary = user.crawl(site.url())
    assert site.hits["/gate"] == 2  # The new cookie causes a retry.
    assert user.pages().keys() == {"/", "/a"}
    assert "Stored   2 pages" in summary


def refresh(to, cookie=None):
    return Reply(f'<meta http-equiv="refresh" content="0;url={to}">', headers={"Set-Cookie": cookie})


@pytest.mark.parametrize(
    ("without_cookie", "gate"),
    [
        (refresh("/", "s=1"), None),
        (refresh("/gate"), redirect("/", Set_Cookie="s=1")),
        (redirect("/gate"), refresh("/", "s=1")),
    ],
)
def test_a_refresh_may_be_part_of_a_cookie_check(site, user, without_cookie, gate):
    site.pages = {"/": lambda request: linking("/in") if "Cookie" in request.headers else without_cookie}
    site.pages |= {"/gate": gate, "/in": "in"}
    user.crawl(site.url())
    assert (user.depths(), user.failures()) == ({"/": 0, "/in": 1}, {})


def test_a_cookie_check_by_refresh_below_the_start_is_no_loop(site, user):
    site.pages = {"/": linking("/in"), "/gate": refresh("/in", "s=1")}
    site.pages["/in"] = lambda request: "in" if "Cookie" in request.headers else redirect("/gate")
    assert "0 URLs" in user.crawl(site.url())
    assert user.depths() == {"/": 0, "/in": 1}


def test_a_session_id_that_is_new_on_every_response_creates_no_extra_pages(site, user):
    def page(request):
        token = uuid.uuid4().hex
        return linking(*(f"/{name}?sid={token}" for name in "abc"))

    site.pages["/"] = lambda request: redirect(f"/a?sid={uuid.uuid4().hex}")
    site.otherwise = page
    user.crawl(site.url(), "--depth", 3)
    assert user.pages().keys() == {"/a", "/b", "/c"}


def test_short_pages_whose_scripts_may_redirect_to_each_other_are_both_stored(site, user):
    site.pages = {
        "/": "Desk<script>if (small) location='/m'</script>",
        "/m": "Phone<script>if (big) location='/'</script>",
    }
    user.crawl(site.url())
    assert (user.pages().keys(), user.failures()) == ({"/", "/m"}, {})


def test_loops_are_listed_even_when_another_redirect_runs_into_one(site, user):
    site.pages = {"/": linking("/a", "/late", "/c"), "/a": redirect("/b"), "/b": redirect("/a")}
    site.pages["/late"] = slowly(1.5, redirect("/a"))
    site.pages |= {"/c": '<meta http-equiv="refresh" content="0;url=/d">', "/d": "<script>location='/c'</script>"}
    user.crawl(site.url())
    failures = user.failures()
    assert all("redirect loop" in failures[path]["reason"] for path in ("/a", "/c"))


def test_a_start_page_without_links_gives_a_warning(site, user):
    site.pages["/"] = '<script>var to = "/index.asp"; location.href = to</script>'
    assert "little text and no link" in user.crawl(site.url())
