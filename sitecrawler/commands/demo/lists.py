"""Four lists, each paged in another way that real sites use."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import product
from urllib.parse import quote

_BIRDS = ["苍鹭", "白鹭", "黑脸琵鹭", "反嘴鹬", "大杓鹬", "红嘴鸥"]
_PLACES = ["芦苇荡", "北堤", "观鸟屋", "河口"]
_POSTS = [f"在{place}遇见{bird}" for bird, place in product(_BIRDS, _PLACES)][:23]
_NOTICES = [f"关于{place}{matter}的通知" for matter, place in product(["临时关闭", "步道维修", "恢复开放"], _PLACES)]
_WORKS = product(["Repair", "Survey", "Repainting"], ["north hide", "boardwalk", "sluice gate"])
_TENDERS = [f"{work} of the {thing}" for work, thing in _WORKS]
_MINUTES = [f"Minutes of the {month} meeting" for month in ("June", "May", "April", "March", "February")]
_COOKIE = "member=heron"


@dataclass(frozen=True, slots=True)
class DemoRequest:
    path: str
    values: dict[str, str]
    cookies: str

    def number(self, name: str, default: int) -> int:
        return int(self.values[name]) if re.fullmatch("[0-9]{1,6}", self.values.get(name, "")) else default


@dataclass(frozen=True, slots=True)
class DemoResponse:
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200


def route_request(ask: DemoRequest) -> DemoResponse | None:
    for pattern, route in _ROUTES.items():
        if found := re.fullmatch(pattern, ask.path):
            return route(ask, int(found[1] or 0) if found.groups() else 0)
    return None


def _page(title: str, body: str, encoding: str = "utf-8") -> DemoResponse:
    html = f'<!doctype html>\n<meta charset="{encoding}">\n<title>{title}</title>\n<h1>{title}</h1>\n{body}\n'
    return DemoResponse(html.encode(encoding), {"Content-Type": "text/html"})


def _day(number: int) -> datetime:
    return datetime(2026, 6, 30, 1, 30, tzinfo=UTC) - timedelta(days=3 * number)


def _slice(titles: list[str], page: int, size: int) -> list[tuple[int, str]]:
    return list(enumerate(titles))[page * size :][:size] if page >= 0 else []


def _archive(ask: DemoRequest, _: int) -> DemoResponse:
    posts = _slice(_POSTS, ask.number("currentPage", 1) - 1, ask.number("limit", 5))
    rows = "".join(f'<li><a href="/blog/{at}.html">{title}</a></li>\n' for at, title in posts)
    return _page("随笔", f'<ul class="posts">\n{rows}</ul>\n<p>共&nbsp;{len(_POSTS)}&nbsp;条</p>')


def _post(ask: DemoRequest, number: int) -> DemoResponse | None:
    if number >= len(_POSTS):
        return None
    text = f"<p>退潮以后，我们{_POSTS[number]}。它在浅水里站了很久，直到潮水重新漫过滩涂才飞走。</p>"
    byline = f"<p>作者：巡护员 发布时间：{_day(number):%Y-%m-%d}</p>"
    return _page(_POSTS[number], f'{byline}\n<div class="post">{text}</div>')


def _notices(ask: DemoRequest, page: int) -> DemoResponse | None:
    rows = "".join(
        f'<li><a href="t{at}.html" title="{title}">{title[:8]}...</a><span>[ {_day(at):%Y-%m-%d} ]</span></li>\n'
        for at, title in _slice(_NOTICES, page, 5)
    )
    pager = f'<script>createPageHTML(3, {page}, "index", "html");</script>'
    return _page("通知公告", f'<ul class="list">\n{rows}</ul>\n{pager}', "gbk") if rows else None


def _notice(ask: DemoRequest, number: int) -> DemoResponse | None:
    if number >= len(_NOTICES):
        return None
    text = "<p>为保护越冬候鸟，管理处决定调整开放安排，具体时间见附件。请各位游客相互转告。</p>"
    links = f'<p class="source">来源：管理处</p>\n<a href="download.jsp?id={number}">附件：时间表</a>'
    return _page(_NOTICES[number], f'<div class="TRS_Editor">{text}</div>\n{links}', "gbk")


def _attachment(ask: DemoRequest, _: int) -> DemoResponse:
    headers = {"Content-Type": "text/csv", "Content-Disposition": f"attachment; filename={quote('时间表.csv')}"}
    return DemoResponse(f"日期,开放时间\n{_day(ask.number('id', 0) % 100):%Y-%m-%d},08:00-16:00\n".encode(), headers)


def _tenders(ask: DemoRequest, _: int) -> DemoResponse:
    rows = [
        {"id": at, "name": title, "posted": int(_day(at).timestamp() * 1000), "budget": 4000 + 750 * at}
        for at, title in list(enumerate(_TENDERS))[ask.number("offset", 0) :][: ask.number("limit", 4)]
    ]
    return DemoResponse(
        json.dumps({"total": len(_TENDERS), "rows": rows}).encode(), {"Content-Type": "application/json"}
    )


def _tender(ask: DemoRequest, number: int) -> DemoResponse | None:
    text = "<p>The reserve invites sealed bids for this work. It must be done outside the nesting season.</p>"
    return _page(_TENDERS[number], f"<article>{text}</article>") if number < len(_TENDERS) else None


def _login(ask: DemoRequest, _: int) -> DemoResponse:
    if ask.values == {"token": "t0k3n", "user": "heron", "password": "mudflats"}:
        return DemoResponse(b"", {"Location": "/members/", "Set-Cookie": _COOKIE}, 302)
    fields = (
        '<input type="hidden" name="token" value="t0k3n"><input name="user"><input type="password" name="password">'
    )
    return _page("Members", f'<form method="post">{fields}<button>Log in</button></form>')


def _for_members(ask: DemoRequest, title: str, body: str) -> DemoResponse:
    if _COOKIE not in ask.cookies:
        return DemoResponse(b"", {"Location": "/members/login"}, 302)
    return _page(title, f"{body}\n<footer>Logged in as heron</footer>")


def _minutes(ask: DemoRequest, _: int) -> DemoResponse:
    page = ask.number("page", 0)
    rows = "".join(f'<li><a href="{at}">{title}</a></li>\n' for at, title in _slice(_MINUTES, page, 3))
    older = f'<a rel="next" href="?page={page + 1}">Older</a>' * (page == 0)
    return _for_members(ask, "Minutes", f"<ol>\n{rows}</ol>\n{older}")


def _minute(ask: DemoRequest, number: int) -> DemoResponse | None:
    text = "<article><p>The members agreed to count the godwits again at the next spring tide.</p></article>"
    return _for_members(ask, _MINUTES[number], text) if number < len(_MINUTES) else None


_ROUTES: dict[str, Callable[[DemoRequest, int], DemoResponse | None]] = {
    r"/blog/archive": _archive,
    r"/blog/([0-9]{1,6})\.html": _post,
    r"/tzgg/index(?:_([0-9]{1,6}))?\.html": _notices,
    r"/tzgg/t([0-9]{1,6})\.html": _notice,
    r"/tzgg/download\.jsp": _attachment,
    r"/api/tenders": _tenders,
    r"/tenders/([0-9]{1,6})": _tender,
    r"/members/login": _login,
    r"/members/": _minutes,
    r"/members/([0-9]{1,6})": _minute,
}
