"""Tests that robots.txt is read as RFC 9309 specifies."""

import gzip
import itertools
import json
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.settings import Settings

from sitecrawler.middlewares.robots_parser import RobotsParser, remove_bom, truncate_rules
from tests.support.site import Reply, linking, redirect

AGENT = "sitecrawler/1.0"
BACKUP, NEWS = (quote(f"/{name}", encoding="gbk") for name in ("备份", "新闻"))
RULES = "User-agent: *\nDisallow: /closed\n"
PADDING = b"# padding\n" * 1_200_000


def is_allowed(body, path, agent=AGENT):
    crawler = SimpleNamespace(settings=Settings({"USER_AGENT": agent}), spider=None)
    return RobotsParser.from_crawler(crawler, truncate_rules(remove_bom(body))).allowed(f"http://h.test{path}", agent)


@pytest.mark.parametrize(
    ("rule", "closed", "open_"),
    [
        ("/备份".encode("gbk"), BACKUP + "/1", NEWS),
        ("/备份".encode("gbk"), BACKUP.lower(), "/"),
        (BACKUP.encode(), BACKUP, NEWS),
        ("/备份".encode(), quote("/备份"), BACKUP),
        ("/*?q=份$".encode("gbk"), "/a?q=%B7%DD", "/a?q=%B7%DD1"),
        ("/全 # 注释".encode(), quote("/全"), quote("/公")),
        ("\u00a0/a\u3000".encode(), "/a", "/b"),
        (b"/%7Ea", "/~a", "/a"),
    ],
)
def test_paths_are_compared_as_octets(rule, closed, open_):
    body = b"User-agent: *\rDisallow: " + rule
    assert (is_allowed(body, closed), is_allowed(body, open_)) == (False, True)


@given(*[st.lists(st.integers(128, 255), min_size=1, max_size=3).map(bytes)] * 2)
def test_a_rule_covers_exactly_the_paths_that_begin_with_its_octets(rule, path):
    body = b"User-agent: *\nDisallow: /" + rule + b"/"
    assert not is_allowed(body, f"/{quote(rule)}/a")
    assert is_allowed(body, f"/{quote(path)}/a") == (path != rule)


@pytest.mark.parametrize(
    ("name", "agent", "applies"),
    [
        *((name, AGENT, True) for name in ("sitecrawler", "SiteCrawler # us", "sitecrawler/0.1", "sitecrawler*")),
        *((name, AGENT, False) for name in ("site", "s", "site*", "crawler", "sitecrawler-news", "")),
        ("mybot", "Mozilla/5.0 (compatible; MyBot/2; +http://h.test/)", True),
        ("my", "Mozilla/5.0 (compatible; MyBot/2)", False),
        ("Mozilla/4.0 (compatible; BadBot)", "Mozilla/5.0 (compatible; MyBot/2)", False),
    ],
)
def test_a_group_applies_only_if_it_names_a_whole_token(name, agent, applies):
    body = f"User-agent: *\nDisallow: /others\n\nUser-agent: {name}\nDisallow: /named".encode()
    assert (is_allowed(body, "/named", agent), is_allowed(body, "/others", agent)) == (not applies, applies)


def test_the_rule_that_the_size_limit_cuts_is_dropped_whole():
    head = RULES.encode().ljust(500 * 1024 - len("\nDisallow: /"), b"#")
    body = head + b"\nDisallow: /late\n"
    assert [is_allowed(body, path) for path in ("/closed", "/", "/late")] == [False, True, True]


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_unusual_files_are_obeyed(user, new_site, command):
    files = [
        Reply(f"{RULES}Disallow: /备份\n".encode("gbk")),
        Reply(RULES.encode("utf-16")),
        Reply(f"\ufeff{RULES}".encode("utf-16-be")),
        Reply(f"User-agent: site\nDisallow: /\n\n{RULES}"),
        Reply(RULES.encode() + PADDING),
        Reply(gzip.compress(RULES.encode() + PADDING, 1), headers={"Content-Encoding": "gzip"}),
        lambda seen: Reply(itertools.chain([RULES.encode()], itertools.repeat(PADDING))),
    ]
    sites = [new_site() for _ in files]
    for number, (site, file) in enumerate(zip(sites, files, strict=True)):
        rows = "".join(f"<li><a href='{path}'>The notice at {path}</a></li>" for path in (NEWS, "/closed"))
        site.pages = {"/robots.txt": redirect("/real/robots.txt"), "/real/robots.txt": file, "/": rows}
        site.pages |= {NEWS: f"<h1>Notice {number}</h1><p>Its text.</p>", "/closed": "Closed"}
        user.write(f"lists/{number}.yaml", json.dumps({"start": site.url(), "items": "li"}))
    user.run("sitecrawler", command, *([site.url() for site in sites] if command == "crawl" else ["lists"]))
    assert [set(site.hits) for site in sites] == [{"/", NEWS}] * len(sites)


def test_a_sitemap_is_found_in_utf_16_and_after_the_first_500_kib(site, user):
    site.pages = {"/": "Home", "/map.txt": site.url("/hidden"), "/hidden": "Hidden"}
    site.pages["/robots.txt"] = Reply(f"{RULES}{'#' * 600_000}\nSitemap: /map.txt".encode("utf-16"))
    user.crawl(site.url())
    assert user.pages().keys() == {"/", "/hidden"}


CLOCK_ADDON = """
import pathlib, time, types
from sitecrawler.middlewares import robots

class Addon:
    def update_settings(self, settings):
        hours = lambda: int((pathlib.Path(__file__).parent / "hours").read_text())
        robots.time = types.SimpleNamespace(time=lambda: time.time() + 3600 * hours(), monotonic=time.monotonic)
"""


def test_the_file_is_read_again_after_a_day_and_kept_while_it_is_unreachable(site, user):
    def after(hours, robots, page):
        def answer(seen):
            user.write("hours", str(hours))
            site.pages["/robots.txt"] = robots
            return page

        return answer

    site.otherwise = lambda seen: Reply(status=404) if "." in seen.path else f"Page {seen.path}"
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /a",
        "/": after(23, "User-agent: *\nDisallow: /b", "First" + linking("/a1", "/b1", "/2")),
        "/2": after(25, "User-agent: *\nDisallow: /b", "Second" + linking("/a2", "/b2", "/3")),
        "/3": after(50, Reply(status=500), "Third" + linking("/a3", "/b3")),
    }
    user.write("hours", "0")
    user.write("clock.py", CLOCK_ADDON)
    user.env["PYTHONPATH"] += f":{user.home}"
    user.crawl(site.url(), "--depth", 5, "-s", 'ADDONS={"clock.Addon": 0}', "-s", "RETRY_TIMES=0")
    assert site.hits.keys() == {"/", "/2", "/3", "/b1", "/a2", "/a3"}
    assert sum(seen.path == "/robots.txt" for seen in site.log) == 3
