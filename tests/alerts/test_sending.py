"""Tests when an alert's matches are sent: within rate limits, past refusals, in digests, and for broken sources."""

import threading
import time
from datetime import datetime, timedelta

import pytest

from sitecrawler.alerts import receiver_states, saved_alerts
from sitecrawler.alerts.receivers import RateLimit
from sitecrawler.alerts.receivers.chat_robots import WeComRobot
from sitecrawler.alerts.rules import Alert
from sitecrawler.alerts.sender import send_test
from sitecrawler.items import utc_timestamp
from sitecrawler.store.runs import RunEnding
from tests.support.alerts import JsonReceiver, add_alert, describe, send
from tests.support.chat_services import TOKEN, FakeDingTalk, FakeWeCom
from tests.support.mail_server import MailServer
from tests.support.site import Reply

FAILED, FINISHED, INTERRUPTED, NO_END = RunEnding.FAILED, RunEnding.FINISHED, RunEnding.INTERRUPTED, None


def save_many(crawl, count):
    for number in range(count):
        crawl.save(f"{number}.html", f"关于第{number}号设备采购项目的招标公告")


def test_a_slow_receiver_and_one_that_is_down_hold_up_no_other(site, store, crawl):
    slow, down, quick = (JsonReceiver(site, f"/{name}") for name in ("slow", "down", "quick"))
    is_quick_served, down.answer = threading.Event(), Reply(status=503)
    slow.answer = lambda request: not is_quick_served.wait(5) and Reply(status=504)
    quick.answer = lambda request: is_quick_served.set()
    add_alert(store, slow, down, quick)
    crawl.save("a")
    (problem,) = send(store).problems
    assert ([each.take() for each in (slow, down, quick)], "HTTP 503" in problem) == (
        [["new /a"], [], ["new /a"]],
        True,
    )
    assert [(each["waiting"], each["problem"]) for each in describe(store)["receivers"]][1:] == [
        (1, problem),
        (0, None),
    ]
    down.answer = None
    assert (send(store).problems, [each.take() for each in (slow, down, quick)]) == ([], [[], ["new /a"], []])


def test_a_message_that_is_always_refused_blocks_no_other(site, store, crawl):
    robot = FakeDingTalk(site)
    robot.banned_word = "第3号"
    add_alert(store, robot)
    save_many(crawl, 8)
    assert "/3.html: it answered HTTP 200 with errcode 430102" in send(store).problems[0]
    crawl.save("later")
    assert len(send(store).problems) == 1
    assert [robot.text.count(f"/{name})") for name in ("2.html", "3.html", "4.html", "later")] == [1, 0, 1, 1]
    assert describe(store)["receivers"][0]["waiting"] == 1


def test_an_outage_that_looks_like_a_refusal_ends_in_few_messages(site, store, crawl):
    robot = FakeDingTalk(site)
    add_alert(store, robot)
    save_many(crawl, 15)
    robot.answer = Reply(status=500)
    assert all(send(store).problems for _ in range(3))
    robot.answer = None
    assert (send(store).problems, [text.count(".html)") for text in robot.texts]) == ([], [1, 14])


def test_an_item_that_a_gateway_blocks_holds_up_the_others_for_one_run(site, store, crawl):
    robot = FakeDingTalk(site)
    site.otherwise = lambda request: Reply(status=403) if b"/3.html" in request.body else robot.receive(request)
    add_alert(store, robot)
    save_many(crawl, 8)
    assert all(send(store).problems for _ in range(2))
    assert (robot.text.count(".html)"), describe(store)["receivers"][0]["waiting"]) == (7, 1)


def test_a_burst_of_many_alerts_becomes_few_messages_with_the_matching_words(site, store, crawl):
    robot = FakeDingTalk(site)
    for number in range(30):
        add_alert(store, robot, name=f"a{number}", query=f"第{number}号 OR absent")
    save_many(crawl, 30)
    assert (send(store).problems, len(robot.texts), robot.text.count(".html)")) == ([], 1, 30)
    crawl.save("one", "Notice", "正文里有第7号")
    send(store)
    assert ("第7号" in robot.texts[1], "absent" in robot.text) == (True, False)


def test_rate_limits_hold_across_runs_and_a_run_says_what_still_waits(site, store, crawl, monkeypatch):
    robot = FakeWeCom(site)
    robot.rate_limits = ((2, 0.8),)
    monkeypatch.setattr(WeComRobot, "rate_limits", (RateLimit(2, 600),))
    alert = add_alert(store, robot).alert
    save_many(crawl, 150)
    send_test(store, {}, alert)
    for _ in range(2):
        report = send(store, wait_seconds=0)
        assert (report.problems, "Its rate limit allows" in report.waiting[0]) == ([], True)
    assert len(robot.texts) == 2
    monkeypatch.setattr(WeComRobot, "rate_limits", (RateLimit(2, 0.8),))
    assert (send(store, wait_seconds=60).waiting, robot.refusals, robot.text.count(".html)")) == ([], [], 150)
    assert len(robot.texts) > 3


def test_dingtalks_block_is_waited_out_by_later_runs(site, store, crawl, monkeypatch):
    robot = FakeDingTalk(site)
    robot.times = [time.monotonic()] * 20
    add_alert(store, robot)
    crawl.save("a")
    for _ in range(2):
        assert ("660026" in send(store).problems[0], robot.refusals) == (True, [660026])
    robot.times, now = [], time.time()
    monkeypatch.setattr(receiver_states.time, "time", lambda: now + 602)
    assert (send(store).problems, len(robot.texts)) == ([], 1)


def test_a_new_token_gets_what_waited_for_the_old_one(site, store, crawl, receiver):
    robot = FakeWeCom(site)
    good_url, robot.url = robot.url, robot.url.replace(TOKEN, "expired-token")
    add_alert(store, robot, receiver)
    crawl.save("a")
    assert "93000" in send(store).problems[0]
    crawl.save("b")
    robot.url = good_url
    assert add_alert(store, robot, receiver).dropped == 0
    assert (send(store).problems, robot.text.count("news.test/"), receiver.take()) == ([], 2, ["new /a", "new /b"])


def test_an_unset_variable_keeps_the_events_waiting(site, store, crawl, monkeypatch):
    robot = FakeWeCom(site)
    robot.url = robot.url.replace(TOKEN, "${ROBOT_KEY}")
    monkeypatch.setenv("ROBOT_KEY", TOKEN)
    alert = add_alert(store, robot).alert
    assert TOKEN not in store.read(saved_alerts.get, alert.name).receivers[0].url
    monkeypatch.delenv("ROBOT_KEY")
    crawl.save("a")
    assert "ROBOT_KEY is not set" in send(store).problems[0]
    assert "ROBOT_KEY is not set" in describe(store)["receivers"][0]["problem"]
    monkeypatch.setenv("ROBOT_KEY", TOKEN)
    assert (send(store).problems, len(robot.texts)) == ([], 1)


def test_a_digest_comes_once_a_day_late_if_it_was_missed_and_never_empty(store, crawl):
    with MailServer() as inbox:
        alert = add_alert(store, inbox, digest=f"{datetime.now() + timedelta(hours=2):%H:%M}").alert

        def send_after_the_digests_time():
            store.write(saved_alerts.edit, alert.id, next_digest_at=utc_timestamp(-timedelta(days=3)))
            send(store)

        send_after_the_digests_time()
        for name in "ab":
            crawl.save(name)
            assert (send(store).waiting, inbox.texts) == ([], [])
        send_after_the_digests_time()
        crawl.save("c")
        send(store)
        assert [[name for name in "abc" if f"news.test/{name}" in text] for text in inbox.texts] == [["a", "b"]]


@pytest.mark.parametrize(
    ("digest", "zone", "now", "expected"),
    [
        ("09:00", "Asia/Shanghai", "2026-05-04T00:59", "2026-05-04T01:00"),
        ("09:00", "Asia/Shanghai", "2026-05-04T01:00", "2026-05-05T01:00"),
        ("02:30", "Europe/Berlin", "2026-03-28T12:00", "2026-03-29T01:30"),  # The clocks skip this time.
        ("02:30", "Europe/Berlin", "2026-10-25T00:30", "2026-10-26T01:30"),  # They repeat this one.
    ],
)
def test_the_next_digest_is_at_its_local_time(digest, zone, now, expected):
    alert = Alert(name="a", digest=digest, time_zone=zone)
    assert alert.get_next_digest(datetime.fromisoformat(f"{now}+00:00")) == f"{expected}:00+00:00"


@pytest.mark.parametrize(
    ("endings", "told"),
    [
        ([FAILED, FAILED, FINISHED, FAILED, FAILED], {}),
        ([FAILED] * 5 + [FINISHED] * 2 + [FAILED, FINISHED], {2: "broken", 5: "recovered"}),
        ([FAILED] * 3 + [FINISHED] + [FAILED] * 3, {2: "broken", 3: "recovered", 6: "broken"}),
        ([NO_END] * 5 + [FINISHED], {3: "broken", 5: "recovered"}),
        ([NO_END, FAILED, INTERRUPTED, FAILED], {3: "broken"}),
    ],
)
def test_a_break_is_told_once_after_three_failures_and_so_is_its_end(store, crawl, receiver, endings, told):
    add_alert(store, receiver, kinds=["broken"])
    for number, ending in enumerate(endings):
        crawl.run(ending)
        send(store)
        assert receiver.take() == ([f"{told[number]} news.test"] if number in told else [])


def test_workers_that_run_together_count_as_one_run(store, crawl, receiver):
    add_alert(store, receiver, kinds=["broken"])
    for ending in (FAILED, NO_END):
        for number in range(5):
            crawl.run(ending, has_joined=number > 0)
    send(store)
    assert receiver.take() == []


def test_a_recovery_goes_only_to_those_that_were_told_of_the_break(site, store, crawl, receiver):
    late, elsewhere, renewed = (JsonReceiver(site, f"/{name}") for name in ("late", "elsewhere", "renewed"))
    add_alert(store, receiver, kinds=["broken"])
    add_alert(store, elsewhere, name="elsewhere", kinds=["broken"], sites=["other.test"])
    for _ in range(3):
        crawl.run(FAILED)
    add_alert(store, late, name="late", kinds=["broken"])
    send(store)
    assert receiver.records[0]["cause"] == "HTTP 503"
    add_alert(store, renewed, kinds=["broken"])
    crawl.run()
    send(store)
    assert [each.take() for each in (late, elsewhere, renewed)] == [[], [], ["recovered news.test"]]
