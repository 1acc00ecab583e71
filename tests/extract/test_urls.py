"""Tests the resolving and normalizing of URLs."""

import random
from urllib.parse import unquote_to_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.exceptions import PageError
from sitecrawler.extract.urls import (
    get_redirect_target,
    get_site,
    join_url,
    normalize_url,
    parse_typed_url,
    resolve_url,
)

PAGE = "http://h.test/d/"


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("t", "http://h.test/d/t"),
        ("\\a\\t", "http://h.test/a/t"),
        (" \n t\tu ", "http://h.test/d/tu"),
        ("../../t#part", "http://h.test/t"),
        ("//Other.TEST:80/a b", "http://other.test/a%20b"),
        ("http://name:secret@h.test/t", "http://h.test/t"),
        ("http://例子.test/洪", "http://xn--fsqu00a.test/%E6%B4%AA"),
        ("t?b=2&a[]=1|3&a=", "http://h.test/d/t?b=2&a[]=1|3&a="),
        ("t;jsessionid=A1B2.node1?x=1", "http://h.test/d/t?x=1"),
        ("t?id=4;JSESSIONID=A1&x=1", "http://h.test/d/t?id=4&x=1"),
        ("t?PHPSESSID=abc&id=3&utm_source=x&gclid=1", "http://h.test/d/t?id=3"),
        ("t?utm_medium=mail", "http://h.test/d/t"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "http://h.test/a.aspx"),
        ("t?sid=12&sessionid=7&spm=5&autumn_utm_x=1", "http://h.test/d/t?sid=12&sessionid=7&spm=5&autumn_utm_x=1"),
        ("mailto:a@h.test", None),
        ("javascript:void(0)", None),
        ("file:///etc/hostname", None),
        ("http://[", None),
    ],
)
def test_resolves_as_a_browser_does(href, url):
    assert resolve_url(PAGE, href) == url


@pytest.mark.parametrize(
    ("encoding", "href", "url"),
    [
        ("gbk", "t?q=洪", "http://h.test/d/t?q=%BA%E9"),
        ("gbk", "洪?q=%BA%E9", "http://h.test/d/%E6%B4%AA?q=%BA%E9"),
        ("cp1252", "t?q=é洪", "http://h.test/d/t?q=%E9%26%2327946%3B"),
        ("utf-16-le", "t?q=洪", "http://h.test/d/t?q=%E6%B4%AA"),
    ],
)
def test_only_the_query_is_in_the_pages_encoding(encoding, href, url):
    assert resolve_url(PAGE, href, encoding) == url


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("h.test", "http://h.test/"),
        ("localhost:8000/docs", "http://localhost:8000/docs"),
        ("HTTPS://H.test", "https://h.test/"),
        ("ftp://h.test", None),
        ("/index.html", None),
        ("http://", None),
    ],
)
def test_typed_urls_are_completed_or_rejected(typed, url):
    assert parse_typed_url(typed) == url


def test_a_site_keeps_its_port_and_drops_www():
    assert get_site("https://www.h.test:8443/a") == "h.test:8443"


PIECES = [*"/\\?&=#;%.:@ ()洪a", "//", "..", "http:", "utm_a=1", ";jsessionid=1", "%2e"]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["utf-8", "gbk", "big5hkscs"]))
def test_any_href_gives_nothing_or_a_url_that_resolves_to_itself(href, encoding):
    url = resolve_url(PAGE, href, encoding)
    assert url is None or (url.isascii() and "#" not in url and resolve_url(PAGE, url, encoding) == url)


@given(st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FA5), min_size=1))
def test_a_gbk_server_reads_back_the_query_that_the_page_wrote(word):
    assert unquote_to_bytes(resolve_url(PAGE, f"?q={word}", "gbk").partition("=")[2]).decode("gbk") == word


@pytest.mark.parametrize(
    ("status", "location", "target"),
    [
        (301, b"next", PAGE + "next"),
        (307, "?q=洪".encode("gbk"), PAGE + "?q=%BA%E9"),
        (302, None, None),
        (304, b"next", None),
        (201, b"next", None),
    ],
)
def test_redirect_target_needs_a_redirect_status_and_a_location(status, location, target):
    assert get_redirect_target(PAGE, status, location) == target


def test_redirect_to_another_scheme_is_an_error():
    with pytest.raises(PageError, match="not a web address"):
        get_redirect_target(PAGE, 302, b"ftp://h.test/")


def test_a_link_that_was_resolved_on_another_page_of_the_folder_leads_where_it_does_from_this_one():
    parts = ["a", ".", "..", "/", "\\", "?", "#", ":", "http:", "HTTP:", "ht\ttp:", "https://", " ", "中"]
    rng = random.Random(1)
    for _ in range(2000):
        href = "".join(rng.choices(parts, k=rng.randrange(5)))
        for page in (PAGE, f"{PAGE}a.html", f"{PAGE}b.html?path=x/y"):
            url = join_url(page, href)
            assert resolve_url(page, href) == (url and normalize_url(url)), (page, href)
