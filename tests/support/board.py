"""Serves a notice board on a loopback site, with each pagination strategy of real sites and a config for it."""

import json
import math
import re
from datetime import date, timedelta
from urllib.parse import urlsplit

from tests.support.site import Reply

KINDS = {}


def kind(config):
    """Register the decorated function as a kind of board. In `config`, BASE is its URL and SIZE its page size."""

    def register(serve):
        KINDS[serve.__name__] = (serve, config)
        return serve

    return register


class Board:
    """Serves a list of one kind, newest row first. Rows are numbered from 1, and row N is at /NAME/item/N.html."""

    def __init__(self, site, kind="linked", rows=23, size=5, name=None):
        self.site, self.size, self.count = site, size, rows
        self.name = name or kind
        self._serve, template = KINDS[kind]
        self.base = site.url(f"/{self.name}/")
        self.config = template.replace("BASE", self.base).replace("SIZE", str(size))
        self.file = f"{self.name}.{'xml' if template.startswith('<') else 'yaml'}"
        self.pinned, self.pins_every_page = [], False
        # These hooks get the request or the row's number, and may return a response to send instead.
        self.before_list = self.before_detail = lambda _: None
        self.list_requests, self.detail_requests = [], []
        fallback = site.otherwise
        site.otherwise = lambda seen: self.answer(seen) if seen.path.startswith(f"/{self.name}/") else fallback

    def publish(self, count):
        self.count += count

    def forget_requests(self):
        self.list_requests, self.detail_requests = [], []

    @property
    def paths(self):
        return {self.path(number) for number in range(1, self.count + 1)}

    @property
    def last_page(self):
        return math.ceil(self.count / self.size)

    def path(self, number):
        return f"/{self.name}/item/{number}.html"

    def span(self, offset, limit):
        """Return the numbers of `limit` rows from `offset` on, after any pinned rows."""
        numbers = list(range(self.count, 0, -1))[max(offset, 0) :][: max(limit, 0)]
        return self.pinned + numbers if numbers and (self.pins_every_page or not offset) else numbers

    def on(self, page):
        """Return the numbers of the rows on a page."""
        return self.span((page - 1) * self.size, self.size)

    def items(self, numbers):
        return "".join(
            f'<li><a href="{self.path(n)}">{title(n)}</a> <span class="date">{day(n)}</span></li>' for n in numbers
        )

    def html(self, page, pager=""):
        return framed(self.items(self.on(page)), pager)

    def records(self, numbers):
        return [{"id": n, "title": title(n), "link": self.path(n), "day": day(n)} for n in numbers]

    def answer(self, seen):
        if found := re.fullmatch(r".*/item/(\d+)\.html", seen.path):
            number = int(found[1])
            self.detail_requests.append(number)
            return self.before_detail(number) or article(number)
        self.list_requests.append(seen)
        return self.before_list(seen) or self._serve(self, seen) or Reply("no such page", 404)


def title(number):
    return f"关于第{number}号事项的通知"


def day(number):
    return str(date(2020, 1, 1) + timedelta(days=number))


def article(number):
    text = f"<p>各单位：现将有关事项通知如下，请遵照执行。word{number}x</p>"
    return f'<title>某某大学</title><h1>{title(number)}</h1><div class="article">{text}</div>'


def framed(items, pager=""):
    """Return a list page: the rows' markup inside the site's template."""
    menu = '<ul class="nav"><li><a href="/">首页</a></li><li><a href="/about.html">学校概况</a></li></ul>'
    return f'<html><title>通知</title><body>{menu}<ul class="list">{items}</ul><div class="pager">{pager}</div></html>'


def number_in(seen, pattern, default=1):
    found = re.search(pattern, urlsplit(seen.path).path)
    return int(found[1]) if found else default


def page_of(seen, name="page"):
    return int(seen.values().get(name, 1))


def as_json(data, **headers):
    return Reply(json.dumps(data), headers=headers, content_type="application/json")


ROWS = "items: ul.list li\nfields: {published: span.date}\n"
RECORDS = "fields: {url: 'json:link', title: 'json:title', published: 'json:day'}\n"
LINKED = f"start: BASE\npages: {{next: a.next@href}}\n{ROWS}"
NUMBERED = f"start: BASE\npages: {{url: '?page={{page}}'}}\n{ROWS}"


def next_link(href):
    return f'<a class="next" href="{href}">下一页</a>'


@kind(LINKED)
def linked(board, seen):
    page = page_of(seen)
    return board.html(page, next_link(f"?page={page + 1}") if page < board.last_page else "")


@kind(LINKED)
def next_is_itself(board, seen):
    page = page_of(seen)
    return board.html(page, next_link(f"?page={min(page + 1, board.last_page)}"))


@kind(LINKED)
def next_is_always_there(board, seen):
    return board.html(page_of(seen), next_link(f"?page={page_of(seen) + 1}"))


@kind(NUMBERED)
def last_page_repeats(board, seen):
    return board.html(min(page_of(seen), board.last_page))


@kind(NUMBERED)
def first_page_repeats(board, seen):
    return board.html(page_of(seen) if page_of(seen) <= board.last_page else 1)


@kind(NUMBERED)
def empty_reply(board, seen):
    return board.html(page_of(seen)) if page_of(seen) <= board.last_page else Reply("")


@kind(f"start: BASEindex.html\npages: {{url: 'index_{{page0}}.html', total: 're:createPageHTML\\((\\d+)'}}\n{ROWS}")
def trs(board, seen):
    index = number_in(seen, r"_(\d+)\.html", 0)
    script = f'<script>createPageHTML({board.last_page}, {index}, "index", "html");</script>'
    return board.html(index + 1, script) if index < board.last_page else None


@kind(
    "pages:\n  url: BASEdataproxy.jsp?startrecord={start}&endrecord={end}&perpage={size}\n  form: {col: 1}\n"
    "  size: SIZE\n  total_items: totalrecord\nunwrap: cdata\nitems: li\nfields: {published: span}"
)
def hanweb(board, seen):
    start, end = (int(seen.values()[name]) for name in ("startrecord", "endrecord"))
    records = "".join(
        f"<record><![CDATA[{board.items([n])}]]></record>" for n in board.span(start - 1, end - start + 1)
    )
    xml = f"<datastore><totalrecord>{board.count}</totalrecord><recordset>{records}</recordset></datastore>"
    return Reply(xml, content_type="text/xml; charset=utf-8") if seen.body == b"col=1" else None


@kind(f"pages: {{url: 'BASEunit?pageNo={{page}}'}}\nunwrap: json:data.html\n{ROWS}")
def jpaas(board, seen):
    return as_json({"success": True, "data": {"html": board.html(page_of(seen, "pageNo"))}})


@kind(f"start: BASEjxtz.htm\npages: {{next: span.p_next a@href}}\n{ROWS}")
def vsb(board, seen):
    file = number_in(seen, r"/(\d+)\.htm", board.last_page)
    link = next_link(f"/{board.name}/jxtz/{file - 1}.htm") if file > 1 else ""
    return board.html(board.last_page - file + 1, f'<span class="p_next">{link}</span>')


@kind(f"start: BASElist.htm\npages: {{url: 'list{{page}}.htm', total: em.all_pages}}\n{ROWS}")
def webplus(board, seen):
    return board.html(number_in(seen, r"list(\d+)"), f'<em class="all_pages">{board.last_page}</em>')


@kind(f"start: BASElist.php?tid=5\npages: {{url: 'list.php?tid=5&PageNo={{page}}', total: 're:共 (\\d+) 页'}}\n{ROWS}")
def dedecms(board, seen):
    return board.html(page_of(seen, "PageNo"), f"共&nbsp;<strong>{board.last_page}</strong> 页 {board.count} 条")


@kind(f"start: BASE\npages: {{url: 'page/{{page}}/'}}\n{ROWS}")
def wordpress(board, seen):
    page = number_in(seen, r"/page/(\d+)/")
    return board.html(page) if page <= board.last_page else None


@kind(f"pages: {{url: 'BASEposts?page={{page}}', total: 'header:X-WP-TotalPages'}}\nitems: 'json:@'\n{RECORDS}")
def wordpress_rest(board, seen):
    if page_of(seen) > board.last_page:
        return Reply('{"code": "rest_post_invalid_page_number"}', 400)
    return as_json(board.records(board.on(page_of(seen))), **{"X-WP-TotalPages": board.last_page})


@kind(f"pages: {{url: 'BASEposts?page={{page}}'}}\nitems: 'json:[*]'\n{RECORDS}")
def wordpress_rest_uncounted(board, seen):
    return wordpress_rest(board, seen)


@kind(
    "start: BASElist.aspx\npages:\n  submit: '#form1'\n  form: {__EVENTTARGET: pager, __EVENTARGUMENT: {page}}\n" + ROWS
)
def aspnet(board, seen):
    values = seen.values()
    page = int(values.get("__EVENTARGUMENT", 1))
    if seen.method == "POST" and ("go" in values or not values["__VIEWSTATE"].startswith("/w+")):
        return Reply("Validation of viewstate MAC failed", 500)
    page = min(page, board.last_page)
    hidden = f'<input type="hidden" name="__VIEWSTATE" value="/w+{page}="><input type="hidden" name="__EVENTTARGET">'
    form = f'<table><form id="form1" action="./list.aspx" method="post"><tr><td>{hidden}<input type="submit" name="go">'
    return board.html(page, f"{form}</td></tr></form></table>")


@kind(
    "pages:\n  url: BASEapi\n  json: {from: '{offset}', rows: {size}, filter: {open: true, code: '007'}}\n"
    f"  size: SIZE\n  total_items: json:total\nitems: json:data.list\n{RECORDS}"
)
def json_offset(board, seen):
    asked = json.loads(seen.body)
    if asked["filter"] == {"open": True, "code": "007"} and seen.headers["Content-Type"] == "application/json":
        return as_json(
            {"total": board.count, "data": {"list": board.records(board.span(asked["from"], asked["rows"]))}}
        )
    return None


@kind(f"pages: {{url: 'BASEapi?after={{next}}', next: 'json:cursor'}}\nitems: json:rows\n{RECORDS}")
def json_cursor(board, seen):
    after = seen.values()["after"]
    numbers = board.span(board.count + 1 - int(after.removeprefix("a+b/&=")) if after else 0, board.size)
    return as_json({"rows": board.records(numbers), "cursor": f"a+b/&={numbers[-1]}" if numbers[-1] > 1 else None})


@kind(f"pages: {{url: 'BASEapi?after={{next}}', next: 'json:cursor'}}\nitems: json:rows\n{RECORDS}")
def json_cursor_repeats(board, seen):
    after = int(seen.values()["after"] or board.count + 1)
    numbers = board.span(board.count + 1 - after, board.size)
    return as_json({"rows": board.records(numbers), "cursor": numbers[-1] if numbers[-1] > 1 else after})


@kind(
    "pages: {url: 'BASEfeed?callback=cb&p={page}'}\nunwrap: jsonp\nheaders: {Referer: 'BASE'}\nitems: json:rows\n"
    "fields: {id: 'json:id', url: {template: 'item/{id}.html'}, title: 'json:title', published: 'json:day'}"
)
def jsonp(board, seen):
    body = f"/**/ cb({json.dumps({'rows': board.records(board.on(page_of(seen, 'p')))})});"
    return Reply(body, content_type="text/javascript") if seen.headers["Referer"] == board.base else Reply("", 403)


@kind(NUMBERED)
def onclick_links(board, seen):
    return re.sub(r'href="([^"]*item[^"]*)"', r"""href="#" onclick="window.open('\1')" """, board.html(page_of(seen)))


@kind(
    "start: BASE\npages: {url: '?page={page}'}\nitems: ul.list li\n"
    "fields:\n  id: re:view\\('(\\d+)'\\)\n  url: {template: 'item/{id}.html'}\n  published: span"
)
def script_links(board, seen):
    return re.sub(r'href="[^"]*item/(\d+)[^"]*"', r'''href="javascript:view('\1')"''', board.html(page_of(seen)))


def task(mode, mark, item, method="GET", *, total="", has_regexes=True, detail=""):
    """Return an XML task config."""
    rows = (
        r'<ContentResultRegex><![CDATA[<UL\s+class="list"> .*? </ul>]]></ContentResultRegex>'
        r"<ListPageUrlRegex><![CDATA[<a href=.(?'url'[^\x22]+).>(?<text>.*?)</a>]]></ListPageUrlRegex>"
    )
    return f"""<Task><TaskHost>BASE</TaskHost>
<CollectModel>{mode}</CollectModel><RequestMethod>{method}</RequestMethod>
<ListPage><TotalPageRegex><![CDATA[{total}]]></TotalPageRegex><TotalPageMark>{mark}</TotalPageMark>
{rows if has_regexes else ""}</ListPage>
<PageContent>{detail}</PageContent>
<Item>{item}<Parameters limit='SIZE' currentPage='1'/></Item></Task>"""


RECORD_COUNT = r"共\s(?<totalRecord>\d+)\s条"


def counted(board, numbers):
    return framed(board.items(numbers), f"共&nbsp;{board.count}&nbsp;条，{board.last_page}页")


@kind(task("LIST", "Record", "<PageList>l?{startNumber}&amp;to={ENDNUMBER}</PageList>", "POST", total=RECORD_COUNT))
def xml_record(board, seen):
    start, end = int(seen.values()["startNumber"]), int(seen.values()["to"])
    return counted(board, board.span(start - 1, end - start + 1)) if seen.method == "POST" else None


@kind(task("list", "page", "<PageList>BASEl?{limit}&amp;{currentPage}</PageList>", total=r"(?<totalPage>\d+)页"))
def xml_page(board, seen):
    return counted(board, board.on(page_of(seen, "currentPage"))) if seen.values()["limit"] == str(board.size) else None


@kind(task("LIST", "Form", "<PageList>l</PageList><FormDate>p={currentPage}</FormDate>", "post", total=RECORD_COUNT))
def xml_form(board, seen):
    return counted(board, board.on(int(seen.body.removeprefix(b"p="))))


@kind(task("PAGE", "", "<Location>index.html</Location><StartUrl>index_{0}.html</StartUrl>"))
def xml_by_page(board, seen):
    return trs(board, seen)


@kind(task("PAGE", "", "<Location>BASE</Location><StartUrl>?page={0}</StartUrl>"))
def xml_by_page_from_one(board, seen):
    return board.html(page_of(seen))


@kind(task("LIST", "Page", "<PageList>l?page={currentPage}</PageList>", has_regexes=False))
def xml_without_regexes(board, seen):
    popular = "".join(f'<li><a href="/hot/{n}.html">本月最受欢迎的第{n}篇文章</a></li>' for n in range(6))
    return board.html(page_of(seen), f'<div class="hot"><ul>{popular}</ul></div>')
