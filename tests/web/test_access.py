"""Tests access control. A non-loopback server is tested through Flask's test client, so nothing listens."""

import base64
import json
import socket
from dataclasses import replace
from unittest.mock import Mock

import pytest
from sqlalchemy import delete
from werkzeug.exceptions import TooManyRequests

from sitecrawler.commands import serve
from sitecrawler.config.environment import get_data_folder
from sitecrawler.exceptions import ConfigError
from sitecrawler.store import private_sites, schema
from sitecrawler.store.database import Database
from sitecrawler.web.access import AccessPolicy, GuessLimiter
from tests.lists.fetching import test_login
from tests.support.board import Board
from tests.support.drawing import encode, scene
from tests.support.site import served, showing
from tests.web.conftest import PUBLIC, get_settings, make_client

PASSWORD = "sésame: ouvre-toi"


def basic(password, user="anyone", encoding="utf-8"):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode(encoding)).decode()


@pytest.fixture
def start_in_public(monkeypatch):
    """Return a function that runs `serve --host 0.0.0.0` until it would listen, and returns why it stopped."""
    monkeypatch.setattr(serve, "listen", Mock(side_effect=ConfigError("it would have listened")))

    def start(user):
        with pytest.raises(ConfigError) as refusal:
            serve.run(["--host", "0.0.0.0", *(f"--set={name}={value}" for name, value in get_settings(user).items())])
        return str(refusal.value)

    return start


@pytest.fixture(scope="module")
def paths(collection):
    """Return one path for each route that shows stored content."""
    copy = collection.user.images()["/b.jpg"]
    page = collection.user.pages()["/linked/item/23.html"]
    shown = [
        "/",
        "today",
        f"history?url={page['url']}",
        "api/search",
        "feed.xml",
        "export.xlsx",
        "images",
        f"images/{copy['path'].rpartition('/')[2].partition('.')[0]}",
        f"thumbnails/{copy['path']}",
    ]
    return [*shown, f"page?url={page['url']}", copy["path"], copy["own_path"], page["files"][0]["path"], "status"]


@pytest.mark.parametrize("address", ["127.0.0.1", "127.8.9.10", "::1"])
def test_the_host_header_is_checked_on_any_loopback(address):
    access = AccessPolicy("Bücher.test", address)
    own = ["127.8.9.10:80", "[::1]:8000", "[::1]", "LOCALHOST:8000", "xn--bcher-kva.test:8000"]
    foreign = ["rebound.test", "127.0.0.1.rebound.test", "localhost.rebound.test:8000", "[::2]", "0.0.0.0", "[", ""]
    assert ([header for header in own + foreign if access.allows_host(header)], access.is_public) == (own, False)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.7"])
def test_non_loopback_server_accepts_any_host_and_is_public_without_a_password(address):
    access = AccessPolicy("localhost", address)
    assert (access.allows_host("search.example"), access.is_public) == (True, True)
    assert not replace(access, password=PASSWORD).is_public


@pytest.mark.parametrize("host", ["::1", "127.0.0.2"])
def test_the_command_checks_the_host_and_the_password_and_prints_no_password(collection, host):
    if host == "::1":
        try:
            socket.create_server((host, 0), family=socket.AF_INET6).close()
        except OSError:
            pytest.skip("this machine has no IPv6")
    arguments, env = ["sitecrawler", "serve", "--host", host, "--port", 0], collection.user.env
    if host == "::1":
        process = collection.user.start(*arguments, "-s", f"SITECRAWLER_PASSWORD={PASSWORD}")
    else:
        process = collection.user.start(*arguments, env=env | {"SITECRAWLER_PASSWORD": PASSWORD})
    first_line = process.stdout.readline()
    server = replace(collection, url=first_line.split()[-1])
    assert server.get("status").status == 401
    assert server.get("status", Authorization=basic(PASSWORD)).status == 200
    assert server.get("status", Authorization=basic(PASSWORD), Host="rebound.test").status == 400
    process.kill()
    assert "ouvre" not in first_line + "".join(process.communicate())


def test_every_route_needs_the_password_and_stays_out_of_shared_caches(collection, paths):
    client = make_client(collection.user, replace(PUBLIC, password=PASSWORD))
    endpoints = {client.application.url_map.bind("").match(path.partition("?")[0])[0] for path in paths}
    assert endpoints == client.application.view_functions.keys() - {"static"}
    for path in paths:
        refused = client.get(path)
        assert (refused.status_code, refused.www_authenticate.type) == (401, "basic"), path
        with client.get(path, headers={"Authorization": basic(PASSWORD)}) as reply:
            assert (reply.status_code, reply.cache_control.private, reply.cache_control.public) == (200, True, False)
    assert {client.open("no/such/page", method=method).status_code for method in ("GET", "HEAD", "POST")} == {401}


@pytest.mark.parametrize(
    ("password", "header", "status"),
    [
        ("芝麻开门", basic("芝麻开门", user=""), 200),
        (PASSWORD, basic(PASSWORD, encoding="latin-1"), 200),
        (PASSWORD, basic(PASSWORD.replace("é", "e\u0301"), user="李"), 200),
        (PASSWORD, basic(PASSWORD[:-1]), 401),
        (PASSWORD, basic("", user=PASSWORD), 401),
        (PASSWORD, basic("芝麻", encoding="gbk"), 401),
        (PASSWORD, "Basic é", 401),
        (PASSWORD, "Basic a", 401),
        (PASSWORD, basic(PASSWORD).replace("Basic", "Bearer"), 401),
    ],
)
def test_a_password_is_read_as_clients_send_it(collection, password, header, status):
    client = make_client(collection.user, replace(PUBLIC, password=password))
    assert client.get("api/search", headers={"Authorization": header}).status_code == status


def test_guessing_is_slowed_down_and_the_owner_still_gets_in():
    limiter = GuessLimiter()
    assert {limiter.delay("proxy", b"owner", 0, is_right=True) for _ in range(50)} == {0}
    assert [limiter.delay("proxy", b"user%d" % n, 0, is_right=False) for n in range(12)] == [0] * 10 + [1, 2]
    for is_right in (False, True):
        with pytest.raises(TooManyRequests):
            limiter.delay("proxy", b"admin", 0, is_right=is_right)
    assert limiter.delay("proxy", b"owner", 0, is_right=True) == 0
    assert limiter.delay("elsewhere", b"admin", 0, is_right=True) == 0
    assert limiter.delay("proxy", b"newcomer", 2, is_right=True) == 1
    assert limiter.delay("proxy", b"admin", 60, is_right=False) == 0


def test_many_guesses_at_once_get_a_429(collection, monkeypatch):
    monkeypatch.setattr("sitecrawler.web.access.time", Mock(monotonic=lambda: 0))
    client = make_client(collection.user, replace(PUBLIC, password=PASSWORD))
    replies = [client.get("api/search", headers={"Authorization": basic(number)}) for number in range(13)]
    assert [reply.status_code for reply in replies] == [401] * 12 + [429]
    assert replies[-1].headers["Retry-After"] == "2"


def test_public_server_has_every_route_except_status(collection, start_in_public, paths):
    assert "would have listened" in start_in_public(collection.user)
    client = make_client(collection.user, PUBLIC)
    for path in paths:
        with client.get(path, headers={"Host": "search.example"}) as reply:
            assert reply.status_code == (404 if path == "status" else 200), path


def read_with_credentials(user, site, how):
    board = Board(site, rows=2)
    if how == "login":
        user.env["SITE_PASSWORD"] = test_login.PASSWORD
        user.collect(user.write("news.yaml", test_login.LoginWall(site, board).config))
    elif how == "crawl":
        user.crawl(board.base, "-s", "DEFAULT_REQUEST_HEADERS=" + json.dumps({"Authorization": "Bearer sesame"}))
    else:
        user.collect(user.write("news.yaml", f"{board.config}headers: {{{how}: session=sesame}}\n"))


@pytest.mark.parametrize("how", ["login", "Cookie", "Authorization", "crawl"])
@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_public_server_refuses_to_start_with_pages_from_behind_a_login(
    request, site, user, start_in_public, store, how
):
    if store == "postgresql":
        user.env["SITECRAWLER_DATABASE"] = request.getfixturevalue(store).new_database()
    read_with_credentials(user, site, how)
    refusal = start_in_public(user)
    assert (f"forget --site {site.host}" in refusal, "SITECRAWLER_PASSWORD" in refusal) == (True, True)
    user.env["SITECRAWLER_PASSWORD"] = PASSWORD
    assert "would have listened" in start_in_public(user)


@pytest.mark.parametrize(
    ("query", "is_pasted", "is_private"),
    [("access_token=${T}", False, True), ("access_token=sesame", True, True), ("token=9f8e7d6c5b4a", True, False)],
)
def test_a_list_that_is_read_with_a_key_is_private(site, user, start_in_public, query, is_pasted, is_private):
    user.env["T"] = "sesame"
    rows = "".join(f"<li><a href='/{n}.html'>Salary notice number {n}</a> 2026-03-0{n}</li>" for n in range(1, 7))
    site.pages["/staff?" + query.replace("${T}", "sesame")] = f"<ul>{rows}</ul>"
    site.pages |= {f"/{n}.html": f"<h1>Salary notice number {n}</h1><p>Grade {n} rises.</p>" for n in range(1, 7)}
    url = site.url(f"/staff?{query}")
    user.collect(url if is_pasted else user.write("staff.yaml", f"start: {url}\nitems: li"))
    assert (f"forget --site {site.host}" if is_private else "would have listened") in start_in_public(user)


def test_a_server_behind_a_proxy_is_public_even_on_loopback(site, user):
    read_with_credentials(user, site, "Cookie")
    refused = user.run("sitecrawler", "serve", "--port", 0, "--public-url", "https://h.test/search/", status=2)
    assert f"forget --site {site.host}" in refused.stderr


def test_image_from_behind_a_login_is_private_even_without_its_page(site, user, start_in_public):
    site.pages |= {"/": "<p>Staff</p>" + showing("/a.png"), "/a.png": served(encode(scene(1)))}
    user.crawl(site.url(), "-s", "DEFAULT_REQUEST_HEADERS=" + json.dumps({"Cookie": "session=sesame"}))
    with Database(get_data_folder(get_settings(user))) as database, database.writing() as connection:
        connection.execute(delete(schema.pages))
    assert site.host in start_in_public(user)


def test_public_server_answers_503_until_a_private_site_is_purged(site, user, capsys):
    board = Board(site, rows=2)
    user.collect(user.write("news.yaml", board.config))
    client = make_client(user, PUBLIC)
    assert client.get("api/search").json["total"] == 2

    # This run finds nothing new, as may the first run over a store that recorded no logins.
    user.collect(user.write("news.yaml", board.config + "headers: {Cookie: session=sesame}\n"))
    replies = [client.get(path) for path in ("/", "today", "api/search", "feed.xml", "images", "files/x", "page?url=x")]
    assert {(reply.status_code, site.host in reply.text) for reply in replies} == {(503, False)}
    assert capsys.readouterr().err.count("SITECRAWLER_PASSWORD") == 1

    index, kept = user.data / "index.sqlite", user.home / "index.sqlite"
    index.rename(kept)
    index.mkdir()
    user.run("sitecrawler", "forget", "--site", site.host, status=1)
    index.rmdir()
    kept.rename(index)
    assert client.get("api/search").status_code == 503
    user.run("sitecrawler", "forget", "--site", site.host)
    assert client.get("api/search").json["total"] == 0


def test_pages_that_turn_private_during_a_request_are_not_sent(collection, monkeypatch):
    monkeypatch.setattr(private_sites, "find_with_content", Mock(side_effect=[[], ["intranet.test"]]))
    assert make_client(collection.user, PUBLIC).get("api/search").status_code == 503
