"""Serves a list whose rows a test edits freely, and which can move from one loopback site to another."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from tests.support.board import framed, next_link, page_of
from tests.support.site import Reply, redirect

SUBJECTS = "招生 放假 考试 停电 讲座 评奖 体检 选课 缴费 招标 维修 答辩 实习".split()


@dataclass
class Notice:
    number: int
    title: str
    day: str


class NoticeList:
    """Serves `rows`, top first, five to a page. Notices are numbered from 1 in the order in which they are made."""

    def __init__(self, site, rows=12, *, folder="news", is_dated=True, is_counted=False):
        self.folder, self.is_dated, self.is_counted, self.size = folder, is_dated, is_counted, 5
        self.rows, self.pinned, self.made = [], [], {}
        self.link = lambda number: f"/{self.folder}/item/{number}.html"
        self.layout = '<div class="article">{}</div>'
        # This hook gets each request, and may return a response to send instead.
        self.before = lambda seen: None
        self.list_requests, self.detail_requests = [], []
        self.publish(rows)
        self.serve_on(site)

    def serve_on(self, site):
        self.site, fallback = site, site.otherwise
        site.otherwise = lambda seen: self._answer(site, seen) if seen.path.startswith(f"/{self.folder}/") else fallback

    def config(self, name="news", extra="", site=None):
        start = (site or self.site).url(f"/{self.folder}/")
        dates = "fields: {published: span.date}\n" if self.is_dated else ""
        return f"name: {name}\nstart: {start}\npages: {{next: a.next@href}}\nitems: ul.list li\n{dates}{extra}"

    def publish(self, count=1):
        """Put `count` new rows on top, and return their numbers."""
        return [self.insert(0, str(date(2020, 1, 1) + timedelta(len(self.made)))) for _ in range(count)]

    def insert(self, position, day=None):
        """Put in a new row, by default dated like the row below it or else long ago, and return its number."""
        number = len(self.made) + 1
        day = day or (self.rows[position].day if position < len(self.rows) else "2019-01-01")
        title = f"关于{self.folder}{SUBJECTS[number % len(SUBJECTS)]}第{number}号事项的通知"
        self.made[number] = Notice(number, title, day)
        self.rows.insert(position, self.made[number])
        return number

    def forget_requests(self):
        self.list_requests, self.detail_requests = [], []

    def _answer(self, site, seen):
        if site is not self.site:
            return redirect(self.site.url(seen.path), 301)
        if response := self.before(seen):
            return response
        if found := re.search(r"item\D+(\d+)", seen.path):
            notice = self.made[int(found[1])]
            self.detail_requests.append(notice.number)
            text = f"<p>各单位：现将有关事项通知如下，请遵照执行。word{notice.number}x</p>"
            return f'<h1>{notice.title}</h1><p class="by">办公室</p>{self.layout.format(text)}'
        self.list_requests.append(page := page_of(seen))
        shown = self.rows[(page - 1) * self.size :][: self.size]
        if not shown:
            return Reply("no such page", 404)
        pager = next_link(f"?page={page + 1}") if page * self.size < len(self.rows) else ""
        count = f"共 {len(self.rows)} 条" if self.is_counted else ""
        return framed("".join(map(self.format_row, self.pinned + shown if page == 1 else shown)), count + pager)

    def format_row(self, notice):
        day = f'<span class="date">{notice.day}</span>' if self.is_dated else ""
        return f'<li><a href="{self.link(notice.number)}">{notice.title}</a> {day}</li>'
