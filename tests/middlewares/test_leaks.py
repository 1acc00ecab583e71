"""Tests that a run leaks no credentials or URLs to other hosts, and contacts no host that it was not led to."""

import json

import pytest

from sitecrawler.config.origins import get_referrer, may_receive_credentials
from sitecrawler.extract.hosts import is_same_site
from tests.support.drawing import encode, scene
from tests.support.site import Reply, linking, redirect, served, showing

SECRETS = {"Cookie": "id=1", "Authorization": "Bearer t", "X-Key": "k"}
ROW = "<li><a href='{}'>A notice</a></li>"
# Logs every name that is looked up and every address that is connected to, and lets only 127.0.0.1 through.
SOCKET_AUDITOR = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open(os.environ["CONTACTS"], "a") as log:
        print(host, file=log)
    if host != "127.0.0.1":
        raise OSError("no test leaves this machine")

sys.addaudithook(watch)
"""


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("https://a.test/other", "https://a.test/page?token=1"),
        ("http://a.test/other", "https://a.test/"),
        ("https://a.test:8443/", "https://a.test/"),
        ("https://www.a.test/", "https://a.test/"),
        ("https://a.test.b.test/", "https://a.test/"),
    ],
)
def test_only_the_same_origin_gets_the_full_url_as_referer(target, expected):
    assert get_referrer("https://a.test/page?token=1#part", target) == expected


@pytest.mark.parametrize(
    ("own", "url", "expected"),
    [
        ("http://a.test/", "https://www.a.test/x", True),
        ("https://a.test/", "http://a.test/x", False),
        ("https://a.test/", "https://a.test:8443/", False),
        ("https://a.test/", "https://img.a.test/", False),
    ],
)
def test_credentials_are_for_the_named_site_and_never_downgraded(own, url, expected):
    assert may_receive_credentials(url, [own]) is expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("www.a.gov.cn", "api.a.gov.cn:81", True),
        ("a.gov.cn", "b.gov.cn", False),
        ("a.github.io", "b.github.io", False),
        ("wiki.a.corp", "a.corp", True),
        ("10.0.0.1", "10.1.0.1", False),
    ],
)
def test_a_site_for_cookies_is_a_registrable_domain(first, second, expected):
    assert is_same_site(f"http://{first}/", f"http://{second}/") is expected


@pytest.mark.parametrize("command", ["crawl", "collect", "collect with headers in its config"])
def test_another_host_gets_no_credentials_and_only_the_origin(user, authority, new_site, command):
    site, other = new_site(authority.issue_cert("127.0.0.1")), new_site()
    images = showing("/own.png", "/moved.png", other.url("/1.png"))
    files = f"<a href='/moved.zip'>a file</a> <a href='{other.url('/1.zip')}'>another</a>"
    site.pages = {
        "/robots.txt": redirect(other.url("/rules.txt")),
        "/list?page=1": ROW.format("/notice?id=7") + ROW.format("/away") + ROW.format(other.url("/notice")),
        "/notice?id=7": f"<h1>A notice</h1><p>Its text, with {files}{images}</p>",
        "/away": redirect(other.url("/landed")),
        "/own.png": served(encode(scene(1))),
        "/moved.png": redirect(other.url("/2.png")),
        "/moved.zip": redirect(other.url("/2.zip")),
    }
    other.pages = {f"/{number}.png": served(encode(scene(number + 1))) for number in (1, 2)}
    other.pages |= {f"/{number}.zip": served(b"PK\3\4", "application/zip") for number in (1, 2)}
    other.pages |= {"/notice": "A notice elsewhere", "/landed": "A notice that has moved"}
    config = {"start": site.url("/list?page=1"), "items": "li", "detail": {"files": True, "images": "all"}}
    options = ["-s", "COOKIES_ENABLED=0"]
    if "config" in command:
        config["headers"] = SECRETS
    else:
        options += ["-s", f"DEFAULT_REQUEST_HEADERS={json.dumps(SECRETS)}"]

    if command == "crawl":
        user.crawl(config["start"], "--ban-marker", "Solve the captcha", *options)
    else:
        user.collect(user.write("a.yaml", json.dumps(config)), *options)

    assert other.hits.keys() >= {"/rules.txt", "/1.png", "/2.png", "/landed"}
    assert command == "crawl" or other.hits.keys() >= other.pages.keys()
    assert not [(seen.path, name) for seen in other.log for name in SECRETS if name in seen.headers]
    assert {seen.headers["Referer"] for seen in other.log} == {None, site.url()}
    own = {seen.path: seen.headers for seen in site.log if seen.path != "/robots.txt"}
    assert all(headers[name] == value for headers in own.values() for name, value in SECRETS.items())
    assert own["/own.png"]["Referer"] == site.url("/notice?id=7")
    assert own["/notice?id=7"]["Referer"] == config["start"]


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_a_first_run_with_cookies_contacts_only_the_crawled_host(site, user, command):
    site.pages = {"/": Reply(ROW.format("/1"), headers={"Set-Cookie": "id=1"}), "/1": "A notice" + linking("/")}
    home = user.write("fresh/sitecustomize.py", SOCKET_AUDITOR).parent
    user.env = {name: value for name, value in user.env.items() if not name.lower().endswith("_proxy")}
    user.env |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TLDEXTRACT_CACHE", "PYTHONPATH"), str(home))
    user.env["CONTACTS"] = str(user.home / "contacts")
    config = user.write("a.yaml", f"start: {site.url()}\nitems: li")

    user.run("sitecrawler", command, site.url() if command == "crawl" else config)

    assert [seen.headers["Cookie"] for seen in site.log if seen.path == "/1"] == ["id=1"]
    assert set((user.home / "contacts").read_text().split()) == {"127.0.0.1"}
    assert {path.name for path in home.iterdir()} <= {"sitecustomize.py", "__pycache__"}
