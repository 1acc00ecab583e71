"""Tests that runs send old servers' cookies back, and that a language link changes the language of no other page."""

import json
import uuid

import pytest

from sitecrawler.extract.links.languages import is_language_cookie
from tests.support.site import RawReply, Reply, linking, redirect

CHAIN = ("/1", "/2", "/3")


def get_cookies(seen):
    return dict(pair.split("=", 1) for pair in seen.headers.get("Cookie", "").split("; ") if pair)


def get_languages(user, *paths):
    """Return the first word of each of these pages, which is its language."""
    pages = user.pages()
    return [pages[path]["text"].split()[0] for path in paths]


def chain(seen, language):
    """Return a page of the chain /1, /2, /3, whose later pages are requested after the menu has answered."""
    following = {"/1": "/2", "/2": "/3"}.get(seen.path, "/")
    return f"<p>{language} page {seen.path}</p>{linking(following)}"


@pytest.mark.parametrize("command", ["crawl", "collect"])
def test_old_servers_get_their_cookies_back(site, user, command):
    cookies = ["user=镕".encode("gbk"), b"a=1; Domain=;", b"b=2; Max-Age=1800.0"]
    head = b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n" + b"".join(b"Set-Cookie: %b\r\n" % c for c in cookies)
    site.pages = {"/": RawReply(head + b"\r\n<li><a href=/1>The first notice</a></li>"), "/1": "<p>Its text.</p>"}
    config = user.write("a.yaml", json.dumps({"start": site.url(), "items": "li"}))
    user.run("sitecrawler", command, site.url() if command == "crawl" else config)
    (sent,) = (seen.headers["Cookie"] for seen in site.log if seen.path == "/1")
    assert sent.encode("latin-1") == "user=镕; a=1; b=2".encode("gbk")


def test_no_cookie_is_set_for_a_public_suffix(user, web):
    web.pages["http://a.com.cn/"] = Reply(linking("/1"), headers={"Set-Cookie": "a=1; Domain=com.cn"})
    web.pages["http://a.com.cn/1"] = "One"
    user.crawl("a.com.cn", "-s", "DOWNLOAD_DELAY=0")
    assert {seen.headers["Cookie"] for seen in web.log} == {None}


@pytest.mark.parametrize(
    ("cookie", "path", "expected"),
    [
        *((cookie, "/a", True) for cookie in ("lang=2", "siteLangId=1", "pref=zh-CN", "v=english", "_locale=sw")),
        ("site=skin%3D2%26lang%3D2", "/a", True),
        (".AspNetCore.Culture=c%3Den%7Cuic%3Den", "/a", True),
        *(("v=2", path, True) for path in ("/en", "/en/", "/a?lang=2", "/go?to=en", "/index.php?m=setLang&id=2")),
        (f"session={'a1' * 16}", "/i18n/setlang/", True),
        (f"session={'a1' * 16}", "/lang/en", True),
        *((cookie, "/a", False) for cookie in ("ok=1", "seen=no", "langfang=1", f"golang_sid={'a1' * 16}")),
        *(("v=2", path, False) for path in ("/en/check", "/open", "/lang/python", "/docs/offset-language")),
        (f"session={'a1' * 16}", "/check?lang=zh", False),
    ],
)
def test_language_cookies_are_told_from_others(cookie, path, expected):
    assert is_language_cookie(*cookie.split("="), f"http://h.test{path}", is_redirect=True) == expected


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/switch?to=en", redirect("/1", Set_Cookie="lang=en; Path=/")),
        ("/setlang.asp?id=2", redirect("/", Set_Cookie="v=2")),
        ("/english.html", Reply("<p>English home</p>" + linking("/3"), headers={"Set-Cookie": "pref=en-US"})),
        ("/home?lang=2", Reply("<p>English home</p>", headers={"Set-Cookie": "v=2"})),
        ("/back?lang=2", Reply("<script>location='/'</script>", headers={"Set-Cookie": "v=2"})),
    ],
)
def test_a_language_link_changes_no_other_page(site, user, path, answer):
    def page(seen):
        return chain(seen, "Chinese" if get_cookies(seen) == {"session": "1"} else "Other")

    home = Reply("<p>Chinese home</p>" + linking(path, "/1"), headers={"Set-Cookie": "session=1"})
    site.pages = {"/": home, path: answer, "/robots.txt": Reply(headers={"Set-Cookie": "lang=fr"})}
    site.pages |= dict.fromkeys(CHAIN, page)
    user.crawl(site.url())
    assert get_languages(user, "/", *CHAIN) == ["Chinese"] * 4
    assert site.hits[path]


@pytest.mark.parametrize(("starts", "expected"), [(["/en", "/"], "en"), (["/", "/en"], "zh")])
def test_the_first_start_url_chooses_the_language(site, user, starts, expected):
    site.pages = {"/": linking("/1"), "/en": Reply(linking("/1"), headers={"Set-Cookie": "lang=en"})}
    site.pages |= dict.fromkeys(CHAIN, lambda seen: chain(seen, get_cookies(seen).get("lang", "zh")))
    user.crawl(*map(site.url, starts), "--max-pages", 3)
    user.crawl(*map(site.url, starts))  # The resumed crawl chooses it again.
    assert get_languages(user, *CHAIN) == [expected] * 3


def test_a_switch_cannot_change_the_language_in_the_session_unless_it_refuses_strangers(site, user):
    languages = {}

    def switch(seen):
        session = get_cookies(seen).get("session") or uuid.uuid4().hex
        languages[session] = "en"
        return redirect("/", Set_Cookie=f"session={session}; Path=/")

    site.pages = {
        "/": Reply(linking("/lang/en", "/lang/fr", "/1"), headers={"Set-Cookie": "session=1"}),
        "/lang/en": switch,
        "/lang/fr": lambda seen: "Bonjour" if get_cookies(seen) else Reply(status=403),
    }
    site.pages |= dict.fromkeys(CHAIN, lambda seen: chain(seen, languages.get(get_cookies(seen)["session"], "zh")))
    user.crawl(site.url())
    assert get_languages(user, *CHAIN, "/lang/fr") == [*["zh"] * 3, "Bonjour"]


def test_a_language_parameter_cannot_change_the_language_in_the_session(site, user):
    languages = {}

    def answer(seen):
        session = get_cookies(seen).get("session") or uuid.uuid4().hex
        language = languages[session] = seen.values().get("lang") or languages.get(session, "zh")
        path = seen.path.partition("?")[0]
        following = {"/": "/1", "/1": "/2", "/2": "/3"}.get(path, "/")
        links = linking("/index.php?lang=en", f"{path}?lang=en", following)
        return Reply(f"<p>{language} text of {path}</p>{links}", headers={"Set-Cookie": f"session={session}; Path=/"})

    site.otherwise = answer
    user.crawl(site.url(), "--no-sitemap", "-s", "CONCURRENT_REQUESTS=1")
    assert get_languages(user, *CHAIN, "/1?lang=en") == ["zh", "zh", "zh", "en"]


@pytest.mark.parametrize("through", ["itself", "another page"])
def test_a_switch_behind_a_cookie_check_is_no_loop(site, user, through):
    def answer(seen):
        if seen.path.startswith("/check"):
            return redirect(seen.values()["back"], Set_Cookie="ok=1; Path=/")
        if "ok" not in get_cookies(seen):
            own_check = redirect(seen.path, Set_Cookie="ok=1; Path=/")
            return own_check if through == "itself" else redirect(f"/check?back={seen.path}")
        pages = {"/": "Home" + linking("/lang/en"), "/lang/en": redirect("/english"), "/english": "English"}
        return pages.get(seen.path, Reply(status=404))

    site.otherwise = answer
    user.crawl(site.url())
    assert (user.pages().keys(), user.failures()) == ({"/", "/english"}, {})


def test_robots_txt_is_obeyed_on_a_site_that_redirects_every_new_visitor_to_set_a_language(site, user):
    pages = {"/robots.txt": "User-agent: *\nDisallow: /2", "/": linking("/1", "/2"), "/1": "One", "/2": "Two"}
    site.otherwise = lambda seen: (
        pages.get(seen.path, Reply(status=404)) if get_cookies(seen) else redirect(seen.path, Set_Cookie="lang=zh")
    )
    user.crawl(site.url())
    assert user.pages().keys() == {"/", "/1"}


def refresh_for_cookie(seen):
    return Reply(f'<meta http-equiv="refresh" content="0;url={seen.path}">', headers={"Set-Cookie": "lang=zh"})


@pytest.mark.parametrize(
    ("needed", "without_it", "check", "language"),
    [
        ("ok", redirect("/check"), redirect("/1", Set_Cookie="ok=1"), "zh"),
        ("ok", redirect("/check"), redirect("/", Set_Cookie="ok=1"), "zh"),
        ("lang", lambda seen: redirect(seen.path, Set_Cookie="lang=zh"), None, "zh"),
        ("lang", refresh_for_cookie, None, "zh"),
        ("lang", redirect("/check"), redirect("/", Set_Cookie="lang=zh"), "zh"),
        # Only the language link sets the cookie, and another cookie changes with every response.
        ("lang", lambda seen: redirect("/", Set_Cookie=f"at={uuid.uuid4().hex}"), None, "en"),
    ],
    ids=range(6),
)
def test_a_cookie_check_still_works_beside_a_language_link(site, user, needed, without_it, check, language):
    def page(seen):
        return chain(seen, get_cookies(seen).get("lang", "zh")) if needed in get_cookies(seen) else without_it

    site.pages = {"/": "Home" + linking("/a?to=en", "/1"), "/a?to=en": redirect("/", Set_Cookie="lang=en")}
    site.pages |= {"/check": check} | dict.fromkeys(CHAIN, page)
    user.crawl(site.url())
    assert get_languages(user, *CHAIN) == [language] * 3
