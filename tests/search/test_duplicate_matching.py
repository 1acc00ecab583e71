"""Tests which pages are near-duplicates, starting from their HTML."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecrawler.extract.boilerplate import find_longest_line
from sitecrawler.extract.page import HtmlSource, parse_page
from sitecrawler.items import Page
from sitecrawler.search.near_duplicates import matching
from sitecrawler.search.near_duplicates.content import extract_content
from sitecrawler.search.near_duplicates.matching import find_duplicates, is_duplicate
from sitecrawler.search.near_duplicates.urls import normalize_references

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


def html(text=TEXT, title="Dredging - Harbour", template=MENU, canonical=None):
    link = f'<link rel="canonical" href="{canonical}">' if canonical else ""
    return f"<title>{title}</title>{link}{template}<div>{text}</div>"


def html_with_heading(name, template=MENU, **more):
    return html(template=f"<header><h1>{name}</h1></header>{template}", **more)


def page(path, source, selectors=None, **more):
    read = parse_page(HtmlSource(SITE + path, source, **selectors or {}))
    found = {name: getattr(read, name) for name in ("title", "text", "other_text", "published", "canonical")}
    content = extract_content(Page(url=SITE + path, site="h.test", depth=0, **found | more))
    return replace(content, references=normalize_references(read.references))


def duplicates_among(pages):
    found = find_duplicates(list(pages))
    return {copy.removeprefix(SITE): original.removeprefix(SITE) for copy, original in found.items()}


# In each case, the first page is the original of the others.
DUPLICATES = {
    "variants": {"/": html(), "/index.html": html(), "/?from=menu": html()},
    "short variants": {"/a/": html("Hello"), "/a/index.html": html("Hello"), "/a/?print=1": html("Hello", template="")},
    "two sections": {"/jobs/7": html(), "/notices/7": html()},
    "view counters": {"/a": html(f"{TEXT}来源：本站 浏览次数：17次"), "/a?x": html(f"{TEXT}来源：本站 浏览次数：18次")},
    "print view": {"/news/7": html(), "/print/7": html(f"{TEXT}<p>Print | Close window</p>", "Print: Dredging", "")},
    "print view with a heading": {"/news/7": html(), "/p?id=7": html(f"<h1>Dredging</h1>{TEXT}", "Print view", "")},
    "print view whose main text is delimited differently": {
        "/news/7": html_with_heading("Lot 7"),
        "/print/7": html(f"<h1>Lot 7</h1>{TEXT}<p>Printed from http://h.test/news/7</p>", template=""),
    },
    "print view in Chinese": {
        "/show.asp?id=7": html(f"{CHINESE}<p>上一篇：放假安排</p>", "任职通知-港务局"),
        "/dy.asp?id=7": html(CHINESE + TOOLS, "任职通知_打印页", ""),
    },
    "no template": {"/story": html(), "/s": html(template="")},
    "canonical": {"/the/long/way": html(), "/a": html(canonical="the/long/way")},
    "canonical with https and www": {"/the/long/way": html(), "/a": html(canonical="https://www.h.test/the/long/way")},
    "canonical to itself": {"/long": html(canonical="/long"), "/a": html()},
    "canonical to nothing stored": {"/a": html(canonical="/x"), "/long": html(canonical="/x")},
    "canonical cycle": {"/a": html(canonical="/b"), "/b": html(canonical="/c"), "/c": html(canonical="/a")},
    "canonical chain": {"/c": html(), "/b": html(canonical="/c"), "/a": html(template=OTHER_MENU, canonical="/b")},
    "canonical, short": {"/story": html("Hello"), "/a": html("Hello", canonical="/story")},
    "canonical, with another menu": {
        "/news/7": html(),
        "/m/news/7": html(TEXT, "Dredging", OTHER_MENU, canonical="/news/7"),
    },
    "print view with the scan, a logo and a link back": {
        "/news/7": html(f"{TEXT}<img src=/7.jpg><a href=/f/7>Form</a> <a href=/print/7>Print</a>"),
        "/print/7": html(f"<img src=/logo.gif>{TEXT}<img src=/7.jpg>Form <a href=/news/7>Print</a>", template=""),
    },
    "print view that joins two lines": {
        "/a": html(TEXT, template="<header><p>Harbour office<p>Notices</header>"),
        "/a?print=1": html(f"<p>Harbour office Notices</p>{TEXT}", template=""),
    },
    "a clock in the template of a variant": {
        path: html(template=f"<footer>Made in 0.{len(path)} s</footer>") for path in ("/a/", "/a/index.html")
    },
    "a picture with a timestamp": {
        f"/a{'?x' if n else ''}": html(f"{TEXT}<img src=/7.jpg?t=179000000{n}>") for n in (0, 1)
    },
    "forms with tokens": {
        f"/a{'?x=1' if n else ''}": html(
            f"{TEXT}<form action=/download method=post><input type=hidden name=id value=7>"
            f"<input type=hidden name=csrfmiddlewaretoken value=a{n}><input type=hidden name=token value=b{n}></form>"
            f"<form><input type=hidden name=_token value=c{n}><button></button></form>"
            f"<form action=/comment><input type=hidden name=k value=d{n}><textarea></textarea></form>"
        )
        for n in (0, 1)
    },
    "a form around the page": {
        f"/a{'?x' if n else ''}": f"<form><input type=hidden name=state value={n}>{html()}</form>" for n in (0, 1)
    },
    "print view with the player, and file names that are not URLs": {
        path: html(
            f"{TEXT}<div pdfsrc=/7.pdf></div><img src=/7.jpg alt=scan.jpg><script>$('div.img')</script>",
            template=template,
        )
        for path, template in {"/news/7": MENU, "/print/7": "<script>wait('img/loading.gif')</script>"}.items()
    },
    "pictures that scripts show outside the content": {
        f"/a{'?x' if n else ''}": html(template=f"<script>top='/{n}.jpg'</script><header data-bg=/{n}.png></header>")
        for n in (0, 1)
    },
    "relative links of variants": dict.fromkeys(["/a", "/a/"], html(f"{TEXT}<a href=more>More</a>")),
    "links that follow the page's URL": {
        f"/a{query}": html(f"{TEXT}<a href='/b{query}'>More</a> <a href='/login?next=/a{query}'>Log in</a>")
        for query in ("", "?from=menu")
    },
    "advertisements and menu links that change": {
        f"/a{'?x' if n else ''}": html(
            template=f"<nav><a href=/in?t={n}>In</a></nav><div class=ad><a href=/go/{n}><img src=/{n}.png></a></div>"
        )
        for n in (0, 1)
    },
}
DIFFERENT = {
    "a name in the text": (html(f"{TEXT}<p>Li Wei</p>"), html(f"{TEXT}<p>Wu Fang</p>")),
    "a number in the text": (html(f"{CHINESE}<p>编号：17</p>"), html(f"{CHINESE}<p>编号：18</p>")),
    "a number in a sentence": (html(f"{CHINESE}本月 访问量：17。"), html(f"{CHINESE}本月 访问量：18。")),
    "a number in the title": (html(title="Lot 1-2"), html(title="Lot 2-1")),
    "more in the title": (html(title="Dredging"), html(title="Dredging (2)")),
    "a name in the heading": (html_with_heading("Li Wei"), html_with_heading("Wu Fang")),
    "a name that the sidebar has too": (html_with_heading("Li Wei", SIDEBAR), html_with_heading("Wu Fang", SIDEBAR)),
    "a name in the heading, and links to the next": (
        html_with_heading("Li Wei", f"{MENU}<nav>Next: Wu Fang</nav>"),
        html_with_heading("Wu Fang", f"{MENU}<nav>Previous: Li Wei</nav>"),
    ),
    "names in another order": (html(f"{TEXT}<p>Li<p>beat<p>Wu"), html(f"{TEXT}<p>Wu<p>beat<p>Li")),
    "one more line inside": (html(), html(f"{FIRST}<p>Lot 2 only</p>{SECOND}")),
    "one more paragraph": (html(), html(TEXT + CHINESE)),
    "one paragraph less": (html(TEXT + CHINESE), html()),
    "a scan in the text, called a banner": tuple(html(f"{TEXT}<p class=banner><img src=/{n}.jpg>") for n in (1, 2)),
    "a scan in a header that is never closed": tuple(f"<div id=header><img src=/{n}.jpg>{html()}" for n in (1, 2)),
    "another day": tuple(f'<meta name="date" content="2026-04-0{day}">{html()}' for day in (1, 2)),
}
SIMILAR = {
    "see the attachment": {"/n/1": html("详见附件。"), "/n/2": html("详见附件。", canonical="/n/1")},
    "pictures under a menu": dict.fromkeys(["/n/1", "/n/2"], html("<img src=a.png>", template=PLAIN_MENU)),
    "script shells": {"/": html("", template=""), "/about": html("", template="", canonical="/")},
    "one more heading": {"/n/1": html(template=""), "/m/1": html_with_heading("Second call", template="")},
    "one more line": {"/n/1": html(), "/n/2": html(f"{TEXT}<p>Cancelled</p>", canonical="/n/1")},
    "canonical, and a sentence more": {"/n/7": html(), "/a": html(f"{TEXT}<p>Get our app</p>", canonical="/n/7")},
    "variant with a word more": {"/a": html(), "/a?print=1": html(f"<p>Cancelled</p>{TEXT}", template="")},
    "canonical, and a sentence in the template": {
        "/n/7": html(),
        "/a": html(template=f"{OTHER_MENU}<aside>The date has moved</aside>", canonical="/n/7"),
    },
    "canonical, and a word added to the template": {
        "/n/7": html(),
        "/a": html(template=f"{MENU}<aside>Cancelled</aside>", canonical="/n/7"),
    },
    "page 2": {"/list": html(template=SIDEBAR), "/list?page=2": html(template=OTHER_MENU, canonical="/list")},
    "another template": {"/a": html(), "/b": html(template=OTHER_MENU)},
    "print view of a sibling": {
        "/n/2": html_with_heading("Wu Fang", SIDEBAR),
        "/print/1": html_with_heading("Li Wei", template=""),
    },
    "print view of either": {
        "/li": html_with_heading("Li Wei"),
        "/wu": html_with_heading("Wu Fang"),
        "/print": html(template=""),
    },
}


@pytest.mark.parametrize("case", DUPLICATES)
def test_duplicates_map_to_one_original(case):
    original, *rest = DUPLICATES[case]
    pages = [page(*entry) for entry in DUPLICATES[case].items()]
    assert duplicates_among(pages) == duplicates_among(pages[::-1]) == dict.fromkeys(rest, original)
    assert len({find_longest_line("\n".join(entry.main)) for entry in pages}) == 1


@pytest.mark.parametrize("paths", [("/n/1", "/n/2"), ("/first", "/second"), ("/li/profile", "/wu/profile")])
@pytest.mark.parametrize("case", DIFFERENT)
def test_different_notices_are_not_duplicates_despite_rel_canonical(case, paths):
    for canonical in (None, SITE + paths[0]):
        pages = [page(*entry, canonical=canonical) for entry in zip(paths, DIFFERENT[case], strict=True)]
        assert duplicates_among(pages) == {}


@pytest.mark.parametrize("case", SIMILAR)
def test_merely_similar_pages_are_not_duplicates(case):
    assert duplicates_among(page(*entry) for entry in SIMILAR[case].items()) == {}


@pytest.mark.parametrize(
    "own",
    [
        "<img src=/scans/N.jpg>",
        "<img src=/blank.gif data-src=/scans/N.jpg width=1 height=1>",
        "<img src='data:image/png;base64,AAAN'>",
        "<img src=/scan.jpg?id=123456789N>",
        "<div class=gallery><img src=/i/N></div>",
        "<article><header><img src=/i/N></header></article>",
        "<div style='background: url(/i/N)'></div>",
        "<a href=/f/N>Form</a>",
        "<aside><a href=/f/N><img src=/pdf.png width=16 height=16></a></aside>",
        "<a href=/f?id=N rel=nofollow>Form</a>",
        "<nav><a href=/N.pdf>Form</a></nav>",
        "<a href='javascript:download(N)'>Form</a>",
        "<button onclick=\"getFile('aN')\">Form</button>",
        "<object data=/f/N></object>",
        "<iframe src=/viewer?file=N></iframe>",
        "<script>showPdf('/files/N.pdf')</script>",
        '<div class="wp_pdf_player" pdfsrc="/_upload/N.pdf"></div>',
        "<div data-file=/u/N.PDF></div>",
        "<div title='a > b' data-file='/u/N/annex one.docx?v=2'></div>",
        "<button data-url='/u/N.pdf'>Form</button>",
        "<a href=# data-url='/u/N.zip'>Form</a>",
        "<div data-options='{&quot;file&quot;: &quot;/u/N.mp4&quot;}'></div>",
        "<select><option value=/u/N.xls>Form</select>",
        "<script>var vsb_pdf_image_data=['/__local/N.jpg', '/__local/last.jpg']</script>",
        r'<script>show({"url": "\/u\/N\/annex one.rar?v=2"})</script>',
        "<svg><image href=/i/N /></svg>",
        "<svg><image xlink:href=/N.jpg /></svg>",
        "<form action=/dl><input type=hidden name=id value=N><button>Get</button></form>",
        "<form method=post><button name=file value=N>Get</button></form>",
        "<aside><form action=/dl/N><input type=submit></form></aside>",
        "<form action=/download><input type=hidden name=token value=aN><button>Get</button></form>",
        "<form action=/get><input type=hidden name=id value=N><input name=captcha><button>下载</button></form>",
    ],
)
@pytest.mark.parametrize("selectors", [{}, {"links_selector": "footer"}])
def test_same_text_with_a_different_scan_or_attachment_is_not_a_duplicate(own, selectors):
    def notices(paths, numbers):
        sources = (html(canonical=paths[0]) + own.replace("N", number) for number in numbers)
        return [page(path, source, selectors) for path, source in zip(paths, sources, strict=True)]

    for paths in (("/n/1", "/n/2"), ("/a", "/b/c"), ("/n?id=1", "/n?id=2")):
        assert duplicates_among(notices(paths, "12")) == {}
        assert duplicates_among(notices(paths, "11")) == {paths[1]: paths[0]}


def test_a_print_view_finds_its_notice_among_many_by_the_scan():
    notices = [page(f"/n/{n}", html(f"{TEXT}<img src=/{n}.jpg>")) for n in range(20)]
    assert duplicates_among([*notices, page("/print/17", html(f"{TEXT}<img src=/17.jpg>", template=""))]) == {
        "/print/17": "/n/17"
    }


def test_page_on_a_list_is_never_a_duplicate():
    pages = [page("/a", html()), page("/listed", html(), list="news"), page("/listed/too", html(), lists=("jobs",))]
    assert duplicates_among(pages) == {"/a": "/listed"}


EVERY_PAGE = list({path: page(path, case[path]) for case in (DUPLICATES | SIMILAR).values() for path in case}.values())


@settings(max_examples=25)
@given(st.permutations(EVERY_PAGE))
def test_the_order_of_fetching_does_not_matter(pages):
    found = duplicates_among(pages)
    assert found == duplicates_among(EVERY_PAGE)
    assert found.keys().isdisjoint(found.values())


def test_notices_from_one_template_are_not_compared_pairwise(monkeypatch):
    compared = []
    monkeypatch.setattr(matching, "is_duplicate", lambda *pair: compared.append(pair) or is_duplicate(*pair))
    notices = [page(f"/n/{n}", html(f"{TEXT}<p>Lot {n}</p>")) for n in range(300)]
    views = [page(f"/print/{n}", html(f"{TEXT}<p>Lot {n}</p>", template="")) for n in range(300)]
    assert duplicates_among(notices + views) == {f"/print/{n}": f"/n/{n}" for n in range(300)}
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
    assert parse_page(HtmlSource(f"{SITE}/a/page", head, link_header=header)).canonical == (
        expected and SITE + expected
    )
