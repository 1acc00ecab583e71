"""Checks that no value from a user's pipeline can break the store, the index or an export."""

import json
import re
from dataclasses import asdict
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from sqlalchemy import select, update

from sitecrawler.config.folder import DataFolder
from sitecrawler.items import Page
from sitecrawler.store import format4_pages, schema
from sitecrawler.store.database import Database
from sitecrawler.store.format_check import OLDEST_FORMAT
from sitecrawler.store.validation import InvalidItemError, build_page
from tests.support.formats import connect, restore

URL = "http://example.test/a"
PIPELINES = """
from itemadapter import ItemAdapter

class Before:
    def process_item(self, page):
        page.fields["price"] = {"net": 1} if page.url.endswith("/1") else 4711
        return ItemAdapter(page).asdict() | {"score": 7}

class After:
    def process_item(self, item):
        item["fields"]["late"] = object()
        item["score"] += 1
        return item
"""


@pytest.mark.parametrize(
    ("name", "given", "stored"),
    [
        ("fields", {"n": 5, 2: Decimal("1.50"), "none": None}, {"n": "5", "2": "1.50", "none": ""}),
        ("fields", {"day": date(2026, 6, 24), "tags": ["a", "b"]}, {"day": "2026-06-24", "tags": "a, b"}),
        ("title", None, ""),
        ("text", ["one", "two"], "one\ntwo"),
        ("depth", "3", 3),
        ("url", "https://example.test", "https://example.test/"),
        ("published", date(2026, 6, 24), "2026-06-24"),
        ("published", "20260624", "2026-06-24"),
        ("published", "2026-06-24 08:30", "2026-06-24T08:30:00"),
        ("published", datetime(2026, 6, 24, 8, 30, 0, 5, UTC), "2026-06-24T08:30:00+00:00"),
        ("fetched_at", "2026-06-24T08:00:00+08:00", "2026-06-24T00:00:00+00:00"),
    ],
)
def test_values_with_one_plain_reading_are_converted(name, given, stored):
    assert getattr(build_page({"url": URL, name: given}), name) == stored


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"url": None}, "url"),
        ({"url": "http://[/"}, "url"),
        ({"title": b"bytes"}, "title"),
        ({"depth": 2**70}, "depth"),
        ({"published": "last week"}, "published"),
        ({"published": "2026-02-30"}, "published"),
        ({"fields": ["a"]}, "fields"),
        ({"fields": {"price": {"net": 1}}}, "fields[price]"),
        ({"files": [{"url": URL}]}, "files"),
        ({"references": [1]}, "references"),
    ],
)
def test_other_values_are_refused_by_the_name_of_their_field(values, field):
    with pytest.raises(InvalidItemError, match=re.escape(f": {field} is ")):
        build_page({"url": URL} | values)


def test_a_page_survives_being_turned_into_a_dict():
    page = Page(url=URL, site="s", title="T", text="x", depth=2, image_urls=[URL], image_selector="all", references=())
    assert build_page(asdict(page)) == page


def test_extra_keys_are_passed_on_and_a_bad_value_fails_only_its_page(site, user):
    site.add_tree(3)
    user.env["PYTHONPATH"] = str(user.write("mine.py", PIPELINES).parent)
    pipelines = json.dumps({"mine.Before": 100, "mine.After": 950})
    options = ["-s", f"ITEM_PIPELINES={pipelines}", "-s", "FEED_EXPORT_FIELDS=url,score", "-o", "feed.jsonl"]
    user.crawl(site.url("/0"), *options, "--logfile", "log", status=1)
    assert [page["fields"] for page in user.pages().values()] == [{"price": "4711"}] * 2
    assert sorted(user.search("4711")) == ["/0", "/2"]
    assert "fields[price]" in user.failures()["/1"]["reason"]
    assert [json.loads(line)["score"] for line in (user.home / "feed.jsonl").read_text().splitlines()] == [8, 8]


def test_the_migration_repairs_stored_values_and_queues_their_page(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(format4_pages, "_BATCH_SIZE", 2)
    restore(folder := DataFolder(tmp_path / "data", database_url), OLDEST_FORMAT)
    pages = schema.pages
    with connect(folder) as connection:
        page_id = max(connection.scalars(select(pages.c.id)))
        bad = {"fields": {"n": 5, "price": {"net": 1}}, "published": "last week", "files": ["a.pdf"]}
        connection.execute(update(pages).where(pages.c.id == page_id).values(bad))
        queued = list(connection.scalars(select(schema.outbox.c.page_id)))
    with Database(folder) as database:
        row = database.read(lambda connection: connection.execute(select(pages).where(pages.c.id == page_id)).one())
        outbox = database.read(lambda connection: list(connection.scalars(select(schema.outbox.c.page_id))))
    assert row.fields == {"n": "5", "price": '{"net":1}', "published": "last week", "files": "a.pdf"}
    assert (row.published, row.files) == (None, [])
    assert sorted(outbox) == sorted([*queued, page_id])
