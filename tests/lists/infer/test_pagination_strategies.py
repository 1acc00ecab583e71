"""Tests inferred pagination: a config is inferred from page 1 and printed, and must then collect the whole list."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.lists.infer.inference import format_config
from sitecrawler.lists.infer.url_templates import derive_template, resolve_template, shorten_template
from tests.support.board import Board, as_json
from tests.support.layouts import Item, each, items, page, plain
from tests.support.site import Reply
from tests.support.user import path_of

LAST, SIZE = 5, 6
ALL = items(LAST * SIZE - 2, newest=140)


def rows_on(number):
    return ALL[(number - 1) * SIZE :][:SIZE]


def number_links(at, href, current="<b>{}</b>", link='<a href="{href}">{n}</a>'):
    """Return the numbered links around page `at`. Like a long pager, it shows only a window of them."""
    shown = range(max(at - 1, 1), min(at + 2, LAST) + 1)
    return "".join(current.format(n) if n == at else link.format(n=n, href=href(n)) for n in shown)


def next_link(at, href, link):
    return link.format(href=href(at + 1), n=at + 1) if at < LAST else ""


def previous_link(at, href, link):
    return link.format(href=href(at - 1), n=at - 1) if at > 1 else ""


def query_url(n):
    return "/n/" if n == 1 else f"/n/?page={n}"


def folder_url(n):
    return "/n/" if n == 1 else f"/n/page/{n}/"


def countdown_url(n):
    return "/n.htm" if n == 1 else f"/n/{LAST + 1 - n}.htm"


def zero_based_url(n):
    return "/n/" if n == 1 else f"/n/index_{n - 1}.html"


def one_based_url(n):
    return "/n/list.shtml" if n == 1 else f"/n/list_{n}.shtml"


def cursor_url(n):
    return "/n/" if n == 1 else f"/n/?after=c{977 * n}"


def dated_url(n):
    return "/" if n == 1 else f"/search?updated-max={Item(140 - (n - 1) * SIZE).d}"


def offset_url(n):
    return "/n/" if n == 1 else f"/n/?start={(n - 1) * SIZE}"


def jsp_url(n):
    return "/n/list.jsp?col=7" if n == 1 else f"/n/list.jsp?col=7&cur={n}"


def previous_and_next(at, href, previous, following):
    return previous_link(at, href, f'<a href="{{href}}">{previous}</a>') + next_link(
        at, href, f'<a href="{{href}}">{following}</a>'
    )


SCRIPTED_NEXT = '<a href="javascript:void(0)" onclick="go({n})">下一页</a>'
# Each case has two functions of the page number: one gives the page's URL, and the other its pager.
PAGERS = {
    "words": (query_url, lambda at: previous_and_next(at, query_url, "上一页", "下一页")),
    "words in another language": (folder_url, lambda at: previous_and_next(at, folder_url, "Uudemmat", "Vanhemmat")),
    "older posts, called previous": (folder_url, lambda at: previous_and_next(at, folder_url, "Next", "Previous")),
    "arrows": (
        query_url,
        lambda at: (
            previous_link(at, query_url, '<a href="{href}">‹</a>')
            + number_links(at, query_url)
            + next_link(at, query_url, '<a href="{href}">›</a>')
        ),
    ),
    "icons": (
        folder_url,
        lambda at: previous_and_next(
            at, folder_url, '<i class="fa fa-angle-left"></i>', '<i class="fa fa-angle-right"></i>'
        ),
    ),
    "images": (
        jsp_url,
        lambda at: previous_and_next(at, jsp_url, '<img src="/i/prev.gif">', '<img src="/i/next.gif">'),
    ),
    "nameless icons": (folder_url, lambda at: previous_and_next(at, folder_url, "<svg></svg>", "<svg></svg>")),
    "numbers alone": (zero_based_url, lambda at: number_links(at, zero_based_url)),
    "offsets": (offset_url, lambda at: number_links(at, offset_url)),
    "counting down": (
        countdown_url,
        lambda at: next_link(
            at, countdown_url, '<a class="Next" href="{href}">下页</a><a class="Next" href="/n/1.htm">尾页</a>'
        ),
    ),
    "numbers that count down": (
        countdown_url,
        lambda at: number_links(at, countdown_url, '<span class="on">{}</span>'),
    ),
    "a drop-down of pages": (
        one_based_url,
        lambda at: (
            "<select>"
            + number_links(at, one_based_url, "<option selected>{}</option>", '<option value="{href}">{n}</option>')
            + "</select>"
        ),
    ),
    "a next that leaves the list": (
        folder_url,
        lambda at: number_links(at, folder_url) + '<p><a rel="next" href="/other/">下一页</a></p>',
    ),
    "a next that leaves from the last page": (
        one_based_url,
        lambda at: (
            number_links(at, one_based_url)
            + f'<a href="{one_based_url(at + 1) if at < LAST else "/other/"}">下一页</a>'
            + f'<a href="{one_based_url(LAST)}">尾页</a>'
        ),
    ),
    "an arrow to a file with a 2": (
        lambda n: f"/news{n if n > 1 else ''}.html",
        lambda at: next_link(at, "/news{}.html".format, '<a href="{href}">&rang;</a>'),
    ),
    "a link to load more": (cursor_url, lambda at: next_link(at, cursor_url, '<a href="{href}">Load more</a>')),
    "older than a day": (dated_url, lambda at: next_link(at, dated_url, '<a href="{href}">Older Posts</a>')),
    "TRS": (zero_based_url, lambda at: f'<script>createPageHTML({LAST}, {at - 1}, "index", "html");</script>'),
    "TRS, inline": (zero_based_url, lambda at: f"<script>var currentPage = {at - 1};var countPage = {LAST};</script>"),
    "createPageHTML from 1": (
        one_based_url,
        lambda at: f"<script>createPageHTML('pg', {LAST}, {at}, 'list', 'shtml', 28);</script>",
    ),
    "a call with named options": (
        zero_based_url,
        lambda at: f"<script>Pager({{size:{LAST}, current:{at - 1}, prefix:'index',suffix:'html'}});</script>",
    ),
    "a box that a jQuery plugin fills": (
        lambda n: f"/n/{n if n > 1 else 'about'}.html",
        lambda at: (
            f"<div id=p></div><script>$('#p').pagination({{pageIndex: {at - 1}, pageSize: {SIZE}, total: {len(ALL)}}})"
            ".on('pageClicked', function (event, data) { var url = location.href;"
            "location.href = url.substring(0, url.lastIndexOf('/')) + '/' + (data.pageIndex + 1) + '.html'; })</script>"
        ),
    ),
    "laypage": (
        jsp_url,
        lambda at: (
            f"<script>laypage.render({{elem: 'p', count: {len(ALL)}, limit: {SIZE}, curr: {at}, jump: function (o) {{"
            "location.assign(`list.jsp?col=7&cur=${o.curr}`) }})</script>"
        ),
    ),
    "a script that writes links from 0": (
        lambda n: f"/n/p{n - 1}.htm" if n > 1 else "/n/",
        lambda at: (
            f"<script>var pageCount = {LAST}; for (var i = 1; i < pageCount; i++)"
            """document.write("<a href=\\"p" + i + ".htm\\">" + (i + 1) + "</a>")</script>"""
        ),
    ),
    "a GET form with a button for each way": (
        jsp_url,
        lambda at: "".join(
            f'<form action="list.jsp"><input type="hidden" name="col" value="7"><input type="hidden" name="cur" '
            f'value="{n}"><button>{label}</button></form>'
            for n, label in ((at - 1, "Previous"), (at + 1, "Next"))
            if 0 < n <= LAST
        ),
    ),
    "a GET form whose buttons have the number": (
        query_url,
        lambda at: (
            "<form>"
            + previous_link(at, str, '<button name="page" value="{n}">Previous</button>')
            + next_link(at, str, '<button name="page" value="{n}">Next</button></form>')
        ),
    ),
    "a GET form of numbered buttons": (
        query_url,
        lambda at: "<form>" + number_links(at, str, link='<input type="submit" name="page" value="{n}">') + "</form>",
    ),
    "a GET form to type the number in": (query_url, lambda at: '<form><input name="page"><button>Go</button></form>'),
    "an external script": (zero_based_url, lambda at: '<script src="/pager.js"></script>'),
    "a function on the page": (
        jsp_url,
        lambda at: (
            next_link(at, jsp_url, SCRIPTED_NEXT)
            + "<script>var col = 7;function go(p) { location.href = 'list.jsp?col=' + col + '&cur=' + p; }</script>"
        ),
    ),
    "an address in a script": (
        zero_based_url,
        lambda at: next_link(
            at, zero_based_url, """<a href="#" onclick="location.href=encodeURI('{href}');">下一页</a>"""
        ),
    ),
    "an address as an argument": (
        one_based_url,
        lambda at: next_link(at, one_based_url, """<a onclick="turn(this,'{href}')">下一页</a>"""),
    ),
    "years beside it": (
        folder_url,
        lambda at: (
            number_links(at, folder_url) + "".join(f'<a href="/n/{year}/">{year}</a>' for year in range(2016, 2025))
        ),
    ),
    "an external function": (query_url, lambda at: next_link(at, query_url, SCRIPTED_NEXT)),
    "a GET form": (
        jsp_url,
        lambda at: (
            next_link(at, jsp_url, SCRIPTED_NEXT)
            + '<form name="f"><input type="hidden" name="col" value="7"><input type="hidden" name="cur"></form>'
            "<script>function go(p) { document.f.cur.value = p; document.f.submit(); }</script>"
        ),
    ),
}


def collect_as_inferred(collector, url):
    inferred = collector.infer(url)
    result = collector.collect_by("inferred.yaml", format_config(inferred).replace("{files: true}", "false"))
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


# Each case has the name of the form field that carries the page number, and a function that gives the pager.
FORMS = {
    "AspNetPager": ("__EVENTARGUMENT", lambda at: number_links(at, post_back)),
    "GridView": ("__EVENTARGUMENT", lambda at: number_links(at, lambda n: post_back(f"Page${n}"), "<span>{}</span>")),
    "a function": (
        "at",
        lambda at: (
            next_link(at, query_url, SCRIPTED_NEXT)
            + "<script>function go(n) { $('#x').val(n); $('form').submit() }</script>"
        ),
    ),
    "an external function": ("pageNo", lambda at: next_link(at, query_url, SCRIPTED_NEXT)),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_pager_that_posts_a_form_is_followed(site, collector, name):
    field, pager = FORMS[name]

    def answer(seen):
        at = min(int(seen.values()[field].removeprefix("Page$")), LAST) if seen.method == "POST" else 1
        hidden = f'<input type="hidden" name="__VIEWSTATE" value="v"><input type="hidden" id="x" name="{field}">'
        return page(f'<form method="post">{hidden}{plain(rows_on(at))}<div>{pager(at)}</div></form>')

    site.pages["/n/"] = answer
    inferred, found = collect_as_inferred(collector, site.url("/n/"))
    assert (found, inferred.warnings) == ([row.url for row in ALL], [])


def link_button(target, label):
    return f"""<a href="javascript:__doPostBack('{target}','')">{label}</a>"""


# Each case has the field and value that mean "next" on a page, and the markup that sends them.
POSTBACKS = {
    "a submit button": lambda at: ("c$b2", "下一页", '<input type="submit" name="c$b2" value="下一页">'),
    "an image button": lambda at: ("c$btnNext.x", "1", '<input type="image" name="c$btnNext" src="/r.gif">'),
    "a link button": lambda at: ("__EVENTTARGET", "c$lb2", link_button("c$lb2", "下一页")),
    "a DataGrid": lambda at: (
        "__EVENTTARGET",
        f"g$ctl0{at}",
        f"<span>{at}</span>&nbsp;" + "".join(link_button(f"g$ctl0{n - 1}", n) for n in range(at + 1, LAST + 1)),
    ),
}


@pytest.mark.parametrize("name", POSTBACKS)
def test_a_postback_presses_next_alone_until_it_is_disabled(site, collector, name):
    def answer(seen):
        at = 1
        if seen.method == "POST":
            sent = seen.values()
            at = int(sent["__VIEWSTATE"]) + 1
            field, value, _ = POSTBACKS[name](at - 1)
            if at > LAST or sent.get(field) != value or "c$delete" in sent:
                return Reply(status=500)
        pager = POSTBACKS[name](at)[2]
        if at == LAST:
            pager = re.sub(' href="[^"]*"', "", pager).replace("<input", "<input disabled")
        controls = f'<input type="hidden" name="__VIEWSTATE" value="{at}"><input type="submit" name="c$delete">'
        return page(f'<form method="post">{controls}{plain(rows_on(at))}<div>{pager}</div></form>')

    site.pages["/n/"] = answer
    inferred, found = collect_as_inferred(collector, site.url("/n/"))
    assert (found, inferred.warnings) == ([row.url for row in ALL], [])


PAGE_FIELD = '<input type="hidden" name="page" value="1">'


@pytest.mark.parametrize(
    "other",
    [
        f'<form method="post" action="/x/find"><input name="words">{PAGE_FIELD}<button>搜索</button></form>',
        f'<form method="post"><input name="user"><input type="password">{PAGE_FIELD}<button>Next</button></form>',
        '<form method="post" action="/x/join"><input name="address"><button>Next</button></form>',
        f'<form method="post"><input type="hidden" name="id" value="7">{PAGE_FIELD}<button>删除</button></form>',
        f'<form method="post" action="/x/delete">{PAGE_FIELD}{plain(rows_on(2))}</form>',
        "<script>function drop(n) { location = '/x/remove/' + n } function show(id) { open('/x/' + id) }</script>",
    ],
)
def test_nothing_is_sent_that_does_not_turn_the_page(site, collector, other):
    site.pages["/n/"] = page(plain(rows_on(1)) + next_link(1, query_url, SCRIPTED_NEXT), other)
    assert "only page 1 is collected" in collector.infer(site.url("/n/")).warnings[-1].text
    assert not [seen for seen in site.log if seen.method == "POST" or seen.path.startswith("/x/")]


ARROWS = ('<i class="i-left"></i>', '<i class="i-right"></i>')
LATER_PAGERS = {
    "icons": lambda at: previous_and_next(at, one_based_url, *ARROWS),
    "icons and numbers": lambda at: previous_and_next(at, one_based_url, *ARROWS).replace(
        "</a>", "</a>" + number_links(at, one_based_url), 1
    ),
    "nameless icons and numbers": lambda at: (
        previous_link(at, one_based_url, '<a class="prev-next" href="{href}"><svg></svg></a>')
        + number_links(at, one_based_url)
        + next_link(at, one_based_url, '<a class="prev-next" href="{href}"><svg></svg></a>')
    ),
}


@pytest.mark.parametrize("name", LATER_PAGERS)
@pytest.mark.parametrize("start", [3, LAST - 1, LAST])
def test_a_start_on_a_later_page_never_goes_back(site, collector, name, start):
    for at in range(1, LAST + 1):
        site.pages[one_based_url(at)] = page(f"{plain(rows_on(at))}<div class=pager>{LATER_PAGERS[name](at)}</div>")
    _, found = collect_as_inferred(collector, site.url(one_based_url(start)))
    assert found == [row.url for row in ALL[(start - 1) * SIZE :]]


def test_a_next_that_leads_to_newer_rows_is_not_followed(site, collector):
    for at in range(1, LAST + 1):
        site.pages[countdown_url(at)] = page(plain(rows_on(at)) + previous_and_next(at, countdown_url, "Next", "Back"))
    inferred, found = collect_as_inferred(collector, site.url(countdown_url(3)))
    assert found == [row.url for row in rows_on(3)]
    assert "only page 1 is collected" in inferred.warnings[0].text


def test_a_hanweb_list_is_collected_through_its_proxy(site, collector):
    def records(rows):
        return f"<recordset>{each('<record><![CDATA[<li>{r.a}<b>{r.d}</b></li>]]></record>', rows)}</recordset>"

    def proxy(seen):
        parameters = seen.values()
        rows = (
            ALL[int(parameters["startrecord"]) - 1 : int(parameters["endrecord"])]
            if parameters["unitid"] == "43"
            else []
        )
        return f"<datastore><totalrecord>{len(ALL)}</totalrecord>{records(rows)}</datastore>"

    script = "var p = {col:1,columnid:12,unitid:'43'};$('#u').jpage({perPage:3,proxyUrl:'/jpage/dataproxy.jsp'})"
    site.pages["/n/"] = page(f'<script type="text/xml">{records(ALL[:9])}</script><script>{script}</script>')
    site.otherwise = proxy
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in ALL]


def test_a_jpaas_list_is_collected_through_its_api(site, collector):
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
def test_each_kind_of_test_board_is_inferred_and_collected(site, collector, kind, start):
    board = Board(site, kind)
    assert set(collect_as_inferred(collector, board.base + start)[1]) == board.paths


@pytest.mark.parametrize("kind", ["JSON", "script"])
def test_rows_with_only_an_id_are_watched_without_details(site, collector, kind):
    def answer(seen):
        rows = ALL[int(seen.values()["start"]) :][:SIZE]
        if kind == "JSON":
            return as_json({"rows": [{"id": row.n, "title": row.title, "time": str(row.d)} for row in rows]})
        pager = f'<a href="?start={int(seen.values()["start"]) + SIZE}">下一页</a>' if ALL[-1] not in rows else ""
        return page(f"<ul>{each('<li><a onclick=show({r.n})>{r.title}</a>{r.d}</li>', rows)}</ul>{pager}")

    site.otherwise = answer
    inferred, found = collect_as_inferred(collector, site.url("/n/?start=0"))
    assert found == [f"/n/#{row.n}" for row in ALL]
    assert "no details are fetched" in inferred.warnings[0].text


def test_later_pages_may_have_another_layout(site, collector):
    for at in range(1, LAST + 1):
        rows = plain(rows_on(at)).replace('"list"', '"front"' if at == 1 else '"archive"')
        site.pages[query_url(at)] = page(rows + previous_and_next(at, query_url, "上一页", "下一页"))
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in ALL]


def test_rows_that_are_the_same_on_every_page_are_not_the_list(site, collector):
    for at in range(1, LAST + 1):
        pager = previous_and_next(at, query_url, "上一页", "下一页")
        site.pages[query_url(at)] = page(plain(rows_on(at)), plain(items(20, newest=90))).replace("</body>", pager)
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in ALL]


@pytest.mark.parametrize("pager", ["", '<a href="/other/">下一页</a>'])
def test_a_list_of_one_page_gets_no_paging(site, collector, pager):
    site.pages["/n/"] = page(plain(rows_on(1)) + pager)
    site.pages["/n/index_1.html"] = page(plain(items(newest=300)))  # This is another category's list.
    inferred, found = collect_as_inferred(collector, site.url("/n/"))
    assert found == [row.url for row in rows_on(1)]
    assert [each.text for each in inferred.warnings] == [
        "No pager was found. That is right only if the list has one page."
    ]


def test_a_next_that_leaves_the_list_on_its_second_page_is_not_followed(site, collector):
    for at, following in ((1, query_url(2)), (2, "/other/")):
        site.pages[query_url(at)] = page(f'{plain(rows_on(at))}<a href="{following}">下一页</a>')
    assert collect_as_inferred(collector, site.url("/n/"))[1] == [row.url for row in rows_on(1) + rows_on(2)]


def test_a_next_that_leaves_from_the_last_page_gives_a_warning_if_no_other_strategy_works(site, collector):
    for at in range(1, LAST + 1):
        following = countdown_url(at + 1) if at < LAST else "/other/"
        site.pages[countdown_url(at)] = page(
            f'{plain(rows_on(at))}<a href="{following}">下页</a><a href="{countdown_url(LAST)}">尾页</a>'
        )
    assert (
        f"leads out of the list, to {site.url('/other/')}"
        in collector.infer(site.url(countdown_url(1))).warnings[0].text
    )


@pytest.mark.parametrize("pager", ['<a href="#/news?page={}">下一页</a>', "<button>下一页</button>"])
def test_a_rendered_list_is_paged_by_its_route(site, collector, monkeypatch, pager):
    send = collector._send

    async def render(prepared):
        """Replace the browser by requesting each route from the site as a path."""
        reply = await send(
            replace(
                prepared, request=replace(prepared.request, url=prepared.request.url + prepared.request.fragment[1:])
            )
        )
        return replace(reply, source=replace(reply.source, url=prepared.request.url))

    monkeypatch.setattr(collector, "_send", render)
    site.pages |= {f"/news?page={at}": page(plain(rows_on(at)) + pager.format(at + 1)) for at in (1, 2, 3)}
    inferred = collector.infer(site.url("/#/news?page=1"), render=True)
    assert (inferred.draft.pagination.pages, inferred.pages_checked) == ({"url": "/#/news?page={page}"}, 3)


def test_pages_that_could_not_be_checked_give_warnings(site, collector):
    site.pages["/n/"] = page(plain(rows_on(1)) + previous_and_next(1, query_url, "", "下一页"))
    site.pages[query_url(2)] = site.pages[ALL[0].url] = Reply(status=503)
    text = format_config(collector.infer(site.url("/n/")))
    assert re.search(
        r"# Warning: Page 2 could not be checked: .*503\n# Warning: The details could not be checked: .*503", text
    )
    assert re.search(r"next: .*下一页", text)


@pytest.mark.parametrize(
    "pager",
    [
        next_link(1, query_url, SCRIPTED_NEXT),
        '<ul class="el-pager"><li>1</li><li>2</li></ul>',
        "<script>turn({pageCount: 3})</script>",
    ],
)
def test_a_pager_that_is_not_understood_gives_a_warning(site, collector, pager):
    site.pages["/n/"] = page(plain(rows_on(1)) + pager)
    assert "only page 1 is collected" in collector.infer(site.url("/n/")).warnings[0].text


def test_a_page_cannot_get_another_site_into_the_config(site, web, collector):
    script = f"<script>function go(p) {{ location.href = '{web.url()}?p=' + p; }}</script>"
    site.pages["/n/"], web.otherwise = (
        page(plain(rows_on(1)) + next_link(1, query_url, SCRIPTED_NEXT) + script),
        page(plain(rows_on(2))),
    )
    assert (collector.infer(site.url("/n/")).draft.pagination, web.log) == (None, [])


@given(
    before=st.from_regex(r"[a-z0-9/_]{0,8}(\?[a-z]=(%E4%B8%AD|\d{1,2})&p=)?[a-z_]", fullmatch=True).filter(str.isascii),
    after=st.sampled_from(["", "/", ".html", "&size=2", "_2.htm"]),
    first=st.sampled_from([0, 1]),
)
def test_a_template_derived_from_pages_2_and_3_gives_later_pages(before, after, first):
    urls = {at: f"http://h2.example:8002/{before}{at - 1 + first}{after}" for at in (2, 3, 12)}
    template = derive_template({2: urls[2], 3: urls[3]})["url"]
    assert resolve_template(urls[2], shorten_template(template, urls[2])).format(page=12, page0=11) == resolve_template(
        urls[2], urls[12]
    )


def test_a_page_cannot_inject_yaml_or_read_the_environment(site, collector, monkeypatch):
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
