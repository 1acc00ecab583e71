"""Stores a few pages with facts, for the tests of each place that filters or shows them."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sitecrawler.store import outbox, pages
from tests.support.history import url_of


def get_today_in_china():
    return datetime.now(ZoneInfo("Asia/Shanghai")).date()


def store_notices(history, buyer="某大学"):
    """Add a list of three tenders, an award and a page with a config's fact. Each has the word "school"."""

    def tender(budget, days_left):
        deadline = str(get_today_in_china() + timedelta(days_left))
        return {"kind": "tender", "budget": budget, "currency": "CNY", "deadline": deadline, "buyer": buyer}

    facts = {
        "roof": tender(6_687_920, 20),
        "desks": tender(300_000, 2),
        "fence": tender(2_000_000, -5),
        "bus": {"kind": "award", "amount": 1250.5, "currency": "USD", "winners": ["Acme"]},
        "book": {"price": 19.5},
    }
    history.find(history.add_list("Notices"), list(facts))
    quotes = {"budget": "预算金额：668.792万元", "buyer": f"采购人：{buyer}"}
    with history.database.writing() as connection:
        for title, values in facts.items():
            page = pages.find(connection, url_of(title))
            pages.save(connection, [replace(page, text=f"A school {title}", facts=values, fact_quotes=quotes)])
            outbox.add(connection, [page.url])
    history.sync()
