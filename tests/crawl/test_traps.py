"""Tests that traps end and are named, and that real sites which resemble them lose no page."""

import calendar
import itertools
import random
import re
import shlex
from datetime import date, timedelta
from hashlib import md5
from urllib.parse import parse_qsl, quote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.config.site import load_site_config
from sitecrawler.crawl.fingerprints import FingerprintIndex, Originality, PageParts
from sitecrawler.crawl.scope import is_denied
from sitecrawler.crawl.task import TaskOutcome
from sitecrawler.crawl.url_patterns import TrapKind
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.runs.crawl_job import CrawlJob
from tests.support.site import Reply, linking, showing

ROOT = "http://h.test"
LIMIT = 60
HUGE_DEPTH = 1_000_000
TODAY = date(2026, 5, 4)


def page(title, text="", *hrefs):
    return f"<title>{title}</title><h1>{title}</h1><p>{text}</p>{linking(*hrefs)}"


def query(path):
    return dict(parse_qsl(urlsplit(path).query))


def token(value):
    return md5(str(value).encode()).hexdigest()


def word(number):
    return "".join(chr(ord("g") + int(digit)) for digit in f"{number:04}")


class Crawl:
    """Runs the frontier on a site that is a function from a path to its HTML, or to None for a 404."""

    def __init__(self, folder, serve, restart_every=None, **arguments):
        config = load_site_config({"start": ROOT, "depth": HUGE_DEPTH, "trap_limit": LIMIT} | arguments)
        self.paths, rng, in_flight = [], random.Random(0), []
        job = CrawlJob(config, {"SITECRAWLER_DATA": folder}, per_host=8)
        while in_flight := [*in_flight, *iter(job.frontier.lease, None)]:
            lease = in_flight.pop(rng.randrange(min(len(in_flight), 3)))
            self.paths.append(lease.task.url.removeprefix(ROOT))
            assert len(self.paths) < 5000, f"it does not end: {self.paths[-5:]}"
            self._answer(job, lease, serve(self.paths[-1]))
            if restart_every and len(self.paths) % restart_every == 0:
                job.commit()
                job.queue.close(keep=True)
                job, in_flight = CrawlJob(config, {"SITECRAWLER_DATA": folder}, per_host=8), []
        self.summary = job.finish("finished", "")
        assert job.exit_status == 0, self.summary
        self.kinds = {trap.kind for trap in job.stats.traps.found.values()}

    @staticmethod
    def _answer(job, lease, html):
        task = lease.task
        if html is None:
            lease.record(TaskOutcome.FAILED)
        else:
            parsed = parse_page(HtmlSource(task.url, html, images_selector="all"))
            parts = parsed.title, parsed.text, parsed.other_text, parsed.links.hrefs, parsed.images.urls
            job.traps.add_content(task.url, PageParts(*parts, parsed.references))
            lease.record_page(parsed.links)
            job.frontier.enqueue(*map(task.follow_link, job.follower.filter_links(task, parsed.links.hrefs)))
        job.frontier.acknowledge(lease)


def any_path(path):
    return page("Welcome", "We make things.", "a/", "b/", "c/") + showing("img/shop.jpg")


def any_path_that_names_itself(path):
    return page(f"Nothing at {path}", f"You asked for {path}.", "news/", "help/faq.html", "shop/index.html")


def any_numbered_path_that_names_itself(path):
    return page("Folder", f"You asked for {path}.", "1/", "2/", "3/")


def any_path_by_its_last_name(path):
    return page(f"About {word(len(path.split('/')[-2]))}", "Our page.", "a/", "bb/", "ccc/", "dddd/")


def any_path_with_a_counter(path):
    return page("Welcome", f"You are visitor {int(token(path)[:6], 16)}.", "a/", "b/", "c/")


def with_session_ids(make_id, text="A real page."):
    counter = itertools.count(1)

    def serve(path):
        number, session = int(urlsplit(path).path.strip("/p") or 0), make_id(next(counter))
        targets = [0, 1, 2, *(child for child in (2 * number + 1, 2 * number + 2) if child < 20)]
        return page(f"On {word(number)}", text.format(session), *(f"/p{target}?s={session}" for target in targets))

    return serve


def with_an_id_in_each_link(url, make_id=str):
    counter = itertools.count(5000)

    def serve(path):
        number = int(match[1]) if (match := re.search(r"/p(\d+)", path)) else 0
        targets = [0, 1, 2, *(child for child in (2 * number + 1, 2 * number + 2) if child < 20)]
        return page(f"On {word(number)}", "", *(url.format(page=each, id=make_id(next(counter))) for each in targets))

    return serve


def login_with_next(path):
    back = quote(path, safe="")
    return page(urlsplit(path).path.title(), f"Then you go to {path}", f"/login?next={back}", f"/join?next={back}")


def login_with_a_captcha(path):
    return login_with_next(path) + showing(f"/code.php?r={token(path)}")


def pager_that_repeats_its_query(path):
    own = path if "?" in path else "/list?sort=new"
    return page("Notices", f"On {word(int(query(path).get('page', 1)))}", *(f"{own}&page={n}" for n in (1, 2, 3)))


def month_calendar(entries=(), title="{name} {year}"):
    def serve(path):
        index = int(query(path).get("m", 2026 * 12 + 4))
        year, month = index // 12, index % 12 + 1
        rows = calendar.monthcalendar(year, month)
        grid = "".join("<tr>" + "".join(f"<td>{day or ''}" for day in row) for row in rows)
        text = f"Concert of {word(index)}" if (year, month) in entries else "No events."
        heading = title.format(name=calendar.month_name[month], year=year, month=month)
        return page(heading, text, f"/cal?m={index - 1}", f"/cal?m={index + 1}") + f"<table>{grid}</table>"

    return serve


def calendar_with_views(path):
    view, day = query(path).get("view", "month"), date.fromisoformat(query(path).get("date", str(TODAY)))
    step = timedelta({"day": 1, "week": 7, "month": 30}[view])
    hrefs = [f"/cal?view={view}&date={other}" for other in (day - step, day + step)]
    hrefs += [f"/cal?view={other}&date={day}" for other in ("day", "week", "month")]
    title = {"day": f"{day:%A, %B %d, %Y}", "week": f"Week {day:%W, %Y}", "month": f"{day:%B %Y}"}[view]
    footer = f"<footer>Made in 0.{day.toordinal()} s</footer>"
    return page(title, f"Nothing is planned for {day}.", *hrefs) + footer


def calendar_with_years(path):
    year, *month = map(int, re.findall(r"\d+", path) or [2090])
    if month:
        return page(f"{calendar.month_name[month[0]]} {year}", "No events.", f"/cal/{year}")
    return page(
        f"Calendar {year}", "", f"/cal/{year - 1}", f"/cal/{year + 1}", *(f"/cal/{year}/{n}" for n in range(1, 13))
    )


def endless_pager(text):
    def serve(path):
        number = int(query(path).get("page", 1))
        return page("Results", text.format(number), f"/find?page={number + 1}")

    return serve


TRAPS = {
    "any path": (any_path, TrapKind.GROWING_PATH, 150),
    "any path, which the page names": (any_path_that_names_itself, TrapKind.GROWING_PATH, 200),
    "any path, by its last name": (any_path_by_its_last_name, TrapKind.GROWING_PATH, 300),
    "hex session id": (with_session_ids(token), TrapKind.SESSION_ID, 200),
    "counted session id": (with_session_ids(str), TrapKind.SESSION_ID, 200),
    "session id in the text": (with_session_ids(token, "Your visit is {}."), TrapKind.SESSION_ID, 200),
    "a number in each link": (with_an_id_in_each_link("/p{page}?s={id}"), TrapKind.SESSION_ID, 120),
    "a number in each path": (with_an_id_in_each_link("/shop/{id}/p{page}"), TrapKind.SESSION_ID, 120),
    "any numbered path": (any_numbered_path_that_names_itself, TrapKind.GROWING_PATH, 150),
    "any path, with a counter": (any_path_with_a_counter, TrapKind.GROWING_PATH, 400),
    "next, with a captcha": (login_with_a_captcha, TrapKind.GROWING_QUERY, 150),
    "years and months": (calendar_with_years, TrapKind.CALENDAR, 500),
    "next": (login_with_next, TrapKind.GROWING_QUERY, 150),
    "repeated query": (pager_that_repeats_its_query, TrapKind.GROWING_QUERY, 150),
    "months": (month_calendar(), TrapKind.CALENDAR, 150),
    "Chinese months": (month_calendar(title="{year}年{month}月"), TrapKind.CALENDAR, 150),
    "days, weeks and months": (calendar_with_views, TrapKind.CALENDAR, 400),
    "empty pages": (endless_pager("No results."), TrapKind.COPIES, 100),
    "numbered empty pages": (endless_pager("No results on page {}."), TrapKind.NUMBERED_PAGES, 150),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_ends_and_is_named(tmp_path, name):
    serve, kind, most = TRAPS[name]
    crawl = Crawl(tmp_path, serve)
    assert kind in crawl.kinds
    assert len(crawl.paths) <= most
    assert re.search(rf"Traps +\w.*: [\d,]+ URLs? skipped, such as {ROOT}/", crawl.summary)
    assert f"--trap-limit {LIMIT * 10}\n" in crawl.summary


def test_a_calendar_with_views_ends_early_at_the_default_depth(tmp_path):
    assert Crawl(tmp_path, calendar_with_views, depth=16).kinds == {TrapKind.CALENDAR}


def test_a_calendar_is_named_although_depth_ends_it(tmp_path):
    assert Crawl(tmp_path, month_calendar(), depth=16, trap_limit=2000).kinds == {TrapKind.CALENDAR}


@pytest.mark.parametrize("name", ["any path", "next", "repeated query", "months", "empty pages"])
def test_the_suggested_deny_keeps_a_crawl_out_of_the_trap(tmp_path, name):
    serve = TRAPS[name][0]
    (deny,) = shlex.split(re.search(r"--deny (.*)", Crawl(tmp_path, serve).summary)[1])
    assert len(Crawl(tmp_path, serve, deny=deny, trap_limit=0).paths) < 20


@pytest.mark.parametrize("name", ["any path", "any path, by its last name", "next", "months"])
def test_a_trap_ends_in_a_crawl_that_is_resumed(tmp_path, name):
    assert len(Crawl(tmp_path, TRAPS[name][0], restart_every=150).paths) < 1500


def test_session_ids_lose_no_page_and_are_not_to_be_denied(tmp_path):
    crawl = Crawl(tmp_path, with_session_ids(token))
    assert {urlsplit(path).path for path in crawl.paths} == {"/", *(f"/p{number}" for number in range(20))}
    assert "--deny" not in crawl.summary


def test_real_folders_in_the_place_of_a_session_id_are_fetched(tmp_path):
    sessions = with_an_id_in_each_link("/{id}/p{page}", token)
    real = chain(lambda n: page(f"On {word(n)}"), "/{}/index.html")
    real["/"] += linking("/p0")
    crawl = Crawl(tmp_path, lambda path: real.get(path) or sessions(path))
    assert crawl.kinds == {TrapKind.SESSION_ID}
    assert set(crawl.paths) >= set(real)
    assert {path.rpartition("/")[2] for path in crawl.paths} >= {f"p{number}" for number in range(20)}


COUNT = LIMIT + 40


def chain(make_page, url="/item/{}"):
    """Return a site whose pages are reached only from the one before."""
    paths = ["/", *(url.format(number) for number in range(1, COUNT))]
    return {path: make_page(n) + linking(*paths[n + 1 : n + 2]) for n, path in enumerate(paths)}


def index_of_bare_links(make_item, name=str):
    site = {"/": page("Home", "", f"/list?page={name(0)}")}
    for number in range(COUNT):
        following = [f"/list?page={name(number + 1)}"] if number + 1 < COUNT else []
        site[f"/list?page={name(number)}"] = page("Index", "", f"/item/{number}", *following)
        site[f"/item/{number}"] = make_item(number)
    return site


def numbered_tree():
    children = [[f"/{child}" for child in range(2 * n + 1, min(2 * n + 3, 2 * COUNT))] for n in range(2 * COUNT)]
    return {f"/{n or ''}": page(f"Page {n}", "", *hrefs) for n, hrefs in enumerate(children)}


def one_index_in_many_folders():
    site = {"/": page("Home", "", "/index.html", *(f"/books/{word(n)}/" for n in range(COUNT)))}
    for folder in ["/", *(f"/books/{word(n)}/" for n in range(COUNT))]:
        site[folder if folder != "/" else "/index.html"] = page("Contents", "", "text/")
        site[f"{folder}text/"] = page("Chapter", f"The story of {word(len(site))}.")
    return site


def mirrors_that_differ_at_the_end():
    site = {"/": page("Home", "", *(f"/v{version}/{word(0)}" for version in range(8)))}
    for version, number in itertools.product(range(8), range(30)):
        site[f"/v{version}/{word(number)}"] = page(f"Part {word(number)}", "As before.", word(number + 1))
        site[f"/v{version}/{word(30)}"] = page("Changes", f"New is {word(version)}.")
    return site


def folder_listings(*levels, title="Index of {}"):
    """Return a tree of listings with these names at each level, and a file in each of the last folders."""
    site, folders = {}, ["/"]
    for names in levels:
        site |= {folder: page(title.format(folder), "", *(f"{name}/" for name in names)) for folder in folders}
        folders = [f"{folder}{name}/" for folder in folders for name in names]
    for number, folder in enumerate(folders):
        site[folder] = page(title.format(folder), "", "notes.html")
        site[f"{folder}notes.html"] = page("Notes", f"About {word(number)}.")
    return site


def dead_links_before_good_ones():
    paths = [f"/view?id={token(number)}" for number in range(COUNT)]
    site = {"/": page("Home", "", "/all"), "/all": page("All", "", *paths)}
    site |= dict.fromkeys(paths, page("Sorry", "That has been taken down.", "/"))
    for number, path in enumerate(paths[-5:]):
        site[path] = page("Notice", f"About {word(number)}.", f"/view?id={token(-number - 1)}")
        site[f"/view?id={token(-number - 1)}"] = page("Annex", f"More about {word(number)}.")
    return site


REAL_SITES = {
    "shop": lambda: chain(lambda n: page(f"Model {n}", f"Price: ${10 + n % 7}.99")),
    "notices": lambda: chain(lambda n: page(f"第{n}号公告", f"本公告于{TODAY - timedelta(n)}发布。")),
    "gallery": lambda: chain(lambda n: page("Gallery") + showing(f"/pictures/{n}.jpg")),
    "gallery in folders": lambda: chain(lambda n: page("Gallery") + showing("full.jpg"), "/photo/{}/"),
    "albums": lambda: chain(lambda n: page("Album", "", f"x?a={n}", f"y?a={n}") + showing(f"i?a={n}"), "/v?a={}"),
    "videos": lambda: chain(lambda n: page("Video") + f'<iframe src="http://video.test/{n}"></iframe>'),
    "daily rates": lambda: chain(lambda n: page(f"Rates of {TODAY - timedelta(n)}", f"Dollar: 7.{1000 + n}")),
    "index of bare links": lambda: index_of_bare_links(lambda n: page("Item", f"About {word(n)}.")),
    "index with cursors": lambda: index_of_bare_links(lambda n: page(f"Item {n}"), token),
    "numbered tree": numbered_tree,
    "one index in many folders": one_index_in_many_folders,
    "mirrors": mirrors_that_differ_at_the_end,
    "listings of downloads": lambda: folder_listings([*map(word, range(30))], ["new", "old"], ["bsd", "mac"], ["arm"]),
    "listings of sources": lambda: folder_listings([*map(word, range(40))], ["src"], ["main"], ["java"], ["main"]),
    "dead links": dead_links_before_good_ones,
}


@pytest.mark.parametrize("name", REAL_SITES)
def test_a_real_site_of_one_pattern_loses_no_page(tmp_path, name):
    site = REAL_SITES[name]()
    crawl = Crawl(tmp_path, site.get)
    assert set(crawl.paths) >= set(site)
    assert not crawl.kinds


@pytest.mark.parametrize("name", ["index of bare links", "one index in many folders"])
def test_a_real_site_loses_no_page_when_its_crawl_is_resumed(tmp_path, name):
    site = REAL_SITES[name]()
    assert set(Crawl(tmp_path, site.get, restart_every=100).paths) >= set(site)


def test_equal_listings_that_are_no_loop_have_the_whole_limit(tmp_path):
    site = folder_listings([*map(word, range(40))], ["2025"], ["01"], ["01", "02"], title="Archive")
    assert set(Crawl(tmp_path, site.get, trap_limit=2000).paths) >= set(site)


def test_a_calendar_is_followed_from_entry_to_entry(tmp_path):
    years = range(2010, 2041, 2)
    crawl = Crawl(tmp_path, month_calendar({(year, 1) for year in years}))
    assert {f"/cal?m={year * 12}" for year in years} <= set(crawl.paths)


def test_a_skipped_url_is_fetched_once_a_real_page_links_to_it(tmp_path):
    pager, site = endless_pager("No results."), chain(lambda n: page(f"On {word(n)}"))
    site["/"] += linking("/find?page=1")
    site[f"/item/{COUNT - 1}"] += linking(*(f"/find?page={number}" for number in range(100)))
    crawl = Crawl(tmp_path, lambda path: site.get(path) or pager(path))
    assert crawl.kinds == {TrapKind.COPIES}
    assert {f"/find?page={number}" for number in range(100)} <= set(crawl.paths)


@pytest.mark.parametrize("name", ["any path", "months", "numbered empty pages"])
def test_a_trap_behind_many_real_pages_ends(tmp_path, name):
    serve, kind, most = TRAPS[name]
    site = chain(lambda n: page(f"On {word(n)}"))
    site[f"/item/{COUNT - 1}"] += linking("/trap/")
    crawl = Crawl(tmp_path, lambda path: site.get(path) or serve(path))
    assert kind in crawl.kinds
    assert len(crawl.paths) < 3 * (COUNT + most)


def test_a_limit_of_0_follows_every_link(tmp_path):
    assert len(Crawl(tmp_path, endless_pager("No results."), trap_limit=0, depth=COUNT).paths) == COUNT + 1


@given(st.text(), st.text(st.sampled_from("0123456789 -\n年月²٣May")), st.text("0123456789%/?=&a"))
def test_any_page_is_a_copy_of_itself_under_another_url(title, text, path):
    index, content = FingerprintIndex(), PageParts(title, text, text, [f"{ROOT}/{path}"], (), ())
    index.compare(f"{ROOT}/other", content._replace(text=f"{text} unlike"))
    index.compare(f"{ROOT}/1{path}", content)
    assert index.compare(f"{ROOT}/2{path}", content).originality is Originality.COPY


def serve_with_etags(site, serve):
    def answer(request):
        if request.path in ("/robots.txt", "/sitemap.xml") or (html := serve(request.path)) is None:
            return Reply(status=404)
        etag = f'"{token(html)}"'
        return Reply(status=304) if request.headers["If-None-Match"] == etag else Reply(html, headers={"ETag": etag})

    site.otherwise = answer


def mixed_site():
    """Return the real pages of a site that also has a calendar and a folder that answers any path, and its server."""
    real, months = index_of_bare_links(lambda n: page("Item", f"About {word(n)}.")), month_calendar()
    real["/"] += linking("/cal", "/any/")

    def serve(path):
        if path.startswith("/any/"):
            return page("Welcome", "We make things.", "a/", "b/", "c/")
        return months(path) if path.startswith("/cal") else real.get(path)

    return real, serve


def test_a_second_crawl_by_304s_ends_too_and_removes_nothing(site, user):
    real, serve = mixed_site()
    serve_with_etags(site, serve)
    arguments = (site.url(), "--depth", HUGE_DEPTH, "--trap-limit")
    assert "A calendar whose pages" in user.crawl(*arguments, LIMIT)
    first = set(user.pages())
    assert first >= set(real)
    site.log.clear()

    summary = user.crawl(*arguments, LIMIT // 2, "-L", "INFO")
    assert "A calendar whose pages" in summary
    assert "ever longer paths" in summary
    assert "'sitecrawler/traps/calendar': 2" in summary
    assert all(seen.headers["If-None-Match"] for seen in site.log if seen.path in real)
    assert first <= set(user.pages())
    assert len(user.pages()) < len(first) + 50


def test_workers_end_a_trap_and_lose_no_page(site, user, workers):
    real, serve = mixed_site()
    serve_with_etags(site, serve)
    site.pages["/"] = lambda request: workers.wait_for(2) or real["/"]
    summaries = workers.finish(workers.start(2, "crawl", site.url(), "--depth", HUGE_DEPTH, "--trap-limit", LIMIT))
    assert "ever longer paths" in "".join(summaries)
    assert set(user.pages()) >= set(real)


SPIDER = """
from sitecrawler.spiders.generic import GenericSpider

class Spider(GenericSpider):
    name = "own"

    async def parse(self, response):
        async for output in super().parse(response):
            yield output
        if response.meta["depth"] == 0:
            yield response.follow("/own?page=1", self.parse_own)

    def parse_own(self, response):
        if (number := int(response.url.rpartition("=")[2])) < 50:
            yield response.follow(f"/own?page={number + 1}", self.parse_own)
"""


def test_a_subclass_leaves_traps_but_its_own_callbacks_are_exempt(site, user):
    serve_with_etags(site, endless_pager("No results."))
    arguments = [f"-a{each}" for each in (f"start={site.url()}", "depth=1000", "trap_limit=10")]
    summary = user.run("scrapy", "runspider", user.install("own", SPIDER), *arguments).stderr
    assert "The same page under ever new URLs" in summary
    assert "/own?page=50" in site.hits
    assert "/find?page=50" not in site.hits


SLOW_PATTERN, SLUG = r"/news/(?:\w|\w\w|-){1,200}\.html$", "/news/" + "averylongheadline-" * 6 + "end.html.bak"


def test_a_regex_with_nested_repeats_is_decided_on_a_long_slug():
    config = load_site_config({"start": ROOT, "deny": r"/news/(\w+-?)+\.html$"})
    assert not is_denied(config, ROOT + SLUG)
    assert is_denied(config, ROOT + SLUG.removesuffix(".bak"))


@pytest.mark.parametrize(("option", "source"), [("deny", "link"), ("allow", "link"), ("deny", "sitemap")])
def test_a_regex_that_backtracks_fails_the_crawl(site, user, option, source):
    site.pages = {"/": page("Home", "", SLUG if source == "link" else "/"), "/sitemap.xml": Reply(status=404)}
    if source == "sitemap":
        site.pages["/sitemap.xml"] = Reply(site.url(SLUG), content_type="text/plain")
    summary = user.crawl(site.url(), f"--{option}", SLOW_PATTERN, status=1)
    assert f'The {option} pattern "{SLOW_PATTERN}" took over 1 s on {site.url(SLUG)}' in summary
