"""Builds the parts of made-up list pages. Row N is at /info/N.html, and the higher its number the newer it is."""

from datetime import date, timedelta

_SUBJECTS = (
    "举办学术讲座",
    "开展实验室安全检查工作",
    "放假",
    "组织申报国家自然科学基金青年项目及有关事项",
    "调整班车时刻",
)
MENU = "".join(
    f'<li><a href="/{n}/">{name}</a></li>' for n, name in enumerate(("学校概况", "机构设置", "人才培养", "招生"))
)
PROSE = "各单位：为做好本学期的有关工作，现将具体安排通知如下，请结合实际认真贯彻执行，并及时反馈遇到的问题。"


class Item:
    """Holds a row's values under short names for templates: its number `n`, date `d` and link markup `a`."""

    def __init__(self, number):
        self.n, self.url = number, f"/info/{number}.html"
        self.title = f"第{number}号：关于{_SUBJECTS[number % 5]}的通知"
        self.cut = self.title if len(self.title) < 17 else f"{self.title[:16]}..."
        self.d = date(2023, 11, 1) + timedelta(days=3 * (number - 100))
        self.a = f'<a href="{self.url}">{self.title}</a>'


def items(count=8, newest=124):
    return [Item(number) for number in range(newest, newest - count, -1)]


def each(template, rows=None):
    """Return `template` filled in once for each row, which is available to it as `r`."""
    return "".join(template.format(r=row) for row in (items() if rows is None else rows))


def plain(rows=None):
    """Return the rows as an ordinary dated list."""
    return f'<ul class="list">{each("<li>{r.a}<span>{r.d}</span></li>", rows)}</ul>'


def page(content, beside="", head="<title>通知公告</title>"):
    """Return a whole page, with a menu, a footer, `content` in its main column and `beside` in its side column."""
    return (
        f'<!doctype html><html><head>{head}</head><body><div class="top"><ul>{MENU}</ul></div>'
        f'<div class="wrap"><div class="left">{beside}</div><div class="right">{content}</div></div>'
        '<div class="bottom">版权所有 某某大学 <a href="https://beian.example/">京ICP备05000000号</a></div></body></html>'
    )
