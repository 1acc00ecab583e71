"""Tests the bodies that a JSON webhook gets, and how its responses are judged."""

import json
from dataclasses import replace

import pytest

from sitecrawler.alerts.notifications import MessageHeading
from sitecrawler.alerts.receivers import Outcome, SendOptions, parse_receiver
from sitecrawler.items import PAGE_FIELDS
from sitecrawler.store.events import EventKind
from tests.support.notifications import make_notification, send
from tests.support.site import Reply, redirect


def pack(notifications):
    messages = parse_receiver("http://hooks.test/").pack(notifications, MessageHeading("servers"))
    assert [one for message in messages for one in message.notifications] == notifications
    return [json.loads(message.body) for message in messages]


def test_new_pages_go_under_pages_alone_and_at_most_twenty_or_a_megabyte_at_once():
    bodies = pack([*map(make_notification, range(21)), make_notification(21, title="x" * 1_000_000)])
    assert [(list(body), len(body["pages"])) for body in bodies] == [(["pages"], 20), (["pages"], 1), (["pages"], 1)]
    assert list(bodies[0]["pages"][0]) == PAGE_FIELDS


def test_no_other_event_can_be_taken_for_a_new_page(site):
    changed = make_notification(1, kind=EventKind.CHANGED, changes={"budget": [1, 2]})
    broken = replace(make_notification(2), kind=EventKind.BROKEN, page=None, cause="HTTP 404")
    site.pages["/hook"] = "ok"
    assert send(site.url("/hook")).is_accepted
    bodies = [*pack([changed, broken]), json.loads(site.log[0].body)]
    assert [body["pages"] for body in bodies] == [[], []]
    first, second, test = (event for body in bodies for event in body["events"])
    assert (first["kind"], first["url"], first["changes"]) == ("changed", changed.page.url, {"budget": [1, 2]})
    assert (second["kind"], second["source"], second["cause"]) == ("broken", "市采购网", "HTTP 404")
    assert (test["kind"], test["alert"]) == ("test", "servers")


@pytest.mark.parametrize(
    ("reply", "outcome", "seconds"),
    [
        (Reply(status=429, headers={"Retry-After": "7"}), Outcome.THROTTLED, 7),
        (Reply('{"ok": false, "error": "rate limited"}'), Outcome.THROTTLED, 60),
        (Reply('{"ok": false}'), Outcome.REFUSED, 0),
        (Reply(status=413), Outcome.REFUSED, 0),
        (redirect("/hook", 307), Outcome.DOWN, 0),
    ],
)
def test_a_response_is_judged_by_its_status_and_its_body(site, reply, outcome, seconds):
    site.pages["/hook"] = reply
    answer = send(site.url("/hook"))
    assert (answer.outcome, answer.retry_after_seconds, len(site.log)) == (outcome, seconds, 1)


def test_a_name_for_a_private_address_is_refused_if_asked(site):
    answer = send(site.url().replace("127.0.0.1", "localhost"), SendOptions(allow_private=False))
    assert ("private address" in answer.reason, site.log) == (True, [])
