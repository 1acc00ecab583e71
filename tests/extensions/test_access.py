"""Tests the backoff, the proxy pool and the search for ban markers, with a fake clock and no network."""

import pytest

from sitecrawler.config.environment import get_proxies
from sitecrawler.config.services import Endpoint
from sitecrawler.exceptions import ConfigError, ProxyLostError
from sitecrawler.extensions.proxy_pool import ProxyPool
from sitecrawler.middlewares.backoff import Backoff, LimitResponse, parse_retry_after
from sitecrawler.middlewares.bans import find_marker

A, B = Endpoint("http://a:1"), Endpoint("http://b:1")


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (" 120 ", 120),
        ("1.5", 1.5),
        ("9" * 400, float("inf")),
        ("Sun, 06 Nov 1994 08:50:07 GMT", 30),
        ("Sunday, 06-Nov-94 08:50:07 GMT", 30),
        ("Sun Nov  6 08:50:07 1994", 30),
        ("Sun, 06 Nov 1994 08:00:00 GMT", None),
        ("Sun, 06 Nov 99999999999 08:00:00 GMT", None),
        *((junk, None) for junk in ("", "0", "-5", "soon", "nan", "inf", "²", "1e9")),
    ],
)
def test_a_retry_after_date_is_compared_with_the_date_header(header, seconds):
    assert parse_retry_after(header, date="Sun, 06 Nov 1994 08:49:37 GMT") == seconds


def rounds(backoff, urls, status=429, retry_after=None, delay=0):
    """Yield the first decision of each round in which all the `urls` are sent together and refused."""
    now = 0
    while True:
        first, *rest = (
            backoff.record_refusal(LimitResponse(url, status, retry_after, now, now + 0.01), delay) for url in urls
        )
        assert first.should_stop or {decision.pause for decision in rest} <= {retry_after or 0}
        yield first
        if first.should_stop:
            return
        now += 0.01 + first.pause


def backoff_after_success():
    backoff = Backoff()
    backoff.record_success("/", -1)
    return backoff


def test_the_pause_doubles_once_per_round_until_the_site_is_abandoned():
    assert [decision.pause for decision in rounds(backoff_after_success(), "abcdefgh", delay=0.25)] == [
        1,
        2,
        4,
        8,
        16,
        32,
        0,
    ]
    assert [decision.pause for decision in rounds(Backoff(), "a")] == [0.25, 0.5, 1, 2, 4, 8, 0]


@pytest.mark.parametrize(("retry_after", "pauses"), [(1, 60), (300, 3), (301, 0)])
def test_retry_after_is_obeyed_up_to_a_total_limit(retry_after, pauses):
    assert [decision.pause for decision in rounds(backoff_after_success(), "abc", retry_after=retry_after)] == [
        retry_after
    ] * pauses + [0]


def test_a_site_that_serves_some_requests_is_never_abandoned_and_has_no_suspected_page():
    backoff = backoff_after_success()
    for now in range(200):
        decisions = [
            backoff.record_refusal(LimitResponse(url, 503, None, now, now + 0.1), 0)
            for url in ("unlucky", str(now + 1))
        ]
        backoff.record_success(str(now), now)  # It arrives later than the refusals.
        assert not any(decision.should_stop or decision.page_may_be_broken for decision in decisions)


@pytest.mark.parametrize(("urls", "status", "tries"), [("a", 503, 5), ("abc", 503, 8), ("a", 429, 8)])
def test_a_503_on_a_single_page_is_suspected_sooner_of_being_a_broken_page(urls, status, tries):
    backoff = backoff_after_success()
    assert [decision.page_may_be_broken for decision in rounds(backoff, urls, status)].index(True) + 1 == tries


class Clock:
    now = 0

    def __call__(self):
        return self.now


def test_a_proxys_cooldown_doubles_and_is_followed_by_one_trial_request():
    pool = ProxyPool([A, B], clock := Clock())
    assert [pool.acquire("s") for _ in range(4)] == [A, B, A, B]
    for cooldown in (2, 4, 8):
        sent_at, clock.now = clock.now, clock.now + 0.5
        for _ in range(8):
            pool.start_cooldown(A, None, "dead", sent_at)
        pool.record_success(A, "s", sent_at)  # This request was sent before the failure.
        clock.now += cooldown - 0.5
        assert {pool.acquire("s") for _ in range(4)} == {B}
        clock.now += 0.5
        assert [pool.acquire("s") for _ in range(4)].count(A) == 1
    pool.record_success(A, "s", clock.now)
    assert [pool.acquire("s") for _ in range(4)].count(A) == 2


def test_a_ban_applies_to_one_site_and_three_in_a_row_exhaust_the_proxy():
    pool = ProxyPool([A], clock := Clock())
    for _ in range(3):
        assert not pool.describe_exhaustion("s")
        clock.now += 100
        pool.start_cooldown(A, "s", "banned", clock.now)
    assert (pool.acquire("s"), pool.acquire("other")) == (None, A)
    assert (pool.describe_exhaustion("s"), pool.describe_exhaustion(None)) == (["http://a:1: banned"], [])


def test_a_session_keeps_its_proxy_and_gets_an_error_when_it_is_lost():
    pool = ProxyPool([A, B], Clock())
    assert {pool.acquire("s", "session") for _ in range(4)} == {A}
    pool.start_cooldown(A, None, "dead", 0)
    with pytest.raises(ProxyLostError):
        pool.acquire("s", "session")
    assert pool.acquire("s", "session") == B


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_proxies_are_read_from_a_file_in_any_common_encoding_or_from_the_setting(tmp_path, encoding):
    text = "# 代理\r\n\r\n HTTP://li:p%40ss#1@a:1/  # 北京\r\nb:1\r\n#c:1\r\nhttp://b:1"
    (tmp_path / "a:b").write_bytes(text.encode(encoding))
    expected = [Endpoint("http://a:1", "Basic bGk6cEBzcyMx"), B]
    for given in (str(tmp_path / "a:b"), "li:p@ss#1@a:1\n\thttp://b:1 " * 50, ["li:p@ss#1@a:1", "b:1"]):
        assert get_proxies({"SITECRAWLER_PROXIES": given}) == expected


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("missing.txt", "Cannot read missing.txt"),
        ("empty.txt", "lists no proxy"),
        (".", "directory"),
        ("prose.txt", "prose.txt:2: expected"),
        ("a:1 socks5://li:sesame@b:1", "Proxy 2 of SITECRAWLER_PROXIES: socks5:// proxies are not"),
        ("https://li:sesame@b:1", "https:// proxies are not"),
        ("b:1:li:sesame", "expected"),
        ("http://li:sesame@b:99999", "expected"),
        ("http://a:1,http://li:sesame@b:1", "expected"),
    ],
)
def test_bad_proxies_are_named_without_their_password(tmp_path, monkeypatch, given, complaint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").write_text("# none yet\n")
    (tmp_path / "prose.txt").write_text("a:1\nour proxies")
    with pytest.raises(ConfigError, match=complaint) as caught:
        get_proxies({"SITECRAWLER_PROXIES": given})
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("请输入验证码".encode("gbk"), "验证码"),
        ("请输入验证码".encode(), "验证码"),
        (b"&#39564;&#x8bc1;&#30721;", "验证码"),
        (rb'{"msg": "\u9A8C\u8BC1\u7801"}', "验证码"),
        (b"ARE&nbsp;you\n  a robot?", "Are you a robot?"),
        ("验证 are you a robot".encode(), None),
    ],
)
def test_a_marker_is_found_however_it_is_written(body, found):
    assert find_marker(["验证码", "Are you a robot?"], body, body.decode("latin-1")) == found
