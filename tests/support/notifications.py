"""Makes notifications, and sends a receiver its test message."""

import asyncio

from sitecrawler.alerts.notifications import MessageHeading, Notification
from sitecrawler.alerts.receivers import parse_receiver
from sitecrawler.items import Page
from sitecrawler.store.events import EventKind


def make_notification(number, *, url=None, title=None, facts=None, **values):
    """Return the notification of a new tender, unless `values` say otherwise."""
    page = Page(
        url=url or f"http://notices.test/zbgg/2027/01/t20270105_{number}.html",
        site="notices.test",
        title=f"市人民医院机架式服务器采购项目第{number}号公开招标公告" if title is None else title,
        text="",
        depth=0,
        facts={"budget": 1_200_000, "currency": "CNY", "deadline": "2027-01-31T09:30:00"} if facts is None else facts,
    )
    return Notification(**{"event_id": number, "kind": EventKind.NEW, "source": "市采购网", "page": page} | values)


def send(url, options=None):
    receiver = parse_receiver(url, options=options)
    return asyncio.run(receiver.send(receiver.pack_test(MessageHeading("servers"))))
