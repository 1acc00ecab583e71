"""Tests that cookies are parsed, stored and sent as RFC 6265 specifies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy import Request
from scrapy.http import Response

from sitecrawler.middlewares.cookie_jar import CookieJar, parse_cookie_date

PAST, FUTURE = b"Expires=Thu, 01-Jan-1970 00:00:01 GMT", b"Expires=Fri, 01 Jan 2100 00:00:00 GMT"
PAGE = "http://www.h.test/dir/page"


def send_back(headers, to=PAGE, source=PAGE):
    jar, first, second = CookieJar(), Request(source), Request(to)
    for cookie in jar.make_cookies(Response(source, headers={"Set-Cookie": headers}), first):
        jar.set_cookie_if_ok(cookie, first)
    jar.add_cookie_header(second)
    return second.headers.get("Cookie")


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["名=镕\u3000".encode("gbk")], "名=镕\u3000".encode("gbk")),
        ([b' a = "b, c" ; Version=1; Port="1"'], b'a="b, c"'),
        ([b"a=1; Domain=;", b"b=2; Domain=.", b"c=3; domain=H.test; Domain="], b"a=1; b=2; c=3"),
        ([b"a=1; Max-Age=1800.0", b"b=2; Max-Age=", b"c=3; Expires=never", b"d=4; Path"], b"a=1; b=2; c=3; d=4"),
        ([b"a=1; Max-Age=1800.0; " + PAST, b"b=2; Max-Age=9; " + PAST, b"c=3; Max-Age=0; " + FUTURE], b"b=2"),
        ([b"a=1; Max-Age=" + b"9" * 5000, b"b=2; Max-Age=-" + b"9" * 5000], b"a=1"),
        ([b"a=1", b"b=2", b"a=; " + PAST], b"b=2"),
        ([b"z=1; Path=/", b"y=2", b"x=3", b"y=4"], b"y=4; x=3; z=1"),
        ([b"a=1", b"a=2; Domain=www.h.test"], b"a=2"),
        ([b"a=", b"token", b"", b"="], b"a=; token"),
        ([b"a=1; Domain=other.test", b"b=2; Domain=test", b"c=3; Domain=w.h.test", b"d=4; Secure"], None),
        ([b"a=1; Path=/di", b"b=2; Path=/dir/page/", b"c=3; Path=/dir/", b"d=4; Path=dir"], b"c=3; d=4"),
    ],
    ids=range(12),
)
def test_a_cookie_is_sent_back_as_the_rfc_says(headers, expected):
    assert send_back(headers) == expected


@pytest.mark.parametrize(
    ("source", "attributes", "to", "is_sent"),
    [
        ("http://h.test/", b"", "http://h.test:81/a", True),
        ("http://h.test/", b"", "http://sub.h.test/", False),
        ("http://a.h.test/", b"Domain=h.test", "http://x.b.h.test/", True),
        ("http://a.h.test/", b"Domain=h.test", "http://oh.test/", False),
        ("http://localhost/", b"Domain=localhost", "http://localhost/", True),
        ("http://10.0.0.1/", b"Domain=10.0.0.1", "http://10.0.0.1/", True),
        ("http://10.0.0.1/", b"Domain=0.0.1", "http://11.0.0.1/", False),
        ("http://[::1]:81/", b"", "http://[::1]:81/", True),
        ("https://h.test/", b"secure", "https://h.test/", True),
        ("http://h.test/a/b?c=/d/e", b"", "http://h.test/a", True),
        ("http://h.test/a/b", b"", "http://h.test/ab", False),
    ],
)
def test_a_cookie_goes_only_to_its_domain_and_path(source, attributes, to, is_sent):
    assert (send_back([b"a=1;" + attributes], to, source) == b"a=1") == is_sent


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sun, 06 Nov 1994 08:49:37 GMT", 784111777),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 784111777),
        ("Sun November  6 8:49:37 1994", 784111777),
        ("1 jan 69 0:0:0", 3124224000),
        ("31 Feb 2030 00:00:00", None),
        ("Sun, 06 Nov 1994", None),
        ("0", None),
    ],
)
def test_dates_are_read_in_any_of_their_forms(text, expected):
    assert parse_cookie_date(text) == expected


def test_a_full_jar_keeps_the_cookies_that_were_set_last():
    headers = [header for number in range(500) for header in (b"session=1", b"seen%d=1" % number)]
    sent = send_back(headers).split(b"; ")
    assert (len(sent), sent[0], sent[-1]) == (180, b"session=1", b"seen499=1")


@given(st.binary(max_size=20), st.sampled_from([b"Expires=", b"Max-Age=x", b"Other="]), st.binary(max_size=20))
def test_any_bytes_come_back_unchanged_whatever_junk_follows(value, attribute, junk):
    pair = b"a=<%b>" % value.replace(b";", b"")
    assert send_back([pair + b"; " + attribute + junk.replace(b";", b"")]) == pair
