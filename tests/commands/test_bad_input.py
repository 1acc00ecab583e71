"""Tests how a crawl handles bad arguments, unusable start pages, unwritable outputs and hostile pages."""

import gzip
import itertools
import socket
import time

import pytest

from tests.support.site import Reply, linking, redirect


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("scrapy crawl generic", 'Missing "start"'),
        ("scrapy crawl generic -a start={} -a dept=2", 'Did you mean "depth"?'),
        ("scrapy crawl generic -a start={} depth=2", "-a NAME=VALUE"),
        ("scrapy crawl generik -a start={}", "The spiders are: generic, listcfg"),
        ("sitecrawler crawl", 'Missing "start"'),
        ("sitecrawler crawl {} --dept 2", "--dept"),
        ("sitecrawler crawl {} -L loud", "log level"),
        ("sitecrawler crawl {} -s DOWNLOAD_DELAY=slow", "DOWNLOAD_DELAY"),
        ("sitecrawler crawl {} -s SITECRAWLER_PROXIES=socks5://127.0.0.1:1", "not supported"),
        ("sitecrawler crawl {} -s DOWNLOAD_MAXSIZE=1e8", "a whole number"),
        ("sitecrawler crawl {} --logfile absent/crawl.log", "a folder that exists"),
        ("sitecrawler crawl {} -s TWISTED_REACTOR=twisted.internet.pollreactor.PollReactor", "runs on asyncio"),
        ("sitecrawler crawl {} -o pages.what", "what"),
        ("sitecrawler crawl {} -s CONCURRENT_REQUESTS_PER_DOMAIN=0", "at least 1"),
        ("sitecrawler crawl {} -s SITECRAWLER_DIR=x", "SITECRAWLER_DATA"),
        ("sitecrawler serach x", "search"),
    ],
)
def test_bad_arguments_exit_2_before_anything_is_fetched_or_written(site, user, command, message):
    assert message in user.run(*command.format(site.url()).split(), status=2).stderr
    assert (site.log, user.data.exists()) == ([], False)


def test_an_unreachable_start_url_fails_the_run(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        start = f"start=127.0.0.1:{closed.getsockname()[1]}"
        summary = user.run("scrapy", "crawl", "generic", "-a", start, status=1).stderr
    assert "No start page could be had" in summary
    assert "connection refused" in summary


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ({"/robots.txt": Reply("User-agent: *\nDisallow: /", content_type="text/plain")}, "forbidden by robots.txt"),
        ({"/": redirect("/gone")}, "HTTP 404"),
        ({"/": '<meta http-equiv="refresh" content="0;url=/gone">'}, "HTTP 404"),
        ({"/": Reply("{}", content_type="application/json")}, "not an HTML page"),
        ({"/": redirect("/")}, "redirect loop"),
    ],
)
def test_an_unusable_start_page_fails_the_run_with_its_cause(site, user, pages, cause):
    site.pages = pages
    assert cause in user.crawl(site.url(), "--nolog", status=1)


def test_a_data_folder_that_is_a_file_is_named_in_the_error(site, user):
    user.data.touch()
    assert str(user.data) in user.crawl(site.url(), status=1)


@pytest.mark.parametrize(("feed", "pages"), [("file/pages", 30), ("/dev/full", 1), ("/dev/full", 100)])
def test_a_feed_that_cannot_be_written_fails_the_job(site, user, feed, pages):
    site.add_tree(pages)
    (user.home / "file").touch()
    assert f"Cannot write {feed}" in user.crawl(site.url("/0"), "-o", f"{feed}:jsonl", status=1)


def drip():
    for _ in range(600):
        yield b"x"
        time.sleep(0.1)


def test_a_hostile_page_fails_without_affecting_the_others(site, user):
    counter = itertools.count()
    hostile = {
        "/huge": (Reply(headers={"Content-Length": 10**10}), "DOWNLOAD_MAXSIZE"),
        "/endless": (lambda request: Reply(itertools.repeat(b"x" * 65536, 20_000)), "DOWNLOAD_MAXSIZE"),
        "/bomb": (Reply(gzip.compress(bytes(2**24)) * 60, headers={"Content-Encoding": "gzip"}), "DOWNLOAD_MAXSIZE"),
        "/nested": ("<div>" * 5000, "nested more than 4,096 deep"),
        "/swelling": ("<p>" + "".join(f"<b id={n}>" for n in range(1000)) + "<p>x" * 5000, "more than 320 MB"),
        "/loop": (redirect("/loop2"), "redirect loop"),
        "/chain": (redirect("/chain0"), "redirect loop"),
        "/drip": (lambda request: Reply(drip()), "timed out after 6 s"),
        "/cut": (Reply("half", headers={"Content-Length": 99, "Connection": "close"}), "cut short"),
        "/nowhere": (Reply(status=302), "HTTP 302"),
    }
    site.add_tree(60)
    good = set(site.pages)
    site.pages["/0"] += linking(*hostile)
    site.pages |= {path: reply for path, (reply, _) in hostile.items()}
    site.pages |= {"/loop2": redirect("/loop"), "/robots.txt": Reply(status=404), "/sitemap.xml": Reply(status=404)}
    site.otherwise = lambda request: redirect(f"/chain{next(counter) + 1}")

    summary = user.crawl(site.url("/0"), "-s", "DOWNLOAD_TIMEOUT=6", "-s", "RETRY_TIMES=0")
    assert user.pages().keys() == good
    failures = user.failures()
    assert failures.keys() == hostile.keys()
    for path, (_, reason) in hostile.items():
        assert reason in failures[path]["reason"]
        assert failures[path]["referrer"] == site.url("/0")
    assert "10 URLs" in summary


def test_a_wrong_charset_is_reported_and_the_encoding_option_fixes_it(site, user):
    site.pages = {"/": Reply("<p>招标公告</p><a href='/ok?q=洪'>x</a>".encode("gbk")), "/unicode": "U+FFFD is \ufffd"}
    summary = user.crawl(site.url(), site.url("/unicode"), status=1)
    assert "decodes to replacement characters" in summary
    assert "a crawl's --encoding" in summary
    assert list(user.pages()) == ["/unicode"]
    assert "replacement" not in user.crawl(site.url(), "--encoding", "GB2312")
    assert user.search("招标") == ["/"]
    assert "/ok?q=%BA%E9" in site.hits


def test_a_header_that_contradicts_the_page_is_reported(site, user):
    page = '<meta charset="gbk"><p>招标公告</p>'.encode("gbk")
    site.pages["/"] = Reply(page, content_type="text/html; charset=ISO-8859-1")
    assert "a crawl's --encoding" in user.crawl(site.url(), status=1)
    assert "1 page declared no encoding, or two" in user.crawl(site.url(), "--accept-changes")
