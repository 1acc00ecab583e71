"""Tests the `render` option in a real Chromium."""

import json
import os
import shutil
import signal
import threading

import psutil
import pytest

from sitecrawler.config.catalog import read_catalog
from sitecrawler.config.site import load_site_config
from sitecrawler.extract.responses.file_types import is_scripted_page
from tests.support.proxy import Proxy
from tests.support.site import Reply, Site, linking, redirect
from tests.support.user import BIN, require, wait_until

SHOW = "<script>const show = html => document.body.insertAdjacentHTML('beforeend', html)</script>"


@pytest.fixture
def chromium():
    require(shutil.which("chromium") or shutil.which("chromium-browser"), "needs Chromium on PATH")


def shell(script, markup=""):
    return f"<body>{markup}{SHOW}<script>{script}</script>"


def fetch_and_show(url, options="{}"):
    return f"fetch('{url}', {options}).then(reply => reply.text()).then(show);"


def script(code, **headers):
    return Reply(code, headers=headers, content_type="text/javascript")


def last_seen(site, path):
    return [seen for seen in site.log if seen.path == path][-1]


@pytest.mark.usefixtures("chromium")
def test_a_site_built_by_script_is_crawled_by_the_usual_rules(site, user):
    app = '<script src="/app.js"></script>'
    media = '<link rel="stylesheet" href="/a.css"><img src="/a.png"><video src="/a.mp4" autoplay></video>'
    links = linking("/gbk", "/old", "/gone", "/download", "/jump", "/check", "/closed/page")
    site.pages = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /closed"),
        "/": Reply(
            shell(
                fetch_and_show("/data", "{method: 'POST', body: document.cookie}")
                + f"fetch('/closed/data'); new WebSocket('ws://{site.host}/socket'); open('/pop' + 'up'); alert(1)",
                app + media,
            ),
            headers={"Set-Cookie": "token=t1"},
        ),
        "/app.js": script("const notice = 'Solve the captcha'"),
        "/data": redirect("/links", 307),
        "/links": f"<p>fetched</p>{links}",
        "/gbk": Reply(
            '<meta charset="gb2312"><body>通知<script src="/gbk.js"></script>'.encode("gbk"), content_type="text/html"
        ),
        "/gbk.js": script("document.write('招标公告<a href=\"/find?q=招标\"></a>')".encode("gbk")),
        "/find?q=%D5%D0%B1%EA": "found",
        "/old": redirect("/late", 301),
        "/late": shell("setTimeout(() => show('belated ' + navigator.userAgent + '😀'[0]), 1000)", app),
        "/download": Reply(shell("show('file')"), headers={"Content-Disposition": "attachment"}),
        "/jump": shell("location = '/lan' + 'ded'"),
        "/landed": "landed",
        "/check": lambda seen: (
            "let in" if "pass=1" in seen.headers["Cookie"] else shell("document.cookie = 'pass=1'; location.reload()")
        ),
    }
    summary = user.crawl(site.url(), "--render", "--images", "none", "--ban-marker", "Solve the captcha")
    texts = {path: page["text"] for path, page in user.pages().items()}
    assert texts.keys() == {"/", "/gbk", "/find?q=%D5%D0%B1%EA", "/late", "/jump", "/landed", "/check"}
    assert ("fetched" in texts["/"], texts["/gbk"], texts["/check"]) == (True, "通知招标公告", "let in")
    assert texts["/late"].startswith("belated sitecrawler/")
    assert {path: failure["status"] for path, failure in user.failures().items()} == {"/gone": 404}
    assert site.hits.keys() == site.pages.keys() - {"/robots.txt"} | {"/gone"}
    assert (site.hits["/"], site.hits["/app.js"]) == (1, 1)
    assert (last_seen(site, "/links").body, last_seen(site, "/links").headers["Cookie"]) == (b"token=t1", "token=t1")
    assert {seen.headers["User-Agent"].partition("/")[0] for seen in site.log} == {"sitecrawler"}
    assert "/closed/data failed" in summary


@pytest.mark.usefixtures("chromium")
def test_a_misbehaving_page_does_not_affect_the_others(site, user):
    site.pages = {
        "/": linking("/loop", "/poll", "/huge", "/broken", "/good"),
        "/loop": shell("for (;;);"),
        "/poll": shell("show('polling'); setInterval(() => fetch('/news?' + Date.now()), 50)"),
        "/huge": shell("show('x'.repeat(60000))"),
        "/broken": shell(fetch_and_show("/down"), "Loading"),
        "/down": Reply(status=500),
        "/good": shell("show('good')"),
    }
    # The good pages have the same timeout, and must meet it on a busy machine while /loop takes a core.
    user.crawl(site.url(), "--render", "-s", "DOWNLOAD_TIMEOUT=15", "-s", "DOWNLOAD_MAXSIZE=50000", status=1)
    assert {path: page["text"] for path, page in user.pages().items() if path != "/"} == {
        "/poll": "polling",
        "/good": "good",
    }
    reasons = {path: failure["reason"] for path, failure in user.failures().items()}
    assert "hung" in reasons["/loop"]
    assert "DOWNLOAD_MAXSIZE" in reasons["/huge"]
    assert "/down failed: HTTP 500" in reasons["/broken"]


@pytest.mark.usefixtures("chromium")
def test_a_public_pages_scripts_reach_no_private_address_and_use_the_proxy(site, web, user):
    user.resolve({"public.test": "203.0.113.7"})  # Only the test's proxy is sent this host.
    fetches = f"fetch('{site.url('/secret')}'); fetch('/bounce');" + fetch_and_show("/data")
    web.pages = {
        "http://public.test/": shell(fetches, f'<script src="{site.url("/a.js")}"></script>'),
        "http://public.test/bounce": redirect(site.url("/bounced")),
        "http://public.test/data": "through the proxy",
    }
    assert "private address" in user.crawl("public.test", "--render", "-s", "DOWNLOAD_DELAY=0")
    assert (site.log, web.hits.keys()) == ([], web.pages.keys())
    assert user.pages()["http://public.test/"]["text"] == "through the proxy"


@pytest.mark.usefixtures("chromium")
def test_a_killed_browser_is_replaced_and_ctrl_c_leaves_none_behind(site, user):
    finished = threading.Event()
    site.pages = {"/": shell("fetch('/slow')"), "/slow": lambda seen: finished.wait(60) and "late"}
    crawl = user.start("sitecrawler", "crawl", site.url(), "--render", start_new_session=True)
    wait_until(lambda: site.hits["/slow"] == 1)
    next(child for child in psutil.Process(crawl.pid).children(recursive=True) if "chrom" in child.name()).kill()
    wait_until(lambda: site.hits["/slow"] == 2)
    children = psutil.Process(crawl.pid).children(recursive=True)
    os.killpg(crawl.pid, signal.SIGINT)
    assert "Interrupted" in user.wait(crawl, status=1, timeout=25).stderr
    finished.set()
    wait_until(lambda: not any(map(is_alive, children)))
    assert user.failures() == {}


@pytest.mark.usefixtures("chromium")
def test_a_killed_driver_is_replaced_and_a_page_that_eats_memory_fails_alone(site, user):
    is_killed = threading.Event()
    site.pages = {
        "/": shell(fetch_and_show("/slow")),
        "/slow": lambda seen: is_killed.wait(60) and linking("/greedy", "/modest"),
        "/greedy": shell("window.kept = []; for (let n = 0; n < 30; n++) kept.push(new Uint8Array(5e7).fill(1))"),
        "/modest": shell("show('<p>written by script</p>')"),
    }
    crawl = user.start("sitecrawler", "crawl", site.url(), "--render")
    wait_until(lambda: site.hits["/slow"] == 1)
    next(child for child in psutil.Process(crawl.pid).children() if "run-driver" in child.cmdline()).kill()
    is_killed.set()
    user.wait(crawl)
    assert user.pages()["/modest"]["text"] == "written by script"
    [(path, failure)] = user.failures().items()
    assert (path, "1,024 MB of memory" in str(failure)) == ("/greedy", True)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.usefixtures("chromium")
def test_a_list_built_by_script_is_collected_with_its_login_and_proxy(site, user):
    other, proxy = Site(), Proxy()
    by_route = "fetch(location.hash.slice(1)).then(reply => reply.text()).then(show);"
    rows = f'<li><a href="/news#/7">Seventh notice</a></li><li><a href="{other.url("/8")}">Eighth notice</a></li>'
    site.pages = {
        "/login": lambda seen: Reply("Welcome", headers={"Set-Cookie": "id=1; HttpOnly"}) if seen.body else "",
        "/list": shell(by_route + f"fetch('{other.url('/count')}?' + document.cookie)", "Welcome"),
        "/rows": lambda seen: rows if (seen.headers["Cookie"], seen.headers["X-Key"]) == ("id=1", "k") else "",
        "/news": shell("show('Text of ' + location.hash)", "<p>Welcome</p>"),
        "/plain": shell("show('<li><a href=/by-script>By script</a>')", "<li><a href=/as-sent>As sent</a></li>"),
    }
    other.pages["/8"] = shell(f"fetch('{site.url('/mine')}'); show('Text of another site')")
    login = {"url": "/login", "form": {"password": "p"}, "ok": "Welcome"}
    config = {
        "start": site.url("/list#/rows"),
        "items": "li",
        "render": True,
        "login": login,
        "headers": {"X-Key": "k"},
    }
    user.write("lists/a.yaml", json.dumps(config))
    user.write("lists/b.yaml", json.dumps({"start": site.url("/plain"), "items": "li", "detail": False}))
    user.env["SITECRAWLER_PROXIES"] = proxy.url
    try:
        user.collect("lists")
    finally:
        other.close()
        proxy.close()

    texts = {path: page["text"].removeprefix("Welcome\n") for path, page in user.pages().items()}
    assert texts == {"/news#/7": "Text of #/7", "/8": "Text of another site", "/as-sent": ""}
    for seen in (last_seen(other, "/count?"), last_seen(site, "/mine")):
        assert (seen.headers["Cookie"], seen.headers["X-Key"]) == (None, None)
    assert {seen.headers["X-Proxy"] for seen in site.log + other.log} == {proxy.host}


@pytest.mark.usefixtures("chromium")
def test_an_empty_shell_suggests_render_and_a_preview_honours_it(site, user):
    site.pages = {"/": shell(fetch_and_show("/rows")), "/rows": "<li><a href=/1>First notice</a>", "/1": "Text"}
    assert "--render" in user.crawl(site.url())
    config = f"start: {site.url()}\nitems: li\n"
    assert "render: true" in user.run("sitecrawler", "preview", user.write("a.yaml", config), status=1).stderr
    config = f"start: {site.url()}#/1\npages: {{url: '#/{{page}}'}}\nitems: li\nrender: true"
    shown = user.run("sitecrawler", "preview", user.write("a.yaml", config)).stdout
    assert all(text in shown for text in ("First notice", f"GET {site.url()}#/1", f"GET {site.url()}#/2")), shown


def test_a_missing_chromium_or_playwright_is_reported_before_any_request(site, user):
    user.env["PATH"] = str(BIN)
    assert "apt install chromium" in user.crawl(site.url(), "--render", status=2)
    user.env["PYTHONPATH"] = str(user.home)
    user.write("sitecustomize.py", "import sys; sys.modules['scrapy_playwright'] = None")
    assert "'.[render]'" in user.collect(
        user.write("a.yaml", f"start: {site.url()}\nitems: li\nrender: true"), status=2
    )
    assert site.log == []


def test_a_chromium_that_does_not_start_fails_the_run(site, user):
    user.write("bin/chromium", "#!/bin/sh\nexit 1").chmod(0o755)
    user.env["PATH"] = str(user.home / "bin")
    site.pages["/"] = shell("show('text')")
    assert "Chromium does not start" in user.crawl(site.url(), "--render", status=1)


def test_render_changes_the_crawl_id_and_the_list_config_hash(user):
    crawls = [load_site_config({"start": "a.test", "render": render}).crawl_id for render in (False, True)]
    configs = [f"start: a.test\nitems: li\nrender: {render}" for render in (False, True)]
    config_hashes = [read_catalog([str(user.write("a.yaml", config))]).lists[0].config_hash for config in configs]
    assert len({*crawls, *config_hashes}) == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<div id="app"></div><SCRIPT src="app.js"></SCRIPT>', True),
        ('<body onload="start()">', True),
        ("<html><script>//<![CDATA[\nstart()//]]></script>", True),
        ("<p>No script</p>", False),
        ('<script type="application/ld+json">{}</script>', False),
        ('{"html": "<script>start()</script>"}', False),
        ('show({"html": "<script>start()</script>"})', False),
        ("<datastore><record><![CDATA[<script>start()</script>]]></record></datastore>", False),
    ],
)
def test_only_a_page_with_scripts_needs_the_browser(text, expected):
    assert is_scripted_page(text) is expected
