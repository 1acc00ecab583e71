"""Tests the pool of SITECRAWLER_PROXIES with real proxies on loopback."""

import ssl
from contextlib import ExitStack, closing

import pytest
import trustme

from tests.lists.fetching.test_login import PASSWORD, LoginWall
from tests.support.board import Board
from tests.support.drawing import encode, scene
from tests.support.proxy import Proxy
from tests.support.site import Reply, Site, linking, redirect, served, showing


@pytest.fixture
def proxy():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(closing(Proxy(*arguments, **options)))


def closed_proxy():
    with closing(Proxy()) as proxy:
        return proxy


def use_proxies(user, *proxies):
    user.env["SITECRAWLER_PROXIES"] = " ".join(getattr(proxy, "url", proxy) for proxy in proxies)


def proxies_seen(site):
    return {seen.headers["X-Proxy"] for seen in site.log}


@pytest.mark.parametrize("is_https", [False, True])
def test_all_requests_use_the_working_proxies_and_a_broken_proxy_uses_up_no_retry(user, proxy, is_https):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    user.env["SSL_CERT_FILE"] = str(user.write("ca.pem", authority.cert_pem.bytes().decode()))
    plain, guarded, locked, broken = proxy(), proxy("li:sesame@:/ö"), proxy("li:another"), proxy()
    broken.fault = 502 if is_https else "hang up"
    wrong_login, right_login = f"http://li:sesame@{locked.host}", f"li:sesame%40%3A%2F%C3%B6@{guarded.host}"
    use_proxies(user, broken, closed_proxy(), wrong_login, plain, right_login)
    with closing(Site(tls if is_https else None)) as site:
        site.add_tree(30)
        site.pages["/0"] += showing("/moved.png") + linking("/moved")
        site.pages |= {"/moved.png": redirect("/1.png"), "/1.png": served(encode(scene(1))), "/moved": redirect("/7")}
        log = user.crawl(site.url("/0"), "-s", "RETRY_TIMES=0", "-L", "DEBUG")
    assert ("30 pages" in log, "1 new picture" in log, log.count("Starting a cooldown")) == (True, True, 3)
    assert f"{locked.url}: it answers HTTP 407" in log
    assert min(len(plain.log), len(guarded.log)) > 0
    assert all(seen.headers["X-Proxy"] or seen.client_port in plain.ports | guarded.ports for seen in site.log)
    assert not any("Proxy-Authorization" in seen.headers for seen in site.log)
    assert b"sesame" not in log.encode() + b"".join(path.read_bytes() for path in user.data.glob("*.sqlite*"))


def test_a_dead_or_failing_site_is_not_blamed_on_the_proxies(site, user, proxy):
    use_proxies(user, proxy(), proxy())
    site.add_tree(30)
    site.pages["/0"] += showing(f"{closed_proxy().url}/1.png", f"https://{closed_proxy().host}/2.png")
    site.pages["/29"] = Reply(status=502)
    summary = user.crawl(site.url("/0"))
    assert ("Starting a cooldown" in summary, "/29: HTTP 502" in summary, "2 failed" in summary) == (False, True, True)
    (tunnelled,) = (each["reason"] for url, each in user.failures().items() if url.startswith("https:"))
    assert "answered HTTP 502 Bad Gateway" in tunnelled


def test_a_banned_proxy_goes_into_cooldown_even_on_its_first_request(site, user, proxy):
    at_once, later, by_captcha, good = proxies = [proxy() for _ in range(4)]
    use_proxies(user, *proxies)
    site.add_tree(40)
    healthy, site.pages = site.pages | {"/robots.txt": "User-agent: *\nDisallow: /39", "/verify": "Blocked!"}, {}
    healthy["/sitemap.xml"] = Reply(status=404)

    def answer(seen):
        through, is_late = seen.headers["X-Proxy"], len(site.log) > 10
        if through == at_once.host or (through == later.host and is_late):
            return Reply("no", 403)
        return redirect("/verify") if through == by_captcha.host and seen.path != "/verify" and is_late else None

    site.otherwise = lambda seen: answer(seen) or healthy[seen.path]
    summary = user.crawl(site.url("/0"), "--ban-marker", "blocked!")
    assert ("39 pages" in summary, summary.count("banned by"), f"{good.url}:" in summary) == (True, 3, False)


def test_with_no_proxy_left_the_run_stops_and_nothing_goes_direct(site, user, proxy):
    use_proxies(user, only := proxy())
    site.add_tree(30)
    site.pages["/3"] = lambda _, page=site.pages["/3"]: setattr(only, "fault", 407) or page
    summary = user.crawl(site.url("/0"), status=1)
    assert ("No proxy is left" in summary, "Failed   0 URLs" in summary) == (True, True)

    # This time the proxy starts listening only after it has refused a connection.
    site.pages["/3"], port = linking(13, 14, 15, 16), only.server_port
    only.close()
    process = user.start("sitecrawler", "crawl", site.url("/0"))
    assert "Starting a cooldown" in process.stderr.readline() + process.stderr.readline()
    proxy(port=port)
    user.wait(process)
    assert (len(user.pages()), proxies_seen(site)) == (30, {only.host})


def test_a_session_keeps_its_proxy_and_logs_in_again_if_the_proxy_dies(site, user, proxy):
    proxies = {server.host: server for server in (proxy(), proxy(), proxy())}
    use_proxies(user, *proxies)
    board = Board(site, rows=12)
    wall, user.env["SITE_PASSWORD"] = LoginWall(site, board), PASSWORD

    def break_proxy_at_sixth_row(number):
        proxies[site.log[-1].headers["X-Proxy"]].fault = 502 if number == 6 else None

    board.before_detail = break_proxy_at_sixth_row
    user.collect(user.write("news.yaml", wall.config))
    cookie_proxy_pairs = {
        (seen.headers["Cookie"], seen.headers["X-Proxy"]) for seen in site.log if "/item/" in seen.path
    }
    assert (len(user.pages()), len(wall.posts), len(cookie_proxy_pairs), len(dict(cookie_proxy_pairs))) == (12, 2, 2, 2)
    assert None not in proxies_seen(site)


def test_bad_proxies_are_refused_before_any_request(site, user):
    config = user.write("news.yaml", Board(site).config)
    use_proxies(user, "socks5://li:sesame@127.0.0.1:1")
    message = user.run("sitecrawler", "preview", config, status=2).stderr
    assert ("not supported" in message, "sesame" in message, site.log) == (True, False, [])
