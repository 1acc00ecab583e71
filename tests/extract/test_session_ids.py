"""Tests what counts as proof that a URL parameter is a session id."""

import asyncio

import pytest

from sitecrawler.extract.page import HtmlSource
from sitecrawler.extract.sessions.detector import SessionIdDetector
from sitecrawler.extract.sessions.ids import (
    differ_in_value_only,
    find_session_candidate,
    is_worth_probing,
    remove_parameter,
)
from sitecrawler.extract.sessions.visits import parse_visit, proves_session_id
from sitecrawler.extract.urls import normalize_url

SITE = "http://h.test/"
A, B, C = (f"sid={letter * 32}" for letter in "abc")


def urls(*paths):
    return [SITE + path for path in paths]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ([f"t?{A}&a=1", f"u?b=2&{A}", "v"], A),
        ([f"t?{A}", f"u?{A}#top", f"pasted?{B}"], A),
        (["t?CFID=12&CFTOKEN=3a-4"], "CFID=12&CFTOKEN=3a-4"),
        ([f"t?{A}", f"t?{B}"], None),
        (["t?sid=12", "t?sessionid=2026-keynote-opening", f"t?new{A}"], None),
    ],
)
def test_only_a_long_value_that_most_links_share_is_a_candidate(paths, expected):
    assert find_session_candidate(urls(*paths)) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [(f"t?{A}", "t"), (f"t?{A}&a=1", "t?a=1"), (f"t?b=&{A}&a#/7", "t?b=&a#/7"), (f"t?new{A}", f"t?new{A}")],
)
def test_removing_a_parameter_keeps_the_rest_of_the_url(path, expected):
    assert remove_parameter(SITE + path, A) == SITE + expected


def test_a_single_link_or_the_pages_own_id_is_not_probed():
    assert is_worth_probing(A, urls(f"t?{A}", f"u?{A}", "v", "w"), SITE)
    assert not is_worth_probing(A, urls(f"t?{A}"), SITE)
    assert not is_worth_probing(A, urls(f"t?{A}", f"u?{A}"), f"{SITE}v?{A}")


@pytest.mark.parametrize(
    ("second", "is_proof"),
    [
        ({f"t?{B}": "Tides", f"u?{B}": "More"}, True),
        ({f"t?{A}": "Tides", f"u?{A}": "More"}, False),
        ({f"t?{B}": "Another featured record", f"u?{B}": "More"}, False),
        ({f"login?{B}": "Log in"}, False),
        ({}, False),
    ],
)
def test_a_new_visitor_must_get_the_same_links_with_another_value(second, is_proof):
    first = [(f"{SITE}t?{A}", "Tides"), (f"{SITE}u?{A}", "More")]
    assert differ_in_value_only(A, first, [(SITE + path, label) for path, label in second.items()]) == is_proof


def is_proved(template, paths="tu"):
    def visit(parameter, number):
        links = "".join(f"<a href='/{path}?{parameter}'>More</a> " for path in paths)
        own = template.format(n=number, name=["Tides", "Ferries"][number % 2])
        return parse_visit(HtmlSource(SITE, f"<h1>Harbour</h1><div>{own}</div>{links}"))

    return proves_session_id(A, visit(A, 18), visit(B, 19))


@pytest.mark.parametrize(
    "featured", ["<h2>{name}</h2>", "Lot {n}", "Lot {n}, 5 views", "<aside>第{n}号</aside>", "<img src=/{n}.jpg>"]
)
def test_a_page_that_features_another_record_proves_nothing(featured):
    assert not is_proved(featured)


@pytest.mark.parametrize(
    "changing",
    [
        "It is 2026-05-04 09:15:{n}",
        "Page made in 0.0{n} seconds",
        "You are visitor number 1,0{n}.",
        "{n} users online",
        "您是第{n}位访客，访问量：{n}",
        "<footer>000{n}</footer>",
        "<img src=/code.png?t={n}>",
    ],
)
def test_clock_or_counter_does_not_prevent_the_proof(changing):
    assert is_proved(changing)


def test_the_text_may_change_where_all_of_many_links_have_the_value():
    assert is_proved("Latest post: {name}", paths="tuvwx")


@pytest.mark.parametrize(
    ("cookie", "url", "is_proof"),
    [
        (f"phpbb3_x_{A}; path=/", SITE, True),
        (f"last_{A}", f"{SITE}t?{A}", False),
        (f"project={A[4:]}", SITE, False),
        (B, SITE, False),
    ],
)
def test_session_cookie_with_the_same_value_is_proof(cookie, url, is_proof):
    ids = SessionIdDetector()
    ids.record_cookies(cookie, url)
    assert asyncio.run(ids.is_session_id(A, urls(f"t?{A}"), None)) == is_proof


def test_probe_result_applies_only_to_the_probed_paths():
    ids, probed = SessionIdDetector(), []

    def ask(parameter, path, answer):
        async def probe():
            probed.append(path)
            return answer

        return asyncio.run(ids.is_session_id(parameter, urls(f"{path}?{parameter}"), probe))

    assert [ask(A, "forum", True), ask(B, "forum", False)] == [True, True]
    assert [ask(C, "record", False), ask(C, "record", True)] == [False, False]
    assert probed == ["forum", "record"]


@pytest.mark.parametrize("query", ["utm_zone=33&utm_id=7", "zenid=12", "mc_cid=7", "dclid=3", "spm=4.2.1", "_gl=cn"])
def test_tracking_parameter_name_is_kept_if_it_may_identify_a_record(query):
    assert normalize_url(f"{SITE}?{query}") == f"{SITE}?{query}"


@pytest.mark.parametrize(
    "query", ["utm_id=7&utm_source=x", f"zenid={A[4:]}", "mc_cid=0a1b2c3d4e&mc_eid=UNIQID", "spm=1001.2014.3001.5501"]
)
def test_tracking_parameters_are_removed(query):
    assert normalize_url(f"{SITE}?{query}") == SITE
