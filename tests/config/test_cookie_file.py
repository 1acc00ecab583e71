"""Tests reading Netscape cookie files, and the login keys of a crawl's config."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy import Request

from sitecrawler.config.browser import add_marks
from sitecrawler.config.cookie_file import read_cookie_file
from sitecrawler.config.site import load_site_config
from sitecrawler.exceptions import ConfigError
from sitecrawler.middlewares.cookie_jar import CookieJar

LINES = [
    "#HttpOnly_.example.org\tTRUE\t/\tTRUE\t0\tsession\ta=b c",
    "www.example.org\tFALSE\t/\tfalse\t4102444800.25\tname\t李",
    "example.org\tTRUE\t/\tFALSE\t\tempty",
    "www.example.org\tFALSE\t/admin\tFALSE\t0\tdeep\t1",
    "www.example.org\tFALSE\t/\tFALSE\t1000000000\told\t1",
    "# a comment",
    "",
    ".other.test\tTRUE\t/\tFALSE\t0\tforeign\t1",
]


def send(path, url):
    jar, request = CookieJar(), Request(url)
    jar.add_given_cookies("https://www.example.org/", "", read_cookie_file(path))
    jar.add_cookie_header(request)
    return set((request.headers.get("Cookie") or b"").decode().split("; ")) - {""}


@pytest.mark.parametrize("header", [[], ["# Netscape HTTP Cookie File"]])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_gives_a_site_its_own_live_cookies(tmp_path, header, encoding, newline):
    (path := tmp_path / "cookies.txt").write_bytes(newline.join(header + LINES).encode(encoding))
    assert send(path, "https://www.example.org/") == {"session=a=b c", "name=李", "empty="}
    assert send(path, "http://www.example.org/admin/") == {"name=李", "empty=", "deep=1"}
    assert send(path, "https://other.test/") == set()


def test_a_value_that_is_not_utf8_keeps_its_bytes(tmp_path):
    (path := tmp_path / "cookies.txt").write_text(LINES[1], "gbk")
    [cookie] = read_cookie_file(path).cookies
    assert cookie.value.encode("latin-1") == "李".encode("gbk")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[{"name": "session", "value": "sesame"}]', "is JSON"),
        ("session=sesame; other=1", ":1: not a cookie"),
        ("# Netscape HTTP Cookie File\nexample.org FALSE / FALSE 0 session sesame", ":2: not a cookie"),
        ("# Netscape HTTP Cookie File\n", "has no cookies"),
        (".\tFALSE\t/\tFALSE\t0\tsession\tsesame", "has no cookie for example.org"),
        ("other.test\tFALSE\t/\tFALSE\t0\tsession\tsesame", "has no cookie for example.org"),
    ],
)
def test_a_bad_file_is_refused_without_quoting_it(tmp_path, text, problem):
    (path := tmp_path / "cookies.txt").write_text(text)
    with pytest.raises(ConfigError, match=problem) as raised:
        load_site_config({"start": "example.org", "cookies": path})
    assert "sesame" not in str(raised.value)


@given(st.lists(st.sampled_from(["\t", "\n", " ", "TRUE", ".h.test", "0", "-1", "#HttpOnly_", "$", "é", *LINES])))
def test_any_file_is_read_or_refused(tmp_path, parts):
    (path := tmp_path / "cookies.txt").write_text("".join(parts), "utf-8")
    try:
        assert read_cookie_file(path).cookies
    except ConfigError as error:
        assert str(path) in str(error)  # noqa: PT017


def test_a_config_names_a_cookie_file_beside_it_unless_it_is_from_the_browser(tmp_path):
    (tmp_path / "cookies.txt").write_text(LINES[0])
    (path := tmp_path / "site.yaml").write_text(text := "start: example.org\ncookies: cookies.txt\n")
    assert load_site_config({"config": path}).login.has_credentials
    path.write_text(add_marks(text, is_xml=False, is_public_only=False))
    with pytest.raises(ConfigError, match="from the browser cannot"):
        load_site_config({"config": path})


def test_a_password_in_a_start_url_serves_that_site_alone():
    login = load_site_config({"start": "https://li:p@ss@a.test/ https://b.test/@me"}).login
    urls = ("https://www.a.test/x", "http://a.test/", "https://a.test:8443/", "https://b.test/")
    headers = [login.get_headers(url, is_trusted=login.covers(url)) for url in urls]
    assert headers == [{"Authorization": "Basic bGk6cEBzcw=="}, {}, {}, {}]


@pytest.mark.parametrize(
    ("text", "problem"),
    [("login: {url: /in, password: sesame}", ':2: Unknown key "login.password"'), ("login: sesame", ':2: Bad "login"')],
)
def test_a_bad_login_is_refused_with_its_line(tmp_path, text, problem):
    (path := tmp_path / "site.yaml").write_text(f"start: example.org\n{text}")
    with pytest.raises(ConfigError, match=problem) as raised:
        load_site_config({"config": path})
    assert "sesame" not in str(raised.value)
