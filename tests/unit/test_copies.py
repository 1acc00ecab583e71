"""Which pages are copies, from their HTML."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecrawler.copies import sorting
from sitecrawler.copies.rule import is_copy
from sitecrawler.copies.sorting import find_copies
from sitecrawler.copies.wording import longest_line, wording_of
from sitecrawler.extract.page import Source, read_page
from sitecrawler.items import Page

SITE = "http://h.test"
FIRST = "<p>The harbour office invites bids for dredging the north channel, to be finished before the winter.</p>"
SECOND = "<p>Bids must reach the office in a sealed envelope, and are opened in public on the same day.</p>"
TEXT = FIRST + SECOND
CHINESE = "<p>经研究决定，现将有关事项通知如下，请各单位认真贯彻执行，并于月底之前将落实情况书面报送办公室。</p>"
MENU = "<nav><ul><li><a href=/>Home</a><li><a href=/news>News</a></ul></nav><footer>Harbour office</footer>"
SIDEBAR = "<nav><ul><li><a href=/n/1>Li Wei</a><li><a href=/n/2>Wu Fang</a></ul></nav>"
OTHER_MENU = "<nav><ul><li>Mobile<li>Weather<li>Tides<li>Ferries</ul></nav>"
TOOLS = "<p>【字体：大 中 小】【打印本页】【关闭窗口】</p>"
PLAIN_MENU = "<div>" + "网站首页 政务公开 办事服务 互动交流 " * 3 + "</div>"


def html(text=TEXT, title="Dredging - Harbour", frame=MENU, canonical=None):
    link = f'<link rel="canonical" href="{canonical}">' if canonical else ""
    return f"<title>{title}</title>{link}{frame}<div>{text}</div>"


def headed(name, frame=MENU, **more):
    return html(frame=f"<header><h1>{name}</h1></header>{frame}", **more)


def page(path, source, **more):
    read = read_page(Source(SITE + path, source))
    found = {name: getattr(read, name) for name in ("title", "text", "other_text", "published", "canonical")}
    return Page(url=SITE + path, site="h.test", depth=0, **found | more)


def copies_among(pages):
    found = find_copies([wording_of(each) for each in pages])
    return {copy.removeprefix(SITE): original.removeprefix(SITE) for copy, original in found.items()}


# In each, the first is the original of the rest.
ONE_PAGE = {
    "variants": {"/": html(), "/index.html": html(), "/?from=menu": html()},
    "short variants": {"/a/": html("Hello"), "/a/index.html": html("Hello"), "/a/?print=1": html("Hello", frame="")},
    "two sections": {"/jobs/7": html(), "/notices/7": html()},
    "view counters": {"/a": html(f"{TEXT}来源：本站 浏览次数：17次"), "/a?x": html(f"{TEXT}来源：本站 浏览次数：18次")},
    "print view": {"/news/7": html(), "/print/7": html(f"{TEXT}<p>Print | Close window</p>", "Print: Dredging", "")},
    "print view with a heading": {"/news/7": html(), "/p?id=7": html(f"<h1>Dredging</h1>{TEXT}", "Print view", "")},
    "print view that is cut differently": {
        "/news/7": headed("Lot 7"),
        "/print/7": html(f"<h1>Lot 7</h1>{TEXT}<p>Printed from http://h.test/news/7</p>", frame=""),
    },
    "print view in Chinese": {
        "/show.asp?id=7": html(f"{CHINESE}<p>上一篇：放假安排</p>", "任职通知-港务局"),
        "/dy.asp?id=7": html(CHINESE + TOOLS, "任职通知_打印页", ""),
    },
    "no frame": {"/story": html(), "/s": html(frame="")},
    "canonical": {"/the/long/way": html(), "/a": html(canonical="the/long/way")},
    "canonical with https and www": {"/the/long/way": html(), "/a": html(canonical="https://www.h.test/the/long/way")},
    "canonical to itself": {"/long": html(canonical="/long"), "/a": html()},
    "canonical to nothing stored": {"/a": html(canonical="/x"), "/long": html(canonical="/x")},
    "canonical cycle": {"/a": html(canonical="/b"), "/b": html(canonical="/c"), "/c": html(canonical="/a")},
    "canonical chain": {"/c": html(), "/b": html(canonical="/c"), "/a": html(frame=OTHER_MENU, canonical="/b")},
    "canonical, short": {"/story": html("Hello"), "/a": html("Hello", canonical="/story")},
    "canonical, reframed": {
        "/news/7": html(),
        "/m/news/7": html(f"{TEXT}<p>Get our app</p>", "Dredging", OTHER_MENU, canonical="/news/7"),
    },
}
TWO_PAGES = {
    "a name in the text": (html(f"{TEXT}<p>Li Wei</p>"), html(f"{TEXT}<p>Wu Fang</p>")),
    "a number in the text": (html(f"{CHINESE}<p>编号：17</p>"), html(f"{CHINESE}<p>编号：18</p>")),
    "a number in a sentence": (html(f"{CHINESE}本月 访问量：17。"), html(f"{CHINESE}本月 访问量：18。")),
    "a number in the title": (html(title="Lot 1-2"), html(title="Lot 2-1")),
    "more in the title": (html(title="Dredging"), html(title="Dredging (2)")),
    "a name in the heading": (headed("Li Wei"), headed("Wu Fang")),
    "a name that the sidebar has too": (headed("Li Wei", SIDEBAR), headed("Wu Fang", SIDEBAR)),
    "a name in the heading, and links to the next": (
        headed("Li Wei", f"{MENU}<nav>Next: Wu Fang</nav>"),
        headed("Wu Fang", f"{MENU}<nav>Previous: Li Wei</nav>"),
    ),
    "names in another order": (html(f"{TEXT}<p>Li<p>beat<p>Wu"), html(f"{TEXT}<p>Wu<p>beat<p>Li")),
    "one more line inside": (html(), html(f"{FIRST}<p>Lot 2 only</p>{SECOND}")),
    "one more paragraph": (html(), html(TEXT + CHINESE)),
    "one paragraph less": (html(TEXT + CHINESE), html()),
    "another day": tuple(f'<meta name="date" content="2026-04-0{day}">{html()}' for day in (1, 2)),
}
ALIKE = {
    "see the attachment": {"/n/1": html("详见附件。"), "/n/2": html("详见附件。", canonical="/n/1")},
    "pictures under a menu": dict.fromkeys(["/n/1", "/n/2"], html("<img src=a.png>", frame=PLAIN_MENU)),
    "script shells": {"/": html("", frame=""), "/about": html("", frame="", canonical="/")},
    "one more heading": {"/n/1": html(frame=""), "/m/1": headed("Second call", frame="")},
    "one more line": {"/n/1": html(), "/n/2": html(f"{TEXT}<p>Cancelled</p>", canonical="/n/1")},
    "page 2": {"/list": html(frame=SIDEBAR), "/list?page=2": html(frame=OTHER_MENU, canonical="/list")},
    "another frame": {"/a": html(), "/b": html(frame=OTHER_MENU)},
    "print view of a sibling": {"/n/2": headed("Wu Fang", SIDEBAR), "/print/1": headed("Li Wei", frame="")},
    "print view of either": {"/li": headed("Li Wei"), "/wu": headed("Wu Fang"), "/print": html(frame="")},
}


@pytest.mark.parametrize("case", ONE_PAGE)
def test_copies_lead_to_one_original(case):
    original, *rest = ONE_PAGE[case]
    pages = [page(*each) for each in ONE_PAGE[case].items()]
    assert copies_among(pages) == copies_among(pages[::-1]) == dict.fromkeys(rest, original)
    assert len({longest_line(each.text) for each in pages}) == 1


@pytest.mark.parametrize("paths", [("/n/1", "/n/2"), ("/first", "/second"), ("/li/profile", "/wu/profile")])
@pytest.mark.parametrize("case", TWO_PAGES)
def test_notices_that_differ_are_two_pages_whatever_rel_canonical_says(case, paths):
    for canonical in (None, SITE + paths[0]):
        pages = [page(*each, canonical=canonical) for each in zip(paths, TWO_PAGES[case], strict=True)]
        assert copies_among(pages) == {}


@pytest.mark.parametrize("case", ALIKE)
def test_pages_that_are_only_alike_are_kept(case):
    assert copies_among(page(*each) for each in ALIKE[case].items()) == {}


def test_a_page_on_a_list_is_only_ever_an_original():
    pages = [page("/a", html()), page("/listed", html(), list="news"), page("/listed/too", html(), lists=("jobs",))]
    assert copies_among(pages) == {"/a": "/listed"}


EVERY_PAGE = list({path: page(path, case[path]) for case in (ONE_PAGE | ALIKE).values() for path in case}.values())


@settings(max_examples=25)
@given(st.permutations(EVERY_PAGE))
def test_the_order_of_fetching_does_not_matter(pages):
    found = copies_among(pages)
    assert found == copies_among(EVERY_PAGE)
    assert found.keys().isdisjoint(found.values())


def test_notices_from_one_template_are_not_each_compared_with_each(monkeypatch):
    compared = []
    monkeypatch.setattr(sorting, "is_copy", lambda *pair: compared.append(pair) or is_copy(*pair))
    notices = [page(f"/n/{n}", html(f"{TEXT}<p>Lot {n}</p>")) for n in range(300)]
    views = [page(f"/print/{n}", html(f"{TEXT}<p>Lot {n}</p>", frame="")) for n in range(300)]
    assert copies_among(notices + views) == {f"/print/{n}": f"/n/{n}" for n in range(300)}
    assert len(compared) < 600


@pytest.mark.parametrize(
    ("head", "header", "expected"),
    [
        ('<base href="/b/"><link rel="Canonical" href="c?utm_source=x#top">', "", "/b/c"),
        ("", '</s.css>; rel=preload, <c>; type="text/html"; rel="canonical"', "/a/c"),
        ('<link rel="canonical" href="/c">', "</c>; rel=canonical", "/c"),
        ('<link rel="canonical" href="/c">', "</d>; rel=canonical", None),
        ('<link rel="canonical" href="javascript:go()">', "", None),
        ('<p>A comment: <link rel="canonical" href="/c">', "</canonical>; rel=next", None),
    ],
)
def test_rel_canonical_is_read_from_the_head_and_the_header(head, header, expected):
    assert read_page(Source(f"{SITE}/a/page", head, link_header=header)).canonical == (expected and SITE + expected)
