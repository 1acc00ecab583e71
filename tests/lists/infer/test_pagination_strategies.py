"""A config is inferred from page 1, printed, and then has to collect the whole list."""

import json
import re
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.lists.infer import inference
from sitecrawler.lists.infer.addresses import joined, shortened, template_of
from sitecrawler.lists.infer.inference import format_config
from tests.support.board import Board, as_json
from tests.support.layouts import Item, each, items, page, plain
from tests.support.site import Reply
from tests.support.user import path_of

LAST, SIZE = 5, 6
ALL = items(LAST * SIZE - 2, newest=140)


def rows_on(number):
    return ALL[(number - 1) * SIZE :][:SIZE]


def numbers(at, href, current="<b>{}</b>", link='<a href="{href}">{n}</a>'):
    """A window of three, as long pagers have."""
    shown = range(max(at - 1, 1), min(at + 2, LAST) + 1)
    return "".join(current.format(n) if n == at else link.format(n=n, href=href(n)) for n in shown)


def onward(at, href, link):
    return link.format(href=href(at + 1), n=at + 1) * (at < LAST)


def back(at, href, link):
    return link.format(href=href(at - 1), n=at - 1) * (at > 1)


def query(n):
    return "/n/" if n == 1 else f"/n/?page={n}"


def folder(n):
    return "/n/" if n == 1 else f"/n/page/{n}/"


def down(n):
    return "/n.htm" if n == 1 else f"/n/{LAST + 1 - n}.htm"


def from_0(n):
    return "/n/" if n == 1 else f"/n/index_{n - 1}.html"


def from_1(n):
    return "/n/list.shtml" if n == 1 else f"/n/list_{n}.shtml"


def cursor(n):
    return "/n/" if n == 1 else f"/n/?after=c{977 * n}"


def by_day(n):
    return "/" if n == 1 else f"/search?updated-max={Item(140 - (n - 1) * SIZE).d}"


def offset(n):
    return "/n/" if n == 1 else f"/n/?start={(n - 1) * SIZE}"


def jsp(n):
    return "/n/list.jsp?col=7" if n == 1 else f"/n/list.jsp?col=7&cur={n}"


def both_ways(at, href, previous, following):
    return back(at, href, f'<a href="{{href}}">{previous}</a>') + onward(
        at, href, f'<a href="{{href}}">{following}</a>'
    )


GO = '<a href="javascript:void(0)" onclick="go({n})">下一页</a>'
# Each page's address, and its pager.
PAGERS = {
    "words": (query, lambda at: both_ways(at, query, "上一页", "下一页")),
    "words in another language": (folder, lambda at: both_ways(at, folder, "Uudemmat", "Vanhemmat")),
    "older posts, called previous": (folder, lambda at: both_ways(at, folder, "Next", "Previous")),
    "arrows": (
        query,
        lambda at: (
            back(at, query, '<a href="{href}">‹</a>') + numbers(at, query) + onward(at, query, '<a href="{href}">›</a>')
        ),
    ),
    "icons": (
        folder,
        lambda at: both_ways(at, folder, '<i class="fa fa-angle-left"></i>', '<i class="fa fa-angle-right"></i>'),
    ),
    "pictures": (jsp, lambda at: both_ways(at, jsp, '<img src="/i/prev.gif">', '<img src="/i/next.gif">')),
    "nameless icons": (folder, lambda at: both_ways(at, folder, "<svg></svg>", "<svg></svg>")),
    "numbers alone": (from_0, lambda at: numbers(at, from_0)),
    "offsets": (offset, lambda at: numbers(at, offset)),
    "counting down": (
        down,
        lambda at: onward(at, down, '<a class="Next" href="{href}">下页</a><a class="Next" href="/n/1.htm">尾页</a>'),
    ),
    "numbers that count down": (down, lambda at: numbers(at, down, '<span class="on">{}</span>')),
    "a box of pages": (
        from_1,
        lambda at: (
            "<select>"
            + numbers(at, from_1, "<option selected>{}</option>", '<option value="{href}">{n}</option>')
            + "</select>"
        ),
    ),
    "a next that leaves the list": (
        folder,
        lambda at: numbers(at, folder) + '<p><a rel="next" href="/other/">下一页</a></p>',
    ),
    "a next that leaves from the last page": (
        from_1,
        lambda at: (
            numbers(at, from_1)
            + f'<a href="{from_1(at + 1) if at < LAST else "/other/"}">下一页</a><a href="{from_1(LAST)}">尾页</a>'
        ),
    ),
    "an arrow to a file with a 2": (
        lambda n: f"/news{n if n > 1 else ''}.html",
        lambda at: onward(at, "/news{}.html".format, '<a href="{href}">&rang;</a>'),
    ),
    "a link to load more": (cursor, lambda at: onward(at, cursor, '<a href="{href}">Load more</a>')),
    "older than a day": (by_day, lambda at: onward(at, by_day, '<a href="{href}">Older Posts</a>')),
    "TRS": (from_0, lambda at: f'<script>createPageHTML({LAST}, {at - 1}, "index", "html");</script>'),
    "TRS, inline": (from_0, lambda at: f"<script>var currentPage = {at - 1};var countPage = {LAST};</script>"),
    "createPageHTML from 1": (
        from_1,
        lambda at: f"<script>createPageHTML('pg', {LAST}, {at}, 'list', 'shtml', 28);</script>",
    ),
    "a script that is not there": (from_0, lambda at: '<script src="/pager.js"></script>'),
    "a function of the page's": (
        jsp,
        lambda at: (
            onward(at, jsp, GO)
            + "<script>var col = 7;function go(p) { location.href = 'list.jsp?col=' + col + '&cur=' + p; }</script>"
        ),
    ),
    "an address in a script": (
        from_0,
        lambda at: onward(at, from_0, """<a href="#" onclick="location.href=encodeURI('{href}');">下一页</a>"""),
    ),
    "an address as an argument": (
        from_1,
        lambda at: onward(at, from_1, """<a onclick="turn(this,'{href}')">下一页</a>"""),
    ),
    "years beside it": (
        folder,
        lambda at: numbers(at, folder) + "".join(f'<a href="/n/{year}/">{year}</a>' for year in range(2016, 2025)),
    ),
    "a function that is not there": (query, lambda at: onward(at, query, GO)),
    "a form that is sent": (
        jsp,
        lambda at: (
            onward(at, jsp, GO)
            + '<form name="f"><input type="hidden" name="col" value="7"><input type="hidden" name="cur"></form>'
            "<script>function go(p) { document.f.cur.value = p; document.f.submit(); }</script>"
        ),
    ),
}


def collect_as_inferred(collector, url):
    inferred = collector.infer(url)
    result = collector.collect_by(
        "inferred.yaml", format_config(inferred).replace("detail: false", "") + "detail: false"
    )
    assert not result.problems
    return inferred, [path_of(link.url) for link in collector.links()]


@pytest.fixture
def site(site):
    site.pages |= {row.url: f"<h1>{row.title}</h1><p>正文</p>" for row in ALL}
    site.pages["/other/"] = page(plain(items(newest=300)))
    return site


@pytest.mark.parametrize("name", PAGERS)
def test_a_pager_is_followed_to_its_end(site, collector, name):
    href, pager = PAGERS[name]
    site.pages |= {href(at): page(f"{plain(rows_on(at))}<div>{pager(at)}</div>") for at in range(1, LAST + 1)}
    inferred, found = collect_as_inferred(collector, site.url(href(1)))
    assert (found, inferred.warnings) == ([row.url for row in ALL], [])


def post_back(argument):
    return f"javascript:__doPostBack('ctl00$list','{argument}')"


# The field that has the page's number, and the pager.
FORMS = {
    "AspNetPager": ("__EVENTARGUMENT", lambda at: numbers(at, post_back)),
    "GridView": ("__EVENTARGUMENT", lambda at: numbers(at, lambda n: post_back(f"Page${n}"), "<span>{}</span>")),
    "a function": (
        "at",
        lambda at: onward(at, query, GO) + "<script>function go(n) { $('#x').val(n); $('form').submit() }</script>",
    ),
    "a function that is not there": ("pageNo", lambda at: onward(at, query, GO)),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_pager_that_posts(site, collector, name):
    field, pager = FORMS[name]

    def answer(seen):
        at = min(int(seen.values()[field].removeprefix("Page$")), LAST) if seen.method == "POST" else 1
        hidden = f'<input type="hidden" name="__VIEWSTATE" value="v"><input type="hidden" id="x" name="{field}">'
        return page(f'<form method="post">{hidden}{plain(rows_on(at))}<div>{pager(at)}</div></form>')

    site.pages["/n/"] = answer
    inferred, found = collect_as_inferred(collector, site.url("/n/"))
    assert (found, inferred.warnings) == ([row.url for row in ALL], [])


def test_hanweb(site, collector):
    def records(rows):
        return f"<recordset>{each('<record><![CDATA[<li>{r.a}<b>{r.d}</b></li>]]></record>', rows)}</recordset>"

    def proxy(seen):
        asked = seen.values()
        rows = ALL[int(asked["startrecord"]) - 1 : int(asked["endrecord"])] * (asked["unitid"] == "43")
        return f"<datastore><totalrecord>{len(ALL)}</totalrecord>{records(rows)}</datastore>"

    script = "var p = {col:1,columnid:12,unitid:'43'};$('#u').jpage({perPage:3,proxyUrl:'/jpage/dataproxy.jsp'})"
    site.pages["/n/"] = page(f'<script type="text/xml">{records(ALL[:9])}</script><script>{script}</script>')
    site.otherwise = proxy
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in ALL]


def test_jpaas(site, collector):
    def unit(seen):
        at = json.loads(seen.values()["paramJson"])["pageNo"]
        return as_json({"data": {"html": plain(rows_on(at))}}) if seen.values()["tagId"] == "列表" else ""

    site.pages["/n/"] = page("""<script url="/api/build/unit" queryData="{'tagId':'列表','pageId':'1'}"></script>""")
    site.otherwise = unit
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in ALL]


@pytest.mark.parametrize(
    ("kind", "start"),
    [
        ("next_is_itself", ""),
        ("next_is_always_there", ""),
        ("wordpress", ""),
        ("trs", "index.html"),
        ("jpaas", "unit?pageNo=1"),
        ("wordpress_rest", "posts"),
        ("wordpress_rest_uncounted", "posts?page=1"),
        ("json_cursor", "api?after="),
    ],
)
def test_the_boards_of_the_collectors_tests(site, collector, kind, start):
    board = Board(site, kind)
    assert set(collect_as_inferred(collector, board.base + start)[1]) == board.paths


@pytest.mark.parametrize("kind", ["JSON", "script"])
def test_rows_with_only_an_id_are_watched_without_details(site, collector, kind):
    def answer(seen):
        rows = ALL[int(seen.values()["start"]) :][:SIZE]
        if kind == "JSON":
            return as_json({"rows": [{"id": row.n, "title": row.title, "time": str(row.d)} for row in rows]})
        pager = f'<a href="?start={int(seen.values()["start"]) + SIZE}">下一页</a>' * (ALL[-1] not in rows)
        return page(f"<ul>{each('<li><a onclick=show({r.n})>{r.title}</a>{r.d}</li>', rows)}</ul>{pager}")

    site.otherwise = answer
    inferred, found = collect_as_inferred(collector, site.url("/n/?start=0"))
    assert found == [f"/n/#{row.n}" for row in ALL]
    assert "no details are fetched" in inferred.warnings[0]


def test_later_pages_may_be_laid_out_in_another_way(site, collector):
    for at in range(1, LAST + 1):
        rows = plain(rows_on(at)).replace('"list"', '"front"' if at == 1 else '"archive"')
        site.pages[query(at)] = page(rows + both_ways(at, query, "上一页", "下一页"))
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in ALL]


def test_rows_that_stay_while_the_page_turns_are_not_the_list(site, collector):
    for at in range(1, LAST + 1):
        pager = both_ways(at, query, "上一页", "下一页")
        site.pages[query(at)] = page(plain(rows_on(at)), plain(items(20, newest=90))).replace("</body>", pager)
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in ALL]


@pytest.mark.parametrize("pager", ["", '<a href="/other/">下一页</a>'])
def test_a_list_of_one_page_gets_no_paging(site, collector, pager):
    site.pages["/n/"] = page(plain(rows_on(1)) + pager)
    site.pages["/n/index_1.html"] = page(plain(items(newest=300)))  # another column
    inferred, found = collect_as_inferred(collector, site.url("/n/"))
    assert found == [row.url for row in rows_on(1)]
    assert inferred.warnings == ["No pager was found. That is right only if the list has one page."]


def test_a_next_that_leaves_the_list_on_its_second_page_is_not_followed(site, collector):
    for at, following in ((1, query(2)), (2, "/other/")):
        site.pages[query(at)] = page(f'{plain(rows_on(at))}<a href="{following}">下一页</a>')
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in rows_on(1) + rows_on(2)]


def test_a_next_that_leaves_from_the_last_page_is_a_doubt_where_there_is_no_other_way(site, collector):
    for at in range(1, LAST + 1):
        following = down(at + 1) if at < LAST else "/other/"
        site.pages[down(at)] = page(
            f'{plain(rows_on(at))}<a href="{following}">下页</a><a href="{down(LAST)}">尾页</a>'
        )
    assert f"leads out of the list, to {site.url('/other/')}" in collector.infer(site.url(down(1))).warnings[0]


@pytest.mark.parametrize("pager", ['<a href="#/news?page={}">下一页</a>', "<button>下一页</button>"])
def test_a_rendered_route_is_read_and_turned(site, collector, monkeypatch, pager):
    send, infer = collector._send, partial(inference.infer_config, render=True)

    async def render(errand):
        """In place of a browser, the site answers for each route."""
        reply = await send(
            replace(errand, request=replace(errand.request, url=errand.request.url + errand.request.fragment[1:]))
        )
        return replace(reply, source=replace(reply.source, url=errand.request.url))

    monkeypatch.setattr(collector, "_send", render)
    monkeypatch.setattr("tests.support.collector.infer_config", infer)
    site.pages |= {f"/news?page={at}": page(plain(rows_on(at)) + pager.format(at + 1)) for at in (1, 2, 3)}
    inferred = collector.infer(site.url("/#/news?page=1"))
    assert (inferred.draft.pagination.pages, inferred.pages_checked) == ({"url": "/#/news?page={page}"}, 3)


def test_what_cannot_be_checked_is_said(site, collector):
    site.pages["/n/"] = page(plain(rows_on(1)) + both_ways(1, query, "", "下一页"))
    site.pages[query(2)] = site.pages[ALL[0].url] = Reply(status=503)
    text = format_config(collector.infer(site.url("/n/")))
    assert re.search(
        r"# Warning: Page 2 could not be checked: .*503\n# Warning: The details could not be checked: .*503", text
    )
    assert re.search(r"next: .*下一页", text)


@pytest.mark.parametrize(
    "pager",
    [onward(1, query, GO), '<ul class="el-pager"><li>1</li><li>2</li></ul>', "<script>turn({pageCount: 3})</script>"],
)
def test_a_pager_that_is_not_understood_is_a_doubt(site, collector, pager):
    site.pages["/n/"] = page(plain(rows_on(1)) + pager)
    assert "only page 1 is collected" in collector.infer(site.url("/n/")).warnings[0]


def test_a_page_cannot_make_another_site_the_configs_own(site, web, collector):
    script = f"<script>function go(p) {{ location.href = '{web.url()}?p=' + p; }}</script>"
    site.pages["/n/"], web.otherwise = page(plain(rows_on(1)) + onward(1, query, GO) + script), page(plain(rows_on(2)))
    assert (collector.infer(site.url("/n/")).draft.pagination, web.log) == (None, [])


@given(
    before=st.from_regex(r"[a-z0-9/_]{0,8}(\?[a-z]=(%E4%B8%AD|\d{1,2})&p=)?[a-z_]", fullmatch=True).filter(str.isascii),
    after=st.sampled_from(["", "/", ".html", "&size=2", "_2.htm"]),
    first=st.sampled_from([0, 1]),
)
def test_a_template_gives_the_pages_that_it_was_not_made_from(before, after, first):
    urls = {at: f"http://h2.example:8002/{before}{at - 1 + first}{after}" for at in (2, 3, 12)}
    template = template_of({2: urls[2], 3: urls[3]})["url"]
    assert joined(urls[2], shortened(template, urls[2])).format(page=12, page0=11) == joined(urls[2], urls[12])


def test_a_page_cannot_write_yaml_or_read_the_environment(site, collector, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter22")
    row = Item(141)
    row.a = f'<a href="{row.url}">通知\u2028skip: true\x85reset: true \x1b[31m ${{SECRET}}</a>'
    link = """<a href="javascript:__doPostBack('${SECRET}','2')">下一页</a><a href="?s=${SECRET}&page=2">2</a>"""
    site.otherwise = page(f'<form method="post"><input name="__VIEWSTATE">{plain([row, *rows_on(1)])}{link}</form>')
    text = format_config(collector.infer(site.url("/n/")))
    config = collector.collect_by("inferred.yaml", text).config
    assert text.replace("\n", "").isprintable()
    assert (config.skip, config.reset) == (False, False)
    assert not any("hunter22" in f"{seen.path}{seen.body}" for seen in site.log)
