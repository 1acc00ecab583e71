"""Tests what the search page, the API and the stored copy say about a query and its hits."""

import re
from datetime import date, timedelta
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.items import Page, utc_timestamp
from sitecrawler.search.query import Term
from sitecrawler.search.results import Relaxation, SearchResults
from sitecrawler.store.saving import save_pages
from sitecrawler.web import search_views
from sitecrawler.web.highlighting import mark_matches
from tests.support.history import url_of
from tests.web.conftest import serve_history


@pytest.fixture
def get(history):
    def get_page(path, language="en"):
        history.sync()
        reply = serve_history(history).get(
            path.removeprefix(".").partition("#")[0], headers={"Accept-Language": language}
        )
        return reply.json or LexborHTMLParser(reply.text)

    return get_page


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def href(page, text):
    return next(link.attrs["href"] for link in page.css("a") if link.text().strip().startswith(text))


def store(history, title, text, markup=None):
    page = Page(url=url_of(title), site="h.test", title=title, text=text, markup=markup, depth=0)
    history.database.write(save_pages, [page])


def test_a_hit_leads_to_its_section_and_its_title_is_marked(history, get):
    store(history, "Guide", "Welcome.\nTides\nIt floods.", '<p>Welcome.</p><h2 id="t">Tides</h2><p>It floods.</p>')
    page = get("/?q=tide")
    assert {link.attrs["href"] for link in page.css("article h2 a, .section a")} == {url_of("Guide#t")}
    assert texts(page, ".section mark") == ["Tides"]
    assert texts(get("/?q=guides"), "article h2 mark") == ["Guide"]
    (hit,) = get("/api/search?q=floods")["hits"]
    assert (hit["url"], hit["section"]) == (url_of("Guide"), {"title": "Tides", "url": url_of("Guide#t")})
    assert get("/api/search?q=welcome")["hits"][0]["section"] is None


def test_the_page_relaxes_a_query_and_does_not_link_to_an_exact_one_with_no_results(history, get):
    store(history, "Birds", "A cormorant dives.")
    page = get("/?q=cormroant")
    assert "Searched for “cormorant” instead of “cormroant”." in page.css_first(".relaxation").text()
    assert texts(get(href(page, "Stored text")), "mark") == ["cormorant"]
    assert texts(page, ".relaxation a") == []
    exact = get("/?q=cormroant&fuzzy=0")
    assert texts(exact, "article") == []
    assert texts(get(href(exact, "Allow close matches")), "article h2") == ["Birds"]


def test_the_images_tab_is_shown_only_if_there_are_pictures(history, get, collection):
    store(history, "Birds", "A cormorant dives.")
    assert "Images" not in texts(get("/"), "nav a")
    assert texts(get("/images"), "nav a[aria-current]") == ["Images"]
    assert "Images" in texts(LexborHTMLParser(collection.get("/").data), "nav a")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_way_of_relaxing_is_put_into_words(get, monkeypatch, language):
    relaxation = Relaxation(7, {"teh": "the"}, ("conf",), ("how", "<b>"), {"候鸟迁徙": ("候鸟", "迁徙")}, True)
    monkeypatch.setattr(search_views, "search", lambda *_, **__: SearchResults(relaxation=relaxation))
    page = get("/?q=x", language)
    (note,) = texts(page, ".relaxation")
    assert page.css_first(".relaxation a").attrs["href"] == "./?q=x&fuzzy=0"
    assert set(re.findall("“(.*?)”", note)) == {"teh", "the", "conf", "how", "<b>", "候鸟迁徙", "候鸟 迁徙"}
    assert re.search("only some of the words.*7 results" if language == "en" else "部分关键词.*7 条结果", note)


def test_the_api_relaxes_only_when_asked_and_a_feed_never(history, get):
    history.find(history.add_list("Notices"), ["cormorant"])
    assert (get("/api/search?q=cormroant")["total"], get("/api/search?q=cormroant")["relaxation"]) == (0, None)
    relaxed = get("/api/search?q=cormroant&fuzzy=1")
    assert (relaxed["total"], relaxed["relaxation"]["corrected"]) == (1, {"cormroant": "cormorant"})
    assert get("/api/search?q=cormroant&fuzzy=yes")["parameter"] == "fuzzy"
    assert len(get("/feed.xml?q=cormorant").css("entry")) == 1
    for loose in ("cormroant", "cormo", "where is the cormorant?"):
        assert len(get(f"/?q={loose}").css("article")) == 1
        assert get(f"/feed.xml?q={loose}&fuzzy=1").css("entry") == []


def test_an_exclusion_is_shown_and_can_be_undone(history, get):
    store(history, "Options", "Run psql -c to send one command, or --force it.")
    store(history, "Shell", "Start psql.")
    page = get("/?q=psql+-c")
    assert texts(page, "article h2") == ["Shell"]
    assert "Pages with “c” are excluded." in page.css_first(".exclusions").text()
    assert sorted(texts(get(href(page, "Include them")), "article h2")) == ["Options", "Shell"]
    assert texts(get(href(page, "Search for that instead")), "article h2")[0] == "Options"
    assert texts(get("/?q=--force"), "article h2, .exclusions") == ["Options"]


def test_real_news_leads_and_other_pages_say_when_they_were_first_seen(history, get):
    yesterday, found_at = (date.today() - timedelta(1)).isoformat(), utc_timestamp(timedelta(-3))
    dates = {"news": yesterday, "future": "2999-01-01"}
    history.find(history.add_list("Notices"), ["undated", "future", "news"], dates=dates, at=found_at)
    page = get(href(get("/?q=heron&sort=newest"), "Past week"))
    times = {hit.css_first("h2").text(): texts(hit, "time") for hit in page.css("article")}
    first_seen = f"First seen {found_at[:10]}"
    assert times == {"news": [yesterday], "undated": [first_seen], "future": ["2999-01-01", first_seen]}
    assert next(iter(times)) == "news"


@pytest.mark.parametrize("kind", ["site", "list"])
def test_all_other_sites_and_lists_stay_reachable_after_one_is_chosen(history, get, kind):
    names = [f"n{number}.test" for number in range(55)]
    for name in names:
        history.find(history.add_list(name, name), [name], site=name)
    page = get(f"/?q=heron&{kind}=n54.test")
    assert texts(page, f".{kind}s > .choices [aria-current]") == ["n54.test 1"]
    assert sorted(texts(page, f".{kind}s bdi")) == sorted([*names, f"All {kind}s"])
    assert texts(get(href(page.css_first(f".{kind}s"), "n9.test")), "article h2") == ["n9.test"]


def test_a_page_on_two_lists_names_both(history, get):
    for name in ("Awards", "Notices"):
        history.find(history.add_list(name), ["both"], has_pages=name == "Notices")
    page = get("/?q=heron")
    assert texts(page, "article .tag") == get("/api/search?q=heron")["hits"][0]["lists"] == ["Awards", "Notices"]
    assert texts(get(href(page, "Stored text")), ".about a[href*='list=']") == ["Awards", "Notices"]


@pytest.mark.parametrize("path", ["/", "/api/search", "/feed.xml", "/page"])
def test_an_overlong_query_is_refused(history, path):
    reply = serve_history(history).get(path, query_string={"q": "the." * 60_000, "url": url_of("a")})
    assert (reply.status_code, "1,000 characters" in reply.text) == (400, True)


def mark(body, *words, title="Title", section=""):
    html = Markup(f'<h1 class="searched">{escape(title)}</h1><p>heron</p><div class="searched">{body}</div>')
    return LexborHTMLParser(str(mark_matches(html, [Term(word) for word in words], section)))


@pytest.mark.parametrize(
    ("body", "word", "marks"),
    [
        ('<a href="/heron">Herons</a> &lt;heron&gt;', "heron", ["Herons", "heron"]),
        ("<b>pg</b>_dump", "pg_dump", ["pg", "_dump"]),
        ("公开招<u>标</u>，招\n  标", "招标", ["招", "标", "招标"]),
        ("<p>he</p>ron<p>he</p><p>ron</p><table><tr><td>he<td>ron</table>", "heron", []),
    ],
)
def test_a_match_is_marked_across_inline_tags_but_not_across_blocks(body, word, marks):
    assert texts(mark(body, word), "mark") == marks


@pytest.mark.parametrize(
    ("title", "section", "place"),
    [
        ("Title", "", "heron 1"),
        ("Heron", "", "egret 2"),
        ("Heron and egret", "", "Heron and egret"),
        ("Heron and egret", "b", "heron 3"),
        ("Title", "Last part", "heron 4"),
        ("Title", "gone", "heron 1"),
    ],
)
def test_the_copy_opens_at_the_match_that_the_reader_came_for(title, section, place):
    body = '<p id="first-match">heron 1<p>egret 2<h2 id="b">Next</h2><p>heron 3<h2>Last part</h2><p>heron 4'
    (target,) = mark(body, "heron", "egret", title=title, section=section).css("#first-match")
    assert (target.tag, target.parent.text()) == ("mark", place)


@given(st.lists(st.sampled_from(["heron", "he", "ron", " ", "招", "标", "&lt;i&gt;", "&amp;", "<b>", "</b>", "<p>"])))
def test_marking_changes_no_text_and_adds_only_marks(pieces):
    plain, marked = mark("".join(pieces)), mark("".join(pieces), "heron", "招标", "i")
    assert marked.body.text() == plain.body.text()
    assert [node.tag for node in marked.css(":not(mark)")] == [node.tag for node in plain.css("*")]
